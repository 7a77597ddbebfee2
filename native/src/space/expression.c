/* Running a parsed expression. */
#include "space/expression.h"

#include <inttypes.h>
#include <string.h>

#include "space/operations.h"

/* As in Python, the quotient is floored and the remainder has the divisor's sign. */
static bool divide(int code, int64_t a, int64_t b, int64_t *result) {
    if (b == 0 || (a == INT64_MIN && b == -1)) return false;
    int64_t quotient = a / b, remainder = a % b;
    if (remainder && (remainder < 0) != (b < 0)) quotient--, remainder += b;
    *result = code == SQ_REMAINDER ? remainder : quotient + (code == SQ_CEIL_DIV && remainder);
    return true;
}

__attribute__((always_inline)) static inline bool combine(int code, int64_t a, int64_t b,
                                                          int64_t *result) {
    switch (code) {
    case SQ_ADD: return !__builtin_add_overflow(a, b, result);
    case SQ_SUBTRACT: return !__builtin_sub_overflow(a, b, result);
    case SQ_MULTIPLY: return !__builtin_mul_overflow(a, b, result);
    case SQ_MIN: *result = a < b ? a : b; return true;
    case SQ_MAX: *result = a > b ? a : b; return true;
    case SQ_LESS_EQUAL: *result = a <= b; return true;
    case SQ_GREATER_EQUAL: *result = a >= b; return true;
    case SQ_EQUAL: *result = a == b; return true;
    case SQ_UNEQUAL: *result = a != b; return true;
    case SQ_LESS: *result = a < b; return true;
    case SQ_GREATER: *result = a > b; return true;
    default: return divide(code, a, b, result);
    }
}

/* The operands of the comparison that ran last. */
typedef struct comparison {
    int code; /* 0 if there is none */
    int64_t left, right;
} comparison;

__attribute__((always_inline)) static inline bool
run(const sq_expression *expression, const sq_scope *scope, int64_t *value, comparison *last) {
    int64_t stack[SQ_STACK_DEPTH], top = 0;
    int below = 0;
    const sq_operation *end = expression->operations + expression->count;
    for (const sq_operation *at = expression->operations; at < end; at++) {
        switch (at->code) {
        case SQ_CONSTANT: stack[below++] = top, top = at->operand; break;
        case SQ_NAME: stack[below++] = top, top = scope->bank[at->bank][at->operand]; break;
        case SQ_LABEL_VALUE:
            if (top < 0 || top >= expression->label_count) return false;
            top = expression->label_values[top];
            break;
        case SQ_NOT: top = !top; break;
        case SQ_TRUTH: top = top != 0; break;
        case SQ_NEXT_POWER_OF_TWO:
            if (top > INT64_C(1) << 62) return false;
            top = top <= 1 ? 1 : INT64_C(2) << (63 - __builtin_clzll((uint64_t)top - 1));
            break;
        case SQ_NEGATE:
            if (!combine(SQ_SUBTRACT, 0, top, &top)) return false;
            break;
        case SQ_AND:
        case SQ_OR:
            if ((top != 0) == (at->code == SQ_OR))
                at += at->operand;
            else
                top = stack[--below];
            break;
        default: {
            comparison operands = {at->code, stack[--below], top};
            if (!combine(at->code, operands.left, operands.right, &top)) return false;
            if (last) *last = at->code >= SQ_LESS_EQUAL ? operands : (comparison){0};
        }
        }
    }
    *value = top;
    return true;
}

__attribute__((noinline)) static bool run_whole(const sq_expression *expression,
                                                const sq_scope *scope, int64_t *value) {
    return run(expression, scope, value, NULL);
}

/* Most of a tiling's are one name. */
bool sq_expression_value(const sq_expression *expression, const sq_scope *scope, int64_t *value) {
    const sq_operation *only = expression->operations;
    if (expression->count != 1 || only->code != SQ_NAME) return run_whole(expression, scope, value);
    *value = scope->bank[only->bank][only->operand];
    return true;
}

bool sq_expression_holds(const sq_expression *expression, const sq_scope *scope) {
    int64_t value;
    return run(expression, scope, &value, NULL) && value;
}

/* Like `run`, but forgets a comparison that went against the result, as in "n < 9 and flag". */
static bool trace(const sq_expression *expression, const sq_scope *scope, int64_t *value,
                  comparison *last) {
    int64_t held;
    if (!run(expression, scope, value, last)) return false;
    if (last->code && combine(last->code, last->left, last->right, &held) && !held != !*value)
        *last = (comparison){0};
    return true;
}

void sq_expression_explain(const sq_expression *expression, const sq_scope *scope,
                           seqtune_error *error) {
    comparison last = {0};
    int64_t value;
    if (!trace(expression, scope, &value, &last)) {
        sq_error_append(error, "overflows or divides by zero");
    } else if (last.code == SQ_EQUAL || last.code == SQ_UNEQUAL) {
        sq_error_append(error, "compares %" PRId64 " with %" PRId64, last.left, last.right);
    } else if (last.code) {
        bool upper = last.code == SQ_LESS_EQUAL || last.code == SQ_LESS;
        sq_error_append(error, "needs %" PRId64 ", and the limit is %" PRId64,
                        upper ? last.left : last.right, upper ? last.right : last.left);
    } else {
        sq_error_append(error, value ? "is true" : "is false");
    }
}

double sq_expression_shortfall(const sq_expression *expression, const sq_scope *scope) {
    comparison last = {0};
    int64_t value;
    if (!trace(expression, scope, &value, &last)) return 0;
    double gap = (double)last.left - (double)last.right;
    return gap < 0 ? -gap : gap;
}

/* A linear form: a coefficient per size, and then the constant. */
typedef struct linear {
    int64_t terms[SEQTUNE_MAX_SIZES + 1];
} linear;

static bool is_constant(const linear *form) {
    for (int at = 0; at < SEQTUNE_MAX_SIZES; at++)
        if (form->terms[at]) return false;
    return true;
}

static bool combine_linear(int code, linear *a, linear b) {
    if (code == SQ_MULTIPLY && !is_constant(&b)) {
        if (!is_constant(a)) return false;
        linear factor = *a;
        *a = b, b = factor;
    }
    for (int at = 0; at <= SEQTUNE_MAX_SIZES; at++) {
        int64_t other = b.terms[code == SQ_MULTIPLY ? SEQTUNE_MAX_SIZES : at];
        if (!combine(code, a->terms[at], other, &a->terms[at])) return false;
    }
    return true;
}

bool sq_expression_linear(const sq_expression *expression, int64_t *constant,
                          int64_t coefficients[SEQTUNE_MAX_SIZES]) {
    enum { DEPTH = 6 };
    linear stack[DEPTH];
    int height = 0;
    for (int index = 0; index < expression->count; index++) {
        sq_operation at = expression->operations[index];
        if (at.code == SQ_CONSTANT || (at.code == SQ_NAME && at.bank == SQ_SIZES)) {
            if (height == DEPTH) return false;
            linear *form = memset(&stack[height++], 0, sizeof *form);
            if (at.code == SQ_NAME)
                form->terms[at.operand] = 1;
            else
                form->terms[SEQTUNE_MAX_SIZES] = at.operand;
        } else if (at.code >= SQ_ADD && at.code <= SQ_MULTIPLY) {
            height--;
            if (!combine_linear(at.code, &stack[height - 1], stack[height])) return false;
        } else {
            return false;
        }
    }
    if (height != 1) return false;
    *constant = stack[0].terms[SEQTUNE_MAX_SIZES];
    memcpy(coefficients, stack[0].terms, SEQTUNE_MAX_SIZES * sizeof *coefficients);
    return true;
}
