/* Prints a comparison: every row as CSV or JSON, and for people the verdict and what changed. */
#include <math.h>

#include "analysis/comparison.h"
#include "analysis/units.h"

/* Of what is judged: the least change that a table shows. */
#define LEAST_SHARE 0.002

enum {
    MOST_TABLE_ROWS = 20,
    WIDEST_RATIO = 100, /* an upper bound this many times the estimate is not worth showing */
};

static struct kt_value nanoseconds(double ns)
{
    return kt_integer(llround(fmin(ns, 9e18)));
}

static struct kt_value calls(double count)
{
    return count == floor(count) ? kt_integer(llround(count)) : kt_real(round(count * 1000) / 1000);
}

static kt_status print_all(const struct kt_comparison *comparison, enum kt_sheet_format format,
                           FILE *out)
{
    static const struct kt_heading headings[] = {
        {"kind"},      {"name"},           {"base_ns"},     {"new_ns"},       {"base_calls"},
        {"new_calls"}, {"change_percent"}, {"low_percent"}, {"high_percent"}, {"per_call_percent"},
        {"per"},       {"verdict"}};
    struct kt_sheet *sheet = kt_sheet_open(out, format, headings, KT_COUNT(headings));
    for (size_t i = 0; i < comparison->count; i++) {
        const struct kt_difference *row = &comparison->items[i];
        kt_sheet_row(sheet, (struct kt_value[]){
                                kt_text(row->kind), kt_text(row->name),
                                nanoseconds(row->ns[KT_BASE]), nanoseconds(row->ns[KT_NEW]),
                                calls(row->calls[KT_BASE]), calls(row->calls[KT_NEW]),
                                kt_real(row->total.percent), kt_real(row->total.low),
                                kt_real(row->total.high), kt_real(row->each.percent),
                                kt_text(row->per_step ? "step" : "run"), kt_text(row->verdict)});
    }
    return kt_sheet_close(sheet);
}

static void add_change(struct kt_prose *prose, struct kt_change change)
{
    int decimals = fabs(change.percent) < 20;
    kt_prose_add(prose, "%+.*f%% (%+.*f ", decimals, change.percent, decimals, change.low);
    if (100 + change.high > WIDEST_RATIO * (100 + change.percent))
        kt_prose_add(prose, "to far more)");
    else
        kt_prose_add(prose, "to %+.*f)", decimals, change.high);
}

static void add_table_row(struct kt_sheet *sheet, const struct kt_difference *row)
{
    struct kt_prose change = {0}, counts = {0};
    if (!isnan(row->total.percent))
        add_change(&change, row->total);
    for (int side = 0; side < 1 + (row->calls[0] != row->calls[1]) && !isnan(row->calls[0]); side++)
        kt_prose_add(&counts, "%s%.*f", side ? " > " : "",
                     row->calls[side] < 100 && row->calls[side] != floor(row->calls[side]),
                     row->calls[side]);
    kt_sheet_row(sheet, (struct kt_value[]){kt_text(row->verdict), nanoseconds(row->ns[KT_BASE]),
                                            nanoseconds(row->ns[KT_NEW]),
                                            kt_text(change.size ? change.text : NULL),
                                            kt_text(counts.size ? counts.text : NULL),
                                            kt_text(row->kind), kt_text(row->name)});
}

static bool is_notable(const struct kt_difference *row, const struct kt_difference *whole)
{
    bool is_new_or_gone = row->calls[0] == 0 || row->calls[1] == 0;
    double change_ns = fabs(row->ns[KT_NEW] - row->ns[KT_BASE]);
    return row->is_changed && row != whole &&
           (is_new_or_gone || change_ns >= LEAST_SHARE * whole->ns[KT_BASE]);
}

/* Those of the step or the run that `whole` is. */
static kt_status print_changes(const struct kt_comparison *comparison,
                               const struct kt_difference *whole, const char *title, FILE *out)
{
    static const struct kt_heading headings[] = {
        {"verdict"}, {"base", KT_STYLE_DURATION}, {"new", KT_STYLE_DURATION}, {"change"}, {"calls"},
        {"kind"},    {"name", KT_STYLE_SYMBOL}};
    struct kt_sheet *sheet = NULL;
    size_t count = 0;
    for (size_t i = 0; i < comparison->count; i++) {
        const struct kt_difference *row = &comparison->items[i];
        if (row->per_step != whole->per_step || !is_notable(row, whole))
            continue;
        if (!count) {
            fprintf(out, "\n%s:\n", title);
            sheet = kt_sheet_open(out, KT_SHEET_TABLE, headings, KT_COUNT(headings));
        }
        if (count++ < MOST_TABLE_ROWS)
            add_table_row(sheet, row);
    }
    kt_status status = count ? kt_sheet_close(sheet) : KT_OK;
    if (count > MOST_TABLE_ROWS)
        fprintf(out, "... and %zu more: --format csv\n", count - MOST_TABLE_ROWS);
    return status;
}

static void describe(const struct kt_difference *row, struct kt_prose *prose)
{
    if (row->per_step)
        kt_prose_add_named(prose, "The median of step", row->name);
    else
        kt_prose_add(prose, "Wall time");
    kt_prose_add(prose, " went from %s to %s: ", kt_show_duration(row->ns[KT_BASE]).text,
                 kt_show_duration(row->ns[KT_NEW]).text);
    add_change(prose, row->total);
    kt_prose_add(prose, ".");
}

static void state_outcome(const struct kt_comparison *comparison, double limit,
                          struct kt_prose *prose)
{
    struct kt_change change = comparison->items[0].total;
    if (comparison->outcome == KT_INCOMPARABLE)
        kt_prose_add(prose, "Cannot tell: %s.", comparison->obstacle.text);
    else if (comparison->outcome == KT_REGRESSION)
        kt_prose_add(prose, "Regression: slower by over %g%%.", limit);
    else if (comparison->outcome == KT_UNCLEAR && change.percent <= limit)
        kt_prose_add(prose,
                     "Cannot tell: the times vary so much that noise could hide a doubling. "
                     "Give more runs%s.",
                     comparison->items[0].per_step ? ", or choose the step with --step" : "");
    else if (comparison->outcome == KT_UNCLEAR)
        kt_prose_add(
            prose, "Cannot tell: it looks over %g%% slower, but that may be noise. Give more runs.",
            limit);
    else if (change.high > limit)
        kt_prose_add(prose, "No regression is seen, but noise could hide up to %.1f%%.",
                     change.high);
    else
        kt_prose_add(prose,
                     change.high < -limit ? "No regression: it is faster." : "No regression.");
}

kt_status kt_comparison_print(const struct kt_comparison *comparison,
                              const struct kt_comparison_request *request,
                              enum kt_sheet_format format, FILE *out)
{
    struct kt_prose outcome = {0}, numbers = {0};
    state_outcome(comparison, request->limit_percent, &outcome);
    if (format != KT_SHEET_TABLE) {
        kt_status status = print_all(comparison, format, out);
        return status == KT_OK && comparison->outcome ? kt_prose_print(&outcome, stderr) : status;
    }
    kt_status status = kt_prose_print(&outcome, out);
    if (status != KT_OK || comparison->outcome == KT_INCOMPARABLE)
        return status;
    const struct kt_difference *judged = comparison->items, *wall = judged + judged->per_step;
    for (const struct kt_difference *row = judged; row <= wall && status == KT_OK; row++) {
        numbers = (struct kt_prose){0};
        if (row == wall && comparison->partial)
            kt_prose_add(&numbers,
                         "Only the steps are compared, and not wall time: %s keeps only a part of "
                         "its run.",
                         comparison->partial);
        else
            describe(row, &numbers);
        status = kt_prose_print(&numbers, out);
    }
    if (request->runs[KT_BASE] + request->runs[KT_NEW] == 2)
        fputs("With one run a side, the noise between runs is a guess.\n", out);
    if (status == KT_OK && judged->per_step)
        status = print_changes(comparison, judged, "In one step", out);
    return status == KT_OK
               ? print_changes(comparison, wall,
                               judged->per_step ? "Only outside the steps" : "In the whole run",
                               out)
               : status;
}
