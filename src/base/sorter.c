#include "base/sorter.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "base/file.h"
#include "base/heap.h"
#include "base/settings.h"
#include "base/vector.h"

enum {
    CHUNK_BYTES = 64 << 10,
    MOST_RUNS = 256, /* each holds a chunk while it is read */
    COMPRESSION_LEVEL = -1
};

/* A sorted stretch of the file: chunks, each after its compressed size. */
struct run {
    uint64_t offset, end;
    uint8_t *chunk;
    size_t at, size; /* in the chunk */
};

struct kt_sorter {
    size_t item_size, most_items, chunk_bytes;
    int (*compare)(const void *, const void *);
    kt_status status;
    bool reading;
    struct kt_bytes items;
    KT_VECTOR(const uint8_t *) order;
    size_t next;

    int fd;
    const char *folder;
    uint64_t file_bytes;
    struct kt_bytes unwritten, packed;
    ZSTD_CCtx *packer;
    ZSTD_DCtx *unpacker;
    struct run runs[MOST_RUNS], *heap[MOST_RUNS];
    size_t run_count, heap_count;
    bool heap_is_behind; /* its first run is still at the item that was last handed out */
};

struct kt_sorter *kt_sorter_create(size_t item_size, int (*compare)(const void *, const void *),
                                   size_t memory_bytes)
{
    struct kt_sorter *sorter = calloc(1, sizeof *sorter);
    if (!sorter)
        return NULL;
    sorter->item_size = item_size;
    sorter->most_items = KT_MAX(memory_bytes / (item_size + 2 * sizeof(void *)), 1);
    sorter->chunk_bytes = KT_MAX(CHUNK_BYTES / item_size, 1) * item_size;
    sorter->compare = compare;
    sorter->fd = -1;
    return sorter;
}

static int compare_places(const void *left, const void *right, void *context)
{
    const struct kt_sorter *sorter = context;
    const uint8_t *a = *(const uint8_t *const *)left, *b = *(const uint8_t *const *)right;
    int order = sorter->compare(a, b);
    return order ? order : KT_COMPARE(a, b);
}

static kt_status sort_in_memory(struct kt_sorter *sorter)
{
    size_t count = sorter->items.count / sorter->item_size;
    if (!kt_vector_reserve(&sorter->order, count))
        return kt_fail_memory();
    const uint8_t **order = sorter->order.items;
    bool sorted = true;
    for (size_t i = 0; i < count; i++) {
        order[i] = sorter->items.items + i * sorter->item_size;
        sorted = sorted && (!i || sorter->compare(order[i - 1], order[i]) <= 0);
    }
    if (!sorted)
        qsort_r(order, count, sizeof *order, compare_places, sorter);
    sorter->order.count = count;
    return KT_OK;
}

/* Writing runs */

static kt_status open_file(struct kt_sorter *sorter)
{
    sorter->folder = kt_temporary_folder();
    sorter->packer = ZSTD_createCCtx();
    sorter->unpacker = ZSTD_createDCtx();
    char *path;
    if (!sorter->packer || !sorter->unpacker ||
        !kt_vector_reserve(&sorter->packed, ZSTD_compressBound(sorter->chunk_bytes)) ||
        asprintf(&path, "%s/kerntrace-sort-XXXXXX", sorter->folder) < 0)
        return kt_fail_memory();
    sorter->fd = mkostemp(path, O_CLOEXEC);
    kt_status status = KT_OK;
    if (sorter->fd < 0 || unlink(path))
        status = kt_fail_errno("cannot make a temporary file in %s (TMPDIR)", sorter->folder);
    free(path);
    return status;
}

static kt_status write_chunk(struct kt_sorter *sorter)
{
    if (!sorter->unwritten.count)
        return KT_OK;
    size_t size =
        ZSTD_compressCCtx(sorter->packer, sorter->packed.items, sorter->packed.capacity,
                          sorter->unwritten.items, sorter->unwritten.count, COMPRESSION_LEVEL);
    if (ZSTD_isError(size))
        return kt_fail_memory();
    if (!kt_write_at(sorter->fd, &size, sizeof size, sorter->file_bytes) ||
        !kt_write_at(sorter->fd, sorter->packed.items, size, sorter->file_bytes + sizeof size))
        return kt_fail_errno("cannot write a temporary file in %s (TMPDIR)", sorter->folder);
    sorter->file_bytes += sizeof size + size;
    sorter->unwritten.count = 0;
    return KT_OK;
}

static kt_status write_item(struct kt_sorter *sorter, const void *item)
{
    if (!kt_bytes_append(&sorter->unwritten, item, sorter->item_size))
        return kt_fail_memory();
    return sorter->unwritten.count == sorter->chunk_bytes ? write_chunk(sorter) : KT_OK;
}

static kt_status end_run(struct kt_sorter *sorter, uint64_t offset)
{
    kt_status status = write_chunk(sorter);
    struct run *run = &sorter->runs[sorter->run_count++];
    *run = (struct run){offset, sorter->file_bytes, run->chunk};
    return status;
}

/* Reading runs */

static kt_status read_chunk(struct kt_sorter *sorter, struct run *run)
{
    size_t size = 0;
    if (!run->chunk)
        run->chunk = malloc(sorter->chunk_bytes);
    if (!run->chunk)
        return kt_fail_memory();
    if (!kt_read_at(sorter->fd, &size, sizeof size, run->offset) ||
        size > sorter->packed.capacity ||
        !kt_read_at(sorter->fd, sorter->packed.items, size, run->offset + sizeof size))
        return kt_fail_errno("cannot read a temporary file in %s", sorter->folder);
    run->offset += sizeof size + size;
    run->at = 0;
    run->size = ZSTD_decompressDCtx(sorter->unpacker, run->chunk, sorter->chunk_bytes,
                                    sorter->packed.items, size);
    if (ZSTD_isError(run->size))
        return kt_fail(KT_ERROR_IO, "a temporary file in %s was damaged", sorter->folder);
    return KT_OK;
}

static bool precedes(const struct run *a, const struct run *b, const struct kt_sorter *sorter)
{
    int order = sorter->compare(a->chunk + a->at, b->chunk + b->at);
    return order ? order < 0 : a < b;
}

static void sift(struct kt_sorter *sorter, size_t at)
{
    KT_HEAP_SIFT(&sorter->heap[0], sorter->heap_count, at, precedes, sorter);
}

static kt_status start_merging(struct kt_sorter *sorter)
{
    for (size_t i = 0; i < sorter->run_count; i++) {
        sorter->heap[i] = &sorter->runs[i];
        kt_status status = read_chunk(sorter, &sorter->runs[i]);
        if (status != KT_OK)
            return status;
    }
    sorter->heap_count = sorter->run_count;
    sorter->heap_is_behind = false;
    for (size_t i = sorter->heap_count / 2; i--;)
        sift(sorter, i);
    return KT_OK;
}

static const void *next_merged(struct kt_sorter *sorter)
{
    if (sorter->heap_count && sorter->heap_is_behind) {
        struct run *run = sorter->heap[0];
        run->at += sorter->item_size;
        if (run->at == run->size && run->offset == run->end)
            sorter->heap[0] = sorter->heap[--sorter->heap_count];
        else if (run->at == run->size && (sorter->status = read_chunk(sorter, run)) != KT_OK)
            return NULL;
        sift(sorter, 0);
    }
    sorter->heap_is_behind = true;
    return sorter->heap_count ? sorter->heap[0]->chunk + sorter->heap[0]->at : NULL;
}

static kt_status join_runs(struct kt_sorter *sorter)
{
    uint64_t offset = sorter->file_bytes;
    kt_status status = start_merging(sorter);
    for (const void *item; status == KT_OK && (item = next_merged(sorter));)
        status = write_item(sorter, item);
    if (status != KT_OK || sorter->status != KT_OK)
        return status != KT_OK ? status : sorter->status;
    sorter->run_count = 0;
    return end_run(sorter, offset);
}

static kt_status spill(struct kt_sorter *sorter)
{
    kt_status status = sorter->fd < 0 ? open_file(sorter) : KT_OK;
    if (status == KT_OK && sorter->run_count == MOST_RUNS)
        status = join_runs(sorter);
    if (status == KT_OK)
        status = sort_in_memory(sorter);
    uint64_t offset = sorter->file_bytes;
    for (size_t i = 0; status == KT_OK && i < sorter->order.count; i++)
        status = write_item(sorter, sorter->order.items[i]);
    sorter->items.count = sorter->order.count = 0;
    return status == KT_OK ? end_run(sorter, offset) : status;
}

/* The interface */

kt_status kt_sorter_add(struct kt_sorter *sorter, const void *item)
{
    if (sorter->status == KT_OK && sorter->items.count == sorter->most_items * sorter->item_size)
        sorter->status = spill(sorter);
    if (sorter->status == KT_OK && !kt_bytes_append(&sorter->items, item, sorter->item_size))
        sorter->status = kt_fail_memory();
    return sorter->status;
}

static kt_status start_reading(struct kt_sorter *sorter)
{
    sorter->reading = true;
    if (!sorter->run_count)
        return sort_in_memory(sorter);
    kt_status status = spill(sorter);
    kt_vector_free(&sorter->items);
    kt_vector_free(&sorter->order);
    return status == KT_OK ? start_merging(sorter) : status;
}

const void *kt_sorter_next(struct kt_sorter *sorter)
{
    if (sorter->status == KT_OK && !sorter->reading)
        sorter->status = start_reading(sorter);
    if (sorter->status != KT_OK)
        return NULL;
    if (sorter->run_count)
        return next_merged(sorter);
    return sorter->next < sorter->order.count ? sorter->order.items[sorter->next++] : NULL;
}

kt_status kt_sorter_close(struct kt_sorter *sorter)
{
    if (!sorter)
        return KT_OK;
    kt_status status = sorter->status;
    if (sorter->fd >= 0)
        close(sorter->fd);
    for (size_t i = 0; i < MOST_RUNS; i++)
        free(sorter->runs[i].chunk);
    ZSTD_freeCCtx(sorter->packer);
    ZSTD_freeDCtx(sorter->unpacker);
    kt_vector_free(&sorter->items);
    kt_vector_free(&sorter->order);
    kt_vector_free(&sorter->unwritten);
    kt_vector_free(&sorter->packed);
    free(sorter);
    return status;
}
