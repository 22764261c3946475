#include "unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "schema/schema.h"
#include "store/folder.h"
#include "store/stream.h"
#include "store/writer.h"

struct fixture {
    struct kt_writer *writer;
    struct kt_paths paths;
    struct kt_bytes read;
    uint64_t skipped;
};

static int set_up(void **state)
{
    static struct fixture fixture;
    char folder[] = "traceXXXXXX";
    fixture = (struct fixture){0};
    struct kt_stream_identity identity = {"host", "boot", "job", "command", .pid = 1};
    *state = &fixture;
    return !mkdtemp(folder) || kt_folder_create(folder) ||
           kt_writer_open(folder, &identity, &fixture.writer) ||
           kt_folder_list(folder, KT_STREAM_SUFFIX, &fixture.paths);
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    kt_writer_close(fixture->writer);
    kt_paths_free(&fixture->paths);
    kt_vector_free(&fixture->read);
    return 0;
}

static kt_status keep(void *bytes, const struct kt_record *record)
{
    return kt_bytes_append(bytes, record, record->size) ? KT_OK : KT_ERROR_NO_MEMORY;
}

static void read_back(struct fixture *fixture, unsigned kind)
{
    struct kt_stream stream;
    struct kt_loader *loader = kt_loader_create();
    fixture->read.count = 0;
    assert_int_equal(kt_stream_open(fixture->paths.items[0], &stream), KT_OK);
    assert_int_equal(kt_loader_visit(loader, &stream, kind, keep, &fixture->read), KT_OK);
    fixture->skipped = stream.skipped_bytes;
    kt_stream_close(&stream);
    kt_loader_destroy(loader);
}

static void fields_cover_their_records_without_gaps(void **state)
{
    for (unsigned id = 0; id < KT_RECORD_KINDS; id++) {
        const struct kt_kind *kind = kt_kind_of(id);
        size_t offset = sizeof(struct kt_record);
        for (size_t i = 0; kind && i < kind->field_count; offset += kind->fields[i++].size) {
            assert_int_equal(kind->fields[i].offset, offset);
            assert_true(i >= strlen(kind->codings) || kind->fields[i].size == 8);
        }
        assert_true(!kind || (offset == kind->size && offset % 8 == 0));
    }
}

static uint64_t any_value(unsigned *seed)
{
    uint64_t bits =
        (uint64_t)rand_r(seed) << 33 ^ (uint64_t)rand_r(seed) << 9 ^ (uint64_t)rand_r(seed);
    return bits >> (rand_r(seed) % 64);
}

/* Few shapes, the most that one plane can number, and more than fit a block. */
static void every_kind_comes_back_as_it_went_in(void **state)
{
    static const unsigned shape_counts[] = {1, 255, 256, 257, 100000};
    struct fixture *fixture = *state;
    unsigned seed = 1;
    for (unsigned id = 0; id < KT_RECORD_KINDS; id++) {
        const struct kt_kind *kind = kt_kind_of(id);
        if (!kind || id == KT_RECORD_CLOSED)
            continue;
        struct kt_bytes written = {0};
        unsigned shapes = shape_counts[id % KT_COUNT(shape_counts)];
        for (unsigned row = 0; row < 20000; row++) {
            uint64_t words[64] = {0};
            unsigned shape = (unsigned)rand_r(&seed) % shapes;
            struct kt_record head = {(uint8_t)id, 4, (uint16_t)(kind->size + shape % 9 * 8), shape};
            memset(words, (int)shape, head.size);
            memcpy(words, &head, sizeof head);
            for (size_t i = 0; kind->codings[i]; i++)
                words[1 + i] = any_value(&seed);
            kt_bytes_append(&written, words, head.size);
            kt_writer_add(fixture->writer, (void *)(written.items + written.count - head.size));
        }
        assert_int_equal(kt_writer_commit(fixture->writer, NULL), KT_OK);
        read_back(fixture, id);
        assert_int_equal(fixture->read.count, written.count);
        assert_memory_equal(fixture->read.items, written.items, written.count);
        kt_vector_free(&written);
    }
}

static struct kt_call_record call(uint64_t id, unsigned flags)
{
    return (struct kt_call_record){
        {KT_RECORD_CALL, (uint8_t)flags, sizeof(struct kt_call_record), 1},
        id * 10,
        flags & KT_OPEN ? 0 : id * 10 + 5,
        id};
}

static void add_call(struct fixture *fixture, uint64_t id, unsigned flags)
{
    struct kt_call_record record = call(id, flags);
    kt_writer_add(fixture->writer, &record.head);
}

/* Such as "1 2 4?", where 4 never finished. */
static const char *list_calls(struct fixture *fixture)
{
    static char text[256];
    read_back(fixture, KT_RECORD_CALL);
    char *end = text;
    *end = '\0';
    for (size_t at = 0; at < fixture->read.count; at += sizeof(struct kt_call_record)) {
        const struct kt_call_record *record = (void *)(fixture->read.items + at);
        end += sprintf(end, "%s%d%s", at ? " " : "", (int)record->correlation_id,
                       record->end ? "" : "?");
    }
    return text;
}

static void announcements_yield_to_their_records(void **state)
{
    struct fixture *fixture = *state;
    add_call(fixture, 1, KT_OPEN);
    add_call(fixture, 1, KT_CLOSES);
    add_call(fixture, 2, KT_OPEN);
    add_call(fixture, 3, KT_CLOSES);
    add_call(fixture, 4, KT_OPEN);
    add_call(fixture, 5, KT_OPEN);
    kt_writer_commit(fixture->writer, NULL);
    add_call(fixture, 2, KT_CLOSES);
    add_call(fixture, 3, KT_OPEN);
    add_call(fixture, 5, KT_OPEN | KT_CLOSES);
    kt_writer_commit(fixture->writer, NULL);
    assert_string_equal(list_calls(fixture), "1 3 2 4?");
}

static void a_run_pairs_as_single_records_do(void **state)
{
    struct fixture *fixture = *state;
    struct kt_call_record run[] = {
        call(1, KT_OPEN), call(1, KT_CLOSES),           call(2, KT_OPEN), call(3, KT_CLOSES),
        call(4, KT_OPEN), call(4, KT_OPEN | KT_CLOSES), call(5, 0),       call(2, KT_CLOSES),
        call(6, KT_OPEN), call(6, KT_CLOSES),
    };
    const uint8_t *first = (void *)run, *last = (void *)&run[KT_COUNT(run) - 1];
    assert_ptr_equal(kt_writer_add_run(fixture->writer, first, last, KT_KIND_BIT(KT_RECORD_COPY)),
                     first);
    assert_ptr_equal(kt_writer_add_run(fixture->writer, first, last, KT_KIND_BIT(KT_RECORD_CALL)),
                     last);
    add_call(fixture, 3, KT_OPEN);
    kt_writer_commit(fixture->writer, NULL);
    assert_string_equal(list_calls(fixture), "1 3 5 2 6?");
}

static void put_in_chunk(struct kt_chunk *chunk, uint64_t id)
{
    struct kt_call_record record = call(id, 0);
    memcpy(chunk->records + chunk->used, &record, sizeof record);
    chunk->used += sizeof record;
}

static void live_chunks_count_exactly_once_at_every_step(void **state)
{
    struct fixture *fixture = *state;
    struct kt_chunk *chunks = kt_writer_map_live(fixture->writer);
    if (!chunks || !kt_writer_extend_live(fixture->writer, 2)) {
        skip();
        return;
    }
    chunks[1].generation = 1;
    put_in_chunk(&chunks[1], 1);
    assert_string_equal(list_calls(fixture), "1");

    /* Killed after the write, and before the checkpoint. */
    add_call(fixture, 1, 0);
    kt_writer_commit(fixture->writer, NULL);
    assert_string_equal(list_calls(fixture), "1");

    kt_writer_commit(fixture->writer, &(struct kt_checkpoint){0, {0, 1}, {0, chunks[1].used}});
    put_in_chunk(&chunks[1], 2);
    assert_string_equal(list_calls(fixture), "1 2");

    /* Sealed, then used again, and followed by a chunk that lies before it in the file. */
    add_call(fixture, 2, 0);
    kt_writer_commit(fixture->writer, &(struct kt_checkpoint){0, {0, 1}, {0, chunks[1].used}});
    chunks[1].used = 0;
    chunks[1].generation = 2;
    put_in_chunk(&chunks[1], 3);
    chunks[0].generation = 3;
    put_in_chunk(&chunks[0], 4);
    assert_string_equal(list_calls(fixture), "1 2 3 4");
}

/* What an earlier release wrote, before the last fields were added. */
static void missing_fields_read_as_zero(void **state)
{
    struct fixture *fixture = *state;
    struct kt_call_record calls[] = {call(1, 0), call(2, 0)};
    calls[0].name = calls[1].name = 7;
    calls[0].runtime = calls[1].runtime = KT_RUNTIME_MPI;
    /* The first block leaves other bytes in the reader's memory. */
    for (int is_short = 0; is_short < 2; is_short++) {
        if (is_short)
            calls[0].head.size = offsetof(struct kt_call_record, name);
        kt_writer_add(fixture->writer, &calls[0].head);
        kt_writer_add(fixture->writer, &calls[1].head);
        kt_writer_commit(fixture->writer, NULL);
    }
    assert_string_equal(list_calls(fixture), "1 2 1 2");
    calls[0] = call(1, 0);
    assert_memory_equal(fixture->read.items + sizeof calls, calls, sizeof calls);
}

static void unknown_fields_leave_the_known_ones_whole(void **state)
{
    struct fixture *fixture = *state;
    struct {
        struct kt_call_record known;
        uint64_t later;
    } calls[] = {{call(1, 0), KT_UNKNOWN64}, {call(2, 0), 7}};
    for (size_t i = 0; i < KT_COUNT(calls); i++) {
        calls[i].known.head.size = sizeof *calls;
        kt_writer_add(fixture->writer, &calls[i].known.head);
    }
    kt_writer_commit(fixture->writer, NULL);
    read_back(fixture, KT_RECORD_CALL);
    assert_int_equal(fixture->read.count, sizeof calls);
    assert_memory_equal(fixture->read.items, calls, sizeof calls);
}

/* One is beyond the tables that have a place for each kind. */
static const uint8_t unknown_kinds[] = {KT_RECORD_KINDS - 1, UINT8_MAX};

static void blocks_of_unknown_kinds_are_no_damage(void **state)
{
    struct fixture *fixture = *state;
    int fd = open(fixture->paths.items[0], O_RDWR);
    for (size_t i = 0; i < KT_COUNT(unknown_kinds); i++) {
        uint64_t at = (uint64_t)lseek(fd, 0, SEEK_END);
        add_call(fixture, 9, 0);
        kt_writer_commit(fixture->writer, NULL);
        struct kt_block_header header;
        assert_true(kt_read_at(fd, &header, sizeof header, at));
        header.kind = unknown_kinds[i];
        header.header_checksum =
            kt_checksum(&header, offsetof(struct kt_block_header, header_checksum));
        assert_true(kt_write_at(fd, &header, sizeof header, at));
        add_call(fixture, i + 1, 0);
        kt_writer_commit(fixture->writer, NULL);
        read_back(fixture, unknown_kinds[i]);
        assert_int_equal(fixture->read.count, 0);
    }
    close(fd);
    assert_string_equal(list_calls(fixture), "1 2");
    assert_int_equal(fixture->skipped, 0);
}

static void live_records_of_unknown_kinds_are_stepped_over(void **state)
{
    struct fixture *fixture = *state;
    struct kt_chunk *chunk = kt_writer_map_live(fixture->writer);
    if (!chunk || !kt_writer_extend_live(fixture->writer, 1)) {
        skip();
        return;
    }
    chunk->generation = 1;
    for (size_t i = 0; i < KT_COUNT(unknown_kinds); i++) {
        struct kt_record *head = (void *)(chunk->records + chunk->used);
        put_in_chunk(chunk, 9);
        head->kind = unknown_kinds[i];
        put_in_chunk(chunk, i + 1);
    }
    assert_string_equal(list_calls(fixture), "1 2");
}

static void damage_costs_only_its_block(void **state)
{
    struct fixture *fixture = *state;
    int fd = open(fixture->paths.items[0], O_RDWR);
    off_t ends[4];
    for (uint64_t id = 1; id <= 3; id++) {
        add_call(fixture, id, 0);
        kt_writer_commit(fixture->writer, NULL);
        ends[id] = lseek(fd, 0, SEEK_END);
    }
    for (off_t at = ends[1]; at < ends[2]; at++) {
        uint8_t byte;
        assert_true(kt_read_at(fd, &byte, 1, (uint64_t)at));
        assert_true(kt_write_at(fd, &(uint8_t){byte ^ 0x10}, 1, (uint64_t)at));
        assert_string_equal(list_calls(fixture), "1 3");
        assert_int_equal(fixture->skipped, ends[2] - ends[1]);
        assert_true(kt_write_at(fd, &byte, 1, (uint64_t)at));
    }
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_cover_their_records_without_gaps),
        cmocka_unit_test_setup_teardown(every_kind_comes_back_as_it_went_in, set_up, tear_down),
        cmocka_unit_test_setup_teardown(announcements_yield_to_their_records, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_run_pairs_as_single_records_do, set_up, tear_down),
        cmocka_unit_test_setup_teardown(live_chunks_count_exactly_once_at_every_step, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(missing_fields_read_as_zero, set_up, tear_down),
        cmocka_unit_test_setup_teardown(unknown_fields_leave_the_known_ones_whole, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(blocks_of_unknown_kinds_are_no_damage, set_up, tear_down),
        cmocka_unit_test_setup_teardown(live_records_of_unknown_kinds_are_stepped_over, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(damage_costs_only_its_block, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
