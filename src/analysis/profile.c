#include "analysis/profile.h"

#include <string.h>

#include "analysis/idle.h"
#include "analysis/lineage.h"
#include "analysis/task_tree.h"
#include "base/parallel.h"

enum {
    /* A range's lineage is OUTSIDE, or these flags above its step's batch. */
    OUTSIDE = 1 << 8 | KT_NO_BATCH,
    IN_STEP = 1 << 9,
    IS_WHOLE_STEP = 1 << 10,
    BATCH_MASK = 0xff,
    MOST_RANGE_BYTES = 32 << 20, /* of all workers */
    MOST_DURATIONS = 1 << 20
};

const char *const kt_item_kind_names[KT_ITEM_KINDS] = {"kernel", "copy",  "overhead",
                                                       "call",   "range", "idle"};

struct job;

/* One worker's. */
struct part {
    const struct job *job;
    struct kt_profile profile;
    struct kt_map
        numbers[KT_ITEM_KINDS]; /* from a lasting name's address to one more than its number */
    struct kt_lineage lineage;
    size_t range_bytes;
    struct kt_map callers; /* in a contrast: the threads that have made a call */
};

struct job {
    const struct kt_trace *trace;
    const struct kt_step_times *times;
    const struct kt_step *contrasted;
    const struct kt_process_row *processes;
    struct part *parts;
    size_t workers;
};

static struct kt_item *find_item(struct kt_profile *profile, enum kt_item_kind kind,
                                 const char *name)
{
    uint32_t number = kt_intern_add(&profile->names[kind], name, strlen(name));
    if (number == KT_NOT_INTERNED || !kt_vector_reserve(&profile->items[kind], number + (size_t)1))
        return NULL;
    if (number == profile->items[kind].count)
        profile->items[kind].items[profile->items[kind].count++] = (struct kt_item){0};
    return &profile->items[kind].items[number];
}

static struct kt_item *find_lasting(struct part *part, enum kt_item_kind kind, const char *name)
{
    uint64_t known = kt_map_get(&part->numbers[kind], (uintptr_t)name);
    if (known)
        return &part->profile.items[kind].items[known - 1];
    struct kt_item *item = find_item(&part->profile, kind, name ? name : "");
    return item && kt_map_put(&part->numbers[kind], (uintptr_t)name,
                              (uint64_t)(item - part->profile.items[kind].items) + 1)
               ? item
               : NULL;
}

static struct kt_item *find_range(struct part *part, const char *name)
{
    size_t size = strlen(name);
    uint32_t number = kt_intern_find(&part->profile.names[KT_ITEM_RANGE], name, size);
    if (number != KT_NOT_INTERNED)
        return &part->profile.items[KT_ITEM_RANGE].items[number];
    bool fits = part->range_bytes < MOST_RANGE_BYTES / part->job->workers;
    part->range_bytes += size + 2 * sizeof(struct kt_item);
    return find_item(&part->profile, KT_ITEM_RANGE, fits ? name : KT_OTHER_TASKS);
}

static uint64_t derive(void *context, const struct kt_open_range *range, uint64_t inherited)
{
    const struct job *job = context;
    const struct kt_row *row = &range->range.row;
    if (!job->times->count ||
        !kt_step_rule_starts_step(job->times->rule, range, inherited & IN_STEP))
        return inherited ? inherited & ~(uint64_t)IS_WHOLE_STEP : OUTSIDE;
    const struct kt_process_steps *steps = kt_step_times_of(job->times, row->process_id);
    if (!kt_is_whole_step(steps, row->range_id))
        return IN_STEP | KT_NO_BATCH;
    int batch = kt_step_batch(steps, row->range_id);
    if (job->contrasted && row->range_id == job->contrasted->range_id)
        batch = 0;
    else if (job->contrasted && batch != KT_NO_BATCH)
        batch = 1;
    return IN_STEP | IS_WHOLE_STEP | (uint64_t)batch;
}

static uint64_t lineage_of(struct part *part, const struct kt_open_range *range)
{
    return range ? kt_lineage_value(&part->lineage, range) : OUTSIDE;
}

static bool take_step(struct part *part, const struct kt_row *step, size_t batch)
{
    part->profile.steps[batch]++;
    uint64_t stride = (uint64_t)part->job->times->count / MOST_DURATIONS + 1;
    if (kt_hash((int64_t[]){step->process_id, step->range_id}, 2 * sizeof(int64_t)) % stride)
        return true;
    int64_t *duration = kt_vector_push(&part->profile.durations[batch]);
    if (duration)
        *duration = step->duration_ns;
    return duration;
}

static bool take_range(struct part *part, const struct kt_open_range *range, size_t batch)
{
    const char *name = range->range.name, *outer = range->parent ? range->parent->range.name : NULL;
    struct kt_item *item = find_range(part, name ? name : "");
    if (!item)
        return false;
    item->batches[batch].calls++;
    item->batches[batch].self_ns += (double)range->self_ns;
    if (!name || !outer || range->is_span || range->range.inferred || strcmp(name, outer) != 0)
        item->batches[batch].ns += (double)range->total_ns;
    return true;
}

static struct kt_item *find_work(struct part *part, const struct kt_row *row)
{
    if (row->table == KT_TABLE_KERNELS)
        return find_lasting(part, KT_ITEM_KERNEL, ((const struct kt_kernel_row *)row)->name);
    if (row->table == KT_TABLE_API_CALLS)
        return find_lasting(part, KT_ITEM_CALL, ((const struct kt_call_row *)row)->name);
    if (row->table == KT_TABLE_COLLECTIVES)
        return find_lasting(part, KT_ITEM_CALL, ((const struct kt_collective_row *)row)->name);
    if (row->table == KT_TABLE_OVERHEADS)
        return find_lasting(part, KT_ITEM_OVERHEAD, ((const struct kt_overhead_row *)row)->kind);
    const struct kt_copy_row *copy = (const void *)row;
    return find_lasting(part, KT_ITEM_COPY, copy->name ? copy->name : copy->direction);
}

/* A collective on the host is a call, and one on a device is already among the kernels. */
static bool is_counted(const struct kt_row *row)
{
    if (row->table == KT_TABLE_RANGES)
        return kt_is_host_range(row);
    if (row->table == KT_TABLE_KERNELS && ((const struct kt_kernel_row *)row)->perturbed > 0)
        return false;
    if (row->table == KT_TABLE_OVERHEADS &&
        kt_overhead_cause(((const struct kt_overhead_row *)row)->kind) == KT_IDLE_UNKNOWN)
        return false;
    return row->duration_ns >= 0 && (row->table != KT_TABLE_COLLECTIVES || row->device == KT_NULL);
}

/* One on a runtime's own thread holds nothing up. */
static bool is_in_background(const struct part *part, const struct kt_row *overhead)
{
    return overhead->owner && overhead->owner->range.row.tid != overhead->tid &&
           !kt_map_get(&part->callers, (uint64_t)overhead->tid);
}

static bool take_row(struct part *part, const struct kt_row *row)
{
    uint64_t lineage = lineage_of(part, row->owner);
    size_t batch = lineage & BATCH_MASK;
    if (!lineage)
        return false;
    if (row->table == KT_TABLE_RANGES)
        return take_range(part, row->owner, batch) &&
               (!(lineage & IS_WHOLE_STEP) || take_step(part, row, batch));
    if (row->table == KT_TABLE_OVERHEADS && is_in_background(part, row))
        return true;
    if (part->job->contrasted && row->table == KT_TABLE_API_CALLS &&
        !kt_map_put(&part->callers, (uint64_t)row->tid, 1))
        return false;
    struct kt_item *item = find_work(part, row);
    if (item) {
        item->batches[batch].calls++;
        item->batches[batch].ns += (double)row->duration_ns;
    }
    return item;
}

static kt_status scan_process(void *context, size_t index, size_t worker)
{
    const struct job *job = context;
    struct kt_scan_options options = {
        KT_TABLE_BIT(KT_TABLE_KERNELS) | KT_TABLE_BIT(KT_TABLE_COPIES) |
            KT_TABLE_BIT(KT_TABLE_API_CALLS) | KT_TABLE_BIT(KT_TABLE_COLLECTIVES) |
            KT_TABLE_BIT(KT_TABLE_RANGES) |
            (job->contrasted ? KT_TABLE_BIT(KT_TABLE_OVERHEADS) : 0),
        KT_ORDER_ANY, KT_SCAN_OWNERS, &job->processes[index].row.process_id, 1};
    struct kt_scan *scan;
    kt_status status = kt_scan_open(job->trace, &options, &scan);
    for (const struct kt_row *row; status == KT_OK && (row = kt_scan_next(scan));)
        if (is_counted(row) && !take_row(&job->parts[worker], row))
            status = kt_fail_memory();
    kt_status scanned = kt_scan_close(scan);
    return status != KT_OK ? status : scanned;
}

static kt_status take_idle(void *context, size_t worker, const struct kt_idle_piece *piece)
{
    struct part *part = &((const struct job *)context)->parts[worker];
    uint64_t lineage = lineage_of(part, piece->range);
    struct kt_item *item = find_lasting(part, KT_ITEM_IDLE, kt_idle_cause_names[piece->cause]);
    if (!lineage || !item)
        return kt_fail_memory();
    item->batches[lineage & BATCH_MASK].ns += (double)(piece->time.end_ns - piece->time.start_ns);
    return KT_OK;
}

static kt_status add_idle(struct job *job, struct kt_profile *out)
{
    struct kt_wall_time wall;
    kt_status status =
        kt_idle_explain(job->trace, &(struct kt_idle_visitor){take_idle, NULL, job}, &wall);
    out->wall_ns = wall.total_ns;
    if (status == KT_OK && !kt_vector_reserve(&out->devices, wall.devices.count))
        status = kt_fail_memory();
    for (size_t i = 0; i < wall.devices.count && status == KT_OK; i++) {
        const char *name = wall.devices.items[i].device->name;
        if (wall.devices.items[i].ns[KT_TIME_IDLE] < wall.total_ns)
            out->devices.items[out->devices.count++] = name ? name : "unnamed";
    }
    kt_wall_time_free(&wall);
    return status;
}

static bool absorb(struct kt_profile *into, const struct kt_profile *from)
{
    for (int kind = 0; kind < KT_ITEM_KINDS; kind++) {
        for (size_t i = 0; i < from->items[kind].count; i++) {
            struct kt_item *item = find_item(into, kind, from->names[kind].entries.items[i].text);
            if (!item)
                return false;
            for (int batch = 0; batch <= KT_NO_BATCH; batch++) {
                const struct kt_amount *amount = &from->items[kind].items[i].batches[batch];
                item->batches[batch].calls += amount->calls;
                item->batches[batch].ns += amount->ns;
                item->batches[batch].self_ns += amount->self_ns;
            }
        }
    }
    for (int batch = 0; batch <= KT_NO_BATCH; batch++) {
        into->steps[batch] += from->steps[batch];
        for (size_t i = 0; i < from->durations[batch].count; i++) {
            int64_t *duration = kt_vector_push(&into->durations[batch]);
            if (!duration)
                return false;
            *duration = from->durations[batch].items[i];
        }
    }
    return true;
}

static kt_status collect(struct job *job, size_t processes, struct kt_profile *out)
{
    *out = (struct kt_profile){0};
    if (!(job->parts = calloc(job->workers, sizeof *job->parts)))
        return kt_fail_memory();
    for (size_t i = 0; i < job->workers; i++)
        job->parts[i] = (struct part){job, .lineage = {derive, job}};
    kt_status status = kt_parallel_for(processes, scan_process, job);
    if (status == KT_OK && !job->contrasted)
        status = add_idle(job, out);
    for (struct part *part = job->parts; part < job->parts + job->workers; part++) {
        if (status == KT_OK && !absorb(out, &part->profile))
            status = kt_fail_memory();
        kt_profile_free(&part->profile);
        kt_vector_free(&part->lineage.chain);
        kt_map_free(&part->callers);
        for (int kind = 0; kind < KT_ITEM_KINDS; kind++)
            kt_map_free(&part->numbers[kind]);
    }
    free(job->parts);
    return status;
}

kt_status kt_profile_collect(const struct kt_trace *trace, const struct kt_step_times *times,
                             struct kt_profile *out)
{
    size_t count;
    struct job job = {trace, times, NULL, kt_trace_rows(trace, KT_TABLE_PROCESSES, &count),
                      .workers = kt_parallel_workers()};
    return collect(&job, count, out);
}

kt_status kt_profile_contrast(const struct kt_trace *trace, const struct kt_step_times *times,
                              const struct kt_step *step, struct kt_profile *out)
{
    struct job job = {trace, times, step, kt_trace_process(trace, step->process_id), .workers = 1};
    return collect(&job, 1, out);
}

void kt_profile_free(struct kt_profile *profile)
{
    for (int kind = 0; kind < KT_ITEM_KINDS; kind++) {
        kt_intern_free(&profile->names[kind]);
        kt_vector_free(&profile->items[kind]);
    }
    for (int batch = 0; batch <= KT_NO_BATCH; batch++)
        kt_vector_free(&profile->durations[batch]);
    kt_vector_free(&profile->devices);
}
