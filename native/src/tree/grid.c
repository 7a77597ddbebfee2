/* The best ways for two loops whose blocks are settled. */
#include <string.h>

#include "base/wide.h"
#include "tree/ways.h"

#define WINDOW 16         /* the grid's shorter side is tried up to this */
#define COUNTABLE 0x1p22f /* floats count exactly up to here, with room to round */

SQ_INLINE float choose(int64_t children, const float blocks[2], int64_t ways[2]) {
    float all = sq_clamp((float)children, 1, COUNTABLE);
    float exact[] = {sq_clamp(blocks[0], 0, COUNTABLE), sq_clamp(blocks[1], 0, COUNTABLE)};
    float counts[] = {sq_ceiling(exact[0]), sq_ceiling(exact[1])};
    int window = (int)sq_min(((int)sqrtf(all) + 3) & ~3, WINDOW);
    int32_t keys[2][WINDOW], least = INT32_MAX;
    for (int turned = 0; turned < 2; turned++) {
        float first = counts[turned], second = counts[!turned];
        float most_first = exact[turned], most_second = exact[!turned];
        for (int at = 0; at < WINDOW; at++) {
            float one = sq_clamp(sq_clamp((float)(at + 1), 1, all), 1, first);
            float other = sq_clamp((float)(int32_t)((all + 0.5f) / one), 1, second);
            float load = sq_clamp(sq_ceiling(first / one), 0, most_first) *
                         sq_clamp(sq_ceiling(second / other), 0, most_second);
            load *= 1 - 0x1p-10f * one * other / all; /* a tie: the larger */
            int32_t key; /* loads are not negative, so their bits are in order */
            memcpy(&key, &load, sizeof key);
            key |= at < window ? 0 : INT32_MAX;
            keys[turned][at] = key, least = key < least ? key : least;
        }
    }
    int first_least = 2 * WINDOW;
    for (int turned = 0; turned < 2; turned++)
        for (int at = 0; at < WINDOW; at++) {
            int place = turned * WINDOW + at + (keys[turned][at] == least ? 0 : 2 * WINDOW);
            first_least = place < first_least ? place : first_least;
        }
    int best_turned = first_least / WINDOW, best = first_least % WINDOW;
    int64_t one = ways[best_turned] =
        sq_min(sq_min(best + 1, children), (int64_t)counts[best_turned]);
    ways[!best_turned] = sq_min(children / one, (int64_t)counts[!best_turned]);
    float load;
    memcpy(&load, &least, sizeof load);
    return load;
}

SQ_WIDE float choose_wide(int64_t children, const float blocks[2], int64_t ways[2]) {
    return choose(children, blocks, ways);
}

float sq_choose_grid(int64_t children, const float blocks[2], int64_t ways[2]) {
    return sq_is_wide_cpu() ? choose_wide(children, blocks, ways) : choose(children, blocks, ways);
}
