/* Transposition through registers. It moves bits, so it serves every type of 32. */

#include "ek_kernel.h"

enum { LONGEST = 256 };

/* A few rows of the result are finished at a time, so that the processor can follow their streams. */
static void turn(float *result, int64_t stride, float *const *rows, int64_t at, int64_t count, int64_t length) {
    for (; at < length; at += EK_LANES, result += EK_LANES * stride) {
        int64_t first = 0;
        for (; at + EK_LANES <= length && first + EK_LANES <= count; first += EK_LANES) {
            vf32 block[EK_LANES];
            EK_UNROLL EK_EACH_LANE block[lane] = ek_load_f32(rows[first + lane] + at);
            ek_transpose_block(block);
            EK_UNROLL EK_EACH_LANE ek_store_f32(result + lane * stride + first, block[lane]);
        }
        for (; first < count; first += EK_LANES) {
            const vbool along = ek_first_lanes(ek_min_i64(length - at, EK_LANES));
            const vbool across = ek_first_lanes(ek_min_i64(count - first, EK_LANES));
            vf32 block[EK_LANES];
            EK_EACH_LANE block[lane] = ek_load_masked_f32(rows[ek_min_i64(first + lane, count - 1)] + at, along);
            ek_transpose_block(block);
            for (int lane = 0; lane < EK_LANES && at + lane < length; lane++) {
                ek_store_masked_f32(result + lane * stride + first, block[lane], across);
            }
        }
    }
}

/* Rows that start inside a vector are written one by one, since each store then shares a line with the next. */
void ek_transpose_f32(float *result, int64_t stride, float *const *rows, int64_t count, int64_t length) {
    if (stride % EK_LANES == 0 || count > LONGEST) return turn(result, stride, rows, 0, count, length);
    for (int64_t at = 0; at < length; at += EK_LANES) {
        vf32 staged[EK_LANES][LONGEST / EK_LANES + 1];
        const int64_t stop = ek_min_i64(at + EK_LANES, length);
        turn((float *)staged, LONGEST + EK_LANES, rows, at, count, stop);
        for (int64_t row = at; row < stop; row++) {
            __builtin_memcpy(result + row * stride, staged[row - at], (uint64_t)count * sizeof(float));
        }
    }
}
