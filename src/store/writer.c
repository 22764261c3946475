#include "store/writer.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "store/block.h"
#include "store/folder.h"
#include "store/held_file.h"
#include "store/live.h"
#include "store/roll.h"
#include "store/segment.h"

enum {
    LIVE_BYTES = KT_LIVE_HEADER_BYTES + KT_MOST_CHUNKS * KT_CHUNK_BYTES
};

struct kt_writer {
    struct kt_held_file stream, live;
    struct kt_roll roll; /* for a stream whose old data may be dropped */
    char stem[PATH_MAX];
    struct kt_live_header *mapping;
    size_t live_bytes;
    struct kt_batch *batch;
    struct kt_bytes blocks;
    uint64_t stream_bytes;
    uint64_t uncommitted; /* records of work, which a failure would drop */
    bool has_work;        /* some of them were made while recording was on */
    struct kt_stream_status status;
};

void kt_stream_prefix(const struct kt_stream_identity *identity,
                      char prefix[KT_STREAM_PREFIX_BYTES])
{
    char tag[KT_JOB_TAG_BYTES], host[64];
    kt_job_tag(identity->job, tag);
    snprintf(host, sizeof host, "%s", identity->host);
    for (char *at = host; *at; at++)
        if (!isascii(*at) || !isalnum(*at))
            *at = '_';
    snprintf(prefix, KT_STREAM_PREFIX_BYTES, "%s-%s-", tag, host);
}

static void name_stream(struct kt_writer *writer, const char *folder,
                        const struct kt_stream_identity *identity)
{
    char prefix[KT_STREAM_PREFIX_BYTES];
    kt_stream_prefix(identity, prefix);
    snprintf(writer->stem, sizeof writer->stem, "%s/%s%" PRIu32 "-%" PRIx64 "%s", folder, prefix,
             identity->pid, kt_clock_ns(CLOCK_MONOTONIC),
             identity->bounds.mark ? identity->bounds.mark : "");
}

static struct kt_stream_status checked(struct kt_stream_status status)
{
    status.checksum = kt_checksum(&status, offsetof(struct kt_stream_status, checksum));
    return status;
}

static kt_status write_header(struct kt_writer *writer, const struct kt_stream_identity *identity)
{
    struct kt_stream_header header = {
        .magic = KT_STREAM_MAGIC,
        .version = KT_FORMAT_VERSION,
        .status = checked(writer->status),
        .text_offset = sizeof header,
        .pid = identity->pid,
        .parent_pid = identity->parent_pid,
        .runner_pid = identity->runner_pid,
        .pid_namespace = identity->pid_namespace,
        .pid_start = identity->pid_start,
        .start = identity->start,
    };
    const char *texts[] = {identity->host, identity->boot_id, identity->job, identity->command,
                           identity->filter ? identity->filter : ""};
    struct kt_bytes *bytes = &writer->blocks;
    bool ok = kt_bytes_append(bytes, &header, sizeof header);
    for (size_t i = 0; i < KT_COUNT(texts); i++)
        ok = ok && kt_bytes_append(bytes, texts[i], strlen(texts[i]) + 1);
    if (!ok)
        return kt_fail_memory();
    size_t covered = offsetof(struct kt_stream_header, text_offset);
    header.size = (uint32_t)bytes->count;
    header.checksum = kt_checksum(bytes->items + covered, bytes->count - covered);
    memcpy(bytes->items, &header, sizeof header);
    writer->stream_bytes = bytes->count;
    if (!kt_write_at(writer->stream.fd, bytes->items, bytes->count, 0))
        return kt_fail_errno("cannot write %s", writer->stream.path);
    return KT_OK;
}

static void prepare_to_roll(struct kt_writer *writer, const char *folder,
                            const struct kt_stream_identity *identity)
{
    char mark[KT_MARK_BYTES];
    kt_keeper_mark(identity->job, identity->runner_pid, mark);
    writer->roll = (struct kt_roll){identity->bounds, folder, writer->stream.path,
                                    .written_ns = identity->start.monotonic_ns};
    /* In another namespace, the runner's pid means nothing. */
    if (!strcmp(mark, identity->bounds.mark))
        writer->roll.runner = (pid_t)identity->runner_pid;
}

kt_status kt_writer_open(const char *folder, const struct kt_stream_identity *identity,
                         struct kt_writer **out)
{
    struct kt_writer *writer = calloc(1, sizeof *writer);
    if (!writer)
        return kt_fail_memory();
    writer->status.alive = identity->start;
    writer->batch = kt_batch_create();
    name_stream(writer, folder, identity);
    kt_status status;
    if (!writer->batch)
        status = kt_fail_memory();
    else if (!kt_held_create(&writer->stream, writer->stem, KT_STREAM_SUFFIX))
        status = kt_fail(KT_ERROR_NOT_FOUND, "cannot write in %s: %s", folder, strerror(errno));
    else /* If this fails the empty file stays, and tells a reader that a process is missing. */
        status = write_header(writer, identity);
    if (status == KT_OK && kt_bounds_drop(&identity->bounds))
        prepare_to_roll(writer, folder, identity);
    if (status == KT_OK)
        *out = writer;
    else
        kt_writer_close(writer);
    return status;
}

const char *kt_writer_path(const struct kt_writer *writer)
{
    return writer->stream.path;
}

static bool allocate_live(struct kt_writer *writer, size_t bytes)
{
    int fd = kt_held_fd(&writer->live);
    size_t from = writer->live_bytes;
    if (fd < 0 || fallocate(fd, 0, (off_t)from, (off_t)(bytes - from)) != 0)
        return false;
    writer->live_bytes = bytes;
    return true;
}

struct kt_chunk *kt_writer_map_live(struct kt_writer *writer)
{
    if (!kt_live_is_safe(writer->stream.path))
        return NULL;
    void *mapping = MAP_FAILED;
    if (kt_held_create(&writer->live, writer->stem, KT_LIVE_SUFFIX) &&
        allocate_live(writer, KT_LIVE_HEADER_BYTES))
        mapping = mmap(NULL, LIVE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, writer->live.fd, 0);
    if (mapping == MAP_FAILED) {
        kt_writer_unlink_live(writer);
        return NULL;
    }
    madvise(mapping, LIVE_BYTES, MADV_DONTDUMP);
    writer->mapping = mapping;
    writer->mapping->checkpoints[0].stream_bytes = writer->stream_bytes;
    atomic_thread_fence(memory_order_release);
    memcpy(writer->mapping->magic, KT_LIVE_MAGIC, sizeof writer->mapping->magic);
    return (struct kt_chunk *)((uint8_t *)mapping + KT_LIVE_HEADER_BYTES);
}

bool kt_writer_extend_live(struct kt_writer *writer, size_t chunks)
{
    return writer->live.path &&
           allocate_live(writer, KT_LIVE_HEADER_BYTES + chunks * KT_CHUNK_BYTES);
}

void kt_writer_unlink_live(struct kt_writer *writer)
{
    if (writer->live.path)
        unlink(writer->live.path);
    kt_held_release(&writer->live);
}

void kt_writer_add(struct kt_writer *writer, const struct kt_record *record)
{
    writer->uncommitted += record->kind >= KT_RECORD_CALL && !(record->flags & KT_OPEN);
    writer->has_work = writer->has_work || kt_record_is_work(record);
    if (!writer->status.error)
        kt_batch_add(writer->batch, record);
}

const uint8_t *kt_writer_add_run(struct kt_writer *writer, const uint8_t *at, const uint8_t *end,
                                 uint64_t kinds)
{
    if (writer->status.error)
        return at;
    struct kt_batch_run run =
        kt_batch_add_run(writer->batch, at, end, kinds & ~KT_DOUBTFUL_WORK_KINDS);
    writer->uncommitted += run.finished;
    writer->has_work |= run.finished > 0;
    return run.end;
}

static void write_status(struct kt_writer *writer)
{
    struct kt_stream_status status = checked(writer->status);
    int fd = kt_held_fd(&writer->stream);
    if (fd >= 0)
        kt_write_at(fd, &status, sizeof status, offsetof(struct kt_stream_header, status));
}

static bool append_batch(struct kt_writer *writer, bool has_work)
{
    writer->blocks.count = 0;
    if (kt_batch_seal(writer->batch, &writer->blocks) != KT_OK) {
        errno = ENOMEM;
        return false;
    }
    uint64_t end = writer->stream_bytes;
    bool rolls = writer->roll.trace;
    if (rolls && !kt_roll_prepare(&writer->roll, writer->blocks.count, has_work, &end))
        return false;
    int fd = kt_held_fd(rolls ? &writer->roll.file : &writer->stream);
    if (fd < 0)
        return false;
    if (kt_write_at(fd, writer->blocks.items, writer->blocks.count, end)) {
        writer->stream_bytes += writer->blocks.count;
        return true;
    }
    /* The whole batch counts as dropped, so none of it may stay. */
    int cause = errno;
    while (ftruncate(fd, (off_t)end) != 0 && errno == EINTR)
        continue;
    errno = cause;
    return false;
}

static void publish(struct kt_writer *writer, const struct kt_checkpoint *checkpoint)
{
    struct kt_live_header *live = writer->mapping;
    uint64_t next = atomic_load_explicit(&live->commits, memory_order_relaxed) + 1;
    live->checkpoints[next & 1] = *checkpoint;
    live->checkpoints[next & 1].stream_bytes = writer->stream_bytes;
    /* Release: the new checkpoint takes effect whole, or not at all. */
    atomic_store_explicit(&live->commits, next, memory_order_release);
}

kt_status kt_writer_commit(struct kt_writer *writer, const struct kt_checkpoint *checkpoint)
{
    uint64_t records = writer->uncommitted;
    bool has_work = writer->has_work;
    writer->uncommitted = 0;
    writer->has_work = false;
    if (!writer->status.error && append_batch(writer, has_work)) {
        if (writer->mapping && checkpoint)
            publish(writer, checkpoint);
        return KT_OK;
    }
    if (!writer->status.error)
        writer->status.error = (uint32_t)errno;
    writer->status.dropped += records;
    kt_writer_unlink_live(writer);
    write_status(writer);
    errno = (int)writer->status.error;
    return kt_fail_errno("cannot write %s", writer->stream.path);
}

void kt_writer_note_alive(struct kt_writer *writer, struct kt_clock_pair now)
{
    writer->status.alive = now;
    write_status(writer);
}

void kt_writer_abandon(struct kt_writer *writer)
{
    if (writer->mapping)
        munmap(writer->mapping, LIVE_BYTES);
    writer->mapping = NULL;
    kt_held_release(&writer->stream);
    kt_held_release(&writer->roll.file);
    kt_held_release(&writer->live);
}

void kt_writer_close(struct kt_writer *writer)
{
    if (!writer)
        return;
    kt_writer_abandon(writer);
    kt_batch_destroy(writer->batch);
    kt_vector_free(&writer->blocks);
    free(writer);
}
