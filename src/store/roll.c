#include "store/roll.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "store/chain.h"
#include "store/keeper.h"
#include "store/segment.h"

/* An ending process waits twice as long for the drain thread. */
#define PATIENCE_NS (5 * KT_SECOND)

enum {
    SEGMENTS_IN_LIMIT = 32,
    SEGMENTS_IN_KEEP = 8,
    LEAST_SEGMENT_BYTES = 4000,
    MOST_SEGMENT_BYTES = 64 << 20,
    POLL_MICROSECONDS = 5000,
};

static bool has_ended(pid_t pid)
{
    struct kt_process_facts facts;
    if (kt_process_facts(pid, &facts))
        return facts.is_zombie && facts.threads <= 1;
    return kill(pid, 0) != 0 && errno == ESRCH;
}

/* Processes that outlive their keeper take turns at its work. Without locks, each can drop only
 * its own data. False when this one did nothing. */
static bool stand_in_for_keeper(struct kt_roll *roll)
{
    /* For good, since the pid will be used again. */
    roll->is_orphan = roll->is_orphan || (roll->runner && has_ended(roll->runner));
    int folder = roll->is_orphan ? open(roll->trace, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (folder < 0)
        return false;
    bool is_locked = flock(folder, LOCK_EX | LOCK_NB) == 0;
    bool has_turn = is_locked || errno != EWOULDBLOCK;
    kt_chain_respect_limits();
    if (has_turn)
        kt_keeper_trim(
            &(struct kt_keeper){roll->trace, roll->bounds, is_locked ? NULL : roll->stream_path});
    /* Closing would not do: the program may have forked meanwhile. */
    if (is_locked)
        flock(folder, LOCK_UN);
    close(folder);
    return has_turn;
}

static bool fits(const struct kt_bounds *bounds, struct kt_usage usage, uint64_t size)
{
    /* Below its target the keeper frees nothing, however long we wait. */
    return usage.bytes <= kt_bounds_target(bounds) ||
           usage.bytes + size * usage.writers <= bounds->bytes / 8 * 7;
}

/* Like a slow disk, this holds the program back only once its chunks have run out. */
static struct kt_usage await_room(struct kt_roll *roll, uint64_t size)
{
    struct kt_usage usage = kt_usage_measure(roll->trace, &roll->bounds);
    uint64_t deadline = kt_clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
    while (!fits(&roll->bounds, usage, size)) {
        if (roll->waited_in_vain || kt_clock_ns(CLOCK_MONOTONIC) > deadline ||
            stand_in_for_keeper(roll)) {
            roll->waited_in_vain = true;
            return usage;
        }
        usleep(POLL_MICROSECONDS);
        usage = kt_usage_measure(roll->trace, &roll->bounds);
    }
    roll->waited_in_vain = false;
    return usage;
}

static uint64_t choose_capacity(struct kt_roll *roll, uint64_t size)
{
    if (!roll->bounds.bytes)
        return MOST_SEGMENT_BYTES;
    uint64_t writers = await_room(roll, size).writers;
    uint64_t share = roll->bounds.bytes / SEGMENTS_IN_LIMIT / writers;
    return KT_MIN(KT_MAX(share, (uint64_t)LEAST_SEGMENT_BYTES), (uint64_t)MOST_SEGMENT_BYTES);
}

static bool begin_segment(struct kt_roll *roll, uint64_t offset, bool has_work)
{
    char path[PATH_MAX];
    kt_segment_path(roll->stream_path, ++roll->number, path);
    kt_held_release(&roll->file);
    roll->offset = offset;
    roll->since_ns = roll->written_ns;
    struct kt_segment_header header = kt_segment_header(roll->number, offset, roll->since_ns);
    header.is_quiet = roll->is_quiet = !has_work;
    if (!kt_held_create(&roll->file, path, "") ||
        !kt_write_at(roll->file.fd, &header, sizeof header, 0))
        return false;
    stand_in_for_keeper(roll);
    return true;
}

bool kt_roll_prepare(struct kt_roll *roll, uint64_t size, bool has_work, uint64_t *offset)
{
    /* Only work ages a segment, so what came before a hang or a pause stays. */
    bool is_old = has_work && roll->bounds.keep_ns &&
                  roll->written_ns - roll->since_ns >= roll->bounds.keep_ns / SEGMENTS_IN_KEEP;
    uint64_t now = kt_clock_ns(CLOCK_MONOTONIC);
    if (!roll->number || (size && (is_old || *offset - roll->offset + size > roll->capacity))) {
        /* First, so that the keeper may drop the one before while we wait. */
        if (!begin_segment(roll, *offset, has_work))
            return false;
        roll->capacity = choose_capacity(roll, size);
    }
    /* The first segment begins without work, and a short-lived process has no other. */
    if (has_work && roll->is_quiet) {
        int fd = kt_held_fd(&roll->file);
        if (fd < 0 || !kt_segment_note_work(fd))
            return false;
        roll->is_quiet = false;
    }
    roll->written_ns = now;
    *offset += sizeof(struct kt_segment_header) - roll->offset;
    return true;
}
