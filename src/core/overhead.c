#include "core/internal.h"
#include "core/slow_ranges.h"

void kt_overhead_note(enum kt_overhead_kind kind, uint64_t start)
{
    if (!start || kt_is_own_thread || !kt_wants(KT_RECORD_OVERHEAD) || kt_is_inside_record() ||
        !kt_core_is_ours())
        return;
    struct kt_overhead_record overhead = {
        {KT_RECORD_OVERHEAD, 0, sizeof overhead, kt_tid()}, start, kt_ticks(), 0, kind};
    kt_slow_ranges_excuse(overhead.head.tid, start, overhead.end);
    kt_emit(&overhead.head);
}
