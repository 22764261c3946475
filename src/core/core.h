/* What core offers a source: its life cycle, names, ids, devices, clocks and losses. Everything
 * here keeps errno. */
#ifndef KT_CORE_CORE_H
#define KT_CORE_CORE_H

#include <pthread.h>

#include "core/emit.h"

enum kt_flush_reason {
    KT_FLUSH_TIMER,  /* twice a second: emit finished work, announce long-running work (KT_OPEN) */
    KT_FLUSH_ASKED,  /* emit all finished work now */
    KT_FLUSH_ENDING, /* the image is about to end: also announce all that is unfinished. It goes on
                        if an exec fails, and this may come more than once. */
};

/* Any function may be NULL. */
struct kt_source {
    const char *name;
    /* What is wanted has changed (a session, a pause): switch things on or off at the runtime.
     * Calls never overlap. It may come on any thread, also from inside a marker. */
    void (*update)(void);
    /* Comes on core's service thread, which an ending process waits for only so long. Sources
     * are flushed in the order that they attached. */
    void (*flush)(enum kt_flush_reason reason);
    /* In a forked child, with one thread: reset locks, and forget the parent's work in flight. */
    void (*forked)(void);
    /* Comes after each flush, if kt_wants_retirement: when the earliest work that is not yet
     * emitted was submitted, in ticks; UINT64_MAX for none. */
    uint64_t (*oldest_unfinished)(void);
    /* A session asks for device samples now: emit what was counted since the last ones, and any
     * readings. It comes on the caller's thread, and never overlaps itself or an `update`. */
    void (*poll)(void);
    /* As `oldest_unfinished`, but of launches that await their counters, and on any thread. */
    uint64_t (*oldest_counted)(void);
    /* Core's own. */
    _Atomic(struct kt_source *) next;
    atomic_bool attached;
};

/* Whether this process runs under `kerntrace run`, or has since called kt_arm. Starts nothing. */
bool kt_core_is_traced(void);

/* Call it when the program first touches the source's runtime. It opens this process's stream if
 * that is due, and calls `update` before it returns. Calling it again does nothing. A forked child
 * stays attached, and opens its own stream with its first record. */
void kt_source_attach(struct kt_source *source);

/* Flushes every source with KT_FLUSH_ENDING, and waits a bounded time for that. Core does it on
 * exit, _exit and exec; a source whose runtime is torn down earlier calls it from an atexit. */
void kt_sources_flush_ending(void);

/* The same with KT_FLUSH_ASKED. Both are safe in a signal handler. */
void kt_sources_flush(void);

/* The process image is about to end, or goes on after a failed exec. Everything recorded so far is
 * written first. Safe in a signal handler and in a child of vfork. */
void kt_core_note_life(enum kt_life_event event);

/* A KT_KIND_BIT for each kind that the recorder or a running session wants, pauses aside. */
uint64_t kt_needed_kinds(void);
/* The same for the filters of all sessions, running or not, and without the recorder. */
uint64_t kt_expected_kinds(void);
bool kt_wants_retirement(void);

/* Counts up whenever any answer below may have changed. */
extern KT_HIDDEN _Atomic uint32_t kt_wants_version;

/* Counts the starts of sessions. A call that asks what is wanted and then reads the clock does both
 * again if this changed meanwhile, or the new session would get only part of that call. */
extern KT_HIDDEN _Atomic uint32_t kt_runs_begun;

/* Whether a session wants calls of this name and kind. Slow: ask in `update`, and keep the answer.
 * It ignores pauses, so check kt_wants(KT_RECORD_CALL) at each call. */
bool kt_wants_call(const char *name, enum kt_call_kind kind);

/* Whether a session's filter takes work on this device, and a kernel of this symbol. Both ignore
 * pauses: work belongs to the moment of its submission, where kt_wants decides. */
bool kt_wants_device(uint32_t device);
bool kt_wants_kernel(uint32_t symbol, uint32_t device);

/* Whether a session takes markers of this domain. Slow: keep the answer. */
bool kt_wants_domain(const char *name);

/* The id of a name, the same for equal text, valid for the life of the process and in its forks.
 * It starts no stream. 0 for NULL, and when the table is full, which is counted as a loss. */
uint32_t kt_name(const char *text);
/* The same, and quicker for text that keeps coming from one address. */
uint32_t kt_name_at(const char *text);
uint32_t kt_name_sized(const char *text, size_t length);
/* Never NULL. Takes no lock. */
const char *kt_name_text(uint32_t name);

/* Ids from 1, unique in the process across all runtimes. */
uint64_t kt_next_correlation_id(void);
uint64_t kt_next_dispatch_id(void);

/* The correlation id of the last launch that this thread's runtime source saw, or 0. Through it a
 * communication library's operation finds its kernel. */
extern KT_HIDDEN KT_THREAD_LOCAL uint64_t kt_last_launch;

/* A description with every limit unknown, to fill in for kt_device_add. */
struct kt_device_record kt_device_blank(enum kt_runtime runtime, uint32_t local_index);
/* Returns the device's id in records, or 0 when there are too many. Adding the same runtime and
 * index again returns the same id. */
uint32_t kt_device_add(const struct kt_device_record *description);
/* 0 when it was never added. */
uint32_t kt_device_find(enum kt_runtime runtime, uint32_t local_index);

/* Between ticks and CLOCK_MONOTONIC. Right to about 100 ns for recent times. */
uint64_t kt_ticks_to_ns(uint64_t ticks);
uint64_t kt_ns_to_ticks(uint64_t monotonic_ns);

/* Lists something dropped, refused or not covered in `losses`. `count` may be KT_UNKNOWN64. `kind`
 * is a short noun, such as a table's name. */
void kt_loss(const char *kind, uint64_t count, const char *format, ...) KT_PRINTF(3, 4);

/* A loss that is frequent, or happens where nothing can be recorded. Define it static. */
struct kt_tally {
    const char *kind, *reason;
    _Atomic uint64_t count;
    atomic_bool listed;
    struct kt_tally *next;
};

/* Safe in a signal handler. */
void kt_tally_add(struct kt_tally *tally, uint64_t count);

/* We have kept this thread waiting since `start` (ticks, or 0 for not at all): a row of
 * `overheads`, if it is the program's. Safe in a signal handler. */
void kt_overhead_note(enum kt_overhead_kind kind, uint64_t start);

extern KT_HIDDEN _Atomic uint32_t kt_buffers_behind;
KT_COLD void kt_throttle_slowly(void);

/* Waits while a lossless buffer's callback is behind. Call it as the program enters a call that
 * makes records, holding no lock. */
KT_INLINE void kt_throttle(void)
{
    if (KT_UNLIKELY(atomic_load_explicit(&kt_buffers_behind, memory_order_relaxed)))
        kt_throttle_slowly();
}

/* Starts a detached thread of ours: it has every signal blocked, and does not keep a process alive
 * whose own threads have all ended. `name` has at most 15 characters. */
bool kt_thread_start(const char *name, void (*run)(void *), void *argument);
bool kt_thread_is_own(uint32_t tid);
/* What all our threads have used so far. */
uint64_t kt_threads_cpu_ns(void);

#endif
