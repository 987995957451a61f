/* What the likelihoods' kernels share. */
#ifndef BNNMC_LIKELIHOOD_H
#define BNNMC_LIKELIHOOD_H

#include "normal.h"

/* Shares below exp(-FAINTEST) count as that, and derivatives below LEAST_SLOPE are dropped. They
   steer nothing, and their products are subnormal, which is very slow on Intel. */
#define FAINTEST 50
#define LEAST_SLOPE 1e-14

/* Within a loop over the columns i of a tile. */
#define ROW(line) load(rows + (line) * tile.stride + i)

/* All of these keep a NaN, so that it rejects the proposal. */
INLINE vec fading(vec x) { return exponential(larger(splat(-FAINTEST), x)); }
INLINE vec unless(words mask, vec x) { return (vec)(~mask & (words)x); }
INLINE vec flushed(vec x) { return unless((words)(absolute(x) < (real)LEAST_SLOPE), x); }

/* Of x >= 0. The quotient restores what the sum rounds away. */
INLINE vec log_one_plus(vec x)
{
    vec sum = 1 + x;
    return choose((words)(x < INFINITY), logarithm(sum) + quotient(x - (sum - 1), sum), x);
}

#endif
