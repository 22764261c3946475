#include "query/trace.h"
#include "query/sampled_counters.h"

#include <string.h>
#include <sys/stat.h>

#include "base/parallel.h"
#include "base/text.h"
#include "query/layout.h"
#include "store/folder.h"

struct opening {
    struct kt_trace *trace;
    struct kt_paths paths;
    struct kt_loader **loaders; /* one for each worker */
};

static struct kt_loader *loader_of(struct opening *opening, size_t worker)
{
    if (!opening->loaders[worker])
        opening->loaders[worker] = kt_loader_create();
    return opening->loaders[worker];
}

static kt_status read_process(void *context, size_t index, size_t worker)
{
    struct opening *opening = context;
    struct kt_loader *loader = loader_of(opening, worker);
    return loader ? kt_process_read(&opening->trace->processes[index], opening->paths.items[index],
                                    &opening->trace->texts, loader)
                  : kt_fail_memory();
}

static kt_status time_process(void *context, size_t index, size_t worker)
{
    struct opening *opening = context;
    struct kt_loader *loader = loader_of(opening, worker);
    return loader ? kt_process_find_times(&opening->trace->processes[index], loader)
                  : kt_fail_memory();
}

/* Streams without a header go last. */
static int compare_processes(const void *left, const void *right)
{
    const struct kt_process *a = left, *b = right;
    int order = KT_COMPARE(b->stream.has_header, a->stream.has_header);
    if (!order)
        order = KT_COMPARE(kt_timeline_ns(&a->timeline, a->stream.header.start.monotonic_ns),
                           kt_timeline_ns(&b->timeline, b->stream.header.start.monotonic_ns));
    if (!order)
        order = KT_COMPARE(a->row.rank, b->row.rank);
    if (!order)
        order = KT_COMPARE(a->row.pid, b->row.pid);
    if (!order && a->stream.has_header)
        order = strverscmp(a->stream.host, b->stream.host);
    if (!order && a->stream.path && b->stream.path)
        order = strcmp(a->stream.path, b->stream.path);
    return order;
}

static kt_status number_processes(struct kt_trace *trace)
{
    qsort(trace->processes, trace->stream_count, sizeof *trace->processes, compare_processes);
    for (size_t i = 0; i < trace->stream_count; i++)
        trace->process_count += trace->processes[i].stream.has_header;
    kt_status status = kt_timeline_place_hosts(trace);
    qsort(trace->processes, trace->process_count, sizeof *trace->processes, compare_processes);
    for (size_t i = 0; i < trace->process_count; i++)
        trace->processes[i].row.row.process_id = (int64_t)i + 1;
    return status;
}

static kt_status read_streams(struct opening *opening)
{
    struct kt_trace *trace = opening->trace;
    trace->processes = calloc(opening->paths.count + 1, sizeof *trace->processes);
    if (!trace->processes)
        return kt_fail_memory();
    trace->stream_count = opening->paths.count;
    kt_status status = kt_parallel_for(trace->stream_count, read_process, opening);
    if (status == KT_OK)
        status = kt_read_retired(trace, opening->paths.items);
    if (status == KT_OK)
        status = kt_texts_demangle(&trace->texts);
    if (status == KT_OK)
        status = number_processes(trace);
    if (status == KT_OK)
        status = kt_number_devices(trace);
    if (status == KT_OK)
        status = kt_number_communicators(trace);
    /* From here on, times depend on each process's timeline. */
    return status == KT_OK ? kt_parallel_for(trace->process_count, time_process, opening) : status;
}

static kt_status read_folder(struct kt_trace *trace)
{
    size_t workers = kt_parallel_workers();
    struct opening opening = {trace, .loaders = calloc(workers, sizeof *opening.loaders)};
    if (!opening.loaders)
        return kt_fail_memory();
    kt_status status = kt_folder_list(trace->info.path, KT_STREAM_SUFFIX, &opening.paths);
    if (status == KT_OK)
        status = read_streams(&opening);
    for (size_t i = 0; i < workers; i++)
        if (opening.loaders[i])
            kt_loader_destroy(opening.loaders[i]);
    free(opening.loaders);
    kt_paths_free(&opening.paths);
    return status;
}

static kt_status add_sizes(const char *folder, bool with_code, uint64_t *bytes)
{
    struct kt_paths files = {0};
    kt_status status = kt_folder_list(folder, "", &files);
    struct stat file;
    for (size_t i = 0; i < files.count; i++) {
        if (!stat(files.items[i], &file) && S_ISREG(file.st_mode))
            *bytes += (uint64_t)file.st_size;
        else if (with_code && !strcmp(basename(files.items[i]), KT_CODE_FOLDER))
            add_sizes(files.items[i], false, bytes);
    }
    kt_paths_free(&files);
    return status;
}

static kt_status measure(struct kt_trace *trace)
{
    struct kt_trace_info *info = &trace->info;
    info->start_ns = info->end_ns = KT_NULL;
    for (size_t i = 0; i < trace->process_count; i++) {
        const struct kt_process *process = &trace->processes[i];
        if (!i || process->row.row.start_ns < info->start_ns)
            info->start_ns = process->row.row.start_ns;
        info->end_ns = KT_MAX(info->end_ns, process->last_ns);
    }
    kt_measure_dropped(trace);
    return add_sizes(info->path, true, &info->bytes);
}

static size_t row_count(const struct kt_trace *trace, enum kt_table_id table)
{
    return trace->tables[table].count / kt_tables[table].row_size;
}

static int compare_threads(const void *left, const void *right)
{
    const struct kt_process_thread *a = left, *b = right;
    return KT_COMPARE(a->tid, b->tid);
}

static kt_status list_process(struct kt_trace *trace, struct kt_process *process)
{
    int64_t id = process->row.row.process_id;
    for (unsigned table = 0; table < KT_SMALL_TABLES; table++)
        process->rows[table].first = row_count(trace, table);
    kt_status status = kt_trace_add_row(trace, &process->row.row);
    if (process->threads.count)
        qsort(process->threads.items, process->threads.count, sizeof *process->threads.items,
              compare_threads);
    for (size_t i = 0; i < process->threads.count && status == KT_OK; i++) {
        const struct kt_process_thread *thread = &process->threads.items[i];
        struct kt_thread_row row = {kt_blank_row(KT_TABLE_THREADS, id), thread->name,
                                    thread->tid == process->row.pid};
        row.row.tid = thread->tid;
        status = kt_trace_add_row(trace, &row.row);
    }
    for (size_t i = 0; i < process->losses.count && status == KT_OK; i++) {
        process->losses.items[i].row = kt_blank_row(KT_TABLE_LOSSES, id);
        status = kt_trace_add_row(trace, &process->losses.items[i].row);
    }
    if (status == KT_OK)
        status = kt_process_list_windows(trace, process);
    for (unsigned table = 0; table < KT_SMALL_TABLES; table++)
        process->rows[table].count = row_count(trace, table) - process->rows[table].first;
    return status;
}

static kt_status list_small_tables(struct kt_trace *trace)
{
    kt_status status = kt_find_job_losses(trace);
    trace->job_loss_count = row_count(trace, KT_TABLE_LOSSES);
    trace->info.complete = !trace->job_loss_count;
    for (size_t i = 0; i < trace->process_count && status == KT_OK; i++) {
        struct kt_process *process = &trace->processes[i];
        status = kt_find_process_losses(trace, process);
        trace->info.complete &= process->row.complete == 1;
        for (size_t j = 0; j < process->losses.count; j++)
            trace->info.complete &= !strcmp(process->losses.items[j].kind, KT_LOSS_SKIPPED);
        if (status == KT_OK && process->kept)
            status = list_process(trace, process);
    }
    return status;
}

kt_status kt_trace_open(const char *path, const struct kt_cut *cut, struct kt_trace **out)
{
    *out = NULL;
    kt_status status = kt_folder_check(path);
    if (status != KT_OK)
        return status;
    struct kt_trace *trace = calloc(1, sizeof *trace);
    if (!trace)
        return kt_fail_memory();
    pthread_mutex_init(&trace->texts.lock, NULL);
    trace->info.path = kt_arena_copy(&trace->arena, path, strlen(path));
    trace->sampled = kt_sampled_create();
    status = trace->info.path && trace->sampled ? read_folder(trace) : kt_fail_memory();
    if (status == KT_OK)
        status = measure(trace);
    if (status == KT_OK)
        status = kt_modules_list(trace);
    if (status == KT_OK)
        status = kt_cut_apply(trace, cut);
    if (status == KT_OK)
        status = list_small_tables(trace);
    if (status == KT_OK)
        *out = trace;
    else
        kt_trace_close(trace);
    return status;
}

void kt_trace_close(struct kt_trace *trace)
{
    if (!trace)
        return;
    for (size_t i = 0; i < trace->stream_count; i++)
        kt_process_free(&trace->processes[i]);
    for (size_t i = 0; i < KT_SMALL_TABLES; i++)
        kt_vector_free(&trace->tables[i]);
    free(trace->processes);
    kt_modules_free(trace->modules);
    kt_sampled_free(trace->sampled);
    kt_texts_free(&trace->texts);
    pthread_mutex_destroy(&trace->texts.lock);
    kt_arena_free(&trace->arena);
    free(trace);
}

const void *kt_trace_rows(const struct kt_trace *trace, enum kt_table_id table, size_t *count)
{
    /* Never NULL, so that callers may add 0 to it. */
    static const struct kt_row none;
    *count = (unsigned)table < KT_SMALL_TABLES ? row_count(trace, table) : 0;
    return *count ? (const void *)trace->tables[table].items : &none;
}

static const struct kt_process *find_process(const struct kt_trace *trace, int64_t process_id)
{
    bool exists = process_id >= 1 && (uint64_t)process_id <= trace->process_count;
    return exists ? &trace->processes[process_id - 1] : NULL;
}

const struct kt_process_row *kt_trace_process(const struct kt_trace *trace, int64_t process_id)
{
    const struct kt_process *process = find_process(trace, process_id);
    if (!process || !process->kept)
        return NULL;
    const struct kt_process_row *rows = (const void *)trace->tables[KT_TABLE_PROCESSES].items;
    return &rows[process->rows[KT_TABLE_PROCESSES].first];
}

bool kt_trace_uses_device(const struct kt_trace *trace, int64_t process_id, int64_t device)
{
    const struct kt_process *process = find_process(trace, process_id);
    for (size_t i = 0; process && device >= 0 && i < process->devices.count; i++)
        if (kt_map_get(&process->device_numbers, process->devices.items[i].device) ==
            (uint64_t)device + 1)
            return true;
    return false;
}

bool kt_trace_has_ranges(const struct kt_trace *trace, int64_t process_id)
{
    const struct kt_process *process = find_process(trace, process_id);
    return process && process->has_ranges;
}

bool kt_trace_has_name(const struct kt_trace *trace, const char *patterns)
{
    for (size_t i = 0; i < trace->texts.table.entries.count; i++)
        if (kt_patterns_match(patterns, trace->texts.table.entries.items[i].text))
            return true;
    return false;
}

int64_t kt_trace_last_ns(const struct kt_trace *trace, int64_t process_id)
{
    const struct kt_process *process = find_process(trace, process_id);
    return process ? KT_MIN(process->last_ns, trace->period.end_ns) : KT_NULL;
}

bool kt_trace_is_running(const struct kt_trace *trace, int64_t process_id)
{
    const struct kt_process *process = find_process(trace, process_id);
    return process && (process->running || kt_process_was_copied(process));
}

int64_t kt_trace_silence_ns(const struct kt_trace *trace, int64_t process_id)
{
    const struct kt_process *process = find_process(trace, process_id);
    if (!process)
        return 0;
    if (!kt_process_was_copied(process))
        return trace->info.end_ns - kt_trace_last_ns(trace, process_id);
    uint64_t alive = process->stream.header.status.alive.monotonic_ns;
    return KT_MAX(process->row.row.end_ns - kt_timeline_ns(&process->timeline, alive), 0);
}

const struct kt_trace_info *kt_trace_info(const struct kt_trace *trace)
{
    return &trace->info;
}

uint64_t kt_trace_row_bound(const struct kt_trace *trace, enum kt_table_id table)
{
    if ((unsigned)table < KT_SMALL_TABLES)
        return row_count(trace, table);
    uint64_t kinds = kt_kinds_of_tables(KT_TABLE_BIT(table)), rows = 0;
    for (size_t i = 0; i < trace->process_count; i++) {
        const struct kt_stream *stream = &trace->processes[i].stream;
        for (size_t j = 0; trace->processes[i].kept && j < stream->blocks.count; j++)
            if (kt_kinds_have(kinds, stream->blocks.items[j].header.kind))
                rows += stream->blocks.items[j].header.rows;
    }
    if (table != KT_TABLE_COUNTERS)
        return rows;
    /* After a failure there may be rows, and a scan for them reports it. */
    const struct kt_sampled *sampled;
    if (kt_trace_sampled(trace, &sampled) != KT_OK)
        return rows + 1;
    return rows + (sampled ? kt_sampled_bound(sampled) : 0);
}
