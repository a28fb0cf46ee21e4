/*
 * Makes one call in a process of its own, for libraries that Node cannot load: sanitized ones, and foreign ones.
 * It reads 64-bit words and bytes, as foreign.ts writes them. Each tensor gets exactly the memory that it spans.
 */

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "einkorn.h"

enum { MOST = 32 };

static int64_t word(void) {
    int64_t value;
    if (fread(&value, sizeof value, 1, stdin) != 1) exit(2);
    return value;
}

static void write_word(int64_t value) { fwrite(&value, sizeof value, 1, stdout); }

int main(int count, char **words) {
    const einkorn_operator *const op = dlsym(dlopen(NULL, RTLD_NOW), words[count - 1]);
    const int64_t arguments = word(), outputs = word(), param_count = word();
    einkorn_tensor tensors[MOST];
    einkorn_scalar params[MOST];
    char *memory[MOST];
    size_t bytes[MOST] = {0};
    for (int at = 0; at < arguments; at++) {
        tensors[at].rank = (int32_t)word();
        tensors[at].dtype = (einkorn_dtype)word();
        for (int axis = 0; axis < tensors[at].rank; axis++) {
            tensors[at].shape[axis] = word();
            tensors[at].strides[axis] = word();
        }
        memory[at] = malloc(bytes[at] = (size_t)word());
        tensors[at].data = memory[at] + word();
        if (fread(memory[at], 1, bytes[at], stdin) != bytes[at]) return 2;
    }
    for (int at = 0; at < param_count; at++) {
        if (fread(&params[at], sizeof *params, 1, stdin) != 1) return 2;
    }
    einkorn_error error;
    einkorn_status status = einkorn_shapes(op, tensors, params, &error);
    for (int64_t at = arguments; status == EINKORN_OK && at < arguments + outputs; at++) {
        tensors[at].data = memory[at] = malloc(bytes[at] = einkorn_bytes(&tensors[at]));
    }
    if (status == EINKORN_OK) status = einkorn_run(op, tensors, params, &error);
    write_word(status);
    if (status != EINKORN_OK) fputs(error.message, stdout);
    for (int at = 0; status == EINKORN_OK && at < arguments + outputs; at++) fwrite(memory[at], 1, bytes[at], stdout);
    return 0;
}
