#include "sources/cuda/pm_images.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/futex.h"
#include "base/vector.h"
#include "sources/cuda/calls.h"

/* One decoding takes all that the hardware has, so this is the longest delay without a loss. */
#define LONGEST_SPAN_NS (400 * KT_MILLISECOND)

enum {
    MOST_BYTES = 64 << 20,
    FEWEST_IN_LARGEST = 1024,
    SIZES = 4, /* each twice the one before; a small image is quicker to clear and to fill */
    GRAIN = 256,
    HEADER_ROOM = 1 << 20,
};

struct patch {
    size_t offset, size;
};

/* An empty image. CUPTI is slow to make one, and makes only the size that it was last asked about.
 * Outside its patches, each byte is the same as in the sample before. */
struct blank {
    size_t samples, size, sample_size;
    KT_VECTOR(struct patch) patches;
    struct kt_bytes bytes;
};

struct image {
    uint8_t *bytes;
    const struct blank *blank;
    size_t count;
};

struct kt_pm_images {
    void *sampler;
    struct kt_schedule *schedule;
    uint64_t interval_ns;
    size_t room; /* bytes of each image */
    struct blank blanks[SIZES];
    struct image filling, evaluating;

    /* While `done` is behind `asked`, the thread has `evaluating` and what follows. */
    _Atomic uint32_t asked, done;
    _Atomic uint32_t owners;
    void (*job)(struct kt_pm_images *);
    uint8_t *samples;
    size_t stride, sample_count;
    kt_status status;
    char message[256];
};

static kt_status image_size(void *sampler, const struct kt_schedule *schedule, size_t samples,
                            size_t *out)
{
    struct kt_for_sample_size size = {.sampler = sampler,
                                      .names = schedule->names,
                                      .count = schedule->count,
                                      .most_samples = (uint32_t)samples};
    kt_status status = KT_PROFILE(cuptiPmSamplingGetCounterDataSize, &size);
    *out = size.size;
    return status;
}

kt_status kt_pm_sample_size(void *sampler, const struct kt_schedule *schedule, size_t *size)
{
    size_t smaller, larger;
    kt_status status = image_size(sampler, schedule, FEWEST_IN_LARGEST, &smaller);
    if (status == KT_OK)
        status = image_size(sampler, schedule, 2 * (size_t)FEWEST_IN_LARGEST, &larger);
    if (status == KT_OK)
        *size = KT_MAX((larger - smaller) / FEWEST_IN_LARGEST, (size_t)1);
    return status;
}

static void repeat(uint8_t *bytes, size_t from, size_t to, size_t distance)
{
    for (; from < to; from += distance)
        memcpy(bytes + from, bytes + from - distance, KT_MIN(distance, to - from));
}

static void clear(struct image *image, const struct blank *blank)
{
    const uint8_t *from = blank->bytes.items;
    size_t at = 0;
    for (size_t i = 0; i < blank->patches.count; i++) {
        struct patch patch = blank->patches.items[i];
        repeat(image->bytes, at, patch.offset, blank->sample_size);
        memcpy(image->bytes + patch.offset, from, patch.size);
        from += patch.size;
        at = patch.offset + patch.size;
    }
    repeat(image->bytes, at, blank->size, blank->sample_size);
    image->blank = blank;
    image->count = 0;
}

static const struct blank *blank_for(const struct kt_pm_images *images, size_t samples)
{
    const struct blank *blank = images->blanks;
    while (blank->samples < samples && blank < &images->blanks[SIZES - 1])
        blank++;
    return blank;
}

static bool find_patches(struct blank *blank, const uint8_t *bytes)
{
    struct patch *last = NULL;
    for (size_t at = 0; at < blank->size; at += GRAIN) {
        size_t size = KT_MIN(blank->size - at, (size_t)GRAIN);
        if (at >= blank->sample_size && !memcmp(bytes + at, bytes + at - blank->sample_size, size))
            continue;
        if (last && last->offset + last->size == at)
            last->size += size;
        else if ((last = kt_vector_push(&blank->patches)))
            *last = (struct patch){at, size};
        if (!last || !kt_bytes_append(&blank->bytes, bytes + at, size))
            return false;
    }
    return true;
}

static kt_status make_blank(struct kt_pm_images *images, struct blank *blank)
{
    kt_status status = image_size(images->sampler, images->schedule, blank->samples, &blank->size);
    if (status == KT_OK && blank->size > images->room)
        return kt_fail(KT_ERROR_STATE, "cuptiPmSamplingGetCounterDataSize gave %zu for %zu samples",
                       blank->size, blank->samples);
    struct kt_for_image image = {
        .object = images->sampler, .size = blank->size, .image = images->filling.bytes};
    if (status == KT_OK)
        status = KT_PROFILE(cuptiPmSamplingCounterDataImageInitialize, &image);
    if (status != KT_OK)
        return status;
    return find_patches(blank, image.image) ? KT_OK : kt_fail_memory();
}

static kt_status evaluate_sample(struct kt_pm_images *images, size_t index)
{
    const struct image *image = &images->evaluating;
    struct kt_schedule *schedule = images->schedule;
    struct kt_for_sample_times times = {.sampler = images->sampler,
                                        .image = image->bytes,
                                        .size = image->blank->size,
                                        .index = index};
    kt_status status = KT_PROFILE(cuptiPmSamplingCounterDataGetSampleInfo, &times);
    if (status == KT_OK)
        status = kt_schedule_evaluate(schedule, image->bytes, image->blank->size, index);
    if (status != KT_OK)
        return status;
    struct kt_pm_sample *sample = (void *)(images->samples + index * images->stride);
    *sample = (struct kt_pm_sample){times.start_ns, times.end_ns};
    memcpy(sample->values, schedule->values, schedule->count * sizeof(double));
    images->sample_count++;
    return KT_OK;
}

static void evaluate(struct kt_pm_images *images)
{
    size_t count = images->evaluating.count;
    for (size_t i = 0; i < count && images->status == KT_OK; i++)
        images->status = evaluate_sample(images, i);
    if (images->status != KT_OK)
        snprintf(images->message, sizeof images->message, "%s", kt_message());
    clear(&images->evaluating, blank_for(images, count + count / 2));
}

/* A first touch of memory can take longer than the samples that it has room for. */
static void touch(struct kt_pm_images *images)
{
    memset(images->filling.bytes, 0, 2 * images->room);
}

static void let_go(struct kt_pm_images *images)
{
    if (--images->owners == 0)
        free(images);
}

static void work(void *argument)
{
    struct kt_pm_images *images = argument;
    kt_cuda_own_calls_begin(0);
    while (kt_futex_reach(&images->asked, images->done + 1, -1) && images->job) {
        images->job(images);
        kt_futex_bump(&images->done);
    }
    let_go(images);
}

static void wait_for_thread(struct kt_pm_images *images)
{
    kt_futex_reach(&images->done, images->asked, -1);
}

/* NULL ends the thread. */
static void ask(struct kt_pm_images *images, void (*job)(struct kt_pm_images *))
{
    images->job = job;
    kt_futex_bump(&images->asked);
}

kt_status kt_pm_images_open(void *sampler, struct kt_schedule *schedule, size_t sample_size,
                            uint64_t interval_ns, struct kt_pm_images **out)
{
    struct kt_pm_images *images = *out = calloc(1, sizeof *images);
    if (!images)
        return kt_fail_memory();
    size_t most = KT_MAX(LONGEST_SPAN_NS / interval_ns, (size_t)FEWEST_IN_LARGEST);
    most = KT_MIN(most, MOST_BYTES / sample_size);
    *images = (struct kt_pm_images){sampler, schedule, interval_ns, .owners = 2};
    for (size_t i = 0; i < SIZES; i++)
        images->blanks[i] = (struct blank){most >> (SIZES - 1 - i), .sample_size = sample_size};
    images->room = (most * sample_size / HEADER_ROOM + 2) * HEADER_ROOM;
    images->stride = sizeof(struct kt_pm_sample) + schedule->count * sizeof(double);
    images->samples = calloc(most, images->stride);
    uint8_t *bytes =
        mmap(NULL, 2 * images->room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes != MAP_FAILED) {
        madvise(bytes, 2 * images->room, MADV_HUGEPAGE);
        madvise(bytes, 2 * images->room, MADV_DONTFORK);
        images->filling.bytes = bytes;
        images->evaluating.bytes = bytes + images->room;
    }
    if (!images->samples || bytes == MAP_FAILED || !kt_thread_start("kerntrace-pm", work, images)) {
        images->owners = 1;
        return kt_fail(KT_ERROR_STATE, "there is no memory or no thread to decode samples");
    }
    ask(images, touch);
    return KT_OK;
}

kt_status kt_pm_images_prepare(struct kt_pm_images *images)
{
    kt_status status = KT_OK;
    wait_for_thread(images);
    for (size_t i = 0; i < SIZES && status == KT_OK; i++)
        status = make_blank(images, &images->blanks[i]);
    if (status != KT_OK)
        return status;
    clear(&images->filling, blank_for(images, 0));
    clear(&images->evaluating, blank_for(images, 0));
    return KT_OK;
}

void kt_pm_images_close(struct kt_pm_images *images)
{
    if (!images)
        return;
    wait_for_thread(images);
    for (size_t i = 0; i < SIZES; i++) {
        kt_vector_free(&images->blanks[i].patches);
        kt_vector_free(&images->blanks[i].bytes);
    }
    if (images->filling.bytes)
        munmap(KT_MIN(images->filling.bytes, images->evaluating.bytes), 2 * images->room);
    free(images->samples);
    ask(images, NULL);
    let_go(images);
}

uint64_t kt_pm_images_period_ns(const struct kt_pm_images *images)
{
    return images->blanks[0].samples * images->interval_ns / 2;
}

/* With a margin for the samples that come before CUPTI looks. */
static const struct blank *blank_for_backlog(const struct kt_pm_images *images, uint64_t since_ns)
{
    size_t backlog = (kt_clock_ns(CLOCK_MONOTONIC) - since_ns) / images->interval_ns;
    return blank_for(images, backlog + images->blanks[0].samples / 4);
}

kt_status kt_pm_images_decode(struct kt_pm_images *images, uint64_t *since_ns,
                              struct kt_pm_decoding *out)
{
    struct image *image = &images->filling;
    for (const struct blank *fit; (fit = blank_for_backlog(images, *since_ns)) > image->blank;)
        clear(image, fit);
    *since_ns = kt_clock_ns(CLOCK_MONOTONIC);
    size_t size = image->blank->size;
    struct kt_for_sample_decode decoding = {
        .sampler = images->sampler, .image = image->bytes, .size = size};
    struct kt_for_sample_count count = {.image = image->bytes, .size = size};
    *out = (struct kt_pm_decoding){0};
    /* An overflow comes as a lack of memory, or from some drivers as an unknown error. */
    if (KT_PROFILE(cuptiPmSamplingDecodeData, &decoding) != KT_OK)
        return KT_ERROR_NO_MEMORY;
    kt_status status = KT_PROFILE(cuptiPmSamplingGetCounterDataInfo, &count);
    image->count = KT_MIN(count.completed, image->blank->samples);
    *out = (struct kt_pm_decoding){image->count, decoding.overflowed,
                                   decoding.stop_reason == KT_IMAGE_FULL};
    return status;
}

kt_status kt_pm_images_take(struct kt_pm_images *images,
                            void (*take)(void *context, const struct kt_pm_sample *sample),
                            void *context)
{
    wait_for_thread(images);
    for (size_t i = 0; i < images->sample_count; i++)
        take(context, (const void *)(images->samples + i * images->stride));
    images->sample_count = 0;
    if (images->status != KT_OK)
        return kt_fail(images->status, "%s", images->message);
    if (images->filling.count) {
        struct image cleared = images->evaluating;
        images->evaluating = images->filling;
        images->filling = cleared;
        ask(images, evaluate);
    }
    return KT_OK;
}
