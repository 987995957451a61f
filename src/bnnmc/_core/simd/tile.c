/* A layer's arithmetic on one tile. Patterns lie across lanes, so narrow layers waste nothing. */
#include "elementary.h"

/* A block's sums and operands fill the registers: 32 with AVX-512, and 16 elsewhere. */
enum { BLOCK_UNITS = BNN_BYTES == 64 ? 6 : 3, BLOCK_VECTORS = 4, PANEL = BLOCK_VECTORS * LANES };

/* Runs `call` with `size`, from 1 to `most`, as the constant n, so that its loops unroll. */
#define SIZED(k, most, call) \
    case k: if (k <= most) { enum { n = k <= most ? k : 1 }; call; } break;
#define WITH_CONSTANT(size, most, call)                                    \
    switch (size) {                                                        \
        SIZED(1, most, call) SIZED(2, most, call) SIZED(3, most, call)     \
        SIZED(4, most, call) SIZED(5, most, call) SIZED(6, most, call)     \
    }

/* The size of the next block. The last two are made about equal, since a thin block is slow. */
INLINE ptrdiff_t next_block(ptrdiff_t left, ptrdiff_t most)
{
    return left <= most ? left : left < 2 * most ? (left + 1) / 2 : most;
}

typedef struct {
    real *out;
    const real *in, *weights, *bias;
    ptrdiff_t n_in, n_out, in_step, out_step; /* the steps let one routine apply a transpose too */
    int slope_of;                             /* the activation whose slope multiplies the result */
} product;

INLINE vec times_slope(vec x, vec activation, int kind)
{
    if (kind == BNN_TANH) return x - x * activation * activation;
    if (kind == BNN_LOGISTIC) return x * (activation - activation * activation);
    return (vec)((words)x & (words)(activation > 0));
}

#define UNITS UNROLL for (int u = 0; u < units; u++)
#define VECTORS UNROLL for (int v = 0; v < vectors; v++)

INLINE void multiply_block(product p, ptrdiff_t stride, ptrdiff_t unit, ptrdiff_t column,
                           int units, int vectors)
{
    vec total[BLOCK_UNITS][2 * BLOCK_VECTORS];
    const real *in = p.in + column, *weights = p.weights + unit * p.out_step;
    UNITS {
        vec start = splat(p.bias ? p.bias[unit + u] : 0);
        VECTORS total[u][v] = start;
    }
    ptrdiff_t left = p.n_in;
    do {
        if (units < vectors) { /* keep the smaller set of operands in registers */
            vec w[BLOCK_UNITS];
            UNITS w[u] = splat(weights[u * p.out_step]);
            VECTORS {
                vec x = units > 1 ? in_register(load(in + v * LANES)) : load(in + v * LANES);
                UNITS total[u][v] += w[u] * x;
            }
        } else {
            vec x[2 * BLOCK_VECTORS];
            VECTORS x[v] = in_register(load(in + v * LANES));
            UNITS VECTORS total[u][v] += weights[u * p.out_step] * x[v];
        }
        in += stride;
        weights += p.in_step;
    } while (--left);
    UNITS VECTORS {
        real *out = p.out + (unit + u) * stride + column + v * LANES;
        if (p.slope_of) total[u][v] = times_slope(total[u][v], in_register(load(out)), p.slope_of);
        store(out, total[u][v]);
    }
}

INLINE void squash_bundle(real *line, int count, int kind)
{
    vec x[BUNDLE];
    EACH x[k] = load(line + k * LANES);
    squash(x, count, kind);
    EACH store(line + k * LANES, x[k]);
}

INLINE void squash_panel(real *line, ptrdiff_t stride, ptrdiff_t n_lines, int vectors, int kind)
{
    for (; n_lines--; line += stride) {
        UNROLL for (int v = 0; v < vectors; v += BUNDLE)
            squash_bundle(line + v * LANES, vectors - v < BUNDLE ? vectors - v : BUNDLE, kind);
    }
}

INLINE void activate_panel(real *line, ptrdiff_t stride, ptrdiff_t n_lines, int vectors, int kind)
{
    if (kind == BNN_TANH) squash_panel(line, stride, n_lines, vectors, BNN_TANH);
    else if (kind == BNN_COARSE_TANH)
        squash_panel(line, stride, n_lines, vectors, BNN_BITS == 32 ? BNN_COARSE_TANH : BNN_TANH);
    else if (kind == BNN_LOGISTIC) squash_panel(line, stride, n_lines, vectors, BNN_LOGISTIC);
    else if (kind == BNN_RELU)
        for (; n_lines--; line += stride)
            VECTORS store(line + v * LANES, larger(load(line + v * LANES), splat(0)));
}

static void activate(bnn_tile tile, void *lines, ptrdiff_t n_lines, int kind)
{
    real *line = lines, *end = line + tile.columns;
    for (; line + PANEL <= end; line += PANEL)
        activate_panel(line, tile.stride, n_lines, BLOCK_VECTORS, kind);
    WITH_CONSTANT((end - line) / LANES, BLOCK_VECTORS - 1,
                  activate_panel(line, tile.stride, n_lines, n, kind))
}

/* Every unit for a few columns, whose inputs stay in the first-level cache meanwhile. */
INLINE void multiply_panel(product p, ptrdiff_t stride, ptrdiff_t column, int vectors)
{
    for (ptrdiff_t unit = 0, units; unit < p.n_out; unit += units) {
        units = next_block(p.n_out - unit, BLOCK_UNITS);
        WITH_CONSTANT(units, BLOCK_UNITS, multiply_block(p, stride, unit, column, n, vectors))
    }
}

/* Every column for a few units, which has less to set up. */
INLINE void multiply_lines(product p, bnn_tile tile, ptrdiff_t unit, int units)
{
    ptrdiff_t column = 0;
    /* A lone unit needs twice the vectors to hide the latency of its additions. */
    if (units == 1)
        for (; column + 2 * PANEL <= tile.columns; column += 2 * PANEL)
            multiply_block(p, tile.stride, unit, column, 1, 2 * BLOCK_VECTORS);
    for (; column + PANEL <= tile.columns; column += PANEL)
        multiply_block(p, tile.stride, unit, column, units, BLOCK_VECTORS);
    WITH_CONSTANT((tile.columns - column) / LANES, BLOCK_VECTORS - 1,
                  multiply_block(p, tile.stride, unit, column, units, n))
}

INLINE void multiply_by_units(product p, bnn_tile tile, int most)
{
    for (ptrdiff_t unit = 0, units; unit < p.n_out; unit += units) {
        units = next_block(p.n_out - unit, most);
        WITH_CONSTANT(units, BLOCK_UNITS, if (n <= most) multiply_lines(p, tile, unit, n))
    }
}

static __attribute__((noinline)) void forward_by_panels(bnn_tile tile, product p, int activation)
{
    p.out_step = 1, p.slope_of = BNN_LINEAR; /* unchanged, but now compile-time constants */
    for (ptrdiff_t column = 0, vectors; column < tile.columns; column += vectors * LANES) {
        vectors = next_block((tile.columns - column) / LANES, BLOCK_VECTORS);
        WITH_CONSTANT(vectors, BLOCK_VECTORS, multiply_panel(p, tile.stride, column, n);
                      activate_panel(p.out + column, tile.stride, p.n_out, n, activation))
    }
}

static void forward(bnn_tile tile, void *above, const void *below, const void *weights,
                    const void *bias, ptrdiff_t n_in, ptrdiff_t n_out, int activation)
{
    product p = {above, below, weights, bias, n_in, n_out, n_out, 1, BNN_LINEAR};
    if (n_out > 3) {
        forward_by_panels(tile, p, activation);
        return;
    }
    WITH_CONSTANT(n_out, 3, multiply_lines(p, tile, 0, n))
    if (activation != BNN_LINEAR) activate(tile, above, n_out, activation);
}

static __attribute__((noinline)) void backward_tanh(bnn_tile tile, product p)
{
    p.bias = NULL, p.in_step = 1, p.slope_of = BNN_TANH;
    multiply_by_units(p, tile, BLOCK_UNITS);
}

static void backward(bnn_tile tile, void *below, const void *above, const void *weights,
                     ptrdiff_t n_in, ptrdiff_t n_out, int activation)
{
    if (n_out == 1 && activation == BNN_TANH) { /* the usual output layer, which sums nothing */
        for (ptrdiff_t unit = 0; unit < n_in; unit++) {
            real *line = (real *)below + unit * tile.stride, weight = ((const real *)weights)[unit];
            _Pragma("GCC unroll 4") for (ptrdiff_t c = 0; c < tile.columns; c += LANES) {
                vec h = load(line + c);
                store(line + c, (1 - h * h) * (weight * load((const real *)above + c)));
            }
        }
        return;
    }
    product p = {below, above, weights, NULL, n_out, n_in, 1, n_out, activation};
    if (activation == BNN_TANH) backward_tanh(tile, p);
    else multiply_by_units(p, tile, 3);
}

/* sums[j * step] += the sum of x[j]'s lanes, for j < count. A transpose does four at once. */
INLINE void add_lane_sums(double *sums, ptrdiff_t step, const vec x[4], ptrdiff_t count)
{
#if BNN_BITS == 32
    vec ab = INTERLEAVE(x[0], x[1], 0) + INTERLEAVE(x[0], x[1], 1);
    vec cd = INTERLEAVE(x[2], x[3], 0) + INTERLEAVE(x[2], x[3], 1);
    vec128 all = fold(HALVES(ab, cd, 0) + HALVES(ab, cd, 1));
    double4 total = {all[0], all[1], all[2], all[3]};
#else
    vec128 ab = fold(HALVES(x[0], x[1], 0) + HALVES(x[0], x[1], 1));
    vec128 cd = fold(HALVES(x[2], x[3], 0) + HALVES(x[2], x[3], 1));
    double4 total = {ab[0], ab[1], cd[0], cd[1]};
#endif
    if (step == 1 && count == 4) {
        double4 old;
        memcpy(&old, sums, sizeof old);
        old += total;
        memcpy(sums, &old, sizeof old);
    } else {
        UNROLL for (int j = 0; j < 4; j++) if (j < count) sums[j * step] += total[j];
    }
}

/* Dot products of `lines` lines of a with `count` <= 4 lines of b. */
INLINE void outer_block(bnn_tile tile, double *sums, ptrdiff_t a_step, ptrdiff_t b_step,
                        const real *a, const real *b, int lines, int count)
{
    vec total[BLOCK_UNITS][4] = {{{0}}};
    const real *end = a + tile.columns;
    do {
        vec x[BLOCK_UNITS];
        UNROLL for (int i = 0; i < lines; i++) x[i] = in_register(load(a + i * tile.stride));
        UNROLL for (int j = 0; j < count; j++) {
            vec y = in_register(load(b + j * tile.stride));
            UNROLL for (int i = 0; i < lines; i++) total[i][j] += x[i] * y;
        }
        a += LANES;
        b += LANES;
    } while (a < end);
    UNROLL for (int i = 0; i < lines; i++) add_lane_sums(sums + i * a_step, b_step, total[i], count);
}

INLINE void outer_lines(bnn_tile tile, double *sums, ptrdiff_t a_step, ptrdiff_t b_step,
                        const real *a, int lines, const real *b, ptrdiff_t n_b)
{
    for (; n_b >= 4; n_b -= 4, b += 4 * tile.stride, sums += 4 * b_step)
        outer_block(tile, sums, a_step, b_step, a, b, lines, 4);
    WITH_CONSTANT(n_b, 3, outer_block(tile, sums, a_step, b_step, a, b, lines, n))
}

/* One line against eight: enough sums under way to hide the latency of their additions. */
INLINE void outer_single(bnn_tile tile, double *sums, const real *a, const real *b)
{
    vec total[8] = {{0}};
    for (ptrdiff_t c = 0; c < tile.columns; c += LANES) {
        vec x = load(a + c);
        UNROLL for (int j = 0; j < 8; j++) total[j] += x * load(b + j * tile.stride + c);
    }
    add_lane_sums(sums, 1, total, 4);
    add_lane_sums(sums + 4, 1, total + 4, 4);
}

INLINE void outer_all(bnn_tile tile, double *sums, ptrdiff_t a_step, ptrdiff_t b_step,
                      const real *a, ptrdiff_t n_a, const real *b, ptrdiff_t n_b)
{
    if (n_a == 1 && b_step == 1)
        for (; n_b >= 8; n_b -= 8, b += 8 * tile.stride, sums += 8) outer_single(tile, sums, a, b);
    for (ptrdiff_t lines; n_a; n_a -= lines, a += lines * tile.stride, sums += lines * a_step) {
        lines = next_block(n_a, BLOCK_UNITS);
        WITH_CONSTANT(lines, BLOCK_UNITS, outer_lines(tile, sums, a_step, b_step, a, n, b, n_b))
    }
}

static void outer(bnn_tile tile, double *sums, const void *left, const void *right,
                  ptrdiff_t n_left, ptrdiff_t n_right)
{
    if (n_right >= 4) outer_all(tile, sums, n_right, 1, left, n_left, right, n_right);
    else outer_all(tile, sums, 1, n_right, right, n_right, left, n_left);
}

static double residual(void *line, const void *target, const void *weight, double scale,
                       ptrdiff_t columns)
{
    vec total = {0};
    for (ptrdiff_t c = 0; c < columns; c += LANES) {
        vec error = load((real *)line + c);
        if (target) error -= load((const real *)target + c);
        vec weighted = weight ? error * load((const real *)weight + c) : error;
        total += weighted * error;
        store((real *)line + c, weighted * (real)scale);
    }
    return sum_lanes(total);
}

static void from_double(void *out, const double *values, ptrdiff_t n)
{
    for (ptrdiff_t i = 0; i < n; i++) ((real *)out)[i] = (real)values[i];
}

static void to_double(double *out, const void *values, ptrdiff_t n)
{
    for (ptrdiff_t i = 0; i < n; i++) out[i] = ((const real *)values)[i];
}

const bnn_tile_kernels TABLE(tile) = {
    LANES, sizeof(real), forward, backward, outer, residual, from_double, to_double, activate,
};
