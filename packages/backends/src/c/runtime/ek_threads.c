/* Threads, and the memory that each keeps between calls so that a warm call allocates nothing. */

#include <pthread.h>
#include <stdlib.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#include "ek_call.h"

/* A thread pays for itself from about this many element operations. */
#define WORK_PER_THREAD 49152.0
/* Each thread comes back for programs about this often, which evens out ragged work. */
#define RUNS_PER_THREAD 32
/* A larger block is given back when the call ends. */
#define LARGEST_KEPT ((int64_t)64 << 20)
#define MOST_THREADS 512
#define LINE 64

typedef struct {
    void *memory;
    int64_t bytes;
} block;

/* The first block is for kernels, and the rest for the calls that this thread makes. */
typedef struct {
    block *blocks;
    int count;
} store;

static _Thread_local store own;
static pthread_key_t cleanup;
static pthread_once_t cleanup_made = PTHREAD_ONCE_INIT;

static void free_store(void *address) {
    store *const held = address;
    for (int at = 0; at < held->count; at++) free(held->blocks[at].memory);
    free(held->blocks);
    *held = (store){0};
}

static void make_cleanup(void) { pthread_key_create(&cleanup, free_store); }

static void *take_block(int index, int64_t bytes) {
    if (index >= own.count) {
        block *const grown = realloc(own.blocks, (size_t)(index + 1) * sizeof(block));
        if (!grown) return NULL;
        own.blocks = grown;
        while (own.count <= index) own.blocks[own.count++] = (block){0};
        pthread_once(&cleanup_made, make_cleanup);
        pthread_setspecific(cleanup, &own);
    }
    block *const taken = &own.blocks[index];
    if (taken->bytes < bytes || !taken->memory) {
        free(taken->memory);
        *taken = (block){0};
        if (posix_memalign(&taken->memory, LINE, (size_t)bytes + LINE) != 0) return taken->memory = NULL;
        taken->bytes = bytes;
    }
    return taken->memory;
}

static void trim_block(int index) {
    if (index >= own.count || own.blocks[index].bytes <= LARGEST_KEPT) return;
    free(own.blocks[index].memory);
    own.blocks[index] = (block){0};
}

static bool out_of_memory(ek_call *call) {
    return ek_stop(call, EINKORN_NO_MEMORY, "The call's scratch does not fit in memory. Use smaller sizes.");
}

int64_t ek_bytes_of(int64_t bytes, int rank, const int64_t *shape) {
    bool overflows = false;
    for (int axis = 0; axis < rank; axis++) {
        if (shape[axis] <= 0) bytes = overflows = 0;
        overflows |= __builtin_mul_overflow(bytes, shape[axis], &bytes);
    }
    return overflows ? -1 : bytes;
}

bool ek_allocate(ek_call *call, void **memory, int64_t element_bytes, int rank, const int64_t *shape) {
    const int64_t bytes = ek_bytes_of(element_bytes, rank, shape);
    *memory = bytes < 0 ? NULL : take_block(++call->blocks, bytes);
    return *memory || out_of_memory(call);
}

void ek_release(ek_call *call) {
    for (; call->blocks > 0; call->blocks--) trim_block(call->blocks);
}

bool ek_scratch(ek_grid *grid, int count, const int64_t *bytes, void **parts) {
    int64_t total = 0;
    for (int at = 0; at < count; at++) total += (bytes[at] + LINE - 1) / LINE * LINE;
    char *memory = total < 0 ? NULL : take_block(0, total);
    if (!memory) {
        grid->starved = true;
        return false;
    }
    for (int at = 0; at < count; memory += (bytes[at++] + LINE - 1) / LINE * LINE) parts[at] = memory;
    return true;
}

int64_t ek_workers(void) {
#ifdef _OPENMP
    return omp_in_parallel() ? 1 : omp_get_max_threads();
#else
    return 1;
#endif
}

static void run_programs(ek_kernel *kernel, const void *arguments, ek_grid *launch, int thread) {
    ek_grid grid = {launch->shares, launch->share_count, thread, launch->share_count, launch->run, NULL, false};
    kernel(arguments, &grid);
    trim_block(0);
    if (grid.fault) __atomic_store_n(&launch->fault, grid.fault, __ATOMIC_RELAXED);
    if (grid.starved) __atomic_store_n(&launch->starved, true, __ATOMIC_RELAXED);
}

bool ek_launch(ek_call *call, ek_kernel *kernel, const void *arguments, int64_t programs, double work) {
    if (programs <= 0) return true;
    int threads = (int)(call->workers < programs ? call->workers : programs);
    if (threads > MOST_THREADS) threads = MOST_THREADS;
    if (work < threads * WORK_PER_THREAD) threads = work < WORK_PER_THREAD ? 1 : (int)(work / WORK_PER_THREAD);
    ek_share shares[threads];
    for (int at = 0; at < threads; at++) shares[at] = (ek_share){programs * at / threads, programs * (at + 1) / threads};
    ek_grid launch = {.shares = shares, .share_count = threads, .run = programs};
    if (threads == 1) {
        run_programs(kernel, arguments, &launch, 0);
    } else {
#ifdef _OPENMP
        launch.run = 1 + (programs - 1) / (threads * RUNS_PER_THREAD);
        /* The team is always whole, since OpenMP would end the threads that a smaller one left out. */
#pragma omp parallel
        if (omp_get_thread_num() < threads) run_programs(kernel, arguments, &launch, omp_get_thread_num());
#endif
    }
    if (launch.starved) return out_of_memory(call);
    return !launch.fault || ek_stop(call, EINKORN_FAULT, launch.fault);
}
