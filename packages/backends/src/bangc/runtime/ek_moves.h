/* Copies between the device's main memory and NRAM, and within NRAM. Lengths and strides count elements. */
#pragma once

#include "ek_mlu.h"
#include "ek_numbers.h"

/* Vector instructions take whole multiples of the alignment, and no count of 0. */
EK_INLINE int32_t ek_padded(int64_t count) {
    return (int32_t)((ek_max_i64(count, 1) + EK_ALIGNMENT - 1) / EK_ALIGNMENT * EK_ALIGNMENT);
}

/* One instruction where the strides allow that, and else one for each row. */
template <mluMemcpyDirection_t way, bool waits, typename T>
EK_INLINE void ek_copy_rows(T *to, const T *from, int64_t length, int64_t rows, int64_t to_stride, int64_t from_stride) {
    if (length <= 0) return;
    if (to_stride == length && from_stride == length && rows > 1) length *= rows, rows = 1;
    const int64_t size = sizeof(T), farthest = INT32_MAX / size;
    const bool strided = to_stride >= length && to_stride <= farthest && from_stride >= 0 && from_stride <= farthest;
    for (int64_t row = 0, taken; row < rows; row += taken) {
        taken = strided ? ek_min_i64(rows - row, 65536) : 1;
        T *const target = to + row * to_stride;
        const T *const source = from + row * from_stride;
        const int32_t bytes = (int32_t)(length * size), more = (int32_t)(taken - 1);
        const int32_t to_step = more ? (int32_t)(to_stride * size) : bytes;
        const int32_t from_step = more ? (int32_t)(from_stride * size) : bytes;
        if (waits) __memcpy(target, source, bytes, way, to_step, from_step, more);
        else __memcpy_async(target, source, bytes, way, to_step, from_step, more);
    }
}

#define EK_COPY(name, way, waits)                                                                                     \
    template <typename T>                                                                                             \
    EK_INLINE void name(T *to, const T *from, int64_t length, int64_t rows, int64_t to_stride, int64_t from_stride) { \
        ek_copy_rows<way, waits>(to, from, length, rows, to_stride, from_stride);                                     \
    }
EK_COPY(ek_fetch, GDRAM2NRAM, true)
EK_COPY(ek_prefetch, GDRAM2NRAM, false)
EK_COPY(ek_put, NRAM2GDRAM, true)
EK_COPY(ek_move_rows, NRAM2NRAM, true)

template <typename T>
EK_INLINE void ek_add(T *tensor, T *tile, int64_t length) {
    if (length > 0) __bang_atomic_reduce_add(tensor, tile, (int32_t)length);
}

/* Two atomic sums of 32 bits. The first leaves the old low word in the tile, and that gives the carry. */
EK_INLINE void ek_add(int64_t *tensor, int64_t *tile, int64_t length) {
    for (int64_t at = 0; at < length; at++) {
        const int64_t term = tile[at];
        int32_t *const old = (int32_t *)(tile + at), *const words = (int32_t *)(tensor + at);
        __bang_atomic_add(old, words, (int32_t)term);
        const int32_t high = (int32_t)((term + (uint32_t)*old) >> 32);
        if (high != 0) __bang_atomic_add(old, words + 1, high);
        tile[at] = term;
    }
}

template <typename T>
EK_INLINE void ek_move(T *to, const T *from, int64_t count) {
    if (to != from) ek_move_rows(to, from, count, 1, count, count);
}

/* The instruction takes its element's type from the value. */
template <typename T, typename Value>
EK_INLINE void ek_fill(T *tile, Value value, int64_t count) {
    __bang_write_value(tile, (int32_t)count, (T)value);
}

EK_INLINE void ek_count(int32_t *tile, int64_t first, int64_t count) {
    for (int32_t at = 0; at < EK_ALIGNMENT; at++) tile[at] = (int32_t)(first + at);
    for (int32_t done = EK_ALIGNMENT; done < count; done *= 2) {
        __bang_add_scalar(tile + done, tile, done, (int32_t)ek_min_i64(done, count - done));
    }
}

template <typename T>
EK_INLINE void ek_repeat(T *result, const T *source, int64_t outer, int64_t times, int64_t inner) {
    for (int64_t at = 0; at < outer && times > 0; at++) {
        if (inner == 1 && times * sizeof(T) % EK_ALIGNMENT == 0) ek_fill(result + at * times, source[at], times);
        else ek_move_rows(result + at * times * inner, source + at * inner, inner, times, inner, 0);
    }
}

template <typename T>
EK_INLINE void ek_turn(T *result, T *source, int64_t outer, int64_t rows, int64_t columns) {
    if (rows == 1 || columns == 1) return ek_move(result, source, outer * rows * columns);
    for (int64_t at = 0; at < outer * rows * columns; at += rows * columns) {
        __bang_transpose(result + at, source + at, (int32_t)rows, (int32_t)columns);
    }
}
