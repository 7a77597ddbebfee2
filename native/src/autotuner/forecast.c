#include "autotuner/forecast.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "flat/blind.h"

#define ALIGNED 16 /* compilers, Triton among them, specialise on sizes that this divides */

float sq_case_distance(size_t count, const int64_t *a, const float *a_logs, const int64_t *b,
                       const float *b_logs) {
    float distance = sq_least_distance(count, a_logs, b_logs);
    for (size_t at = 0; at < count; at++)
        if (!(a[at] % ALIGNED) != !(b[at] % ALIGNED)) distance += SQ_ALIGNMENT_WEIGHT;
    return distance;
}

typedef struct workspace {
    const sq_forecast *forecast;
    float *positions; /* [tunables + 1][columns]; the last row is their sum */
    float *hunches;   /* [columns]: what a column is expected to lose by its values alone */
    float *alike;     /* [observations][columns]: the likeness of configurations */
    float *near;      /* [rows][rows]: the likeness of cases */
    /* [observations][observations + columns + 1]: each observation's covariances with the others
     * and with the first row's cells, and then its residual. It is whitened in place. */
    float *matrix;
} workspace;

static bool is_ordered(const sq_forecast *forecast, size_t tunable) {
    return !forecast->kernel->labelled[tunable] && forecast->kernel->values[tunable].count != 2;
}

/* Integers lie from 0 for the least to 1 for the most. */
static void place_columns(const workspace *space) {
    const sq_forecast *forecast = space->forecast;
    size_t columns = forecast->column_count, tunables = (size_t)forecast->kernel->tunable_count;
    float *sums = space->positions + tunables * columns;
    for (size_t tunable = 0; tunable < tunables; tunable++) {
        float *positions = space->positions + tunable * columns, least = INFINITY, most = -INFINITY;
        bool labelled = forecast->kernel->labelled[tunable];
        for (size_t at = 0; at < columns; at++) {
            int64_t value = forecast->columns[at * tunables + tunable];
            positions[at] = labelled ? (float)value : sq_value_log(value);
            least = fminf(least, positions[at]), most = fmaxf(most, positions[at]);
        }
        for (size_t at = 0; !labelled && most > least && at < columns; at++) {
            positions[at] = (positions[at] - least) / (most - least);
            if (is_ordered(forecast, tunable)) sums[at] += positions[at];
        }
    }
    sq_blind_costs(forecast->kernel, forecast->columns, columns, forecast->blind_weight,
                   space->hunches);
}

static void compare_columns(const workspace *space, size_t with, float *restrict alike) {
    const sq_forecast *forecast = space->forecast;
    size_t columns = forecast->column_count, tunables = (size_t)forecast->kernel->tunable_count;
    const float *positions = space->positions + tunables * columns;
    const sq_forecast_settings settings = *forecast->settings;
    for (size_t at = 0; at < columns; at++) {
        float gap = positions[at] - positions[with];
        alike[at] = settings.product_slope * gap * gap;
    }
    for (size_t tunable = 0; tunable < tunables; tunable++) {
        positions = space->positions + tunable * columns;
        bool ordered = is_ordered(forecast, tunable);
        float slope = ordered ? settings.slope : 0,
              jump = ordered ? settings.jump : settings.label_jump;
        for (size_t at = 0; at < columns; at++) {
            float gap = positions[at] - positions[with];
            alike[at] += slope * gap * gap + (gap != 0 ? jump : 0);
        }
    }
    for (size_t at = 0; at < columns; at++) {
        float narrow = 1 / (1 + alike[at]),
              broad = settings.broad_reach / (settings.broad_reach + alike[at]);
        alike[at] = (1 - settings.broad_share) * narrow * narrow + settings.broad_share * broad;
    }
}

static void compare_rows(const workspace *space, float *logs) {
    const sq_forecast *forecast = space->forecast;
    size_t rows = forecast->row_count, count = (size_t)forecast->kernel->size_count;
    for (size_t row = 0; row < rows; row++) {
        for (size_t at = 0; at < count; at++)
            logs[row * count + at] = sq_size_log(forecast->rows[row][at]);
        for (size_t other = 0; other <= row; other++) {
            float distance = sq_case_distance(count, forecast->rows[row], logs + row * count,
                                              forecast->rows[other], logs + other * count);
            space->near[row * rows + other] = space->near[other * rows + row] =
                1 / (1 + distance / forecast->settings->case_reach);
        }
    }
}

static float sum_of(const sq_variances *parts, float near, bool same_row) {
    return parts->everywhere + parts->nearby * near + (same_row ? parts->here : 0);
}

static float covariance(const sq_forecast_settings *settings, float near, bool same_row,
                        float alike, bool same_column) {
    float own = sum_of(&settings->own, near, same_row);
    return alike * sum_of(&settings->shared, near, same_row) + (same_column ? own : 0);
}

static float doubt(const sq_forecast *forecast, size_t a, size_t b) {
    size_t count = forecast->doubt_count;
    float sum = 0;
    for (size_t at = 0; at < count; at++)
        sum += forecast->doubts[a * count + at] * forecast->doubts[b * count + at];
    return sum;
}

/* Times are known only against the others of their case, so each row has an unknown offset. */
static void fill_matrix(const workspace *space) {
    const sq_forecast_settings settings = *space->forecast->settings;
    const sq_forecast *forecast = space->forecast;
    size_t count = forecast->observation_count, columns = forecast->column_count;
    for (size_t at = 0; at < count; at++) {
        const sq_observation *own = &forecast->observations[at];
        const float *near = space->near + own->row * forecast->row_count;
        float *alike = space->alike + at * columns;
        float *out = space->matrix + at * (count + columns + 1);
        compare_columns(space, own->column, alike);
        for (size_t next = at; next < count; next++) {
            const sq_observation *other = &forecast->observations[next];
            bool same_row = other->row == own->row;
            out[next] = covariance(&settings, near[other->row], same_row, alike[other->column],
                                   other->column == own->column) +
                        (same_row ? SQ_CASE_OFFSET : 0);
            if (same_row && !own->row) out[next] += doubt(forecast, own->column, other->column);
        }
        out[at] += own->variance;
        for (size_t column = 0; column < columns; column++)
            out[count + column] =
                covariance(&settings, near[0], !own->row, alike[column], column == own->column) +
                (own->row ? 0 : doubt(forecast, own->column, column));
        out[count + columns] = own->residual - space->hunches[own->column];
    }
}

static void add_scaled(float *restrict sums, const float *restrict row, float scale, size_t count) {
    for (size_t at = 0; at < count; at++) sums[at] += scale * row[at];
}

/* Cholesky's factorisation of the first `count` columns, applied to the rest as well. */
static void whiten(float *matrix, size_t count, size_t width) {
    for (size_t at = 0; at < count; at++) {
        float *row = matrix + at * width;
        for (const float *earlier = matrix; earlier < row; earlier += width)
            add_scaled(row + at, earlier + at, -earlier[at], width - at);
        float scale = 1 / sqrtf(fmaxf(row[at], 1e-6f));
        for (size_t column = at; column < width; column++) row[column] *= scale;
    }
}

seqtune_status sq_forecast_row(const sq_forecast *forecast, size_t rival, float *means,
                               float *variances, seqtune_error *error) {
    size_t count = forecast->observation_count, columns = forecast->column_count;
    size_t rows = forecast->row_count, width = count + columns + 1;
    size_t positions = ((size_t)forecast->kernel->tunable_count + 2) * columns;
    size_t logs = rows * (size_t)forecast->kernel->size_count;
    float *floats =
        calloc(positions + count * (columns + width) + rows * rows + logs, sizeof(float));
    if (!floats) return sq_no_memory(error);
    workspace space = {forecast, .positions = floats, .alike = floats + positions};
    space.hunches = space.alike - columns;
    space.matrix = space.alike + count * columns;
    space.near = space.matrix + count * width;
    place_columns(&space);
    compare_rows(&space, space.near + rows * rows);
    fill_matrix(&space);
    whiten(space.matrix, count, width);

    bool has_rival = rival < columns;
    float whole = covariance(forecast->settings, 1, true, 1, true);
    if (has_rival) compare_columns(&space, rival, variances);
    for (size_t at = 0; at < columns; at++) {
        float shared =
            has_rival ? covariance(forecast->settings, 1, true, variances[at], at == rival) : 0;
        means[at] = space.hunches[at];
        variances[at] = has_rival ? 2 * (whole - shared) : whole;
        variances[at] += doubt(forecast, at, at);
        if (has_rival)
            variances[at] += doubt(forecast, rival, rival) - 2 * doubt(forecast, at, rival);
    }
    for (size_t row = 0; row < count; row++) {
        const float *cells = space.matrix + row * width + count;
        float base = has_rival ? cells[rival] : 0;
        add_scaled(means, cells, cells[columns], columns);
        for (size_t at = 0; at < columns; at++)
            variances[at] -= (cells[at] - base) * (cells[at] - base);
    }
    free(floats);
    return SEQTUNE_OK;
}
