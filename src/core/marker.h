/* What the marker dialects share: domains, nested ranges, spans, marks and values. All of it keeps
 * errno, and all but registering a name and timing on a queue is safe in a signal handler. */
#ifndef KT_CORE_MARKER_H
#define KT_CORE_MARKER_H

#include <string.h>

#include "core/core.h"

enum {
    KT_MARKER_MOST_TEXT = 4096,
    KT_MARKER_DEFAULT_DOMAINS = 8,
    KT_MARKER_NAMED_DOMAINS = 4096,
    KT_MARKER_DOMAINS = KT_MARKER_DEFAULT_DOMAINS + KT_MARKER_NAMED_DOMAINS,
    KT_MARKER_MOST_NOTES = 256,
    KT_MARKER_MOST_EVENTS = 256,
    /* A reader keeps each open range in memory, and some programs never pop. */
    KT_MARKER_MOST_DEPTH = 200000,
    KT_MARKER_PREFETCH_BYTES = 1024,
};

#define KT_MARKER_NO_NAME "(no name)"

struct kt_marker_domain {
    _Atomic uint32_t name;
    _Atomic uint8_t flags;   /* its source, as records have it */
    _Atomic uint8_t verdict; /* of the filters; 0 until its first use */
    atomic_bool fast;        /* a push needs nothing but its record */
};

/* A thread's nested ranges in one domain. */
struct kt_marker_level {
    _Alignas(16) uint32_t depth;
    uint32_t watch; /* a pop at this depth needs more than its record */
    /* Low half: pushes that left no record, above `depth`. High half: pops from signal handlers
     * that still need their record, which came before those pushes. */
    _Atomic uint64_t pending;
};

/* Open nested ranges, `count` of them ending at `depth`, whose pops need care. */
struct kt_marker_note {
    uint32_t depth, count;
    uint16_t domain;
    bool recorded;
    uint8_t choice; /* an enum kt_range_choice */
};

/* The start of an event that may yet end. */
struct kt_marker_event {
    uint64_t start; /* ticks; 0 when it is not to be recorded */
    uint32_t name, ticket;
    uint16_t domain;
    uint16_t earlier; /* how many older starts of it the thread remembers */
    uint8_t choice;   /* an enum kt_range_choice */
};

struct kt_marker_thread {
    atomic_bool inside; /* tells a signal handler to touch nothing but `pending` */
    bool in_match;      /* a range that matches --range is open */
    uint8_t exit_rounds;
    uint32_t note_count, event_count;
    struct kt_marker_note notes[KT_MARKER_MOST_NOTES];
    struct kt_marker_level levels[KT_MARKER_DOMAINS];
    uint32_t inherited[KT_MARKER_DOMAINS]; /* how many of the open ranges began before a fork */
    struct kt_marker_event events[KT_MARKER_MOST_EVENTS];
};

/* What a marker says. It has a registered name, or else text. */
struct kt_marker {
    uint32_t name;
    const char *text;
    struct kt_marker_style style;
    uint64_t time; /* ticks, for a span in the past; 0 means now */
};

struct kt_marker_value {
    enum kt_value_type type;
    union {
        uint64_t bits;
        int64_t integer;
        double real;
    };
    const char *text; /* ends at a NUL, or after `bits` bytes when those are not 0 */
};

enum kt_marker_fault {
    KT_FAULT_STRAY_POP,
    KT_FAULT_UNKNOWN_ID,
    KT_FAULT_REPEATED_ID,
    KT_FAULT_NULL,
    KT_FAULT_BAD_HANDLE,
    KT_FAULT_BAD_TIME,
    KT_FAULT_BAD_TYPE,
    KT_FAULT_CUT,
    KT_FAULT_INTERRUPTED,
    KT_FAULT_TOO_EARLY,
    KT_FAULT_NO_ROOM,
    KT_FAULT_TOO_DEEP,
    KT_FAULT_MANY_DOMAINS,
    KT_FAULT_MANY_SPANS,
    KT_FAULT_MANY_LABELS,
    KT_FAULT_UNKNOWN_QUEUE,
    KT_FAULT_UNREACHED,
};

extern KT_HIDDEN struct kt_marker_domain kt_marker_domains[KT_MARKER_DOMAINS];
/* The thread's `levels`, or NULL while it is `inside` or ticks are not cycles. */
extern KT_HIDDEN KT_THREAD_LOCAL struct kt_marker_level *kt_marker_free_levels;
/* KT_MARKER_PAUSED or 0. */
extern KT_HIDDEN _Atomic uint8_t kt_marker_paused;

/* The program has used a marker: opens the stream, if that is due. False when that has to wait. */
bool kt_marker_attach(void);
/* Counts a mistake or a limit in `losses`. */
void kt_marker_fault(enum kt_marker_fault fault);

/* Domains are numbers below KT_MARKER_DOMAINS. A source's default domain has the source's. The
 * same source and name always give the same domain. */
uint32_t kt_marker_domain(enum kt_marker_source source, const char *name);
KT_COLD uint32_t kt_marker_bad_domain(enum kt_marker_source source);
/* Whether the filters take the domain, and the process has not detached. */
bool kt_marker_domain_is_on(uint32_t domain);

/* For dialects whose handle is the domain's number, and NULL the default domain. */
KT_INLINE uint32_t kt_marker_domain_of(enum kt_marker_source source, const void *handle)
{
    if (KT_UNLIKELY((uintptr_t)handle >= KT_MARKER_DOMAINS))
        return kt_marker_bad_domain(source);
    return handle ? (uint32_t)(uintptr_t)handle : source;
}

/* Never 0: text that finds no room in the table of names gets a name that says so. */
uint32_t kt_marker_register(const char *text);

/* For dialects whose handle is the name's id. What cannot be an id counts as NULL. */
KT_INLINE uint32_t kt_marker_name_of(const void *handle)
{
    return KT_LIKELY((uintptr_t)handle <= UINT32_MAX) ? (uint32_t)(uintptr_t)handle : 0;
}

/* Both return the range's level from 0, and a pop with nothing open returns -1. */
int kt_marker_push(uint32_t domain, const struct kt_marker *marker);
int kt_marker_pop_slowly(uint32_t domain);

/* A span whose id is ours to choose; it is never 0. `queue` may be NULL. */
uint64_t kt_marker_start(uint32_t domain, const struct kt_marker *marker, void *queue);
void kt_marker_end(uint64_t id);

/* A span whose key is the program's. Unless it `nests`, a key that is open is refused. */
bool kt_marker_start_keyed(uint32_t domain, uint64_t key, const struct kt_marker *marker,
                           bool nests);
/* `time` is in ticks; 0 means now. */
void kt_marker_end_keyed(uint32_t domain, uint64_t key, uint64_t time);

/* A start is a mark. An end makes the thread's latest start of that name a range too. */
void kt_marker_event_start(uint32_t domain, uint32_t name);
void kt_marker_event_end(uint32_t domain, uint32_t name);

void kt_marker_mark(uint32_t domain, const struct kt_marker *marker, void *queue);
void kt_marker_annotate(uint32_t domain, const struct kt_marker *label,
                        struct kt_marker_value value);
/* A `tid` of 0 is the calling thread. */
void kt_marker_name_thread(uint32_t tid, const char *name);

/* Overwrites entries of a client's table of pointers to function pointers, as NVTX and mstx have
 * it, with those of `ours` that are not NULL. */
typedef void (*kt_marker_function)(void);
void kt_marker_install(kt_marker_function **table, size_t size, const kt_marker_function *ours,
                       size_t count);

/* The usual push and pop follow. They make no call, and so save no registers. */

KT_INLINE unsigned kt_marker_flags(const struct kt_marker_domain *domain)
{
    return atomic_load_explicit(&domain->flags, memory_order_relaxed) |
           atomic_load_explicit(&kt_marker_paused, memory_order_relaxed);
}

/* GCC would else work the address out anew for each atomic member. */
KT_INLINE void *kt_marker_opaque(void *address)
{
    __asm__("" : "+r"(address));
    return address;
}

/* The thread's level in the domain, with room reserved for an edge; NULL when it takes more. */
KT_INLINE struct kt_marker_level *kt_marker_reserve_edge(struct kt_producer *producer,
                                                         size_t domain, size_t size, bool ends)
{
    struct kt_marker_level *levels = kt_marker_free_levels;
    if (KT_UNLIKELY(!levels || !kt_try_reserve(producer, size)))
        return NULL;
    /* From here on, a signal handler touches nothing but `pending`. */
    struct kt_marker_level *level = kt_marker_opaque(&levels[domain]);
    if (KT_LIKELY(!atomic_load_explicit(&level->pending, memory_order_relaxed) &&
                  (ends ? level->depth > level->watch : level->depth < KT_MARKER_MOST_DEPTH)))
        return level;
    atomic_store_explicit(&producer->busy, false, memory_order_release);
    return NULL;
}

/* It writes whole words, since stores are what a record costs. */
KT_INLINE void kt_marker_commit_edge(struct kt_producer *producer, size_t size,
                                     const struct kt_marker_domain *domain, uint64_t name,
                                     unsigned flags)
{
    uint64_t words[] = {
        (KT_RECORD_EDGE | flags << 8 | size << 16) |
            ((uint64_t)producer->tid << 32 | kt_marker_flags(domain) << 8),
        atomic_load_explicit(&domain->name, memory_order_relaxed) | name << 32,
    };
    struct kt_edge_record *edge = (void *)producer->next;
    memcpy(&edge->head, &words[0], sizeof *words);
    memcpy((char *)edge + offsetof(struct kt_edge_record, domain), &words[1], sizeof *words);
    edge->time = kt_cycles();
    kt_commit_up_to(producer, (uint8_t *)edge + size);
}

/* -1 when it takes more. `text` is NULL when the name is registered. */
KT_INLINE int kt_marker_try_push(size_t domain, uint64_t name, const char *text, size_t length)
{
    const struct kt_marker_domain *known = kt_marker_opaque(&kt_marker_domains[domain]);
    if (KT_UNLIKELY(!atomic_load_explicit(&known->fast, memory_order_relaxed)))
        return -1;
    struct kt_producer *producer = kt_thread_producer;
    size_t size = sizeof(struct kt_edge_record) + (text ? kt_align8(length + 1) : 0);
    struct kt_marker_level *level = kt_marker_reserve_edge(producer, domain, size, false);
    if (KT_UNLIKELY(!level))
        return -1;
    kt_claim_line(producer->next + KT_MARKER_PREFETCH_BYTES);
    if (text) {
        memset(producer->next + size - 8, 0, 8);
        memcpy(producer->next + sizeof(struct kt_edge_record), text, length);
    }
    uint32_t depth = level->depth++;
    kt_marker_commit_edge(producer, size, known, name, 0);
    return (int)(depth & INT32_MAX);
}

KT_COLD int kt_marker_push_slowly(uint32_t domain, uint32_t name, const char *text);

KT_INLINE int kt_marker_push_name(uint32_t domain, uint32_t name)
{
    int level = KT_LIKELY(name) ? kt_marker_try_push(domain, name, NULL, 0) : -1;
    return KT_LIKELY(level >= 0) ? level : kt_marker_push_slowly(domain, name, NULL);
}

KT_INLINE int kt_marker_push_text(uint32_t domain, const char *text)
{
    size_t length = KT_LIKELY(text) ? strlen(text) : SIZE_MAX;
    int level =
        KT_LIKELY(length <= KT_MARKER_MOST_TEXT) ? kt_marker_try_push(domain, 0, text, length) : -1;
    return KT_LIKELY(level >= 0) ? level : kt_marker_push_slowly(domain, 0, text);
}

KT_INLINE int kt_marker_pop(size_t domain)
{
    struct kt_producer *producer = kt_thread_producer;
    size_t size = sizeof(struct kt_edge_record);
    struct kt_marker_level *level = kt_marker_reserve_edge(producer, domain, size, true);
    if (KT_UNLIKELY(!level))
        return kt_marker_pop_slowly((uint32_t)domain);
    uint32_t depth = --level->depth;
    kt_marker_commit_edge(producer, size, kt_marker_opaque(&kt_marker_domains[domain]), 0,
                          KT_MARKER_ENDS);
    return (int)(depth & INT32_MAX);
}

#endif
