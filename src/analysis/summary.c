/* The one-screen summary. */
#include <inttypes.h>

#include "analysis/caveats.h"
#include "analysis/extrapolation_sheet.h"
#include "analysis/findings.h"
#include "analysis/own_cost.h"
#include "analysis/totals_sheet.h"
#include "analysis/units.h"
#include "analysis/wall_time.h"
#include "analysis/whole_run.h"
#include "base/parallel.h"
#include "query/dropped.h"

enum {
    SCREEN_LINES = 40,
    MOST_FINDINGS = 3,
    MOST_DEVICE_ROWS = 8,
    DIGEST_ROWS = 3 /* what add_device_rows takes for more */
};

enum subject {
    KERNELS,
    COPIES,
    CALLS,
    SUBJECTS
};

static const enum kt_table_id subject_tables[SUBJECTS] = {KT_TABLE_KERNELS, KT_TABLE_COPIES,
                                                          KT_TABLE_API_CALLS};

/* Text that is made before its turn, so that the tables can take the lines that it leaves. */
struct part {
    char *text;
    size_t size;
};

struct summary {
    const struct kt_trace *trace;
    const struct kt_view_options *options;
    struct kt_wall_time wall;
    struct kt_idle_totals idle;
    struct kt_arrivals *arrivals;
    struct kt_verdicts *verdicts;
    struct kt_step_story steps;
    struct kt_findings findings;
    struct part closing;
    struct kt_totals totals[SUBJECTS];
    size_t unused_devices;
    size_t device_rows, finding_rows, rows[SUBJECTS];
};

static void print_counts(FILE *out, const char *lead, const int64_t counts[SUBJECTS])
{
    static const char *const nouns[SUBJECTS][2] = {
        {"kernels", "kernel"}, {"copies", "copy"}, {"calls", "call"}};
    for (int i = 0; i < SUBJECTS; i++) {
        if (!counts[i])
            continue;
        fprintf(out, "%s%s %s", lead, kt_show_count(counts[i]).text, nouns[i][counts[i] == 1]);
        lead = ", ";
    }
}

static void print_overview(const struct summary *summary, size_t processes, FILE *out)
{
    int width = fprintf(out, "%s%s of wall time in %s process%s",
                        kt_is_cut(summary->trace) ? "Cut to " : "",
                        kt_show_duration((double)summary->wall.total_ns).text,
                        kt_show_count((int64_t)processes).text, processes == 1 ? "" : "es");
    int64_t counts[SUBJECTS];
    for (int i = 0; i < SUBJECTS; i++) {
        counts[i] = summary->totals[i].calls;
        if (counts[i])
            width += snprintf(NULL, 0, ", %s kernels", kt_show_count(counts[i]).text);
    }
    const char *lead = (size_t)width < kt_sheet_width(out) ? ": " : ":\n";
    print_counts(out,
                 kt_trace_adds_dropped(summary->trace) ? ".\nRecorded in the whole run: " : lead,
                 counts);
    fputs(".\n", out);
}

static kt_status print_opening(const struct summary *summary, FILE *out)
{
    const char *missed;
    kt_status status = kt_print_completeness(summary->trace, out);
    if (status == KT_OK)
        status = kt_print_kept(summary->trace, out);
    if (status == KT_OK)
        status = kt_find_missed_cut(summary->trace, &missed);
    if (status != KT_OK)
        return status;
    size_t processes;
    kt_trace_rows(summary->trace, KT_TABLE_PROCESSES, &processes);
    if (processes)
        print_overview(summary, processes, out);
    kt_print_filter(summary->trace, out);
    bool was_off = !summary->wall.total_ns && !kt_is_cut(summary->trace);
    if (missed)
        fprintf(out, "%s\n", missed);
    else if (!processes)
        fputs("It is empty: no process was seen to use a device or a marker.\n"
              "If one should have, 'kerntrace doctor' says what can be traced here.\n",
              out);
    else if (was_off && kt_trace_info(summary->trace)->kept_from_ns)
        fputs("Recording was off in the part of the run that is kept.\n", out);
    else if (was_off)
        fputs("Recording was never on: a pause, --delay, --duration or --range left out all of the "
              "run.\n",
              out);
    status = kt_extrapolation_summarize(summary->trace, out);
    return status == KT_OK ? kt_own_cost_summarize(summary->trace, out) : status;
}

static void print_untimed(const struct kt_totals totals[SUBJECTS], FILE *out)
{
    int64_t unfinished[SUBJECTS], perturbed = totals[KERNELS].perturbed;
    for (int i = 0; i < SUBJECTS; i++)
        unfinished[i] = totals[i].unfinished;
    bool any = unfinished[KERNELS] || unfinished[COPIES] || unfinished[CALLS];
    if (any || perturbed)
        putc('\n', out);
    print_counts(out, "Unfinished, so counted but not timed: ", unfinished);
    if (any)
        fputs(".\n", out);
    if (perturbed)
        fprintf(out, "Perturbed by measurement, so counted but not timed: %s kernel%s.\n",
                kt_show_count(perturbed).text, kt_plural(perturbed));
}

static kt_status print_idle(const struct summary *summary, FILE *out)
{
    return kt_idle_totals_summarize(&summary->idle, out);
}

static kt_status print_closing(const struct summary *summary, FILE *out)
{
    print_untimed(summary->totals, out);
    struct kt_view_options options = {out,
                                      KT_SHEET_TABLE,
                                      summary->options->step,
                                      summary->arrivals,
                                      summary->verdicts,
                                      summary->options->verbose};
    kt_status status = KT_OK;
    for (size_t i = 0; kt_views[i] && status == KT_OK; i++)
        if (kt_views[i]->summarize)
            status = kt_views[i]->summarize(summary->trace, &options);
    return status;
}

static kt_status print_findings(const struct summary *summary, FILE *out)
{
    kt_status status = kt_prose_print(&summary->steps.overview, out);
    return status == KT_OK ? kt_findings_summarize(&summary->findings, summary->finding_rows, out)
                           : status;
}

static kt_status make_part(const struct summary *summary,
                           kt_status (*print)(const struct summary *, FILE *), struct part *part)
{
    FILE *out = open_memstream(&part->text, &part->size);
    if (!out)
        return kt_fail_memory();
    kt_sheet_stand_in(out, summary->options->out);
    kt_status status = print(summary, out);
    kt_sheet_stand_in(NULL, NULL);
    return fclose(out) == 0 ? status : kt_fail_memory();
}

static size_t count_lines(const struct part *part)
{
    size_t lines = 0;
    for (size_t i = 0; i < part->size; i++)
        lines += part->text[i] == '\n';
    return lines;
}

static int compare_idle(const void *left, const void *right)
{
    const struct kt_device_time *a = left, *b = right;
    int order = KT_COMPARE(b->ns[KT_TIME_IDLE], a->ns[KT_TIME_IDLE]);
    return order ? order : KT_COMPARE(a->device->row.device, b->device->row.device);
}

/* A program may know of many devices and work on one. */
static void drop_unused_devices(struct summary *summary)
{
    struct kt_wall_time *wall = &summary->wall;
    size_t used = 0;
    for (size_t i = 0; i < wall->devices.count; i++)
        if (wall->devices.items[i].ns[KT_TIME_IDLE] < wall->total_ns)
            wall->devices.items[used++] = wall->devices.items[i];
    if (used || !wall->total_ns) {
        summary->unused_devices = used ? wall->devices.count - used : 0;
        wall->devices.count = used;
    }
}

static struct kt_device_time mean_device(const struct kt_wall_time *wall)
{
    struct kt_device_time mean = {0};
    __int128 sums[KT_TIME_CATEGORIES] = {0}, hidden = 0, count = KT_MAX(wall->devices.count, 1);
    for (size_t i = 0; i < wall->devices.count; i++) {
        hidden += wall->devices.items[i].hidden_ns;
        for (int category = 0; category < KT_TIME_CATEGORIES; category++)
            sums[category] += wall->devices.items[i].ns[category];
    }
    for (int category = 0; category < KT_TIME_CATEGORIES; category++)
        mean.ns[category] = (int64_t)(sums[category] / count);
    mean.hidden_ns = (int64_t)(hidden / count);
    return mean;
}

static int64_t communication_ns(const struct kt_device_time *time)
{
    return time->hidden_ns + time->ns[KT_TIME_COMMUNICATION];
}

/* Every table gets its least rows; the lines that are left go round, one at a time. Returns
 * how many lines there are then. */
static size_t share_lines(struct summary *summary, size_t taken)
{
    struct kt_device_time mean = mean_device(&summary->wall);
    const struct kt_totals *totals = summary->totals;
    size_t devices = summary->wall.devices.count;
    struct {
        size_t *rows, available, least, most;
    } tables[] = {
        {&summary->device_rows, devices, DIGEST_ROWS,
         devices > MOST_DEVICE_ROWS ? DIGEST_ROWS : devices},
        {&summary->rows[KERNELS], totals[KERNELS].count, 3, 10},
        {&summary->rows[COPIES], totals[COPIES].count, 1, 4},
        {&summary->rows[CALLS], totals[CALLS].count, 1, 5},
    };
    taken += (communication_ns(&mean) > 0) + (summary->unused_devices > 0);
    for (size_t i = 0; i < KT_COUNT(tables); i++) {
        *tables[i].rows = KT_MIN(tables[i].available, tables[i].least);
        taken += tables[i].available ? 2 + *tables[i].rows : 0;
    }
    for (size_t before = 0; before != taken;) {
        before = taken;
        for (size_t i = 0; i < KT_COUNT(tables) && taken < SCREEN_LINES; i++) {
            bool grows = *tables[i].rows < KT_MIN(tables[i].available, tables[i].most);
            *tables[i].rows += grows;
            taken += grows;
        }
    }
    return taken;
}

static void add_device_row(struct kt_sheet *sheet, const struct kt_device_time *time,
                           const char *remark)
{
    char label[256];
    if (time->device)
        snprintf(label, sizeof label, "%" PRId64 ": %s%s", time->device->row.device,
                 time->device->name ? time->device->name : "unnamed", remark);
    struct kt_value cells[KT_TIME_CATEGORIES + 1];
    double percent[KT_TIME_CATEGORIES];
    kt_round_shares(time->ns, percent);
    for (int i = 0; i < KT_TIME_CATEGORIES; i++)
        cells[i] = kt_real(percent[i]);
    cells[KT_TIME_CATEGORIES] = kt_text(time->device ? label : remark);
    kt_sheet_row(sheet, cells);
}

/* Too many to list are shown by their mean and their extremes. */
static void add_device_rows(struct kt_sheet *sheet, struct summary *summary,
                            const struct kt_device_time *mean)
{
    struct kt_device_time *devices = summary->wall.devices.items;
    size_t count = summary->wall.devices.count;
    if (count <= summary->device_rows) {
        for (size_t i = 0; i < count; i++)
            add_device_row(sheet, &devices[i], "");
        return;
    }
    char label[64];
    snprintf(label, sizeof label, "mean of %s devices", kt_show_count((int64_t)count).text);
    qsort(devices, count, sizeof *devices, compare_idle);
    add_device_row(sheet, mean, label);
    add_device_row(sheet, &devices[0], " (most idle)");
    add_device_row(sheet, &devices[count - 1], " (least idle)");
}

static kt_status print_devices(struct summary *summary, FILE *out)
{
    struct kt_heading headings[] = {[KT_TIME_CATEGORIES] = {"device", KT_STYLE_NAME}};
    for (int i = 0; i < KT_TIME_CATEGORIES; i++)
        headings[i] = (struct kt_heading){kt_time_category_names[i], KT_STYLE_PERCENT};
    struct kt_device_time mean = mean_device(&summary->wall);
    putc('\n', out);
    struct kt_sheet *sheet = kt_sheet_open(out, KT_SHEET_TABLE, headings, KT_COUNT(headings));
    add_device_rows(sheet, summary, &mean);
    kt_status status = kt_sheet_close(sheet);
    int64_t unused = (int64_t)summary->unused_devices;
    if (unused)
        fprintf(out, "%s more device%s did no work.\n", kt_show_count(unused).text,
                kt_plural(unused));
    double communication = (double)communication_ns(&mean);
    if (communication > 0)
        fprintf(out, "Compute hides %s of the communication, which takes %s%s.\n",
                kt_show_percent(100 * (double)mean.hidden_ns / communication).text,
                kt_show_duration(communication).text,
                summary->wall.devices.count > 1 ? " a device" : "");
    return status;
}

static kt_status print_tables(struct summary *summary, const char *idle, FILE *out)
{
    kt_status status = summary->device_rows ? print_devices(summary, out) : KT_OK;
    fputs(idle, out);
    for (int i = 0; i < SUBJECTS && status == KT_OK; i++) {
        if (!summary->rows[i])
            continue;
        putc('\n', out);
        status = kt_totals_print_top(&summary->totals[i], subject_tables[i], summary->rows[i], out);
    }
    return status;
}

/* What does not fit goes: all findings but one, and then the tables of calls and of copies. */
static kt_status fit_findings(struct summary *summary, size_t taken, struct part *findings)
{
    kt_status status = kt_findings_collect(summary->trace, &summary->idle, summary->verdicts,
                                           &summary->steps, &summary->findings);
    size_t lines = SIZE_MAX;
    for (size_t rows = MOST_FINDINGS; status == KT_OK && rows && lines > SCREEN_LINES; rows--) {
        free(findings->text);
        *findings = (struct part){0};
        summary->finding_rows = rows;
        status = make_part(summary, print_findings, findings);
        lines = share_lines(summary, taken + count_lines(findings));
    }
    for (int i = CALLS; i > KERNELS && lines > SCREEN_LINES; i--) {
        lines -= summary->rows[i] ? 2 + summary->rows[i] : 0;
        summary->rows[i] = 0;
    }
    return status;
}

static kt_status print_all(struct summary *summary, FILE *out)
{
    struct part opening = {0}, idle = {0}, findings = {0};
    kt_status status = make_part(summary, print_opening, &opening);
    if (status == KT_OK)
        status = make_part(summary, print_idle, &idle);
    if (status == KT_OK) {
        drop_unused_devices(summary);
        size_t taken = count_lines(&opening) + count_lines(&idle) + count_lines(&summary->closing);
        status = fit_findings(summary, taken, &findings);
    }
    if (status == KT_OK) {
        fputs(opening.text, out);
        status = print_tables(summary, idle.text, out);
        fputs(summary->closing.text, out);
        fputs(findings.text, out);
    }
    free(opening.text);
    free(idle.text);
    free(findings.text);
    return status;
}

enum pass {
    IDLE_PASS,
    TOTALS_PASS,
    STEPS_PASS,
    PASSES
};

static kt_status run_pass(void *context, size_t pass, size_t worker)
{
    struct summary *summary = context;
    const struct kt_trace *trace = summary->trace;
    if (pass == IDLE_PASS)
        return kt_idle_totals_collect(trace, false, &summary->wall, &summary->idle);
    if (pass == STEPS_PASS)
        return kt_step_story_tell(trace, summary->options->step, &summary->steps);
    kt_status status = kt_totals_collect(trace, subject_tables, SUBJECTS, summary->totals);
    return status == KT_OK ? make_part(summary, print_closing, &summary->closing) : status;
}

/* Each pass reads the processes in parallel. Where they are too few to use the cores, the passes
 * run side by side. */
static kt_status collect(struct summary *summary)
{
    size_t processes;
    kt_trace_rows(summary->trace, KT_TABLE_PROCESSES, &processes);
    if (2 * processes <= kt_parallel_workers())
        return kt_parallel_for(PASSES, run_pass, summary);
    kt_status status = KT_OK;
    for (size_t pass = 0; pass < PASSES && status == KT_OK; pass++)
        status = run_pass(summary, pass, 0);
    return status;
}

kt_status kt_summary_print(const struct kt_trace *trace, const struct kt_view_options *options)
{
    struct kt_arrivals arrivals = {0};
    struct kt_verdicts verdicts = {0};
    struct summary summary = {trace, options, .arrivals = &arrivals, .verdicts = &verdicts};
    kt_status status = collect(&summary);
    if (status == KT_OK)
        status = print_all(&summary, options->out);
    free(summary.closing.text);
    kt_wall_time_free(&summary.wall);
    kt_idle_totals_free(&summary.idle);
    kt_findings_free(&summary.findings);
    kt_verdicts_free(&verdicts);
    kt_arrivals_free(&arrivals);
    for (int i = 0; i < SUBJECTS; i++)
        kt_totals_free(&summary.totals[i]);
    return status;
}
