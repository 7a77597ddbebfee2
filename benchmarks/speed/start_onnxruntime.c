/* start_onnxruntime MODEL: the time and memory to create a session in a new process. */
#include "peer.h"

int main(int count, char **arguments) {
    if (count != 2) stop("usage: start_onnxruntime MODEL");
    now(); /* the clock's first reading is slow */
    double start = now();
    OrtEnv *environment = ort_environment();
    double ready = now();
    ort_session(environment, arguments[1]);
    double end = now();
    report("bytes", peak_bytes());
    report("seconds", end - start);
    report("session_seconds", end - ready);
    return 0;
}
