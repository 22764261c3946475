#include "analysis/meetings.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "analysis/job.h"
#include "base/arena.h"
#include "base/heap.h"
#include "base/map.h"
#include "base/parallel.h"
#include "base/scratch.h"
#include "base/vector.h"
#include "query/members.h"
#include "query/scan.h"
#include "schema/schema.h"

enum {
    PAGE_MEETINGS = 32,
    PAGES_BETWEEN_TRIMS = 4096,
    WAITING_THREADS = 16,
    MOST_HELD = 1 << 18,
    MOST_WAIT_GAP_NS = 100000 /* from a wait's end to the ends that it reports */
};

/* Messages from one rank to another. The n-th send is taken to meet the n-th receive. */
struct channel {
    int64_t sends, receives;
};

struct kt_meetings {
    const struct kt_trace *trace;
    bool matches_messages; /* a cut or dropped data would put the two sides out of step */
    pthread_mutex_t lock;  /* guards the rest, but for each meeting, which has its own */
    struct kt_map pages, channels;
    struct kt_scratch scratch;
    size_t fetches;
};

struct series {
    uint64_t key;
    struct kt_meeting *page;
    int64_t page_number;
};

/* A process's place in a communicator's collectives, or in a channel. */
struct place {
    struct series starts, waits;
    int64_t next_number;
    int64_t mark_ns; /* the walk's `outside_ns` when the members last synchronized */
    struct channel *channel;
    bool receives;
};

/* A row that is held until the walk comes to its end, and so knows the call that ended it. */
struct held {
    struct kt_collective_row row;
    struct kt_attendance attendance;
    struct kt_meeting *starts, *waits;
    int64_t outside_ns;
    struct held *next;
};

struct wait {
    int64_t start_ns, end_ns, outside_ns;
};

struct walk {
    struct kt_meetings *meetings;
    const struct kt_process_row *process;
    bool is_collecting;
    bool (*visit)(void *context, const struct kt_attendance *attendance);
    void *context;
    struct kt_map places;
    struct kt_arena arena;
    /* For the host and for the device: the time outside communication, up to `covered_ns`. */
    struct {
        int64_t outside_ns, covered_ns;
    } sides[2];
    KT_VECTOR(struct held *) held; /* a heap, with the first to end on top */
    struct held *spare;
    struct wait waits[WAITING_THREADS]; /* each thread's latest */
};

static kt_status fetch(struct kt_meetings *meetings, struct kt_map *map, uint64_t key, size_t size,
                       void **out)
{
    kt_status status = KT_OK;
    pthread_mutex_lock(&meetings->lock);
    *out = (void *)kt_map_get(map, key);
    if (!*out) {
        status = kt_scratch_alloc(&meetings->scratch, size, out);
        if (status == KT_OK && !kt_map_put(map, key, (uintptr_t)*out))
            status = kt_fail_memory();
    }
    if (++meetings->fetches % PAGES_BETWEEN_TRIMS == 0)
        kt_scratch_trim(&meetings->scratch);
    pthread_mutex_unlock(&meetings->lock);
    return status;
}

static bool is_exchange(const struct kt_collective_row *row)
{
    return row->algorithm && row->name && strstr(row->name, "endrecv");
}

static bool is_receive(const struct kt_collective_row *row)
{
    if (row->name && strstr(row->name, "endrecv"))
        return row->algorithm && !strcmp(row->algorithm, "receive");
    return row->name && strstr(row->name, "ecv");
}

static kt_status find_place(struct walk *walk, const struct kt_collective_row *row,
                            struct place **out)
{
    bool is_message = row->sequence == KT_NULL, receives = is_message && is_receive(row);
    uint64_t key = (uint64_t)row->communicator;
    if (is_message) {
        int64_t ends[] = {row->communicator, receives ? row->peer : row->rank,
                          receives ? row->rank : row->peer};
        key = kt_hash(ends, sizeof ends);
    }
    struct place *place = *out = (void *)kt_map_get(&walk->places, key + receives);
    if (place)
        return KT_OK;
    place = *out = kt_arena_alloc(&walk->arena, sizeof *place);
    if (!place || !kt_map_put(&walk->places, key + receives, (uintptr_t)place))
        return kt_fail_memory();
    *place = (struct place){{key}, {~key}, .mark_ns = KT_NULL, .receives = receives};
    return is_message ? fetch(walk->meetings, &walk->meetings->channels, key,
                              sizeof *place->channel, (void **)&place->channel)
                      : KT_OK;
}

static kt_status find_meeting(struct walk *walk, struct series *series, int64_t number,
                              struct kt_meeting **out)
{
    int64_t page_number = (int64_t)((uint64_t)number / PAGE_MEETINGS);
    if (!series->page || series->page_number != page_number) {
        uint64_t parts[] = {series->key, (uint64_t)page_number};
        kt_status status =
            fetch(walk->meetings, &walk->meetings->pages, kt_hash(parts, sizeof parts),
                  PAGE_MEETINGS * sizeof *series->page, (void **)&series->page);
        if (status != KT_OK)
            return status;
        series->page_number = page_number;
    }
    *out = &series->page[(uint64_t)number % PAGE_MEETINGS];
    return KT_OK;
}

static bool is_on_device(const struct kt_collective_row *row)
{
    return row->row.device != KT_NULL || row->library != kt_word(&kt_runtime_words, KT_RUNTIME_MPI);
}

static void lock(struct kt_meeting *meeting)
{
    while (atomic_exchange_explicit(&meeting->is_locked, true, memory_order_acquire))
        sched_yield();
}

static void unlock(struct kt_meeting *meeting)
{
    atomic_store_explicit(&meeting->is_locked, false, memory_order_release);
}

static void attend(struct kt_meeting *meeting, const struct kt_process_row *process,
                   const struct kt_attendance *attendance, bool is_root)
{
    const struct kt_collective_row *row = attendance->row;
    int64_t start = attendance->start_ns, end = row->row.end_ns;
    lock(meeting);
    if (!meeting->members++) {
        meeting->clock = (uint32_t)process->clock;
        meeting->bytes = row->bytes;
        meeting->first_end_ns = end;
    }
    meeting->has_late_ends |= !row->blocking && !is_on_device(row);
    meeting->has_exchange |= attendance->is_message && is_exchange(row);
    meeting->mixes_clocks |= meeting->clock != process->clock;
    meeting->has_loose_clock |= process->clock_error_ns == KT_NULL;
    meeting->mixes_sizes |= meeting->bytes != row->bytes;
    meeting->bytes = KT_MAX(meeting->bytes, row->bytes);
    /* Ties are broken so that the order of the threads does not matter. */
    if (start > meeting->last_start_ns ||
        (start == meeting->last_start_ns && row->row.process_id < meeting->last_process_id)) {
        meeting->last_start_ns = start;
        meeting->last_own_ns = attendance->own_ns;
        meeting->last_process_id = (uint32_t)row->row.process_id;
    }
    int order = KT_COMPARE(end - start, meeting->longest_end_ns - meeting->longest_start_ns);
    if (order > 0 || (!order && start > meeting->longest_start_ns)) {
        meeting->longest_start_ns = start;
        meeting->longest_end_ns = end;
    }
    meeting->root_start_ns = is_root ? start : meeting->root_start_ns;
    meeting->first_end_ns = KT_MIN(meeting->first_end_ns, end);
    meeting->last_end_ns = KT_MAX(meeting->last_end_ns, end);
    meeting->start_sum += (uint64_t)start;
    if (attendance->own_ns != KT_NULL) {
        if (!meeting->timed_members++ || attendance->own_ns > meeting->most_own_ns ||
            (attendance->own_ns == meeting->most_own_ns &&
             row->row.process_id < meeting->slowest_process_id)) {
            meeting->most_own_ns = attendance->own_ns;
            meeting->slowest_process_id = (uint32_t)row->row.process_id;
        }
        meeting->own_sum += (uint64_t)attendance->own_ns;
    }
    unlock(meeting);
}

/* Returns the time outside communication up to the row's start. */
static int64_t pass(struct walk *walk, const struct kt_row *row, bool on_device, bool blocks)
{
    __typeof__(*walk->sides) *side = &walk->sides[on_device];
    side->outside_ns += KT_MAX(row->start_ns - side->covered_ns, 0);
    side->covered_ns = KT_MAX(side->covered_ns, blocks ? row->end_ns : row->start_ns);
    return side->outside_ns;
}

static int64_t measure_own(struct place *place, const struct kt_collective_row *row,
                           int64_t outside_ns)
{
    bool follows = place->mark_ns != KT_NULL && row->sequence == place->next_number;
    int64_t own_ns = follows ? outside_ns - place->mark_ns : KT_NULL;
    if (!follows || row->synchronizes)
        place->mark_ns = outside_ns;
    return own_ns;
}

/* Tags can reorder messages, and pauses drop them. Counts and sizes mostly show that. */
static bool is_sound_message(const struct place *place, const struct kt_meeting *meeting)
{
    return place->channel->sends == place->channel->receives && meeting->members == 2 &&
           !meeting->mixes_sizes;
}

static bool ends_before(const struct held *a, const struct held *b)
{
    const struct kt_row *left = &a->row.row, *right = &b->row.row;
    return left->end_ns != right->end_ns ? left->end_ns < right->end_ns
                                         : left->start_ns < right->start_ns;
}

static struct held *hold(struct walk *walk, const struct kt_attendance *attendance,
                         int64_t outside_ns)
{
    struct held *held = walk->spare ? walk->spare : kt_arena_alloc(&walk->arena, sizeof *held);
    if (!held || !kt_vector_reserve(&walk->held, walk->held.count + 1))
        return NULL;
    walk->spare = walk->spare ? held->next : NULL;
    held->row = *attendance->row;
    held->attendance = *attendance;
    held->attendance.row = &held->row;
    held->waits = NULL;
    held->outside_ns = outside_ns;
    KT_HEAP_ADD(walk->held.items, walk->held.count++, held, ends_before);
    return held;
}

static struct held *take_first_held(struct walk *walk)
{
    struct held **heap = walk->held.items, *first = heap[0];
    heap[0] = heap[--walk->held.count];
    KT_HEAP_SIFT(heap, walk->held.count, 0, ends_before);
    return first;
}

/* The wait that ended a row: its own thread's, or else another's. NULL after a lone test. */
static const struct wait *find_wait(const struct walk *walk, const struct kt_row *row)
{
    int64_t earliest = KT_MAX(row->start_ns, row->end_ns - MOST_WAIT_GAP_NS);
    for (size_t i = 0; i < WAITING_THREADS; i++) {
        const struct wait *wait = &walk->waits[((uint64_t)row->tid + i) % WAITING_THREADS];
        if (wait->end_ns >= earliest && wait->end_ns <= row->end_ns)
            return wait;
    }
    return NULL;
}

/* A member that left before the last one came can have waited only for the root. */
static int64_t last_awaited(const struct kt_meeting *meeting, int64_t end_ns, bool synchronizes)
{
    if (synchronizes || meeting->last_start_ns <= end_ns)
        return meeting->last_start_ns;
    return meeting->root_start_ns <= end_ns ? meeting->root_start_ns : 0;
}

/* MPI moves an operation only inside its calls, so a rank may hold the others until it waits. The
 * waits tell who was late, unless a late start kept someone waiting and a late wait did not. */
static void choose_meeting(struct held *held, const struct kt_attendance *at_wait, bool is_unseen)
{
    struct kt_attendance *attendance = &held->attendance;
    const struct kt_meeting *starts = held->starts, *waits = held->waits;
    int64_t end = held->row.row.end_ns;
    if (is_unseen)
        attendance->unseen_ns = KT_MAX(
            (end < waits->last_end_ns ? end : waits->first_end_ns) - waits->last_start_ns, 0);
    if (waits->lacks_waits || (starts->last_start_ns > waits->longest_start_ns &&
                               waits->last_start_ns > waits->longest_end_ns))
        return;
    attendance->meeting = waits;
    attendance->is_at_wait = true;
    attendance->start_ns = at_wait->start_ns;
    attendance->own_ns = at_wait->own_ns;
    attendance->synchronizes &= waits->last_start_ns <= waits->first_end_ns;
}

static void end_request(const struct walk *walk, struct held *held)
{
    struct kt_attendance *attendance = &held->attendance, at_wait = *attendance;
    const struct kt_row *row = &held->row.row;
    const struct wait *wait = find_wait(walk, row);
    bool is_unseen = !wait && row->duration_ns > MOST_WAIT_GAP_NS;
    if (wait && wait->start_ns > row->start_ns) {
        attendance->blocked_ns = at_wait.start_ns = wait->start_ns;
        if (at_wait.own_ns != KT_NULL)
            at_wait.own_ns += wait->outside_ns - held->outside_ns;
    }
    if (walk->is_collecting && held->waits) {
        attend(held->waits, walk->process, &at_wait, held->row.root == held->row.rank);
        lock(held->waits);
        held->waits->lacks_waits |= is_unseen;
        unlock(held->waits);
    } else if (walk->is_collecting) {
        lock(held->starts);
        held->starts->last_wait_ns = KT_MAX(held->starts->last_wait_ns, at_wait.start_ns);
        unlock(held->starts);
    } else if (held->waits) {
        choose_meeting(held, &at_wait, is_unseen);
        if (held->waits->lacks_waits)
            attendance->awaited_ns = KT_NULL;
        else if (attendance->awaited_ns != KT_NULL)
            attendance->awaited_ns =
                KT_MAX(attendance->awaited_ns, last_awaited(held->waits, row->end_ns, false));
    } else if (is_unseen && attendance->awaited_ns != KT_NULL) {
        attendance->awaited_ns = last_awaited(held->starts, row->end_ns, false);
    }
}

static kt_status report(const struct walk *walk, const struct kt_attendance *attendance)
{
    return !walk->visit || walk->visit(walk->context, attendance) ? KT_OK : kt_fail_memory();
}

/* Rows that end in one call have its end, so each waits for what any of them does. */
static kt_status release_call(struct walk *walk)
{
    int64_t end_ns = walk->held.items[0]->row.row.end_ns, awaited_ns = 0;
    bool is_known = true;
    struct held *first = NULL, **link = &first;
    do {
        struct held *held = *link = take_first_held(walk);
        link = &held->next;
        if (!held->row.blocking)
            end_request(walk, held);
        is_known &= held->attendance.awaited_ns != KT_NULL;
        awaited_ns = KT_MAX(awaited_ns, held->attendance.awaited_ns);
    } while (walk->held.count && walk->held.items[0]->row.row.end_ns == end_ns);
    *link = NULL;
    kt_status status = KT_OK;
    for (struct held *held = first; held && status == KT_OK; held = held->next) {
        held->attendance.awaited_ns = is_known ? awaited_ns : KT_NULL;
        held->attendance.shares_call = held != first;
        status = report(walk, &held->attendance);
    }
    *link = walk->spare;
    walk->spare = first;
    return status;
}

static kt_status release(struct walk *walk, int64_t now_ns)
{
    kt_status status = KT_OK;
    while (status == KT_OK && walk->held.count &&
           (walk->held.items[0]->row.row.end_ns <= now_ns || walk->held.count > MOST_HELD))
        status = release_call(walk);
    return status;
}

static void see_meeting(struct kt_attendance *attendance, const struct kt_meeting *meeting)
{
    const struct kt_collective_row *row = attendance->row;
    attendance->meeting = meeting;
    attendance->is_whole = attendance->is_message || meeting->members == row->ranks;
    if (!attendance->is_whole || !kt_meeting_is_aligned(meeting))
        return;
    attendance->awaited_ns = last_awaited(meeting, row->row.end_ns, row->synchronizes);
    if (attendance->is_message && meeting->last_wait_ns <= row->row.end_ns)
        attendance->awaited_ns = KT_MAX(attendance->awaited_ns, meeting->last_wait_ns);
}

static kt_status match(struct walk *walk, struct kt_attendance *attendance, int64_t outside_ns)
{
    const struct kt_collective_row *row = attendance->row;
    struct place *place;
    struct kt_meeting *meeting;
    kt_status status = find_place(walk, row, &place);
    if (status != KT_OK)
        return status;
    int64_t number = attendance->is_message ? place->next_number : row->sequence;
    if (!attendance->is_message)
        attendance->own_ns = measure_own(place, row, outside_ns);
    attendance->receives = place->receives;
    place->next_number = (int64_t)((uint64_t)number + 1);
    status = find_meeting(walk, &place->starts, number, &meeting);
    if (status != KT_OK)
        return status;
    if (walk->is_collecting)
        attend(meeting, walk->process, attendance,
               attendance->is_message ? !place->receives : row->root == row->rank);
    else if (!attendance->is_message || is_sound_message(place, meeting))
        see_meeting(attendance, meeting);
    if (row->blocking ? walk->is_collecting || !is_exchange(row) : is_on_device(row))
        return report(walk, attendance);
    struct held *held = hold(walk, attendance, outside_ns);
    if (!held)
        return kt_fail_memory();
    held->starts = meeting;
    return attendance->is_message ? KT_OK : find_meeting(walk, &place->waits, number, &held->waits);
}

static kt_status take_collective(struct walk *walk, const struct kt_collective_row *row)
{
    struct kt_attendance attendance = {
        .row = row,
        .own_ns = KT_NULL,
        .is_message = row->sequence == KT_NULL && row->peer != KT_NULL,
        .synchronizes = row->synchronizes,
        .start_ns = row->row.start_ns,
        .blocked_ns = row->row.start_ns,
        .awaited_ns = KT_NULL,
    };
    if (row->row.end_ns != KT_NULL) {
        bool on_device = is_on_device(row);
        int64_t outside_ns = pass(walk, &row->row, on_device, on_device || row->blocking);
        if (row->communicator != KT_NULL && row->rank != KT_NULL &&
            (attendance.is_message ? walk->meetings->matches_messages : row->sequence != KT_NULL))
            return match(walk, &attendance, outside_ns);
    }
    return report(walk, &attendance);
}

static void take_call(struct walk *walk, const struct kt_call_row *call)
{
    const struct kt_row *row = &call->row;
    if (call->runtime != kt_word(&kt_runtime_words, KT_RUNTIME_MPI) || row->end_ns == KT_NULL)
        return;
    int64_t outside_ns = pass(walk, row, false, true);
    if (call->kind == kt_word(&kt_call_kind_words, KT_CALL_WAIT))
        walk->waits[(uint64_t)row->tid % WAITING_THREADS] =
            (struct wait){row->start_ns, row->end_ns, outside_ns};
}

static void count_messages(const struct walk *walk)
{
    for (size_t i = 0; i < walk->places.capacity; i++) {
        const struct place *place = (const void *)walk->places.slots[i].value;
        if (place && place->channel)
            __atomic_fetch_add(place->receives ? &place->channel->receives : &place->channel->sends,
                               place->next_number, __ATOMIC_RELAXED);
    }
}

static kt_status run(struct walk *walk)
{
    const struct kt_trace *trace = walk->meetings->trace;
    int64_t id = walk->process->row.process_id;
    struct kt_scan_options options = {KT_TABLE_BIT(KT_TABLE_COLLECTIVES), KT_ORDER_SUBMITTED,
                                      .process_ids = &id, .process_count = 1};
    if (kt_job_may_wait_in_calls(trace, id))
        options.tables |= KT_TABLE_BIT(KT_TABLE_API_CALLS);
    struct kt_scan *scan;
    kt_status status = kt_scan_open(trace, &options, &scan);
    for (const struct kt_row *row; status == KT_OK && (row = kt_scan_next(scan));) {
        status = release(walk, row->submit_ns);
        if (row->table != KT_TABLE_COLLECTIVES)
            take_call(walk, (const void *)row);
        else if (status == KT_OK)
            status = take_collective(walk, (const void *)row);
    }
    if (status == KT_OK)
        status = release(walk, INT64_MAX);
    if (walk->is_collecting)
        count_messages(walk);
    kt_vector_free(&walk->held);
    kt_map_free(&walk->places);
    kt_arena_free(&walk->arena);
    kt_status scanned = kt_scan_close(scan);
    return status != KT_OK ? status : scanned;
}

static kt_status collect_process(void *context, size_t index, size_t worker)
{
    struct kt_meetings *meetings = context;
    const struct kt_process_row *processes =
        kt_trace_rows(meetings->trace, KT_TABLE_PROCESSES, &(size_t){0});
    return run(&(struct walk){meetings, &processes[index], .is_collecting = true});
}

kt_status kt_meetings_collect(const struct kt_trace *trace, struct kt_meetings **out)
{
    struct kt_meetings *meetings = *out = calloc(1, sizeof *meetings);
    if (!meetings)
        return kt_fail_memory();
    const struct kt_cut *cut = &kt_trace_info(trace)->cut;
    meetings->trace = trace;
    meetings->matches_messages =
        !cut->from_ns && !cut->ranges && !kt_trace_info(trace)->kept_from_ns;
    pthread_mutex_init(&meetings->lock, NULL);
    size_t count;
    kt_trace_rows(trace, KT_TABLE_PROCESSES, &count);
    return kt_parallel_for(count, collect_process, meetings);
}

kt_status kt_meetings_visit(struct kt_meetings *meetings, const struct kt_process_row *process,
                            bool (*visit)(void *, const struct kt_attendance *), void *context)
{
    return run(&(struct walk){meetings, process, false, visit, context});
}

void kt_meetings_free(struct kt_meetings *meetings)
{
    if (!meetings)
        return;
    pthread_mutex_destroy(&meetings->lock);
    kt_map_free(&meetings->pages);
    kt_map_free(&meetings->channels);
    kt_scratch_free(&meetings->scratch);
    free(meetings);
}
