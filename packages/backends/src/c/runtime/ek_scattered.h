/* Loads and stores of some lanes, and loads of elements that are not neighbours. Lanes outside a mask read as 0. */
#pragma once

#include "ek_memory.h"

#define EK_EACH_BIT(bits) for (uint32_t rest = bits, lane; rest && (lane = (uint32_t)__builtin_ctz(rest), true); rest &= rest - 1)

#define EK_LANE_BY_LANE(t, T, V)                                                         \
    EK_INLINE V ek_load_masked_##t(const T *at, vbool mask) {                            \
        if (ek_all_lanes_vbool(mask)) return ek_load_##t(at);                            \
        T some[EK_LANES] = {0};                                                          \
        EK_EACH_BIT(ek_lane_bits(mask)) some[lane] = at[lane];                           \
        return ek_load_##t(some);                                                        \
    }                                                                                    \
    EK_INLINE void ek_store_masked_##t(T *at, V x, vbool mask) {                         \
        T all[EK_LANES];                                                                 \
        ek_store_##t(ek_all_lanes_vbool(mask) ? at : all, x);                            \
        if (!ek_all_lanes_vbool(mask)) EK_EACH_BIT(ek_lane_bits(mask)) at[lane] = all[lane]; \
    }

#ifdef EK_HAS_MASKED_MEMORY
#define EK_MASKED_WORDS(t, T, V)                                                                       \
    EK_INLINE V ek_load_masked_##t(const T *at, vbool mask) { return (V)ek_load_masked_32(at, mask); } \
    EK_INLINE void ek_store_masked_##t(T *at, V x, vbool mask) { ek_store_masked_32(at, (vi32)x, mask); }
#define EK_GATHER_WORDS(name, t, T, V, ...) \
    EK_INLINE V name(const T *base, vi32 offsets, vbool mask) { return (V)ek_gather_32(base, offsets, mask); }
#define EK_MASKED_HALVES(t, T, V)                                                                      \
    EK_INLINE V ek_load_masked_##t(const T *at, vbool mask) {                                          \
        const vi64 wide = ek_join(mask, mask);                                                         \
        return (V){(ek_half_##V)ek_load_masked_32(at, (vbool)wide.low),                                \
                   (ek_half_##V)ek_load_masked_32(at + EK_LANES / 2, (vbool)wide.high)};               \
    }                                                                                                  \
    EK_INLINE void ek_store_masked_##t(T *at, V x, vbool mask) {                                       \
        const vi64 wide = ek_join(mask, mask);                                                         \
        ek_store_masked_32(at, (vi32)x.low, (vbool)wide.low);                                          \
        ek_store_masked_32(at + EK_LANES / 2, (vi32)x.high, (vbool)wide.high);                         \
    }
#else
#define EK_HAS_MASKED_MEMORY 0
#define EK_MASKED_WORDS EK_LANE_BY_LANE
#define EK_GATHER_WORDS EK_GATHER
#define EK_MASKED_HALVES EK_LANE_BY_LANE
#endif

#ifdef EK_HAS_MASKED_BYTES
#define EK_MASKED_BYTES(t, T, V)                                 \
    EK_INLINE V ek_load_masked_##t(const T *at, vbool mask) {    \
        T some[EK_LANES];                                        \
        ek_copy_in(some, at, mask, sizeof(T));                   \
        return ek_load_##t(some);                                \
    }                                                            \
    EK_INLINE void ek_store_masked_##t(T *at, V x, vbool mask) { \
        T all[EK_LANES];                                         \
        ek_store_##t(all, x);                                    \
        ek_copy_out(at, all, mask, sizeof(T));                   \
    }
#else
#define EK_HAS_MASKED_BYTES 0
#define EK_MASKED_BYTES EK_LANE_BY_LANE
#endif

/* Lanes outside the mask read what the first one inside does, which spares a branch for each. */
#define EK_GATHER(name, t, T, V, Offsets, Offset)                                           \
    EK_INLINE V name(const T *base, Offsets offsets, vbool mask) {                          \
        const bool whole = ek_all_lanes_vbool(mask);                                        \
        if (!whole) {                                                                       \
            if (!ek_any_lanes_vbool(mask)) return (V){0};                                   \
            const int64_t first = ek_extract_##Offsets(offsets, __builtin_ctz(ek_lane_bits(mask))); \
            offsets = ek_select_##Offsets(mask, offsets, ek_splat_##Offsets(first));        \
        }                                                                                   \
        Offset at[EK_LANES];                                                                \
        __builtin_memcpy(at, &offsets, sizeof at);                                          \
        /* Offsets are read from memory sooner than they are taken out of a register. */    \
        __asm__("" : "+m"(at));                                                             \
        T some[EK_LANES];                                                                   \
        EK_UNROLL EK_EACH_LANE some[lane] = base[at[lane]];                                 \
        return whole ? ek_load_##t(some) : ek_select_##V(mask, ek_load_##t(some), (V){0});  \
    }

/* Whether the lanes in the mask lie within two vectors from the first to the last of them, as computed offsets often do. */
#define EK_WINDOW(Offsets)                                                                                      \
    EK_INLINE bool ek_window_##Offsets(Offsets offsets, vbool mask, int64_t *first, int64_t *span) {            \
        const uint32_t bits = ek_lane_bits(mask);                                                               \
        if (bits == 0) return false;                                                                            \
        if (bits == (1u << EK_LANES) - 1) {                                                                     \
            *first = ek_extract_##Offsets(offsets, 0);                                                          \
            *span = ek_extract_##Offsets(offsets, EK_LANES - 1) - *first + 1;                                   \
        } else {                                                                                                \
            *first = ek_extract_##Offsets(offsets, __builtin_ctz(bits));                                        \
            *span = ek_extract_##Offsets(offsets, 31 - __builtin_clz(bits)) - *first + 1;                       \
        }                                                                                                       \
        if (!ek_inside_i64(*span - 1, 2 * EK_LANES)) return false;                                              \
        return ek_all_lanes_vbool(~mask | ek_inside_##Offsets(ek_sub_##Offsets(offsets, ek_splat_##Offsets(*first)), *span)); \
    }
#define ek_sub_vi32(a, b) ((a) - (b))
#define ek_vi32_from_vi32(x) (x)
EK_WINDOW(vi32)
EK_WINDOW(vi64)

/* From the first `count` elements, which fill at most two vectors. */
#define EK_LOOK_UP(t, T, V)                                                                                    \
    EK_INLINE V ek_look_up_##t(const T *base, vi32 offsets, vbool mask, int64_t count) {                       \
        const vi32 low = (vi32)ek_load_masked_##t(base, ek_first_lanes(count));                                \
        const bool short_ = __builtin_constant_p(count) && count <= EK_LANES;                                  \
        const vi32 high = short_ ? low : (vi32)ek_load_masked_##t(base + EK_LANES, ek_first_lanes(count - EK_LANES)); \
        return (V)(mask & ek_shuffle_vi32(low, high, mask & offsets));                                         \
    }

/* Where masked loads are `quick`, a window is loaded whole and shuffled. */
#define EK_GATHER_NEAR(name, apart, t, V, T, Offsets, quick)                                                   \
    EK_INLINE V name(const T *base, Offsets offsets, vbool mask) {                                             \
        int64_t first, span;                                                                                   \
        if (!quick || !ek_window_##Offsets(offsets, mask, &first, &span)) return apart(base, offsets, mask); \
        return ek_look_up_##t(base + first, ek_vi32_from_##Offsets(offsets) - (int32_t)first, mask, span);     \
    }

/* Elements `step` apart, for a step from -1 to 4 that is not 0: whole vectors are loaded, and shuffled. */
#define EK_STRIDED(t, T, V)                                                                                    \
    EK_INLINE V ek_load_near_##t(const T *at, int step, vbool mask, bool whole) {                              \
        const vi32 lane = ek_iota();                                                                           \
        const int parts = step < 0 ? 1 : step;                                                                 \
        vi32 result = {0};                                                                                     \
        EK_UNROLL for (int part = 0; part < parts; part++) {                                                   \
            /* The last part ends with the last element that is wanted. */                                     \
            const int first = step < 0 ? 1 - EK_LANES : part * EK_LANES - (part == step - 1 ? part : 0);       \
            const vbool wanted = ((lane + first) % step == 0) & ek_shuffle_vi32(mask, mask, (lane + first) / step); \
            const vi32 loaded = (vi32)(whole ? ek_load_##t(at + first) : ek_load_masked_##t(at + first, wanted)); \
            const vi32 from = lane * step - first;                                                             \
            const vbool here = (vu32)from < EK_LANES;                                                          \
            result = ek_shuffle_vi32(part == 0 ? loaded : result, loaded, (here & (from + EK_LANES)) | (~here & lane)); \
        }                                                                                                      \
        return (V)result;                                                                                      \
    }                                                                                                          \
    EK_INLINE V ek_load_apart_##t(const T *at, int64_t step, vbool mask, bool whole) {                         \
        if (step == 1) return ek_load_near_##t(at, 1, mask, whole);                                            \
        if (step == 2) return ek_load_near_##t(at, 2, mask, whole);                                            \
        if (step == 3) return ek_load_near_##t(at, 3, mask, whole);                                            \
        if (step == 4) return ek_load_near_##t(at, 4, mask, whole);                                            \
        if (step == -1) return ek_load_near_##t(at, -1, mask, whole);                                          \
        if (!whole) return ek_gather_far_##t(at, ek_mul_vi64(ek_vi64_from_vi32(ek_iota()), ek_splat_vi64(step)), mask); \
        T some[EK_LANES];                                                                                      \
        EK_UNROLL EK_EACH_LANE some[lane] = at[lane * step];                                                   \
        return ek_load_##t(some);                                                                              \
    }                                                                                                          \
    EK_SELDOM V ek_load_any_##t(const T *at, int64_t step) { return ek_load_apart_##t(at, step, ek_splat_vbool(true), true); } \
    EK_SELDOM V ek_load_some_##t(const T *at, int64_t step, vbool mask) { return ek_load_apart_##t(at, step, mask, false); } \
    EK_INLINE V ek_load_strided_##t(const T *at, int64_t step) {                                               \
        return __builtin_constant_p(step) ? ek_load_apart_##t(at, step, ek_splat_vbool(true), true) : ek_load_any_##t(at, step); \
    }                                                                                                          \
    EK_INLINE V ek_load_strided_masked_##t(const T *at, int64_t step, vbool mask) {                            \
        return __builtin_constant_p(step) ? ek_load_apart_##t(at, step, mask, false) : ek_load_some_##t(at, step, mask); \
    }

/* The first EK_LANES / times elements, each in `times` lanes. */
#define EK_REPEATED(t, T, V)                                                                \
    EK_INLINE V ek_load_repeated_##t(const T *at, int times) {                              \
        T some[EK_LANES] = {0};                                                             \
        if (!EK_HAS_MASKED_BYTES) __builtin_memcpy(some, at, sizeof some / (unsigned)times); \
        const vi32 once = (vi32)(EK_HAS_MASKED_BYTES ? ek_load_masked_##t(at, ek_first_lanes(EK_LANES / times)) : ek_load_##t(some)); \
        return (V)ek_shuffle_vi32(once, once, ek_iota() >> __builtin_ctz((unsigned)times)); \
    }

/* Bytes, which packed weights come in, have a quicker way. */
EK_INLINE vi32 ek_load_repeated_u8(const uint8_t *at, int times) {
    uint64_t bytes = 0;
    __builtin_memcpy(&bytes, at, EK_LANES / (unsigned)times);
    return ek_pick_bytes(bytes, ek_iota() >> __builtin_ctz((unsigned)times));
}
EK_INLINE vi32 ek_load_repeated_i8(const int8_t *at, int times) {
    return (ek_load_repeated_u8((const uint8_t *)at, times) ^ 0x80) - 0x80;
}

#define EK_NARROW(t, T, V, gather, quick)                                          \
    EK_LOOK_UP(t, T, V)                                                            \
    gather(ek_gather_##t, t, T, V, vi32, int32_t)                                  \
    EK_GATHER(ek_gather_far_##t, t, T, V, vi64, int64_t)                           \
    EK_GATHER_NEAR(ek_gather_near_##t, ek_gather_##t, t, V, T, vi32, quick)        \
    EK_GATHER_NEAR(ek_gather_near_far_##t, ek_gather_far_##t, t, V, T, vi64, quick) \
    EK_STRIDED(t, T, V)
#define EK_BYTE(t, T, V) EK_MASKED_BYTES(t, T, V) EK_NARROW(t, T, V, EK_GATHER, EK_HAS_MASKED_BYTES)
#define EK_SHORT(t, T, V) EK_BYTE(t, T, V) EK_REPEATED(t, T, V)
#define EK_WORD(t, T, V) EK_MASKED_WORDS(t, T, V) EK_NARROW(t, T, V, EK_GATHER_WORDS, EK_HAS_MASKED_MEMORY) EK_REPEATED(t, T, V)
#define EK_LONG(t, T, V)                                \
    EK_MASKED_HALVES(t, T, V)                           \
    EK_GATHER(ek_gather_##t, t, T, V, vi32, int32_t)    \
    EK_GATHER(ek_gather_far_##t, t, T, V, vi64, int64_t)
EK_BYTE(i8, int8_t, vi32)
EK_BYTE(u8, uint8_t, vi32)
EK_SHORT(boolean, uint8_t, vbool)
EK_SHORT(f8e4m3, uint8_t, vf32)
EK_SHORT(f8e5m2, uint8_t, vf32)
EK_SHORT(i16, int16_t, vi32)
EK_SHORT(u16, uint16_t, vi32)
EK_SHORT(bf16, uint16_t, vf32)
EK_SHORT(f16, uint16_t, vf32)
EK_WORD(f32, float, vf32)
EK_WORD(i32, int32_t, vi32)
EK_WORD(u32, uint32_t, vi32)
EK_LONG(f64, double, vf64)
EK_LONG(i64, int64_t, vi64)
EK_LONG(u64, uint64_t, vi64)

/* A gather of all lanes, at the offsets that `list` points to. */
#define EK_GATHER_LISTED(t, T, base, list)                                  \
    ({                                                                      \
        T ek_some[EK_LANES];                                                \
        EK_UNROLL for (int ek_lane = 0; ek_lane < EK_LANES; ek_lane++) {    \
            ek_some[ek_lane] = (base)[(list)[ek_lane]];                     \
        }                                                                   \
        ek_load_##t(ek_some);                                               \
    })

/* Replaces `*at` by `next`, which is computed from `ek_old`, whatever other threads do meanwhile. */
#define EK_UPDATE(T, at, next)                                                                      \
    do {                                                                                            \
        T *const ek_at = (at);                                                                      \
        T ek_old, ek_new;                                                                           \
        __atomic_load(ek_at, &ek_old, __ATOMIC_RELAXED);                                            \
        do ek_new = (next);                                                                         \
        while (!__atomic_compare_exchange(ek_at, &ek_old, &ek_new, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)); \
    } while (0)
