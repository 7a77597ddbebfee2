#include "flat/offer.h"

#include "space/tiling.h"

size_t sq_offer_bytes(const seqtune_model *model, const seqtune_bind_options *options) {
    size_t count = options->allow ? options->allow_count : 0;
    return (sq_allow_bytes(&model->kernel, count) + count * (sizeof(uint32_t) + 1) + 63) / 64 * 64;
}

void sq_offer_bind(seqtune_tuner *tuner, const seqtune_bind_options *options, void *memory) {
    const sq_kernel *kernel = &tuner->model->kernel;
    const sq_flat_model *flat = tuner->model->part;
    sq_flat_tuner *bound = tuner->part;
    bound->allow = (sq_allow){0};
    bound->offered = NULL;
    bound->offered_count = flat->listed.count + flat->values.count;
    if (!options->allow) return;
    size_t count = options->allow_count, found = 0;
    sq_allow_init(&bound->allow, kernel, options->allow, count, memory);
    bound->offered = (uint32_t *)((char *)memory + sq_allow_bytes(kernel, count));
    bool *is_listed = memset(bound->offered + count, 0, count);
    for (uint32_t at = 0; at < flat->listed.count && found < bound->allow.distinct; at++) {
        int64_t room[SEQTUNE_MAX_TUNABLES];
        size_t row = sq_allow_find(&bound->allow, sq_candidate_row(&flat->listed, at, room));
        if (row < count && !is_listed[row]) is_listed[row] = true, bound->offered[found++] = at;
    }
    for (size_t row = 0; row < count; row++) {
        const int64_t *tunables = bound->allow.rows + row * (size_t)kernel->tunable_count;
        if (!is_listed[row] && sq_allow_find(&bound->allow, tunables) == row)
            bound->offered[found++] = flat->listed.count + (uint32_t)row;
    }
    bound->offered_count = (uint32_t)found;
}

seqtune_status sq_offer_is_unknown(const seqtune_tuner *tuner, seqtune_error *error) {
    return sq_fail(error, SEQTUNE_UNKNOWN_NAME,
                   "the model of %s knows none of the %zu allowed configurations",
                   tuner->model->kernel.name, ((const sq_flat_tuner *)tuner->part)->allow.count);
}

void sq_flat_tunables(const seqtune_tuner *tuner, uint32_t candidate, int64_t *tunables) {
    const sq_kernel *kernel = &tuner->model->kernel;
    const sq_flat_model *flat = tuner->model->part;
    const int64_t *rows = ((const sq_flat_tuner *)tuner->part)->allow.rows;
    size_t width = (size_t)kernel->tunable_count;
    if (candidate < flat->listed.count && candidate < SQ_UNPACKED)
        for (size_t at = 0; at < width; at++)
            tunables[at] = flat->listed.storage[candidate * width + at];
    else if (candidate < flat->listed.count)
        sq_candidate_unpack(&flat->listed, candidate, tunables);
    else if (rows)
        memcpy(tunables, rows + (candidate - flat->listed.count) * width, width * sizeof *rows);
    else
        sq_values_at(&flat->values, kernel, candidate - flat->listed.count, tunables);
}

bool sq_flat_permits(const seqtune_tuner *tuner, const int64_t *sizes, const int64_t *tunables) {
    const sq_allow *allow = &((const sq_flat_tuner *)tuner->part)->allow;
    sq_scope scope = sq_flat_scope(tuner, sizes, tunables);
    return (!allow->rows || sq_allow_find(allow, tunables) < allow->count) &&
           sq_configuration_check(&tuner->model->kernel, &scope, &tuner->machine, NULL) ==
               SEQTUNE_OK;
}

uint32_t sq_offer_at(const seqtune_tuner *tuner, const int64_t *sizes, uint32_t place,
                     int64_t *tunables) {
    const sq_flat_model *flat = tuner->model->part;
    const sq_flat_tuner *bound = tuner->part;
    uint32_t candidate = bound->offered ? bound->offered[place] : place;
    sq_flat_tunables(tuner, candidate, tunables);
    if (!sq_flat_permits(tuner, sizes, tunables)) return SQ_NO_CANDIDATE;
    bool repeats = !bound->offered && place >= flat->listed.count &&
                   sq_candidate_find(&flat->listed, tunables) != SQ_NO_CANDIDATE;
    return repeats ? SQ_NO_CANDIDATE : candidate;
}
