/* The likelihood of a latent mixture of normals, seen exactly or only within an interval. */
#include "likelihood.h"

/* Standardised distances are clamped to this, so that their squares fit in float32. */
#define FURTHEST 1e9
/* Below this width in sds, a series gives an interval's mass better than a difference does. */
#define NARROW (BNN_BITS == 32 ? 0.1 : 0.01)

#define COMPONENTS UNROLL for (int k = 0; k < n_components; k++)

/* One normal's density or mass, as factor * exp(-exponent), and the derivatives of its log. */
typedef struct {
    vec exponent, factor, by_mean, by_log_sd;
} term;

INLINE term at_point(vec z, vec precision)
{
    return (term){z * z / 2, (real)BELL_PEAK * precision, z * precision, z * z - 1};
}

/* `a` and `b` are the ends in sds from the mean. A width of zero is a point. */
INLINE term in_interval(vec a, vec b, vec width, vec precision)
{
    vec w = smaller(width * precision, splat(FURTHEST)), c = a + w / 2, correction = w * w / 12;
    words narrow = (words)(w * larger(absolute(c), splat(1)) < (real)NARROW);
    term series = at_point(c, precision);
    series.factor *= choose((words)(width > 0), width, splat(1))
                     * (1 + correction * (c * c - 1) / 2);
    series.by_mean -= correction * series.by_mean;
    series.by_log_sd -= correction * (2 * c * c - 1);

    /* Reflect the interval so that its upper end is the further from the mean. In a tail, factor
       out the density at the nearer end, so that the mass does not underflow. */
    words mirrored = (words)(a + b < 0);
    vec near = choose(mirrored, -b, a), far = choose(mirrored, -a, b);
    words beyond = (words)(near > 0);
    vec exponent = choose(beyond, near * near / 2, splat(0));
    vec at_near = fading(unless(beyond, -near * near / 2));
    vec at_far = fading(choose(beyond, -w * (near + w / 2), -far * far / 2));
    vec tail = at_near * scaled_tail(absolute(near));
    vec mass = choose(beyond, tail, 1 - tail) - at_far * scaled_tail(far);
    vec ratio = quotient(splat(BELL_PEAK), choose(narrow, splat(1), mass));
    vec by_mean = (at_near - at_far) * ratio * precision;
    return (term){
        choose(narrow, series.exponent, exponent),
        choose(narrow, series.factor, mass),
        choose(narrow, series.by_mean, choose(mirrored, -by_mean, by_mean)),
        choose(narrow, series.by_log_sd, (near * at_near - far * at_far) * ratio),
    };
}

/* For a log-sum-exp: replaces each x by exp(x - the largest), and returns the largest. */
INLINE vec exp_over_largest(vec *x, int n_components)
{
    vec largest = x[0];
    COMPONENTS largest = larger(largest, x[k]);
    if (n_components == 2) { /* one exponential serves both */
        words rises = (words)(x[1] > x[0]);
        vec lesser = fading(-absolute(x[1] - x[0]));
        x[0] = choose(rises, lesser, splat(1)), x[1] = choose(rises, splat(1), lesser);
    } else {
        COMPONENTS x[k] = n_components > 1 ? fading(x[k] - largest) : splat(1);
    }
    return largest;
}

INLINE double latent_pass(bnn_tile tile, real *outputs, const real *rows, const bnn_latent *shape,
                          real scale, real *each, int n_components, int intervals)
{
    const ptrdiff_t gap = shape->gap * tile.stride;
    const real gain = shape->gain, reach = shape->gain * shape->spread;
    const real log_ceiling = shape->log_ceiling;
    const int varying = shape->varying;
    vec total = splat(0);
    for (ptrdiff_t i = 0; i < tile.columns; i += LANES) {
#define OUTPUT(line) (outputs + (line) * gap + i)
#define OF_COMPONENT(k, which) OUTPUT(3 * (k) - 1 + (which))
        term terms[BNN_MOST_COMPONENTS];
        vec logit[BNN_MOST_COMPONENTS], joint[BNN_MOST_COMPONENTS];
        vec own[BNN_MOST_COMPONENTS]; /* d log(total sd) / d log(the component's own sd) */
        vec common = varying ? gain * load(OUTPUT(1)) : splat(0);
        vec unsound = {0}; /* NaN if any output is, since clamping would hide it */
        COMPONENTS {
            vec mean = load(OUTPUT(0)) + (real)shape->offset[k];
            vec log_sd = common + (real)shape->log_sd[k];
            logit[k] = splat(shape->logit[k]);
            if (k > 0 && varying) {
                mean += reach * load(OF_COMPONENT(k, 0));
                log_sd += gain * load(OF_COMPONENT(k, 1));
                logit[k] += BNN_LOGIT_GAIN * gain * load(OF_COMPONENT(k, 2));
            }
            unsound += 0 * (mean + log_sd + logit[k]);
            words capped = (words)(log_sd > log_ceiling);
            vec variance = fading(2 * smaller(log_sd, splat(log_ceiling)));
            vec precision = inverse_root(variance + ROW(BNN_VARIANCE));
            own[k] = unless(capped, variance * precision * precision);
            vec a = clamp((ROW(BNN_LOWER) - mean) * precision, FURTHEST);
            if (intervals) {
                vec b = clamp((ROW(BNN_UPPER) - mean) * precision, FURTHEST);
                terms[k] = in_interval(a, b, ROW(BNN_WIDTH), precision);
            } else {
                terms[k] = at_point(a, precision);
            }
        }

        COMPONENTS joint[k] = logit[k] - terms[k].exponent;
        vec top = exp_over_largest(logit, n_components);
        vec best = exp_over_largest(joint, n_components);
        vec odds = {0}, sum = {0};
        COMPONENTS joint[k] *= terms[k].factor, sum += joint[k], odds += logit[k];
        if (scale == 0) {
            vec energy = top - best - logarithm(quotient(sum, odds)) + unsound;
            total += ROW(BNN_WEIGHT) * energy;
            if (each) store(each + i, energy);
            continue;
        }

        vec pull = -scale * ROW(BNN_WEIGHT), by_mean = {0}, by_common = {0};
        sum = quotient(pull, sum), odds = quotient(pull, odds);
        COMPONENTS {
            vec responsibility = flushed(joint[k] * sum); /* times the pull */
            vec of_mean = responsibility * terms[k].by_mean;
            vec of_sd = responsibility * terms[k].by_log_sd * own[k];
            by_mean += of_mean, by_common += of_sd;
            if (k > 0 && varying) {
                store(OF_COMPONENT(k, 0), flushed(reach * of_mean));
                store(OF_COMPONENT(k, 1), flushed(gain * of_sd));
                store(OF_COMPONENT(k, 2),
                      flushed(BNN_LOGIT_GAIN * gain * (responsibility - logit[k] * odds)));
            }
        }
        store(OUTPUT(0), flushed(by_mean));
        if (varying) store(OUTPUT(1), flushed(gain * by_common));
    }
    return sum_lanes(total);
}

static double energy(bnn_tile tile, void *outputs, const void *rows, const bnn_latent *shape,
                     double scale, void *each)
{
#define PASS(n_components)                                                                    \
    (shape->intervals ? latent_pass(tile, outputs, rows, shape, scale, each, n_components, 1) \
                      : latent_pass(tile, outputs, rows, shape, scale, each, n_components, 0))
    return shape->n_components == 1 ? PASS(1) : shape->n_components == 2 ? PASS(2) : PASS(3);
}

const bnn_latent_kernels TABLE(latent) = {energy};
