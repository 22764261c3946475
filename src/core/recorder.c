#include "core/recorder.h"

#include <unistd.h>

#include "base/launcher.h"
#include "base/settings.h"
#include "core/control_private.h"
#include "core/interleave.h"
#include "core/internal.h"
#include "core/measure_private.h"
#include "core/route.h"
#include "core/slow_ranges.h"
#include "core/wants.h"
#include "store/absentees.h"
#include "store/identity.h"

/* Live chunks are safe where they are, and longer batches compress better. */
#define LIVE_COMMIT_NS (2 * KT_SECOND)
#define IDLE_COMMIT_NS (60 * KT_SECOND)
#define CLOCK_PAIR_NS KT_SECOND
/* Kinds that are neither routed, thinned nor timed here. */
#define PLAIN_KINDS ~(KT_CONTEXT_KINDS | KT_KIND_BIT(KT_RECORD_EDGE) | KT_KIND_BIT(KT_RECORD_SPAN))

enum {
    /* A batch is written and dropped whole, so it must be small beside a limit of size. */
    BATCHES_IN_LIMIT = 16
};

/* Read at load time: the program may change its environment before its first record. */
static struct {
    const char *trace, *job, *filter;
    uint32_t runner;
    bool has_rank;
    int32_t rank, ranks;
    struct kt_criteria criteria;
    struct kt_bounds bounds;
    bool drops, times_ranges;
    uint64_t live_commit_ns;
} settings;

static struct recorder {
    struct kt_writer *writer;
    bool is_live, has_news, has_failed;
    uint32_t names_written;
    uint64_t batch_bytes;
    uint64_t last_commit_ns, last_pair_ns;
    struct kt_map verdicts;
} recorder;

static void write_record(const struct kt_record *record)
{
    kt_writer_add(recorder.writer, record);
}

static void add(const struct kt_record *record)
{
    /* Each commit writes the ranges that are open, so in a pause one would call for the next. */
    recorder.has_news |= !recorder.is_live || !kt_is_paused_edge(record);
    if (!recorder.writer)
        return;
    bool is_range = record->kind == KT_RECORD_EDGE || record->kind == KT_RECORD_SPAN;
    if (settings.drops && is_range)
        kt_history_cover(*kt_record_series(record), write_record);
    else if (settings.drops && record->kind == KT_RECORD_WINDOW &&
             !kt_history_is_news((const void *)record))
        return;
    write_record(record);
    if (settings.times_ranges && is_range)
        kt_slow_ranges_take(record, kt_writer_path(recorder.writer));
}

static void add_names(void)
{
    while (recorder.names_written < kt_name_count())
        kt_name_describe(++recorder.names_written, add);
}

/* Adds the work at `at`, up to the first record that needs a look. Returns where that is. */
static const uint8_t *add_work(const uint8_t *at, const uint8_t *end)
{
    if (!recorder.writer)
        return at;
    kt_thinning_flush(add);
    recorder.has_news = true;
    return kt_writer_add_run(recorder.writer, at, end, PLAIN_KINDS);
}

static void take(struct kt_span span)
{
    /* While there is no other session, the sources have already applied the criteria. */
    bool is_shared = kt_wants_are_shared;
    bool is_routed = !settings.trace || kt_route_is_needed();
    if (is_routed)
        kt_route_span(span);
    for (const uint8_t *at = span.bytes; settings.trace && at < span.bytes + span.size;) {
        const struct kt_record *record = (const void *)at;
        if (!is_shared && PLAIN_KINDS & KT_KIND_BIT(record->kind)) {
            at = add_work(at, span.bytes + span.size);
            if (at != (const uint8_t *)record)
                continue;
        }
        at += record->size;
        if (KT_UNLIKELY(record->kind < KT_RECORD_CALL)) {
            if (record->kind == KT_RECORD_NAME)
                continue;
            if (!is_routed)
                kt_route_record(record);
        } else if (is_shared &&
                   (!(settings.criteria.records & KT_KIND_BIT(record->kind)) ||
                    !kt_criteria_take(&settings.criteria, &recorder.verdicts, record))) {
            continue;
        }
        recorder.batch_bytes -= kt_thinning_add(record, add);
    }
}

static void share(const struct kt_record *record)
{
    add(record);
    kt_route_record(record);
}

void kt_recorder_collect(void)
{
    kt_control_collect(share);
    kt_tallies_collect(share);
}

static void read_bounds(void)
{
    settings.bounds = (struct kt_bounds){(uint64_t)kt_setting_number(KT_ENV_KEEP, 0),
                                         (uint64_t)kt_setting_number(KT_ENV_MAX_SIZE, 0),
                                         kt_setting_copy(KT_ENV_KEEPER)};
    settings.drops = settings.bounds.keep_ns || settings.bounds.bytes;
    settings.times_ranges = settings.bounds.mark && kt_slow_ranges_init();
    /* Data is dropped a commit at a time. */
    uint64_t keep_ns = settings.bounds.keep_ns ? settings.bounds.keep_ns : UINT64_MAX;
    settings.live_commit_ns = KT_MIN(keep_ns / 8, (uint64_t)LIVE_COMMIT_NS);
}

bool kt_recorder_init(void)
{
    settings.trace = kt_setting_copy(KT_ENV_TRACE);
    if (!settings.trace)
        return false;
    settings.job = kt_setting_copy(KT_ENV_JOB);
    settings.filter = kt_settings_describe_filter();
    settings.runner = (uint32_t)kt_setting_number(KT_ENV_RUNNER, 0);
    settings.has_rank = kt_launcher_rank(&settings.rank, &settings.ranks);
    read_bounds();
    settings.criteria = kt_criteria_from_settings();
    kt_wants_record(&settings.criteria);
    return true;
}

void kt_recorder_report_absence(const char *reason)
{
    if (settings.trace)
        kt_absentee_report(settings.trace, settings.job ? settings.job : "", settings.runner,
                           reason);
}

static void complain_once(void)
{
    if (!recorder.has_failed)
        kt_warn("%s; process %d goes on unrecorded", kt_message(), getpid());
    recorder.has_failed = true;
}

struct kt_chunk *kt_recorder_open(struct kt_clock_pair start)
{
    if (!settings.trace)
        return NULL;
    struct kt_identity_text text;
    struct kt_stream_identity identity = kt_identify_self(&text);
    identity.job = settings.job ? settings.job : "";
    identity.filter = settings.filter;
    identity.runner_pid = settings.runner;
    identity.start = start;
    identity.bounds = settings.bounds;
    kt_status status = kt_writer_open(settings.trace, &identity, &recorder.writer);
    if (status != KT_OK) {
        complain_once();
        /* A stream that was created, but stayed empty, speaks for itself. */
        if (status == KT_ERROR_NOT_FOUND || status == KT_ERROR_NO_MEMORY)
            kt_recorder_report_absence(kt_message());
        return NULL;
    }
    struct kt_rank_record rank = {{KT_RECORD_RANK, 0, sizeof rank, 0},
                                  start.ticks,
                                  (uint32_t)settings.rank,
                                  (uint32_t)settings.ranks};
    if (settings.has_rank)
        add(&rank.head);
    struct kt_chunk *chunks = kt_writer_map_live(recorder.writer);
    recorder.is_live = chunks && kt_writer_extend_live(recorder.writer, KT_FIRST_CHUNKS);
    if (!recorder.is_live)
        kt_writer_unlink_live(recorder.writer);
    return recorder.is_live ? chunks : NULL;
}

bool kt_recorder_extend(size_t chunks)
{
    return kt_writer_extend_live(recorder.writer, chunks);
}

static uint64_t note_clocks(bool always_keep_pair)
{
    struct kt_clock_pair now = kt_clock_pair_now();
    kt_writer_note_alive(recorder.writer, now);
    if (always_keep_pair || now.monotonic_ns - recorder.last_pair_ns >= CLOCK_PAIR_NS) {
        struct kt_clock_record pair = {
            {KT_RECORD_CLOCK, 0, sizeof pair, 0}, now.ticks, now.monotonic_ns, now.realtime_ns};
        kt_writer_add(recorder.writer, &pair.head);
        recorder.last_pair_ns = now.monotonic_ns;
    }
    return now.monotonic_ns;
}

bool kt_recorder_tick(void)
{
    bool had_news = recorder.has_news;
    recorder.has_news = false;
    kt_recorder_collect();
    if (!recorder.writer)
        return false;
    uint64_t age = note_clocks(false) - recorder.last_commit_ns;
    /* Counted losses are not in the live chunks, so they must not wait. */
    bool urgent = recorder.has_news || (had_news && !recorder.is_live);
    recorder.has_news |= had_news;
    return urgent || age >= (recorder.has_news ? settings.live_commit_ns : IDLE_COMMIT_NS);
}

void kt_recorder_add_life(enum kt_life_event event)
{
    kt_sampling_collect(add);
    if (event != KT_LIFE_GOES_ON)
        kt_cost_conclude(add);
    struct kt_life_record life = {{KT_RECORD_LIFE, 0, sizeof life, 0}, kt_ticks(), event};
    add(&life.head);
    if (recorder.writer)
        note_clocks(true);
}

static void commit(const struct kt_span *untaken, size_t count)
{
    recorder.batch_bytes = 0;
    kt_thinning_flush(add);
    if (!recorder.writer)
        return;
    /* The first commit describes what was registered before the stream opened. */
    if (!recorder.last_commit_ns) {
        kt_devices_describe(add);
        kt_cost_describe(add);
        kt_measure_describe(add);
    }
    kt_sampling_collect(add);
    add_names();
    kt_recorder_collect();
    recorder.last_commit_ns = note_clocks(false);
    recorder.has_news = false;
    kt_history_end_batch();
    struct kt_checkpoint checkpoint;
    kt_pool_checkpoint(&checkpoint, untaken, count);
    if (kt_writer_commit(recorder.writer, &checkpoint) != KT_OK)
        complain_once();
}

void kt_recorder_commit(void)
{
    commit(NULL, 0);
}

static void take_piece(struct kt_span piece, const struct kt_span *rest, size_t count)
{
    recorder.batch_bytes += piece.size;
    take(piece);
    if (settings.bounds.bytes && recorder.batch_bytes >= settings.bounds.bytes / BATCHES_IN_LIMIT)
        commit(rest, count);
}

void kt_recorder_take(struct kt_span *spans, size_t count)
{
    if (settings.drops)
        kt_interleave(spans, count, take_piece);
    else
        for (size_t i = 0; i < count; i++)
            take_piece(spans[i], NULL, 0);
}

void kt_recorder_finish(void)
{
    if (recorder.writer)
        kt_writer_unlink_live(recorder.writer);
}

void kt_recorder_forked(void)
{
    if (recorder.writer)
        kt_writer_abandon(recorder.writer);
    recorder = (struct recorder){0};
    kt_thinning_forked();
    kt_slow_ranges_forked();
}
