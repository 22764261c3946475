#include "analysis/comparison.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analysis/caveats.h"
#include "analysis/profile.h"
#include "analysis/sample.h"

/* How much two runs of one program are taken to differ at least. docs/diff.md states these. */
#define STEP_NOISE 0.01
#define RUN_NOISE 0.05
#define CALL_NOISE 0.25

enum scope {
    PER_STEP,
    PER_RUN,
    SCOPES
};

/* One name's, by side. */
struct record {
    struct kt_estimate ns[2], calls[2], each[2];
    double runs_with_calls[2];
};

/* What must be the same in all runs. */
struct setting {
    int64_t ranks, steps;
    uint64_t device_hash;
    struct kt_prose devices;
    int64_t every, repetitions; /* of --sample-every; 1 and 0 without it */
};

struct ledger {
    const struct kt_comparison_request *request;
    struct kt_comparison *out;
    struct kt_step_rule rule;
    struct setting first;
    const char *first_path;
    struct record wall, step;
    /* Numbered as `out->names`, whose first byte is the kind. */
    KT_VECTOR(struct record) records[SCOPES];
    struct kt_bytes key;
};

static double square(double value)
{
    return value * value;
}

/* Whether the runs can be compared */

static kt_status count_ranks(const struct kt_trace *trace, int64_t *out)
{
    size_t count;
    const struct kt_process_row *processes = kt_trace_rows(trace, KT_TABLE_PROCESSES, &count);
    struct kt_map ranks = {0};
    bool fits = true;
    for (size_t i = 0; i < count && fits; i++)
        fits = processes[i].rank == KT_NULL || kt_map_put(&ranks, (uint64_t)processes[i].rank, 1);
    *out = KT_MAX((int64_t)ranks.count, 1);
    kt_map_free(&ranks);
    return fits ? KT_OK : kt_fail_memory();
}

static void list_devices(const struct kt_profile *profile, struct setting *setting)
{
    size_t alike = 0, count = profile->devices.count;
    const char *const *names = profile->devices.items;
    for (size_t i = 0; i < count; i++) {
        setting->device_hash += kt_hash(names[i], strlen(names[i]));
        alike += names[i] == names[0];
    }
    if (!count) {
        kt_prose_add(&setting->devices, "no device");
        return;
    }
    kt_prose_add(&setting->devices, "%zu ", alike);
    kt_prose_add_named(&setting->devices, "of", names[0]);
    if (alike < count)
        kt_prose_add(&setting->devices, " and %zu more", count - alike);
}

static kt_status find_obstacle(struct ledger *ledger, const struct kt_trace *trace,
                               const char *path, const struct kt_profile *profile, int64_t steps,
                               const struct kt_sample *sample)
{
    struct setting own = {
        .steps = steps, .every = KT_MAX(sample->every, 1), .repetitions = sample->eligible};
    struct setting *first = &ledger->first;
    struct kt_prose *why = &ledger->out->obstacle;
    const char *missed = NULL;
    kt_status status = count_ranks(trace, &own.ranks);
    if (status == KT_OK)
        status = kt_find_missed_cut(trace, &missed);
    list_devices(profile, &own);
    if (!ledger->first_path) {
        ledger->first_path = path;
        *first = own;
    }
    bool is_partial = kt_trace_info(trace)->kept_from_ns || kt_trace_info(trace)->is_snapshot;
    if (is_partial && !ledger->out->partial)
        ledger->out->partial = path;
    if (status != KT_OK || why->size)
        return status;
    if (!kt_trace_info(trace)->complete)
        kt_prose_add(why, "%s is incomplete; 'kerntrace report' says why", path);
    else if (missed || !profile->wall_ns)
        kt_prose_add(why, "%s holds nothing%s", path, kt_is_cut(trace) ? " within the cut" : "");
    else if (is_partial && !steps)
        kt_prose_add(why, "%s keeps only a part of its run, and has no whole step", path);
    else if (own.ranks != first->ranks)
        kt_prose_add(why, "the numbers of ranks differ: %" PRId64 " in %s, and %" PRId64 " in %s",
                     first->ranks, ledger->first_path, own.ranks, path);
    else if (own.device_hash != first->device_hash)
        kt_prose_add(why, "the devices differ: %s in %s, and %s in %s", first->devices.text,
                     ledger->first_path, own.devices.text, path);
    else if (own.every != first->every)
        kt_prose_add(why,
                     "the sampling differs: 1 in %" PRId64 " in %s, and 1 in %" PRId64 " in %s",
                     first->every, ledger->first_path, own.every, path);
    else if (own.every > 1 && !steps && !first->steps && own.repetitions != first->repetitions)
        kt_prose_add(why,
                     "%s and %s are samples of different numbers of repetitions, and have no "
                     "steps",
                     ledger->first_path, path);
    else if (!steps && (first->steps || ledger->rule.patterns)) {
        kt_prose_add(why, "%s has no whole ", path);
        kt_prose_add_named(why, "step",
                           ledger->rule.patterns ? ledger->rule.patterns : ledger->rule.name);
    }
    return KT_OK;
}

/* One run's values */

/* Steps of one run are alike for reasons that another run won't share, so more of them prove
 * little. Runs are taken to differ as much as the batches of one do. */
static void add_batched(struct kt_estimate *estimate, double value,
                        const double batches[KT_BATCHES], double noise)
{
    kt_estimate_add(estimate, value, fmax(kt_variance(batches, KT_BATCHES), square(noise * value)));
}

static void add_per_step(struct record *record, enum kt_side side, const struct kt_item *item,
                         const double *steps)
{
    double ns[KT_BATCHES], calls[KT_BATCHES], each[KT_BATCHES], all_steps = 0;
    struct kt_amount all = {0};
    for (int i = 0; i < KT_BATCHES; i++) {
        const struct kt_amount *batch = &item->batches[i];
        ns[i] = steps[i] > 0 ? batch->ns / steps[i] : NAN;
        calls[i] = steps[i] > 0 ? batch->calls / steps[i] : NAN;
        each[i] = batch->calls > 0 ? batch->ns / batch->calls : NAN;
        all.ns += batch->ns;
        all.calls += batch->calls;
        all_steps += steps[i];
    }
    if (all_steps == 0)
        return;
    double noise = all_steps < KT_BATCHES ? RUN_NOISE : STEP_NOISE;
    add_batched(&record->ns[side], all.ns / all_steps, ns, noise);
    add_batched(&record->calls[side], all.calls / all_steps, calls, 0);
    if (all.calls > 0) {
        add_batched(&record->each[side], all.ns / all.calls, each, noise);
        record->runs_with_calls[side]++;
    }
}

static void add_per_run(struct record *record, enum kt_side side, const struct kt_amount *all)
{
    double variance = square(RUN_NOISE) + square(CALL_NOISE) / fmax(all->calls, 1);
    kt_estimate_add(&record->ns[side], all->ns, variance * square(all->ns));
    kt_estimate_add(&record->calls[side], all->calls, 0);
    if (all->calls > 0) {
        kt_estimate_add(&record->each[side], all->ns / all->calls,
                        variance * square(all->ns / all->calls));
        record->runs_with_calls[side]++;
    }
}

static uint32_t find_record(struct ledger *ledger, uint8_t kind, const struct kt_interned *name)
{
    struct kt_bytes *key = &ledger->key;
    key->count = 0;
    if (!kt_bytes_append(key, &kind, 1) || !kt_bytes_append(key, name->text, name->size))
        return KT_NOT_INTERNED;
    uint32_t number = kt_intern_add(&ledger->out->names, key->items, key->count);
    for (int scope = 0; scope < SCOPES && number == ledger->records[scope].count; scope++) {
        struct record *record = kt_vector_push(&ledger->records[scope]);
        if (!record)
            return KT_NOT_INTERNED;
        *record = (struct record){0};
    }
    return number;
}

static kt_status add_items(struct ledger *ledger, enum kt_side side,
                           const struct kt_profile *profile)
{
    for (int kind = 0; kind < KT_ITEM_KINDS; kind++) {
        for (size_t i = 0; i < profile->items[kind].count; i++) {
            const struct kt_item *item = &profile->items[kind].items[i];
            uint32_t number = find_record(ledger, kind, &profile->names[kind].entries.items[i]);
            if (number == KT_NOT_INTERNED)
                return kt_fail_memory();
            add_per_step(&ledger->records[PER_STEP].items[number], side, item, profile->steps);
            add_per_run(&ledger->records[PER_RUN].items[number], side, &item->batches[KT_NO_BATCH]);
        }
    }
    return KT_OK;
}

static int compare_durations(const void *a, const void *b)
{
    return KT_COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static double median(int64_t *values, size_t count)
{
    if (!count)
        return NAN;
    qsort(values, count, sizeof *values, compare_durations);
    size_t lower = (count - 1) / 2, upper = count / 2;
    return ((double)values[lower] + (double)values[upper]) / 2;
}

static kt_status add_steps(struct record *record, enum kt_side side, struct kt_profile *profile,
                           int64_t steps)
{
    double medians[KT_BATCHES];
    struct kt_bytes all = {0};
    bool fits = true;
    for (int i = 0; i <= KT_NO_BATCH && fits; i++) {
        int64_t *values = profile->durations[i].items;
        size_t count = profile->durations[i].count;
        fits = !count || kt_bytes_append(&all, values, count * sizeof *values);
        if (i < KT_BATCHES)
            medians[i] = median(values, count);
    }
    if (fits && all.count) {
        add_batched(&record->ns[side], median((int64_t *)all.items, all.count / sizeof(int64_t)),
                    medians, isnan(medians[0] + medians[KT_BATCHES - 1]) ? RUN_NOISE : STEP_NOISE);
        kt_estimate_add(&record->calls[side], (double)steps, 0);
    }
    kt_vector_free(&all);
    return fits ? KT_OK : kt_fail_memory();
}

/* The first run decides what a step is. */
static kt_status add_trace(struct ledger *ledger, enum kt_side side, const struct kt_trace *trace,
                           const char *path)
{
    struct kt_step_times times = {0};
    struct kt_profile profile = {0};
    kt_status status =
        ledger->first_path ? KT_OK : kt_step_rule_find(trace, ledger->request->step, &ledger->rule);
    if (status == KT_OK && (!ledger->first_path || ledger->first.steps))
        status = kt_step_times_collect(trace, &ledger->rule, &times);
    if (status == KT_OK)
        status = kt_profile_collect(trace, &times, &profile);
    struct kt_sample sample = {0};
    if (status == KT_OK)
        status = kt_sample_describe(trace, &sample);
    if (status == KT_OK)
        status = find_obstacle(ledger, trace, path, &profile, times.count, &sample);
    if (status == KT_OK)
        status = add_items(ledger, side, &profile);
    if (status == KT_OK)
        status = add_steps(&ledger->step, side, &profile, times.count);
    double wall_ns = (double)profile.wall_ns;
    /* Runs of different lengths can have samples of one size. */
    if (sample.recorded)
        wall_ns *= (double)sample.eligible / (double)sample.recorded;
    kt_estimate_add(&ledger->wall.ns[side], wall_ns, square(RUN_NOISE * wall_ns));
    kt_profile_free(&profile);
    kt_step_times_free(&times);
    return status;
}

/* The differences */

/* 1 for surely more than the limit, -1 for surely less, and else 0. */
static int direction(struct kt_change change, double limit)
{
    return change.low > limit ? 1 : change.high < -limit ? -1 : 0;
}

static const char *find_verdict(const struct kt_difference *row, struct kt_change calls,
                                double limit)
{
    static const char *const verdicts[3][3] = {
        {"faster, less often", "faster", "faster, more often"},
        {"less often", NULL, "more often"},
        {"slower, less often", "slower", "slower, more often"}};
    bool has[2] = {row->ns[0] > 0 || row->calls[0] > 0, row->ns[1] > 0 || row->calls[1] > 0};
    if (has[KT_BASE] != has[KT_NEW])
        return has[KT_NEW] ? "new" : "gone";
    const char *verdict = verdicts[direction(row->each, limit) + 1][direction(calls, 0) + 1];
    return verdict ? verdict : verdicts[direction(row->total, limit) + 1][1];
}

static kt_status add_row(const struct ledger *ledger, const char *kind, const char *name,
                         const struct record *record, enum scope scope)
{
    static const struct kt_change unknown = {NAN, NAN, NAN};
    const struct kt_comparison_request *request = ledger->request;
    double runs[2] = {(double)request->runs[0], (double)request->runs[1]};
    struct kt_difference *row = kt_vector_push(ledger->out);
    if (!row)
        return kt_fail_memory();
    *row = (struct kt_difference){
        kind, name, "cannot tell", scope == PER_STEP, .total = unknown, .each = unknown};
    bool has_calls = record->calls[0].sum + record->calls[1].sum > 0;
    for (int side = 0; side < 2; side++) {
        row->ns[side] = record->ns[side].sum / runs[side];
        row->calls[side] = has_calls ? record->calls[side].sum / runs[side] : NAN;
    }
    if (ledger->out->obstacle.size || (scope == PER_RUN && ledger->out->partial))
        return KT_OK;
    row->total = kt_estimate_compare(record->ns, runs);
    row->each = kt_estimate_compare(record->each, record->runs_with_calls);
    const char *verdict = find_verdict(
        row, record == &ledger->step ? unknown : kt_estimate_compare(record->calls, runs),
        request->limit_percent);
    row->is_changed = verdict;
    if (verdict || (fabs(row->total.percent) <= request->limit_percent &&
                    !kt_change_is_vague(row->total, request->limit_percent)))
        row->verdict = verdict ? verdict : "same";
    return KT_OK;
}

static bool is_used(const struct record *record)
{
    return record->ns[0].sum + record->ns[1].sum + record->calls[0].sum + record->calls[1].sum > 0;
}

static int compare_rows(const void *left, const void *right)
{
    const struct kt_difference *a = left, *b = right;
    int order = KT_COMPARE(b->per_step, a->per_step);
    order = order ? order : KT_COMPARE(fabs(b->ns[1] - b->ns[0]), fabs(a->ns[1] - a->ns[0]));
    order = order ? order : strcmp(a->kind, b->kind);
    return order ? order : strcmp(a->name, b->name);
}

static kt_status conclude(const struct ledger *ledger)
{
    struct kt_comparison *out = ledger->out;
    kt_status status = KT_OK;
    if (ledger->first.steps) {
        const struct kt_step_rule *rule = &ledger->rule;
        const char *name =
            kt_intern_text(&out->step_name, rule->patterns ? rule->patterns : rule->name);
        status = name ? add_row(ledger, "step", name, &ledger->step, PER_STEP) : kt_fail_memory();
    }
    if (status == KT_OK)
        status = add_row(ledger, "wall", "wall time", &ledger->wall, PER_RUN);
    size_t leading = out->count;
    for (size_t i = 0; i < ledger->records[PER_RUN].count && status == KT_OK; i++) {
        const char *key = out->names.entries.items[i].text;
        enum scope scope = is_used(&ledger->records[PER_STEP].items[i]) ? PER_STEP : PER_RUN;
        if (is_used(&ledger->records[scope].items[i]))
            status = add_row(ledger, kt_item_kind_names[(uint8_t)key[0]], key + 1,
                             &ledger->records[scope].items[i], scope);
    }
    if (status != KT_OK)
        return status;
    qsort(out->items + leading, out->count - leading, sizeof *out->items, compare_rows);
    struct kt_change judged = out->items[0].total;
    if (isnan(judged.percent) && !out->obstacle.size)
        kt_prose_add(&out->obstacle, "the steps take no time");
    double limit = ledger->request->limit_percent;
    if (out->obstacle.size)
        out->outcome = KT_INCOMPARABLE;
    else if (judged.percent > limit || kt_change_is_vague(judged, limit))
        out->outcome = judged.low > limit ? KT_REGRESSION : KT_UNCLEAR;
    return KT_OK;
}

kt_status kt_compare_runs(const struct kt_comparison_request *request, struct kt_comparison *out)
{
    *out = (struct kt_comparison){0};
    struct ledger ledger = {request, out};
    kt_status status = KT_OK;
    for (int side = KT_BASE; side <= KT_NEW; side++) {
        for (size_t i = 0; i < request->runs[side] && status == KT_OK; i++) {
            struct kt_trace *trace;
            status = kt_trace_open(request->paths[side][i], request->cut, &trace);
            if (status != KT_OK)
                break;
            status = add_trace(&ledger, side, trace, request->paths[side][i]);
            kt_trace_close(trace);
        }
    }
    if (status == KT_OK)
        status = conclude(&ledger);
    kt_step_rule_free(&ledger.rule);
    kt_vector_free(&ledger.key);
    for (int scope = 0; scope < SCOPES; scope++)
        kt_vector_free(&ledger.records[scope]);
    return status;
}

void kt_comparison_free(struct kt_comparison *comparison)
{
    kt_vector_free(comparison);
    kt_intern_free(&comparison->names);
    kt_intern_free(&comparison->step_name);
}
