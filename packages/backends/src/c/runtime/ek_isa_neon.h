/* What the vector layer needs of an instruction set, in the NEON of AArch64. */
#pragma once

#include <arm_neon.h>

#define EK_HAS_FMA 1
EK_INLINE vf32 ek_fma(vf32 a, vf32 b, vf32 c) { return vfmaq_f32(c, a, b); }
EK_INLINE vf32 ek_select_vf32(vbool chosen, vf32 a, vf32 b) { return vbslq_f32((uint32x4_t)chosen, a, b); }
EK_INLINE vf32 ek_at_least(vf32 bound, vf32 x) { return vmaxq_f32(bound, x); }
EK_INLINE vf32 ek_at_most(vf32 bound, vf32 x) { return vminq_f32(bound, x); }
EK_INLINE vi32 ek_max_vi32(vi32 a, vi32 b) { return vmaxq_s32(a, b); }
EK_INLINE vi32 ek_min_vi32(vi32 a, vi32 b) { return vminq_s32(a, b); }
EK_INLINE vf32 ek_sqrt_vf32(vf32 x) { return vsqrtq_f32(x); }
EK_INLINE vf32 ek_floor_vf32(vf32 x) { return vrndmq_f32(x); }
EK_INLINE vf32 ek_ceil_vf32(vf32 x) { return vrndpq_f32(x); }
EK_INLINE vf32 ek_round_vf32(vf32 x) { return vrndnq_f32(x); }
EK_INLINE uint32_t ek_lane_bits(vbool x) { return (uint32_t)vaddvq_s32(x & (vi32){1, 2, 4, 8}); }

EK_INLINE uint8x8_t ek_four_bytes(const void *at) {
    uint32_t bytes;
    __builtin_memcpy(&bytes, at, 4);
    return vreinterpret_u8_u32(vdup_n_u32(bytes));
}
EK_INLINE vi32 ek_load_u8(const uint8_t *at) { return (vi32)vmovl_u16(vget_low_u16(vmovl_u8(ek_four_bytes(at)))); }
EK_INLINE vi32 ek_load_i8(const int8_t *at) {
    return vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_u8(ek_four_bytes(at)))));
}
EK_INLINE vi32 ek_load_u16(const uint16_t *at) { return (vi32)vmovl_u16(vld1_u16(at)); }
EK_INLINE vi32 ek_load_i16(const int16_t *at) { return vmovl_s16(vld1_s16(at)); }
EK_INLINE void ek_store_16(void *at, vi32 x) { vst1_s16(at, vmovn_s32(x)); }
EK_INLINE void ek_store_8(void *at, vi32 x) {
    const int16x4_t halves = vmovn_s32(x);
    const int8x8_t bytes = vmovn_s16(vcombine_s16(halves, halves));
    __builtin_memcpy(at, &bytes, 4);
}

EK_INLINE vf32 ek_load_f16(const uint16_t *at) { return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(at))); }
EK_INLINE void ek_store_f16(uint16_t *at, vf32 x) { vst1_u16(at, vreinterpret_u16_f16(vcvt_f16_f32(x))); }

EK_INLINE vi32 ek_multiply_low_words(vi32 x, uint32_t by) { return (vi32)vmull_n_u32(vmovn_u64((uint64x2_t)x), by); }
EK_INLINE vi32 ek_pick_bytes(uint64_t bytes, vi32 which) {
    return (vi32)vqtbl1q_u8((uint8x16_t)vdupq_n_u64(bytes), (uint8x16_t)(which | ~0xff));
}

#ifdef __ARM_FEATURE_DOTPROD
#define EK_BYTE_BIAS 0
/* Each lane holds four neighbours along the summed axis, and gains the sum of their products. */
EK_INLINE vi32 ek_dot_words_i8(vi32 sums, vi32 left, vi32 right) { return vdotq_s32(sums, (int8x16_t)left, (int8x16_t)right); }
#endif
