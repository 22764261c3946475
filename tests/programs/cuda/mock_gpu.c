/* The made-up GPU's contexts and kernels, and the calls that programs make of it. */
#include "mock_gpu.h"

#include <cupti_pcsampling.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RUNTIME CUPTI_CB_DOMAIN_RUNTIME_API
#define DRIVER CUPTI_CB_DOMAIN_DRIVER_API

struct mock_gpu mock_gpu = {PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};

static char contexts[16];
static size_t context_count;
static _Thread_local CUcontext stack[4];
static _Thread_local size_t depth;
static _Atomic int64_t device_free;
static _Atomic uint32_t last_id;
static uint64_t last_crc;
static pid_t owner;

void mock_require(bool condition, const char *function, const char *rule)
{
    if (condition)
        return;
    fprintf(stderr, "%s: the mock CUPTI requires %s\n", function, rule);
    abort();
}

CUptiResult mock_enter(const char *function, const void *arguments, size_t size)
{
    static atomic_int failures;
    const size_t *words = arguments;
    mock_require(words[0] == size && !words[1], function, "its exact size, and a NULL pPriv");
    mock_require(getpid() == owner, function, "the process that started CUDA");
    char *rest = getenv("MOCK_FAIL");
    size_t length = strlen(function);
    if (!rest || strncmp(rest, function, length) != 0 || rest[length] != ' ')
        return CUPTI_SUCCESS;
    long code = strtol(rest + length, &rest, 10), times = strtol(rest, NULL, 10);
    while (!code && pause())
        continue;
    return !times || failures++ < times ? (CUptiResult)code : CUPTI_SUCCESS;
}

void mock_unlock(const int *unused)
{
    pthread_mutex_unlock(&mock_gpu.lock);
}

CUptiResult mock_forward(const char *function, void *arguments)
{
    CUptiResult (*real)(void *);
    dlopen(REAL_NVPERF, RTLD_LAZY | RTLD_LOCAL);
    *(void **)&real = dlsym(dlopen(REAL_CUPTI, RTLD_LAZY | RTLD_LOCAL), function);
    return real(arguments);
}

int64_t mock_skew(void)
{
    const char *text = getenv("MOCK_SKEW");
    return text ? strtoll(text, NULL, 10) : 0;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device)
{
    static const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 9,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 132,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
        [CU_DEVICE_ATTRIBUTE_WARP_SIZE] = 32,
        [CU_DEVICE_ATTRIBUTE_CLOCK_RATE] = 2000000,
        [CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE] = 2500000,
        [CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH] = 5120,
    };
    *value = values[which];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    *context = stack[depth];
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    REQUIRE(*(char *)context && depth < 3);
    stack[++depth] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    REQUIRE(depth > 0);
    *context = stack[depth--];
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    REQUIRE(!mock_gpu.captures && !mock_gpu.is_blocked);
    for (int64_t until = device_free; mock_now() <= until;)
        usleep(20);
    return CUDA_SUCCESS;
}

/* An event is its context. */
CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    *event = (CUevent)stack[depth];
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event)
{
    REQUIRE(*(char *)event && !mock_gpu.captures);
    return mock_gpu.is_blocked ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

static void tell(CUpti_CallbackId id, void *descriptor)
{
    CUpti_ResourceData resource = {stack[depth], .resourceDescriptor = descriptor};
    if (mock_is_enabled(CUPTI_CB_DOMAIN_RESOURCE, id))
        mock_call_back(CUPTI_CB_DOMAIN_RESOURCE, id, (void *)&resource);
}

void mock_use_context(int number)
{
    stack[0] = (CUcontext)&contexts[number];
}

void mock_create_context(void)
{
    owner = getpid();
    contexts[context_count] = 1;
    mock_use_context((int)context_count++);
    tell(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, NULL);
}

void mock_destroy_context(void)
{
    tell(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, NULL);
    mock_counters_context_gone(stack[0]);
    mock_pcs_context_gone(stack[0]);
    *(char *)stack[0] = 0;
}

CUptiResult cuptiGetCubinCrc(CUpti_GetCubinCrcParams *p)
{
    return mock_forward(__func__, p);
}

void mock_load(const void *cubin, size_t size)
{
    CUpti_GetCubinCrcParams sum = {CUpti_GetCubinCrcParamsSize, size, cubin};
    REQUIRE(cuptiGetCubinCrc(&sum) == CUPTI_SUCCESS);
    last_crc = sum.cubinCrc;
    tell(CUPTI_CBID_RESOURCE_MODULE_LOADED, &(CUpti_ModuleResourceData){1, size, cubin});
}

/* As on an H200, a replayed kernel's record has no times, and holds back those after it. */
void mock_flush_work(bool is_forced)
{
    static CUpti_ActivityKernel9 records[4096];
    static size_t next;
    size_t count = 0;
    pthread_mutex_lock(&mock_gpu.lock);
    for (; next < mock_gpu.kernel_count && mock_gpu.kernels[next].end <= mock_now(); next++) {
        const struct mock_kernel *kernel = &mock_gpu.kernels[next];
        if (kernel->is_replayed && !is_forced)
            break;
        records[count++] =
            (CUpti_ActivityKernel9){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                    .start = kernel->is_replayed ? 0 : kernel->start + mock_skew(),
                                    .end = kernel->is_replayed ? 0 : kernel->end + mock_skew(),
                                    .correlationId = kernel->id,
                                    .name = kernel->name};
    }
    pthread_mutex_unlock(&mock_gpu.lock);
    if (count && mock_is_on(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL))
        mock_deliver(records, count);
}

static void run(struct mock_kernel kernel)
{
    int64_t duration = kernel.end;
    pthread_mutex_lock(&mock_gpu.lock);
    if (!mock_gpu.captures) {
        kernel.is_replayed = mock_counters_see(&kernel) > 1;
        int64_t now = mock_now(), free_from = device_free;
        kernel.start = (now > free_from ? now : free_from) + 2000;
        kernel.end = kernel.start + duration;
        device_free = kernel.end;
        mock_gpu.kernels[mock_gpu.kernel_count++] = kernel;
    }
    pthread_mutex_unlock(&mock_gpu.lock);
}

static void site(CUpti_CallbackDomain domain, const char *name, CUpti_ApiCallbackSite which,
                 const struct mock_kernel *kernel, int result)
{
    void *arguments[8] = {NULL};
    CUpti_CallbackId id = mock_find(domain, name);
    CUpti_CallbackData data = {which, name, arguments, &result, kernel->name, stack[depth]};
    data.correlationId = kernel->id;
    if (domain == DRIVER && mock_has_fault("nameless"))
        data.symbolName = NULL;
    if (mock_is_enabled(domain, id))
        mock_call_back(domain, id, &data);
}

static void submit(const char *outer, const char *inner, const struct mock_kernel *kernel)
{
    int result = kernel->end ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    site(RUNTIME, outer, CUPTI_API_ENTER, kernel, 0);
    site(DRIVER, inner, CUPTI_API_ENTER, kernel, 0);
    if (!result)
        run(*kernel);
    site(DRIVER, inner, CUPTI_API_EXIT, kernel, result);
    site(RUNTIME, outer, CUPTI_API_EXIT, kernel, result);
}

/* One of no duration fails, and "graph" is launched as one. */
void mock_launch(const char *name, int64_t duration, double bytes)
{
    struct mock_kernel kernel = {name, 0, duration, bytes, stack[depth], ++last_id, last_crc};
    if (strcmp(name, "graph") != 0)
        submit("cudaLaunchKernel", "cuLaunchKernel", &kernel);
    else
        submit("cudaGraphLaunch", "cuGraphLaunch", &kernel);
}

void mock_call(const char *name)
{
    struct mock_kernel none = {.id = ++last_id};
    site(RUNTIME, name, CUPTI_API_ENTER, &none, 0);
    if (strstr(name, "Synchronize"))
        cuCtxSynchronize();
    else if (strstr(name, "HostFunc"))
        mock_gpu.is_blocked = true;
    else
        mock_gpu.captures += strstr(name, "Begin") ? 1 : -1;
    site(RUNTIME, name, CUPTI_API_EXIT, &none, 0);
}

/* What doctor's probe needs of the driver. */

CUresult cuInit(unsigned flags)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    int (*inject)(void) = NULL;
    if (path)
        *(void **)&inject = dlsym(dlopen(path, RTLD_NOW), "InitializeInjection");
    if (inject)
        inject();
    mock_create_context();
    return CUDA_SUCCESS;
}

static CUresult launch_probe(void)
{
    mock_launch("kerntrace_probe", 1000, 0);
    return cuCtxSynchronize();
}

static CUresult succeed(void)
{
    return CUDA_SUCCESS;
}

#define STANDS_IN(function, symbol)                                                                \
    CUresult mock_##symbol(void) __asm__(#symbol) __attribute__((alias(#function)))

STANDS_IN(launch_probe, cuLaunchKernel);
STANDS_IN(succeed, cuDevicePrimaryCtxRetain);
STANDS_IN(succeed, cuCtxSetCurrent);
STANDS_IN(succeed, cuModuleLoadData);
STANDS_IN(succeed, cuModuleGetFunction);
STANDS_IN(succeed, cuStreamSynchronize);
STANDS_IN(succeed, cuEventRecord);
