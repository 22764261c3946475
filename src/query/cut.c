/* Checks a cut, and applies it to whole processes. */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "query/model.h"

#define FIRST_ABSOLUTE_NS INT64_C(1000000000000000000)
#define FIRST_BARE_NS INT64_C(1000000) /* as seconds, over eleven days */

static bool read_rank(const char **at, int64_t *rank)
{
    if (!isdigit((unsigned char)**at))
        return false;
    char *end;
    *rank = strtoll(*at, &end, 10);
    *at = end;
    return *rank <= UINT32_MAX;
}

/* False when `list` is malformed. */
static bool search_ranks(const char *list, int64_t rank, bool *found)
{
    *found = false;
    for (const char *at = list;; at++) {
        int64_t first, last;
        if (!read_rank(&at, &first))
            return false;
        last = first;
        if (*at == '-') {
            at++;
            if (!read_rank(&at, &last) || last < first)
                return false;
        }
        *found |= first <= rank && rank <= last;
        if (*at != ',' && *at != '\n')
            return !*at;
    }
}

static int64_t absolute_ns(const struct kt_trace *trace, int64_t time, bool is_bare)
{
    int64_t start_ns = trace->info.start_ns;
    if (!time || time > FIRST_ABSOLUTE_NS || start_ns == KT_NULL)
        return time;
    if (!is_bare)
        return start_ns + time;
    /* Some imports count from their host's boot. */
    if (start_ns <= FIRST_ABSOLUTE_NS && time >= KT_MAX(start_ns, FIRST_BARE_NS))
        return time;
    return start_ns + KT_MIN(time, FIRST_ABSOLUTE_NS / KT_SECOND) * KT_SECOND;
}

static bool keep_text(struct kt_trace *trace, const char **text)
{
    if (!*text)
        return true;
    *text = kt_arena_copy(&trace->arena, *text, strlen(*text));
    return *text;
}

kt_status kt_cut_apply(struct kt_trace *trace, const struct kt_cut *cut)
{
    struct kt_cut *own = &trace->info.cut;
    bool found;
    *own = cut ? *cut : (struct kt_cut){0};
    if (own->from_ns < 0 || own->to_ns < 0)
        return kt_fail(KT_ERROR_INVALID, "--from and --to cannot be negative");
    if (own->ranks && !search_ranks(own->ranks, 0, &found))
        return kt_fail(KT_ERROR_INVALID, "'%s' is not a list of ranks, such as 0,2,4-7",
                       own->ranks);
    if (!keep_text(trace, &own->ranks) || !keep_text(trace, &own->ranges) ||
        !keep_text(trace, &own->domains) || !keep_text(trace, &own->exclude_domains))
        return kt_fail_memory();
    own->from_ns = absolute_ns(trace, own->from_ns, own->from_is_bare);
    own->to_ns = absolute_ns(trace, own->to_ns, own->to_is_bare);
    if (own->to_ns && own->to_ns <= own->from_ns)
        return kt_fail(KT_ERROR_INVALID, "--to must be later than --from");
    trace->period = (struct kt_period){own->from_ns, own->to_ns ? own->to_ns : INT64_MAX};
    for (size_t i = 0; i < trace->process_count; i++) {
        struct kt_process *process = &trace->processes[i];
        process->kept =
            kt_overlaps(trace->period, process->row.row.start_ns, process->last_ns) &&
            (!own->ranks || (search_ranks(own->ranks, process->row.rank, &found) && found));
    }
    return KT_OK;
}

bool kt_cut_keeps_domain(const struct kt_cut *cut, const char *domain)
{
    if (!domain)
        domain = "";
    return (!cut->domains || kt_patterns_match(cut->domains, domain)) &&
           !(cut->exclude_domains && kt_patterns_match(cut->exclude_domains, domain));
}
