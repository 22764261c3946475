/* How long steps take, and what was different in the worst. */
#ifndef KT_ANALYSIS_WORST_STEP_H
#define KT_ANALYSIS_WORST_STEP_H

#include "analysis/prose.h"
#include "query/trace.h"

struct kt_step_story {
    struct kt_prose overview; /* empty without steps */
    /* The worst after the first, if it stands out; otherwise `excess_ns` is 0. */
    int64_t excess_ns;
    int64_t all_ns;  /* of all the steps of its process */
    bool is_compute; /* a kernel explains it */
    struct kt_prose subject, detail;
};

/* `step` is --step, or NULL. */
kt_status kt_step_story_tell(const struct kt_trace *trace, const char *step,
                             struct kt_step_story *out);

#endif
