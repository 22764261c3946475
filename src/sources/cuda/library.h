/* CUPTI and the driver, opened at run time so that one build runs on hosts without them. */
#ifndef KT_SOURCES_CUDA_LIBRARY_H
#define KT_SOURCES_CUDA_LIBRARY_H

#include <cuda.h>
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>

#include "base/status.h"

/* clang-format off */
#define KT_CUPTI_FUNCTIONS(X)                                                                      \
    X(cuptiGetVersion) X(cuptiGetResultString) X(cuptiSubscribe) X(cuptiUnsubscribe)               \
    X(cuptiEnableCallback) X(cuptiEnableDomain) X(cuptiGetCallbackName) X(cuptiSetThreadIdType)    \
    X(cuptiGetDeviceId) X(cuptiGetStreamIdEx) X(cuptiActivitySetAttribute)                         \
    X(cuptiActivityRegisterCallbacks) X(cuptiActivityEnable) X(cuptiActivityDisable)               \
    X(cuptiActivityFlushAll) X(cuptiActivityGetNextRecord) X(cuptiActivityGetNumDroppedRecords)    \
    X(cuptiActivityConfigureUnifiedMemoryCounter)

/* cuda.h turns some of these names into versioned ones, here and where they are called. */
#define KT_DRIVER_FUNCTIONS(X)                                                                     \
    X(cuDriverGetVersion) X(cuGetErrorName) X(cuDeviceGet) X(cuDeviceGetName)                      \
    X(cuDeviceGetUuid_v2) X(cuDeviceTotalMem) X(cuDeviceGetAttribute) X(cuStreamGetCtx)            \
    X(cuStreamIsCapturing) X(cuThreadExchangeStreamCaptureMode) X(cuCtxPushCurrent)                \
    X(cuCtxPopCurrent) X(cuMemAlloc) X(cuMemsetD32Async) X(cuCtxGetCurrent) X(cuCtxGetLimit)   \
    X(cuCtxSynchronize) X(cuEventCreate) X(cuEventRecord) X(cuEventQuery) X(cuEventDestroy)
/* clang-format on */

#define KT_FUNCTION_POINTER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */

struct kt_cupti {
    KT_CUPTI_FUNCTIONS(KT_FUNCTION_POINTER)
    uint32_t version; /* 18 to 28 for CUDA 12; from 13 on, as 130001 */
};

struct kt_driver {
    KT_DRIVER_FUNCTIONS(KT_FUNCTION_POINTER)
    int version; /* 13000 for 13.0 */
};

extern KT_HIDDEN struct kt_cupti kt_cupti;
extern KT_HIDDEN struct kt_driver kt_driver;

/* Binds the driver that the program has loaded. */
kt_status kt_driver_bind(void);

/* Binds each CUPTI that may suit the driver, best first, until `start` succeeds with one or fails
 * with KT_ERROR_STATE, which says that no other would do better. */
kt_status kt_cupti_find(kt_status (*start)(void));

/* KT_OK, or a failure that names the call and CUPTI's result. */
kt_status kt_cupti_check(CUptiResult result, const char *call);

#endif
