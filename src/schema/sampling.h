/* The records behind estimates: of the whole run from a sample of it, and of our own cost. */
#ifndef KT_SCHEMA_SAMPLING_H
#define KT_SCHEMA_SAMPLING_H

#include "schema/records.h"

enum {
    KT_REPETITION_RECORDED = 1 << 2, /* otherwise it only brings the counts up to date */
    KT_REPETITIONS_OVERLAP = 1 << 3, /* two have been open at once */
    /* The process was forked within the repetition that began at `start`, in the process whose pid
     * is the record's `tid`. `end` is when this process ended it, or 0. */
    KT_REPETITION_INHERITED = 1 << 4,
};

/* A repetition that --sample-every chose, and the process's counts at its end. */
struct kt_repetition_record {
    struct kt_record head;
    uint64_t start, end;
    uint64_t group;    /* of `every` repetitions, from 0 */
    uint64_t begun;    /* all */
    uint64_t eligible; /* those that have ended, and would have been recorded but for sampling */
    uint64_t recorded;
    uint32_t every;
    uint32_t range; /* a name: the patterns of --range */
};

/* There is one when the stream opens, and one at an exit or exec. 0 is for what it leaves out. */
struct kt_cost_record {
    struct kt_record head;
    uint64_t time;
    uint64_t record_ps;  /* what the cheapest record took on this host */
    uint64_t threads_ns; /* the CPU time of our own threads so far */
};

#endif
