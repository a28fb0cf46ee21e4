/*
 * Rows whose elements lie at the same offsets in each, as those of a convolution's operands do. What the offsets of a
 * vector allow is found out once for all rows. The includer defines EK_TYPE, the rows' type, and EK_STORED, its C type.
 */

#include "ek_rows.h"

enum { MOST_RUNS = 3 };

/* Stores `elements` for each row, with `row` its start and `inside` the lanes that may be read there. */
#define EK_EACH_ROW(elements)                                                                       \
    for (int64_t r = 0; r < count; r++) {                                                           \
        const EK_STORED *const row = rows[r];                                                       \
        vbool inside = mask;                                                                        \
        if (edges > 0) inside &= ek_inside_vi32(first_edge + (int32_t)limits[4 * r], limits[4 * r + 1]);      \
        if (edges > 1) inside &= ek_inside_vi32(second_edge + (int32_t)limits[4 * r + 2], limits[4 * r + 3]); \
        if (widens) ek_store_f32((float *)result + r * stride + at, elements);                      \
        else EK_JOIN(ek_store_, EK_TYPE)((EK_STORED *)result + r * stride + at, elements);          \
    }
#define EK_LISTED(t, row, list) EK_GATHER_LISTED(t, EK_STORED, row, list)
#define EK_RUN(run) (vi32)load_row_masked(row + starts[run], inside & in_run[run])

/* Cuts the lanes into runs of neighbours. Each has its lanes, and the offset that lane 0 would have in it. */
EK_INLINE int find_runs(const int64_t *offsets, vbool mask, int64_t *starts, vbool *in_run) {
    const vi64 shifted = ek_sub_vi64(ek_load_i64(offsets), ek_vi64_from_vi32(ek_iota()));
    int runs = 0;
    for (; ek_any_lanes_vbool(mask) && runs < MOST_RUNS; runs++) {
        const int lane = __builtin_ctz(ek_lane_bits(mask));
        starts[runs] = offsets[lane] - lane;
        in_run[runs] = mask & ek_eq_vi64(shifted, ek_splat_vi64(starts[runs]));
        mask &= ~in_run[runs];
    }
    return ek_any_lanes_vbool(mask) ? MOST_RUNS + 1 : runs;
}

EK_DEFINE(EK_GATHER_ROWS, rows) {
    for (int64_t at = 0; at < length; at += EK_LANES) {
        const vbool mask = ek_first_lanes(length - at) & (ek_load_i32(lanes + at) != 0);
        const vi32 first_edge = ek_load_i32(lanes + (edges > 0) * stride + at), second_edge = ek_load_i32(lanes + edges * stride + at);
        const vi64 wide = ek_load_i64(offsets + at), twice = ek_vi64_from_vi32(2 * ek_iota());
        int64_t starts[MOST_RUNS] = {0};
        vbool in_run[MOST_RUNS] = {{0}};
        const int runs = find_runs(offsets + at, mask, starts, in_run);
        if (runs <= 1) {
            EK_EACH_ROW((vf32)EK_RUN(0))
        } else if (runs <= MOST_RUNS) {
            EK_EACH_ROW((vf32)(EK_RUN(0) | EK_RUN(1) | EK_RUN(2)))
        } else if (ek_all_lanes_vbool(~mask | ek_eq_vi64(ek_sub_vi64(wide, twice), ek_splat_vi64(offsets[at])))) {
            EK_EACH_ROW(EK_JOIN(ek_load_strided_masked_, EK_TYPE)(row + offsets[at], 2, inside))
        } else if (edges == 0 && ek_all_lanes_vbool(mask)) {
            int64_t list[EK_LANES];
            ek_store_i64(list, wide);
            EK_EACH_ROW(EK_LISTED(EK_TYPE, row, list))
        } else {
            EK_EACH_ROW(EK_JOIN(ek_gather_far_, EK_TYPE)(row, wide, inside))
        }
    }
}
