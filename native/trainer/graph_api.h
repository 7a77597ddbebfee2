/* The library's evaluator, for a batch of rows. */
#include "seqtune.h"

/* The name of an instruction set that this CPU runs, best first; NULL past the last. */
const char *sq_graph_instruction_set(size_t index);
/* Plans a GraphProto for one of those, and binds and runs it for each row. `rows` and `outputs`
 * hold `count` rows each, of the graph's own widths. */
seqtune_status sq_graph_run_rows(const char *proto, size_t length, size_t instruction_set,
                                 size_t varying, const float *rows, size_t count, float *outputs,
                                 seqtune_error *error);
