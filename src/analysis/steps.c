#include "analysis/steps.h"

#include <pthread.h>
#include <string.h>

#include "analysis/lineage.h"
#include "analysis/tasks.h"
#include "base/parallel.h"
#include "base/sorter.h"
#include "base/text.h"

#define PROFILER_STEP "ProfilerStep"
#define NO_STEP UINT64_MAX

enum {
    SORTER_BYTES = 4 << 20,
    TRIVIAL_PARTS = 100 /* a range with less than one such part of time and of kernels is no step */
};

/* The rule */

/* PyTorch's own, which repeat in a program that has no steps at all. */
static bool is_operator(const struct kt_task *task)
{
    return !strcmp(task->domain, "cpu_op") || !strncmp(task->name, "aten::", 6);
}

static struct kt_task_totals outermost_totals(const struct kt_task_tree *tree)
{
    struct kt_task_totals all = {0};
    for (uint32_t at = 0; (at = kt_task_tree_next(tree, at, !at));) {
        kt_accumulate(&all.total_ns, tree->nodes.items[at].outermost_ns);
        kt_accumulate(&all.work.kernels, tree->nodes.items[at].totals.work.kernels);
    }
    return all;
}

static bool is_brief(const struct kt_task_totals *task, const struct kt_task_totals *all)
{
    return task->total_ns < all->total_ns / TRIVIAL_PARTS;
}

/* Never, in a tree without work. */
static bool is_trivial(const struct kt_task_totals *task, const struct kt_task_totals *all)
{
    return is_brief(task, all) &&
           (double)task->work.kernels * TRIVIAL_PARTS < (double)all->work.kernels;
}

/* Of the tasks that repeat inside no other that does, the main thread's, and then the longest. */
static kt_status find_repeating(const struct kt_task_tree *tree, const struct kt_task **found,
                                bool *may_be_trivial)
{
    struct kt_task_totals *whole = kt_task_tree_totals(tree), all = outermost_totals(tree);
    int64_t *totals = calloc(tree->tasks.count + 1, sizeof *totals), longest = 0;
    if (!totals || !whole) {
        free(totals);
        free(whole);
        return kt_fail_memory();
    }
    bool enter = true;
    for (uint32_t at = 0; (at = kt_task_tree_next(tree, at, enter));) {
        const struct kt_task_node *node = &tree->nodes.items[at];
        const struct kt_task *task = &tree->tasks.items[node->task];
        enter = !task->repeats || !task->name || !task->domain || is_operator(task) ||
                is_trivial(&whole[node->task], &all);
        if (enter)
            continue;
        kt_accumulate(&totals[node->task], node->outermost_ns);
        int order = *found ? KT_COMPARE(task->on_main_thread, (*found)->on_main_thread) : 1;
        if (order > 0 || (!order && totals[node->task] > longest)) {
            *found = task;
            *may_be_trivial = is_brief(&whole[node->task], &all);
            longest = totals[node->task];
        }
    }
    free(totals);
    free(whole);
    return KT_OK;
}

static kt_status choose_task(const struct kt_task_tree *tree, struct kt_step_rule *rule,
                             bool *may_be_trivial)
{
    for (size_t i = 0; i < tree->tasks.count; i++) {
        if (tree->tasks.items[i].name && !strcmp(tree->tasks.items[i].name, PROFILER_STEP)) {
            rule->name = strdup(PROFILER_STEP);
            return rule->name ? KT_OK : kt_fail_memory();
        }
    }
    const struct kt_task *task = NULL;
    kt_status status = find_repeating(tree, &task, may_be_trivial);
    if (!task)
        return status;
    rule->name = strdup(task->name);
    rule->domain = strdup(task->domain);
    return rule->name && rule->domain ? KT_OK : kt_fail_memory();
}

static kt_status find_rule(const struct kt_trace *trace, bool with_work, struct kt_step_rule *rule,
                           bool *may_be_trivial)
{
    struct kt_task_tree tree;
    kt_status status = kt_tasks_collect(trace, with_work, &tree);
    if (status == KT_OK)
        status = choose_task(&tree, rule, may_be_trivial);
    kt_task_tree_free(&tree);
    return status;
}

kt_status kt_step_rule_find(const struct kt_trace *trace, const char *patterns,
                            struct kt_step_rule *rule)
{
    *rule = (struct kt_step_rule){patterns};
    if (patterns)
        return KT_OK;
    /* Reading the work is slow, and seldom matters. */
    bool may_be_trivial = false;
    kt_status status = find_rule(trace, false, rule, &may_be_trivial);
    if (status == KT_OK && may_be_trivial) {
        kt_step_rule_free(rule);
        status = find_rule(trace, true, rule, &may_be_trivial);
    }
    if (status != KT_OK)
        kt_step_rule_free(rule);
    return status;
}

void kt_step_rule_free(struct kt_step_rule *rule)
{
    free(rule->name);
    free(rule->domain);
    rule->name = rule->domain = NULL;
    rule->patterns = NULL;
}

bool kt_step_rule_starts_step(const struct kt_step_rule *rule, const struct kt_open_range *range,
                              bool in_step)
{
    const struct kt_range_row *row = &range->range;
    if (!row->name || (in_step && !range->is_span))
        return false;
    if (rule->patterns)
        return kt_patterns_match(rule->patterns, row->name) ||
               (row->raw_name != row->name && kt_patterns_match(rule->patterns, row->raw_name));
    return rule->name && !strcmp(rule->name, row->name) &&
           (!rule->domain || (row->domain && !strcmp(rule->domain, row->domain)));
}

/* The steps */

struct work {
    int64_t step_id, start_ns, end_ns, kernels;
};

struct listing {
    const struct kt_trace *trace;
    const struct kt_step_rule *rule;
    const struct kt_process_row *processes;
    pthread_mutex_t lock; /* guards `steps` */
    struct kt_sorter *steps;
};

/* One process's. Work is sorted, since it need not start in the order of its submission. */
struct gathering {
    const struct kt_process_row *process;
    int64_t last_ns;
    struct kt_lineage lineage;
    struct kt_sorter *steps, *work;
    int64_t kept_from_ns;
};

static int compare_work(const void *left, const void *right)
{
    const struct work *a = left, *b = right;
    int order = KT_COMPARE(a->step_id, b->step_id);
    return order ? order : KT_COMPARE(a->start_ns, b->start_ns);
}

static int compare_steps(const void *left, const void *right)
{
    const struct kt_step *a = left, *b = right;
    int order = KT_COMPARE(a->rank, b->rank);
    if (!order)
        order = KT_COMPARE(a->process_id, b->process_id);
    return order ? order : KT_COMPARE(a->range_id, b->range_id);
}

static uint64_t derive_step(void *context, const struct kt_open_range *range, uint64_t inherited)
{
    const struct listing *listing = context;
    bool in_step = inherited && inherited != NO_STEP;
    if (kt_step_rule_starts_step(listing->rule, range, in_step))
        return (uint64_t)range->range.row.range_id;
    return in_step ? inherited : NO_STEP;
}

int64_t kt_step_own_number(const struct kt_range_row *range)
{
    static const char prefix[] = PROFILER_STEP "#";
    if (strcmp(range->name, PROFILER_STEP) != 0 ||
        strncmp(range->raw_name, prefix, sizeof prefix - 1) != 0)
        return KT_NULL;
    return strtoll(range->raw_name + sizeof prefix - 1, NULL, 10);
}

static kt_status take_row(struct gathering *gathering, const struct kt_row *row)
{
    if (!row->owner || (row->table == KT_TABLE_RANGES && !kt_is_host_range(row)))
        return KT_OK;
    uint64_t id = kt_lineage_value(&gathering->lineage, row->owner);
    if (!id || id == NO_STEP)
        return id ? KT_OK : kt_fail_memory();
    if (row->table != KT_TABLE_RANGES) {
        struct work work = {(int64_t)id, row->start_ns,
                            row->end_ns == KT_NULL ? gathering->last_ns : row->end_ns,
                            row->table == KT_TABLE_KERNELS};
        return kt_sorter_add(gathering->work, &work);
    }
    /* One that began among dropped data has lost some of its work. */
    if (row->range_id != (int64_t)id || row->start_ns < gathering->kept_from_ns)
        return KT_OK;
    struct kt_step step = {.process_id = row->process_id,
                           .rank = gathering->process->rank,
                           .range_id = row->range_id,
                           .number = kt_step_own_number(&row->owner->range),
                           .start_ns = row->start_ns,
                           .total_ns = row->owner->total_ns,
                           .finished = row->end_ns != KT_NULL};
    return kt_sorter_add(gathering->steps, &step);
}

static kt_status gather(const struct kt_trace *trace, struct gathering *gathering)
{
    struct kt_scan_options options = {KT_TABLE_BIT(KT_TABLE_RANGES) |
                                          KT_TABLE_BIT(KT_TABLE_KERNELS) |
                                          KT_TABLE_BIT(KT_TABLE_COPIES),
                                      KT_ORDER_SUBMITTED, KT_SCAN_OWNERS | KT_SCAN_WITHOUT_IDS,
                                      &gathering->process->row.process_id, 1};
    gathering->kept_from_ns = kt_trace_info(trace)->kept_from_ns;
    struct kt_scan *scan;
    kt_status status = kt_scan_open(trace, &options, &scan);
    for (const struct kt_row *row; status == KT_OK && (row = kt_scan_next(scan));)
        status = take_row(gathering, row);
    kt_status scanned = kt_scan_close(scan);
    return status != KT_OK ? status : scanned;
}

/* Takes the step's work from `work` on, and returns the first that is a later step's. */
static const struct work *add_work(struct kt_step *step, const struct work *work,
                                   struct kt_sorter *rest)
{
    int64_t covered_ns = 0;
    for (; work && work->step_id <= step->range_id; work = kt_sorter_next(rest)) {
        if (work->step_id < step->range_id)
            continue; /* of a step that the cut removed */
        step->kernels += work->kernels;
        int64_t start_ns = KT_MAX(work->start_ns, covered_ns);
        if (work->start_ns != KT_NULL && work->end_ns > start_ns) {
            step->busy_ns += work->end_ns - start_ns;
            covered_ns = work->end_ns;
        }
    }
    return work;
}

static kt_status join(struct listing *listing, struct gathering *gathering)
{
    const struct work *work = kt_sorter_next(gathering->work);
    kt_status status = KT_OK;
    int64_t count = 0;
    for (const struct kt_step *next;
         status == KT_OK && (next = kt_sorter_next(gathering->steps));) {
        struct kt_step step = *next;
        step.has_own_number = step.number != KT_NULL;
        if (!step.has_own_number)
            step.number = count;
        count++;
        work = add_work(&step, work, gathering->work);
        pthread_mutex_lock(&listing->lock);
        status = kt_sorter_add(listing->steps, &step);
        pthread_mutex_unlock(&listing->lock);
    }
    return status;
}

static kt_status close_sorter(struct kt_sorter *sorter, kt_status status)
{
    kt_status sorted = kt_sorter_close(sorter);
    return status != KT_OK ? status : sorted;
}

static kt_status list_process(void *context, size_t index, size_t worker)
{
    struct listing *listing = context;
    const struct kt_process_row *process = &listing->processes[index];
    if (!kt_trace_has_ranges(listing->trace, process->row.process_id))
        return KT_OK;
    struct gathering gathering = {
        process,
        kt_trace_last_ns(listing->trace, process->row.process_id),
        {derive_step, listing},
        kt_sorter_create(sizeof(struct kt_step), compare_steps, SORTER_BYTES),
        kt_sorter_create(sizeof(struct work), compare_work, SORTER_BYTES),
    };
    kt_status status =
        gathering.steps && gathering.work ? gather(listing->trace, &gathering) : kt_fail_memory();
    if (status == KT_OK)
        status = join(listing, &gathering);
    kt_vector_free(&gathering.lineage.chain);
    return close_sorter(gathering.work, close_sorter(gathering.steps, status));
}

kt_status kt_steps_visit(const struct kt_trace *trace, const struct kt_step_rule *rule,
                         void (*visit)(void *context, const struct kt_step *step), void *context)
{
    if (!rule->name && !rule->patterns)
        return KT_OK;
    size_t count;
    struct listing listing = {
        trace, rule, kt_trace_rows(trace, KT_TABLE_PROCESSES, &count), PTHREAD_MUTEX_INITIALIZER,
        kt_sorter_create(sizeof(struct kt_step), compare_steps, SORTER_BYTES)};
    kt_status status =
        listing.steps ? kt_parallel_for(count, list_process, &listing) : kt_fail_memory();
    for (const struct kt_step *step; status == KT_OK && (step = kt_sorter_next(listing.steps));)
        visit(context, step);
    return close_sorter(listing.steps, status);
}
