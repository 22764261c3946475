#include "unit.h"

#include <string.h>

#include "core/interleave.h"

enum {
    THREADS = 3,
    CHUNKS = 40,
    PER_CHUNK = 50,
};

static struct kt_span_record chunks[CHUNKS][PER_CHUNK];
static uint64_t latest_span, latest_of[THREADS];
static size_t bytes_left;

static void check_piece(struct kt_span piece, const struct kt_span *rest, size_t count)
{
    const struct kt_span_record *records = (const void *)piece.bytes;
    for (size_t i = 0; i < piece.size / sizeof *records; i++) {
        assert_true(records[i].time > latest_of[records[i].head.tid]);
        latest_of[records[i].head.tid] = records[i].time;
        if (records[i].head.kind != KT_RECORD_SPAN)
            continue;
        assert_true(records[i].time > latest_span);
        latest_span = records[i].time;
    }
    bytes_left -= piece.size;
    size_t untaken = 0;
    for (size_t i = 0; i < count; i++)
        untaken += rest[i].size;
    assert_int_equal(untaken, bytes_left);
}

/* Threads of different speeds fill chunks, with one SPAN record in `every`. */
static void play(uint32_t every, uint32_t *chance)
{
    struct kt_span spans[CHUNKS], *own[THREADS] = {NULL};
    size_t count = 0;
    latest_span = bytes_left = 0;
    memset(latest_of, 0, sizeof latest_of);
    for (uint64_t time = 1;; time++, bytes_left += sizeof **chunks) {
        *chance = *chance * 1664525 + 1013904223;
        uint32_t tid = (uint32_t)__builtin_ctz(*chance >> 16 | 1 << (THREADS - 1));
        if (!own[tid] || own[tid]->size == sizeof *chunks) {
            if (count == CHUNKS)
                break;
            spans[count] = (struct kt_span){(const void *)chunks[count], 0, &own[tid]};
            own[tid] = &spans[count++];
        }
        uint8_t kind = (*chance >> 20) % every ? KT_RECORD_MARK : KT_RECORD_SPAN;
        chunks[own[tid] - spans][own[tid]->size / sizeof **chunks] =
            (struct kt_span_record){{kind, 0, sizeof **chunks, tid}, time};
        own[tid]->size += sizeof **chunks;
    }
    kt_interleave(spans, count, check_piece);
    assert_int_equal(bytes_left, 0);
}

static void spans_come_by_time_and_threads_keep_their_order(void **state)
{
    uint32_t chance = 1;
    for (uint32_t every = 1; every < 4000; every += every / 2 + 1)
        play(every, &chance);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spans_come_by_time_and_threads_keep_their_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
