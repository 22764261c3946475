#include "sources/cuda/lulls.h"

#include "base/futex.h"
#include "core/core.h"

#define LULL_NS (2 * KT_MILLISECOND)
#define NOBODY 0U
#define SEVERAL UINT32_MAX
#define AT_WORK (UINT32_MAX - 1)

atomic_bool kt_lull_is_sought;

static _Atomic uint32_t caller; /* the thread whose calls have returned since the search began */
static _Atomic uint32_t deputy; /* the one that is to do the errand, or AT_WORK */
static struct errand {
    CUpti_SubscriberHandle subscriber;
    bool follows, is_done;
} errand;

void kt_lull_note_return(void)
{
    uint32_t tid = kt_tid(), first = NOBODY;
    if (!atomic_compare_exchange_strong(&caller, &first, tid) && first != tid) {
        caller = SEVERAL;
    } else if (atomic_compare_exchange_strong(&deputy, &tid, AT_WORK)) {
        kt_cuda_operations_note_traffic(errand.follows);
        errand.is_done = kt_cuda_operations_disable_idle(errand.subscriber, errand.follows);
        deputy = NOBODY;
        kt_futex_wake(&deputy);
    }
}

/* We wait meanwhile, since CUPTI's switches serve one thread at a time. */
static bool leave_to_lone_caller(CUpti_SubscriberHandle subscriber, bool follows)
{
    uint32_t tid = caller;
    if (tid == NOBODY || tid == SEVERAL)
        return false;
    errand = (struct errand){subscriber, follows};
    deputy = tid;
    struct timespec deadline = kt_deadline_after(LULL_NS);
    while (deputy == tid && kt_futex_wait(&deputy, tid, &deadline))
        continue;
    atomic_compare_exchange_strong(&deputy, &tid, NOBODY);
    while (deputy == AT_WORK)
        kt_futex_wait(&deputy, AT_WORK, NULL);
    return errand.is_done;
}

bool kt_lull_disable_callbacks(CUpti_SubscriberHandle subscriber, bool follows)
{
    if (!kt_cuda_operations_note_traffic(follows))
        return true;
    caller = NOBODY;
    kt_lull_is_sought = true;
    nanosleep(&(struct timespec){.tv_nsec = LULL_NS}, NULL);
    bool is_done = kt_cuda_operations_disable_idle(subscriber, follows) ||
                   leave_to_lone_caller(subscriber, follows);
    kt_lull_is_sought = false;
    return is_done;
}
