/* Packs a right operand for the dot-product instructions: neighbours along the summed axis share a word of 32 bits. */

#define EK_TYPE f32
#define EK_STORED float
#include "ek_rows.h"

#ifndef EK_BYTE_BIAS
#define EK_BYTE_BIAS 0
#endif

EK_INLINE int32_t bias_of(int bytes) { return bytes == 1 ? (int32_t)(EK_BYTE_BIAS * 0x01010101u) : 0; }

EK_INLINE void pack_along(int bytes, float *panels, void *const *rows, int64_t first, int64_t count, int64_t depth) {
    const int64_t whole = depth * bytes / 4, words = (depth * bytes + 3) / 4;
    for (int64_t at = 0; at < count; at += EK_LANES) {
        const int64_t column = first + at;
        int32_t *const panel = (int32_t *)panels + column / EK_PANEL * EK_PANEL * words + column % EK_PANEL;
        turn_rows((float *)panel, EK_PANEL, (float *const *)rows + at, count - at, whole);
        for (int64_t lane = 0; whole < words && lane < ek_min_i64(count - at, EK_LANES); lane++) {
            panel[whole * EK_PANEL + lane] = ek_word((const char *)rows[at + lane] + 4 * whole, depth * bytes % 4);
        }
        for (int64_t k = 0; bias_of(bytes) && k < words; k++) {
            ek_store_i32(panel + k * EK_PANEL, ek_load_i32(panel + k * EK_PANEL) ^ bias_of(bytes));
        }
    }
}

EK_INLINE vi32 load_part(int bytes, const void *row, int64_t at, int64_t columns) {
    const uint8_t *const from = (const uint8_t *)row + at * bytes;
    if (at + EK_LANES <= columns) return bytes == 1 ? ek_load_u8(from) : ek_load_u16((const void *)from);
    const vbool live = ek_first_lanes(columns - at);
    return bytes == 1 ? ek_load_masked_u8(from, live) : ek_load_masked_u16((const void *)from, live);
}

/* `first` starts a word. */
EK_INLINE void pack_across(int bytes, float *panels, void *const *rows, int64_t first, int64_t count, int64_t columns, int64_t depth) {
    const int group = 4 / bytes;
    const int64_t words = (depth + group - 1) / group;
    for (int64_t k = 0; k < count; k += group) {
        int32_t *const start = (int32_t *)panels + (first + k) / group * EK_PANEL;
        for (int64_t at = 0; at < columns; at += EK_LANES) {
            vu32 word = {0};
            EK_UNROLL for (int part = 0; part < group; part++) {
                if (at * bytes % 64 == 0) __builtin_prefetch((const char *)rows[ek_min_i64(k + part + 8, count - 1)] + at * bytes);
                if (k + part < count) word |= (vu32)load_part(bytes, rows[k + part], at, columns) << (8 * bytes * part);
            }
            ek_store_i32(start + (at - at % EK_PANEL) * words + at % EK_PANEL, (vi32)word ^ bias_of(bytes));
        }
    }
}

#define EK_WORDS_OF(t, T)                                                                                   \
    EK_PACK(words_along, t, T) { pack_along(sizeof(T), panels, (void *const *)rows, first, count, depth); } \
    EK_PACK(words_across, t, T) { pack_across(sizeof(T), panels, (void *const *)rows, first, count, columns, depth); }
EK_WORDS_OF(bf16, uint16_t)
EK_WORDS_OF(i16, int16_t)
EK_WORDS_OF(i8, int8_t)
