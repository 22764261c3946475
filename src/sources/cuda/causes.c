#include "sources/cuda/causes.h"

#include <sys/mman.h>

/* Over a second of the fastest launching; records are collected twice a second. */
enum {
    CAPACITY = 1 << 18,
    MOST_SPOILT = 256,
};

/* `state` holds CUPTI's id above the flags, and is 0 while the rest is rewritten. */
struct slot {
    _Atomic uint64_t state;
    _Atomic uint64_t correlation_id, dispatch_id, start, end;
    _Atomic uint32_t tid, symbol, device;
};

#define NOWHERE UINT64_MAX
#define LOAD(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define STORE(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

/* In the order of arrival, which is nearly the order of CUPTI's ids. */
static struct slot *slots;
/* Each launch writes the first, and each decoded record the second, so each has a cache line. */
static struct {
    _Alignas(64) _Atomic uint64_t added;
    _Alignas(64) uint64_t last_found;
} ring;
static _Atomic uint32_t spoilt[MOST_SPOILT], spoilt_count;

static struct kt_tally unreported = {"kernels", "launched, but CUPTI gave no record of them"};
static struct kt_tally forgotten = {
    "kernels",
    "CUPTI had not reported them 262,144 calls later; they are missing or lack their call"};

bool kt_causes_init(void)
{
    if (slots)
        return true;
    void *memory = mmap(NULL, CAPACITY * sizeof *slots, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    slots = memory == MAP_FAILED ? NULL : memory;
    return slots;
}

static bool is_unreported(uint64_t state)
{
    return (state & (KT_CAUSE_OWES_KERNEL | KT_CAUSE_REPORTED)) == KT_CAUSE_OWES_KERNEL;
}

struct kt_cause_handle kt_cause_add(uint32_t cupti_id, const struct kt_cause *cause)
{
    uint32_t index = atomic_fetch_add_explicit(&ring.added, 1, memory_order_relaxed) % CAPACITY;
    struct slot *slot = &slots[index];
    kt_claim_line(&slots[(index + 2) % CAPACITY]);
    if (KT_UNLIKELY(is_unreported(LOAD(slot->state))))
        kt_tally_add(&forgotten, 1);
    STORE(slot->state, 0);
    atomic_thread_fence(memory_order_release);
    STORE(slot->correlation_id, cause->correlation_id);
    STORE(slot->dispatch_id, cause->dispatch_id);
    STORE(slot->start, cause->start);
    STORE(slot->end, 0);
    STORE(slot->tid, cause->tid);
    STORE(slot->symbol, cause->symbol);
    STORE(slot->device, cause->device);
    /* Release: the decoder that finds this id also sees the fields. */
    atomic_store_explicit(&slot->state, (uint64_t)cupti_id << 32 | cause->flags,
                          memory_order_release);
    return (struct kt_cause_handle){index, cupti_id};
}

/* False when the slot has gone to another call. */
static bool add_flags(struct slot *slot, uint32_t cupti_id, uint32_t flags)
{
    uint64_t state = LOAD(slot->state);
    while (state >> 32 == cupti_id)
        if ((state & flags) == flags ||
            atomic_compare_exchange_weak(&slot->state, &state, state | flags))
            return true;
    return false;
}

void kt_cause_finish(struct kt_cause_handle handle, uint64_t end, uint32_t more_flags)
{
    if (handle.index != UINT32_MAX && add_flags(&slots[handle.index], handle.cupti_id, more_flags))
        STORE(slots[handle.index].end, end);
}

bool kt_cause_id_is_spoilt(uint32_t cupti_id)
{
    for (uint32_t i = 0, count = spoilt_count; i < count && i < MOST_SPOILT; i++)
        if (spoilt[i] == cupti_id)
            return true;
    return false;
}

void kt_cause_id_spoil(uint32_t cupti_id)
{
    if (!kt_cause_id_is_spoilt(cupti_id))
        spoilt[spoilt_count++ % MOST_SPOILT] = cupti_id;
}

static uint32_t id_at(uint64_t position)
{
    return (uint32_t)(LOAD(slots[position % CAPACITY].state) >> 32);
}

static uint64_t oldest(uint64_t end)
{
    return end > CAPACITY ? end - CAPACITY : 0;
}

/* The position of the id, or NOWHERE. */
static uint64_t search(uint32_t cupti_id)
{
    /* Without a look at `added`, which would take its line from the launching thread. */
    for (uint64_t at = ring.last_found; at < ring.last_found + 4; at++)
        if (id_at(at) == cupti_id)
            return at;
    uint64_t end = ring.added, begin = oldest(end);
    uint64_t low = begin, high = end;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if ((int32_t)(id_at(middle) - cupti_id) < 0) /* the ids wrap */
            low = middle + 1;
        else
            high = middle;
    }
    /* A thread may be held up between getting its id and adding it, so look outwards. */
    for (uint64_t step = 0; low + step < end || step < low - begin; step++) {
        if (low + step < end && id_at(low + step) == cupti_id)
            return low + step;
        if (step < low - begin && id_at(low - step - 1) == cupti_id)
            return low - step - 1;
    }
    return NOWHERE;
}

/* Good only if add_flags succeeds afterwards. */
static struct kt_cause read_slot(struct slot *slot)
{
    uint32_t flags = (uint32_t)atomic_load_explicit(&slot->state, memory_order_acquire);
    struct kt_cause cause = {LOAD(slot->correlation_id),
                             LOAD(slot->dispatch_id),
                             LOAD(slot->start),
                             LOAD(slot->end),
                             LOAD(slot->tid),
                             flags,
                             LOAD(slot->symbol),
                             LOAD(slot->device)};
    atomic_thread_fence(memory_order_acquire);
    return cause;
}

bool kt_cause_find(uint32_t cupti_id, uint32_t more_flags, struct kt_cause *out)
{
    static uint32_t last_missing;
    if (!cupti_id || cupti_id == last_missing || kt_cause_id_is_spoilt(cupti_id))
        return false;
    uint64_t position = search(cupti_id);
    if (position == NOWHERE) {
        last_missing = cupti_id;
        return false;
    }
    ring.last_found = position;
    struct slot *slot = &slots[position % CAPACITY];
    *out = read_slot(slot);
    return add_flags(slot, cupti_id, more_flags);
}

/* Takes the page faults of a busy program's first lap off its launches. */
static void populate_once(void)
{
    static bool done;
    if (done || ring.added < CAPACITY / 64)
        return;
    done = true;
#ifdef MADV_POPULATE_WRITE
    madvise(slots, CAPACITY * sizeof *slots, MADV_POPULATE_WRITE);
#endif
}

uint64_t kt_causes_announce(uint64_t due, uint64_t given_up,
                            bool (*announce)(const struct kt_cause *cause))
{
    static uint64_t settled; /* no cause before this can still owe a kernel */
    uint64_t end = ring.added, earliest = UINT64_MAX;
    populate_once();
    settled = KT_MAX(settled, oldest(end));
    for (uint64_t at = settled; at < end; at++) {
        struct slot *slot = &slots[at % CAPACITY];
        uint32_t cupti_id = id_at(at);
        struct kt_cause cause = read_slot(slot);
        /* A call sets its flags and then its end, so they are read again after that. */
        cause.flags = (uint32_t)LOAD(slot->state);
        bool owes = is_unreported(cause.flags);
        bool is_awaited =
            (cause.flags & (KT_CAUSE_AWAITED | KT_CAUSE_REPORTED)) == KT_CAUSE_AWAITED &&
            cause.start > given_up;
        if (!owes && !is_awaited) {
            settled += settled == at && cupti_id && (cause.end || !cause.dispatch_id);
            continue;
        }
        earliest = KT_MIN(earliest, cause.start);
        if (owes && !(cause.flags & KT_CAUSE_ANNOUNCED) && cause.start <= due &&
            add_flags(slot, cupti_id, 0) && announce(&cause))
            add_flags(slot, cupti_id, KT_CAUSE_ANNOUNCED);
    }
    return earliest;
}

uint64_t kt_causes_position(void)
{
    return ring.added;
}

static uint64_t count_unreported(uint64_t to, uint32_t more_flags)
{
    uint64_t count = 0;
    for (uint64_t at = oldest(ring.added); at < to; at++) {
        struct slot *slot = &slots[at % CAPACITY];
        uint64_t state = LOAD(slot->state);
        count += is_unreported(state) && add_flags(slot, (uint32_t)(state >> 32), more_flags);
    }
    return count;
}

uint64_t kt_causes_unreported(uint64_t position)
{
    return count_unreported(position, 0);
}

void kt_causes_write_off(uint64_t position)
{
    uint64_t count = count_unreported(position, KT_CAUSE_REPORTED);
    if (count)
        kt_tally_add(&unreported, count);
}
