/* Nested ranges, when a push or a pop takes more than its record. A reader closes the latest range
 * that it saw begin, so an end is written exactly when its beginning was. */
#include "core/marker_private.h"

#include <errno.h>
#include <limits.h>
#include <sys/mman.h>

#include "core/measure_ranges.h"

#define OWED_POP (UINT64_C(1) << 32)

KT_THREAD_LOCAL struct kt_marker_level *kt_marker_free_levels;
static KT_THREAD_LOCAL struct kt_marker_thread *kt_marker_thread;

static pthread_key_t thread_key;
static bool has_key;

static void release_thread(void *thread)
{
    /* Other destructors may still pop: go last, by asking for every round but the final one. */
    if (++((struct kt_marker_thread *)thread)->exit_rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1 &&
        !pthread_setspecific(thread_key, thread))
        return;
    kt_marker_thread = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    kt_marker_free_levels = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    kt_counted_abandon();
    kt_marker_events_abandon(thread);
    munmap(thread, sizeof(struct kt_marker_thread));
}

static void create_key(void)
{
    has_key = !pthread_key_create(&thread_key, release_thread);
}

/* At load too: setting any key but a process's first 32 allocates, which a handler may not. */
__attribute__((constructor)) void kt_marker_stack_init(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
}

/* Mapped, because a handler may not call malloc, and so that unused domains cost no memory. */
static struct kt_marker_thread *this_thread(void)
{
    if (KT_LIKELY(kt_marker_thread))
        return kt_marker_thread;
    int saved = errno;
    kt_marker_attach();
    struct kt_marker_thread *none = NULL;
    struct kt_marker_thread *thread =
        mmap(NULL, sizeof *thread, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (thread == MAP_FAILED)
        kt_marker_fault(KT_FAULT_NO_ROOM);
    else if (!__atomic_compare_exchange_n(&kt_marker_thread, &none, thread, false, __ATOMIC_SEQ_CST,
                                          __ATOMIC_SEQ_CST))
        munmap(thread, sizeof *thread); /* a handler came first */
    else if (has_key)
        pthread_setspecific(thread_key, thread);
    errno = saved;
    return kt_marker_thread;
}

static void enter(struct kt_marker_thread *thread)
{
    atomic_store_explicit(&thread->inside, true, memory_order_relaxed);
    /* In this order, or a handler's own kt_marker_leave could set it again. */
    atomic_signal_fence(memory_order_seq_cst);
    kt_marker_free_levels = NULL;
    atomic_signal_fence(memory_order_seq_cst);
}

void kt_marker_leave(struct kt_marker_thread *thread)
{
    atomic_signal_fence(memory_order_seq_cst);
    atomic_store_explicit(&thread->inside, false, memory_order_relaxed);
    kt_marker_free_levels = kt_ticks_are_cycles ? thread->levels : NULL;
}

static bool is_interrupting(const struct kt_marker_thread *thread)
{
    return thread->inside || kt_is_inside_record();
}

struct kt_marker_thread *kt_marker_enter(bool wanted)
{
    struct kt_marker_thread *thread = this_thread();
    if (thread && !is_interrupting(thread)) {
        enter(thread);
        return thread;
    }
    if (thread && wanted)
        kt_marker_fault(KT_FAULT_INTERRUPTED);
    return NULL;
}

static int64_t open_count(const struct kt_marker_level *level)
{
    uint64_t pending = level->pending;
    return (int64_t)level->depth + (uint32_t)pending - (int64_t)(pending >> 32);
}

/* The domain's latest note, or NULL. */
static struct kt_marker_note *last_note(struct kt_marker_thread *thread, uint32_t domain)
{
    for (uint32_t i = thread->note_count; i-- > 0;)
        if (thread->notes[i].domain == domain)
            return &thread->notes[i];
    return NULL;
}

static void set_watch(struct kt_marker_thread *thread, uint32_t domain)
{
    const struct kt_marker_note *note = last_note(thread, domain);
    thread->levels[domain].watch = KT_MAX(note ? note->depth : 0, thread->inherited[domain]);
    if (kt_counted_top)
        thread->levels[domain].watch = thread->levels[domain].depth;
}

/* Opens `count` ranges that need a note; the caller has seen room for it. */
static void open_noted(struct kt_marker_thread *thread, uint32_t domain, uint32_t count,
                       bool recorded, enum kt_range_choice choice)
{
    struct kt_marker_level *level = &thread->levels[domain];
    level->watch = level->depth += count;
    thread->notes[thread->note_count++] =
        (struct kt_marker_note){level->depth, count, (uint16_t)domain, recorded, (uint8_t)choice};
}

static void close_range(struct kt_marker_thread *thread, uint32_t domain)
{
    struct kt_marker_level *level = &thread->levels[domain];
    struct kt_marker_note *note = last_note(thread, domain);
    struct kt_marker_note closed = {.recorded = true};
    if (note && note->depth == level->depth) {
        closed = *note;
        note->depth--;
        if (!--note->count) {
            size_t after = (size_t)(&thread->notes[--thread->note_count] - note);
            memmove(note, note + 1, after * sizeof *note);
        }
    }
    uint32_t ticket = kt_counted_top ? kt_counted_pop(domain, level->depth) : 0;
    if (--level->depth < thread->inherited[domain]) {
        thread->inherited[domain] = level->depth;
        closed.recorded = false;
    }
    set_watch(thread, domain);
    if (ticket)
        kt_counted_end(&(struct kt_counted_edge){KT_RECORD_EDGE, domain}, ticket);
    else if (closed.recorded)
        kt_marker_write(KT_RECORD_EDGE, domain, 0, NULL, 0);
    if (closed.choice != KT_RANGE_OTHER) {
        thread->in_match = false;
        kt_selection_end(closed.choice);
    }
}

static void pay_owed_pops(struct kt_marker_thread *thread, uint32_t domain)
{
    struct kt_marker_level *level = &thread->levels[domain];
    while (level->pending >= OWED_POP) {
        level->pending -= OWED_POP;
        if (level->depth)
            close_range(thread, domain);
    }
}

static void open_range(struct kt_marker_thread *thread, uint32_t domain,
                       const struct kt_marker *marker, bool wanted)
{
    struct kt_marker_level *level = &thread->levels[domain];
    pay_owed_pops(thread, domain);
    if (thread->note_count + 2 > KT_MARKER_MOST_NOTES) {
        kt_marker_fault(KT_FAULT_NO_ROOM);
        level->pending++;
        return;
    }
    if (wanted && level->depth >= KT_MARKER_MOST_DEPTH) {
        kt_marker_fault(KT_FAULT_TOO_DEEP);
        wanted = false;
    }
    enum kt_range_choice choice = thread->in_match ? KT_RANGE_OTHER : kt_marker_choose(marker);
    if ((wanted || choice != KT_RANGE_OTHER) && (uint32_t)level->pending) {
        uint32_t missed = (uint32_t)atomic_fetch_and(&level->pending, ~(OWED_POP - 1));
        if (missed)
            open_noted(thread, domain, missed, false, KT_RANGE_OTHER);
    }
    uint32_t ticket = 0;
    bool recorded =
        wanted &&
        kt_counted_begin(&(struct kt_counted_edge){KT_RECORD_EDGE, domain, 0, marker}, &ticket);
    if (ticket) {
        level->watch = level->depth + 1;
        kt_counted_push(ticket, domain, level->watch);
    }
    if (!recorded && choice == KT_RANGE_OTHER) {
        level->pending++;
        return;
    }
    if (choice == KT_RANGE_OTHER) {
        level->depth++;
        return;
    }
    thread->in_match = true;
    open_noted(thread, domain, 1, recorded, choice);
}

int kt_marker_push(uint32_t domain, const struct kt_marker *marker)
{
    bool wanted = kt_marker_domain_is_on(domain);
    struct kt_marker_thread *thread = this_thread();
    if (!thread)
        return -1;
    struct kt_marker_level *level = &thread->levels[domain];
    int64_t depth = open_count(level);
    if (is_interrupting(thread)) {
        level->pending++;
        if (wanted)
            kt_marker_fault(KT_FAULT_INTERRUPTED);
    } else {
        enter(thread);
        open_range(thread, domain, marker, wanted);
        kt_marker_leave(thread);
    }
    return (int)(depth & INT32_MAX);
}

int kt_marker_push_slowly(uint32_t domain, uint32_t name, const char *text)
{
    return kt_marker_push(domain, &(struct kt_marker){.name = name, .text = text});
}

static bool forget_missed_push(struct kt_marker_level *level)
{
    for (uint64_t pending = level->pending; (uint32_t)pending;)
        if (atomic_compare_exchange_weak(&level->pending, &pending, pending - 1))
            return true;
    return false;
}

int kt_marker_pop_slowly(uint32_t domain)
{
    struct kt_marker_thread *thread = this_thread();
    if (!thread)
        return -1;
    struct kt_marker_level *level = &thread->levels[domain];
    int64_t depth = open_count(level) - 1;
    if (depth < 0) {
        if (kt_marker_domain_is_on(domain))
            kt_marker_fault(KT_FAULT_STRAY_POP);
        return -1;
    }
    if (forget_missed_push(level))
        return (int)(depth & INT32_MAX);
    if (is_interrupting(thread)) {
        level->pending += OWED_POP;
        kt_marker_fault(KT_FAULT_INTERRUPTED);
    } else {
        enter(thread);
        pay_owed_pops(thread, domain);
        if (level->depth)
            close_range(thread, domain);
        kt_marker_leave(thread);
    }
    return (int)(depth & INT32_MAX);
}

/* The open ranges are in the parent's stream, which will have their ends too. */
void kt_marker_stack_forked(void)
{
    struct kt_marker_thread *thread = kt_marker_thread;
    kt_counted_abandon();
    kt_marker_events_abandon(thread);
    for (uint32_t domain = 0; thread && domain < KT_MARKER_DOMAINS; domain++)
        if (thread->levels[domain].depth)
            thread->levels[domain].watch = thread->inherited[domain] = thread->levels[domain].depth;
}
