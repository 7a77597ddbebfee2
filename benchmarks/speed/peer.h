/* onnxruntime, on one thread. */
#ifndef SPEED_PEER_H
#define SPEED_PEER_H

#include "common.h"

#include <onnxruntime_c_api.h>

static const OrtApi *ort;

static inline void ort_check(OrtStatus *status) {
    if (status) stop(ort->GetErrorMessage(status));
}

static inline OrtEnv *ort_environment(void) {
    OrtEnv *environment;
    ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    ort_check(ort->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "speed", &environment));
    return environment;
}

static inline OrtSession *ort_session(const OrtEnv *environment, const char *path) {
    OrtSessionOptions *options;
    OrtSession *session;
    ort_check(ort->CreateSessionOptions(&options));
    ort_check(ort->SetIntraOpNumThreads(options, 1));
    ort_check(ort->SetInterOpNumThreads(options, 1));
    ort_check(ort->CreateSession(environment, path, options, &session));
    ort->ReleaseSessionOptions(options);
    return session;
}

#endif
