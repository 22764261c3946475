#include "store/stream.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "schema/schema.h"
#include "store/chain.h"
#include "store/folder.h"
#include "store/identity.h"
#include "store/live.h"
#include "store/settle.h"

enum {
    MOST_HEADER_BYTES = 1 << 20,
    WINDOW_BYTES = 1 << 20,
    SMALL_SEGMENT_BYTES = 16 << 10,
    TRIES = 100,
};

/* A piece of the file in memory, so that small blocks don't cost a read each. */
struct window {
    int fd;
    uint64_t file_bytes, offset;
    struct kt_bytes bytes;
};

/* NULL when the file does not have these bytes. */
static const uint8_t *look_at(struct window *window, uint64_t offset, size_t size)
{
    if (offset > window->file_bytes || size > window->file_bytes - offset)
        return NULL;
    if (offset < window->offset || offset + size > window->offset + window->bytes.count) {
        size_t wanted = KT_MAX(size, (size_t)WINDOW_BYTES);
        wanted = KT_MIN(wanted, window->file_bytes - offset);
        window->offset = offset;
        window->bytes.count = 0;
        if (!kt_vector_reserve(&window->bytes, wanted) ||
            !kt_read_at(window->fd, window->bytes.items, wanted, offset))
            return NULL;
        window->bytes.count = wanted;
    }
    return window->bytes.items + (offset - window->offset);
}

static void read_status(int fd, struct kt_stream *stream)
{
    /* Its writer may be changing it right now. */
    struct kt_stream_status *status = &stream->header.status;
    for (int try = 0; try < 3; try++) {
        if (kt_checksum_matches(status->checksum, status,
                                offsetof(struct kt_stream_status, checksum)))
            return;
        kt_read_at(fd, status, sizeof *status, offsetof(struct kt_stream_header, status));
    }
    *status = (struct kt_stream_status){.alive = stream->header.start};
    status->checksum = kt_checksum(status, offsetof(struct kt_stream_status, checksum));
    stream->skipped_bytes += sizeof *status;
}

static kt_status read_header(int fd, struct kt_stream *stream)
{
    struct kt_stream_header header;
    if (!kt_read_at(fd, &header, sizeof header, 0) ||
        memcmp(header.magic, KT_STREAM_MAGIC, sizeof header.magic) != 0)
        return KT_OK;
    /* Versions count up slowly, so a large one is damage. */
    if (header.version > KT_FORMAT_VERSION && header.version <= UINT8_MAX)
        return kt_refuse_version(stream->path, header.version);
    if (header.size > MOST_HEADER_BYTES || header.text_offset < sizeof header ||
        header.text_offset > header.size)
        return KT_OK;
    const char **texts[] = {&stream->host, &stream->boot_id, &stream->job, &stream->command,
                            &stream->filter};
    stream->text = calloc(1, header.size + KT_COUNT(texts));
    if (!stream->text)
        return kt_fail_memory();
    size_t covered = offsetof(struct kt_stream_header, text_offset);
    if (!kt_read_at(fd, stream->text, header.size, 0) ||
        !kt_checksum_matches((uint32_t)header.checksum, stream->text + covered,
                             header.size - covered))
        return KT_OK;
    const char *text = stream->text + header.text_offset;
    for (size_t i = 0; i < KT_COUNT(texts); i++, text += strlen(text) + 1)
        *texts[i] = text;
    stream->header = header;
    stream->has_header = true;
    read_status(fd, stream);
    return KT_OK;
}

static kt_status list_block(struct kt_stream *stream, struct kt_block_ref ref)
{
    if (!kt_kind_of(ref.header.kind))
        return KT_OK;
    struct kt_block_ref *slot = kt_vector_push(&stream->blocks);
    if (!slot)
        return kt_fail_memory();
    *slot = ref;
    return KT_OK;
}

static bool read_sound_block(struct window *window, uint64_t offset, struct kt_block_header *header)
{
    const uint8_t *bytes = look_at(window, offset, sizeof *header);
    if (!bytes)
        return false;
    memcpy(header, bytes, sizeof *header);
    if (!kt_block_header_is_sound(header))
        return false;
    bytes = look_at(window, offset + sizeof *header, header->payload_bytes);
    return bytes && kt_checksum_matches(header->checksum, bytes, header->payload_bytes);
}

/* After damage, the next sound block is found by trying every byte. */
static kt_status list_window(struct window *window, uint64_t offset, uint32_t segment,
                             struct kt_stream *stream)
{
    kt_status status = KT_OK;
    while (offset < window->file_bytes && status == KT_OK) {
        struct kt_block_ref ref = {.offset = offset + sizeof ref.header, .segment = segment};
        if (read_sound_block(window, offset, &ref.header)) {
            status = list_block(stream, ref);
            offset = ref.offset + ref.header.payload_bytes;
        } else {
            stream->skipped_bytes++;
            offset++;
        }
    }
    kt_vector_free(&window->bytes);
    return status;
}

static kt_status list_file_blocks(int fd, uint64_t promised_bytes, struct kt_stream *stream)
{
    struct stat about;
    if (fstat(fd, &about) != 0)
        return kt_fail_errno("cannot read %s", stream->path);
    struct window window = {fd, KT_MIN((uint64_t)about.st_size, promised_bytes)};
    if (promised_bytes != UINT64_MAX)
        stream->skipped_bytes += promised_bytes - window.file_bytes;
    return list_window(&window, stream->header.size, 0, stream);
}

/* A small one is read whole, to spare its descriptor. */
static kt_status list_segment(struct kt_stream *stream, size_t index)
{
    struct kt_segment *segment = &stream->segments.items[index];
    struct kt_bytes *memory = &stream->memory;
    size_t first = stream->blocks.count, size = sizeof segment->header + segment->bytes;
    kt_status status = list_window(&(struct window){segment->fd, size}, sizeof segment->header,
                                   (uint32_t)index + 1, stream);
    if (status != KT_OK || size > SMALL_SEGMENT_BYTES ||
        !kt_vector_reserve(memory, memory->count + size) ||
        !kt_read_at(segment->fd, memory->items + memory->count, size, 0))
        return status;
    for (size_t i = first; i < stream->blocks.count; i++) {
        stream->blocks.items[i].offset += memory->count;
        stream->blocks.items[i].in_memory = true;
    }
    memory->count += size;
    close(segment->fd);
    segment->fd = -1;
    return KT_OK;
}

static kt_status list_memory_blocks(struct kt_stream *stream, size_t offset, size_t end)
{
    kt_status status = KT_OK;
    while (offset < end && status == KT_OK) {
        struct kt_block_ref ref = {.offset = offset + sizeof ref.header, .in_memory = true};
        memcpy(&ref.header, stream->memory.items + offset, sizeof ref.header);
        status = list_block(stream, ref);
        offset = ref.offset + ref.header.payload_bytes;
    }
    return status;
}

/* The live file first: it says where the stream ends, and that part never changes. */
static kt_status hold_still(struct kt_stream *stream, uint64_t end, struct kt_live_state *live,
                            struct kt_chain *chain)
{
    for (int try = 0; try < TRIES; try++) {
        *live = (struct kt_live_state){.stream_bytes = UINT64_MAX};
        stream->memory.count = 0;
        kt_status status =
            stream->is_sealed ? KT_OK : kt_live_read(stream->path, live, &stream->memory);
        if (status == KT_OK)
            status = kt_chain_open(stream, end, live->stream_bytes, chain);
        if (status != KT_OK || !chain->has_moved)
            return status;
        kt_chain_close(stream);
    }
    return kt_fail(KT_ERROR_IO, "%s drops its data too fast to be read", stream->path);
}

static kt_status list_blocks(int fd, uint64_t end, struct kt_stream *stream)
{
    struct kt_live_state live;
    struct kt_chain chain = {0};
    kt_status status = hold_still(stream, end, &live, &chain);
    size_t live_bytes = stream->memory.count;
    stream->live_unread = live.unread;
    stream->skipped_bytes += chain.missing_bytes;
    for (size_t i = 0; i < stream->segments.count && status == KT_OK; i++)
        status = list_segment(stream, i);
    if (status == KT_OK)
        status =
            list_file_blocks(fd, stream->segments.count ? UINT64_MAX : live.stream_bytes, stream);
    if (status == KT_OK)
        status = list_memory_blocks(stream, 0, live_bytes);
    size_t settled_from = stream->memory.count;
    if (status == KT_OK)
        status = kt_settle(stream, &stream->memory);
    return status == KT_OK ? list_memory_blocks(stream, settled_from, stream->memory.count)
                           : status;
}

static kt_status start(const char *path, struct kt_stream *stream)
{
    *stream = (struct kt_stream){.host = "", .boot_id = "", .job = "", .command = "", .filter = ""};
    stream->path = strdup(path);
    return stream->path ? KT_OK : kt_fail_memory();
}

/* With the segments before `end`; 0 for no blocks at all. */
static kt_status open_stream(const char *path, uint64_t end, struct kt_stream *stream)
{
    kt_status status = start(path, stream);
    if (status != KT_OK)
        return status;
    stream->is_sealed = end && end != UINT64_MAX;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    status = fd < 0 ? kt_fail_errno("cannot open %s", path) : read_header(fd, stream);
    if (status == KT_OK && end) {
        stream->had_ended = kt_stream_presence(stream) == KT_WRITER_ENDED;
        status = list_blocks(fd, end, stream);
    }
    if (fd >= 0)
        close(fd);
    if (status != KT_OK)
        kt_stream_close(stream);
    return status;
}

kt_status kt_stream_open(const char *path, struct kt_stream *stream)
{
    return open_stream(path, UINT64_MAX, stream);
}

kt_status kt_stream_open_old(const char *path, uint64_t end, struct kt_stream *stream)
{
    return open_stream(path, end, stream);
}

kt_status kt_stream_peek(const char *path, struct kt_stream *stream)
{
    return open_stream(path, 0, stream);
}

kt_status kt_stream_open_retired(const char *path, struct kt_stream *stream)
{
    char own_path[PATH_MAX];
    kt_sibling_path(path, KT_RETIRED_SUFFIX, own_path);
    kt_status status = start(own_path, stream);
    if (status == KT_OK)
        status = kt_vector_reserve(&stream->segments, 1)
                     ? kt_segment_open(own_path, stream->segments.items)
                     : kt_fail_memory();
    if (status == KT_OK) {
        stream->segments.count = 1;
        stream->kept_from_ns = stream->segments.items->header.since_ns;
        stream->is_sealed = true;
        status = list_segment(stream, 0);
    }
    if (status != KT_OK)
        kt_stream_close(stream);
    return status;
}

void kt_stream_close(struct kt_stream *stream)
{
    kt_chain_close(stream);
    free(stream->path);
    free(stream->text);
    kt_vector_free(&stream->blocks);
    kt_vector_free(&stream->memory);
    *stream = (struct kt_stream){0};
}

/* Until the live file goes, readers ignore what lies past its checkpoint. */
static kt_status append_live_blocks(struct kt_stream *stream, const struct kt_live_state *live)
{
    if (live->stream_bytes == UINT64_MAX)
        return KT_OK;
    const struct kt_bytes *blocks = &stream->memory;
    char path[PATH_MAX];
    uint64_t end = live->stream_bytes;
    kt_status found = kt_chain_find_end(stream, path, &end);
    if (found != KT_OK)
        return found;
    /* Filling the gap with zeros could make a file of any size. The live file stays instead. */
    struct stat about;
    if (stat(path, &about) == 0 && (uint64_t)about.st_size < end)
        return kt_fail(KT_ERROR_FORMAT, "%s is shorter than its live file says", path);
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    bool ok = fd >= 0 && ftruncate(fd, (off_t)end) == 0 &&
              kt_write_at(fd, blocks->items, blocks->count, end);
    if (ok && live->has_work && stream->segments.count)
        ok = kt_segment_note_work(fd);
    kt_status status = ok ? KT_OK : kt_fail_errno("cannot write %s", path);
    if (fd >= 0 && close(fd) != 0 && ok)
        status = kt_fail_errno("cannot write %s", path);
    return status;
}

kt_status kt_stream_compact(const char *path)
{
    struct kt_stream stream;
    kt_status status = kt_stream_peek(path, &stream);
    if (status != KT_OK)
        return status;
    struct kt_live_state live = {0};
    if (kt_stream_presence(&stream) == KT_WRITER_ENDED)
        status = kt_live_read(path, &live, &stream.memory);
    if (status == KT_OK && live.exists && !live.unread) {
        char live_path[PATH_MAX];
        kt_live_path(path, live_path);
        status = append_live_blocks(&stream, &live);
        if (status == KT_OK)
            unlink(live_path);
    }
    kt_stream_close(&stream);
    return status;
}
