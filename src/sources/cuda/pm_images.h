/* Turns the hardware's samples into values. Decoding them into one of CUPTI's images takes about as
 * long as evaluating that image, so a second thread evaluates one while the other is filled. */
#ifndef KT_SOURCES_CUDA_PM_IMAGES_H
#define KT_SOURCES_CUDA_PM_IMAGES_H

#include "sources/cuda/schedule.h"

struct kt_pm_images;

struct kt_pm_sample {
    uint64_t start_ns, end_ns;
    double values[];
};

struct kt_pm_decoding {
    size_t count;
    bool overflowed; /* the hardware's buffer did */
    bool is_full;    /* the image was, and CUPTI threw away the samples that did not fit */
};

/* What a sample takes in an image, which the time to decode and to evaluate it follow. */
kt_status kt_pm_sample_size(void *sampler, const struct kt_schedule *schedule, size_t *size);

/* Close them after a failure too. The schedule's values are theirs until then. */
kt_status kt_pm_images_open(void *sampler, struct kt_schedule *schedule, size_t sample_size,
                            uint64_t interval_ns, struct kt_pm_images **out);
/* Once the sampler is configured. */
kt_status kt_pm_images_prepare(struct kt_pm_images *images);
void kt_pm_images_close(struct kt_pm_images *images);

/* How often it is cheapest to decode. */
uint64_t kt_pm_images_period_ns(const struct kt_pm_images *images);

/* Decodes what the hardware has sampled since a CLOCK_MONOTONIC time, which it moves up to now. */
kt_status kt_pm_images_decode(struct kt_pm_images *images, uint64_t *since_ns,
                              struct kt_pm_decoding *out);
/* Waits for the evaluation under way, and passes its samples on, with CUPTI's times. Then it starts
 * that of the last decoding. */
kt_status kt_pm_images_take(struct kt_pm_images *images,
                            void (*take)(void *context, const struct kt_pm_sample *sample),
                            void *context);

#endif
