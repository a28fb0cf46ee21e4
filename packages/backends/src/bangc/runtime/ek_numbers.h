/* The scalar operations of a kernel, under the names that the C spelling gives them. */
#pragma once

#include <bang.h>
#include <math.h>
#include <stdint.h>

#define EK_INLINE __mlu_func__
#define EK_SELDOM __mlu_func__
#include "ek_scalar.h"

#define EK_FROM_LIBRARY(name)                                        \
    EK_INLINE float ek_##name##_f32(float x) { return name##f(x); } \
    EK_INLINE double ek_##name##_f64(double x) { return __builtin_##name(x); }
EK_FROM_LIBRARY(exp) EK_FROM_LIBRARY(exp2) EK_FROM_LIBRARY(expm1) EK_FROM_LIBRARY(log) EK_FROM_LIBRARY(log2)
EK_FROM_LIBRARY(log1p) EK_FROM_LIBRARY(sin) EK_FROM_LIBRARY(cos) EK_FROM_LIBRARY(tanh) EK_FROM_LIBRARY(erf)
EK_FROM_LIBRARY(lgamma)
EK_INLINE float ek_sigmoid_f32(float x) { return 1 / (1 + expf(-x)); }

template <typename To, typename From>
EK_INLINE To ek_same_bits(From x) {
    union { From from; To to; } both = {x};
    return both.to;
}

EK_INLINE float ek_from_bits_f32_f32(int64_t bits) { return ek_same_bits<float>((uint32_t)bits); }
EK_INLINE int64_t ek_to_bits_f32_f32(float x) { return ek_same_bits<uint32_t>(x); }
EK_INLINE double ek_from_bits_f64_f64(int64_t bits) { return ek_same_bits<double>(bits); }
EK_INLINE int64_t ek_to_bits_f64_f64(double x) { return ek_same_bits<int64_t>(x); }

/* A float of `width` bits. The code `top` is infinity, unless the type is `finite`, and what lies above it is NaN. */
EK_INLINE float ek_decode(int64_t code, int width, int mantissa, uint32_t top, bool finite) {
    const uint32_t sign = 1u << (width - 1), size = (uint32_t)code & (sign - 1), bias = (sign >> mantissa) / 2 - 1;
    uint32_t bits = (size << (23 - mantissa)) + ((127 - bias) << 23);
    if (size >= top) bits = size == top && !finite ? 0x7f800000 : 0x7fc00000;
    else if (size >> mantissa == 0 && bias < 127) {
        bits = ek_same_bits<uint32_t>((float)size * ek_same_bits<float>((128 - bias - mantissa) << 23));
    }
    return ek_same_bits<float>(bits | (code & sign ? 0x80000000 : 0));
}

/* Rounds to nearest, ties to even. What is too large saturates if the type is `finite`. */
EK_INLINE int64_t ek_encode(float x, int width, int mantissa, uint32_t top, bool finite) {
    const uint32_t bits = ek_same_bits<uint32_t>(x), size = bits & 0x7fffffff, sign = 1u << (width - 1);
    if (size > 0x7f800000) return sign - 1;
    const int exponent = size >> 23 ? (int)(size >> 23) : 1, least = 128 - (int)((sign >> mantissa) / 2 - 1);
    const int lost = (int)ek_min_i64(23 - mantissa + ek_max_i64(least - exponent, 0), 26);
    const uint32_t digits = size - ((uint32_t)(exponent - 1) << 23);
    const uint32_t nearest = (digits + (1u << (lost - 1)) - 1 + (digits >> lost & 1)) >> lost;
    return ek_min_i64((ek_max_i64(exponent - least, 0) << mantissa) + nearest, top - finite) | (bits >> 31 ? sign : 0);
}

#define EK_FORMAT(t, ...)                                                                         \
    EK_INLINE float ek_from_bits_##t##_f32(int64_t code) { return ek_decode(code, __VA_ARGS__); } \
    EK_INLINE int64_t ek_to_bits_##t##_f32(float x) { return ek_encode(x, __VA_ARGS__); }         \
    EK_INLINE float ek_rounded_##t##_f32(float x) { return ek_from_bits_##t##_f32(ek_to_bits_##t##_f32(x)); }
EK_FORMAT(bf16, 16, 7, 0x7f80, false)
EK_FORMAT(f16, 16, 10, 0x7c00, false)
EK_FORMAT(f8e5m2, 8, 2, 0x7c, false)
EK_FORMAT(f8e4m3, 8, 3, 0x7f, true)
