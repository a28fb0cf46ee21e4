/* For callers whose tensors are on the device already. */
#ifndef EINKORN_MLU_H
#define EINKORN_MLU_H

#include <cnrt.h>

#include "einkorn.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * From now on this thread's calls take pointers to the device's memory, and run on the queue. Each still returns
 * only when its results are ready. With NULL, calls take the host's memory again, and copy it both ways.
 */
EINKORN_API void einkorn_use_queue(cnrtQueue_t queue);

#ifdef __cplusplus
}
#endif
#endif
