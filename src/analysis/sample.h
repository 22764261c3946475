/* How a trace was sampled, and what a total over the sample says of all repetitions. */
#ifndef KT_ANALYSIS_SAMPLE_H
#define KT_ANALYSIS_SAMPLE_H

#include "query/sampling.h"

/* Over the processes that the cut keeps. */
struct kt_sample {
    int64_t every; /* 0 when it was not sampled */
    const char *range;
    int64_t begun, eligible, recorded;
    int64_t unrepresented; /* eligible, in processes that recorded none */
    const char *obstacle;  /* why there are no estimates, or NULL */
};

kt_status kt_sample_describe(const struct kt_trace *trace, struct kt_sample *out);

/* A forked child records, or does not, as the repetition did that was open at the fork. So its work
 * is a part of that one. Zero this first, use it for one child after another, and free `all`. */
struct kt_ancestor {
    int64_t process_id;
    struct kt_repetitions all;
    const struct kt_repetition *repetition; /* the child's; NULL unless that was recorded */
};

kt_status kt_ancestor_find(const struct kt_trace *trace, const struct kt_repetitions *child,
                           struct kt_ancestor *ancestor);

/* Repetitions are dealt into bins by their group's number, which bounds the memory. Ranks record
 * the same ones, and are not independent; they thus share a bin. */
enum {
    KT_BINS = 32
};

/* Each recorded repetition counts for as many as it stands for. */
struct kt_sample_sum {
    double bins[KT_BINS];
    double seen;    /* in recorded repetitions, each once */
    double outside; /* in none of them */
};

/* With a 95% interval. KT_NULL where unknown. */
struct kt_extrapolated {
    int64_t value, low, high;
};

/* `repetitions` is the sum of 1 for each. */
struct kt_extrapolated kt_extrapolate(const struct kt_sample_sum *sum,
                                      const struct kt_sample_sum *repetitions);

#endif
