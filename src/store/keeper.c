#include "store/keeper.h"

#include <string.h>
#include <unistd.h>

#include "store/identity.h"
#include "store/live.h"
#include "store/orders.h"
#include "store/past.h"

enum {
    /* Under a limit of size, each new process looks at the files of all. */
    MOST_STREAMS = 1024
};

struct kept_stream {
    const char *path;
    struct kt_segment_header next; /* what its past is to reach; no number to leave it */
    bool is_spent;                 /* it has ended, and only its past is left */
};

/* A segment that may go. */
struct candidate {
    struct kept_stream *stream;
    struct kt_segment_header next;
    uint64_t bytes;
    bool is_last;
};

struct survey {
    struct kt_paths paths;
    struct kept_stream *streams;
    KT_VECTOR(struct candidate) candidates;
    uint64_t newest_ns; /* some work is at least this new */
};

static bool propose(struct survey *survey, struct candidate candidate)
{
    struct candidate *slot = kt_vector_push(&survey->candidates);
    if (slot)
        *slot = candidate;
    return slot;
}

/* When it was last alive; 0 unless nothing more will be written. */
static uint64_t find_end(const char *path)
{
    struct kt_stream stream;
    char live[PATH_MAX];
    if (kt_stream_peek(path, &stream) != KT_OK)
        return 0;
    bool ended = kt_stream_presence(&stream) == KT_WRITER_ENDED;
    kt_stream_close(&stream);
    kt_live_path(path, live);
    bool was_cut_short = ended && access(live, F_OK) == 0;
    if (was_cut_short)
        kt_stream_compact(path);
    /* Once more, for the last status. */
    if (!ended || access(live, F_OK) == 0 || kt_stream_peek(path, &stream) != KT_OK)
        return 0;
    uint64_t alive_ns = stream.header.status.alive.monotonic_ns;
    kt_stream_close(&stream);
    return alive_ns;
}

/* A keeper that was killed may have left segments that the past has taken in. They go from the
 * oldest on, so that what another kill leaves is found too. */
static void remove_leftovers(const char *stream_path, uint64_t first_kept)
{
    char path[PATH_MAX];
    uint64_t number = first_kept;
    for (; number > 1; number--) {
        kt_segment_path(stream_path, number - 1, path);
        if (access(path, F_OK) != 0)
            break;
    }
    for (; number < first_kept; number++) {
        kt_segment_path(stream_path, number, path);
        unlink(path);
    }
}

static bool survey_stream(struct survey *survey, struct kept_stream *stream)
{
    uint64_t end_ns = find_end(stream->path);
    char path[PATH_MAX];
    struct kt_segment last = {0}, next;
    kt_sibling_path(stream->path, KT_PAST_SUFFIX, path);
    bool has_past = kt_segment_peek(path, &next) == KT_OK;
    if (has_past)
        remove_leftovers(stream->path, next.header.number);
    /* Damage must not stop the dropping, so one missing number is passed over. */
    for (uint64_t number = has_past ? next.header.number : 1, gap = 0; gap < 2; number++) {
        kt_segment_path(stream->path, number, path);
        gap = kt_segment_peek(path, &next) == KT_OK ? 0 : gap + 1;
        if (gap)
            continue;
        if (last.header.number &&
            !propose(survey, (struct candidate){stream, next.header, kt_bytes_on_disk(last.bytes)}))
            return false;
        if (!next.header.is_quiet)
            survey->newest_ns = KT_MAX(survey->newest_ns, next.header.since_ns);
        last = next;
    }
    stream->is_spent = end_ns && has_past && !last.header.number;
    if (!end_ns || !last.header.number)
        return true;
    struct kt_segment_header beyond =
        kt_segment_header(last.header.number + 1, last.header.offset + last.bytes,
                          KT_MAX(end_ns, last.header.since_ns));
    uint64_t bytes = kt_bytes_on_disk(last.bytes) + kt_bytes_on_disk(1);
    return propose(survey, (struct candidate){stream, beyond, bytes, true});
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    int order = KT_COMPARE(a->next.since_ns, b->next.since_ns);
    return order ? order : KT_COMPARE(a->next.number, b->next.number);
}

static kt_status take_survey(const struct kt_keeper *keeper, struct survey *survey)
{
    kt_status status = kt_folder_list(keeper->trace, KT_STREAM_SUFFIX, &survey->paths);
    if (status != KT_OK)
        return status;
    survey->streams = calloc(survey->paths.count + 1, sizeof *survey->streams);
    bool ok = survey->streams;
    for (size_t i = 0; ok && i < survey->paths.count; i++) {
        const char *path = survey->streams[i].path = survey->paths.items[i];
        if (keeper->only ? !strcmp(path, keeper->only)
                         : strstr(basename(path), keeper->bounds.mark) != NULL)
            ok = survey_stream(survey, &survey->streams[i]);
    }
    if (survey->candidates.count)
        qsort(survey->candidates.items, survey->candidates.count, sizeof(struct candidate),
              compare_candidates);
    return ok ? KT_OK : kt_fail_memory();
}

struct kt_usage kt_keeper_measure(const struct kt_keeper *keeper)
{
    struct kt_usage usage = kt_usage_measure(keeper->trace, &keeper->bounds);
    usage.bytes += keeper->other_bytes;
    return usage;
}

bool kt_keeper_is_over(const struct kt_bounds *bounds, struct kt_usage usage)
{
    return bounds->bytes &&
           (usage.bytes > kt_bounds_target(bounds) || usage.streams > MOST_STREAMS + usage.writers);
}

/* Returns the time up to which data is to go, or 0. */
static uint64_t choose(const struct kt_keeper *keeper, struct survey *survey)
{
    const struct kt_bounds *bounds = &keeper->bounds;
    struct kt_usage usage = kt_keeper_measure(keeper);
    uint64_t until_ns = 0;
    for (size_t i = 0; i < survey->candidates.count; i++) {
        const struct candidate *candidate = &survey->candidates.items[i];
        uint64_t time = candidate->next.since_ns;
        bool is_old = bounds->keep_ns && time + bounds->keep_ns <= survey->newest_ns &&
                      (!keeper->hold_ns || time <= keeper->hold_ns);
        bool is_newest = candidate->is_last && i + 1 == survey->candidates.count;
        if (!is_old && (is_newest || !kt_keeper_is_over(bounds, usage)))
            break;
        candidate->stream->next = candidate->next;
        candidate->stream->is_spent = candidate->is_last;
        usage.bytes -= KT_MIN(usage.bytes, candidate->bytes);
        usage.streams -= candidate->is_last && usage.streams;
        until_ns = time;
    }
    return until_ns;
}

/* Once `ctl` has given an order, every process leaves one. */
static void remove_answer(const char *trace, const char *stream_path)
{
    struct kt_stream stream;
    char path[PATH_MAX];
    if (kt_stream_peek(stream_path, &stream) != KT_OK)
        return;
    kt_answer_path(trace, stream.job, stream.host, stream.header.pid,
                   stream.header.start.monotonic_ns, path);
    unlink(path);
    kt_stream_close(&stream);
}

static kt_status drop(const char *trace, const struct survey *survey)
{
    struct kt_paths spent = {0};
    if (!kt_vector_reserve(&spent, survey->paths.count))
        return kt_fail_memory();
    kt_status status = KT_OK;
    bool has_news = false;
    for (size_t i = 0; i < survey->paths.count; i++) {
        const struct kept_stream *stream = &survey->streams[i];
        kt_status own = stream->next.number ? kt_past_extend(stream->path, stream->next) : KT_OK;
        status = own == KT_OK ? status : own;
        if (own == KT_OK && stream->is_spent) {
            remove_answer(trace, stream->path);
            spent.items[spent.count++] = survey->paths.items[i];
            has_news |= stream->next.number != 0;
        }
    }
    kt_status retired = has_news ? kt_past_retire(&spent) : KT_OK;
    kt_vector_free(&spent);
    return retired == KT_OK ? status : retired;
}

kt_status kt_keeper_trim(const struct kt_keeper *keeper)
{
    struct survey survey = {0};
    kt_status status = take_survey(keeper, &survey);
    uint64_t until_ns = status == KT_OK ? choose(keeper, &survey) : 0;
    if (until_ns && keeper->warn)
        keeper->warn(keeper->context, until_ns);
    if (until_ns)
        status = drop(keeper->trace, &survey);
    kt_paths_free(&survey.paths);
    free(survey.streams);
    kt_vector_free(&survey.candidates);
    return status;
}
