/* What `kerntrace run` asks for: its buffer is the pool, and it drains to the store. */
#ifndef KT_CORE_RECORDER_H
#define KT_CORE_RECORDER_H

#include "core/pool.h"

/* Says whether the settings ask for a recording.  */
bool kt_recorder_init(void);
/* Lists this process in the trace's losses, when it has no stream to say so itself. */
void kt_recorder_report_absence(const char *reason);

/* The rest is for the drain thread. */

/* Opens the stream. Returns chunks that outlast a kill, or NULL. */
struct kt_chunk *kt_recorder_open(struct kt_clock_pair start);
/* Makes that many of those chunks usable. */
bool kt_recorder_extend(size_t chunks);
/* In each thread's order. The sessions get them too. It may change `spans`. */
void kt_recorder_take(struct kt_span *spans, size_t count);
/* Hands the counted losses, and what else is in no chunk, to the recorder and the sessions. */
void kt_recorder_collect(void);
/* A few times a second. True when a commit is due. */
bool kt_recorder_tick(void);
void kt_recorder_add_life(enum kt_life_event event);
void kt_recorder_commit(void);
/* After the last commit. */
void kt_recorder_finish(void);

void kt_recorder_forked(void);

#endif
