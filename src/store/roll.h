/* The writer's side of a bounded stream: when a new segment begins, and whether there is room. */
#ifndef KT_STORE_ROLL_H
#define KT_STORE_ROLL_H

#include "store/bounds.h"
#include "store/held_file.h"

struct kt_roll {
    struct kt_bounds bounds;
    const char *trace, *stream_path;
    pid_t runner; /* 0 when we could not tell its end */
    struct kt_held_file file;
    uint64_t number, offset, since_ns, capacity; /* of the segment in `file` */
    uint64_t written_ns;
    bool is_quiet; /* as its header says */
    bool waited_in_vain, is_orphan;
};

/* Readies `file` for `size` more bytes at the stream's `offset`, and turns that into the place
 * there. False with errno set. */
bool kt_roll_prepare(struct kt_roll *roll, uint64_t size, bool has_work, uint64_t *offset);

#endif
