/* Where the figures come from:
 *
 *   NVIDIA's limits   cuda::arch_traits in CCCL, and for resident groups cuda_occupancy.h of CUDA
 *                     13.0, which is followed where the two differ. CCCL's sm_110 copies its
 * sm_100. AMD's limits      ROCm's gpu-arch-specs, whose RDNA figures are for a pair of compute
 * units. CDNA holds 8 waves a SIMD, and RDNA 16. gfx950's are gfx942's with 160 KiB. Multiply-adds
 * The maker's dense peak for the board named in the row, over its and memory bytes  multiprocessors
 * and its boost clock; tests/triton_adapter/test_gpus.py has the peaks. Rates             The same
 * peaks. Which types reach the units is from Triton 3.9's compiles. Wide products     Triton 3.9's
 * compiles: see benchmarks/estimates/compiles.py. Blackwell's sums and pipelines     lie in a
 * tensor memory of 128 x 512 words.
 */
#include "machine/architectures.h"

#include <stdlib.h>
#include <string.h>

#define NONE SQ_NO_PIPELINE
#define LAST SQ_LAST_STAGE_IN_REGISTERS
#define ALL SQ_ALL_STAGES_PADDED

#define WIDE_ROWS 64.0f
#define WIDE_WARPS 4
#define MOST_PADDING (1 + 1 / 16.0f) /* of operands narrower than a word, on gfx950 */

/* clang-format off */
static const sq_architecture table[] = {
/*                    shared      resident       registers   multiply-adds  rates               wide              memory
 *  name       lanes  KiB  rsvd   threads groups all     own  f32  matrix   16 8  tf32  f32     warps sums        clock pair bytes */
    {"",        32,   96,  0,     2048,   32,    65536,  255, 128, 512,     1, 2, 0.5f, 0,      0,  0,     LAST,  0,    1,   6.4f},
    {"sm_70",   32,   96,  0,     2048,   32,    65536,  255, 64,  512,     0, 0, 0,    0,      0,  0,     NONE,  2,    1,   7.4f}, /* V100 */
    {"sm_75",   32,   64,  0,     1024,   16,    65536,  255, 64,  512,     0, 0, 0,    0,      0,  0,     NONE,  2,    1,   5.0f}, /* T4 */
    {"sm_80",   32,   164, 1024,  2048,   32,    65536,  255, 64,  1024,    1, 2, 0.5f, 0,      0,  0,     LAST,  2,    1,   11.8f}, /* A100, between 40 and 80 GB */
    {"sm_86",   32,   100, 1024,  1536,   16,    65536,  255, 128, 512,     1, 2, 0.5f, 0,      0,  0,     LAST,  2,    1,   5.1f}, /* RTX A6000 */
    {"sm_87",   32,   164, 1024,  1536,   16,    65536,  255, 128, 1024,    1, 2, 0.5f, 0,      0,  0,     LAST,  2,    1,   9.8f}, /* Jetson AGX Orin */
    {"sm_89",   32,   100, 1024,  1536,   24,    65536,  255, 128, 512,     1, 2, 0.5f, 0,      0,  0,     LAST,  2,    1,   2.4f}, /* L40S */
    {"sm_90",   32,   228, 1024,  2048,   32,    65536,  255, 128, 2048,    1, 2, 0.5f, 0,      32, 0,     LAST,  2,    1,   12.8f}, /* H100 */
    {"sm_100",  32,   228, 1024,  2048,   32,    65536,  255, 128, 4096,    1, 2, 0.5f, 0,      8,  65536, LAST,  2,    1,   27.0f}, /* B200 */
    {"sm_103",  32,   228, 1024,  2048,   32,    65536,  255, 128, 4096,    1, 2, 0.5f, 0,      8,  65536, LAST,  2,    1,   25.0f}, /* B300 */
    {"sm_110",  32,   228, 1024,  1536,   24,    65536,  255, 128, 4096,    1, 2, 0.5f, 0,      8,  65536, LAST,  2,    1,   8.7f}, /* Jetson Thor */
    {"sm_120",  32,   100, 1024,  1536,   24,    65536,  255, 128, 512,     1, 2, 0.5f, 0,      0,  0,     LAST,  2,    1,   3.6f}, /* RTX PRO 6000 */
    {"sm_121",  32,   100, 1024,  1536,   24,    65536,  255, 128, 512,     1, 2, 0.5f, 0,      0,  0,     LAST,  2,    1,   2.3f}, /* GB10 */
    {"gfx906",  64,   64,  0,     2560,   16,    65536,  256, 64,  0,       0, 0, 0,    0,      0,  0,     LAST,  2,    1,   9.9f}, /* MI50 */
    {"gfx908",  64,   64,  0,     2560,   16,    131072, 512, 64,  512,     1, 1, 0,    0.25f,  0,  0,     LAST,  2,    1,   6.8f}, /* MI100 */
    {"gfx90a",  64,   64,  0,     2048,   16,    131072, 512, 64,  512,     1, 1, 0,    0.25f,  0,  0,     LAST,  2,    1,   9.3f}, /* MI210 */
    {"gfx942",  64,   64,  0,     2048,   16,    131072, 512, 128, 1024,    1, 2, 0.5f, 0.125f, 0,  0,     LAST,  4,    1,   8.3f}, /* MI300X */
    {"gfx950",  64,   160, 0,     2048,   16,    131072, 512, 128, 2048,    1, 2, 0,    0.0625f, 0, 0,     ALL,   4,    1,   13.0f}, /* MI355X */
    {"gfx1030", 32,   64,  0,     1024,   16,    65536,  256, 64,  0,       0, 0, 0,    0,      0,  0,     LAST,  16,   2,   2.8f}, /* RX 6900 XT */
    {"gfx1100", 32,   64,  0,     1024,   16,    98304,  256, 128, 256,     1, 1, 0,    0,      0,  0,     LAST,  16,   2,   4.0f}, /* RX 7900 XTX */
    {"gfx1102", 32,   64,  0,     1024,   16,    65536,  256, 128, 256,     1, 1, 0,    0,      0,  0,     LAST,  16,   2,   3.4f}, /* RX 7600 */
    {"gfx1200", 32,   64,  0,     1024,   16,    98304,  256, 128, 512,     1, 2, 0,    0,      0,  0,     LAST,  16,   2,   3.2f}, /* RX 9060 XT */
};
/* clang-format on */
#define ROWS ((int)(sizeof table / sizeof *table))

const sq_architecture *sq_architecture_at(int row) {
    return row >= 0 && row < ROWS ? &table[row] : NULL;
}

/* A number that grows with each of one maker's architectures; 0 if it is no such name. */
static long generation(const char *name) {
    bool is_amd = !strncmp(name, "gfx", 3);
    if ((!is_amd && strncmp(name, "sm_", 3)) || name[3] < '1' || name[3] > '9') return 0;
    size_t digits = strspn(name + 3, is_amd ? "0123456789abcdef" : "0123456789");
    const char *rest = name + 3 + digits;
    if (!is_amd && (*rest == 'a' || *rest == 'f')) rest++;
    if (*rest || digits < 2u + is_amd || digits > 3u + is_amd) return 0;
    return strtol(name + 3, NULL, is_amd ? 16 : 10);
}

int sq_architecture_find(const char *name) {
    long wanted = generation(name);
    int found = wanted ? 0 : -1;
    for (int row = 1; row < ROWS && wanted; row++)
        if (*table[row].name == *name && generation(table[row].name) <= wanted) found = row;
    return found;
}

int sq_architecture_guess(long long lanes, long long shared_bytes) {
    static const char *const usual[] = {"sm_86", "sm_80", "sm_90", "gfx942", "gfx950"};
    int found = lanes == 64 ? sq_architecture_find("gfx942") : 0;
    for (size_t at = 0; at < sizeof usual / sizeof *usual; at++) {
        int row = sq_architecture_find(usual[at]);
        if ((lanes == 64) == (table[row].lanes == 64) &&
            shared_bytes >= table[row].shared_kib * 1024 - table[row].reserved_bytes)
            found = row;
    }
    return found;
}

float sq_matrix_rate(const sq_architecture *gpu, float element_bytes, bool is_exact) {
    if (element_bytes > 4 || (is_exact && element_bytes < 4)) return 0;
    if (element_bytes <= 2) return element_bytes < 2 ? gpu->rate_8 : gpu->rate_16;
    return is_exact || gpu->rate_tf32 == 0 ? gpu->rate_float32 : gpu->rate_tf32;
}

bool sq_is_wide(const sq_architecture *gpu, float rows, float warps) {
    return rows >= WIDE_ROWS && warps <= (float)gpu->wide_warps && warps >= WIDE_WARPS &&
           (int)warps % WIDE_WARPS == 0;
}

float sq_held_stages(const sq_architecture *gpu, float stages, bool is_wide, float element_bytes) {
    if (stages < 2 || gpu->pipeline == SQ_NO_PIPELINE) return 1;
    if (gpu->pipeline == SQ_ALL_STAGES_PADDED)
        return stages * (element_bytes < 4 ? MOST_PADDING : 1);
    return is_wide ? stages : stages - 1;
}
