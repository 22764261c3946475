/* Reads the chunks that a running or killed process has not yet sealed. */
#ifndef KT_STORE_LIVE_H
#define KT_STORE_LIVE_H

#include <limits.h>

#include "base/status.h"
#include "base/vector.h"

/* Whether a store into a preallocated mapping can never fault or stall on the file system of
 * `path`. KERNTRACE_STORE=timer says no for all. */
bool kt_live_is_safe(const char *path);

void kt_live_path(const char *stream_path, char out[PATH_MAX]);

struct kt_live_state {
    bool exists;
    bool unread;           /* some of its records could not be had */
    bool has_work;         /* as kt_record_is_work says */
    uint64_t stream_bytes; /* the stream ends here; UINT64_MAX when that is not known */
};

/* Appends the unsealed records to `blocks`, as blocks. */
kt_status kt_live_read(const char *stream_path, struct kt_live_state *state,
                       struct kt_bytes *blocks);

#endif
