/* What a straggler did for longer than other ranks. */
#ifndef KT_ANALYSIS_EXCESS_H
#define KT_ANALYSIS_EXCESS_H

#include "analysis/arrivals.h"

struct kt_excess {
    bool is_sought;
    const char *kind; /* range, call, kernel, copy, overhead or host; NULL when none explains it */
    char *name;       /* malloc'd; NULL for host */
    int64_t step_ns;
};

/* Compares it with the median of `peers`, which are process ids. `step` is --step, or NULL. */
kt_status kt_excess_find(const struct kt_trace *trace, const struct kt_rank_arrivals *straggler,
                         const int64_t *peers, size_t peer_count, const char *step,
                         struct kt_excess *out);

#endif
