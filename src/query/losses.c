/* What the reader finds missing, beyond what the processes reported themselves. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "query/model.h"
#include "store/absentees.h"
#include "store/folder.h"

enum {
    MOST_LISTED_GAPS = 8
};

struct finder {
    struct kt_trace *trace;
    struct kt_process *process; /* NULL for a loss of the job */
    kt_status status;
};

KT_PRINTF(4, 5)
static void add(struct finder *finder, const char *kind, int64_t count, const char *format, ...)
{
    char reason[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    struct kt_texts *texts = &finder->trace->texts;
    struct kt_loss_row loss = {kt_blank_row(KT_TABLE_LOSSES, KT_NULL),
                               kt_texts_add(texts, kind, strlen(kind)), count,
                               kt_texts_add(texts, reason, sizeof reason)};
    bool made = loss.kind && loss.reason;
    struct kt_process *process = finder->process;
    if (made && !process)
        made = kt_trace_add_row(finder->trace, &loss.row) == KT_OK;
    else if (made && (made = kt_vector_reserve(&process->losses, process->losses.count + 1)))
        process->losses.items[process->losses.count++] = loss;
    if (!made)
        finder->status = kt_fail_memory();
}

static int64_t known_count(uint64_t count)
{
    return count && count <= INT64_MAX ? (int64_t)count : KT_NULL;
}

static bool uses_cuda(const struct kt_process *process)
{
    for (size_t i = 0; i < process->devices.count; i++)
        if (process->devices.items[i].runtime == KT_RUNTIME_CUDA)
            return true;
    return false;
}

kt_status kt_find_process_losses(struct kt_trace *trace, struct kt_process *process)
{
    struct finder finder = {trace, process};
    const struct kt_stream *stream = &process->stream;
    const struct kt_stream_status *written = &stream->header.status;
    if (written->error || written->dropped)
        add(&finder, "records", known_count(written->dropped), "the trace could not be written: %s",
            written->error ? strerror((int)written->error) : "cause unknown");
    /* A running writer may be in the middle of a block. */
    if (stream->skipped_bytes && !process->running)
        add(&finder, "bytes", known_count(stream->skipped_bytes),
            "skipped a damaged or truncated part of the stream");
    if (process->bad_blocks)
        add(&finder, "blocks", known_count(process->bad_blocks),
            "skipped damaged blocks that could not be decoded");
    if (stream->live_unread)
        add(&finder, "records", KT_NULL,
            "the latest records could not be read: they are damaged, or changed too fast");
    if (process->clock.guessed)
        add(&finder, "clock", KT_NULL,
            "the stream ends before its clock's rate was measured, so host times are estimates");
    if (process->running)
        add(&finder, "process", KT_NULL,
            "the process is still running: its latest work may not be here yet");
    else if (!kt_process_ended(process) && !written->error)
        add(&finder, "process", KT_NULL,
            "the process was killed, crashed or is cut short: work that had not been reported by "
            "then may be missing%s",
            uses_cuda(process) ? "; CUPTI withholds finished CUDA work that shares a buffer with "
                                 "unfinished work"
                               : "");
    return finder.status;
}

static void find_unread_streams(struct finder *finder)
{
    const struct kt_trace *trace = finder->trace;
    for (size_t i = trace->process_count; i < trace->stream_count; i++) {
        const struct kt_process *unread = &trace->processes[i];
        if (unread->failure)
            add(finder, "streams", 1, "skipped a process: %s", unread->failure);
        else
            add(finder, "streams", 1,
                "skipped a process: %s has no sound header (it is damaged, or the disk was full)",
                basename(unread->stream.path));
    }
}

static void find_absentees(struct finder *finder)
{
    struct kt_paths notes;
    if (kt_folder_list(finder->trace->info.path, KT_ABSENTEES_SUFFIX, &notes) != KT_OK)
        return;
    for (size_t i = 0; i < notes.count; i++) {
        struct stat about;
        if (stat(notes.items[i], &about) != 0 || !S_ISREG(about.st_mode) || !about.st_size)
            continue;
        char first[512];
        kt_read_text(notes.items[i], first, sizeof first);
        *strchrnul(first, '\n') = '\0';
        add(finder, "streams", KT_NULL, "one or more processes went unrecorded: %s",
            *first ? first : "the disk was full");
    }
    kt_paths_free(&notes);
}

static void find_unheard(struct finder *finder)
{
    struct kt_paths signs;
    if (kt_folder_list(finder->trace->info.path, KT_UNHEARD_SUFFIX, &signs) != KT_OK)
        return;
    if (signs.count) {
        const char *error = strrchr(basename(signs.items[0]), '-');
        add(finder, "streams", KT_NULL,
            "one or more processes went unrecorded, and could not tell `kerntrace run` why: %s",
            error ? strerror((int)strtol(error + 1, NULL, 10)) : "cause unknown");
    }
    kt_paths_free(&signs);
}

struct member {
    const char *job;
    int64_t rank, ranks;
};

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    int order = strcmp(a->job, b->job);
    return order ? order : KT_COMPARE(a->rank, b->rank);
}

static void list_gap(char *list, size_t capacity, size_t place, int64_t first, int64_t last)
{
    size_t used = strlen(list);
    const char *comma = place ? "," : "";
    if (place == MOST_LISTED_GAPS)
        snprintf(list + used, capacity - used, ",...");
    else if (place < MOST_LISTED_GAPS && first == last)
        snprintf(list + used, capacity - used, "%s%" PRId64, comma, first);
    else if (place < MOST_LISTED_GAPS)
        snprintf(list + used, capacity - used, "%s%" PRId64 "-%" PRId64, comma, first, last);
}

/* `members` are one job's, by rank. */
static void find_missing_ranks(struct finder *finder, const struct member *members, size_t count)
{
    int64_t ranks = 0, expected = 0, missing = 0;
    for (size_t i = 0; i < count; i++)
        ranks = KT_MAX(ranks, members[i].ranks);
    char list[256] = "";
    for (size_t i = 0, gaps = 0; i <= count; i++) {
        int64_t present = i < count ? KT_MIN(members[i].rank, ranks) : ranks;
        if (present > expected) {
            list_gap(list, sizeof list, gaps++, expected, present - 1);
            missing += present - expected;
        }
        expected = KT_MAX(expected, present + 1);
    }
    if (missing)
        add(finder, "ranks", missing, "%s %s of %" PRId64 " %s missing from the trace",
            missing == 1 ? "rank" : "ranks", list, ranks, missing == 1 ? "is" : "are");
}

kt_status kt_find_job_losses(struct kt_trace *trace)
{
    struct finder finder = {trace};
    size_t count = trace->process_count, jobs = 0;
    struct member *members = calloc(count + 1, sizeof *members);
    if (!members)
        return kt_fail_memory();
    for (size_t i = 0; i < count; i++) {
        const struct kt_process *process = &trace->processes[i];
        members[i] = (struct member){process->stream.job, process->row.rank, process->row.ranks};
    }
    qsort(members, count, sizeof *members, compare_members);
    find_unread_streams(&finder);
    find_absentees(&finder);
    find_unheard(&finder);
    for (size_t first = 0, next = 1; first < count; next++) {
        if (next < count && !strcmp(members[first].job, members[next].job))
            continue;
        /* A snapshot has only the ranks that it was meant to have. */
        if (!trace->processes[first].stream.is_excerpt)
            find_missing_ranks(&finder, members + first, next - first);
        first = next;
        jobs++;
    }
    if (jobs > 1)
        add(&finder, "jobs", KT_NULL, "the trace mixes the streams of %zu different jobs", jobs);
    free(members);
    return finder.status;
}
