/* The types that every library built by Einkorn shares. Its operators are declared in einkorn_ops.h. */
#ifndef EINKORN_H
#define EINKORN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define EINKORN_API __attribute__((visibility("default")))
#define EINKORN_MAX_RANK 32
/* The rank of an optional input that is left out. */
#define EINKORN_ABSENT (-1)
/* The rank of a list of tensors: see einkorn_list. */
#define EINKORN_LIST (-2)

/* A bool takes a byte. Floats narrower than f32 are passed as their bits. */
typedef enum {
    EINKORN_BOOL, EINKORN_I8, EINKORN_I16, EINKORN_I32, EINKORN_I64, EINKORN_U8, EINKORN_U16, EINKORN_U32, EINKORN_U64,
    EINKORN_F8E4M3, EINKORN_F8E5M2, EINKORN_F16, EINKORN_BF16, EINKORN_F32, EINKORN_F64
} einkorn_dtype;

/* `data` points at the first element. Strides count elements, and may be 0 or negative. */
typedef struct {
    void *data;
    einkorn_dtype dtype;
    int32_t rank;
    int64_t shape[EINKORN_MAX_RANK];
    int64_t strides[EINKORN_MAX_RANK];
} einkorn_tensor;

typedef enum { EINKORN_DEFAULT, EINKORN_INTEGER, EINKORN_REAL } einkorn_scalar_kind;

/* A param. A bool is the integer 0 or 1, and a float param takes integers too. */
typedef struct {
    einkorn_scalar_kind kind;
    int64_t integer;
    double real;
} einkorn_scalar;

typedef enum {
    EINKORN_OK,
    /* The call was refused, and changed nothing. */
    EINKORN_BAD_ARGUMENT,
    /* A subscript was out of range, or an integer was divided by zero. Outputs and inouts hold no result. */
    EINKORN_FAULT,
    EINKORN_NO_MEMORY,
    /* The processor lacks the instructions that the library was built for. */
    EINKORN_UNSUPPORTED
} einkorn_status;

/* Filled in by a call that fails, unless NULL is passed for it. */
typedef struct {
    char message[1024];
} einkorn_error;

typedef struct einkorn_operator einkorn_operator;

/*
 * For bindings to other languages. `tensors` has the inputs and inouts in the order of the spec, then the outputs.
 * einkorn_shapes fills in the outputs' types, shapes and strides, and reads no tensor's data.
 */
EINKORN_API einkorn_status einkorn_shapes(const einkorn_operator *op, einkorn_tensor *tensors,
                                          const einkorn_scalar *params, einkorn_error *error);
EINKORN_API einkorn_status einkorn_run(const einkorn_operator *op, einkorn_tensor *tensors,
                                       const einkorn_scalar *params, einkorn_error *error);

/* A row-major tensor with no gaps. */
static inline einkorn_tensor einkorn_dense(void *data, einkorn_dtype dtype, int32_t rank, const int64_t *shape) {
    einkorn_tensor tensor = {data, dtype, rank, {0}, {0}};
    int64_t stride = 1;
    for (int32_t axis = rank <= EINKORN_MAX_RANK ? rank - 1 : -1; axis >= 0; stride *= shape[axis--]) {
        tensor.shape[axis] = shape[axis];
        tensor.strides[axis] = stride;
    }
    return tensor;
}

/* For an argument that its spec says may be a list. The items must be dense, and outlive the call. */
static inline einkorn_tensor einkorn_list(einkorn_tensor *items, int64_t count) {
    einkorn_tensor list = {items, EINKORN_BOOL, EINKORN_LIST, {count}, {0}};
    return list;
}

/* The bytes that a dense tensor of this type and shape takes. */
static inline size_t einkorn_bytes(const einkorn_tensor *tensor) {
    static const uint8_t element_bytes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 1, 1, 2, 2, 4, 8};
    size_t bytes = element_bytes[tensor->dtype];
    for (int32_t axis = 0; axis < tensor->rank; axis++) bytes *= (size_t)tensor->shape[axis];
    return bytes;
}

static inline einkorn_scalar einkorn_default(void) {
    const einkorn_scalar scalar = {EINKORN_DEFAULT, 0, 0};
    return scalar;
}

static inline einkorn_scalar einkorn_integer(int64_t value) {
    const einkorn_scalar scalar = {EINKORN_INTEGER, value, 0};
    return scalar;
}

static inline einkorn_scalar einkorn_real(double value) {
    const einkorn_scalar scalar = {EINKORN_REAL, 0, value};
    return scalar;
}

#ifdef __cplusplus
}
#endif
#endif
