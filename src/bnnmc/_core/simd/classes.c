/* The likelihood of class labels, given their logits. */
#include "likelihood.h"

enum { WEIGHT, LABEL };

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

const bnn_class_kernels TABLE(classes) = {energy};
