/* A user's program whose tensors stay on the device. */

#include <stdio.h>

#include "einkorn_mlu.h"
#include "einkorn_ops.h"

int main(void) {
    float x[] = {1, 2, 3, 4, 5, 6}, y[4];
    void *device;
    cnrtQueue_t queue;
    einkorn_error error;
    cnrtQueueCreate(&queue);
    cnrtMalloc(&device, sizeof x + sizeof y);
    cnrtMemcpy(device, x, sizeof x, cnrtMemcpyHostToDev);
    einkorn_use_queue(queue);

    einkorn_tensor input = einkorn_dense(device, EINKORN_F32, 2, (int64_t[]){2, 2});
    einkorn_tensor output = einkorn_dense((char *)device + sizeof x, EINKORN_F32, 2, (int64_t[]){2, 2});
    input.strides[0] = 3;
    if (einkorn_run_affine(&input, NULL, einkorn_default(), &output, &error) != EINKORN_OK) puts(error.message);
    cnrtMemcpy(y, output.data, sizeof y, cnrtMemcpyDevToHost);
    printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);

    input.strides[1] = 2;
    if (einkorn_run_affine(&input, NULL, einkorn_default(), &output, &error) != EINKORN_OK) puts(error.message);
    input = einkorn_dense(x, EINKORN_F32, 2, (int64_t[]){2, 2});
    if (einkorn_run_affine(&input, NULL, einkorn_default(), &output, &error) != EINKORN_OK) puts(error.message);
    return 0;
}
