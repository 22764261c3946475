#include "sources/cuda/gates.h"

#include <pthread.h>

#include "base/clock.h"
#include "sources/cuda/captures.h"

enum {
    MOST_GATES = 256 /* after which the oldest is forgotten */
};

#define POLL_NS (50 * KT_MICROSECOND)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gate {
    CUcontext context;
    CUevent behind; /* NULL for a free place */
} gates[MOST_GATES];
static size_t added;
static atomic_uint shut; /* the gates, and the calls under way */
/* Halved by each wait in vain, so that together they take two seconds at most. */
static _Atomic uint64_t patience_ns = KT_SECOND;

void kt_gate_call_entered(void)
{
    shut++;
}

void kt_gate_call_left(void)
{
    shut--;
}

static void forget(struct gate *gate)
{
    gate->behind = NULL;
    shut--;
}

static void destroy(struct gate *gate)
{
    kt_driver.cuEventDestroy(gate->behind);
    forget(gate);
}

static void keep(struct gate gate)
{
    shut++;
    pthread_mutex_lock(&lock);
    struct gate *place = &gates[added++ % MOST_GATES];
    if (place->behind)
        destroy(place);
    *place = gate;
    pthread_mutex_unlock(&lock);
}

void kt_gate_add(CUcontext context, CUstream stream)
{
    CUevent event;
    /* The event would become a part of the program's graph. */
    if (!kt_captures_keep_out())
        return;
    if (kt_driver.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS) {
        if (kt_driver.cuEventRecord(event, stream) == CUDA_SUCCESS)
            keep((struct gate){context, event});
        else
            kt_driver.cuEventDestroy(event);
    }
    kt_captures_let_in();
}

static void drop_the_open(void)
{
    pthread_mutex_lock(&lock);
    for (struct gate *gate = gates; gate < gates + MOST_GATES; gate++)
        if (gate->behind && kt_driver.cuEventQuery(gate->behind) != CUDA_ERROR_NOT_READY)
            destroy(gate);
    pthread_mutex_unlock(&lock);
}

bool kt_gates_await(void)
{
    uint64_t deadline_ns = kt_clock_ns(CLOCK_MONOTONIC) + patience_ns;
    while (shut) {
        drop_the_open();
        if (!shut)
            break;
        if (kt_clock_ns(CLOCK_MONOTONIC) >= deadline_ns) {
            patience_ns /= 2;
            return false;
        }
        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
    }
    return true;
}

bool kt_gates_may_be_shut(void)
{
    return shut;
}

void kt_gates_context_ending(CUcontext context)
{
    if (!shut)
        return;
    pthread_mutex_lock(&lock);
    for (struct gate *gate = gates; gate < gates + MOST_GATES; gate++)
        if (gate->behind && gate->context == context)
            forget(gate);
    pthread_mutex_unlock(&lock);
}
