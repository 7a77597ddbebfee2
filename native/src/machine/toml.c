/* A machine as the TOML that runtime_plugin/machine/toml.py reads. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "machine/machine.h"

static void write_name(sq_writer *out, const char *name) {
    sq_write(out, "name = \"");
    for (; *name; name++) {
        bool control = (unsigned char)*name < ' ' || *name == 0x7F; /* Python refuses these */
        sq_write(out, "%s%c", *name == '"' || *name == '\\' ? "\\" : "", control ? '_' : *name);
    }
    sq_write(out, "\"\n");
}

static void write_count(sq_writer *out, const char *field, int64_t value) {
    if (value > 0) sq_write(out, "%s = %" PRId64 "\n", field, value);
}

/* 17 digits read back exactly. printf's decimal mark is the locale's, so it is replaced. */
static void write_speed(sq_writer *out, const char *field, double value) {
    if (value <= 0) return;
    char text[48];
    snprintf(text, sizeof text, "%.16e", value);
    const char *exponent = strrchr(text, 'e'), *decimals = exponent - 16;
    int count = 16;
    while (count > 1 && decimals[count - 1] == '0') count--;
    sq_write(out, "%s = %c.%.*s%s\n", field, text[0], count, decimals, exponent);
}

void sq_levels_write_toml(sq_writer *out, const char *name, const sq_levels *levels) {
    write_name(out, name);
    for (int i = 0; i < levels->count; i++) {
        const seqtune_level *level = &levels->at[i];
        sq_write(out, "\n[[level]]\nkind = \"%s\"\n", seqtune_kind_name((seqtune_kind)level->kind));
        write_count(out, "bytes", level->bytes);
        write_count(out, "children", level->children);
        write_speed(out, "bandwidth", level->bandwidth);
        write_speed(out, "latency", level->latency);
        write_speed(out, "flops", level->flops);
        write_count(out, "lanes", level->lanes);
        write_count(out, "cache_bytes", level->cache_bytes);
        write_count(out, "alignment", level->alignment);
        write_count(out, "registers", level->registers);
        write_count(out, "resident_threads", level->resident_threads);
        write_speed(out, "matrix_flops", level->matrix_flops);
    }
}

static void write_machine(sq_writer *out, const void *subject) {
    const seqtune_machine *machine = subject;
    if (*machine->levels.architecture)
        sq_write(out, "architecture = \"%s\"\n", machine->levels.architecture);
    sq_levels_write_toml(out, machine->name, &machine->levels);
}

seqtune_status seqtune_machine_write_toml(const seqtune_machine *machine, char *text,
                                          size_t capacity, size_t *needed, seqtune_error *error) {
    if (!machine) return sq_fail(error, SEQTUNE_BAD_ARGUMENT, "machine is NULL");
    return sq_write_text(write_machine, machine, text, capacity, needed, error);
}
