/* An open trace: the small tables in memory, and the way to the large ones (scan.h).
 * It is read-only once open, so any number of threads may scan it at once. */
#ifndef KT_QUERY_TRACE_H
#define KT_QUERY_TRACE_H

#include "base/status.h"
#include "schema/tables.h"

/* Cuts a trace down. Zeroed, it keeps everything. Patterns are globs, one to a line. */
struct kt_cut {
    /* Nanoseconds from the trace's start, or since the Unix epoch when past 10^18; 0 for no bound.
     * Rows that overlap the interval are kept whole, and windows are clipped to it. */
    int64_t from_ns, to_ns;
    const char *ranks; /* "0,2,4-7" */
    /* Keeps the ranges that match, those nested in them, and what any of these own. */
    const char *ranges;
    /* Ranges, marks and annotations of other domains vanish, as if they had never been made. */
    const char *domains, *exclude_domains;
    /* That time was typed as a whole number with no unit. It is as the tables have it, if it is
     * large enough for that, and otherwise seconds from the start. */
    bool from_is_bare, to_is_bare;
};

struct kt_trace;

/* KT_ERROR_INVALID for a cut that makes no sense. Damage is no failure: it is listed in `losses`.
 */
kt_status kt_trace_open(const char *path, const struct kt_cut *cut, struct kt_trace **out);
void kt_trace_close(struct kt_trace *trace);

/* All rows of processes, threads, devices, windows or losses that the cut keeps: an array of that
 * table's struct, ordered by process (devices: by `device`, and never cut). */
const void *kt_trace_rows(const struct kt_trace *trace, enum kt_table_id table, size_t *count);

/* NULL when there is none, or the cut removed it. Ids count from 1, whatever the cut. */
const struct kt_process_row *kt_trace_process(const struct kt_trace *trace, int64_t process_id);

/* Whether the process has a record of `device`, so that work there may be its own. */
bool kt_trace_uses_device(const struct kt_trace *trace, int64_t process_id, int64_t device);

/* False only when the process has no range, and so nothing of it has an owner. */
bool kt_trace_has_ranges(const struct kt_trace *trace, int64_t process_id);

/* Whether a process registered a name that matches, such as a domain's, even if no row has it. */
bool kt_trace_has_name(const struct kt_trace *trace, const char *patterns);

/* The last instant at which the process is known to have existed, or its work to have run: the end
 * to assume for its unfinished windows, ranges and work. Clipped by the cut. */
int64_t kt_trace_last_ns(const struct kt_trace *trace, int64_t process_id);

/* Whether the process was still running: on this host when the trace was opened, or at the end of
 * a snapshot. In a snapshot, its row has an end all the same. */
bool kt_trace_is_running(const struct kt_trace *trace, int64_t process_id);

/* How long before the trace's end the process gave its last sign of life. */
int64_t kt_trace_silence_ns(const struct kt_trace *trace, int64_t process_id);

struct kt_trace_info {
    const char *path;
    int64_t start_ns, end_ns; /* of the whole trace, before any cut; KT_NULL when it is empty */
    uint64_t bytes;           /* on disk */
    bool complete;            /* no loss, and every process ended; before any cut */
    struct kt_cut cut;        /* with its times made absolute */
    /* Unless it is 0, records before it were dropped, and the windows begin here. */
    int64_t kept_from_ns;
    int64_t dropped_processes;
    bool is_snapshot;
};

const struct kt_trace_info *kt_trace_info(const struct kt_trace *trace);

/* An upper bound on a table's rows, from the blocks' headers. 0 only when it has none. */
uint64_t kt_trace_row_bound(const struct kt_trace *trace, enum kt_table_id table);

#endif
