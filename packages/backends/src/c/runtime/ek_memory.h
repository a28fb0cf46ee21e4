/* Loads and stores of every type. Narrow types stay packed in memory, and widen in registers. */
#pragma once

#include "ek_vector.h"

/* Floats from and to their bits. */
EK_INLINE vf32 ek_from_bits_f32_vf32(vi32 bits) { return (vf32)bits; }
EK_INLINE vi32 ek_to_bits_f32_vf32(vf32 x) { return (vi32)x; }
EK_INLINE vf64 ek_from_bits_f64_vf64(vi64 bits) { return (vf64){(ek_half_vf64)bits.low, (ek_half_vf64)bits.high}; }
EK_INLINE vi64 ek_to_bits_f64_vf64(vf64 x) { return (vi64){(ek_half_vi64)x.low, (ek_half_vi64)x.high}; }
EK_INLINE double ek_from_bits_f64_f64(int64_t bits) { return ((union { int64_t bits; double x; }){bits}).x; }
EK_INLINE int64_t ek_to_bits_f64_f64(double x) { return ((union { double x; int64_t bits; }){x}).bits; }

EK_INLINE vf32 ek_from_bits_bf16_vf32(vi32 bits) { return (vf32)((vu32)bits << 16); }
EK_INLINE vi32 ek_to_bits_bf16_vf32(vf32 x) {
    const vu32 bits = (vu32)x, nearest = bits + 0x7fff + ((bits >> 16) & 1);
    return (vi32)((vu32)ek_select_vi32(x != x, (vi32)bits | 0x400000, (vi32)nearest) >> 16);
}

EK_INLINE vf32 ek_from_bits_f16_vf32(vi32 bits) {
    uint16_t packed[EK_LANES];
    ek_store_16(packed, bits);
    return ek_load_f16(packed);
}
EK_INLINE vi32 ek_to_bits_f16_vf32(vf32 x) {
    uint16_t packed[EK_LANES];
    ek_store_f16(packed, x);
    return ek_load_u16(packed);
}

EK_INLINE vf32 ek_from_bits_f8e5m2_vf32(vi32 bits) { return ek_from_bits_f16_vf32((vi32)((vu32)bits << 8)); }
EK_INLINE vi32 ek_to_bits_f8e5m2_vf32(vf32 x) { return ek_encode_float(x, 2, 15, 65536, 8); }
EK_INLINE vf32 ek_from_bits_f8e4m3_vf32(vi32 bits) {
    const vi32 size = bits & 0x7f;
    return (vf32)((vi32)ek_decode_magnitude(size, 3, 7) | (size == 0x7f) | (vi32)((vu32)bits >> 7 << 31));
}
EK_INLINE vi32 ek_to_bits_f8e4m3_vf32(vf32 x) { return ek_encode_float(x, 3, 7, 448, 8); }

/* Scalars take the same way as vectors, and so get the same results. */
#define EK_FLOAT_FORMAT(t)                                                                                  \
    EK_INLINE vf32 ek_rounded_##t##_vf32(vf32 x) { return ek_from_bits_##t##_vf32(ek_to_bits_##t##_vf32(x)); } \
    EK_INLINE float ek_rounded_##t##_f32(float x) { return ek_rounded_##t##_vf32(ek_splat_vf32(x))[0]; }    \
    EK_INLINE float ek_from_bits_##t##_f32(int64_t bits) { return ek_from_bits_##t##_vf32(ek_splat_vi32(bits))[0]; } \
    EK_INLINE int64_t ek_to_bits_##t##_f32(float x) { return (uint32_t)ek_to_bits_##t##_vf32(ek_splat_vf32(x))[0]; }
EK_FLOAT_FORMAT(f32)
EK_FLOAT_FORMAT(bf16)
EK_FLOAT_FORMAT(f16)
EK_FLOAT_FORMAT(f8e4m3)
EK_FLOAT_FORMAT(f8e5m2)

/* Whole vectors. */
#define EK_AS_STORED(t, T, V)                                                                     \
    EK_INLINE V ek_load_##t(const T *at) { V x; __builtin_memcpy(&x, at, sizeof x); return x; }   \
    EK_INLINE void ek_store_##t(T *at, V x) { __builtin_memcpy(at, &x, sizeof x); }
#define EK_AS_HALVES(t, T, V)                                                                     \
    EK_INLINE V ek_load_##t(const T *at) {                                                        \
        return (V){(ek_half_##V)ek_load_u32((const void *)at), (ek_half_##V)ek_load_u32((const void *)(at + EK_LANES / 2))}; \
    }                                                                                             \
    EK_INLINE void ek_store_##t(T *at, V x) {                                                     \
        ek_store_u32((void *)at, (vi32)x.low);                                                    \
        ek_store_u32((void *)(at + EK_LANES / 2), (vi32)x.high);                                  \
    }
#define EK_AS_BITS(t, width)                                                                      \
    EK_INLINE vf32 ek_load_##t(const uint##width##_t *at) { return ek_from_bits_##t##_vf32(ek_load_u##width(at)); } \
    EK_INLINE void ek_store_##t(uint##width##_t *at, vf32 x) { ek_store_##width(at, ek_to_bits_##t##_vf32(x)); }
EK_AS_STORED(f32, float, vf32)
EK_AS_STORED(i32, int32_t, vi32)
EK_AS_STORED(u32, uint32_t, vi32)
EK_AS_HALVES(f64, double, vf64)
EK_AS_HALVES(i64, int64_t, vi64)
EK_AS_HALVES(u64, uint64_t, vi64)
EK_AS_BITS(bf16, 16)
EK_AS_BITS(f8e4m3, 8)
EK_AS_BITS(f8e5m2, 8)
#define ek_store_i8 ek_store_8
#define ek_store_u8 ek_store_8
#define ek_store_i16 ek_store_16
#define ek_store_u16 ek_store_16
EK_INLINE vbool ek_load_boolean(const uint8_t *at) { return ek_load_u8(at) != 0; }
EK_INLINE void ek_store_boolean(uint8_t *at, vbool x) { ek_store_8(at, -x); }

/* Some lanes. Memory is not touched under the others, which read as 0. */
#define EK_EACH_BIT(bits) for (uint32_t rest = bits, lane; rest && (lane = (uint32_t)__builtin_ctz(rest), true); rest &= rest - 1)
/* Lanes outside the mask read what the first one inside does, which spares a branch for each. */
#define EK_GATHER(name, t, T, V, Offsets, Offset)                                           \
    EK_INLINE V name(const T *base, Offsets offsets, vbool mask) {                          \
        const bool whole = ek_all_lanes_vbool(mask);                                        \
        if (!whole) {                                                                       \
            if (!ek_any_lanes_vbool(mask)) return (V){0};                                   \
            const int64_t first = ek_extract_##Offsets(offsets, __builtin_ctz(ek_lane_bits(mask))); \
            offsets = ek_select_##Offsets(mask, offsets, ek_splat_##Offsets(first));        \
        }                                                                                   \
        Offset at[EK_LANES];                                                                \
        __builtin_memcpy(at, &offsets, sizeof at);                                          \
        /* Offsets are read from memory sooner than they are taken out of a register. */    \
        __asm__("" : "+m"(at));                                                             \
        T some[EK_LANES];                                                                   \
        EK_UNROLL EK_EACH_LANE some[lane] = base[at[lane]];                                 \
        return whole ? ek_load_##t(some) : ek_select_##V(mask, ek_load_##t(some), (V){0});  \
    }
#define EK_LANE_BY_LANE(t, T, V)                                                         \
    EK_INLINE V ek_load_masked_##t(const T *at, vbool mask) {                            \
        if (ek_all_lanes_vbool(mask)) return ek_load_##t(at);                            \
        T some[EK_LANES] = {0};                                                          \
        EK_EACH_BIT(ek_lane_bits(mask)) some[lane] = at[lane];                           \
        return ek_load_##t(some);                                                        \
    }                                                                                    \
    EK_INLINE void ek_store_masked_##t(T *at, V x, vbool mask) {                         \
        T all[EK_LANES];                                                                 \
        ek_store_##t(ek_all_lanes_vbool(mask) ? at : all, x);                            \
        if (!ek_all_lanes_vbool(mask)) EK_EACH_BIT(ek_lane_bits(mask)) at[lane] = all[lane]; \
    }                                                                                    \
    EK_GATHER(ek_gather_##t, t, T, V, vi32, int32_t)                                              \
    EK_GATHER(ek_gather_far_##t, t, T, V, vi64, int64_t)
#ifdef EK_HAS_MASKED_MEMORY
#define EK_MASKED_32(t, T, V)                                                                                 \
    EK_INLINE V ek_load_masked_##t(const T *at, vbool mask) { return (V)ek_load_masked_32(at, mask); }        \
    EK_INLINE void ek_store_masked_##t(T *at, V x, vbool mask) {                                              \
        if (ek_all_lanes_vbool(mask)) ek_store_##t(at, x);                                                    \
        else ek_store_masked_32(at, (vi32)x, mask);                                                           \
    }                                                                                                         \
    EK_INLINE V ek_gather_##t(const T *base, vi32 offsets, vbool mask) { return (V)ek_gather_32(base, offsets, mask); } \
    EK_GATHER(ek_gather_far_##t, t, T, V, vi64, int64_t)
#else
#define EK_MASKED_32 EK_LANE_BY_LANE
#endif

/* The first EK_LANES / times elements, each in `times` lanes. */
#define EK_REPEATED(t, T, V)                                                                \
    EK_INLINE V ek_load_repeated_##t(const T *at, int times) {                              \
        T some[EK_LANES] = {0};                                                             \
        __builtin_memcpy(some, at, sizeof some / (unsigned)times);                          \
        const vi32 once = (vi32)ek_load_##t(some);                                          \
        return (V)ek_shuffle_vi32(once, once, ek_iota() >> __builtin_ctz((unsigned)times)); \
    }

/* Bytes, which packed weights come in, have a quicker way. */
EK_INLINE vi32 ek_load_repeated_u8(const uint8_t *at, int times) {
    uint64_t bytes = 0;
    __builtin_memcpy(&bytes, at, EK_LANES / (unsigned)times);
    return ek_pick_bytes(bytes, ek_iota() >> __builtin_ctz((unsigned)times));
}
EK_INLINE vi32 ek_load_repeated_i8(const int8_t *at, int times) {
    return (ek_load_repeated_u8((const uint8_t *)at, times) ^ 0x80) - 0x80;
}

#define EK_WORD(t, T, V) EK_MASKED_32(t, T, V) EK_REPEATED(t, T, V)
#define EK_SHORT(t, T, V) EK_LANE_BY_LANE(t, T, V) EK_REPEATED(t, T, V)
EK_WORD(f32, float, vf32)
EK_WORD(i32, int32_t, vi32)
EK_WORD(u32, uint32_t, vi32)
EK_SHORT(boolean, uint8_t, vbool)
EK_LANE_BY_LANE(i8, int8_t, vi32)
EK_LANE_BY_LANE(u8, uint8_t, vi32)
EK_SHORT(i16, int16_t, vi32)
EK_SHORT(u16, uint16_t, vi32)
EK_SHORT(bf16, uint16_t, vf32)
EK_SHORT(f16, uint16_t, vf32)
EK_SHORT(f8e4m3, uint8_t, vf32)
EK_SHORT(f8e5m2, uint8_t, vf32)
EK_LANE_BY_LANE(f64, double, vf64)
EK_LANE_BY_LANE(i64, int64_t, vi64)
EK_LANE_BY_LANE(u64, uint64_t, vi64)

/* A gather of all lanes, at the offsets that `list` points to. */
#define EK_GATHER_LISTED(t, T, base, list)                                  \
    ({                                                                      \
        T ek_some[EK_LANES];                                                \
        EK_UNROLL for (int ek_lane = 0; ek_lane < EK_LANES; ek_lane++) {    \
            ek_some[ek_lane] = (base)[(list)[ek_lane]];                     \
        }                                                                   \
        ek_load_##t(ek_some);                                               \
    })

/* Replaces `*at` by `next`, which is computed from `ek_old`, whatever other threads do meanwhile. */
#define EK_UPDATE(T, at, next)                                                                      \
    do {                                                                                            \
        T *const ek_at = (at);                                                                      \
        T ek_old, ek_new;                                                                           \
        __atomic_load(ek_at, &ek_old, __ATOMIC_RELAXED);                                            \
        do ek_new = (next);                                                                         \
        while (!__atomic_compare_exchange(ek_at, &ek_old, &ek_new, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)); \
    } while (0)
