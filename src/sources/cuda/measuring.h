/* Where counting and sampling meet tracing: its callbacks and flushes, and their own thread. */
#ifndef KT_SOURCES_CUDA_MEASURING_H
#define KT_SOURCES_CUDA_MEASURING_H

#include "sources/cuda/causes.h"
#include "sources/cuda/operations.h"

/* Whether any of the modes is wanted, or has yet to let go of a GPU. */
extern KT_HIDDEN atomic_bool kt_cuda_is_measuring;
/* Whether any kernel has been counted. */
extern KT_HIDDEN atomic_bool kt_cuda_has_counted;

/* Once CUPTI is ours. The exit handler may be registered, and so run, several times. */
void kt_cuda_measure_attach(CUpti_SubscriberHandle subscriber, void (*exit_handler)(void));
/* Once it is not. */
void kt_cuda_measure_abandon(void);

void kt_cuda_measure_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource);

/* On entry to a driver call that launches or copies. `cause` is NULL in a pause. When it returns
 * KT_MEASURE_PASSED, there is no need for kt_cuda_measure_leave. */
enum kt_measure_entry {
    KT_MEASURE_PASSED,
    KT_MEASURE_HELD,
    KT_MEASURE_COUNTED,
};

enum kt_measure_entry kt_cuda_measure_enter(struct kt_cuda_operation *operation,
                                            const CUpti_CallbackData *call,
                                            const struct kt_cause *cause);
/* `call` is any call's exit, or NULL when this thread can no longer be inside the one entered.
 * False when it is not the exit of that one. */
bool kt_cuda_measure_leave(const struct kt_cuda_operation *operation,
                           const CUpti_CallbackData *call);

/* Stops the exact counters, before something that they would count or spoil, or that would make
 * stopping them wait. */
void kt_cuda_measure_interrupt(void);

/* Flushes CUPTI's activity records, and the samples with them. `is_last` at exit. */
void kt_cuda_flush(bool is_ending, bool is_last);

#endif
