/* The product with a packed right operand. A few rows of the left stay in the first cache while all panels pass. */

#include "ek_kernel.h"

EK_INLINE void block(int rows, int vectors, float *result, int64_t stride, float *const *left, const float *panel,
                     int64_t depth, bool accumulate) {
    vf32 sums[EK_BLOCK_ROWS][EK_BLOCK_VECTORS];
    const float *row[EK_BLOCK_ROWS];
    EK_UNROLL for (int r = 0; r < rows; r++) {
        row[r] = left[r];
        EK_UNROLL for (int v = 0; v < vectors; v++) {
            sums[r][v] = ek_splat_vf32(0);
            if (v * EK_LANES % 16 == 0) __builtin_prefetch(result + r * stride + v * EK_LANES, 1);
        }
    }
    _Pragma("GCC unroll 4") for (int64_t k = 0; k < depth; k++, panel += EK_PANEL) {
        vf32 right[EK_BLOCK_VECTORS];
        EK_UNROLL for (int v = 0; v < vectors; v++) right[v] = ek_load_f32(panel + v * EK_LANES);
        EK_UNROLL for (int r = 0; r < rows; r++) {
            const vf32 factor = ek_splat_vf32(row[r][k]);
            EK_UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = ek_fma(factor, right[v], sums[r][v]);
        }
    }
    EK_UNROLL for (int r = 0; r < rows; r++) {
        EK_UNROLL for (int v = 0; v < vectors; v++) {
            float *const at = result + r * stride + v * EK_LANES;
            ek_store_f32(at, accumulate ? sums[r][v] + ek_load_f32(at) : sums[r][v]);
        }
    }
}

EK_INLINE void strip(int rows, float *result, int64_t stride, float *const *left, const float *panels, int64_t columns,
                     int64_t depth, bool accumulate) {
    int64_t at = 0;
    for (; at + EK_PANEL - EK_LANES < columns; at += EK_PANEL) {
        block(rows, EK_BLOCK_VECTORS, result + at, stride, left, panels + at * depth, depth, accumulate);
    }
    const float *panel = panels + at * depth;
    if (EK_BLOCK_VECTORS > 2 && at + EK_LANES < columns) {
        block(rows, 2, result + at, stride, left, panel, depth, accumulate);
        at += 2 * EK_LANES;
        panel += 2 * EK_LANES;
    }
    if (at < columns) block(rows, 1, result + at, stride, left, panel, depth, accumulate);
}

void ek_dot_packed_f32(float *result, int64_t stride, float *const *left, const float *panels, int64_t height,
                       int64_t columns, int64_t depth, bool accumulate) {
    for (int64_t top = 0, rows; top < height; top += rows) {
        rows = ek_next_rows(height - top, EK_BLOCK_ROWS);
        EK_WITH_ROWS(rows, strip, result + top * stride, stride, left + top, panels, columns, depth, accumulate)
    }
}
