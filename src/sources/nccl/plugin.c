/* NCCL's profiler plugin. Handles are numbers, not pointers, so that none can dangle however late
 * NCCL uses it: a graph's are used at every replay. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "sources/nccl/operations.h"
#include "sources/nccl/profiler.h"
#include "sources/nccl/source.h"

atomic_bool kt_nccl_plugin_runs;

/* The first stands for any that we don't know. */
static const struct datatype {
    const char *name;
    uint64_t size;
} datatypes[] = {
    {NULL, 0},
    {"ncclUint8", 1},
    {"ncclInt8", 1},
    {"ncclInt32", 4},
    {"ncclUint32", 4},
    {"ncclInt64", 8},
    {"ncclUint64", 8},
    {"ncclFloat16", 2},
    {"ncclFloat32", 4},
    {"ncclFloat64", 8},
    {"ncclBfloat16", 2},
    {"ncclFloat8e4m3", 1},
    {"ncclFloat8e5m2", 1},
};

static const struct function {
    const char *name;
    bool has_root, per_rank, synchronizes;
} functions[] = {
    {"AllReduce", .synchronizes = true},
    {"AllGather", .per_rank = true, .synchronizes = true},
    {"ReduceScatter", .per_rank = true, .synchronizes = true},
    {"Broadcast", .has_root = true},
    {"Reduce", .has_root = true},
    {"AlltoAll", .per_rank = true, .synchronizes = true},
    {"Gather", .has_root = true, .per_rank = true},
    {"Scatter", .has_root = true, .per_rank = true},
    {NULL},
};

/* The handle of a call. It holds all that a replay needs. */
union call_handle {
    void *pointer;
    struct {
        uint64_t is_call : 1, is_wanted : 1, is_captured : 1, datatype : 5, number : 56;
    };
};

enum {
    RECENT_CALLS = 1 << 13
};

/* Who made each recent call, and when. Its operation may be launched from another thread. */
static struct call {
    _Atomic uint64_t number, ticks;
    _Atomic uint32_t tid;
} calls[RECENT_CALLS];

static struct kt_tally by_copy_engines = {
    "collectives", "NCCL ran a collective on copy engines, and gives no times for those"};

static size_t datatype_named(const char *name)
{
    /* The one type for which NCCL has no name. */
    if (name && !strcmp(name, "Unknown"))
        name = "ncclUint8";
    for (size_t i = 1; name && i < KT_COUNT(datatypes); i++)
        if (!strcmp(name, datatypes[i].name))
            return i;
    return 0;
}

static const struct function *function_named(const char *name)
{
    const struct function *function = functions;
    while (function->name && !(name && !strcmp(name, function->name)))
        function++;
    return function;
}

static void *note_call(const char *datatype, bool is_captured)
{
    static _Atomic uint64_t last_number;
    union call_handle handle = {.is_call = 1,
                                .is_wanted = kt_wants(KT_RECORD_COLLECTIVE),
                                .is_captured = is_captured,
                                .datatype = datatype_named(datatype),
                                .number = ++last_number};
    if (handle.is_wanted && !is_captured) {
        struct call *call = &calls[handle.number % RECENT_CALLS];
        call->number = 0;
        call->ticks = kt_ticks();
        call->tid = kt_tid();
        call->number = handle.number;
    }
    return handle.pointer;
}

/* NCCL reports an operation right after it has launched the kernel, on the same thread. For a
 * graph's replay it does so just before the kernel, on a thread of CUDA's that launches nothing.
 * Returns whether the operation is wanted. */
static bool find_origin(const struct kt_nccl_communicator *communicator, union call_handle handle,
                        struct kt_nccl_launch *launch)
{
    struct kt_collective_record *record = &launch->record;
    bool has_call = handle.is_call && !handle.is_captured;
    if (!(has_call ? handle.is_wanted : kt_wants(KT_RECORD_COLLECTIVE)) ||
        (communicator->device && !kt_wants_device(communicator->device)))
        return false;
    record->head.flags |= KT_COLLECTIVE_ON_DEVICE | KT_COLLECTIVE_NONBLOCKING;
    record->device = communicator->device;
    record->submit = kt_ticks();
    /* Version 4 does not report calls. */
    launch->is_replay =
        handle.is_call ? handle.is_captured : communicator->device && !kt_last_launch;
    if (launch->is_replay) {
        launch->earliest_ns = kt_ticks_to_ns(record->submit);
        return true;
    }
    record->correlation_id = kt_last_launch;
    const struct call *call = &calls[handle.number % RECENT_CALLS];
    uint64_t ticks = call->ticks;
    uint32_t tid = call->tid;
    if (has_call && call->number == handle.number) {
        record->submit = ticks;
        record->head.tid = tid;
        launch->earliest_ns = kt_ticks_to_ns(ticks);
    } else {
        record->head.tid = kt_tid();
    }
    return true;
}

static void measure(struct kt_collective_record *record, size_t count, size_t datatype, int parts)
{
    record->count = count;
    record->datatype = kt_name(datatypes[datatype].name);
    if (datatype)
        record->bytes = count * datatypes[datatype].size * parts;
}

static uint64_t launch_collective(struct kt_nccl_communicator *communicator, union call_handle call,
                                  const struct kt_nccl_event *event)
{
    const __typeof__(event->collective) *collective = &event->collective;
    struct kt_nccl_launch launch = {kt_collective_blank(communicator->id, 0), collective->channels};
    struct kt_collective_record *record = &launch.record;
    /* It counts while paused too, since ranks pause at different moments. */
    record->sequence = communicator->sequence++;
    if (!find_origin(communicator, call, &launch))
        return 0;

    const struct function *function = function_named(collective->function);
    record->name = kt_name(collective->function);
    /* NCCL has turned all-gathers and broadcasts into bytes by now. */
    size_t count = collective->count, datatype = datatype_named(collective->datatype);
    if (call.is_call && call.datatype && datatype) {
        count = count * datatypes[datatype].size / datatypes[call.datatype].size;
        datatype = call.datatype;
    }
    measure(record, count, datatype, function->per_rank ? communicator->ranks : 1);
    if (function->has_root)
        record->root = collective->root;
    if (function->synchronizes)
        record->head.flags |= KT_COLLECTIVE_SYNCHRONIZES;

    /* Kernels for symmetric memory have no channels, no stamps and no algorithm of their own. */
    bool is_collnet = collective->algorithm && strstr(collective->algorithm, "COLLNET");
    launch.has_no_stamps = !collective->channels && !is_collnet;
    record->algorithm = kt_name(launch.has_no_stamps ? NULL : collective->algorithm);
    return kt_nccl_operation_launch(communicator, &launch);
}

static uint64_t launch_message(struct kt_nccl_communicator *communicator, union call_handle call,
                               const struct kt_nccl_event *event)
{
    const __typeof__(event->message) *message = &event->message;
    struct kt_nccl_launch launch = {kt_collective_blank(communicator->id, 0), message->channels};
    /* What a rank sends to itself is a copy. NCCL's kernel counts it as work and its proxy thread
     * does not, so that thread looks in the wrong place for stamps ever after. */
    if (message->peer == communicator->rank) {
        kt_nccl_communicator_lose_count(communicator);
        return 0;
    }
    if (!find_origin(communicator, call, &launch))
        return 0;
    launch.record.name = kt_name(message->function);
    launch.record.peer = message->peer;
    measure(&launch.record, message->count, datatype_named(message->datatype), 1);
    return kt_nccl_operation_launch(communicator, &launch);
}

static void *start(struct kt_nccl_communicator *communicator, uint64_t type, union call_handle call,
                   const struct kt_nccl_event *event)
{
    switch (type) {
    case KT_NCCL_COLLECTIVE_CALL:
        return note_call(event->collective_call.datatype, event->collective_call.is_captured);
    case KT_NCCL_MESSAGE_CALL:
        return note_call(event->message_call.datatype, event->message_call.is_captured);
    case KT_NCCL_PLAN:
        communicator->plans++;
        return NULL;
    case KT_NCCL_COLLECTIVE:
        return (void *)launch_collective(communicator, call, event);
    case KT_NCCL_MESSAGE:
        return (void *)launch_message(communicator, call, event);
    case KT_NCCL_CHANNEL:
        if (event->parent)
            kt_nccl_operation_stamp((uintptr_t)event->parent, event->channel.stamp, false);
        return event->parent;
    case KT_NCCL_COPY_ENGINE:
        if (kt_wants(KT_RECORD_COLLECTIVE))
            kt_tally_add(&by_copy_engines, 1);
        return NULL;
    default:
        return NULL;
    }
}

static int start_event_v4(void *context, void **handle, const struct kt_nccl_event *event)
{
    *handle = context ? start(context, (uint8_t)event->type, (union call_handle){0}, event) : NULL;
    return 0;
}

static int start_event(void *context, void **handle, const struct kt_nccl_event *event)
{
    *handle =
        context ? start(context, event->type, (union call_handle){event->parent}, event) : NULL;
    return 0;
}

static int stop_event(void *handle)
{
    return 0;
}

static int record_state(void *handle, int state, const uint64_t *stamp)
{
    if (state == KT_NCCL_CHANNEL_STOPPED && handle && stamp)
        kt_nccl_operation_stamp((uintptr_t)handle, *stamp, true);
    return 0;
}

/* NCCL has made the communicator's device current. -1 when the driver does not say. */
static int current_ordinal(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    int (*get_device)(int *) = driver ? dlsym(driver, "cuCtxGetDevice") : NULL;
    int ordinal = -1;
    if (get_device && get_device(&ordinal) != 0)
        ordinal = -1;
    if (driver)
        dlclose(driver);
    return ordinal;
}

static int join(void **context, int *mask, uint64_t hash, const char *name, int ranks, int rank,
                const void *caller)
{
    *context = NULL;
    int saved_errno = errno;
    /* Also where we do not record: a child inherits the variable that names us. */
    kt_nccl_warn_of_displaced();
    errno = saved_errno;
    /* RCCL has this interface too, but its stamps are not nanoseconds. */
    if (!kt_core_is_traced() || kt_nccl_runtime_at(caller) == KT_RUNTIME_RCCL)
        return 0;
    struct kt_nccl_communicator *communicator = malloc(sizeof *communicator);
    kt_nccl_operations_begin();
    if (communicator) {
        int ordinal = current_ordinal();
        *communicator = (struct kt_nccl_communicator){
            .id = kt_communicator_add(KT_RUNTIME_NCCL, kt_identity_mix(hash, ranks), rank, ranks,
                                      name && *name ? name : NULL),
            .device = ordinal < 0 ? 0 : kt_device_find(KT_RUNTIME_CUDA, ordinal),
            .ordinal = KT_MAX(ordinal, 0) % KT_NCCL_MOST_DEVICES,
            .rank = rank,
            .ranks = ranks,
            .holders = 1,
        };
        *context = communicator;
        /* It stays set while paused: a graph that is captured then may be replayed later. */
        *mask |= KT_NCCL_PLAN | KT_NCCL_COLLECTIVE | KT_NCCL_MESSAGE | KT_NCCL_CHANNEL |
                 KT_NCCL_COLLECTIVE_CALL | KT_NCCL_MESSAGE_CALL | KT_NCCL_COPY_ENGINE;
        kt_nccl_plugin_runs = true;
    }
    errno = saved_errno;
    return 0;
}

static int init_v4(void **context, int *mask, const char *name, uint64_t hash, int nodes, int ranks,
                   int rank, void *log)
{
    return join(context, mask, hash, name, ranks, rank, __builtin_return_address(0));
}

static int init(void **context, uint64_t hash, int *mask, const char *name, int nodes, int ranks,
                int rank, void *log)
{
    return join(context, mask, hash, name, ranks, rank, __builtin_return_address(0));
}

static int finalize(void *context)
{
    if (context)
        kt_nccl_communicator_release(context);
    return 0;
}

KT_EXPORT const struct kt_nccl_profiler ncclProfiler_v4 = {
    "kerntrace", {.v4 = init_v4}, start_event_v4, stop_event, record_state, finalize};
KT_EXPORT const struct kt_nccl_profiler ncclProfiler_v5 = {"kerntrace", {.v5 = init}, start_event,
                                                           stop_event,  record_state, finalize};
KT_EXPORT const struct kt_nccl_profiler ncclProfiler_v6 = {"kerntrace", {.v5 = init}, start_event,
                                                           stop_event,  record_state, finalize};
