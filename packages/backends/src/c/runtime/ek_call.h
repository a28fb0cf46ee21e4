/* One call of an operator: its arguments as kernels see them, its memory and its threads. */
#pragma once

#include "einkorn.h"

typedef enum { EK_INPUT, EK_OPTIONAL, EK_INOUT, EK_OUTPUT } ek_role;

typedef struct {
    const char *name;
    /* As the spec declares it, for messages. */
    const char *text;
    ek_role role;
    /* A starred axis counts as one. */
    int rank;
    /* 0, or a number that all tensors with one starred name share. */
    int star;
    bool list;
} ek_declared;

typedef struct {
    const char *name;
    bool optional;
} ek_param;

/* Starred axes are merged, and the last stride is 1. */
typedef struct {
    void *data;
    bool given;
    /* Whether `data` is to be a dense copy of the caller's tensor. */
    bool copied;
    int64_t shape[EINKORN_MAX_RANK];
    int64_t strides[EINKORN_MAX_RANK];
    /* For a list: the caller's items, unless it gave a plain tensor, and the plan's table of them. */
    const einkorn_tensor *items;
    void *table;
    int64_t table_shape[2];
} ek_view;

typedef struct ek_call ek_call;

/* One binding of the type variables. `dtypes` has those of the tensors, then those of the params. */
typedef struct {
    const einkorn_dtype *dtypes;
    void (*plan)(ek_call *call);
} ek_variant;

struct einkorn_operator {
    const char *name;
    /* Inputs and inouts come first among the tensors. */
    int argument_count, tensor_count, param_count, variant_count;
    const ek_declared *tensors;
    const ek_param *params;
    const ek_variant *variants;
};

struct ek_call {
    const einkorn_operator *op;
    const einkorn_dtype *dtypes;
    einkorn_tensor *tensors;
    einkorn_scalar *params;
    ek_view *views;
    bool shapes_only;
    einkorn_status status;
    einkorn_error *error;
    /* The most threads that it may use. */
    int64_t workers;
    /* How many of the calling thread's blocks of memory it holds. */
    int blocks;
};

/* The programs that a thread starts with. It has the same ones in every call, so their data may be in its caches. */
typedef struct {
    _Alignas(64) int64_t next;
    int64_t stop;
} ek_share;

/* One thread's view of a launch. It takes small runs of programs from its own share, and then from the others'. */
typedef struct {
    ek_share *shares;
    int share_count, share, shares_left;
    int64_t run;
    const char *fault;
    bool starved;
} ek_grid;

typedef void ek_kernel(const void *arguments, ek_grid *grid);

/* Whatever returns false has set the call's status and message. */
bool ek_refuse(ek_call *call, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool ek_stop(ek_call *call, einkorn_status status, const char *message);
/* Gives an output its shape, or checks the one it has. */
bool ek_output(ek_call *call, int tensor, const int64_t *shape);
/* Ends the checks, and makes the copies. It is false, with no error, when only shapes are asked for. */
bool ek_begin(ek_call *call);
/* The bytes of a dense tensor, or -1 if they overflow. */
int64_t ek_bytes_of(int64_t element_bytes, int rank, const int64_t *shape);
/* Memory for the rest of the call. */
bool ek_allocate(ek_call *call, void **memory, int64_t element_bytes, int rank, const int64_t *shape);
void ek_release(ek_call *call);
int64_t ek_workers(void);
bool ek_launch(ek_call *call, ek_kernel *kernel, const void *arguments, int64_t programs, double work);
/* This thread's own memory for the kernel, in `count` parts that are aligned to cache lines. */
bool ek_scratch(ek_grid *grid, int count, const int64_t *bytes, void **parts);

/* Puts one tensor, of the joined shape and at the lowest address, in the place of a list. */
bool ek_join_list(ek_call *call, int tensor);
/* Finishes the view of an argument that may be a list. */
bool ek_bind_list(ek_call *call, int tensor);
/* Whether nothing that is written overlaps anything else, from its first byte to its last. */
bool ek_lists_are_apart(ek_call *call);
bool ek_tabulate(ek_call *call, int tensor);

int ek_element_bytes(einkorn_dtype dtype);
bool ek_is_empty(const einkorn_tensor *tensor);
bool ek_overlaps_itself(const einkorn_tensor *tensor);
bool ek_overlap(const einkorn_tensor *a, const einkorn_tensor *b);
/* Copies a tensor to dense memory, or `back` from it. */
void ek_copy(ek_call *call, const einkorn_tensor *tensor, void *dense, bool back);

static inline bool ek_take_programs(ek_grid *grid, int64_t *first, int64_t *stop) {
    for (; grid->shares_left > 0; grid->shares_left--, grid->share = (grid->share + 1) % grid->share_count) {
        ek_share *const share = &grid->shares[grid->share];
        *first = __atomic_fetch_add(&share->next, grid->run, __ATOMIC_RELAXED);
        *stop = *first + grid->run < share->stop ? *first + grid->run : share->stop;
        if (*first < *stop) return true;
    }
    return false;
}

static inline void ek_fail(ek_grid *grid, const char *message) {
    if (!grid->fault) grid->fault = message;
}
