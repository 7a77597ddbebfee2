/* A whole signature from any part of it.
 *
 * The stored signatures that are most like the known part are its twins. Each twin makes an offer
 * for every cell: its own time, moved by what the known differences imply. The offers' weighted
 * middle is then corrected by the errors that it makes on similar known cells. */
#include <math.h>
#include <stdlib.h>

#include "predictor/predictor.h"

enum { MOST_TWINS = 32, MOST_LENDERS = 8 };
#define FLOOR 0.002          /* in log units: times that differ by less are as good as equal */
#define MOST_PAIRS (1 << 25) /* of cells compared in one call; past it, lenders are thinned out */

typedef struct vote {
    double value, weight;
} vote;

/* The lowest scores seen so far, in order. The earlier of two equals stays ahead. */
typedef struct shortlist {
    size_t capacity, count, indices[MOST_TWINS];
    double scores[MOST_TWINS];
} shortlist;

typedef struct problem {
    const sq_side *side, *other;
    const float *logs;
    sq_cell *cells;
    size_t *known, known_count;
    shortlist twins;
    double weights[MOST_TWINS];
} problem;

static double stored(const problem *p, size_t signature, size_t cell) {
    return p->logs[signature * p->other->stride + cell * p->side->stride];
}

static void consider(shortlist *list, size_t index, double score) {
    if (list->count == list->capacity && !(score < list->scores[list->count - 1])) return;
    size_t at = list->count < list->capacity ? list->count++ : list->count - 1;
    for (; at && score < list->scores[at - 1]; at--) {
        list->scores[at] = list->scores[at - 1];
        list->indices[at] = list->indices[at - 1];
    }
    list->scores[at] = score;
    list->indices[at] = index;
}

/* The mean over the central half of the weight, and the mean distance from it. Sorts `votes`. */
static double middle(vote *votes, size_t count, double *spread) {
    double total = 0, below = 0, sum = 0, distance = 0;
    for (size_t next = 0; next < count; next++) {
        vote moved = votes[next];
        size_t at = next;
        for (; at && moved.value < votes[at - 1].value; at--) votes[at] = votes[at - 1];
        votes[at] = moved;
        total += moved.weight;
    }
    for (size_t at = 0; at < count; at++) {
        double above = below + votes[at].weight / total;
        double part = (above < 0.75 ? above : 0.75) - (below > 0.25 ? below : 0.25);
        if (part > 0) sum += 2 * part * votes[at].value;
        below = above;
    }
    for (size_t at = 0; at < count; at++)
        distance += votes[at].weight * fabs(votes[at].value - sum);
    *spread = distance / total;
    return sum;
}

/* ---- Twins ---- */

/* How far the differences from a stored signature are from constant; `shift` is their mean. */
static double scatter(const problem *p, size_t signature, double *shift) {
    double sum = 0, distance = 0;
    for (const size_t *cell = p->known; cell < p->known + p->known_count; cell++)
        sum += p->cells[*cell].log - stored(p, signature, *cell);
    *shift = sum / (double)p->known_count;
    for (const size_t *cell = p->known; cell < p->known + p->known_count; cell++)
        distance += fabs(p->cells[*cell].log - stored(p, signature, *cell) - *shift);
    return distance / (double)p->known_count;
}

static void find_twins(problem *p) {
    double sharpness = p->side->likeness[0], gap = p->side->likeness[1], shift, typical = 0;
    shortlist *twins = &p->twins;
    twins->capacity = MOST_TWINS;
    for (size_t signature = 0; signature < p->other->count; signature++) {
        double unlikeness = scatter(p, signature, &shift);
        consider(twins, signature, unlikeness + gap * fabs(shift));
    }
    for (size_t at = 0; at < twins->count; at++)
        typical += scatter(p, twins->indices[at], &shift) / (double)twins->count;
    double doubt = 0.7 * typical / (double)p->known_count + FLOOR; /* few times prove little */
    for (size_t at = 0; at < twins->count; at++)
        p->weights[at] = pow((twins->scores[0] + doubt) / (twins->scores[at] + doubt), sharpness);
}

/* ---- Offers ---- */

typedef double factors[SQ_MAX_RANK];

/* The Cholesky factor of the factors' precision, given the known cells. */
static void factorise(const problem *p, factors *root) {
    size_t rank = p->side->rank;
    for (size_t row = 0; row < rank; row++)
        for (size_t column = 0; column <= row; column++) {
            double sum = row == column;
            for (const size_t *cell = p->known; cell < p->known + p->known_count; cell++) {
                const float *loadings = p->side->loadings + *cell * rank;
                sum += (double)loadings[row] * loadings[column] / p->side->noise[*cell];
            }
            for (size_t at = 0; at < column; at++) sum -= root[row][at] * root[column][at];
            root[row][column] = row == column ? sqrt(fmax(sum, 1)) : sum / root[column][column];
        }
}

/* The factors that best explain how the known cells differ from a twin's. */
static void explain(const problem *p, factors *root, size_t twin, double *z) {
    size_t rank = p->side->rank;
    for (size_t at = 0; at < rank; at++) z[at] = 0;
    for (const size_t *cell = p->known; cell < p->known + p->known_count; cell++) {
        double pull = (p->cells[*cell].log - stored(p, twin, *cell)) / p->side->noise[*cell];
        for (size_t at = 0; at < rank; at++) z[at] += pull * p->side->loadings[*cell * rank + at];
    }
    for (size_t row = 0; row < rank; row++) {
        for (size_t at = 0; at < row; at++) z[row] -= root[row][at] * z[at];
        z[row] /= root[row][row];
    }
    for (size_t row = rank; row--;) {
        for (size_t at = row + 1; at < rank; at++) z[row] -= root[at][row] * z[at];
        z[row] /= root[row][row];
    }
}

/* Every cell's `log` becomes the middle of the offers, and its `margin` their spread. */
static void offer_by_factors(problem *p) {
    factors root[SQ_MAX_RANK], z[MOST_TWINS];
    size_t rank = p->side->rank;
    factorise(p, root);
    for (size_t twin = 0; twin < p->twins.count; twin++)
        explain(p, root, p->twins.indices[twin], z[twin]);
    for (size_t cell = 0; cell < p->side->count; cell++) {
        vote votes[MOST_TWINS];
        for (size_t twin = 0; twin < p->twins.count; twin++) {
            votes[twin] = (vote){stored(p, p->twins.indices[twin], cell), p->weights[twin]};
            for (size_t at = 0; at < rank; at++)
                votes[twin].value += z[twin][at] * p->side->loadings[cell * rank + at];
        }
        p->cells[cell].log = middle(votes, p->twins.count, &p->cells[cell].margin);
    }
}

/* With one cell unknown, its fitted model applies. Each twin adds the model's error on itself. */
static void offer_by_graph(problem *p) {
    const sq_side *side = p->side;
    float signature[SQ_MAX_WIDTH], answers[SQ_MAX_WIDTH];
    size_t unknown = 0;
    for (size_t at = 0; at < side->count; at++) {
        signature[at] = p->cells[at].seconds ? (float)log(p->cells[at].seconds) : 0;
        if (!p->cells[at].seconds) unknown = at;
    }
    sq_graph_run(side->graph, side->bound, signature, answers);
    double answer = answers[unknown];
    vote votes[MOST_TWINS];
    for (size_t twin = 0; twin < p->twins.count; twin++) {
        for (size_t at = 0; at < side->count; at++)
            signature[at] = (float)stored(p, p->twins.indices[twin], at);
        double own = signature[unknown];
        signature[unknown] = 0;
        sq_graph_run(side->graph, side->bound, signature, answers);
        votes[twin] = (vote){answer + own - answers[unknown], p->weights[twin]};
        if (!isfinite(votes[twin].value)) return; /* the factors' offers stand */
    }
    p->cells[unknown].log = middle(votes, p->twins.count, &p->cells[unknown].margin);
}

/* ---- Errors lent by similar known cells ---- */

/* A cell as the twins see it, with its overall level set apart and counted for less. */
static void describe(const problem *p, const double *means, size_t cell, float *to, size_t stride) {
    size_t count = p->twins.count;
    double level = 0;
    for (size_t at = 0; at < count; at++)
        level += (stored(p, p->twins.indices[at], cell) - means[at]) / (double)count;
    for (size_t at = 0; at < count; at++) {
        double own = stored(p, p->twins.indices[at], cell) - means[at] - level;
        to[at * stride] = (float)(own / (double)count);
    }
    to[count * stride] = (float)(0.1 * level);
}

static double error_at(const problem *p, size_t cell) {
    return log(p->cells[cell].seconds) - p->cells[cell].log;
}

/* A lender counts if it is nearer than the typical error; "no error" always has one vote. */
static void borrow(const problem *p, const shortlist *lenders, double typical, sq_cell *cell) {
    vote votes[MOST_LENDERS + 1] = {{0, 1}};
    double total = 1, doubt = cell->margin + typical, spread;
    for (size_t at = 0; at < lenders->count; at++) {
        double distance = lenders->scores[at] + FLOOR, nearness = 2 * typical / distance;
        double weight = nearness * nearness * nearness * nearness;
        votes[at + 1] = (vote){error_at(p, lenders->indices[at]), weight};
        total += weight;
        doubt += weight * distance;
    }
    cell->log += middle(votes, lenders->count + 1, &spread);
    cell->margin = doubt / total + spread + FLOOR;
}

static seqtune_status borrow_all(problem *p, seqtune_error *error) {
    size_t count = p->side->count, width = p->twins.count + 1;
    double pairs = (double)(count - p->known_count) * (double)p->known_count;
    size_t step = 1 + (size_t)fmin(pairs / MOST_PAIRS, (double)(p->known_count - 1));
    size_t offered = (p->known_count + step - 1) / step;
    float *points = malloc((width + 1) * offered * sizeof *points);
    if (!points) return sq_no_memory(error);
    float *restrict distances = points + width * offered;

    double means[MOST_TWINS] = {0}, typical = 0;
    for (size_t twin = 0; twin < p->twins.count; twin++)
        for (size_t cell = 0; cell < count; cell++)
            means[twin] += stored(p, p->twins.indices[twin], cell) / (double)count;
    for (size_t at = 0; at < offered; at++) {
        describe(p, means, p->known[at * step], points + at, offered);
        typical += fabs(error_at(p, p->known[at * step])) / (double)offered;
    }
    for (size_t cell = 0; cell < count; cell++) {
        if (p->cells[cell].seconds) continue;
        float point[MOST_TWINS + 1];
        describe(p, means, cell, point, 1);
        for (size_t at = 0; at < offered; at++) distances[at] = 0;
        for (size_t part = 0; part < width; part++)
            for (size_t at = 0; at < offered; at++)
                distances[at] += fabsf(points[part * offered + at] - point[part]);
        shortlist lenders = {.capacity = MOST_LENDERS};
        for (size_t at = 0; at < offered; at++)
            consider(&lenders, p->known[at * step], distances[at]);
        borrow(p, &lenders, typical, &p->cells[cell]);
    }
    free(points);
    return SEQTUNE_OK;
}

static double margin_per_doubt(const sq_side *side, size_t known_count) {
    size_t at = 0;
    while (at + 1 < side->step_count && side->steps[2 * (at + 1)] <= (double)known_count) at++;
    return side->steps[2 * at + 1];
}

seqtune_status sq_predictor_condition(const seqtune_predictor *predictor, seqtune_axis axis,
                                      sq_cell *cells, seqtune_error *error) {
    const sq_side *side = &predictor->sides[axis];
    problem p = {.side = side, .other = &predictor->sides[!axis], .logs = predictor->logs};
    p.cells = cells;
    if (!(p.known = malloc(side->count * sizeof *p.known))) return sq_no_memory(error);
    for (size_t at = 0; at < side->count; at++) {
        if (!cells[at].seconds) continue;
        cells[at].log = log(cells[at].seconds);
        p.known[p.known_count++] = at;
    }
    find_twins(&p);
    offer_by_factors(&p);
    if (side->graph && p.known_count + 1 == side->count) offer_by_graph(&p);
    seqtune_status status = borrow_all(&p, error);
    double scale = margin_per_doubt(side, p.known_count);
    for (sq_cell *cell = cells; cell < cells + side->count; cell++) {
        if (cell->seconds) cell->log = log(cell->seconds);
        /* Whatever the file holds, the answers stay positive and finite. */
        cell->margin = cell->seconds ? 0 : fmin(scale * cell->margin, 100);
        if (!cell->seconds) cell->log = fmax(-600, fmin(cell->log, 600));
    }
    free(p.known);
    return status;
}
