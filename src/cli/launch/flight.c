#include "cli/launch/flight.h"

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/units.h"
#include "base/clock.h"
#include "base/futex.h"
#include "base/settings.h"
#include "cli/launch/slow_snapshots.h"
#include "cli/launch/team.h"
#include "store/keeper.h"

#define SHORTEST_REST_NS (2 * KT_MILLISECOND)
#define LONGEST_REST_NS KT_SECOND

enum {
    SNAPSHOTS_SHARE = 4, /* they get this part of the limit */
    /* Looking at the files takes one part in so many of a core: when calm, and at most. */
    CALM_REST_PER_LOOK = 200,
    LEAST_REST_PER_LOOK = 4,
    LEAST_SHARE_BYTES = 256 << 10,
};

static struct flight {
    char mark[KT_MARK_BYTES];
    struct kt_keeper keeper;
    struct kt_slow_snapshots snapshots;
    pthread_t thread;
    const struct kt_team *team;
    bool has_thread, has_dropped, has_complained, has_told_live, has_told_code;
    _Atomic uint32_t stopping;
} flight;

static bool set_number(const char *variable, uint64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, value);
    return (value ? setenv(variable, text, 1) : unsetenv(variable)) == 0;
}

static bool set_text(const char *variable, const char *value)
{
    return (value ? setenv(variable, value, 1) : unsetenv(variable)) == 0;
}

static void rescue_snapshots(void *context, uint64_t until_ns)
{
    flight.has_dropped = true;
    kt_slow_snapshots_serve(&flight.snapshots, until_ns);
}

kt_status kt_flight_prepare(const struct kt_flight_options *options, const struct kt_team *team)
{
    uint64_t bytes = (uint64_t)options->most_bytes;
    uint64_t reserved = options->rules ? bytes / SNAPSHOTS_SHARE : 0;
    uint64_t share = (bytes - reserved) / (uint64_t)team->size;
    if (bytes && share < LEAST_SHARE_BYTES)
        return kt_fail(KT_ERROR_INVALID, "--max-size leaves each of the %d ranks only %s",
                       team->size, kt_show_bytes((double)share).text);
    kt_keeper_mark(team->job, (uint32_t)getpid(), flight.mark);
    bool is_needed = options->keep_ns || bytes || options->rules;
    struct kt_bounds bounds = {(uint64_t)options->keep_ns, share, is_needed ? flight.mark : NULL};
    flight.team = team;
    flight.keeper = (struct kt_keeper){team->trace, bounds, .warn = rescue_snapshots};
    flight.snapshots = (struct kt_slow_snapshots){team->trace, team->tag, flight.mark,
                                                  (uint64_t)options->snapshots};
    if (options->rules)
        flight.snapshots.most_bytes = reserved / (uint64_t)options->snapshots;
    bool done = set_text(KT_ENV_KEEPER, bounds.mark) && set_number(KT_ENV_KEEP, bounds.keep_ns) &&
                set_number(KT_ENV_MAX_SIZE, share) &&
                set_text(KT_ENV_SNAPSHOT_WHEN, options->rules) &&
                set_number(KT_ENV_SNAPSHOTS, (uint64_t)options->snapshots);
    return done ? KT_OK : kt_fail_memory();
}

/* Tells the user, once, of what the limit does not cover. `bytes` is this runner's part. */
static bool covers(const char *what, uint64_t bytes, bool *has_told)
{
    if (kt_bounds_cover(&flight.keeper.bounds, bytes))
        return true;
    if (!*has_told && flight.team->seat <= 0)
        kt_warn("--max-size is too small to include %s: the folder takes %s more for that", what,
                kt_show_bytes((double)bytes * flight.team->size).text);
    *has_told = true;
    return false;
}

static void make_room_for_code(void)
{
    char folder[PATH_MAX];
    struct kt_paths files;
    snprintf(folder, sizeof folder, "%s/code", flight.keeper.trace);
    if (!flight.keeper.bounds.bytes || kt_folder_list(folder, "", &files) != KT_OK)
        return;
    uint64_t bytes = 0;
    struct stat about;
    for (size_t i = 0; i < files.count; i++)
        bytes += stat(files.items[i], &about) == 0 ? kt_bytes_on_disk((uint64_t)about.st_size) : 0;
    kt_paths_free(&files);
    bytes /= (uint64_t)flight.team->size;
    flight.keeper.other_bytes =
        covers("the sampled code", bytes, &flight.has_told_code) ? bytes : 0;
}

/* Returns whether it dropped anything. */
static bool trim(void)
{
    make_room_for_code();
    flight.has_dropped = false;
    flight.keeper.hold_ns = kt_slow_snapshots_oldest(&flight.snapshots);
    if (!kt_bounds_drop(&flight.keeper.bounds) || kt_keeper_trim(&flight.keeper) == KT_OK)
        return flight.has_dropped;
    if (!flight.has_complained)
        kt_warn("old data stays in the trace: %s", kt_message());
    flight.has_complained = true;
    return false;
}

/* Writers wait when the trace is full, so the sooner it filled last, the sooner we look again. */
static int64_t choose_rest(uint64_t look_ns, uint64_t calm_ns)
{
    if (!flight.keeper.bounds.bytes)
        return LONGEST_REST_NS;
    int64_t rest = (int64_t)KT_MIN(calm_ns / 2, look_ns * CALM_REST_PER_LOOK);
    rest = KT_MAX(rest, (int64_t)look_ns * LEAST_REST_PER_LOOK);
    return KT_MIN(KT_MAX(rest, SHORTEST_REST_NS), LONGEST_REST_NS);
}

static void *keep(void *unused)
{
    uint64_t trimmed_ns = 0, pressed_ns = kt_clock_ns(CLOCK_MONOTONIC), stuck_bytes = 0;
    const struct kt_bounds *bounds = &flight.keeper.bounds;
    while (!flight.stopping) {
        kt_slow_snapshots_serve(&flight.snapshots, 0);
        uint64_t spent = kt_clock_ns(CLOCK_THREAD_CPUTIME_ID), now = kt_clock_ns(CLOCK_MONOTONIC);
        struct kt_usage usage = {0};
        if (bounds->bytes)
            usage = kt_keeper_measure(&flight.keeper);
        covers("the buffers of running processes", usage.live_bytes, &flight.has_told_live);
        /* What the last trim could not free is no reason for another. */
        bool is_pressed = kt_keeper_is_over(bounds, usage) && usage.bytes != stuck_bytes;
        pressed_ns = is_pressed ? now : pressed_ns;
        spent = kt_clock_ns(CLOCK_THREAD_CPUTIME_ID) - spent;
        if (is_pressed || now - trimmed_ns >= LONGEST_REST_NS) {
            trimmed_ns = now;
            stuck_bytes = trim() ? 0 : usage.bytes;
        }
        struct timespec deadline = kt_deadline_after(choose_rest(spent, now - pressed_ns));
        kt_futex_wait(&flight.stopping, 0, &deadline);
    }
    return NULL;
}

void kt_flight_start(void)
{
    if (!flight.keeper.bounds.mark)
        return;
    /* The signals are the main thread's, to pass on. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&flight.thread, NULL, keep, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    flight.has_thread = !error;
    if (error)
        kt_warn("old data stays until the program ends: no thread to drop it: %s", strerror(error));
}

void kt_flight_stop(void)
{
    if (!flight.has_thread)
        return;
    kt_futex_bump(&flight.stopping);
    pthread_join(flight.thread, NULL);
    flight.has_thread = false;
}

void kt_flight_finish(void)
{
    const struct kt_bounds *bounds = &flight.keeper.bounds;
    if (!bounds->mark)
        return;
    kt_slow_snapshots_finish(&flight.snapshots, kt_setting(KT_ENV_SNAPSHOT_WHEN));
    trim();
    uint64_t bytes = kt_keeper_measure(&flight.keeper).bytes;
    if (bounds->bytes && bytes > bounds->bytes)
        kt_warn("--max-size is too small: the names, totals and newest data alone take %s",
                kt_show_bytes((double)bytes).text);
}
