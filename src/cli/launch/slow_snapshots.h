/* Turns the processes' notes of slow ranges into snapshots. */
#ifndef KT_CLI_LAUNCH_SLOW_SNAPSHOTS_H
#define KT_CLI_LAUNCH_SLOW_SNAPSHOTS_H

#include "base/vector.h"
#include "store/slow_note.h"

struct kt_due_snapshot {
    struct kt_slow_note note;
    uint64_t number; /* 0 until it has claimed one */
    uint64_t due_ns;
};

struct kt_slow_snapshots {
    const char *trace, *tag, *mark;
    uint64_t most, most_bytes; /* in the whole job, and for each; 0 bytes for any size */
    KT_VECTOR(struct kt_due_snapshot) due; /* served in turn: each may hold those after it */
    bool are_all_claimed;
};

/* Reads new notes. Takes the snapshots whose time has come, and those that need data from before
 * `rescue_ns`, which is about to go. */
void kt_slow_snapshots_serve(struct kt_slow_snapshots *snapshots, uint64_t rescue_ns);

/* Once the program has ended: takes those that wait, and those that killed processes could not ask
 * for. `rules` is as for KT_ENV_SNAPSHOT_WHEN. */
void kt_slow_snapshots_finish(struct kt_slow_snapshots *snapshots, const char *rules);

/* The earliest time that a waiting snapshot needs, or 0. */
uint64_t kt_slow_snapshots_oldest(const struct kt_slow_snapshots *snapshots);

#endif
