/* Matches the ranks' rows of one collective, and each send with its receive. */
#ifndef KT_ANALYSIS_MEETINGS_H
#define KT_ANALYSIS_MEETINGS_H

#include <stdatomic.h>

#include "query/trace.h"

/* One collective or message, over the members that finished it. Sums wrap around. A non-blocking
 * MPI collective has a second meeting, whose starts are those of the waits that ended it. */
struct kt_meeting {
    atomic_bool is_locked;
    bool has_late_ends; /* some member saw its end only when it asked for it */
    bool has_exchange;  /* some member's end is that of a call with two messages */
    bool lacks_waits;   /* some member's wait is not in the trace */
    bool mixes_clocks, has_loose_clock, mixes_sizes;
    uint32_t members;
    uint32_t timed_members; /* those with an `own_ns` */
    uint32_t clock, last_process_id, slowest_process_id;
    int64_t last_start_ns, root_start_ns; /* the latter is 0 without a root */
    int64_t first_end_ns, last_end_ns;
    int64_t longest_start_ns, longest_end_ns; /* of the member that was in it longest */
    int64_t bytes;                            /* the most of any member */
    int64_t last_own_ns;                      /* of the last member */
    union {
        int64_t most_own_ns;  /* of a collective's slowest member */
        int64_t last_wait_ns; /* the later start of a message's waits */
    };
    uint64_t start_sum, own_sum;
};

/* A process's part in a meeting. */
struct kt_attendance {
    const struct kt_collective_row *row;
    const struct kt_meeting *meeting; /* NULL when it is unfinished, or cannot be matched */
    /* The process's time outside communication since the communicator last synchronized, or KT_NULL
     * at the first collective and after a gap in the record. */
    int64_t own_ns;
    bool is_message, receives;
    bool is_whole;     /* all members are in the meeting */
    bool synchronizes; /* no member left the meeting before all had come */
    bool is_at_wait;   /* the meeting is that of the waits */
    bool shares_call;  /* an earlier row ended in the same call */
    int64_t start_ns;  /* when it came to the meeting */
    /* The start of the call that ended it, and the last arrival that this call may have waited for,
     * in any of its operations. The latter is KT_NULL when one of those lacks a member or a wait.
     */
    int64_t blocked_ns, awaited_ns;
    int64_t unseen_ns; /* how long it may have held the others, when its wait is not in the trace */
};

struct kt_meetings;

/* Reads all collectives once, in parallel. */
kt_status kt_meetings_collect(const struct kt_trace *trace, struct kt_meetings **out);
/* Accepts NULL. */
void kt_meetings_free(struct kt_meetings *meetings);

/* Visits one process's rows in order, the non-blocking ones as they end, until `visit` returns
 * false for lack of memory. Any thread may call it. */
kt_status kt_meetings_visit(struct kt_meetings *meetings, const struct kt_process_row *process,
                            bool (*visit)(void *context, const struct kt_attendance *attendance),
                            void *context);

/* Whether the members' times are on one timeline. */
static inline bool kt_meeting_is_aligned(const struct kt_meeting *meeting)
{
    return !(meeting->mixes_clocks && meeting->has_loose_clock);
}

#endif
