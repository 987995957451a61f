/* What the likelihoods' kernels share. */
#ifndef BNNMC_LIKELIHOOD_H
#define BNNMC_LIKELIHOOD_H

#include "normal.h"

/* Relative probabilities are floored at exp(-FAINTEST), and derivatives below LEAST_SLOPE become 0.
   Smaller ones have no effect, and lead to subnormal products, which are very slow on Intel. */
#define FAINTEST 50
#define LEAST_SLOPE 1e-14

/* Within a loop over the columns i of a tile. */
#define ROW(line) load(rows + (line) * tile.stride + i)

/* All of these keep a NaN, so that it rejects the proposal. */
INLINE vec fading(vec x) { return exponential(larger(splat(-FAINTEST), x)); }
INLINE vec unless(words mask, vec x) { return (vec)(~mask & (words)x); }
INLINE vec flushed(vec x) { return unless((words)(absolute(x) < (real)LEAST_SLOPE), x); }

/* log(1 + x) for x >= 0. The quotient corrects for the rounding of 1 + x. */
INLINE vec log_one_plus(vec x)
{
    vec sum = 1 + x;
    return choose((words)(x < INFINITY), logarithm(sum) + quotient(x - (sum - 1), sum), x);
}

#endif
