/*
 * Rows whose elements lie at the same offsets in each, as those of a convolution's operands do. What the offsets of a
 * vector allow is found out once for all rows. The includer defines EK_TYPE, the rows' type, and EK_STORED, its C type.
 */

#include "ek_rows.h"

#define EK_EACH_ROW(elements)                                                              \
    for (int64_t r = 0; r < count; r++) {                                                  \
        const EK_STORED *const row = rows[r];                                              \
        if (widens) ek_store_f32((float *)result + r * stride + at, elements);             \
        else EK_JOIN(ek_store_, EK_TYPE)((EK_STORED *)result + r * stride + at, elements); \
    }

EK_DEFINE(EK_GATHER_ROWS, rows) {
    for (int64_t at = 0; at < length; at += EK_LANES) {
        const vbool mask = ek_first_lanes(length - at) & (ek_load_i32(live + at) != 0);
        const vi64 wide = ek_load_i64(offsets + at);
        int64_t first, span;
        if (!ek_any_lanes_vbool(mask)) {
            EK_EACH_ROW(ek_splat_vf32(0))
        } else if (ek_window_vi64(wide, mask, &first, &span)) {
            const int skipped = __builtin_ctz(ek_lane_bits(mask));
            const vi32 from = mask & (ek_vi32_from_vi64(wide) - (int32_t)first);
            const vbool low = ek_first_lanes(span), high = ek_first_lanes(span - EK_LANES);
            if (ek_all_lanes_vbool(~mask | (from == ek_iota() - skipped))) EK_EACH_ROW(load_row_masked(row + first - skipped, mask))
            else EK_EACH_ROW((vf32)(mask & (vi32)ek_shuffle_vf32(load_row_masked(row + first, low), load_row_masked(row + first + EK_LANES, high), from)))
        } else {
            int64_t some[EK_LANES];
            ek_store_i64(some, ek_select_vi64(mask, wide, ek_splat_vi64(offsets[at + __builtin_ctz(ek_lane_bits(mask))])));
            EK_EACH_ROW((vf32)(mask & (vi32)EK_GATHER_LISTED(EK_TYPE, EK_STORED, row, some)))
        }
    }
}
