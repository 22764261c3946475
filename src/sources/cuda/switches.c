#include "sources/cuda/switches.h"

#include "core/control.h"
#include "sources/cuda/counters.h"
#include "sources/cuda/lulls.h"
#include "sources/cuda/migrations.h"
#include "sources/cuda/pauses.h"
#include "sources/cuda/scratch.h"

#define BIT(kind) KT_KIND_BIT(KT_RECORD_##kind)
/* What cannot be recorded without following the calls that cause and await it. */
#define FOLLOWED                                                                                   \
    (BIT(KERNEL) | BIT(COPY) | BIT(ALLOCATION) | BIT(OVERHEAD) | BIT(DEVICE_RANGE) |               \
     BIT(SCRATCH) | BIT(COUNTER) | BIT(DEVICE_SAMPLE) | BIT(PC_SAMPLE))

enum {
    KEEPS_GRAPH_IDS = 130101,
};

static struct activity {
    uint64_t serves;
    CUpti_ActivityKind kind;
    bool in_graphs, is_on, was_on;
    _Atomic uint64_t off_ns, on_ns;
} activities[] = {
    {BIT(KERNEL), CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, true},
    {BIT(COPY), CUPTI_ACTIVITY_KIND_MEMCPY, true},
    {BIT(COPY), CUPTI_ACTIVITY_KIND_MEMCPY2, true},
    {BIT(COPY) | BIT(DEVICE_RANGE), CUPTI_ACTIVITY_KIND_MEMSET, true},
    {BIT(ALLOCATION), CUPTI_ACTIVITY_KIND_MEMORY2},
    {BIT(OVERHEAD), CUPTI_ACTIVITY_KIND_OVERHEAD},
};

atomic_bool kt_cuda_kernels_are_on, kt_cuda_graph_ids_are_wrong;

static struct switches {
    bool has_started, may_have_surplus;
    uint32_t version;
    uint64_t needed;
} switches;

kt_status kt_cuda_switch_on(CUpti_SubscriberHandle subscriber)
{
    uint32_t version = kt_wants_version;
    uint64_t needed = kt_cuda_kinds_now();
    if (switches.has_started && version == switches.version && needed == switches.needed)
        return KT_OK;
    if (needed & ~switches.needed & BIT(SCRATCH))
        kt_cuda_scratch_follow_again();
    switches = (struct switches){true, true, version, needed};
    /* The calls first, so that no record comes whose cause is unknown. */
    kt_status status = kt_cuda_operations_enable(subscriber, needed & BIT(CALL), needed & FOLLOWED);
    for (size_t i = 0; i < KT_COUNT(activities) && status == KT_OK; i++) {
        struct activity *activity = &activities[i];
        if (activity->is_on || !(needed & activity->serves))
            continue;
        if (activity->was_on && activity->in_graphs && kt_cupti.version < KEEPS_GRAPH_IDS)
            kt_cuda_graph_ids_are_wrong = true;
        activity->on_ns = kt_clock_ns(CLOCK_MONOTONIC);
        status =
            kt_cupti_check(kt_cupti.cuptiActivityEnable(activity->kind), "cuptiActivityEnable");
        activity->is_on = status == KT_OK;
        activity->was_on |= activity->is_on;
    }
    kt_cuda_kernels_are_on = activities[0].is_on;
    return status;
}

/* Returns whether any is still on. */
static bool switch_activities_off(uint64_t needed)
{
    bool any_on = false;
    kt_cuda_kernels_are_on = activities[0].is_on && needed & activities[0].serves;
    for (struct activity *activity = activities; activity < activities + KT_COUNT(activities);
         activity++) {
        if (activity->is_on && !(needed & activity->serves)) {
            kt_cupti.cuptiActivityDisable(activity->kind);
            activity->is_on = false;
            activity->off_ns = kt_clock_ns(CLOCK_MONOTONIC);
        }
        any_on |= activity->is_on;
    }
    return any_on;
}

bool kt_cuda_was_off_at(CUpti_ActivityKind kind, uint64_t time_ns)
{
    for (size_t i = 0; i < KT_COUNT(activities); i++)
        if (activities[i].kind == kind)
            return time_ns > activities[i].off_ns && time_ns < activities[i].on_ns;
    return false;
}

bool kt_cuda_may_switch_off(void)
{
    return switches.may_have_surplus && !kt_cuda_operations_are_submitting();
}

void kt_cuda_switch_off(CUpti_SubscriberHandle subscriber)
{
    if (kt_counters_are_started())
        return;
    bool follows = kt_cupti.version == KT_CUPTI_DEADLOCKS_WHEN_SWITCHED_OFF ||
                   switch_activities_off(switches.needed) || switches.needed & FOLLOWED;
    /* These cannot be switched on again. */
    if (kt_control_state() == KT_DETACHED &&
        kt_cupti.version != KT_CUPTI_DEADLOCKS_WHEN_SWITCHED_OFF)
        kt_cuda_migrations_stop();
    switches.may_have_surplus = !kt_lull_disable_callbacks(subscriber, follows);
}

void kt_cuda_switches_reset(void)
{
    switch_activities_off(0);
    for (size_t i = 0; i < KT_COUNT(activities); i++)
        activities[i].was_on = false;
    switches = (struct switches){0};
}
