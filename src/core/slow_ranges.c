#include "core/slow_ranges.h"

#include <stdio.h>
#include <string.h>

#include "base/settings.h"
#include "base/text.h"
#include "core/internal.h"
#include "store/open_ranges.h"
#include "store/slow_note.h"
#include "store/slow_rules.h"

enum {
    MOST_OPEN = 1 << 18,
    /* Some bursts fall within a snapshot that another process asked for. */
    BURSTS_PER_SNAPSHOT = 4,
    /* Each is a file. After so many, a range must be twice as long as any before it. */
    NOTES_PER_BURST = 16,
    KEPT_STALLS = 1024,
};

static struct {
    struct kt_slow_rules rules;
    uint64_t most_bursts;
} settings;

/* The slow ranges around a first one. Only the keeper learns which of them its snapshot holds. */
struct burst {
    uint64_t from_ns, to_ns, notes, longest_ns;
};

static struct watch {
    struct kt_open_ranges open;
    uint64_t quick_ticks; /* no rule applies to a range this short */
    uint64_t notes, bursts;
    struct burst burst;
} watch;

/* The latest ones, in a ring. One that is overwritten while it is read misjudges a range at worst.
 */
static struct {
    _Atomic uint64_t count;
    struct stall {
        _Atomic uint64_t start, end;
        _Atomic uint32_t tid; /* 0 while the times change */
    } items[KEPT_STALLS];
} stalls;

bool kt_slow_ranges_init(void)
{
    settings.rules = kt_slow_rules_parse((char *)kt_setting_copy(KT_ENV_SNAPSHOT_WHEN));
    settings.most_bursts = (uint64_t)kt_setting_number(KT_ENV_SNAPSHOTS, 0) * BURSTS_PER_SNAPSHOT;
    return settings.rules.count > 0;
}

void kt_slow_ranges_excuse(uint32_t tid, uint64_t start, uint64_t end)
{
    if (!settings.rules.count)
        return;
    struct stall *stall = &stalls.items[stalls.count++ % KEPT_STALLS];
    stall->tid = 0;
    stall->start = start;
    stall->end = end;
    stall->tid = tid;
}

static uint64_t stalled_ns(const struct kt_range_pair *pair)
{
    uint64_t count = stalls.count, until = pair->end, ticks = 0;
    for (uint64_t age = 1; age <= KT_MIN(count, (uint64_t)KEPT_STALLS) && until > pair->start;
         age++) {
        const struct stall *stall = &stalls.items[(count - age) % KEPT_STALLS];
        if (stall->tid == pair->begin->tid)
            ticks += kt_stall_overlap(stall->start, stall->end, pair->start, &until);
    }
    return ticks ? kt_ticks_to_ns(pair->start + ticks) - kt_ticks_to_ns(pair->start) : 0;
}

static KT_COLD void judge(const struct kt_range_pair *pair, const char *stream_path)
{
    struct kt_slow_note note = {kt_ticks_to_ns(pair->start), kt_ticks_to_ns(pair->end),
                                .pid = kt_core_pid()};
    uint64_t duration_ns = KT_MAX(note.end_ns, note.start_ns) - note.start_ns;
    if (duration_ns < settings.rules.least_ns / 8 * 7)
        watch.quick_ticks = pair->end - pair->start;
    uint32_t id = kt_range_as_edge(pair->begin).name;
    const char *name = id ? kt_name_text(id) : kt_range_text(pair->begin);
    struct burst *burst = &watch.burst;
    bool is_in_burst = note.start_ns >= burst->from_ns && note.end_ns <= burst->to_ns;
    if (is_in_burst && burst->notes >= NOTES_PER_BURST && duration_ns / 2 < burst->longest_ns)
        return;
    const struct kt_slow_rule *rule =
        name ? kt_slow_rules_find(&settings.rules, name, duration_ns) : NULL;
    if (rule)
        rule = kt_slow_rules_find(&settings.rules, name,
                                  duration_ns - KT_MIN(stalled_ns(pair), duration_ns));
    if (!rule)
        return;
    note.limit_ns = rule->limit_ns;
    note.flushed_ns = kt_clock_ns(CLOCK_MONOTONIC);
    memcpy(note.name, name, kt_utf8_prefix(name, strlen(name), sizeof note.name - 1));
    if (!is_in_burst) {
        const uint64_t margin_ns = KT_SNAPSHOT_MARGIN_NS;
        *burst = (struct burst){note.start_ns - KT_MIN(note.start_ns, margin_ns),
                                note.end_ns + margin_ns};
        watch.bursts++;
    }
    burst->notes++;
    burst->longest_ns = KT_MAX(burst->longest_ns, duration_ns);
    kt_slow_note_write(stream_path, ++watch.notes, &note);
    kt_sources_nudge();
}

void kt_slow_ranges_take(const struct kt_record *record, const char *stream_path)
{
    if (watch.bursts >= settings.most_bursts)
        return;
    const uint64_t *series = kt_record_series(record);
    struct kt_range_pair pair;
    if (kt_open_ranges_take(&watch.open, record, series[0],
                            record->kind == KT_RECORD_SPAN ? series[1] : 0, NULL, &pair)) {
        if (pair.end - pair.start > watch.quick_ticks &&
            !(pair.begin->flags & record->flags & KT_MARKER_PAUSED))
            judge(&pair, stream_path);
    } else if (KT_UNLIKELY(watch.open.count > MOST_OPEN)) {
        /* The program leaks them. */
        kt_open_ranges_free(&watch.open);
    }
}

void kt_slow_ranges_forked(void)
{
    watch = (struct watch){0};
    stalls.count = 0;
}
