/* CUPTI keeps a buffer for as long as one of its records is unfinished, which on a busy device is
 * always. The memory is ours, so after each flush we read the finished records where they are. */
#include "sources/cuda/buffers.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "sources/cuda/causes.h"
#include "sources/cuda/decode.h"
#include "sources/cuda/migrations.h"
#include "sources/cuda/stamps.h"

enum {
    RECORD_BYTES = 1 << 20,
    /* Walking a buffer that is nearly full must not read past it. */
    GUARD_BYTES = 4096,
    MOST_SPARES = 8,
    MANY_LENT = 24,
    MOST_SET_ASIDE = 64,
};

struct buffer {
    uint8_t records[RECORD_BYTES], guard[GUARD_BYTES];
    uint8_t taken[RECORD_BYTES / 64]; /* a bit for each eight bytes: the record there is decoded */
    struct buffer *next;
};

/* Held while decoding, so that no lent buffer is recycled meanwhile. Taken before `list_lock`. */
static pthread_mutex_t decode_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer *lent, *spares;
static size_t spare_count;
static atomic_size_t lent_count;
static atomic_uint forcing;
static uint64_t oldest_unfinished = UINT64_MAX; /* the flush thread's */

static struct kt_tally dropped = {"records", "CUPTI dropped them"};

static void CUPTIAPI lend(uint8_t **records, size_t *size, size_t *most_records)
{
    int saved = errno;
    /* If decoding has fallen behind, the launching thread waits its turn. */
    if (lent_count >= MANY_LENT) {
        uint64_t start = kt_ticks();
        struct timespec deadline = kt_deadline_after(KT_SECOND);
        if (pthread_mutex_clocklock(&decode_lock, CLOCK_MONOTONIC, &deadline) == 0)
            pthread_mutex_unlock(&decode_lock);
        kt_overhead_note(KT_OVERHEAD_TRACER_STALL, start);
    }
    pthread_mutex_lock(&list_lock);
    struct buffer *buffer = spares;
    if (buffer) {
        spares = buffer->next;
        spare_count--;
    } else {
        buffer =
            mmap(NULL, sizeof *buffer, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    bool has_one = buffer != MAP_FAILED;
    if (has_one) {
        buffer->next = lent;
        lent = buffer;
        lent_count++;
    }
    pthread_mutex_unlock(&list_lock);
    *records = has_one ? buffer->records : NULL;
    *size = has_one ? RECORD_BYTES : 0;
    *most_records = 0;
    errno = saved;
}

static CUpti_Activity *next_record(struct buffer *buffer, size_t size, CUpti_Activity *record)
{
    bool found =
        kt_cupti.cuptiActivityGetNextRecord(buffer->records, size, &record) == CUPTI_SUCCESS;
    return found && record->kind != CUPTI_ACTIVITY_KIND_INVALID ? record : NULL;
}

static void decode_buffer(struct buffer *buffer, size_t size, enum kt_decode_mode mode)
{
    CUpti_Activity *next = next_record(buffer, size, NULL);
    for (CUpti_Activity *record = next; record; record = next) {
        next = next_record(buffer, size, record);
        size_t word = (size_t)((uint8_t *)record - buffer->records) / 8;
        uint8_t bit = (uint8_t)(1U << word % 8);
        /* The last record may be half written. Device work shows by its times that it is not. */
        bool in_doubt = !next && mode == KT_DECODE_FINISHED && !kt_decode_is_device_work(record);
        if (!(buffer->taken[word / 8] & bit) && !in_doubt && kt_decode(record, mode))
            buffer->taken[word / 8] |= bit;
    }
}

/* False when the buffer is not one of ours. */
static bool take_back(const struct buffer *buffer)
{
    pthread_mutex_lock(&list_lock);
    struct buffer **link = &lent;
    while (*link && *link != buffer)
        link = &(*link)->next;
    bool found = *link;
    if (found) {
        *link = buffer->next;
        lent_count--;
    }
    pthread_mutex_unlock(&list_lock);
    return found;
}

static void recycle(struct buffer *buffer, size_t used)
{
    memset(buffer->records, 0, KT_MIN(used + GUARD_BYTES, (size_t)RECORD_BYTES));
    memset(buffer->taken, 0, sizeof buffer->taken);
    pthread_mutex_lock(&list_lock);
    bool kept = spare_count < MOST_SPARES;
    if (kept) {
        buffer->next = spares;
        spares = buffer;
        spare_count++;
    }
    pthread_mutex_unlock(&list_lock);
    if (!kept)
        munmap(buffer, sizeof *buffer);
}

/* After a forced flush, CUPTI may yet write the times of what was unfinished, so it is not reused
 * for a while. */
static void set_aside(struct buffer *buffer)
{
    static struct buffer *aside[MOST_SET_ASIDE];
    static size_t count;
    madvise(buffer, sizeof *buffer, MADV_DONTNEED);
    pthread_mutex_lock(&list_lock);
    struct buffer *oldest = aside[count % MOST_SET_ASIDE];
    aside[count++ % MOST_SET_ASIDE] = buffer;
    pthread_mutex_unlock(&list_lock);
    if (oldest)
        recycle(oldest, RECORD_BYTES);
}

static void CUPTIAPI receive(CUcontext context, uint32_t stream, uint8_t *records, size_t size,
                             size_t used)
{
    int saved = errno;
    struct buffer *buffer = (struct buffer *)records;
    bool forced = forcing;
    pthread_mutex_lock(&decode_lock);
    bool ours = take_back(buffer);
    if (ours && used) {
        kt_decode_begin();
        decode_buffer(buffer, used, forced ? KT_DECODE_LAST : KT_DECODE_DELIVERED);
        kt_decode_end();
    }
    pthread_mutex_unlock(&decode_lock);
    if (ours && !forced)
        recycle(buffer, used);
    else if (ours)
        set_aside(buffer);
    errno = saved;
}

kt_status kt_buffers_register(void)
{
    uint8_t yes = 1;
    size_t size = sizeof yes;
    kt_cupti.cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &yes);
    return kt_cupti_check(kt_cupti.cuptiActivityRegisterCallbacks(lend, receive),
                          "cuptiActivityRegisterCallbacks");
}

/* Returns how many launches before `position` have no record yet, when the process is ending. */
static uint64_t read_lent(bool ending, uint64_t position)
{
    pthread_mutex_lock(&decode_lock);
    pthread_mutex_lock(&list_lock);
    struct buffer *first = lent; /* new ones go in front, and none leaves while we decode */
    pthread_mutex_unlock(&list_lock);
    kt_decode_begin();
    for (struct buffer *buffer = first; buffer; buffer = buffer->next)
        decode_buffer(buffer, RECORD_BYTES, ending ? KT_DECODE_ANNOUNCE_ALL : KT_DECODE_FINISHED);
    kt_decode_end();
    oldest_unfinished = kt_decode_take_oldest();
    uint64_t unreported = ending ? kt_causes_unreported(position) : 0;
    pthread_mutex_unlock(&decode_lock);
    return unreported;
}

static void write_off(uint64_t position)
{
    pthread_mutex_lock(&decode_lock);
    kt_causes_write_off(position);
    pthread_mutex_unlock(&decode_lock);
    kt_cuda_stamps_give_up();
}

void kt_buffers_force(void)
{
    forcing++;
    kt_cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    forcing--;
}

void kt_buffers_flush(bool ending)
{
    uint64_t position = kt_causes_position();
    kt_cupti.cuptiActivityFlushAll(0);
    /* Nothing tells whether CUPTI still holds migrations. */
    if (read_lent(ending, position) || (ending && kt_cuda_migrations_are_on()))
        kt_buffers_force();
    size_t count = 0;
    if (kt_cupti.cuptiActivityGetNumDroppedRecords(NULL, 0, &count) == CUPTI_SUCCESS && count)
        kt_tally_add(&dropped, count);
    if (ending)
        write_off(position);
}

uint64_t kt_buffers_oldest_unfinished(void)
{
    return oldest_unfinished;
}

void kt_buffers_write_off(void)
{
    write_off(kt_causes_position());
}

void kt_buffers_forked(void)
{
    decode_lock = list_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    lent = spares = NULL;
    lent_count = spare_count = 0;
}
