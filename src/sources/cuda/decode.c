#include "sources/cuda/decode.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "sources/cuda/devices.h"
#include "sources/cuda/measuring.h"
#include "sources/cuda/migrations.h"
#include "sources/cuda/replays.h"
#include "sources/cuda/shifts.h"
#include "sources/cuda/switches.h"
#include "sources/cuda/work.h"

/* CUPTI fills its own newest structs. From 12.0 to 13.5 they only grew at the end, so these older
 * ones describe all that we read. */
typedef CUpti_ActivityKernel9 cupti_kernel;
typedef CUpti_ActivityMemcpy5 cupti_copy;
typedef CUpti_ActivityMemcpyPtoP4 cupti_peer_copy;
typedef CUpti_ActivityMemset4 cupti_fill;
typedef CUpti_ActivityMemory3 cupti_memory;

struct cupti_overhead {
    CUpti_ActivityOverhead common;
    uint32_t correlationId; /* from CUPTI_12_4 on */
};

enum {
    CUPTI_12_4 = 22
};

#define LONG_RUNNING_NS (400 * KT_MILLISECOND)
/* An empty graph or copy never has a record. */
#define AWAITED_NS (2 * KT_SECOND)

static struct {
    uint64_t now_ns;
    int64_t realtime_ahead; /* CUPTI's times are on CLOCK_REALTIME */
} clocks;

/* Work that was announced: the activity's address -> its kt_cause, which may be forgotten since. */
static struct kt_map announced;

static struct kt_tally untimed = {"times", "CUPTI gave no times for this device work"};

void kt_decode_begin(void)
{
    struct kt_clock_pair now = kt_clock_pair_now();
    clocks.now_ns = now.monotonic_ns;
    clocks.realtime_ahead = kt_cuda_realtime_ahead(&now);
}

void kt_decode_end(void)
{
    kt_cuda_work_emit();
}

static uint64_t monotonic(uint64_t cupti_time)
{
    return cupti_time ? cupti_time - (uint64_t)clocks.realtime_ahead : 0;
}

static bool is_communication(const char *symbol)
{
    return strstr(symbol, "ncclDevKernel") || strstr(symbol, "ncclKernel") ||
           strstr(symbol, "ncclSymDevKernel") || strstr(symbol, "ncclSymkDevKernel");
}

static enum kt_kernel_kind kind_of(uint32_t symbol)
{
    static struct {
        uint32_t symbol, kind;
    } known[1024];
    size_t slot = symbol % KT_COUNT(known);
    if (known[slot].symbol != symbol) {
        known[slot].symbol = symbol;
        known[slot].kind =
            is_communication(kt_name_text(symbol)) ? KT_KERNEL_COMMUNICATION : KT_KERNEL_COMPUTE;
    }
    return known[slot].kind;
}

static void decode_kernel(const cupti_kernel *in, struct kt_cuda_work *work)
{
    uint32_t symbol = kt_name_at(in->name);
    work->device = kt_cuda_device(in->deviceId);
    work->context = in->contextId;
    work->stream = in->streamId;
    work->kernel = (struct kt_kernel_record){
        .head = {KT_RECORD_KERNEL, 0, sizeof work->kernel, 0},
        .global_x = (uint64_t)in->gridX * (uint64_t)in->blockX,
        .global_y = (uint64_t)in->gridY * (uint64_t)in->blockY,
        .global_z = (uint64_t)in->gridZ * (uint64_t)in->blockZ,
        .group_x = (uint32_t)in->blockX,
        .group_y = (uint32_t)in->blockY,
        .group_z = (uint32_t)in->blockZ,
        .device = work->device,
        .queue = in->streamId,
        .symbol = symbol,
        .shared_bytes = (uint32_t)(in->staticSharedMemory + in->dynamicSharedMemory),
        /* CUPTI 13.0 gives 0 also for a kernel with a large stack. */
        .private_bytes = in->localMemoryPerThread ? in->localMemoryPerThread : KT_UNKNOWN32,
        .registers = in->registersPerThread,
        .graph_id = in->graphId,
        .kind = kind_of(symbol),
    };
}

static void begin_copy(struct kt_cuda_work *work, uint32_t ordinal, uint32_t context,
                       uint32_t stream, enum kt_direction direction, const char *name)
{
    uint32_t device = work->device = kt_cuda_device(ordinal);
    work->context = context;
    work->stream = stream;
    work->copy = (struct kt_copy_record){
        .head = {KT_RECORD_COPY, 0, sizeof work->copy, 0},
        .device = device,
        .queue = stream,
        .name = kt_name(name),
        .direction = direction,
        .from_device =
            direction == KT_DEVICE_TO_HOST || direction == KT_DEVICE_TO_DEVICE ? device : 0,
        .to_device = direction == KT_DEVICE_TO_HOST || direction == KT_HOST_TO_HOST ? 0 : device,
    };
}

static enum kt_direction direction_of(unsigned copy_kind)
{
    switch (copy_kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return KT_HOST_TO_DEVICE;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return KT_DEVICE_TO_HOST;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        return KT_HOST_TO_HOST;
    default:
        return KT_DEVICE_TO_DEVICE;
    }
}

static void decode_copy(const cupti_copy *in, struct kt_cuda_work *work)
{
    static const char *const names[][2] = {
        [KT_HOST_TO_DEVICE] = {"Memcpy HtoD", "Memcpy HtoD (pageable)"},
        [KT_DEVICE_TO_HOST] = {"Memcpy DtoH", "Memcpy DtoH (pageable)"},
        [KT_DEVICE_TO_DEVICE] = {"Memcpy DtoD", "Memcpy DtoD"},
        [KT_HOST_TO_HOST] = {"Memcpy HtoH", "Memcpy HtoH (pageable)"},
    };
    enum kt_direction direction = direction_of(in->copyKind);
    bool pageable = in->srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
                    in->dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
    begin_copy(work, in->deviceId, in->contextId, in->streamId, direction,
               names[direction][pageable]);
    work->copy.bytes = in->bytes;
    work->copy.pageable = pageable;
    work->copy.graph_id = in->graphId;
    work->ends_in_call = direction == KT_DEVICE_TO_HOST && !in->graphId &&
                         !(in->flags & CUPTI_ACTIVITY_FLAG_MEMCPY_ASYNC);
}

static void decode_peer_copy(const cupti_peer_copy *in, struct kt_cuda_work *work)
{
    begin_copy(work, in->deviceId, in->contextId, in->streamId, KT_DEVICE_TO_DEVICE, "Memcpy PtoP");
    work->copy.bytes = in->bytes;
    work->copy.from_device = kt_cuda_device(in->srcDeviceId);
    work->copy.to_device = kt_cuda_device(in->dstDeviceId);
    work->copy.graph_id = in->graphId;
}

static void decode_fill(const cupti_fill *in, struct kt_cuda_work *work)
{
    begin_copy(work, in->deviceId, in->contextId, in->streamId, KT_FILL, "Memset");
    work->copy.bytes = in->bytes;
    work->copy.graph_id = in->graphId;
}

static uint64_t oldest_unfinished = UINT64_MAX;

/* Without a call, the present state is the best guess of whether it was paused. */
static struct kt_cause cause_of(uint32_t cupti_id, uint32_t more_flags, enum kt_record_kind kind)
{
    struct kt_cause cause;
    if (kt_cause_find(cupti_id, more_flags, &cause))
        return cause;
    return (struct kt_cause){.flags = kt_wants(kind) ? 0 : KT_CAUSE_IGNORED};
}

static void decode_shape(const CUpti_Activity *activity, struct kt_cuda_work *work)
{
    switch (activity->kind) {
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        decode_copy((const void *)activity, work);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        decode_peer_copy((const void *)activity, work);
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        decode_fill((const void *)activity, work);
        break;
    default:
        decode_kernel((const void *)activity, work);
        break;
    }
}

static uint32_t correlation_of(const CUpti_Activity *activity)
{
    switch (activity->kind) {
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        return ((const cupti_copy *)activity)->correlationId;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return ((const cupti_peer_copy *)activity)->correlationId;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        return ((const cupti_fill *)activity)->correlationId;
    default:
        return ((const cupti_kernel *)activity)->correlationId;
    }
}

static bool is_wanted(const struct kt_cuda_work *work)
{
    if (work->cause.flags & (KT_CAUSE_IGNORED | KT_CAUSE_STAMP))
        return work->cause.flags & KT_CAUSE_STAMP;
    return work->kernel.head.kind == KT_RECORD_KERNEL
               ? kt_wants_kernel(work->kernel.symbol, work->device)
               : kt_wants_device(work->device);
}

static void attribute_to_cause(struct kt_cuda_work *work, uint64_t start_ns)
{
    struct kt_cause *cause = &work->cause;
    struct kt_kernel_record *record = &work->kernel;
    record->head.tid = cause->tid;
    record->submit =
        cause->start ? cause->start : kt_ns_to_ticks(start_ns ? start_ns : clocks.now_ns);
    record->correlation_id = cause->correlation_id;
    if (record->head.kind != KT_RECORD_KERNEL)
        return;
    /* A graph's kernels share one call, and get their numbers here. */
    if (!cause->dispatch_id)
        cause->dispatch_id = kt_next_dispatch_id();
    record->dispatch_id = cause->dispatch_id;
    record->perturbed = (cause->flags & KT_CAUSE_COUNTED) != 0;
}

/* While CUPTI holds a record, it may be just writing the times. */
static bool is_held(enum kt_decode_mode mode)
{
    return mode == KT_DECODE_FINISHED || mode == KT_DECODE_ANNOUNCE_ALL;
}

static bool is_finished(uint64_t start_ns, uint64_t end_ns, enum kt_decode_mode mode)
{
    bool timed = start_ns && end_ns >= start_ns;
    return timed && (!is_held(mode) || end_ns < clocks.now_ns + KT_SECOND);
}

static void announce(const CUpti_Activity *activity, struct kt_cuda_work *work, bool for_good)
{
    /* The record tells more than the launch did, and takes its place. */
    work->kernel.head.flags = KT_OPEN | KT_CLOSES;
    if (work->cause.flags & KT_CAUSE_ANNOUNCED)
        kt_emit(&work->kernel.head);
    work->kernel.head.flags = KT_OPEN;
    kt_emit(&work->kernel.head);
    struct kt_cause *kept = for_good ? NULL : malloc(sizeof *kept);
    if (!kept)
        return;
    *kept = work->cause;
    if (!kt_map_put(&announced, (uintptr_t)activity, (uintptr_t)kept))
        free(kept);
} /* NOLINT(clang-analyzer-unix.Malloc): the map owns the cause */

static void note_unfinished(const struct kt_cause *cause)
{
    if (!(cause->flags & KT_CAUSE_IGNORED) && cause->start)
        oldest_unfinished = KT_MIN(oldest_unfinished, cause->start);
}

static bool announce_launch(const struct kt_cause *cause)
{
    struct kt_kernel_record record;
    memset(&record, 0xff, sizeof record);
    record.head = (struct kt_record){KT_RECORD_KERNEL, KT_OPEN, sizeof record, cause->tid};
    record.submit = cause->start;
    record.correlation_id = cause->correlation_id;
    record.dispatch_id = cause->dispatch_id;
    record.device = cause->device;
    record.symbol = cause->symbol;
    record.kind = kind_of(cause->symbol);
    record.start_ns = record.end_ns = record.graph_id = record.perturbed = 0;
    bool wanted = kt_wants_kernel(record.symbol, record.device);
    if (wanted)
        kt_emit(&record.head);
    return wanted;
}

uint64_t kt_decode_take_oldest(void)
{
    uint64_t oldest =
        kt_causes_announce(kt_ns_to_ticks(clocks.now_ns - LONG_RUNNING_NS),
                           kt_ns_to_ticks(clocks.now_ns - AWAITED_NS), announce_launch);
    oldest = KT_MIN(oldest, oldest_unfinished);
    oldest_unfinished = UINT64_MAX;
    return oldest;
}

/* An unfinished record is whole only once its call has returned. */
static bool is_due_for_announcement(const CUpti_Activity *activity, enum kt_decode_mode mode)
{
    struct kt_cause cause;
    if (!kt_cause_find(correlation_of(activity), 0, &cause))
        return false;
    note_unfinished(&cause);
    return cause.end && (mode != KT_DECODE_FINISHED ||
                         (int64_t)(clocks.now_ns - kt_ticks_to_ns(cause.start)) >= LONG_RUNNING_NS);
}

/* To replay a kernel, CUPTI runs it again and copies memory, all in the name of the one launch. */
static bool is_part_of_replay(uint32_t cupti_id, enum kt_record_kind kind)
{
    struct kt_cause cause;
    return kt_cuda_has_counted && kt_cause_find(cupti_id, 0, &cause) &&
           cause.flags & KT_CAUSE_COUNTED &&
           (kind != KT_RECORD_KERNEL || cause.flags & KT_CAUSE_REPORTED);
}

static bool find_replay(const CUpti_Activity *activity, uint64_t *start_ns, uint64_t *end_ns)
{
    struct kt_cause cause;
    return kt_cuda_has_counted && kt_cause_find(correlation_of(activity), 0, &cause) &&
           cause.flags & KT_CAUSE_COUNTED && kt_replay_times(cause.dispatch_id, start_ns, end_ns);
}

static struct kt_cause cause_of_work(const CUpti_Activity *activity,
                                     const struct kt_cuda_work *work, uint64_t start_ns)
{
    static struct kt_tally spoilt = {
        "correlation ids", "after tracing restarted, CUPTI gave all of a thread's calls one id"};
    static struct kt_tally unlinked = {
        "correlation ids",
        "after tracing restarts, CUPTI before 13.1.1 cannot link a graph's work to its launch"};
    enum kt_record_kind kind = work->kernel.head.kind;
    uint32_t graph = kind == KT_RECORD_KERNEL ? work->kernel.graph_id : work->copy.graph_id;
    uint32_t cupti_id = correlation_of(activity);
    if (is_part_of_replay(cupti_id, kind))
        return (struct kt_cause){.flags = KT_CAUSE_IGNORED};
    bool is_wrong = graph && graph != KT_UNKNOWN32 && kt_cuda_graph_ids_are_wrong;
    if (!is_wrong && !kt_cause_id_is_spoilt(cupti_id))
        return cause_of(cupti_id, KT_CAUSE_REPORTED, kind);
    if (kt_cuda_was_off_at(activity->kind, start_ns))
        return (struct kt_cause){.flags = KT_CAUSE_IGNORED};
    /* Each session then goes by when the work ran. */
    kt_tally_add(is_wrong ? &unlinked : &spoilt, 1);
    return (struct kt_cause){0};
}

static bool decode_work(const CUpti_Activity *activity, enum kt_decode_mode mode)
{
    _Static_assert(offsetof(cupti_kernel, start) == offsetof(cupti_copy, start) &&
                       offsetof(cupti_fill, start) == offsetof(cupti_copy, start) &&
                       offsetof(cupti_peer_copy, start) == offsetof(cupti_copy, start),
                   "all device work has its times in one place");
    const volatile cupti_copy *times = (const void *)activity;
    uint64_t end_ns = monotonic(times->end), start_ns = monotonic(times->start);
    bool finished = is_finished(start_ns, end_ns, mode);
    bool is_replay = !finished && find_replay(activity, &start_ns, &end_ns);
    finished |= is_replay;
    bool is_final = finished || mode == KT_DECODE_DELIVERED || mode == KT_DECODE_LAST;
    struct kt_cause *known = (struct kt_cause *)kt_map_get(&announced, (uintptr_t)activity);
    if (known && !is_final)
        note_unfinished(known);
    if (!is_final && (known || !is_due_for_announcement(activity, mode)))
        return false;

    struct kt_cuda_work work = {0};
    decode_shape(activity, &work);
    work.cause = known ? *known : cause_of_work(activity, &work, start_ns);
    free((void *)kt_map_remove(&announced, (uintptr_t)activity));
    /* An announcement must be settled, whatever the filters say now. */
    if (!is_wanted(&work) && !(work.cause.flags & KT_CAUSE_ANNOUNCED))
        return true;
    attribute_to_cause(&work, finished ? start_ns : 0);
    if (finished) {
        work.kernel.head.flags = known || work.cause.flags & KT_CAUSE_ANNOUNCED ? KT_CLOSES : 0;
        work.kernel.start_ns = start_ns;
        work.kernel.end_ns = end_ns;
        if (is_replay) /* on our clock already */
            kt_emit(&work.kernel.head);
        else
            kt_cuda_work_add(&work);
    } else if (!known && !(work.cause.flags & KT_CAUSE_STAMP)) {
        announce(activity, &work, is_final);
    }
    bool has_run = work.cause.flags & KT_CAUSE_COUNTED && work.cause.end;
    if (!finished && (mode == KT_DECODE_DELIVERED || (is_final && has_run)))
        kt_tally_add(&untimed, 1);
    return is_final;
}

static void decode_allocation(const cupti_memory *in)
{
    struct kt_cause cause = cause_of(in->correlationId, 0, KT_RECORD_ALLOCATION);
    bool pinned = in->memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED ||
                  in->memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
    bool managed = in->memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED ||
                   in->memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC;
    uint64_t time = kt_ns_to_ticks(monotonic(in->timestamp));
    uint64_t start = cause.start ? cause.start : time;
    struct kt_allocation_record record = {
        .head = {KT_RECORD_ALLOCATION, 0, sizeof record, cause.tid},
        .start = start,
        .end = cause.end ? cause.end : KT_MAX(start, time),
        .correlation_id = cause.correlation_id,
        .address = in->address,
        .bytes = in->bytes,
        .device = kt_device_find(KT_RUNTIME_CUDA, in->deviceId),
        .operation = in->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE
                         ? KT_MEMORY_FREE
                         : KT_MEMORY_ALLOCATE,
        .memory = pinned    ? KT_MEMORY_PINNED
                  : managed ? KT_MEMORY_MANAGED
                            : KT_MEMORY_DEVICE,
    };
    if (!(cause.flags & (KT_CAUSE_IGNORED | KT_CAUSE_STAMP)) && kt_wants_device(record.device))
        kt_emit(&record.head);
}

/* By number, since older headers lack the later kinds. */
static enum kt_overhead_kind overhead_kind(uint32_t cupti_kind)
{
    static const enum kt_overhead_kind kinds[] = {
        [1] = KT_OVERHEAD_CUPTI,         [2] = KT_OVERHEAD_CUPTI,
        [3] = KT_OVERHEAD_CUPTI,         [4] = KT_OVERHEAD_MODULE_LOAD,
        [5] = KT_OVERHEAD_FUNCTION_LOAD, [6] = KT_OVERHEAD_COMMAND_BUFFER_FULL,
        [7] = KT_OVERHEAD_CUPTI,         [8] = KT_OVERHEAD_CUPTI,
    };
    if (cupti_kind == CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER)
        return KT_OVERHEAD_JIT;
    return cupti_kind >> 16 < KT_COUNT(kinds) ? kinds[cupti_kind >> 16] : KT_OVERHEAD_OTHER;
}

static void decode_overhead(const struct cupti_overhead *in)
{
    const CUpti_ActivityOverhead *common = &in->common;
    /* Flushes run on our thread or CUPTI's, and hold up no thread of the program. */
    if (common->overheadKind == CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH || !common->start ||
        common->end < common->start)
        return;
    uint32_t cupti_id = kt_cupti.version >= CUPTI_12_4 ? in->correlationId : 0;
    struct kt_cause cause = cause_of(cupti_id, 0, KT_RECORD_OVERHEAD);
    bool on_thread = common->objectKind == CUPTI_ACTIVITY_OBJECT_THREAD;
    struct kt_overhead_record record = {
        .head = {KT_RECORD_OVERHEAD, 0, sizeof record,
                 on_thread ? common->objectId.pt.threadId : cause.tid},
        .start = kt_ns_to_ticks(monotonic(common->start)),
        .end = kt_ns_to_ticks(monotonic(common->end)),
        .correlation_id = cause.correlation_id,
        .kind = overhead_kind(common->overheadKind),
    };
    if (!(cause.flags & (KT_CAUSE_IGNORED | KT_CAUSE_STAMP)))
        kt_emit(&record.head);
}

bool kt_decode_is_device_work(const CUpti_Activity *activity)
{
    return activity->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ||
           activity->kind == CUPTI_ACTIVITY_KIND_KERNEL ||
           activity->kind == CUPTI_ACTIVITY_KIND_MEMCPY ||
           activity->kind == CUPTI_ACTIVITY_KIND_MEMCPY2 ||
           activity->kind == CUPTI_ACTIVITY_KIND_MEMSET;
}

bool kt_decode(const CUpti_Activity *activity, enum kt_decode_mode mode)
{
    if (kt_decode_is_device_work(activity))
        return decode_work(activity, mode);
    if (activity->kind == CUPTI_ACTIVITY_KIND_OVERHEAD && is_held(mode) &&
        !((const CUpti_ActivityOverhead *)activity)->end)
        return false;
    if (activity->kind == CUPTI_ACTIVITY_KIND_MEMORY2)
        decode_allocation((const void *)activity);
    else if (activity->kind == CUPTI_ACTIVITY_KIND_OVERHEAD)
        decode_overhead((const void *)activity);
    else if (activity->kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER)
        kt_cuda_migration_decode(activity, clocks.realtime_ahead);
    return true;
}
