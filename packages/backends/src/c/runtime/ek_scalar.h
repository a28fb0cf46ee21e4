/*
 * The scalar operations that C has no operator for. Signed integers wrap: compile with -fno-strict-overflow.
 * The includer defines EK_INLINE and EK_SELDOM.
 */
#pragma once

EK_INLINE int64_t ek_min_i64(int64_t a, int64_t b) { return a < b ? a : b; }
EK_INLINE int64_t ek_max_i64(int64_t a, int64_t b) { return a > b ? a : b; }
EK_INLINE int64_t ek_abs_i64(int64_t x) { return x < 0 ? -x : x; }
EK_INLINE int64_t ek_shl_i64(int64_t x, int64_t by) { return (int64_t)((uint64_t)x << (by & 63)); }
EK_INLINE int64_t ek_shr_i64(int64_t x, int64_t by) { return x >> (by & 63); }
EK_INLINE int64_t ek_lowest_bit_i64(int64_t x) { return __builtin_ctzll((uint64_t)x); }
EK_INLINE bool ek_inside_i64(int64_t index, int64_t extent) { return (uint64_t)index < (uint64_t)extent; }
EK_INLINE int64_t ek_ceil_pow2_i64(int64_t x) { return x <= 1 ? 1 : ek_shl_i64(1, 64 - __builtin_clzll((uint64_t)x - 1)); }

/* Defined for every divisor, since lanes that do not exist are divided too. Many processors divide 32 bits sooner. */
EK_INLINE int64_t ek_quot_i64(int64_t a, int64_t b) {
    if (__builtin_expect((uint64_t)(a | (b - 1) | b) >> 32 == 0, 1)) return (uint32_t)a / (uint32_t)b;
    return b == 0 || b == -1 ? a * b : a / b;
}
EK_INLINE int64_t ek_rem_i64(int64_t a, int64_t b) { return a - ek_quot_i64(a, b) * b; }
EK_INLINE int64_t ek_quotient_run_i64(int64_t a, int64_t b) { return a < 0 || b <= 0 ? 1 : b - ek_rem_i64(a, b); }

#define EK_FLOAT_SCALARS(t, T, suffix)                                                  \
    EK_INLINE T ek_min_##t(T a, T b) { return a != a ? a : a < b ? a : b; }             \
    EK_INLINE T ek_max_##t(T a, T b) { return a != a ? a : a > b ? a : b; }             \
    EK_INLINE T ek_abs_##t(T x) { return __builtin_fabs##suffix(x); }                   \
    EK_INLINE T ek_sqrt_##t(T x) { return __builtin_sqrt##suffix(x); }                  \
    EK_INLINE T ek_rsqrt_##t(T x) { return 1 / __builtin_sqrt##suffix(x); }             \
    EK_INLINE T ek_floor_##t(T x) { return __builtin_floor##suffix(x); }                \
    EK_INLINE T ek_ceil_##t(T x) { return __builtin_ceil##suffix(x); }                  \
    EK_INLINE T ek_round_##t(T x) { return __builtin_rint##suffix(x); }                 \
    EK_INLINE T ek_erfc_##t(T x) { return __builtin_erfc##suffix(x); }                  \
    EK_INLINE T ek_fmod_##t(T a, T b) { return __builtin_fmod##suffix(a, b); }          \
    EK_INLINE T ek_pow_##t(T a, T b) { return __builtin_pow##suffix(a, b); }            \
    EK_INLINE int64_t ek_i64_from_##t(T x) {                                            \
        return x != x ? 0 : x >= 0x1p63 ? INT64_MAX : x <= -0x1p63 ? INT64_MIN : (int64_t)x; \
    }
EK_FLOAT_SCALARS(f32, float, f)
EK_FLOAT_SCALARS(f64, double, )

EK_INLINE double ek_sigmoid_f64(double x) { return 1 / (1 + __builtin_exp(-x)); }

/* Philox4x32-10. */
EK_SELDOM float ek_uniform_i64(int64_t seed, int64_t position) {
    const uint64_t counter = (uint64_t)(position >> 2);
    uint32_t word[4] = {(uint32_t)counter, (uint32_t)(counter >> 32), 0, 0};
    uint32_t key[2] = {(uint32_t)seed, (uint32_t)((uint64_t)seed >> 32)};
    for (int turn = 0; turn < 10; turn++) {
        const uint64_t first = (uint64_t)word[0] * 0xd2511f53u, second = (uint64_t)word[2] * 0xcd9e8d57u;
        word[0] = (uint32_t)(second >> 32) ^ word[1] ^ key[0];
        word[1] = (uint32_t)second;
        word[2] = (uint32_t)(first >> 32) ^ word[3] ^ key[1];
        word[3] = (uint32_t)first;
        key[0] += 0x9e3779b9u;
        key[1] += 0xbb67ae85u;
    }
    return (float)(word[position & 3] >> 8) * 0x1p-24f;
}
