/* Random numbers at consecutive positions, where all four words of each counter are used. */

#include "ek_kernel.h"

void ek_draw_f32(float *result, int64_t seed, int64_t first, int64_t count) {
    const vi64 seeds = ek_splat_vi64(seed);
    /* Positions wrap, as all integers do. */
    const vi64 steps = ek_vi64_from_vi32(4 * ek_iota());
    int64_t at = 0;
    for (; at < count && ((first + at) & 3) != 0; at++) result[at] = ek_uniform_i64(seed, first + at);
    for (; at + 2 * EK_LANES <= count; at += 2 * EK_LANES) {
        vi32 words[4];
        ek_philox(seeds.low, (ek_half_vu64)((steps.low + (first + at)) >> 2), words);
        /* Even lanes hold the words. They are paired, and then the pairs are interleaved. */
        const vi32 lane = ek_iota(), pairs = (lane & ~1) + (lane & 1) * EK_LANES;
        const vi32 early = ek_shuffle_vi32(words[0], words[1], pairs), late = ek_shuffle_vi32(words[2], words[3], pairs);
        const vi32 from = (lane >> 2 << 1) + (lane & 1) + (lane >> 1 & 1) * EK_LANES;
        ek_store_f32(result + at, ek_fraction_of(ek_shuffle_vi32(early, late, from)));
        ek_store_f32(result + at + EK_LANES, ek_fraction_of(ek_shuffle_vi32(early, late, from + EK_LANES / 2)));
    }
    for (; at < count; at++) result[at] = ek_uniform_i64(seed, first + at);
}
