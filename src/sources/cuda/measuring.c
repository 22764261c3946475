#include "sources/cuda/measuring.h"

#include <string.h>

#include "base/futex.h"
#include "sources/cuda/buffers.h"
#include "sources/cuda/calls.h"
#include "sources/cuda/counters.h"
#include "sources/cuda/cubins.h"
#include "sources/cuda/devices.h"
#include "sources/cuda/gates.h"
#include "sources/cuda/holders.h"
#include "sources/cuda/readings.h"

#define TICK_NS (50 * KT_MILLISECOND)
#define QUICK_TICK_NS (10 * KT_MILLISECOND)
#define HANDOVER_NS (200 * KT_MICROSECOND)
#define NOTABLE_DELAY_NS (50 * KT_MICROSECOND)

enum {
    MOST_QUICK_TICKS = 100
};

atomic_bool kt_cuda_is_measuring, kt_cuda_has_counted;

static CUpti_SubscriberHandle subscriber;
static atomic_bool is_attached, has_thread, has_unloaded;
static _Atomic uint32_t wakes;

/* The driver call in which this thread has its turn on a GPU. */
static KT_THREAD_LOCAL struct {
    struct kt_cuda_operation *operation;
    uint32_t cupti_id;
    uint8_t ordinal;
    bool is_counted;
    uint64_t start; /* ticks */
} turn;

static struct kt_tally in_graphs = {
    "counters", "graph launches, whose kernels cannot be counted; --sample-device covers them"};

static bool is_any_wanted(void)
{
    return kt_measure_wanted(KT_MODE_COUNTERS) || kt_measure_wanted(KT_MODE_DEVICE_SAMPLES) ||
           kt_measure_wanted(KT_MODE_PC_SAMPLES);
}

/* NULL unless readings are to be taken unasked. */
static const struct kt_measure_request *periodic_request(void)
{
    const struct kt_measure_request *request = kt_measure_wanted(KT_MODE_DEVICE_SAMPLES);
    return request && !request->on_demand && kt_wants(KT_RECORD_DEVICE_SAMPLE) ? request : NULL;
}

/* NVML may take seconds to start or to answer, and the counters' buffer cannot wait so long. */
static void take_readings(void *unused)
{
    kt_cuda_own_calls_begin(0);
    for (uint64_t due_ns = 0; is_attached;) {
        uint32_t seen = wakes;
        const struct kt_measure_request *request = periodic_request();
        struct timespec deadline = kt_deadline_after(TICK_NS);
        uint64_t now = kt_clock_ns(CLOCK_MONOTONIC);
        if (request && now >= due_ns) {
            due_ns = now + KT_MAX(request->interval_ns, (uint64_t)TICK_NS) - QUICK_TICK_NS;
            kt_readings_take();
        }
        /* Even when it is behind, it lets others have the lock. */
        nanosleep(&(struct timespec){.tv_nsec = KT_MILLISECOND}, NULL);
        kt_futex_wait(&wakes, seen, request ? &deadline : NULL);
    }
}

static void start_reading_if_due(void)
{
    static bool has_started;
    if (has_started || !periodic_request())
        return;
    has_started = true;
    if (!kt_thread_start("kerntrace-nvml", take_readings, NULL))
        kt_loss("device_samples", KT_UNKNOWN64, "no thread could be started to read NVML");
}

static void tend(void *unused)
{
    kt_cuda_own_calls_begin(0);
    for (unsigned quick_ticks = 0; is_attached;) {
        uint32_t seen = wakes;
        uint64_t began_ns = kt_clock_ns(CLOCK_MONOTONIC);
        start_reading_if_due();
        uint64_t period_ns = kt_holders_tend();
        uint64_t due_ns = began_ns + KT_MIN(period_ns, (uint64_t)TICK_NS);
        /* A flush shows whether the work that a sampler lingers for has finished. */
        quick_ticks = kt_holders_linger() ? quick_ticks + 1 : 0;
        if (quick_ticks && quick_ticks < MOST_QUICK_TICKS) {
            kt_sources_flush();
            due_ns = KT_MIN(due_ns, kt_clock_ns(CLOCK_MONOTONIC) + QUICK_TICK_NS);
        }
        /* Even when it is behind, it lets others have the lock. */
        nanosleep(&(struct timespec){.tv_nsec = HANDOVER_NS}, NULL);
        struct timespec deadline = {(time_t)(due_ns / KT_SECOND), (long)(due_ns % KT_SECOND)};
        kt_futex_wait(&wakes, seen, kt_cuda_is_measuring ? &deadline : NULL);
    }
}

static void start_thread(void)
{
    if (has_thread || atomic_exchange(&has_thread, true) ||
        kt_thread_start("kerntrace-gpu", tend, NULL))
        return;
    kt_loss("device_samples", KT_UNKNOWN64, "no thread could be started to collect them");
}

static void update(void)
{
    if (!is_attached || !(kt_cuda_is_measuring || is_any_wanted()))
        return;
    kt_holders_note_change();
    kt_cuda_is_measuring = true;
    kt_futex_bump(&wakes);
}

static void poll_samples(void)
{
    if (!is_attached || !kt_measure_wanted(KT_MODE_DEVICE_SAMPLES))
        return;
    kt_cuda_own_calls_begin(0);
    kt_holders_poll();
    kt_readings_take();
    kt_cuda_own_calls_end();
}

/* Once on, they stay on: a module that is loaded between two sessions may run in the second. */
static void follow_modules_if_due(void)
{
    static const CUpti_CallbackId ids[] = {CUPTI_CBID_RESOURCE_MODULE_LOADED,
                                           CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING};
    static atomic_bool is_following;
    bool is_due = kt_measure_wanted(KT_MODE_PC_SAMPLES) ||
                  kt_expected_kinds() & KT_KIND_BIT(KT_RECORD_PC_SAMPLE);
    if (!is_due || atomic_exchange(&is_following, true))
        return;
    for (size_t i = 0; i < KT_COUNT(ids); i++) {
        CUptiResult result =
            kt_cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, ids[i]);
        if (kt_cupti_check(result, "cuptiEnableCallback") != KT_OK)
            kt_loss("code", KT_UNKNOWN64, "CUDA's modules are not kept: %s", kt_message());
    }
}

void kt_cuda_measure_attach(CUpti_SubscriberHandle handle, void (*exit_handler)(void))
{
    static struct kt_source source = {"cuda measures", update, .forked = kt_cuda_measure_abandon,
                                      .poll = poll_samples};
    subscriber = handle;
    kt_profiler_exit_handler = exit_handler;
    is_attached = true;
    kt_source_attach(&source);
    follow_modules_if_due();
    if (kt_cuda_is_measuring)
        kt_profiler_bind();
}

void kt_cuda_measure_abandon(void)
{
    is_attached = kt_cuda_is_measuring = false;
}

static bool find_gpu(CUcontext context, struct kt_gpu *gpu)
{
    gpu->context = context;
    if (!context || kt_cupti.cuptiGetDeviceId(context, &gpu->ordinal) != CUPTI_SUCCESS ||
        gpu->ordinal >= KT_MOST_GPUS)
        return false;
    gpu->device = kt_cuda_device(gpu->ordinal);
    return true;
}

void kt_cuda_measure_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
    struct kt_gpu gpu;
    if (!is_attached)
        return;
    if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
        has_unloaded = true;
    } else if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
        kt_cubin_loaded(resource->resourceDescriptor);
        /* It may have the addresses of one that was sampled. */
        if (atomic_exchange(&has_unloaded, false))
            kt_holders_module_reloaded();
    } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
        kt_gates_context_ending(resource->context);
        if (has_thread && find_gpu(resource->context, &gpu))
            kt_holders_context_ending(&gpu);
    } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED && kt_cuda_is_measuring &&
               find_gpu(resource->context, &gpu)) {
        start_thread();
        kt_cuda_own_calls_begin(0);
        kt_holders_context_created(&gpu);
        kt_cuda_own_calls_end();
        kt_futex_bump(&wakes);
    }
}

/* So that the device's idleness meanwhile is put down to us. */
static void note_delay(uint64_t start)
{
    uint64_t end = kt_ticks();
    if (!kt_wants(KT_RECORD_OVERHEAD) ||
        kt_ticks_to_ns(end) - kt_ticks_to_ns(start) < NOTABLE_DELAY_NS)
        return;
    struct kt_overhead_record record = {
        {KT_RECORD_OVERHEAD, 0, sizeof record, kt_tid()}, start, end, 0, KT_OVERHEAD_CUPTI};
    kt_emit(&record.head);
}

static enum kt_measure_entry take_turn(const struct kt_measure_request *request,
                                       const struct kt_gpu *gpu,
                                       struct kt_cuda_operation *operation,
                                       const CUpti_CallbackData *call, const struct kt_cause *cause)
{
    bool is_wanted = cause && kt_wants(KT_RECORD_COUNTER);
    bool is_kernel = operation->role == KT_ROLE_LAUNCHES_KERNEL;
    if (is_wanted && !is_kernel && operation->kind == KT_CALL_LAUNCH)
        kt_tally_add(&in_graphs, 1);
    struct kt_cause launch = {0};
    if (is_wanted && is_kernel) {
        launch = *cause;
        if (!launch.dispatch_id)
            launch.dispatch_id = kt_next_dispatch_id();
    }
    /* This keeps its callback enabled until it has left. */
    operation->traffic += KT_CUDA_CALL_UNDER_WAY;
    bool is_counted = kt_counters_enter(request, gpu, launch.dispatch_id ? &launch : NULL);
    turn = (__typeof__(turn)){operation, call->correlationId, (uint8_t)gpu->ordinal, is_counted};
    if (is_counted)
        kt_cuda_has_counted = true;
    return is_counted ? KT_MEASURE_COUNTED : KT_MEASURE_HELD;
}

enum kt_measure_entry kt_cuda_measure_enter(struct kt_cuda_operation *operation,
                                            const CUpti_CallbackData *call,
                                            const struct kt_cause *cause)
{
    struct kt_gpu gpu;
    if (!find_gpu(call->context, &gpu))
        return KT_MEASURE_PASSED;
    uint64_t start = kt_ticks();
    start_thread();
    kt_cuda_own_calls_begin(0);
    const struct kt_measure_request *holder = kt_holders_prepare(&gpu);
    enum kt_measure_entry entry = KT_MEASURE_PASSED;
    if (holder && holder->mode == KT_MODE_COUNTERS)
        entry = take_turn(holder, &gpu, operation, call, cause);
    else if (kt_counters_are_held(gpu.ordinal)) /* another thread's launch may yet be counted */
        entry = take_turn(NULL, &gpu, operation, call, NULL);
    kt_cuda_own_calls_end();
    /* A counted launch is ours to its end, with any replay. */
    if (entry == KT_MEASURE_COUNTED)
        turn.start = start;
    else
        note_delay(start);
    return entry;
}

bool kt_cuda_measure_leave(const struct kt_cuda_operation *operation,
                           const CUpti_CallbackData *call)
{
    if (call && (operation != turn.operation || call->correlationId != turn.cupti_id))
        return false;
    kt_cuda_own_calls_begin(0);
    kt_counters_leave(turn.ordinal,
                      call && *(const CUresult *)call->functionReturnValue == CUDA_SUCCESS);
    kt_cuda_own_calls_end();
    if (turn.is_counted)
        note_delay(turn.start);
    turn.operation->traffic -= KT_CUDA_CALL_UNDER_WAY;
    turn.operation = NULL;
    return true;
}

void kt_cuda_measure_interrupt(void)
{
    if (!kt_cuda_is_measuring)
        return;
    uint64_t start = kt_ticks();
    kt_cuda_own_calls_begin(0);
    kt_counters_interrupt();
    kt_cuda_own_calls_end();
    note_delay(start);
}

/* CUPTI may keep all of a window's PC samples until the device is idle. */
static void await_sampled_work(void)
{
    for (int i = 0; i < MOST_QUICK_TICKS && kt_holders_sample_pcs(); i++) {
        kt_buffers_flush(false);
        if (kt_buffers_oldest_unfinished() == UINT64_MAX)
            return;
        nanosleep(&(struct timespec){.tv_nsec = QUICK_TICK_NS}, NULL);
    }
}

void kt_cuda_flush(bool is_ending, bool is_last)
{
    follow_modules_if_due();
    if (is_ending)
        await_sampled_work();
    uint64_t began_ns = kt_clock_ns(CLOCK_MONOTONIC);
    kt_buffers_flush(is_ending);
    if (!kt_cuda_is_measuring)
        return;
    kt_holders_flush(
        &(struct kt_flush_facts){began_ns, kt_buffers_oldest_unfinished(), is_ending, is_last});
    if (is_ending && periodic_request())
        kt_readings_take();
    if (is_last)
        kt_readings_end();
    if (is_ending)
        return;
    start_thread();
    /* An update that comes meanwhile sets it again, or is seen by the second look. */
    if (!is_any_wanted() && !kt_holders_are_active()) {
        kt_cuda_is_measuring = false;
        if (is_any_wanted())
            kt_cuda_is_measuring = true;
    }
}
