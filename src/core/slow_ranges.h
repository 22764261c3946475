/* --snapshot-when: the drain thread times the ranges that it records, and notes the slow ones. */
#ifndef KT_CORE_SLOW_RANGES_H
#define KT_CORE_SLOW_RANGES_H

#include "schema/records.h"

/* Says whether the settings have a rule. */
bool kt_slow_ranges_init(void);
/* Takes EDGE and SPAN records, in each thread's order. */
void kt_slow_ranges_take(const struct kt_record *record, const char *stream_path);
/* The tracer held up this thread between these ticks. Safe in a signal handler. */
void kt_slow_ranges_excuse(uint32_t tid, uint64_t start, uint64_t end);
void kt_slow_ranges_forked(void);

#endif
