/* Counters for ranges: the readings at their starts wait here, in a pool without locks. */
#include "core/measure_ranges.h"

#include <errno.h>
#include <sys/mman.h>

#include "core/control_private.h"
#include "core/measure_private.h"

enum {
    MOST_OPEN = 1 << 17
};

struct entry {
    const struct kt_gauge *gauge;
    uint64_t start, changes; /* ticks, and kt_control_changes then */
    uint64_t place;          /* of a nested range */
    _Atomic uint32_t below;  /* the thread's next nested range, or the next free entry */
    uint32_t thread;
    bool was_recording;
    struct kt_gauge_reading reading;
};

static _Atomic(const struct kt_gauge *) current;
static struct entry *entries; /* by ticket; mapped before there is a gauge */
static _Atomic uint32_t last_ticket, last_thread;
/* The low half is a ticket. The high half counts changes, so that a stale exchange fails. */
static _Atomic uint64_t free_list;

KT_THREAD_LOCAL uint32_t kt_counted_top;
static KT_THREAD_LOCAL uint32_t thread_number; /* a tid may come again */
static KT_THREAD_LOCAL atomic_bool reading;

static struct kt_tally crossed = {
    "counters", "a range ended on another thread, or lay in the past, and so has no CPU counters"};
static struct kt_tally crowded = {"counters", "too many ranges were open to count them all"};
static struct kt_tally interrupted = {"counters",
                                      "a signal handler's range came inside a reading of counters"};

void kt_measure_ranges_with(const struct kt_gauge *gauge)
{
    if (gauge && !entries) {
        void *memory = mmap(NULL, (MOST_OPEN + 1) * sizeof *entries, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (memory == MAP_FAILED) {
            kt_measure_complain(KT_MODE_COUNTERS, "there is no memory to count ranges with");
            return;
        }
        entries = memory;
    }
    current = gauge;
}

static uint32_t take_ticket(void)
{
    for (uint64_t head = free_list; (uint32_t)head;) {
        uint64_t next = ((head >> 32) + 1) << 32 | entries[(uint32_t)head].below;
        if (atomic_compare_exchange_weak(&free_list, &head, next))
            return (uint32_t)head;
    }
    for (uint32_t last = last_ticket; last < MOST_OPEN;)
        if (atomic_compare_exchange_weak(&last_ticket, &last, last + 1))
            return last + 1;
    kt_tally_add(&crowded, 1);
    return 0;
}

void kt_counted_drop(uint32_t ticket)
{
    uint64_t head = free_list;
    do
        entries[ticket].below = (uint32_t)head;
    while (!atomic_compare_exchange_weak(&free_list, &head, ((head >> 32) + 1) << 32 | ticket));
}

/* A gauge is never entered twice on one thread. */
static bool enter(void)
{
    if (!atomic_exchange_explicit(&reading, true, memory_order_acquire))
        return true;
    kt_tally_add(&interrupted, 1);
    return false;
}

static void leave(void)
{
    atomic_store_explicit(&reading, false, memory_order_release);
}

static uint64_t write_beginning(const struct kt_counted_edge *edge)
{
    return edge->marker
               ? kt_marker_write(edge->kind, edge->domain, edge->id, edge->marker, edge->time)
               : kt_ticks();
}

static uint64_t begin_counted(struct entry *entry, const struct kt_counted_edge *edge)
{
    if (!thread_number)
        thread_number = ++last_thread;
    entry->thread = thread_number;
    entry->changes = kt_control_changes();
    entry->was_recording = kt_control_state() == KT_RECORDING;
    /* Whatever is slow, or touches a new page, comes before the range. */
    entry->reading = (struct kt_gauge_reading){0};
    entry->gauge->prepare(entry->gauge);
    entry->start = write_beginning(edge);
    entry->gauge->read(entry->gauge, &entry->reading);
    return entry->start;
}

uint64_t kt_counted_begin(const struct kt_counted_edge *edge, uint32_t *ticket)
{
    const struct kt_gauge *gauge = current;
    *ticket = 0;
    if (gauge && !kt_measure_takes_domain(kt_marker_domains[edge->domain].name))
        gauge = NULL;
    if (gauge && edge->time && kt_wants(KT_RECORD_COUNTER))
        kt_tally_add(&crossed, 1);
    if (!gauge || edge->time || !enter())
        return write_beginning(edge);
    int saved = errno;
    uint32_t taken = take_ticket();
    if (taken)
        entries[taken].gauge = gauge;
    uint64_t start = taken ? begin_counted(&entries[taken], edge) : write_beginning(edge);
    if (taken && !start)
        kt_counted_drop(taken);
    else
        *ticket = taken;
    leave();
    errno = saved;
    return start;
}

/* A range that overlaps a window is kept whole, and so are its counters. Ask after its end. */
static bool is_kept(const struct entry *entry)
{
    return entry->was_recording || kt_control_state() == KT_RECORDING ||
           entry->changes != kt_control_changes();
}

static void end_counted(const struct entry *entry, const struct kt_counted_edge *edge)
{
    const struct kt_gauge *gauge = entry->gauge;
    struct kt_gauge_reading after;
    gauge->read(gauge, &after);
    uint64_t end = kt_marker_write(edge->kind, edge->domain, edge->id, NULL, 0);
    if (!end || !is_kept(entry))
        return;
    double values[gauge->plan->count];
    gauge->subtract(gauge, &entry->reading, &after, values);
    kt_measure_emit_range(gauge->plan, values, entry->start, end);
}

void kt_counted_end(const struct kt_counted_edge *edge, uint32_t ticket)
{
    const struct entry *entry = &entries[ticket];
    bool is_whole = entry->thread == thread_number && !edge->time;
    if (is_whole && enter()) {
        int saved = errno;
        end_counted(entry, edge);
        leave();
        errno = saved;
    } else {
        kt_marker_write(edge->kind, edge->domain, edge->id, NULL, edge->time);
    }
    if (!is_whole && is_kept(entry))
        kt_tally_add(&crossed, 1);
    kt_counted_drop(ticket);
}

void kt_counted_push(uint32_t ticket, uint32_t domain, uint32_t depth)
{
    entries[ticket].place = (uint64_t)domain << 32 | depth;
    entries[ticket].below = kt_counted_top;
    kt_counted_top = ticket;
}

uint32_t kt_counted_pop(uint32_t domain, uint32_t depth)
{
    uint32_t above = 0, ticket = kt_counted_top;
    for (; ticket && entries[ticket].place >> 32 != domain; ticket = entries[ticket].below)
        above = ticket;
    if (!ticket || (uint32_t)entries[ticket].place != depth)
        return 0;
    if (above)
        entries[above].below = entries[ticket].below;
    else
        kt_counted_top = entries[ticket].below;
    return ticket;
}

void kt_counted_abandon(void)
{
    while (kt_counted_top) {
        uint32_t ticket = kt_counted_top;
        kt_counted_top = entries[ticket].below;
        kt_counted_drop(ticket);
    }
}
