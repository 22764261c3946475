#include "core/rest.h"

#include "core/control_private.h"

#define LEAST_PAUSE_NS (5 * KT_MILLISECOND)
#define MOST_PAUSE_NS KT_SECOND
/* A program may pause thousands of times a second. */
#define NUDGE_INTERVAL_NS (20 * KT_MILLISECOND)

enum {
    PAUSE_PER_WAKING = 4
};

static struct rest {
    /* Each side sets its own and then reads the other's, so one of them always sees the other. */
    atomic_bool rests;
    _Atomic uint32_t openers;
    atomic_bool is_wanted, is_forbidden;
    _Atomic uint64_t changed_ns, nudged_ns, waking_ns, last_pause_ns;
    uint64_t changes; /* the flush thread's: when it was due */
} rest;

static uint64_t pause_ns(void)
{
    uint64_t since = rest.changed_ns;
    return kt_clock_ns(CLOCK_MONOTONIC) - since;
}

static bool is_allowed(void)
{
    return !rest.openers && !rest.is_forbidden && kt_control_state() == KT_PAUSED;
}

bool kt_rest_is_due(void)
{
    rest.is_wanted = true;
    rest.changes = kt_control_changes();
    /* Pauses tend to repeat, and a wrong guess costs one waking for each long pause. */
    uint64_t so_far_ns = pause_ns(), last_ns = rest.last_pause_ns;
    return is_allowed() &&
           KT_MAX(so_far_ns, last_ns) >=
               KT_MIN(LEAST_PAUSE_NS + PAUSE_PER_WAKING * rest.waking_ns, MOST_PAUSE_NS);
}

bool kt_rest_begin(void)
{
    rest.rests = true;
    bool begins = is_allowed() && rest.changes == kt_control_changes();
    rest.rests = begins;
    return begins;
}

bool kt_rest_may_go_on(void)
{
    return rest.rests && is_allowed();
}

void kt_rest_end(void)
{
    rest.rests = false;
}

void kt_rest_try_again(void)
{
    if (is_allowed())
        kt_sources_flush_within(KT_MAX(pause_ns() / 4, LEAST_PAUSE_NS));
}

static uint64_t wake(void)
{
    if (!rest.rests)
        return 0;
    uint64_t start = kt_ticks(), start_ns = kt_clock_ns(CLOCK_MONOTONIC);
    kt_sources_flush_quietly();
    rest.waking_ns = kt_clock_ns(CLOCK_MONOTONIC) - start_ns;
    return start;
}

void kt_rest_forbid(void)
{
    if (!rest.is_forbidden)
        rest.is_forbidden = true;
    kt_overhead_note(KT_OVERHEAD_TRACER_STALL, wake());
}

bool kt_rest_is_possible(void)
{
    return rest.is_wanted;
}

uint64_t kt_rest_hold_off(void)
{
    rest.openers++;
    return wake();
}

void kt_rest_release(void)
{
    rest.openers--;
}

void kt_rest_note_change(void)
{
    uint64_t now = kt_clock_ns(CLOCK_MONOTONIC);
    uint64_t since = atomic_exchange(&rest.changed_ns, now);
    if (since && kt_control_state() == KT_RECORDING)
        rest.last_pause_ns = now - KT_MIN(since, now);
    if (!rest.is_wanted || !is_allowed() || now - rest.nudged_ns < NUDGE_INTERVAL_NS)
        return;
    rest.nudged_ns = now;
    kt_sources_nudge();
}

void kt_rest_forked(void)
{
    rest = (struct rest){0};
}
