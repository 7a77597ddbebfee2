#include "flat/prior.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "flat/offer.h"

/* Between values of a tunable, where no timings say: the distance for any change, and from its
 * least value to its greatest. */
#define JUMP 0.25f
#define SPAN 2.5f
#define NEARBY_CASES 9 /* the case itself, and others with each size halved or doubled */
/* The variance of the estimator's error that similar configurations share, and of the rest. Both
 * are about what the public Triton timings show. */
#define SHARED_ERROR 0.02f
#define OWN_ERROR 0.002f

seqtune_status sq_prior_reserve(sq_prior *prior, const sq_kernel *kernel, size_t most,
                                seqtune_error *error) {
    prior->width = (size_t)kernel->tunable_count;
    prior->rows = malloc(most * prior->width * sizeof *prior->rows);
    return prior->rows ? SEQTUNE_OK : sq_no_memory(error);
}

void sq_prior_add(sq_prior *prior, const int64_t *tunables) {
    memcpy(prior->rows + prior->pool++ * prior->width, tunables, prior->width * sizeof *tunables);
}

seqtune_status sq_prior_allocate(sq_prior *prior, size_t neighbours, seqtune_error *error) {
    size_t pool = prior->pool;
    prior->neighbours = neighbours;
    prior->centre = calloc((3 + neighbours + prior->width) * pool + 1, sizeof(float));
    if (!prior->centre) return sq_no_memory(error);
    prior->mean = prior->centre + pool;
    prior->legal = prior->mean + pool;
    prior->costs = prior->legal + pool;
    prior->positions = prior->costs + neighbours * pool;
    return SEQTUNE_OK;
}

void sq_prior_place_by_values(sq_prior *prior, const sq_kernel *kernel) {
    for (size_t tunable = 0; tunable < prior->width; tunable++) {
        const sq_value_list *list = &kernel->values[tunable];
        float *positions = prior->positions + prior->axes * prior->pool;
        for (size_t at = 0; at < prior->pool; at++) {
            int64_t value = prior->rows[at * prior->width + tunable];
            int below = 0, equal = 0; /* a value that is not listed lies between two that are */
            for (int index = 0; index < list->count; index++)
                below += list->at[index] < value, equal += list->at[index] == value;
            positions[at] = (float)below + (float)equal / 2;
        }
        bool ordered = !kernel->labelled[tunable] && list->count > 2;
        prior->axis[prior->axes].jump = ordered ? JUMP : 4 * JUMP;
        prior->axis[prior->axes++].slope = ordered ? SPAN / (float)(list->count - 1) : 0;
    }
}

/* Any other value of a tunable that the tiling says nothing about, or else the next one. */
static bool is_next_to(const sq_kernel *kernel, int tunable, int64_t value, int64_t other) {
    const sq_value_list *list = &kernel->values[tunable];
    bool ordered = kernel->tiling->mentions[tunable] && !kernel->labelled[tunable];
    for (int at = 0; ordered && at < list->count; at++)
        if (list->at[at] != value && list->at[at] != other &&
            (list->at[at] < value) != (list->at[at] < other))
            return false;
    return value != other;
}

void sq_prior_add_next_to(sq_prior *prior, const sq_ranking *ranking, size_t place) {
    const sq_kernel *kernel = &ranking->tuner->model->kernel;
    const int64_t *start = prior->rows + place * prior->width;
    for (int tunable = 0; tunable < kernel->tunable_count; tunable++) {
        const sq_value_list *list = &kernel->values[tunable];
        for (int at = 0; at < list->count && prior->pool < SQ_MOST_TILED_POOL; at++) {
            int64_t row[SEQTUNE_MAX_TUNABLES];
            memcpy(row, start, prior->width * sizeof *row);
            row[tunable] = list->at[at];
            if (is_next_to(kernel, tunable, start[tunable], row[tunable]) &&
                sq_flat_permits(ranking->tuner, ranking->sizes, row) &&
                sq_prior_find(prior, row) == prior->pool)
                sq_prior_add(prior, row);
        }
    }
}

seqtune_status sq_prior_from_log_times(sq_prior *prior, const sq_ranking *ranking,
                                       sq_log_times *log_times, void *context,
                                       seqtune_error *error) {
    const seqtune_tuner *tuner = ranking->tuner;
    bool reads_sizes = ((const sq_flat_model *)tuner->model->part)->reads_sizes;
    size_t pool = prior->pool;
    SQ_TRY(sq_prior_allocate(prior, NEARBY_CASES, error));
    for (size_t at = 0; at < pool; at++)
        prior->legal[at] =
            !reads_sizes || sq_flat_permits(tuner, ranking->sizes, prior->rows + at * prior->width);
    for (size_t row = 0; row < NEARBY_CASES; row++) {
        int64_t sizes[SEQTUNE_MAX_SIZES];
        for (int at = 0, moved = 0; at < tuner->model->kernel.size_count; at++) {
            int64_t size = ranking->sizes[at], larger = size > INT64_MAX / 2 ? size : 2 * size;
            /* A loop of extent 1 must not change what the estimates offer. */
            bool stays = !row || (size == 1 && ranking->basis == SEQTUNE_ESTIMATED);
            sizes[at] = stays ? size : (row - 1) >> moved++ % 3 & 1 ? larger : size - size / 2;
        }
        float logs[SQ_MOST_TILED_POOL], least = INFINITY, *costs = prior->costs + row * pool;
        log_times(context, prior, sizes, logs);
        for (size_t at = 0; at < pool; at++)
            if (prior->legal[at] && logs[at] < least) least = logs[at];
        for (size_t at = 0; at < pool; at++) {
            costs[at] = fminf(sq_cost_of_slowdown(fmaxf(logs[at] - least, 0)), 1);
            prior->centre[at] += costs[at] / NEARBY_CASES;
        }
        prior->likeness[row] = 1;
    }
    memcpy(prior->mean, prior->costs, pool * sizeof *prior->mean);
    sq_prior_place_by_values(prior, &tuner->model->kernel);
    prior->spread = 1.0f / NEARBY_CASES, prior->smooth = SHARED_ERROR, prior->noise = OWN_ERROR;
    return SEQTUNE_OK;
}

size_t sq_prior_find(const sq_prior *prior, const int64_t *tunables) {
    size_t at = 0, last = prior->width - 1;
    for (const int64_t *row = prior->rows; at < prior->pool; at++, row += prior->width)
        if (row[last] == tunables[last] && !memcmp(row, tunables, last * sizeof *row)) break;
    return at;
}

float sq_prior_typical_variance(const sq_prior *prior) {
    float count = (float)prior->neighbours, sum = 0, weights = 0;
    for (size_t at = 0; at < prior->pool; at++) {
        float weight = expf(-4 * prior->centre[at]), squares = 0;
        for (size_t row = 0; row < prior->neighbours; row++) {
            float gap = prior->costs[row * prior->pool + at] - prior->centre[at];
            squares += gap * gap;
        }
        sum += weight * squares / count, weights += weight;
    }
    return sum / weights + 0.01f / (count * count);
}

void sq_prior_free(sq_prior *prior) {
    free(prior->rows);
    free(prior->centre);
}

void sq_prior_variances(const sq_prior *prior, float *restrict variances) {
    for (size_t at = 0; at < prior->pool; at++) variances[at] = prior->smooth + SQ_OFFSET_VARIANCE;
    for (size_t row = 0; row < prior->neighbours; row++) {
        for (size_t at = 0; at < prior->pool; at++) {
            float gap = prior->costs[row * prior->pool + at] - prior->centre[at];
            variances[at] += prior->spread * gap * gap;
        }
    }
}

void sq_prior_nearness(const sq_prior *prior, size_t with, float *restrict nearness) {
    size_t pool = prior->pool;
    float *distances = memset(nearness, 0, pool * sizeof *nearness);
    for (size_t axis = 0; axis < prior->axes; axis++) {
        const float *positions = prior->positions + axis * pool;
        float own = positions[with], jump = prior->axis[axis].jump, slope = prior->axis[axis].slope;
        for (size_t at = 0; at < pool; at++) {
            float steps = fabsf(positions[at] - own);
            distances[at] += slope * steps + (steps != 0 ? jump : 0);
        }
    }
    for (size_t at = 0; at < pool; at++) {
        float near = 4 / (4 + distances[at]); /* to the fourth, nearly exp(-distance) */
        nearness[at] = (near * near) * (near * near);
    }
}

void sq_prior_covariances(const sq_prior *prior, size_t with, float *restrict covariances) {
    size_t pool = prior->pool;
    sq_prior_nearness(prior, with, covariances);
    for (size_t at = 0; at < pool; at++)
        covariances[at] = prior->smooth * covariances[at] + SQ_OFFSET_VARIANCE;
    for (size_t row = 0; row < prior->neighbours; row++) {
        const float *costs = prior->costs + row * pool, *centre = prior->centre;
        float own = prior->spread * (costs[with] - centre[with]);
        for (size_t at = 0; at < pool; at++) covariances[at] += own * (costs[at] - centre[at]);
    }
}

uint32_t sq_prior_highest(const sq_prior *prior, const float *gains, const float *open) {
    uint32_t chosen = SQ_NO_CANDIDATE;
    float most = -1;
    for (uint32_t at = 0; at < prior->pool; at++)
        if (gains[at] > most && open[at]) most = gains[at], chosen = at;
    return chosen;
}
