/*
 * The product with a packed right operand. A few rows of the left stay in the first cache while all panels pass.
 * The includer defines EK_TYPE, both operands' type, and EK_STORED, its C type. Each lane of a panel is a word of 32
 * bits, which holds as many neighbours along the summed axis as fit.
 */

#include "ek_rows.h"

#define ek_dot_words_f32(sums, left, right) ek_fma((vf32)(left), (vf32)(right), sums)
#define dot_words EK_JOIN(ek_dot_words_, EK_TYPE)
#ifndef EK_BYTE_BIAS
#define EK_BYTE_BIAS 0
#endif

enum { GROUP = 4 / sizeof(EK_STORED), BIAS = GROUP == 4 ? EK_BYTE_BIAS : 0 };
/* Sums are of f32 or of i32. */
typedef __typeof__(load_row(0)) sum;

EK_INLINE vi32 spread_word(const EK_STORED *at, int64_t count) { return ek_splat_vi32(ek_word(at, count * (int64_t)sizeof *at)); }

EK_INLINE void add_word(int rows, int vectors, sum sums[][EK_BLOCK_VECTORS], const EK_STORED *const *row, int64_t k,
                        int64_t count, const int32_t *panel) {
    vi32 right[EK_BLOCK_VECTORS];
    EK_UNROLL for (int v = 0; v < vectors; v++) right[v] = ek_load_i32(panel + v * EK_LANES);
    EK_UNROLL for (int r = 0; r < rows; r++) {
        const vi32 factor = spread_word(row[r] + k, count);
        EK_UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = dot_words(sums[r][v], factor, right[v]);
    }
}

EK_INLINE void block(int rows, int vectors, int32_t *result, int64_t stride, EK_STORED *const *left, const int32_t *starts,
                     const int32_t *panel, int64_t depth, bool accumulate) {
    sum sums[EK_BLOCK_ROWS][EK_BLOCK_VECTORS];
    const EK_STORED *row[EK_BLOCK_ROWS];
    EK_UNROLL for (int r = 0; r < rows; r++) {
        row[r] = left[r];
        EK_UNROLL for (int v = 0; v < vectors; v++) {
            sums[r][v] = (sum)ek_splat_vi32(BIAS ? starts[r] : 0);
            if (v * EK_LANES % 16 == 0) __builtin_prefetch(result + r * stride + v * EK_LANES, 1);
        }
    }
    const int64_t words = depth / GROUP;
    if (depth % GROUP != 0) add_word(rows, vectors, sums, row, words * GROUP, depth % GROUP, panel + words * EK_PANEL);
    _Pragma("GCC unroll 2") for (int64_t k = 0; k < words; k++, panel += EK_PANEL) {
        add_word(rows, vectors, sums, row, k * GROUP, GROUP, panel);
    }
    EK_UNROLL for (int r = 0; r < rows; r++) {
        EK_UNROLL for (int v = 0; v < vectors; v++) {
            int32_t *const at = result + r * stride + v * EK_LANES;
            ek_store_i32(at, (vi32)(accumulate ? sums[r][v] + (sum)ek_load_i32(at) : sums[r][v]));
        }
    }
}

/* What the bias of the packed bytes adds to each sum of a row. */
static int32_t excess(const EK_STORED *row, int64_t depth) {
    sum sums = {0};
    int64_t k = 0, rest = 0;
    for (; k + GROUP * EK_LANES <= depth; k += GROUP * EK_LANES) {
        sums = dot_words(sums, ek_load_i32((const void *)(row + k)), ek_splat_vi32(0x01010101));
    }
    for (; k < depth; k++) rest += (int64_t)row[k];
    return (int32_t)((ek_sum_lanes_vi32((vi32)sums) + rest) * BIAS);
}

EK_INLINE void strip(int rows, int32_t *result, int64_t stride, EK_STORED *const *left, const int32_t *panels, int64_t columns,
                     int64_t depth, bool accumulate) {
    const int64_t words = (depth + GROUP - 1) / GROUP;
    int32_t starts[EK_BLOCK_ROWS];
    for (int r = 0; BIAS && r < rows; r++) starts[r] = -excess(left[r], depth);
    int64_t at = 0;
    for (; at + EK_PANEL - EK_LANES < columns; at += EK_PANEL) {
        block(rows, EK_BLOCK_VECTORS, result + at, stride, left, starts, panels + at * words, depth, accumulate);
    }
    const int32_t *const panel = panels + at * words;
    if (EK_BLOCK_VECTORS > 3 && at + 2 * EK_LANES < columns) block(rows, 3, result + at, stride, left, starts, panel, depth, accumulate);
    else if (EK_BLOCK_VECTORS > 2 && at + EK_LANES < columns) block(rows, 2, result + at, stride, left, starts, panel, depth, accumulate);
    else if (at < columns) block(rows, 1, result + at, stride, left, starts, panel, depth, accumulate);
}

EK_DEFINE(EK_DOT_PACKED, packed) {
    for (int64_t top = 0, rows; top < height; top += rows) {
        rows = ek_next_rows(height - top, EK_BLOCK_ROWS);
        EK_WITH_ROWS(rows, strip, (int32_t *)result + top * stride, stride, left + top, panels, columns, depth, accumulate)
    }
}
