#include "analysis/findings.h"

#include <string.h>

#include "analysis/headroom.h"
#include "analysis/job.h"
#include "analysis/task_tree.h"
#include "analysis/thrashing.h"

/* docs/idle.md states these. Shares are of the active time. */
#define LEAST_SHARE 0.03
#define LEAST_SUBJECT_SHARE 0.01
#define LEAST_NS KT_MILLISECOND
#define LATE_START_NS (5 * KT_MILLISECOND)
#define NO_RANGE "(no range)"
#define FAR_KERNEL "far_from_limit"

enum {
    LEAST_REPEATS = 3,
    MOST_RANGES = 5 /* of one kind */
};

static const struct wording {
    const char *kind, *advice;
} wordings[KT_THEMES] = {
    [KT_THEME_HOST] = {"slow_host", "Shorten this host code, or run it beside device work."},
    [KT_THEME_WAIT] = {"needless_wait", "Wait less often, or queue more work before waiting."},
    [KT_THEME_LAUNCH] = {"launch_bound", "Fuse or batch the kernels, or replay them as a graph."},
    [KT_THEME_TINY_COPY] = {"tiny_copies", "Merge the copies, or keep the values on the device."},
    [KT_THEME_PAGEABLE_COPY] = {"pageable_copy", "Pin the host memory, and copy beside compute."},
    [KT_THEME_UNHIDDEN_COPY] = {"unhidden_copy", "Copy without blocking, on a queue of its own."},
    [KT_THEME_COMPILE] = {"repeated_compilation", "Build once and keep it; avoid changing shapes."},
    [KT_THEME_ALLOCATION] = {"repeated_allocation", "Reuse the buffers, or take them from a pool."},
};
static const struct wording late_start = {"late_start",
                                          "Find the event or other user that it waits for."};
static const struct wording bare_host = {"slow_host",
                                         "Shorten the host code; ranges would show which."};

struct search {
    const struct kt_trace *trace;
    const struct kt_step_story *steps;
    struct kt_findings *out;
    double least_ns, least_subject_ns;
};

static kt_status add(const struct search *search, struct kt_finding finding,
                     const struct kt_prose *detail)
{
    struct kt_findings *out = search->out;
    struct kt_finding *slot = kt_vector_push(out);
    if (!slot)
        return kt_fail_memory();
    *slot = finding;
    slot->subject = kt_intern_text(&out->texts, finding.subject);
    slot->detail = kt_intern_text(&out->texts, detail->text);
    return slot->subject && slot->detail ? KT_OK : kt_fail_memory();
}

static const char *advise(enum kt_idle_cause overhead, const char *otherwise)
{
    if (overhead == KT_IDLE_TRACER)
        return "Tracing took this time, not the program; record less.";
    return overhead == KT_IDLE_COMPILE ? "Compile and load its code before the steps." : otherwise;
}

/* The straggler */

static enum kt_idle_cause overhead_of(const struct kt_excess *excess)
{
    return excess->kind && !strcmp(excess->kind, "overhead") ? kt_overhead_cause(excess->name)
                                                             : KT_IDLE_UNKNOWN;
}

static bool explains_delay(const struct kt_excess *excess, const struct kt_idle_total *row)
{
    if (!excess->kind)
        return true;
    if (overhead_of(excess) != KT_IDLE_UNKNOWN)
        return overhead_of(excess) == KT_IDLE_COMPILE && row->theme == KT_THEME_COMPILE;
    if (!strcmp(excess->kind, "range"))
        return row->range && !strcmp(row->range, excess->name);
    if (!strcmp(excess->kind, "host"))
        return row->theme == KT_THEME_HOST;
    return strcmp(excess->kind, "kernel") != 0 && row->theme != KT_THEME_HOST;
}

/* Ranks are late at the same moments, so only the worst has a saving. It is taken out of the rows
 * that hold the same time. */
static kt_status add_straggler(const struct search *search, const struct kt_verdicts *verdicts,
                               kt_idle_rows *rows)
{
    const struct kt_verdict *worst = kt_stragglers_worst(verdicts);
    if (!worst)
        return KT_OK;
    const struct kt_process_row *process = worst->arrivals->process;
    int64_t saving_ns = (int64_t)KT_MIN(worst->arrivals->late_ns, (double)(INT64_MAX / 2)),
            left_ns = 0;
    for (size_t i = 0; i < rows->count; i++) {
        struct kt_idle_total *row = &rows->items[i];
        if (!i || row->device != row[-1].device)
            left_ns = kt_trace_uses_device(search->trace, process->row.process_id, row->device)
                          ? saving_ns
                          : 0;
        if (row->theme && explains_delay(&worst->excess, row)) {
            int64_t shared_ns = KT_MIN(left_ns, row->ns);
            row->ns -= shared_ns;
            left_ns -= shared_ns;
        }
    }
    struct kt_prose detail = {0};
    kt_stragglers_describe(verdicts, worst, &detail);
    struct kt_shown subject = kt_show_process(process);
    const char *advice =
        advise(overhead_of(&worst->excess), "Even out the ranks' work, or check its host.");
    return add(search,
               (struct kt_finding){"straggler", subject.text, advice, .saving_ns = saving_ns,
                                   .device = KT_NULL},
               &detail);
}

/* Lost time on the devices */

static kt_status add_row(const struct search *search, const struct kt_idle_total *row)
{
    const struct wording *wording = &wordings[row->theme];
    if (row->theme == KT_THEME_LAUNCH && row->ns / KT_MAX(row->gaps, 1) >= LATE_START_NS)
        wording = &late_start;
    else if (row->theme == KT_THEME_HOST && !row->range)
        wording = &bare_host;
    struct kt_prose detail = {0};
    if (row->is_summed)
        kt_prose_add(&detail, "The sum of many smaller ranges; --by idle lists them.");
    else if (row->theme < KT_THEME_TINY_COPY || row->theme > KT_THEME_UNHIDDEN_COPY)
        kt_prose_add(&detail, "Idle in %s gap%s.", kt_show_count(row->gaps).text,
                     kt_plural(row->gaps));
    else
        kt_prose_add(&detail, "No kernel runs during these copies and their calls.");
    bool is_range = row->range && strcmp(row->range, KT_OTHER_TASKS) != 0;
    return add(search,
               (struct kt_finding){wording->kind, row->range ? row->range : NO_RANGE,
                                   wording->advice, NULL, is_range, row->ns, row->device},
               &detail);
}

static bool deserves_name(const struct search *search, const struct kt_idle_total *row)
{
    return (double)row->ns >= search->least_subject_ns &&
           (!row->range || strcmp(row->range, KT_OTHER_TASKS) != 0);
}

/* Thousands of operators may each lose a little. Where those that get no name matter together, each
 * counts for the phase of the program around it. Returns whether they do. */
static bool sum_into_phases(const struct search *search, const kt_idle_rows *ranges,
                            enum kt_theme theme, struct kt_idle_totals *parts)
{
    const char *names[MOST_RANGES];
    size_t named = 0;
    double rest_ns = 0;
    for (const struct kt_idle_total *row = ranges->items; row < ranges->items + ranges->count;
         row++) {
        if (row->theme == theme && named < MOST_RANGES && deserves_name(search, row))
            names[named++] = row->range;
        else if (row->theme == theme)
            rest_ns += (double)row->ns;
    }
    if (rest_ns < search->least_ns)
        return false;
    for (struct kt_idle_total *part = parts->items; part < parts->items + parts->count; part++) {
        bool moves = part->theme == theme && part->outer;
        for (size_t i = 0; i < named; i++)
            moves &= part->range != names[i];
        part->range = moves ? part->outer : part->range;
        part->is_summed |= moves;
    }
    return true;
}

/* One device's rows of a theme. What is too small to name is summed. */
static kt_status add_theme(const struct search *search, const struct kt_idle_total *rows,
                           size_t count, enum kt_theme theme, size_t most_named)
{
    struct kt_idle_total all = {0},
                         rest = {rows->device, .theme = theme, KT_OTHER_TASKS, .is_summed = true};
    for (size_t i = 0; i < count; i++) {
        all.ns += rows[i].theme == theme ? rows[i].ns : 0;
        all.gaps += rows[i].theme == theme ? rows[i].gaps : 0;
    }
    if ((double)all.ns < search->least_ns ||
        (theme >= KT_THEME_COMPILE && all.gaps < LEAST_REPEATS))
        return KT_OK;
    kt_status status = KT_OK;
    size_t named = 0;
    for (const struct kt_idle_total *row = rows; row < rows + count && status == KT_OK; row++) {
        if (row->theme != theme)
            continue;
        if (named < most_named && deserves_name(search, row)) {
            status = add_row(search, row);
            named++;
        } else {
            rest.ns += row->ns;
            rest.gaps += row->gaps;
        }
    }
    return status == KT_OK && (double)rest.ns >= search->least_ns ? add_row(search, &rest) : status;
}

static kt_status add_device(const struct search *search, struct kt_idle_totals parts)
{
    const unsigned keys = KT_BY_DEVICE | KT_BY_THEME | KT_BY_RANGE;
    kt_idle_rows ranges = {0};
    bool has_phases[KT_THEMES] = {0};
    kt_status status = kt_idle_totals_group(&parts, keys, &ranges);
    for (int theme = KT_THEME_NONE + 1; theme < KT_THEMES; theme++)
        has_phases[theme] = sum_into_phases(search, &ranges, theme, &parts);
    kt_vector_free(&ranges);
    if (status == KT_OK)
        status = kt_idle_totals_group(&parts, keys, &ranges);
    for (int theme = KT_THEME_NONE + 1; theme < KT_THEMES && status == KT_OK; theme++)
        status = add_theme(search, ranges.items, ranges.count, theme,
                           has_phases[theme] ? 2 * MOST_RANGES : MOST_RANGES);
    kt_vector_free(&ranges);
    return status;
}

static kt_status add_devices(const struct search *search, const kt_idle_rows *rows)
{
    kt_status status = KT_OK;
    for (size_t first = 0, next = 0; first < rows->count && status == KT_OK; first = next) {
        while (next < rows->count && rows->items[next].device == rows->items[first].device)
            next++;
        status = add_device(search, (struct kt_idle_totals){rows->items + first, next - first});
    }
    return status;
}

static int compare_subjects(const struct kt_finding *a, const struct kt_finding *b)
{
    int order = strcmp(a->kind, b->kind);
    return order ? order : strcmp(a->subject, b->subject);
}

static int compare_savings(const void *left, const void *right)
{
    const struct kt_finding *a = left, *b = right;
    int order = KT_COMPARE(b->saving_ns, a->saving_ns);
    order = order ? order : compare_subjects(a, b);
    return order ? order : KT_COMPARE(a->device, b->device);
}

/* Devices work side by side, so a fix saves at most what the one that loses most does. */
static void keep_largest(struct kt_findings *findings)
{
    if (findings->count)
        qsort(findings->items, findings->count, sizeof *findings->items, compare_savings);
    size_t kept = 0;
    for (size_t i = 0; i < findings->count; i++) {
        size_t same = 0;
        while (same < kept && compare_subjects(&findings->items[same], &findings->items[i]))
            same++;
        if (same == kept)
            findings->items[kept++] = findings->items[i];
    }
    findings->count = kept;
}

/* The rest */

static kt_status add_thrashing(const struct search *search)
{
    struct kt_thrashing found;
    kt_status status = kt_thrashing_find(search->trace, &found);
    if (status != KT_OK || found.ns < search->least_ns)
        return status;
    struct kt_prose detail = {0};
    kt_prose_add(&detail, "Of %s moved on demand, %s had moved that way before.",
                 kt_show_bytes(found.all_bytes).text, kt_show_bytes(found.repeated_bytes).text);
    struct kt_shown subject = kt_show_process(found.process);
    return add(search,
               (struct kt_finding){"page_thrashing", subject.text,
                                   "Keep the pages on one side, or prefetch them.",
                                   .saving_ns = (int64_t)found.ns, .device = KT_NULL},
               &detail);
}

static kt_status add_far_kernels(const struct search *search)
{
    if (!kt_trace_row_bound(search->trace, KT_TABLE_COUNTERS))
        return KT_OK;
    struct kt_limits limits;
    kt_status status = kt_limits_collect(search->trace, &limits);
    for (size_t i = 0; i < limits.count && status == KT_OK; i++) {
        const struct kt_limit *kernel = &limits.items[i];
        struct kt_headroom found;
        if (!kernel->name || !kt_headroom_find(&limits, kernel, &found) ||
            ((double)found.saving_ns < search->least_ns && !(found.share >= LEAST_SHARE)))
            continue;
        struct kt_prose detail = {0};
        kt_headroom_describe(kernel, &detail);
        status = add(search,
                     (struct kt_finding){FAR_KERNEL, kernel->name, kt_headroom_advice(kernel),
                                         .saving_ns = found.saving_ns, .device = found.device},
                     &detail);
    }
    kt_limits_free(&limits);
    return status;
}

static kt_status add_slow_step(const struct search *search)
{
    const struct kt_findings *out = search->out;
    const struct kt_step_story *steps = search->steps;
    int64_t saving_ns = steps->excess_ns;
    /* A stretch that was saved for being slow is explained, however long its margins. */
    const struct kt_trace_info *info = kt_trace_info(search->trace);
    bool is_wanted = info->is_snapshot && info->kept_from_ns;
    if ((double)saving_ns < (is_wanted ? (double)LEAST_NS : search->least_ns))
        return KT_OK;
    double least_saving_ns = KT_MIN(search->least_subject_ns, (double)saving_ns);
    for (size_t i = 0; i < out->count && saving_ns > 0; i++)
        if (out->items[i].saving_ns != KT_NULL &&
            (!steps->cause.is_compute || out->items[i].device == KT_NULL ||
             !strcmp(out->items[i].kind, FAR_KERNEL)))
            saving_ns -= out->items[i].saving_ns;
    const char *advice =
        advise(steps->cause.overhead, "Make its extra work rarer, or do it in the background.");
    return add(
        search,
        (struct kt_finding){"slow_step", steps->subject.text, advice,
                            .saving_ns = (double)saving_ns >= least_saving_ns ? saving_ns : KT_NULL,
                            .device = KT_NULL},
        &steps->detail);
}

kt_status kt_findings_collect(const struct kt_trace *trace, const struct kt_idle_totals *idle,
                              const struct kt_verdicts *verdicts, const struct kt_step_story *steps,
                              struct kt_findings *out)
{
    *out = (struct kt_findings){0};
    double active_ns = (double)(idle->used_devices ? idle->active_ns : steps->all_ns);
    struct search search = {trace, steps, out, KT_MAX(LEAST_SHARE * active_ns, (double)LEAST_NS),
                            LEAST_SUBJECT_SHARE * active_ns};
    kt_idle_rows rows = {0};
    kt_status status = KT_OK;
    /* Under a cut by range, other work's time would pass for idle. */
    if (!kt_trace_info(trace)->cut.ranges)
        status = kt_idle_totals_group(idle, KT_BY_DEVICE | KT_BY_THEME | KT_BY_RANGE | KT_BY_OUTER,
                                      &rows);
    if (status == KT_OK)
        status = add_straggler(&search, verdicts, &rows);
    if (status == KT_OK)
        status = add_devices(&search, &rows);
    kt_vector_free(&rows);
    if (status == KT_OK)
        status = add_thrashing(&search);
    if (status == KT_OK)
        status = add_far_kernels(&search);
    if (status != KT_OK)
        return status;
    keep_largest(out);
    status = add_slow_step(&search);
    if (status == KT_OK)
        keep_largest(out);
    return status;
}

void kt_findings_free(struct kt_findings *findings)
{
    kt_vector_free(findings);
    kt_intern_free(&findings->texts);
}

kt_status kt_findings_summarize(const struct kt_findings *findings, size_t most, FILE *out)
{
    size_t count = KT_MIN(most, findings->count);
    if (count == findings->count && count)
        fputs("\nFindings, with the most that a fix could save:\n", out);
    else if (count)
        fprintf(out, "\nFindings, with the most that a fix could save (top %zu of %zu):\n", count,
                findings->count);
    kt_status status = KT_OK;
    for (size_t i = 0; i < count && status == KT_OK; i++) {
        const struct kt_finding *finding = &findings->items[i];
        struct kt_prose prose = {0};
        kt_prose_add(
            &prose, "%7s  %s",
            finding->saving_ns == KT_NULL ? "-" : kt_show_duration((double)finding->saving_ns).text,
            finding->kind);
        if (!strcmp(finding->kind, FAR_KERNEL)) {
            kt_prose_add(&prose, " for ");
            kt_prose_add_named(&prose, "kernel", finding->subject);
        } else if (finding->is_range) {
            kt_prose_add_named(&prose, " in", finding->subject);
        } else {
            kt_prose_add(&prose, finding->subject[0] == '(' ? " %s" : " (%s)", finding->subject);
        }
        kt_prose_add(&prose, ": %s", finding->advice);
        status = kt_prose_print(&prose, out);
    }
    return status;
}
