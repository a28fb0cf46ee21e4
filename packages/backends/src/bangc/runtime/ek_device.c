/* The host's side of a call: the queue, the device's memory, and the copies to it and back. */

#include <stdio.h>
#include <stdlib.h>

#include "einkorn_mlu.h"
#include "ek_call.h"
#include "ek_device.h"

#define CORES_PER_CLUSTER 4

typedef struct allocation {
    void *memory;
    struct allocation *earlier;
} allocation;

/* The call that this thread is making. */
static _Thread_local struct {
    cnrtQueue_t queue;
    allocation *latest;
    int32_t *fault;
    /* Where each tensor lies on the host. */
    void **homes;
} current;
static _Thread_local cnrtQueue_t callers_queue;

void einkorn_use_queue(cnrtQueue_t queue) { callers_queue = queue; }

static bool succeeds(ek_call *call, cnrtRet_t result) {
    if (result == cnrtSuccess) return true;
    if (call->status != EINKORN_OK) return false;
    char message[512];
    snprintf(message, sizeof message, "The MLU failed: %s", cnrtGetErrorStr(result));
    return ek_stop(call, EINKORN_UNSUPPORTED, message);
}

bool ek_device_allocate(ek_call *call, void **memory, int64_t bytes, int rank, const int64_t *shape) {
    const int64_t total = ek_bytes_of(bytes, rank, shape);
    allocation *const made = malloc(sizeof *made);
    if (!made || total < 0 || cnrtMalloc(&made->memory, total > 0 ? (size_t)total : 1) != cnrtSuccess) {
        free(made);
        return ek_stop(call, EINKORN_NO_MEMORY, "The call does not fit in the device's memory. Use smaller sizes.");
    }
    made->earlier = current.latest;
    current.latest = made;
    *memory = made->memory;
    return true;
}

static size_t bytes_of(const ek_call *call, int at) {
    return call->tensors[at].rank == EINKORN_ABSENT ? 0 : einkorn_bytes(&call->tensors[at]);
}

/* A tensor goes to the device in one piece, so one with gaps is first made dense on the host. */
static void plan_copy(ek_view *view, int rank) {
    for (int64_t axis = rank - 1, stride = 1; axis >= 0; stride *= view->shape[axis--]) {
        view->copied |= view->strides[axis] != stride && view->shape[axis] > 1;
        view->strides[axis] = stride;
    }
}

/* Copies a tensor to the device, or `back`. There the items of a list lie one after another, as its table then says. */
static bool transfer(ek_call *call, int at, bool back) {
    const ek_view *const view = &call->views[at];
    int64_t(*const table)[2] = view->table;
    size_t done = 0;
    for (int64_t item = 0; item < (view->items ? view->table_shape[0] - 1 : 1); item++) {
        void *const host = view->items ? view->items[item].data : current.homes[at], *const device = (char *)view->data + done;
        const size_t bytes = view->items ? einkorn_bytes(&view->items[item]) : bytes_of(call, at);
        if (view->items && !back) table[item][0] = (int64_t)done / ek_element_bytes(call->dtypes[at]);
        done += bytes;
        if (bytes == 0) continue;
        const cnrtRet_t result = back ? cnrtMemcpy(host, device, bytes, cnrtMemcpyDevToHost) : cnrtMemcpy(device, host, bytes, cnrtMemcpyHostToDev);
        if (!succeeds(call, result)) return false;
    }
    return true;
}

/* Gives `*memory`, which is the host's, a copy on the device in its place. */
static bool upload(ek_call *call, void **memory, int64_t bytes) {
    void *const host = *memory;
    return ek_device_allocate(call, memory, bytes, 0, NULL) && succeeds(call, cnrtMemcpy(*memory, host, (size_t)bytes, cnrtMemcpyHostToDev));
}

bool ek_device_begin(ek_call *call) {
    for (int at = 0; callers_queue && at < call->op->argument_count; at++) {
        if (!call->views[at].copied || bytes_of(call, at) == 0) continue;
        return ek_refuse(call, "%s is on the device, so it must be aligned, have a last stride of 1, and leading axes that merge.",
                         call->op->tensors[at].name);
    }
    if (!ek_begin(call)) return false;
    current.queue = callers_queue;
    if (!callers_queue && !succeeds(call, cnrtQueueCreate(&current.queue))) return false;
    for (int at = 0; at < call->op->tensor_count; at++) {
        ek_view *const view = &call->views[at];
        const ek_declared *const declared = &call->op->tensors[at];
        if (!callers_queue) {
            current.homes[at] = view->data;
            if (!ek_device_allocate(call, &view->data, (int64_t)bytes_of(call, at), 0, NULL)) return false;
            if (declared->role != EK_OUTPUT && !transfer(call, at, false)) return false;
        }
        if (declared->list && !upload(call, &view->table, view->table_shape[0] * 2 * (int64_t)sizeof(int64_t))) return false;
    }
    return true;
}

bool ek_device_plan(ek_call *call, ek_launch_plan *plan, int64_t programs, int64_t cores, bool clustered, int64_t task_bytes) {
    int64_t tasks = programs < cores ? programs : cores;
    clustered &= cores > 1;
    if (clustered) tasks = (tasks + CORES_PER_CLUSTER - 1) / CORES_PER_CLUSTER * CORES_PER_CLUSTER;
    if (!current.fault) {
        int32_t none = 0;
        current.fault = &none;
        if (!upload(call, (void **)&current.fault, sizeof none)) return false;
    }
    *plan = (ek_launch_plan){programs, (uint32_t)tasks, clustered, current.queue, current.fault, NULL};
    return task_bytes == 0 || ek_device_allocate(call, (void **)&plan->workspace, task_bytes, 1, &tasks);
}

bool ek_device_check(ek_call *call, const char *const *messages) {
    int32_t fault = 0;
    if (!succeeds(call, cnrtGetLastError())) return false;
    if (!messages) return true;
    if (!succeeds(call, cnrtQueueSync(current.queue))) return false;
    if (!succeeds(call, cnrtMemcpy(&fault, current.fault, sizeof fault, cnrtMemcpyDevToHost))) return false;
    return fault == 0 || ek_stop(call, EINKORN_FAULT, messages[fault - 1]);
}

void ek_device_run(ek_call *call, void (*steps)(ek_call *call)) {
    void *homes[call->op->tensor_count];
    for (int at = 0; at < call->op->tensor_count; at++) {
        homes[at] = NULL;
        const ek_declared *const declared = &call->op->tensors[at];
        if (!callers_queue && declared->role != EK_OUTPUT && !declared->list) plan_copy(&call->views[at], declared->rank);
    }
    current.homes = homes;
    steps(call);
    if (current.queue) succeeds(call, cnrtQueueSync(current.queue));
    for (int at = 0; at < call->op->tensor_count; at++) {
        if (!homes[at]) continue;
        if (call->status == EINKORN_OK && call->op->tensors[at].role >= EK_INOUT) transfer(call, at, true);
        call->views[at].data = homes[at];
    }
    for (allocation *each = current.latest; each; each = current.latest) {
        current.latest = each->earlier;
        cnrtFree(each->memory);
        free(each);
    }
    if (current.queue && !callers_queue) cnrtQueueDestroy(current.queue);
    current.queue = NULL;
    current.fault = NULL;
}
