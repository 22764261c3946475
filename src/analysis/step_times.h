/* The durations of the steps that were recorded whole, from the ranges alone. */
#ifndef KT_ANALYSIS_STEP_TIMES_H
#define KT_ANALYSIS_STEP_TIMES_H

#include "analysis/distribution.h"
#include "analysis/steps.h"
#include "base/map.h"

enum {
    KT_BATCHES = 5,          /* of consecutive steps */
    KT_NO_BATCH = KT_BATCHES /* for all else */
};

/* A worst step has no `busy_ns` or `kernels`, and is zeroed when there is none. */
struct kt_process_steps {
    int64_t count, total_ns, median_ns;
    int64_t first_id, last_id;
    int64_t batch_ids[KT_BATCHES];     /* the range that begins each */
    struct kt_step worst, worst_later; /* the latter is not the first */
    struct kt_distribution durations;
    struct kt_map partial; /* the ids of the steps that a pause, a cut or the end broke */
};

struct kt_step_times {
    const struct kt_step_rule *rule;
    const struct kt_process_row *rows;
    struct kt_process_steps *processes; /* as `rows` */
    size_t process_count;
    int64_t count, median_ns, p99_ns;
    struct kt_step worst, worst_later; /* the latter by its excess */
};

/* `rule` must outlast `out`. Free that even after a failure. */
kt_status kt_step_times_collect(const struct kt_trace *trace, const struct kt_step_rule *rule,
                                struct kt_step_times *out);
void kt_step_times_free(struct kt_step_times *times);

const struct kt_process_steps *kt_step_times_of(const struct kt_step_times *times,
                                                int64_t process_id);

/* Beyond the median of its own process. */
int64_t kt_step_excess_ns(const struct kt_step_times *times, const struct kt_step *step);

/* Whether the step with this range is one of those counted. */
static inline bool kt_is_whole_step(const struct kt_process_steps *steps, int64_t range_id)
{
    return range_id >= steps->first_id && range_id <= steps->last_id &&
           !kt_map_get(&steps->partial, (uint64_t)range_id);
}

/* A whole step's batch. The first is a warm-up, and in none, if there are several more. */
int kt_step_batch(const struct kt_process_steps *steps, int64_t range_id);

#endif
