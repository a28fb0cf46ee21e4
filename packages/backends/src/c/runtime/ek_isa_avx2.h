/* What the vector layer needs of an instruction set, in AVX2 with FMA and F16C. */
#pragma once

#if defined(__GNUC__) && !defined(__clang__)
/* The whole of immintrin.h takes longer to parse than a kernel takes to compile. */
#define _IMMINTRIN_H_INCLUDED
#include <smmintrin.h>
#include <avxintrin.h>
#include <avx2intrin.h>
#include <f16cintrin.h>
#include <fmaintrin.h>
#else
#include <immintrin.h>
#endif

#define EK_HAS_MASKED_MEMORY 1

#define EK_HAS_FMA 1
EK_INLINE vf32 ek_fma(vf32 a, vf32 b, vf32 c) { return _mm256_fmadd_ps(a, b, c); }
EK_INLINE vf32 ek_select_vf32(vbool chosen, vf32 a, vf32 b) { return _mm256_blendv_ps(b, a, (__m256)chosen); }
EK_INLINE vf32 ek_at_least(vf32 bound, vf32 x) { return _mm256_max_ps(bound, x); }
EK_INLINE vf32 ek_at_most(vf32 bound, vf32 x) { return _mm256_min_ps(bound, x); }
EK_INLINE vi32 ek_max_vi32(vi32 a, vi32 b) { return (vi32)_mm256_max_epi32((__m256i)a, (__m256i)b); }
EK_INLINE vi32 ek_min_vi32(vi32 a, vi32 b) { return (vi32)_mm256_min_epi32((__m256i)a, (__m256i)b); }
EK_INLINE vf32 ek_sqrt_vf32(vf32 x) { return _mm256_sqrt_ps(x); }
EK_INLINE vf32 ek_floor_vf32(vf32 x) { return _mm256_floor_ps(x); }
EK_INLINE vf32 ek_ceil_vf32(vf32 x) { return _mm256_ceil_ps(x); }
EK_INLINE vf32 ek_round_vf32(vf32 x) { return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC); }
EK_INLINE uint32_t ek_lane_bits(vbool x) { return (uint32_t)_mm256_movemask_ps((__m256)x); }

EK_INLINE vi32 ek_load_masked_32(const void *at, vbool mask) { return (vi32)_mm256_maskload_ps(at, (__m256i)mask); }
EK_INLINE void ek_store_masked_32(void *at, vi32 x, vbool mask) {
    if (ek_lane_bits(mask) == 0xff) _mm256_storeu_ps(at, (__m256)x);
    else _mm256_maskstore_ps(at, (__m256i)mask, (__m256)x);
}
EK_INLINE vi32 ek_gather_32(const void *base, vi32 offsets, vbool mask) {
    return (vi32)_mm256_mask_i32gather_ps(_mm256_setzero_ps(), base, (__m256i)offsets, (__m256)mask, 4);
}

EK_INLINE vi32 ek_load_u8(const uint8_t *at) { return (vi32)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)at)); }
EK_INLINE vi32 ek_load_i8(const int8_t *at) { return (vi32)_mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)at)); }
EK_INLINE vi32 ek_load_u16(const uint16_t *at) { return (vi32)_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)at)); }
EK_INLINE vi32 ek_load_i16(const int16_t *at) { return (vi32)_mm256_cvtepi16_epi32(_mm_loadu_si128((const void *)at)); }

/* Every lane is below 2^16. */
EK_INLINE __m128i ek_pack_16(vi32 x) {
    return _mm_packus_epi32(_mm256_castsi256_si128((__m256i)x), _mm256_extracti128_si256((__m256i)x, 1));
}
EK_INLINE void ek_store_16(void *at, vi32 x) { _mm_storeu_si128(at, ek_pack_16(x & 0xffff)); }
EK_INLINE void ek_store_8(void *at, vi32 x) {
    const __m128i halves = ek_pack_16(x & 0xff);
    _mm_storel_epi64(at, _mm_packus_epi16(halves, halves));
}

EK_INLINE vf32 ek_load_f16(const uint16_t *at) { return _mm256_cvtph_ps(_mm_loadu_si128((const void *)at)); }
EK_INLINE void ek_store_f16(uint16_t *at, vf32 x) {
    _mm_storeu_si128((void *)at, _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

EK_INLINE vi32 ek_multiply_low_words(vi32 x, uint32_t by) { return (vi32)_mm256_mul_epu32((__m256i)x, (__m256i)ek_splat_vi32(by)); }
EK_INLINE vi32 ek_pick_bytes(uint64_t bytes, vi32 which) {
    return (vi32)_mm256_shuffle_epi8((__m256i)ek_splat_vi32((int64_t)bytes), (__m256i)(which | ~0xff));
}

/* Each lane holds two neighbours along the summed axis, and gains the sum of their products. */
EK_INLINE vi32 ek_dot_words_i16(vi32 sums, vi32 left, vi32 right) { return sums + (vi32)_mm256_madd_epi16((__m256i)left, (__m256i)right); }
