/* Kernels that each break one rule. It prints what the emulator says of each, on a line. */

#include <stdio.h>

#include "ek_tiles.h"

__nram__ uint8_t ek_nram[EK_NRAM_BYTES];
__wram__ uint8_t ek_wram[EK_WRAM_BYTES];

static float *const tile = (float *)ek_nram, *const other = tile + 8192, *const weights = (float *)ek_wram;

#define TRY(...)                                                                       \
    {                                                                                  \
        const auto kernel = [](float *tensor) { __VA_ARGS__; };                        \
        EK_LAUNCH(kernel, &plan, tensor);                                              \
        const cnrtRet_t result = cnrtGetLastError();                                   \
        puts(result == cnrtSuccess ? "accepted" : cnrtGetErrorStr(result));            \
    }
#define START_COPY __memcpy_async(tile, tensor, 128, GDRAM2NRAM, 128, 128, 0)

int main() {
    const ek_launch_plan plan = {2, 2};
    float *tensor, ones[32];
    for (float &one : ones) one = 1;
    cnrtMalloc((void **)&tensor, sizeof ones);
    cnrtMemcpy(tensor, ones, sizeof ones, cnrtMemcpyHostToDev);

    TRY(START_COPY; __sync(); __bang_add(tile, tile, tile, 32); printf("%g ", tile[31]))
    TRY(START_COPY; printf("%s ", tile[0] != tile[0] ? "NaN" : "early"); __sync())
    TRY(__bang_add(tile + EK_NRAM_BYTES / 4 - 32, tile, tile, 64))
    TRY(__memcpy(weights + EK_WRAM_BYTES / 4 - 32, tile, 256, NRAM2WRAM))
    TRY(__memcpy(tile, tensor, 132, GDRAM2NRAM))
    TRY(__bang_add(tile, tile, tile, 33))
    TRY(__bang_add(other + 1, tile, tile, 32))
    TRY(__bang_add(tile + 32, tile, tile, 64))
    TRY(__bang_add(tile, tile, tensor, 32))
    TRY(__memcpy(tile, other, 128, GDRAM2NRAM))
    TRY(__bang_conv(other, tile, tile, 32, 1, 1, 1, 1, 1, 1, 64))
    TRY(__bang_conv(other, tile, weights, 32, 1, 1, 1, 1, 1, 1, 48))
    TRY(START_COPY; __bang_add(other, tile, tile, 32))
    TRY(__bang_write_value(tile, 32, 0.0f); START_COPY)
    TRY(START_COPY)
    TRY(__bang_atomic_reduce_add(tensor, tile, 1))
}
