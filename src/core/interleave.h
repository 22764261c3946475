/* A range from a start to an end may cross threads. For old data to be added up and dropped a part
 * at a time, the stream must have these records in the order of time, wherever it is cut. */
#ifndef KT_CORE_INTERLEAVE_H
#define KT_CORE_INTERLEAVE_H

#include "core/pool.h"

/* `rest` is what remains of each span after this piece. */
typedef void kt_piece_sink(struct kt_span piece, const struct kt_span *rest, size_t count);

/* Uses up the spans, in each thread's order, and with all SPAN records by time. */
void kt_interleave(struct kt_span *spans, size_t count, kt_piece_sink *sink);

#endif
