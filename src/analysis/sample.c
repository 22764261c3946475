#include "analysis/sample.h"

#include <math.h>

#include "analysis/estimate.h"

static void add_process(const struct kt_repetitions *own, struct kt_sample *out)
{
    out->every = own->every;
    out->range = own->range ? own->range : out->range;
    out->begun += own->begun;
    out->eligible += own->eligible;
    out->recorded += KT_MAX(own->recorded, (int64_t)own->count);
    out->unrepresented += own->count ? 0 : own->eligible;
    if (own->overlap)
        out->obstacle = "repetitions overlap, so the work of each cannot be told";
}

kt_status kt_ancestor_find(const struct kt_trace *trace, const struct kt_repetitions *child,
                           struct kt_ancestor *ancestor)
{
    const struct kt_inherited_repetition *inherited = &child->inherited;
    struct kt_repetitions *all = &ancestor->all;
    kt_status status = KT_OK;
    ancestor->repetition = NULL;
    if (!inherited->owner_id)
        return KT_OK;
    if (ancestor->process_id != inherited->owner_id) {
        kt_vector_free(all);
        ancestor->process_id = inherited->owner_id;
        status = kt_trace_repetitions(trace, inherited->owner_id, all);
    }
    size_t begun = kt_repetitions_begun_by(all, inherited->start_ns);
    if (begun && all->items[begun - 1].start_ns == inherited->start_ns)
        ancestor->repetition = &all->items[begun - 1];
    return status;
}

static const char *find_fork_obstacle(const struct kt_trace *trace,
                                      const struct kt_inherited_repetition *inherited,
                                      const struct kt_ancestor *ancestor)
{
    if (inherited->was_recorded && !ancestor->repetition)
        return "a process was forked in a repetition that its parent did not record to the end";
    if (!inherited->owner_id)
        return NULL;
    if (!kt_trace_process(trace, inherited->owner_id))
        return "a process was forked in a repetition of one that the cut leaves out";
    /* As a pool's worker does. It is then recorded for all the repetitions, or for none. */
    size_t next = kt_repetitions_begun_by(&ancestor->all, inherited->start_ns);
    if (next < ancestor->all.count && ancestor->all.items[next].end_ns <= inherited->last_ns)
        return "a process that was forked in one repetition lives through later ones";
    return NULL;
}

kt_status kt_sample_describe(const struct kt_trace *trace, struct kt_sample *out)
{
    *out = (struct kt_sample){0};
    size_t count;
    const struct kt_process_row *processes = kt_trace_rows(trace, KT_TABLE_PROCESSES, &count);
    struct kt_ancestor ancestor = {0};
    kt_status status = KT_OK;
    for (size_t i = 0; i < count && status == KT_OK; i++) {
        struct kt_repetitions own;
        status = kt_trace_repetitions(trace, processes[i].row.process_id, &own);
        if (own.every)
            add_process(&own, out);
        if (status == KT_OK)
            status = kt_ancestor_find(trace, &own, &ancestor);
        /* One in one is exact, wherever the work belongs. */
        if (status == KT_OK && own.inherited.exists && own.every > 1 && !out->obstacle)
            out->obstacle = find_fork_obstacle(trace, &own.inherited, &ancestor);
        kt_vector_free(&own);
    }
    kt_vector_free(&ancestor.all);
    const struct kt_cut *cut = &kt_trace_info(trace)->cut;
    if (out->every && kt_trace_info(trace)->kept_from_ns)
        out->obstacle = kt_trace_info(trace)->is_snapshot
                            ? "these counts are of the run so far, and this is a snapshot of a part"
                            : "they are for the whole run, and its oldest data was dropped";
    else if (out->every && !out->obstacle && !out->recorded)
        out->obstacle = "no repetition was recorded";
    else if (out->every && (cut->from_ns || cut->to_ns))
        out->obstacle = "they are for the whole run, and this is a cut by time";
    return status;
}

static int64_t rounded(double value)
{
    return value < 0x1p63 ? llround(value) : INT64_MAX;
}

/* Student's interval for a ratio. That is too short on the side of a long tail, such as a rare
 * checkpoint makes, so it is joined with the score interval of a variance that grows with the
 * total. For rare events, that one is Wilson's. */
struct kt_extrapolated kt_extrapolate(const struct kt_sample_sum *sum,
                                      const struct kt_sample_sum *repetitions)
{
    double total = 0, all = 0, bins = 0, squares = 0, cubes = 0;
    for (int i = 0; i < KT_BINS; i++) {
        total += sum->bins[i];
        all += repetitions->bins[i];
        bins += repetitions->bins[i] > 0;
    }
    for (int i = 0; i < KT_BINS && all > 0; i++) {
        double residual = sum->bins[i] - total * repetitions->bins[i] / all;
        squares += residual * residual;
        cubes += residual * residual * residual;
    }
    int64_t value = rounded(total + sum->outside);
    if (repetitions->seen + 0.5 > all)
        return (struct kt_extrapolated){value, value, value};
    if (bins < 2)
        return (struct kt_extrapolated){value, KT_NULL, KT_NULL};
    double unseen = 1 - repetitions->seen / all, t = kt_student(bins - 1);
    double plain = t * sqrt(unseen * squares * bins / (bins - 1));
    double shift = squares > 0 ? t * t / 2 * unseen * cubes / squares : 0;
    double reach = hypot(plain, shift);
    double low = fmax(total - fmax(plain, reach - shift), sum->seen);
    double high = total + fmax(plain, reach + shift);
    return (struct kt_extrapolated){value, rounded(low + sum->outside),
                                    rounded(high + sum->outside)};
}
