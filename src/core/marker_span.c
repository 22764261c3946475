/* Ranges that start and end by an id, on any thread. The open ones are kept in a table without
 * locks: a small part that stays in the cache, and a large one for what overflows it. */
#include "core/marker_private.h"

#include "base/hash.h"
#include "core/measure_ranges.h"

enum {
    NEAR_SLOTS = 1 << 12,
    NEAR_PROBES = 8,
    FAR_BITS = 18,
    FAR_SLOTS = 1 << FAR_BITS,
    FAR_PROBES = 64,
    SLOTS = NEAR_SLOTS + FAR_SLOTS,
};

/* A slot's key while one thread has it to itself. */
#define CLAIMED UINT64_MAX
/* The id of a span that left no trace, and whose end is therefore no mistake. */
#define IGNORED_ID (UINT64_C(1) << 62)
/* Keeps the programs' keys apart from our ids. */
#define KEYED (UINT64_C(1) << 63)

struct span {
    struct kt_timing *timing;
    uint32_t generation, ticket;
    uint16_t domain;
    bool recorded;
    uint8_t choice;
};

static _Atomic uint64_t keys[SLOTS];
static struct span spans[SLOTS];
static atomic_bool far_used;
static _Atomic uint64_t last_id;
static uint32_t generation; /* counts the forks that led to this process */

/* Swaps the first `from` on the key's path for `to`, and returns that slot, or SLOTS. */
static size_t exchange(uint64_t key, uint64_t from, uint64_t to)
{
    size_t home = kt_hash_integer(key) >> (64 - FAR_BITS); /* the bits that spread ids evenly */
    for (size_t step = 0; step < NEAR_PROBES + FAR_PROBES; step++) {
        if (step == NEAR_PROBES && !far_used) {
            if (from)
                break;
            far_used = true;
        }
        size_t slot = step < NEAR_PROBES ? (home + step) % NEAR_SLOTS
                                         : NEAR_SLOTS + (home + step) % FAR_SLOTS;
        uint64_t expected = from;
        if (atomic_load_explicit(&keys[slot], memory_order_relaxed) == from &&
            atomic_compare_exchange_strong(&keys[slot], &expected, to))
            return slot;
    }
    return SLOTS;
}

static bool open_span(uint32_t domain, uint64_t key, const struct kt_marker *marker, void *queue)
{
    bool wanted = kt_marker_domain_is_on(domain);
    if (!wanted && !kt_selection_is_active())
        return false;
    size_t slot = exchange(key, 0, CLAIMED);
    if (slot == SLOTS) {
        kt_marker_fault(KT_FAULT_MANY_SPANS);
        return false;
    }
    /* It is too late to record the inside of a span in the past. */
    enum kt_range_choice choice = marker->time ? KT_RANGE_OTHER : kt_marker_choose(marker);
    struct kt_counted_edge edge = {KT_RECORD_SPAN, domain, key, marker, marker->time};
    uint32_t ticket = 0;
    uint64_t time = wanted ? kt_counted_begin(&edge, &ticket) : 0;
    spans[slot] = (struct span){
        .timing = time && queue ? kt_timing_start(domain, marker, time, queue, false) : NULL,
        .generation = generation,
        .ticket = ticket,
        .domain = (uint16_t)domain,
        .recorded = time != 0,
        .choice = (uint8_t)choice,
    };
    /* Release: the thread that ends the span sees it whole. */
    atomic_store_explicit(&keys[slot], key, memory_order_release);
    return true;
}

static bool close_span(uint64_t key, uint64_t time)
{
    size_t slot = exchange(key, key, CLAIMED);
    if (slot == SLOTS)
        return false;
    struct span span = spans[slot];
    atomic_store_explicit(&keys[slot], 0, memory_order_release);
    if (span.generation == generation) {
        if (span.timing)
            kt_timing_end(span.timing);
        if (span.ticket)
            kt_counted_end(&(struct kt_counted_edge){KT_RECORD_SPAN, span.domain, key, NULL, time},
                           span.ticket);
        else if (span.recorded)
            kt_marker_write(KT_RECORD_SPAN, span.domain, key, NULL, time);
    } else if (span.ticket) {
        kt_counted_drop(span.ticket);
    }
    kt_selection_end(span.choice);
    return true;
}

uint64_t kt_marker_next_id(void)
{
    return atomic_fetch_add_explicit(&last_id, 1, memory_order_relaxed) + 1;
}

uint64_t kt_marker_start(uint32_t domain, const struct kt_marker *marker, void *queue)
{
    uint64_t id = kt_marker_next_id();
    return open_span(domain, id, marker, queue) ? id : IGNORED_ID;
}

void kt_marker_end(uint64_t id)
{
    if (id != IGNORED_ID && (!id || id > IGNORED_ID || !close_span(id, 0)))
        kt_marker_fault(KT_FAULT_UNKNOWN_ID);
}

static uint64_t table_key(uint32_t domain, uint64_t key)
{
    return KEYED | kt_hash_integer(kt_hash_integer(key) + domain) >> 2;
}

bool kt_marker_start_keyed(uint32_t domain, uint64_t key, const struct kt_marker *marker,
                           bool nests)
{
    key = table_key(domain, key);
    if (!nests && exchange(key, key, key) != SLOTS)
        return false;
    open_span(domain, key, marker, NULL);
    return true;
}

void kt_marker_end_keyed(uint32_t domain, uint64_t key, uint64_t time)
{
    if (!close_span(table_key(domain, key), time) && kt_marker_domain_is_on(domain))
        kt_marker_fault(KT_FAULT_UNKNOWN_ID);
}

void kt_marker_spans_forked(void)
{
    generation++;
}
