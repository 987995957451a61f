/* The vector type for one build, which BNN_ISA, BNN_BYTES and BNN_BITS describe. */
#ifndef BNNMC_VECTOR_H
#define BNNMC_VECTOR_H

#include <string.h>

#include "kernels.h"

#define JOIN_(a, b, c, d) a##b##c##d
#define JOIN(a, b, c, d) JOIN_(a, b, c, d)
#define TABLE(kind) JOIN(bnn_##kind, BNN_BITS, _, BNN_ISA)
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 8")

#if BNN_BITS == 32
typedef float real;
typedef uint32_t word;
#define MANTISSA_BITS 23
#define X86_SUFFIX _ps
#else
typedef double real;
typedef uint64_t word;
#define MANTISSA_BITS 52
#define X86_SUFFIX _pd
#endif

#define LANES (BNN_BYTES * 8 / BNN_BITS)

typedef real vec __attribute__((vector_size(BNN_BYTES)));
typedef word words __attribute__((vector_size(BNN_BYTES)));
typedef real vec128 __attribute__((vector_size(16)));
typedef double double4 __attribute__((vector_size(32)));

INLINE vec load(const real *from)
{
    vec value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void store(real *to, vec value) { memcpy(to, &value, sizeof value); }

INLINE vec splat(real value) { return value - (vec){0}; }

/* The first `count` items, or a whole vector if there are that many. */
INLINE vec load_some(const real *from, ptrdiff_t count, real padding)
{
    if (count >= LANES) return load(from);
    vec value = splat(padding);
    for (int k = 0; k < count; k++) value[k] = from[k];
    return value;
}

INLINE void store_some(real *to, ptrdiff_t count, vec value)
{
    if (count >= LANES) store(to, value);
    else for (int k = 0; k < count; k++) to[k] = value[k];
}

INLINE vec choose(words mask, vec yes, vec no)
{
    return (vec)((mask & (words)yes) | (~mask & (words)no));
}

/* Without this, gcc loads a shared operand again for every product. */
INLINE vec in_register(vec x)
{
#if defined(__AVX__)
    __asm__("" : "+v"(x));
#endif
    return x;
}

INLINE vec absolute(vec x) { return (vec)((words)x & ~(words)splat(-0.0)); }

/* Both give their second argument if either is NaN. */
#if defined(__SSE2__) && !defined(BNN_PORTABLE)
#include <immintrin.h>
#if BNN_BYTES == 16
#define X86(name) JOIN(_mm, _, name, X86_SUFFIX)
#elif BNN_BYTES == 32
#define X86(name) JOIN(_mm256, _, name, X86_SUFFIX)
#else
#define X86(name) JOIN(_mm512, _, name, X86_SUFFIX)
#endif
INLINE vec smaller(vec a, vec b) { return X86(min)(a, b); }
INLINE vec larger(vec a, vec b) { return X86(max)(a, b); }
#else
INLINE vec smaller(vec a, vec b) { return choose((words)(a < b), a, b); }
INLINE vec larger(vec a, vec b) { return choose((words)(a > b), a, b); }
#endif

/* Shuffles within each 128-bit part of a and b, of their lower (0) or upper (1) halves: HALVES
   puts the two side by side, and INTERLEAVE (float32 only) alternates their lanes. */
#if defined(__clang__)
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (words){__VA_ARGS__})
#endif
#define PART (128 / BNN_BITS)
#if BNN_BYTES == 16
#define EACH_PART(lanes, i) lanes(i)
#elif BNN_BYTES == 32
#define EACH_PART(lanes, i) lanes(i), lanes(i + PART)
#else
#define EACH_PART(lanes, i) lanes(i), lanes(i + PART), lanes(i + 2 * PART), lanes(i + 3 * PART)
#endif
#if BNN_BITS == 32
#define SIDE_BY_SIDE(i) i, i + 1, i + LANES, i + LANES + 1
#else
#define SIDE_BY_SIDE(i) i, i + LANES
#endif
#define ALTERNATING(i) i, i + LANES, i + 1, i + LANES + 1
#define HALVES(a, b, half) SHUFFLE(a, b, EACH_PART(SIDE_BY_SIDE, half * PART / 2))
#define INTERLEAVE(a, b, half) SHUFFLE(a, b, EACH_PART(ALTERNATING, half * PART / 2))

/* The sum of a vector's 128-bit parts. */
INLINE vec128 fold(vec x)
{
    union {
        vec whole;
        vec128 part[BNN_BYTES / 16];
    } split = {x};
    vec128 total = split.part[0];
    UNROLL for (int k = 1; k < BNN_BYTES / 16; k++) total += split.part[k];
    return total;
}

INLINE double sum_lanes(vec x)
{
    vec128 part = fold(x);
#if BNN_BITS == 32
    return (double)(part[0] + part[2]) + (double)(part[1] + part[3]);
#else
    return part[0] + part[1];
#endif
}

#endif
