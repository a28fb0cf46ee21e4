/* What the vector layer needs of an instruction set, in terms that any little-endian processor has. */
#pragma once

#define EK_BY_LANE(Result, element)      \
    Result result = {0};                 \
    EK_EACH_LANE result[lane] = element; \
    return result;

EK_INLINE vf32 ek_fma(vf32 a, vf32 b, vf32 c) { return a * b + c; }
EK_INLINE vf32 ek_select_vf32(vbool chosen, vf32 a, vf32 b) { return (vf32)((chosen & (vi32)a) | (~chosen & (vi32)b)); }
/* These two pass on a NaN in `x`. */
EK_INLINE vf32 ek_at_least(vf32 bound, vf32 x) { return ek_select_vf32(bound > x, bound, x); }
EK_INLINE vf32 ek_at_most(vf32 bound, vf32 x) { return ek_select_vf32(bound < x, bound, x); }
EK_INLINE vi32 ek_max_vi32(vi32 a, vi32 b) { return (vi32)ek_select_vf32(a > b, (vf32)a, (vf32)b); }
EK_INLINE vi32 ek_min_vi32(vi32 a, vi32 b) { return (vi32)ek_select_vf32(a < b, (vf32)a, (vf32)b); }
EK_INLINE vf32 ek_sqrt_vf32(vf32 x) { EK_BY_LANE(vf32, __builtin_sqrtf(x[lane])) }
EK_INLINE vf32 ek_floor_vf32(vf32 x) { EK_BY_LANE(vf32, __builtin_floorf(x[lane])) }
EK_INLINE vf32 ek_ceil_vf32(vf32 x) { EK_BY_LANE(vf32, __builtin_ceilf(x[lane])) }
EK_INLINE vf32 ek_round_vf32(vf32 x) { EK_BY_LANE(vf32, __builtin_rintf(x[lane])) }

/* Bit i says whether lane i is true. */
EK_INLINE uint32_t ek_lane_bits(vbool x) {
    uint32_t bits = 0;
    EK_EACH_LANE bits |= (uint32_t)x[lane] & (1u << lane);
    return bits;
}

EK_INLINE vi32 ek_load_u8(const uint8_t *at) { EK_BY_LANE(vi32, at[lane]) }
EK_INLINE vi32 ek_load_i8(const int8_t *at) { EK_BY_LANE(vi32, at[lane]) }
EK_INLINE vi32 ek_load_u16(const uint16_t *at) { EK_BY_LANE(vi32, at[lane]) }
EK_INLINE vi32 ek_load_i16(const int16_t *at) { EK_BY_LANE(vi32, at[lane]) }
/* These two keep the low bits. */
EK_INLINE void ek_store_16(void *at, vi32 x) { EK_EACH_LANE((uint16_t *)at)[lane] = (uint16_t)x[lane]; }
EK_INLINE void ek_store_8(void *at, vi32 x) { EK_EACH_LANE((uint8_t *)at)[lane] = (uint8_t)x[lane]; }

EK_INLINE vf32 ek_load_f16(const uint16_t *at) {
    const vi32 bits = ek_load_u16(at), size = bits & 0x7fff;
    const vi32 special = (size >= 0x7c00) & 0x7f800000;
    return (vf32)((vi32)ek_decode_magnitude(size, 10, 15) | special | (vi32)((vu32)bits >> 15 << 31));
}
EK_INLINE void ek_store_f16(uint16_t *at, vf32 x) { ek_store_16(at, ek_encode_float(x, 10, 15, 65536, 16)); }

/* Taken as 64-bit lanes: the whole product of each lane's low 32 bits. */
EK_INLINE vi32 ek_multiply_low_words(vi32 x, uint32_t by) {
    typedef uint64_t pairs EK_VECTOR;
    return (vi32)(((pairs)x & UINT32_MAX) * by);
}

/* Each lane gets the byte that it names, one of the first EK_LANES / 2. */
EK_INLINE vi32 ek_pick_bytes(uint64_t bytes, vi32 which) { EK_BY_LANE(vi32, (uint8_t)(bytes >> 8 * which[lane])) }
