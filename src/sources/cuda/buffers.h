/* The buffers that CUPTI fills with activity records. */
#ifndef KT_SOURCES_CUDA_BUFFERS_H
#define KT_SOURCES_CUDA_BUFFERS_H

#include "sources/cuda/library.h"

kt_status kt_buffers_register(void);

/* Emits all finished work. `ending` also announces the rest, and lists what CUPTI never reported.
 */
void kt_buffers_flush(bool ending);
/* Takes all that CUPTI holds, from any thread. Work that is unfinished stays so. */
void kt_buffers_force(void);

/* The same for an ending, without calling on CUPTI, which may be gone. */
void kt_buffers_write_off(void);

/* Disowns the parent's buffers, which CUPTI's exit handler may deliver in the child too. */
void kt_buffers_forked(void);

/* As of the last flush: when the earliest wanted work that is unfinished was submitted, in ticks;
 * UINT64_MAX for none. */
uint64_t kt_buffers_oldest_unfinished(void);

#endif
