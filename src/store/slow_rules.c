#include "store/slow_rules.h"

#include <string.h>

#include "base/text.h"
#include "schema/range_name.h"

struct kt_slow_rules kt_slow_rules_parse(char *text)
{
    struct kt_slow_rules rules = {.least_ns = UINT64_MAX};
    for (char *line; (line = strsep(&text, "\n"));) {
        char *space;
        uint64_t limit_ns = strtoull(line, &space, 10);
        struct kt_slow_rule *rule = *space == ' ' ? kt_vector_push(&rules) : NULL;
        if (!rule)
            continue;
        *rule = (struct kt_slow_rule){limit_ns, space + 1};
        rules.least_ns = KT_MIN(rules.least_ns, limit_ns);
    }
    return rules;
}

const struct kt_slow_rule *kt_slow_rules_find(const struct kt_slow_rules *rules,
                                              const char *raw_name, uint64_t duration_ns)
{
    char *name = strndup(raw_name, kt_range_name_length(raw_name, strlen(raw_name)));
    const struct kt_slow_rule *found = NULL;
    for (size_t i = 0; name && !found && i < rules->count; i++) {
        const struct kt_slow_rule *rule = &rules->items[i];
        if (duration_ns > rule->limit_ns &&
            (kt_patterns_match(rule->pattern, name) || kt_patterns_match(rule->pattern, raw_name)))
            found = rule;
    }
    free(name);
    return found;
}
