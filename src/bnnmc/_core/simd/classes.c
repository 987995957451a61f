/* The likelihood of class labels, given their logits. */
#include "likelihood.h"

enum { WEIGHT, LABEL, LOWER = LABEL, UPPER };

INLINE double two_classes(bnn_tile tile, real *outputs, const real *rows, real scale, real *each)
{
    vec total = {0};
    for (ptrdiff_t i = 0; i < tile.columns; i += LANES) {
        vec sign = 1 - 2 * ROW(LABEL), against = sign * load(outputs + i);
        vec odds = fading(-absolute(against));
        if (scale == 0) {
            vec energy = larger(splat(0), against) + log_one_plus(odds);
            total += ROW(WEIGHT) * energy;
            if (each) store(each + i, energy);
        } else {
            vec wrong = quotient(choose((words)(against > 0), splat(1), odds), 1 + odds);
            store(outputs + i, flushed(scale * ROW(WEIGHT) * sign * wrong));
        }
    }
    return sum_lanes(total);
}

#define LOGIT(k) (outputs + (k) * tile.stride + i)
#define CLASSES for (int k = 0; k < count; k++)

INLINE double softmax(bnn_tile tile, real *outputs, const real *rows, int count, real scale,
                      real *each)
{
    vec total = {0};
    for (ptrdiff_t i = 0; i < tile.columns; i += LANES) {
        vec label = ROW(LABEL), top = load(LOGIT(0)), sum = {0}, seen = {0};
        CLASSES top = larger(top, load(LOGIT(k)));
        if (scale == 0) {
            CLASSES {
                vec logit = load(LOGIT(k)) - top;
                sum += fading(logit);
                seen = choose((words)(label == (real)k), logit, seen);
            }
            vec energy = log_one_plus(sum - 1) - seen;
            total += ROW(WEIGHT) * energy;
            if (each) store(each + i, energy);
            continue;
        }
        CLASSES {
            vec odds = fading(load(LOGIT(k)) - top);
            sum += odds;
            store(LOGIT(k), odds);
        }
        vec pull = scale * ROW(WEIGHT), per_odds = quotient(pull, sum);
        CLASSES {
            vec own = unless((words)(label != (real)k), pull);
            store(LOGIT(k), flushed(per_odds * load(LOGIT(k)) - own));
        }
    }
    return sum_lanes(total);
}

static double energy(bnn_tile tile, void *outputs, const void *rows, int n_outputs, double scale,
                     void *each)
{
    if (n_outputs == 1) return two_classes(tile, outputs, rows, scale, each);
    return softmax(tile, outputs, rows, n_outputs, scale, each);
}

/* With edges a and b in scales from the location, the chance is
   logistic(-a) logistic(b) (1 - exp(a - b)). */
static double ordered(bnn_tile tile, void *lines, const void *all_rows, double scale, void *each)
{
    real *outputs = lines;
    const real *rows = all_rows;
    vec total = {0};
    for (ptrdiff_t i = 0; i < tile.columns; i += LANES) {
        vec location = load(LOGIT(0)), log_scale = load(LOGIT(1));
        vec rate = exponential(-clamp(log_scale, BNN_LARGEST_LOG_SCALE));
        vec a = (ROW(LOWER) - location) * rate, b = (ROW(UPPER) - location) * rate;
        vec width = larger((ROW(UPPER) - ROW(LOWER)) * rate, splat(1e-20));
        vec odds_a = fading(-absolute(a)), odds_b = fading(-absolute(b));
        vec short_width = smaller(width, splat(1));
        /* 1 - exp(-width), by a series where the difference would lose its digits. */
        vec series = splat(1);
        UNROLL for (int k = BNN_BITS / 8 + 4; k > 1; k--)
            series = 1 - short_width * series * (real)(1.0 / k);
        vec outside = fading(-width);
        vec inside = choose((words)(width < (real)0.25), width * series, 1 - outside);
        if (scale == 0) {
            vec energy = larger(splat(0), a) + larger(splat(0), -b) + 0 * (location + log_scale)
                         + logarithm(quotient((1 + odds_a) * (1 + odds_b), inside));
            total += ROW(WEIGHT) * energy;
            if (each) store((real *)each + i, energy);
            continue;
        }
        vec below = quotient(choose((words)(a > 0), splat(1), odds_a), 1 + odds_a);
        vec above = quotient(choose((words)(b < 0), splat(1), odds_b), 1 + odds_b);
        /* `fading` stops short of 0, which a far edge would multiply up again. */
        vec by_scale = unless((words)(b > (real)FAINTEST), b * above)
                       - unless((words)(a < -(real)FAINTEST), a * below)
                       + unless((words)(width > (real)FAINTEST), quotient(width * outside, inside));
        words is_capped = (words)(absolute(log_scale) > (real)BNN_LARGEST_LOG_SCALE);
        vec pull = (real)scale * ROW(WEIGHT);
        store(LOGIT(0), flushed(pull * rate * (above - below)));
        store(LOGIT(1), flushed(unless(is_capped, pull * by_scale)));
    }
    return sum_lanes(total);
}

const bnn_class_kernels TABLE(classes) = {energy, ordered};
