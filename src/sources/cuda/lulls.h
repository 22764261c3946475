/* Finds a safe moment to disable callbacks. CUPTI keeps a thread's correlation id from a runtime
 * call's entry to its exit, so it must not miss an exit, and we hear of an entry only after it
 * does. So a callback goes after a lull in its calls, or between two calls of a thread that was
 * alone for as long. */
#ifndef KT_SOURCES_CUDA_LULLS_H
#define KT_SOURCES_CUDA_LULLS_H

#include "sources/cuda/operations.h"

extern KT_HIDDEN atomic_bool kt_lull_is_sought;

/* Gives up the callbacks that are not needed. False when one was in use, and had to stay. */
bool kt_lull_disable_callbacks(CUpti_SubscriberHandle subscriber, bool follows);
/* While one is sought: after the exit of each outermost call. */
void kt_lull_note_return(void);

#endif
