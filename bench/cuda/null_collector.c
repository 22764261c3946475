/* The floor for any CUPTI tracer: it enables device work and the calls that submit or wait, counts
 * the kernels, and throws every record away.
 * usage: CUDA_INJECTION64_PATH=libnull_collector.so FLOOR_CUPTI=LIBRARY PROGRAM
 * With FLOOR_DISABLES set, it disables everything again once it has seen a kernel.
 * FLOOR_RESTARTS then adds one more enabling and disabling, which any sampler needs, and after
 * which CUPTI 13.0 stays in every launch. */
#include <cupti.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CUPTI(name) ((__typeof__(name) *)dlsym(cupti, #name))

enum {
    BUFFER_BYTES = 4 << 20
};

static void *cupti;
static atomic_long kernels;

static void lend(uint8_t **buffer, size_t *size, size_t *most)
{
    *buffer = calloc(1, BUFFER_BYTES);
    *size = BUFFER_BYTES;
    *most = 0;
}

static void receive(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    __typeof__(cuptiActivityGetNextRecord) *next = CUPTI(cuptiActivityGetNextRecord);
    for (CUpti_Activity *record = NULL; next(buffer, used, &record) == CUPTI_SUCCESS;)
        kernels += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    free(buffer);
}

static void report(void)
{
    CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    fprintf(stderr, "FLOOR kernels=%ld\n", kernels);
}

static void switch_submitting_calls(uint8_t on, CUpti_CallbackDomain domain, uint32_t count,
                                    CUptiResult (*enable)(CUpti_CallbackId, uint8_t))
{
    for (uint32_t id = 1; id < count; id++) {
        const char *name = NULL;
        if (CUPTI(cuptiGetCallbackName)(domain, id, &name) == CUPTI_SUCCESS && name &&
            (strstr(name, "Launch") || strstr(name, "Memcpy") || strstr(name, "Memset") ||
             strstr(name, "Synchronize")))
            enable(id, on);
    }
}

static void switch_all(uint8_t on)
{
    __typeof__(cuptiActivityEnable) *set =
        on ? CUPTI(cuptiActivityEnable) : CUPTI(cuptiActivityDisable);
    set(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    set(CUPTI_ACTIVITY_KIND_MEMCPY);
    set(CUPTI_ACTIVITY_KIND_MEMSET);
    switch_submitting_calls(on, CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_SIZE,
                            CUPTI(cuptiActivityEnableRuntimeApi));
    switch_submitting_calls(on, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_SIZE,
                            CUPTI(cuptiActivityEnableDriverApi));
}

static void *disable_after_a_kernel(void *unused)
{
    while (!kernels) {
        usleep(300000);
        CUPTI(cuptiActivityFlushAll)(0);
    }
    switch_all(0);
    if (getenv("FLOOR_RESTARTS")) {
        switch_all(1);
        switch_all(0);
    }
    fprintf(stderr, "STOPPED\n");
    return NULL;
}

int InitializeInjection(void)
{
    cupti = dlopen(getenv("FLOOR_CUPTI"), RTLD_NOW);
    if (!cupti)
        return 0;
    uint8_t yes = 1;
    size_t size = sizeof yes;
    CUPTI(cuptiActivitySetAttribute)(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &yes);
    CUPTI(cuptiActivityRegisterCallbacks)(lend, receive);
    switch_all(1);
    pthread_t thread;
    if (getenv("FLOOR_DISABLES"))
        pthread_create(&thread, NULL, disable_after_a_kernel, NULL);
    atexit(report);
    return 1;
}
