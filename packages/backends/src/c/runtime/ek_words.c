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

/* The words of `parts` rows from column `at` on. Unless they are `whole`, only lanes that are `live` are read. */
EK_INLINE vi32 interleaved(int bytes, int parts, const uint8_t *const *rows, int64_t at, bool whole, vbool live) {
    vu32 word = {0};
    EK_UNROLL for (int part = 0; part < 4 / bytes; part++) {
        if (part >= parts) break;
        const void *const from = rows[part] + at * bytes;
        const vi32 some = whole ? bytes == 1 ? ek_load_u8(from) : ek_load_u16(from)
                                : bytes == 1 ? ek_load_masked_u8(from, live) : ek_load_masked_u16(from, live);
        word |= (vu32)some << (8 * bytes * part);
    }
    return (vi32)word ^ bias_of(bytes);
}

/* `first` starts a word. */
EK_INLINE void pack_across(int bytes, float *panels, void *const *rows, int64_t first, int64_t count, int64_t columns, int64_t depth) {
    const int group = 4 / bytes;
    const int64_t words = (depth + group - 1) / group;
    for (int64_t k = 0; k < count; k += group) {
        const uint8_t *row[4], *ahead[4];
        EK_UNROLL for (int part = 0; part < group; part++) {
            row[part] = rows[ek_min_i64(k + part, count - 1)];
            ahead[part] = rows[ek_min_i64(k + part + 2 * group, count - 1)];
        }
        int32_t *const start = (int32_t *)panels + (first + k) / group * EK_PANEL;
        int64_t at = 0;
        for (; k + group <= count && at + EK_PANEL <= columns; at += EK_PANEL) {
            EK_UNROLL for (int v = 0; v < EK_PANEL; v += EK_LANES) {
                EK_UNROLL for (int part = 0; part < group; part++) {
                    if (v * bytes % 64 == 0) __builtin_prefetch(ahead[part] + (at + v) * bytes);
                }
                ek_store_i32(start + at * words + v, interleaved(bytes, group, row, at + v, true, (vbool){0}));
            }
        }
        for (; at < columns; at += EK_LANES) {
            const vi32 last = interleaved(bytes, (int)ek_min_i64(count - k, group), row, at, false, ek_first_lanes(columns - at));
            ek_store_i32(start + (at - at % EK_PANEL) * words + at % EK_PANEL, last);
        }
    }
}

#define EK_WORDS_OF(t, T)                                                                                   \
    EK_PACK(words_along, t, T) { pack_along(sizeof(T), panels, (void *const *)rows, first, count, depth); } \
    EK_PACK(words_across, t, T) { pack_across(sizeof(T), panels, (void *const *)rows, first, count, columns, depth); }
EK_WORDS_OF(bf16, uint16_t)
EK_WORDS_OF(i16, int16_t)
EK_WORDS_OF(i8, int8_t)
