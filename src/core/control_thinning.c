/* Threads record the ends of ranges during a pause, since any of them may yet reach into a window.
 * Here a beginning is held back for as long as nothing but such ends follow it. */
#include "core/control_private.h"

enum {
    MOST_HELD = 256
};

static struct thinning {
    const struct kt_record *held[MOST_HELD];
    size_t count;
    struct kt_pause pause; /* the last one asked for */
} thinning;

/* The end closes the latest beginning for which this holds. */
static bool pairs_with(const struct kt_record *begin, const struct kt_record *end)
{
    if (begin->kind != end->kind || kt_marker_source_of(begin) != kt_marker_source_of(end))
        return false;
    if (end->kind == KT_RECORD_EDGE)
        return begin->tid == end->tid && ((const struct kt_edge_record *)begin)->domain ==
                                             ((const struct kt_edge_record *)end)->domain;
    const struct kt_span_record *first = (const void *)begin, *last = (const void *)end;
    return first->id == last->id && first->domain == last->domain;
}

static bool within_a_pause(uint64_t start, uint64_t end)
{
    struct kt_pause *pause = &thinning.pause;
    if ((start <= pause->start || end >= pause->end) && !kt_control_pause_at(start, pause))
        *pause = (struct kt_pause){0};
    return pause->start < start && start <= end && end < pause->end;
}

/* Returns the bytes of the range that it dropped, or 0. */
static size_t cancel(const struct kt_record *end)
{
    size_t after = thinning.count;
    while (after && !pairs_with(thinning.held[after - 1], end))
        after--;
    if (!after ||
        !within_a_pause(*kt_record_series(thinning.held[after - 1]), *kt_record_series(end)))
        return 0;
    size_t bytes = (size_t)thinning.held[after - 1]->size + end->size;
    for (thinning.count--; after <= thinning.count; after++)
        thinning.held[after - 1] = thinning.held[after];
    return bytes;
}

void kt_thinning_flush(kt_record_sink *sink)
{
    for (size_t i = 0; i < thinning.count; i++)
        sink(thinning.held[i]);
    thinning.count = 0;
}

size_t kt_thinning_add(const struct kt_record *record, kt_record_sink *sink)
{
    bool paused = kt_is_paused_edge(record);
    if (paused && !(record->flags & KT_MARKER_ENDS)) {
        if (thinning.count == MOST_HELD)
            kt_thinning_flush(sink);
        thinning.held[thinning.count++] = record;
        return 0;
    }
    size_t dropped = paused ? cancel(record) : 0;
    if (!dropped) {
        kt_thinning_flush(sink);
        sink(record);
    }
    return dropped;
}

void kt_thinning_forked(void)
{
    thinning = (struct thinning){0};
}
