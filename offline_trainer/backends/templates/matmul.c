/* c += a b, in register tiles of up to 8 rows by up to 4 vectors.
 *
 * Leaf blocks of a and b are packed on first use, into slots that a tag marks as theirs. While a
 * leaf's parent runs along k, the sums stay in a contiguous buffer, and reach c once, at the end.
 */

#define TILE_VECTORS (REGISTERS == 32 ? 4 : 2)
#define TILE_ROWS(vectors) ((vectors) == TILE_VECTORS ? 6 : 8)

typedef struct operands {
    const real *a, *b;
    real *c, *sums;
    long a_stride, b_stride, c_stride, depth;
    long tail; /* lanes in the last vector */
    int first, last;
    const char *ahead; /* each step along k prefetches one line, `ahead_step` bytes on */
    long ahead_step;
} operands;

INLINE void add_to_c(const int rows, const int vectors, const operands *at, vector sum[8][4]) {
    const long stride = at->c_stride, tail = at->tail;
    real *c = at->c;
    UNROLLED (int r = 0; r < rows; r++, c += stride) {
        UNROLLED (int v = 0; v < vectors - 1; v++)
            store(c + v * LANES, load(c + v * LANES) + sum[r][v]);
        real *end = c + (vectors - 1) * LANES;
        store_part(end, load_part(end, tail) + sum[r][vectors - 1], tail);
    }
}

INLINE void add_outer_product(const int rows, const int vectors, const real *a, long a_stride,
                              const real *b, vector sum[8][4]) {
    vector row[4];
    UNROLLED (int v = 0; v < vectors; v++) row[v] = load(b + v * LANES);
    UNROLLED (int r = 0; r < rows; r++)
        UNROLLED (int v = 0; v < vectors; v++)
            sum[r][v] = multiply_add(sum[r][v], a[r * a_stride], row[v]);
}

INLINE void tile(const int rows, const int vectors, const operands *at) {
    const real *a = at->a, *b = at->b;
    const long a_stride = at->a_stride, b_stride = at->b_stride, c_stride = at->c_stride;
    const long depth = at->depth;
    real *sums = at->sums;
    vector sum[8][4] = {0};
    if (!at->first)
        UNROLLED (int r = 0; r < rows; r++)
            UNROLLED (int v = 0; v < vectors; v++)
                sum[r][v] = load(sums + (r * vectors + v) * LANES);
    const char *ahead = at->ahead;
    const long ahead_step = at->ahead_step;
    long p = 0;
    if (at->last) { /* c is fetched a row at a time: a burst of misses would stall the loads of b */
        const real *c = at->c;
        for (; p < smaller(depth, 2 * rows); p++, b += b_stride, ahead += ahead_step) {
            __builtin_prefetch(ahead);
            if (p % 2 == 0) {
                UNROLLED (int v = 0; v < vectors; v++) __builtin_prefetch(c + v * LANES, 1);
                c += c_stride;
            }
            add_outer_product(rows, vectors, a + p, a_stride, b, sum);
        }
    }
#pragma GCC unroll 2
    for (; p < depth; p++, b += b_stride, ahead += ahead_step) {
        __builtin_prefetch(ahead);
        add_outer_product(rows, vectors, a + p, a_stride, b, sum);
    }
    if (at->last)
        add_to_c(rows, vectors, at, sum);
    else
        UNROLLED (int r = 0; r < rows; r++)
            UNROLLED (int v = 0; v < vectors; v++)
                store(sums + (r * vectors + v) * LANES, sum[r][v]);
}

#define TILE(rows, vectors)                                                                        \
    static void tile_##rows##_##vectors(const operands *at) {                                      \
        if (rows <= TILE_ROWS(vectors) && vectors <= TILE_VECTORS) tile(rows, vectors, at);        \
    }
#define NAME(rows, vectors) tile_##rows##_##vectors,
#define EACH(F, v) F(1, v) F(2, v) F(3, v) F(4, v) F(5, v) F(6, v) F(7, v) F(8, v)

EACH(TILE, 1)
EACH(TILE, 2)
EACH(TILE, 3)
EACH(TILE, 4)

static void (*const tiles[4][8])(const operands *) = {
    {EACH(NAME, 1)}, {EACH(NAME, 2)}, {EACH(NAME, 3)}, {EACH(NAME, 4)}};

/* Copies whole vectors, so it reads and writes up to one past each row. */
INLINE void pack(real *to, long to_stride, const real *from, long stride, long rows, long n) {
    for (long r = 0; r < rows; r++, to += to_stride, from += stride)
        for (long j = 0; j < n; j += LANES) {
            vector value = load(from + j);
            __asm__("" : "+m"(*(vector *)(to + j))); /* or the loop becomes a call of memcpy */
            store(to + j, value);
        }
}

/* A leaf block of a or b. */
typedef struct view {
    const real *source;
    real *packed; /* NULL if this array is used where it lies */
    long *tag;    /* 1 + the offset of the block that the slot holds */
    long name;    /* this block's tag */
} view;

INLINE view view_of(const task *work, const int array, const span *loop) {
    const packing *plan = work->plan;
    const long *slots = plan->slots;
    long offset = array ? loop[2].start * work->stride[1] + loop[1].start
                        : loop[0].start * work->stride[0] + loop[2].start;
    view block = {work->array[array] + offset, 0, 0, offset + 1};
    if (slots[array]) {
        long slot = loop[array].ordinal % slots[array] * slots[2] + loop[2].ordinal % slots[2];
        block.packed = (real *)(work->scratch + plan->offset[array] + slot * plan->bytes[array]);
        block.tag = (long *)work->scratch + array * slots[0] * slots[2] + slot;
    }
    return block;
}

INLINE int is_packed(view block) { return block.packed && *block.tag == block.name; }

/* What is left to prefetch of the next leaf's blocks. */
typedef struct lookahead {
    const char *b_source, *b_source_end; /* of the first row */
    const char *b_packed, *b_packed_end;
    const char *a; /* its source: the hardware follows a packed one well enough */
    long a_rows, a_row_bytes, a_step;
} lookahead;

INLINE lookahead look_ahead(const task *work, const span *next) {
    view a = view_of(work, 0, next), b = view_of(work, 1, next);
    lookahead ahead = {(const char *)b.source,    (const char *)(b.source + next[1].size),
                       (const char *)b.packed,    (const char *)b.packed,
                       (const char *)a.source,    next[0].size,
                       next[2].size * REAL_BYTES, work->stride[0] * REAL_BYTES};
    if (is_packed(b)) ahead.b_source_end = ahead.b_source;
    if (b.packed) ahead.b_packed_end += work->plan->bytes[1];
    if (is_packed(a)) ahead.a_rows = 0;
    return ahead;
}

/* Gives one tile its part of the prefetching. */
INLINE void prefetch_with(operands *at, long rows, lookahead *ahead, long b_stride) {
    if (ahead->b_source < ahead->b_source_end) {
        at->ahead = ahead->b_source, at->ahead_step = b_stride * REAL_BYTES;
        ahead->b_source += 64;
    } else if (ahead->b_packed < ahead->b_packed_end) {
        at->ahead = ahead->b_packed, at->ahead_step = 64;
        ahead->b_packed += 64 * at->depth;
    } else {
        at->ahead_step = 0;
    }
    for (; rows > 0 && ahead->a_rows > 0; rows--, ahead->a_rows--, ahead->a += ahead->a_step)
        for (long byte = 0; byte < ahead->a_row_bytes; byte += 64)
            __builtin_prefetch(ahead->a + byte);
}

void leaf(const task *work, const span *loop, const span *next) {
    const span i = loop[0], j = loop[1], k = loop[2];
    const long *stride = work->stride;
    const view a = view_of(work, 0, loop), b = view_of(work, 1, loop);
    const int pack_b = b.packed && !is_packed(b);
    if (a.packed && !is_packed(a)) {
        pack(a.packed, k.size, a.source, stride[0], i.size, k.size);
        *a.tag = a.name;
    }
    if (pack_b) *b.tag = b.name;
    lookahead ahead = look_ahead(work, next);
    operands at = {.sums = (real *)(work->scratch + work->plan->sum_offset),
                   .a_stride = a.packed ? k.size : stride[0],
                   .c_stride = stride[2],
                   .depth = k.size,
                   .first = k.first,
                   .last = k.last};
    at.ahead = (const char *)at.sums;
    pieces across = cut_evenly(ceil_div(j.size, LANES), TILE_VECTORS);
    for (long panel = 0, column = 0; panel < across.count; panel++) {
        long vectors = piece(across, panel), width = vectors * LANES;
        if (pack_b)
            pack(b.packed + column * k.size, width, b.source + column, stride[1], k.size, width);
        at.a = a.packed ? a.packed : a.source;
        at.b = b.packed ? b.packed + column * k.size : b.source + column;
        at.b_stride = b.packed ? width : stride[1];
        at.c = work->array[2] + i.start * stride[2] + j.start + column;
        at.tail = smaller(LANES, j.size - column - width + LANES);
        pieces down = vectors == TILE_VECTORS ? cut_evenly(i.size, 6) : cut_evenly(i.size, 8);
        for (long strip = 0; strip < down.count; strip++) {
            long rows = piece(down, strip);
            prefetch_with(&at, rows, &ahead, stride[1]);
            tiles[vectors - 1][rows - 1](&at);
            at.a += rows * at.a_stride, at.c += rows * at.c_stride, at.sums += rows * width;
        }
        column += width;
    }
}
