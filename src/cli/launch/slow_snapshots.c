#include "cli/launch/slow_snapshots.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "analysis/units.h"
#include "base/file.h"
#include "cli/launch/last_ranges.h"
#include "store/identity.h"
#include "store/snapshot.h"

/* By then, the sources have reported the device work that had finished. */
#define FLUSH_NS KT_SECOND
#define LONGEST_WAIT_NS (30 * KT_SECOND)
/* Times are converted twice on their way here. */
#define SLACK_NS (100 * KT_MICROSECOND)

enum {
    LENGTHS_BEFORE = 3, /* so that a long range has others to be compared with */
    SHRINKINGS = 12,
    CLAIM_READS = 100,
};

/* The runners of a job share its snapshots through a file for each number. */
struct claim {
    char boot_id[64];
    struct kt_slow_note note;
    uint64_t from_ns, to_ns; /* what was saved */
    uint64_t is_settled;     /* until then, the stretch may still shrink */
};

enum coverage {
    UNCOVERED,
    UNDECIDED,
    COVERED,
};

/* Each shrinking takes three quarters of the margins. The last ones also halve the range. */
static struct kt_snapshot_request stretch_of(const struct kt_slow_note *note, unsigned shrinkings)
{
    uint64_t length = note->end_ns - note->start_ns;
    uint64_t before = KT_MAX(LENGTHS_BEFORE * length, (uint64_t)KT_SNAPSHOT_MARGIN_NS);
    before >>= 2 * shrinkings;
    if (shrinkings > SHRINKINGS / 2)
        length >>= shrinkings - SHRINKINGS / 2;
    return (struct kt_snapshot_request){
        .from_ns = note->end_ns - KT_MIN(length + before, note->end_ns - 1),
        .to_ns = note->end_ns + ((uint64_t)KT_SNAPSHOT_MARGIN_NS >> 2 * shrinkings),
        .this_host_only = true,
    };
}

static bool lies_within(const struct kt_slow_note *note, uint64_t from_ns, uint64_t to_ns)
{
    return from_ns <= note->start_ns && note->end_ns <= to_ns;
}

/* Ranks that are slow in the same step share a snapshot, however narrow it gets. */
static bool is_same_step(const struct kt_slow_note *note, const struct kt_slow_note *other)
{
    uint64_t start = KT_MAX(note->start_ns, other->start_ns);
    uint64_t end = KT_MIN(note->end_ns, other->end_ns);
    return note->pid != other->pid && end >= start + (note->end_ns - note->start_ns) / 2;
}

/* Of a killed process, a range may be noted twice. */
static bool is_same_range(const struct kt_slow_note *note, const struct kt_slow_note *other)
{
    return note->pid == other->pid && !strncmp(note->name, other->name, sizeof note->name) &&
           lies_within(note, other->start_ns - SLACK_NS, other->end_ns + SLACK_NS);
}

static enum coverage coverage_by(const struct claim *claim, const char *boot_id,
                                 const struct kt_slow_note *note)
{
    struct kt_snapshot_request widest = stretch_of(&claim->note, 0);
    if (strncmp(claim->boot_id, boot_id, sizeof claim->boot_id - 1) != 0 ||
        !lies_within(note, widest.from_ns, widest.to_ns))
        return UNCOVERED;
    if (is_same_step(note, &claim->note) || is_same_range(note, &claim->note))
        return COVERED;
    if (!claim->is_settled)
        return UNDECIDED;
    return lies_within(note, claim->from_ns, claim->to_ns) ? COVERED : UNCOVERED;
}

static enum coverage read_coverage(const char *path, const char *boot_id,
                                   const struct kt_slow_note *note)
{
    enum coverage coverage = UNCOVERED;
    /* Ranks tend to be slow together, so its runner may be just writing it, or its snapshot. */
    for (int i = 0; i < CLAIM_READS; i++, usleep(1000)) {
        struct claim claim;
        int fd = open(path, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            break;
        bool is_whole = kt_read_at(fd, &claim, sizeof claim, 0);
        close(fd);
        if (is_whole && (coverage = coverage_by(&claim, boot_id, note)) != UNDECIDED)
            break;
    }
    return coverage;
}

static void claim_path(const struct kt_slow_snapshots *snapshots, uint64_t number,
                       char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/%s-%" PRIu64 ".snapshot", snapshots->trace, snapshots->tag,
             number);
}

static bool write_claim(const char *path, int flags, struct claim claim)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC | flags, 0666);
    if (fd < 0)
        return false;
    struct kt_identity_text text;
    snprintf(claim.boot_id, sizeof claim.boot_id, "%s", kt_identify_self(&text).boot_id);
    kt_write_at(fd, &claim, sizeof claim, 0);
    close(fd);
    return true;
}

/* Gives `due` a number, unless none is left or an earlier one has the range. False when it should
 * wait to learn that. */
static bool claim_number(struct kt_slow_snapshots *snapshots, struct kt_due_snapshot *due,
                         bool may_wait)
{
    struct kt_identity_text text;
    const char *boot_id = kt_identify_self(&text).boot_id;
    for (uint64_t number = 1; number <= snapshots->most; number++) {
        char path[PATH_MAX];
        claim_path(snapshots, number, path);
        if (write_claim(path, O_CREAT | O_EXCL, (struct claim){.note = due->note})) {
            due->number = number;
            return true;
        }
        if (errno != EEXIST) {
            kt_warn("no snapshot of a slow range: %s: %s", path, strerror(errno));
            return true;
        }
        enum coverage coverage = read_coverage(path, boot_id, &due->note);
        if (coverage == COVERED || (coverage == UNDECIDED && may_wait))
            return coverage == COVERED;
    }
    snapshots->are_all_claimed = true;
    return true;
}

static int compare_ends(const void *a, const void *b)
{
    return KT_COMPARE(((const struct kt_slow_note *)a)->end_ns,
                      ((const struct kt_slow_note *)b)->end_ns);
}

/* Frees them. */
static void enqueue(struct kt_slow_snapshots *snapshots, kt_slow_notes *notes)
{
    if (notes->count)
        qsort(notes->items, notes->count, sizeof *notes->items, compare_ends);
    for (size_t i = 0; i < notes->count && !snapshots->are_all_claimed; i++) {
        const struct kt_slow_note *note = &notes->items[i];
        struct kt_due_snapshot *due = kt_vector_push(&snapshots->due);
        if (due)
            *due = (struct kt_due_snapshot){*note, .due_ns = stretch_of(note, 0).to_ns + FLUSH_NS};
    }
    kt_vector_free(notes);
}

static void read_notes(struct kt_slow_snapshots *snapshots)
{
    struct kt_paths paths;
    kt_slow_notes notes = {0};
    if (kt_folder_list(snapshots->trace, KT_SLOW_NOTE_SUFFIX, &paths) != KT_OK)
        return;
    for (size_t i = 0; i < paths.count && kt_vector_reserve(&notes, i + 1); i++)
        if (strstr(basename(paths.items[i]), snapshots->mark))
            notes.count += kt_slow_note_take(paths.items[i], &notes.items[notes.count]);
    kt_paths_free(&paths);
    enqueue(snapshots, &notes);
}

static kt_status read_last_ranges(struct kt_slow_snapshots *snapshots, const char *path,
                                  const struct kt_slow_rules *rules)
{
    struct kt_stream stream;
    kt_status status = kt_stream_open(path, &stream);
    if (status != KT_OK)
        return status;
    kt_slow_notes notes = {0};
    status = kt_last_ranges_judge(&stream, rules, &notes);
    enqueue(snapshots, &notes);
    kt_stream_close(&stream);
    return status;
}

/* False when it should wait for device work. A hurried one ends at `latest_ns`. */
static bool take(const struct kt_slow_snapshots *snapshots, const struct kt_due_snapshot *due,
                 uint64_t latest_ns, bool may_wait)
{
    const struct kt_slow_note *note = &due->note;
    char name[32], reason[sizeof note->name + 128];
    snprintf(name, sizeof name, "slow-%" PRIu64, due->number);
    snprintf(reason, sizeof reason, "%s took %s in pid %" PRIu64 ", over %s", note->name,
             kt_show_duration((double)(note->end_ns - note->start_ns)).text, note->pid,
             kt_show_duration((double)note->limit_ns).text);
    struct kt_snapshot_result result = {.too_large = true};
    struct kt_snapshot_request request = {0};
    kt_status status = KT_OK;
    for (unsigned i = 0; i <= SHRINKINGS && status == KT_OK && result.too_large; i++) {
        request = stretch_of(note, i);
        request.name = name;
        request.reason = reason;
        request.to_ns = KT_MAX(KT_MIN(request.to_ns, latest_ns), note->end_ns + SLACK_NS);
        request.most_bytes = snapshots->most_bytes;
        request.finished_ns = may_wait ? note->end_ns : 0;
        status = kt_snapshot_take(snapshots->trace, &request, &result);
    }
    bool has_failed = status != KT_OK || result.too_large;
    if (!has_failed && result.too_early)
        return false;
    if (has_failed)
        kt_warn("no snapshot %s of a slow range: %s", name,
                status != KT_OK ? kt_message()
                                : "it needs a larger --max-size, or fewer --snapshots");
    char path[PATH_MAX];
    claim_path(snapshots, due->number, path);
    write_claim(
        path, 0,
        (struct claim){
            .note = *note, request.from_ns, has_failed ? 0 : request.to_ns, .is_settled = true});
    return true;
}

/* False when it must be served again. */
static bool serve(struct kt_slow_snapshots *snapshots, struct kt_due_snapshot *due, bool is_hurried,
                  bool is_final)
{
    uint64_t now = kt_clock_ns(CLOCK_MONOTONIC);
    if (!due->number && snapshots->are_all_claimed)
        return true;
    if (!is_hurried && now < due->due_ns)
        return false;
    due->due_ns = now + FLUSH_NS;
    bool may_wait = !is_hurried && now < due->note.end_ns + LONGEST_WAIT_NS;
    if (!due->number && !claim_number(snapshots, due, may_wait))
        return false;
    uint64_t latest_ns = is_final ? now : KT_MAX(now - FLUSH_NS, due->note.flushed_ns);
    return !due->number || take(snapshots, due, latest_ns, may_wait);
}

void kt_slow_snapshots_serve(struct kt_slow_snapshots *snapshots, uint64_t rescue_ns)
{
    if (!snapshots->most)
        return;
    read_notes(snapshots);
    struct kt_due_snapshot *due = snapshots->due.items;
    size_t count = snapshots->due.count, hurried = count, served = 0;
    /* It gives up most of what came before the range, to wait for what comes after. */
    while (hurried && stretch_of(&due[hurried - 1].note, 2).from_ns >= rescue_ns)
        hurried--;
    while (served < count &&
           serve(snapshots, &due[served], served < hurried, rescue_ns == UINT64_MAX))
        served++;
    if (served)
        memmove(due, due + served, (count - served) * sizeof *due);
    snapshots->due.count = count - served;
}

void kt_slow_snapshots_finish(struct kt_slow_snapshots *snapshots, const char *rules)
{
    if (!rules)
        return;
    read_notes(snapshots);
    char *text = strdup(rules);
    struct kt_slow_rules parsed = kt_slow_rules_parse(text);
    struct kt_paths paths = {0};
    kt_status status = kt_folder_list(snapshots->trace, KT_STREAM_SUFFIX, &paths);
    for (size_t i = 0; i < paths.count && !snapshots->are_all_claimed; i++) {
        if (!strstr(basename(paths.items[i]), snapshots->mark))
            continue;
        kt_status own = read_last_ranges(snapshots, paths.items[i], &parsed);
        status = own == KT_OK ? status : own;
    }
    if (status != KT_OK)
        kt_warn("a slow range at the very end may get no snapshot: %s", kt_message());
    kt_paths_free(&paths);
    kt_vector_free(&parsed);
    free(text);
    kt_slow_snapshots_serve(snapshots, UINT64_MAX);
}

uint64_t kt_slow_snapshots_oldest(const struct kt_slow_snapshots *snapshots)
{
    uint64_t oldest = 0;
    for (size_t i = 0; i < snapshots->due.count; i++) {
        uint64_t from = stretch_of(&snapshots->due.items[i].note, 0).from_ns;
        oldest = oldest ? KT_MIN(oldest, from) : from;
    }
    return oldest;
}
