#include "sources/cuda/replays.h"

#include "core/core.h"
#include "sources/cuda/buffers.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct replay {
    uint64_t dispatch_id, start_ns, end_ns;
} replays[4096];

static size_t count;

static _Atomic(CUcontext) only_context;
static atomic_bool has_other_contexts;

void kt_replays_note_context(CUcontext context)
{
    CUcontext known = only_context;
    if (!known && atomic_compare_exchange_strong(&only_context, &known, context))
        return;
    if (known != context)
        has_other_contexts = true;
}

void kt_replays_context_ending(CUcontext context)
{
    atomic_compare_exchange_strong(&only_context, &context, NULL);
}

void kt_replay_ended(uint64_t dispatch_id, uint64_t end_ns, double duration_ns)
{
    pthread_mutex_lock(&lock);
    if (duration_ns >= 0)
        replays[count++ % KT_COUNT(replays)] =
            (struct replay){dispatch_id, end_ns - (uint64_t)duration_ns, end_ns};
    pthread_mutex_unlock(&lock);
    /* Work that runs in another context would lose its times. */
    if (!has_other_contexts)
        kt_buffers_force();
}

bool kt_replay_times(uint64_t dispatch_id, uint64_t *start_ns, uint64_t *end_ns)
{
    const struct replay *found = NULL;
    pthread_mutex_lock(&lock);
    for (size_t age = 1; !found && age <= KT_MIN(count, KT_COUNT(replays)); age++)
        if (replays[(count - age) % KT_COUNT(replays)].dispatch_id == dispatch_id)
            found = &replays[(count - age) % KT_COUNT(replays)];
    if (found) {
        *start_ns = found->start_ns;
        *end_ns = found->end_ns;
    }
    pthread_mutex_unlock(&lock);
    return found;
}
