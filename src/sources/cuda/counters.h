/* Exact counters. Launches are counted one at a time, and CUPTI's range profiler stays started
 * between them, for a batch that ends before the GPU is given any other work. */
#ifndef KT_SOURCES_CUDA_COUNTERS_H
#define KT_SOURCES_CUDA_COUNTERS_H

#include "sources/cuda/causes.h"
#include "sources/cuda/profiler.h"

/* On entry to a driver call that gives a GPU work. `launch` is NULL unless that is one kernel whose
 * counters may be wanted. True when it is being counted. */
bool kt_counters_enter(const struct kt_measure_request *request, const struct kt_gpu *gpu,
                       const struct kt_cause *launch);
/* Always after that, on the same thread. `launched` is false for a call that failed. */
void kt_counters_leave(uint32_t ordinal, bool launched);

/* Emits the batch's values, unless a counted kernel keeps it waiting for long. */
void kt_counters_flush(uint32_t ordinal, bool is_ending);
/* When the oldest launch began whose values are still to come, in ticks; UINT64_MAX for none. */
uint64_t kt_counters_oldest_pending(void);
/* Ends all batches, and any that is just starting. */
void kt_counters_interrupt(void);
/* While they are, no launch may go unseen. */
bool kt_counters_are_started(void);

bool kt_counters_are_held(uint32_t ordinal);
/* Gives up the GPU's counters unless they serve `kept`. False while they are in use. */
bool kt_counters_release(uint32_t ordinal, const struct kt_measure_request *kept);
void kt_counters_context_ending(const struct kt_gpu *gpu);

#endif
