/* What each runtime and driver call is. CUPTI supplies the names, so new calls need no new build.
 */
#ifndef KT_SOURCES_CUDA_OPERATIONS_H
#define KT_SOURCES_CUDA_OPERATIONS_H

#include "core/core.h"
#include "sources/cuda/library.h"

/* Why a call matters even when it is not recorded. */
enum kt_cuda_role {
    KT_ROLE_NONE,
    KT_ROLE_CAUSES, /* copies, allocations, overheads or a graph's work carry its id */
    KT_ROLE_LAUNCHES_KERNEL,
    KT_ROLE_WAITS_FOR_CONTEXT,
    KT_ROLE_WAITS_FOR_GIVEN_CONTEXT,
    KT_ROLE_WAITS_FOR_STREAM,
    KT_ROLE_WAITS_FOR_EVENT,
    KT_ROLE_RECORDS_EVENT,
    KT_ROLE_BLOCKS_STREAM, /* perhaps until later work has run */
    /* These are rare, and change what holds later, so they are always followed. */
    KT_ROLE_BEGINS_CAPTURE,
    KT_ROLE_ENDS_CAPTURE,
    KT_ROLE_STARTS_PROFILER,
    KT_ROLE_STOPS_PROFILER,
    KT_ROLE_INITIALIZES,
};

struct kt_cuda_operation {
    const char *text;      /* NULL for an id that CUPTI does not have */
    _Atomic uint32_t name; /* made on first use, to keep unused names out of the trace */
    uint8_t kind, role;
    bool per_thread_stream; /* its NULL stream is the thread's own */
    bool returns_no_result;
    bool is_awaited; /* it starts a graph or a copy that may outlast it */
    bool uses_graph; /* so CUPTI must be on, and stay on */
    atomic_bool wanted;
    bool enabled;
    const char *cupti_name;   /* with its version */
    _Atomic uint64_t traffic; /* its outermost calls, in the three counts below */
    uint64_t traffic_seen;    /* before the last look for a lull */
    _Atomic uint32_t lapses;  /* counts up to odd when its callback is disabled, and on to even */
};

#define KT_CUDA_CALL_WANTED UINT64_C(1) /* under way, and not in a pause */
#define KT_CUDA_CALL_UNDER_WAY (UINT64_C(1) << 16)
#define KT_CUDA_CALL_ENTERED (UINT64_C(1) << 32)

enum {
    KT_CUDA_OPERATIONS = 2048
};

/* [domain is the runtime's][callback id] */
extern KT_HIDDEN struct kt_cuda_operation kt_cuda_operations[2][KT_CUDA_OPERATIONS];

void kt_cuda_operations_load(void);

/* Works out which calls are wanted, and asks CUPTI for those and for the ones with a role. Most
 * roles matter only while device work is followed. */
kt_status kt_cuda_operations_enable(CUpti_SubscriberHandle subscriber, bool records, bool follows);
/* False when none of the others is enabled. */
bool kt_cuda_operations_note_traffic(bool follows);
/* Gives up the others. False when one was in use since that note, and had to stay. */
bool kt_cuda_operations_disable_idle(CUpti_SubscriberHandle subscriber, bool follows);
/* Whether a call is under way whose work is wanted. */
bool kt_cuda_operations_are_submitting(void);

#endif
