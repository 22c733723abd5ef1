/* Vector and atomic primitives. The compiler's target flags set the vector width. */
#ifndef KRIGING_SIMD_H
#define KRIGING_SIMD_H

#include <stdint.h>
#include <sched.h>

#if defined(__x86_64__)
#include <immintrin.h>
#define HAS(feature) __builtin_cpu_supports(#feature)
#define RUNS_AVX2 (HAS(avx2) && HAS(fma))
#define RUNS_AVX512 (RUNS_AVX2 && HAS(avx512f) && HAS(avx512dq) && HAS(avx512vl))
#else
#define RUNS_AVX2 0
#define RUNS_AVX512 0
#endif

#if defined(LANES) /* a forced width, in portable code */
#elif defined(__AVX512F__)
#define LANES 8
#define INTRINSIC(name) _mm512_##name##_pd
#elif defined(__AVX2__)
#define LANES 4
#define INTRINSIC(name) _mm256_##name##_pd
#elif defined(__x86_64__)
#define LANES 2
#define INTRINSIC(name) _mm_##name##_pd
#else
#define LANES 2
#endif

#define PRIMITIVE static inline __attribute__((always_inline))

/* `cdef inline` must be binding: loops are specialised, and blocks of registers stay in
   registers, only where it is obeyed. */
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline, unused))

typedef double vec __attribute__((vector_size(8 * LANES)));
typedef double unaligned_vec __attribute__((vector_size(8 * LANES), aligned(8)));
typedef uint64_t bits __attribute__((vector_size(8 * LANES)));

PRIMITIVE vec splat(double x) { return x - (vec){0}; }
PRIMITIVE vec load(const double *from) { return *(const unaligned_vec *)from; }
PRIMITIVE void store(double *to, vec x) { *(unaligned_vec *)to = x; }

/* Lane by lane, a < b ? yes : no. */
PRIMITIVE vec if_less(vec a, vec b, vec yes, vec no) {
    bits mask = (bits)(a < b);
    return (vec)((mask & (bits)yes) | (~mask & (bits)no));
}

#ifdef INTRINSIC
PRIMITIVE vec vsqrt(vec x) { return INTRINSIC(sqrt)(x); }
PRIMITIVE vec vmin(vec a, vec b) { return INTRINSIC(min)(a, b); }
PRIMITIVE vec vmax(vec a, vec b) { return INTRINSIC(max)(a, b); }
#else
PRIMITIVE vec vsqrt(vec x) {
    for (int i = 0; i < LANES; i++) x[i] = __builtin_sqrt(x[i]);
    return x;
}
PRIMITIVE vec vmin(vec a, vec b) { return if_less(a, b, a, b); }
PRIMITIVE vec vmax(vec a, vec b) { return if_less(b, a, a, b); }
#endif

PRIMITIVE double vsum(vec x) {
    double total = 0;
    for (int i = 0; i < LANES; i++) total += x[i];
    return total;
}

PRIMITIVE double vlargest(vec x) {
    double most = x[0];
    for (int i = 1; i < LANES; i++) most = x[i] > most ? x[i] : most;
    return most;
}

/* exp(x) = 2^n exp(r) with |r| <= ln(2) / 2, for x < 709; zero below -709. */
PRIMITIVE vec vexp(vec x) {
    const double rounder = 0x1.8p52 + 1023; /* leaves n's biased exponent in the low bits */
    x = vmax(x, splat(-709.0));
    vec shifted = x * 0x1.71547652b82fep0 + rounder, n = shifted - rounder;
    vec r = x - n * 0x1.62e42feep-1 - n * 0x1.a39ef35793c76p-33, r2 = r * r;
    vec p = 2.7620088445409746e-07 + 2.510038549551032e-08 * r;
    p = p * r2 + (2.4801521295954376e-05 + 2.7557268459997064e-06 * r);
    p = p * r2 + (0.0013888888917213717 + 0.00019841269863053618 * r);
    p = p * r2 + (0.04166666666662413 + 0.008333333333330062 * r);
    p = p * r2 + (0.5000000000000001 + 0.16666666666666669 * r);
    vec power = (vec)((bits)shifted << 52);
    return (p * r2 + r) * power + power;
}

/* log(2^n m) = n ln(2) + 2 atanh((m - 1) / (m + 1)), for normal x > 0. */
PRIMITIVE vec vlog(vec x) {
    const uint64_t one = 0x3ff0000000000000, root_half = 0x3fe6a09e667f3bcd;
    bits shifted = (bits)x + (one - root_half);
    vec n = (vec)(shifted >> 52 | 0x4330000000000000) - (0x1p52 + 1023);
    vec m = (vec)((shifted & 0x000fffffffffffff) + root_half);
    vec z = (m - 1) / (m + 1), w = z * z, w2 = w * w;
    vec p = 0.18182890556695602 + 0.1533167403016786 * w + 0.1461703754879165 * w2;
    p = p * w2 + (0.2857142862609589 + 0.2222221111514416 * w);
    p = p * w2 + (0.666666666666667 + 0.3999999999989924 * w);
    return n * 0x1.62e42fefa39efp-1 + z * (p * w + 2);
}

/* Row numbers in a table of 2^split rows an octave that starts at `lowest`, and
   the position in [-1/2, 1/2) within each row. */
PRIMITIVE vec vbin(vec x, double lowest, int split, int64_t *rows) {
    bits row = ((bits)x - (bits)splat(lowest)) >> (52 - split);
    for (int i = 0; i < LANES; i++) rows[i] = row[i];
    return (vec)(((bits)x << (12 + split) >> 12) | (bits)splat(1)) - 1.5;
}

/* table[rows[lane] * width] and its right-hand neighbour. */
PRIMITIVE void vlookup(const double *table, const int64_t *rows, int width, vec *left, vec *right) {
#if LANES == 4 && defined(INTRINSIC)
    vec even = _mm256_loadu2_m128d(table + rows[2] * width, table + rows[0] * width);
    vec odd = _mm256_loadu2_m128d(table + rows[3] * width, table + rows[1] * width);
    *left = _mm256_unpacklo_pd(even, odd);
    *right = _mm256_unpackhi_pd(even, odd);
#else
    vec a = {0}, b = {0};
    for (int i = 0; i < LANES; i++) a[i] = table[rows[i] * width], b[i] = table[rows[i] * width + 1];
    *left = a;
    *right = b;
#endif
}

/* Denormals are slow on x86. These switch them off and back, for this thread alone. */
#if defined(__x86_64__)
PRIMITIVE unsigned flush_denormals(void) {
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | 0x8040);
    return mode;
}
PRIMITIVE void restore_denormals(unsigned mode) { _mm_setcsr(mode); }
#else
PRIMITIVE unsigned flush_denormals(void) { return 0; }
PRIMITIVE void restore_denormals(unsigned mode) { (void)mode; }
#endif

#define atomic_add(counter, amount) __atomic_fetch_add(counter, amount, __ATOMIC_ACQ_REL)
#define atomic_read(counter) __atomic_load_n(counter, __ATOMIC_ACQUIRE)

#endif
