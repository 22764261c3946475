#include "query/sampling.h"

#include <string.h>

#include "query/model.h"

struct reading {
    const struct kt_process *process;
    struct kt_repetitions *out;
    size_t hint;
    struct kt_repetition_record inherited; /* the one with the latest end */
};

/* A block that cannot be decoded is left out, as it is when the trace opens. */
static kt_status visit(const struct kt_process *process, unsigned kind,
                       kt_status (*take)(void *, const struct kt_record *), void *context)
{
    size_t first = 0;
    while (first < process->stream.blocks.count &&
           process->stream.blocks.items[first].header.kind != kind)
        first++;
    if (first == process->stream.blocks.count)
        return KT_OK;
    struct kt_loader *loader = kt_loader_create();
    if (!loader)
        return kt_fail_memory();
    kt_status status = kt_loader_visit(loader, &process->stream, kind, take, context);
    kt_loader_destroy(loader);
    return status == KT_ERROR_NO_MEMORY ? status : KT_OK;
}

/* So that sums of a damaged trace's counts stay in range. */
static int64_t bounded(uint64_t count)
{
    return (int64_t)KT_MIN(count, UINT64_C(1) << 42);
}

static kt_status take_repetition(void *context, const struct kt_record *record)
{
    struct reading *reading = context;
    struct kt_repetitions *out = reading->out;
    const struct kt_repetition_record *seen = (const void *)record;
    out->every = KT_MAX(seen->every, 1U);
    out->begun = KT_MAX(out->begun, bounded(seen->begun));
    out->eligible = KT_MAX(out->eligible, bounded(seen->eligible));
    out->recorded = KT_MAX(out->recorded, bounded(seen->recorded));
    out->range = kt_names_get(&reading->process->names, seen->range);
    out->overlap |= (record->flags & KT_REPETITIONS_OVERLAP) != 0;
    if (record->flags & KT_REPETITION_INHERITED && seen->end >= reading->inherited.end)
        reading->inherited = *seen;
    if (!(record->flags & KT_REPETITION_RECORDED))
        return KT_OK;
    struct kt_repetition *repetition = kt_vector_push(out);
    if (!repetition)
        return kt_fail_memory();
    *repetition = (struct kt_repetition){
        kt_process_ticks_ns(reading->process, seen->start, &reading->hint),
        kt_process_ticks_ns(reading->process, seen->end, &reading->hint), seen->group};
    return KT_OK;
}

static int compare_starts(const void *left, const void *right)
{
    return KT_COMPARE(((const struct kt_repetition *)left)->start_ns,
                      ((const struct kt_repetition *)right)->start_ns);
}

static void add_retired(const struct kt_process *heir, struct kt_repetitions *out)
{
    const struct kt_repetition_record *sums = &heir->retired_repetitions;
    if (!sums->head.kind)
        return;
    out->every = KT_MAX(sums->every, 1U);
    out->begun += bounded(sums->begun);
    out->eligible += bounded(sums->eligible);
    out->recorded += bounded(sums->recorded);
    out->range = out->range ? out->range : kt_names_get(&heir->names, sums->range);
}

/* Ids go by start, and a pid may be used again: by an exec, or by another process. */
static const struct kt_process *find_ancestor(const struct kt_trace *trace,
                                              const struct kt_process *child, uint32_t pid)
{
    for (size_t i = (size_t)(child - trace->processes); i--;) {
        const struct kt_stream *stream = &trace->processes[i].stream;
        if (stream->header.pid == pid &&
            stream->header.pid_namespace == child->stream.header.pid_namespace &&
            !strcmp(stream->boot_id, child->stream.boot_id))
            return &trace->processes[i];
    }
    return NULL;
}

static struct kt_inherited_repetition trace_back(const struct kt_trace *trace,
                                                 const struct kt_process *child,
                                                 const struct kt_repetition_record *record)
{
    const struct kt_process *owner = find_ancestor(trace, child, record->head.tid);
    int64_t end_ns =
        record->end ? kt_process_ticks_ns(child, record->end, &(size_t){0}) : INT64_MAX;
    return (struct kt_inherited_repetition){
        .exists = true,
        /* One that was killed before its first window record counts as recording, but is empty. */
        .was_recorded = child->windows.count && child->recorded.count &&
                        child->recorded.items->start_ns <= end_ns,
        .owner_id = owner ? owner->row.row.process_id : 0,
        .start_ns = owner ? kt_process_ticks_ns(owner, record->start, &(size_t){0}) : KT_NULL,
        .end_ns = end_ns,
        .last_ns = KT_MIN(end_ns, child->last_ns),
    };
}

kt_status kt_trace_repetitions(const struct kt_trace *trace, int64_t process_id,
                               struct kt_repetitions *out)
{
    *out = (struct kt_repetitions){0};
    struct reading reading = {&trace->processes[process_id - 1], out};
    kt_status status = visit(reading.process, KT_RECORD_REPETITION, take_repetition, &reading);
    out->eligible = KT_MAX(out->eligible, (int64_t)out->count);
    add_retired(reading.process, out);
    if (reading.inherited.head.kind)
        out->inherited = trace_back(trace, reading.process, &reading.inherited);
    if (out->count)
        qsort(out->items, out->count, sizeof *out->items, compare_starts);
    return status;
}

size_t kt_repetitions_begun_by(const struct kt_repetitions *all, int64_t ns)
{
    size_t low = 0, high = all->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all->items[middle].start_ns <= ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static kt_status take_cost(void *context, const struct kt_record *record)
{
    struct kt_record_counts *out = context;
    const struct kt_cost_record *cost = (const void *)record;
    out->record_ns = KT_MAX(out->record_ns, (double)bounded(cost->record_ps) / 1000);
    out->threads_ns = KT_MAX(out->threads_ns, (double)cost->threads_ns);
    return KT_OK;
}

kt_status kt_trace_count_records(const struct kt_trace *trace, int64_t process_id,
                                 struct kt_record_counts *out)
{
    const struct kt_process *process = &trace->processes[process_id - 1];
    *out = (struct kt_record_counts){0};
    for (size_t i = 0; i < process->stream.blocks.count; i++) {
        const struct kt_block_header *header = &process->stream.blocks.items[i].header;
        out->counts[header->kind % KT_RECORD_KINDS] += header->rows;
    }
    for (size_t i = 0; i < process->devices.count; i++)
        out->uses_cuda |= process->devices.items[i].runtime == KT_RUNTIME_CUDA;
    return visit(process, KT_RECORD_COST, take_cost, out);
}
