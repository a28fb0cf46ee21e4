/* Vector types and shuffles, on the vector extensions of GCC and Clang. Every vector has EK_LANES lanes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "ek_target.h"

#define EK_INLINE static inline __attribute__((always_inline, unused))
#define EK_SELDOM static __attribute__((noinline, unused))
#define EK_UNROLL _Pragma("GCC unroll 16")
#define EK_EACH_LANE for (int lane = 0; lane < EK_LANES; lane++)
#define EK_VECTOR __attribute__((vector_size(4 * EK_LANES)))

typedef float vf32 EK_VECTOR;
typedef int32_t vi32 EK_VECTOR;
typedef uint32_t vu32 EK_VECTOR;
/* A true lane has all of its bits set. */
typedef vi32 vbool;

#if EK_LANES == 4
#define ek_iota() ((vi32){0, 1, 2, 3})
#elif EK_LANES == 8
#define ek_iota() ((vi32){0, 1, 2, 3, 4, 5, 6, 7})
#else
#define ek_iota() ((vi32){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})
#endif

EK_INLINE vf32 ek_splat_vf32(float x) { return x - (vf32){0}; }
EK_INLINE vi32 ek_splat_vi32(int64_t x) { return (int32_t)x + (vi32){0}; }
EK_INLINE vbool ek_splat_vbool(bool x) { return ek_splat_vi32(-(int32_t)x); }
/* `count` fits 32 bits. */
EK_INLINE vbool ek_first_lanes(int64_t count) { return ek_iota() < (int32_t)count; }

/* Lane i is lane `from[i]` of `a` and `b` laid end to end. A constant `from` becomes the best instructions. */
EK_INLINE vi32 ek_shuffle_vi32(vi32 a, vi32 b, vi32 from) {
#if defined(__clang__)
    vi32 result = {0};
    EK_UNROLL EK_EACH_LANE result[lane] = from[lane] < EK_LANES ? a[from[lane]] : b[from[lane] - EK_LANES];
    return result;
#else
    return __builtin_shuffle(a, b, from);
#endif
}

EK_INLINE vf32 ek_shuffle_vf32(vf32 a, vf32 b, vi32 from) {
#if defined(__clang__)
    return (vf32)ek_shuffle_vi32((vi32)a, (vi32)b, from);
#else
    return __builtin_shuffle(a, b, from);
#endif
}

/* Within each four lanes, interleaves the lower (0) or the upper (1) two of `a` and `b`. */
EK_INLINE vf32 ek_interleave(vf32 a, vf32 b, int upper) {
    const vi32 lane = ek_iota();
    return ek_shuffle_vf32(a, b, (lane & ~3) + ((lane & 3) >> 1) + 2 * upper + (lane & 1) * EK_LANES);
}

EK_INLINE void ek_transpose_block(vf32 rows[EK_LANES]) {
    EK_UNROLL for (int at = 0; at < EK_LANES; at += 4) {
        vf32 *four = rows + at;
        const vf32 a = ek_interleave(four[0], four[2], 0), b = ek_interleave(four[0], four[2], 1);
        const vf32 c = ek_interleave(four[1], four[3], 0), d = ek_interleave(four[1], four[3], 1);
        four[0] = ek_interleave(a, c, 0);
        four[1] = ek_interleave(a, c, 1);
        four[2] = ek_interleave(b, d, 0);
        four[3] = ek_interleave(b, d, 1);
    }
    EK_UNROLL for (int level = 2; level < __builtin_ctz(EK_LANES); level++) {
        const int size = 1 << level;
        const vi32 lower = ek_iota() + (((ek_iota() & size) != 0) & (EK_LANES - size));
        EK_UNROLL for (int at = 0; at < EK_LANES; at++) {
            if (at & size) continue;
            const vf32 a = rows[at], b = rows[at + size];
            rows[at] = ek_shuffle_vf32(a, b, lower);
            rows[at + size] = ek_shuffle_vf32(a, b, lower + size);
        }
    }
}

/* The sums of four vectors, in the first four lanes. */
EK_INLINE vf32 ek_sum_four(vf32 a, vf32 b, vf32 c, vf32 d) {
    const vf32 even = ek_interleave(a, c, 0) + ek_interleave(a, c, 1);
    const vf32 odd = ek_interleave(b, d, 0) + ek_interleave(b, d, 1);
    vf32 sums = ek_interleave(even, odd, 0) + ek_interleave(even, odd, 1);
    EK_UNROLL for (int level = 2; level < __builtin_ctz(EK_LANES); level++) {
        sums += ek_shuffle_vf32(sums, sums, ek_iota() ^ (1 << level));
    }
    return sums;
}

/* Floats narrower than 32 bits, by their mantissa bits and exponent bias. Signs and NaN are left to the caller. */
EK_INLINE vf32 ek_decode_magnitude(vi32 bits, int mantissa, int bias) {
    const vi32 normal = (bits << (23 - mantissa)) + ((127 - bias) << 23);
    const vf32 unit = (vf32)ek_splat_vi32((128 - bias - mantissa) << 23);
    const vbool tiny = bits < (1 << mantissa);
    return (vf32)((tiny & (vi32)(__builtin_convertvector(bits, vf32) * unit)) | (~tiny & normal));
}

EK_INLINE vi32 ek_min_vi32(vi32 a, vi32 b);
EK_INLINE vi32 ek_max_vi32(vi32 a, vi32 b);

/* Rounds to nearest, ties to even. From `largest` on, a magnitude has that one's code. NaN has all of its bits set. */
EK_INLINE vi32 ek_encode_float(vf32 x, int mantissa, int bias, float largest, int width) {
    const int lost = 23 - mantissa, sign = 1 << (width - 1);
    const vi32 size = ek_min_vi32((vi32)x & INT32_MAX, (vi32)ek_splat_vf32(largest));
    /* In a sum with this power of two, the hardware rounds to the narrow type's last place. */
    const vi32 anchor = ek_max_vi32(size & 0x7f800000, ek_splat_vi32((128 - bias) << 23)) + (lost << 23);
    const vi32 code = (vi32)((vf32)size + (vf32)anchor) + (anchor >> lost) - ((128 - bias + lost) << mantissa);
    return ((code | (x != x)) & (sign - 1)) | (((vi32)x >> 31) & sign);
}
