#include "sources/cuda/holders.h"

#include "sources/cuda/captures.h"
#include "sources/cuda/counters.h"
#include "sources/cuda/sampler.h"

/* CUPTI may hang under the lock, or want one of the driver's that the caller holds. */
#define LOCK_TIMEOUT_NS (2 * KT_SECOND)

enum {
    MOST_OVERFLOWS = 3
};

typedef const struct kt_measure_request *request_pointer;

static const enum kt_record_kind kinds[KT_MODES] = {KT_RECORD_COUNTER, KT_RECORD_DEVICE_SAMPLE,
                                                    KT_RECORD_PC_SAMPLE};

/* Guards the slots. CUPTI may call back on the thread that holds it, which then goes without. */
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

static struct slot {
    struct kt_gpu gpu; /* with no context, nothing is opened */
    request_pointer seen[KT_MODES];
    _Atomic(request_pointer) holder;
    /* The sampler, which may outlast its request. */
    _Atomic(request_pointer) opened;
    request_pointer refused;
    const struct kt_sampler *sampler;
    void *state;
    _Atomic(CUcontext) context;
    uint64_t unwanted_since; /* ticks */
    _Atomic uint32_t served; /* the last change that a launch need not attend to */
    unsigned overflows;
    bool has_work, is_broken;
    atomic_bool is_running;
} slots[KT_MOST_GPUS];

static _Atomic uint32_t slot_count, changes = 1;
static _Atomic uint64_t changed_at;
static atomic_bool is_closing, is_over; /* nothing is opened, and then CUPTI is not called at all */

static struct kt_tally in_other_contexts = {
    "pc_samples", "launches in a GPU's other contexts: CUPTI samples one at a time"};
static struct kt_tally after_exit = {"counters",
                                     "launches after exit had begun are not counted or sampled"};

static bool take_lock(int64_t timeout_ns)
{
    struct timespec deadline = kt_deadline_after(timeout_ns);
    return pthread_mutex_clocklock(&lock, CLOCK_MONOTONIC, &deadline) == 0;
}

static void refuse_beside(const struct slot *slot, enum kt_measure_mode mode,
                          request_pointer holder)
{
    kt_message_set("%s are on, and a GPU cannot give both in one run",
                   kt_profiler_mode_name(holder->mode));
    kt_profiler_give_up(mode, &slot->gpu);
}

/* The holder stays as long as it is wanted. Sampled counters yield, since their readings remain. */
static void choose_holder(struct slot *slot)
{
    static const enum kt_measure_mode order[] = {KT_MODE_COUNTERS, KT_MODE_PC_SAMPLES,
                                                 KT_MODE_DEVICE_SAMPLES};
    request_pointer holder = slot->holder;
    if (holder && holder != kt_measure_wanted(holder->mode))
        holder = NULL;
    for (size_t i = 0; i < KT_COUNT(order); i++) {
        request_pointer request = kt_measure_wanted(order[i]);
        bool is_new = request != slot->seen[order[i]];
        slot->seen[order[i]] = request;
        if (!request || !is_new || !kt_wants_device(slot->gpu.device) ||
            (request->names && !kt_measure_concerns_device(request, slot->gpu.device)))
            continue;
        if (holder)
            refuse_beside(slot, order[i], holder);
        else
            holder = request;
    }
    slot->holder = holder;
}

static bool is_wanted_now(request_pointer request)
{
    return request && request == kt_measure_wanted(request->mode) && kt_wants(kinds[request->mode]);
}

static void note_failure(struct slot *slot, kt_status status)
{
    request_pointer request = slot->opened;
    if (status == KT_OK)
        return;
    slot->is_broken = true;
    slot->served = 0;
    if (status == KT_ERROR_NO_MEMORY && slot->is_running && ++slot->overflows < MOST_OVERFLOWS) {
        kt_loss(request->mode == KT_MODE_PC_SAMPLES ? "pc_samples" : "device_samples", KT_UNKNOWN64,
                "a buffer of samples overflowed; raise --sample-interval: %s", kt_message());
        return;
    }
    slot->refused = request;
    kt_profiler_give_up(request->mode, &slot->gpu);
}

static void collect(struct slot *slot)
{
    if (slot->is_running && !slot->is_broken)
        note_failure(slot, slot->sampler->collect(slot->state));
}

static void emit(const struct slot *slot, uint64_t until_ns, bool is_polled)
{
    if (slot->state && slot->sampler->emit)
        slot->sampler->emit(slot->state, until_ns, is_polled);
}

static void stop(struct slot *slot)
{
    if (slot->is_running && !slot->is_broken)
        note_failure(slot, slot->sampler->stop(slot->state));
    slot->is_running = false;
    slot->served = 0;
}

static void close_sampler(struct slot *slot)
{
    stop(slot);
    if (slot->state)
        slot->sampler->close(slot->state);
    slot->state = NULL;
    slot->opened = NULL;
    slot->is_broken = false;
}

static void open_sampler(struct slot *slot, request_pointer request)
{
    slot->sampler = request->mode == KT_MODE_PC_SAMPLES ? &kt_pc_sampler : &kt_pm_sampler;
    slot->opened = request;
    note_failure(slot, slot->sampler->open(request, &slot->gpu, &slot->state));
    if (!slot->state)
        slot->refused = request;
    if (slot->is_broken || !slot->state)
        close_sampler(slot);
}

/* With captures kept out. False when it has to be tried again. */
static bool start_if_due(struct slot *slot)
{
    static atomic_flag precedes = ATOMIC_FLAG_INIT;
    request_pointer holder = slot->holder;
    if (slot->is_broken || (holder && slot->opened && slot->opened != holder))
        close_sampler(slot);
    if (!kt_counters_release(slot->gpu.ordinal, holder))
        return false;
    if (!is_wanted_now(holder) || holder->mode == KT_MODE_COUNTERS || holder == slot->refused ||
        slot->is_running)
        return true;
    if (is_closing || is_over)
        return false;
    if (!slot->opened)
        open_sampler(slot, holder);
    if (!slot->opened)
        return true;
    note_failure(slot, slot->sampler->start(slot->state));
    kt_profiler_precede_exit(&precedes);
    slot->is_running = !slot->is_broken;
    if (slot->is_broken)
        close_sampler(slot);
    return true;
}

static void serve(struct slot *slot)
{
    uint32_t change = changes;
    choose_holder(slot);
    if (is_wanted_now(slot->opened))
        slot->unwanted_since = 0;
    if (!kt_captures_keep_out())
        return;
    if (start_if_due(slot))
        slot->served = change;
    kt_captures_let_in();
}

static void set_context(struct slot *slot, const struct kt_gpu *gpu)
{
    slot->gpu = *gpu;
    slot->context = gpu->context;
    slot_count = KT_MAX(slot_count, gpu->ordinal + 1);
}

static void catch_up(struct slot *slot, const struct kt_gpu *gpu)
{
    /* If the window's work has finished, this stops the sampler before it sees any other. */
    if (slot->is_running && !is_wanted_now(slot->opened) && !kt_captures_are_open())
        kt_sources_flush();
    if (!take_lock(LOCK_TIMEOUT_NS)) {
        slot->served = changes;
        kt_loss("counters", KT_UNKNOWN64, "CUPTI was busy for 2 s; a mode may have begun late");
        return;
    }
    if (!is_over) {
        /* A context that was given no work gives way to one that is. */
        if (!slot->has_work && slot->gpu.context != gpu->context) {
            close_sampler(slot);
            set_context(slot, gpu);
        }
        slot->has_work = true;
        bool entered = kt_context_enter(slot->gpu.context);
        serve(slot);
        if (entered)
            kt_context_leave();
    }
    pthread_mutex_unlock(&lock);
}

void kt_holders_note_change(void)
{
    changed_at = kt_ticks();
    changes++;
}

const struct kt_measure_request *kt_holders_prepare(const struct kt_gpu *gpu)
{
    struct slot *slot = &slots[gpu->ordinal];
    if (is_over) {
        if (is_wanted_now(slot->holder))
            kt_tally_add(&after_exit, 1);
        return NULL;
    }
    if (slot->served != changes)
        catch_up(slot, gpu);
    request_pointer holder = slot->holder;
    if (slot->context != gpu->context && slot->is_running && is_wanted_now(holder) &&
        holder->mode == KT_MODE_PC_SAMPLES)
        kt_tally_add(&in_other_contexts, 1);
    return holder;
}

/* PC sampling is enabled before the context has modules, so that CUPTI sees them all loaded. */
void kt_holders_context_created(const struct kt_gpu *gpu)
{
    struct slot *slot = &slots[gpu->ordinal];
    if (!kt_measure_wanted(KT_MODE_PC_SAMPLES) || !take_lock(LOCK_TIMEOUT_NS))
        return;
    if (!is_over && !slot->gpu.context && kt_captures_keep_out()) {
        set_context(slot, gpu);
        choose_holder(slot);
        request_pointer holder = slot->holder;
        if (holder && holder->mode == KT_MODE_PC_SAMPLES && holder != slot->refused)
            open_sampler(slot, holder);
        kt_captures_let_in();
    }
    pthread_mutex_unlock(&lock);
}

void kt_holders_context_ending(const struct kt_gpu *gpu)
{
    struct slot *slot = &slots[gpu->ordinal];
    if (is_over)
        return;
    kt_counters_context_ending(gpu);
    if (slot->context != gpu->context)
        return;
    if (!take_lock(2 * LOCK_TIMEOUT_NS)) {
        is_over = true;
        kt_loss("counters", KT_UNKNOWN64,
                "counting and sampling have ended: CUPTI was busy while a context was destroyed");
        return;
    }
    close_sampler(slot);
    slot->context = slot->gpu.context = NULL;
    slot->has_work = false;
    pthread_mutex_unlock(&lock);
}

void kt_holders_module_reloaded(void)
{
    if (!kt_holders_sample_pcs() || !take_lock(100 * KT_MILLISECOND))
        return;
    for (struct slot *slot = slots; slot < slots + slot_count; slot++)
        if (!is_over && slot->sampler == &kt_pc_sampler)
            collect(slot);
    pthread_mutex_unlock(&lock);
}

/* Runs `visit` for each GPU that has a context, as a thread that has nothing to do with captures.
 * False when the lock was not to be had. */
static bool visit_all(void (*visit)(struct slot *, const void *), const void *argument)
{
    if (is_over || !slot_count)
        return true;
    if (!take_lock(LOCK_TIMEOUT_NS))
        return false;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    bool exchanged = !is_over && !kt_driver.cuThreadExchangeStreamCaptureMode(&mode);
    for (struct slot *slot = slots; slot < slots + slot_count; slot++) {
        if (!slot->gpu.context || is_over)
            continue;
        bool entered = kt_context_enter(slot->gpu.context);
        visit(slot, argument);
        if (entered)
            kt_context_leave();
    }
    if (exchanged)
        kt_driver.cuThreadExchangeStreamCaptureMode(&mode);
    pthread_mutex_unlock(&lock);
    return true;
}

static uint64_t tending_period_ns; /* the tending thread's */

static void tend(struct slot *slot, const void *unused)
{
    if (slot->is_running && slot->sampler->period_ns) {
        collect(slot);
        tending_period_ns = KT_MIN(tending_period_ns, slot->sampler->period_ns(slot->state));
    }
    /* A sampler that lingers is left to the next launch, which must not find it served. */
    if (slot->has_work && slot->served != changes &&
        (!slot->is_running || slot->is_broken || is_wanted_now(slot->opened)))
        serve(slot);
}

uint64_t kt_holders_tend(void)
{
    tending_period_ns = UINT64_MAX;
    visit_all(tend, NULL);
    return tending_period_ns;
}

static void poll_slot(struct slot *slot, const void *unused)
{
    if (slot->sampler != &kt_pm_sampler)
        return;
    collect(slot);
    emit(slot, UINT64_MAX, true);
}

void kt_holders_poll(void)
{
    /* So that the work that has just finished lies in a sample that has. */
    if (kt_holders_are_active())
        nanosleep(&(struct timespec){.tv_nsec = 2 * KT_LONGEST_SAMPLE_NS}, NULL);
    visit_all(poll_slot, NULL);
}

/* Work belongs to the window in which it was submitted, however late it runs. */
static void settle(struct slot *slot, const struct kt_flush_facts *facts)
{
    request_pointer opened = slot->opened;
    if (!opened || is_wanted_now(opened)) {
        slot->unwanted_since = 0;
        return;
    }
    if (!slot->unwanted_since)
        slot->unwanted_since = changed_at;
    if (facts->oldest_unfinished < slot->unwanted_since || !kt_captures_keep_out())
        return;
    if (slot->is_running)
        stop(slot);
    if (slot->is_broken || opened != kt_measure_wanted(opened->mode))
        close_sampler(slot);
    slot->unwanted_since = 0;
    kt_captures_let_in();
}

/* To stop PC sampling is to wait for the device, which an exit must not do. */
static void end(struct slot *slot, const struct kt_flush_facts *facts)
{
    kt_counters_release(slot->gpu.ordinal, NULL);
    if (slot->sampler == &kt_pc_sampler && slot->is_running &&
        facts->oldest_unfinished != UINT64_MAX)
        kt_loss("pc_samples", KT_UNKNOWN64,
                "the last may be missing: the process ended while its kernels ran");
    else
        close_sampler(slot);
}

static void flush_slot(struct slot *slot, const void *argument)
{
    const struct kt_flush_facts *facts = argument;
    collect(slot);
    kt_counters_flush(slot->gpu.ordinal, facts->is_ending);
    if (facts->is_ending)
        end(slot, facts);
    else
        settle(slot, facts);
    emit(slot, slot->is_running ? facts->began_ns : UINT64_MAX, false);
}

void kt_holders_flush(const struct kt_flush_facts *facts)
{
    is_closing = facts->is_ending;
    if (!visit_all(flush_slot, facts) && facts->is_ending)
        kt_loss("counters", KT_UNKNOWN64,
                "the last samples are missing: CUPTI was busy at the end");
    if (facts->is_last)
        is_over = true;
    is_closing = false;
}

bool kt_holders_are_active(void)
{
    for (struct slot *slot = slots; slot < slots + slot_count; slot++)
        if ((slot->context && (slot->holder || slot->opened)) ||
            kt_counters_are_held((uint32_t)(slot - slots)))
            return true;
    return false;
}

bool kt_holders_sample_pcs(void)
{
    for (struct slot *slot = slots; slot < slots + slot_count; slot++) {
        request_pointer opened = slot->opened;
        if (slot->is_running && opened && opened->mode == KT_MODE_PC_SAMPLES)
            return !is_over;
    }
    return false;
}

bool kt_holders_linger(void)
{
    for (struct slot *slot = slots; slot < slots + slot_count; slot++)
        if (slot->is_running && !is_wanted_now(slot->opened))
            return !is_over;
    return false;
}
