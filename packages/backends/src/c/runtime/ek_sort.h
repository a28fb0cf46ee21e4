/*
 * The first ranks of a stable order. Keys that cannot beat the worst one kept are passed over a vector at a time.
 * The includer defines EK_TYPE, the keys' type, and EK_STORED, its C type.
 */

#include "ek_kernel.h"

#define EK_JOINED(a, b) a##b
#define EK_JOIN(a, b) EK_JOINED(a, b)

/* Up to so many ranks, each newcomer is inserted in its place. */
enum { FEW_RANKS = 64 };

EK_INLINE uint32_t below_i32(const int32_t *keys, int32_t bound) { return ek_lane_bits(ek_load_i32(keys) < bound); }
EK_INLINE uint32_t below_i64(const int64_t *keys, int64_t bound) {
    return ek_lane_bits(ek_lt_vi64(ek_load_i64(keys), ek_splat_vi64(bound)));
}

/* The next position from `at` whose key is below the bound, or `count`. */
EK_INLINE int64_t next_below(const EK_STORED *keys, int64_t at, int64_t count, EK_STORED bound) {
    for (; at + EK_LANES <= count; at += EK_LANES) {
        const uint32_t lanes = EK_JOIN(below_, EK_TYPE)(keys + at, bound);
        if (lanes) return at + __builtin_ctz(lanes);
    }
    while (at < count && keys[at] >= bound) at++;
    return at;
}

/* Puts a position among the `kept` that are in order. */
EK_INLINE void insert(int64_t *order, int64_t kept, const EK_STORED *keys, int64_t position) {
    for (; kept > 0 && keys[order[kept - 1]] > keys[position]; kept--) order[kept] = order[kept - 1];
    order[kept] = position;
}

static void merge_sort(int64_t *order, int64_t *spare, int64_t count, const EK_STORED *keys) {
    if (count <= 8) {
        for (int64_t at = 1; at < count; at++) insert(order, at, keys, order[at]);
        return;
    }
    const int64_t half = count / 2;
    merge_sort(order, spare, half, keys);
    merge_sort(order + half, spare, count - half, keys);
    __builtin_memcpy(spare, order, (uint64_t)half * sizeof *order);
    for (int64_t early = 0, late = half, at = 0; early < half; at++) {
        const bool takes_late = late < count && keys[order[late]] < keys[spare[early]];
        order[at] = takes_late ? order[late] : spare[early];
        late += takes_late;
        early += !takes_late;
    }
}

void EK_JOIN(ek_sort_, EK_TYPE)(int64_t *order, int64_t ranks, const EK_STORED *keys, int64_t count) {
    ranks = ek_min_i64(ranks, count);
    if (ranks <= 0) return;
    const int64_t room = ranks <= FEW_RANKS ? ranks : ek_min_i64(2 * ranks, count);
    for (int64_t at = 0; at < room; at++) order[at] = at;
    merge_sort(order, order + count, room, keys);
    for (int64_t at = room; at < count;) {
        const EK_STORED bound = keys[order[ranks - 1]];
        if (ranks <= FEW_RANKS) {
            at = next_below(keys, at, count, bound);
            if (at < count) insert(order, ranks - 1, keys, at++);
            continue;
        }
        int64_t kept = ranks;
        while (kept < room && (at = next_below(keys, at, count, bound)) < count) order[kept++] = at++;
        merge_sort(order, order + count, kept, keys);
    }
}
