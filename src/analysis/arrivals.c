#include "analysis/arrivals.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

#include "analysis/meetings.h"
#include "analysis/task_tree.h"
#include "base/map.h"
#include "base/parallel.h"

struct job {
    struct kt_meetings *meetings;
    struct kt_arrivals *out;
    pthread_mutex_t lock; /* guards the operations */
    struct kt_map operation_numbers;
};

struct tally {
    struct kt_operation_totals totals;
    double late_ns, late_squares;
};

struct tallying {
    struct kt_rank_arrivals *rank;
    KT_VECTOR(struct tally) tallies;
    struct kt_map numbers;
    int64_t previous_end_ns;
    int64_t judged_wait_ns; /* a wait for several collectives is late only once */
};

static uint64_t operation_key(const char *name, int64_t communicator)
{
    return kt_hash_integer((uintptr_t)name) + (uint64_t)communicator;
}

static struct tally *find_tally(struct tallying *tallying, const struct kt_collective_row *row)
{
    uint64_t key = operation_key(row->name, row->communicator);
    size_t number = kt_map_get(&tallying->numbers, key);
    if (number)
        return &tallying->tallies.items[number - 1];
    struct tally *tally = kt_vector_push(&tallying->tallies);
    if (!tally)
        return NULL;
    *tally = (struct tally){{row->name, row->communicator, row->ranks}};
    return kt_map_put(&tallying->numbers, key, tallying->tallies.count) ? tally : NULL;
}

static int64_t clamp(int64_t value, int64_t least, int64_t most)
{
    return KT_MAX(KT_MIN(value, most), least);
}

/* How long its data took to move, or KT_NULL. */
static int64_t time_moving(const struct kt_attendance *attendance, int64_t transfer_ns)
{
    const struct kt_meeting *meeting = attendance->meeting;
    if (meeting->has_late_ends)
        return KT_NULL;
    /* An exchange ends with its later half, so only a receive that was that half has a time. */
    if (meeting->has_exchange)
        return attendance->receives && attendance->awaited_ns == meeting->last_start_ns
                   ? transfer_ns
                   : KT_NULL;
    /* A sender may return before its data has moved, so it takes all members to time that. */
    return attendance->synchronizes ? transfer_ns : meeting->last_end_ns - meeting->last_start_ns;
}

static void split_time(struct tallying *tallying, struct kt_operation_totals *totals,
                       const struct kt_attendance *attendance)
{
    int64_t inside_ns = attendance->row->row.end_ns - attendance->blocked_ns;
    int64_t wait_ns = clamp(attendance->awaited_ns - attendance->blocked_ns, 0, inside_ns);
    int64_t transfer_ns = inside_ns - wait_ns, moving_ns = time_moving(attendance, transfer_ns);
    totals->matched++;
    tallying->rank->matched++;
    kt_accumulate(&totals->wait_ns, wait_ns);
    kt_accumulate(&totals->transfer_ns, transfer_ns);
    if (!attendance->shares_call)
        kt_accumulate(&tallying->rank->wait_ns, wait_ns);
    if (moving_ns == KT_NULL || attendance->meeting->bytes == KT_NULL)
        return;
    totals->rated_bytes += (double)attendance->meeting->bytes;
    totals->rated_ns += (double)moving_ns;
}

/* How far `value` is above the mean of the other members'. */
static double above_others(const struct kt_meeting *meeting, int64_t value, uint64_t sum)
{
    return (double)(int64_t)(meeting->members * (uint64_t)value - sum) / (meeting->members - 1);
}

/* The wait of all others for a member that came at `start`, were it the last. */
static double wait_behind(const struct kt_meeting *meeting, int64_t start, bool synchronizes)
{
    double others = meeting->members - 1,
           lateness = above_others(meeting, start, meeting->start_sum);
    if (synchronizes)
        return lateness * others;
    if (start <= meeting->longest_start_ns || start > meeting->longest_end_ns)
        return 0;
    double longest = (double)(start - meeting->longest_start_ns);
    return start <= meeting->first_end_ns ? fmax(lateness * others, longest) : longest;
}

static void note_delay(struct kt_rank_arrivals *rank, struct tally *tally,
                       const struct kt_attendance *attendance, double delay)
{
    const struct kt_meeting *meeting = attendance->meeting;
    if (delay < 0) {
        rank->early_ns -= delay;
        rank->early_squares += delay * delay;
        rank->times_long_early += -delay >= KT_LONG_DELAY_NS;
        return;
    }
    rank->late_ns += delay;
    rank->late_squares += delay * delay;
    tally->late_ns += delay;
    tally->late_squares += delay * delay;
    rank->inside += delay * (double)(attendance->row->row.end_ns - attendance->start_ns);
    if (attendance->is_at_wait && attendance->row->row.start_ns <= meeting->longest_start_ns)
        rank->late_to_wait_ns += delay;
    bool ends_together =
        attendance->synchronizes && (attendance->is_at_wait || !meeting->has_late_ends);
    double spread = ends_together ? (double)(meeting->last_end_ns - meeting->first_end_ns) : 0;
    rank->end_spread += delay * spread;
    rank->times_long_late += delay >= fmax(KT_LONG_DELAY_NS, spread);
}

/* The wait behind the last member that its own work does not explain. In a halo exchange before an
 * all-reduce, the last one is often a neighbour that the slowest has held up. */
static double wait_passed_on(const struct kt_meeting *meeting, bool synchronizes)
{
    double waited = wait_behind(meeting, meeting->last_start_ns, synchronizes);
    double excess = above_others(meeting, meeting->last_own_ns, meeting->own_sum);
    return fmax(waited - fmax(excess, 0) * (meeting->members - 1), 0);
}

static void compare_members(struct tallying *tallying, struct tally *tally,
                            const struct kt_attendance *attendance)
{
    struct kt_rank_arrivals *rank = tallying->rank;
    const struct kt_collective_row *row = attendance->row;
    const struct kt_meeting *meeting = attendance->meeting;
    bool is_last = meeting->last_process_id == row->row.process_id;
    rank->met++;
    rank->last_arrivals += is_last;
    if (meeting->timed_members != meeting->members)
        return;
    if (!rank->compared++)
        rank->from_ns = KT_MIN(tallying->previous_end_ns, row->row.start_ns);
    rank->to_ns = KT_MAX(rank->to_ns, row->row.end_ns);
    rank->partial += !attendance->is_whole;
    rank->unseen_ns += (double)attendance->unseen_ns;
    rank->unseen_squares += (double)attendance->unseen_ns * (double)attendance->unseen_ns;
    double others = meeting->members - 1,
           waited = wait_behind(meeting, attendance->start_ns, attendance->synchronizes);
    if (attendance->is_at_wait && waited) {
        if (tallying->judged_wait_ns == attendance->start_ns)
            return;
        tallying->judged_wait_ns = attendance->start_ns;
    }
    double excess = above_others(meeting, attendance->own_ns, meeting->own_sum);
    double lateness = attendance->synchronizes || !waited
                          ? waited / others
                          : (double)(attendance->start_ns - meeting->longest_start_ns);
    rank->longer_ns += excess;
    if (lateness * excess > 0)
        note_delay(rank, tally, attendance, fabs(lateness) < fabs(excess) ? lateness : excess);
    int64_t caused = llround(fmax(fmin(waited, excess * others), 0));
    if (is_last) {
        kt_accumulate(&rank->wait_caused_ns, caused);
        kt_accumulate(&rank->wait_passed_on_ns, KT_MAX(llround(waited) - caused, 0));
    } else if (meeting->slowest_process_id == row->row.process_id) {
        int64_t passed_on = llround(wait_passed_on(meeting, attendance->synchronizes));
        kt_accumulate(&rank->wait_caused_ns, KT_MIN(caused, passed_on));
    }
}

static bool take(void *context, const struct kt_attendance *attendance)
{
    struct tallying *tallying = context;
    const struct kt_collective_row *row = attendance->row;
    const struct kt_meeting *meeting = attendance->meeting;
    struct tally *tally = find_tally(tallying, row);
    if (!tally)
        return false;
    tally->totals.calls++;
    if (row->bytes == KT_NULL)
        tally->totals.bytes = row->row.end_ns == KT_NULL ? tally->totals.bytes : KT_NULL;
    else if (tally->totals.bytes != KT_NULL)
        kt_accumulate(&tally->totals.bytes, row->bytes);
    kt_accumulate(&tally->totals.total_ns, KT_MAX(row->row.duration_ns, 0));
    bool is_shared = row->sequence != KT_NULL && row->ranks > 1;
    tallying->rank->attended += is_shared;
    if (meeting && !kt_meeting_is_aligned(meeting)) {
        tallying->rank->unaligned += is_shared;
    } else if (meeting) {
        if (attendance->awaited_ns != KT_NULL)
            split_time(tallying, &tally->totals, attendance);
        if (is_shared && meeting->members > 1)
            compare_members(tallying, tally, attendance);
    }
    if (is_shared && !tallying->rank->compared)
        tallying->previous_end_ns = KT_MAX(row->row.end_ns, tallying->previous_end_ns);
    return true;
}

static bool add_operation(struct job *job, const struct kt_operation_totals *part)
{
    uint64_t key = operation_key(part->name, part->communicator);
    size_t number = kt_map_get(&job->operation_numbers, key);
    if (!number) {
        struct kt_operation_totals *added = kt_vector_push(&job->out->operations);
        if (added)
            *added = *part;
        return added && kt_map_put(&job->operation_numbers, key, job->out->operations.count);
    }
    struct kt_operation_totals *totals = &job->out->operations.items[number - 1];
    if (totals->bytes == KT_NULL || part->bytes == KT_NULL)
        totals->bytes = KT_NULL;
    else
        kt_accumulate(&totals->bytes, part->bytes);
    totals->calls += part->calls;
    totals->matched += part->matched;
    kt_accumulate(&totals->total_ns, part->total_ns);
    kt_accumulate(&totals->wait_ns, part->wait_ns);
    kt_accumulate(&totals->transfer_ns, part->transfer_ns);
    totals->rated_bytes += part->rated_bytes;
    totals->rated_ns += part->rated_ns;
    return true;
}

static kt_status tally_process(void *context, size_t index, size_t worker)
{
    struct job *job = context;
    struct kt_rank_arrivals rank = job->out->processes.items[index];
    struct tallying tallying = {&rank};
    kt_status status = kt_meetings_visit(job->meetings, rank.process, take, &tallying);
    double most_ns = 0;
    pthread_mutex_lock(&job->lock);
    for (size_t i = 0; i < tallying.tallies.count && status == KT_OK; i++) {
        const struct tally *tally = &tallying.tallies.items[i];
        if (!add_operation(job, &tally->totals))
            status = kt_fail_memory();
        if (tally->late_ns > most_ns) {
            most_ns = tally->late_ns;
            rank.late_steps = most_ns * most_ns / tally->late_squares;
        }
    }
    pthread_mutex_unlock(&job->lock);
    job->out->processes.items[index] = rank;
    kt_vector_free(&tallying.tallies);
    kt_map_free(&tallying.numbers);
    return status;
}

static int compare_operations(const void *left, const void *right)
{
    const struct kt_operation_totals *a = left, *b = right;
    int order = KT_COMPARE(b->total_ns, a->total_ns);
    if (!order)
        order = KT_COMPARE(a->communicator, b->communicator);
    return order ? order : strcmp(a->name ? a->name : "", b->name ? b->name : "");
}

kt_status kt_arrivals_collect(const struct kt_trace *trace, struct kt_arrivals *out)
{
    *out = (struct kt_arrivals){0};
    size_t count;
    const struct kt_process_row *processes = kt_trace_rows(trace, KT_TABLE_PROCESSES, &count);
    if (!kt_vector_reserve(&out->processes, count))
        return kt_fail_memory();
    for (size_t i = 0; i < count; i++)
        out->processes.items[out->processes.count++] = (struct kt_rank_arrivals){&processes[i]};
    struct job job = {.out = out, .lock = PTHREAD_MUTEX_INITIALIZER};
    kt_status status = kt_meetings_collect(trace, &job.meetings);
    if (status == KT_OK)
        status = kt_parallel_for(count, tally_process, &job);
    if (out->operations.count)
        qsort(out->operations.items, out->operations.count, sizeof *out->operations.items,
              compare_operations);
    kt_meetings_free(job.meetings);
    kt_map_free(&job.operation_numbers);
    return status;
}

void kt_arrivals_free(struct kt_arrivals *arrivals)
{
    kt_vector_free(&arrivals->operations);
    kt_vector_free(&arrivals->processes);
}
