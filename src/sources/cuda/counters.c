#include "sources/cuda/counters.h"

#include <stdlib.h>
#include <string.h>

#include "core/communicator.h"
#include "sources/cuda/captures.h"
#include "sources/cuda/gates.h"
#include "sources/cuda/replays.h"
#include "sources/cuda/schedule.h"

enum {
    /* Starting and stopping take 7 ms each, so launches that follow one another share them. */
    MOST_IN_BATCH = 128,
    MOST_RANGES = MOST_IN_BATCH + 1, /* so that a stray one shows */
    MOST_FAILURES_IN_A_ROW = 3,
    MOST_TRIES = 8,
};

#define TURN_TIMEOUT_NS (10 * KT_SECOND)
#define FLUSH_TIMEOUT_NS (250 * KT_MILLISECOND)

static struct counting {
    /* CUPTI counts, and replays, whatever is launched while it is started. So every submission
     * holds this for reading, with the profiler stopped, and a counted one for writing, which
     * guards the rest. */
    pthread_rwlock_t turn;
    _Atomic(const struct kt_measure_request *) request, refused;
    struct kt_schedule schedule;
    CUcontext context;
    void *profiler;
    uint8_t *image;
    size_t image_size;
    struct kt_cause launch, *batch; /* the one under way, and those that await their values */
    atomic_size_t batch_size;
    _Atomic uint64_t batch_start; /* of its first launch, or 0 */
    uint32_t device;
    atomic_uint closers; /* threads that wait for the batch to end */
    unsigned failures;
    bool has_failed;
    atomic_bool is_started;
} gpus[KT_MOST_GPUS];

static struct kt_tally in_captures = {
    "counters", "launched during a stream capture, which counting would spoil"};
static struct kt_tally collective = {
    "counters", "kernels that may wait for another rank are not counted, since that can hang"};
static struct kt_tally gated = {
    "counters", "launched while a stream waited for the host or a peer, when counting can hang"};
static struct kt_tally crowded = {"counters", "other threads held the GPU for more than 10 s"};

/* Nothing but its name tells. */
static bool may_wait_for_peers(const char *symbol)
{
    static const char *const signs[] = {
        "nccl",       "nvshmem",          "mscclpp",     "deep_ep",        "cross_device",
        "allreduce",  "all_reduce",       "allgather",   "all_gather",     "alltoall",
        "all_to_all", "all2all",          "multimem",    "reducescatter",  "reduce_scatter",
        "symm_mem",   "symmetric_memory", "userbuffers", "barrier_kernel", "wait_signal"};
    for (size_t i = 0; i < KT_COUNT(signs); i++)
        if (strcasestr(symbol, signs[i]))
            return true;
    return false;
}

static void disable(struct counting *counting)
{
    bool entered = kt_context_enter(counting->context);
    if (counting->profiler &&
        KT_PROFILE_OBJECT(cuptiRangeProfilerDisable, counting->profiler) != KT_OK)
        kt_loss("counters", KT_UNKNOWN64, "the GPU's counters stay reserved: %s", kt_message());
    if (entered)
        kt_context_leave();
    free(counting->image);
    free(counting->batch);
    counting->profiler = counting->image = NULL;
    counting->batch = NULL;
    counting->context = NULL;
}

static void release(struct counting *counting)
{
    disable(counting);
    kt_schedule_free(&counting->schedule);
    counting->request = NULL;
    counting->failures = 0;
}

static kt_status clear_image(struct counting *counting)
{
    struct kt_for_image image = {
        .object = counting->profiler, .size = counting->image_size, .image = counting->image};
    return KT_PROFILE(cuptiRangeProfilerCounterDataImageInitialize, &image);
}

static kt_status stop(struct counting *counting, size_t *ranges)
{
    struct kt_for_range_stop stopping = {.profiler = counting->profiler};
    struct kt_for_range_decode decoding = {.profiler = counting->profiler};
    struct kt_for_range_count count = {.image = counting->image, .size = counting->image_size};
    kt_status status = KT_PROFILE(cuptiRangeProfilerStop, &stopping);
    if (status == KT_OK && !stopping.has_all_passes)
        return kt_fail(KT_ERROR_STATE, "cuptiRangeProfilerStop left pass %zu of %zu undone",
                       stopping.pass, counting->schedule.passes);
    if (status == KT_OK)
        status = KT_PROFILE(cuptiRangeProfilerDecodeData, &decoding);
    if (status == KT_OK)
        status = KT_PROFILE(cuptiRangeProfilerGetCounterDataInfo, &count);
    *ranges = count.ranges + decoding.dropped;
    return status;
}

static kt_status emit_launch(struct counting *counting, size_t index)
{
    struct kt_schedule *schedule = &counting->schedule;
    const struct kt_cause *launch = &counting->batch[index];
    kt_status status = kt_schedule_evaluate(schedule, counting->image, counting->image_size, index);
    if (status != KT_OK)
        return status;
    double duration_ns = schedule->values[schedule->duration_index];
    kt_measure_emit_counters(schedule->plan, schedule->values, counting->device, launch->tid,
                             launch->start, launch->dispatch_id, duration_ns);
    if (schedule->passes > 1)
        kt_replay_ended(launch->dispatch_id, kt_ticks_to_ns(launch->end), duration_ns);
    return KT_OK;
}

/* The next launch starts afresh, and each is counted by itself, in case the batch was the cause. */
static void recover(struct counting *counting, size_t first_lost, size_t lost)
{
    kt_loss("counters", lost, "dispatch %llu%s not counted: %s",
            (unsigned long long)counting->batch[first_lost].dispatch_id,
            lost > 1 ? " and those after it were" : " was", kt_message());
    counting->has_failed = true;
    if (++counting->failures < MOST_FAILURES_IN_A_ROW) {
        disable(counting);
        return;
    }
    kt_profiler_give_up(KT_MODE_COUNTERS, &(struct kt_gpu){(uint32_t)(counting - gpus)});
    counting->refused = counting->request;
    release(counting);
}

/* Ranges are told apart by their order alone. A last launch that failed may have one or none. */
static void end_batch(struct counting *counting, bool has_failed_launch)
{
    if (!counting->is_started)
        return;
    size_t size = counting->batch_size, ranges = 0, done = 0;
    bool entered = kt_context_enter(counting->context);
    kt_status status = stop(counting, &ranges);
    if (status == KT_OK && ranges != size && ranges != size + has_failed_launch)
        status = kt_fail(KT_ERROR_STATE, "cuptiRangeProfilerDecodeData gave %zu ranges, not %zu",
                         ranges, size);
    while (status == KT_OK && done < size && (status = emit_launch(counting, done)) == KT_OK)
        done++;
    if (done < size && counting->schedule.passes > 1)
        kt_replay_ended(counting->batch[done].dispatch_id, 0, __builtin_nan(""));
    if (done < size)
        recover(counting, done, size - done);
    else if (has_failed_launch || clear_image(counting) != KT_OK)
        disable(counting);
    if (done && done == size)
        counting->failures = 0;
    if (entered)
        kt_context_leave();
    counting->batch_start = counting->batch_size = 0;
    counting->is_started = false;
}

/* In short waits, since another thread may end it first and let in a call that blocks. */
static bool await_end_of_batch(struct counting *counting, uint64_t deadline_ns)
{
    counting->closers++;
    while (counting->is_started && kt_clock_ns(CLOCK_MONOTONIC) < deadline_ns) {
        struct timespec deadline = kt_deadline_after(KT_MILLISECOND);
        if (pthread_rwlock_clockwrlock(&counting->turn, CLOCK_MONOTONIC, &deadline) == 0) {
            end_batch(counting, false);
            pthread_rwlock_unlock(&counting->turn);
            break;
        }
    }
    counting->closers--;
    return !counting->batch_size;
}

static kt_status make_image(struct counting *counting)
{
    struct kt_for_range_size size = {.profiler = counting->profiler,
                                     .names = counting->schedule.names,
                                     .count = counting->schedule.count,
                                     .most_ranges = MOST_RANGES,
                                     .most_nodes = MOST_RANGES};
    kt_status status = KT_PROFILE(cuptiRangeProfilerGetCounterDataSize, &size);
    if (status != KT_OK)
        return status;
    counting->image_size = size.size;
    counting->image = calloc(size.size + 1, 1);
    counting->batch = calloc(MOST_IN_BATCH, sizeof *counting->batch);
    return counting->image && counting->batch ? clear_image(counting) : kt_fail_memory();
}

static kt_status enable(struct counting *counting, CUcontext context)
{
    const struct kt_schedule *schedule = &counting->schedule;
    struct kt_for_enabling enabling = {.owner = (uintptr_t)context};
    kt_status status = KT_PROFILE(cuptiRangeProfilerEnable, &enabling);
    if (status != KT_OK)
        return status;
    counting->context = context;
    counting->profiler = enabling.object;
    status = make_image(counting);
    /* CUPTI's own replay saves and restores the device's memory, even for a single pass. */
    struct kt_for_range_config config = {
        .profiler = counting->profiler,
        .config_size = schedule->config_size,
        .config = schedule->config,
        .image_size = counting->image_size,
        .image = counting->image,
        .range = KT_AUTO_RANGE,
        .replay = schedule->passes > 1 ? KT_KERNEL_REPLAY : KT_USER_REPLAY,
        .most_ranges = MOST_RANGES,
        .levels = 1,
        .first_level = 1,
        .level = 1,
    };
    return status == KT_OK ? KT_PROFILE(cuptiRangeProfilerSetConfig, &config) : status;
}

/* A replay restores the GPU's memory, also where a peer has written to it meanwhile. */
static kt_status check_replay(const struct kt_schedule *schedule)
{
    if (schedule->passes <= 1 || kt_measure_names_kernels() || !kt_has_peers())
        return KT_OK;
    return kt_fail(KT_ERROR_UNSUPPORTED,
                   "they need %zu passes, and to replay a kernel in one of several ranks can hang "
                   "the job or spoil its results; ask for fewer, use --sample-device, or name "
                   "kernels that no other rank takes part in with --counter-kernel",
                   schedule->passes);
}

static kt_status start(struct counting *counting, const struct kt_measure_request *request,
                       const struct kt_gpu *gpu)
{
    static atomic_flag precedes = ATOMIC_FLAG_INIT;
    kt_status status = KT_OK;
    counting->device = gpu->device;
    if (counting->request != request) {
        release(counting);
        counting->request = request;
        status = kt_schedule_make(&counting->schedule, request, gpu);
    }
    if (status == KT_OK)
        status = check_replay(&counting->schedule);
    if (status != KT_OK || !counting->schedule.plan)
        return status;
    /* A GPU's counters serve one context at a time. */
    if (counting->context != gpu->context) {
        disable(counting);
        status = enable(counting, gpu->context);
    }
    if (status == KT_OK)
        status = KT_PROFILE_OBJECT(cuptiRangeProfilerStart, counting->profiler);
    kt_profiler_precede_exit(&precedes);
    counting->is_started = status == KT_OK;
    return status;
}

/* For writing. A gate that comes later waits for it, in kt_counters_interrupt. */
static bool take_turn(struct counting *counting)
{
    for (int tries = 0; tries < MOST_TRIES && kt_gates_await(); tries++) {
        /* Before the turn, since earlier work may need a launch from another thread to end. */
        kt_driver.cuCtxSynchronize();
        struct timespec deadline = kt_deadline_after(TURN_TIMEOUT_NS);
        if (pthread_rwlock_clockwrlock(&counting->turn, CLOCK_MONOTONIC, &deadline) != 0) {
            kt_tally_add(&crowded, 1);
            return false;
        }
        if (!kt_gates_may_be_shut())
            return true;
        pthread_rwlock_unlock(&counting->turn);
    }
    kt_tally_add(&gated, 1);
    return false;
}

/* True with the turn held for writing. */
static bool begin_counting(struct counting *counting, const struct kt_measure_request *request,
                           const struct kt_gpu *gpu)
{
    if (!take_turn(counting))
        return false;
    kt_driver.cuCtxSynchronize();
    if (counting->request != request || counting->context != gpu->context)
        end_batch(counting, false);
    if (!counting->is_started && counting->refused != request &&
        start(counting, request, gpu) != KT_OK)
        kt_profiler_give_up(KT_MODE_COUNTERS, gpu);
    if (counting->is_started)
        return true;
    counting->refused = request;
    release(counting);
    pthread_rwlock_unlock(&counting->turn);
    return false;
}

static bool try_counting(struct counting *counting, const struct kt_measure_request *request,
                         const struct kt_gpu *gpu, const struct kt_cause *launch)
{
    if (!kt_measure_takes_launch(launch->symbol, gpu->device, launch->dispatch_id))
        return false;
    if (!launch->symbol || may_wait_for_peers(kt_name_text(launch->symbol))) {
        kt_tally_add(&collective, 1);
        return false;
    }
    if (!kt_captures_keep_out()) {
        kt_tally_add(&in_captures, 1);
        return false;
    }
    if (!begin_counting(counting, request, gpu)) {
        kt_captures_let_in();
        return false;
    }
    counting->launch = *launch;
    if (!counting->batch_start)
        counting->batch_start = launch->start;
    return true;
}

/* Takes the turn for reading, at a time when the profiler is stopped. */
static void pass_uncounted(struct counting *counting)
{
    counting->closers++;
    for (;;) {
        pthread_rwlock_rdlock(&counting->turn);
        if (!counting->is_started)
            break;
        pthread_rwlock_unlock(&counting->turn);
        await_end_of_batch(counting, UINT64_MAX);
    }
    counting->closers--;
}

bool kt_counters_enter(const struct kt_measure_request *request, const struct kt_gpu *gpu,
                       const struct kt_cause *launch)
{
    struct counting *counting = &gpus[gpu->ordinal];
    kt_replays_note_context(gpu->context);
    if (launch && counting->refused != request && try_counting(counting, request, gpu, launch))
        return true;
    pass_uncounted(counting);
    return false;
}

void kt_counters_leave(uint32_t ordinal, bool launched)
{
    struct counting *counting = &gpus[ordinal];
    /* Only a counted launch holds the turn while this is set. */
    if (counting->is_started) {
        if (launched) {
            kt_driver.cuCtxSynchronize();
            counting->launch.end = kt_ticks();
            counting->batch[counting->batch_size++] = counting->launch;
        }
        if (!launched || counting->closers || counting->has_failed ||
            counting->schedule.passes > 1 || counting->batch_size == MOST_IN_BATCH)
            end_batch(counting, !launched);
        kt_captures_let_in();
    }
    pthread_rwlock_unlock(&counting->turn);
}

void kt_counters_flush(uint32_t ordinal, bool is_ending)
{
    struct counting *counting = &gpus[ordinal];
    if (counting->batch_size &&
        !await_end_of_batch(counting, kt_clock_ns(CLOCK_MONOTONIC) + FLUSH_TIMEOUT_NS) && is_ending)
        kt_loss("counters", counting->batch_size,
                "the process ended while a later counted kernel ran");
}

uint64_t kt_counters_oldest_pending(void)
{
    uint64_t oldest = UINT64_MAX;
    for (const struct counting *counting = gpus; counting < gpus + KT_MOST_GPUS; counting++) {
        uint64_t start = counting->batch_start;
        if (start)
            oldest = KT_MIN(oldest, start);
    }
    return oldest;
}

void kt_counters_interrupt(void)
{
    for (struct counting *counting = gpus; counting < gpus + KT_MOST_GPUS; counting++) {
        pass_uncounted(counting);
        pthread_rwlock_unlock(&counting->turn);
    }
}

bool kt_counters_are_started(void)
{
    for (const struct counting *counting = gpus; counting < gpus + KT_MOST_GPUS; counting++)
        if (counting->is_started)
            return true;
    return false;
}

bool kt_counters_are_held(uint32_t ordinal)
{
    return gpus[ordinal].request;
}

bool kt_counters_release(uint32_t ordinal, const struct kt_measure_request *kept)
{
    struct counting *counting = &gpus[ordinal];
    if (!counting->request || counting->request == kept)
        return true;
    struct timespec deadline = kt_deadline_after(10 * KT_MILLISECOND);
    if (pthread_rwlock_clockwrlock(&counting->turn, CLOCK_MONOTONIC, &deadline) != 0)
        return false;
    end_batch(counting, false);
    release(counting);
    pthread_rwlock_unlock(&counting->turn);
    return true;
}

void kt_counters_context_ending(const struct kt_gpu *gpu)
{
    struct counting *counting = &gpus[gpu->ordinal];
    struct timespec deadline = kt_deadline_after(TURN_TIMEOUT_NS);
    kt_replays_context_ending(gpu->context);
    /* Whoever holds it for that long is counting in another context, and has let go of this. */
    if (!counting->request ||
        pthread_rwlock_clockwrlock(&counting->turn, CLOCK_MONOTONIC, &deadline) != 0)
        return;
    bool is_counted = counting->context == gpu->context;
    if (is_counted)
        counting->context = NULL; /* too late to make it current */
    /* Another's too, since flushes may know the GPU only by the context that ends. */
    end_batch(counting, false);
    if (is_counted)
        disable(counting);
    pthread_rwlock_unlock(&counting->turn);
}
