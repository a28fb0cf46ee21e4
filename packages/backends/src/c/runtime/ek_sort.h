/*
 * The first ranks of a stable order. Keys that cannot beat the worst one kept are passed over a vector at a time.
 * The includer defines EK_TYPE, the keys' type, and EK_STORED, its C type.
 */

#include "ek_kernel.h"

#define EK_JOINED(a, b) a##b
#define EK_JOIN(a, b) EK_JOINED(a, b)

/* Up to so many ranks, each newcomer is inserted in its place. */
enum { FEW_RANKS = 64, FEW_KEYS = 512 };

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

/* A byte at a time from the lowest, over only the bytes in which the keys differ. */
static void sort_positions(int64_t *order, int64_t *spare, int64_t count, const EK_STORED *keys) {
    if (count < 2 * FEW_RANKS) return merge_sort(order, spare, count, keys);
    int64_t low = INT64_MAX, high = INT64_MIN, *from = order, *to = spare;
    for (int64_t at = 0; at < count; at++) {
        low = ek_min_i64(low, keys[order[at]]);
        high = ek_max_i64(high, keys[order[at]]);
    }
#define DIGIT(position) (((uint64_t)keys[position] - (uint64_t)low) >> shift & 255)
    for (int shift = 0; shift < 64 && ((uint64_t)high - (uint64_t)low) >> shift != 0; shift += 8) {
        int64_t starts[257] = {0}, *const done = to;
        for (int64_t at = 0; at < count; at++) starts[DIGIT(from[at]) + 1]++;
        for (int digit = 1; digit < 256; digit++) starts[digit] += starts[digit - 1];
        for (int64_t at = 0; at < count; at++) to[starts[DIGIT(from[at])]++] = from[at];
        to = from;
        from = done;
    }
    if (from != order) __builtin_memcpy(order, from, (uint64_t)count * sizeof *order);
}

/*
 * For few ranks of few keys, where a wrong guess at a branch costs more than the comparisons do. Each lane of a few
 * vectors keeps the least key that it sees. Enough keys lie at or below the largest of those, and are ranked by counting.
 */
static inline bool rank_by_counting(int64_t *order, int64_t ranks, const int32_t *keys, int64_t count) {
    const int64_t groups = (ranks + EK_LANES - 1) / EK_LANES, whole = count / EK_LANES;
    if (ranks > FEW_RANKS / 4 || count > FEW_KEYS || whole < groups) return false;
    vi32 largest = ek_splat_vi32(INT32_MIN);
    for (int64_t group = 0; group < groups; group++) {
        vi32 least = ek_splat_vi32(INT32_MAX);
        for (int64_t at = group; at < whole; at += groups) least = ek_min_vi32(least, ek_load_i32(keys + at * EK_LANES));
        largest = ek_max_vi32(largest, least);
    }
    const int32_t bound = (int32_t)ek_max_lanes_vi32(largest);
    int32_t chosen[FEW_KEYS + EK_LANES], positions[FEW_KEYS], places[FEW_KEYS + EK_LANES];
    int kept = 0;
    for (int64_t first = 0; first < count; first += 64) {
        uint64_t bits = 0;
        for (int at = 0; at < 64 && first + at < count; at += EK_LANES) {
            bits |= (uint64_t)ek_lane_bits(ek_load_i32(keys + first + at) <= bound) << at;
        }
        if (count - first < 64) bits &= ((uint64_t)1 << (count - first)) - 1;
        for (; bits; bits &= bits - 1, kept++) chosen[kept] = keys[positions[kept] = (int32_t)first + __builtin_ctzll(bits)];
    }
    if (kept > 2 * FEW_RANKS) return false;
    for (int first = 0; first < kept; first += 2 * EK_LANES) {
        const vi32 low = ek_load_i32(chosen + first), high = ek_load_i32(chosen + first + EK_LANES);
        vi32 below_low = {0}, below_high = {0}, lane = ek_iota() + first;
        for (int other = 0; other < kept; other++, lane -= 1) {
            const vi32 key = ek_splat_vi32(chosen[other]);
            below_low -= (key < low) | ((key == low) & (lane > 0));
            below_high -= (key < high) | ((key == high) & (lane > -EK_LANES));
        }
        ek_store_i32(places + first, below_low);
        ek_store_i32(places + first + EK_LANES, below_high);
    }
    for (int at = 0; at < kept; at++) order[places[at]] = positions[at];
    return true;
}

void EK_JOIN(ek_sort_, EK_TYPE)(int64_t *order, int64_t ranks, const EK_STORED *keys, int64_t count) {
    ranks = ek_min_i64(ranks, count);
    if (ranks <= 0 || (sizeof *keys == 4 && rank_by_counting(order, ranks, (const int32_t *)keys, count))) return;
    const int64_t room = ranks <= FEW_RANKS ? ranks : ek_min_i64(2 * ranks, count);
    for (int64_t at = 0; at < room; at++) order[at] = at;
    sort_positions(order, order + count, room, keys);
    for (int64_t at = room; at < count;) {
        const EK_STORED bound = keys[order[ranks - 1]];
        if (ranks <= FEW_RANKS) {
            at = next_below(keys, at, count, bound);
            if (at < count) insert(order, ranks - 1, keys, at++);
            continue;
        }
        int64_t kept = ranks;
        while (kept < room && (at = next_below(keys, at, count, bound)) < count) order[kept++] = at++;
        sort_positions(order, order + count, kept, keys);
    }
}
