/* The part of Cambricon's runtime library that Einkorn calls, emulated on the host. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum { cnrtSuccess, cnrtErrorNoMem, cnrtErrorUnknown } cnrtRet_t;
typedef enum { cnrtMemcpyHostToDev, cnrtMemcpyDevToHost } cnrtMemTransDir_t;
/* Each stands for the number of cores that its tasks take at a time. */
typedef enum { cnrtFuncTypeBlock = 1, cnrtFuncTypeUnion1 = 4 } cnrtFunctionType_t;
typedef struct { unsigned int x, y, z; } cnrtDim3_t;
typedef struct cnrtQueue *cnrtQueue_t;

cnrtRet_t cnrtMalloc(void **memory, size_t bytes);
cnrtRet_t cnrtFree(void *memory);
cnrtRet_t cnrtMemcpy(void *to, void *from, size_t bytes, cnrtMemTransDir_t way);
cnrtRet_t cnrtQueueCreate(cnrtQueue_t *queue);
cnrtRet_t cnrtQueueDestroy(cnrtQueue_t queue);
cnrtRet_t cnrtQueueSync(cnrtQueue_t queue);
cnrtRet_t cnrtGetLastError(void);
const char *cnrtGetErrorStr(cnrtRet_t error);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
