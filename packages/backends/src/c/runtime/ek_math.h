/* Elementary functions on vectors of f32. Infinities, NaN and subnormals go in and come out as in C's own. */
#pragma once

#include "ek_scattered.h"

#define EK_LOG2_E 1.44269504f
/* ln 2 in two parts. The first is short, so that its products with exponents are exact. */
#define EK_LN2_HIGH 0x1.62e4p-1f
#define EK_LN2_LOW 0x1.7f7d1cp-20f
/* A sum with this has its whole part, rounded to nearest, in the last bits. */
#define EK_WHOLE 0x1.8p23f

/* Coefficients go from the lowest power up. */
#define EK_POLYNOMIAL(x, ...) ek_horner(x, (const float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}) / sizeof(float))
EK_INLINE vf32 ek_horner(vf32 x, const float *coefficients, int count) {
    vf32 sum = ek_splat_vf32(coefficients[count - 1]);
    EK_UNROLL for (int at = count - 2; at >= 0; at--) sum = ek_fma(sum, x, ek_splat_vf32(coefficients[at]));
    return sum;
}

EK_INLINE vf32 ek_clamp(vf32 x, float low, float high) {
    return ek_at_most(ek_splat_vf32(high), ek_at_least(ek_splat_vf32(low), x));
}
EK_INLINE vf32 ek_with_sign(vf32 size, vf32 sign) { return (vf32)(((vi32)size & INT32_MAX) | ((vi32)sign & INT32_MIN)); }

#ifdef EK_HAS_LDEXP
#define EK_TINY 1.0f
#define EK_BIASED EK_WHOLE
EK_INLINE vf32 ek_scale_down(vf32 x, vf32 whole) { return ek_ldexp(x, whole - EK_BIASED); }
#define EK_BELOW_INFINITE(x, infinite) ek_at_most(ek_splat_vf32(infinite), x)
#define ek_scale(x, whole, argument, high, infinite) ek_scale_down(x, whole)
#else
/* Polynomials are scaled by this, and powers of two by its inverse, so that one product reaches the subnormals. */
#define EK_TINY 0x1p-64f
#define EK_BIASED (EK_WHOLE + 127 + 64)
/* x * 2^(n + 64), where the last bits of `whole` are n + 191. */
EK_INLINE vf32 ek_scale_down(vf32 x, vf32 whole) { return x * (vf32)((vu32)whole << 23); }
#define EK_BELOW_INFINITE(x, infinite) (x)
/* From `high` on that power has no float, and is rare. */
EK_INLINE vf32 ek_scale(vf32 x, vf32 whole, vf32 argument, float high, float infinite) {
    const vf32 result = ek_scale_down(x, whole);
    if (__builtin_expect(!ek_any_lanes_vbool(argument >= high), 1)) return result;
    const vf32 large = x * (vf32)(((vu32)whole - 127) << 23) * 0x1p127f;
    return ek_select_vf32(argument >= infinite, ek_splat_vf32(__builtin_inff()), ek_select_vf32(argument >= high, large, result));
}
#endif

/* Gives the result's mantissa and `whole`, as ek_scale takes them. */
EK_INLINE vf32 ek_exp_parts(vf32 x, vf32 *whole) {
    x = ek_at_least(ek_splat_vf32(-132.4f), x);
    *whole = x * EK_LOG2_E + EK_BIASED;
    const vf32 n = *whole - EK_BIASED, r = x - n * EK_LN2_HIGH - n * EK_LN2_LOW;
    return EK_POLYNOMIAL(r, EK_TINY, 0.9999997020f * EK_TINY, 0.4999914467f * EK_TINY, 0.1666764021f * EK_TINY,
                         0.04189840704f * EK_TINY, 0.008290236816f * EK_TINY);
}

EK_INLINE vf32 ek_exp_vf32(vf32 x) {
    vf32 whole;
    const vf32 mantissa = ek_exp_parts(EK_BELOW_INFINITE(x, 89.0f), &whole);
    return ek_scale(mantissa, whole, x, 43.0f, 89.0f);
}

/* For r from -1/2 to 1/2. */
EK_INLINE vf32 ek_exp2_fraction(vf32 r) {
    return EK_POLYNOMIAL(r, EK_TINY, 0.6931470037f * EK_TINY, 0.2402224243f * EK_TINY, 0.05550733581f * EK_TINY,
                         0.009671516716f * EK_TINY, 0.001326473895f * EK_TINY);
}

EK_INLINE vf32 ek_exp2_vf32(vf32 x) {
    x = ek_at_least(ek_splat_vf32(-191.0f), EK_BELOW_INFINITE(x, 129.0f));
    const vf32 whole = x + EK_BIASED;
    return ek_scale(ek_exp2_fraction(x - (whole - EK_BIASED)), whole, x, 63.0f, 129.0f);
}

/* For x from -87 to 88. */
EK_INLINE vf32 ek_expm1_bounded(vf32 x) {
    const vf32 whole = x * EK_LOG2_E + (EK_WHOLE + 127), n = whole - (EK_WHOLE + 127);
    const vf32 r = x - n * EK_LN2_HIGH - n * EK_LN2_LOW, power = (vf32)((vu32)whole << 23);
    const vf32 rest = EK_POLYNOMIAL(r, 0.4999999702f, 0.1666654348f, 0.04166720062f, 0.008366582915f, 0.001388251665f);
    return power * (r * r * rest + r) + (power - 1.0f);
}

EK_INLINE vf32 ek_expm1_vf32(vf32 x) {
    const vf32 result = ek_with_sign(ek_expm1_bounded(ek_clamp(x, -32.0f, 88.0f)), x);
    return ek_any_lanes_vbool(x > 88.0f) ? ek_select_vf32(x > 88.0f, ek_exp_vf32(x), result) : result;
}

EK_INLINE vf32 ek_tanh_vf32(vf32 x) {
    const vf32 size = ek_at_most(ek_splat_vf32(10.0f), ek_abs_vf32(x)), grown = ek_expm1_bounded(size + size);
    return ek_with_sign(grown / (grown + 2.0f), x);
}

EK_INLINE vf32 ek_sigmoid_vf32(vf32 x) {
    vf32 whole;
    const vf32 mantissa = ek_exp_parts((vf32)((vi32)x | INT32_MIN), &whole), small = ek_scale_down(mantissa, whole);
    return ek_select_vf32(x < 0.0f, small, ek_splat_vf32(1.0f)) / (1.0f + small);
}

#if EK_LANES == 16
/* One vector holds a coefficient for each quarter from 0 to 4, of a polynomial around that quarter. */
EK_INLINE vf32 ek_erf_vf32(vf32 x) {
    static const vf32 coefficients[6] = {
        {0, 0.276326388f, 0.520499885f, 0.711155653f, 0.842700779f, 0.92290014f, 0.966105163f, 0.986671686f,
         0.995322287f, 0.998537302f, 0.999593019f, 0.999899387f, 0.999977887f, 0.999995708f, 0.999999285f, 0.999999881f},
        {1.12837911f, 1.06001413f, 0.87878257f, 0.642931104f, 0.415107518f, 0.236521125f, 0.118930288f, 0.0527749918f,
         0.0206669848f, 0.00714231888f, 0.00217828434f, 0.000586277514f, 0.000139253214f, 2.91890974e-05f, 5.39945131e-06f, 8.81439064e-07f},
        {0, -0.264998704f, -0.439387828f, -0.482200384f, -0.415104508f, -0.295656741f, -0.178401753f, -0.092361033f,
         -0.0413396731f, -0.0160746723f, -0.00543811684f, -0.0016144613f, -0.000411836489f, -9.77147138e-05f, -2.60173183e-05f, -1.89988373e-06f},
        {-0.376122713f, -0.309167355f, -0.146464899f, 0.0267848782f, 0.138365939f, 0.167535022f, 0.138753012f, 0.0901585743f,
         0.0482236892f, 0.0217246991f, 0.00834997557f, 0.00276025105f, 0.000789017125f, 0.000195773246f, 4.22829908e-05f, 7.96610402e-06f},
        {0, 0.126071081f, 0.182084173f, 0.150353596f, 0.069106549f, -0.00553795788f, -0.0439591371f, -0.0477098711f,
         -0.0341451243f, -0.0189026874f, -0.00905700866f, -0.00317274407f, -0.00135978195f, -0.000144974445f, 0.000295507314f, -8.6121232e-05f},
        {0.112210199f, 0.0796125606f, 0.00746980123f, -0.052740816f, -0.0687712282f, -0.0470814109f, -0.0149950422f, 0.00645918353f,
         0.0129966727f, 0.0106391441f, 0.0061320425f, 0.00277343439f, 0.00102723448f, 0.000318459643f, 8.37159168e-05f, 1.88193662e-05f},
    };
    const vf32 size = ek_at_most(ek_splat_vf32(3.87f), ek_abs_vf32(x));
    const vf32 quarters = size + EK_WHOLE / 4, rest = size - (quarters - EK_WHOLE / 4);
    vf32 sum = ek_pick(coefficients[5], (vi32)quarters);
    EK_UNROLL for (int at = 4; at >= 0; at--) sum = ek_fma(sum, rest, ek_pick(coefficients[at], (vi32)quarters));
    return ek_with_sign(ek_at_most(ek_splat_vf32(1.0f), sum), x);
}
#else
/* The polynomial is log(erfc(x)) / x, which is smooth. */
EK_INLINE vf32 ek_erf_vf32(vf32 x) {
    const vf32 size = ek_at_most(ek_splat_vf32(4.0f), ek_abs_vf32(x));
    const vf32 slope = EK_POLYNOMIAL(size, -1.128379226f, -0.6366164684f, -0.1028144509f, 0.01932183094f, -2.058727405e-4f,
                                     -1.251637121e-3f, 3.809630289e-4f, -4.070292562e-5f);
    return ek_with_sign(ek_expm1_bounded(size * slope), x);
}
#endif

/* x / 2^exponent, which is made to lie within a factor of √2 of 1. */
EK_INLINE vf32 ek_near_one(vf32 x, vf32 *exponent) {
    const vbool tiny = x < 0x1p-126f;
    const vi32 bits = (vi32)ek_select_vf32(tiny, x * 0x1p24f, x) - 0x3f3504f3;
    *exponent = ek_vf32_from_vi32((bits >> 23) - (tiny & 24));
    return (vf32)((bits & 0x7fffff) + 0x3f3504f3);
}

/* The natural logarithm of that. */
EK_INLINE vf32 ek_log_fraction(vf32 x, vf32 *exponent) {
    const vf32 f = ek_near_one(x, exponent) - 1.0f, s = f / (f + 2.0f), z = s * s;
    const vf32 result = f - s * (f - z * EK_POLYNOMIAL(z, 2.0f / 3, 2.0f / 5, 2.0f / 7, 2.0f / 9));
    const vf32 special = ek_select_vf32(x == 0.0f, ek_splat_vf32(-__builtin_inff()), (vf32)((vi32)x | (x < 0.0f)));
    return ek_select_vf32((x > 0.0f) & (x < __builtin_inff()), result, special);
}

EK_INLINE vf32 ek_log_vf32(vf32 x) {
    vf32 exponent;
    const vf32 fraction = ek_log_fraction(x, &exponent);
    return exponent * EK_LN2_HIGH + (exponent * EK_LN2_LOW + fraction);
}

EK_INLINE vf32 ek_log2_vf32(vf32 x) {
    vf32 exponent;
    const vf32 fraction = ek_log_fraction(x, &exponent);
    return fraction * EK_LOG2_E + exponent;
}

/* Corrects log(1 + x) by what the sum lost. */
EK_INLINE vf32 ek_log1p_vf32(vf32 x) {
    const vf32 sum = x + 1.0f, lost = (x - (sum - 1.0f)) / sum;
    return ek_with_sign(ek_log_vf32(sum) + (vf32)((vi32)lost & (lost == lost)), x);
}

EK_LANEWISE_2(ek_pow_special, vf32, float, vf32, ek_pow_f32)

EK_INLINE ek_half_vf64 ek_log2_near_one(ek_half_vf64 x) {
    const ek_half_vf64 s = (x - 1) / (x + 1), z = s * s;
    return s * 2.8853900817779268 * (1 + z * (1.0 / 3 + z * (1.0 / 5 + z * (1.0 / 7 + z * (1.0 / 9 + z * (1.0 / 11))))));
}

/* The result's logarithm is computed in doubles. */
EK_INLINE vf32 ek_pow_vf32(vf32 x, vf32 y) {
    const vf32 size = ek_abs_vf32(x), infinity = ek_splat_vf32(__builtin_inff());
    if (!ek_all_lanes_vbool((size < infinity) & (ek_abs_vf32(y) < infinity))) return ek_pow_special(x, y);
    vf32 exponent;
    const vf64 near = ek_vf64_from_vf32(ek_near_one(size, &exponent));
    const vf64 fraction = {ek_log2_near_one(near.low), ek_log2_near_one(near.high)};
    const vf64 power = ek_mul_vf64(ek_vf64_from_vf32(y), ek_add_vf64(ek_vf64_from_vf32(exponent), fraction));
    const vf32 rough = ek_clamp(ek_vf32_from_vf64(power), -191.0f, 129.0f), whole = rough + EK_BIASED;
    const vf32 rest = ek_vf32_from_vf64(ek_sub_vf64(power, ek_vf64_from_vf32(whole - EK_BIASED)));
    vf32 result = ek_scale(ek_exp2_fraction(ek_clamp(rest, -0.51f, 0.51f)), whole, rough, 63.0f, 129.0f);
    result = ek_select_vf32((size == 0.0f) & (y != 0.0f), (vf32)((vi32)infinity & (y < 0.0f)), result);
    const vbool is_whole = ek_round_vf32(y) == y, is_odd = is_whole & (ek_round_vf32(y * 0.5f) * 2.0f != y);
    return (vf32)((vi32)result | ((vi32)x & is_odd & INT32_MIN) | ((x < 0.0f) & ~is_whole));
}

EK_LANEWISE_1(ek_sin_large, vf32, float, vf32, __builtin_sinf)
EK_LANEWISE_1(ek_cos_large, vf32, float, vf32, __builtin_cosf)

/* x - (whole - EK_WHOLE) * π / 2. Without a fused multiply-add it takes doubles. */
EK_INLINE vf32 ek_less_quarter_turns(vf32 x, vf32 whole) {
    const vf32 turns = whole - EK_WHOLE;
#ifdef EK_HAS_FMA
    x = ek_fma(turns, ek_splat_vf32(-0x1.921fb6p0f), x);
    /* With no turns each product is -0, which keeps the sign of a zero. */
    const vf32 back = EK_WHOLE - whole;
    x = ek_fma(back, ek_splat_vf32(-0x1.777a5cp-25f), x);
    return ek_fma(back, ek_splat_vf32(-0x1.ee59dap-50f), x);
#else
    const vf64 wide = ek_vf64_from_vf32(turns);
    const vf64 rough = ek_sub_vf64(ek_vf64_from_vf32(x), ek_mul_vf64(wide, ek_splat_vf64(0x1.921fb544p0)));
    return ek_vf32_from_vf64(ek_sub_vf64(rough, ek_mul_vf64(wide, ek_splat_vf64(0x1.0b4611a626331p-34))));
#endif
}

/* sin(x + quarters * π / 2), for x below 2^20. The polynomials are least-squares fits up to 0.88. */
EK_INLINE vf32 ek_sine(vf32 x, int quarters) {
    const vf32 whole = x * 0.636619772f + EK_WHOLE;
    const vf32 r = ek_less_quarter_turns(x, whole);
    const vf32 z = r * r;
    const vf32 sine = ek_with_sign(r + r * z * EK_POLYNOMIAL(z, -0.16666667f, 0.008333325f, -0.00019838159f, 2.7083884e-6f), r);
    const vf32 cosine = EK_POLYNOMIAL(z, 1.0f, -0.5f, 0.041666623f, -0.001388635f, 2.4334662e-5f);
    const vu32 quadrant = (vu32)whole + (uint32_t)quarters;
    return (vf32)((vu32)ek_select_vf32((quadrant & 1) != 0, cosine, sine) ^ (quadrant >> 1 << 31));
}

#define EK_CIRCULAR(name, quarters)                                                                     \
    EK_INLINE vf32 ek_##name##_vf32(vf32 x) {                                                           \
        const vbool large = ek_abs_vf32(x) >= 0x1p20f;                                                  \
        const vf32 result = ek_sine(x, quarters);                                                       \
        return ek_any_lanes_vbool(large) ? ek_select_vf32(large, ek_##name##_large(x), result) : result; \
    }
EK_CIRCULAR(sin, 0)
EK_CIRCULAR(cos, 1)

/* Plain lgamma writes a global, which threads would share. */
extern double lgamma_r(double, int *);
EK_INLINE double ek_lgamma_f64(double x) {
    int sign;
    return lgamma_r(x, &sign);
}
EK_INLINE float ek_lgamma_f32(float x) { return (float)ek_lgamma_f64(x); }

/* A scalar gets the very result that a lane does. Doubles go to the C library. */
#define EK_IN_DOUBLES(name) EK_LANEWISE_1(ek_##name##_vf64, vf64, double, vf64, ek_##name##_f64)
#define EK_SCALAR_FORM(name) \
    EK_INLINE float ek_##name##_f32(float x) { return ek_##name##_vf32(ek_splat_vf32(x))[0]; } \
    EK_IN_DOUBLES(name)
#define EK_ELEMENTARY(name) \
    EK_INLINE double ek_##name##_f64(double x) { return __builtin_##name(x); } \
    EK_SCALAR_FORM(name)
EK_ELEMENTARY(exp) EK_ELEMENTARY(exp2) EK_ELEMENTARY(expm1) EK_ELEMENTARY(log) EK_ELEMENTARY(log2) EK_ELEMENTARY(log1p)
EK_ELEMENTARY(sin) EK_ELEMENTARY(cos) EK_ELEMENTARY(tanh) EK_ELEMENTARY(erf) EK_SCALAR_FORM(sigmoid)
EK_IN_DOUBLES(abs) EK_IN_DOUBLES(sqrt) EK_IN_DOUBLES(rsqrt) EK_IN_DOUBLES(floor) EK_IN_DOUBLES(ceil) EK_IN_DOUBLES(round)
EK_IN_DOUBLES(erfc) EK_IN_DOUBLES(lgamma)
EK_LANEWISE_1(ek_erfc_vf32, vf32, float, vf32, ek_erfc_f32)
EK_LANEWISE_1(ek_lgamma_vf32, vf32, float, vf32, ek_lgamma_f32)
EK_LANEWISE_2(ek_fmod_vf32, vf32, float, vf32, ek_fmod_f32)
EK_LANEWISE_2(ek_pow_vf64, vf64, double, vf64, ek_pow_f64)
EK_LANEWISE_2(ek_fmod_vf64, vf64, double, vf64, ek_fmod_f64)

/* Philox4x32-10 on half of the lanes. Each word lies in the low bits of a 64-bit lane; the high bits do not count. */
EK_INLINE void ek_philox(ek_half_vi64 seed, ek_half_vu64 counter, vi32 words[4]) {
    ek_half_vu64 a = counter, b = counter >> 32, c = {0}, d = {0}, low = (ek_half_vu64)seed, high = low >> 32;
    EK_UNROLL for (int turn = 0; turn < 10; turn++) {
        const ek_half_vu64 first = (ek_half_vu64)ek_multiply_low_words((vi32)a, 0xd2511f53u);
        const ek_half_vu64 second = (ek_half_vu64)ek_multiply_low_words((vi32)c, 0xcd9e8d57u);
        a = (second >> 32) ^ b ^ low;
        b = second;
        c = (first >> 32) ^ d ^ high;
        d = first;
        low += 0x9e3779b9u;
        high += 0xbb67ae85u;
    }
    words[0] = (vi32)a, words[1] = (vi32)b, words[2] = (vi32)c, words[3] = (vi32)d;
}

EK_INLINE ek_half_vi64 ek_random_words(ek_half_vi64 seed, ek_half_vi64 position) {
    vi32 words[4];
    ek_philox(seed, (ek_half_vu64)(position >> 2), words);
    const vbool odd = (vbool)-(position & 1), upper = (vbool)((position & 2) != 0);
    return (ek_half_vi64)ek_select_vi32(upper, ek_select_vi32(odd, words[3], words[2]), ek_select_vi32(odd, words[1], words[0]));
}

EK_INLINE vf32 ek_fraction_of(vi32 word) { return ek_vf32_from_vi32((vi32)((vu32)word >> 8)) * 0x1p-24f; }

EK_INLINE vf32 ek_uniform_vi64(vi64 seed, vi64 position) {
    return ek_fraction_of(ek_vi32_from_vi64((vi64){ek_random_words(seed.low, position.low), ek_random_words(seed.high, position.high)}));
}
