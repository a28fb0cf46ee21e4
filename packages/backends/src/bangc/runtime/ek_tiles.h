/* All that an operator's file includes, and the operations that run across a tile's lanes. */
#pragma once

#include <cnrt.h>

#include "ek_device.h"
#include "ek_maps.h"

static inline cnrtDim3_t ek_tasks_of(const ek_launch_plan *plan) { return cnrtDim3_t{plan->tasks, 1, 1}; }
static inline cnrtFunctionType_t ek_type_of(const ek_launch_plan *plan) {
    return plan->clustered ? cnrtFuncTypeUnion1 : cnrtFuncTypeBlock;
}

enum ek_combiner { ek_sum, ek_prod, ek_max, ek_min };

EK_INLINE void ek_extreme(bool largest, float *result, float *a, float *b, int32_t count) {
    if (largest) __bang_maximum(result, a, b, count);
    else __bang_minimum(result, a, b, count);
}

EK_INLINE void ek_extreme(bool largest, int32_t *result, int32_t *a, int32_t *b, int32_t count) {
    if (largest) __bang_maxequal(result, a, b, count);
    else __bang_minequal(result, a, b, count);
}

template <ek_combiner op, typename T>
EK_INLINE void ek_combine(T *result, T *a, T *b, int32_t count) {
    if (op == ek_sum) __bang_add(result, a, b, count);
    else if (op == ek_prod) __bang_mul(result, a, b, count);
    else ek_extreme(op == ek_max, result, a, b, count);
}

/* Combines along the middle one of three axes, by folding its upper half onto its lower. */
template <ek_combiner op, typename T, typename Value>
EK_INLINE void ek_fold(T *result, T *lower, T *upper, T *source, int64_t outer, int64_t length, int64_t inner, Value identity) {
    if (length == 0) ek_fill(result, identity, ek_padded(outer * inner));
    if (length == 1) ek_move(result, source, outer * inner);
    for (int64_t kept; length > 1; length = kept, source = result) {
        kept = (length + 1) / 2;
        const int32_t count = ek_padded(outer * kept * inner);
        if (outer == 1 && 2 * count == length * inner) {
            ek_combine<op>(result, source, source + count, count);
            continue;
        }
        if (length % 2 != 0) ek_fill(upper, identity, count);
        ek_move_rows(lower, source, kept * inner, outer, kept * inner, length * inner);
        ek_move_rows(upper, source + kept * inner, (length - kept) * inner, outer, kept * inner, length * inner);
        ek_combine<op>(result, lower, upper, count);
    }
}

/* The running results along the middle one of three axes. Each step combines a tile with itself, moved twice as far. */
template <ek_combiner op, typename T, typename Value>
EK_INLINE void ek_scan(T *result, T *moved, T *source, int64_t outer, int64_t length, int64_t inner, Value identity, bool reverse) {
    const int64_t row = length * inner;
    const int32_t count = ek_padded(outer * row);
    ek_move(result, source, outer * row);
    for (int64_t by = inner; by < row; by *= 2) {
        ek_fill(moved, identity, count);
        ek_move_rows(moved + (reverse ? 0 : by), result + (reverse ? by : 0), row - by, outer, row, row);
        ek_combine<op>(result, result, moved, count);
    }
}

/* The tile itself if it has the padded shape, and else a copy of it among zeros. */
EK_INLINE float *ek_padded_rows(float *spare, float *tile, int64_t rows, int64_t length, int64_t padded_rows, int64_t padded_length) {
    if (rows == padded_rows && length == padded_length) return tile;
    ek_fill(spare, 0, ek_padded(padded_rows * padded_length));
    ek_move_rows(spare, tile, length, rows, padded_length, length);
    return spare;
}

/* A product on the matrix unit: a convolution of 1 by 1, whose filters are the rows of `right`. */
EK_INLINE void ek_multiply(float *result, float *left, float *right, int64_t height, int64_t depth, int64_t width,
                           float *padded_left, float *padded_right, float *filters, float *wide, float *weights) {
    if (height * depth * width == 0) return ek_fill(result, 0, ek_padded(height * width));
    const int32_t unit = EK_ALIGNMENT / sizeof(float), channels = (int32_t)((depth + unit - 1) / unit * unit);
    const int32_t columns = (int32_t)((width + EK_MATRIX_COLUMNS - 1) / EK_MATRIX_COLUMNS * EK_MATRIX_COLUMNS);
    left = ek_padded_rows(padded_left, left, height, depth, height, channels);
    right = ek_padded_rows(padded_right, right, width, depth, columns, channels);
    __bang_reshape_filter(filters, right, columns, 1, 1, channels);
    __memcpy(weights, filters, columns * channels * (int32_t)sizeof(float), NRAM2WRAM);
    __bang_conv(columns == width ? result : wide, left, weights, channels, (int32_t)height, 1, 1, 1, 1, 1, columns);
    if (columns != width) ek_move_rows(result, wide, width, height, width, columns);
}

/* The positions of the keys, smallest first and stably, by merging ever longer runs. */
template <typename Position, typename Key>
EK_INLINE void ek_sort(Position *order, Position *spare, const Key *keys, int64_t count) {
    for (int64_t at = 0; at < count; at++) order[at] = (Position)at;
    for (int64_t run = 1; run < count; run *= 2) {
        for (int64_t at = 0; at < count; at++) spare[at] = order[at];
        for (int64_t first = 0; first + run < count; first += 2 * run) {
            const int64_t middle = first + run, stop = ek_min_i64(middle + run, count);
            for (int64_t early = first, late = middle, at = first; early < middle; at++) {
                order[at] = late < stop && keys[spare[late]] < keys[spare[early]] ? spare[late++] : spare[early++];
            }
        }
    }
}
