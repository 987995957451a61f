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

INLINE void add_combination(double *y, double scale, const double *factor, const double *x,
                            ptrdiff_t n, ptrdiff_t width, int vectors)
{
    vec total[4] = {{0}};
    for (ptrdiff_t k = 0; k < n; k++) {
        UNROLL for (int v = 0; v < vectors; v++)
            total[v] += factor[k] * load(x + k * width + v * LANES);
    }
    UNROLL for (int v = 0; v < vectors; v++)
        store(y + v * LANES, load(y + v * LANES) + scale * total[v]);
}

static void add_matrix_product(double *y, double scale, const double *matrix, const double *x,
                               ptrdiff_t n, ptrdiff_t width)
{
    for (ptrdiff_t i = 0; i < n; i++, y += width, matrix += n) {
        ptrdiff_t j = 0;
        for (; j + 4 * LANES <= width; j += 4 * LANES)
            add_combination(y + j, scale, matrix, x + j, n, width, 4);
        for (; j + LANES <= width; j += LANES)
            add_combination(y + j, scale, matrix, x + j, n, width, 1);
        for (; j < width; j++) {
            double total = 0;
            for (ptrdiff_t k = 0; k < n; k++) total += matrix[k] * x[k * width + j];
            y[j] += scale * total;
        }
    }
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
    /* Not by scaled_tail, whose other order of rounding would move recorded intervals. */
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
    dot, weighted_squares, add_scaled, add_product, add_matrix_product, jeffreys_energy,
    normal_mixture,
};
