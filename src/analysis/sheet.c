#include "analysis/sheet.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "analysis/escape.h"
#include "analysis/grid.h"
#include "base/arena.h"

enum {
    USUAL_WIDTH = 100,
    LEAST_WIDTH = 40,
    MOST_WIDTH = 10000
};

struct kt_sheet {
    FILE *out;
    enum kt_sheet_format format;
    struct kt_grid *grid;
    kt_status status;
    bool has_rows;
    struct kt_arena names;
    size_t count;
    struct kt_heading headings[];
};

kt_status kt_sheet_parse_format(const char *text, enum kt_sheet_format *out)
{
    static const char *const names[] = {
        [KT_SHEET_TABLE] = "table", [KT_SHEET_CSV] = "csv", [KT_SHEET_JSON] = "json"};
    for (size_t i = 0; i < KT_COUNT(names); i++) {
        if (!strcmp(text, names[i])) {
            *out = (enum kt_sheet_format)i;
            return KT_OK;
        }
    }
    return kt_fail(KT_ERROR_INVALID, "there is no format '%s': choose table, csv or json", text);
}

static _Thread_local FILE *stand_in, *stood_for;

void kt_sheet_stand_in(FILE *buffer, FILE *destination)
{
    stand_in = buffer;
    stood_for = destination;
}

size_t kt_sheet_width(FILE *out)
{
    out = out == stand_in ? stood_for : out;
    const char *columns = getenv("COLUMNS");
    long width = columns ? strtol(columns, NULL, 10) : 0;
    struct winsize terminal;
    if (width <= 0 && ioctl(kt_descriptor_of(out), TIOCGWINSZ, &terminal) == 0)
        width = terminal.ws_col;
    return width <= 0 ? USUAL_WIDTH : (size_t)KT_MAX(KT_MIN(width, MOST_WIDTH), LEAST_WIDTH);
}

static void destroy(struct kt_sheet *sheet)
{
    kt_grid_destroy(sheet->grid);
    kt_arena_free(&sheet->names);
    free(sheet);
}

static bool is_taken(const struct kt_sheet *sheet, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (!strcmp(sheet->headings[i].name, name))
            return true;
    return false;
}

/* A metric may have a column's name, and a parser would then keep only one of the two. */
static const char *keep_distinct(struct kt_sheet *sheet, size_t column, const char *name)
{
    const char *kept = kt_arena_copy(&sheet->names, name, strlen(name));
    bool is_parsed = sheet->format != KT_SHEET_TABLE;
    for (unsigned number = 1; kept && is_parsed && is_taken(sheet, column, kept); number++) {
        char *longer;
        if (asprintf(&longer, "%s:%u", name, number) < 0)
            return NULL;
        kept = kt_arena_copy(&sheet->names, longer, strlen(longer));
        free(longer);
    }
    return kept;
}

struct kt_sheet *kt_sheet_open(FILE *out, enum kt_sheet_format format,
                               const struct kt_heading *headings, size_t count)
{
    struct kt_sheet *sheet = malloc(sizeof *sheet + count * sizeof *headings);
    if (!sheet)
        return NULL;
    *sheet = (struct kt_sheet){.out = out, .format = format, .count = count};
    bool good = true;
    for (size_t i = 0; i < count && good; i++) {
        sheet->headings[i] = headings[i];
        sheet->headings[i].name = keep_distinct(sheet, i, headings[i].name);
        good = sheet->headings[i].name != NULL;
    }
    if (good && format == KT_SHEET_TABLE) {
        sheet->grid = kt_grid_create(out, sheet->headings, count);
        good = sheet->grid != NULL;
    }
    if (!good) {
        destroy(sheet);
        return NULL;
    }
    for (size_t i = 0; i < count && format == KT_SHEET_CSV; i++) {
        kt_write_csv_text(out, sheet->headings[i].name);
        putc(i + 1 < count ? ',' : '\n', out);
    }
    return sheet;
}

/* With the fewest digits that read back as the same number, and never as an integer. */
static void write_real(FILE *out, double real)
{
    if (isinf(real)) {
        fputs(real < 0 ? "-1e999" : "1e999", out);
        return;
    }
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, real);
        if (strtod(text, NULL) == real)
            break;
    }
    fprintf(out, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

static void write_value(FILE *out, struct kt_value value, void (*write_text)(FILE *, const char *))
{
    if (value.type == KT_COLUMN_INTEGER)
        fprintf(out, "%" PRId64, value.integer);
    else if (value.type == KT_COLUMN_REAL && !isnan(value.real))
        write_real(out, value.real);
    else
        write_text(out, value.type == KT_COLUMN_TEXT ? value.text : NULL);
}

static void write_csv_row(const struct kt_sheet *sheet, const struct kt_value *cells)
{
    /* CSV readers skip empty lines. */
    if (sheet->count == 1 && cells[0].type == KT_COLUMN_NULL)
        fputs("\"\"", sheet->out);
    for (size_t i = 0; i < sheet->count; i++) {
        write_value(sheet->out, cells[i], kt_write_csv_text);
        putc(i + 1 < sheet->count ? ',' : '\n', sheet->out);
    }
}

static void write_json_row(const struct kt_sheet *sheet, const struct kt_value *cells)
{
    fputs(sheet->has_rows ? ",\n{" : "[\n{", sheet->out);
    for (size_t i = 0; i < sheet->count; i++) {
        if (i)
            fputs(", ", sheet->out);
        kt_write_json_string(sheet->out, sheet->headings[i].name);
        fputs(": ", sheet->out);
        write_value(sheet->out, cells[i], kt_write_json_string);
    }
    putc('}', sheet->out);
}

void kt_sheet_row(struct kt_sheet *sheet, const struct kt_value *cells)
{
    if (!sheet || sheet->status != KT_OK)
        return;
    if (sheet->format == KT_SHEET_TABLE)
        sheet->status = kt_grid_add(sheet->grid, cells);
    else if (sheet->format == KT_SHEET_CSV)
        write_csv_row(sheet, cells);
    else
        write_json_row(sheet, cells);
    sheet->has_rows = true;
}

kt_status kt_sheet_close(struct kt_sheet *sheet)
{
    if (!sheet)
        return kt_fail_memory();
    kt_status status = sheet->status == KT_OK ? KT_OK : kt_fail_memory();
    if (status == KT_OK && sheet->format == KT_SHEET_TABLE)
        status = kt_grid_finish(sheet->grid);
    if (sheet->format == KT_SHEET_JSON)
        fputs(sheet->has_rows ? "\n]\n" : "[]\n", sheet->out);
    if (status == KT_OK && (fflush(sheet->out) != 0 || ferror(sheet->out)))
        status = kt_fail_errno("writing the output");
    destroy(sheet);
    return status;
}
