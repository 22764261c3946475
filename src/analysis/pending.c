#include "analysis/pending.h"

#include <inttypes.h>
#include <pthread.h>
#include <string.h>

#include "analysis/job.h"
#include "analysis/prose.h"
#include "base/map.h"
#include "base/parallel.h"
#include "query/members.h"
#include "query/scan.h"

enum {
    MOST_OF_A_KIND = 256 /* in one process */
};

const char *const kt_pending_kind_names[KT_PENDING_KINDS] = {
    "not_entered", "unknown", "collective", "message", "range", "call", "kernel", "copy"};

/* The last collective that a process entered in one communicator. */
struct progress {
    int64_t sequence;
    const char *name;
};

struct search {
    const struct kt_trace *trace;
    const struct kt_process_row *processes;
    size_t process_count;
    struct kt_members members;
    pthread_mutex_t lock; /* guards the rest while processes are read */
    struct kt_pending *out;
    struct kt_map progress; /* by progress_key */
};

static uint64_t progress_key(int64_t process_id, int64_t communicator)
{
    return (uint64_t)process_id << 32 ^ (uint64_t)communicator;
}

static struct kt_pending_item blank(enum kt_pending_kind kind, const struct kt_process_row *process)
{
    return (struct kt_pending_item){kind,    process ? process->rank : KT_NULL,
                                    process, NULL,
                                    KT_NULL, KT_NULL,
                                    KT_NULL, KT_NULL,
                                    KT_NULL, KT_NULL,
                                    KT_NULL, KT_NULL};
}

static const char *keep(struct search *search, const char *text)
{
    return kt_arena_copy(&search->out->texts, text, strlen(text));
}

static bool add(struct search *search, struct kt_pending_item item)
{
    item.place = search->out->items.count;
    if (item.kind == KT_PENDING_RANGE && item.name && !(item.name = keep(search, item.name)))
        return false;
    struct kt_pending_item *slot = kt_vector_push(&search->out->items);
    if (slot)
        *slot = item;
    return slot;
}

/* What is open */

static void describe_operation(const struct kt_collective_row *row, struct kt_pending_item *item)
{
    bool is_message = row->sequence == KT_NULL &&
                      (row->peer != KT_NULL || (row->name && strcasestr(row->name, "recv")));
    item->kind = is_message ? KT_PENDING_MESSAGE : KT_PENDING_COLLECTIVE;
    item->name = row->name;
    item->communicator = row->communicator;
    item->sequence = row->sequence;
    item->member = row->rank;
    item->peer = row->peer;
    item->root = row->root;
    item->bytes = row->bytes;
    item->has_started = row->row.start_ns != KT_NULL;
}

static struct kt_pending_item describe(const struct search *search,
                                       const struct kt_process_row *process,
                                       const struct kt_row *row)
{
    struct kt_pending_item item = blank(KT_PENDING_RANGE, process);
    int64_t since = row->start_ns != KT_NULL ? row->start_ns : row->submit_ns;
    if (since != KT_NULL)
        item.age_ns = KT_MAX(kt_trace_last_ns(search->trace, row->process_id) - since, 0);
    item.tid = row->tid;
    switch (row->table) {
    case KT_TABLE_COLLECTIVES:
        describe_operation((const void *)row, &item);
        break;
    case KT_TABLE_API_CALLS:
        item.kind = KT_PENDING_CALL;
        item.name = ((const struct kt_call_row *)row)->name;
        break;
    case KT_TABLE_KERNELS:
        item.kind = KT_PENDING_KERNEL;
        item.name = ((const struct kt_kernel_row *)row)->name;
        break;
    case KT_TABLE_COPIES:
        item.kind = KT_PENDING_COPY;
        item.name = ((const struct kt_copy_row *)row)->name;
        break;
    default:
        item.name = ((const struct kt_range_row *)row)->name;
    }
    return item;
}

/* `own` maps this process's communicators, so that the lock is seldom needed. */
static bool note_progress(struct search *search, struct kt_map *own,
                          const struct kt_collective_row *row)
{
    uint64_t key = progress_key(row->row.process_id, row->communicator);
    struct progress *progress = (void *)kt_map_get(own, key);
    if (!progress) {
        pthread_mutex_lock(&search->lock);
        progress = kt_arena_alloc(&search->out->texts, sizeof *progress);
        bool fits = progress && kt_map_put(&search->progress, key, (uintptr_t)progress);
        pthread_mutex_unlock(&search->lock);
        if (!fits || !kt_map_put(own, key, (uintptr_t)progress))
            return false;
    }
    if (row->sequence >= progress->sequence)
        *progress = (struct progress){row->sequence, row->name};
    return true;
}

static kt_status read_process(void *context, size_t index, size_t worker)
{
    struct search *search = context;
    const struct kt_process_row *process = &search->processes[index];
    struct kt_scan_options options = {
        KT_TABLE_BIT(KT_TABLE_RANGES) | KT_TABLE_BIT(KT_TABLE_COLLECTIVES), KT_ORDER_SUBMITTED,
        .process_ids = &process->row.process_id, .process_count = 1};
    if (kt_trace_has_unfinished(search->trace, process->row.process_id))
        options.tables |= KT_TABLE_BIT(KT_TABLE_API_CALLS) | KT_TABLE_BIT(KT_TABLE_KERNELS) |
                          KT_TABLE_BIT(KT_TABLE_COPIES);
    struct kt_scan *scan;
    kt_status status = kt_scan_open(search->trace, &options, &scan);
    struct kt_map own = {0};
    size_t counts[KT_PENDING_KINDS] = {0};
    bool fits = true;
    for (const struct kt_row *row; status == KT_OK && fits && (row = kt_scan_next(scan));) {
        const struct kt_collective_row *collective = (const void *)row;
        if (row->table == KT_TABLE_COLLECTIVES && collective->sequence != KT_NULL)
            fits = note_progress(search, &own, collective);
        if (row->end_ns != KT_NULL || (row->table == KT_TABLE_RANGES && !kt_is_host_range(row)))
            continue;
        struct kt_pending_item item = describe(search, process, row);
        pthread_mutex_lock(&search->lock);
        if (counts[item.kind]++ < MOST_OF_A_KIND)
            fits &= add(search, item);
        else
            search->out->left_out++;
        pthread_mutex_unlock(&search->lock);
    }
    kt_map_free(&own);
    status = status == KT_OK ? kt_scan_close(scan) : status;
    return fits ? status : kt_fail_memory();
}

/* Who is not there */

struct member_run {
    const struct kt_member *items;
    size_t count;
};

static struct member_run members_of(const struct search *search, int64_t communicator)
{
    const struct kt_member *all = search->members.items;
    size_t low = 0, high = search->members.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all[middle].communicator < communicator)
            low = middle + 1;
        else
            high = middle;
    }
    while (high < search->members.count && all[high].communicator == communicator)
        high++;
    return high > low ? (struct member_run){&all[low], high - low} : (struct member_run){0};
}

/* Whether the process can have entered a collective after its last recorded one, unseen. */
static bool may_be_unseen(const struct search *search, const struct kt_process_row *process)
{
    size_t count;
    const struct kt_window_row *windows = kt_trace_rows(search->trace, KT_TABLE_WINDOWS, &count);
    const struct kt_row *last = NULL;
    for (size_t i = 0; i < count; i++)
        if (windows[i].row.process_id == process->row.process_id)
            last = &windows[i].row;
    const struct kt_cut *cut = &kt_trace_info(search->trace)->cut;
    return !last || cut->ranges || cut->from_ns ||
           (last->end_ns != KT_NULL && last->end_ns != process->row.end_ns);
}

static bool add_absence(struct search *search, const struct kt_pending_item *waiter,
                        const struct kt_process_row *process, int64_t rank, int64_t member,
                        bool was_dropped)
{
    bool is_sure = process && !may_be_unseen(search, process) && !was_dropped;
    struct kt_pending_item item =
        blank(is_sure ? KT_PENDING_NOT_ENTERED : KT_PENDING_UNKNOWN, process);
    item.rank = rank;
    item.member = member;
    item.name = waiter->name;
    item.age_ns = waiter->age_ns;
    item.communicator = waiter->communicator;
    item.sequence = waiter->sequence;
    if (!is_sure)
        item.note = process           ? "it was paused, or the cut hides what it did"
                    : rank != KT_NULL ? "it is missing from the trace"
                                      : "a member has no record of this communicator";
    return add(search, item);
}

/* A rank's helpers have its number too, and start after it; but so does what it executes. */
static const struct kt_process_row *process_of_rank(const struct search *search, int64_t rank)
{
    const struct kt_process_row *found = NULL;
    for (size_t i = 0; i < search->process_count; i++)
        if (search->processes[i].rank == rank && (!found || found->pid == search->processes[i].pid))
            found = &search->processes[i];
    return found;
}

/* Members with no record of the communicator have a known rank only if it is the job's. */
static bool add_strangers(struct search *search, const struct kt_pending_item *waiter,
                          struct member_run members)
{
    int64_t ranks = members.items->ranks, expected = kt_job_expected_ranks(search->trace);
    bool is_job = ranks == expected, fits = true;
    for (size_t i = 0; i < members.count && is_job; i++) {
        const struct kt_process_row *process =
            kt_trace_process(search->trace, members.items[i].process_id);
        is_job = process && process->rank == members.items[i].rank;
    }
    size_t next = 0, listed = 0;
    for (int64_t member = 0; member < ranks && fits && (is_job || listed < MOST_OF_A_KIND);
         member++) {
        while (next < members.count && members.items[next].rank < member)
            next++;
        if (next < members.count && members.items[next].rank == member)
            continue;
        listed++;
        fits = add_absence(search, waiter, is_job ? process_of_rank(search, member) : NULL,
                           is_job ? member : KT_NULL, member, false);
    }
    return fits;
}

/* `previous` is the open collective before it in the communicator, or KT_NULL. */
static bool add_absences(struct search *search, struct kt_pending_item waiter, int64_t previous)
{
    struct member_run members = members_of(search, waiter.communicator);
    bool fits = true;
    for (const struct kt_member *at = members.items;
         fits && members.count && at < members.items + members.count; at++) {
        const struct kt_process_row *process = kt_trace_process(search->trace, at->process_id);
        const struct progress *progress =
            (void *)kt_map_get(&search->progress, progress_key(at->process_id, at->communicator));
        int64_t reached = progress ? progress->sequence : -1;
        if (process && previous <= reached && reached < waiter.sequence)
            fits = add_absence(search, &waiter, process, process->rank, at->rank,
                               !progress && kt_trace_info(search->trace)->kept_from_ns);
    }
    return fits &&
           (!members.count || previous != KT_NULL || add_strangers(search, &waiter, members));
}

/* Mismatches */

/* The v and w forms, and those among neighbours, have sizes that differ by right. */
static bool has_one_size(const char *name)
{
    return name && *name && !strpbrk(name, "vw") && !strcasestr(name, "neighbor");
}

static bool note_difference(struct search *search, struct kt_pending_item *item,
                            const struct kt_pending_item *other)
{
    struct kt_prose note = {0};
    struct kt_shown who = kt_show_process(other->process);
    if (item->name && other->name && item->name != other->name)
        kt_prose_add(&note, "mismatch: %s called %s", who.text, other->name);
    else if (item->root != other->root && item->root != KT_NULL && other->root != KT_NULL)
        kt_prose_add(&note, "mismatch: %s has root %" PRId64 ", not %" PRId64, who.text,
                     other->root, item->root);
    else if (item->bytes != other->bytes && item->bytes != KT_NULL && other->bytes != KT_NULL &&
             has_one_size(item->name))
        kt_prose_add(&note, "mismatch: %s has %" PRId64 " bytes, not %" PRId64, who.text,
                     other->bytes, item->bytes);
    item->is_mismatched = note.size;
    return !note.size || (item->note = keep(search, note.text));
}

/* `items` are inside one collective. A member that got through it may have called another. */
static bool find_mismatches(struct search *search, struct kt_pending_item *items, size_t count)
{
    bool fits = true;
    for (size_t i = 1; i < count && fits; i++) {
        fits = note_difference(search, &items[i], items);
        if (fits && items[i].is_mismatched && !items->is_mismatched)
            fits = note_difference(search, items, &items[i]);
    }
    struct member_run members = members_of(search, items->communicator);
    for (size_t i = 0; i < members.count && fits && !items->is_mismatched; i++) {
        int64_t id = members.items[i].process_id;
        const struct progress *progress =
            (void *)kt_map_get(&search->progress, progress_key(id, items->communicator));
        if (!progress || progress->sequence != items->sequence)
            continue;
        struct kt_pending_item other =
            blank(KT_PENDING_COLLECTIVE, kt_trace_process(search->trace, id));
        other.name = progress->name;
        fits = note_difference(search, items, &other);
    }
    return fits;
}

static void find_laggards(struct kt_pending_item *items, size_t count)
{
    bool has_started = false;
    for (size_t i = 0; i < count; i++)
        has_started |= items[i].has_started;
    for (size_t i = 0; i < count && has_started; i++) {
        items[i].lags = !items[i].has_started;
        if (items[i].lags)
            items[i].note = "submitted, but not seen to start on the device";
    }
}

static bool name_peer(struct search *search, struct kt_pending_item *item)
{
    struct member_run members = members_of(search, item->communicator);
    struct kt_prose note = {0};
    for (size_t i = 0; i < members.count && !note.size; i++) {
        const struct kt_process_row *peer =
            kt_trace_process(search->trace, members.items[i].process_id);
        if (peer && members.items[i].rank == item->peer)
            kt_prose_add(&note, "with %s", kt_show_process(peer).text);
    }
    return !note.size || (item->note = keep(search, note.text));
}

/* Putting it together */

static int compare_collectives(const void *left, const void *right)
{
    const struct kt_pending_item *a = left, *b = right;
    int order = KT_COMPARE(a->communicator, b->communicator);
    if (!order)
        order = KT_COMPARE(a->sequence, b->sequence);
    return order ? order : KT_COMPARE(a->member, b->member);
}

static int compare_items(const void *left, const void *right)
{
    const struct kt_pending_item *a = left, *b = right;
    int order = KT_COMPARE((uint64_t)a->rank, (uint64_t)b->rank);
    if (!order)
        order = KT_COMPARE(a->process, b->process);
    if (!order)
        order = KT_COMPARE(a->kind, b->kind);
    if (!order)
        order = KT_COMPARE(b->age_ns, a->age_ns);
    if (!order)
        order = compare_collectives(a, b);
    return order ? order : KT_COMPARE(a->place, b->place);
}

/* Whoever has not entered a collective has not entered those queued behind it, so only the first
 * that it lacks is listed. */
static bool relate_members(struct search *search)
{
    struct kt_pending *out = search->out;
    size_t open = out->items.count;
    int64_t communicator = KT_NULL, previous = KT_NULL;
    bool fits = true;
    qsort(out->items.items, open, sizeof *out->items.items, compare_collectives);
    for (size_t first = 0, next; first < open && fits; first = next) {
        struct kt_pending_item *items = &out->items.items[first], oldest = *items;
        next = first + 1;
        if (items->kind == KT_PENDING_MESSAGE)
            fits = name_peer(search, items);
        if (items->sequence == KT_NULL || items->communicator == KT_NULL)
            continue;
        for (; next < open && items[next - first].communicator == items->communicator &&
               items[next - first].sequence == items->sequence;
             next++)
            oldest = items[next - first].age_ns > oldest.age_ns ? items[next - first] : oldest;
        previous = communicator == items->communicator ? previous : KT_NULL;
        find_laggards(items, next - first);
        fits =
            find_mismatches(search, items, next - first) && add_absences(search, oldest, previous);
        communicator = oldest.communicator;
        previous = oldest.sequence;
    }
    qsort(out->items.items, out->items.count, sizeof *out->items.items, compare_items);
    return fits;
}

static bool all_ended_well(const struct search *search)
{
    for (size_t i = 0; i < search->process_count; i++)
        if (!search->processes[i].complete ||
            kt_trace_is_running(search->trace, search->processes[i].row.process_id) ||
            kt_trace_has_unfinished(search->trace, search->processes[i].row.process_id))
            return false;
    return true;
}

kt_status kt_pending_find(const struct kt_trace *trace, bool only_unended, struct kt_pending *out)
{
    *out = (struct kt_pending){0};
    struct search search = {trace, .lock = PTHREAD_MUTEX_INITIALIZER, .out = out};
    search.processes = kt_trace_rows(trace, KT_TABLE_PROCESSES, &search.process_count);
    if (only_unended && all_ended_well(&search))
        return KT_OK;
    kt_status status = kt_trace_members(trace, &search.members);
    if (status == KT_OK)
        status = kt_parallel_for(search.process_count, read_process, &search);
    if (status == KT_OK && out->items.count && !relate_members(&search))
        status = kt_fail_memory();
    kt_vector_free(&search.members);
    kt_map_free(&search.progress);
    return status;
}

void kt_pending_free(struct kt_pending *pending)
{
    kt_vector_free(&pending->items);
    kt_arena_free(&pending->texts);
}

const char *kt_pending_state(const struct kt_trace *trace, const struct kt_process_row *process)
{
    if (!process)
        return "missing";
    if (kt_trace_is_running(trace, process->row.process_id))
        return "running";
    return process->row.end_ns != KT_NULL ? "exited" : "stopped";
}
