#include "analysis/extrapolation.h"

#include <string.h>

#include "analysis/task_tree.h"
#include "query/sampling.h"
#include "query/scan.h"

enum {
    MOST_ITEMS = 1 << 14 /* later names get no estimate */
};

/* One process's. */
struct pass {
    struct kt_extrapolation *run;
    const struct kt_repetitions *repetitions;
    struct kt_ancestor ancestor;
    uint64_t row;                           /* counts through all processes */
    const struct kt_repetition *repetition; /* the row's, or NULL */
    double weight;                          /* how many that one stands for */
    bool fits;
};

static double weight_of(const struct kt_repetitions *all)
{
    return all->count ? (double)all->eligible / (double)all->count : 0;
}

static void find_repetition(struct pass *pass, int64_t ns)
{
    const struct kt_repetitions *all = pass->repetitions;
    if (pass->ancestor.repetition && ns <= all->inherited.end_ns) {
        pass->repetition = pass->ancestor.repetition;
        pass->weight = weight_of(&pass->ancestor.all);
        return;
    }
    size_t begun = kt_repetitions_begun_by(all, ns);
    pass->repetition = begun && ns <= all->items[begun - 1].end_ns ? &all->items[begun - 1] : NULL;
    pass->weight = weight_of(all);
}

static void add(const struct pass *pass, struct kt_sample_sum *sum, int64_t value)
{
    double amount = (double)KT_MAX(value, 0);
    if (!pass->repetition) {
        sum->outside += amount;
        return;
    }
    sum->seen += amount;
    sum->bins[pass->repetition->group % KT_BINS] += pass->weight * amount;
}

static bool make_key(struct kt_bytes *key, const char *domain, const char *name)
{
    key->count = 0;
    return kt_bytes_append(key, domain ? domain : "", domain ? strlen(domain) + 1 : 1) &&
           kt_bytes_append(key, name ? name : "", name ? strlen(name) + 1 : 1);
}

const struct kt_sampled_item *kt_extrapolation_find(struct kt_extrapolation *run,
                                                    const char *domain, const char *name)
{
    if (!run->items.count || !make_key(&run->key, domain, name))
        return NULL;
    uint32_t number = kt_intern_find(&run->keys, run->key.items, run->key.count);
    return number == KT_NOT_INTERNED ? NULL : &run->items.items[number];
}

static struct kt_sampled_item *item_of(struct pass *pass, const char *domain, const char *name)
{
    struct kt_extrapolation *run = pass->run;
    const struct kt_sampled_item *known = kt_extrapolation_find(run, domain, name);
    if (known || run->items.count == MOST_ITEMS)
        return (struct kt_sampled_item *)known;
    pass->fits = pass->fits && kt_vector_reserve(&run->items, run->items.count + 1) &&
                 make_key(&run->key, domain, name) &&
                 kt_intern_add(&run->keys, run->key.items, run->key.count) != KT_NOT_INTERNED;
    if (!pass->fits)
        return NULL;
    const char *key = run->keys.entries.items[run->items.count].text;
    struct kt_sampled_item *item = &run->items.items[run->items.count++];
    *item = (struct kt_sampled_item){domain ? key : NULL, name ? key + strlen(key) + 1 : NULL};
    return item;
}

static int64_t bytes_of(const struct kt_row *row)
{
    return row->table == KT_TABLE_COPIES ? ((const struct kt_copy_row *)row)->bytes : KT_NULL;
}

static void add_call(const struct pass *pass, struct kt_sampled_item *item, int64_t ns,
                     int64_t bytes)
{
    if (!item)
        return;
    item->is_timed |= ns >= 0;
    add(pass, &item->sums[KT_QUANTITY_CALLS], 1);
    add(pass, &item->sums[KT_QUANTITY_TOTAL], ns);
    add(pass, &item->sums[KT_QUANTITY_BYTES], bytes);
}

static void take_named(struct pass *pass, const struct kt_row *row)
{
    const struct kt_kernel_row *kernel = (const void *)row;
    const struct kt_copy_row *copy = (const void *)row;
    int64_t ns = row->duration_ns;
    const char *name;
    if (row->table == KT_TABLE_KERNELS) {
        name = kernel->symbol;
        ns = kernel->perturbed > 0 ? KT_NULL : ns;
    } else if (row->table == KT_TABLE_COPIES) {
        name = copy->name ? copy->name : copy->direction;
    } else {
        name = ((const struct kt_call_row *)row)->name;
    }
    add_call(pass, item_of(pass, NULL, name), ns, bytes_of(row));
    add_call(pass, &pass->run->all, ns, bytes_of(row));
}

/* As in the range view, no time counts twice for one task. */
static bool is_inside_its_like(const struct kt_open_range *open)
{
    struct kt_task task = {open->range.domain, open->range.name};
    for (const struct kt_open_range *above = open->parent; above; above = above->parent)
        if (above->range.row.tid == open->range.row.tid &&
            !kt_task_compare(&task, &(struct kt_task){above->range.domain, above->range.name}))
            return true;
    return false;
}

static void take_range(struct pass *pass, const struct kt_open_range *open)
{
    struct kt_sampled_item *item = item_of(pass, open->range.domain, open->range.name);
    if (item && !pass->repetition)
        item->encloses |= open->range.row.end_ns != KT_NULL;
    add_call(pass, item, is_inside_its_like(open) ? 0 : open->total_ns, KT_NULL);
}

static void take_owned(struct pass *pass, const struct kt_row *row)
{
    for (const struct kt_open_range *open = row->owner; open; open = open->parent) {
        struct kt_sampled_item *item = item_of(pass, open->range.domain, open->range.name);
        if (!item || item->last_row == pass->row)
            continue;
        item->last_row = pass->row;
        add(pass, &item->sums[KT_QUANTITY_KERNELS], row->table == KT_TABLE_KERNELS);
        add(pass, &item->sums[KT_QUANTITY_DEVICE], row->duration_ns);
        add(pass, &item->sums[KT_QUANTITY_BYTES], bytes_of(row));
    }
}

static kt_status scan_process(const struct kt_trace *trace, int64_t process_id, struct pass *pass)
{
    bool by_range = pass->run->table == KT_TABLE_RANGES;
    struct kt_scan_options options = {KT_TABLE_BIT(pass->run->table), .process_ids = &process_id,
                                      .process_count = 1};
    if (by_range) {
        options.tables |= KT_TABLE_BIT(KT_TABLE_KERNELS) | KT_TABLE_BIT(KT_TABLE_COPIES);
        options.order = KT_ORDER_SUBMITTED;
        options.flags = KT_SCAN_OWNERS;
    }
    struct kt_scan *scan;
    kt_status status = kt_scan_open(trace, &options, &scan);
    if (status != KT_OK)
        return status;
    for (const struct kt_row *row; pass->fits && (row = kt_scan_next(scan));) {
        pass->row++;
        find_repetition(pass, row->submit_ns);
        if (!by_range)
            take_named(pass, row);
        else if (row->table != KT_TABLE_RANGES)
            take_owned(pass, row);
        else if (kt_is_host_range(row))
            take_range(pass, row->owner);
    }
    status = kt_scan_close(scan);
    return pass->fits ? status : kt_fail_memory();
}

kt_status kt_extrapolation_collect(const struct kt_trace *trace, enum kt_table_id table,
                                   struct kt_extrapolation *out)
{
    *out = (struct kt_extrapolation){table};
    kt_status status = kt_sample_describe(trace, &out->sample);
    if (!out->sample.every || out->sample.obstacle)
        return status;
    size_t count;
    const struct kt_process_row *processes = kt_trace_rows(trace, KT_TABLE_PROCESSES, &count);
    struct kt_repetitions own;
    struct pass pass = {out, &own, .fits = true};
    for (size_t i = 0; i < count && status == KT_OK; i++) {
        status = kt_trace_repetitions(trace, processes[i].row.process_id, &own);
        for (size_t j = 0; j < own.count; j++) {
            pass.weight = weight_of(&own);
            pass.repetition = &own.items[j];
            add(&pass, &out->repetitions, 1);
        }
        if (status == KT_OK)
            status = kt_ancestor_find(trace, &own, &pass.ancestor);
        if (status == KT_OK)
            status = scan_process(trace, processes[i].row.process_id, &pass);
        kt_vector_free(&own);
    }
    kt_vector_free(&pass.ancestor.all);
    return status;
}

struct kt_extrapolated kt_extrapolation_estimate(const struct kt_extrapolation *run,
                                                 const struct kt_sampled_item *item,
                                                 enum kt_quantity quantity)
{
    static const struct kt_extrapolated unknown = {KT_NULL, KT_NULL, KT_NULL};
    if (!item || run->sample.obstacle || (quantity == KT_QUANTITY_TOTAL && !item->is_timed))
        return unknown;
    /* Of a range around the repetitions, those that held no recorded one were never seen. */
    if (run->table == KT_TABLE_RANGES && quantity <= KT_QUANTITY_TOTAL &&
        (item->encloses || item->sums[KT_QUANTITY_CALLS].seen == 0))
        return unknown;
    return kt_extrapolate(&item->sums[quantity], &run->repetitions);
}

void kt_extrapolation_free(struct kt_extrapolation *run)
{
    kt_vector_free(&run->items);
    kt_vector_free(&run->key);
    kt_intern_free(&run->keys);
}
