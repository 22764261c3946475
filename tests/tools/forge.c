/* Writes a trace with exactly the records given on stdin, for tests with known right values.
 *
 * usage: forge TRACE < script
 * A line is a kind's name and tab-separated field=value pairs. Names are given as text, and words
 * by their word or as "unknown". Beside its fields, each record takes tid, flags, text, category
 * and color. Values may hold \xNN. "stream" starts a process (host, job, command, filter, pid,
 * start, alive, epoch), whose ticks are nanoseconds of its monotonic clock unless `ticks` gives its
 * first, and "commit" ends a batch. */
#include <stdio.h>
#include <string.h>

#include "base/intern.h"
#include "schema/schema.h"
#include "store/block.h"
#include "store/folder.h"
#include "store/writer.h"

enum {
    MOST_PAIRS = 64
};

struct pair {
    const char *key, *value;
    size_t size;
};

static struct pair pairs[MOST_PAIRS];
static size_t pair_count;
static struct kt_writer *writer;
static struct kt_intern names;

static _Noreturn void quit(const char *problem, const char *detail)
{
    fprintf(stderr, "forge: %s %s\n", problem, detail);
    exit(1);
}

static void check(kt_status status)
{
    if (status != KT_OK)
        quit("failed:", kt_message());
}

static size_t unescape(char *text)
{
    char *out = text;
    for (const char *in = text; *in; out++) {
        if (in[0] == '\\' && in[1] == 'x' && in[2] && in[3]) {
            *out = (char)strtol((char[]){in[2], in[3], 0}, NULL, 16);
            in += 4;
        } else {
            *out = *in++;
        }
    }
    *out = '\0';
    return (size_t)(out - text);
}

/* Takes a pair out of the line, so that unknown ones are left over. */
static const char *take(const char *key, const char *fallback, size_t *size)
{
    for (size_t i = 0; i < pair_count; i++) {
        if (strcmp(pairs[i].key, key) != 0)
            continue;
        struct pair found = pairs[i];
        pairs[i] = pairs[--pair_count];
        if (size)
            *size = found.size;
        return found.value;
    }
    return fallback;
}

static uint64_t take_number(const char *key, const char *fallback)
{
    return strtoull(take(key, fallback, NULL), NULL, 0);
}

static void append(union kt_any_record *record, const void *bytes, size_t size, size_t padded)
{
    if (record->head.size + padded > KT_RECORD_MOST_BYTES)
        quit("too long:", "text");
    uint8_t *end = (uint8_t *)record + record->head.size;
    memset(end, 0, padded);
    memcpy(end, bytes, size);
    record->head.size += (uint16_t)padded;
}

static uint64_t name_id(const char *text)
{
    static union kt_any_record record;
    size_t known = names.entries.count;
    uint64_t id = kt_intern_add(&names, text, strlen(text)) + UINT64_C(1);
    if (id > known) {
        record.head = (struct kt_record){KT_RECORD_NAME, 0, sizeof(struct kt_name_record), 0};
        record.words[1] = id;
        append(&record, text, strlen(text), kt_align8(strlen(text) + 1));
        kt_writer_add(writer, &record.head);
    }
    return id;
}

static uint64_t field_value(const struct kt_field *field, const char *text)
{
    if (!text)
        return field->type == KT_FIELD_UNSIGNED ? KT_UNKNOWN64 : 0;
    if (field->type == KT_FIELD_NAME)
        return name_id(text);
    if (field->type != KT_FIELD_WORD)
        return strtoull(text, NULL, 0);
    for (size_t i = 0; i < field->words->count; i++)
        if (!strcmp(field->words->items[i], text))
            return i;
    if (strcmp(text, "unknown") != 0)
        quit("unknown word", text);
    return KT_UNKNOWN64;
}

static void add_record(const char *kind_name)
{
    static union kt_any_record record;
    unsigned id = 0;
    while (!kt_kind_of(id) || strcmp(kt_kind_of(id)->name, kind_name) != 0)
        if (++id == KT_RECORD_KINDS)
            quit("unknown kind", kind_name);
    const struct kt_kind *kind = kt_kind_of(id);
    memset(&record, 0, kind->size);
    record.head = (struct kt_record){(uint8_t)id, (uint8_t)take_number("flags", "0"), kind->size,
                                     (uint32_t)take_number("tid", "0")};
    for (const struct kt_field *field = kind->fields; field < kind->fields + kind->field_count;
         field++) {
        const char *text = take(field->name, NULL, NULL);
        char *place = (char *)&record + field->offset;
        if (field->type == KT_FIELD_CHARACTERS)
            snprintf(place, field->size, "%s", text ? text : "");
        else
            memcpy(place, &(uint64_t){field_value(field, text)}, field->size);
    }
    const char *category = take("category", NULL, NULL);
    struct kt_marker_style style = {category ? (uint32_t)name_id(category) : 0,
                                    (uint32_t)take_number("color", "0")};
    if (style.category || style.color) {
        record.head.flags |= KT_MARKER_STYLED;
        append(&record, &style, sizeof style, sizeof style);
    }
    size_t size = 0;
    const char *text = take("text", NULL, &size);
    if (text)
        append(&record, text, size, kt_align8(size + 1));
    kt_writer_add(writer, &record.head);
}

static void end_stream(void)
{
    if (!writer)
        return;
    check(kt_writer_commit(writer, NULL));
    kt_writer_close(writer);
    kt_intern_free(&names);
}

static void start_stream(const char *folder)
{
    end_stream();
    uint64_t start = take_number("start", "1");
    uint64_t epoch = take_number("epoch", "0");
    uint64_t alive = take_number("alive", "0");
    struct kt_stream_identity identity = {
        .host = take("host", "host", NULL),
        .job = take("job", "job", NULL),
        .command = take("command", "forged", NULL),
        .filter = take("filter", NULL, NULL),
        .pid = (uint32_t)take_number("pid", "100"),
        .parent_pid = (uint32_t)take_number("parent_pid", "1"),
        .start = {start, start, start + epoch},
    };
    identity.boot_id = identity.host;
    uint64_t ticks = take_number("ticks", "0");
    identity.start.ticks = ticks ? ticks : start;
    check(kt_writer_open(folder, &identity, &writer));
    alive = KT_MAX(alive, start + 1);
    if (!ticks)
        kt_writer_note_alive(writer, (struct kt_clock_pair){alive, alive, alive + epoch});
}

int main(int argc, char **argv)
{
    if (argc != 2)
        quit("usage:", "forge TRACE < script");
    check(kt_folder_create(argv[1]));
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0) {
        char *rest = line;
        const char *kind = strsep(&rest, "\t\n");
        for (char *word; (word = strsep(&rest, "\t\n")) && *word && pair_count < MOST_PAIRS;) {
            const char *key = strsep(&word, "=");
            if (!word)
                quit("no value for", key);
            pairs[pair_count++] = (struct pair){key, word, unescape(word)};
        }
        if (!strcmp(kind, "stream"))
            start_stream(argv[1]);
        else if (!writer)
            quit("no stream for", kind);
        else if (!strcmp(kind, "commit"))
            check(kt_writer_commit(writer, NULL));
        else
            add_record(kind);
        if (pair_count)
            quit("unknown field", pairs[0].key);
    }
    end_stream();
    free(line);
    return 0;
}
