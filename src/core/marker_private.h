/* Between the files of the marker machinery. */
#ifndef KT_CORE_MARKER_PRIVATE_H
#define KT_CORE_MARKER_PRIVATE_H

#include "core/control.h"
#include "core/marker.h"

/* The marker's text, cut to the limit, or NULL when it has a registered name. */
const char *kt_marker_text(const struct kt_marker *marker, size_t *length);

/* Records the edge, span or mark that `marker` begins or, when it is NULL, an end. Only a span has
 * an `id`. Returns its time, or 0 when it was dropped. */
uint64_t kt_marker_write(enum kt_record_kind kind, uint32_t domain, uint64_t id,
                         const struct kt_marker *marker, uint64_t time);

/* Offers a range that is about to begin to --range. */
enum kt_range_choice kt_marker_choose(const struct kt_marker *marker);

/* A range being timed on a queue. */
struct kt_timing;

/* NULL when it is not timed. `submit` is the host range's start. */
struct kt_timing *kt_timing_start(uint32_t domain, const struct kt_marker *marker, uint64_t submit,
                                  void *queue, bool instant);
/* Not for an instant. */
void kt_timing_end(struct kt_timing *timing);

/* An id for a span. */
uint64_t kt_marker_next_id(void);

/* The thread's state, kept from signal handlers until kt_marker_leave. NULL when it cannot be had,
 * which is counted if the marker is `wanted`. */
struct kt_marker_thread *kt_marker_enter(bool wanted);
void kt_marker_leave(struct kt_marker_thread *thread);

/* The events that have started will not become ranges. `thread` may be NULL. */
void kt_marker_events_abandon(struct kt_marker_thread *thread);

void kt_marker_stack_init(void);
void kt_marker_stack_forked(void);
void kt_marker_spans_forked(void);

#endif
