#include "cli/launch/last_ranges.h"

#include <string.h>

#include "base/text.h"
#include "store/context.h"

/* A process judges a range within a quarter of a second, unless it has fallen behind. */
#define REACH_NS KT_SECOND

enum {
    MOST_NOTES = 1 << 12,
    MOST_OPEN = 1 << 18,
};

struct search {
    const struct kt_stream *stream;
    const struct kt_slow_rules *rules;
    kt_slow_notes *notes;
    size_t most_notes;
    struct kt_context context;
    uint64_t from; /* ticks */
    struct kt_open_ranges open;
    KT_VECTOR(struct kt_overhead_record) stalls;
};

static uint64_t ns_of(const struct search *search, uint64_t ticks)
{
    return kt_tick_clock_search(&search->context.clock, ticks, &(size_t){0});
}

static kt_status take_overhead(void *context, const struct kt_record *record)
{
    struct search *search = context;
    const struct kt_overhead_record *overhead = (const void *)record;
    if (overhead->kind != KT_OVERHEAD_TRACER_STALL && overhead->kind != KT_OVERHEAD_TRACER_START)
        return KT_OK;
    struct kt_overhead_record *slot = kt_vector_push(&search->stalls);
    if (!slot)
        return kt_fail_memory();
    *slot = *overhead;
    return KT_OK;
}

static uint64_t stalled_ticks(const struct search *search, const struct kt_range_pair *pair)
{
    uint64_t until = pair->end, ticks = 0;
    for (size_t i = search->stalls.count; i-- && until > pair->start;) {
        const struct kt_overhead_record *stall = &search->stalls.items[i];
        if (stall->head.tid == pair->begin->tid)
            ticks += kt_stall_overlap(stall->start, stall->end, pair->start, &until);
    }
    return ticks;
}

static kt_status judge(struct search *search, const struct kt_range_pair *pair)
{
    struct kt_slow_note note = {ns_of(search, pair->start), ns_of(search, pair->end),
                                .pid = search->stream->header.pid};
    if (note.end_ns - note.start_ns <= search->rules->least_ns)
        return KT_OK;
    uint32_t id = kt_range_as_edge(pair->begin).name;
    const char *name = id ? kt_context_name(&search->context, id) : kt_range_text(pair->begin);
    uint64_t own_ns = ns_of(search, pair->end - stalled_ticks(search, pair)) - note.start_ns;
    const struct kt_slow_rule *rule = name ? kt_slow_rules_find(search->rules, name, own_ns) : NULL;
    if (!rule)
        return KT_OK;
    note.limit_ns = rule->limit_ns;
    memcpy(note.name, name, kt_utf8_prefix(name, strlen(name), sizeof note.name - 1));
    struct kt_slow_note *slot = kt_vector_push(search->notes);
    if (!slot)
        return kt_fail_memory();
    *slot = note;
    return KT_OK;
}

static kt_status take_range(void *context, const struct kt_record *record)
{
    struct search *search = context;
    const uint64_t *series = kt_record_series(record);
    struct kt_range_pair pair;
    if (search->open.count > MOST_OPEN)
        kt_open_ranges_free(&search->open);
    if (!kt_open_ranges_take(&search->open, record, series[0],
                             record->kind == KT_RECORD_SPAN ? series[1] : 0, NULL, &pair) ||
        pair.end < search->from || pair.begin->flags & record->flags & KT_MARKER_PAUSED ||
        search->notes->count >= search->most_notes)
        return KT_OK;
    return judge(search, &pair);
}

static kt_status search_stream(struct search *search, struct kt_loader *loader)
{
    const struct kt_stream *stream = search->stream;
    kt_status status = kt_context_read(&search->context, stream, loader);
    const struct kt_life_record *life = kt_context_latest(&search->context, KT_RECORD_LIFE);
    if (status != KT_OK || (life && life->event != KT_LIFE_GOES_ON))
        return status;
    uint64_t alive_ns = stream->header.status.alive.monotonic_ns;
    search->from =
        kt_context_ticks(&search->context, alive_ns - KT_MIN(alive_ns, (uint64_t)REACH_NS));
    status = kt_loader_visit(loader, stream, KT_RECORD_OVERHEAD, take_overhead, search);
    if (status == KT_OK)
        status = kt_loader_visit(loader, stream, KT_RECORD_EDGE, take_range, search);
    if (status == KT_OK)
        status = kt_loader_visit(loader, stream, KT_RECORD_SPAN, take_range, search);
    return status;
}

kt_status kt_last_ranges_judge(const struct kt_stream *stream, const struct kt_slow_rules *rules,
                               kt_slow_notes *notes)
{
    if (!stream->has_header || !stream->had_ended)
        return KT_OK;
    struct search search = {stream, rules, notes, notes->count + MOST_NOTES};
    struct kt_loader *loader = kt_loader_create();
    kt_status status = loader ? search_stream(&search, loader) : kt_fail_memory();
    kt_loader_destroy(loader);
    kt_context_free(&search.context);
    kt_open_ranges_free(&search.open);
    kt_vector_free(&search.stalls);
    return status;
}
