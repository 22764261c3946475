/* Totals by name of kernels, copies, calls, ranges and idle causes, apart for batches of steps. */
#ifndef KT_ANALYSIS_PROFILE_H
#define KT_ANALYSIS_PROFILE_H

#include "analysis/step_times.h"
#include "base/intern.h"

enum kt_item_kind {
    KT_ITEM_KERNEL,
    KT_ITEM_COPY,
    KT_ITEM_OVERHEAD, /* only in a contrast */
    KT_ITEM_CALL,
    KT_ITEM_RANGE,
    KT_ITEM_IDLE,
    KT_ITEM_KINDS
};

extern const char *const kt_item_kind_names[KT_ITEM_KINDS];

struct kt_amount {
    double calls, ns; /* an idle cause has no calls */
    double self_ns;   /* a range's, without its children */
};

/* Numbered as the names of its kind. */
struct kt_item {
    struct kt_amount batches[KT_BATCHES + 1];
};

struct kt_profile {
    struct kt_intern names[KT_ITEM_KINDS];
    KT_VECTOR(struct kt_item) items[KT_ITEM_KINDS];
    double steps[KT_BATCHES + 1];
    KT_VECTOR(int64_t) durations[KT_BATCHES + 1]; /* of the whole steps, or a sample of very many */
    int64_t wall_ns;                              /* with idle causes only */
    KT_VECTOR(const char *) devices;              /* likewise: the names of those that worked */
};

/* With no steps, all is in KT_NO_BATCH. Free `out` even after a failure, and before the trace. */
kt_status kt_profile_collect(const struct kt_trace *trace, const struct kt_step_times *times,
                             struct kt_profile *out);

/* Only the process of `step`, and no idle causes. That step is batch 0, and the others are 1. */
kt_status kt_profile_contrast(const struct kt_trace *trace, const struct kt_step_times *times,
                              const struct kt_step *step, struct kt_profile *out);

void kt_profile_free(struct kt_profile *profile);

#endif
