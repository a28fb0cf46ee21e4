/*
 * A right operand whose rows run along the summed axis, as a linear layer's weights do.
 * The includer defines EK_TYPE, the rows' type, and EK_STORED, its C type.
 */

#include "ek_rows.h"

EK_DEFINE(EK_PACK, along) {
    (void)columns;
    for (int64_t at = 0; at < count; at += EK_LANES) {
        const int64_t column = first + at;
        float *const panel = panels + column / EK_PANEL * EK_PANEL * depth + column % EK_PANEL;
        turn_rows(panel, EK_PANEL, rows + at, count - at, depth);
    }
}

/* Inner products of up to three rows of the left with four of the right, while the next four are fetched. */
EK_INLINE void inner_products(int height, vf32 *totals, float *const *left, const EK_STORED *const *right,
                              const EK_STORED *const *ahead, int64_t length) {
    vf32 sums[3][4];
    EK_UNROLL for (int r = 0; r < height; r++) {
        EK_UNROLL for (int c = 0; c < 4; c++) sums[r][c] = ek_splat_vf32(0);
    }
#define EK_STEP(k, load_left, load_right)                                                        \
    EK_UNROLL for (int c = 0; c < 4; c++) {                                                      \
        const vf32 factor = load_right(right[c] + (k));                                          \
        EK_UNROLL for (int r = 0; r < height; r++) sums[r][c] = ek_fma(load_left(left[r] + (k)), factor, sums[r][c]); \
    }
    int64_t k = 0;
    for (; k + LINE <= length; k += LINE) {
        EK_UNROLL for (int c = 0; c < 4; c++) __builtin_prefetch(ahead[c] + k);
        EK_UNROLL for (int step = 0; step < LINE; step += EK_LANES) EK_STEP(k + step, ek_load_f32, load_row)
    }
    for (; k < length; k += EK_LANES) {
        const vbool live = ek_first_lanes(length - k);
#define EK_SOME_LEFT(at) ek_load_masked_f32(at, live)
#define EK_SOME_RIGHT(at) load_row_masked(at, live)
        EK_STEP(k, EK_SOME_LEFT, EK_SOME_RIGHT)
    }
    EK_UNROLL for (int r = 0; r < height; r++) totals[r] = ek_sum_four(sums[r][0], sums[r][1], sums[r][2], sums[r][3]);
}

EK_INLINE void add_products(int height, float *result, int64_t stride, float *const *left, const EK_STORED *const *right,
                            const EK_STORED *const *ahead, int64_t length, bool accumulate) {
    typedef float four __attribute__((vector_size(16)));
    vf32 totals[3];
    inner_products(height, totals, left, right, ahead, length);
    EK_UNROLL for (int r = 0; r < height; r++) {
        four total = {totals[r][0], totals[r][1], totals[r][2], totals[r][3]};
        if (accumulate) total += *(four *)(result + r * stride);
        *(four *)(result + r * stride) = total;
    }
}

EK_DEFINE(EK_DOT, along) {
    /* Short rows are fetched further ahead, since memory takes longer than four of them do. */
    const int64_t distance = length * (int64_t)sizeof(EK_STORED) <= 1024 ? 8 : 4;
    for (int64_t at = 0; at < count; at += 4) {
        const EK_STORED *right[4], *ahead[4];
        EK_UNROLL for (int c = 0; c < 4; c++) {
            right[c] = rows[ek_min_i64(at + c, count - 1)];
            ahead[c] = rows[ek_min_i64(at + c + distance, count - 1)];
        }
        for (int64_t top = 0, taken; top < height; top += taken) {
            taken = height - top == 4 ? 2 : ek_min_i64(height - top, 3);
            float *const corner = result + top * stride + first + at;
            if (taken == 1) add_products(1, corner, stride, left + top, right, ahead, length, accumulate);
            else if (taken == 2) add_products(2, corner, stride, left + top, right, ahead, length, accumulate);
            else add_products(3, corner, stride, left + top, right, ahead, length, accumulate);
        }
    }
}
