/* CUPTI never gives a replayed kernel's record its times, and so holds it and all later ones back.
 * The kernel gets its counted duration instead, ending where its replay did. */
#ifndef KT_SOURCES_CUDA_REPLAYS_H
#define KT_SOURCES_CUDA_REPLAYS_H

#include "sources/cuda/library.h"

/* Each context that is given work while kernels may be replayed, and each that ends. */
void kt_replays_note_context(CUcontext context);
void kt_replays_context_ending(CUcontext context);

/* While the kernel's context is idle, and no other thread can give it work. An unknown duration is
 * NaN. */
void kt_replay_ended(uint64_t dispatch_id, uint64_t end_ns, double duration_ns);

/* On CLOCK_MONOTONIC. False unless the kernel is among the last few thousand replayed. */
bool kt_replay_times(uint64_t dispatch_id, uint64_t *start_ns, uint64_t *end_ns);

#endif
