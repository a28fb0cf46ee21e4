/* Lists of tensors. A plan sees one tensor, whose first subscript goes through a table of offsets from its lowest item. */

#include <stdlib.h>
#include <string.h>

#include "ek_call.h"

static bool is_dense(const int64_t *shape, const int64_t *strides, int rank) {
    bool dense = true;
    for (int64_t axis = rank - 1, stride = 1; axis >= 0; stride *= shape[axis--]) {
        if (shape[axis] == 0) return true;
        dense &= shape[axis] == 1 || strides[axis] == stride;
    }
    return dense;
}

static bool same_axes(const int64_t *a, const int64_t *b, int count) { return memcmp(a, b, (size_t)count * sizeof *a) == 0; }

/* How much of the list's first axis an item takes: one place, or under a star the product of its leading axes. */
static int64_t rows_of(const ek_declared *declared, const einkorn_tensor *item) {
    int64_t rows = 1;
    for (int axis = 0; axis < item->rank - declared->rank + 1; axis++) rows *= item->shape[axis];
    return rows;
}

static bool check_item(ek_call *call, const ek_declared *declared, const einkorn_tensor *items, int64_t at) {
    const einkorn_tensor *const item = &items[at];
    const int kept = declared->rank - 1;
    const char *fault = NULL;
    double elements = 1;
    for (int axis = 0; axis < item->rank && axis < EINKORN_MAX_RANK; axis++) elements *= item->shape[axis] < 0 ? 0x1p60 : (double)item->shape[axis];
    if (item->rank < kept || item->rank > (declared->star ? EINKORN_MAX_RANK : kept)) fault = "has the wrong number of axes";
    else if (elements >= 0x1p48) fault = "has an impossible shape";
    else if (item->dtype != items->dtype || item->dtype > EINKORN_F64) fault = "must have the type of the first item";
    else if (!same_axes(item->shape + item->rank - kept, items->shape + items->rank - kept, kept)) fault = "must have the last axes of the first item";
    else if (!is_dense(item->shape, item->strides, item->rank) || (uintptr_t)item->data % (unsigned)ek_element_bytes(item->dtype)) {
        fault = "must be contiguous and aligned, since a list is used where it lies";
    } else if (!item->data && !ek_is_empty(item) && !call->shapes_only) fault = "has no data";
    return !fault || ek_refuse(call, "%s[%lld] %s. The list is declared as %s.", declared->name, (long long)at, fault, declared->text);
}

bool ek_join_list(ek_call *call, int at) {
    const ek_declared *const declared = &call->op->tensors[at];
    einkorn_tensor *const tensor = &call->tensors[at];
    const einkorn_tensor *const items = tensor->data;
    const int64_t count = tensor->shape[0];
    if (!declared->list) return ek_refuse(call, "%s must be one tensor, not a list.", declared->name);
    if (count < 1 || !items) return ek_refuse(call, "The list %s must hold at least one tensor.", declared->name);
    int64_t shape[EINKORN_MAX_RANK] = {0};
    void *lowest = NULL;
    for (int64_t item = 0; item < count; item++) {
        if (!check_item(call, declared, items, item)) return false;
        shape[0] += rows_of(declared, &items[item]);
        if (!ek_is_empty(&items[item]) && (!lowest || (uintptr_t)items[item].data < (uintptr_t)lowest)) lowest = items[item].data;
    }
    for (int axis = 1; axis < declared->rank; axis++) shape[axis] = items->shape[items->rank - declared->rank + axis];
    call->views[at].items = items;
    call->views[at].table_shape[0] = count + 1;
    *tensor = einkorn_dense(lowest, items->dtype, declared->rank, shape);
    return true;
}

bool ek_bind_list(ek_call *call, int at) {
    const ek_declared *const declared = call->op->tensors;
    ek_view *const view = &call->views[at];
    const int rank = declared[at].rank;
    if (!view->items) view->table_shape[0] = (declared[at].star ? 1 : view->shape[0]) + 1;
    view->table_shape[1] = 2;
    view->copied |= !view->items && !is_dense(view->shape, view->strides, rank);
    memcpy(view->strides, einkorn_dense(NULL, EINKORN_BOOL, rank, view->shape).strides, (size_t)rank * sizeof(int64_t));
    view->strides[0] = 1;
    for (int other = 0; declared[at].star && other < at; other++) {
        const ek_view *const first = &call->views[other];
        if (!declared[other].list || declared[other].star != declared[at].star) continue;
        bool alike = first->table_shape[0] == view->table_shape[0];
        for (int64_t item = 0; alike && first->items && view->items && item < view->table_shape[0] - 1; item++) {
            const int leading = view->items[item].rank - rank + 1;
            alike = leading == first->items[item].rank - declared[other].rank + 1 && same_axes(view->items[item].shape, first->items[item].shape, leading);
        }
        return alike || ek_refuse(call, "%s must have as many items as %s, each with the same leading axes.", declared[at].name, declared[other].name);
    }
    return true;
}

typedef struct { uintptr_t first, end; int tensor; } stretch;

static int by_first(const void *a, const void *b) {
    const uintptr_t x = ((const stretch *)a)->first, y = ((const stretch *)b)->first;
    return (x > y) - (x < y);
}

static stretch stretch_of(const einkorn_tensor *tensor, int at) {
    const int bytes = ek_element_bytes(tensor->dtype);
    stretch made = {(uintptr_t)tensor->data, (uintptr_t)tensor->data + (unsigned)bytes, at};
    for (int axis = 0; axis < tensor->rank; axis++) {
        const int64_t reach = (tensor->shape[axis] - 1) * tensor->strides[axis] * bytes;
        *(reach < 0 ? &made.first : &made.end) += (uintptr_t)reach;
    }
    return made;
}

bool ek_lists_are_apart(ek_call *call) {
    const ek_declared *const declared = call->op->tensors;
    int64_t room = 0, count = 0;
    for (int at = 0; at < call->op->tensor_count; at++) room += call->views[at].items ? call->views[at].table_shape[0] : 1;
    if (room == call->op->tensor_count) return true;
    stretch *all;
    if (!ek_allocate(call, (void **)&all, sizeof *all, 1, &room)) return false;
    for (int at = 0; at < call->op->tensor_count; at++) {
        const ek_view *const view = &call->views[at];
        for (int64_t item = 0; item < (view->items ? view->table_shape[0] - 1 : 1); item++) {
            const einkorn_tensor *const tensor = view->items ? &view->items[item] : &call->tensors[at];
            if (tensor->rank != EINKORN_ABSENT && !ek_is_empty(tensor)) all[count++] = stretch_of(tensor, at);
        }
    }
    qsort(all, (size_t)count, sizeof *all, by_first);
    /* Of the stretches so far, the one that ends last, and the written one that does. */
    stretch any = {0}, written = {0};
    for (const stretch *next = all; next < all + count; next++) {
        const bool writes = declared[next->tensor].role >= EK_INOUT;
        const stretch rival = writes ? any : written;
        if (next->first < rival.end) {
            return ek_refuse(call, "Memory of %s that is written overlaps memory of %s. Pass a copy of one of them.",
                             declared[writes ? next->tensor : rival.tensor].name, declared[writes ? rival.tensor : next->tensor].name);
        }
        if (next->end > any.end) any = *next;
        if (writes) written = *next;
    }
    return true;
}

bool ek_tabulate(ek_call *call, int at) {
    const ek_declared *const declared = &call->op->tensors[at];
    ek_view *const view = &call->views[at];
    if (!ek_allocate(call, &view->table, sizeof(int64_t), 2, view->table_shape)) return false;
    int64_t(*const table)[2] = view->table, row = 1, start = 0;
    const int64_t count = view->table_shape[0] - 1, bytes = ek_element_bytes(call->dtypes[at]);
    for (int axis = 1; axis < declared->rank; axis++) row *= view->shape[axis];
    for (int64_t at_item = 0; at_item < count; at_item++) {
        const einkorn_tensor *const item = view->items ? &view->items[at_item] : NULL;
        table[at_item][0] = !item ? at_item * row : ek_is_empty(item) ? 0 : (int64_t)((uintptr_t)item->data - (uintptr_t)view->data) / bytes;
        table[at_item][1] = start;
        start += item ? rows_of(declared, item) : 1;
    }
    table[count][0] = 0;
    table[count][1] = view->shape[0];
    return true;
}
