/* What an open trace holds. Private to src/query. */
#ifndef KT_QUERY_MODEL_H
#define KT_QUERY_MODEL_H

#include "query/dropped.h"
#include "query/names.h"
#include "query/timeline.h"
#include "query/trace.h"
#include "schema/sampling.h"
#include "schema/schema.h"
#include "store/stream.h"

enum {
    KT_SMALL_TABLES = KT_TABLE_API_CALLS /* the tables before it are held in memory */
};

/* From `start_ns` up to, but without, `end_ns`. */
struct kt_period {
    int64_t start_ns, end_ns;
};

struct kt_slice {
    size_t first, count;
};

struct kt_process_thread {
    uint32_t tid;
    bool named;
    uint64_t time;
    const char *name;
};

struct kt_process_window {
    struct kt_window_record record;
    size_t place; /* in the order of writing */
};

struct kt_membership {
    struct kt_communicator_record record;
    int64_t communicator; /* across the trace */
};

struct kt_process_metric {
    uint64_t time;
    uint32_t device, name;
    const char *expression;
};

struct kt_process_code {
    uint64_t time, digest;
    uint32_t code, format;
    const char *path;
};

struct kt_process {
    struct kt_stream stream;
    const char *failure; /* why the stream could not be opened, or NULL */
    size_t bad_blocks;   /* with a sound checksum, and yet not decodable */
    struct kt_process_row row;
    bool running, kept, has_ranges;
    int64_t last_ns;      /* before any cut */
    int64_t kept_from_ns; /* before it, its records were dropped; else 0 */
    int64_t retired;      /* processes that are only a part of its totals and losses */
    KT_VECTOR(struct kt_dropped_total) dropped;
    struct kt_repetition_record retired_repetitions; /* the sums of their counts, or zero */

    struct kt_names names;
    struct kt_tick_clock clock;
    struct kt_timeline timeline;
    bool clock_is_proven;       /* the cycle counter ties it to the other processes of its host */
    struct kt_life_record life; /* the latest of each; zero without one */
    struct kt_rank_record rank;
    KT_VECTOR(struct kt_process_thread) threads;
    KT_VECTOR(struct kt_process_window) windows;
    KT_VECTOR(struct kt_loss_row) losses;
    KT_VECTOR(struct kt_device_record) devices;
    KT_VECTOR(struct kt_membership) memberships;
    KT_VECTOR(struct kt_process_metric) metrics;
    KT_VECTOR(struct kt_process_code) codes;
    struct kt_map modules;            /* from a code to its kt_module */
    struct kt_map device_numbers;     /* from its own id to 1 + the trace's */
    struct kt_map membership_indexes; /* from its own id to 1 + the index */

    /* When recording was on, before any cut. Unless it was switched off, the last has no end. */
    KT_VECTOR(struct kt_period) recorded;
    struct kt_slice rows[KT_SMALL_TABLES];
};

struct kt_trace {
    struct kt_trace_info info;
    struct kt_period period; /* that the cut keeps */
    struct kt_texts texts;
    struct kt_modules *modules;
    struct kt_sampled *sampled;
    struct kt_arena arena;
    /* By id, and after them the streams that have no header. */
    struct kt_process *processes;
    size_t process_count, stream_count;
    struct kt_bytes tables[KT_SMALL_TABLES];
    size_t job_loss_count; /* the first rows of `losses`, which belong to no process */
};

/* An instant counts when it lies in the period. */
KT_INLINE bool kt_overlaps(struct kt_period period, int64_t start_ns, int64_t end_ns)
{
    return start_ns < period.end_ns && (end_ns > period.start_ns || start_ns >= period.start_ns);
}

KT_INLINE int64_t kt_process_ticks_ns(const struct kt_process *process, uint64_t ticks,
                                      size_t *hint)
{
    return kt_timeline_ns(&process->timeline, kt_tick_clock_ns(&process->clock, ticks, hint));
}

static inline bool kt_process_ended(const struct kt_process *process)
{
    return process->life.head.kind &&
           (process->life.event <= KT_LIFE_EXECUTED || process->life.event == KT_LIFE_COPIED);
}

/* Its stream ends because a snapshot does. The process went on. */
static inline bool kt_process_was_copied(const struct kt_process *process)
{
    return process->life.head.kind && process->life.event == KT_LIFE_COPIED;
}

/* process.c: reads a stream's context records. A stream that cannot be read is no failure. */
kt_status kt_process_read(struct kt_process *process, const char *path, struct kt_texts *texts,
                          struct kt_loader *loader);
/* Adds the totals and losses of retired processes. */
kt_status kt_process_inherit(struct kt_process *process, const struct kt_stream *estate,
                             struct kt_texts *texts, struct kt_loader *loader);
void kt_process_free(struct kt_process *process);

/* dropped.c */
bool kt_process_take_total(struct kt_process *process, struct kt_texts *texts,
                           const struct kt_total_record *record);
/* After all streams are open, which `paths` name in order: some may have retired meanwhile. */
kt_status kt_read_retired(struct kt_trace *trace, char *const *paths);
void kt_measure_dropped(struct kt_trace *trace);

/* lifetime.c: the process's times, and its rows of `windows`. */
kt_status kt_process_find_times(struct kt_process *process, struct kt_loader *loader);
kt_status kt_process_list_windows(struct kt_trace *trace, struct kt_process *process);
bool kt_process_was_recording(const struct kt_process *process, int64_t start_ns, int64_t end_ns);

/* identity.c: numbers what several processes share. */
kt_status kt_number_devices(struct kt_trace *trace);
kt_status kt_number_communicators(struct kt_trace *trace);

/* module.c: the code objects of all processes. The name is a file's, without its folder. */
kt_status kt_modules_list(struct kt_trace *trace);
const char *kt_module_name(const struct kt_module *module);
void kt_modules_free(struct kt_modules *all);

/* losses.c: adds what the reader finds missing, to the process's losses or to the table. */
kt_status kt_find_process_losses(struct kt_trace *trace, struct kt_process *process);
kt_status kt_find_job_losses(struct kt_trace *trace);

/* cut.c: checks and keeps the cut, and marks the processes that it leaves. */
kt_status kt_cut_apply(struct kt_trace *trace, const struct kt_cut *cut);
bool kt_cut_keeps_domain(const struct kt_cut *cut, const char *domain);

/* Appends a copy to its small table. */
static inline kt_status kt_trace_add_row(struct kt_trace *trace, const struct kt_row *row)
{
    return kt_bytes_append(&trace->tables[row->table], row, kt_tables[row->table].row_size)
               ? KT_OK
               : kt_fail_memory();
}

static inline struct kt_row kt_blank_row(enum kt_table_id table, int64_t process_id)
{
    return (struct kt_row){table,   process_id, KT_NULL, KT_NULL, KT_NULL,
                           KT_NULL, KT_NULL,    KT_NULL, KT_NULL};
}

#endif
