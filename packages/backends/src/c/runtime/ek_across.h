/*
 * A right operand whose rows run across the summed axis, as in a row-major product.
 * The includer defines EK_TYPE, the rows' type, and EK_STORED, its C type.
 */

#include "ek_rows.h"

/* So many rows are read side by side, while as many again are fetched. */
enum { STREAMS = 8 };

EK_DEFINE(EK_PACK, across) {
    for (int64_t k = 0; k < count; k++) {
        const EK_STORED *const row = rows[k], *const ahead = rows[ek_min_i64(k + 4, count - 1)];
        float *panel = panels + (first + k) * EK_PANEL;
        int64_t at = 0;
        for (; at + EK_PANEL <= columns; at += EK_PANEL, panel += EK_PANEL * depth) {
            EK_UNROLL for (int v = 0; v < EK_PANEL; v += EK_LANES) {
                if (v % LINE == 0) __builtin_prefetch(ahead + at + v);
                ek_store_f32(panel + v, load_row(row + at + v));
            }
        }
        for (; at < columns; at += EK_LANES, panel += EK_LANES) {
            ek_store_f32(panel, load_row_masked(row + at, ek_first_lanes(columns - at)));
        }
    }
}

/* Adds `depth` rows, from column `at` on, to a block of the result. One vector wide, it stops at `length`. */
EK_INLINE void add_rows(int height, int vectors, float *result, int64_t stride, const float *factors,
                        EK_STORED *const *rows, EK_STORED *const *ahead, int64_t depth, int64_t at, int64_t length,
                        bool accumulate) {
    vf32 sums[EK_BLOCK_ROWS][EK_BLOCK_VECTORS];
    const vbool live = ek_first_lanes(ek_min_i64(length - at, EK_LANES));
    EK_UNROLL for (int r = 0; r < height; r++) {
        EK_UNROLL for (int v = 0; v < vectors; v++) {
            sums[r][v] = accumulate ? ek_load_f32(result + r * stride + at + v * EK_LANES) : ek_splat_vf32(0);
        }
    }
    for (int64_t k = 0; k < depth; k++) {
        vf32 right[EK_BLOCK_VECTORS];
        EK_UNROLL for (int v = 0; v < vectors; v++) {
            if (v * EK_LANES % LINE == 0) __builtin_prefetch(ahead[k] + at + v * EK_LANES);
            right[v] = vectors == 1 ? load_row_masked(rows[k] + at, live) : load_row(rows[k] + at + v * EK_LANES);
        }
        EK_UNROLL for (int r = 0; r < height; r++) {
            const vf32 factor = ek_splat_vf32(factors[r * STREAMS + k]);
            EK_UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = ek_fma(factor, right[v], sums[r][v]);
        }
    }
    EK_UNROLL for (int r = 0; r < height; r++) {
        EK_UNROLL for (int v = 0; v < vectors; v++) ek_store_f32(result + r * stride + at + v * EK_LANES, sums[r][v]);
    }
}

EK_INLINE void sweep(int height, float *result, int64_t stride, const float *factors, EK_STORED *const *rows,
                     EK_STORED *const *ahead, int64_t depth, int64_t length, bool accumulate) {
    int64_t at = 0;
    for (; at + EK_PANEL <= length; at += EK_PANEL) {
        add_rows(height, EK_BLOCK_VECTORS, result, stride, factors, rows, ahead, depth, at, length, accumulate);
    }
    for (; at < length; at += EK_LANES) {
        add_rows(height, 1, result, stride, factors, rows, ahead, depth, at, length, accumulate);
    }
}

EK_DEFINE(EK_DOT, across) {
    for (int64_t k = 0; k < count; k += STREAMS) {
        const int64_t depth = ek_min_i64(count - k, STREAMS);
        EK_STORED *const *const ahead = rows + ek_min_i64(k + STREAMS, count - depth);
        for (int64_t top = 0, taken; top < height; top += taken) {
            taken = ek_next_rows(height - top, EK_BLOCK_ROWS);
            float factors[EK_BLOCK_ROWS * STREAMS];
            for (int64_t r = 0; r < taken; r++) {
                const float *const from = left[top + r] + first + k;
                if (depth == STREAMS) __builtin_memcpy(factors + r * STREAMS, from, STREAMS * sizeof(float));
                else for (int64_t at = 0; at < depth; at++) factors[r * STREAMS + at] = from[at];
            }
            EK_WITH_ROWS(taken, sweep, result + top * stride, stride, factors, rows + k, ahead, depth, length,
                         accumulate || first + k > 0)
        }
    }
}
