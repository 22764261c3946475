/* A gate makes a stream wait for the host or a peer: a host function, a value or a semaphore. A
 * counted launch waits for all earlier work, so behind a gate that the program opens only after
 * that launch, it would hang. */
#ifndef KT_SOURCES_CUDA_GATES_H
#define KT_SOURCES_CUDA_GATES_H

#include "sources/cuda/library.h"

/* Around each call that enqueues one. */
void kt_gate_call_entered(void);
void kt_gate_call_left(void);
/* Between the two, once the call has succeeded. */
void kt_gate_add(CUcontext context, CUstream stream);

/* Waits a while for all of them to open, and says whether they did. Keep captures out. */
bool kt_gates_await(void);
/* Whether any has come since. */
bool kt_gates_may_be_shut(void);

void kt_gates_context_ending(CUcontext context);

#endif
