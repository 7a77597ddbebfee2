/* A small space is weighed whole. Of a large one a sample is, and then the neighbours of its best,
 * for as long as that finds a better one. Only the tunables that the tiling mentions are varied. */
#include "flat/estimates.h"

#include "estimate/tiling.h"
#include "flat/offer.h"
#include "space/tiling.h"

/* These keep a decision under 30 ms, at 1 us for each configuration. */
#define MOST_WHOLE 30000   /* configurations of a space that is weighed whole */
#define SAMPLE 4096        /* legal configurations, or as many as MOST_DRAWN draws find */
#define MOST_DRAWN 65536   /* an illegal one takes a tenth of the time */
#define MOST_CLIMBED 16384 /* neighbours */
#define CLIMBERS 12        /* of the best so far, whose neighbours are weighed */
#define MOST_MENDED 4      /* constraints of one configuration */

typedef struct weighing {
    const seqtune_tuner *tuner;
    const sq_kernel *kernel;
    const sq_allow *allow;
    sq_estimated *best;
    int64_t nest_sizes[SEQTUNE_MAX_SIZES];
    sq_nest nest;
    sq_tiled tiled; /* of the last configuration, if `has_tiled` */
    bool has_tiled;
    sq_scope scope; /* over `tunables` */
    int64_t tunables[SEQTUNE_MAX_TUNABLES];
    int varied[SEQTUNE_MAX_TUNABLES], varied_count; /* mentioned, and with several values */
    int others[SEQTUNE_MAX_TUNABLES], other_count;  /* not mentioned */
    uint32_t tried, weighed;
} weighing;

size_t sq_estimates_bytes(const seqtune_model *model) {
    return ((const sq_flat_model *)model->part)->estimates ? (sizeof(sq_space) + 63) / 64 * 64 : 0;
}

seqtune_status sq_estimates_bind(seqtune_tuner *tuner, void *memory, seqtune_error *error) {
    sq_flat_tuner *bound = tuner->part;
    bound->space = sq_estimates_bytes(tuner->model) ? memory : NULL;
    if (!bound->space) return SEQTUNE_OK;
    return sq_tiling_space_init(bound->space, &tuner->model->kernel, &tuner->machine,
                                tuner->variants, error);
}

static bool start(weighing *w, const seqtune_tuner *tuner, const int64_t *sizes) {
    const sq_flat_tuner *bound = tuner->part;
    const sq_kernel *kernel = &tuner->model->kernel;
    w->tuner = tuner, w->kernel = kernel, w->allow = &bound->allow;
    w->scope = sq_flat_scope(tuner, sizes, w->tunables);
    w->varied_count = w->other_count = 0, w->tried = w->weighed = 0, w->has_tiled = false;
    for (int at = 0; at < kernel->tunable_count; at++) {
        const sq_value_list *list = &kernel->values[at];
        bool mentioned = kernel->tiling->mentions[at];
        w->tunables[at] = mentioned && list->count ? list->at[0] : sq_usual_value(kernel, at);
        if (!mentioned) w->others[w->other_count++] = at;
        if (mentioned && list->count > 1) w->varied[w->varied_count++] = at;
    }
    sq_tiling_sizes(kernel->tiling, &w->scope, w->nest_sizes);
    return sq_tiling_nest_init(&w->nest, bound->space, w->nest_sizes);
}

/* Of `w->tunables`, whatever the constraints say; infinite if it cannot launch. */
static float seconds_of(weighing *w) {
    if (w->has_tiled ? sq_tiling_evaluate_again(w->kernel, &w->scope, &w->tiled)
                     : sq_tiling_evaluate(w->kernel, &w->scope, &w->tiled, NULL))
        return INFINITY;
    w->has_tiled = true;
    if (sq_tiling_launches(&w->tiled, &w->tuner->machine, NULL)) return INFINITY;
    float seconds = sq_tiled_estimate(&w->nest, &w->tiled).seconds;
    for (int at = 0; at < w->other_count; at++)
        if (w->tunables[w->others[at]] != sq_usual_value(w->kernel, w->others[at]))
            seconds *= 1 + SQ_UNUSUAL;
    return seconds;
}

/* Of equals, the first to come stays ahead. */
static void keep(sq_estimated *best, float seconds, const int64_t *tunables) {
    size_t bytes = best->width * sizeof *tunables;
    uint32_t low = 0, high = best->count;
    bool is_full = best->count == best->capacity;
    if (is_full && seconds >= best->order[high - 1].seconds) return;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (best->order[middle].seconds <= seconds)
            low = middle + 1;
        else
            high = middle;
    }
    for (uint32_t at = low; at-- && best->order[at].seconds == seconds;)
        if (!memcmp(sq_estimated_at(best, at), tunables, bytes)) return;
    uint16_t row = is_full ? best->order[best->count - 1].row : (uint16_t)best->count++;
    memmove(&best->order[low + 1], &best->order[low],
            (best->count - 1 - low) * sizeof *best->order);
    best->order[low] = (sq_weighed){seconds, row, false};
    memcpy(best->rows + row * best->width, tunables, bytes);
}

/* `w->tunables` meet the constraints. */
static void weigh_met(weighing *w) {
    float seconds = seconds_of(w);
    if (seconds == INFINITY) return;
    w->weighed++;
    keep(w->best, seconds, w->tunables);
}

/* Meets a constraint by another value of a tunable that the tiling does not mention. */
static bool mend(weighing *w, const sq_expression *constraint) {
    for (int at = 0; at < constraint->count; at++) {
        int64_t tunable = constraint->operations[at].operand;
        if (constraint->operations[at].bank != SQ_TUNABLES || w->kernel->tiling->mentions[tunable])
            continue;
        const sq_value_list *list = &w->kernel->values[tunable];
        int64_t before = w->tunables[tunable];
        for (int index = 0; index < list->count; index++) {
            w->tunables[tunable] = list->at[index];
            if (sq_expression_holds(constraint, &w->scope)) return true;
        }
        w->tunables[tunable] = before;
    }
    return false;
}

/* The varied tunables are set. With no `allow`, the others are as usual as they can be. */
static void weigh(weighing *w) {
    w->tried++;
    if (w->allow->rows && sq_allow_find(w->allow, w->tunables) == w->allow->count) return;
    int mends = w->allow->rows || !w->other_count ? 0 : MOST_MENDED;
    for (int at = 0; mends && at < w->other_count; at++)
        w->tunables[w->others[at]] = sq_usual_value(w->kernel, w->others[at]);
    for (const sq_expression *broken; (broken = sq_broken_constraint(w->kernel, &w->scope));)
        if (!mends-- || !mend(w, broken)) return;
    weigh_met(w);
}

static const sq_value_list *list_of(const weighing *w, int varied) {
    return &w->kernel->values[w->varied[varied]];
}

/* In order, until `most` were legal. */
static void weigh_all_values(weighing *w, uint32_t most) {
    int places[SEQTUNE_MAX_TUNABLES] = {0}, at;
    for (at = 0; at < w->varied_count; at++) w->tunables[w->varied[at]] = list_of(w, at)->at[0];
    do {
        weigh(w);
        for (at = w->varied_count - 1; at >= 0; at--) {
            if (++places[at] == list_of(w, at)->count) places[at] = 0;
            w->tunables[w->varied[at]] = list_of(w, at)->at[places[at]];
            if (places[at]) break;
        }
    } while (at >= 0 && w->weighed < most);
}

static void weigh_offered(weighing *w, uint32_t place) {
    const uint32_t *offered = ((const sq_flat_tuner *)w->tuner->part)->offered;
    sq_flat_tunables(w->tuner, offered ? offered[place] : place, w->tunables);
    w->tried++;
    if (!sq_broken_constraint(w->kernel, &w->scope)) weigh_met(w);
}

/* Below `count`, from Knuth's linear congruential generator. */
static uint32_t draw(uint64_t *state, uint32_t count) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)((*state >> 32) * count >> 32);
}

static void weigh_sample(weighing *w, uint32_t offered) {
    for (uint64_t state = 0; w->weighed < SAMPLE && w->tried < MOST_DRAWN;) {
        if (w->allow->rows) {
            weigh_offered(w, draw(&state, offered));
            continue;
        }
        for (int at = 0; at < w->varied_count; at++)
            w->tunables[w->varied[at]] =
                list_of(w, at)->at[draw(&state, (uint32_t)list_of(w, at)->count)];
        weigh(w);
    }
}

/* Each other value of one tunable, and the next values of two, which a constraint may tie. */
static void weigh_neighbours(weighing *w, const int64_t *row) {
    int64_t from[SEQTUNE_MAX_TUNABLES];
    int places[SEQTUNE_MAX_TUNABLES] = {0};
    size_t bytes = w->best->width * sizeof *from;
    memcpy(from, row, bytes);
    for (int at = 0; at < w->varied_count; at++) {
        const sq_value_list *list = list_of(w, at);
        for (int index = 0; index < list->count && w->tried < MOST_CLIMBED; index++) {
            memcpy(w->tunables, from, bytes);
            w->tunables[w->varied[at]] = list->at[index];
            if (list->at[index] == from[w->varied[at]])
                places[at] = index;
            else
                weigh(w);
        }
        for (int move = 0; move < 4 * at && w->tried < MOST_CLIMBED; move++) {
            int other = move / 4, own_place = places[at] + (move & 1 ? 1 : -1);
            int other_place = places[other] + (move & 2 ? 1 : -1);
            if (own_place < 0 || own_place >= list->count || other_place < 0 ||
                other_place >= list_of(w, other)->count)
                continue;
            memcpy(w->tunables, from, bytes);
            w->tunables[w->varied[at]] = list->at[own_place];
            w->tunables[w->varied[other]] = list_of(w, other)->at[other_place];
            weigh(w);
        }
    }
}

static void climb(weighing *w) {
    sq_estimated *best = w->best;
    w->tried = 0;
    for (uint32_t at = 0; at < CLIMBERS && at < best->count && w->tried < MOST_CLIMBED;) {
        if (best->order[at++].was_climbed) continue;
        best->order[at - 1].was_climbed = true;
        weigh_neighbours(w, sq_estimated_at(best, at - 1));
        at = 0;
    }
}

static void weigh_allowed(weighing *w, uint32_t count) {
    if (count > MOST_WHOLE) weigh_sample(w, count);
    for (uint32_t place = 0, end = w->weighed ? 0 : count; place < end; place++)
        weigh_offered(w, place);
    if (count > MOST_WHOLE) climb(w);
}

static void weigh_values(weighing *w, uint32_t positions) {
    double count = 1;
    for (int at = 0; at < w->varied_count; at++) count *= list_of(w, at)->count;
    bool is_small = count <= MOST_WHOLE, can_list = count <= SQ_MAX_POSITIONS;
    if (!is_small) weigh_sample(w, 0);
    if (can_list && !w->weighed) weigh_all_values(w, is_small ? MOST_WHOLE : SAMPLE);
    if (is_small && w->weighed) return;
    /* Any that is legal gives a start. */
    for (uint32_t at = 0; (w->other_count || !can_list) && !w->weighed && at < positions; at++)
        weigh_offered(w, at);
    climb(w);
}

bool sq_estimates_rank(sq_ranking *ranking) {
    const sq_flat_tuner *bound = ranking->tuner->part;
    weighing w;
    if (!bound->space || !start(&w, ranking->tuner, ranking->sizes)) return false;
    sq_estimated *best = w.best = &ranking->estimated;
    best->count = best->given = 0, best->width = (uint32_t)w.kernel->tunable_count;
    best->capacity = (uint32_t)sq_min(SQ_MAX_SLOTS, SQ_ESTIMATED_VALUES / best->width);
    (w.allow->rows ? weigh_allowed : weigh_values)(&w, bound->offered_count);
    ranking->basis = SEQTUNE_ESTIMATED;
    return true;
}

bool sq_estimated_has(const sq_estimated *best, const int64_t *tunables) {
    for (const int64_t *row = best->rows; row < best->rows + best->count * best->width;
         row += best->width)
        if (*row == *tunables && !memcmp(row, tunables, best->width * sizeof *row)) return true;
    return false;
}

static void log_times(void *context, const sq_prior *prior, const int64_t *sizes, float *logs) {
    weighing w;
    bool has_nest = start(&w, context, sizes);
    for (size_t at = 0; at < prior->pool; at++) {
        memcpy(w.tunables, prior->rows + at * prior->width, prior->width * sizeof *w.tunables);
        logs[at] = has_nest ? logf(sq_least(seconds_of(&w), SQ_NEVER)) : 0;
    }
}

seqtune_status sq_estimates_expect(const sq_ranking *ranking, sq_prior *prior,
                                   seqtune_error *error) {
    const sq_estimated *best = &ranking->estimated;
    SQ_TRY(sq_prior_reserve(prior, &ranking->tuner->model->kernel, SQ_MOST_TILED_POOL, error));
    for (size_t at = 0; at < best->count; at++) sq_prior_add(prior, sq_estimated_at(best, at));
    for (size_t at = 0; at < SQ_VARIED && at < best->count; at++)
        sq_prior_add_next_to(prior, ranking, at);
    return sq_prior_from_log_times(prior, ranking, log_times, (void *)ranking->tuner, error);
}
