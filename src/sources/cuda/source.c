/* The CUDA source's life: the driver calls InitializeInjection from inside its first cuInit, or
 * a session that starts after that subscribes by itself. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <kerntrace/activity.h>

#include "base/settings.h"
#include "core/catalog.h"
#include "core/rest.h"
#include "sources/cuda/buffers.h"
#include "sources/cuda/calls.h"
#include "sources/cuda/causes.h"
#include "sources/cuda/counters.h"
#include "sources/cuda/devices.h"
#include "sources/cuda/lulls.h"
#include "sources/cuda/measuring.h"
#include "sources/cuda/migrations.h"
#include "sources/cuda/pauses.h"
#include "sources/cuda/scratch.h"
#include "sources/cuda/stamps.h"
#include "sources/cuda/switches.h"

enum phase {
    IDLE, /* CUPTI is not ours: never started, failed, detached, or in a forked child */
    TRACING,
    EXITING, /* our exit handler has run, and CUPTI's own may follow at any time */
};

/* By number, since the earliest 12.x headers lack them. */
enum {
    STATE_DOMAIN = 6,
    STATE_FATAL_ERROR = 1,
    STATE_ERROR = 2,
};

struct state_notice {
    CUptiResult result;
    const char *message;
};

static CUpti_SubscriberHandle subscriber;
static _Atomic(enum phase) phase;
static atomic_bool was_offered, came_in_time, driver_is_ready;
static atomic_int init_result;
static atomic_int
    late_calls; /* threads inside CUDA during EXITING, which shows that it still lives */

static void give_up(const char *consequence)
{
    kt_warn("%s: %s", consequence, kt_message());
    kt_loss("cuda", KT_UNKNOWN64, "%s: %s", consequence, kt_message());
}

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
    driver_is_ready = true;
    if (id == CUPTI_CBID_RESOURCE_CU_INIT_FINISHED) {
        kt_cuda_migrations_start();
    } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
        kt_cuda_device_describe(resource->context);
        kt_cuda_scratch_context_created(resource->context);
    } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
        kt_cuda_stamps_forget_context(resource->context);
        kt_cuda_scratch_context_ending(resource->context);
    }
    kt_cuda_measure_resource(id, resource);
}

static void on_state(CUpti_CallbackId id, const struct state_notice *notice)
{
    if (id != STATE_FATAL_ERROR && id != STATE_ERROR)
        return;
    kt_cupti_check(notice->result, notice->message ? notice->message : "CUPTI");
    if (id == STATE_ERROR) {
        kt_loss("cuda", KT_UNKNOWN64, "records may be missing: %s", kt_message());
    } else if (atomic_exchange(&phase, IDLE) != IDLE) {
        kt_cuda_measure_abandon();
        give_up("CUDA tracing has stopped");
    }
}

static void on_call(struct kt_cuda_operation *operation, const CUpti_CallbackData *call)
{
    bool returned = kt_cuda_on_call(operation, call);
    if (KT_UNLIKELY(operation->role == KT_ROLE_INITIALIZES) && call->callbackSite == CUPTI_API_EXIT)
        init_result = *(const int *)call->functionReturnValue;
    if (KT_UNLIKELY(atomic_load_explicit(&kt_lull_is_sought, memory_order_relaxed)) && returned)
        kt_lull_note_return();
    /* Work from a later exit handler gets no other flush. */
    if (KT_UNLIKELY(phase == EXITING) && returned && operation->kind != KT_CALL_OTHER) {
        late_calls++;
        kt_sources_flush_ending();
        late_calls--;
    }
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data)
{
    int saved = errno;
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API || domain == CUPTI_CB_DOMAIN_DRIVER_API) {
        if (id < KT_CUDA_OPERATIONS && phase != IDLE)
            on_call(&kt_cuda_operations[domain == CUPTI_CB_DOMAIN_RUNTIME_API][id], data);
    } else if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
        on_resource(id, data);
    } else if ((int)domain == STATE_DOMAIN) {
        on_state(id, data);
    }
    errno = saved;
}

static kt_status enable_everything(void)
{
    static const CUpti_CallbackId resources[] = {CUPTI_CBID_RESOURCE_CU_INIT_FINISHED,
                                                 CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
                                                 CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING};
    kt_cupti.cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
    kt_cupti.cuptiEnableDomain(1, subscriber, (CUpti_CallbackDomain)STATE_DOMAIN);
    kt_status status = kt_buffers_register();
    for (size_t i = 0; i < KT_COUNT(resources) && status == KT_OK; i++)
        status = kt_cupti_check(
            kt_cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, resources[i]),
            "cuptiEnableCallback");
    if (status != KT_OK)
        return status;
    kt_cuda_operations_load();
    kt_cuda_pause_start();
    return kt_cuda_switch_on(subscriber);
}

static kt_status start_cupti(void)
{
    kt_status status =
        kt_cupti_check(kt_cupti.cuptiSubscribe(&subscriber, on_callback, NULL), "cuptiSubscribe");
    if (status != KT_OK)
        return status;
    status = enable_everything();
    if (status != KT_OK) {
        kt_cuda_switches_reset();
        kt_cupti.cuptiUnsubscribe(subscriber);
    }
    return status;
}

static void explain_missing_device(void)
{
    if (atomic_exchange(&driver_is_ready, true))
        return;
    /* NVIDIA's OpenCL injects us too, and never starts CUDA. */
    if (!init_result && dlopen("libnvidia-opencl.so.1", RTLD_LAZY | RTLD_NOLOAD))
        return;
    const char *cause = NULL;
    if (init_result)
        kt_driver.cuGetErrorName((CUresult)init_result, &cause);
    kt_message_set("the driver did not start (%s)",
                   cause ? cause : "it has no device for this process");
    give_up("there is no CUDA device to trace");
}

static void switch_on(void)
{
    if (kt_cuda_switch_on(subscriber) != KT_OK)
        give_up("CUDA tracing did not start again");
}

static void flush_and_switch(void)
{
    kt_cuda_pause_check();
    switch_on();
    kt_cuda_pause_prepare();
    bool may_switch_off = kt_cuda_may_switch_off();
    kt_cuda_flush(false, false);
    bool all_finished = kt_buffers_oldest_unfinished() == UINT64_MAX;
    if (kt_cuda_pause_conclude(all_finished)) {
        switch_on(); /* which now finds that nothing is needed */
        may_switch_off = true;
    }
    if (may_switch_off && all_finished)
        kt_cuda_switch_off(subscriber);
    if (kt_cuda_may_switch_off())
        kt_rest_try_again();
}

static void flush(enum kt_flush_reason reason)
{
    bool ending = reason == KT_FLUSH_ENDING;
    if (phase == IDLE)
        return;
    if (ending || init_result)
        explain_missing_device();
    /* No thread waits for the timer's flush, so CUPTI could be torn down in the middle of it. */
    if (phase == EXITING && !(ending && late_calls)) {
        if (ending)
            kt_buffers_write_off();
        return;
    }
    kt_cuda_own_calls_begin(0);
    if (ending)
        kt_cuda_flush(true, phase == EXITING);
    else
        flush_and_switch();
}

/* Once CUPTI is not ours, as in a forked child, nothing more will come. */
static uint64_t oldest_counted(void)
{
    return phase != IDLE && kt_cuda_has_counted ? kt_counters_oldest_pending() : UINT64_MAX;
}

static uint64_t oldest_unfinished(void)
{
    uint64_t work = phase != IDLE ? kt_buffers_oldest_unfinished() : UINT64_MAX;
    uint64_t counters = oldest_counted();
    return KT_MIN(work, counters);
}

static void forked(void)
{
    phase = IDLE;
    kt_buffers_forked();
    kt_timer_offer(KT_RUNTIME_CUDA, NULL);
}

static void before_teardown(void)
{
    if (phase != TRACING)
        return;
    late_calls++;
    phase = EXITING;
    kt_sources_flush_ending();
    late_calls--;
}

/* False, with a message, when CUDA cannot be traced. Only the first call does anything. */
static bool inject(void)
{
    static struct kt_source source = {
        "cuda", NULL, flush, forked, oldest_unfinished, .oldest_counted = oldest_counted};
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static char failure[1024];
    pthread_mutex_lock(&lock);
    if (!source.attached) {
        kt_source_attach(&source);
        uint64_t began = kt_ticks();
        kt_status status = kt_causes_init() ? kt_driver_bind() : kt_fail_memory();
        if (status == KT_OK)
            status = kt_cupti_find(start_cupti);
        if (status == KT_OK) {
            phase = TRACING;
            kt_cuda_pause_started();
            kt_timer_offer(KT_RUNTIME_CUDA, kt_cuda_stamp);
            kt_cuda_measure_attach(subscriber, before_teardown);
            /* Registered after CUPTI's and the runtime's own, so it runs before them. */
            atexit(before_teardown);
        } else {
            snprintf(failure, sizeof failure, "%s", kt_message());
        }
        kt_overhead_note(KT_OVERHEAD_TRACER_START, began);
    }
    pthread_mutex_unlock(&lock);
    if (*failure)
        kt_message_set("%s", failure);
    return !*failure;
}

KT_EXPORT int InitializeInjection(void)
{
    static atomic_flag injected = ATOMIC_FLAG_INIT;
    int saved = errno;
    was_offered = true;
    /* CUPTI has room for one profiler, so a process that is only armed leaves it free for now. */
    bool is_wanted = kt_core_is_traced() && (kt_needed_kinds() || kt_expected_kinds());
    if (is_wanted && !atomic_flag_test_and_set(&injected)) {
        came_in_time = true;
        if (!inject())
            give_up("CUDA is not traced");
    }
    errno = saved;
    return 1;
}

/* The driver's function, if the driver is loaded. */
static void *driver_function(const char *name)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    void *function = driver ? dlsym(driver, name) : NULL;
    dlerror();
    return function;
}

/* 0 until the driver is initialised. */
static int count_devices(void)
{
    __typeof__(cuDeviceGetCount) *ask = driver_function("cuDeviceGetCount");
    int count = 0;
    return ask && ask(&count) == CUDA_SUCCESS ? count : 0;
}

/* CUPTI tells only of the contexts that are made from now on. */
static void describe_devices_in_use(int count)
{
    kt_cuda_devices_read((uint32_t)count);
    __typeof__(cuDevicePrimaryCtxGetState) *ask = driver_function("cuDevicePrimaryCtxGetState");
    for (int ordinal = 0; ask && ordinal < count; ordinal++) {
        unsigned flags;
        int is_active = 0;
        if (ask(ordinal, &flags, &is_active) == CUDA_SUCCESS && is_active)
            kt_cuda_device_describe_ordinal((uint32_t)ordinal);
    }
}

static kt_status check_hook(void)
{
    const char *hook = kt_setting("CUDA_INJECTION64_PATH");
    if (hook && !strstr(hook, "libkerntrace"))
        return kt_fail(KT_ERROR_STATE,
                       "CUDA is not traced: CUDA_INJECTION64_PATH names %s; unset it", hook);
    return KT_OK;
}

static kt_status reach(uint64_t kinds)
{
    static bool came_late;
    if (!kinds)
        return KT_OK;
    if (!came_in_time && !came_late) {
        int count = count_devices();
        if (!count && !was_offered)
            return check_hook();
        driver_is_ready = came_late = true;
        if (kt_driver_bind() == KT_OK)
            describe_devices_in_use(count);
    }
    if (!inject())
        return kt_explain(KT_ERROR_STATE, "CUDA is not traced");
    if (kinds & KT_KINDS(KT_KIND_PAGE_MIGRATION) && driver_is_ready && !kt_cuda_migrations_are_on())
        return kt_fail(KT_ERROR_STATE,
                       "CUDA was initialised before page migration was asked for, so that is not "
                       "traced: create the filter before the first CUDA call");
    return KT_OK;
}

static void discover(void)
{
    __typeof__(cuInit) *initialize =
        dlopen("libcuda.so.1", RTLD_LAZY) ? driver_function("cuInit") : NULL;
    if (!initialize || initialize(0) != CUDA_SUCCESS ||
        (phase == IDLE && kt_driver_bind() != KT_OK))
        return;
    for (int ordinal = 0, count = count_devices(); ordinal < count; ordinal++)
        kt_cuda_device_describe_ordinal((uint32_t)ordinal);
}

static const char functions[] =
#include "cuda_functions.list"
    ;

KT_OFFER(KT_RUNTIME_CUDA, functions, reach, discover)
