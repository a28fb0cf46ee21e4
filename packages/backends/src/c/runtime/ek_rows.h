/* Reading rows of the type EK_TYPE, whose C type is EK_STORED, as vectors of f32. */
#pragma once

#include "ek_kernel.h"

#define EK_JOINED(a, b) a##b
#define EK_JOIN(a, b) EK_JOINED(a, b)
#define EK_EXPANDED(routine, way, t) routine(way, t, EK_STORED)
#define EK_DEFINE(routine, way) EK_EXPANDED(routine, way, EK_TYPE)
#define load_row EK_JOIN(ek_load_, EK_TYPE)
#define load_row_masked EK_JOIN(ek_load_masked_, EK_TYPE)

/* The elements of a cache line. */
enum { LINE = 64 / sizeof(EK_STORED) };

/* Turns the first EK_LANES of `count` rows into columns. If there are fewer, the last is repeated. */
EK_INLINE void turn_rows(float *result, int64_t stride, EK_STORED *const *rows, int64_t count, int64_t length) {
    const EK_STORED *row[EK_LANES], *ahead[EK_LANES];
    EK_EACH_LANE {
        row[lane] = rows[ek_min_i64(lane, count - 1)];
        ahead[lane] = rows[ek_min_i64(lane + EK_LANES, count - 1)];
    }
    vf32 block[EK_LANES];
    int64_t at = 0;
    for (; at + EK_LANES <= length; at += EK_LANES) {
        if (at % LINE == 0) {
            EK_UNROLL EK_EACH_LANE __builtin_prefetch(ahead[lane] + at);
        }
        EK_UNROLL EK_EACH_LANE block[lane] = (vf32)load_row(row[lane] + at);
        ek_transpose_block(block);
        EK_UNROLL EK_EACH_LANE ek_store_f32(result + (at + lane) * stride, block[lane]);
    }
    if (at == length) return;
    vf32 last[EK_LANES];
    EK_EACH_LANE last[lane] = (vf32)load_row_masked(row[lane] + at, ek_first_lanes(length - at));
    ek_transpose_block(last);
    for (int lane = 0; at + lane < length; lane++) ek_store_f32(result + (at + lane) * stride, last[lane]);
}

/* Up to four bytes as a word, filled with zeros. */
EK_INLINE int32_t ek_word(const void *at, int64_t bytes) {
    uint32_t word = 0;
    if (bytes == 4) __builtin_memcpy(&word, at, 4);
    else for (int byte = 0; byte < 3; byte++) word |= byte < bytes ? (uint32_t)((const uint8_t *)at)[byte] << 8 * byte : 0;
    return (int32_t)word;
}
