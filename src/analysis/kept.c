#include <limits.h>
#include <string.h>

#include "analysis/caveats.h"
#include "analysis/escape.h"
#include "analysis/units.h"
#include "analysis/whole_run.h"
#include "base/file.h"
#include "query/dropped.h"
#include "store/snapshot.h"

enum {
    MOST_LISTED = 5
};

static struct kt_shown kept_length(const struct kt_trace_info *info)
{
    return kt_show_duration((double)KT_MAX(info->end_ns - info->kept_from_ns, 0));
}

static struct kt_shown run_length(const struct kt_trace_info *info)
{
    return kt_show_duration((double)(info->end_ns - info->start_ns));
}

static kt_status print_reason(FILE *out, const char *lead, const char *snapshot)
{
    char path[PATH_MAX], reason[512], *text;
    snprintf(path, sizeof path, "%s/" KT_SNAPSHOT_REASON_FILE, snapshot);
    size_t length = kt_read_text(path, reason, sizeof reason);
    length -= length && reason[length - 1] == '\n';
    if (asprintf(&text, "%s%s%.*s", lead, length ? ": " : "", (int)length, reason) < 0)
        return kt_fail_memory();
    char *printable = kt_printable(text);
    free(text);
    if (!printable)
        return kt_fail_memory();
    kt_print_wrapped(out, printable, 2);
    free(printable);
    return KT_OK;
}

static kt_status print_snapshots(const char *trace, FILE *out)
{
    struct kt_paths paths;
    kt_status status = kt_snapshots_list(trace, &paths);
    int64_t count = (int64_t)paths.count;
    if (count)
        fprintf(out,
                "%s snapshot%s, to read by kerntrace report TRACE/" KT_SNAPSHOTS_FOLDER "/NAME:\n",
                kt_show_count(count).text, kt_plural(count));
    for (size_t i = 0; i < paths.count && i < MOST_LISTED && status == KT_OK; i++) {
        char lead[NAME_MAX + 3];
        snprintf(lead, sizeof lead, "  %s", basename(paths.items[i]));
        status = print_reason(out, lead, paths.items[i]);
    }
    if (count > MOST_LISTED)
        fprintf(out, "  and %s more\n", kt_show_count(count - MOST_LISTED).text);
    kt_paths_free(&paths);
    return status;
}

kt_status kt_print_kept(const struct kt_trace *trace, FILE *out)
{
    const struct kt_trace_info *info = kt_trace_info(trace);
    if (info->is_snapshot)
        return print_reason(out, "It is a snapshot of a longer run", info->path);
    char gone[64] = "", text[384];
    if (info->dropped_processes)
        snprintf(gone, sizeof gone, " (%s earlier process%s gone)",
                 kt_show_count(info->dropped_processes).text,
                 info->dropped_processes == 1 ? " is" : "es are");
    snprintf(text, sizeof text, "It keeps the last %s of %s%s. %s", kept_length(info).text,
             run_length(info).text, gone,
             kt_trace_adds_dropped(trace) ? "Kernels, copies and calls are totals of the whole "
                                            "run; all else covers only what is kept."
                                          : "A cut covers only what is kept.");
    if (info->kept_from_ns)
        kt_print_wrapped(out, text, 4);
    return print_snapshots(info->path, out);
}

void kt_warn_if_dropped(const struct kt_trace *trace, bool has_totals)
{
    const struct kt_trace_info *info = kt_trace_info(trace);
    if (!info->kept_from_ns)
        return;
    if (info->is_snapshot)
        kt_warn("this covers only the snapshot's %s of a longer run", kept_length(info).text);
    else if (has_totals && kt_trace_adds_dropped(trace))
        kt_warn("these totals cover the whole run of %s; what needs its dropped data is left empty",
                run_length(info).text);
    else
        kt_warn("this covers only the last %s of %s: older data was dropped",
                kept_length(info).text, run_length(info).text);
}
