/* What the vector layer needs of an instruction set, in AVX-512 (F, DQ, BW and VL). */
#pragma once

#include <immintrin.h>

#define EK_HAS_MASKED_MEMORY 1
#define EK_HAS_MASKED_BYTES 1
#define EK_HAS_MASKED_EXTREMES 1
#define EK_HAS_LDEXP 1

EK_INLINE uint32_t ek_lane_bits(vbool x) { return _mm512_movepi32_mask((__m512i)x); }
#define EK_HAS_FMA 1
EK_INLINE vf32 ek_fma(vf32 a, vf32 b, vf32 c) { return _mm512_fmadd_ps(a, b, c); }
EK_INLINE vf32 ek_select_vf32(vbool chosen, vf32 a, vf32 b) { return (vf32)((chosen & (vi32)a) | (~chosen & (vi32)b)); }
EK_INLINE vf32 ek_at_least(vf32 bound, vf32 x) { return _mm512_max_ps(bound, x); }
EK_INLINE vf32 ek_at_most(vf32 bound, vf32 x) { return _mm512_min_ps(bound, x); }
EK_INLINE vf32 ek_max_vf32(vf32 a, vf32 b) { return _mm512_mask_max_ps(b, _mm512_cmp_ps_mask(b, b, _CMP_ORD_Q), b, a); }
EK_INLINE vf32 ek_min_vf32(vf32 a, vf32 b) { return _mm512_mask_min_ps(b, _mm512_cmp_ps_mask(b, b, _CMP_ORD_Q), b, a); }
/* x * 2^n for a whole n, with overflow and underflow. */
EK_INLINE vf32 ek_ldexp(vf32 x, vf32 n) { return _mm512_scalef_ps(x, n); }
/* The last four bits of each lane pick one of the table's. */
EK_INLINE vf32 ek_pick(vf32 table, vi32 which) { return _mm512_permutexvar_ps((__m512i)which, table); }
EK_INLINE vi32 ek_compress_vi32(vi32 x, vbool mask) { return (vi32)_mm512_maskz_compress_epi32((__mmask16)ek_lane_bits(mask), (__m512i)x); }
EK_INLINE vf32 ek_compress_vf32(vf32 x, vbool mask) { return (vf32)ek_compress_vi32((vi32)x, mask); }
#define ek_compress_vbool ek_compress_vi32
EK_INLINE vi32 ek_max_vi32(vi32 a, vi32 b) { return (vi32)_mm512_max_epi32((__m512i)a, (__m512i)b); }
EK_INLINE vi32 ek_min_vi32(vi32 a, vi32 b) { return (vi32)_mm512_min_epi32((__m512i)a, (__m512i)b); }
EK_INLINE vf32 ek_sqrt_vf32(vf32 x) { return _mm512_sqrt_ps(x); }
EK_INLINE vf32 ek_floor_vf32(vf32 x) { return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC); }
EK_INLINE vf32 ek_ceil_vf32(vf32 x) { return _mm512_roundscale_ps(x, _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC); }
EK_INLINE vf32 ek_round_vf32(vf32 x) { return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC); }

EK_INLINE vi32 ek_load_masked_32(const void *at, vbool mask) {
    return (vi32)_mm512_maskz_loadu_ps((__mmask16)ek_lane_bits(mask), at);
}
EK_INLINE void ek_store_masked_32(void *at, vi32 x, vbool mask) {
    _mm512_mask_storeu_ps(at, (__mmask16)ek_lane_bits(mask), (__m512)x);
}
EK_INLINE void ek_copy_in(void *some, const void *at, vbool mask, int bytes) {
    if (bytes == 1) _mm_storeu_si128(some, _mm_maskz_loadu_epi8((__mmask16)ek_lane_bits(mask), at));
    else _mm256_storeu_si256(some, _mm256_maskz_loadu_epi16((__mmask16)ek_lane_bits(mask), at));
}
EK_INLINE void ek_copy_out(void *at, const void *all, vbool mask, int bytes) {
    if (bytes == 1) _mm_mask_storeu_epi8(at, (__mmask16)ek_lane_bits(mask), _mm_loadu_si128(all));
    else _mm256_mask_storeu_epi16(at, (__mmask16)ek_lane_bits(mask), _mm256_loadu_si256(all));
}
EK_INLINE vi32 ek_gather_32(const void *base, vi32 offsets, vbool mask) {
    return (vi32)_mm512_mask_i32gather_ps(_mm512_setzero_ps(), (__mmask16)ek_lane_bits(mask), (__m512i)offsets, base, 4);
}

EK_INLINE vi32 ek_load_u8(const uint8_t *at) { return (vi32)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)at)); }
EK_INLINE vi32 ek_load_i8(const int8_t *at) { return (vi32)_mm512_cvtepi8_epi32(_mm_loadu_si128((const void *)at)); }
EK_INLINE vi32 ek_load_u16(const uint16_t *at) { return (vi32)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)at)); }
EK_INLINE vi32 ek_load_i16(const int16_t *at) { return (vi32)_mm512_cvtepi16_epi32(_mm256_loadu_si256((const void *)at)); }
EK_INLINE void ek_store_16(void *at, vi32 x) { _mm256_storeu_si256(at, _mm512_cvtepi32_epi16((__m512i)x)); }
EK_INLINE void ek_store_8(void *at, vi32 x) { _mm_storeu_si128(at, _mm512_cvtepi32_epi8((__m512i)x)); }

EK_INLINE vf32 ek_load_f16(const uint16_t *at) { return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)at)); }
EK_INLINE void ek_store_f16(uint16_t *at, vf32 x) {
    _mm256_storeu_si256((void *)at, _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC));
}

EK_INLINE vi32 ek_multiply_low_words(vi32 x, uint32_t by) { return (vi32)_mm512_mul_epu32((__m512i)x, (__m512i)ek_splat_vi32(by)); }
EK_INLINE vi32 ek_pick_bytes(uint64_t bytes, vi32 which) {
    return (vi32)_mm512_shuffle_epi8(_mm512_set1_epi64((int64_t)bytes), (__m512i)(which | ~0xff));
}

/* Each lane holds a few neighbours along the summed axis, and gains the sum of their products. */
EK_INLINE vi32 ek_dot_words_i16(vi32 sums, vi32 left, vi32 right) { return sums + (vi32)_mm512_madd_epi16((__m512i)left, (__m512i)right); }

#ifdef __AVX512VNNI__
/* The right operand's bytes are unsigned, so they are packed with this added. */
#define EK_BYTE_BIAS 128
EK_INLINE vi32 ek_dot_words_i8(vi32 sums, vi32 left, vi32 right) {
    return (vi32)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)right, (__m512i)left);
}
#endif

#ifdef __AVX512BF16__
#define EK_HAS_BF16_STORE 1
EK_INLINE vf32 ek_dot_words_bf16(vf32 sums, vi32 left, vi32 right) { return _mm512_dpbf16_ps(sums, (__m512bh)left, (__m512bh)right); }
/* The instruction takes subnormals as 0, so it declines those. */
EK_INLINE bool ek_try_store_bf16(uint16_t *at, vf32 x) {
    if (__builtin_expect(_mm512_fpclass_ps_mask(x, 0x20) != 0, 0)) return false;
    _mm256_storeu_si256((void *)at, (__m256i)_mm512_cvtneps_pbh(x));
    return true;
}
#endif
