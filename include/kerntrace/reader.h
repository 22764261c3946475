/* Reads a stored trace: as records, as tables, through SQL, or as a report. Link with pkg-config's
 * `kerntrace-read`, or CMake's kerntrace::read; libkerntrace is not needed.
 *
 * Statuses, handles and options are as in session.h, but the message is kt_reader_message's. Any
 * number of threads may use a reader at once, and one at a time a cursor. Text is valid UTF-8. */
#ifndef KERNTRACE_READER_H
#define KERNTRACE_READER_H

#include <stdio.h>

#include <kerntrace/activity.h>
#include <kerntrace/status.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct kt_reader_handle *kt_reader;
typedef struct kt_cursor_handle *kt_cursor;
typedef struct kt_locator_handle *kt_locator;

/* The message of this thread's last failure in this library, until its next call. Never NULL. */
const char *kt_reader_message(void);

/* Cuts a trace down, as the options of `kerntrace report` do. Patterns are globs, one to a line. */
struct kt_reader_options {
    size_t size;
    int64_t from_ns, to_ns; /* from the trace's start or, above 10^18, the epoch. 0: no bound */
    const char *ranks;      /* such as "0,2,4-7" */
    const char *ranges, *domains, *exclude_domains;
};

/* `options` may be NULL. KT_ERROR_NOT_FOUND, KT_ERROR_FORMAT, KT_ERROR_IO or KT_ERROR_UNSUPPORTED:
 * there is no trace to read there. Damage is no failure: it is listed among the losses. */
kt_status kt_reader_open(const char *path, const struct kt_reader_options *options, kt_reader *out);
/* Its open cursors go on working. */
kt_status kt_reader_close(kt_reader reader);

/* Hands the records of these kinds to `callback`, on this thread. What never finished has no end.
 * A trace holds no external ids, retirements, numbers for calls' operations, or communicators'
 * names. Devices count from 1, as in all records, so each is one more than in the tables. */
kt_status kt_reader_records(kt_reader reader, uint64_t kinds, kt_batch_callback *callback,
                            void *data);

/* In that callback, with its batch: no more follow, and kt_reader_records gives KT_OK.
 * KT_ERROR_STATE anywhere else. */
kt_status kt_reader_stop(const struct kt_activities *batch);

/* As kt_kind_name and kt_operation_name, but with no operations for the kinds of calls. */
const char *kt_reader_kind_name(uint32_t kind);
const char *kt_reader_operation_name(uint32_t kind, uint32_t operation);

/* By its number in records. To list them, count from 1 until KT_ERROR_NOT_FOUND. */
kt_status kt_reader_device(kt_reader reader, uint32_t device, struct kt_device_info *out);

/* Prints a view of `kerntrace report --by`, or the summary when `view` is NULL. `format` is "table"
 * (also for NULL), "csv" or "json". KT_ERROR_NOT_FOUND: there is no such view. */
kt_status kt_reader_report(kt_reader reader, const char *view, const char *format, FILE *out);

/* The name of each table: count from 0 until NULL. */
const char *kt_reader_table_name(size_t index);

/* A table's rows, in no set order: those of one process, or all for a `process_id` of 0.
 * KT_ERROR_NOT_FOUND: there is no such table. */
kt_status kt_reader_table(kt_reader reader, const char *table, uint64_t process_id, kt_cursor *out);
/* The rows of one SQLite statement that only reads. */
kt_status kt_reader_sql(kt_reader reader, const char *sql, kt_cursor *out);

/* It never grows. */
struct kt_cursor_column {
    const char *name;
    uint32_t type;       /* of its cells that are not NULL; KT_CELL_NULL when that may vary */
    uint32_t text_lasts; /* 1: its text lasts as long as the cursor, and may be told by address */
};

/* They last as long as the cursor. */
kt_status kt_cursor_columns(kt_cursor cursor, const struct kt_cursor_column **columns,
                            size_t *count);
/* Gives a cell for each column, valid until the next call, or NULL after the last row. */
kt_status kt_cursor_next(kt_cursor cursor, const struct kt_cell **row);
kt_status kt_cursor_close(kt_cursor cursor);

/* Set `size` before asking for one. Its text lasts as long as the locator. */
struct kt_code_place {
    size_t size;
    const char *function; /* demangled */
    const char *symbol;
    const char *instruction;
    const char *file;
    uint32_t line; /* 0 when unknown */
    uint32_t reserved;
};

/* A locator finds what stands at PC samples, a session's or a trace's, and keeps their code files
 * open. One thread at a time may use it. */
kt_status kt_locator_create(kt_locator *out);
/* For a CUDA function's first sample, this runs nvdisasm. KT_PARTIAL: the instruction or the line
 * is unknown, and the message says why. KT_ERROR_NOT_FOUND, KT_ERROR_IO or KT_ERROR_FORMAT: there
 * is no code to read. */
kt_status kt_locator_find(kt_locator locator, const struct kt_pc_sample_activity *sample,
                          struct kt_code_place *out);
kt_status kt_locator_destroy(kt_locator locator);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
