#include "cli/launch/filters.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/sample.h"
#include "base/text.h"
#include "query/dropped.h"
#include "query/scan.h"

struct filter {
    const char *option;
    const char *patterns;
    bool (*matches)(const struct kt_trace *trace, const char *pattern, const struct kt_row *row);
    uint32_t tables;
    bool has_limits; /* a number and a space come before each pattern */
};

static bool text_matches(const char *pattern, const char *text)
{
    return text && kt_patterns_match(pattern, text);
}

static bool call_matches(const struct kt_trace *trace, const char *pattern,
                         const struct kt_row *row)
{
    return text_matches(pattern, ((const struct kt_call_row *)row)->name);
}

static bool kernel_matches(const struct kt_trace *trace, const char *pattern,
                           const struct kt_row *row)
{
    const struct kt_kernel_row *kernel = (const struct kt_kernel_row *)row;
    return text_matches(pattern, kernel->name) || text_matches(pattern, kernel->symbol);
}

static bool range_matches(const struct kt_trace *trace, const char *pattern,
                          const struct kt_row *row)
{
    const struct kt_range_row *range = (const struct kt_range_row *)row;
    return text_matches(pattern, range->name) || text_matches(pattern, range->raw_name);
}

static bool domain_matches(const struct kt_trace *trace, const char *pattern,
                           const struct kt_row *row)
{
    const char *domain = row->table == KT_TABLE_RANGES ? ((const struct kt_range_row *)row)->domain
                         : row->table == KT_TABLE_MARKS
                             ? ((const struct kt_mark_row *)row)->domain
                             : ((const struct kt_annotation_row *)row)->domain;
    return text_matches(pattern, domain ? domain : "");
}

static bool device_matches(const struct kt_trace *trace, const char *pattern,
                           const struct kt_row *row)
{
    size_t count;
    const struct kt_device_row *devices = kt_trace_rows(trace, KT_TABLE_DEVICES, &count);
    if (row->device < 0 || (size_t)row->device >= count)
        return false;
    return devices[row->device].local_index == strtoll(pattern, NULL, 10);
}

static kt_status find_match(const struct kt_trace *trace, const struct filter *filter,
                            const char *pattern, bool *found)
{
    struct kt_scan *scan;
    kt_status status =
        kt_scan_open(trace, &(struct kt_scan_options){.tables = filter->tables}, &scan);
    if (status != KT_OK)
        return status;
    for (const struct kt_row *row; !*found && (row = kt_scan_next(scan));)
        *found = filter->matches(trace, pattern, row);
    return kt_scan_close(scan);
}

static bool is_keyword(const struct filter *filter, const char *pattern)
{
    return filter->matches == call_matches && kt_patterns_match("all\nnone\ndefault", pattern);
}

static bool has_several(const char *patterns)
{
    const char *end = patterns ? strchr(patterns, '\n') : NULL;
    return end && end[1];
}

/* Whether the matches of one pattern of --range may have taken the places of another's. */
static bool leaves_out_matches(const struct kt_launch_options *options)
{
    return has_several(options->ranges) && (options->sample_every || options->range_count);
}

/* A pattern is tried on what the trace holds, and other options may have left its matches out. */
static const char *proviso(const struct kt_launch_options *options, const struct kt_trace *trace,
                           const struct filter *filter)
{
    bool is_range = filter->matches == range_matches && !filter->has_limits;
    if (kt_trace_adds_dropped(trace))
        return " in the data that was kept";
    if (options->start_paused || options->delay_ns || options->duration_ns ||
        (options->ranges && !is_range) || (is_range && leaves_out_matches(options)))
        return " while recording was on";
    return options->range_skip ? " beyond those that --skip left out" : "";
}

static kt_status check_filter(const struct kt_launch_options *options, const struct kt_trace *trace,
                              const struct filter *filter)
{
    kt_status status = KT_OK;
    for (const char *line = filter->patterns; line && *line && status == KT_OK;) {
        line += filter->has_limits ? strcspn(line, " ") + 1 : 0;
        size_t length = strcspn(line, "\n");
        char *pattern = strndup(line, length);
        if (!pattern)
            return kt_fail_memory();
        bool found = is_keyword(filter, pattern);
        /* What was excluded left no row, only its domain's name. */
        if (!found && !filter->matches)
            found = kt_patterns_match(pattern, "default") || kt_trace_has_name(trace, pattern);
        else if (!found)
            status = find_match(trace, filter, pattern, &found);
        if (!found && status == KT_OK)
            kt_warn("%s '%s' matched nothing%s", filter->option, pattern,
                    proviso(options, trace, filter));
        free(pattern);
        line += length + (line[length] != '\0');
    }
    return status;
}

bool kt_filters_are_set(const struct kt_launch_options *options)
{
    return options->api || options->kernels || options->devices || options->ranges ||
           options->domains || options->exclude_domains || options->measures.counters ||
           options->flight.rules;
}

kt_status kt_filters_warn_unmatched(const struct kt_launch_options *options,
                                    const struct kt_trace *trace)
{
    const uint32_t kernels = KT_TABLE_BIT(KT_TABLE_KERNELS), ranges = KT_TABLE_BIT(KT_TABLE_RANGES);
    /* A range opens a window even when its domain is left out. */
    size_t windows;
    kt_trace_rows(trace, KT_TABLE_WINDOWS, &windows);
    bool hidden_match = windows && (options->domains || options->exclude_domains);
    /* Repetitions are counted even when the sample takes none. */
    struct kt_sample sample = {0};
    kt_status status = options->sample_every ? kt_sample_describe(trace, &sample) : KT_OK;
    hidden_match |= sample.eligible && !has_several(options->ranges);
    const struct filter filters[] = {
        {"--api", options->api, call_matches, KT_TABLE_BIT(KT_TABLE_API_CALLS)},
        {"--kernel", options->kernels, kernel_matches, kernels},
        {"--device", options->devices, device_matches, kernels | KT_TABLE_BIT(KT_TABLE_COPIES)},
        {"--range", hidden_match ? NULL : options->ranges, range_matches, ranges},
        {"--domain", options->domains, domain_matches,
         ranges | KT_TABLE_BIT(KT_TABLE_MARKS) | KT_TABLE_BIT(KT_TABLE_ANNOTATIONS)},
        {"--exclude-domain", options->exclude_domains},
        {"--snapshot-when", options->flight.rules, range_matches, ranges, .has_limits = true},
    };
    for (size_t i = 0; i < KT_COUNT(filters) && status == KT_OK; i++)
        status = check_filter(options, trace, &filters[i]);
    if (options->measures.counters && !kt_trace_row_bound(trace, KT_TABLE_COUNTERS))
        kt_warn("nothing was counted: --counters counts CUDA's kernels, and the CPU in ranges; "
                "--sample-device needs neither");
    return status;
}
