/* Arithmetic on float64 arrays: what a step needs besides the pass over the patterns. */
#include <math.h>

#include "normal.h"

INLINE double sum_products(const double *a, const double *b, int square_b, ptrdiff_t n)
{
    ptrdiff_t i = 0;
    double sum = 0;
    if (n >= 2 * LANES) {
        vec total[2] = {{0}};
        for (; i + 2 * LANES <= n; i += 2 * LANES) {
            UNROLL for (int k = 0; k < 2; k++) {
                vec y = load(b + i + k * LANES);
                total[k] += load(a + i + k * LANES) * (square_b ? y * y : y);
            }
        }
        sum = sum_lanes(total[0] + total[1]);
    }
    for (; i < n; i++) sum += a[i] * (square_b ? b[i] * b[i] : b[i]);
    return sum;
}

static double dot(const double *a, const double *b, ptrdiff_t n)
{
    return sum_products(a, b, 0, n);
}

static double weighted_squares(const double *weight, const double *x, ptrdiff_t n)
{
    return sum_products(weight, x, 1, n);
}

static void add_scaled(double *y, double scale, const double *x, ptrdiff_t n)
{
    ptrdiff_t i = 0;
    for (; i + LANES <= n; i += LANES) store(y + i, load(y + i) + scale * load(x + i));
    for (; i < n; i++) y[i] += scale * x[i];
}

static void add_product(double *out, const double *base, double scale, const double *a,
                        const double *b, ptrdiff_t n)
{
    ptrdiff_t i = 0;
    for (; i + LANES <= n; i += LANES)
        store(out + i, (base ? load(base + i) : splat(0)) + scale * load(a + i) * load(b + i));
    for (; i < n; i++) out[i] = (base ? base[i] : 0) + scale * a[i] * b[i];
}

enum { COMBINED_ROWS = BNN_BYTES == 64 ? 8 : 4 };

INLINE ptrdiff_t at_most(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

/* A block of two vectors of columns from `column`, in rows from `row`. At the edges it moves back
   over numbers that are already done, and leaves them as they are. */
INLINE void add_combinations(double *y, double scale, const double *matrix, const double *x,
                             ptrdiff_t n, ptrdiff_t width, ptrdiff_t row, ptrdiff_t column)
{
    vec total[COMBINED_ROWS][2] = {{{0}}}, lane;
    ptrdiff_t top = at_most(row, n - COMBINED_ROWS);
    ptrdiff_t left[2] = {at_most(column, width - LANES), at_most(column + LANES, width - LANES)};
    for (ptrdiff_t k = 0; k < n; k++) {
        vec first = load(x + k * width + left[0]), second = load(x + k * width + left[1]);
        UNROLL for (int i = 0; i < COMBINED_ROWS; i++) {
            vec factor = splat(matrix[(top + i) * n + k]);
            total[i][0] += factor * first, total[i][1] += factor * second;
        }
    }
    UNROLL for (int k = 0; k < LANES; k++) lane[k] = k;
    UNROLL for (int v = 0; v < 2; v++) {
        words is_new = (words)(lane >= (double)(column + v * LANES - left[v]));
        UNROLL for (int i = 0; i < COMBINED_ROWS; i++) {
            double *out = y + (top + i) * width + left[v];
            if (top + i >= row) store(out, choose(is_new, load(out) + scale * total[i][v], load(out)));
        }
    }
}

static void add_matrix_product(double *y, double scale, const double *matrix, const double *x,
                               ptrdiff_t n, ptrdiff_t width)
{
    if (n >= COMBINED_ROWS && width >= LANES) {
        for (ptrdiff_t column = 0; column < width; column += 2 * LANES)
            for (ptrdiff_t row = 0; row < n; row += COMBINED_ROWS)
                add_combinations(y, scale, matrix, x, n, width, row, column);
        return;
    }
    for (ptrdiff_t i = 0; i < n; i++, y += width, matrix += n) {
        ptrdiff_t j = 0;
        for (; j + LANES <= width; j += LANES) {
            vec total = {0};
            for (ptrdiff_t k = 0; k < n; k++) total += matrix[k] * load(x + k * width + j);
            store(y + j, load(y + j) + scale * total);
        }
        for (; j < width; j++) {
            double total = 0;
            for (ptrdiff_t k = 0; k < n; k++) total += matrix[k] * x[k * width + j];
            y[j] += scale * total;
        }
    }
}

/* The last vector starts at `last`, and may overlap the one before it. */
INLINE void eliminate_block(double *y, double scale, const double *factors, ptrdiff_t step,
                            const double *x, ptrdiff_t stride, ptrdiff_t n, ptrdiff_t last,
                            int vectors)
{
#define START(v) (v == vectors - 1 ? last : v * LANES)
    vec total[4];
    UNROLL for (int v = 0; v < vectors; v++) total[v] = load(y + START(v));
    for (ptrdiff_t k = 0; k < n; k++) {
        UNROLL for (int v = 0; v < vectors; v++)
            total[v] -= factors[k * step] * load(x + k * stride + START(v));
    }
    UNROLL for (int v = 0; v < vectors; v++) store(y + START(v), scale * total[v]);
#undef START
}

static void eliminate(double *y, double scale, const double *factors, ptrdiff_t step,
                      const double *x, ptrdiff_t stride, ptrdiff_t n, ptrdiff_t width)
{
    for (ptrdiff_t j = 0; width < LANES && j < width; j++) {
        double total = y[j];
        for (ptrdiff_t k = 0; k < n; k++) total -= factors[k * step] * x[k * stride + j];
        y[j] = scale * total;
    }
    for (ptrdiff_t part; width >= LANES; width -= part, y += part, x += part) {
        /* What is left over is nothing, or at least a vector. */
        part = width <= 4 * LANES ? width : width < 5 * LANES ? 3 * LANES : 4 * LANES;
        ptrdiff_t last = part - LANES;
        if (part > 3 * LANES) eliminate_block(y, scale, factors, step, x, stride, n, last, 4);
        else if (part > 2 * LANES) eliminate_block(y, scale, factors, step, x, stride, n, last, 3);
        else if (part > LANES) eliminate_block(y, scale, factors, step, x, stride, n, last, 2);
        else eliminate_block(y, scale, factors, step, x, stride, n, last, 1);
    }
}

/* The next four are for a Kalman filter's short rows, whose width is 8 or 16. */
#define ROW_VECTORS UNROLL for (int v = 0; v < width / LANES; v++)

static void advance_rows(double *rows, double *sum, double reach, double damping, double memory,
                         int width)
{
    for (int i = 0; i < width; i += LANES) {
        vec slope = load(rows + width + i), level = load(rows + i) + reach * slope;
        vec error = memory * load(rows + 2 * width + i);
        store(rows + i, level), store(rows + width + i, damping * slope);
        store(rows + 2 * width + i, error), store(sum + i, level + error);
    }
}

INLINE void combine_rows(double *y, double *products, const double *matrix, const double *x, int n,
                         int width)
{
    vec total[2][16 / LANES];
    ROW_VECTORS total[0][v] = load(y + v * LANES), total[1][v] = splat(0);
    UNROLL for (int i = 0; i < width; i++)
        ROW_VECTORS total[i % 2][v] += x[i] * load(matrix + (n + i) * width + v * LANES);
    vec own = {0};
    ROW_VECTORS {
        store(y + v * LANES, total[0][v] + total[1][v]);
        own += (total[0][v] + total[1][v]) * load(x + v * LANES);
    }
    products[n] = sum_lanes(own);
    for (int i = 0; i < n; i++) {
        vec sum = {0};
        ROW_VECTORS sum += load(matrix + i * width + v * LANES) * load(x + v * LANES);
        products[i] = sum_lanes(sum);
    }
}

static void project(double *y, double *products, const double *matrix, const double *x, int n,
                    int width)
{
    if (width == 8) combine_rows(y, products, matrix, x, n, 8);
    else combine_rows(y, products, matrix, x, n, 16);
}

INLINE void subtract_rows(double *matrix, double *scaled, double scale, const double *factors,
                          const double *x, int n, int width)
{
    vec own[16 / LANES];
    ROW_VECTORS own[v] = scale * load(x + v * LANES), store(scaled + v * LANES, own[v]);
    for (int i = 0; i < n; i++, matrix += width)
        ROW_VECTORS store(matrix + v * LANES, load(matrix + v * LANES) - factors[i] * own[v]);
    UNROLL for (int i = 0; i < width; i++, matrix += width)
        ROW_VECTORS store(matrix + v * LANES, load(matrix + v * LANES) - x[i] * own[v]);
}

static void downdate(double *matrix, double *scaled, double scale, const double *factors,
                     const double *x, int n, int width)
{
    if (width == 8) subtract_rows(matrix, scaled, scale, factors, x, n, 8);
    else subtract_rows(matrix, scaled, scale, factors, x, n, 16);
}

INLINE double add_and_multiply(double *y, double scale, const double *x, const double *z, int width)
{
    /* Neither sum waits for the scale, which is the last result of a long recursion. */
    vec before = {0}, change = {0};
    ROW_VECTORS {
        vec own = load(y + v * LANES), step = load(x + v * LANES), other = load(z + v * LANES);
        before += own * other, change += step * other;
        store(y + v * LANES, own + scale * step);
    }
    return sum_lanes(before) + scale * sum_lanes(change);
}

static double add_then_dot(double *y, double scale, const double *x, const double *z, int width)
{
    return width == 8 ? add_and_multiply(y, scale, x, z, 8) : add_and_multiply(y, scale, x, z, 16);
}

/* Multiplies the terms and keeps the exponents apart, so that one logarithm serves them all. */
static double jeffreys_energy(const double *x, double cutoff, ptrdiff_t n)
{
    const words one = (words)splat(1), exponent_bits = (words)splat(INFINITY);
    vec mantissa = splat(1), largest = splat(0);
    words exponent = {0};
    ptrdiff_t i = 0;
    for (; i + LANES <= n; i += LANES) {
        vec w = load(x + i);
        mantissa *= (w * w + cutoff * cutoff) / absolute(w);
        largest = choose((words)(mantissa < INFINITY), largest, splat(INFINITY));
        exponent += ((words)mantissa >> MANTISSA_BITS) - (one >> MANTISSA_BITS);
        mantissa = (vec)(((words)mantissa & ~exponent_bits) | one);
    }
    double rest = 1 + sum_lanes(largest);
    int64_t power = 0;
    UNROLL for (int k = 0; k < LANES; k++) {
        rest *= mantissa[k];
        power += (int64_t)exponent[k];
    }
    for (; i < n; i++) rest *= (x[i] * x[i] + cutoff * cutoff) / fabs(x[i]);
    return log(rest) + LN2 * (double)power;
}

INLINE void add_normals(vec total[2], double y, vec mean, vec sd, vec weight)
{
    /* scaled_tail rounds differently, and would change the last digits of recorded results. */
    vec precision = 1 / sd, z = clamp((y - mean) * precision, 37), t = 5 / (5 + absolute(z));
    vec square = z * z, top, bottom;
    exp_ratio(&top, &bottom, &square, -0.5, 1);
    vec bell = top / bottom, u = 2 * t - 1, tail = {0};
    for (size_t k = 0; k < sizeof NORMAL_TAIL / sizeof(double); k++) tail = tail * u + NORMAL_TAIL[k];
    tail *= t * bell;
    total[0] += weight * choose((words)(z < 0), tail, 1 - tail);
    total[1] += weight * precision * bell;
}

static void normal_mixture(double *out, double y, const double *mean, const double *sd,
                           const double *weight, ptrdiff_t n)
{
    vec total[2] = {{0}}, last_mean = splat(0), last_sd = splat(1), last_weight = splat(0);
    ptrdiff_t i = 0;
    for (; i + LANES <= n; i += LANES)
        add_normals(total, y, load(mean + i), load(sd + i), load(weight + i));
    for (int k = 0; i < n; i++, k++)
        last_mean[k] = mean[i], last_sd[k] = sd[i], last_weight[k] = weight[i];
    add_normals(total, y, last_mean, last_sd, last_weight);
    out[0] = sum_lanes(total[0]);
    out[1] = sum_lanes(total[1]) * BELL_PEAK;
}

const bnn_array_kernels TABLE(array) = {
    dot, weighted_squares, add_scaled, add_product, add_matrix_product, eliminate,
    advance_rows, project, downdate, add_then_dot, jeffreys_energy, normal_mixture,
};
