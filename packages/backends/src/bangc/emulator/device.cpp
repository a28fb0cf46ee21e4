/* The emulator's memories, copies and launches. */

#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "checks.h"

int32_t taskId, taskDim;

namespace ek_emulator {
namespace {

/* As a float of any width, this is NaN. */
const int POISON = 0xff;

struct Allocation {
    Span span;
    Allocation *next;
};

struct Copy {
    uint8_t *to;
    const uint8_t *from;
    int64_t bytes, to_stride, from_stride, more;
};

/* One thread at a time has the device. */
pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
Allocation *allocations;
thread_local char failure[400];
thread_local bool has_failed;

struct {
    const char *name;
    bool clustered;
    Span nram, wram;
    jmp_buf end;
    /* The copies that have started, and take effect at the next sync. */
    Copy *started;
    int64_t started_count, room;
    /* For each aligned piece of NRAM: whether a copy is on its way there, or the vector unit is at work there. */
    bool awaited[EK_NRAM_BYTES / EK_ALIGNMENT + 1], busy[EK_NRAM_BYTES / EK_ALIGNMENT + 1];
} task;

struct Holding {
    Holding() { pthread_mutex_lock(&lock); }
    ~Holding() { pthread_mutex_unlock(&lock); }
};

bool holds(Span span, Operand operand) {
    const uintptr_t offset = (uintptr_t)operand.start - (uintptr_t)span.start;
    return offset < span.bytes && operand.bytes >= 0 && (uint64_t)operand.bytes <= span.bytes - offset;
}

bool lies_in_its_space(Operand operand) {
    if (operand.space != GDRAM) return holds(operand.space == NRAM ? task.nram : task.wram, operand);
    for (const Allocation *each = allocations; each; each = each->next) {
        if (holds(each->span, operand)) return true;
    }
    return false;
}

/* The flags of the pieces that an operand in NRAM covers. */
Span flags_of(bool *flags, Operand operand) {
    const size_t offset = (const uint8_t *)operand.start - task.nram.start, first = offset / EK_ALIGNMENT;
    return {(uint8_t *)flags + first, (offset + operand.bytes - 1) / EK_ALIGNMENT - first + 1};
}

bool is_flagged(bool *flags, Operand operand) {
    const Span span = flags_of(flags, operand);
    return memchr(span.start, true, span.bytes) != nullptr;
}

void flag(bool *flags, Operand operand) {
    const Span span = flags_of(flags, operand);
    memset(span.start, true, span.bytes);
}

void require_space(const char *instruction, Operand operand) {
    static const char *const RULES[][2] = {
        {"an operand is not in GDRAM", "an operand runs past its allocation in GDRAM"},
        {"an operand is not in NRAM", "an operand runs past the capacity of NRAM"},
        {"an operand is not in WRAM", "an operand runs past the capacity of WRAM"},
    };
    require(operand.bytes > 0, instruction, "its size is not positive");
    require(lies_in_its_space({operand.start, 1, operand.space}), instruction, RULES[operand.space][0]);
    require(lies_in_its_space(operand), instruction, RULES[operand.space][1]);
}

void require_arrived(const char *instruction, Operand operand) {
    require(operand.space != NRAM || !is_flagged(task.awaited, operand), instruction, "a copy to its operand needs __sync first");
}

void perform(Copy copy) {
    for (int64_t at = 0; at <= copy.more; at++) memcpy(copy.to + at * copy.to_stride, copy.from + at * copy.from_stride, copy.bytes);
}

void copy(const char *instruction, Copy copy, mluMemcpyDirection_t way, bool waits) {
    const Operand to = {copy.to, copy.more * copy.to_stride + copy.bytes, way == NRAM2GDRAM ? GDRAM : way == NRAM2WRAM ? WRAM : NRAM};
    const Operand from = {copy.from, copy.more * copy.from_stride + copy.bytes, way == GDRAM2NRAM ? GDRAM : NRAM};
    require(copy.bytes > 0 && copy.more >= 0 && copy.more < 65536, instruction, "its size or its number of segments is out of range");
    require(copy.to_stride >= copy.bytes && copy.from_stride >= 0, instruction, "its segments overlap, or run backwards");
    require_space(instruction, to);
    require_space(instruction, from);
    require(!overlap(to, from), instruction, "its source and its destination overlap");
    if (to.space == WRAM) require_aligned(instruction, to);
    if (waits) {
        require_arrived(instruction, to);
        require_arrived(instruction, from);
        return perform(copy);
    }
    require(way == GDRAM2NRAM, instruction, "only copies to NRAM are emulated");
    require(!is_flagged(task.busy, to), instruction, "vector work on its destination needs __sync_compute first");
    flag(task.awaited, to);
    for (int64_t at = 0; at <= copy.more; at++) memset(copy.to + at * copy.to_stride, POISON, copy.bytes);
    if (task.started_count == task.room) task.started = (Copy *)realloc(task.started, (task.room += 1024) * sizeof(Copy));
    task.started[task.started_count++] = copy;
}

void run_tasks(cnrtDim3_t tasks, cnrtFunctionType_t type, void (*run)(void *), void *state) {
    require(tasks.x > 0 && tasks.x % type == 0 && tasks.y == 1 && tasks.z == 1, "the launch", "its tasks do not fill its type");
    require(task.nram.bytes <= EK_NRAM_BYTES && task.wram.bytes <= EK_WRAM_BYTES, "the launch", "its arrays exceed the capacity");
    memset(task.nram.start, POISON, task.nram.bytes);
    memset(task.wram.start, POISON, task.wram.bytes);
    for (taskId = 0, taskDim = tasks.x; taskId < taskDim; taskId++) {
        __sync_compute();
        run(state);
        require(task.started_count == 0, "the task's end", "a copy needs __sync first");
    }
}

}  // namespace

void require(bool holds, const char *instruction, const char *rule) {
    if (holds) return;
    snprintf(failure, sizeof failure, "the emulator stopped %s at %s: %s.", task.name, instruction, rule);
    has_failed = true;
    longjmp(task.end, 1);
}

void compute_on(const char *instruction, Operand operand) {
    require_space(instruction, operand);
    require_arrived(instruction, operand);
    if (operand.space == NRAM) flag(task.busy, operand);
}

void require_aligned(const char *instruction, Operand operand) {
    require(((uintptr_t)operand.start | operand.bytes) % EK_ALIGNMENT == 0, instruction, "an operand's start or size is not aligned");
}

bool overlap(Operand a, Operand b) {
    return (uintptr_t)a.start < (uintptr_t)b.start + b.bytes && (uintptr_t)b.start < (uintptr_t)a.start + a.bytes;
}

bool may_share_memory() { return task.clustered || taskDim == 1; }

void launch(const char *name, cnrtDim3_t tasks, cnrtFunctionType_t type, Span nram, Span wram, void (*run)(void *), void *state) {
    const Holding holding;
    task.name = name;
    task.clustered = type != cnrtFuncTypeBlock;
    task.nram = nram;
    task.wram = wram;
    task.started_count = 0;
    __sync();
    if (!setjmp(task.end)) run_tasks(tasks, type, run, state);
}

}  // namespace ek_emulator

using namespace ek_emulator;

void __memcpy(void *to, const void *from, int32_t bytes, mluMemcpyDirection_t way) { __memcpy(to, from, bytes, way, bytes, bytes, 0); }

void __memcpy(void *to, const void *from, int32_t bytes, mluMemcpyDirection_t way, int32_t to_stride, int32_t from_stride, int32_t more) {
    copy(__func__, {(uint8_t *)to, (const uint8_t *)from, bytes, to_stride, from_stride, more}, way, true);
}

void __memcpy_async(void *to, const void *from, int32_t bytes, mluMemcpyDirection_t way, int32_t to_stride, int32_t from_stride, int32_t more) {
    copy(__func__, {(uint8_t *)to, (const uint8_t *)from, bytes, to_stride, from_stride, more}, way, false);
}

void __sync_compute() { memset(task.busy, false, sizeof task.busy); }

void __sync() {
    for (int64_t at = 0; at < task.started_count; at++) perform(task.started[at]);
    task.started_count = 0;
    memset(task.awaited, false, sizeof task.awaited);
    __sync_compute();
}

static cnrtRet_t refuse(const char *function) {
    snprintf(failure, sizeof failure, "%s was given memory that is not the device's.", function);
    return cnrtErrorUnknown;
}

cnrtRet_t cnrtMalloc(void **memory, size_t bytes) {
    const Holding holding;
    Allocation *const made = (Allocation *)malloc(sizeof(Allocation));
    if (!made || posix_memalign(memory, EK_ALIGNMENT, bytes) != 0) {
        free(made);
        return cnrtErrorNoMem;
    }
    *made = {{(uint8_t *)memset(*memory, POISON, bytes), bytes}, allocations};
    allocations = made;
    return cnrtSuccess;
}

cnrtRet_t cnrtFree(void *memory) {
    const Holding holding;
    for (Allocation **link = &allocations; *link; link = &(*link)->next) {
        Allocation *const found = *link;
        if (found->span.start != memory) continue;
        *link = found->next;
        free(memory);
        free(found);
        return cnrtSuccess;
    }
    return refuse(__func__);
}

cnrtRet_t cnrtMemcpy(void *to, void *from, size_t bytes, cnrtMemTransDir_t way) {
    const Holding holding;
    if (!lies_in_its_space({way == cnrtMemcpyHostToDev ? to : from, (int64_t)bytes, GDRAM})) return refuse(__func__);
    memcpy(to, from, bytes);
    return cnrtSuccess;
}

/* A launch has ended when it returns, so a queue holds nothing. */
cnrtRet_t cnrtQueueCreate(cnrtQueue_t *queue) {
    *queue = (cnrtQueue_t)&lock;
    return cnrtSuccess;
}

cnrtRet_t cnrtQueueDestroy(cnrtQueue_t) { return cnrtSuccess; }
cnrtRet_t cnrtQueueSync(cnrtQueue_t) { return cnrtGetLastError(); }

cnrtRet_t cnrtGetLastError(void) {
    const bool failed = has_failed;
    has_failed = false;
    return failed ? cnrtErrorUnknown : cnrtSuccess;
}

const char *cnrtGetErrorStr(cnrtRet_t error) { return error == cnrtErrorNoMem ? "no memory is left." : failure; }
