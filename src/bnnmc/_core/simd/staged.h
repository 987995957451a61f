/* What the kernels of predictions share. They are in float64. */
#ifndef BNNMC_STAGED_H
#define BNNMC_STAGED_H

#include "normal.h"

/* A block of `count` vectors goes through a calculation stage by stage, since a processor overlaps
   the iterations of a short loop but not those of a long one. */
enum { STAGED = 16 };
#define STAGE for (ptrdiff_t j = 0; j < count; j++)

/* The density counts as zero from this many sds out, just before it would be subnormal. */
#define VANISHING 37

INLINE vec only(words mask, vec x) { return (vec)(mask & (words)x); }

/* exp(-z^2 / 2) */
INLINE vec bell_at(vec z)
{
    vec square = z * z, inner = smaller(square, splat(VANISHING * VANISHING)), top, bottom;
    exp_ratio(&top, &bottom, &inner, -0.5, 1);
    return only((words)(square < VANISHING * VANISHING), quotient(top, bottom));
}

#endif
