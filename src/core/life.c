/* The library's life in a process: loading, the first record, fork, and the end. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/status.h"
#include "core/arm.h"
#include "core/buffer.h"
#include "core/code.h"
#include "core/control.h"
#include "core/drain.h"
#include "core/ids.h"
#include "core/measure_private.h"
#include "core/pairing.h"
#include "core/recorder.h"
#include "core/trace_buffer.h"
#include "core/wants.h"

int __cxa_atexit(void (*handler)(void *), void *argument, void *library);

uint64_t kt_epoch_offset;

static atomic_bool traced;
static KT_THREAD_LOCAL bool starting;

static struct life {
    pthread_mutex_t start_lock; /* taken before any other */
    pid_t pid;
    struct kt_clock_pair birth;
    atomic_bool running, tried;
} life;

static void be_born(void)
{
    life = (struct life){PTHREAD_MUTEX_INITIALIZER, getpid(), kt_clock_pair_now()};
    starting = false;
    kt_ticks_init(life.birth);
    kt_threads_init();
}

void kt_core_forked(void)
{
    int saved = errno;
    be_born();
    kt_producers_forked();
    kt_pool_forked();
    kt_drain_forked();
    kt_recorder_forked();
    kt_names_forked();
    kt_devices_forked();
    kt_code_forked();
    kt_tallies_forked();
    kt_arm_forked();
    kt_catalog_forked();
    kt_registry_forked();
    kt_couriers_forked();
    kt_trace_buffers_forked();
    kt_pairing_forked();
    kt_ids_forked();
    kt_watchers_forked();
    kt_measure_forked();
    kt_wants_forked();
    kt_sources_forked();
    kt_control_forked();
    /* The sources must stop making what only the parent's sessions wanted. */
    if (kt_wants_are_shared)
        kt_wants_update();
    errno = saved;
}

static void exit_quickly(void)
{
    kt_core_note_life(KT_LIFE_EXITED);
}

static void initialize(void)
{
    int saved = errno;
    kt_clock_init();
    be_born();
    kt_epoch_offset = life.birth.realtime_ns - life.birth.monotonic_ns;
    kt_producers_init();
    kt_control_init();
    kt_measure_init();
    kt_code_init();
    traced = kt_recorder_init();
    pthread_atfork(NULL, NULL, kt_core_forked);
    at_quick_exit(exit_quickly);
    errno = saved;
}

/* Another library's constructor may call a hook before ours has run. */
__attribute__((constructor)) void kt_core_init(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialize);
}

bool kt_core_is_traced(void)
{
    kt_core_init();
    return traced;
}

void kt_core_arm(void)
{
    kt_core_init();
    traced = true;
}

uint32_t kt_core_pid(void)
{
    return (uint32_t)life.pid;
}

struct kt_clock_pair kt_core_birth(void)
{
    return life.birth;
}

bool kt_core_is_running(void)
{
    return life.running;
}

bool kt_core_is_ours(void)
{
    return life.pid == getpid();
}

static void start_pipeline(void)
{
    uint64_t began = kt_ticks();
    if (!kt_drain_start(life.birth, &life.running)) {
        static const char reason[] = "no thread or memory to record with";
        kt_warn("%s; process %d goes on unrecorded", reason, life.pid);
        kt_recorder_report_absence(reason);
        return;
    }
    kt_control_begin(life.birth.ticks);
    kt_service_start();
    kt_overhead_note(KT_OVERHEAD_TRACER_START, began);
}

bool kt_core_start(void)
{
    if (life.running || starting || !kt_core_is_traced())
        return life.running;
    int saved = errno, cancel_state;
    starting = true;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&life.start_lock);
    if (!atomic_exchange(&life.tried, true))
        start_pipeline();
    pthread_mutex_unlock(&life.start_lock);
    pthread_setcancelstate(cancel_state, NULL);
    starting = false;
    errno = saved;
    return life.running;
}

void kt_core_note_life(enum kt_life_event event)
{
    if (!kt_core_is_ours())
        return;
    /* A stream opened after this would never be ended. */
    if (event == KT_LIFE_EXITED)
        life.tried = true;
    if (!life.running)
        return;
    if (event != KT_LIFE_GOES_ON)
        kt_sources_flush_ending();
    kt_drain_life(event);
}

static void exit_last(void *unused)
{
    kt_core_note_life(KT_LIFE_EXITED);
}

/* A handler that is registered this late, for no library, runs after every other destructor. */
__attribute__((destructor)) static void unload(void)
{
    if (traced && __cxa_atexit(exit_last, NULL, NULL) != 0)
        exit_last(NULL);
}
