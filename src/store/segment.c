#include "store/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "schema/markers.h"
#include "schema/sampling.h"
#include "store/block.h"

void kt_sibling_path(const char *stream_path, const char *suffix, char out[PATH_MAX])
{
    const char *dot = strrchr(stream_path, '.');
    size_t length = dot ? (size_t)(dot - stream_path) : strlen(stream_path);
    snprintf(out, PATH_MAX, "%.*s%s", (int)length, stream_path, suffix);
}

void kt_segment_path(const char *stream_path, uint64_t number, char out[PATH_MAX])
{
    char suffix[48];
    snprintf(suffix, sizeof suffix, ".%" PRIu64 KT_SEGMENT_SUFFIX, number);
    kt_sibling_path(stream_path, suffix, out);
}

struct kt_segment_header kt_segment_header(uint64_t number, uint64_t offset, uint64_t since_ns)
{
    struct kt_segment_header header = {KT_SEGMENT_MAGIC, number, offset, since_ns};
    header.checksum = kt_checksum(&header, offsetof(struct kt_segment_header, checksum));
    return header;
}

static kt_status read_header(const char *path, struct kt_segment *segment)
{
    struct kt_segment_header *header = &segment->header;
    struct stat about;
    if (fstat(segment->fd, &about) != 0)
        return kt_fail_errno("cannot read %s", path);
    if ((size_t)about.st_size < sizeof *header)
        return kt_fail(KT_ERROR_NOT_FOUND, "%s is empty", path);
    segment->bytes = (uint64_t)about.st_size - sizeof *header;
    if (!kt_read_at(segment->fd, header, sizeof *header, 0))
        return kt_fail_errno("cannot read %s", path);
    if (memcmp(header->magic, KT_SEGMENT_MAGIC, sizeof header->magic) != 0 ||
        !kt_checksum_matches(header->checksum, header,
                             offsetof(struct kt_segment_header, checksum)))
        return kt_fail(KT_ERROR_FORMAT, "%s is damaged", path);
    return KT_OK;
}

kt_status kt_segment_open(const char *path, struct kt_segment *segment)
{
    *segment = (struct kt_segment){.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (segment->fd < 0)
        return errno == ENOENT ? kt_fail(KT_ERROR_NOT_FOUND, "%s does not exist", path)
                               : kt_fail_errno("cannot open %s", path);
    kt_status status = read_header(path, segment);
    if (status != KT_OK) {
        close(segment->fd);
        *segment = (struct kt_segment){.fd = -1};
    }
    return status;
}

kt_status kt_segment_peek(const char *path, struct kt_segment *segment)
{
    kt_status status = kt_segment_open(path, segment);
    if (status == KT_OK)
        close(segment->fd);
    segment->fd = -1;
    return status;
}

bool kt_record_is_work(const struct kt_record *record)
{
    if (record->kind == KT_RECORD_REPETITION)
        return record->flags & KT_REPETITION_RECORDED;
    return record->kind >= KT_RECORD_CALL && record->kind != KT_RECORD_OVERHEAD &&
           !(record->flags & KT_OPEN) && !kt_is_paused_edge(record);
}

/* The checksum does not cover this field, so a reader sees a sound header throughout. */
bool kt_segment_note_work(int fd)
{
    uint32_t is_quiet = false;
    return kt_write_at(fd, &is_quiet, sizeof is_quiet,
                       offsetof(struct kt_segment_header, is_quiet));
}

kt_status kt_segment_replace(const char *path, struct kt_segment_header header,
                             const struct kt_bytes *blocks)
{
    char draft[PATH_MAX];
    kt_sibling_path(path, KT_DRAFT_SUFFIX, draft);
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    bool ok = fd >= 0 && kt_write_at(fd, &header, sizeof header, 0) &&
              kt_write_at(fd, blocks->items, blocks->count, sizeof header);
    if (fd >= 0)
        ok &= close(fd) == 0;
    if (ok && rename(draft, path) == 0)
        return KT_OK;
    kt_status status = kt_fail_errno("cannot write %s", path);
    unlink(draft);
    return status;
}
