/* Sampled counters, through CUPTI's PM sampling. A sample is held back until the kernels of its
 * time have been placed on our clock, so that it can be moved as they were. */
#include <stdlib.h>
#include <string.h>

#include "sources/cuda/pm_images.h"
#include "sources/cuda/sampler.h"
#include "sources/cuda/shifts.h"

#define SHORTEST_DEFAULT_NS (50 * KT_MICROSECOND)
#define INTERVAL_STEP_NS (10 * KT_MICROSECOND)
/* Decoding takes up to 2 ns for each byte of a sample, and needs room to catch up. */
#define NS_FOR_A_BYTE 2.5
#define HELD_SPAN_NS KT_SECOND
#define CLOCK_SLACK_NS (100 * KT_MILLISECOND)
#define RECOVERY_NS (2 * KT_SECOND)
#define DRAIN_TIMEOUT_NS (3 * KT_SECOND)

enum {
    HARDWARE_BYTES = 256 << 20,
    FEWEST_HELD = 2048,
    MOST_HELD = 1 << 16,
    MOST_FULL_IN_A_ROW = 4,
    MOST_DOUBLINGS = 2,
};

struct pm {
    struct kt_gpu gpu;
    struct kt_schedule schedule;
    void *sampler;
    struct kt_pm_images *images;
    uint64_t interval_ns, started_ns, last_end_ns;
    uint64_t decoded_ns, full_ns; /* the last decoding, and the last that filled its image */
    struct kt_clock_pair now;     /* after the samples that are being taken */
    uint64_t heard_ns;            /* the end of the latest sample, or else the start of sampling */
    uint64_t period_ns; /* for which samples are summed: 0 for none, UINT64_MAX until a poll */
    bool is_running, awaits_first, chooses_interval;
    unsigned full_in_a_row;
    uint8_t *held; /* a ring of samples, on CLOCK_MONOTONIC as CUPTI has it */
    size_t stride, capacity, first, count;
    struct kt_pm_sample *sum; /* of this period, with levels weighted by time */
    uint64_t summed_ns;
};

static struct kt_tally untimed = {"device_samples",
                                  "cuptiPmSamplingCounterDataGetSampleInfo gave impossible times"};
static struct kt_tally overflows = {
    "device_samples", "times that the GPU's buffer overflowed; raise --sample-interval"};
static struct kt_tally skipped = {"device_samples",
                                  "CUPTI left out these intervals; raise --sample-interval"};

/* Of the default interval, each time that this host could not keep up with it. */
static unsigned doublings;

static uint64_t default_interval(size_t sample_size)
{
    uint64_t least_ns = (uint64_t)((double)sample_size * NS_FOR_A_BYTE);
    uint64_t interval_ns = (least_ns / INTERVAL_STEP_NS + 1) * INTERVAL_STEP_NS;
    return KT_MAX(interval_ns, (uint64_t)SHORTEST_DEFAULT_NS) << doublings;
}

static kt_status make_room(struct pm *pm)
{
    size_t sample_size;
    kt_status status = kt_pm_sample_size(pm->sampler, &pm->schedule, &sample_size);
    if (status != KT_OK)
        return status;
    if (pm->chooses_interval)
        pm->interval_ns = default_interval(sample_size);
    pm->stride = sizeof(struct kt_pm_sample) + pm->schedule.plan->count * sizeof(double);
    pm->capacity = KT_MAX(HELD_SPAN_NS / pm->interval_ns, (size_t)FEWEST_HELD);
    pm->capacity = KT_MIN(pm->capacity, (size_t)MOST_HELD);
    pm->held = calloc(pm->capacity, pm->stride);
    pm->sum = calloc(1, pm->stride);
    if (!pm->held || !pm->sum)
        return kt_fail_memory();
    return kt_pm_images_open(pm->sampler, &pm->schedule, sample_size, pm->interval_ns, &pm->images);
}

static kt_status configure(const struct pm *pm)
{
    const struct kt_schedule *schedule = &pm->schedule;
    /* Turing and the A100 count cycles of a clock near 1 GHz. */
    bool by_cycles = !strncasecmp(schedule->chip, "TU", 2) || !strcasecmp(schedule->chip, "GA100");
    struct kt_for_sample_config config = {
        .sampler = pm->sampler,
        .config_size = schedule->config_size,
        .config = schedule->config,
        .buffer_size = HARDWARE_BYTES,
        .interval = pm->interval_ns,
        .trigger = by_cycles ? KT_TRIGGER_BY_CYCLES : KT_TRIGGER_BY_TIME,
        /* To keep the latest costs 40 ms in each decoding, and hides an overflow. */
        .keep = KT_KEEP_OLDEST,
    };
    return KT_PROFILE(cuptiPmSamplingSetConfig, &config);
}

static kt_status enable(struct pm *pm)
{
    const struct kt_schedule *schedule = &pm->schedule;
    if (schedule->passes > 1)
        return kt_fail(KT_ERROR_UNSUPPORTED,
                       "these %zu counters need %zu passes on a %s, and sampling has one; ask for "
                       "fewer, or use --counters",
                       schedule->count, schedule->passes, schedule->chip);
    struct kt_for_enabling enabling = {.owner = pm->gpu.ordinal};
    kt_status status = KT_PROFILE(cuptiPmSamplingEnable, &enabling);
    if (status != KT_OK)
        return status;
    pm->sampler = enabling.object;
    status = make_room(pm);
    if (status == KT_OK)
        status = configure(pm);
    return status == KT_OK ? kt_pm_images_prepare(pm->images) : status;
}

static void emit_sum(struct pm *pm)
{
    const struct kt_plan *plan = pm->schedule.plan;
    if (!pm->summed_ns)
        return;
    for (size_t i = 0; i < plan->raw_count; i++)
        if (plan->items[i].is_level)
            pm->sum->values[i] /= (double)pm->summed_ns;
    kt_measure_emit_samples(plan, pm->sum->values, pm->gpu.device, pm->sum->start_ns,
                            pm->sum->end_ns);
    memset(pm->sum, 0, pm->stride);
    pm->summed_ns = 0;
}

static void add_to_sum(struct pm *pm, const struct kt_pm_sample *sample)
{
    const struct kt_plan *plan = pm->schedule.plan;
    uint64_t duration = sample->end_ns - sample->start_ns;
    for (size_t i = 0; i < plan->raw_count; i++)
        pm->sum->values[i] += sample->values[i] * (plan->items[i].is_level ? (double)duration : 1);
    if (!pm->summed_ns)
        pm->sum->start_ns = sample->start_ns;
    pm->sum->end_ns = sample->end_ns;
    pm->summed_ns += duration;
    if (pm->summed_ns + duration / 2 >= pm->period_ns)
        emit_sum(pm);
}

static struct kt_pm_sample *held_at(const struct pm *pm, size_t place)
{
    return (struct kt_pm_sample *)(pm->held + (pm->first + place) % pm->capacity * pm->stride);
}

static void emit_oldest(struct pm *pm)
{
    struct kt_pm_sample *sample = held_at(pm, 0);
    uint64_t shift = (uint64_t)kt_cuda_shift_at(pm->gpu.device, sample->end_ns);
    sample->start_ns += shift;
    sample->end_ns += shift;
    if (pm->period_ns)
        add_to_sum(pm, sample);
    else
        kt_measure_emit_samples(pm->schedule.plan, sample->values, pm->gpu.device, sample->start_ns,
                                sample->end_ns);
    pm->first = (pm->first + 1) % pm->capacity;
    pm->count--;
}

static void hold(struct pm *pm, uint64_t start_ns, uint64_t end_ns, const double *values)
{
    uint64_t duration = end_ns - start_ns;
    if (pm->last_end_ns && start_ns > pm->last_end_ns + duration / 2)
        kt_tally_add(&skipped, (start_ns - pm->last_end_ns + duration / 2) / duration);
    pm->heard_ns = pm->last_end_ns = end_ns;
    if (pm->count == pm->capacity)
        emit_oldest(pm);
    struct kt_pm_sample *sample = held_at(pm, pm->count++);
    *sample = (struct kt_pm_sample){start_ns, end_ns};
    memcpy(sample->values, values, pm->schedule.count * sizeof *values);
}

static void take_sample(void *state, const struct kt_pm_sample *sample)
{
    struct pm *pm = state;
    /* The first has no true start, and counts from before it. */
    if (pm->awaits_first) {
        pm->awaits_first = false;
        return;
    }
    uint64_t ahead = (uint64_t)kt_cuda_realtime_ahead(&pm->now);
    uint64_t start_ns = sample->start_ns - ahead, end_ns = sample->end_ns - ahead;
    if (start_ns < end_ns && start_ns + CLOCK_SLACK_NS >= pm->started_ns &&
        end_ns <= pm->now.monotonic_ns + CLOCK_SLACK_NS) {
        hold(pm, start_ns, end_ns, sample->values);
    } else {
        kt_tally_add(&untimed, 1);
        pm->last_end_ns = 0;
    }
}

static kt_status take_samples(struct pm *pm)
{
    pm->now = kt_clock_pair_now();
    return kt_pm_images_take(pm->images, take_sample, pm);
}

static void emit(void *state, uint64_t until_ns, bool is_polled)
{
    struct pm *pm = state;
    /* A failure stays, for the next collection to tell. */
    if (pm->images)
        take_samples(pm);
    while (pm->count && held_at(pm, 0)->end_ns <= until_ns)
        emit_oldest(pm);
    if (is_polled || (!pm->is_running && pm->period_ns != UINT64_MAX))
        emit_sum(pm);
}

static kt_status decode(struct pm *pm, struct kt_pm_decoding *decoding)
{
    kt_status status = kt_pm_images_decode(pm->images, &pm->decoded_ns, decoding);
    if (decoding->overflowed)
        kt_tally_add(&overflows, 1);
    return status == KT_OK ? take_samples(pm) : status;
}

static kt_status collect(void *state)
{
    struct pm *pm = state;
    struct kt_pm_decoding decoding;
    kt_status status = decode(pm, &decoding);
    if (status != KT_OK || !decoding.is_full)
        return status;
    pm->full_in_a_row = pm->decoded_ns < pm->full_ns + RECOVERY_NS ? pm->full_in_a_row + 1 : 1;
    pm->full_ns = pm->decoded_ns;
    if (pm->full_in_a_row < MOST_FULL_IN_A_ROW || !pm->chooses_interval ||
        doublings == MOST_DOUBLINGS)
        return KT_OK;
    doublings++;
    return kt_fail(KT_ERROR_NO_MEMORY,
                   "this host cannot decode a sample every %llu us, so the interval is now doubled",
                   (unsigned long long)(pm->interval_ns / KT_MICROSECOND));
}

static uint64_t period_ns(const void *state)
{
    return kt_pm_images_period_ns(((const struct pm *)state)->images);
}

/* Lets the sample that is under way and the next one pass. */
static void wait_for_samples(const struct pm *pm)
{
    nanosleep(&(struct timespec){.tv_nsec = 2 * (long)pm->interval_ns}, NULL);
}

static kt_status start(void *state)
{
    struct pm *pm = state;
    pm->decoded_ns = pm->started_ns = kt_clock_ns(CLOCK_MONOTONIC);
    pm->last_end_ns = 0;
    pm->awaits_first = true;
    kt_status status = KT_PROFILE_OBJECT(cuptiPmSamplingStart, pm->sampler);
    pm->is_running = status == KT_OK;
    pm->heard_ns = kt_clock_ns(CLOCK_MONOTONIC);
    wait_for_samples(pm);
    return status;
}

static kt_status stop(void *state)
{
    struct pm *pm = state;
    wait_for_samples(pm);
    pm->is_running = false;
    uint64_t stopped_ns = kt_clock_ns(CLOCK_MONOTONIC);
    kt_status status = KT_PROFILE_OBJECT(cuptiPmSamplingStop, pm->sampler);
    /* No reason for stopping promises that there is no more. */
    struct kt_pm_decoding decoding = {.count = 1};
    bool was_full = false;
    while (status == KT_OK && decoding.count &&
           kt_clock_ns(CLOCK_MONOTONIC) < stopped_ns + DRAIN_TIMEOUT_NS) {
        status = decode(pm, &decoding);
        was_full |= decoding.is_full;
    }
    if (status == KT_OK && decoding.count)
        return kt_fail(KT_ERROR_NO_MEMORY, "cuptiPmSamplingDecodeData was more than 3 s behind");
    if (status == KT_OK &&
        pm->heard_ns + (was_full ? pm->interval_ns : CLOCK_SLACK_NS) < stopped_ns)
        kt_tally_add(&skipped, (stopped_ns - pm->heard_ns) / pm->interval_ns);
    return status;
}

static void close_sampler(void *state)
{
    struct pm *pm = state;
    emit(pm, UINT64_MAX, pm->period_ns != UINT64_MAX);
    kt_pm_images_close(pm->images);
    if (pm->is_running)
        KT_PROFILE_OBJECT(cuptiPmSamplingStop, pm->sampler);
    if (pm->sampler && KT_PROFILE_OBJECT(cuptiPmSamplingDisable, pm->sampler) != KT_OK)
        kt_loss("device_samples", KT_UNKNOWN64, "the GPU's counters stay reserved: %s",
                kt_message());
    kt_schedule_free(&pm->schedule);
    free(pm->held);
    free(pm->sum);
    free(pm);
}

/* The hardware gives neither its first sample nor a part of its last, so those are kept short. */
static void choose_interval(struct pm *pm, const struct kt_measure_request *request)
{
    uint64_t asked_ns = request->interval_ns ? request->interval_ns : SHORTEST_DEFAULT_NS;
    uint64_t parts = (asked_ns - 1) / KT_LONGEST_SAMPLE_NS + 1;
    pm->interval_ns = request->on_demand ? KT_LONGEST_SAMPLE_NS : asked_ns / parts;
    pm->chooses_interval = !request->interval_ns && !request->on_demand;
    pm->period_ns = request->on_demand ? UINT64_MAX : parts > 1 ? asked_ns : 0;
}

static kt_status open_sampler(const struct kt_measure_request *request, const struct kt_gpu *gpu,
                              void **out)
{
    struct pm *pm = *out = calloc(1, sizeof *pm);
    if (!pm)
        return kt_fail_memory();
    pm->gpu = *gpu;
    choose_interval(pm, request);
    kt_status status = kt_schedule_make(&pm->schedule, request, gpu);
    if (status != KT_OK)
        return status;
    if (!pm->schedule.plan) {
        kt_schedule_free(&pm->schedule);
        free(pm);
        *out = NULL;
        return KT_OK;
    }
    return enable(pm);
}

const struct kt_sampler kt_pm_sampler = {open_sampler, start,         collect,  stop,
                                         emit,         close_sampler, period_ns};
