#include "query/dropped.h"

#include <string.h>

#include "query/model.h"
#include "store/past.h"

/* More than any process makes, and little enough that a damaged trace's sums stay in range. */
#define MOST_CALLS (UINT64_C(1) << 48)

static int64_t bounded(uint64_t value)
{
    return (int64_t)KT_MIN(value, (uint64_t)KT_LATEST_NS);
}

/* A copy without a name goes by its direction, whose word rows have by address. */
static const char *direction_word(const char *text)
{
    for (size_t i = 0; i < kt_direction_words.count; i++)
        if (!strcmp(kt_direction_words.items[i], text))
            return kt_direction_words.items[i];
    return NULL;
}

bool kt_process_take_total(struct kt_process *process, struct kt_texts *texts,
                           const struct kt_total_record *record)
{
    const char *name = record->text + strlen(record->text) + 1;
    uint64_t calls = KT_MIN(record->calls, MOST_CALLS);
    uint64_t unfinished = KT_MIN(record->unfinished, calls);
    struct kt_dropped_total total = {
        .table = record->kind == KT_RECORD_CALL     ? KT_TABLE_API_CALLS
                 : record->kind == KT_RECORD_KERNEL ? KT_TABLE_KERNELS
                 : record->kind == KT_RECORD_COPY   ? KT_TABLE_COPIES
                 : record->kind == KT_RECORD_EDGE   ? KT_TABLE_RANGES
                                                    : KT_TABLE_COUNT,
        .domain = kt_texts_add(texts, record->text, KT_RECORD_MOST_BYTES),
        .is_others = record->head.flags & KT_TOTAL_OTHERS,
        .calls = (int64_t)calls,
        .unfinished = (int64_t)unfinished,
        .perturbed = (int64_t)KT_MIN(record->perturbed, calls - unfinished),
        .total_ns = bounded(record->total_ns),
        .min_ns = bounded(record->min_ns),
        .max_ns = bounded(record->max_ns),
        .bytes = record->bytes == KT_UNKNOWN64 ? KT_NULL : bounded(record->bytes),
        .rate_bytes = bounded(record->rate_bytes),
        .rate_ns = bounded(record->rate_ns),
    };
    total.name = kt_texts_add(texts, total.is_others ? "(others)" : name, KT_RECORD_MOST_BYTES);
    if (!total.domain || !total.name ||
        !kt_vector_reserve(&process->dropped, process->dropped.count + 1))
        return false;
    if (record->head.flags & KT_TOTAL_UNNAMED)
        total.name = direction_word(name);
    total.symbol = total.name;
    if (total.calls)
        process->dropped.items[process->dropped.count++] = total;
    return true;
}

static kt_status note_retired(void *retired, const struct kt_record *record)
{
    return kt_map_put(retired, *kt_record_series(record), 1) ? KT_OK : kt_fail_memory();
}

static kt_status note_repetitions(void *sums, const struct kt_record *record)
{
    memcpy(sums, record, sizeof(struct kt_repetition_record));
    return KT_OK;
}

static kt_status read_estate(struct kt_trace *trace, struct kt_process *heir,
                             struct kt_map *retired)
{
    struct kt_stream estate;
    kt_status status = kt_stream_open_retired(heir->stream.path, &estate);
    heir->bad_blocks += status == KT_ERROR_FORMAT || status == KT_ERROR_IO;
    if (status != KT_OK)
        return status == KT_ERROR_NO_MEMORY ? status : KT_OK;
    heir->retired = bounded(estate.segments.items->header.number);
    heir->stream.kept_from_ns = KT_MAX(heir->stream.kept_from_ns, estate.kept_from_ns);
    heir->stream.skipped_bytes += estate.skipped_bytes;
    struct kt_loader *loader = kt_loader_create();
    status = loader ? kt_process_inherit(heir, &estate, &trace->texts, loader) : kt_fail_memory();
    if (status == KT_OK)
        status = kt_loader_visit(loader, &estate, KT_RECORD_RETIRED, note_retired, retired);
    if (status == KT_OK)
        status = kt_loader_visit(loader, &estate, KT_RECORD_REPETITION, note_repetitions,
                                 &heir->retired_repetitions);
    kt_loader_destroy(loader);
    kt_stream_close(&estate);
    return status;
}

kt_status kt_read_retired(struct kt_trace *trace, char *const *paths)
{
    struct kt_map retired = {0};
    kt_status status = KT_OK;
    for (size_t i = 0; i < trace->stream_count && status == KT_OK; i++)
        if (trace->processes[i].stream.segments.count)
            status = read_estate(trace, &trace->processes[i], &retired);
    size_t kept = 0;
    for (size_t i = 0; i < trace->stream_count; i++) {
        if (kt_map_get(&retired, kt_stream_hash(paths[i])))
            kt_process_free(&trace->processes[i]);
        else
            trace->processes[kept++] = trace->processes[i];
    }
    trace->stream_count = kept;
    kt_map_free(&retired);
    return status;
}

void kt_measure_dropped(struct kt_trace *trace)
{
    struct kt_trace_info *info = &trace->info;
    for (size_t i = 0; i < trace->process_count; i++) {
        struct kt_process *process = &trace->processes[i];
        if (process->stream.kept_from_ns)
            process->kept_from_ns =
                kt_timeline_ns(&process->timeline, process->stream.kept_from_ns);
        info->kept_from_ns = KT_MAX(info->kept_from_ns, process->kept_from_ns);
        info->dropped_processes += KT_MIN(process->retired, INT32_MAX);
        info->is_snapshot |= process->stream.is_excerpt;
        for (size_t j = 0; j < process->dropped.count; j++) {
            struct kt_dropped_total *total = &process->dropped.items[j];
            if (total->table == KT_TABLE_KERNELS)
                total->name = kt_texts_demangled(&trace->texts, total->symbol);
        }
    }
}

bool kt_trace_adds_dropped(const struct kt_trace *trace)
{
    const struct kt_trace_info *info = &trace->info;
    const struct kt_cut *cut = &info->cut;
    return info->kept_from_ns && !info->is_snapshot && !cut->from_ns && !cut->to_ns &&
           !cut->ranges && !cut->domains && !cut->exclude_domains;
}

const struct kt_dropped_total *kt_trace_dropped(const struct kt_trace *trace, int64_t process_id,
                                                size_t *count)
{
    const struct kt_process *process = &trace->processes[process_id - 1];
    *count = kt_trace_adds_dropped(trace) ? process->dropped.count : 0;
    return process->dropped.items;
}
