#include "analysis/hang.h"

#include <inttypes.h>

#include "analysis/job.h"

/* A process that was last seen this long before the others did not just hang with them. Each gives
 * a sign of life four times a second, and mpirun ends the job one second after a death. */
#define DEATH_NS (600 * KT_MILLISECOND)
#define STUCK_NS (500 * KT_MILLISECOND)

struct items {
    const struct kt_pending_item *begin, *end;
};

static bool is_absence(const struct kt_pending_item *item)
{
    return item->kind == KT_PENDING_NOT_ENTERED || item->kind == KT_PENDING_UNKNOWN;
}

static bool is_same_collective(const struct kt_pending_item *a, const struct kt_pending_item *b)
{
    return a->communicator == b->communicator && a->sequence == b->sequence &&
           (a->sequence != KT_NULL || a == b);
}

/* The items of `item`'s process, which lie together. */
static struct items siblings_of(struct items all, const struct kt_pending_item *item)
{
    struct items own = {item, item + 1};
    while (item->process && own.begin > all.begin && own.begin[-1].process == item->process)
        own.begin--;
    while (item->process && own.end < all.end && own.end->process == item->process)
        own.end++;
    return own;
}

/* Of ranges the innermost, and of the rest the oldest, which holds up the others. */
static const struct kt_pending_item *find_kind(struct items own, enum kt_pending_kind kind)
{
    const struct kt_pending_item *found = NULL;
    for (const struct kt_pending_item *at = own.begin; at < own.end; at++)
        if (at->kind == kind && (!found || kind == KT_PENDING_RANGE))
            found = at;
    return found;
}

static bool runs_an_operation(struct items own)
{
    for (const struct kt_pending_item *at = own.begin; at < own.end; at++)
        if (at->has_started)
            return true;
    return false;
}

static bool has_exited(const struct kt_trace *trace, const struct kt_process_row *process)
{
    return process->row.end_ns != KT_NULL && !kt_trace_is_running(trace, process->row.process_id);
}

/* Of a process's ranges only the innermost tells, which is the last. */
static bool looks_stuck(struct items all, const struct kt_pending_item *item)
{
    const struct kt_pending_item *next = item + 1;
    bool has_inner = item->kind == KT_PENDING_RANGE && next < all.end &&
                     next->process == item->process && next->kind == KT_PENDING_RANGE;
    return !has_inner && item->age_ns >= STUCK_NS;
}

/* A rank that is itself waiting for another is not where the hang starts. */
static int interest(const struct kt_trace *trace, struct items all,
                    const struct kt_pending_item *item)
{
    if (item->is_mismatched)
        return 7;
    if (is_absence(item)) {
        struct items own = siblings_of(all, item);
        bool waits = find_kind(own, KT_PENDING_COLLECTIVE) || find_kind(own, KT_PENDING_MESSAGE);
        return waits ? 4 : 5 + (item->kind == KT_PENDING_NOT_ENTERED);
    }
    if (item->lags)
        return runs_an_operation(siblings_of(all, item)) ? 4 : 5;
    if (item->kind == KT_PENDING_COLLECTIVE)
        return 3;
    /* A program that ended may well have left a range or a receive open, and a snapshot ends in the
     * middle of something. */
    if (item->process->complete && (has_exited(trace, item->process) || !looks_stuck(all, item)))
        return 0;
    return item->kind == KT_PENDING_RANGE ? 1 : 2;
}

/* Adds "in call 'x' (3 s), in range 'y' (4 s)", and returns whether there was anything. */
static bool describe_open(struct items own, const char *lead, struct kt_prose *prose)
{
    static const enum kt_pending_kind order[] = {KT_PENDING_CALL,    KT_PENDING_COLLECTIVE,
                                                 KT_PENDING_MESSAGE, KT_PENDING_RANGE,
                                                 KT_PENDING_KERNEL,  KT_PENDING_COPY};
    bool any = false;
    for (size_t i = 0; i < KT_COUNT(order); i++) {
        const struct kt_pending_item *item = find_kind(own, order[i]);
        if (!item)
            continue;
        kt_prose_add(prose, "%s", any ? ", " : lead);
        kt_prose_add_named(prose, kt_pending_kind_names[item->kind], item->name ? item->name : "");
        if (item->kind == KT_PENDING_MESSAGE && item->note)
            kt_prose_add(prose, " %s", item->note);
        if (item->age_ns != KT_NULL)
            kt_prose_add(prose, " (%s)", kt_show_duration((double)item->age_ns).text);
        any = true;
    }
    return any;
}

/* A signal or a watchdog makes the whole job exit together, which explains nothing. */
static bool has_survivor(const struct kt_trace *trace, struct items all,
                         const struct kt_pending_item *absence)
{
    for (const struct kt_pending_item *at = all.begin; at < all.end; at++)
        if (at->kind == KT_PENDING_COLLECTIVE && is_same_collective(at, absence) &&
            !has_exited(trace, at->process))
            return true;
    return false;
}

static void describe_absentee(const struct kt_trace *trace, struct items all,
                              const struct kt_pending_item *item, struct kt_prose *prose)
{
    const struct kt_process_row *process = item->process;
    struct kt_shown who = kt_show_process(process);
    int64_t silence = kt_trace_silence_ns(trace, process->row.process_id);
    bool is_running = kt_trace_is_running(trace, process->row.process_id);
    const char *lead = " Open in it: ";
    if (has_exited(trace, process) && (silence > DEATH_NS || has_survivor(trace, all, item))) {
        kt_prose_add(prose, ": %s has exited.", who.text);
    } else if (silence > DEATH_NS) {
        kt_prose_add(prose, ": %s %s %s before the others.", who.text,
                     is_running ? "went silent" : "died or went silent",
                     kt_show_duration((double)silence).text);
    } else {
        kt_prose_add(prose, ". Open in %s: ", who.text);
        lead = "";
    }
    if (describe_open(siblings_of(all, item), lead, prose))
        kt_prose_add(prose, ".");
    else if (!*lead)
        kt_prose_add(prose, "no range, traced call or device work.");
}

static void explain_collective(const struct kt_trace *trace, struct items all,
                               const struct kt_pending_item *chosen, struct kt_prose *prose)
{
    struct kt_rank_list inside = {0}, alike = {0};
    int64_t age_ns = 0;
    for (const struct kt_pending_item *at = all.begin; at < all.end; at++) {
        if (!is_same_collective(at, chosen))
            continue;
        if (at->kind == KT_PENDING_COLLECTIVE && !(chosen->lags && at->lags) &&
            (!chosen->is_mismatched || at->name == chosen->name))
            kt_rank_list_add(&inside, at->rank);
        else if (at->kind == chosen->kind)
            kt_rank_list_add(&alike, at->rank);
        age_ns = KT_MAX(age_ns, at->age_ns);
    }
    kt_prose_add(prose, "Pending for %s: %s %s inside %s", kt_show_duration((double)age_ns).text,
                 inside.count ? kt_rank_list_text(&inside) : "a process",
                 inside.count > 1 ? "are" : "is", chosen->name ? chosen->name : "a collective");
    if (chosen->sequence != KT_NULL)
        kt_prose_add(prose, " (communicator %" PRId64 ", sequence %" PRId64 ")",
                     chosen->communicator, chosen->sequence);
    const char *who = alike.count       ? kt_rank_list_text(&alike)
                      : chosen->process ? "another process"
                                        : "a member that left no record of it";
    if (chosen->is_mismatched) {
        kt_prose_add(prose, ", with a %s.", chosen->note);
    } else if (chosen->kind == KT_PENDING_NOT_ENTERED) {
        kt_prose_add(prose, ", which %s %s not entered", who, alike.count > 1 ? "have" : "has");
        describe_absentee(trace, all, chosen, prose);
    } else if (chosen->lags) {
        kt_prose_add(prose, ", which %s submitted but %s not seen to start", who,
                     alike.count > 1 ? "were" : "was");
        describe_absentee(trace, all, chosen, prose);
    } else if (chosen->kind == KT_PENDING_UNKNOWN) {
        kt_prose_add(prose, ". Whether %s entered it is unknown%s%s.", who, alike.count ? ": " : "",
                     alike.count ? chosen->note : "");
    } else {
        kt_prose_add(prose, ", and no member is known to be absent.");
    }
}

void kt_hang_explain(const struct kt_trace *trace, const struct kt_pending *pending,
                     struct kt_prose *prose)
{
    if (!pending->items.count)
        return;
    struct items all = {pending->items.items, pending->items.items + pending->items.count};
    const struct kt_pending_item *chosen = NULL;
    int most = 0;
    for (const struct kt_pending_item *at = all.begin; at < all.end; at++) {
        int level = interest(trace, all, at);
        if (level > most || (chosen && level == most && at->age_ns > chosen->age_ns)) {
            chosen = at;
            most = level;
        }
    }
    if (!chosen)
        return;
    if (chosen->kind <= KT_PENDING_COLLECTIVE) {
        explain_collective(trace, all, chosen, prose);
        return;
    }
    kt_prose_add(prose, "Pending in %s: ", kt_show_process(chosen->process).text);
    describe_open(siblings_of(all, chosen), "", prose);
    kt_prose_add(prose, ".");
}
