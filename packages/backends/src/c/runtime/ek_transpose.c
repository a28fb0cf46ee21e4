/* Transposition through registers. It moves bits, so it serves every type of 32. */

#define EK_TYPE f32
#define EK_STORED float
#include "ek_rows.h"

void ek_transpose_f32(float *result, int64_t stride, float *const *rows, int64_t count, int64_t length) {
    for (int64_t at = 0; at < count; at += EK_LANES) turn_rows(result + at, stride, rows + at, count - at, length);
}
