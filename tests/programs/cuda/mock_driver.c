/* Stands in for libcuda.so.1 on a host without a GPU: one device, and no streams. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* mock_gpu.c has its own, and also of some that are refused here. */
#pragma weak cuDeviceGetAttribute
#pragma weak cuCtxGetCurrent

CUresult cuDriverGetVersion(int *version)
{
    const char *chosen = getenv("MOCK_DRIVER_VERSION");
    *version = chosen ? (int)strtol(chosen, NULL, 10) : 13000;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name)
{
    *name = error == CUDA_ERROR_NO_DEVICE ? "CUDA_ERROR_NO_DEVICE" : "CUDA_ERROR_UNKNOWN";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = 1;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    snprintf(name, (size_t)size, "Mock GPU");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    for (size_t i = 0; i < sizeof uuid->bytes; i++)
        uuid->bytes[i] = (char)(0xf0 + i);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device)
{
    *value = which == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT             ? 10
             : which == CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR ? 2048
                                                                           : 0;
    return *value ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}

/* Runs once, in the tracer's callback for a thread's first launch. */
void (*mock_interruption)(void);

CUresult cuCtxGetCurrent(CUcontext *context)
{
    void (*interruption)(void) = mock_interruption;
    if (interruption) {
        mock_interruption = NULL;
        interruption();
    }
    *context = NULL;
    return CUDA_SUCCESS;
}

/* Gives each number of MOCK_STACK_LIMITS in turn. */
CUresult cuCtxGetLimit(size_t *value, CUlimit which)
{
    static char *next;
    next = next ? next : getenv("MOCK_STACK_LIMITS");
    if (!next || !*next)
        return CUDA_ERROR_NOT_SUPPORTED;
    *value = strtoul(next, &next, 10);
    return CUDA_SUCCESS;
}

static CUresult refuse(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

#define REFUSED(symbol)                                                                            \
    CUresult refused_##symbol(void) __asm__(#symbol) __attribute__((weak, alias("refuse")))

REFUSED(cuDeviceTotalMem_v2);
REFUSED(cuStreamGetCtx);
REFUSED(cuCtxSynchronize);
REFUSED(cuStreamIsCapturing);
REFUSED(cuThreadExchangeStreamCaptureMode);
REFUSED(cuCtxPushCurrent_v2);
REFUSED(cuCtxPopCurrent_v2);
REFUSED(cuMemAlloc_v2);
REFUSED(cuMemsetD32Async);
REFUSED(cuEventCreate);
REFUSED(cuEventRecord);
REFUSED(cuEventQuery);
REFUSED(cuEventDestroy_v2);
