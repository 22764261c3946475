#include "core/interleave.h"

#include "base/heap.h"

/* The next SPAN record in one of the spans. */
struct head {
    uint64_t time;
    const uint8_t *at;
    size_t index;
};

static bool precedes(struct head a, struct head b)
{
    return a.time != b.time ? a.time < b.time : a.index < b.index;
}

/* Moves on to the first SPAN record that is not before `least`. False, at the end, for none. */
static bool advance(struct head *head, struct kt_span span, uint64_t least)
{
    for (const struct kt_record *record; head->at < span.bytes + span.size;
         head->at += record->size) {
        record = (const void *)head->at;
        if (record->kind == KT_RECORD_SPAN && (head->time = *kt_record_series(record)) >= least)
            return true;
    }
    return false;
}

static void hand_over(struct kt_span *spans, size_t count, size_t index, size_t size,
                      kt_piece_sink *sink)
{
    struct kt_span piece = spans[index];
    piece.size = size;
    spans[index].bytes += size;
    spans[index].size -= size;
    if (size)
        sink(piece, spans, count);
}

void kt_interleave(struct kt_span *spans, size_t count, kt_piece_sink *sink)
{
    struct head heads[KT_MOST_CHUNKS];
    bool has_begun[KT_MOST_CHUNKS] = {false};
    size_t head_count = 0;
    for (size_t i = 0; count > 1 && i < count; i++) {
        struct head head = {0, spans[i].bytes, i};
        if (advance(&head, spans[i], 0))
            KT_HEAP_ADD(heads, head_count++, head, precedes);
    }
    while (head_count) {
        struct head first = heads[0];
        heads[0] = heads[--head_count];
        KT_HEAP_SIFT(heads, head_count, 0, precedes);
        struct kt_span own = spans[first.index];
        for (size_t i = 0; !has_begun[first.index] && i < first.index; i++)
            if (spans[i].writer == own.writer)
                hand_over(spans, count, i, spans[i].size, sink);
        has_begun[first.index] = true;
        if (!own.size) /* it went before a later one of its thread, whose clock was behind */
            continue;
        first.at += ((const struct kt_record *)first.at)->size;
        if (advance(&first, own, head_count ? heads[0].time : UINT64_MAX))
            KT_HEAP_ADD(heads, head_count++, first, precedes);
        hand_over(spans, count, first.index, (size_t)(first.at - own.bytes), sink);
    }
    for (size_t i = 0; i < count; i++)
        hand_over(spans, count, i, spans[i].size, sink);
}
