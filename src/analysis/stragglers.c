#include "analysis/stragglers.h"

#include <math.h>

#include "analysis/job.h"
#include "analysis/prose.h"
#include "analysis/units.h"
#include "base/map.h"

/* docs/ranks.md states these. */
#define LEAST_SHARE 0.05
#define LEAST_DELAY_NS 2e5
#define LEAST_SHARE_IF_LONG 0.01
#define LEAST_LATE_TIMES 2.5
#define CLEARNESS 4.0
#define DOMINANCE 4.0
#define SHORT_DOMINANCE 8.0
#define LEAST_EARLY_TIMES 7.5
#define ONE_SIDEDNESS 20.0

enum {
    LEAST_COMPARED = 3,
    TIMES_BY_CHANCE = 2,
    MOST_PEERS = 5
};

static const char missing[] = "it is missing from the trace";
static const char lacks_ranks[] = "some ranks are missing";
static const char too_few[] = "too few collectives were seen on all their ranks";
static const char loose_clock[] = "no collective ties the hosts' clocks together";
static const char vague_clock[] = "the clocks' error is larger than the delay";
static const char unseen_waits[] = "the waits that ended non-blocking collectives are not recorded";
static const char long_transfer[] =
    "a rank is late to wait for transfers that may go on without it";

struct court {
    double noise_ns;    /* the late delays of a middling rank, added as chance would */
    double noise_times; /* how often a middling rank is late for long */
    double crowding;    /* among more ranks, the unluckiest strays further */
    double clock_error_ns;
    bool has_straggler, lacks_ranks;
};

static double net_delay(const struct kt_rank_arrivals *rank)
{
    return rank->late_ns - rank->early_ns;
}

/* The size of the delays that make up most of its lateness. */
static double usual_delay(const struct kt_rank_arrivals *rank)
{
    return rank->late_ns > 0 ? rank->late_squares / rank->late_ns : 0;
}

static bool matters(const struct kt_rank_arrivals *rank, double total_ns, double usual_ns)
{
    double share = total_ns / (double)KT_MAX(rank->to_ns - rank->from_ns, 1);
    return (share >= LEAST_SHARE && usual_ns >= LEAST_DELAY_NS) ||
           (share >= LEAST_SHARE_IF_LONG && usual_ns >= KT_LONG_DELAY_NS);
}

/* Ranks that share cores are late by turns, for a time slice or about as long as their ends lie
 * apart. One may be unlucky for seconds on end, so such delays must be far clearer. */
static bool stands_out(const struct court *court, const struct kt_rank_arrivals *rank)
{
    double net = net_delay(rank), usual = usual_delay(rank);
    bool may_be_scheduling = usual < KT_LONG_DELAY_NS || rank->late_squares < rank->end_spread;
    double chance = fmax(court->noise_ns * court->crowding, sqrt(rank->early_squares));
    return matters(rank, net, usual) && rank->late_ns >= LEAST_LATE_TIMES * usual &&
           net >= CLEARNESS * chance &&
           sqrt(rank->late_squares) >=
               (may_be_scheduling ? SHORT_DOMINANCE : DOMINANCE) * court->noise_ns;
}

/* One long stall of other ranks outweighs a steady delay in squares, but not in number. */
static bool is_late_most_often(const struct court *court, const struct kt_rank_arrivals *rank)
{
    double times = (double)rank->times_long_late;
    double chance = fmax(court->noise_times, (double)rank->times_long_early) + TIMES_BY_CHANCE;
    return times >= CLEARNESS * chance && matters(rank, times * KT_LONG_DELAY_NS, KT_LONG_DELAY_NS);
}

/* Had a missing rank or the transfer itself been later still, this one would have waited. */
static bool is_surely_last(const struct kt_rank_arrivals *rank)
{
    return rank->inside < rank->late_squares;
}

static void judge(struct court *court, struct kt_verdict *verdict)
{
    const struct kt_rank_arrivals *rank = verdict->arrivals;
    bool is_partial = 2 * rank->partial > rank->compared;
    if (rank->unaligned > rank->compared)
        verdict->doubt = loose_clock;
    else if (rank->compared < LEAST_COMPARED)
        verdict->doubt = court->lacks_ranks ? lacks_ranks : too_few;
    else if (!stands_out(court, rank) && !is_late_most_often(court, rank))
        verdict->straggler = 0;
    else if (usual_delay(rank) <= court->clock_error_ns)
        verdict->doubt = vague_clock;
    else if (is_partial && !is_surely_last(rank))
        verdict->doubt = lacks_ranks;
    else if (2 * rank->late_to_wait_ns > rank->late_ns && !is_surely_last(rank))
        verdict->doubt = long_transfer;
    else
        verdict->straggler = 1;
    court->has_straggler |= verdict->straggler == 1;
}

/* With no one named, a straggler may be hiding among the missing, within the clocks' error, or in
 * waits that the trace lacks. */
static void doubt_acquittal(const struct court *court, struct kt_verdict *verdict)
{
    const struct kt_rank_arrivals *rank = verdict->arrivals;
    double hidden_ns = fmin(court->clock_error_ns * (double)rank->compared, rank->longer_ns);
    if (2 * rank->partial > rank->compared)
        verdict->doubt = lacks_ranks;
    else if (matters(rank, hidden_ns, court->clock_error_ns))
        verdict->doubt = vague_clock;
    else if (matters(rank, rank->unseen_ns, rank->unseen_squares / fmax(rank->unseen_ns, 1)))
        verdict->doubt = unseen_waits;
    verdict->straggler = verdict->doubt ? KT_NULL : 0;
}

static int compare_reals(const void *left, const void *right)
{
    return KT_COMPARE(*(const double *)left, *(const double *)right);
}

static double middling(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_reals);
    return count ? values[(count - 1) / 2] : 0;
}

static kt_status convene(const struct kt_verdicts *verdicts, struct court *court)
{
    double *noises = calloc(2 * verdicts->count + 1, sizeof *noises), errors[2] = {0};
    if (!noises)
        return kt_fail_memory();
    double *times = noises + verdicts->count;
    size_t count = 0;
    int64_t worst_clock = KT_NULL;
    for (size_t i = 0; i < verdicts->count; i++) {
        const struct kt_rank_arrivals *rank = verdicts->items[i].arrivals;
        court->lacks_ranks |= !rank;
        if (!rank || !rank->compared)
            continue;
        times[count] = (double)rank->times_long_late;
        noises[count++] = sqrt(rank->late_squares);
        double error = (double)rank->process->clock_error_ns;
        if (rank->process->clock == worst_clock)
            continue;
        errors[1] = fmax(errors[1], fmin(errors[0], error));
        worst_clock = error > errors[0] ? rank->process->clock : worst_clock;
        errors[0] = fmax(errors[0], error);
    }
    court->noise_ns = middling(noises, count);
    court->noise_times = middling(times, count);
    court->crowding = 1 + log2(fmax((double)count, 1)) / 5;
    court->clock_error_ns = errors[0] + errors[1];
    free(noises);
    return KT_OK;
}

static int compare_verdicts(const void *left, const void *right)
{
    const struct kt_verdict *a = left, *b = right;
    int order = KT_COMPARE(a->rank, b->rank);
    return order ? order : KT_COMPARE(a->arrivals, b->arrivals);
}

static bool add_verdict(struct kt_verdicts *verdicts, int64_t rank,
                        const struct kt_rank_arrivals *arrivals)
{
    struct kt_verdict *verdict = kt_vector_push(verdicts);
    if (verdict)
        *verdict = (struct kt_verdict){rank, arrivals, KT_NULL, arrivals ? NULL : missing};
    return verdict;
}

/* A rank's helpers, such as data loaders, have its number too. They get no row. */
static kt_status list_ranks(const struct kt_trace *trace, const struct kt_arrivals *arrivals,
                            struct kt_verdicts *out)
{
    struct kt_map listed = {0};
    bool fits = true;
    for (int idle = 0; idle < 2; idle++) {
        for (size_t i = 0; i < arrivals->processes.count && fits; i++) {
            const struct kt_rank_arrivals *process = &arrivals->processes.items[i];
            int64_t rank = process->process->rank;
            if (idle ? rank != KT_NULL && !kt_map_get(&listed, (uint64_t)rank) : process->attended)
                fits = add_verdict(out, rank, process) && kt_map_put(&listed, (uint64_t)rank, 1);
        }
    }
    for (int64_t rank = 0, ranks = kt_job_expected_ranks(trace); rank < ranks && fits; rank++)
        fits = kt_map_get(&listed, (uint64_t)rank) || add_verdict(out, rank, NULL);
    kt_map_free(&listed);
    if (out->count)
        qsort(out->items, out->count, sizeof *out->items, compare_verdicts);
    return fits ? KT_OK : kt_fail_memory();
}

/* The straggler with the most delay, of those not yet explained if `unexplained`. */
static struct kt_verdict *find_worst(const struct kt_verdicts *verdicts, bool unexplained)
{
    struct kt_verdict *worst = NULL;
    for (struct kt_verdict *at = verdicts->items; at < verdicts->items + verdicts->count; at++)
        if (at->straggler == 1 && !(unexplained && at->excess.is_sought) &&
            (!worst || net_delay(at->arrivals) > net_delay(worst->arrivals)))
            worst = at;
    return worst;
}

static kt_status explain(const struct kt_trace *trace, struct kt_verdicts *verdicts,
                         const char *step, size_t most)
{
    int64_t peers[MOST_PEERS];
    size_t cleared = 0, peer_count = 0;
    for (size_t i = 0; i < verdicts->count; i++)
        cleared += verdicts->items[i].straggler == 0;
    for (size_t i = 0, seen = 0; i < verdicts->count; i++)
        if (verdicts->items[i].straggler == 0 && peer_count * cleared <= seen++ * MOST_PEERS)
            peers[peer_count++] = verdicts->items[i].arrivals->process->row.process_id;
    kt_status status = KT_OK;
    struct kt_verdict *worst;
    while (status == KT_OK && peer_count && most-- && (worst = find_worst(verdicts, true)))
        status = kt_excess_find(trace, worst->arrivals, peers, peer_count, step, &worst->excess);
    return status;
}

kt_status kt_stragglers_judge(const struct kt_trace *trace, const struct kt_arrivals *arrivals,
                              const char *step, size_t most_explained, struct kt_verdicts *out)
{
    *out = (struct kt_verdicts){0};
    struct court court = {0};
    kt_status status = list_ranks(trace, arrivals, out);
    if (status == KT_OK)
        status = convene(out, &court);
    if (status != KT_OK)
        return status;
    for (size_t i = 0; i < out->count; i++)
        if (out->items[i].arrivals)
            judge(&court, &out->items[i]);
    for (size_t i = 0; i < out->count && !court.has_straggler; i++)
        if (out->items[i].arrivals && out->items[i].straggler == 0)
            doubt_acquittal(&court, &out->items[i]);
    return court.has_straggler ? explain(trace, out, step, most_explained) : KT_OK;
}

void kt_verdicts_free(struct kt_verdicts *verdicts)
{
    for (size_t i = 0; i < verdicts->count; i++)
        free(verdicts->items[i].excess.name);
    kt_vector_free(verdicts);
}

const struct kt_verdict *kt_stragglers_worst(const struct kt_verdicts *verdicts)
{
    return find_worst(verdicts, false);
}

void kt_stragglers_describe(const struct kt_verdicts *verdicts, const struct kt_verdict *worst,
                            struct kt_prose *prose)
{
    const struct kt_rank_arrivals *rank = worst->arrivals;
    const struct kt_excess *excess = &worst->excess;
    kt_prose_add(prose, "Straggler: %s on %s arrives %s late, and the others waited %s for it.",
                 kt_show_process(rank->process).text, rank->process->host,
                 kt_show_duration(usual_delay(rank)).text,
                 kt_show_duration((double)rank->wait_caused_ns).text);
    if (excess->kind) {
        kt_prose_add(prose, " It spends %s more a step in ",
                     kt_show_duration((double)excess->step_ns).text);
        if (excess->name)
            kt_prose_add_named(prose, excess->kind, excess->name);
        else
            kt_prose_add(prose, "host code outside any range or traced call");
        kt_prose_add(prose, ".");
    }
    struct kt_rank_list others = {0};
    for (size_t i = 0; i < verdicts->count; i++)
        if (verdicts->items[i].straggler == 1 && &verdicts->items[i] != worst)
            kt_rank_list_add(&others, verdicts->items[i].rank);
    if (others.count)
        kt_prose_add(prose, " Also late: %s.", kt_rank_list_text(&others));
}

/* Where most ranks are slow, none stands out. The few that wait for them do. */
static bool waits_for_most(const struct kt_rank_arrivals *rank)
{
    double usual = rank->early_ns > 0 ? rank->early_squares / rank->early_ns : 0;
    return matters(rank, -net_delay(rank), usual) && rank->early_ns >= LEAST_EARLY_TIMES * usual &&
           rank->early_ns >= ONE_SIDEDNESS * rank->late_ns;
}

static void describe_acquittal(const struct kt_verdicts *verdicts, struct kt_prose *prose)
{
    struct kt_rank_list early = {0}, late = {0};
    int64_t wait_ns = 0;
    for (const struct kt_verdict *at = verdicts->items; at < verdicts->items + verdicts->count;
         at++) {
        bool is_early = waits_for_most(at->arrivals);
        kt_rank_list_add(is_early ? &early : &late, at->rank);
        wait_ns = KT_MAX(wait_ns, is_early ? at->arrivals->wait_ns : 0);
    }
    if (!early.count || early.count >= late.count) {
        kt_prose_add(prose, "No rank holds the others back.");
        return;
    }
    kt_prose_add(prose, "No rank is a straggler, but most are slower than %s",
                 kt_rank_list_text(&early));
    kt_prose_add(prose, ", which waited %s%s for %s.", early.count > 1 ? "up to " : "",
                 kt_show_duration((double)wait_ns).text, kt_rank_list_text(&late));
}

kt_status kt_stragglers_print(const struct kt_verdicts *verdicts, FILE *out)
{
    const struct kt_verdict *worst = find_worst(verdicts, false);
    const char *doubt = NULL;
    size_t cleared = 0;
    for (size_t i = 0; i < verdicts->count; i++) {
        const struct kt_verdict *verdict = &verdicts->items[i];
        cleared += verdict->straggler == 0;
        if (verdict->doubt && doubt != lacks_ranks)
            doubt = verdict->doubt == missing ? lacks_ranks : verdict->doubt;
    }
    struct kt_prose prose = {0};
    if (worst)
        kt_stragglers_describe(verdicts, worst, &prose);
    else if (doubt)
        kt_prose_add(&prose, "Whether a rank holds the others back cannot be told: %s.", doubt);
    else if (cleared)
        describe_acquittal(verdicts, &prose);
    return kt_prose_print(&prose, out);
}
