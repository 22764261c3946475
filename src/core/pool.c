#include "core/pool.h"

#include <linux/membarrier.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/futex.h"

enum {
    CHUNKS_PER_RING = 4 /* waking the drain thread costs a producer a system call */
};

struct kt_chunk_state {
    struct kt_chunk *chunk;
    struct kt_producer *owner; /* NULL once closed */
    const void *writer;        /* its owner, even then */
    uint32_t collected;
};

_Atomic uint32_t kt_pool_bell;

static struct pool {
    /* Guards the rest, and each producer's place in its chunk. Nothing is locked under it. */
    pthread_mutex_t lock;
    struct kt_chunk_state states[KT_MOST_CHUNKS];
    struct kt_chunk_state *free[KT_MOST_CHUNKS], *taken[KT_MOST_CHUNKS]; /* oldest first */
    size_t count, free_count, taken_count, closed, waiters;
    uint64_t generation;
    bool shut, has_membarrier;
    _Atomic uint32_t releases;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void close_chunk(struct kt_producer *producer)
{
    atomic_store_explicit(&producer->limit, NULL, memory_order_relaxed);
    if (!producer->chunk)
        return;
    producer->chunk->owner = NULL;
    producer->chunk = NULL;
    pool.closed++;
}

static void take_chunk(struct kt_producer *producer)
{
    struct kt_chunk_state *state = pool.taken[pool.taken_count++] = pool.free[--pool.free_count];
    struct kt_chunk *chunk = state->chunk;
    state->writer = state->owner = producer;
    state->collected = 0;
    atomic_store_explicit(&chunk->used, 0, memory_order_relaxed);
    /* Release: whoever sees the new generation does not see the last use's count. */
    atomic_store_explicit(&chunk->generation, ++pool.generation, memory_order_release);
    producer->chunk = state;
    producer->used = &chunk->used;
    producer->first = producer->next = chunk->records;
    atomic_store_explicit(&producer->limit, chunk->records + sizeof chunk->records,
                          memory_order_relaxed);
}

bool kt_pool_exchange(struct kt_producer *producer, bool *waited)
{
    pthread_mutex_lock(&pool.lock);
    close_chunk(producer);
    *waited = false;
    while (!pool.free_count && !pool.shut) {
        uint32_t seen = pool.releases;
        *waited = true;
        pool.waiters++;
        pthread_mutex_unlock(&pool.lock);
        kt_futex_bump(&kt_pool_bell);
        kt_futex_wait(&pool.releases, seen, NULL);
        pthread_mutex_lock(&pool.lock);
        pool.waiters--;
    }
    bool open = !pool.shut;
    if (open)
        take_chunk(producer);
    bool ring = pool.generation % CHUNKS_PER_RING == 0;
    pthread_mutex_unlock(&pool.lock);
    if (ring)
        kt_futex_bump(&kt_pool_bell);
    return open;
}

void kt_pool_return(struct kt_producer *producer)
{
    pthread_mutex_lock(&pool.lock);
    close_chunk(producer);
    pthread_mutex_unlock(&pool.lock);
}

void kt_pool_provide(struct kt_chunk *memory, size_t count)
{
    pthread_mutex_lock(&pool.lock);
    for (size_t i = count; i-- > pool.count;) {
        pool.states[i].chunk = &memory[i];
        pool.free[pool.free_count++] = &pool.states[i];
    }
    pool.count = count;
    pthread_mutex_unlock(&pool.lock);
    kt_futex_bump(&pool.releases);
}

struct kt_pool_load kt_pool_load(void)
{
    pthread_mutex_lock(&pool.lock);
    struct kt_pool_load load = {pool.count, pool.free_count, pool.closed,
                                pool.waiters && !pool.free_count};
    pthread_mutex_unlock(&pool.lock);
    return load;
}

/* Afterwards each other thread either sees our stores, or we see that it is busy. */
static void fence_all_threads(void)
{
    /* Registering takes milliseconds, so it waits until a reclaim needs it. */
    if (!pool.has_membarrier)
        pool.has_membarrier =
            syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
    if (pool.has_membarrier && syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0)
        return;
    /* No processor keeps a store to itself for this long. */
    atomic_thread_fence(memory_order_seq_cst);
    usleep(2000);
}

void kt_pool_reclaim(void)
{
    pthread_mutex_lock(&pool.lock);
    for (size_t i = 0; i < pool.taken_count; i++)
        if (pool.taken[i]->owner)
            atomic_store_explicit(&pool.taken[i]->owner->limit, NULL, memory_order_relaxed);
    fence_all_threads();
    /* A busy thread finishes its record, and closes the chunk itself at its next one. */
    for (size_t i = 0; i < pool.taken_count; i++) {
        struct kt_producer *owner = pool.taken[i]->owner;
        if (owner && !atomic_load_explicit(&owner->busy, memory_order_acquire))
            close_chunk(owner);
    }
    pthread_mutex_unlock(&pool.lock);
}

size_t kt_pool_collect(struct kt_span spans[KT_MOST_CHUNKS])
{
    size_t count = 0;
    pthread_mutex_lock(&pool.lock);
    for (size_t i = 0; i < pool.taken_count; i++) {
        struct kt_chunk_state *state = pool.taken[i];
        uint32_t used = atomic_load_explicit(&state->chunk->used, memory_order_acquire);
        if (used > state->collected)
            spans[count++] = (struct kt_span){state->chunk->records + state->collected,
                                              used - state->collected, state->writer};
        state->collected = used;
    }
    pthread_mutex_unlock(&pool.lock);
    return count;
}

void kt_pool_checkpoint(struct kt_checkpoint *checkpoint, const struct kt_span *untaken,
                        size_t count)
{
    memset(checkpoint, 0, sizeof *checkpoint);
    pthread_mutex_lock(&pool.lock);
    for (size_t i = 0; i < pool.taken_count; i++) {
        const struct kt_chunk_state *state = pool.taken[i];
        checkpoint->generations[state - pool.states] = state->chunk->generation;
        checkpoint->sealed[state - pool.states] = state->collected;
    }
    for (size_t i = 0; i < count; i++) {
        size_t offset = (size_t)(untaken[i].bytes - (const uint8_t *)pool.states->chunk);
        if (untaken[i].size)
            checkpoint->sealed[offset / KT_CHUNK_BYTES] -= (uint32_t)untaken[i].size;
    }
    pthread_mutex_unlock(&pool.lock);
}

void kt_pool_release(void)
{
    pthread_mutex_lock(&pool.lock);
    size_t kept = 0;
    for (size_t i = 0; i < pool.taken_count; i++) {
        struct kt_chunk_state *state = pool.taken[i];
        if (state->owner || state->collected != state->chunk->used) {
            pool.taken[kept++] = state;
            continue;
        }
        state->chunk->generation = 0;
        pool.free[pool.free_count++] = state;
        pool.closed--;
    }
    pool.taken_count = kept;
    pthread_mutex_unlock(&pool.lock);
    kt_futex_bump(&pool.releases);
}

void kt_pool_shut(void)
{
    pthread_mutex_lock(&pool.lock);
    pool.shut = true;
    pthread_mutex_unlock(&pool.lock);
    kt_futex_bump(&pool.releases);
}

void kt_pool_forked(void)
{
    pool = (struct pool){.lock = PTHREAD_MUTEX_INITIALIZER};
}
