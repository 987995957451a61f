/* The likelihoods of noise that adds to the outputs. In float64 alone, since a covariance may be
   nearly singular. */
#include "likelihood.h"

/* Beyond this, the square of a factor on an sd would overflow. */
#define LARGEST_LOG_FACTOR 300

enum { WEIGHT, NORMALIZER, N_MISSING, TARGETS };

#define OUTPUT(k) (outputs + (k) * tile.stride + i)
#define BELOW(k, end) for (ptrdiff_t k = 0; k < (end); k++)

/* Working values for one target in one vector of rows. Residuals and errors are divided by the
   row's heteroscedastic factor. A missing target is treated as an independent residual of 0 with
   variance 1, which adds nothing to the energy. */
typedef struct {
    words seen;
    vec shrink, residual, error, solved, inverse_pivot, spare;
} target;
_Static_assert(sizeof(target) == BNN_NOISE_VECTORS * sizeof(vec), "the caller sizes the scratch");

/* The Cholesky factor below its diagonal: each row's own, or else one for all. */
#define FACTOR(k, j) (own ? own[(k) * n + (j)] : splat(shape->factor[(k) * n + (j)]))

/* Factorises each row's own covariance. If `wanted`, returns its log determinant, which is infinite
   where the matrix is not positive definite. */
INLINE vec factor_own(vec *own, target *t, const bnn_elliptical *shape, ptrdiff_t n, int wanted)
{
    vec log_determinant = {0};
    BELOW(k, n) BELOW(j, k + 1) {
        vec rest = choose(t[k].seen & t[j].seen, splat(shape->matrix[k * n + j]), splat(j == k));
        BELOW(m, j) rest -= own[k * n + m] * own[j * n + m];
        if (j < k) {
            own[k * n + j] = rest * t[j].inverse_pivot;
            continue;
        }
        rest += t[k].error;
        words sound = (words)(rest > 0) & (words)(rest < INFINITY);
        t[k].inverse_pivot = inverse_root(choose(sound, rest, splat(1)));
        if (wanted) log_determinant += choose(sound, logarithm(rest), splat(INFINITY));
    }
    return log_determinant;
}

/* One entry on the diagonal of the covariance's inverse. */
INLINE vec own_precision(const vec *own, target *t, ptrdiff_t n, ptrdiff_t which)
{
    vec total = {0};
    for (ptrdiff_t k = which; k < n; k++) {
        vec rest = splat(k == which);
        for (ptrdiff_t j = which; j < k; j++) rest -= own[k * n + j] * t[j].spare;
        t[k].spare = rest * t[k].inverse_pivot;
        total += t[k].spare * t[k].spare;
    }
    return total;
}

INLINE double elliptical_pass(bnn_tile tile, double *outputs, const double *rows,
                              const bnn_elliptical *shape, double scale, double *each, target *t,
                              vec *factors, ptrdiff_t n)
{
    const double df = shape->df;
    vec total = {0};
    for (ptrdiff_t i = 0; i < tile.columns; i += LANES) {
        vec *own = shape->has_errors || sum_lanes(ROW(N_MISSING)) > 0 ? factors : NULL;
        vec log_volume = {0}, square = {0}, freedom = df + (double)n - ROW(N_MISSING);
        BELOW(k, n) {
            vec y = ROW(TARGETS + k), shrink = splat(1);
            words missing = (words)(y != y);
            if (shape->heteroscedastic) {
                vec log_factor = smaller(splat(LARGEST_LOG_FACTOR), load(OUTPUT(n + k)));
                log_factor = unless(missing, larger(splat(-LARGEST_LOG_FACTOR), log_factor));
                shrink = exponential(-log_factor);
                log_volume += log_factor;
            }
            t[k].seen = ~missing, t[k].shrink = shrink;
            t[k].residual = unless(missing, (load(OUTPUT(k)) - y) * shrink);
            t[k].error = shape->has_errors ? unless(missing, ROW(TARGETS + n + k)) : splat(0);
            t[k].error *= shrink * shrink;
            t[k].inverse_pivot = splat(1 / shape->factor[k * n + k]);
        }
        log_volume += (own ? factor_own(own, t, shape, n, scale == 0)
                           : splat(shape->log_determinant)) / 2;
        BELOW(k, n) {
            vec rest = t[k].residual;
            BELOW(j, k) rest -= FACTOR(k, j) * t[j].solved;
            t[k].solved = rest * t[k].inverse_pivot;
            square += t[k].solved * t[k].solved;
        }
        if (scale == 0) {
            if (df) square = freedom * log_one_plus(square * (1 / df));
            vec energy = square / 2 + log_volume + ROW(NORMALIZER);
            total += ROW(WEIGHT) * energy;
            if (each) store(each + i, energy);
            continue;
        }

        vec pull = df ? quotient(freedom, df + square) : splat(1), weight = scale * ROW(WEIGHT);
        for (ptrdiff_t k = n - 1; k >= 0; k--) {
            vec rest = t[k].solved;
            for (ptrdiff_t j = k + 1; j < n; j++) rest -= FACTOR(j, k) * t[j].solved;
            t[k].solved = rest * t[k].inverse_pivot;
            vec pulled = pull * t[k].solved;
            store(OUTPUT(k), flushed(weight * pulled * t[k].shrink));
            if (!shape->heteroscedastic) continue;
            vec slope = 1 - pulled * t[k].residual;
            if (shape->has_errors)
                slope += t[k].error * (pulled * t[k].solved - own_precision(factors, t, n, k));
            store(OUTPUT(n + k), flushed(unless(~t[k].seen, weight * slope)));
        }
    }
    return sum_lanes(total);
}

static double elliptical(bnn_tile tile, double *outputs, const double *rows,
                         const bnn_elliptical *shape, double scale, double *each, void *scratch)
{
    ptrdiff_t n = shape->n_targets;
    if (n == 1) { /* the usual case, which stays in registers */
        target only;
        vec unread = {0};
        return elliptical_pass(tile, outputs, rows, shape, scale, each, &only, &unread, 1);
    }
    target *t = scratch;
    return elliptical_pass(tile, outputs, rows, shape, scale, each, t, (vec *)(t + n), n);
}

static double laplace(bnn_tile tile, double *outputs, const double *rows, ptrdiff_t n_targets,
                      const double *rate, const double *log_peak, double scale, double *each)
{
    vec total = {0};
    for (ptrdiff_t i = 0; i < tile.columns; i += LANES) {
        vec energy = {0};
        BELOW(k, n_targets) {
            vec y = ROW(1 + k), residual = load(OUTPUT(k)) - y;
            words missing = (words)(y != y), sign = (words)residual & (words)splat(-0.0);
            if (scale == 0) energy += unless(missing, rate[k] * absolute(residual) - log_peak[k]);
            else {
                vec slope = flushed(scale * rate[k] * ROW(WEIGHT));
                store(OUTPUT(k), unless(missing, (vec)((words)slope ^ sign)));
            }
        }
        total += ROW(WEIGHT) * energy;
        if (each) store(each + i, energy);
    }
    return sum_lanes(total);
}

const bnn_noise_kernels TABLE(noise) = {elliptical, laplace};
