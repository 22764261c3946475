/* --sample-every: chooses one repetition in each group, and counts them all. */
#include "base/settings.h"
#include "core/control_private.h"

static uint32_t every;
static const char *patterns;
static _Atomic uint32_t range;
static _Atomic int64_t open_count;

/* Of the latest repetition to begin. Where they overlap, readers do not use them. */
static _Atomic uint64_t start, group, permissions;
static _Atomic uint32_t owner; /* the pid that began it */

static struct sampling {
    _Atomic uint64_t begun, eligible, recorded;
    atomic_bool overlaps;
    uint64_t told; /* the drain thread's */
    /* What was open at the fork. It counts for its owner, even if this process ends it too. */
    struct {
        uint64_t start;
        uint32_t owner; /* 0 when nothing was */
        _Atomic int64_t open_count;
        _Atomic uint64_t end;
        bool is_told, is_end_told; /* the drain thread's */
    } inherited;
} sampling;

void kt_sampling_init(const char *ranges)
{
    every = ranges ? (uint32_t)kt_setting_number(KT_ENV_SAMPLE_EVERY, 0) : 0;
    patterns = ranges;
}

/* SplitMix64, by the group's number alone: every rank and every run chooses alike, and yet in step
 * with no period of the program's. */
static uint32_t choose_in(uint64_t number)
{
    uint64_t bits = (number + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (uint32_t)((bits >> 32) * every >> 32);
}

void kt_sampling_count(void)
{
    if (!every)
        return;
    if (!range)
        range = kt_name(patterns);
    sampling.begun++;
}

bool kt_sampling_takes(uint64_t number)
{
    if (!every)
        return true;
    group = number / every;
    return number % every == choose_in(number / every);
}

void kt_sampling_begin(void)
{
    if (!every)
        return;
    permissions = kt_control_permissions();
    owner = kt_core_pid();
    start = kt_ticks();
    if (open_count++)
        sampling.overlaps = true;
}

static struct kt_repetition_record counts(void)
{
    uint64_t now = kt_ticks();
    return (struct kt_repetition_record){
        .head = {KT_RECORD_REPETITION, sampling.overlaps ? KT_REPETITIONS_OVERLAP : 0,
                 sizeof(struct kt_repetition_record), 0},
        .start = now,
        .end = now,
        .group = group,
        .begun = sampling.begun,
        .eligible = sampling.eligible,
        .recorded = sampling.recorded,
        .every = every,
        .range = range,
    };
}

static struct kt_repetition_record inheritance(void)
{
    struct kt_repetition_record record = counts();
    record.head.flags |= KT_REPETITION_INHERITED;
    record.head.tid = sampling.inherited.owner;
    record.start = sampling.inherited.start;
    record.end = sampling.inherited.end;
    return record;
}

static void end_inherited(bool is_chosen)
{
    if (--sampling.inherited.open_count)
        return;
    sampling.inherited.end = kt_ticks();
    /* It tells whose the later work is, so it must survive a kill as that work does. */
    struct kt_repetition_record record = inheritance();
    if (is_chosen)
        kt_emit(&record.head);
}

bool kt_sampling_is_eligible(void)
{
    uint64_t now = kt_control_permissions();
    return every && (now % 2 || now != permissions);
}

void kt_sampling_end(bool is_eligible, bool is_chosen)
{
    if (!every)
        return;
    if (--open_count < sampling.inherited.open_count) {
        end_inherited(is_chosen);
        return;
    }
    sampling.eligible += is_eligible;
    if (!is_eligible || !is_chosen)
        return;
    sampling.recorded++;
    struct kt_repetition_record record = counts();
    record.head.flags |= KT_REPETITION_RECORDED;
    record.start = start;
    kt_emit(&record.head);
}

static void collect_inherited(kt_record_sink *sink)
{
    if (!sampling.inherited.owner || sampling.inherited.is_end_told)
        return;
    struct kt_repetition_record record = inheritance();
    if (record.end || !sampling.inherited.is_told)
        sink(&record.head);
    sampling.inherited.is_told = true;
    sampling.inherited.is_end_told = record.end;
}

void kt_sampling_collect(kt_record_sink *sink)
{
    collect_inherited(sink);
    uint64_t news = sampling.begun + sampling.eligible;
    if (news == sampling.told)
        return;
    sampling.told = news;
    struct kt_repetition_record record = counts();
    sink(&record.head);
}

/* A child counts for itself, but goes on with its parent's numbers. */
void kt_sampling_forked(void)
{
    sampling = (struct sampling){0};
    if (open_count <= 0)
        return;
    sampling.inherited.start = start;
    sampling.inherited.owner = owner;
    sampling.inherited.open_count = open_count;
}
