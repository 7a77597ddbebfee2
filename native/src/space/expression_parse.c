/* Recursive descent, with Python's precedence and its chained comparisons. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "space/names.h"
#include "space/operations.h"

#define MAX_NESTING 48
#define MAX_OPERATIONS 4096

typedef struct parser {
    const char *at;
    sq_kernel *kernel;
    unsigned banks;
    sq_expression *out;
    int capacity, height, nesting;
    bool by_value; /* and not by a label's number, which an integer could equal */
    seqtune_error *error;
} parser;

static seqtune_status parse_or(parser *p);

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool is_word(char c) {
    return is_digit(c) || c == '_' || c == '.' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static void skip_spaces(parser *p) {
    while (*p->at == ' ') p->at++;
}

static bool accept(parser *p, const char *token) {
    skip_spaces(p);
    if (*p->at != *token) return false;
    size_t length = strlen(token);
    if (strncmp(p->at, token, length) || (is_word(*token) && is_word(p->at[length]))) return false;
    p->at += length;
    return true;
}

static seqtune_status expected(parser *p, const char *what) {
    if (!*p->at) return sq_fail(p->error, SEQTUNE_BAD_MODEL, "expected %s at the end", what);
    return sq_fail(p->error, SEQTUNE_BAD_MODEL, "expected %s at character %td, before \"%.20s\"",
                   what, p->at - p->out->text + 1, p->at);
}

static seqtune_status append(parser *p, sq_operation operation) {
    sq_expression *out = p->out;
    p->height += operation.code <= SQ_NAME ? 1 : operation.code <= SQ_TRUTH ? 0 : -1;
    if (out->count == MAX_OPERATIONS || p->height > SQ_STACK_DEPTH)
        return sq_fail(p->error, SEQTUNE_PAST_LIMIT, "more than %d operations, or %d pending ones",
                       MAX_OPERATIONS, SQ_STACK_DEPTH);
    if (out->count == p->capacity) {
        p->capacity = p->capacity ? 2 * p->capacity : 8;
        sq_operation *grown = realloc(out->operations, (size_t)p->capacity * sizeof *grown);
        if (!grown) return sq_no_memory(p->error);
        out->operations = grown;
    }
    out->operations[out->count++] = operation;
    return SEQTUNE_OK;
}

static seqtune_status emit(parser *p, int code, int64_t operand) {
    return append(p, (sq_operation){.code = (int16_t)code, .operand = operand});
}

/* Makes the jump at `from` land after the last operation. */
static void land(parser *p, int from) {
    p->out->operations[from].operand = p->out->count - from - 1;
}

static seqtune_status nested(parser *p, seqtune_status (*parse)(parser *)) {
    if (++p->nesting > MAX_NESTING)
        return sq_fail(p->error, SEQTUNE_PAST_LIMIT, "nested more than %d deep", MAX_NESTING);
    SQ_TRY(parse(p));
    p->nesting--;
    return SEQTUNE_OK;
}

static seqtune_status parse_call(parser *p, sq_span name) {
    if (sq_span_is(name, "next_power_of_two")) {
        SQ_TRY(nested(p, parse_or));
        return accept(p, ")") ? emit(p, SQ_NEXT_POWER_OF_TWO, 0) : expected(p, "\")\"");
    }
    int code = SQ_MIN + sq_span_among(name, (const char *[]){"min", "max", "ceil_div"}, 3);
    if (code > SQ_CEIL_DIV)
        return sq_fail(p->error, SEQTUNE_UNKNOWN_NAME,
                       "there is no function \"%.*s\"; there are min, max, ceil_div and "
                       "next_power_of_two",
                       SQ_SPAN(name));
    SQ_TRY(nested(p, parse_or));
    if (!accept(p, ",")) return expected(p, "a comma and a second argument");
    do {
        SQ_TRY(nested(p, parse_or));
        SQ_TRY(emit(p, code, 0));
    } while (code != SQ_CEIL_DIV && accept(p, ","));
    return accept(p, ")") ? SEQTUNE_OK : expected(p, "\")\"");
}

static seqtune_status parse_label(parser *p) {
    const char *end = strchr(p->at + 1, *p->at);
    if (!end) return sq_fail(p->error, SEQTUNE_BAD_MODEL, "a label has no closing quote");
    sq_span label = {p->at + 1, (size_t)(end - p->at - 1)};
    p->at = end + 1;
    const sq_kernel *k = p->kernel;
    for (int at = 0; at < k->label_count; at++)
        if (sq_span_is(label, k->labels[at]))
            return emit(p, SQ_CONSTANT, k->label_values[at]);
    return emit(p, SQ_CONSTANT, INT64_MIN); /* it equals no tunable's or variant's value */
}

static seqtune_status parse_name(parser *p, sq_span name) {
    sq_kernel *k = p->kernel;
    int bank, index;
    SQ_TRY(sq_name_resolve(k, p->banks, name, &bank, &index, p->error));
    p->out->uses |= 1u << bank;
    SQ_TRY(append(p, (sq_operation){SQ_NAME, (int16_t)bank, index}));
    bool labelled = bank == SQ_TUNABLES ? k->labelled[index]
                                        : bank == SQ_VARIANTS && k->variants[index].labelled;
    return labelled && p->by_value ? emit(p, SQ_LABEL_VALUE, 0) : SEQTUNE_OK;
}

static seqtune_status parse_atom(parser *p) {
    if (accept(p, "-")) {
        SQ_TRY(nested(p, parse_atom));
        return emit(p, SQ_NEGATE, 0);
    }
    if (accept(p, "(")) {
        SQ_TRY(nested(p, parse_or));
        return accept(p, ")") ? SEQTUNE_OK : expected(p, "\")\"");
    }
    if (*p->at == '"' || *p->at == '\'') return parse_label(p);
    sq_span word = {p->at, 0};
    for (; is_word(*p->at); p->at++) word.length++;
    if (!word.length) return expected(p, "a number, a name or \"(\"");
    if (is_digit(*word.data)) {
        int64_t value;
        if (sq_span_integer(word, &value)) return emit(p, SQ_CONSTANT, value);
        return sq_fail(p->error, SEQTUNE_BAD_MODEL, "%.*s is not a 64-bit integer", SQ_SPAN(word));
    }
    return accept(p, "(") ? parse_call(p, word) : parse_name(p, word);
}

static seqtune_status parse_product(parser *p) {
    SQ_TRY(parse_atom(p));
    for (;;) {
        int code = accept(p, "*")                      ? SQ_MULTIPLY
                   : accept(p, "//") || accept(p, "/") ? SQ_DIVIDE
                   : accept(p, "%")                    ? SQ_REMAINDER
                                                       : -1;
        if (code < 0) return SEQTUNE_OK;
        SQ_TRY(parse_atom(p));
        SQ_TRY(emit(p, code, 0));
    }
}

static seqtune_status parse_sum(parser *p) {
    SQ_TRY(parse_product(p));
    for (;;) {
        int code = accept(p, "+") ? SQ_ADD : accept(p, "-") ? SQ_SUBTRACT : -1;
        if (code < 0) return SEQTUNE_OK;
        SQ_TRY(parse_product(p));
        SQ_TRY(emit(p, code, 0));
    }
}

static int accept_comparison(parser *p) {
    static const char tokens[][3] = {"<=", ">=", "==", "!=", "<", ">"};
    for (int at = 0; at < 6; at++)
        if (accept(p, tokens[at])) return SQ_LESS_EQUAL + at;
    return -1;
}

/* a < b < c becomes a < b and b < c. */
static seqtune_status parse_comparison(parser *p) {
    SQ_TRY(parse_sum(p));
    int first = 0, last = 0; /* the operations of the previous right-hand side */
    for (int code; (code = accept_comparison(p)) >= 0;) {
        int jump = last ? p->out->count : 0;
        if (jump) SQ_TRY(emit(p, SQ_AND, 0));
        for (int at = first; at < last; at++) SQ_TRY(append(p, p->out->operations[at]));
        first = p->out->count;
        SQ_TRY(parse_sum(p));
        last = p->out->count;
        SQ_TRY(emit(p, code, 0));
        if (jump) land(p, jump);
    }
    return SEQTUNE_OK;
}

static seqtune_status parse_not(parser *p) {
    if (!accept(p, "not")) return parse_comparison(p);
    SQ_TRY(nested(p, parse_not));
    return emit(p, SQ_NOT, 0);
}

static seqtune_status parse_logic(parser *p, const char *word, int code,
                                  seqtune_status (*parse_operand)(parser *)) {
    SQ_TRY(parse_operand(p));
    while (accept(p, word)) {
        int jump = p->out->count;
        SQ_TRY(emit(p, code, 0));
        SQ_TRY(parse_operand(p));
        land(p, jump);
        SQ_TRY(emit(p, SQ_TRUTH, 0));
    }
    return SEQTUNE_OK;
}

static seqtune_status parse_and(parser *p) { return parse_logic(p, "and", SQ_AND, parse_not); }

static seqtune_status parse_or(parser *p) { return parse_logic(p, "or", SQ_OR, parse_and); }

seqtune_status sq_kernel_expression(sq_kernel *kernel, const char *what, const char *text,
                                    unsigned banks, sq_expression *out, seqtune_error *error) {
    free(out->operations);
    *out = (sq_expression){text, NULL, 0, 0, kernel->label_values, kernel->label_count};
    parser p = {.at = text, .kernel = kernel, .banks = banks, .out = out, .error = error};
    p.by_value = kernel->has_integer_labels || strpbrk(text, "'\"");
    seqtune_status status = parse_or(&p);
    if (status == SEQTUNE_OK && *p.at) status = expected(&p, "an operator");
    if (status == SEQTUNE_OK) return status;
    char place[200];
    snprintf(place, sizeof place, "%s \"%.150s\"", what, text);
    return sq_error_at(error, status, place);
}
