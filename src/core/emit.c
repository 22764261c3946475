/* The rare cases of the hot path: a thread's first record, a full chunk, and a thread's end. */
#include "core/emit.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/text.h"
#include "core/internal.h"
#include "core/pool.h"
#include "core/slow_ranges.h"

enum {
    PRODUCER_PAGE_BYTES = 16 << 10
};

KT_THREAD_LOCAL struct kt_producer *kt_thread_producer;
static KT_THREAD_LOCAL bool attaching, listed;

/* Producers are never unmapped, so the pool may look at one whose thread is long gone. */
static pthread_mutex_t spare_lock = PTHREAD_MUTEX_INITIALIZER; /* nothing is locked under it */
static struct kt_producer *spares;
static pthread_key_t exit_key;

static struct kt_tally interrupted = {"records", "made by a signal handler inside another record"};
static struct kt_tally unattached = {"records", "no memory for a new thread's buffer"};

static struct kt_producer *take_producer(void)
{
    pthread_mutex_lock(&spare_lock);
    if (!spares) {
        struct kt_producer *page = mmap(NULL, PRODUCER_PAGE_BYTES, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (page != MAP_FAILED) {
            /* A child made without fork handlers then cannot write into its parent's chunks. */
            madvise(page, PRODUCER_PAGE_BYTES, MADV_WIPEONFORK);
            for (size_t i = 1; i < PRODUCER_PAGE_BYTES / sizeof *page; i++)
                page[i - 1].next_free = &page[i];
            spares = page;
        }
    }
    struct kt_producer *producer = spares;
    if (producer)
        spares = producer->next_free;
    pthread_mutex_unlock(&spare_lock);
    return producer;
}

static void thread_ends(void *unused)
{
    struct kt_producer *producer = kt_thread_producer;
    if (!producer)
        return;
    attaching = true;
    atomic_signal_fence(memory_order_seq_cst);
    kt_thread_producer = NULL;
    kt_pool_return(producer);
    pthread_mutex_lock(&spare_lock);
    producer->next_free = spares;
    spares = producer;
    pthread_mutex_unlock(&spare_lock);
    attaching = false;
}

static void list_thread(void)
{
    char name[17] = "";
    listed = true;
    prctl(PR_GET_NAME, name);
    struct kt_thread_record record = {{KT_RECORD_THREAD, 0, sizeof record, kt_tid()}, kt_ticks()};
    kt_emit_with_text(&record.head, name, strlen(name));
}

static struct kt_producer *attach_thread(void)
{
    if (attaching || !kt_core_start())
        return NULL;
    /* Starting the pipeline makes records of its own. */
    if (kt_thread_producer)
        return kt_thread_producer;
    attaching = true;
    atomic_signal_fence(memory_order_seq_cst);
    struct kt_producer *producer = take_producer();
    if (producer) {
        producer->tid = (uint32_t)gettid();
        producer->busy = false;
        pthread_setspecific(exit_key, producer);
        kt_thread_producer = producer;
    }
    attaching = false;
    if (producer && !listed)
        list_thread();
    return producer;
}

static void note_stall(struct kt_producer *producer, uint64_t start)
{
    struct kt_overhead_record *record = (void *)producer->next;
    *record = (struct kt_overhead_record){kt_head(KT_RECORD_OVERHEAD, 0, sizeof *record), start,
                                          kt_ticks(), 0, KT_OVERHEAD_TRACER_STALL};
    producer->next += sizeof *record;
    kt_slow_ranges_excuse(producer->tid, start, record->end);
}

static void *reserve(size_t size)
{
    if (kt_thread_producer && !kt_thread_producer->tid)
        kt_core_forked();
    struct kt_producer *producer = kt_thread_producer ? kt_thread_producer : attach_thread();
    if (!producer) {
        if (kt_core_is_traced())
            kt_tally_add(attaching || !kt_core_is_running() ? &interrupted : &unattached, 1);
        return NULL;
    }
    if (atomic_load_explicit(&producer->busy, memory_order_relaxed)) {
        kt_tally_add(&interrupted, 1);
        return NULL;
    }
    atomic_store_explicit(&producer->busy, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    uintptr_t limit = (uintptr_t)atomic_load_explicit(&producer->limit, memory_order_relaxed);
    if ((uintptr_t)producer->next + size <= limit)
        return producer->next;
    bool waited;
    uint64_t start = kt_ticks();
    if (!kt_pool_exchange(producer, &waited)) {
        atomic_store_explicit(&producer->busy, false, memory_order_release);
        return NULL;
    }
    if (waited && kt_wants(KT_RECORD_OVERHEAD))
        note_stall(producer, start);
    return producer->next;
}

void *kt_reserve_slowly(size_t size)
{
    int saved = errno;
    void *room = reserve(size);
    errno = saved;
    return room;
}

uint32_t kt_tid_slowly(void)
{
    int saved = errno;
    const struct kt_producer *producer = attach_thread();
    errno = saved;
    return producer ? producer->tid : (uint32_t)gettid();
}

void kt_emit(const struct kt_record *record)
{
    void *room = kt_reserve(record->size);
    if (!room)
        return;
    memcpy(room, record, record->size);
    kt_commit(record->size);
}

void kt_emit_with_text(const struct kt_record *record, const char *text, size_t length)
{
    length = kt_utf8_prefix(text, length, KT_RECORD_MOST_BYTES - record->size - 1U);
    size_t size = record->size + kt_align8(length + 1);
    uint8_t *room = kt_reserve(size);
    if (!room)
        return;
    memset(room + size - 8, 0, 8);
    memcpy(mempcpy(room, record, record->size), text, length);
    ((struct kt_record *)room)->size = (uint16_t)size;
    kt_commit(size);
}

void kt_producers_init(void)
{
    pthread_key_create(&exit_key, thread_ends);
}

void kt_producers_forked(void)
{
    pthread_mutex_init(&spare_lock, NULL);
    spares = kt_thread_producer = NULL;
    attaching = listed = false;
}

void kt_producer_hide_thread(void)
{
    listed = true;
}
