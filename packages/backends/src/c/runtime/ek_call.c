/* The checks that need no sizes, and the way into an operator's plan. This file uses no vector instructions. */

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "ek_call.h"
#include "ek_target.h"

static const char *const DTYPE_NAMES[] = {"bool", "i8",  "i16",    "i32",    "i64", "u8",   "u16", "u32",
                                          "u64",  "f8e4m3", "f8e5m2", "f16", "bf16", "f32", "f64"};

bool ek_stop(ek_call *call, einkorn_status status, const char *message) {
    call->status = status;
    if (call->error) snprintf(call->error->message, sizeof call->error->message, "%s", message);
    return false;
}

bool ek_refuse(ek_call *call, const char *format, ...) {
    call->status = EINKORN_BAD_ARGUMENT;
    va_list values;
    va_start(values, format);
    if (call->error) vsnprintf(call->error->message, sizeof call->error->message, format, values);
    va_end(values);
    return false;
}

typedef struct { char text[256]; } words;

static void append(words *list, const char *separator, const char *word) {
    const size_t used = strlen(list->text);
    snprintf(list->text + used, sizeof list->text - used, "%s%s", used > 0 ? separator : "", word);
}

static words describe_shape(const int64_t *shape, int rank) {
    words list = {""};
    for (int axis = 0; axis < rank; axis++) {
        char number[24];
        snprintf(number, sizeof number, "%lld", (long long)shape[axis]);
        append(&list, ", ", number);
    }
    return list;
}

static bool is_given(const ek_call *call, int tensor) { return call->tensors[tensor].rank != EINKORN_ABSENT; }

/* How many of the arguments, from the first, have the variant's types. */
static int matched_by(const ek_call *call, const ek_variant *variant) {
    int at = 0;
    while (at < call->op->argument_count && (!is_given(call, at) || call->tensors[at].dtype == variant->dtypes[at])) at++;
    return at;
}

static const ek_variant *choose_variant(ek_call *call) {
    const einkorn_operator *const op = call->op;
    int wrong = 0;
    for (int at = 0; at < op->variant_count; at++) {
        const int matched = matched_by(call, &op->variants[at]);
        if (matched == op->argument_count) return &op->variants[at];
        if (matched > wrong) wrong = matched;
    }
    words expected = {""};
    uint32_t listed = 0;
    for (int at = 0; at < op->variant_count; at++) {
        const einkorn_dtype dtype = op->variants[at].dtypes[wrong];
        if (matched_by(call, &op->variants[at]) < wrong || listed >> dtype & 1) continue;
        listed |= 1u << dtype;
        append(&expected, " or ", DTYPE_NAMES[dtype]);
    }
    const unsigned dtype = call->tensors[wrong].dtype;
    ek_refuse(call, "%s must have the type %s, not %s. It is declared as %s.", op->tensors[wrong].name, expected.text,
              dtype <= EINKORN_F64 ? DTYPE_NAMES[dtype] : "an unknown one", op->tensors[wrong].text);
    return NULL;
}

/* How many of a tensor's axes its first declared one stands for. */
static int leading_axes(const ek_call *call, int tensor) {
    return call->tensors[tensor].rank - call->op->tensors[tensor].rank + 1;
}

/* The first argument that has this starred name, or -1. */
static int first_with_star(const ek_call *call, int star) {
    for (int at = 0; star != 0 && at < call->op->argument_count; at++) {
        if (call->op->tensors[at].star == star && is_given(call, at)) return at;
    }
    return -1;
}

static bool fits_memory(const int64_t *shape, int rank) {
    double elements = 1;
    for (int axis = 0; axis < rank; axis++) elements *= (double)shape[axis];
    return elements < 0x1p59;
}

static bool check_shape(ek_call *call, int at) {
    const ek_declared *const declared = &call->op->tensors[at];
    const einkorn_tensor *const tensor = &call->tensors[at];
    const int least = declared->rank - (declared->star != 0);
    if (tensor->rank > EINKORN_MAX_RANK) {
        return ek_refuse(call, "%s has %d axes, and may have at most %d.", declared->name, tensor->rank, EINKORN_MAX_RANK);
    }
    if (tensor->rank < least || (!declared->star && tensor->rank > least)) {
        return ek_refuse(call, "%s must have %s%d %s, not %d. It is declared as %s.", declared->name,
                         declared->star ? "at least " : "", least, least == 1 ? "axis" : "axes", tensor->rank, declared->text);
    }
    bool valid = fits_memory(tensor->shape, tensor->rank);
    for (int axis = 0; axis < tensor->rank; axis++) valid &= tensor->shape[axis] >= 0;
    if (!valid) return ek_refuse(call, "%s cannot have the shape [%s].", declared->name, describe_shape(tensor->shape, tensor->rank).text);
    const int first = first_with_star(call, declared->star), count = leading_axes(call, at);
    if (first < 0 || first == at) return true;
    const int64_t *const expected = call->tensors[first].shape;
    if (count == leading_axes(call, first) && memcmp(tensor->shape, expected, (size_t)count * sizeof(int64_t)) == 0) return true;
    return ek_refuse(call, "%s must have the leading axes of %s, [%s], not [%s]. It is declared as %s.", declared->name,
                     call->op->tensors[first].name, describe_shape(expected, leading_axes(call, first)).text,
                     describe_shape(tensor->shape, count).text, declared->text);
}

static void make_dense(int64_t *strides, const int64_t *shape, int rank) {
    for (int64_t axis = rank - 1, stride = 1; axis >= 0; axis--) {
        strides[axis] = stride;
        stride *= shape[axis] > 0 ? shape[axis] : 1;
    }
}

/* Merges the starred axes, and plans a copy where the strides do not allow that or the last is not 1. */
static void make_view(ek_call *call, int at) {
    const einkorn_tensor *const tensor = &call->tensors[at];
    const int rank = call->op->tensors[at].rank, leading = leading_axes(call, at);
    ek_view *const view = &call->views[at];
    view->data = tensor->data;
    view->copied = (uintptr_t)tensor->data % (unsigned)ek_element_bytes(tensor->dtype) != 0;
    if (rank == 0) return;
    view->shape[0] = view->strides[0] = 1;
    for (int axis = leading - 1; axis >= 0; axis--) {
        if (tensor->shape[axis] == 1) continue;
        if (view->shape[0] == 1) view->strides[0] = tensor->strides[axis];
        view->copied |= tensor->strides[axis] != view->strides[0] * view->shape[0];
        view->shape[0] *= tensor->shape[axis];
    }
    for (int axis = 1; axis < rank; axis++) {
        view->shape[axis] = tensor->shape[leading + axis - 1];
        view->strides[axis] = tensor->strides[leading + axis - 1];
    }
    if (view->shape[rank - 1] == 1) view->strides[rank - 1] = 1;
    view->copied |= view->strides[rank - 1] != 1;
    if (view->copied) make_dense(view->strides, view->shape, rank);
}

static bool bind_argument(ek_call *call, int at) {
    const ek_declared *const declared = &call->op->tensors[at];
    ek_view *const view = &call->views[at];
    view->given = is_given(call, at);
    if (view->given) {
        if (!check_shape(call, at)) return false;
        make_view(call, at);
        return !declared->list || ek_bind_list(call, at);
    }
    *view = (ek_view){0};
    return declared->role == EK_OPTIONAL || ek_refuse(call, "The tensor %s is missing. It is declared as %s.", declared->name, declared->text);
}

static bool bind_param(ek_call *call, int at, einkorn_scalar given) {
    const ek_param *const param = &call->op->params[at];
    const einkorn_dtype dtype = call->dtypes[call->op->tensor_count + at];
    einkorn_scalar *const bound = &call->params[at];
    *bound = given;
    if (given.kind == EINKORN_DEFAULT) return param->optional || ek_refuse(call, "The param %s is missing.", param->name);
    if (dtype >= EINKORN_F8E4M3) {
        if (given.kind == EINKORN_INTEGER) bound->real = (double)given.integer;
        return true;
    }
    if (given.kind != EINKORN_INTEGER) {
        return ek_refuse(call, "The param %s must be %s, not %g.", param->name, dtype == EINKORN_BOOL ? "a bool" : "an integer", given.real);
    }
    const int bits = dtype == EINKORN_BOOL ? 1 : 8 * ek_element_bytes(dtype);
    const int64_t lowest = bits < 64 && dtype >= EINKORN_I8 && dtype <= EINKORN_I64 ? -((int64_t)1 << (bits - 1)) : 0;
    if (bits == 64 || (uint64_t)(given.integer - lowest) >> bits == 0) return true;
    return ek_refuse(call, "The param %s has the type %s, which cannot hold %lld.", param->name, DTYPE_NAMES[dtype], (long long)given.integer);
}

bool ek_output(ek_call *call, int at, const int64_t *shape) {
    const ek_declared *const declared = &call->op->tensors[at];
    einkorn_tensor *const tensor = &call->tensors[at];
    const int first = first_with_star(call, declared->star), leading = first < 0 ? 1 : leading_axes(call, first);
    const int rank = declared->rank + leading - 1;
    if (rank > EINKORN_MAX_RANK) return ek_refuse(call, "%s would have more than %d axes.", declared->name, EINKORN_MAX_RANK);
    int64_t whole[EINKORN_MAX_RANK], strides[EINKORN_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        whole[axis] = first >= 0 && axis < leading ? call->tensors[first].shape[axis] : shape[axis - leading + 1];
    }
    if (!fits_memory(whole, rank)) {
        return ek_refuse(call, "%s, of shape [%s], does not fit in memory. Use smaller sizes.", declared->name, describe_shape(whole, rank).text);
    }
    make_dense(call->shapes_only ? tensor->strides : strides, whole, rank);
    if (call->shapes_only) {
        tensor->dtype = call->dtypes[at];
        tensor->rank = rank;
        for (int axis = 0; axis < rank; axis++) tensor->shape[axis] = whole[axis];
        return true;
    }
    bool right = tensor->dtype == call->dtypes[at] && tensor->rank == rank;
    for (int axis = 0; right && axis < rank; axis++) {
        right = tensor->shape[axis] == whole[axis] && (tensor->strides[axis] == strides[axis] || whole[axis] == 1 || ek_is_empty(tensor));
    }
    if (!right || (uintptr_t)tensor->data % (unsigned)ek_element_bytes(tensor->dtype) != 0) {
        return ek_refuse(call, "The output %s must be an aligned, dense, row-major %s[%s].", declared->name,
                         DTYPE_NAMES[call->dtypes[at]], describe_shape(whole, rank).text);
    }
    call->views[at].data = tensor->data;
    call->views[at].copied = false;
    return true;
}

static bool check_memory(ek_call *call, int at) {
    const ek_declared *const declared = call->op->tensors;
    const einkorn_tensor *const tensor = &call->tensors[at];
    if (!tensor->data && !ek_is_empty(tensor)) return ek_refuse(call, "%s has no data.", declared[at].name);
    if (declared[at].role == EK_INOUT && ek_overlaps_itself(tensor)) {
        return ek_refuse(call, "%s is updated in place, but overlaps itself. Pass a tensor with its own elements.", declared[at].name);
    }
    for (int other = 0; declared[at].role >= EK_INOUT && other < call->op->tensor_count; other++) {
        if (other == at || !is_given(call, other) || call->views[other].items || !ek_overlap(tensor, &call->tensors[other])) continue;
        return ek_refuse(call, "%s is written, but overlaps %s. Pass a copy of one of them.", declared[at].name, declared[other].name);
    }
    return true;
}

bool ek_begin(ek_call *call) {
    /* Kernels add offsets to the pointers of empty and missing tensors too, though they never follow them. */
    static int64_t nothing;
    if (call->shapes_only) return false;
    for (int at = 0; at < call->op->tensor_count; at++) {
        if (is_given(call, at) && !call->views[at].items && !check_memory(call, at)) return false;
    }
    if (!ek_lists_are_apart(call)) return false;
    for (int at = 0; at < call->op->tensor_count; at++) {
        const einkorn_tensor *const tensor = &call->tensors[at];
        ek_view *const view = &call->views[at];
        if (!view->data) view->data = &nothing;
        if (call->op->tensors[at].list && !ek_tabulate(call, at)) return false;
        if (!view->copied) continue;
        if (!ek_allocate(call, &view->data, ek_element_bytes(tensor->dtype), tensor->rank, tensor->shape)) return false;
        ek_copy(call, tensor, view->data, false);
    }
    return true;
}

static einkorn_status invoke(const einkorn_operator *op, einkorn_tensor *tensors, const einkorn_scalar *params,
                             einkorn_error *error, bool shapes_only) {
    ek_view views[op->tensor_count];
    einkorn_scalar bound[op->param_count + 1];
    ek_call call = {.op = op, .tensors = tensors, .params = bound, .views = views, .shapes_only = shapes_only, .error = error};
    if (!(EK_IS_SUPPORTED)) {
        ek_stop(&call, EINKORN_UNSUPPORTED, "This library was built for " EK_FEATURES ", which this processor lacks. "
                                            "Build it again on this machine, or with --target portable.");
        return call.status;
    }
    bool joins = false;
    for (int at = 0; at < op->tensor_count; at++) {
        views[at].items = NULL;
        joins |= at < op->argument_count && tensors[at].rank == EINKORN_LIST;
    }
    /* A joined tensor takes a list's place in a copy, so that the caller's own can be passed again. */
    einkorn_tensor joined[joins ? op->tensor_count : 1];
    if (joins) call.tensors = memcpy(joined, tensors, sizeof joined);
    for (int at = 0; joins && at < op->argument_count; at++) {
        if (tensors[at].rank == EINKORN_LIST && !ek_join_list(&call, at)) return call.status;
    }
    const ek_variant *const variant = choose_variant(&call);
    if (!variant) return call.status;
    call.dtypes = variant->dtypes;
    call.workers = ek_workers();
    for (int at = 0; at < op->argument_count; at++) {
        if (!bind_argument(&call, at)) return call.status;
    }
    for (int at = 0; at < op->param_count; at++) {
        if (!bind_param(&call, at, params[at])) return call.status;
    }
    variant->plan(&call);
    for (int at = op->argument_count; joins && at < op->tensor_count; at++) tensors[at] = joined[at];
    for (int at = 0; at < op->argument_count && !shapes_only && call.status == EINKORN_OK; at++) {
        if (views[at].copied && op->tensors[at].role == EK_INOUT) ek_copy(&call, &tensors[at], views[at].data, true);
    }
    ek_release(&call);
    return call.status;
}

einkorn_status einkorn_shapes(const einkorn_operator *op, einkorn_tensor *tensors, const einkorn_scalar *params, einkorn_error *error) {
    return invoke(op, tensors, params, error, true);
}

einkorn_status einkorn_run(const einkorn_operator *op, einkorn_tensor *tensors, const einkorn_scalar *params, einkorn_error *error) {
    return invoke(op, tensors, params, error, false);
}
