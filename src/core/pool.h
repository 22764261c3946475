/* The chunks that threads write into and the drain thread reads. */
#ifndef KT_CORE_POOL_H
#define KT_CORE_POOL_H

#include "core/emit.h"
#include "store/format.h"

enum {
    KT_FIRST_CHUNKS = 16
};

/* Records that the drain thread has not yet seen. */
struct kt_span {
    const uint8_t *bytes;
    size_t size;
    const void *writer; /* the same in all of one thread */
};

struct kt_pool_load {
    size_t chunks, free, closed;
    bool starved; /* a thread is waiting for a chunk */
};

/* Counts up whenever the drain thread has something to do. */
extern KT_HIDDEN _Atomic uint32_t kt_pool_bell;

/* For producers, with `busy` set. */

/* Closes the producer's chunk and gives it a new one, waiting if need be. `waited` says that it
 * did. False when the pool has shut. */
bool kt_pool_exchange(struct kt_producer *producer, bool *waited);
void kt_pool_return(struct kt_producer *producer);

/* For the drain thread. */

/* `memory` has address space for KT_MOST_CHUNKS, of which `count` may be used from now on. */
void kt_pool_provide(struct kt_chunk *memory, size_t count);
struct kt_pool_load kt_pool_load(void);
/* Takes back the chunk of every thread that is not inside a record. */
void kt_pool_reclaim(void);
/* Lists what is new, in each thread's order. */
size_t kt_pool_collect(struct kt_span spans[KT_MOST_CHUNKS]);
/* Says how much of each chunk has been collected, less these spans of the last collection. */
void kt_pool_checkpoint(struct kt_checkpoint *checkpoint, const struct kt_span *untaken,
                        size_t count);
/* Frees the closed chunks that have been collected whole. */
void kt_pool_release(void);
void kt_pool_shut(void);

void kt_pool_forked(void);

#endif
