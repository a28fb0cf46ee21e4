/* Operations on vectors. Those of 32-bit lanes are one register, and take C's operators. Wider ones are two. */
#pragma once

#include "ek_lanes.h"
#include "ek_scalar.h"
#include EK_ISA_HEADER

EK_INLINE vi32 ek_select_vi32(vbool chosen, vi32 a, vi32 b) { return (vi32)ek_select_vf32(chosen, (vf32)a, (vf32)b); }
#define ek_select_vbool ek_select_vi32
#ifndef EK_HAS_MASKED_EXTREMES
/* The second operand is the one that is tested for NaN, since the first is often a running result. */
EK_INLINE vf32 ek_max_vf32(vf32 a, vf32 b) { return (vf32)((vi32)ek_at_least(b, a) | (b != b)); }
EK_INLINE vf32 ek_min_vf32(vf32 a, vf32 b) { return (vf32)((vi32)ek_at_most(b, a) | (b != b)); }
#endif
EK_INLINE vf32 ek_abs_vf32(vf32 x) { return (vf32)((vi32)x & INT32_MAX); }
EK_INLINE vf32 ek_rsqrt_vf32(vf32 x) { return 1.0f / ek_sqrt_vf32(x); }
EK_INLINE vi32 ek_abs_vi32(vi32 x) { return ek_max_vi32(x, -x); }
/* Lanes that do not exist may have any count. What they give is never used. */
EK_INLINE vi32 ek_shl_vi32(vi32 x, vi32 by) { return (vi32)((vu32)x << (vu32)(by & 31)); }
EK_INLINE vi32 ek_shr_vi32(vi32 x, vi32 by) { return x >> (by & 31); }
EK_INLINE vbool ek_inside_vi32(vi32 index, int64_t extent) {
    return (vu32)index < (uint32_t)ek_min_i64(extent, (int64_t)1 << 31);
}
EK_INLINE bool ek_any_lanes_vbool(vbool x) { return ek_lane_bits(x) != 0; }
EK_INLINE bool ek_all_lanes_vbool(vbool x) { return ek_lane_bits(x) == (1u << EK_LANES) - 1; }


#define EK_ADD(a, b) ((a) + (b))
#define EK_MUL(a, b) ((a) * (b))
#define EK_ACROSS(name, V, T, combine)                                                 \
    EK_INLINE T ek_##name##_lanes_##V(V x) {                                           \
        EK_UNROLL for (int level = __builtin_ctz(EK_LANES) - 1; level >= 0; level--) { \
            x = combine(x, ek_shuffle_##V(x, x, ek_iota() ^ (1 << level)));            \
        }                                                                              \
        return x[0];                                                                   \
    }
#define EK_NARROW_LANES(V, T)                                                                   \
    EK_ACROSS(sum, V, T, EK_ADD)                                                                \
    EK_ACROSS(prod, V, T, EK_MUL)                                                               \
    EK_INLINE T ek_extract_##V(V x, int64_t lane) { return x[lane]; }                           \
    EK_INLINE V ek_last_lane_##V(V x) { return ek_shuffle_##V(x, x, ek_splat_vi32(EK_LANES - 1)); } \
    EK_INLINE V ek_shift_lanes_##V(V x, V fill, int by) { return ek_shuffle_##V(fill, x, ek_iota() + (EK_LANES - by)); }
EK_NARROW_LANES(vf32, float)
EK_NARROW_LANES(vi32, int64_t)
EK_ACROSS(max, vi32, int64_t, ek_max_vi32)
EK_ACROSS(min, vi32, int64_t, ek_min_vi32)
/* NaN is looked for once, beside the steps. */
EK_ACROSS(greatest, vf32, float, ek_at_least)
EK_ACROSS(least, vf32, float, ek_at_most)
EK_INLINE float ek_max_lanes_vf32(vf32 x) { return ek_any_lanes_vbool(x != x) ? __builtin_nanf("") : ek_greatest_lanes_vf32(x); }
EK_INLINE float ek_min_lanes_vf32(vf32 x) { return ek_any_lanes_vbool(x != x) ? __builtin_nanf("") : ek_least_lanes_vf32(x); }

typedef int64_t ek_half_vi64 EK_VECTOR;
typedef uint64_t ek_half_vu64 EK_VECTOR;
typedef double ek_half_vf64 EK_VECTOR;
typedef struct { ek_half_vi64 low, high; } vi64;
typedef struct { ek_half_vf64 low, high; } vf64;

/* Each lane of the result has `low` as its low 32 bits and `high` as the rest. */
EK_INLINE vi64 ek_join(vi32 low, vi32 high) {
    const vi32 from = (ek_iota() >> 1) + (ek_iota() & 1) * EK_LANES;
    return (vi64){(ek_half_vi64)ek_shuffle_vi32(low, high, from), (ek_half_vi64)ek_shuffle_vi32(low, high, from + EK_LANES / 2)};
}
EK_INLINE vi32 ek_vi32_from_vi64(vi64 x) { return ek_shuffle_vi32((vi32)x.low, (vi32)x.high, 2 * ek_iota()); }
EK_INLINE vi64 ek_vi64_from_vi32(vi32 x) { return ek_join(x, x >> 31); }

#define EK_BY_HALVES(name, V, op) \
    EK_INLINE V ek_##name##_##V(V a, V b) { return (V){a.low op b.low, a.high op b.high}; }
#define EK_COMPARE(name, V, op)                                                                           \
    EK_INLINE vbool ek_##name##_##V(V a, V b) {                                                           \
        return ek_vi32_from_vi64((vi64){(ek_half_vi64)(a.low op b.low), (ek_half_vi64)(a.high op b.high)}); \
    }
#define EK_FOLD(name, V, T, combine)                                                   \
    EK_INLINE T ek_##name##_lanes_##V(V x) {                                           \
        T total = ek_extract_##V(x, 0);                                                \
        for (int lane = 1; lane < EK_LANES; lane++) total = combine(total, ek_extract_##V(x, lane)); \
        return total;                                                                  \
    }
#define EK_WIDE_LANES(V, t, T)                                                                  \
    EK_BY_HALVES(add, V, +) EK_BY_HALVES(sub, V, -) EK_BY_HALVES(mul, V, *)                     \
    EK_COMPARE(lt, V, <) EK_COMPARE(le, V, <=) EK_COMPARE(eq, V, ==) EK_COMPARE(ne, V, !=)      \
    EK_INLINE V ek_neg_##V(V x) { return (V){-x.low, -x.high}; }                                \
    EK_INLINE V ek_splat_##V(T x) { return (V){x - (ek_half_##V){0}, x - (ek_half_##V){0}}; }   \
    EK_INLINE T ek_extract_##V(V x, int64_t lane) { return ((union { V whole; T lanes[EK_LANES]; }){x}).lanes[lane]; } \
    EK_INLINE V ek_select_##V(vbool chosen, V a, V b) {                                         \
        const vi64 wide = ek_join(chosen, chosen);                                              \
        return (V){(ek_half_##V)ek_select_vf32((vbool)wide.low, (vf32)a.low, (vf32)b.low),      \
                   (ek_half_##V)ek_select_vf32((vbool)wide.high, (vf32)a.high, (vf32)b.high)};  \
    }                                                                                           \
    EK_INLINE V ek_min_##V(V a, V b) { return ek_select_##V(ek_lt_##V(a, b) | ek_ne_##V(a, a), a, b); } \
    EK_INLINE V ek_max_##V(V a, V b) { return ek_select_##V(ek_lt_##V(b, a) | ek_ne_##V(a, a), a, b); } \
    EK_FOLD(sum, V, T, EK_ADD) EK_FOLD(prod, V, T, EK_MUL) EK_FOLD(max, V, T, ek_max_##t) EK_FOLD(min, V, T, ek_min_##t)
EK_WIDE_LANES(vi64, i64, int64_t)
EK_WIDE_LANES(vf64, f64, double)
EK_BY_HALVES(and, vi64, &)
EK_BY_HALVES(or, vi64, |)
EK_BY_HALVES(xor, vi64, ^)
EK_BY_HALVES(div, vf64, /)
EK_INLINE vi64 ek_not_vi64(vi64 x) { return (vi64){~x.low, ~x.high}; }
EK_INLINE vi64 ek_abs_vi64(vi64 x) { return ek_max_vi64(x, ek_neg_vi64(x)); }
EK_INLINE vi64 ek_shr_vi64(vi64 x, vi64 by) { return (vi64){x.low >> (by.low & 63), x.high >> (by.high & 63)}; }
EK_INLINE vi64 ek_shl_vi64(vi64 x, vi64 by) {
    return (vi64){(ek_half_vi64)((ek_half_vu64)x.low << (by.low & 63)), (ek_half_vi64)((ek_half_vu64)x.high << (by.high & 63))};
}
EK_INLINE vbool ek_inside_vi64(vi64 index, int64_t extent) {
    return ek_vi32_from_vi64((vi64){(ek_half_vu64)index.low < (uint64_t)extent, (ek_half_vu64)index.high < (uint64_t)extent});
}

/* What has no vector form is computed lane by lane. */
#define EK_LANEWISE(Result, T, element)               \
    union { Result whole; T lanes[EK_LANES]; } result; \
    EK_EACH_LANE result.lanes[lane] = (T)(element);   \
    return result.whole;
#define EK_LANEWISE_1(name, Result, T, V, scalar) \
    EK_SELDOM Result name(V x) { EK_LANEWISE(Result, T, scalar(ek_extract_##V(x, lane))) }
#define EK_LANEWISE_2(name, Result, T, V, scalar) \
    EK_SELDOM Result name(V a, V b) { EK_LANEWISE(Result, T, scalar(ek_extract_##V(a, lane), ek_extract_##V(b, lane))) }
EK_LANEWISE_2(ek_quot_vi64, vi64, int64_t, vi64, ek_quot_i64)
EK_LANEWISE_2(ek_rem_vi64, vi64, int64_t, vi64, ek_rem_i64)
EK_LANEWISE_1(ek_vi64_from_large_vf32, vi64, int64_t, vf32, ek_i64_from_f32)
EK_LANEWISE_1(ek_vi64_from_vf64, vi64, int64_t, vf64, ek_i64_from_f64)
EK_LANEWISE_1(ek_vf32_from_large_vi64, vf32, float, vi64, )
EK_LANEWISE_1(ek_vf64_from_vi64, vf64, double, vi64, )
typedef double ek_doubles __attribute__((vector_size(8 * EK_LANES)));
typedef union { ek_doubles all; vf64 halves; } ek_both_halves;
EK_INLINE vf64 ek_vf64_from_vf32(vf32 x) { return (ek_both_halves){__builtin_convertvector(x, ek_doubles)}.halves; }
EK_INLINE vf64 ek_vf64_from_vi32(vi32 x) { return (ek_both_halves){__builtin_convertvector(x, ek_doubles)}.halves; }
EK_INLINE vf32 ek_vf32_from_vf64(vf64 x) { return __builtin_convertvector((ek_both_halves){.halves = x}.all, vf32); }
EK_INLINE vi32 ek_vi32_from_vf64(vf64 x) { return ek_vi32_from_vi64(ek_vi64_from_vf64(x)); }
EK_INLINE vf32 ek_vf32_from_vi32(vi32 x) { return __builtin_convertvector(x, vf32); }

/* Truncates and saturates, with NaN as 0. */
EK_INLINE vi32 ek_vi32_from_vf32(vf32 x) {
    const vf32 number = (vf32)((vi32)x & (x == x));
    const vf32 clamped = ek_at_most(ek_splat_vf32(0x1.fffffep30f), ek_at_least(ek_splat_vf32(-0x1p31f), number));
    return __builtin_convertvector(clamped, vi32) | ((x >= 0x1p31f) & INT32_MAX);
}

/* Most integers of 64 bits would fit 32. */
EK_INLINE vi64 ek_vi64_from_vf32(vf32 x) {
    if (!ek_all_lanes_vbool(ek_abs_vf32(x) < 0x1p31f)) return ek_vi64_from_large_vf32(x);
    return ek_vi64_from_vi32(__builtin_convertvector(x, vi32));
}
EK_INLINE vf32 ek_vf32_from_vi64(vi64 x) {
    const vi32 low = ek_vi32_from_vi64(x);
    return ek_all_lanes_vbool(ek_eq_vi64(x, ek_vi64_from_vi32(low))) ? ek_vf32_from_vi32(low) : ek_vf32_from_large_vi64(x);
}

EK_INLINE vi32 ek_vi32_from_vbool(vbool x) { return -x; }
EK_INLINE vf32 ek_vf32_from_vbool(vbool x) { return (vf32)(x & (vi32)ek_splat_vf32(1)); }
EK_INLINE vi64 ek_vi64_from_vbool(vbool x) { return ek_vi64_from_vi32(-x); }
EK_INLINE vf64 ek_vf64_from_vbool(vbool x) { return ek_vf64_from_vi32(-x); }
EK_INLINE vbool ek_vbool_from_vi32(vi32 x) { return x != 0; }
EK_INLINE vbool ek_vbool_from_vf32(vf32 x) { return x != 0; }
EK_INLINE vbool ek_vbool_from_vi64(vi64 x) { return ek_ne_vi64(x, ek_splat_vi64(0)); }
EK_INLINE vbool ek_vbool_from_vf64(vf64 x) { return ek_ne_vf64(x, ek_splat_vf64(0)); }

/* Doubles divide 32-bit integers exactly. Lanes that do not exist may have any divisor, so those are made 1. */
EK_INLINE vi32 ek_quot_vi32(vi32 a, vi32 b) {
    const vbool negates = b == -1;
    const vf64 exact = ek_div_vf64(ek_vf64_from_vi32(ek_select_vi32(negates, -a, a)),
                                   ek_vf64_from_vi32(ek_select_vi32(negates | (b == 0), ek_splat_vi32(1), b)));
    return __builtin_convertvector((ek_both_halves){.halves = exact}.all, vi32);
}
EK_INLINE vi32 ek_rem_vi32(vi32 a, vi32 b) { return a - ek_quot_vi32(a, b) * b; }
