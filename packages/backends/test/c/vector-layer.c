/* Measures the vector layer against the C library in doubles, and prints what it finds as JSON. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ek_math.h"

static uint32_t step;

static float from_bits(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static double sigmoid(double x) { return 1 / (1 + exp(-x)); }

/* In units of the last place. A wrong NaN, infinity or sign of zero counts as a million. */
static double error_of(float got, double exact) {
    const float nearest = (float)exact;
    if (isnan(nearest) || isnan(got)) return isnan(nearest) && isnan(got) ? 0 : 1e6;
    if (isinf(nearest) || isinf(got) || exact == 0) return got == nearest && signbit(got) == signbit(nearest) ? 0 : 1e6;
    return fabs(got - exact) / ldexp(1, (int)fmax(ilogb(exact), -126) - 23);
}

static double worst_error(vf32 (*vector)(vf32), double (*exact)(double)) {
    const float special[16] = {0.0f, -0.0f, 1, -1, INFINITY, -INFINITY, NAN, from_bits(~0u),
                               0x1p-149f, -0x1p-149f, 0x1.fffffep127f, -0x1.fffffep127f, 88.7f, 89, -103, -104};
    double worst = 0;
    for (uint64_t at = 0; at * step < (uint64_t)1 << 32; at += EK_LANES) {
        vf32 x;
        EK_EACH_LANE x[lane] = at + lane < 16 ? special[at + lane] : from_bits((uint32_t)((at + lane) * step));
        const vf32 got = vector(x);
        EK_EACH_LANE worst = fmax(worst, error_of(got[lane], exact(x[lane])));
    }
    return worst;
}

/* Powers, with each exponent in turn. */
static float exponent;
static vf32 ek_power_vf32(vf32 x) { return ek_pow_vf32(x, ek_splat_vf32(exponent)); }
static double power(double x) { return pow(x, exponent); }

static double worst_power(void) {
    const float exponents[] = {0.5f, 1.5f, -0.75f, 3, -2, 1e-3f, 37.3f, 1e6f, INFINITY};
    double worst = 0;
    step *= 7;
    for (unsigned at = 0; at < sizeof exponents / sizeof *exponents; at++) {
        exponent = exponents[at];
        worst = fmax(worst, worst_error(ek_power_vf32, power));
    }
    step /= 7;
    return worst;
}

#define MEASURE(name) printf("\"" #name "\": %.2f, ", worst_error(ek_##name##_vf32, name))

/* Every code's value, then the codes of a sweep of floats, for the caller to hold against the evaluator. */
#define LIST(t, T, codes)                                                                          \
    printf("\"" #t "\": {\"decoded\": [");                                                         \
    for (int code = 0; code < codes; code += EK_LANES) {                                           \
        T packed[EK_LANES];                                                                        \
        EK_EACH_LANE packed[lane] = (T)(code + lane);                                              \
        const vu32 wide = (vu32)ek_load_##t(packed);                                               \
        EK_EACH_LANE printf("%s%u", code + lane ? "," : "", wide[lane]);                           \
    }                                                                                              \
    printf("], \"encoded\": [");                                                                   \
    for (uint32_t at = 0; at < 3 << 16; at += EK_LANES) {                                          \
        vu32 bits;                                                                                 \
        T packed[EK_LANES];                                                                        \
        EK_EACH_LANE bits[lane] = (at + lane) / 3 * 0x10000 + (at + lane) / 3 % 15 / 2 * 0x1000 * ((at + lane) / 3 % 2) + (at + lane) % 3 - 1; \
        EK_EACH_LANE if ((at + lane) % 5 == 0) bits[lane] += 0x8000;                               \
        ek_store_##t(packed, (vf32)bits);                                                          \
        EK_EACH_LANE printf("%s[%u,%u]", at + lane ? "," : "", bits[lane], packed[lane]);          \
    }                                                                                              \
    printf("]}, ");

static int count_wrong_lanes(void) {
    int wrong = 0;
    vf32 block[EK_LANES];
    EK_EACH_LANE block[lane] = ek_vf32_from_vi32(ek_iota() + 100 * lane);
    const vf32 sums = ek_sum_four(block[0], block[1], block[2], block[3]);
    for (int row = 0; row < 4; row++) wrong += sums[row] != ek_sum_lanes_vf32(block[row]);
    ek_transpose_block(block);
    for (int row = 0; row < EK_LANES; row++) EK_EACH_LANE wrong += block[row][lane] != (float)(100 * lane + row);
    const vi64 positions = ek_add_vi64(ek_vi64_from_vi32(ek_iota() * 3 - 5), ek_splat_vi64((int64_t)1 << 40));
    const vf32 random = ek_uniform_vi64(ek_splat_vi64(-7), positions);
    EK_EACH_LANE wrong += random[lane] != ek_uniform_i64(-7, ek_extract_vi64(positions, lane));
    for (int count = 0; count <= EK_LANES; count++) {
        /* Exactly so long, so that a sanitizer sees any lane too many. */
        uint16_t *const halves = malloc((size_t)count * 2);
        float *const words = malloc((size_t)count * 4);
        const vbool live = ek_first_lanes(count);
        ek_store_masked_bf16(halves, ek_splat_vf32(3), live);
        ek_store_masked_f32(words, ek_load_masked_bf16(halves, live), live);
        wrong += ek_sum_lanes_vf32(ek_gather_f32(words, ek_iota(), live)) != (float)(3 * count);
        for (int by = -1; by <= 5 && count > 0; by++) {
            const int last = (count - 1) * abs(by);
            int8_t *const bytes = malloc((size_t)last + 1);
            for (int at = 0; at <= last; at++) bytes[at] = (int8_t)(by < 0 ? at - last : at);
            const int8_t *const first = bytes + (by < 0 ? last : 0);
            wrong += ek_any_lanes_vbool(ek_load_strided_masked_i8(first, by, live) != (live & (ek_iota() * by)));
            wrong += ek_any_lanes_vbool(ek_gather_near_i8(first, ek_iota() * by, live) != (live & (ek_iota() * by)));
            if (count == EK_LANES) wrong += ek_any_lanes_vbool(ek_load_strided_i8(first, by) != ek_iota() * by);
            free(bytes);
        }
        free(halves);
        free(words);
    }
    return wrong;
}

int main(int count, char **arguments) {
    step = (uint32_t)atoi(arguments[count - 1]);
    printf("{\"ulps\": {");
    MEASURE(exp), MEASURE(exp2), MEASURE(expm1), MEASURE(log), MEASURE(log2), MEASURE(log1p);
    MEASURE(sin), MEASURE(cos), MEASURE(tanh), MEASURE(sigmoid), MEASURE(erf);
    printf("\"pow\": %.2f, ", worst_power());
    printf("\"sqrt\": %.2f}, ", worst_error(ek_sqrt_vf32, sqrt));
    LIST(bf16, uint16_t, 65536)
    LIST(f16, uint16_t, 65536)
    LIST(f8e4m3, uint8_t, 256)
    LIST(f8e5m2, uint8_t, 256)
    printf("\"wrongLanes\": %d}\n", count_wrong_lanes());
    return 0;
}
