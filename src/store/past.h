/* Drops a stream's old data, and keeps what must outlast it. Only one process may do so for a
 * stream. Interrupted at any moment, it leaves the trace as it was before or after. */
#ifndef KT_STORE_PAST_H
#define KT_STORE_PAST_H

#include "store/folder.h"
#include "store/format.h"

/* Takes the segments before `next.number` into the stream's past, and removes them. */
kt_status kt_past_extend(const char *stream_path, struct kt_segment_header next);

/* Removes ended streams that are only a past. The totals, losses and counts of repetitions of each
 * go to a stream of the same rank among `spent`, which stays; so do those that already hold such
 * totals. */
kt_status kt_past_retire(const struct kt_paths *spent);

/* What a RETIRED record has for the stream. */
uint64_t kt_stream_hash(const char *stream_path);

#endif
