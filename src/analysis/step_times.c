#include "analysis/step_times.h"

#include "analysis/lineage.h"
#include "analysis/task_tree.h"
#include "base/parallel.h"

enum {
    OUTSIDE = 1, /* the values of a range's lineage */
    INSIDE,
    STEP,
    NUMBER_WORD = 1,
    MOST_SAMPLES = 256,
    LEAST_WITH_WARM_UP = 4
};

struct job {
    const struct kt_trace *trace;
    struct kt_step_times *times;
};

struct gathering {
    struct kt_process_steps *steps;
    const struct kt_window_row *window, *windows_end;
    int64_t ids[MOST_SAMPLES]; /* of every `stride`th step */
    int64_t stride, begun;
};

static uint64_t derive(void *rule, const struct kt_open_range *range, uint64_t inherited)
{
    bool in_step = inherited > OUTSIDE;
    return kt_step_rule_starts_step(rule, range, in_step) ? STEP : in_step ? INSIDE : OUTSIDE;
}

/* Steps come in the order of their ends. */
static bool is_whole(struct gathering *gathering, const struct kt_row *step)
{
    for (; step->end_ns != KT_NULL && gathering->window < gathering->windows_end;
         gathering->window++) {
        const struct kt_row *window = &gathering->window->row;
        if (window->process_id > step->process_id)
            break;
        if (window->process_id == step->process_id &&
            (window->end_ns == KT_NULL || window->end_ns >= step->end_ns))
            return window->start_ns <= step->start_ns;
    }
    return false;
}

static void keep_worse(struct kt_step *worst, const struct kt_step *step)
{
    if (step->total_ns > worst->total_ns)
        *worst = *step;
}

static void sample(struct gathering *gathering, int64_t id)
{
    int64_t count = gathering->steps->count;
    if (count == MOST_SAMPLES * gathering->stride) {
        for (size_t i = 0; i < MOST_SAMPLES / 2; i++)
            gathering->ids[i] = gathering->ids[2 * i];
        gathering->stride *= 2;
    }
    if (count % gathering->stride == 0)
        gathering->ids[count / gathering->stride] = id;
}

static bool take_step(struct gathering *gathering, const struct kt_open_range *range, int64_t rank)
{
    struct kt_process_steps *steps = gathering->steps;
    const struct kt_row *row = &range->range.row;
    if (range->begins) {
        range->user[NUMBER_WORD] = (uint64_t)gathering->begun++;
        return true;
    }
    if (!is_whole(gathering, row))
        return kt_map_put(&steps->partial, (uint64_t)row->range_id, 1);
    int64_t own = kt_step_own_number(&range->range), place = (int64_t)range->user[NUMBER_WORD];
    struct kt_step step = {row->process_id,  rank,
                           row->range_id,    own != KT_NULL ? own : place,
                           row->start_ns,    row->duration_ns,
                           .finished = true, .has_own_number = own != KT_NULL};
    keep_worse(&steps->worst, &step);
    if (steps->count)
        keep_worse(&steps->worst_later, &step);
    sample(gathering, row->range_id);
    steps->first_id = steps->count ? KT_MIN(steps->first_id, row->range_id) : row->range_id;
    steps->last_id = KT_MAX(steps->last_id, row->range_id);
    steps->count++;
    kt_accumulate(&steps->total_ns, row->duration_ns);
    return kt_distribution_add(&steps->durations, row->duration_ns);
}

static void find_batches(const struct gathering *gathering)
{
    struct kt_process_steps *steps = gathering->steps;
    int64_t skipped = steps->count >= LEAST_WITH_WARM_UP;
    for (int64_t i = 0; i < KT_BATCHES && steps->count; i++)
        steps->batch_ids[i] =
            gathering
                ->ids[(skipped + i * (steps->count - skipped) / KT_BATCHES) / gathering->stride];
}

static kt_status gather(void *context, size_t index, size_t worker)
{
    const struct job *job = context;
    const struct kt_process_row *process = &job->times->rows[index];
    if (!kt_trace_has_ranges(job->trace, process->row.process_id))
        return KT_OK;
    size_t windows;
    struct gathering gathering = {&job->times->processes[index],
                                  kt_trace_rows(job->trace, KT_TABLE_WINDOWS, &windows),
                                  .stride = 1};
    gathering.windows_end = windows ? gathering.window + windows : gathering.window;
    struct kt_lineage lineage = {derive, (void *)job->times->rule};
    struct kt_scan_options options = {KT_TABLE_BIT(KT_TABLE_RANGES), KT_ORDER_SUBMITTED,
                                      KT_SCAN_RANGE_BEGINS, &process->row.process_id, 1};
    struct kt_scan *scan;
    kt_status status = kt_scan_open(job->trace, &options, &scan);
    for (const struct kt_row *row; status == KT_OK && (row = kt_scan_next(scan));) {
        uint64_t value = kt_is_host_range(row) ? kt_lineage_value(&lineage, row->owner) : OUTSIDE;
        if (!value || (value == STEP && !take_step(&gathering, row->owner, process->rank)))
            status = kt_fail_memory();
    }
    kt_status scanned = kt_scan_close(scan);
    kt_vector_free(&lineage.chain);
    find_batches(&gathering);
    if (gathering.steps->count)
        gathering.steps->median_ns = kt_distribution_percentile(&gathering.steps->durations, 50);
    return status != KT_OK ? status : scanned;
}

kt_status kt_step_times_collect(const struct kt_trace *trace, const struct kt_step_rule *rule,
                                struct kt_step_times *out)
{
    *out = (struct kt_step_times){rule};
    if (!rule->name && !rule->patterns)
        return KT_OK;
    size_t count;
    out->rows = kt_trace_rows(trace, KT_TABLE_PROCESSES, &count);
    if (!(out->processes = calloc(count + 1, sizeof *out->processes)))
        return kt_fail_memory();
    out->process_count = count;
    kt_status status = kt_parallel_for(count, gather, &(struct job){trace, out});
    struct kt_distribution all = {0};
    for (size_t i = 0; i < count && status == KT_OK; i++) {
        const struct kt_process_steps *steps = &out->processes[i];
        keep_worse(&out->worst, &steps->worst);
        if (kt_step_excess_ns(out, &steps->worst_later) > kt_step_excess_ns(out, &out->worst_later))
            out->worst_later = steps->worst_later;
        if (!kt_distribution_merge(&all, &steps->durations))
            status = kt_fail_memory();
    }
    if (status == KT_OK && (out->count = all.count)) {
        out->median_ns = KT_MIN(kt_distribution_percentile(&all, 50), out->worst.total_ns);
        out->p99_ns = KT_MIN(kt_distribution_percentile(&all, 99), out->worst.total_ns);
    }
    kt_distribution_free(&all);
    return status;
}

void kt_step_times_free(struct kt_step_times *times)
{
    for (size_t i = 0; i < times->process_count; i++) {
        kt_distribution_free(&times->processes[i].durations);
        kt_map_free(&times->processes[i].partial);
    }
    free(times->processes);
    *times = (struct kt_step_times){0};
}

static int compare_ids(const void *id, const void *row)
{
    return KT_COMPARE(*(const int64_t *)id, ((const struct kt_row *)row)->process_id);
}

const struct kt_process_steps *kt_step_times_of(const struct kt_step_times *times,
                                                int64_t process_id)
{
    const struct kt_process_row *row =
        bsearch(&process_id, times->rows, times->process_count, sizeof *times->rows, compare_ids);
    return &times->processes[row - times->rows];
}

int64_t kt_step_excess_ns(const struct kt_step_times *times, const struct kt_step *step)
{
    return step->total_ns ? step->total_ns - kt_step_times_of(times, step->process_id)->median_ns
                          : 0;
}

int kt_step_batch(const struct kt_process_steps *steps, int64_t range_id)
{
    if (range_id == steps->first_id && steps->count >= LEAST_WITH_WARM_UP)
        return KT_NO_BATCH;
    int batch = KT_BATCHES - 1;
    while (batch && range_id < steps->batch_ids[batch])
        batch--;
    return batch;
}
