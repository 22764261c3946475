/* A GPU has one set of counters, so one mode holds it at a time. This gives it to a request, and
 * opens, starts, stops and closes the samplers as that request and the pauses ask. */
#ifndef KT_SOURCES_CUDA_HOLDERS_H
#define KT_SOURCES_CUDA_HOLDERS_H

#include "sources/cuda/profiler.h"

/* What is wanted may have changed. Safe in a signal handler. */
void kt_holders_note_change(void);

/* Before the program gives a GPU work, on its thread: starts sampling if that is due. Returns the
 * request that holds the GPU, or NULL. */
const struct kt_measure_request *kt_holders_prepare(const struct kt_gpu *gpu);

/* From CUPTI's resource callbacks. */
void kt_holders_context_created(const struct kt_gpu *gpu);
void kt_holders_context_ending(const struct kt_gpu *gpu);
void kt_holders_module_reloaded(void);

/* On our thread, every so often: starts what is due, and empties the hardware's buffers. Returns
 * the nanoseconds after which they should be emptied again, or UINT64_MAX. */
uint64_t kt_holders_tend(void);
/* Emits what was counted since the last poll. */
void kt_holders_poll(void);

struct kt_flush_facts {
    uint64_t began_ns;          /* the kernels that had ended by then are in the trace */
    uint64_t oldest_unfinished; /* ticks */
    bool is_ending, is_last;
};

/* After the kernels were flushed: emits samples, and stops what has outlived its work. */
void kt_holders_flush(const struct kt_flush_facts *facts);

/* Whether any mode has hold of a GPU. */
bool kt_holders_are_active(void);
bool kt_holders_sample_pcs(void);
/* Whether a sampler runs only until the work of its window has finished. */
bool kt_holders_linger(void);

#endif
