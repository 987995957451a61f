/* The moments of a mixture of normals, and the Taylor series of its cdf, for quantiles.pyx. */
#include "staged.h"

/* A normal's cdf at z + t differs from n terms of its series about z by at most (t / reach)^n, for
   any t. The reach is NEAR_REACH, or FAR_REACH |z| if that is more. They were found on a grid. */
#define NEAR_REACH(n) ((n) == BNN_FEW_TERMS ? 2.7 : 3.15)
#define FAR_REACH 0.85

static void extent(bnn_extent *out, bnn_components components, double group_weight)
{
    vec first = {0}, second = {0}, least = splat(out->least), greatest = splat(out->greatest);
    vec widest = splat(out->widest);
    for (ptrdiff_t i = 0; i < components.n; i += LANES) {
        vec mean = load(components.mean + i), sd = load(components.sd + i);
        vec weight = load(components.weight + i);
        first += weight * mean, second += weight * (mean * mean + sd * sd);
        least = smaller(least, mean), greatest = larger(greatest, mean);
        widest = larger(widest, sd);
    }
    out->first += group_weight * sum_lanes(first), out->second += group_weight * sum_lanes(second);
    for (int k = 0; k < LANES; k++) {
        out->least = least[k] < out->least ? least[k] : out->least;
        out->greatest = greatest[k] > out->greatest ? greatest[k] : out->greatest;
        out->widest = widest[k] > out->widest ? widest[k] : out->widest;
    }
}

INLINE void add_series(double *out, int n, bnn_components components, double group_weight,
                       double y, double unit)
{
    vec total[BNN_MANY_TERMS + 1] = {{0}}, z[STAGED], precision[STAGED], bell[STAGED];
    for (ptrdiff_t start = 0; start < components.n; start += STAGED * LANES) {
        const double *mean = components.mean + start, *sd = components.sd + start;
        const double *weight = components.weight + start;
        ptrdiff_t left = components.n - start;
        ptrdiff_t count = left < STAGED * LANES ? left / LANES : STAGED;
        STAGE {
            precision[j] = quotient(splat(unit), load(sd + j * LANES));
            z[j] = (y - load(mean + j * LANES)) * (1 / unit) * precision[j];
        }
        STAGE bell[j] = load(weight + j * LANES) * bell_at(z[j]);
        STAGE {
            vec tail = bell[j] * scaled_tail(absolute(z[j]));
            total[0] += choose((words)(z[j] < 0), tail, load(weight + j * LANES) - tail);
        }
        STAGE {
            vec reach = larger(FAR_REACH * absolute(z[j]), splat(NEAR_REACH(n)));
            /* The short series is used close to the root, where a looser bound is enough. */
            vec error = n == BNN_FEW_TERMS ? precision[j] * (1 / NEAR_REACH(n))
                                           : quotient(precision[j], reach);
            UNROLL for (int power = 1; power < n; power *= 2) error *= error;
            total[n] += load(weight + j * LANES) * error;
        }
        STAGE { /* The density's derivatives follow Hermite's recurrence. */
            vec slope = z[j] * precision[j], square = precision[j] * precision[j];
            vec before = bell[j] * precision[j], now = -slope * before;
            total[1] += before, total[2] += now;
            _Pragma("GCC unroll 16") for (int k = 3; k < n; k++) {
                vec next = ((2 - k) * square) * before - slope * now;
                total[k] += next, before = now, now = next;
            }
        }
    }
    double factor = BELL_PEAK;
    _Pragma("GCC unroll 16") for (int k = 1; k < n; k++)
        out[k] += group_weight * (factor /= k) * sum_lanes(total[k]);
    out[0] += group_weight * sum_lanes(total[0]);
    out[n] += group_weight * sum_lanes(total[n]);
}

static void series(double *out, int n, bnn_components components, double group_weight, double y,
                   double unit)
{
    if (n == BNN_FEW_TERMS) add_series(out, BNN_FEW_TERMS, components, group_weight, y, unit);
    else add_series(out, BNN_MANY_TERMS, components, group_weight, y, unit);
}

const bnn_mixture_kernels TABLE(mixture) = {extent, series};
