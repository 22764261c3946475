#include "store/excerpt.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "schema/schema.h"
#include "store/context.h"

enum {
    RECORDS_PER_WRITE = 4 * KT_BLOCK_MOST_ROWS
};

struct excerpt {
    const struct kt_stream *stream;
    const struct kt_snapshot_request *request;
    struct kt_snapshot_result *result;
    uint64_t from_ns, from, to, finished; /* ticks, but for the first */
    char path[PATH_MAX];
    int fd;
    uint64_t bytes;
    struct kt_context context;
    struct kt_open_ranges earlier;
    struct kt_loader *loader;
    struct kt_batch *batch;
    struct kt_block block;
    struct kt_bytes blocks;
    union kt_any_record record;
};

/* Whether any of the times, one for each of the first series, is not before the excerpt. */
static bool reaches_in(const struct excerpt *excerpt, unsigned kind, const uint64_t *times,
                       bool on_device)
{
    const struct kt_kind *about = kt_kind_of(kind);
    for (size_t i = 0; i < KT_BOUNDED_SERIES && about->codings[i]; i++) {
        enum kt_field_type type = i && on_device ? KT_FIELD_MONOTONIC : about->fields[i].type;
        if ((type == KT_FIELD_TICKS && times[i] >= excerpt->from) ||
            (type == KT_FIELD_MONOTONIC && times[i] >= excerpt->from_ns))
            return true;
    }
    return false;
}

static bool is_range_kind(unsigned kind)
{
    return kind == KT_RECORD_EDGE || kind == KT_RECORD_SPAN;
}

static bool may_matter(const struct excerpt *excerpt, const struct kt_block_header *header)
{
    if (header->kind < KT_RECORD_CALL ||
        (header->least[0] <= header->most[0] && header->least[0] > excerpt->to))
        return false;
    return is_range_kind(header->kind) || header->flags & KT_OPEN ||
           reaches_in(excerpt, header->kind, header->most, false) ||
           (header->kind == KT_RECORD_COLLECTIVE &&
            reaches_in(excerpt, header->kind, header->most, true));
}

static bool copy_row(struct excerpt *excerpt, size_t row)
{
    const struct kt_record *record = &excerpt->record.head;
    kt_block_record(&excerpt->block, row, &excerpt->record);
    bool is_open = record->flags & KT_OPEN;
    bool on_device =
        record->kind == KT_RECORD_COLLECTIVE && record->flags & KT_COLLECTIVE_ON_DEVICE;
    if (!is_open && !reaches_in(excerpt, record->kind, kt_record_series(record), on_device))
        return true;
    if (is_open && *kt_record_series(record) < excerpt->finished &&
        (record->kind == KT_RECORD_KERNEL || record->kind == KT_RECORD_COPY || on_device))
        excerpt->result->too_early = true;
    kt_batch_add(excerpt->batch, record);
    return kt_context_note_use(&excerpt->context, record);
}

static kt_status copy_block(struct excerpt *excerpt, const struct kt_block_ref *ref)
{
    const struct kt_block *block = &excerpt->block;
    kt_status status = kt_loader_load(excerpt->loader, excerpt->stream, ref, &excerpt->block);
    struct kt_range_pair pair;
    for (size_t row = 0; status == KT_OK && row < block->rows; row++) {
        uint64_t time = block->series[0][row];
        if (is_range_kind(block->kind) && time < excerpt->from)
            kt_open_ranges_take(&excerpt->earlier, block->shapes.items[block->shape_of[row]], time,
                                block->kind == KT_RECORD_SPAN ? block->series[1][row] : 0, NULL,
                                &pair);
        else if (time <= excerpt->to && !copy_row(excerpt, row))
            status = kt_fail_memory();
    }
    return status;
}

static kt_status seal(struct excerpt *excerpt)
{
    struct kt_snapshot_result *result = excerpt->result;
    uint64_t most = excerpt->request->most_bytes;
    excerpt->blocks.count = 0;
    kt_status status = kt_batch_seal(excerpt->batch, &excerpt->blocks);
    result->bytes += excerpt->blocks.count;
    result->too_large |= most && result->bytes > most;
    return status;
}

static kt_status append(struct excerpt *excerpt)
{
    kt_status status = seal(excerpt);
    if (status != KT_OK || excerpt->result->too_large)
        return status;
    if (!kt_write_at(excerpt->fd, excerpt->blocks.items, excerpt->blocks.count, excerpt->bytes))
        return kt_fail_errno("cannot write %s", excerpt->path);
    excerpt->bytes += excerpt->blocks.count;
    return KT_OK;
}

/* One that died before the excerpt's end stays cut short. */
static void add_end(struct excerpt *excerpt)
{
    const struct kt_stream *stream = excerpt->stream;
    const struct kt_life_record *last = kt_context_latest(&excerpt->context, KT_RECORD_LIFE);
    struct kt_life_record life = {{KT_RECORD_LIFE, 0, sizeof life, 0}, excerpt->to, KT_LIFE_COPIED};
    bool ended = last && last->event != KT_LIFE_GOES_ON;
    if (ended ? last->time > excerpt->to
              : stream->header.status.alive.ticks >= excerpt->to || !stream->had_ended)
        kt_batch_add(excerpt->batch, &life.head);
}

static kt_status write_past(struct excerpt *excerpt)
{
    struct kt_record_list open = {0};
    bool ok = kt_open_ranges_list(&excerpt->earlier, &open);
    for (size_t i = 0; ok && i < open.count; i++) {
        kt_batch_add(excerpt->batch, open.items[i]);
        ok = kt_context_note_use(&excerpt->context, open.items[i]);
    }
    kt_vector_free(&open);
    kt_context_write(&excerpt->context, excerpt->from, excerpt->to, excerpt->batch);
    add_end(excerpt);
    kt_status status = ok ? seal(excerpt) : kt_fail_memory();
    if (status != KT_OK || excerpt->result->too_large)
        return status;
    char path[PATH_MAX];
    kt_sibling_path(excerpt->path, KT_PAST_SUFFIX, path);
    return kt_segment_replace(path, kt_segment_header(0, 0, excerpt->from_ns), &excerpt->blocks);
}

static kt_status write_stream(struct excerpt *excerpt)
{
    const struct kt_stream *stream = excerpt->stream;
    excerpt->fd = open(excerpt->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    /* The header as it was read has a sound status, which its text may lack. */
    if (excerpt->fd < 0 || !kt_write_at(excerpt->fd, stream->text, stream->header.size, 0) ||
        !kt_write_at(excerpt->fd, &stream->header, sizeof stream->header, 0))
        return kt_fail_errno("cannot write %s", excerpt->path);
    excerpt->bytes = stream->header.size;
    excerpt->result->bytes += excerpt->bytes + sizeof(struct kt_segment_header);
    kt_status status = KT_OK;
    for (size_t i = 0; i < stream->blocks.count && status == KT_OK; i++) {
        if (excerpt->result->too_large || excerpt->result->too_early)
            return KT_OK;
        if (may_matter(excerpt, &stream->blocks.items[i].header))
            status = copy_block(excerpt, &stream->blocks.items[i]);
        if (status == KT_OK && kt_batch_count(excerpt->batch) >= RECORDS_PER_WRITE)
            status = append(excerpt);
    }
    if (status == KT_OK)
        status = append(excerpt);
    return status == KT_OK ? write_past(excerpt) : status;
}

/* Code objects never change, so a link does for a copy. */
static void link_code(const struct kt_context *context, const char *trace, const char *folder)
{
    const struct kt_record_list *objects = &context->records[KT_RECORD_CODE];
    for (size_t i = 0; i < objects->count; i++) {
        uint64_t digest = ((const struct kt_code_record *)objects->items[i])->digest;
        char from[PATH_MAX], to[PATH_MAX];
        snprintf(to, sizeof to, "%s/code", folder);
        if (digest)
            mkdir(to, 0777);
        snprintf(from, sizeof from, "%s/code/%016" PRIx64, trace, digest);
        snprintf(to, sizeof to, "%s/code/%016" PRIx64, folder, digest);
        if (digest && link(from, to) != 0)
            continue;
    }
}

/* A killed process went on after its last sign of life. */
static bool died_before(const struct excerpt *excerpt)
{
    const struct kt_stream *stream = excerpt->stream;
    for (size_t i = 0; i < stream->blocks.count; i++) {
        const struct kt_block_header *header = &stream->blocks.items[i].header;
        if (header->kind >= KT_RECORD_CALL &&
            reaches_in(excerpt, header->kind, header->most, false))
            return false;
    }
    return stream->had_ended && stream->header.status.alive.ticks < excerpt->from;
}

static kt_status write_if_alive(struct excerpt *excerpt, const char *trace, const char *folder)
{
    const struct kt_stream *stream = excerpt->stream;
    struct kt_context *context = &excerpt->context;
    excerpt->from_ns = KT_MAX(excerpt->request->from_ns, stream->kept_from_ns);
    excerpt->from = kt_context_ticks(context, excerpt->from_ns);
    excerpt->to = kt_context_ticks(context, excerpt->request->to_ns);
    if (excerpt->request->finished_ns)
        excerpt->finished = kt_context_ticks(context, excerpt->request->finished_ns);
    const struct kt_life_record *life = kt_context_latest(context, KT_RECORD_LIFE);
    bool ended = life && life->event != KT_LIFE_GOES_ON;
    if (ended ? life->time < excerpt->from : died_before(excerpt))
        return KT_OK;
    if (stream->live_unread &&
        !kt_context_add_loss(context, "records", KT_UNKNOWN64,
                             "the latest records changed too fast to be copied"))
        return kt_fail_memory();
    snprintf(excerpt->path, sizeof excerpt->path, "%s/%s", folder, basename(stream->path));
    link_code(context, trace, folder);
    return write_stream(excerpt);
}

kt_status kt_excerpt_write(const struct kt_stream *stream, const char *trace, const char *folder,
                           const struct kt_snapshot_request *request,
                           struct kt_snapshot_result *result)
{
    struct excerpt *excerpt = calloc(1, sizeof *excerpt);
    if (!excerpt)
        return kt_fail_memory();
    excerpt->stream = stream;
    excerpt->request = request;
    excerpt->result = result;
    excerpt->fd = -1;
    excerpt->loader = kt_loader_create();
    excerpt->batch = kt_batch_create();
    kt_status status = excerpt->loader && excerpt->batch
                           ? kt_context_read(&excerpt->context, stream, excerpt->loader)
                           : kt_fail_memory();
    if (status == KT_OK)
        status = write_if_alive(excerpt, trace, folder);
    if (excerpt->fd >= 0 && close(excerpt->fd) != 0 && status == KT_OK)
        status = kt_fail_errno("cannot write %s", excerpt->path);
    kt_context_free(&excerpt->context);
    kt_open_ranges_free(&excerpt->earlier);
    kt_loader_destroy(excerpt->loader);
    kt_batch_destroy(excerpt->batch);
    kt_block_free(&excerpt->block);
    kt_vector_free(&excerpt->blocks);
    free(excerpt);
    return status;
}
