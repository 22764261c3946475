/* A stream whose old data may be dropped goes on in numbered segments. What the dropped ones leave
 * behind is in its past. */
#ifndef KT_STORE_SEGMENT_H
#define KT_STORE_SEGMENT_H

#include <limits.h>

#include "base/status.h"
#include "base/vector.h"
#include "store/format.h"

/* An open file that begins with a kt_segment_header. */
struct kt_segment {
    struct kt_segment_header header;
    uint64_t bytes; /* of its blocks */
    int fd;         /* -1 once its blocks are in memory */
};

/* The stream's file with another suffix. */
void kt_sibling_path(const char *stream_path, const char *suffix, char out[PATH_MAX]);
void kt_segment_path(const char *stream_path, uint64_t number, char out[PATH_MAX]);

struct kt_segment_header kt_segment_header(uint64_t number, uint64_t offset, uint64_t since_ns);

/* KT_ERROR_NOT_FOUND when it is absent or only just created, KT_ERROR_FORMAT when damaged. */
kt_status kt_segment_open(const char *path, struct kt_segment *segment);
/* The same, and closes it. */
kt_status kt_segment_peek(const char *path, struct kt_segment *segment);

/* Whether a record makes older data old. Pauses and idle processes write some that do not. */
bool kt_record_is_work(const struct kt_record *record);
/* The kinds of which the kind alone does not tell that. */
#define KT_DOUBTFUL_WORK_KINDS                                                                     \
    (KT_KIND_BIT(KT_RECORD_EDGE) | KT_KIND_BIT(KT_RECORD_SPAN) | KT_KIND_BIT(KT_RECORD_OVERHEAD) | \
     KT_KIND_BIT(KT_RECORD_REPETITION))

/* Ends the quiet of the segment that is open for writing as `fd`. False with errno set. */
bool kt_segment_note_work(int fd);

/* Whoever opens `path` gets the old file or the new one, whole. */
kt_status kt_segment_replace(const char *path, struct kt_segment_header header,
                             const struct kt_bytes *blocks);

#endif
