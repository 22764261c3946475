#include "analysis/host_walk.h"

#include <string.h>

#include "analysis/distribution.h"
#include "base/arena.h"
#include "base/map.h"
#include "schema/schema.h"

#define SYNC_REACH_NS (100 * KT_MICROSECOND)
#define SHORT_GAP_NS (30 * KT_MICROSECOND)
#define SLOW_LAUNCH_NS KT_MILLISECOND

enum {
    SLOW_LAUNCH_FACTOR = 10,
    USUAL_LAUNCHES = KT_EXACT_VALUES,
    OLDER = 2, /* the user words that link a thread's open ranges */
    NEWER = 3
};

struct thread {
    int64_t inside_until[KT_IDLE_TRANSFER + 1]; /* by cause */
    int64_t any_until;                          /* the latest of those */
    int64_t wait_until;                         /* INT64_MAX for a wait that never returned */
    struct kt_interval launch;                  /* its latest */
    const struct kt_open_range *newest;
};

struct open_gap {
    struct kt_gap gap;
    const struct thread *thread;
    int64_t done_ns;
    struct kt_interval sync;
};

struct kt_host_walk {
    const struct kt_trace *trace;
    const struct kt_idle_visitor *visitor;
    size_t worker;
    int64_t process_id, last_ns;
    kt_status status;
    struct kt_scan *scan, *paging_scan;
    const struct kt_row *next, *next_paging;
    int64_t next_ns, paging_until;
    int64_t slow_launch_ns; /* 0 until it is needed */
    const char *kinds[KT_CALL_OTHER], *libraries[3];
    struct kt_map threads;
    struct kt_arena arena;
    struct thread *main, *latest;
    int64_t latest_tid;
    KT_VECTOR(struct open_gap) gaps;
};

static void note(struct kt_host_walk *walk, kt_status status)
{
    if (KT_UNLIKELY(status != KT_OK) && walk->status == KT_OK)
        walk->status = status;
}

/* After a failure, some other thread. */
static struct thread *look_up_thread(struct kt_host_walk *walk, int64_t tid)
{
    struct thread *thread = (void *)(uintptr_t)kt_map_get(&walk->threads, (uint64_t)tid);
    if (!thread && (!(thread = kt_arena_alloc(&walk->arena, sizeof *thread)) ||
                    !kt_map_put(&walk->threads, (uint64_t)tid, (uintptr_t)thread))) {
        note(walk, kt_fail_memory());
        return walk->main;
    }
    walk->latest_tid = tid;
    return walk->latest = thread;
}

KT_INLINE struct thread *find_thread(struct kt_host_walk *walk, int64_t tid)
{
    return KT_LIKELY(tid == walk->latest_tid) ? walk->latest : look_up_thread(walk, tid);
}

/* Causes */

/* The median of the process's first launch calls. A single one says nothing of what is usual. */
static KT_COLD int64_t usual_launch_ns(struct kt_host_walk *walk)
{
    struct kt_scan_options options = {KT_TABLE_BIT(KT_TABLE_API_CALLS), KT_ORDER_SUBMITTED, 0,
                                      &walk->process_id, 1};
    struct kt_scan *scan;
    struct kt_distribution launches = {0};
    note(walk, kt_scan_open(walk->trace, &options, &scan));
    for (const struct kt_row *row;
         walk->status == KT_OK && launches.count < USUAL_LAUNCHES && (row = kt_scan_next(scan));)
        if (((const struct kt_call_row *)row)->kind == walk->kinds[KT_CALL_LAUNCH] &&
            row->duration_ns >= 0 && !kt_distribution_add(&launches, row->duration_ns))
            note(walk, kt_fail_memory());
    note(walk, kt_scan_close(scan));
    int64_t usual = launches.count > 2 ? kt_distribution_percentile(&launches, 50) : 0;
    kt_distribution_free(&launches);
    return usual;
}

static bool is_slow_launch(struct kt_host_walk *walk, int64_t ns)
{
    if (ns < SLOW_LAUNCH_NS)
        return false;
    if (!walk->slow_launch_ns) {
        int64_t usual = KT_MIN(usual_launch_ns(walk), INT64_MAX / SLOW_LAUNCH_FACTOR);
        walk->slow_launch_ns = KT_MAX(SLOW_LAUNCH_FACTOR * usual, SLOW_LAUNCH_NS);
    }
    return ns >= walk->slow_launch_ns;
}

/* Whether `until` is still to come. If so, the piece ends there at the latest. */
static bool lasts(struct kt_interval *piece, int64_t until)
{
    if (until <= piece->start_ns)
        return false;
    piece->end_ns = KT_MIN(piece->end_ns, until);
    return true;
}

/* Some runtimes compile inside the call, and others between it and the kernel's start. */
static bool is_compiling(struct kt_host_walk *walk, const struct open_gap *open,
                         struct kt_interval *piece)
{
    const struct kt_gap *gap = &open->gap;
    struct kt_interval call = open->thread->launch;
    if (is_slow_launch(walk, gap->end_ns - KT_MAX(gap->submit_ns, gap->start_ns)))
        return true;
    return call.start_ns == gap->submit_ns && is_slow_launch(walk, call.end_ns - call.start_ns) &&
           lasts(piece, call.end_ns);
}

/* The cause at the piece's start. Ends the piece where that may change. */
static enum kt_idle_cause find_cause(struct kt_host_walk *walk, const struct open_gap *open,
                                     struct kt_interval *piece)
{
    const struct kt_gap *gap = &open->gap;
    const struct thread *thread = open->thread;
    bool has_begun = !lasts(piece, gap->submit_ns);
    if (has_begun && gap->is_first_launch && is_compiling(walk, open, piece))
        return lasts(piece, thread->inside_until[KT_IDLE_TRACER]) ? KT_IDLE_TRACER
                                                                  : KT_IDLE_COMPILE;
    if (thread->any_until > piece->start_ns)
        for (int cause = KT_IDLE_TRACER; cause <= KT_IDLE_TRANSFER; cause++)
            if (lasts(piece, thread->inside_until[cause]))
                return cause;
    if (has_begun)
        return gap->next_copy ? KT_IDLE_TRANSFER : KT_IDLE_LAUNCH;
    if (!lasts(piece, open->sync.start_ns) && lasts(piece, open->sync.end_ns))
        return KT_IDLE_SYNC;
    return gap->end_ns - gap->start_ns < SHORT_GAP_NS ? KT_IDLE_LAUNCH : KT_IDLE_HOST;
}

/* No thread enters anything before `goal`. */
static void visit_until(struct kt_host_walk *walk, struct open_gap *open, int64_t goal)
{
    const struct thread *thread = open->thread;
    struct kt_idle_piece piece = {&open->gap};
    piece.range = thread->newest ? thread->newest : walk->main->newest;
    while (open->done_ns < goal && walk->status == KT_OK) {
        piece.time = (struct kt_interval){open->done_ns, goal};
        piece.cause = find_cause(walk, open, &piece.time);
        piece.in_wait = lasts(&piece.time, thread->wait_until);
        piece.is_paging = lasts(&piece.time, walk->paging_until);
        open->done_ns = piece.time.end_ns;
        note(walk, walk->visitor->visit(walk->visitor->context, walk->worker, &piece));
    }
}

static void visit_gaps(struct kt_host_walk *walk, int64_t goal)
{
    for (size_t i = walk->gaps.count; i--;) {
        struct open_gap *open = &walk->gaps.items[i];
        visit_until(walk, open, KT_MIN(goal, open->gap.end_ns));
        if (open->gap.end_ns <= goal && i != --walk->gaps.count)
            *open = walk->gaps.items[walk->gaps.count];
    }
}

/* What the threads enter and leave */

static int64_t end_of(const struct kt_host_walk *walk, const struct kt_row *row)
{
    return row->end_ns != KT_NULL ? row->end_ns : walk->last_ns;
}

static void enter(struct thread *thread, enum kt_idle_cause cause, int64_t end_ns)
{
    thread->inside_until[cause] = KT_MAX(thread->inside_until[cause], end_ns);
    thread->any_until = KT_MAX(thread->any_until, end_ns);
}

static void take_call(const struct kt_host_walk *walk, struct thread *thread,
                      const struct kt_call_row *call)
{
    int64_t end_ns = end_of(walk, &call->row);
    for (size_t i = 0; i < KT_COUNT(walk->libraries); i++)
        if (call->runtime == walk->libraries[i])
            enter(thread, KT_IDLE_COMMUNICATION, end_ns);
    if (call->kind == walk->kinds[KT_CALL_LAUNCH])
        thread->launch = (struct kt_interval){call->row.start_ns, end_ns};
    else if (call->kind == walk->kinds[KT_CALL_WAIT])
        thread->wait_until =
            call->row.end_ns == KT_NULL ? INT64_MAX : KT_MAX(thread->wait_until, end_ns);
    else if (call->kind == walk->kinds[KT_CALL_COPY])
        enter(thread, KT_IDLE_TRANSFER, end_ns);
    else if (call->kind == walk->kinds[KT_CALL_ALLOCATE])
        enter(thread, KT_IDLE_ALLOCATION, end_ns);
    else if (call->kind == walk->kinds[KT_CALL_BUILD])
        enter(thread, KT_IDLE_COMPILE, end_ns);
}

enum kt_idle_cause kt_overhead_cause(const char *kind)
{
    static const enum kt_idle_cause causes[] = {
        [KT_OVERHEAD_JIT] = KT_IDLE_COMPILE,           [KT_OVERHEAD_MODULE_LOAD] = KT_IDLE_COMPILE,
        [KT_OVERHEAD_FUNCTION_LOAD] = KT_IDLE_COMPILE, [KT_OVERHEAD_CUPTI] = KT_IDLE_TRACER,
        [KT_OVERHEAD_TRACER_STALL] = KT_IDLE_TRACER,   [KT_OVERHEAD_TRACER_START] = KT_IDLE_TRACER,
    };
    for (size_t i = 0; kind && i < KT_COUNT(causes); i++)
        if (!strcmp(kind, kt_word(&kt_overhead_words, i)))
            return causes[i];
    return KT_IDLE_UNKNOWN;
}

static void take_overhead(struct thread *thread, const char *kind, int64_t end_ns)
{
    enum kt_idle_cause cause = kt_overhead_cause(kind);
    if (cause != KT_IDLE_UNKNOWN)
        enter(thread, cause, end_ns);
}

static void take_range(struct thread *thread, const struct kt_open_range *range)
{
    const struct kt_open_range *older = (const void *)(uintptr_t)range->user[OLDER];
    const struct kt_open_range *newer = (const void *)(uintptr_t)range->user[NEWER];
    if (range->begins) {
        range->user[OLDER] = (uintptr_t)thread->newest;
        if (thread->newest)
            thread->newest->user[NEWER] = (uintptr_t)range;
        thread->newest = range;
        return;
    }
    if (older)
        older->user[NEWER] = (uintptr_t)newer;
    if (newer)
        newer->user[OLDER] = (uintptr_t)older;
    if (thread->newest == range)
        thread->newest = older;
}

static void take(struct kt_host_walk *walk, const struct kt_row *row)
{
    struct thread *thread = find_thread(walk, row->tid);
    if (row->table == KT_TABLE_API_CALLS)
        take_call(walk, thread, (const void *)row);
    else if (row->table == KT_TABLE_RANGES)
        take_range(thread, row->owner);
    else if (row->table == KT_TABLE_OVERHEADS)
        take_overhead(thread, ((const struct kt_overhead_row *)row)->kind, end_of(walk, row));
    else
        enter(thread, KT_IDLE_COMMUNICATION, end_of(walk, row));
}

static bool is_on_thread(const struct kt_row *row)
{
    if (row->table == KT_TABLE_RANGES)
        return kt_is_host_range(row);
    if (row->table == KT_TABLE_COLLECTIVES &&
        (row->device != KT_NULL || !((const struct kt_collective_row *)row)->blocking))
        return false;
    return row->start_ns != KT_NULL;
}

static void fetch(struct kt_host_walk *walk)
{
    const struct kt_row *row;
    while ((row = kt_scan_next(walk->scan)) && !is_on_thread(row))
        continue;
    walk->next = row;
    if (!row)
        walk->next_ns = INT64_MAX;
    else if (row->table == KT_TABLE_RANGES && !row->owner->begins)
        walk->next_ns = end_of(walk, row);
    else
        walk->next_ns = row->start_ns;
}

/* Visits all before `goal`, and takes in what happens at it. */
static void advance(struct kt_host_walk *walk, int64_t goal)
{
    while (walk->status == KT_OK) {
        const struct kt_row *paging = walk->next_paging;
        bool pages = paging && paging->start_ns < walk->next_ns;
        int64_t next_ns = pages ? paging->start_ns : walk->next_ns;
        visit_gaps(walk, KT_MIN(next_ns, goal));
        if (next_ns > goal || (!pages && !walk->next) || walk->status != KT_OK)
            return;
        if (pages) {
            walk->paging_until = KT_MAX(walk->paging_until, paging->end_ns);
            walk->next_paging = kt_scan_next(walk->paging_scan);
        } else {
            take(walk, walk->next);
            fetch(walk);
        }
    }
}

/* The interface */

static kt_status open_scans(struct kt_host_walk *walk)
{
    struct kt_scan_options options = {
        KT_TABLE_BIT(KT_TABLE_API_CALLS) | KT_TABLE_BIT(KT_TABLE_OVERHEADS) |
            KT_TABLE_BIT(KT_TABLE_COLLECTIVES) | KT_TABLE_BIT(KT_TABLE_RANGES),
        KT_ORDER_SUBMITTED, KT_SCAN_RANGE_BEGINS | KT_SCAN_WITHOUT_IDS, &walk->process_id, 1};
    kt_status status = kt_scan_open(walk->trace, &options, &walk->scan);
    if (status == KT_OK)
        fetch(walk);
    if (status != KT_OK || !kt_trace_row_bound(walk->trace, KT_TABLE_PAGE_MIGRATIONS))
        return status;
    options = (struct kt_scan_options){KT_TABLE_BIT(KT_TABLE_PAGE_MIGRATIONS), KT_ORDER_STARTED, 0,
                                       &walk->process_id, 1};
    status = kt_scan_open(walk->trace, &options, &walk->paging_scan);
    if (status == KT_OK)
        walk->next_paging = kt_scan_next(walk->paging_scan);
    return status;
}

kt_status kt_host_walk_open(const struct kt_trace *trace, int64_t process_id,
                            const struct kt_idle_visitor *visitor, size_t worker,
                            struct kt_host_walk **out)
{
    static const enum kt_runtime libraries[] = {KT_RUNTIME_NCCL, KT_RUNTIME_RCCL, KT_RUNTIME_MPI};
    struct kt_host_walk *walk = *out = malloc(sizeof *walk);
    if (!walk)
        return kt_fail_memory();
    *walk = (struct kt_host_walk){trace, visitor, worker, process_id,
                                  kt_trace_last_ns(trace, process_id)};
    for (size_t i = 0; i < KT_COUNT(walk->kinds); i++)
        walk->kinds[i] = kt_word(&kt_call_kind_words, i);
    for (size_t i = 0; i < KT_COUNT(libraries); i++)
        walk->libraries[i] = kt_word(&kt_runtime_words, libraries[i]);
    walk->main = look_up_thread(walk, kt_trace_process(trace, process_id)->pid);
    return walk->main ? open_scans(walk) : walk->status;
}

kt_status kt_host_walk_add(struct kt_host_walk *walk, const struct kt_gap *gap)
{
    advance(walk, gap->start_ns);
    const struct thread *thread = find_thread(walk, gap->tid);
    struct open_gap *open = kt_vector_push(&walk->gaps);
    if (!open)
        return kt_fail_memory();
    *open = (struct open_gap){*gap, thread, gap->start_ns};
    if (thread->wait_until > gap->start_ns && thread->wait_until != INT64_MAX)
        open->sync = (struct kt_interval){thread->wait_until - SYNC_REACH_NS,
                                          thread->wait_until + SYNC_REACH_NS};
    return walk->status;
}

kt_status kt_host_walk_close(struct kt_host_walk *walk, kt_status status)
{
    if (!walk)
        return status;
    walk->status = status != KT_OK ? status : walk->status;
    while (walk->status == KT_OK && walk->gaps.count)
        advance(walk, walk->gaps.items[0].gap.end_ns);
    note(walk, kt_scan_close(walk->scan));
    note(walk, kt_scan_close(walk->paging_scan));
    status = walk->status;
    kt_map_free(&walk->threads);
    kt_arena_free(&walk->arena);
    kt_vector_free(&walk->gaps);
    free(walk);
    return status;
}
