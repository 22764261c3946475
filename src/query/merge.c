#include "query/merge.h"

enum {
    MOST_SPARES = 4,
    RANK_KIND_SHIFT = 48
};

/* Bounds */

static bool has_bounds(const struct kt_block_header *header, int series)
{
    return series >= 0 && series < KT_BOUNDED_SERIES &&
           header->least[series] <= header->most[series];
}

static int64_t bound_ns(const struct kt_process *process, uint64_t time, bool on_device)
{
    return on_device ? kt_timeline_ns(&process->timeline, time)
                     : kt_process_ticks_ns(process, time, &(size_t){0});
}

/* No row of the block starts earlier. */
static int64_t earliest_start(const struct kt_process *process,
                              const struct kt_block_header *header)
{
    const struct kt_layout *layout = kt_layout_of(header->kind);
    if (!has_bounds(header, layout->start))
        return 0;
    uint64_t least = header->least[layout->start];
    int64_t ns = bound_ns(process, least, layout->on_device);
    if (header->kind != KT_RECORD_COLLECTIVE)
        return ns;
    int64_t on_device = bound_ns(process, least, true);
    return KT_MIN(ns, on_device);
}

/* No row of the block reaches beyond it. */
static int64_t latest_end(const struct kt_process *process, const struct kt_block_header *header)
{
    const struct kt_layout *layout = kt_layout_of(header->kind);
    int start = layout->start, end = layout->end == KT_NO_SERIES ? start : layout->end;
    if (header->flags & KT_OPEN || header->kind == KT_RECORD_COLLECTIVE || !has_bounds(header, 0) ||
        !has_bounds(header, start) || !has_bounds(header, end))
        return INT64_MAX;
    uint64_t most = KT_MAX(header->most[start], header->most[end]);
    int64_t latest = bound_ns(process, most, layout->on_device);
    /* Work is moved to its call by no more than this. */
    int64_t shift = bound_ns(process, header->most[0], !layout->has_submit && layout->on_device) -
                    earliest_start(process, header);
    return layout->has_submit ? latest + KT_MAX(shift, 0) : latest;
}

static bool is_cut_away(const struct kt_trace *trace, const struct kt_process *process,
                        const struct kt_block_header *header)
{
    if (!trace->info.cut.from_ns && !trace->info.cut.to_ns)
        return false;
    int64_t earliest = earliest_start(process, header);
    /* Work that never started counts from its submission. */
    int64_t submitted = bound_ns(process, has_bounds(header, 0) ? header->least[0] : 0, false);
    return KT_MIN(earliest, submitted) >= trace->period.end_ns ||
           latest_end(process, header) < trace->period.start_ns;
}

/* On a tie, a thread appears before its ranges, and ranges change before they own anything. */
static uint64_t tie_rank(unsigned kind)
{
    if (kind == KT_RECORD_THREAD)
        return 0;
    return kt_kinds_have(KT_RANGE_KINDS, kind) ? kind : KT_RECORD_KINDS + kind;
}

kt_status kt_merge_add(struct kt_merge *merge, const struct kt_process *process, uint64_t kinds,
                       uint64_t whole_kinds)
{
    if (!merge->heap.count && merge->order != KT_ORDER_STARTED)
        merge->cursors.count = 0;
    for (size_t i = 0; i < process->stream.blocks.count; i++) {
        const struct kt_block_ref *ref = &process->stream.blocks.items[i];
        const struct kt_block_header *header = &ref->header;
        if (!kt_kinds_have(whole_kinds, header->kind) &&
            (!kt_kinds_have(kinds, header->kind) || is_cut_away(merge->trace, process, header)))
            continue;
        struct kt_cursor *cursor = kt_vector_push(&merge->cursors);
        if (!cursor)
            return kt_fail_memory();
        *cursor = (struct kt_cursor){.rank = merge->cursors.count, .process = process, .ref = ref};
        if (merge->order == KT_ORDER_ANY)
            continue;
        cursor->rank |= tie_rank(header->kind) << RANK_KIND_SHIFT;
        if (merge->order == KT_ORDER_STARTED)
            cursor->key = (uint64_t)earliest_start(process, header);
        else if (has_bounds(header, 0))
            cursor->key = header->least[0];
    }
    return KT_OK;
}

void kt_merge_keep_share(struct kt_merge *merge, size_t share, size_t shares)
{
    size_t count = merge->cursors.count;
    merge->cursors.count = 0;
    for (size_t i = count * share / shares; i < count * (share + 1) / shares; i++)
        merge->cursors.items[merge->cursors.count++] = merge->cursors.items[i];
}

static int compare_cursors(const void *left, const void *right)
{
    return kt_cursor_precedes(right, left) - kt_cursor_precedes(left, right);
}

static void admit_next(struct kt_merge *merge)
{
    if (merge->admitted == merge->cursors.count)
        return;
    struct kt_cursor *next = &merge->cursors.items[merge->admitted++];
    KT_HEAP_ADD(merge->heap.items, merge->heap.count++, next, kt_cursor_precedes);
}

kt_status kt_merge_start(struct kt_merge *merge)
{
    size_t count = merge->cursors.count;
    if (!merge->loader)
        merge->loader = kt_loader_create();
    if (!merge->loader || !kt_vector_reserve(&merge->heap, count) ||
        !kt_vector_reserve(&merge->resident, count) ||
        !kt_vector_reserve(&merge->spares, (size_t)MOST_SPARES))
        return kt_fail_memory();
    if (count)
        qsort(merge->cursors.items, count, sizeof *merge->cursors.items, compare_cursors);
    merge->heap.count = merge->admitted = 0;
    admit_next(merge);
    return KT_OK;
}

/* Order within a page */

static size_t run_end(const uint64_t *keys, const uint16_t *order, size_t at, size_t count)
{
    while (at + 1 < count && keys[order[at]] <= keys[order[at + 1]])
        at++;
    return KT_MIN(at + 1, count);
}

/* A block is mostly a few sorted runs, one for each thread or queue, so those are merged. Stable.
 * Returns whichever of the two arrays holds the order. */
static const uint16_t *sort_rows(const uint64_t *keys, uint16_t *from, uint16_t *to, size_t count)
{
    for (size_t i = 0; i < count; i++)
        from[i] = (uint16_t)i;
    for (size_t runs = 2; runs > 1;) {
        runs = 0;
        for (size_t out = 0; out < count; runs++) {
            size_t left = out, middle = run_end(keys, from, left, count);
            size_t right = middle, end = run_end(keys, from, middle, count);
            while (out < end) {
                bool take_left =
                    right == end || (left < middle && keys[from[left]] <= keys[from[right]]);
                to[out++] = from[take_left ? left++ : right++];
            }
        }
        uint16_t *merged = to;
        to = from;
        from = merged;
    }
    return from;
}

/* What never started comes first. */
static bool find_starts(struct kt_sorted_page *sorted)
{
    const int64_t *starts = sorted->page.starts;
    size_t rows = sorted->page.block.rows, started = 0;
    while (started < rows && starts[started] != KT_NULL)
        started++;
    sorted->keys = (const uint64_t *)starts;
    if (started == rows)
        return true;
    if (!kt_vector_reserve(&sorted->starts, rows))
        return false;
    for (size_t i = 0; i < rows; i++)
        sorted->starts.items[i] = (uint64_t)KT_MAX(starts[i], 0);
    sorted->keys = sorted->starts.items;
    return true;
}

static kt_status sort_page(struct kt_sorted_page *sorted, enum kt_scan_order order)
{
    size_t rows = sorted->page.block.rows, in_order = 1;
    sorted->keys = sorted->page.block.series[0];
    sorted->order = NULL;
    if (order == KT_ORDER_ANY)
        return KT_OK;
    if (order == KT_ORDER_STARTED && !find_starts(sorted))
        return kt_fail_memory();
    while (in_order < rows && sorted->keys[in_order - 1] <= sorted->keys[in_order])
        in_order++;
    if (in_order >= rows)
        return KT_OK;
    if (!kt_vector_reserve(&sorted->indexes, 2 * rows))
        return kt_fail_memory();
    sorted->order =
        sort_rows(sorted->keys, sorted->indexes.items, sorted->indexes.items + rows, rows);
    return KT_OK;
}

/* Pages in memory */

static void destroy_page(struct kt_sorted_page *sorted)
{
    kt_page_free(&sorted->page);
    kt_vector_free(&sorted->starts);
    kt_vector_free(&sorted->indexes);
    free(sorted);
}

static void unload(struct kt_merge *merge, struct kt_cursor *cursor)
{
    size_t at = 0;
    while (merge->resident.items[at] != cursor)
        at++;
    merge->resident.items[at] = merge->resident.items[--merge->resident.count];
    merge->resident_bytes -= cursor->loaded->bytes;
    if (merge->spares.count < MOST_SPARES)
        merge->spares.items[merge->spares.count++] = cursor->loaded;
    else
        destroy_page(cursor->loaded);
    cursor->loaded = NULL;
}

static void make_room(struct kt_merge *merge)
{
    while (merge->resident_bytes > KT_MERGE_MOST_BYTES) {
        struct kt_cursor *last = merge->resident.items[0];
        for (size_t i = 1; i < merge->resident.count; i++)
            if (kt_cursor_precedes(last, merge->resident.items[i]))
                last = merge->resident.items[i];
        unload(merge, last);
    }
}

static kt_status load(struct kt_merge *merge, struct kt_cursor *cursor)
{
    make_room(merge);
    struct kt_sorted_page *sorted = merge->spares.count ? merge->spares.items[--merge->spares.count]
                                                        : calloc(1, sizeof *sorted);
    if (!sorted)
        return kt_fail_memory();
    kt_status status = kt_page_load(&sorted->page, merge->trace, cursor->process, cursor->ref,
                                    merge->loader, merge->without_ids);
    if (status == KT_OK)
        status = sort_page(sorted, merge->order);
    if (status != KT_OK) {
        destroy_page(sorted);
        return status;
    }
    sorted->bytes = kt_page_bytes(&sorted->page) + sorted->starts.capacity * sizeof(uint64_t);
    cursor->loaded = sorted;
    merge->resident.items[merge->resident.count++] = cursor;
    merge->resident_bytes += sorted->bytes;
    return KT_OK;
}

void kt_merge_drop_first(struct kt_merge *merge)
{
    unload(merge, merge->heap.items[0]);
    merge->heap.items[0] = merge->heap.items[--merge->heap.count];
    kt_merge_sift(merge, 0);
}

struct kt_cursor *kt_merge_load_first(struct kt_merge *merge)
{
    while (merge->heap.count) {
        struct kt_cursor *cursor = merge->heap.items[0];
        if (cursor->loaded)
            return cursor;
        if (cursor == &merge->cursors.items[merge->admitted - 1])
            admit_next(merge);
        merge->status = load(merge, cursor);
        if (merge->status != KT_OK) {
            merge->heap.count = 0;
        } else if (cursor->done >= cursor->loaded->page.block.rows) {
            kt_merge_drop_first(merge);
        } else if (merge->order != KT_ORDER_ANY) {
            kt_cursor_aim(cursor);
            kt_merge_sift(merge, 0);
        }
    }
    return NULL;
}

size_t kt_merge_count_run(const struct kt_merge *merge)
{
    struct kt_cursor *const *heap = merge->heap.items;
    const struct kt_sorted_page *loaded = heap[0]->loaded;
    size_t first = heap[0]->done + 1, end = first, rows = loaded->page.block.rows;
    if (merge->order == KT_ORDER_ANY || merge->heap.count == 1)
        return rows - first;
    const struct kt_cursor *rival =
        heap[merge->heap.count > 2 && kt_cursor_precedes(heap[2], heap[1]) ? 2 : 1];
    const uint64_t *keys = loaded->keys;
    const uint16_t *order = loaded->order;
    if (keys[order ? order[rows - 1] : rows - 1] < rival->key)
        return rows - first;
    while (end < rows && keys[order ? order[end] : end] < rival->key)
        end++;
    return end - first;
}

void kt_merge_free(struct kt_merge *merge)
{
    for (size_t i = 0; i < merge->resident.count; i++)
        destroy_page(merge->resident.items[i]->loaded);
    for (size_t i = 0; i < merge->spares.count; i++)
        destroy_page(merge->spares.items[i]);
    kt_vector_free(&merge->cursors);
    kt_vector_free(&merge->heap);
    kt_vector_free(&merge->resident);
    kt_vector_free(&merge->spares);
    if (merge->loader)
        kt_loader_destroy(merge->loader);
}
