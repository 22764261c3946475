/* Recording is on while the program, the schedule, --range and `ctl` all allow it. */
#include "core/control.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>

#include "base/settings.h"
#include "core/control_private.h"
#include "core/marker.h"
#include "core/rest.h"
#include "core/wants.h"

enum {
    MOST_DEFERRED = 4096,
};

struct change {
    uint64_t time;
    uint32_t on, reason;
};

static _Atomic unsigned closed_gates;
static _Atomic uint64_t changes, permissions;
static bool started_paused;
static atomic_bool program_paused; /* it has asked to, at least once */

/* Guards `control`, and changes to `closed_gates`. Its holder has signals blocked and waits for
 * nothing, so a signal handler or a runtime's callback may take it. */
static atomic_flag lock = ATOMIC_FLAG_INIT;

static struct control {
    bool begun;          /* the stream has its first window */
    struct change early; /* the last one before that */
    int64_t range_open;  /* chosen ranges that have not ended */
    _Atomic uint64_t windows;
    _Atomic size_t deferred_count;
} control;

/* Made by signal handlers inside another record, and left for the recorder to fetch. */
static struct change deferred[MOST_DEFERRED];
static struct kt_tally undeferred = {"windows", "signal handlers paused and resumed too often"};

static void take_lock(sigset_t *before)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, before);
    while (atomic_flag_test_and_set(&lock))
        sched_yield();
}

static void release_lock(const sigset_t *before)
{
    atomic_flag_clear(&lock);
    pthread_sigmask(SIG_SETMASK, before, NULL);
}

static struct kt_window_record window_of(struct change change)
{
    return (struct kt_window_record){{KT_RECORD_WINDOW, 0, sizeof(struct kt_window_record), 0},
                                     change.time,
                                     change.on,
                                     change.reason};
}

static void emit_window(struct change change)
{
    struct kt_window_record window = window_of(change);
    kt_emit(&window.head);
}

static void remember(struct change change)
{
    kt_marker_paused = change.on ? 0 : KT_MARKER_PAUSED;
    control.windows += change.on;
    struct kt_window_record window = window_of(change);
    kt_history_add(&window);
}

static void close_only(unsigned gates)
{
    closed_gates = gates;
    permissions += permissions % 2 == ((gates & ~KT_GATE_RANGE) != 0);
}

/* Under the lock. Returns a change that the caller must emit, or one with no time. */
static struct change set_gates(unsigned gates, uint32_t reason)
{
    bool was_on = !closed_gates;
    struct change change = {kt_ticks(), !gates, reason};
    close_only(gates);
    if (was_on == change.on)
        return (struct change){0};
    changes++;
    if (!control.begun) {
        control.early = change;
        return (struct change){0};
    }
    remember(change);
    if (!kt_is_inside_record())
        return change;
    if (control.deferred_count < MOST_DEFERRED)
        deferred[control.deferred_count++] = change;
    else
        kt_tally_add(&undeferred, 1);
    return (struct change){0};
}

/* Takes the lock, with the sources awake if these gates are the last that are closed. Returns
 * whether their rest must be released. */
static bool lock_to_open(unsigned gates, sigset_t *before, uint64_t *stalled)
{
    take_lock(before);
    if (!gates || closed_gates & ~gates || !kt_rest_is_possible())
        return false;
    release_lock(before);
    *stalled = kt_rest_hold_off();
    take_lock(before);
    return true;
}

static void move_gate(unsigned gate, bool open, const char *reason, bool may_start)
{
    if (gate != KT_GATE_RANGE && !(closed_gates & gate) == open)
        return;
    /* A program that pauses before it does anything else has no window until it resumes. */
    if (open && may_start)
        kt_core_start();
    uint32_t name = kt_name(reason);
    uint64_t stalled = 0;
    sigset_t before;
    bool holds_off = lock_to_open(open ? gate : 0, &before, &stalled);
    enum kt_control_state state = kt_control_state();
    if (gate == KT_GATE_RANGE)
        open = (control.range_open += open ? 1 : -1) > 0;
    struct change change = set_gates(open ? closed_gates & ~gate : closed_gates | gate, name);
    bool changed = state != kt_control_state();
    release_lock(&before);
    if (holds_off)
        kt_rest_release();
    if (change.time)
        emit_window(change);
    if (changed) {
        kt_wants_update();
        kt_rest_note_change();
    }
    kt_overhead_note(KT_OVERHEAD_TRACER_STALL, stalled);
}

void kt_control_set(unsigned gate, bool open, const char *reason)
{
    int saved = errno;
    if (kt_core_is_traced()) {
        bool may_start = !kt_control_start_is_put_off();
        move_gate(gate, open, reason, may_start);
        if (may_start)
            kt_core_start();
    }
    errno = saved;
}

void kt_control_pause(const char *reason)
{
    program_paused = true;
    kt_control_set(KT_GATE_PROGRAM, false, reason);
}

void kt_control_resume(const char *reason)
{
    kt_control_set(KT_GATE_PROGRAM, true, reason);
}

void kt_control_detach(const char *reason)
{
    kt_control_set(KT_GATE_FINAL, false, reason);
}

enum kt_control_state kt_control_state(void)
{
    unsigned gates = closed_gates;
    if (gates & KT_GATE_FINAL)
        return KT_DETACHED;
    return gates ? KT_PAUSED : KT_RECORDING;
}

enum kt_hold kt_control_hold(void)
{
    unsigned gates = closed_gates;
    if (gates & (KT_GATE_FINAL | KT_GATE_REMOTE))
        return gates & KT_GATE_FINAL ? KT_HOLD_DETACHED : KT_HOLD_CTL;
    if (gates & KT_GATE_PROGRAM)
        return program_paused ? KT_HOLD_PROGRAM : KT_HOLD_START_PAUSED;
    if (gates & KT_GATE_SCHEDULE)
        return KT_HOLD_SCHEDULE;
    return gates ? KT_HOLD_RANGE : KT_HOLD_NONE;
}

uint64_t kt_control_windows(void)
{
    return control.windows;
}

uint64_t kt_control_permissions(void)
{
    return permissions;
}

uint64_t kt_control_changes(void)
{
    return changes;
}

void kt_control_profiler_api(bool start)
{
    if (started_paused && start)
        kt_control_resume("cudaProfilerStart");
    else if (started_paused)
        kt_control_pause("cudaProfilerStop");
}

bool kt_control_pause_at(uint64_t time, struct kt_pause *pause)
{
    bool found = kt_history_pause_at(time, pause);
    if (!found || pause->end != UINT64_MAX)
        return found;
    sigset_t before;
    take_lock(&before);
    found = kt_history_pause_at(time, pause);
    /* A resume takes its time under the lock, so none can come before this moment. */
    if (found && pause->end == UINT64_MAX)
        pause->end = kt_ticks();
    release_lock(&before);
    return found;
}

void kt_control_collect(kt_record_sink *sink)
{
    while (control.deferred_count) {
        sigset_t before;
        take_lock(&before);
        struct kt_window_record window = window_of(deferred[--control.deferred_count]);
        release_lock(&before);
        sink(&window.head);
    }
}

void kt_control_init(void)
{
    started_paused = kt_setting(KT_ENV_START_PAUSED);
    kt_schedule_init();
    kt_selection_init();
    kt_remote_init();
    close_only((started_paused ? KT_GATE_PROGRAM : 0) | kt_schedule_now().gates |
               (kt_selection_is_active() ? KT_GATE_RANGE : 0));
}

/* Under the lock. A resume that came before the stream opened cannot have meant a later pause. */
static void catch_up(struct kt_remote_start orders)
{
    unsigned lifted = orders.resumed ? KT_GATE_REMOTE | (program_paused ? 0 : KT_GATE_PROGRAM) : 0;
    close_only((closed_gates & ~lifted) | orders.gates);
}

void kt_control_begin(uint64_t start)
{
    /* Nothing has followed the schedule until now. */
    struct kt_schedule_place place = kt_schedule_now();
    uint64_t opened = place.since_ns ? kt_ns_to_ticks(place.since_ns) : 0;
    struct change change = {start, .reason = kt_name(opened > start ? place.reason : "start")};
    struct kt_remote_start orders = kt_remote_begin();
    uint32_t resume = orders.resumed ? kt_name(KT_REMOTE_RESUME) : 0;
    sigset_t before;
    take_lock(&before);
    enum kt_control_state state = kt_control_state();
    closed_gates = (closed_gates & ~KT_GATE_SCHEDULE) | place.gates;
    catch_up(orders);
    change.on = !closed_gates;
    if (change.on)
        change.time = KT_MAX(start, opened);
    if (change.on && orders.resumed && orders.resumed >= opened)
        change = (struct change){KT_MAX(start, orders.resumed), true, resume};
    if (change.on && control.early.time > change.time)
        change = (struct change){control.early.time, true, control.early.reason};
    control.begun = true;
    remember(change);
    release_lock(&before);

    emit_window(change);
    if (state != kt_control_state())
        kt_wants_update();
    kt_schedule_follow(place);
    kt_remote_listen();
}

/* A child starts in its parent's state. */
void kt_control_forked(void)
{
    atomic_flag_clear(&lock);
    control = (struct control){.range_open = control.range_open};
    kt_history_forked();
    kt_control_start_forked();
    kt_remote_forked();
    kt_rest_forked();
    kt_sampling_forked();
}
