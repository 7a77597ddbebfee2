/* Advice for a flat kernel. It gathers candidates and the nearest timings, has forecast.c
 * forecast how each candidate differs from what the model expects, and picks one. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "autotuner/advice.h"
#include "autotuner/forecast.h"
#include "autotuner/neighbours.h"
#include "autotuner/race.h"
#include "autotuner/space.h"
#include "flat/blind.h"
#include "flat/prior.h"
#include "flat/ranking.h"

#define SHORTLIST 64     /* untried configurations that come from the model */
#define SAMPLE 256       /* untried configurations that are drawn when there is no model */
#define MOST_DRAWN 8192  /* for them, legal or not */
#define MAX_OWN 128      /* observations of the case itself; its neighbours have the rest */
#define MAX_CHANGES 64   /* values of one tunable that are considered at a time */
#define MAX_CHANGED 256  /* candidates that differ from a good one in one tunable */
#define CHANGED_TRIALS 2 /* the case's best trials, and its nearest cases' best, to change */
#define MAX_COLUMNS (SHORTLIST + SAMPLE + 2 * SQ_MAX_TRIALS + SQ_MAX_OBSERVATIONS + MAX_CHANGED)

/* What the model expects at some sizes. */
typedef struct expectation {
    sq_ranking ranking;
    int64_t sizes[SEQTUNE_MAX_SIZES]; /* that the model was asked about */
    sq_prior prior;
    seqtune_decision answer; /* decide's; it has no tunables if nothing fits */
    float least, most;       /* the costs of the answer, and of what is outside the prior's pool */
} expectation;

typedef struct adviser {
    sq_history *history;
    sq_case *own;
    const int64_t *sizes;
    seqtune_error *error;
    sq_forecast forecast;
    expectation model; /* at `sizes` */
    sq_seen columns;   /* the candidates, and whatever was observed */
    size_t leader;     /* the column of the case's fastest trial, or MAX_COLUMNS */
    seqtune_decision scratch;
    float means[MAX_COLUMNS], variances[MAX_COLUMNS];
    bool tried[MAX_COLUMNS], ran_nearby[MAX_COLUMNS];
} adviser;

/* `model` starts zeroed, and its prior is freed after a failure too. */
static seqtune_status expect(const seqtune_tuner *tuner, const int64_t *sizes, expectation *model,
                             seqtune_error *error) {
    sq_space_positive(tuner, sizes, model->sizes);
    sq_ranking_start(&model->ranking, tuner, model->sizes);
    if (!sq_is_blind(&model->ranking)) SQ_TRY(sq_prior_read(&model->ranking, &model->prior, error));
    sq_ranking_next(&model->ranking, &model->answer);
    model->least = 1;
    for (size_t at = 0; at < model->prior.pool; at++) {
        if (!model->prior.legal[at]) continue;
        model->least = fminf(model->least, model->prior.mean[at]);
        model->most = fmaxf(model->most, model->prior.mean[at]);
    }
    model->least = fminf(model->least, model->most) - SQ_ANSWER_LEAD;
    return SEQTUNE_OK;
}

static float expected_cost(const expectation *model, const int64_t *tunables, size_t place) {
    size_t bytes = (size_t)model->answer.tunable_count * sizeof *tunables;
    if (bytes && !memcmp(tunables, model->answer.tunables, bytes)) return model->least;
    return place < model->prior.pool ? model->prior.mean[place] : model->most;
}

static seqtune_status column_of(adviser *self, const seqtune_decision *decision, size_t *column) {
    if (!sq_seen_reserve(&self->columns)) return sq_no_memory(self->error);
    *column = sq_seen_add(&self->columns, decision);
    return SEQTUNE_OK;
}

static seqtune_decision *decision_of(adviser *self, const sq_trial *trial) {
    sq_seen_get(&self->history->configurations, trial->configuration, &self->scratch);
    return &self->scratch;
}

static void note_expected(adviser *self, sq_case *of, const expectation *model) {
    for (uint32_t at = 0; at < of->trial_count; at++) {
        const int64_t *tunables = decision_of(self, &of->trials[at])->tunables;
        of->trials[at].expected =
            expected_cost(model, tunables, sq_prior_find(&model->prior, tunables));
    }
    of->expected_count = of->trial_count;
}

/* A case that was merged, or is still trying, has trials that the model was not asked about. */
static seqtune_status ask_model(adviser *self, sq_case *of) {
    expectation model = {0};
    seqtune_status status = expect(self->history->tuner, of->sizes, &model, self->error);
    if (!status) note_expected(self, of, &model);
    sq_prior_free(&model.prior);
    return status;
}

/* Adds the model's answer and its most promising others; or, once those are used up, its next. */
static seqtune_status add_shortlist(adviser *self) {
    sq_prior *prior = &self->model.prior;
    size_t tried = self->columns.count, column;
    if (self->model.answer.tunable_count) SQ_TRY(column_of(self, &self->model.answer, &column));
    while (self->columns.count < tried + SHORTLIST) {
        size_t next = prior->pool;
        for (size_t at = 0; at < prior->pool; at++)
            if (prior->legal[at] && (next == prior->pool || prior->mean[at] < prior->mean[next]))
                next = at;
        if (next == prior->pool) break;
        prior->legal[next] = 0;
        memcpy(self->scratch.tunables, prior->rows + next * prior->width,
               prior->width * sizeof *prior->rows);
        SQ_TRY(column_of(self, &self->scratch, &column));
    }
    while (self->columns.count < tried + SHORTLIST / 4 && !sq_is_blind(&self->model.ranking) &&
           sq_ranking_next(&self->model.ranking, &self->scratch))
        SQ_TRY(column_of(self, &self->scratch, &column));
    return SEQTUNE_OK;
}

/* Adds configurations from all over the space; other ones at each trial. */
static seqtune_status add_sample(adviser *self) {
    uint32_t seed = (uint32_t)self->history->case_count + (self->own ? self->own->trial_count : 0);
    sq_sampler sampler = {self->history->tuner, self->sizes, .seed = seed};
    for (size_t had = self->columns.count; self->columns.count < had + SAMPLE;) {
        uint32_t most = self->columns.count > had ? MOST_DRAWN : UINT32_MAX;
        if (!sq_sampler_next(&sampler, most, self->scratch.tunables)) break;
        SQ_TRY(column_of(self, &self->scratch, &(size_t){0}));
    }
    return SEQTUNE_OK;
}

static bool never_ran(const sq_trial *trial) { return trial->misses && !sq_trial_runs(trial); }
static bool says_something(const sq_trial *trial) { return trial->misses || sq_trial_runs(trial); }

/* Adds a case's row to the forecast: its fastest trial, and up to `most` of its latest. */
static seqtune_status observe(adviser *self, sq_case *of, size_t most) {
    sq_forecast *forecast = &self->forecast;
    const sq_trial *fastest = NULL;
    size_t count = 0;
    for (uint32_t at = 0; at < of->trial_count; at++) {
        const sq_trial *trial = &of->trials[at];
        count += says_something(trial);
        if (!sq_trial_runs(trial)) continue;
        if (!fastest || trial->log_time < fastest->log_time) fastest = trial;
    }
    bool is_own = of == self->own;
    if (!is_own && count < 2) return SEQTUNE_OK;
    if (of->expected_count < of->trial_count) SQ_TRY(ask_model(self, of));
    uint32_t row = is_own ? 0 : (uint32_t)forecast->row_count++;
    forecast->rows[row] = of->sizes;
    float noise = is_own ? sq_race_noise(self->history, of) : 0;
    float variance = is_own ? noise * noise + 1e-5f : forecast->settings->run_variance;
    for (uint32_t at = of->trial_count, room = (uint32_t)most - 1; at--;) {
        const sq_trial *trial = &of->trials[at];
        if (!says_something(trial) || (trial != fastest && !room)) continue;
        room -= trial != fastest;
        size_t column;
        SQ_TRY(column_of(self, decision_of(self, trial), &column));
        if (is_own && trial == fastest) self->leader = column;
        self->ran_nearby[column] |= !is_own && sq_trial_runs(trial);
        float cost = never_ran(trial)
                         ? forecast->settings->failed_cost
                         : fminf(sq_cost_of_slowdown(trial->log_time - fastest->log_time), 1);
        bool is_vague = sq_trial_runs(trial) <= 1;
        forecast->observations[forecast->observation_count++] = (sq_observation){
            row, (uint32_t)column, cost - trial->expected,
            is_vague ? forecast->settings->run_variance : variance / (float)sq_trial_runs(trial)};
    }
    return SEQTUNE_OK;
}

/* Adds the legal configurations that differ from a trial in one tunable. */
static seqtune_status add_changes(adviser *self, const sq_trial *trial, size_t limit) {
    const seqtune_tuner *tuner = self->history->tuner;
    const sq_kernel *kernel = &tuner->model->kernel;
    for (int tunable = 0; trial && tunable < kernel->tunable_count; tunable++) {
        const sq_value_list *values = &kernel->values[tunable];
        seqtune_decision *changed = decision_of(self, trial);
        int own = 0;
        while (own < values->count && values->at[own] != changed->tunables[tunable]) own++;
        for (int step = 1; step <= MAX_CHANGES && self->columns.count < limit; step++) {
            int at = step % 2 ? own + (step + 1) / 2 : own - step / 2;
            if (at < 0 || at >= values->count) continue;
            changed->tunables[tunable] = values->at[at];
            if (!sq_tuner_check(tuner, self->sizes, changed, NULL))
                SQ_TRY(column_of(self, changed, &(size_t){0}));
        }
    }
    return SEQTUNE_OK;
}

static seqtune_status gather(adviser *self, sq_question question) {
    sq_case *own = self->own, *near[SQ_MAX_NEAR_CASES];
    float distances[SQ_MAX_NEAR_CASES];
    SQ_TRY(expect(self->history->tuner, self->sizes, &self->model, self->error));
    self->forecast.settings =
        sq_is_blind(&self->model.ranking) ? &sq_with_no_model : &sq_with_model;
    if (own) note_expected(self, own, &self->model);
    for (uint32_t at = 0; own && at < own->trial_count; at++) {
        size_t column;
        SQ_TRY(column_of(self, decision_of(self, &own->trials[at]), &column));
        self->tried[column] = true;
    }
    if (question != SQ_WINNER) SQ_TRY(add_shortlist(self));
    /* At a size that is not positive, the constraints may allow what the model was not asked. */
    bool is_positive = sq_space_positive(self->history->tuner, self->sizes, self->model.sizes);
    if (question != SQ_WINNER && (sq_is_blind(&self->model.ranking) || !is_positive))
        SQ_TRY(add_sample(self));
    if (own) SQ_TRY(observe(self, own, MAX_OWN));
    size_t count =
        sq_cases_near(self->history, own, self->sizes, SQ_MAX_NEAR_CASES, near, distances);
    for (size_t at = 0; at < count; at++) {
        size_t room = SQ_MAX_OBSERVATIONS - self->forecast.observation_count;
        if (room > 2) SQ_TRY(observe(self, near[at], room < MAX_OWN / 2 ? room : MAX_OWN / 2));
    }
    /* With no model and no [default], the answer is only the first of each list. A small space's
     * first case starts there, as its user would expect, and all others in the middle. */
    bool may_skip_answer = question == SQ_NEXT_TRIAL && !self->forecast.kernel->has_default &&
                           (self->history->entry_count || self->history->offered > SHORTLIST);
    if (self->model.ranking.basis == SEQTUNE_FALLBACK &&
        (self->forecast.observation_count || may_skip_answer))
        self->forecast.blind_weight = 1 / (float)self->forecast.row_count; /* timings know better */
    if (question == SQ_WINNER) return SEQTUNE_OK;
    size_t limit = self->columns.count + MAX_CHANGED;
    if (own) SQ_TRY(add_changes(self, sq_race_best(self->history, own), limit));
    for (size_t at = 0; at < count && at < CHANGED_TRIALS; at++)
        SQ_TRY(add_changes(self, sq_race_favourite(self->history, near[at]), limit));
    return SEQTUNE_OK;
}

static seqtune_status predict(adviser *self) {
    const sq_prior *prior = &self->model.prior;
    size_t count = self->columns.count, width = self->columns.key_words;
    int64_t *columns = calloc(1, count * (width * 8 + (prior->neighbours + 1) * sizeof(float)) + 1);
    if (!columns) return sq_no_memory(self->error);
    float *expected = (float *)(columns + count * width), *doubts = expected + count;
    float scale = sqrtf(SQ_MODEL_DOUBT * prior->spread);
    for (size_t at = 0; at < count; at++) {
        const int64_t *tunables = self->columns.records + at * self->columns.record_words;
        size_t place = sq_prior_find(prior, tunables);
        memcpy(columns + at * width, tunables, width * sizeof *columns);
        expected[at] = expected_cost(&self->model, tunables, place);
        for (size_t row = 0; place < prior->pool && row < prior->neighbours; row++)
            doubts[at * prior->neighbours + row] =
                scale * (prior->costs[row * prior->pool + place] - prior->centre[place]);
    }
    self->forecast.columns = columns, self->forecast.column_count = count;
    self->forecast.doubts = doubts, self->forecast.doubt_count = prior->neighbours;
    seqtune_status status =
        sq_forecast_row(&self->forecast, self->leader, self->means, self->variances, self->error);
    for (size_t at = 0; !status && at < count; at++) self->means[at] += expected[at];
    free(columns);
    return status;
}

static seqtune_status pick_winner(adviser *self, seqtune_decision *decision) {
    const sq_trial *leader = sq_race_leader(self->history, self->own), *winner = NULL;
    float noise = sq_race_noise(self->history, self->own), least = INFINITY;
    for (uint32_t at = 0; at < self->own->trial_count; at++) {
        const sq_trial *trial = &self->own->trials[at];
        bool is_sure = trial->measured || sq_trial_runs(trial) >= SQ_SURE_REPEATS;
        if (!sq_trial_usable(trial) || !is_sure || !sq_race_close(leader, trial, noise)) continue;
        size_t column;
        SQ_TRY(column_of(self, decision_of(self, trial), &column));
        /* With no noise, the timings alone decide. */
        float cost = noise > 0 ? self->means[column] : trial->log_time;
        if (!winner || cost < least) least = cost, winner = trial;
    }
    sq_decision_copy(decision, decision_of(self, winner));
    return SEQTUNE_OK;
}

static seqtune_status pick_untried(adviser *self, sq_question question,
                                   seqtune_decision *decision) {
    size_t count = self->columns.count;
    bool explores = question == SQ_NEXT_TRIAL && self->leader < count;
    const sq_forecast_settings *settings = self->forecast.settings;
    float most = -INFINITY,
          caution = self->forecast.observation_count ? settings->first_caution : 0;
    float exploration =
        settings->exploration + settings->early_exploration / (float)self->forecast.row_count;
    seqtune_status status = SEQTUNE_EXHAUSTED;
    for (size_t at = 0; at < count; at++) {
        float variance = fmaxf(self->variances[at], 1e-6f);
        float gain = explores ? sq_expected_gain(self->means[self->leader] - self->means[at],
                                                 exploration * variance) -
                                    settings->trial_cost_weight * self->means[at]
                              : -self->means[at] - caution * sqrtf(variance);
        if (self->tried[at] || (status == SEQTUNE_OK && !(gain > most))) continue;
        sq_seen_get(&self->columns, at, &self->scratch);
        if (sq_tuner_check(self->history->tuner, self->sizes, &self->scratch, NULL)) continue;
        sq_decision_copy(decision, &self->scratch);
        most = gain, status = SEQTUNE_OK;
        if (explores)
            self->own->planned_lost_nearby =
                self->ran_nearby[at] &&
                self->means[at] > self->means[self->leader] + SQ_EXPECTED_LOSS;
    }
    return status;
}

seqtune_status sq_flat_advise(sq_history *history, sq_case *own, const int64_t *sizes,
                              sq_question question, seqtune_decision *decision,
                              seqtune_error *error) {
    adviser *self = aligned_alloc(_Alignof(adviser), sizeof *self);
    if (!self) return sq_no_memory(error);
    memset(self, 0, sizeof *self);
    self->history = history, self->own = own, self->sizes = sizes, self->error = error;
    self->leader = MAX_COLUMNS;
    self->forecast.kernel = &history->tuner->model->kernel;
    self->forecast.rows[self->forecast.row_count++] = sizes;
    self->scratch.size = sizeof self->scratch;
    self->scratch.tunable_count = self->forecast.kernel->tunable_count;
    sq_seen_init(&self->columns, &self->scratch);
    seqtune_status status = gather(self, question);
    if (!status) status = predict(self);
    if (!status)
        status = question == SQ_WINNER ? pick_winner(self, decision)
                                       : pick_untried(self, question, decision);
    sq_seen_free(&self->columns);
    sq_prior_free(&self->model.prior);
    free(self);
    return status;
}
