/* run_graph GRAPH ROWS VARYING: for each instruction set, writes the outputs to standard output,
 * and its name to standard error. Then writes both CRC-32s of GRAPH to standard error. */
#include <stdio.h>
#include <stdlib.h>

#include "graph/checksum.h"
#include "graph/container.h"
#include "graph/graph.h"
#include "graph_api.h"

static seqtune_error error = SEQTUNE_ERROR_INIT;

static void check(seqtune_status status) {
    if (status == SEQTUNE_OK) return;
    fprintf(stderr, "%s\n", error.message);
    exit(1);
}

int main(int count, char **arguments) {
    if (count != 4) return 2;
    char *graph, *rows;
    size_t length, row_bytes, inputs, outputs, varying = strtoul(arguments[3], NULL, 10);
    check(sq_file_read(arguments[1], &graph, &length, &error));
    check(sq_file_read(arguments[2], &rows, &row_bytes, &error));
    sq_span proto = {graph, length};
    check(sq_graph_widths(proto, &inputs, &outputs, &error));
    size_t row_count = row_bytes / sizeof(float) / inputs;
    float *answers = calloc(row_count * outputs, sizeof *answers);
    if (!answers) return 1;
    for (size_t set = 0; sq_graph_instruction_set(set); set++) {
        check(sq_graph_run_rows(graph, length, set, varying, (const float *)rows, row_count,
                                answers, &error));
        fwrite(answers, sizeof *answers, row_count * outputs, stdout);
        fprintf(stderr, "%s ", sq_graph_instruction_set(set));
    }
    fprintf(stderr, "%u\n", sq_crc32(0, proto));
    free(answers);
    free(rows);
    free(graph);
    return 0;
}
