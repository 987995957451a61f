/* Elementary functions on vectors; libm's scalar ones make a pass 10 to 30 times slower. */
#ifndef BNNMC_ELEMENTARY_H
#define BNNMC_ELEMENTARY_H

#include "vector.h"
#if defined(__AVX512F__) && BNN_BITS == 32
#include "tanh_table.h"
#endif

#define LN2 0.6931471805599453

/* Adding this leaves the nearest integer in the low bits of the mantissa, biased as exponents are. */
#define ROUNDER ((real)((3ULL << (MANTISSA_BITS - 1)) + (BNN_BITS == 32 ? 127 : 1023)))

/* These functions take up to BUNDLE vectors at once, stage by stage. One vector's chain of
   operations is too long for a processor to overlap with the next by itself. */
enum { BUNDLE = BNN_BYTES == 64 ? 4 : 2 };
#define EACH UNROLL for (int k = 0; k < count; k++)

/* exp(rate * x) as top / bottom, so that a caller divides once. The result must not overflow
   or be subnormal. With rate * x = (n + f) ln 2, it is 2^n (1 + t) / (1 - t) for
   t = tanh(f ln 2 / 2), and t is a Pade approximant. */
INLINE void exp_ratio(vec *top, vec *bottom, const vec *x, double rate, int count)
{
    const double h = LN2 / 2, h2 = h * h;
    vec shifted[BUNDLE], f[BUNDLE], odd[BUNDLE], even[BUNDLE];
    EACH shifted[k] = x[k] * (real)(rate / LN2) + ROUNDER;
    EACH f[k] = shifted[k] - ROUNDER;
    EACH f[k] = x[k] * (real)(rate / LN2) - f[k];
#if BNN_BITS == 32
    EACH odd[k] = f[k] * f[k] + (real)(15 / h2);
    EACH even[k] = odd[k] * (real)(6 / h) - (real)(75 / (h2 * h));
#else
    vec f2[BUNDLE];
    EACH f2[k] = f[k] * f[k];
    EACH odd[k] = f2[k] + 105 / h2, even[k] = f2[k] * (15 / h) + 420 / (h2 * h);
    EACH odd[k] = odd[k] * f2[k] + 945 / (h2 * h2);
    EACH even[k] = even[k] * f2[k] + 945 / (h2 * h2 * h);
#endif
    EACH top[k] = even[k] + f[k] * odd[k], bottom[k] = even[k] - f[k] * odd[k];
    EACH top[k] *= (vec)((words)shifted[k] << MANTISSA_BITS);
}

#if defined(__AVX512F__)
INLINE vec clamp(vec x, real limit)
{
    enum { SMALLER_SIZE_WITH_FIRST_SIGN = 2 };
    return X86(range)(x, splat(limit), SMALLER_SIZE_WITH_FIRST_SIGN);
}

/* Newton's steps from a 14-bit reciprocal take less time than a 512-bit division. */
INLINE vec quotient(vec top, vec bottom)
{
    vec inverse = X86(rcp14)(bottom), error = 1 - bottom * inverse, q = top * inverse;
    q += q * error;
    return BNN_BITS == 32 ? q : q + q * (error * error);
}
#else
INLINE vec clamp(vec x, real limit) { return larger(smaller(x, splat(limit)), splat(-limit)); }
INLINE vec quotient(vec top, vec bottom) { return top / bottom; }
#endif

/* In place, in half the operations of tanh: the minimax ratio of degrees 5 and 4 that is 1 at 5.2.
   It is written in u, which completes the numerator's square. */
INLINE void coarse_tanh(vec *x, int count)
{
    vec u[BUNDLE], top[BUNDLE], bottom[BUNDLE];
    EACH x[k] = clamp(x[k], (real)5.2);
    EACH u[k] = x[k] * x[k] + (real)80.266201;
    EACH top[k] = u[k] * u[k] - (real)4849.0649, bottom[k] = u[k] * (real)19.681396 - (real)2468.7995;
    EACH x[k] = quotient(x[k] * top[k], bottom[k] * u[k] + (real)72954.571);
}

/* In place, for either tanh or BNN_LOGISTIC. */
INLINE void squash(vec *x, int count, int kind)
{
#if defined(BNNMC_TANH_TABLE_H)
    if (kind != BNN_LOGISTIC) {
        EACH x[k] = kind == BNN_TANH ? tanh_by_table(x[k]) : coarse_tanh_by_table(x[k]);
        return;
    }
#endif
    if (kind == BNN_COARSE_TANH) {
        coarse_tanh(x, count);
        return;
    }
    vec top[BUNDLE], bottom[BUNDLE];
    EACH x[k] = clamp(x[k], kind == BNN_TANH ? 20 : 40);
    exp_ratio(top, bottom, x, kind == BNN_TANH ? 2 : 1, count);
    EACH x[k] = quotient(kind == BNN_TANH ? top[k] - bottom[k] : top[k], top[k] + bottom[k]);
}

INLINE vec vec_logistic(vec x)
{
    squash(&x, 1, BNN_LOGISTIC);
    return x;
}

#endif
