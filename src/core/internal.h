/* What core's files ask of each other. Sources do not include this. */
#ifndef KT_CORE_INTERNAL_H
#define KT_CORE_INTERNAL_H

#include "core/core.h"

/* Takes records straight from the drain thread, which must never wait for a chunk. */
typedef void kt_record_sink(const struct kt_record *record);

/* life.c */
/* The Unix epoch's time less CLOCK_MONOTONIC, when the process began. */
extern KT_HIDDEN uint64_t kt_epoch_offset;
void kt_core_init(void);
/* Starts the pipeline if a session needs it. True while it runs. */
bool kt_core_start(void);
bool kt_core_is_running(void);
/* False in a child of vfork, which shares our memory but has none of our threads. */
bool kt_core_is_ours(void);
uint32_t kt_core_pid(void);
struct kt_clock_pair kt_core_birth(void);
/* From now on, kt_core_is_traced. */
void kt_core_arm(void);
void kt_core_forked(void);

/* emit.c */
void kt_producers_init(void);
void kt_producers_forked(void);
/* The calling thread is ours, and stays out of `threads`. */
void kt_producer_hide_thread(void);

/* names.c */
enum {
    KT_MOST_NAMES = 1 << 19
};
uint32_t kt_name_count(void);
void kt_name_describe(uint32_t name, kt_record_sink *sink);
void kt_names_forked(void);

/* cost.c */
void kt_cost_describe(kt_record_sink *sink);
void kt_cost_conclude(kt_record_sink *sink);

/* devices.c */
/* NULL for 0, and for one that was never added. */
const struct kt_device_record *kt_device_record(uint32_t device);
void kt_devices_describe(kt_record_sink *sink);
void kt_devices_forked(void);

/* communicator.c */
/* NULL for one that is not known, or no longer. */
const struct kt_communicator_record *kt_communicator_find(uint32_t communicator);
void kt_communicators_describe(kt_record_sink *sink);

/* losses.c */
void kt_tallies_collect(kt_record_sink *sink);
void kt_tallies_forked(void);

/* ticks.c */
void kt_ticks_init(struct kt_clock_pair start);

/* From ticks to the epoch's nanoseconds with one multiplication, for a burst of recent records. */
struct kt_tick_line {
    uint64_t ticks, ns;
    int64_t rate; /* ns for 2^32 ticks */
};

struct kt_tick_line kt_tick_line_now(void);

static inline uint64_t kt_tick_line_at(const struct kt_tick_line *line, uint64_t ticks)
{
    return line->ns + (uint64_t)((__int128)(int64_t)(ticks - line->ticks) * line->rate >> 32);
}

/* service.c */
void kt_service_start(void);
void kt_sources_update(void);
void kt_sources_poll(void);
/* Asks for a flush, and does not wait for it. */
void kt_sources_nudge(void);
/* As kt_sources_flush, but no stall is recorded: the caller does that, or the program asked. */
void kt_sources_flush_quietly(void);
/* From inside a flush: the timer's next one comes within this time. */
void kt_sources_flush_within(uint64_t ns);
/* Ticks. Of a call that returned before this, all work has been emitted. */
uint64_t kt_sources_horizon(void);
/* Flushes until the horizon has passed `moment` (ticks). False when the time ran out. */
bool kt_sources_await(uint64_t moment, uint64_t timeout_ns);
/* Whether the counters of a launch before `moment` are still to come. */
bool kt_sources_owe_counters(uint64_t moment);
/* As kt_loss, but only into these trace buffers. Hold the registry's lock. */
void kt_loss_in_traces(uint64_t slots, const char *kind, const char *reason);
void kt_sources_forked(void);

/* threads.c */
extern KT_HIDDEN KT_THREAD_LOCAL bool kt_is_own_thread;
void kt_threads_init(void);
/* Ends the process if only our threads are left, as the C library would have without them. */
void kt_threads_exit_if_alone(void);

#endif
