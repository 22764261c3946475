/* What a process's stream says of --sample-every, and of what recording cost. */
#ifndef KT_QUERY_SAMPLING_H
#define KT_QUERY_SAMPLING_H

#include "base/vector.h"
#include "query/trace.h"
#include "schema/records.h"

struct kt_repetition {
    int64_t start_ns, end_ns;
    uint64_t group;
};

/* The repetition within which a process was forked. */
struct kt_inherited_repetition {
    bool exists;
    bool was_recorded; /* the process recorded something before it ended the repetition */
    int64_t owner_id;  /* the process that began it; 0 when that is not in the trace */
    int64_t start_ns;  /* exactly as the owner has it */
    int64_t end_ns;    /* when the child ended it; INT64_MAX if it never did */
    int64_t last_ns;   /* that, or else the child's last moment */
};

/* The recorded ones, by time. No cut applies. */
struct kt_repetitions {
    struct kt_repetition *items;
    size_t count, capacity;
    int64_t every;                     /* 0 when the process was not sampled */
    int64_t begun, eligible, recorded; /* with those that are no longer in the trace */
    const char *range;                 /* lasts as long as the trace */
    bool overlap;
    struct kt_inherited_repetition inherited; /* in none of the above */
};

/* Free `out` with kt_vector_free, even after a failure. */
kt_status kt_trace_repetitions(const struct kt_trace *trace, int64_t process_id,
                               struct kt_repetitions *out);

/* How many of the recorded ones began no later than `ns`. */
size_t kt_repetitions_begun_by(const struct kt_repetitions *all, int64_t ns);

struct kt_record_counts {
    double record_ns;  /* the cheapest record's cost; 0 when it was not measured */
    double threads_ns; /* the CPU time of our own threads; likewise */
    bool uses_cuda;
    uint64_t counts[KT_RECORD_KINDS];
};

kt_status kt_trace_count_records(const struct kt_trace *trace, int64_t process_id,
                                 struct kt_record_counts *out);

#endif
