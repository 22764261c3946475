#include "analysis/excess.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "analysis/idle.h"
#include "analysis/steps.h"
#include "base/intern.h"
#include "base/parallel.h"
#include "schema/schema.h"

/* A call lasts as long as the device work or the overhead in it, so these win a close contest. */
#define INNER_ADVANTAGE 1.5
/* Of the rank's delay, that the cause must explain. */
#define LEAST_EXPLAINED 0.1

enum {
    MOST_ACTIVITIES = 1 << 15,
    MOST_NAME_BYTES = 4096
};

enum kind {
    HOST,
    RANGE,
    CALL,
    KERNEL,
    COPY,
    OVERHEAD
};

static const char *const kind_names[] = {"host", "range", "call", "kernel", "copy", "overhead"};

/* One process's time by activity. On a thread, each instant goes to the innermost range or call. */
struct profile {
    const struct kt_process_row *process;
    int64_t from_ns, to_ns;
    const struct kt_step_rule *rule;
    struct kt_intern activities; /* a kind's byte, and the name */
    KT_VECTOR(double) totals;
    struct kt_map cursors; /* from a thread to the time up to which it is accounted for */
    double steps;
    bool failed;
};

struct comparison {
    const struct kt_trace *trace;
    struct profile *profiles; /* the straggler's, and then its peers' */
    size_t count;
};

static int64_t overlap(const struct profile *profile, int64_t start_ns, int64_t end_ns)
{
    if (start_ns == KT_NULL || end_ns == KT_NULL)
        return 0;
    return KT_MAX(KT_MIN(end_ns, profile->to_ns) - KT_MAX(start_ns, profile->from_ns), 0);
}

static void add(struct profile *profile, enum kind kind, const char *name, int64_t ns)
{
    if (!ns)
        return;
    char key[MOST_NAME_BYTES + 1];
    size_t size = name ? strnlen(name, MOST_NAME_BYTES) : 0;
    key[0] = (char)kind;
    memcpy(key + 1, name ? name : "", size);
    uint32_t number = kt_intern_find(&profile->activities, key, size + 1);
    if (number == KT_NOT_INTERNED && profile->totals.count < MOST_ACTIVITIES) {
        number = kt_intern_add(&profile->activities, key, size + 1);
        double *total = number == KT_NOT_INTERNED ? NULL : kt_vector_push(&profile->totals);
        profile->failed |= !total;
        if (!total)
            return;
        *total = 0;
    }
    if (number != KT_NOT_INTERNED)
        profile->totals.items[number] += (double)ns;
}

/* Gives the thread's time up to `now_ns` to the range that it was in, and skips to `next_ns`. */
static void advance(struct profile *profile, int64_t tid, const struct kt_open_range *range,
                    int64_t now_ns, int64_t next_ns)
{
    int64_t cursor = (int64_t)kt_map_get(&profile->cursors, (uint64_t)tid);
    int64_t ns = overlap(profile, cursor, now_ns);
    if (range && range->range.row.tid == tid)
        add(profile, RANGE, range->range.name, ns);
    else if (tid == profile->process->pid)
        add(profile, HOST, NULL, ns);
    cursor = KT_MAX(cursor, KT_MAX(now_ns, next_ns));
    profile->failed |=
        cursor > 0 && !kt_map_put(&profile->cursors, (uint64_t)tid, (uint64_t)cursor);
}

static bool lies_in_step(const struct kt_step_rule *rule, const struct kt_open_range *range)
{
    for (range = range->parent; range; range = range->parent)
        if (kt_step_rule_starts_step(rule, range, false))
            return true;
    return false;
}

static void take_range(struct profile *profile, const struct kt_row *row)
{
    const struct kt_open_range *range = row->owner;
    if (range->begins) {
        advance(profile, row->tid, range->parent, row->start_ns, 0);
        return;
    }
    advance(profile, row->tid, range, row->end_ns == KT_NULL ? profile->to_ns : row->end_ns, 0);
    if (row->duration_ns > 0 && kt_step_rule_starts_step(profile->rule, range, false) &&
        (range->is_span || !lies_in_step(profile->rule, range)))
        profile->steps +=
            (double)overlap(profile, row->start_ns, row->end_ns) / (double)row->duration_ns;
}

static void take_overhead(struct profile *profile, const struct kt_overhead_row *overhead)
{
    const struct kt_row *row = &overhead->row;
    /* One on a runtime's own thread holds nothing up. */
    bool is_the_programs =
        row->tid == profile->process->pid || kt_map_get(&profile->cursors, (uint64_t)row->tid);
    if (!is_the_programs || kt_overhead_cause(overhead->kind) == KT_IDLE_UNKNOWN)
        return;
    advance(profile, row->tid, row->owner, row->start_ns, row->end_ns);
    add(profile, OVERHEAD, overhead->kind, overlap(profile, row->start_ns, row->end_ns));
}

/* Waiting, for a device or for other ranks, is an effect and never a cause. */
static void take(struct profile *profile, const struct kt_row *row)
{
    const struct kt_call_row *call = (const void *)row;
    const struct kt_kernel_row *kernel = (const void *)row;
    const struct kt_collective_row *collective = (const void *)row;
    int64_t ns = overlap(profile, row->start_ns, row->end_ns);
    switch (row->table) {
    case KT_TABLE_RANGES:
        if (kt_is_host_range(row))
            take_range(profile, row);
        break;
    case KT_TABLE_API_CALLS:
        advance(profile, row->tid, row->owner, row->start_ns, row->end_ns);
        if (call->kind != kt_word(&kt_call_kind_words, KT_CALL_WAIT))
            add(profile, CALL, call->name, ns);
        break;
    case KT_TABLE_COLLECTIVES:
        if (collective->blocking &&
            collective->library == kt_word(&kt_runtime_words, KT_RUNTIME_MPI))
            advance(profile, row->tid, row->owner, row->start_ns, row->end_ns);
        break;
    case KT_TABLE_KERNELS:
        if (kernel->kind != kt_word(&kt_kernel_kind_words, KT_KERNEL_COMMUNICATION))
            add(profile, KERNEL, kernel->name, ns);
        break;
    case KT_TABLE_OVERHEADS:
        take_overhead(profile, (const void *)row);
        break;
    default:
        add(profile, COPY, ((const struct kt_copy_row *)row)->name, ns);
    }
}

static kt_status make_profile(void *context, size_t index, size_t worker)
{
    const struct comparison *comparison = context;
    struct profile *profile = &comparison->profiles[index];
    struct kt_scan_options options = {
        KT_TABLE_BIT(KT_TABLE_RANGES) | KT_TABLE_BIT(KT_TABLE_API_CALLS) |
            KT_TABLE_BIT(KT_TABLE_KERNELS) | KT_TABLE_BIT(KT_TABLE_COPIES) |
            KT_TABLE_BIT(KT_TABLE_COLLECTIVES) | KT_TABLE_BIT(KT_TABLE_OVERHEADS),
        KT_ORDER_SUBMITTED, KT_SCAN_OWNERS | KT_SCAN_RANGE_BEGINS,
        &profile->process->row.process_id, 1};
    struct kt_scan *scan;
    kt_status status = kt_scan_open(comparison->trace, &options, &scan);
    if (status != KT_OK)
        return status;
    for (const struct kt_row *row; !profile->failed && (row = kt_scan_next(scan));)
        take(profile, row);
    advance(profile, profile->process->pid, NULL, profile->to_ns, 0);
    status = kt_scan_close(scan);
    return profile->failed ? kt_fail_memory() : status;
}

/* `values` has room for each peer. */
static double median_of_peers(const struct comparison *comparison, struct kt_interned activity,
                              double *values)
{
    size_t count = 0;
    for (const struct profile *peer = comparison->profiles + 1; count + 1 < comparison->count;
         peer++) {
        uint32_t number = kt_intern_find(&peer->activities, activity.text, activity.size);
        double value = number == KT_NOT_INTERNED ? 0 : peer->totals.items[number];
        size_t at = count++;
        for (; at && values[at - 1] > value; at--)
            values[at] = values[at - 1];
        values[at] = value;
    }
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static kt_status choose(const struct comparison *comparison,
                        const struct kt_rank_arrivals *straggler, struct kt_excess *out)
{
    const struct profile *own = comparison->profiles;
    const char *best = NULL;
    double *values = calloc(comparison->count, sizeof *values), best_ns = 0;
    double best_weight = LEAST_EXPLAINED * straggler->late_ns;
    if (!values)
        return kt_fail_memory();
    for (size_t i = 0; i < own->totals.count; i++) {
        struct kt_interned activity = own->activities.entries.items[i];
        double ns = own->totals.items[i] - median_of_peers(comparison, activity, values);
        double weight = activity.text[0] >= KERNEL ? ns * INNER_ADVANTAGE : ns;
        if (weight > best_weight) {
            best = activity.text;
            best_ns = ns;
            best_weight = weight;
        }
    }
    free(values);
    if (!best)
        return KT_OK;
    double steps = round(own->steps >= 2 ? own->steps : straggler->late_steps);
    out->kind = kind_names[(int)best[0]];
    out->step_ns = llround(best_ns / fmax(steps, 1));
    out->name = best[0] == HOST ? NULL : strdup(best + 1);
    return best[0] == HOST || out->name ? KT_OK : kt_fail_memory();
}

kt_status kt_excess_find(const struct kt_trace *trace, const struct kt_rank_arrivals *straggler,
                         const int64_t *peers, size_t peer_count, const char *step,
                         struct kt_excess *out)
{
    *out = (struct kt_excess){.is_sought = true};
    struct comparison comparison = {trace, calloc(peer_count + 1, sizeof(struct profile)),
                                    peer_count + 1};
    if (!comparison.profiles)
        return kt_fail_memory();
    struct kt_step_rule rule;
    kt_status status = kt_step_rule_find(trace, step, &rule);
    for (size_t i = 0; i < comparison.count; i++)
        comparison.profiles[i] =
            (struct profile){i ? kt_trace_process(trace, peers[i - 1]) : straggler->process,
                             straggler->from_ns, straggler->to_ns, &rule};
    if (status == KT_OK)
        status = kt_parallel_for(comparison.count, make_profile, &comparison);
    if (status == KT_OK)
        status = choose(&comparison, straggler, out);
    for (size_t i = 0; i < comparison.count; i++) {
        kt_intern_free(&comparison.profiles[i].activities);
        kt_vector_free(&comparison.profiles[i].totals);
        kt_map_free(&comparison.profiles[i].cursors);
    }
    kt_step_rule_free(&rule);
    free(comparison.profiles);
    return status;
}
