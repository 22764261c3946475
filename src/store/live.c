#include "store/live.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/settings.h"
#include "store/batch.h"
#include "store/segment.h"

enum {
    TRIES = 50
};

bool kt_live_is_safe(const char *path)
{
    const char *choice = kt_setting("KERNTRACE_STORE");
    struct statfs about;
    if ((choice && !strcmp(choice, "timer")) || statfs(path, &about) != 0)
        return false;
    /* Network file systems stall on mapped writes. Copy-on-write ones need new space for them, and
     * answer a full disk with SIGBUS. */
    return about.f_type == EXT4_SUPER_MAGIC || about.f_type == XFS_SUPER_MAGIC ||
           about.f_type == TMPFS_MAGIC || about.f_type == OVERLAYFS_SUPER_MAGIC;
}

void kt_live_path(const char *stream_path, char out[PATH_MAX])
{
    kt_sibling_path(stream_path, KT_LIVE_SUFFIX, out);
}

/* A chunk's unsealed records, within the copy. */
struct piece {
    uint64_t generation;
    size_t offset, size;
};

struct copy {
    struct kt_checkpoint checkpoint;
    struct piece pieces[KT_MOST_CHUNKS];
    size_t piece_count;
    struct kt_bytes records;
    bool damaged, has_work;
};

struct chunk_head {
    uint64_t generation;
    uint32_t used;
};

/* False when the chunk was given to another use meanwhile. */
static bool copy_chunk(int fd, size_t index, struct copy *copy)
{
    uint64_t place = KT_LIVE_HEADER_BYTES + index * KT_CHUNK_BYTES;
    struct chunk_head head, again;
    if (!kt_read_at(fd, &head, sizeof head, place) || !head.generation)
        return true;
    bool known = head.generation == copy->checkpoint.generations[index];
    size_t from = known ? copy->checkpoint.sealed[index] : 0, size = head.used - from;
    struct kt_bytes *records = &copy->records;
    bool sound = from <= head.used && head.used <= sizeof(((struct kt_chunk *)0)->records) &&
                 size % 8 == 0 && kt_vector_reserve(records, records->count + size + 1) &&
                 kt_read_at(fd, records->items + records->count, size,
                            place + offsetof(struct kt_chunk, records) + from);
    if (!kt_read_at(fd, &again, sizeof again, place) || again.generation != head.generation)
        return false;
    copy->damaged |= !sound;
    if (sound) {
        copy->pieces[copy->piece_count++] = (struct piece){head.generation, records->count, size};
        records->count += size;
    }
    return true;
}

/* The writer frees a chunk only after a commit, so a copy made between two commits is whole. */
static bool copy_chunks(int fd, struct copy *copy)
{
    uint64_t commits = 0, again = 0;
    uint64_t commits_at = offsetof(struct kt_live_header, commits);
    copy->piece_count = copy->records.count = 0;
    copy->damaged = false;
    if (!kt_read_at(fd, &commits, sizeof commits, commits_at) ||
        !kt_read_at(fd, &copy->checkpoint, sizeof copy->checkpoint,
                    offsetof(struct kt_live_header, checkpoints) +
                        (commits & 1) * sizeof copy->checkpoint))
        return false;
    for (size_t index = 0; index < KT_MOST_CHUNKS; index++)
        if (!copy_chunk(fd, index, copy))
            return false;
    return kt_read_at(fd, &again, sizeof again, commits_at) && again == commits;
}

static int compare_pieces(const void *a, const void *b)
{
    return KT_COMPARE(((const struct piece *)a)->generation, ((const struct piece *)b)->generation);
}

static kt_status seal_copy(struct copy *copy, struct kt_bytes *blocks)
{
    struct kt_batch *batch = kt_batch_create();
    if (!batch)
        return kt_fail_memory();
    qsort(copy->pieces, copy->piece_count, sizeof *copy->pieces, compare_pieces);
    for (const struct piece *piece = copy->pieces; piece < copy->pieces + copy->piece_count;
         piece++) {
        for (size_t at = 0; at < piece->size;) {
            const struct kt_record *record =
                (const void *)(copy->records.items + piece->offset + at);
            if (!record->size || record->size % 8 || record->size > KT_RECORD_MOST_BYTES ||
                record->size > piece->size - at) {
                copy->damaged = true;
                break;
            }
            kt_batch_add(batch, record);
            copy->has_work = copy->has_work || kt_record_is_work(record);
            at += record->size;
        }
    }
    kt_status status = kt_batch_seal(batch, blocks);
    kt_batch_destroy(batch);
    return status;
}

static kt_status read_open_file(int fd, struct kt_live_state *state, struct kt_bytes *blocks)
{
    char magic[8] = {0};
    kt_read_at(fd, magic, sizeof magic, 0);
    if (memcmp(magic, KT_LIVE_MAGIC, sizeof magic) != 0) {
        /* The magic is written before any chunk exists. */
        state->unread = lseek(fd, 0, SEEK_END) > KT_LIVE_HEADER_BYTES;
        return KT_OK;
    }
    struct copy *copy = calloc(1, sizeof *copy);
    if (!copy)
        return kt_fail_memory();
    bool whole = false;
    for (int try = 0; try < TRIES && !whole; try++)
        whole = copy_chunks(fd, copy);
    kt_status status = whole ? seal_copy(copy, blocks) : KT_OK;
    off_t size = lseek(fd, 0, SEEK_END);
    state->unread = !whole || copy->damaged || size % KT_CHUNK_BYTES;
    state->has_work = copy->has_work;
    if (whole)
        state->stream_bytes = copy->checkpoint.stream_bytes;
    kt_vector_free(&copy->records);
    free(copy);
    return status;
}

kt_status kt_live_read(const char *stream_path, struct kt_live_state *state,
                       struct kt_bytes *blocks)
{
    char path[PATH_MAX];
    kt_live_path(stream_path, path);
    *state = (struct kt_live_state){.stream_bytes = UINT64_MAX};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return errno == ENOENT ? KT_OK : kt_fail_errno("cannot open %s", path);
    state->exists = true;
    kt_status status = read_open_file(fd, state, blocks);
    close(fd);
    return status;
}
