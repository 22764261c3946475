/* How long each operation waited for its last rank, and how late each rank came. */
#ifndef KT_ANALYSIS_ARRIVALS_H
#define KT_ANALYSIS_ARRIVALS_H

#include "base/vector.h"
#include "query/trace.h"

/* The rows of one name and communicator, summed over the ranks. */
struct kt_operation_totals {
    const char *name;
    int64_t communicator, ranks;
    int64_t calls, bytes, total_ns;
    int64_t matched, wait_ns, transfer_ns; /* of the calls whose members are all known */
    double rated_bytes, rated_ns;          /* of those whose transfer was timed */
};

/* A delay that is longer than a scheduler's time slice. */
#define KT_LONG_DELAY_NS 1e7

/* A rank's delay at a collective is how much later than the other members it came, as far as it
 * also spent longer outside communication. It is negative when it came early in the same sense. */
struct kt_rank_arrivals {
    const struct kt_process_row *process;
    int64_t last_arrivals, wait_caused_ns, wait_passed_on_ns, wait_ns;
    int64_t matched;            /* operations whose wait is known */
    int64_t attended, compared; /* collectives of several ranks, and those that gave a delay */
    int64_t met;                /* of `attended`, those in which another member is seen */
    int64_t partial;            /* of `compared`, those that lack a member */
    int64_t unaligned;          /* those left out because their clocks cannot be compared */
    double late_ns, late_squares, early_ns, early_squares;
    double late_to_wait_ns; /* of `late_ns`, where it started in time and came late to the wait */
    double unseen_ns, unseen_squares; /* the delays that waits which the trace lacks may hide */
    int64_t times_long_late, times_long_early;
    double longer_ns; /* its time outside communication beyond the others', which needs no clock */
    /* Each weighted by the delay: how far apart the members' ends lay, and its own time inside. */
    double end_spread, inside;
    double late_steps;      /* about how many times it was late in one communicator */
    int64_t from_ns, to_ns; /* the period in which it was compared */
};

struct kt_arrivals {
    KT_VECTOR(struct kt_operation_totals) operations; /* the longest first */
    KT_VECTOR(struct kt_rank_arrivals) processes;     /* as in the table `processes` */
};

/* Free `out` even after a failure. */
kt_status kt_arrivals_collect(const struct kt_trace *trace, struct kt_arrivals *out);
void kt_arrivals_free(struct kt_arrivals *arrivals);

#endif
