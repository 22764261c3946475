/* Judges the last ranges of a process that was killed before it could. */
#ifndef KT_CLI_LAUNCH_LAST_RANGES_H
#define KT_CLI_LAUNCH_LAST_RANGES_H

#include "store/slow_note.h"
#include "store/slow_rules.h"
#include "store/stream.h"

typedef KT_VECTOR(struct kt_slow_note) kt_slow_notes;

/* Adds the slow ones to `notes`; none unless the stream is cut short and its writer has gone. The
 * process may have noted some of them itself. */
kt_status kt_last_ranges_judge(const struct kt_stream *stream, const struct kt_slow_rules *rules,
                               kt_slow_notes *notes);

#endif
