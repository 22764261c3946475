/* How long steps take, and what was different in the worst. */
#ifndef KT_ANALYSIS_WORST_STEP_H
#define KT_ANALYSIS_WORST_STEP_H

#include "analysis/idle.h"
#include "analysis/prose.h"
#include "query/trace.h"

/* What explains a step's excess. */
struct kt_step_cause {
    bool is_compute;
    enum kt_idle_cause overhead; /* KT_IDLE_UNKNOWN when it is none */
};

struct kt_step_story {
    struct kt_prose overview; /* empty without steps */
    /* The worst after the first, if it stands out; otherwise `excess_ns` is 0. */
    int64_t excess_ns;
    int64_t all_ns; /* of all the steps of its process */
    struct kt_step_cause cause;
    struct kt_prose subject, detail;
};

/* `step` is --step, or NULL. */
kt_status kt_step_story_tell(const struct kt_trace *trace, const char *step,
                             struct kt_step_story *out);

#endif
