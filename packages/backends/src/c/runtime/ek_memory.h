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
/* As an f16 it is 256 times too small. Where all seven bits are set, one more carries into the exponent's top: a NaN. */
EK_INLINE vf32 ek_from_signed_f8e4m3(vi32 bits) {
    const vi32 half = (vi32)((vu32)bits << 7) & 0xbfff;
    return ek_from_bits_f16_vf32(half | ((half + 0x80) & 0x4000)) * 256.0f;
}
EK_INLINE vf32 ek_from_bits_f8e4m3_vf32(vi32 bits) { return ek_from_signed_f8e4m3((vi32)((vu32)bits << 24) >> 24); }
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
EK_AS_STORED(f32, float, vf32)
EK_AS_STORED(i32, int32_t, vi32)
EK_AS_STORED(u32, uint32_t, vi32)
EK_AS_HALVES(f64, double, vf64)
EK_AS_HALVES(i64, int64_t, vi64)
EK_AS_HALVES(u64, uint64_t, vi64)
EK_INLINE vf32 ek_load_bf16(const uint16_t *at) { return ek_from_bits_bf16_vf32(ek_load_u16(at)); }
EK_INLINE void ek_store_bf16(uint16_t *at, vf32 x) {
#ifdef EK_HAS_BF16_STORE
    if (ek_try_store_bf16(at, x)) return;
#endif
    ek_store_16(at, ek_to_bits_bf16_vf32(x));
}
EK_INLINE vf32 ek_load_f8e4m3(const uint8_t *at) { return ek_from_signed_f8e4m3(ek_load_i8((const int8_t *)at)); }
EK_INLINE vf32 ek_load_f8e5m2(const uint8_t *at) { return ek_from_bits_f8e5m2_vf32(ek_load_u8(at)); }
EK_INLINE void ek_store_f8e4m3(uint8_t *at, vf32 x) { ek_store_8(at, ek_to_bits_f8e4m3_vf32(x)); }
EK_INLINE void ek_store_f8e5m2(uint8_t *at, vf32 x) { ek_store_8(at, ek_to_bits_f8e5m2_vf32(x)); }
#define ek_store_i8 ek_store_8
#define ek_store_u8 ek_store_8
#define ek_store_i16 ek_store_16
#define ek_store_u16 ek_store_16
EK_INLINE vbool ek_load_boolean(const uint8_t *at) { return ek_load_u8(at) != 0; }
EK_INLINE void ek_store_boolean(uint8_t *at, vbool x) { ek_store_8(at, -x); }
