#include "sources/cuda/operations.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/arena.h"

struct kt_cuda_operation kt_cuda_operations[2][KT_CUDA_OPERATIONS];

static const CUpti_CallbackDomain domains[2] = {CUPTI_CB_DOMAIN_DRIVER_API,
                                                CUPTI_CB_DOMAIN_RUNTIME_API};

/* Matched against a name without its "cu" or "cuda". The first that fits decides. */
static const struct rule {
    const char *pattern;
    enum kt_call_kind kind;
    enum kt_cuda_role role;
} rules[] = {
    {"LaunchHostFunc*", KT_CALL_LAUNCH, KT_ROLE_BLOCKS_STREAM},
    {"Launch*MultiDevice", KT_CALL_LAUNCH, KT_ROLE_CAUSES},
    {"Launch*", KT_CALL_LAUNCH, KT_ROLE_LAUNCHES_KERNEL},
    {"GraphLaunch", KT_CALL_LAUNCH, KT_ROLE_CAUSES},
    {"Memcpy*", KT_CALL_COPY, KT_ROLE_CAUSES},
    {"Memset*", KT_CALL_COPY, KT_ROLE_CAUSES},
    {"Mem*Prefetch*", KT_CALL_COPY, KT_ROLE_CAUSES},
    {"MemBatchDecompress*", KT_CALL_COPY, KT_ROLE_CAUSES},
    {"Malloc*", KT_CALL_ALLOCATE, KT_ROLE_CAUSES},
    {"Free*", KT_CALL_ALLOCATE, KT_ROLE_CAUSES},
    {"MemAlloc*", KT_CALL_ALLOCATE, KT_ROLE_CAUSES},
    {"MemFree*", KT_CALL_ALLOCATE, KT_ROLE_CAUSES},
    {"*HostAlloc", KT_CALL_ALLOCATE, KT_ROLE_CAUSES},
    {"*HostRegister", KT_CALL_ALLOCATE, KT_ROLE_CAUSES},
    {"*HostUnregister", KT_CALL_ALLOCATE, KT_ROLE_CAUSES},
    {"MemCreate", KT_CALL_ALLOCATE, KT_ROLE_CAUSES},
    {"MemRelease", KT_CALL_ALLOCATE, KT_ROLE_CAUSES},
    {"MemMap", KT_CALL_ALLOCATE, KT_ROLE_CAUSES},
    {"MemUnmap", KT_CALL_ALLOCATE, KT_ROLE_CAUSES},
    {"MemPoolTrimTo", KT_CALL_ALLOCATE, KT_ROLE_CAUSES},
    {"*Array*Create", KT_CALL_ALLOCATE, KT_ROLE_CAUSES},
    {"*ArrayDestroy", KT_CALL_ALLOCATE, KT_ROLE_CAUSES},
    {"CtxCreate", KT_CALL_ALLOCATE, KT_ROLE_CAUSES},
    {"CtxDestroy", KT_CALL_ALLOCATE, KT_ROLE_CAUSES},
    {"DevicePrimaryCtxRetain", KT_CALL_ALLOCATE, KT_ROLE_CAUSES},
    {"DeviceReset", KT_CALL_ALLOCATE, KT_ROLE_CAUSES},
    {"*SetLimit", KT_CALL_ALLOCATE, KT_ROLE_CAUSES},
    {"ModuleLoad*", KT_CALL_BUILD, KT_ROLE_CAUSES},
    {"LibraryLoad*", KT_CALL_BUILD, KT_ROLE_CAUSES},
    {"FuncLoad", KT_CALL_BUILD, KT_ROLE_CAUSES},
    {"LinkAdd*", KT_CALL_BUILD, KT_ROLE_CAUSES},
    {"LinkComplete", KT_CALL_BUILD, KT_ROLE_CAUSES},
    {"GraphInstantiate*", KT_CALL_BUILD, KT_ROLE_CAUSES},
    {"GraphExecUpdate", KT_CALL_BUILD, KT_ROLE_CAUSES},
    {"GraphUpload", KT_CALL_BUILD, KT_ROLE_CAUSES},
    {"StreamSynchronize", KT_CALL_WAIT, KT_ROLE_WAITS_FOR_STREAM},
    {"EventSynchronize", KT_CALL_WAIT, KT_ROLE_WAITS_FOR_EVENT},
    {"DeviceSynchronize", KT_CALL_WAIT, KT_ROLE_WAITS_FOR_CONTEXT},
    {"CtxSynchronize", KT_CALL_WAIT, KT_ROLE_WAITS_FOR_CONTEXT},
    {"*Synchronize", KT_CALL_WAIT, KT_ROLE_NONE},
    {"EventRecord*", KT_CALL_OTHER, KT_ROLE_RECORDS_EVENT},
    {"StreamAddCallback", KT_CALL_OTHER, KT_ROLE_BLOCKS_STREAM},
    {"StreamWaitValue*", KT_CALL_OTHER, KT_ROLE_BLOCKS_STREAM},
    {"StreamBatchMemOp", KT_CALL_OTHER, KT_ROLE_BLOCKS_STREAM},
    {"WaitExternalSemaphores*", KT_CALL_OTHER, KT_ROLE_BLOCKS_STREAM},
    {"StreamBeginCapture*", KT_CALL_OTHER, KT_ROLE_BEGINS_CAPTURE},
    {"StreamEndCapture", KT_CALL_OTHER, KT_ROLE_ENDS_CAPTURE},
    {"ProfilerStart", KT_CALL_OTHER, KT_ROLE_STARTS_PROFILER},
    {"ProfilerStop", KT_CALL_OTHER, KT_ROLE_STOPS_PROFILER},
    {"Init", KT_CALL_OTHER, KT_ROLE_INITIALIZES},
    {"*", KT_CALL_OTHER, KT_ROLE_NONE},
};

/* "cudaMemcpy_ptds_v7000" is cudaMemcpy in the program's source. */
static size_t plain_length(const char *name)
{
    const char *at = name;
    while ((at = strchrnul(at + 1, '_'))[0] && strncmp(at, "_pt", 3) != 0 &&
           !(at[1] == 'v' && isdigit((unsigned char)at[2])))
        continue;
    return (size_t)(at - name);
}

static void describe(struct kt_cuda_operation *operation, const char *name)
{
    static struct kt_arena texts;
    operation->cupti_name = name;
    /* Of the calls that the compiler writes, only the launch behind <<<>>> is the program's. */
    name += strstr(name, "Launch") ? strspn(name, "_") : 0;
    const char *text =
        strncmp(name, "cu", 2) ? NULL : kt_arena_copy(&texts, name, plain_length(name));
    if (!text)
        return;
    const char *verb = text + (strncmp(text, "cuda", 4) ? 2 : 4);
    const struct rule *rule = rules;
    while (fnmatch(rule->pattern, verb, 0) != 0)
        rule++;
    operation->text = text;
    operation->kind = (uint8_t)rule->kind;
    operation->role = (uint8_t)rule->role;
    operation->per_thread_stream = strstr(name, "_pt") != NULL;
    operation->returns_no_result = !strncmp(text, "cudaGetError", strlen("cudaGetError")) ||
                                   !strcmp(text, "cudaCreateChannelDesc");
    operation->is_awaited = !strcmp(verb, "GraphLaunch") || !fnmatch("Memcpy*Async", verb, 0) ||
                            !fnmatch("Memset*Async", verb, 0);
    operation->uses_graph = !strcmp(verb, "GraphLaunch") ||
                            !fnmatch("GraphInstantiate*", verb, 0) ||
                            rule->role == KT_ROLE_BEGINS_CAPTURE;
    /* This form takes any context as an argument, and not the current one. */
    if (!strcmp(name, "cuCtxSynchronize_v2"))
        operation->role = KT_ROLE_WAITS_FOR_GIVEN_CONTEXT;
}

void kt_cuda_operations_load(void)
{
    memset(kt_cuda_operations, 0, sizeof kt_cuda_operations);
    for (size_t domain = 0; domain < 2; domain++) {
        for (uint32_t id = 1; id < KT_CUDA_OPERATIONS; id++) {
            const char *name = NULL;
            if (kt_cupti.cuptiGetCallbackName(domains[domain], id, &name) == CUPTI_SUCCESS && name)
                describe(&kt_cuda_operations[domain][id], name);
        }
    }
}

static bool is_needed(const struct kt_cuda_operation *operation, bool follows)
{
    return operation->wanted || (operation->uses_graph && operation->kind != KT_CALL_LAUNCH) ||
           operation->role >= (follows ? KT_ROLE_CAUSES : KT_ROLE_BEGINS_CAPTURE);
}

kt_status kt_cuda_operations_enable(CUpti_SubscriberHandle subscriber, bool records, bool follows)
{
    for (size_t domain = 0; domain < 2; domain++) {
        for (uint32_t id = 1; id < KT_CUDA_OPERATIONS; id++) {
            struct kt_cuda_operation *operation = &kt_cuda_operations[domain][id];
            if (!operation->text)
                continue;
            operation->wanted = records && kt_wants_call(operation->text, operation->kind);
            if (operation->enabled || !is_needed(operation, follows))
                continue;
            operation->lapses += operation->lapses % 2;
            CUptiResult result = kt_cupti.cuptiEnableCallback(1, subscriber, domains[domain], id);
            operation->enabled = result == CUPTI_SUCCESS;
            /* It names some ids that are retired. */
            if (result != CUPTI_SUCCESS && result != CUPTI_ERROR_INVALID_PARAMETER)
                return kt_cupti_check(result, "cuptiEnableCallback");
        }
    }
    return KT_OK;
}

static bool is_surplus(const struct kt_cuda_operation *operation, bool follows)
{
    return operation->enabled && !is_needed(operation, follows);
}

bool kt_cuda_operations_note_traffic(bool follows)
{
    bool any = false;
    for (size_t domain = 0; domain < 2; domain++) {
        for (uint32_t id = 1; id < KT_CUDA_OPERATIONS; id++) {
            struct kt_cuda_operation *operation = &kt_cuda_operations[domain][id];
            operation->traffic_seen = operation->traffic;
            any |= is_surplus(operation, follows);
        }
    }
    return any;
}

static bool disable_idle(CUpti_SubscriberHandle subscriber, size_t domain, bool follows)
{
    bool is_done = true;
    for (uint32_t id = 1; id < KT_CUDA_OPERATIONS; id++) {
        struct kt_cuda_operation *operation = &kt_cuda_operations[domain][id];
        if (!is_surplus(operation, follows))
            continue;
        uint64_t traffic = operation->traffic;
        if (traffic != operation->traffic_seen || traffic % KT_CUDA_CALL_ENTERED) {
            is_done = false;
        } else if (kt_cupti.cuptiEnableCallback(0, subscriber, domains[domain], id) ==
                   CUPTI_SUCCESS) {
            operation->enabled = false;
            operation->lapses++;
        }
    }
    return is_done;
}

/* The driver's calls go last, since those inside a runtime call are not counted. */
bool kt_cuda_operations_disable_idle(CUpti_SubscriberHandle subscriber, bool follows)
{
    return disable_idle(subscriber, 1, follows) && disable_idle(subscriber, 0, follows);
}

bool kt_cuda_operations_are_submitting(void)
{
    for (size_t domain = 0; domain < 2; domain++) {
        for (uint32_t id = 1; id < KT_CUDA_OPERATIONS; id++) {
            const struct kt_cuda_operation *operation = &kt_cuda_operations[domain][id];
            if (operation->traffic % KT_CUDA_CALL_UNDER_WAY &&
                (operation->role == KT_ROLE_CAUSES || operation->role == KT_ROLE_LAUNCHES_KERNEL))
                return true;
        }
    }
    return false;
}
