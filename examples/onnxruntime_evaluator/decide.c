/* decide MODEL.onnx SIZE...: a decision for this host, with onnxruntime running the graph.
 *
 * The library evaluates every named learner by itself. A model trained with another regressor, such
 * as KNeighborsRegressor, needs this callback. Features and constraints stay the library's. */
#include <inttypes.h>
#include <onnxruntime_c_api.h>
#include <seqtune.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct engine {
    const OrtApi *api;
    OrtEnv *environment;
    OrtSession *session;
    OrtMemoryInfo *memory;
} engine;

static bool failed(const OrtApi *api, OrtStatus *status) {
    if (!status) return false;
    fprintf(stderr, "onnxruntime: %s\n", api->GetErrorMessage(status));
    api->ReleaseStatus(status);
    return true;
}

static OrtStatus *wrap_row(const engine *self, float *row, size_t width, OrtValue **out) {
    const int64_t shape[] = {1, (int64_t)width};
    return self->api->CreateTensorWithDataAsOrtValue(self->memory, row, width * sizeof *row, shape,
                                                     2, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, out);
}

/* Every thread that decides calls this, so the tensors are local. They wrap the library's rows. */
static int run(void *context, const float *features, size_t feature_count, float *outputs,
               size_t output_count) {
    const engine *self = context;
    const OrtApi *api = self->api;
    const char *input_name = "features", *output_name = "outputs";
    OrtValue *input = NULL, *output = NULL;
    bool broke = failed(api, wrap_row(self, (float *)features, feature_count, &input)) ||
                 failed(api, wrap_row(self, outputs, output_count, &output)) ||
                 failed(api, api->Run(self->session, NULL, &input_name, (const OrtValue *[]){input},
                                      1, &output_name, 1, &output));
    api->ReleaseValue(input);
    api->ReleaseValue(output);
    return broke;
}

static void release(void *context) {
    engine *self = context;
    self->api->ReleaseMemoryInfo(self->memory);
    self->api->ReleaseSession(self->session);
    self->api->ReleaseEnv(self->environment);
    free(self);
}

static engine *open_engine(const char *path) {
    const OrtApi *api = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    engine *self = api ? calloc(1, sizeof *self) : NULL;
    if (!self) return NULL;
    self->api = api;
    OrtSessionOptions *options = NULL;
    bool broke =
        failed(api, api->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "decide", &self->environment)) ||
        failed(api, api->CreateSessionOptions(&options)) ||
        failed(api, api->SetIntraOpNumThreads(options, 1)) || /* no pool to hang after a fork */
        failed(api, api->CreateSession(self->environment, path, options, &self->session)) ||
        failed(api, api->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &self->memory));
    api->ReleaseSessionOptions(options);
    if (!broke) return self;
    release(self);
    return NULL;
}

static void print_tunables(const seqtune_model *model, const int64_t *values) {
    for (size_t at = 0; at < seqtune_model_count(model, SEQTUNE_TUNABLES); at++) {
        const char *label = seqtune_model_label(model, at, values[at]);
        printf("%s%s=", at ? " " : "", seqtune_model_name(model, SEQTUNE_TUNABLES, at));
        if (label)
            printf("%s", label);
        else
            printf("%" PRId64, values[at]);
    }
    printf("\n");
}

int main(int count, char **arguments) {
    if (count < 2 || count > 2 + SEQTUNE_MAX_SIZES) {
        fprintf(stderr, "usage: decide MODEL.onnx SIZE...\n");
        return 2;
    }
    int64_t sizes[SEQTUNE_MAX_SIZES];
    for (int at = 2; at < count; at++) sizes[at - 2] = strtoll(arguments[at], NULL, 10);

    seqtune_evaluator evaluator = SEQTUNE_EVALUATOR_INIT;
    evaluator.run = run;
    evaluator.release = release;
    if (!(evaluator.context = open_engine(arguments[1]))) return 2;

    seqtune_error error = SEQTUNE_ERROR_INIT;
    seqtune_decision decision = SEQTUNE_DECISION_INIT;
    seqtune_model *model = NULL;
    seqtune_machine *host = NULL;
    seqtune_tuner *tuner = NULL;
    bool broke = seqtune_model_load(arguments[1], &evaluator, &model, &error) ||
                 seqtune_machine_probe(NULL, &host, &error) ||
                 seqtune_model_bind(model, host, NULL, &tuner, &error) ||
                 seqtune_tuner_decide(tuner, sizes, (size_t)count - 2, &decision, &error);
    if (broke) {
        fprintf(stderr, "%s\n", error.message);
    } else {
        printf("%s\n", seqtune_basis_name((seqtune_basis)decision.basis));
        if (!decision.step_count) print_tunables(model, decision.tunables);
        for (int at = 0; at < decision.step_count; at++)
            print_tunables(model, decision.steps[at].tunables);
    }
    if (!model) release(evaluator.context); /* only a model that has loaded owns the engine */
    seqtune_tuner_free(tuner);
    seqtune_machine_free(host);
    seqtune_model_free(model);
    return broke ? 2 : 0;
}
