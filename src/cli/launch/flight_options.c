#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/launch/flight.h"

enum {
    LEAST_BYTES = 1000 * 1000,
    DEFAULT_SNAPSHOTS = 5,
    MOST_SNAPSHOTS = 1000,
};

/* 0 for one that is unknown. */
static double unit_bytes(const char *unit)
{
    static const char prefixes[] = "kKMGT";
    const char *prefix = *unit ? strchr(prefixes, *unit) : NULL;
    unit += prefix != NULL;
    bool is_binary = prefix && *unit == 'i';
    unit += is_binary;
    double bytes = 1;
    for (ptrdiff_t power = prefix ? KT_MAX(prefix - prefixes, 1) : 0; power; power--)
        bytes *= is_binary ? 1024 : 1000;
    return !*unit || !strcmp(unit, "B") ? bytes : 0;
}

static kt_status parse_size(const char *text, int64_t *bytes)
{
    char *end;
    double size = strtod(text, &end), unit = unit_bytes(end + (*end == ' '));
    if (end == text || end != text + strspn(text, "0123456789.") || unit == 0)
        return kt_fail(KT_ERROR_INVALID, "'%s' is not a size: give a number with K, M, G or T",
                       text);
    size *= unit;
    if (size < LEAST_BYTES || size > 1e18)
        return kt_fail(KT_ERROR_INVALID, "%s is %s", text,
                       size < LEAST_BYTES ? "too small: the least is 1M" : "too large");
    *bytes = (int64_t)size;
    return KT_OK;
}

static kt_status add_rule(char **rules, const char *text)
{
    const char *sign = strrchr(text, '>');
    size_t length = sign ? (size_t)(sign - text) : 0;
    while (length && text[length - 1] == ' ')
        length--;
    if (!length)
        return kt_fail(KT_ERROR_INVALID,
                       "'%s' is not like 'step>50ms'; quote it, or the shell takes the '>'", text);
    int64_t limit_ns;
    const char *limit = sign + 1 + strspn(sign + 1, " ");
    kt_status status = kt_parse_duration(limit, &limit_ns);
    if (status != KT_OK)
        return status;
    /* Elsewhere a bare number is seconds, which few would mean of a step. */
    if (!limit[strspn(limit, "0123456789. ")])
        return kt_fail(KT_ERROR_INVALID, "'%s' needs a unit: ns, us, ms, s, m or h", text);
    char *line;
    if (asprintf(&line, "%" PRId64 " %.*s", limit_ns, (int)length, text) < 0)
        return kt_fail_memory();
    status = kt_patterns_add(rules, line);
    free(line);
    return status;
}

kt_status kt_flight_take_option(struct kt_flight_options *options, int option, const char *value)
{
    if (option == KT_OPTION_MAX_SIZE)
        return parse_size(value, &options->most_bytes);
    if (option == KT_OPTION_SNAPSHOT_WHEN)
        return add_rule(&options->rules, value);
    if (option == KT_OPTION_SNAPSHOTS)
        return kt_parse_integer(value, 1, MOST_SNAPSHOTS, &options->snapshots);
    kt_status status = kt_parse_duration(value, &options->keep_ns);
    if (status == KT_OK && !options->keep_ns)
        return kt_fail(KT_ERROR_INVALID, "%s would keep nothing", value);
    return status;
}

kt_status kt_flight_finish_options(struct kt_flight_options *options)
{
    if (options->snapshots && !options->rules)
        return kt_fail(KT_ERROR_INVALID, "--snapshots needs --snapshot-when");
    if (options->rules && !options->snapshots)
        options->snapshots = DEFAULT_SNAPSHOTS;
    return KT_OK;
}
