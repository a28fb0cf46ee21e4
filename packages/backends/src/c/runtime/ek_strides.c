/* Where a strided tensor lies in memory: whether it overlaps another, and copying it to and from dense memory. */

#include <string.h>

#include "ek_call.h"

int ek_element_bytes(einkorn_dtype dtype) {
    einkorn_tensor element;
    element.dtype = dtype;
    element.rank = 0;
    return (int)einkorn_bytes(&element);
}

bool ek_is_empty(const einkorn_tensor *tensor) {
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (tensor->shape[axis] == 0) return true;
    }
    return false;
}

static int64_t magnitude(int64_t x) { return x < 0 ? -x : x; }

/* The question whether a sum of multiples of `steps`, each taken up to `most` times, can be `target`. */
typedef struct {
    int count;
    int64_t target, steps[2 * EINKORN_MAX_RANK + 1], most[2 * EINKORN_MAX_RANK + 1];
    /* The search gives up, and answers yes, when this runs out. */
    int64_t budget;
} equation;

/* Adds `step` times a number from `low` to `high`. Steps are kept in falling order. */
static void add_term(equation *sum, int64_t step, int64_t low, int64_t high) {
    sum->target -= step * (step < 0 ? high : low);
    step = magnitude(step);
    if (step == 0 || low == high) return;
    int at = 0;
    while (at < sum->count && sum->steps[at] > step) at++;
    if (at == sum->count || sum->steps[at] != step) {
        for (int moved = sum->count++; moved > at; moved--) {
            sum->steps[moved] = sum->steps[moved - 1];
            sum->most[moved] = sum->most[moved - 1];
        }
        sum->steps[at] = step;
        sum->most[at] = 0;
    }
    sum->most[at] += high - low;
}

static bool is_solvable(equation *sum, int from, int64_t target) {
    if (from == sum->count || target < 0) return target == 0;
    int64_t rest = 0;
    for (int at = from + 1; at < sum->count; at++) rest += sum->steps[at] * sum->most[at];
    const int64_t step = sum->steps[from];
    int64_t times = target / step < sum->most[from] ? target / step : sum->most[from];
    for (; times >= 0 && target - times * step <= rest; times--) {
        if (--sum->budget < 0 || is_solvable(sum, from + 1, target - times * step)) return true;
    }
    return false;
}

static void start_equation(equation *sum, int64_t target) {
    sum->count = 0;
    sum->target = target;
    sum->budget = 1 << 22;
}

bool ek_overlaps_itself(const einkorn_tensor *tensor) {
    if (ek_is_empty(tensor)) return false;
    /* Two elements differ first along some axis, and then in any way along the later ones. */
    for (int first = 0; first < tensor->rank; first++) {
        if (tensor->shape[first] == 1) continue;
        equation sum;
        start_equation(&sum, 0);
        for (int axis = first; axis < tensor->rank; axis++) {
            add_term(&sum, tensor->strides[axis], axis == first ? 1 : 1 - tensor->shape[axis], tensor->shape[axis] - 1);
        }
        if (is_solvable(&sum, 0, sum.target)) return true;
    }
    return false;
}

bool ek_overlap(const einkorn_tensor *a, const einkorn_tensor *b) {
    if (ek_is_empty(a) || ek_is_empty(b)) return false;
    const int a_bytes = ek_element_bytes(a->dtype), b_bytes = ek_element_bytes(b->dtype);
    equation sum;
    start_equation(&sum, (int64_t)((uintptr_t)b->data - (uintptr_t)a->data));
    for (int axis = 0; axis < a->rank; axis++) add_term(&sum, a->strides[axis] * a_bytes, 0, a->shape[axis] - 1);
    for (int axis = 0; axis < b->rank; axis++) add_term(&sum, -b->strides[axis] * b_bytes, 0, b->shape[axis] - 1);
    add_term(&sum, 1, 1 - b_bytes, a_bytes - 1);
    return is_solvable(&sum, 0, sum.target);
}

/* A program copies a patch of the last axis and of `near`, the axis along which the tensor's elements are closest. */
enum { PATCH_ROWS = 16, PATCH_COLUMNS = 256 };

typedef struct {
    einkorn_tensor tensor;
    int64_t dense_strides[EINKORN_MAX_RANK];
    char *dense;
    bool back;
    int near;
} copying;

static int64_t patch_size(const copying *copy, int axis) {
    return axis == copy->tensor.rank - 1 ? PATCH_COLUMNS : axis == copy->near ? PATCH_ROWS : 1;
}

static inline __attribute__((always_inline)) void copy_row(int bytes, char *spread, int64_t step, char *dense,
                                                           int64_t count, bool back) {
    if (back) for (int64_t at = 0; at < count; at++) memcpy(spread + at * step, dense + at * bytes, (size_t)bytes);
    else for (int64_t at = 0; at < count; at++) memcpy(dense + at * bytes, spread + at * step, (size_t)bytes);
}

static void copy_patch(const copying *copy, int64_t program) {
    const einkorn_tensor *const tensor = &copy->tensor;
    const int bytes = ek_element_bytes(tensor->dtype), last = tensor->rank - 1;
    char *spread = tensor->data, *dense = copy->dense;
    int64_t rows = 1, columns = 1;
    for (int axis = last; axis >= 0; axis--) {
        const int64_t size = patch_size(copy, axis), patches = (tensor->shape[axis] + size - 1) / size;
        const int64_t start = program % patches * size, left = tensor->shape[axis] - start;
        program /= patches;
        spread += start * tensor->strides[axis] * bytes;
        dense += start * copy->dense_strides[axis] * bytes;
        if (axis == last) columns = left < size ? left : size;
        else if (axis == copy->near) rows = left < size ? left : size;
    }
    const int64_t step = tensor->strides[last] * bytes;
    for (; rows > 0; rows--) {
        if (bytes == 1) copy_row(1, spread, step, dense, columns, copy->back);
        else if (bytes == 2) copy_row(2, spread, step, dense, columns, copy->back);
        else if (bytes == 4) copy_row(4, spread, step, dense, columns, copy->back);
        else copy_row(8, spread, step, dense, columns, copy->back);
        spread += tensor->strides[copy->near] * bytes;
        dense += copy->dense_strides[copy->near] * bytes;
    }
}

static void copy_kernel(const void *arguments, ek_grid *grid) {
    for (int64_t program, stop; ek_take_programs(grid, &program, &stop);) {
        for (; program < stop; program++) copy_patch(arguments, program);
    }
}

void ek_copy(ek_call *call, const einkorn_tensor *tensor, void *dense, bool back) {
    copying copy = {.tensor = *tensor, .dense = dense, .back = back};
    if (tensor->rank == 0) copy.tensor.shape[0] = copy.tensor.strides[0] = copy.tensor.rank = 1;
    const int64_t *const shape = copy.tensor.shape, *const strides = copy.tensor.strides;
    for (int axis = 1; axis < copy.tensor.rank - 1; axis++) {
        if (shape[copy.near] == 1 || (shape[axis] > 1 && magnitude(strides[axis]) < magnitude(strides[copy.near]))) copy.near = axis;
    }
    int64_t elements = 1, programs = 1;
    for (int axis = copy.tensor.rank - 1; axis >= 0; axis--) {
        copy.dense_strides[axis] = elements;
        elements *= shape[axis];
        programs *= (shape[axis] + patch_size(&copy, axis) - 1) / patch_size(&copy, axis);
    }
    ek_launch(call, copy_kernel, &copy, programs, 8.0 * (double)elements);
}
