/* What a plan and its launchers need of the device. It is read both as C and as BANG C. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ek_call ek_call;

typedef struct {
    int64_t programs;
    uint32_t tasks;
    /* Whether the tasks run on whole clusters, as atomic instructions need. */
    bool clustered;
    void *queue;
    /* These are in the device's memory. */
    int32_t *fault;
    uint8_t *workspace;
} ek_launch_plan;

/* Runs a plan's steps, then brings the results back and frees what they took. */
void ek_device_run(ek_call *call, void (*steps)(ek_call *call));
/* Whatever returns false has set the call's status and message. The first two stand for ek_begin and ek_allocate. */
bool ek_device_begin(ek_call *call);
bool ek_device_allocate(ek_call *call, void **memory, int64_t element_bytes, int rank, const int64_t *shape);
bool ek_device_plan(ek_call *call, ek_launch_plan *plan, int64_t programs, int64_t cores, bool clustered, int64_t task_bytes);
/* After a launch. If the kernel can fail, with these messages, it waits for it. */
bool ek_device_check(ek_call *call, const char *const *messages);

#ifdef __cplusplus
}
#endif
