/* The bytes of a trace. docs/trace-format.md explains them. */
#ifndef KT_STORE_FORMAT_H
#define KT_STORE_FORMAT_H

#include <stdatomic.h>

#include "base/clock.h"
#include "schema/records.h"

enum {
    KT_FORMAT_VERSION = 1,
    KT_BLOCK_MOST_ROWS = 16384,
    KT_BLOCK_MOST_BYTES = 4 << 20, /* of a payload, before compression */
    KT_BOUNDED_SERIES = 3,
    KT_CHUNK_BYTES = 64 << 10,
    KT_MOST_CHUNKS = 256,
    KT_EARLIER_WINDOWS = 4, /* records that a past keeps from before its time */
};

#define KT_MARKER_FILE "kerntrace"
#define KT_STREAM_SUFFIX ".stream"
#define KT_LIVE_SUFFIX ".live"
#define KT_SEGMENT_SUFFIX ".segment"
#define KT_PAST_SUFFIX ".past"
#define KT_RETIRED_SUFFIX ".retired"
#define KT_DRAFT_SUFFIX ".draft"
#define KT_SEGMENT_MAGIC "ktsegmnt"
#define KT_CODE_FOLDER "code"
#define KT_LISTING_SUFFIX ".listing"
#define KT_STREAM_MAGIC "ktstream"
#define KT_LIVE_MAGIC "ktchunks"
#define KT_BLOCK_MAGIC UINT32_C(0x4b42e7b7)

/* The one part of a stream that is rewritten, which works on a full disk too. */
struct kt_stream_status {
    struct kt_clock_pair alive; /* the writer's last sign of life */
    uint64_t dropped;           /* records that a failed disk did not take */
    uint32_t error;             /* the errno of that failure, or 0 */
    uint32_t checksum;
};

/* Followed by host, boot id, job, command and filter, each ending in a NUL, and then by blocks. */
struct kt_stream_header {
    char magic[8];
    uint32_t version;
    uint32_t size; /* with the text */
    struct kt_stream_status status;
    uint64_t checksum; /* of everything after it, up to `size` */
    uint32_t text_offset;
    uint32_t pid, parent_pid, runner_pid;
    uint64_t pid_namespace, pid_start; /* with the boot id, these tell whether it still runs */
    struct kt_clock_pair start;
};

/* Followed by blocks. A stream's past has the header of its first segment that is kept, with no
 * number or offset in a snapshot. A file of retired processes has their count as its number. */
struct kt_segment_header {
    char magic[8];
    uint64_t number;   /* from 1 */
    uint64_t offset;   /* of its first block, were the stream one file */
    uint64_t since_ns; /* all that the earlier segments hold had happened by then */
    uint32_t checksum; /* of all before it */
    uint32_t is_quiet; /* it has no work yet, so it makes no other segment old */
};

struct kt_block_header {
    uint32_t magic;
    uint8_t kind;
    uint8_t flags; /* KT_OPEN when it holds announcements */
    char codings[KT_MOST_SERIES];
    uint32_t rows;
    uint32_t payload_bytes;
    uint32_t checksum; /* of the payload */
    /* The bounds of the first series, leaving out zeros: `least` > `most` when all are zero. */
    uint64_t least[KT_BOUNDED_SERIES], most[KT_BOUNDED_SERIES];
    uint32_t reserved;
    uint32_t header_checksum;
};

/* A thread's records that are not yet all in the stream. */
struct kt_chunk {
    _Atomic uint64_t generation; /* new for each use, and set after `used` is reset; 0 when free */
    _Atomic uint32_t used;       /* bytes of whole records */
    uint8_t reserved[52];
    uint8_t records[KT_CHUNK_BYTES - 64];
};

/* Says how much of each chunk is in the first `stream_bytes` of the stream. */
struct kt_checkpoint {
    uint64_t stream_bytes;
    uint64_t generations[KT_MOST_CHUNKS];
    uint32_t sealed[KT_MOST_CHUNKS];
};

/* The start of a live file. The chunks follow. */
struct kt_live_header {
    char magic[8];
    _Atomic uint64_t commits; /* its lowest bit picks the valid checkpoint */
    struct kt_checkpoint checkpoints[2];
};

enum {
    KT_LIVE_HEADER_BYTES = KT_CHUNK_BYTES
};

#endif
