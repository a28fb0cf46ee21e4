/* Elementwise operations that take several vector instructions. Counts are padded, and a bool is an int32_t, 0 or 1. */
#pragma once

#include "ek_moves.h"

EK_INLINE void ek_is_zero(int32_t *result, int32_t *x, int32_t count) { __bang_eq_scalar(result, x, 0, count); }
EK_INLINE void ek_is_not_zero(int32_t *result, int32_t *x, int32_t count) { __bang_ne_scalar(result, x, 0, count); }
EK_INLINE void ek_to_float(float *result, int32_t *x, int32_t count) { __bang_int322float_rn(result, x, count, 0); }

/* A comparison gives 0 or 1 in the type of its operands. */
#define EK_COMPARISON(name, instruction, finish)                           \
    template <typename T>                                                  \
    EK_INLINE void ek_##name(int32_t *result, T *a, T *b, int32_t count) { \
        instruction((T *)result, a, b, count);                             \
        finish(result, result, count);                                     \
    }
EK_COMPARISON(lt, __bang_lt, ek_is_not_zero)
EK_COMPARISON(le, __bang_le, ek_is_not_zero)
EK_COMPARISON(eq, __bang_eq, ek_is_not_zero)
EK_COMPARISON(ne, __bang_eq, ek_is_zero)

EK_INLINE void ek_and(void *result, void *a, void *b, int32_t count) {
    __bang_band((int8_t *)result, (int8_t *)a, (int8_t *)b, 4 * count);
}

EK_INLINE void ek_or(void *result, void *a, void *b, int32_t count) {
    __bang_bor((int8_t *)result, (int8_t *)a, (int8_t *)b, 4 * count);
}

template <typename T>
EK_INLINE void ek_negate(T *result, T *x, int32_t count) {
    __bang_mul_scalar(result, x, (T)-1, count);
}

/* By bits, so that a NaN in the other operand goes nowhere. */
EK_INLINE void ek_select(void *result, int32_t *chosen, void *a, void *b, int32_t *mask, int32_t count) {
    ek_negate(mask, chosen, count);
    ek_and(result, a, mask, count);
    __bang_add_scalar(mask, chosen, -1, count);
    ek_and(mask, b, mask, count);
    ek_or(result, result, mask, count);
}

EK_INLINE void ek_remainder(int32_t *result, int32_t *a, int32_t *b, int32_t *whole, int32_t count) {
    __cn_vector_div_s32(count, whole, a, b);
    __bang_mul(whole, whole, b, count);
    __bang_sub(result, a, whole, count);
}

EK_INLINE void ek_sigmoid(float *result, float *x, int32_t *spare, int32_t count) {
    ek_negate(result, x, count);
    __cn_vector_exp_f32(count, result, result);
    __bang_add_scalar(result, result, 1.0f, count);
    ek_fill((float *)spare, 1, count);
    __cn_vector_div_f32_rn(count, result, (float *)spare, result);
}

template <typename T>
EK_INLINE void ek_low_bits(T *result, int32_t *x, int32_t count) {
    ek_move_rows(result, (T *)x, 1, count, 1, sizeof(int32_t) / sizeof(T));
}

EK_INLINE void ek_widen_i8(int32_t *result, int8_t *x, int32_t *spare, int32_t count) {
    __bang_int82float((float *)spare, x, count, 0);
    __bang_float2int32_tz(result, (float *)spare, count, 0);
}

EK_INLINE void ek_widen_u8(int32_t *result, uint8_t *x, int32_t *spare, int32_t count) {
    ek_widen_i8(result, (int8_t *)x, spare, count);
    __bang_band_scalar(result, result, 0xff, count);
}

EK_INLINE void ek_widen_bool(int32_t *result, uint8_t *x, int32_t *spare, int32_t count) {
    ek_widen_i8(result, (int8_t *)x, spare, count);
    ek_is_not_zero(result, result, count);
}

EK_INLINE void ek_widen_f16(float *result, uint16_t *x, int32_t count) { __bang_half2float(result, (half *)x, count); }
EK_INLINE void ek_narrow_f16(uint16_t *result, float *x, int32_t count) { __bang_float2half_rn((half *)result, x, count); }

EK_INLINE void ek_round_f16(float *result, float *x, int32_t *spare, int32_t count) {
    ek_narrow_f16((uint16_t *)spare, x, count);
    ek_widen_f16(result, (uint16_t *)spare, count);
}

/* The vendor uses its instructions for bf16 only on later devices. A bf16 is the upper half of a float. */
EK_INLINE void ek_widen_bf16(float *result, uint16_t *x, int32_t count) {
    ek_fill(result, 0, count);
    ek_move_rows((uint16_t *)result + 1, x, 1, count, 2, 1);
}

EK_INLINE void ek_round_bf16(float *result, float *x, int32_t *nan, int32_t count) {
    int32_t *const bits = (int32_t *)result;
    __bang_srl((uint32_t *)bits, (uint32_t *)x, 16, count);
    __bang_band_scalar(bits, bits, 1, count);
    __bang_add_scalar(bits, bits, 0x7fff, count);
    __bang_add(bits, bits, (int32_t *)x, count);
    ek_ne(nan, x, x, count);
    __bang_mul_scalar(nan, nan, 0x7fc00000, count);
    ek_or(bits, bits, nan, count);
    __bang_band_scalar(bits, bits, -0x10000, count);
}

EK_INLINE void ek_narrow_bf16(uint16_t *result, float *x, int32_t *rounded, int32_t *spare, int32_t count) {
    ek_round_bf16((float *)rounded, x, spare, count);
    ek_move_rows(result, (uint16_t *)rounded + 1, 1, count, 1, 2);
}
