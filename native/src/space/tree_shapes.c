#include "space/tree_shapes.h"

static int loop_over(const sq_kernel *kernel, int size) {
    for (int loop = 0; loop < kernel->loop_count; loop++)
        if (kernel->loops[loop].size == size) return loop;
    return -1;
}

/* A simple axis grows with its block, and is at least 1 at the smallest. */
static bool simplify(const sq_kernel *kernel, const sq_expression *shape, sq_axis *axis) {
    int64_t coefficients[SEQTUNE_MAX_SIZES], small = 1 << 20;
    *axis = (sq_axis){0};
    if (!sq_expression_linear(shape, &axis->offset, coefficients)) return false;
    for (int size = 0; size < kernel->size_count; size++) {
        if (!coefficients[size]) continue;
        int loop = loop_over(kernel, size);
        int64_t *scale = loop < 0 ? &axis->other_scale : &axis->scale;
        if (*scale || coefficients[size] < 0 || coefficients[size] > small) return false;
        *scale = coefficients[size];
        if (loop < 0)
            axis->other = size;
        else
            axis->loop = loop;
    }
    return axis->offset <= small && axis->offset >= 1 - axis->scale - axis->other_scale;
}

static bool is_block(const sq_axis *axis) {
    return axis->scale == 1 && !axis->other_scale && !axis->offset;
}

static void find_plain(sq_shapes *shapes) {
    const sq_axis *axis = shapes->axes;
    shapes->is_plain = shapes->simple;
    for (int array = 0; shapes->is_plain && array < shapes->kernel->array_count; array++) {
        int rank = shapes->kernel->arrays[array].rank;
        shapes->is_plain = (rank == 1 || rank == 2) && is_block(axis) && is_block(axis + rank - 1);
        if (!shapes->is_plain) return;
        shapes->plain[array].rows = axis->loop;
        shapes->plain[array].columns = rank == 2 ? axis[1].loop : -1;
        axis += rank;
    }
}

void sq_shapes_init(sq_shapes *shapes, const sq_kernel *kernel) {
    shapes->kernel = kernel;
    shapes->simple = true;
    shapes->degree = 1;
    sq_axis *axis = shapes->axes;
    for (const sq_array *array = kernel->arrays; array < kernel->arrays + kernel->array_count;
         array++) {
        if (array->rank > shapes->degree) shapes->degree = array->rank;
        for (int at = 0; at < array->rank; at++)
            shapes->simple &= simplify(kernel, &array->shape[at], axis++);
    }
    find_plain(shapes);
}
