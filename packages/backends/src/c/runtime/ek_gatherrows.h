/*
 * Rows whose elements lie at the same offsets in each, as those of a convolution's operands do. What the offsets of a
 * vector allow is found out once for all rows. The includer defines EK_TYPE, the rows' type, and EK_STORED, its C type.
 */

#include "ek_rows.h"

enum { MOST_RUNS = 3, MOST_EDGES = 3 };

/* Stores `elements` for each row, with `row` its start and `inside` the lanes that may be read there. */
#define EK_EACH_ROW(elements)                                                                       \
    for (int64_t r = 0; r < count; r++) {                                                           \
        const EK_STORED *const row = rows[r];                                                       \
        const int32_t *const shift = limits + MOST_EDGES * (r + 1);                                 \
        vbool inside = mask;                                                                        \
        EK_UNROLL for (int e = 0; e < MOST_EDGES; e++) {                                            \
            if (e < edges) inside &= (vu32)(edge[e] + shift[e]) < extents[e];                       \
        }                                                                                           \
        const vf32 found = elements;                                                                \
        if (widens) ek_store_f32((float *)result + r * stride + place, found);                      \
        else EK_JOIN(ek_store_, EK_TYPE)((EK_STORED *)result + r * stride + place, found);          \
    }
#define EK_LISTED(t, row, list) EK_GATHER_LISTED(t, EK_STORED, row, list)
#define EK_RUN(run) (vi32)load_row_masked(row + starts[run], inside & in_run[run])
#define EK_SPACED(run) (vi32)EK_JOIN(ek_load_strided_masked_, EK_TYPE)(row + starts[run], 2, inside & in_run[run])

/* Cuts the lanes into runs whose elements lie `step` apart. Each has its lanes, and the offset that lane 0 would have in it. */
EK_INLINE int find_runs(const int64_t *offsets, int step, vbool mask, int64_t *starts, vbool *in_run) {
    const vi64 shifted = ek_sub_vi64(ek_load_i64(offsets), ek_vi64_from_vi32(step * ek_iota()));
    int runs = 0;
    for (int run = 0; run < MOST_RUNS; run++) in_run[run] = (vbool){0};
    for (; ek_any_lanes_vbool(mask) && runs < MOST_RUNS; runs++) {
        const int lane = __builtin_ctz(ek_lane_bits(mask));
        starts[runs] = offsets[lane] - step * lane;
        in_run[runs] = mask & ek_eq_vi64(shifted, ek_splat_vi64(starts[runs]));
        mask &= ~in_run[runs];
    }
    return ek_any_lanes_vbool(mask) ? MOST_RUNS + 1 : runs;
}

EK_DEFINE(EK_GATHER_ROWS, rows) {
    vu32 extents[MOST_EDGES];
    EK_UNROLL for (int e = 0; e < MOST_EDGES; e++) extents[e] = (vu32)ek_splat_vi32(e < edges ? limits[e] : 0);
    for (int64_t at = 0; at < length; at += EK_LANES) {
        const int64_t place = at / EK_PANEL * run_stride + at % EK_PANEL;
        const vbool mask = ek_first_lanes(length - at) & (ek_load_i32(lanes + at) != 0);
        vi32 edge[MOST_EDGES];
        EK_UNROLL for (int e = 0; e < MOST_EDGES; e++) edge[e] = ek_load_i32(lanes + (e < edges) * (e + 1) * lanes_stride + at);
        int64_t starts[MOST_RUNS] = {0};
        vbool in_run[MOST_RUNS];
        int runs = find_runs(offsets + at, 1, mask, starts, in_run);
        if (runs <= 1) {
            EK_EACH_ROW((vf32)EK_RUN(0))
        } else if (runs == 2) {
            EK_EACH_ROW((vf32)(EK_RUN(0) | EK_RUN(1)))
        } else if (runs == MOST_RUNS) {
            EK_EACH_ROW((vf32)(EK_RUN(0) | EK_RUN(1) | EK_RUN(2)))
        } else if ((runs = find_runs(offsets + at, 2, mask, starts, in_run)) == 1) {
            EK_EACH_ROW((vf32)EK_SPACED(0))
        } else if (runs == 2) {
            EK_EACH_ROW((vf32)(EK_SPACED(0) | EK_SPACED(1)))
        } else if (edges == 0 && ek_all_lanes_vbool(mask)) {
            EK_EACH_ROW(EK_LISTED(EK_TYPE, row, offsets + at))
        } else {
            EK_EACH_ROW(EK_JOIN(ek_gather_far_, EK_TYPE)(row, ek_load_i64(offsets + at), inside))
        }
    }
}
