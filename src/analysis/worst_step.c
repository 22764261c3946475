#include "analysis/worst_step.h"

#include <inttypes.h>

#include "analysis/caveats.h"
#include "analysis/job.h"
#include "analysis/profile.h"
#include "base/text.h"

/* A step's length, in medians of its process. */
#define NOTABLE 1.1
#define OUTLYING 1.5

struct difference {
    enum kt_item_kind kind;
    const char *name;
    double ns, calls, usual_calls;
};

static struct difference largest_difference(const struct kt_profile *profile,
                                            enum kt_item_kind kind)
{
    struct difference largest = {kind};
    for (size_t i = 0; i < profile->items[kind].count; i++) {
        const struct kt_amount *own = profile->items[kind].items[i].batches, *rest = own + 1;
        double others = profile->steps[1];
        double ns = kind == KT_ITEM_RANGE ? own->self_ns - rest->self_ns / others
                                          : own->ns - rest->ns / others;
        if (ns > largest.ns)
            largest = (struct difference){kind, profile->names[kind].entries.items[i].text, ns,
                                          own->calls, rest->calls / others};
    }
    return largest;
}

/* A slow kernel or an overhead lengthens a call, and that its range, so the innermost is blamed. */
static struct difference blame(const struct kt_profile *profile, double excess_ns)
{
    struct difference largest = {0};
    for (int kind = 0; kind <= KT_ITEM_RANGE && largest.ns < excess_ns / 2; kind++) {
        struct difference next = largest_difference(profile, kind);
        largest = next.ns > largest.ns ? next : largest;
    }
    return largest;
}

static kt_status explain(const struct kt_trace *trace, const struct kt_step_times *times,
                         const struct kt_step *step, struct kt_prose *prose,
                         struct kt_step_cause *cause)
{
    struct kt_profile profile;
    kt_status status = kt_profile_contrast(trace, times, step, &profile);
    struct difference found = {0};
    if (status == KT_OK && profile.steps[1] > 0)
        found = blame(&profile, (double)kt_step_excess_ns(times, step));
    if (found.name) {
        kt_prose_add(prose, ", with %s more in ", kt_show_duration(found.ns).text);
        kt_prose_add_named(prose, kt_item_kind_names[found.kind], found.name);
        if (found.calls >= OUTLYING * found.usual_calls)
            kt_prose_add(prose, " (%.0f, usually %.0f)", found.calls, found.usual_calls);
    }
    *cause = (struct kt_step_cause){found.name && found.kind == KT_ITEM_KERNEL,
                                    found.kind == KT_ITEM_OVERHEAD ? kt_overhead_cause(found.name)
                                                                   : KT_IDLE_UNKNOWN};
    kt_profile_free(&profile);
    return status;
}

static bool exceeds(const struct kt_step_times *times, const struct kt_step *step, double medians)
{
    return (double)step->total_ns >
           medians * (double)(step->total_ns - kt_step_excess_ns(times, step));
}

/* Whether the trace has all that the process did before the step. */
static bool follows_no_gap(const struct kt_trace *trace, const struct kt_step *step)
{
    const struct kt_trace_info *info = kt_trace_info(trace);
    if (info->kept_from_ns || info->cut.from_ns || info->cut.ranges)
        return false;
    size_t count;
    const struct kt_window_row *windows = kt_trace_rows(trace, KT_TABLE_WINDOWS, &count);
    for (size_t i = 0; i < count; i++) {
        const struct kt_window_row *first = &windows[i];
        if (first->row.process_id == step->process_id)
            return (!first->reason || kt_patterns_match("start\nimport", first->reason)) &&
                   (first->row.end_ns == KT_NULL || first->row.end_ns >= step->start_ns);
    }
    return false;
}

/* Returns whether it ends in an aside. */
static bool name_step(const struct kt_trace *trace, const struct kt_step_times *times,
                      const struct kt_step *step, struct kt_prose *prose)
{
    kt_prose_add(prose, "step %" PRId64, step->number);
    if (kt_step_times_of(times, step->process_id)->count < times->count)
        kt_prose_add(prose, " of %s",
                     kt_show_process(kt_trace_process(trace, step->process_id)).text);
    if (step->has_own_number || follows_no_gap(trace, step))
        return false;
    kt_prose_add(prose, ", counting only those in the %s", kt_is_cut(trace) ? "cut" : "trace");
    return true;
}

static kt_status describe(const struct kt_trace *trace, const struct kt_step_times *times,
                          const struct kt_step *step, struct kt_prose *prose,
                          struct kt_step_cause *cause)
{
    kt_prose_add(prose, "median %s, p99 %s; ", kt_show_duration((double)times->median_ns).text,
                 kt_show_duration((double)times->p99_ns).text);
    if (name_step(trace, times, step, prose))
        kt_prose_add(prose, ",");
    kt_prose_add(prose, step == &times->worst ? " is the worst at %s" : " takes %s",
                 kt_show_duration((double)step->total_ns).text);
    return exceeds(times, step, NOTABLE) ? explain(trace, times, step, prose, cause) : KT_OK;
}

static kt_status tell(const struct kt_trace *trace, const struct kt_step_times *times,
                      struct kt_step_story *out)
{
    const struct kt_step_rule *rule = times->rule;
    const struct kt_step *later = &times->worst_later;
    kt_status status = describe(trace, times, &times->worst, &out->detail, &out->cause);
    kt_prose_add(&out->overview, "%s ", kt_show_count(times->count).text);
    kt_prose_add_named(&out->overview, "steps of", rule->patterns ? rule->patterns : rule->name);
    kt_prose_add(&out->overview, ": %s.", out->detail.text);
    if (status != KT_OK || !exceeds(times, later, OUTLYING))
        return status;
    out->excess_ns = kt_step_excess_ns(times, later);
    out->all_ns = kt_step_times_of(times, later->process_id)->total_ns;
    name_step(trace, times, later, &out->subject);
    if (later->process_id == times->worst.process_id && later->range_id == times->worst.range_id)
        return KT_OK;
    out->detail = (struct kt_prose){0};
    return describe(trace, times, later, &out->detail, &out->cause);
}

kt_status kt_step_story_tell(const struct kt_trace *trace, const char *step,
                             struct kt_step_story *out)
{
    *out = (struct kt_step_story){0};
    if (!kt_trace_row_bound(trace, KT_TABLE_RANGES))
        return KT_OK;
    struct kt_step_rule rule;
    struct kt_step_times times = {0};
    kt_status status = kt_step_rule_find(trace, step, &rule);
    if (status == KT_OK)
        status = kt_step_times_collect(trace, &rule, &times);
    if (status == KT_OK && times.count > 1 && times.worst.total_ns)
        status = tell(trace, &times, out);
    kt_step_times_free(&times);
    kt_step_rule_free(&rule);
    return status;
}
