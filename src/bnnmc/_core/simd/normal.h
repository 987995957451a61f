/* The exponential, the logarithm and the normal distribution's tail, on vectors. */
#ifndef BNNMC_NORMAL_H
#define BNNMC_NORMAL_H

#include <math.h>

#include "elementary.h"

#define BELL_PEAK 0.3989422804014327

/* The caller must bound x, so that the result neither overflows nor is subnormal. */
INLINE vec exponential(vec x)
{
    vec top, bottom;
    exp_ratio(&top, &bottom, &x, 1, 1);
    return quotient(top, bottom);
}

/* x must be positive and not subnormal. With x = 2^n m and m within a factor sqrt 2 of 1, log m is
   summed as the series of 2 atanh((m - 1) / (m + 1)). */
INLINE vec logarithm(vec x)
{
    const words one = (words)splat(1);
    words biased = ((words)x + (one - (words)splat(0.7071067811865476))) >> MANTISSA_BITS;
    vec m = (vec)((words)x - (biased << MANTISSA_BITS) + one);
    vec n = (vec)(biased | (words)splat(3ULL << (MANTISSA_BITS - 1))) - ROUNDER;
    vec t = quotient(m - 1, m + 1), square = t * t, series = splat(0);
    UNROLL for (int k = BNN_BITS == 32 ? 9 : 19; k > 0; k -= 2)
        series = series * square + (real)(2.0 / k);
    return n * (real)LN2 + t * series;
}

INLINE vec square_root(vec x)
{
#if defined(X86)
    return X86(sqrt)(x);
#else
    for (int k = 0; k < LANES; k++) x[k] = BNN_BITS == 32 ? sqrtf(x[k]) : sqrt(x[k]);
    return x;
#endif
}

/* x must be positive and not subnormal. A 512-bit root takes as long as 40 multiplications, so
   float32 refines the processor's estimate instead. */
INLINE vec inverse_root(vec x)
{
#if defined(__AVX512F__) && BNN_BITS == 32
    vec guess = X86(rsqrt14)(x);
    return guess + guess / 2 * (1 - x * guess * guess);
#else
    return quotient(splat(1), square_root(x));
#endif
}

/* Phi(-z) = exp(-z^2 / 2) t P(2t - 1) for t = 5 / (5 + z). P, highest power first, is the
   Chebyshev interpolant of that quotient. */
static const real NORMAL_TAIL[] = {
    -3.8373602567137119e-09, 4.4208011079010447e-08, 6.0707482892515444e-08,
    -4.8420502530967098e-07, -7.9037351320544587e-07, 3.2704831293510024e-06,
    9.9494051760807944e-06, -1.1837918813108041e-05, -0.00010897877062400322,
    -0.00015958644664987927, 0.00059867515687471614, 0.004159015764793988,
    0.013823727760261492, 0.033004073002137285, 0.062706631333539736,
    0.099061123202647192, 0.13307650057801634, 0.15383860994995924,
};

/* Phi(-z) exp(z^2 / 2), for any z >= 0. */
INLINE vec scaled_tail(vec z)
{
    vec t = quotient(splat(5), 5 + z), u = 2 * t - 1, square = u * u, odd = {0}, even = {0};
    /* Two chains of half the length keep the processor busy. */
    _Pragma("GCC unroll 9") for (size_t k = 0; k < sizeof NORMAL_TAIL / sizeof(real); k += 2)
        odd = odd * square + NORMAL_TAIL[k], even = even * square + NORMAL_TAIL[k + 1];
    return t * (odd * u + even);
}

#endif
