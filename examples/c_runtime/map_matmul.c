/* What a runtime does with libseqtune: load a model, bind it to a machine, and decide.
 *
 *     map_matmul M N K [MACHINE.m]
 *
 * prints matmul's Sequoia mapping for a Sequoia machine file, or else for this computer.
 */
#include <seqtune.h>
#include <stdio.h>
#include <stdlib.h>

static seqtune_error error = SEQTUNE_ERROR_INIT;

static void require(seqtune_status status) {
    if (status == SEQTUNE_OK) return;
    fprintf(stderr, "map_matmul: %s (%s)\n", error.message, seqtune_status_name(status));
    exit(2);
}

static seqtune_machine *read_machine(const char *path) {
    static char text[65536];
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        exit(2);
    }
    size_t length = fread(text, 1, sizeof text, file);
    fclose(file);
    seqtune_machine *machine;
    require(seqtune_machine_parse_sequoia(text, length, &machine, &error));
    return machine;
}

int main(int argc, char **argv) {
    if (argc != 4 && argc != 5) {
        fputs("usage: map_matmul M N K [MACHINE.m]\n", stderr);
        return 2;
    }

    /* Once, at start-up. The tuner keeps what it needs of the model and the machine. */
    seqtune_machine *machine;
    if (argc == 5)
        machine = read_machine(argv[4]);
    else
        require(seqtune_machine_probe(NULL, &machine, &error));
    seqtune_model *model;
    require(seqtune_model_load_builtin("matmul", NULL, &model, &error));
    seqtune_tuner *tuner;
    require(seqtune_model_bind(model, machine, NULL, &tuner, &error));
    seqtune_model_free(model);
    seqtune_machine_free(machine);

    /* For each new problem, from any thread. The blocks are in decision.steps[i].tunables. */
    const int64_t sizes[] = {atoll(argv[1]), atoll(argv[2]), atoll(argv[3])};
    seqtune_decision decision = SEQTUNE_DECISION_INIT;
    require(seqtune_tuner_decide(tuner, sizes, 3, &decision, &error));

    /* Ask how long the text is, and then write it. */
    size_t needed = 0;
    seqtune_tuner_write_sequoia(tuner, sizes, 3, &decision, NULL, 0, &needed, NULL);
    char *text = malloc(needed);
    require(seqtune_tuner_write_sequoia(tuner, sizes, 3, &decision, text, needed, &needed, &error));
    fputs(text, stdout);

    free(text);
    seqtune_tuner_free(tuner);
    return 0;
}
