/* The two modes that run beside the program. holders.c makes their calls, one at a time, with the
 * GPU's context current where it still has one. */
#ifndef KT_SOURCES_CUDA_SAMPLER_H
#define KT_SOURCES_CUDA_SAMPLER_H

#include "sources/cuda/profiler.h"

/* Longer samples of counters are sums of such. */
#define KT_LONGEST_SAMPLE_NS KT_MILLISECOND

struct kt_sampler {
    /* Leaves `*out` NULL when there is nothing to sample. Else close it, after a failure too. */
    kt_status (*open)(const struct kt_measure_request *request, const struct kt_gpu *gpu,
                      void **out);
    kt_status (*start)(void *state);
    /* Takes what the hardware has. KT_ERROR_NO_MEMORY: it overflowed, and must be opened anew. */
    kt_status (*collect)(void *state);
    /* Also collects the rest. */
    kt_status (*stop)(void *state);
    /* Emits what was held back, up to a CLOCK_MONOTONIC time. May be NULL. */
    void (*emit)(void *state, uint64_t until_ns, bool is_polled);
    void (*close)(void *state);
    /* How often to collect between flushes. NULL for never. */
    uint64_t (*period_ns)(const void *state);
};

extern KT_HIDDEN const struct kt_sampler kt_pm_sampler, kt_pc_sampler;

#endif
