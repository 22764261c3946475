#include "store/past.h"

#include <string.h>
#include <unistd.h>

#include "schema/sampling.h"
#include "schema/schema.h"
#include "store/fold.h"

/* Longer than any thread's records lag behind another's. */
#define EARLY_END_NS (5 * KT_SECOND)

enum {
    MOST_OPEN_RANGES = 1 << 15,
    /* A reader may have listed a stream before so many more retired. */
    REMEMBERED_STREAMS = 1024,
    /* A reader adds an estate's names to its heir's, which never reach this id. */
    ESTATE_RANGE_NAME = INT32_MAX,
};

/* A stream's blocks, added up. */
struct reading {
    struct kt_stream stream;
    struct kt_context context;
    struct kt_open_ranges open;
    struct kt_repetition_record repetitions; /* the latest counts; of no kind without any */
};

static kt_status take_repetition(void *context, const struct kt_record *record)
{
    struct kt_repetition_record *counts = context;
    const struct kt_repetition_record *seen = (const void *)record;
    uint8_t flags = (counts->head.flags | record->flags) & KT_REPETITIONS_OVERLAP;
    counts->head = (struct kt_record){KT_RECORD_REPETITION, flags, sizeof *counts, 0};
    counts->start = counts->end = KT_MAX(counts->end, seen->end);
    counts->begun = KT_MAX(counts->begun, seen->begun);
    counts->eligible = KT_MAX(counts->eligible, seen->eligible);
    counts->recorded = KT_MAX(counts->recorded, seen->recorded);
    counts->every = seen->every;
    counts->range = seen->range;
    return KT_OK;
}

static kt_status add_up(struct reading *reading, bool is_final, struct kt_sums *sums)
{
    struct kt_loader *loader = kt_loader_create();
    kt_status status =
        loader ? kt_context_read(&reading->context, &reading->stream, loader) : kt_fail_memory();
    if (status == KT_OK)
        status = kt_loader_visit(loader, &reading->stream, KT_RECORD_REPETITION, take_repetition,
                                 &reading->repetitions);
    if (status == KT_OK && sums)
        status =
            kt_fold(&reading->stream, loader, &reading->context, is_final, sums, &reading->open);
    kt_loader_destroy(loader);
    return status;
}

static void free_reading(struct reading *reading)
{
    kt_stream_close(&reading->stream);
    kt_context_free(&reading->context);
    kt_open_ranges_free(&reading->open);
}

static kt_status replace(const char *stream_path, const char *suffix,
                         struct kt_segment_header header, struct kt_batch *batch,
                         struct kt_bytes *blocks)
{
    char path[PATH_MAX];
    kt_sibling_path(stream_path, suffix, path);
    kt_status status = kt_batch_seal(batch, blocks);
    return status == KT_OK ? kt_segment_replace(path, header, blocks) : status;
}

/* The past */

static bool carry_ranges(struct reading *reading, uint64_t since_ns, struct kt_batch *batch)
{
    struct kt_context *context = &reading->context;
    struct kt_record_list list = {0};
    bool ok = kt_open_ranges_list(&reading->open, &list);
    uint64_t recent =
        kt_context_ticks(context, since_ns - KT_MIN(since_ns, (uint64_t)EARLY_END_NS));
    size_t excess = KT_MAX(reading->open.count, (size_t)MOST_OPEN_RANGES) - MOST_OPEN_RANGES;
    if (ok && excess)
        ok = kt_context_add_loss(context, "ranges", excess,
                                 "too many were open at once to outlast their dropped beginnings");
    for (size_t i = 0; ok && i < list.count; i++) {
        const struct kt_record *record = list.items[i];
        bool ends = record->flags & KT_MARKER_ENDS;
        if (!ends && excess)
            excess--;
        else if (!ends || *kt_record_series(record) >= recent)
            kt_batch_add(batch, record);
    }
    kt_vector_free(&list);
    return ok;
}

/* Settling has left them in memory, as whole blocks. */
static bool carry_announcements(const struct kt_stream *stream, struct kt_bytes *blocks)
{
    bool ok = true;
    for (size_t i = 0; ok && i < stream->blocks.count; i++) {
        const struct kt_block_ref *ref = &stream->blocks.items[i];
        if (ref->header.flags & KT_OPEN || ref->header.kind == KT_RECORD_CLOSED)
            ok = kt_bytes_append(blocks, &ref->header, sizeof ref->header) &&
                 kt_bytes_append(blocks, stream->memory.items + ref->offset,
                                 ref->header.payload_bytes);
    }
    return ok;
}

/* The latest moment in the dropped work. The writer knew only that it was before `bound_ns`. */
static uint64_t find_last_ns(const struct reading *reading, uint64_t bound_ns)
{
    const struct kt_stream *stream = &reading->stream;
    uint64_t last_ns = KT_MAX(stream->kept_from_ns, stream->header.start.monotonic_ns);
    for (size_t i = 0; i < stream->blocks.count; i++) {
        const struct kt_block_header *header = &stream->blocks.items[i].header;
        const struct kt_kind *kind = kt_kind_of(header->kind);
        if (header->kind < KT_RECORD_CALL || header->flags & KT_OPEN)
            continue;
        for (size_t at = 0; at < KT_BOUNDED_SERIES && kind->codings[at]; at++) {
            uint64_t time = header->most[at];
            enum kt_field_type type = kind->fields[at].type;
            /* A collective's times may be on either clock. */
            if (type == KT_FIELD_MONOTONIC || (at && header->kind == KT_RECORD_COLLECTIVE &&
                                               type == KT_FIELD_TICKS && time <= bound_ns))
                last_ns = KT_MAX(last_ns, time);
            if (type != KT_FIELD_TICKS)
                continue;
            time = kt_tick_clock_search(&reading->context.clock, time, &(size_t){0});
            last_ns = KT_MAX(last_ns, time);
        }
    }
    return KT_MAX(KT_MIN(last_ns + 1, bound_ns), stream->kept_from_ns);
}

static kt_status write_past(struct reading *reading, const struct kt_sums *sums,
                            struct kt_segment_header next)
{
    next = kt_segment_header(next.number, next.offset, find_last_ns(reading, next.since_ns));
    struct kt_batch *batch = kt_batch_create();
    struct kt_bytes blocks = {0};
    bool ok = batch && carry_announcements(&reading->stream, &blocks) &&
              carry_ranges(reading, next.since_ns, batch);
    if (ok) {
        kt_context_write(&reading->context, kt_context_ticks(&reading->context, next.since_ns),
                         UINT64_MAX, batch);
        kt_sums_write(sums, batch);
        if (reading->repetitions.head.kind)
            kt_batch_add(batch, &reading->repetitions.head);
    }
    kt_status status =
        ok ? replace(reading->stream.path, KT_PAST_SUFFIX, next, batch, &blocks) : kt_fail_memory();
    kt_batch_destroy(batch);
    kt_vector_free(&blocks);
    return status;
}

kt_status kt_past_extend(const char *stream_path, struct kt_segment_header next)
{
    struct reading reading = {0};
    struct kt_sums sums = {0};
    kt_status status = kt_stream_open_old(stream_path, next.number, &reading.stream);
    if (status == KT_OK)
        status = add_up(&reading, false, &sums);
    if (status == KT_OK)
        status = write_past(&reading, &sums, next);
    for (size_t i = 0; status == KT_OK && i < reading.stream.segments.count; i++) {
        char path[PATH_MAX];
        uint64_t number = reading.stream.segments.items[i].header.number;
        kt_segment_path(stream_path, number, path);
        if (number < next.number)
            unlink(path);
    }
    free_reading(&reading);
    kt_sums_free(&sums);
    return status;
}

/* Retirement */

uint64_t kt_stream_hash(const char *stream_path)
{
    const char *name = basename(stream_path);
    return kt_hash(name, strlen(name));
}

/* The stream that stays for a rank, and what it has been left. */
struct heir {
    const char *path;
    struct reading estate; /* its losses, repetitions and RETIRED records */
    struct kt_sums sums;
    uint64_t processes, since_ns;
    KT_VECTOR(const char *) newcomers;
};

static kt_status open_estate(struct heir *heir)
{
    struct kt_stream *stream = &heir->estate.stream;
    kt_status status = kt_stream_open_retired(heir->path, stream);
    if (status != KT_OK)
        return status == KT_ERROR_NOT_FOUND ? KT_OK : status;
    heir->processes = stream->segments.items->header.number;
    heir->since_ns = stream->kept_from_ns;
    return add_up(&heir->estate, true, &heir->sums);
}

static bool inherit_losses(struct kt_context *estate, const struct reading *reading)
{
    const struct kt_record_list *losses = &reading->context.records[KT_RECORD_LOSS];
    const struct kt_life_record *life = kt_context_latest(&reading->context, KT_RECORD_LIFE);
    const struct kt_stream_status *written = &reading->stream.header.status;
    bool ok = true;
    for (size_t i = 0; ok && i < losses->count; i++)
        ok = kt_context_add(estate, losses->items[i]);
    if (ok && written->error)
        return kt_context_add_loss(estate, "records", written->dropped ?: KT_UNKNOWN64,
                                   "a process that was since dropped could not write its trace");
    if (ok && (!life || life->event == KT_LIFE_GOES_ON))
        return kt_context_add_loss(estate, "process", 1,
                                   "a process that was since dropped was killed or crashed: its "
                                   "last work may be missing from the totals");
    return ok;
}

static bool add_range_name(struct kt_context *estate, const char *text)
{
    union kt_any_record room = {.words = {0}};
    struct kt_name_record *name = (void *)&room;
    size_t length = strnlen(text, KT_RECORD_MOST_BYTES - sizeof *name - 1);
    name->head =
        (struct kt_record){KT_RECORD_NAME, 0, (uint16_t)(sizeof *name + kt_align8(length + 1)), 0};
    name->id = ESTATE_RANGE_NAME;
    memcpy(name->text, text, length);
    return kt_context_add(estate, &name->head);
}

static bool inherit_repetitions(struct reading *estate, const struct reading *reading)
{
    const struct kt_repetition_record *own = &reading->repetitions;
    struct kt_repetition_record *sum = &estate->repetitions;
    if (!own->head.kind)
        return true;
    sum->head =
        (struct kt_record){KT_RECORD_REPETITION, sum->head.flags | own->head.flags, sizeof *sum, 0};
    sum->begun += own->begun;
    sum->eligible += own->eligible;
    sum->recorded += own->recorded;
    sum->every = own->every;
    sum->range = ESTATE_RANGE_NAME;
    const char *range = kt_context_name(&reading->context, own->range);
    return !range || kt_context_name(&estate->context, ESTATE_RANGE_NAME) ||
           add_range_name(&estate->context, range);
}

static bool was_retired(const struct heir *heir, const char *path)
{
    const struct kt_record_list *list = &heir->estate.context.records[KT_RECORD_RETIRED];
    uint64_t hash = kt_stream_hash(path);
    for (size_t i = 0; i < list->count; i++)
        if (*kt_record_series(list->items[i]) == hash)
            return true;
    return false;
}

static kt_status inherit(struct heir *heir, struct reading *reading, const char *path)
{
    if (!kt_vector_reserve(&heir->newcomers, heir->newcomers.count + 1))
        return kt_fail_memory();
    heir->newcomers.items[heir->newcomers.count++] = path;
    if (was_retired(heir, path))
        return KT_OK;
    struct kt_loader *loader = kt_loader_create();
    kt_status status = loader ? kt_fold(&reading->stream, loader, &reading->context, true,
                                        &heir->sums, &reading->open)
                              : kt_fail_memory();
    kt_loader_destroy(loader);
    struct kt_retired_record retired = {{KT_RECORD_RETIRED, 0, sizeof retired, 0},
                                        kt_stream_hash(path)};
    heir->processes++;
    heir->since_ns = KT_MAX(heir->since_ns, reading->stream.kept_from_ns);
    if (status == KT_OK && !(inherit_losses(&heir->estate.context, reading) &&
                             inherit_repetitions(&heir->estate, reading) &&
                             kt_context_add(&heir->estate.context, &retired.head)))
        return kt_fail_memory();
    return status;
}

static kt_status write_estate(const struct heir *heir)
{
    struct kt_batch *batch = kt_batch_create();
    if (!batch)
        return kt_fail_memory();
    const struct kt_record_list *losses = &heir->estate.context.records[KT_RECORD_LOSS];
    const struct kt_record_list *retired = &heir->estate.context.records[KT_RECORD_RETIRED];
    const struct kt_record_list *names = &heir->estate.context.records[KT_RECORD_NAME];
    for (size_t i = 0; i < losses->count; i++)
        kt_batch_add(batch, losses->items[i]);
    for (size_t i = 0; i < names->count; i++)
        kt_batch_add(batch, names->items[i]);
    if (heir->estate.repetitions.head.kind)
        kt_batch_add(batch, &heir->estate.repetitions.head);
    for (size_t i = 0; i < retired->count; i++)
        if (retired->count - i <= heir->newcomers.count + REMEMBERED_STREAMS)
            kt_batch_add(batch, retired->items[i]);
    kt_sums_write(&heir->sums, batch);
    struct kt_bytes blocks = {0};
    kt_status status =
        replace(heir->path, KT_RETIRED_SUFFIX,
                kt_segment_header(heir->processes, 0, heir->since_ns), batch, &blocks);
    kt_vector_free(&blocks);
    kt_batch_destroy(batch);
    for (size_t i = 0; status == KT_OK && i < heir->newcomers.count; i++) {
        char past[PATH_MAX];
        kt_sibling_path(heir->newcomers.items[i], KT_PAST_SUFFIX, past);
        unlink(heir->newcomers.items[i]);
        unlink(past);
    }
    return status;
}

static bool has_estate(const char *stream_path)
{
    char path[PATH_MAX];
    kt_sibling_path(stream_path, KT_RETIRED_SUFFIX, path);
    return access(path, F_OK) == 0;
}

static kt_status retire_one(struct kt_map *heirs, const char *path, bool stays)
{
    struct reading reading = {0};
    kt_status status = kt_stream_open(path, &reading.stream);
    if (status == KT_OK)
        status = add_up(&reading, true, NULL);
    const struct kt_rank_record *rank = kt_context_latest(&reading.context, KT_RECORD_RANK);
    uint64_t key = rank ? rank->rank : KT_UNKNOWN32;
    struct heir *heir = (void *)(uintptr_t)kt_map_get(heirs, key);
    if (status == KT_OK && heir && !stays) {
        status = inherit(heir, &reading, path);
    } else if (status == KT_OK && !heir) {
        heir = calloc(1, sizeof *heir);
        if (heir && kt_map_put(heirs, key, (uintptr_t)heir)) {
            heir->path = path;
            status = open_estate(heir);
        } else {
            free(heir);
            status = kt_fail_memory();
        }
    }
    free_reading(&reading);
    return status;
}

kt_status kt_past_retire(const struct kt_paths *spent)
{
    struct kt_map heirs = {0};
    kt_status status = KT_OK;
    for (int stays = 1; stays >= 0; stays--)
        for (size_t i = 0; i < spent->count && status == KT_OK; i++)
            if (has_estate(spent->items[i]) == stays)
                status = retire_one(&heirs, spent->items[i], stays);
    for (size_t i = 0; i < heirs.capacity; i++) {
        struct heir *heir = (void *)(uintptr_t)heirs.slots[i].value;
        if (!heir)
            continue;
        if (status == KT_OK && heir->newcomers.count)
            status = write_estate(heir);
        free_reading(&heir->estate);
        kt_sums_free(&heir->sums);
        kt_vector_free(&heir->newcomers);
        free(heir);
    }
    kt_map_free(&heirs);
    return status;
}
