#include <string.h>

#include "analysis/extrapolation_sheet.h"
#include "analysis/task_counters.h"
#include "analysis/units.h"
#include "analysis/whole_run.h"
#include "query/dropped.h"

enum {
    SUMMARY_LINES = 6,
    MOST_INDENTS = 12
};

static const struct kt_heading headings[] = {
    {"domain", KT_STYLE_NAME},        {"name", KT_STYLE_NAME},        {"calls"},
    {"total_ns", KT_STYLE_DURATION},  {"self_ns", KT_STYLE_DURATION}, {"kernels"},
    {"device_ns", KT_STYLE_DURATION}, {"bytes", KT_STYLE_BYTES},
};

enum {
    DOMAIN_COLUMNS = 1, /* the first of the headings */
    WORK_COLUMNS = 3,   /* the last */
    MOST_COLUMNS = KT_COUNT(headings) + KT_MOST_TASK_COUNTERS + KT_MOST_ESTIMATE_COLUMNS
};

static void fill_cells(struct kt_value cells[KT_COUNT(headings)], const char *domain,
                       const char *name, const struct kt_task_totals *totals)
{
    const int64_t numbers[] = {totals->calls,        totals->total_ns,       totals->self_ns,
                               totals->work.kernels, totals->work.device_ns, totals->work.bytes};
    cells[0] = kt_text(domain);
    cells[1] = kt_text(name);
    for (size_t i = 0; i < KT_COUNT(numbers); i++)
        cells[2 + i] = kt_integer(numbers[i]);
}

/* One row for each task */

struct flat {
    const struct kt_task *tasks;
    struct kt_task_totals *totals;
};

static int compare_tasks(const void *left, const void *right, void *context)
{
    const struct flat *flat = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = KT_COMPARE(flat->totals[b].total_ns, flat->totals[a].total_ns);
    return order ? order : kt_task_compare(&flat->tasks[a], &flat->tasks[b]);
}

static kt_status print_tasks(const struct kt_task_tree *tree,
                             const struct kt_task_counters *counters,
                             struct kt_extrapolation *estimates,
                             const struct kt_view_options *options)
{
    struct flat flat = {tree->tasks.items, kt_task_tree_totals(tree)};
    uint32_t *order = calloc(tree->tasks.count, sizeof *order);
    struct kt_heading all[MOST_COLUMNS];
    struct kt_sheet *sheet = NULL;
    size_t count = 0, own = KT_COUNT(headings);
    if (flat.totals && order) {
        for (uint32_t task = !tree->folded; task < tree->tasks.count; task++)
            order[count++] = task;
        qsort_r(order, count, sizeof *order, compare_tasks, &flat);
        own += kt_task_counters_headings(counters, mempcpy(all, headings, sizeof headings));
        sheet = kt_sheet_open(options->out, options->format, all,
                              own + kt_extrapolation_headings(estimates, all + own));
    }
    for (size_t i = 0; i < count; i++) {
        struct kt_value cells[MOST_COLUMNS];
        const struct kt_task *task = &flat.tasks[order[i]];
        fill_cells(cells, task->domain, task->name, &flat.totals[order[i]]);
        kt_task_counters_cells(counters, order[i], cells + KT_COUNT(headings));
        kt_extrapolation_cells(estimates, task->domain, task->name, cells + own);
        kt_sheet_row(sheet, cells);
    }
    free(order);
    free(flat.totals);
    return kt_sheet_close(sheet);
}

/* The tree */

static char *indented_name(const struct kt_task_node *node, const char *name)
{
    char *text, depth[16] = "";
    if (node->depth - 1 > MOST_INDENTS)
        snprintf(depth, sizeof depth, "[%u] ", node->depth);
    int indent = 2 * (int)KT_MIN(node->depth - 1, (uint32_t)MOST_INDENTS);
    return asprintf(&text, "%*s%s%s", indent, "", depth, name ? name : "(no name)") < 0 ? NULL
                                                                                        : text;
}

static bool has_one_domain(const struct kt_task_tree *tree)
{
    for (size_t i = 2; i < tree->tasks.count; i++)
        if (kt_task_compare(&(struct kt_task){tree->tasks.items[i].domain},
                            &(struct kt_task){tree->tasks.items[1].domain}))
            return false;
    return true;
}

/* `shown` is NULL for the whole tree. A part of it also leaves out columns that say nothing. */
static kt_status print_tree(const struct kt_task_tree *tree,
                            const struct kt_task_counters *counters, const bool *shown, FILE *out)
{
    const struct kt_task_work *work = &tree->nodes.items->totals.work;
    size_t first = shown && has_one_domain(tree) ? DOMAIN_COLUMNS : 0, end = KT_COUNT(headings);
    if (shown && !work->kernels && !work->device_ns && !work->bytes)
        end -= WORK_COLUMNS;
    struct kt_heading titled[MOST_COLUMNS];
    for (size_t i = 0; i < KT_COUNT(headings); i++)
        titled[i] = headings[i];
    if (shown)
        titled[1].name = "range";
    size_t more = kt_task_counters_headings(counters, titled + end);
    struct kt_sheet *sheet = kt_sheet_open(out, KT_SHEET_TABLE, titled + first, end - first + more);
    bool fits = true;
    for (uint32_t at = 0; fits && (at = kt_task_tree_next(tree, at, !shown || shown[at]));) {
        if (shown && !shown[at])
            continue;
        const struct kt_task_node *node = &tree->nodes.items[at];
        const struct kt_task *task = &tree->tasks.items[node->task];
        char *name = indented_name(node, task->name);
        struct kt_value cells[MOST_COLUMNS];
        fill_cells(cells, task->domain, name, &node->totals);
        kt_task_counters_cells(counters, at, cells + end);
        kt_sheet_row(sheet, cells + first);
        fits = name;
        free(name);
    }
    kt_status status = kt_sheet_close(sheet);
    return fits ? status : kt_fail_memory();
}

/* Marks the longest nodes, each only after its parent. */
static void choose_top(const struct kt_task_tree *tree, bool *shown)
{
    const struct kt_task_node *nodes = tree->nodes.items;
    uint32_t candidates[SUMMARY_LINES + 1] = {nodes->first_child};
    shown[0] = true;
    for (size_t count = 1; count <= SUMMARY_LINES; count++) {
        uint32_t *best = candidates;
        for (uint32_t *at = candidates; at < candidates + count; at++)
            if (*at && (!*best || nodes[*at].totals.total_ns > nodes[*best].totals.total_ns))
                best = at;
        if (!*best)
            break;
        shown[*best] = true;
        candidates[count] = nodes[*best].first_child;
        *best = nodes[*best].next_sibling;
    }
}

static kt_status print_top(const struct kt_trace *trace, const struct kt_task_tree *tree,
                           const struct kt_task_counters *counters, FILE *out)
{
    size_t count = tree->nodes.count - 1;
    bool *shown = calloc(count + 1, sizeof *shown);
    if (!shown)
        return kt_fail_memory();
    choose_top(tree, shown);
    putc('\n', out);
    kt_status status = print_tree(tree, counters, shown, out);
    if (count > SUMMARY_LINES)
        fprintf(out, "... and %s%zu more: --by range\n", tree->folded ? "over " : "",
                count - SUMMARY_LINES);
    if (tree->left_open)
        fprintf(out, "Left open, so timed to the end of the %s: %s range%s.\n",
                kt_trace_info(trace)->is_snapshot ? "snapshot or process" : "process",
                kt_show_count(tree->left_open).text, kt_plural(tree->left_open));
    free(shown);
    return status;
}

static kt_status print(const struct kt_trace *trace, const struct kt_view_options *options)
{
    struct kt_task_tree tree;
    struct kt_task_counters *counters;
    bool is_tree = options->format == KT_SHEET_TABLE;
    kt_status status =
        kt_task_counters_collect(trace, !is_tree, options->verbose, &tree, &counters);
    struct kt_extrapolation estimates = {0};
    if (status == KT_OK)
        status = kt_extrapolation_collect(trace, KT_TABLE_RANGES, &estimates);
    bool is_whole = kt_trace_adds_dropped(trace);
    if (status == KT_OK && is_whole)
        status = kt_whole_run_print_ranges(trace, &tree, options);
    if (status == KT_OK && is_whole && is_tree)
        fputs("\nOnly in what is kept:\n", options->out);
    if (status == KT_OK && (is_tree || !is_whole))
        status = is_tree ? print_tree(&tree, counters, NULL, options->out)
                         : print_tasks(&tree, counters, &estimates, options);
    if (status == KT_OK)
        status = kt_extrapolation_conclude(&estimates, options->format, options->out);
    kt_extrapolation_free(&estimates);
    const char *caveat = status == KT_OK ? kt_task_counters_caveat(counters) : NULL;
    if (caveat)
        kt_warn("%s", caveat);
    if (status == KT_OK && !is_whole && !kt_trace_row_bound(trace, KT_TABLE_RANGES))
        kt_warn("no ranges: they come from the program's markers, such as NVTX or ITT");
    if (status == KT_OK && tree.folded)
        kt_warn("too many different ranges: those first seen late are counted as " KT_OTHER_TASKS
                "; --range or `kerntrace sql` shows any of them");
    kt_task_counters_free(counters);
    kt_task_tree_free(&tree);
    return status;
}

static kt_status summarize(const struct kt_trace *trace, const struct kt_view_options *options)
{
    if (!kt_trace_row_bound(trace, KT_TABLE_RANGES))
        return KT_OK;
    struct kt_task_tree tree;
    struct kt_task_counters *counters;
    kt_status status = kt_task_counters_collect(trace, false, options->verbose, &tree, &counters);
    if (status == KT_OK && tree.nodes.count > 1)
        status = print_top(trace, &tree, counters, options->out);
    kt_task_counters_free(counters);
    kt_task_tree_free(&tree);
    return status;
}

const struct kt_view kt_view_range = {"range", "time and device work by task and subtask", print,
                                      summarize, .adds_dropped = true};
