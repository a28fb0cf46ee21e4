/* The emulator's vector and matrix units. */

#include "checks.h"
#include "ek_numbers.h"

using namespace ek_emulator;

namespace {

template <typename T>
Operand operand(const T *start, int64_t count, Space space = NRAM) {
    return {start, count * (int64_t)sizeof(T), space};
}

void use(const char *instruction, Operand operand) {
    compute_on(instruction, operand);
    require_aligned(instruction, operand);
}

/* An elementwise instruction may write over a source, but only lane for lane. */
void use_source(const char *instruction, Operand result, Operand source) {
    use(instruction, source);
    const bool same = result.start == source.start && result.bytes == source.bytes;
    require(same || !overlap(result, source), instruction, "its result overlaps a source in part");
}

template <typename To, typename From, typename Function>
void map(const char *instruction, To *result, const From *left, const From *right, int32_t count, Function function) {
    use(instruction, operand(result, count));
    use_source(instruction, operand(result, count), operand(left, count));
    use_source(instruction, operand(result, count), operand(right, count));
    for (int32_t at = 0; at < count; at++) result[at] = function(left[at], right[at]);
}

template <typename T>
void fill(T *result, int32_t count, T value) {
    use("__bang_write_value", operand(result, count));
    for (int32_t at = 0; at < count; at++) result[at] = value;
}

/* Moves each run of `length` elements from a grid of `height` by `width` to its transposed place. */
template <typename T>
void turn(const char *instruction, T *result, const T *source, int64_t height, int64_t width, int64_t length) {
    const Operand to = operand(result, height * width * length), from = operand(source, height * width * length);
    compute_on(instruction, to);
    compute_on(instruction, from);
    require(!overlap(to, from), instruction, "its result overlaps its source");
    for (int64_t row = 0; row < height; row++) {
        for (int64_t column = 0; column < width; column++) {
            for (int64_t at = 0; at < length; at++) result[(column * height + row) * length + at] = source[(row * width + column) * length + at];
        }
    }
}

template <typename T>
void add_to_tensor(const char *instruction, T *tensor, const T *tile, int32_t count) {
    require(may_share_memory(), instruction, "tasks that share memory need a launch of type Union1");
    compute_on(instruction, operand(tensor, count, GDRAM));
    compute_on(instruction, operand(tile, count));
    for (int32_t at = 0; at < count; at++) tensor[at] += tile[at];
}

void require_filters(const char *instruction, int32_t filters, int32_t height, int32_t width, int32_t channels) {
    require(height == 1 && width == 1, instruction, "only filters of 1 by 1 are emulated");
    require(filters % EK_MATRIX_COLUMNS == 0, instruction, "its filters do not fill the matrix unit's columns");
    require(channels * sizeof(float) % EK_ALIGNMENT == 0, instruction, "its channels are not aligned");
}

}  // namespace

#define DEFINE_BINARY(T, name, value) SIGNATURE_BINARY(T, name) { map(#name, result, left, right, count, [](T a, T b) { return (T)(value); }); }
#define DEFINE_SCALAR(T, name, value) SIGNATURE_SCALAR(T, name) { map(#name, result, left, left, count, [b](T a, T) { return (T)(value); }); }
#define DEFINE_UNARY(To, From, name, value) \
    SIGNATURE_UNARY(To, From, name) { map(#name, result, source, source, count, [](From a, From) { return value; }); }
#define DEFINE_FIXED(To, From, name, value)                                            \
    SIGNATURE_FIXED(To, From, name) {                                                  \
        require(point == 0, #name, "only a binary point of 0 is emulated");            \
        map(#name, result, source, source, count, [](From a, From) { return value; }); \
    }
#define DEFINE_FUNCTION(name, value) \
    SIGNATURE_FUNCTION(name) { map(__func__, result, source, source, count, [](float a, float) { return value; }); }
#define DEFINE_LIBRARY(T, name, value) SIGNATURE_LIBRARY(T, name) { map(#name, result, left, right, count, [](T a, T b) { return value; }); }
EMULATED_BINARY(DEFINE_BINARY)
EMULATED_SCALAR(DEFINE_SCALAR)
EMULATED_UNARY(DEFINE_UNARY)
EMULATED_FIXED(DEFINE_FIXED)
EMULATED_FUNCTIONS(DEFINE_FUNCTION)
EMULATED_LIBRARY(DEFINE_LIBRARY)

void __bang_write_value(float *result, int32_t count, float value) { fill(result, count, value); }
void __bang_write_value(int32_t *result, int32_t count, int32_t value) { fill(result, count, value); }
void __bang_write_value(int8_t *result, int32_t count, int8_t value) { fill(result, count, value); }
void __bang_transpose(float *result, const float *source, int32_t height, int32_t width) { turn(__func__, result, source, height, width, 1); }
void __bang_transpose(int32_t *result, const int32_t *source, int32_t height, int32_t width) { turn(__func__, result, source, height, width, 1); }
void __bang_atomic_reduce_add(float *tensor, const float *tile, int32_t count) { add_to_tensor(__func__, tensor, tile, count); }
void __bang_atomic_reduce_add(int32_t *tensor, const int32_t *tile, int32_t count) { add_to_tensor(__func__, tensor, tile, count); }

void __bang_atomic_add(int32_t *old, int32_t *element, int32_t term) {
    compute_on(__func__, operand(old, 1));
    *old = term;
    add_to_tensor(__func__, element, old, 1);
    *old = *element - term;
}

/* Each column of the matrix unit has its own bank of WRAM, and the filters are dealt out to those in turn. */
void __bang_reshape_filter(float *result, const float *source, int32_t filters, int32_t height, int32_t width, int32_t channels) {
    require_filters(__func__, filters, height, width, channels);
    turn(__func__, result, source, filters / EK_MATRIX_COLUMNS, EK_MATRIX_COLUMNS, channels);
}

void __bang_conv(float *result, const float *source, const float *weights, int32_t channels, int32_t height, int32_t width,
                 int32_t filter_height, int32_t filter_width, int32_t stride_x, int32_t stride_y, int32_t filters) {
    const int64_t points = (int64_t)height * width;
    require_filters(__func__, filters, filter_height, filter_width, channels);
    require(stride_x == 1 && stride_y == 1, __func__, "only strides of 1 are emulated");
    use(__func__, operand(result, points * filters));
    use(__func__, operand(source, points * channels));
    use(__func__, operand(weights, (int64_t)filters * channels, WRAM));
    require(!overlap(operand(result, points * filters), operand(source, points * channels)), __func__, "its result overlaps its source");
    for (int64_t point = 0; point < points; point++) {
        for (int64_t filter = 0; filter < filters; filter++) {
            const int64_t place = filter % EK_MATRIX_COLUMNS * (filters / EK_MATRIX_COLUMNS) + filter / EK_MATRIX_COLUMNS;
            float sum = 0;
            for (int64_t at = 0; at < channels; at++) sum += source[point * channels + at] * weights[place * channels + at];
            result[point * filters + filter] = sum;
        }
    }
}
