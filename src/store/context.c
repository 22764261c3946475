#include "store/context.h"

#include <stdio.h>
#include <string.h>

#include "schema/collectives.h"

enum {
    /* Of a kind that may go on without end, so many of the first stay, and as many of the last. */
    THREADS_AT_EACH_END = 1024,
    OTHERS_AT_EACH_END = 16384,
    DENSE_CLOCKS = 64,
    REASON_BYTES = 256,
};

static uint64_t time_of(const struct kt_record *record)
{
    return *kt_record_series(record);
}

static uint64_t loss_key(const struct kt_loss_record *loss)
{
    return kt_hash(loss->kind, loss->head.size - offsetof(struct kt_loss_record, kind));
}

static bool add_to_like_loss(struct kt_context *context, const struct kt_loss_record *loss)
{
    struct kt_loss_record *like = (void *)(uintptr_t)kt_map_get(&context->losses, loss_key(loss));
    if (like && __builtin_add_overflow(like->count, loss->count, &like->count))
        like->count = KT_UNKNOWN64;
    return like;
}

bool kt_context_add(struct kt_context *context, const struct kt_record *record)
{
    if (record->kind == KT_RECORD_LOSS && add_to_like_loss(context, (const void *)record))
        return true;
    struct kt_record_list *list = &context->records[record->kind];
    /* Zeros follow it, so that its text ends. */
    void *copy = kt_arena_alloc(&context->arena, record->size + (size_t)8);
    if (!copy || !kt_vector_reserve(list, list->count + 1))
        return false;
    list->items[list->count++] = memcpy(copy, record, record->size);
    const struct kt_name_record *name = copy;
    const struct kt_clock_record *pair = copy;
    switch (record->kind) {
    case KT_RECORD_NAME:
        return kt_map_put(&context->names, name->id, (uintptr_t)name->text);
    case KT_RECORD_LOSS:
        return kt_map_put(&context->losses, loss_key(copy), (uintptr_t)copy);
    case KT_RECORD_CLOCK:
        return !pair->time || kt_tick_clock_add(&context->clock, pair->time, pair->monotonic_ns);
    default:
        return true;
    }
}

bool kt_context_add_loss(struct kt_context *context, const char *kind, uint64_t count,
                         const char *reason)
{
    uint64_t room[(sizeof(struct kt_loss_record) + REASON_BYTES) / 8] = {0};
    struct kt_loss_record loss = {{KT_RECORD_LOSS, 0, sizeof room, 0}, 0, count};
    snprintf(loss.kind, sizeof loss.kind, "%s", kind);
    snprintf(mempcpy(room, &loss, sizeof loss), REASON_BYTES, "%s", reason);
    return kt_context_add(context, (const void *)room);
}

static kt_status take(void *context, const struct kt_record *record)
{
    return kt_context_add(context, record) ? KT_OK : kt_fail_memory();
}

/* They are nearly in order, and equal times must keep theirs. */
static void sort_by_time(struct kt_record_list *list)
{
    for (size_t i = 1; i < list->count; i++) {
        const struct kt_record *record = list->items[i];
        size_t at = i;
        for (; at && time_of(list->items[at - 1]) > time_of(record); at--)
            list->items[at] = list->items[at - 1];
        list->items[at] = record;
    }
}

static void drop_repeated_windows(struct kt_record_list *list)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        const struct kt_window_record *window = (const void *)list->items[i];
        const struct kt_window_record *last = kept ? (const void *)list->items[kept - 1] : NULL;
        if (!last || last->time != window->time || last->on != window->on)
            list->items[kept++] = list->items[i];
    }
    list->count = kept;
}

kt_status kt_context_read(struct kt_context *context, const struct kt_stream *stream,
                          struct kt_loader *loader)
{
    kt_status status = KT_OK;
    for (unsigned kind = 0; kind < KT_RECORD_CALL && status == KT_OK; kind++)
        if (kind != KT_RECORD_CLOSED)
            status = kt_loader_visit(loader, stream, kind, take, context);
    if (status != KT_OK)
        return status;
    struct kt_clock_pair start = stream->header.start, alive = stream->header.status.alive;
    bool ok = kt_tick_clock_add(&context->clock, start.ticks, start.monotonic_ns) &&
              (!alive.ticks || kt_tick_clock_add(&context->clock, alive.ticks, alive.monotonic_ns));
    /* A running writer may be in the middle of a block. */
    if (ok && stream->skipped_bytes && (stream->is_sealed || stream->had_ended))
        ok = kt_context_add_loss(context, "bytes", stream->skipped_bytes,
                                 "skipped a damaged or truncated part of the stream");
    if (!ok)
        return kt_fail_memory();
    kt_tick_clock_settle(&context->clock);
    sort_by_time(&context->records[KT_RECORD_CLOCK]);
    sort_by_time(&context->records[KT_RECORD_WINDOW]);
    drop_repeated_windows(&context->records[KT_RECORD_WINDOW]);
    return KT_OK;
}

void kt_context_free(struct kt_context *context)
{
    for (size_t kind = 0; kind < KT_COUNT(context->records); kind++)
        kt_vector_free(&context->records[kind]);
    kt_vector_free(&context->clock.points);
    kt_map_free(&context->names);
    kt_map_free(&context->losses);
    kt_map_free(&context->in_use);
    kt_arena_free(&context->arena);
}

static uint64_t use_key(uint64_t kind, uint32_t id)
{
    return kind << 32 | id;
}

bool kt_context_note_use(struct kt_context *context, const struct kt_record *record)
{
    const struct kt_collective_record *collective = (const void *)record;
    return kt_map_put(&context->in_use, use_key(KT_RECORD_THREAD, record->tid), 1) &&
           (record->kind != KT_RECORD_COLLECTIVE ||
            kt_map_put(&context->in_use, use_key(KT_RECORD_COMMUNICATOR, collective->communicator),
                       1));
}

const char *kt_context_name(const struct kt_context *context, uint64_t id)
{
    return (const char *)(uintptr_t)kt_map_get(&context->names, id);
}

const void *kt_context_latest(const struct kt_context *context, unsigned kind)
{
    const struct kt_record_list *list = &context->records[kind];
    const struct kt_record *latest = NULL;
    for (size_t i = 0; i < list->count; i++)
        if (!latest || time_of(list->items[i]) >= time_of(latest))
            latest = list->items[i];
    return latest;
}

uint64_t kt_context_ticks(const struct kt_context *context, uint64_t monotonic_ns)
{
    uint64_t low = 0, high = UINT64_MAX;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (kt_tick_clock_search(&context->clock, middle, &(size_t){0}) < monotonic_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* How many of the sorted records are no later than `time`. */
static size_t count_until(const struct kt_record_list *list, uint64_t time)
{
    size_t low = 0, high = list->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (time_of(list->items[middle]) <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool kt_context_was_recording(const struct kt_context *context, uint64_t start, uint64_t end)
{
    const struct kt_record_list *windows = &context->records[KT_RECORD_WINDOW];
    for (size_t i = count_until(windows, end); i--;) {
        const struct kt_window_record *window = (const void *)windows->items[i];
        if (window->on || window->time <= start)
            return window->on;
    }
    return !windows->count;
}

static bool is_in_use(const struct kt_context *context, const struct kt_record *record)
{
    const struct kt_communicator_record *communicator = (const void *)record;
    uint32_t id = record->kind == KT_RECORD_COMMUNICATOR ? communicator->communicator : record->tid;
    return kt_map_get(&context->in_use, use_key(record->kind, id));
}

/* `age` counts the records of its kind from this one up to the start of what is kept. */
static bool outlasts(const struct kt_context *context, const struct kt_record *record, size_t place,
                     size_t age)
{
    size_t each_end = record->kind == KT_RECORD_THREAD ? THREADS_AT_EACH_END : OTHERS_AT_EACH_END;
    switch (record->kind) {
    case KT_RECORD_WINDOW:
        return age <= KT_EARLIER_WINDOWS;
    case KT_RECORD_CLOCK:
        /* Old ones only place the beginnings of ranges that are still open. */
        return age <= DENSE_CLOCKS || place + age < 4 * (size_t)DENSE_CLOCKS || place % 2 == 0;
    default:
        return place < each_end || age <= each_end || is_in_use(context, record);
    }
}

static void write_kind(const struct kt_context *context, unsigned kind, uint64_t from, uint64_t to,
                       struct kt_batch *batch)
{
    const struct kt_record_list *list = &context->records[kind];
    bool is_timeless = kind == KT_RECORD_NAME || kind == KT_RECORD_LOSS;
    bool stops = kind == KT_RECORD_WINDOW || kind == KT_RECORD_LIFE || kind == KT_RECORD_THREAD;
    size_t age = 0;
    for (size_t i = 0; i < list->count; i++)
        age += time_of(list->items[i]) < from;
    for (size_t i = 0, place = 0; i < list->count; i++) {
        const struct kt_record *record = list->items[i];
        if (is_timeless || (time_of(record) < from ? outlasts(context, record, place++, age--)
                                                   : !stops || time_of(record) <= to))
            kt_batch_add(batch, record);
    }
}

void kt_context_write(const struct kt_context *context, uint64_t from, uint64_t to,
                      struct kt_batch *batch)
{
    for (unsigned kind = 0; kind < KT_RECORD_CALL; kind++)
        if (kind != KT_RECORD_TOTAL)
            write_kind(context, kind, from, to, batch);
}
