/*
 * The part of BANG C that Einkorn prints, emulated on the host. Tasks run one after another.
 *
 * An instruction that breaks a rule of capacity, alignment, address space or synchronisation ends its launch, and
 * cnrtGetLastError reports it. Scalar reads and writes are not checked, but what they should not read holds NaN.
 */
#pragma once

#include <stdint.h>

#include "cnrt.h"

#define __mlu_global__ static
#define __mlu_func__ static inline __attribute__((unused))
#define __nram__ static __attribute__((aligned(4096), unused))
#define __wram__ __nram__

struct half { uint16_t bits; };
enum mluMemcpyDirection_t { GDRAM2NRAM, NRAM2GDRAM, NRAM2NRAM, NRAM2WRAM };
extern int32_t taskId, taskDim;

namespace ek_emulator {
struct Span { uint8_t *start; size_t bytes; };
void launch(const char *name, cnrtDim3_t tasks, cnrtFunctionType_t type, Span nram, Span wram, void (*task)(void *), void *state);

template <typename Task>
void launch(const char *name, cnrtDim3_t tasks, cnrtFunctionType_t type, Span nram, Span wram, Task task) {
    launch(name, tasks, type, nram, wram, [](void *state) { (*(Task *)state)(); }, &task);
}
}  // namespace ek_emulator

#define EK_LAUNCH(kernel, plan, ...)                                                             \
    ek_emulator::launch(#kernel, ek_tasks_of(plan), ek_type_of(plan), {ek_nram, sizeof ek_nram}, \
                        {ek_wram, sizeof ek_wram}, [&] { kernel(__VA_ARGS__); })

/* `more` is the number of segments less one. */
void __memcpy(void *to, const void *from, int32_t bytes, mluMemcpyDirection_t way);
void __memcpy(void *to, const void *from, int32_t bytes, mluMemcpyDirection_t way, int32_t to_stride, int32_t from_stride, int32_t more);
void __memcpy_async(void *to, const void *from, int32_t bytes, mluMemcpyDirection_t way, int32_t to_stride, int32_t from_stride, int32_t more);
void __sync();
void __sync_compute();

/* The elementwise instructions, each with what it computes from `a` and `b`. Integers wrap. */
#define EMULATED_ON_TWO(X, T)                                                                               \
    X(T, __bang_add, a + b) X(T, __bang_sub, a - b) X(T, __bang_mul, a * b)                                 \
    X(T, __bang_eq, a == b) X(T, __bang_lt, a < b) X(T, __bang_le, a <= b)
#define EMULATED_WITH_SCALAR(X, T) X(T, __bang_add_scalar, a + b) X(T, __bang_sub_scalar, a - b) X(T, __bang_mul_scalar, a * b)
#define EMULATED_BINARY(X)                                                                                  \
    EMULATED_ON_TWO(X, float) EMULATED_ON_TWO(X, int32_t)                                                   \
    X(float, __bang_maximum, a != a || a > b ? a : b) X(float, __bang_minimum, a != a || a < b ? a : b)     \
    X(int32_t, __bang_maxequal, a > b ? a : b) X(int32_t, __bang_minequal, a < b ? a : b)                   \
    X(int8_t, __bang_band, a & b) X(int8_t, __bang_bor, a | b)
#define EMULATED_SCALAR(X)                                                                                  \
    EMULATED_WITH_SCALAR(X, float) EMULATED_WITH_SCALAR(X, int32_t)                                         \
    X(int32_t, __bang_eq_scalar, a == b) X(int32_t, __bang_ne_scalar, a != b)                               \
    X(int32_t, __bang_band_scalar, a & b) X(uint32_t, __bang_srl, a >> b)
#define EMULATED_UNARY(X)                                                                                   \
    X(float, float, __bang_abs, fabsf(a)) X(float, float, __bang_floor, floorf(a))                          \
    X(float, half, __bang_half2float, ek_from_bits_f16_f32(a.bits))                                         \
    X(half, float, __bang_float2half_rn, half{(uint16_t)ek_to_bits_f16_f32(a)})
/* These end in a binary point, which must be 0. */
#define EMULATED_FIXED(X)                                                                                   \
    X(float, int32_t, __bang_int322float_rn, (float)a) X(float, int8_t, __bang_int82float, (float)a)        \
    X(int32_t, float, __bang_float2int32_tz, (int32_t)ek_max_i64(ek_min_i64(ek_i64_from_f32(a), INT32_MAX), INT32_MIN))
/* The library's functions take their count first. */
#define EMULATED_FUNCTIONS(X)                                                                                   \
    X(exp, expf(a)) X(exp2, exp2f(a)) X(expm1, expm1f(a)) X(log, logf(a)) X(log2, log2f(a)) X(log1p, log1pf(a)) \
    X(sin, sinf(a)) X(cos, cosf(a)) X(tanh, tanhf(a)) X(erf, erff(a)) X(sqrt, sqrtf(a)) X(rsqrt, 1 / sqrtf(a))  \
    X(ceil, ceilf(a)) X(rint, rintf(a))
#define EMULATED_LIBRARY(X)                                                                                 \
    X(float, __cn_vector_div_f32_rn, a / b) X(float, __cn_vector_pow_f32, powf(a, b))                       \
    X(int32_t, __cn_vector_div_s32, (int32_t)ek_quot_i64(a, b))

#define SIGNATURE_BINARY(T, name) void name(T *result, const T *left, const T *right, int32_t count)
#define SIGNATURE_SCALAR(T, name) void name(T *result, const T *left, T b, int32_t count)
#define SIGNATURE_UNARY(To, From, name) void name(To *result, const From *source, int32_t count)
#define SIGNATURE_FIXED(To, From, name) void name(To *result, const From *source, int32_t count, int32_t point)
#define SIGNATURE_FUNCTION(name) void __cn_vector_##name##_f32(int32_t count, float *result, const float *source)
#define SIGNATURE_LIBRARY(T, name) void name(int32_t count, T *result, const T *left, const T *right)

#define DECLARE_BINARY(T, name, value) SIGNATURE_BINARY(T, name);
#define DECLARE_SCALAR(T, name, value) SIGNATURE_SCALAR(T, name);
#define DECLARE_UNARY(To, From, name, value) SIGNATURE_UNARY(To, From, name);
#define DECLARE_FIXED(To, From, name, value) SIGNATURE_FIXED(To, From, name);
#define DECLARE_FUNCTION(name, value) SIGNATURE_FUNCTION(name);
#define DECLARE_LIBRARY(T, name, value) SIGNATURE_LIBRARY(T, name);
EMULATED_BINARY(DECLARE_BINARY)
EMULATED_SCALAR(DECLARE_SCALAR)
EMULATED_UNARY(DECLARE_UNARY)
EMULATED_FIXED(DECLARE_FIXED)
EMULATED_FUNCTIONS(DECLARE_FUNCTION)
EMULATED_LIBRARY(DECLARE_LIBRARY)

void __bang_write_value(float *result, int32_t count, float value);
void __bang_write_value(int32_t *result, int32_t count, int32_t value);
void __bang_write_value(int8_t *result, int32_t count, int8_t value);
void __bang_transpose(float *result, const float *source, int32_t height, int32_t width);
void __bang_transpose(int32_t *result, const int32_t *source, int32_t height, int32_t width);
void __bang_atomic_reduce_add(float *tensor, const float *tile, int32_t count);
void __bang_atomic_reduce_add(int32_t *tensor, const int32_t *tile, int32_t count);
void __bang_atomic_add(int32_t *old, int32_t *element, int32_t term);
/* Only filters of 1 by 1 are emulated. */
void __bang_reshape_filter(float *result, const float *source, int32_t filters, int32_t height, int32_t width, int32_t channels);
void __bang_conv(float *result, const float *source, const float *weights, int32_t channels, int32_t height, int32_t width,
                 int32_t filter_height, int32_t filter_width, int32_t stride_x, int32_t stride_y, int32_t filters);
