/* Between the files that decide when to record, and from them to the recorder. */
#ifndef KT_CORE_CONTROL_PRIVATE_H
#define KT_CORE_CONTROL_PRIVATE_H

#include "core/control.h"
#include "core/internal.h"
#include "store/orders.h"

/* control.c */

enum kt_gate {
    KT_GATE_PROGRAM = 1 << 0,
    KT_GATE_SCHEDULE = 1 << 1,
    KT_GATE_RANGE = 1 << 2, /* the one that counts: it closes when each opening has been undone */
    KT_GATE_FINAL = 1 << 3, /* never opens again */
    KT_GATE_REMOTE = 1 << 4,
};

/* Several gates may be opened at once, but for the range's. */
void kt_control_set(unsigned gate, bool open, const char *reason);
enum kt_hold kt_control_hold(void);
/* How many the stream has. */
uint64_t kt_control_windows(void);
/* How often recording has gone on or off. */
uint64_t kt_control_changes(void);

/* Counts up whenever the gates but the range's become all open, or cease to be. Odd while open. */
uint64_t kt_control_permissions(void);

/* Ticks. */
struct kt_pause {
    uint64_t start, end;
};

/* The pause around `time`, as far as it is known. False for none, and for one long past. */
bool kt_control_pause_at(uint64_t time, struct kt_pause *pause);
/* Hands over the windows that could not be recorded where they were made. */
void kt_control_collect(kt_record_sink *sink);

/* control_history.c */

/* Under control's lock. */
void kt_history_add(const struct kt_window_record *window);
/* The latest pause ends at UINT64_MAX. */
bool kt_history_pause_at(uint64_t time, struct kt_pause *pause);
/* These three are for a recorder whose batches are dropped one by one, and must each tell which of
 * their ranges met a window. The first hands over what a range's end at `time` needs for that. */
void kt_history_cover(uint64_t time, kt_record_sink *sink);
/* False for a record that has been handed over already. */
bool kt_history_is_news(const struct kt_window_record *window);
void kt_history_end_batch(void);
void kt_history_forked(void);

/* control_schedule.c: --delay, --duration and the period. */

struct kt_schedule_place {
    unsigned gates; /* those that it closes */
    const char *reason;
    uint64_t since_ns, until_ns; /* CLOCK_MONOTONIC; 0 for always */
};

void kt_schedule_init(void);
struct kt_schedule_place kt_schedule_now(void);
/* Starts a thread that makes the changes after `place`, if there are any. */
void kt_schedule_follow(struct kt_schedule_place place);

/* control_selection.c: --range, --skip and --count. */

void kt_selection_init(void);

/* control_sampling.c: --sample-every. Without it, all are taken and nothing is counted. */

void kt_sampling_init(const char *ranges);
/* For every match. */
void kt_sampling_count(void);
/* `number` counts the matches after those skipped. */
bool kt_sampling_takes(uint64_t number);
/* Around each of those, taken or not, and outside its window. */
void kt_sampling_begin(void);
void kt_sampling_end(bool is_eligible, bool is_chosen);
/* At its end: whether all else allowed recording at some time within it. */
bool kt_sampling_is_eligible(void);
/* On the drain thread: the counts, if they have changed. */
void kt_sampling_collect(kt_record_sink *sink);
void kt_sampling_forked(void);

/* control_remote.c: `kerntrace ctl`. */

#define KT_REMOTE_RESUME "ctl resume"

/* What was ordered before the stream opened. */
struct kt_remote_start {
    unsigned gates;   /* those that it closes */
    uint64_t resumed; /* ticks; 0 for never */
};

void kt_remote_init(void);
struct kt_remote_start kt_remote_begin(void);
/* From now on, kt_remote_poll takes orders. */
void kt_remote_listen(void);
void kt_remote_forked(void);

/* control_start.c: when the stream cannot be opened yet. */

void kt_control_start_forked(void);

/* control_thinning.c: drops ranges that lie within one pause. On the drain thread. */

/* Passes records on in their order, but may keep a pointer to some until the next flush.
 * Returns the bytes that it dropped, all of records given since the last flush. */
size_t kt_thinning_add(const struct kt_record *record, kt_record_sink *sink);
void kt_thinning_flush(kt_record_sink *sink);
void kt_thinning_forked(void);

#endif
