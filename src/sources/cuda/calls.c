#include "sources/cuda/calls.h"

#include "core/control.h"
#include "core/measure.h"
#include "core/rest.h"
#include "core/watch.h"
#include "sources/cuda/captures.h"
#include "sources/cuda/causes.h"
#include "sources/cuda/devices.h"
#include "sources/cuda/gates.h"
#include "sources/cuda/measuring.h"
#include "sources/cuda/scratch.h"
#include "sources/cuda/switches.h"
#include "sources/cuda/waits.h"

#define MARKER_KINDS (KT_KIND_BIT(KT_RECORD_EDGE) | KT_KIND_BIT(KT_RECORD_SPAN))

/* The outermost call that this thread is in. What the runtime asks of the driver is part of it. */
static KT_THREAD_LOCAL struct frame {
    struct kt_cuda_operation *operation;
    uint64_t start, correlation_id, dispatch_id;
    struct kt_cause_handle cause, dispatch;
    uint32_t lapses;     /* the operation's, on entry */
    uint32_t runtime_id; /* CUPTI's, of the last runtime call */
    uint32_t symbol;     /* while measuring: the kernel, as any of this launch's calls named it */
    bool recorded, paused, has_kernels, is_awaited, is_spoilt, own, has_turn, adds_gate;
    uint64_t stamp;
} frame;

static uint32_t name_of(struct kt_cuda_operation *operation)
{
    uint32_t name = atomic_load_explicit(&operation->name, memory_order_relaxed);
    if (KT_UNLIKELY(!name))
        operation->name = name = kt_name(operation->text);
    return name;
}

KT_COLD static void watch(const CUpti_CallbackData *call)
{
    struct kt_call_record record = {
        .head = {KT_RECORD_CALL, 0, sizeof record, kt_tid()},
        .start = frame.start,
        .correlation_id = frame.correlation_id,
        .name = frame.recorded ? name_of(frame.operation) : 0,
        .result = INT32_MIN,
        .runtime = KT_RUNTIME_CUDA,
        .kind = frame.operation->kind,
    };
    kt_watch_enter(&record, (struct kt_arguments){.parameters = call->functionParams,
                                                  .parameters_name = frame.operation->cupti_name});
}

static void emit_call(unsigned flags, uint64_t end, int32_t result)
{
    struct kt_cuda_operation *operation = frame.operation;
    uint32_t name = name_of(operation);
    struct kt_call_record *record = kt_reserve(sizeof *record);
    if (!record)
        return;
    *record = (struct kt_call_record){
        .head = kt_head(KT_RECORD_CALL, flags, sizeof *record),
        .start = frame.start,
        .end = end,
        .correlation_id = frame.correlation_id,
        .name = name,
        .result = result,
        .runtime = KT_RUNTIME_CUDA,
        .kind = operation->kind,
    };
    kt_commit(sizeof *record);
}

static bool is_cause(const struct kt_cuda_operation *operation)
{
    return operation->role == KT_ROLE_CAUSES || operation->role == KT_ROLE_LAUNCHES_KERNEL;
}

static struct kt_cause_handle add_cause(const struct kt_cuda_operation *operation,
                                        const CUpti_CallbackData *call)
{
    bool dispatches = operation->role == KT_ROLE_LAUNCHES_KERNEL && frame.has_kernels;
    frame.dispatch_id = dispatches ? kt_next_dispatch_id() : 0;
    return frame.dispatch = kt_cause_add(
               call->correlationId, &(struct kt_cause){
                                        .correlation_id = frame.correlation_id,
                                        .dispatch_id = frame.dispatch_id,
                                        .start = frame.start,
                                        .tid = kt_tid(),
                                        .flags = frame.paused       ? KT_CAUSE_IGNORED
                                                 : frame.is_awaited ? KT_CAUSE_AWAITED
                                                                    : 0,
                                        .symbol = dispatches ? kt_name_at(call->symbolName) : 0,
                                        .device = dispatches ? kt_cuda_device_of(call->context) : 0,
                                    });
}

/* Should CUPTI ever miss a runtime call's exit, the thread's later calls may keep its id. */
static void check_id(const struct kt_cuda_operation *operation, uint32_t cupti_id)
{
    frame.is_spoilt = cupti_id && cupti_id == frame.runtime_id;
    if (operation >= kt_cuda_operations[1])
        frame.runtime_id = cupti_id;
    if (KT_LIKELY(!frame.is_spoilt))
        return;
    kt_cause_id_spoil(cupti_id);
    if (frame.cause.cupti_id == cupti_id)
        kt_cause_finish(frame.cause, kt_ticks(), KT_CAUSE_REPORTED);
}

static bool is_awaited(const struct kt_cuda_operation *operation, uint64_t kinds)
{
    if (!operation->is_awaited || kt_captures_are_open())
        return false;
    return operation->kind == KT_CALL_COPY ? kinds & KT_KIND_BIT(KT_RECORD_COPY)
                                           : frame.has_kernels && !kt_cuda_graph_ids_are_wrong;
}

static uint64_t traffic_of_frame(void)
{
    return KT_CUDA_CALL_UNDER_WAY + (frame.paused ? 0 : KT_CUDA_CALL_WANTED);
}

KT_INLINE void choose(const struct kt_cuda_operation *operation, uint64_t kinds)
{
    frame.has_kernels = kinds & KT_KIND_BIT(KT_RECORD_KERNEL) && kt_cuda_kernels_are_on;
    frame.is_awaited = is_awaited(operation, kinds);
    frame.recorded = kinds & KT_KIND_BIT(KT_RECORD_CALL) &&
                     atomic_load_explicit(&operation->wanted, memory_order_relaxed);
}

KT_COLD static void choose_again(const struct kt_cuda_operation *operation, uint64_t kinds)
{
    uint32_t runs;
    do {
        runs = kt_runs_begun;
        choose(operation, kinds | kt_wanted_kinds);
        frame.start = kt_ticks();
    } while (kt_runs_begun != runs);
    if (frame.recorded && !frame.correlation_id)
        frame.correlation_id = kt_next_correlation_id();
}

/* Out of line, like `leave`, to keep the callbacks for inner calls short. */
KT_NOINLINE static void enter(struct kt_cuda_operation *operation, const CUpti_CallbackData *call)
{
    if (operation->role == KT_ROLE_STOPS_PROFILER) {
        kt_control_profiler_api(false);
    } else if (operation->role == KT_ROLE_BEGINS_CAPTURE) {
        kt_capture_beginning();
        kt_cuda_measure_interrupt();
    } else if (operation->role == KT_ROLE_BLOCKS_STREAM) {
        frame.adds_gate = kt_cuda_is_measuring && kt_measure_wanted(KT_MODE_COUNTERS);
        if (frame.adds_gate)
            kt_gate_call_entered();
        kt_cuda_measure_interrupt();
    }
    frame.dispatch_id = 0;
    /* CUPTI misreports a graph that was made while it was off, and mislinks any after a restart. */
    if (KT_UNLIKELY(operation->uses_graph))
        kt_rest_forbid();
    frame.operation = operation;
    /* An entry that arrives just after its callback was disabled has lapsed already. */
    frame.lapses = atomic_load_explicit(&operation->lapses, memory_order_relaxed) & ~1U;
    uint32_t runs = kt_runs_begun;
    uint64_t kinds = atomic_load_explicit(&kt_wanted_kinds, memory_order_relaxed);
    frame.paused = !(kinds & ~(KT_CONTEXT_KINDS | MARKER_KINDS));
    operation->traffic += KT_CUDA_CALL_ENTERED + traffic_of_frame();
    check_id(operation, call->correlationId);
    if (!frame.paused)
        kt_throttle();
    choose(operation, kinds);
    frame.correlation_id =
        !frame.paused && (frame.recorded || is_cause(operation)) ? kt_next_correlation_id() : 0;
    if (is_cause(operation) && !kt_captures_are_open())
        kt_cuda_scratch_catch_up();
    frame.start = kt_ticks();
    if (KT_UNLIKELY(kt_runs_begun != runs) && !frame.paused)
        choose_again(operation, kinds);
    frame.cause = is_cause(operation) && !frame.is_spoilt
                      ? add_cause(operation, call)
                      : (struct kt_cause_handle){UINT32_MAX, call->correlationId};
    if (operation->kind == KT_CALL_LAUNCH)
        kt_last_launch = frame.correlation_id;
    /* Even a launch blocks, once the device has hung and its queue is full. */
    if (frame.recorded && operation->kind != KT_CALL_OTHER)
        emit_call(KT_OPEN, 0, INT32_MIN);
    if (kt_is_watched() && frame.correlation_id)
        watch(call);
}

static void end_frame(void)
{
    if (KT_UNLIKELY(frame.has_turn))
        frame.has_turn = !kt_cuda_measure_leave(NULL, NULL);
    if (KT_UNLIKELY(frame.adds_gate)) {
        frame.adds_gate = false;
        kt_gate_call_left();
    }
    frame.operation->traffic -= traffic_of_frame();
    frame.operation = NULL;
}

static void *argument(const CUpti_CallbackData *call, size_t index)
{
    return ((void *const *)call->functionParams)[index];
}

static struct kt_wait_scope stream_scope(const CUpti_CallbackData *call, CUstream stream)
{
    struct kt_wait_scope scope = {frame.start, call->contextUid, 0};
    /* These two handles are not pointers, and CUPTI does not promise to know them. */
    bool per_thread =
        stream == CU_STREAM_PER_THREAD || (!stream && frame.operation->per_thread_stream);
    if (stream == CU_STREAM_PER_THREAD || stream == CU_STREAM_LEGACY)
        stream = NULL;
    if (kt_cupti.cuptiGetStreamIdEx(call->context, stream, per_thread, &scope.stream) !=
        CUPTI_SUCCESS)
        scope.before = 0;
    return scope;
}

static void add_gate(const CUpti_CallbackData *call)
{
    CUstream stream = argument(call, strstr(frame.operation->text, "Semaphores") ? 3 : 0);
    if (!stream && frame.operation->per_thread_stream)
        stream = CU_STREAM_PER_THREAD;
    kt_cuda_own_calls_begin(0);
    kt_gate_add(call->context, stream);
    kt_cuda_own_calls_end();
}

static void note_success(const CUpti_CallbackData *call, uint64_t end)
{
    struct kt_wait_scope scope = {frame.start, call->contextUid, KT_ALL_STREAMS};
    switch (frame.operation->role) {
    case KT_ROLE_WAITS_FOR_GIVEN_CONTEXT:
        if (!argument(call, 0) || argument(call, 0) == call->context)
            kt_wait_add(scope, end);
        break;
    case KT_ROLE_WAITS_FOR_CONTEXT:
        kt_wait_add(scope, end);
        break;
    case KT_ROLE_WAITS_FOR_STREAM:
        kt_wait_add(stream_scope(call, argument(call, 0)), end);
        break;
    case KT_ROLE_WAITS_FOR_EVENT:
        if (kt_event_scope(argument(call, 0), &scope) && scope.before < frame.start)
            kt_wait_add(scope, end);
        break;
    case KT_ROLE_RECORDS_EVENT:
        /* A graph may record the event again, unseen, so nothing is known of one in a capture. */
        kt_event_note(argument(call, 0), kt_captures_are_open()
                                             ? (struct kt_wait_scope){0}
                                             : stream_scope(call, argument(call, 1)));
        break;
    case KT_ROLE_BLOCKS_STREAM:
        if (frame.adds_gate)
            add_gate(call);
        break;
    default:
        break;
    }
}

KT_NOINLINE static void leave(const CUpti_CallbackData *call)
{
    uint64_t end = kt_ticks();
    struct kt_cuda_operation *operation = frame.operation;
    bool has_result = call->functionReturnValue && !operation->returns_no_result;
    int32_t result = has_result ? *(const int32_t *)call->functionReturnValue : INT32_MIN;
    if (frame.recorded)
        emit_call(operation->kind == KT_CALL_OTHER ? 0 : KT_CLOSES, end, result);
    if (is_cause(operation)) {
        bool owes = operation->role == KT_ROLE_LAUNCHES_KERNEL && !result && frame.has_kernels &&
                    !kt_captures_are_open();
        kt_cause_finish(frame.cause, end,
                        owes     ? KT_CAUSE_OWES_KERNEL
                        : result ? KT_CAUSE_REPORTED
                                 : 0);
        if (!result && !kt_captures_are_open())
            kt_cuda_scratch_check(frame.start, end, frame.correlation_id);
    } else if (!result) {
        note_success(call, end);
    }
    if (kt_is_inside_watched())
        kt_watch_exit(frame.correlation_id, end, result, call->functionReturnValue);
    end_frame();
    /* A capture that failed is over too. */
    if (operation->role == KT_ROLE_ENDS_CAPTURE ||
        (operation->role == KT_ROLE_BEGINS_CAPTURE && result))
        kt_capture_ended();
    if (operation->role == KT_ROLE_STARTS_PROFILER)
        kt_control_profiler_api(true);
}

static void enter_inner(const struct kt_cuda_operation *operation, const CUpti_CallbackData *call)
{
    bool is_known = !frame.own && call->correlationId == frame.cause.cupti_id &&
                    frame.cause.index != UINT32_MAX;
    if (is_known || !is_cause(operation) || kt_cause_id_is_spoilt(call->correlationId))
        return;
    if (frame.own) {
        kt_cause_add(call->correlationId,
                     &(struct kt_cause){.correlation_id = frame.stamp,
                                        .start = kt_ticks(),
                                        .flags = frame.stamp ? KT_CAUSE_STAMP : KT_CAUSE_IGNORED});
    } else {
        add_cause(operation, call);
    }
}

/* The driver's call has the kernel's context, which the runtime's may have yet to make. */
KT_COLD static void measure(struct kt_cuda_operation *operation, const CUpti_CallbackData *call)
{
    if (frame.own || frame.has_turn)
        return;
    if (operation->role == KT_ROLE_LAUNCHES_KERNEL && call->symbolName)
        frame.symbol = kt_name(call->symbolName);
    else if (operation == frame.operation)
        frame.symbol = 0;
    if (operation >= kt_cuda_operations[1] || !is_cause(operation) ||
        (operation->kind != KT_CALL_LAUNCH && operation->kind != KT_CALL_COPY))
        return;
    struct kt_cause cause = {.dispatch_id = frame.dispatch_id,
                             .start = frame.start,
                             .tid = kt_tid(),
                             .symbol = frame.symbol};
    enum kt_measure_entry entry =
        kt_cuda_measure_enter(operation, call, frame.paused ? NULL : &cause);
    frame.has_turn = entry != KT_MEASURE_PASSED;
    if (entry == KT_MEASURE_COUNTED && frame.dispatch_id)
        kt_cause_finish(frame.dispatch, 0, KT_CAUSE_COUNTED);
}

bool kt_cuda_on_call(struct kt_cuda_operation *operation, const CUpti_CallbackData *call)
{
    if (call->callbackSite == CUPTI_API_ENTER) {
        /* A call whose callback was disabled under it may never report its exit. */
        if (KT_UNLIKELY(frame.operation && frame.lapses != frame.operation->lapses))
            end_frame();
        if (frame.operation || frame.own)
            enter_inner(operation, call);
        else
            enter(operation, call);
        if (KT_UNLIKELY(atomic_load_explicit(&kt_cuda_is_measuring, memory_order_relaxed)))
            measure(operation, call);
        return false;
    }
    if (KT_UNLIKELY(frame.has_turn) && !frame.own)
        frame.has_turn = !kt_cuda_measure_leave(operation, call);
    if (frame.own || frame.operation != operation || frame.cause.cupti_id != call->correlationId)
        return false;
    leave(call);
    return true;
}

void kt_cuda_own_calls_begin(uint64_t stamp)
{
    frame.own = true;
    frame.stamp = stamp;
}

void kt_cuda_own_calls_end(void)
{
    frame.own = false;
}
