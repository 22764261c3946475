/* Which ranges are a program's steps, and what each step did. */
#ifndef KT_ANALYSIS_STEPS_H
#define KT_ANALYSIS_STEPS_H

#include "query/scan.h"

/* Both `name` and `patterns` are NULL when the trace has no steps. */
struct kt_step_rule {
    const char *patterns; /* as the user gave them */
    char *name, *domain;  /* as found; without a domain, any */
};

/* `patterns` (--step) if given; else ProfilerStep; else the outermost range that repeats. */
kt_status kt_step_rule_find(const struct kt_trace *trace, const char *patterns,
                            struct kt_step_rule *rule);
void kt_step_rule_free(struct kt_step_rule *rule);

/* Whether the range is a step, given whether it lies in one. A nested match is part of the step
 * around it, but ranges with a start and an end call may overlap, and so are steps each. */
bool kt_step_rule_starts_step(const struct kt_step_rule *rule, const struct kt_open_range *range,
                              bool in_step);

/* The N of ProfilerStep#N, or KT_NULL. */
int64_t kt_step_own_number(const struct kt_range_row *range);

struct kt_step {
    int64_t process_id, rank, range_id;
    int64_t number; /* ProfilerStep's own; else from 0 in each process */
    int64_t start_ns, total_ns, busy_ns, kernels;
    bool finished; /* if not, it counts until its process's last instant */
    bool has_own_number;
};

/* Visits every step on the calling thread, by rank, process and start. */
kt_status kt_steps_visit(const struct kt_trace *trace, const struct kt_step_rule *rule,
                         void (*visit)(void *context, const struct kt_step *step), void *context);

#endif
