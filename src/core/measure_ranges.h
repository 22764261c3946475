/* From the markers to the counters of ranges. A ticket stands for the reading at an open range's
 * start, and is 0 for none. All of it keeps errno, and is safe in a signal handler. */
#ifndef KT_CORE_MEASURE_RANGES_H
#define KT_CORE_MEASURE_RANGES_H

#include "core/marker_private.h"
#include "core/measure.h"

/* What kt_marker_write takes. */
struct kt_counted_edge {
    enum kt_record_kind kind;
    uint32_t domain;
    uint64_t id;
    const struct kt_marker *marker;
    uint64_t time;
};

/* Both write the record. The first returns as kt_marker_write does, also while nothing counts.
 * Without a marker it only takes the time, and the caller writes the beginning later. */
uint64_t kt_counted_begin(const struct kt_counted_edge *edge, uint32_t *ticket);
void kt_counted_end(const struct kt_counted_edge *edge, uint32_t ticket);
/* For a range whose end is not recorded. */
void kt_counted_drop(uint32_t ticket);

/* The thread's nested ranges that have tickets. A handler must not interrupt these. */
extern KT_HIDDEN KT_THREAD_LOCAL uint32_t kt_counted_top;
void kt_counted_push(uint32_t ticket, uint32_t domain, uint32_t depth);
uint32_t kt_counted_pop(uint32_t domain, uint32_t depth);
/* Drops them all. */
void kt_counted_abandon(void);

#endif
