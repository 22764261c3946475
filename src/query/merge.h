/* Puts the records of many blocks in order. A block is decoded when its turn comes, by the bounds
 * in its header, so only those that overlap in time are in memory together. */
#ifndef KT_QUERY_MERGE_H
#define KT_QUERY_MERGE_H

#include "base/heap.h"
#include "query/page.h"
#include "query/scan.h"

enum {
    /* Beyond this, the pages that are needed last are dropped, to be decoded again. */
    KT_MERGE_MOST_BYTES = 96 << 20
};

struct kt_sorted_page {
    struct kt_page page;
    const uint64_t *keys;  /* [row]: ticks of submission, or the start in the trace's time */
    const uint16_t *order; /* NULL when the rows are in order as they stand */
    KT_VECTOR(uint64_t) starts;
    KT_VECTOR(uint16_t) indexes;
    size_t bytes;
};

struct kt_cursor {
    uint64_t key;  /* of its next row; no more than that while it has never been loaded */
    uint64_t rank; /* among equal keys */
    const struct kt_process *process;
    const struct kt_block_ref *ref;
    struct kt_sorted_page *loaded;
    uint32_t done, index; /* rows passed, and the next one */
};

/* Zeroed, with `trace` and `order` set, it is empty. */
struct kt_merge {
    const struct kt_trace *trace;
    enum kt_scan_order order;
    bool without_ids;
    kt_status status;
    KT_VECTOR(struct kt_cursor) cursors;
    /* The heap is kept small: of the blocks that were never loaded, it has only the first. */
    size_t admitted;
    KT_VECTOR(struct kt_cursor *) heap;
    KT_VECTOR(struct kt_cursor *) resident;
    KT_VECTOR(struct kt_sorted_page *) spares;
    size_t resident_bytes;
    struct kt_loader *loader;
};

/* Adds the process's blocks of these kinds, less those that a cut by time leaves nothing of. Blocks
 * of `whole_kinds` are added in any case. */
kt_status kt_merge_add(struct kt_merge *merge, const struct kt_process *process, uint64_t kinds,
                       uint64_t whole_kinds);
/* Leaves one of `shares` equal parts of the blocks that were added. */
void kt_merge_keep_share(struct kt_merge *merge, size_t share, size_t shares);
/* Call it after adding. Once the merge has run out, it may be filled and started again. */
kt_status kt_merge_start(struct kt_merge *merge);
void kt_merge_free(struct kt_merge *merge);

struct kt_cursor *kt_merge_load_first(struct kt_merge *merge);
void kt_merge_drop_first(struct kt_merge *merge);

/* How many records after the one that kt_merge_peek gave are sure to come from the same block. */
size_t kt_merge_count_run(const struct kt_merge *merge);

/* The cursor at the next record. NULL at the end, or with `status` set. */
KT_INLINE struct kt_cursor *kt_merge_peek(struct kt_merge *merge)
{
    if (KT_LIKELY(merge->heap.count && merge->heap.items[0]->loaded))
        return merge->heap.items[0];
    return kt_merge_load_first(merge);
}

KT_INLINE bool kt_cursor_precedes(const struct kt_cursor *a, const struct kt_cursor *b)
{
    return a->key != b->key ? a->key < b->key : a->rank < b->rank;
}

KT_INLINE void kt_merge_sift(struct kt_merge *merge, size_t at)
{
    KT_HEAP_SIFT(merge->heap.items, merge->heap.count, at, kt_cursor_precedes);
}

KT_INLINE void kt_cursor_aim(struct kt_cursor *cursor)
{
    const struct kt_sorted_page *loaded = cursor->loaded;
    cursor->index = loaded->order ? loaded->order[cursor->done] : cursor->done;
    cursor->key = loaded->keys[cursor->index];
}

/* Passes the record that kt_merge_peek gave. Its page may be gone afterwards. */
KT_INLINE void kt_merge_advance(struct kt_merge *merge)
{
    struct kt_cursor *cursor = merge->heap.items[0];
    if (KT_UNLIKELY(++cursor->done == cursor->loaded->page.block.rows)) {
        kt_merge_drop_first(merge);
    } else if (merge->order == KT_ORDER_ANY) {
        cursor->index = cursor->done;
    } else {
        kt_cursor_aim(cursor);
        kt_merge_sift(merge, 0);
    }
}

#endif
