/* All that an operator's file includes: the vector layer, the call, and the routines. */
#pragma once

#include "ek_call.h"
#include "ek_math.h"

/* A packed right operand is panels of this many columns, each stored row after row. */
#define EK_PANEL (EK_BLOCK_VECTORS * EK_LANES)

/* Operands are tables of pointers to rows. A result's rows are `stride` apart, and padded to whole vectors. */
#define EK_DOT_PACKED(way, t, T)                                                                             \
    void ek_dot_##way##_##t(void *result, int64_t stride, T *const *left, const void *panels, int64_t height, \
                            int64_t columns, int64_t depth, bool accumulate)
EK_DOT_PACKED(packed, f32, float);

/* `rows` are those from `first` on of the right operand. They run along the summed axis, or across it. */
#define EK_PACK(way, t, T) \
    void ek_pack_##way##_##t(float *panels, T *const *rows, int64_t first, int64_t count, int64_t columns, int64_t depth)
#define EK_DOT(way, t, T)                                                                                  \
    void ek_dot_##way##_##t(float *result, int64_t stride, float *const *left, T *const *rows, int64_t first, \
                            int64_t count, int64_t height, int64_t length, bool accumulate)
/* A row of the result is in runs of EK_PANEL elements, which start `run_stride` apart. */
#define EK_GATHER_ROWS(way, t, T)                                                                                   \
    void ek_gather_##way##_##t(void *result, int64_t stride, int64_t run_stride, T *const *rows, int64_t count,     \
                               int64_t length, const int64_t *offsets, const int32_t *lanes, int64_t lanes_stride,  \
                               int64_t edges, const int32_t *limits, bool widens)
#define EK_ROUTINES_FOR(t, T) \
    EK_PACK(along, t, T); EK_PACK(across, t, T); EK_DOT(along, t, T); EK_DOT(across, t, T); EK_GATHER_ROWS(rows, t, T);
EK_ROUTINES_FOR(f32, float)
EK_ROUTINES_FOR(bf16, uint16_t)
EK_ROUTINES_FOR(f16, uint16_t)

/* For the dot-product instructions, both operands keep their type. Integers have sums of i32. */
#define EK_WORD_ROUTINES_FOR(t, T) EK_PACK(words_along, t, T); EK_PACK(words_across, t, T); EK_DOT_PACKED(packed, t, T);
EK_WORD_ROUTINES_FOR(bf16, uint16_t)
EK_WORD_ROUTINES_FOR(i16, int16_t)
EK_WORD_ROUTINES_FOR(i8, int8_t)

/* Row j becomes column j of the result. */
void ek_transpose_f32(float *result, int64_t stride, float *const *rows, int64_t count, int64_t length);
#define ek_transpose_i32(result, stride, rows, count, length) \
    ek_transpose_f32((float *)(result), stride, (float *const *)(rows), count, length)

void ek_draw_f32(float *result, int64_t seed, int64_t first, int64_t count);

/* The positions of the `ranks` smallest keys, the first of equals first. 
   `order` has room for twice `count`, and `keys` is padded to whole vectors. */
void ek_sort_i32(int64_t *order, int64_t ranks, const int32_t *keys, int64_t count);
void ek_sort_i64(int64_t *order, int64_t ranks, const int64_t *keys, int64_t count);

/* Calls `run` with the number of rows as a constant, so that its loops unroll and its sums stay in registers. */
#define EK_WITH_ROWS(rows, run, ...)                   \
    switch (rows) {                                    \
        case 1: run(1, __VA_ARGS__); break;            \
        case 2: run(2, __VA_ARGS__); break;            \
        case 3: run(3, __VA_ARGS__); break;            \
        case 4: run(4, __VA_ARGS__); break;            \
        case 5: run(5, __VA_ARGS__); break;            \
        default: run(EK_BLOCK_ROWS, __VA_ARGS__); break; \
    }

/* How many rows to take next. The last two blocks share what is left, since a very low block wastes the registers. */
EK_INLINE int ek_next_rows(int64_t left, int most) {
    return (int)(left <= most ? left : left < 2 * most - 2 ? (left + 1) / 2 : most);
}
