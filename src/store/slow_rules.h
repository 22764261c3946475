/* The rules of --snapshot-when. */
#ifndef KT_STORE_SLOW_RULES_H
#define KT_STORE_SLOW_RULES_H

#include "base/vector.h"

struct kt_slow_rule {
    uint64_t limit_ns;
    const char *pattern;
};

struct kt_slow_rules {
    struct kt_slow_rule *items;
    size_t count, capacity;
    uint64_t least_ns; /* of the limits */
};

/* `text` is as in KT_ENV_SNAPSHOT_WHEN, or NULL. It is cut up, and must outlast the rules. */
struct kt_slow_rules kt_slow_rules_parse(char *text);

/* The first that such a range breaks, or NULL. */
const struct kt_slow_rule *kt_slow_rules_find(const struct kt_slow_rules *rules,
                                              const char *raw_name, uint64_t duration_ns);

/* The tracer's stalls do not count towards a range. Give its thread's stalls by their ends, the
 * latest first, with `*until` at the range's end: so one within another counts once. */
static inline uint64_t kt_stall_overlap(uint64_t start, uint64_t end, uint64_t range_start,
                                        uint64_t *until)
{
    start = KT_MAX(start, range_start);
    end = KT_MIN(end, *until);
    *until = KT_MIN(*until, start);
    return end > start ? end - start : 0;
}

#endif
