/* Arithmetic on a line of stochastic binary units, and the update of their weights. */
#include <math.h>

#include "elementary.h"

INLINE vec total_input(const real *line, const real *bias, ptrdiff_t i, ptrdiff_t n)
{
    return load_some(line + i, n - i, -INFINITY) + load_some(bias + i, n - i, 0);
}

static void logistic(void *line, const void *bias, ptrdiff_t n)
{
    for (ptrdiff_t i = 0; i < n; i += LANES)
        store_some((real *)line + i, n - i, vec_logistic(total_input(line, bias, i, n)));
}

static void bernoulli(void *states, void *line, const void *bias, const void *random, ptrdiff_t n)
{
    const words one = (words)splat(1);
    for (ptrdiff_t i = 0; i < n; i += LANES) {
        vec probability = vec_logistic(total_input(line, bias, i, n));
        words bits = (words)load((const real *)random + i) >> (BNN_BITS - MANTISSA_BITS);
        vec uniform = (vec)(bits | one) - (real)(1 - 0.5 / (1ULL << MANTISSA_BITS));
        store_some((real *)line + i, n - i, probability);
        store_some((real *)states + i, n - i, (vec)((words)(uniform < probability) & one));
    }
}

/* log(1 + e^x) = max(x, 0) + log(1 + e^-|x|). The last terms are multiplied, so that one
   logarithm serves a block of them; each is at most 2, so a block cannot overflow. */
static double softplus_sum(const void *line, const void *bias, ptrdiff_t n)
{
    double total = 0;
    for (ptrdiff_t i = 0; i < n;) {
        vec positive = splat(0), factors = splat(1);
        for (int k = 0; k < 32 && i < n; k++, i += LANES) {
            vec x = total_input(line, bias, i, n);
            vec size = smaller(absolute(x), splat(40)), top, bottom;
            exp_ratio(&top, &bottom, &size, -1, 1);
            positive += larger(splat(0), x);
            factors += factors * (top / bottom);
        }
        double product = 1;
        UNROLL for (int k = 0; k < LANES; k++) product *= factors[k];
        total += sum_lanes(positive) + log(product);
    }
    return total;
}

/* Averages that decay into subnormal numbers would slow some processors a hundredfold. */
INLINE vec flushed(vec x) { return (vec)((words)x & ~(words)(absolute(x) < (real)1e-15)); }

INLINE void adam_some(real *values, real *mean, real *square, const real *gradient,
                      ptrdiff_t count, bnn_adam step)
{
    vec w = load_some(values, count, 0), m = load_some(mean, count, 0);
    vec g = flushed(load_some(gradient, count, 0) - (real)step.decay * w);
    vec s = load_some(square, count, 0), root;
    m = flushed(m + (real)step.mean_gain * (g - m));
    s += (real)step.square_gain * (g * g + (real)step.least_square - s);
    for (int k = 0; k < LANES; k++) root[k] = BNN_BITS == 32 ? sqrtf(s[k]) : sqrt(s[k]);
    store_some(mean, count, m);
    store_some(square, count, s);
    store_some(values, count, w + (real)step.rate * m / root);
}

static void adam(void *values, void *mean, void *square, const void *gradient, ptrdiff_t n,
                 bnn_adam step)
{
    real *w = values, *m = mean, *s = square;
    const real *g = gradient;
    ptrdiff_t i = 0;
    for (; i + LANES <= n; i += LANES) adam_some(w + i, m + i, s + i, g + i, LANES, step);
    if (i < n) adam_some(w + i, m + i, s + i, g + i, n - i, step);
}

/* Lists the non-zero entries of `left` row by row, and gives up if there are too many. */
static int compress(bnn_sparse left, ptrdiff_t *ends, int32_t *places, real *values)
{
    ptrdiff_t count = 0;
    for (ptrdiff_t row = 0; row < left.rows; row++) {
        const real *entry = (const real *)left.entries + row * left.row_step;
        for (ptrdiff_t k = 0; k < left.columns; k++, entry += left.column_step) {
            places[count] = (int32_t)k;
            values[count] = *entry;
            count += *entry != 0;
        }
        if (count > left.most_nonzero) return 0;
        ends[row] = count;
    }
    return 1;
}

/* Works on one narrow panel of `right` at a time, copied so that it stays in the cache. */
static int sparse_product(void *out, bnn_sparse left, const void *right, ptrdiff_t width,
                          void *scratch)
{
    enum { VECTORS = 8 };
    vec *panel = scratch;
    ptrdiff_t *ends = (ptrdiff_t *)(panel + left.columns * VECTORS);
    real *values = (real *)(ends + left.rows);
    int32_t *places = (int32_t *)(values + left.most_nonzero + left.columns);
    if (!compress(left, ends, places, values)) return 0;
    for (ptrdiff_t first = 0; first < width; first += VECTORS * LANES) {
        size_t bytes = sizeof(real) * (width - first < VECTORS * LANES ? width - first : VECTORS * LANES);
        for (ptrdiff_t k = 0; k < left.columns; k++)
            memcpy(panel + k * VECTORS, (const real *)right + k * width + first, bytes);
        for (ptrdiff_t row = 0, i = 0; row < left.rows; row++) {
            vec total[VECTORS] = {{0}}, result[VECTORS];
            for (; i < ends[row]; i++) {
                const vec *line = panel + (ptrdiff_t)places[i] * VECTORS;
                UNROLL for (int v = 0; v < VECTORS; v++) total[v] += values[i] * line[v];
            }
            UNROLL for (int v = 0; v < VECTORS; v++) result[v] = total[v];
            memcpy((real *)out + row * width + first, result, bytes);
        }
    }
    return 1;
}

const bnn_unit_kernels TABLE(units) = {logistic, bernoulli, softplus_sum, adam, sparse_product};
