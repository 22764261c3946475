/* The attached sources, and the thread on which they flush. A runtime may hang in a flush, so no
 * thread of the program waits for it without a limit. */
#include <errno.h>

#include "base/futex.h"
#include "core/internal.h"

#define TIMER_NS (500 * KT_MILLISECOND)
#define POLL_NS (10 * KT_MILLISECOND)
#define FLUSH_TIMEOUT_NS (5 * KT_SECOND)

static _Atomic(struct kt_source *) sources;

static struct service {
    /* Guards attaching, and keeps the sources' updates apart. */
    pthread_mutex_t lock;
    atomic_bool update_due, started, ending_due, stuck;
    _Atomic uint32_t asked, done, awaiting;
    _Atomic uint64_t horizon;
    uint64_t sooner_ns; /* the flush thread's; 0 for the usual time */
} service = {.lock = PTHREAD_MUTEX_INITIALIZER};

static KT_THREAD_LOCAL bool updating, is_service_thread;

static struct kt_tally timeouts = {
    "flushes", "a runtime did not hand over its records within 5 s; its last work may be missing"};

static void flush_sources(enum kt_flush_reason reason)
{
    uint64_t horizon = kt_ticks();
    bool is_needed = kt_wants_retirement() || service.awaiting;
    for (const struct kt_source *source = sources; source; source = source->next) {
        if (source->flush)
            source->flush(reason);
        uint64_t oldest =
            is_needed && source->oldest_unfinished ? source->oldest_unfinished() : horizon;
        horizon = KT_MIN(horizon, oldest);
    }
    if (is_needed)
        service.horizon = horizon;
}

uint64_t kt_sources_horizon(void)
{
    uint64_t now = kt_ticks();
    return service.started ? service.horizon : now;
}

static void serve(void *unused)
{
    is_service_thread = true;
    struct timespec deadline = kt_deadline_after(TIMER_NS);
    for (;;) {
        uint32_t asked = service.asked;
        if (asked != service.done) {
            flush_sources(atomic_exchange(&service.ending_due, false) ? KT_FLUSH_ENDING
                                                                      : KT_FLUSH_ASKED);
            service.done = asked;
            service.stuck = false;
            kt_futex_wake(&service.done);
        }
        if (service.sooner_ns) {
            struct timespec sooner = kt_deadline_after(service.sooner_ns);
            if (sooner.tv_sec != deadline.tv_sec ? sooner.tv_sec < deadline.tv_sec
                                                 : sooner.tv_nsec < deadline.tv_nsec)
                deadline = sooner;
            service.sooner_ns = 0;
        }
        /* Frequent requests must not put the timer off. */
        if (!kt_futex_wait(&service.asked, asked, &deadline)) {
            deadline = kt_deadline_after(TIMER_NS);
            flush_sources(KT_FLUSH_TIMER);
        }
    }
}

void kt_service_start(void)
{
    bool needed = false;
    for (const struct kt_source *source = sources; source; source = source->next)
        needed |= source->flush != NULL;
    if (!needed || !kt_core_is_running() || atomic_exchange(&service.started, true))
        return;
    if (!kt_thread_start("kerntrace-flush", serve, NULL)) {
        service.started = false;
        kt_loss("flushes", KT_UNKNOWN64, "no thread could be started to collect device work");
    }
}

static void ask_for_flush(bool ending)
{
    if (!service.started || is_service_thread || !kt_core_is_ours())
        return;
    if (ending)
        service.ending_due = true;
    uint32_t ticket = kt_futex_bump(&service.asked);
    if (service.stuck || kt_futex_reach(&service.done, ticket, FLUSH_TIMEOUT_NS))
        return;
    service.stuck = true;
    kt_tally_add(&timeouts, 1);
}

void kt_sources_nudge(void)
{
    if (service.started)
        kt_futex_bump(&service.asked);
}

void kt_sources_flush_within(uint64_t ns)
{
    service.sooner_ns = KT_MIN(ns, TIMER_NS);
}

void kt_sources_flush_quietly(void)
{
    ask_for_flush(false);
}

static void flush_and_note_wait(bool ending)
{
    uint64_t start = service.started ? kt_ticks() : 0;
    ask_for_flush(ending);
    kt_overhead_note(KT_OVERHEAD_TRACER_STALL, start);
}

void kt_sources_flush(void)
{
    flush_and_note_wait(false);
}

bool kt_sources_await(uint64_t moment, uint64_t timeout_ns)
{
    uint64_t began_ns = kt_clock_ns(CLOCK_MONOTONIC);
    bool finished;
    service.awaiting++;
    for (;;) {
        ask_for_flush(false);
        finished = kt_sources_horizon() >= moment;
        if (finished || kt_clock_ns(CLOCK_MONOTONIC) - began_ns >= timeout_ns)
            break;
        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
    }
    service.awaiting--;
    return finished;
}

bool kt_sources_owe_counters(uint64_t moment)
{
    for (const struct kt_source *source = sources; source; source = source->next)
        if (source->oldest_counted && source->oldest_counted() < moment)
            return true;
    return false;
}

void kt_sources_flush_ending(void)
{
    flush_and_note_wait(true);
}

static void update_with(struct kt_source *newcomer)
{
    service.update_due = true;
    /* Interrupted by a signal handler, or re-entered, this thread goes round once more. */
    if (updating)
        return;
    int saved = errno;
    /* At least once, since another thread's round may not have finished. */
    do {
        updating = true;
        pthread_mutex_lock(&service.lock);
        service.update_due = false;
        if (newcomer && !newcomer->attached) {
            /* Last, so that it is flushed after the runtimes on which it stands. */
            struct kt_source *last = sources;
            while (last && last->next)
                last = last->next;
            if (last)
                last->next = newcomer;
            else
                sources = newcomer;
        }
        for (const struct kt_source *source = sources; source; source = source->next)
            if (source->update)
                source->update();
        if (newcomer)
            newcomer->attached = true;
        newcomer = NULL;
        pthread_mutex_unlock(&service.lock);
        updating = false;
    } while (service.update_due);
    errno = saved;
}

void kt_sources_update(void)
{
    update_with(NULL);
}

void kt_sources_poll(void)
{
    if (updating)
        return;
    int saved = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    updating = true;
    pthread_mutex_lock(&service.lock);
    for (const struct kt_source *source = sources; source; source = source->next)
        if (source->poll)
            source->poll();
    pthread_mutex_unlock(&service.lock);
    updating = false;
    if (service.update_due)
        update_with(NULL);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved;
}

void kt_source_attach(struct kt_source *source)
{
    if (source->attached)
        return;
    kt_core_start();
    update_with(source);
    kt_service_start();
}

void kt_sources_forked(void)
{
    service = (struct service){.lock = PTHREAD_MUTEX_INITIALIZER};
    updating = is_service_thread = false;
    for (const struct kt_source *source = sources; source; source = source->next)
        if (source->forked)
            source->forked();
}
