#include "sources/cuda/stamps.h"

#include <errno.h>
#include <stdlib.h>

#include "base/map.h"
#include "core/rest.h"
#include "sources/cuda/calls.h"
#include "sources/cuda/measuring.h"

struct request {
    kt_stamp_done *done;
    void *context;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* nothing is locked under it */
static struct kt_map requests;                           /* by number */
static struct kt_map targets;                            /* context -> the word that stamps fill */
static uint64_t last_number;

static uint64_t take(struct kt_map *map, uint64_t key)
{
    pthread_mutex_lock(&lock);
    uint64_t value = kt_map_remove(map, key);
    pthread_mutex_unlock(&lock);
    return value;
}

static CUdeviceptr target_in(CUcontext context)
{
    pthread_mutex_lock(&lock);
    CUdeviceptr target = kt_map_get(&targets, (uintptr_t)context);
    pthread_mutex_unlock(&lock);
    if (target)
        return target;
    /* In the default mode, allocating would break a capture on another thread. */
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    kt_driver.cuThreadExchangeStreamCaptureMode(&mode);
    bool allocated = kt_driver.cuMemAlloc(&target, sizeof(uint32_t)) == CUDA_SUCCESS;
    kt_driver.cuThreadExchangeStreamCaptureMode(&mode);
    pthread_mutex_lock(&lock);
    allocated = allocated && kt_map_put(&targets, (uintptr_t)context, target);
    pthread_mutex_unlock(&lock);
    return allocated ? target : 0;
}

static bool enqueue(CUstream stream, uint64_t number)
{
    CUstreamCaptureStatus capture;
    CUcontext context;
    if (kt_driver.cuStreamIsCapturing(stream, &capture) ||
        capture != CU_STREAM_CAPTURE_STATUS_NONE || kt_driver.cuStreamGetCtx(stream, &context) ||
        kt_driver.cuCtxPushCurrent(context))
        return false;
    CUdeviceptr target = target_in(context);
    kt_cuda_own_calls_begin(number);
    bool enqueued = target && kt_driver.cuMemsetD32Async(target, 0, 1, stream) == CUDA_SUCCESS;
    kt_driver.cuCtxPopCurrent(&context);
    return enqueued;
}

bool kt_cuda_stamp(void *queue, kt_stamp_done *done, void *context)
{
    struct request *request = malloc(sizeof *request);
    if (!request)
        return false;
    *request = (struct request){done, context};
    int saved = errno;
    kt_rest_forbid(); /* the range may end in a pause */
    pthread_mutex_lock(&lock);
    uint64_t number = ++last_number;
    bool listed = kt_map_put(&requests, number, (uintptr_t)request);
    pthread_mutex_unlock(&lock);
    kt_cuda_measure_interrupt();
    kt_cuda_own_calls_begin(0);
    bool enqueued = listed && enqueue(queue, number);
    kt_cuda_own_calls_end();
    /* If it is no longer listed, an ending flush has already answered it. */
    bool refused = !enqueued && (!listed || take(&requests, number));
    if (refused)
        free(request);
    errno = saved;
    return !refused; /* NOLINT(clang-analyzer-unix.Malloc): the map owns the request */
}

static void answer(struct request *request, struct kt_stamp stamp)
{
    if (request)
        request->done(request->context, stamp);
    free(request);
}

void kt_cuda_stamp_reached(uint64_t number, struct kt_stamp stamp)
{
    answer((struct request *)take(&requests, number), stamp);
}

void kt_cuda_stamps_give_up(void)
{
    pthread_mutex_lock(&lock);
    struct kt_map left = requests;
    requests = (struct kt_map){0};
    pthread_mutex_unlock(&lock);
    for (size_t i = 0; i < left.capacity; i++)
        answer((struct request *)left.slots[i].value, (struct kt_stamp){0});
    kt_map_free(&left);
}

void kt_cuda_stamps_forget_context(CUcontext context)
{
    take(&targets, (uintptr_t)context);
}
