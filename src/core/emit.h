/* The hot path: a record is a few stores into the calling thread's own chunk. */
#ifndef KT_CORE_EMIT_H
#define KT_CORE_EMIT_H

#include <stdatomic.h>

#include "base/clock.h"
#include "schema/schema.h"

/* A thread's place in its chunk. It has a cache line to itself. */
struct kt_producer {
    _Alignas(64) uint8_t *next;
    /* The pool zeroes this to take the chunk back, and then waits for `busy` to clear. */
    _Atomic(uint8_t *) limit;
    _Atomic uint32_t *used; /* the chunk's count */
    uint8_t *first;
    uint32_t tid;
    atomic_bool busy; /* inside a record; also stops a signal handler from starting another */
    struct kt_chunk_state *chunk;
    struct kt_producer *next_free;
};

extern KT_HIDDEN KT_THREAD_LOCAL struct kt_producer *kt_thread_producer;

/* A KT_KIND_BIT for each kind that a session wants now; device work and calls go while paused. */
extern KT_HIDDEN _Atomic uint64_t kt_wanted_kinds;

KT_INLINE bool kt_wants(enum kt_record_kind kind)
{
    return atomic_load_explicit(&kt_wanted_kinds, memory_order_relaxed) & KT_KIND_BIT(kind);
}

KT_COLD void *kt_reserve_slowly(size_t size);

/* Whether this is a signal handler that has interrupted a record. */
KT_INLINE bool kt_is_inside_record(void)
{
    struct kt_producer *producer = kt_thread_producer;
    return producer && atomic_load_explicit(&producer->busy, memory_order_relaxed);
}

/* As kt_reserve, for the thread's own producer, but false whenever that would take a call. The room
 * is at its `next`. */
KT_INLINE bool kt_try_reserve(struct kt_producer *producer, size_t size)
{
    if (KT_UNLIKELY(!producer || atomic_load_explicit(&producer->busy, memory_order_relaxed)))
        return false;
    atomic_store_explicit(&producer->busy, true, memory_order_relaxed);
    /* The pool's membarrier makes this a full fence when it has to be one. */
    atomic_signal_fence(memory_order_seq_cst);
    uintptr_t limit = (uintptr_t)atomic_load_explicit(&producer->limit, memory_order_relaxed);
    if (KT_LIKELY((uintptr_t)producer->next + size <= limit))
        return true;
    atomic_store_explicit(&producer->busy, false, memory_order_release);
    return false;
}

/* Room for a record of `size` bytes (a multiple of 8, at most KT_RECORD_MOST_BYTES), to be filled
 * whole and passed to kt_commit with nothing recorded in between. It may wait for a free chunk, and
 * keeps errno. NULL means that nothing runs, or that the record was dropped and counted. */
KT_INLINE void *kt_reserve(size_t size)
{
    struct kt_producer *producer = kt_thread_producer;
    return KT_LIKELY(kt_try_reserve(producer, size)) ? producer->next : kt_reserve_slowly(size);
}

KT_INLINE void kt_commit_up_to(struct kt_producer *producer, uint8_t *next)
{
    producer->next = next;
    /* Release: a reader that sees the new count also sees the record. */
    atomic_store_explicit(producer->used, (uint32_t)(next - producer->first), memory_order_release);
    atomic_store_explicit(&producer->busy, false, memory_order_release);
}

KT_INLINE void kt_commit(size_t size)
{
    struct kt_producer *producer = kt_thread_producer;
    kt_commit_up_to(producer, producer->next + size);
}

/* A head for the calling thread. Only between kt_reserve and kt_commit. */
KT_INLINE struct kt_record kt_head(enum kt_record_kind kind, unsigned flags, size_t size)
{
    return (struct kt_record){(uint8_t)kind, (uint8_t)flags, (uint16_t)size,
                              kt_thread_producer->tid};
}

/* Copies a finished record, head and all. */
void kt_emit(const struct kt_record *record);

/* Copies the first `head.size` bytes of a record, and `length` bytes of text after them. Text that
 * does not fit a record is cut. */
void kt_emit_with_text(const struct kt_record *record, const char *text, size_t length);

KT_COLD uint32_t kt_tid_slowly(void);

/* The calling thread's id. The first call also lists the thread in the trace. */
KT_INLINE uint32_t kt_tid(void)
{
    return KT_LIKELY(kt_thread_producer) ? kt_thread_producer->tid : kt_tid_slowly();
}

/* Fetches a place for later records, which was last in the drain thread's cache. For plain x86-64,
 * the builtin would fetch it only for reading, and the store would still wait for that core. */
KT_INLINE void kt_claim_line(const void *place)
{
#if defined(__x86_64__)
    __asm__("prefetchw %a0" : : "p"(place));
#else
    __builtin_prefetch(place, 1);
#endif
}

#endif
