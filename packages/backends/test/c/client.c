/* A user's program. It prints one line for each thing that it tries. */

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "einkorn_ops.h"

enum { LENGTH = 200003 };

/* Long enough for the library to start threads of its own. Gives how many results were wrong. */
static void *call_often(void *scale) {
    float *const x = malloc(LENGTH * sizeof(float)), *const y = malloc(LENGTH * sizeof(float));
    intptr_t wrong = 0;
    for (int at = 0; at < LENGTH; at++) x[at] = (float)(at % 2);
    const einkorn_tensor input = einkorn_dense(x, EINKORN_F32, 1, (int64_t[]){LENGTH});
    einkorn_tensor output = einkorn_dense(y, EINKORN_F32, 1, (int64_t[]){LENGTH});
    for (int turn = 0; turn < 20; turn++) {
        wrong += einkorn_run_affine(&input, NULL, einkorn_integer((intptr_t)scale), &output, NULL) != EINKORN_OK;
        for (int at = 0; at < LENGTH; at++) wrong += y[at] != x[at] * (float)(intptr_t)scale + 1;
    }
    free(x);
    free(y);
    return (void *)wrong;
}

int main(void) {
    float x[] = {1, 2, 3, 4, 5, 6};
    einkorn_error error;
    einkorn_tensor input = einkorn_dense(x, EINKORN_F32, 2, (int64_t[]){2, 3}), output;
    if (einkorn_shapes_affine(&input, NULL, einkorn_default(), &output, &error) != EINKORN_OK) return puts(error.message), 1;
    float *const y = output.data = malloc(einkorn_bytes(&output));
    einkorn_run_affine(&input, NULL, einkorn_default(), &output, &error);
    printf("%d axes: %g %g\n", output.rank, y[0], y[5]);

    input.data = x + 5;
    input.strides[0] = -1;
    input.strides[1] = -2;
    einkorn_run_affine(&input, NULL, einkorn_real(0.5), &output, &error);
    printf("backwards: %g %g %g\n", y[0], y[1], y[3]);

    output.shape[1] = 2;
    printf("%d %s\n", einkorn_run_affine(&input, NULL, einkorn_default(), &output, &error), error.message);
    input.dtype = EINKORN_I32;
    printf("%d %s\n", einkorn_run_affine(&input, NULL, einkorn_default(), &output, &error), error.message);
    printf("%d %s\n", einkorn_run_affine(NULL, NULL, einkorn_default(), &output, &error), error.message);
    free(y);

    pthread_t threads[4];
    intptr_t wrong = 0;
    for (intptr_t at = 0; at < 4; at++) pthread_create(&threads[at], NULL, call_often, (void *)(at + 1));
    for (int at = 0; at < 4; at++) {
        void *count;
        pthread_join(threads[at], &count);
        wrong += (intptr_t)count;
    }
    printf("wrong in threads: %d\n", (int)wrong);
    return 0;
}
