/* The steps of programs/sdk/work.cu on the mock CUPTI, from any number of threads. As in CUPTI 13,
 * a kernel has no record until it ends, and the calls inside a runtime call share its id. That
 * takes state in each thread, which stays behind when a callback is disabled during its call.
 *
 * MOCK_FAULT is "graph_stays", where a graph is still recorded while kernels are switched off, or
 * "stuck", where that state stays behind in the first thread to wait. */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "mock_cupti.h"

#define RUNTIME CUPTI_CB_DOMAIN_RUNTIME_API
#define DRIVER CUPTI_CB_DOMAIN_DRIVER_API

enum {
    MOST_PENDING = 4096
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_ActivityKernel9 pending[MOST_PENDING];
static size_t pending_count;
static _Atomic int64_t device_free;
static _Atomic uint32_t last_id;
static _Thread_local uint32_t thread_id, depth;
static _Thread_local int64_t duration; /* of the kernels that it submits */

static void submit(uint32_t id, uint32_t graph)
{
    pthread_mutex_lock(&lock);
    int64_t now = mock_now(), start = (now > device_free ? now : device_free) + 2000;
    device_free = start + duration;
    if (pending_count < MOST_PENDING && (mock_is_on(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) ||
                                         (graph && mock_has_fault("graph_stays"))))
        pending[pending_count++] = (CUpti_ActivityKernel9){
            .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
            .start = (uint64_t)start,
            .end = (uint64_t)device_free,
            .correlationId = id,
            .name = "bump",
            .graphId = graph,
        };
    pthread_mutex_unlock(&lock);
}

void mock_flush_work(bool is_forced)
{
    static CUpti_ActivityKernel9 finished[MOST_PENDING];
    size_t count = 0, kept = 0;
    if (!mock_is_on(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL))
        return;
    pthread_mutex_lock(&lock);
    uint64_t now = (uint64_t)mock_now();
    for (size_t i = 0; i < pending_count; i++)
        *(pending[i].end <= now ? &finished[count++] : &pending[kept++]) = pending[i];
    pending_count = kept;
    pthread_mutex_unlock(&lock);
    if (count)
        mock_deliver(finished, count);
}

static void call(CUpti_CallbackDomain domain, const char *name, void (*body)(void))
{
    static atomic_flag has_stuck = ATOMIC_FLAG_INIT;
    size_t arguments[8] = {0, 1234};
    int result = 0;
    CUpti_CallbackId id = mock_find(domain, name);
    CUpti_CallbackData data = {CUPTI_API_ENTER, name, arguments, &result, "bump"};
    bool is_seen = mock_is_enabled(domain, id);
    if (is_seen) {
        if (!depth)
            thread_id = ++last_id;
        depth += domain == RUNTIME;
        data.correlationId = thread_id;
        mock_call_back(domain, id, &data);
    }
    if (body)
        body();
    if (!is_seen || !mock_is_enabled(domain, id))
        return;
    data.callbackSite = CUPTI_API_EXIT;
    mock_call_back(domain, id, &data);
    bool sticks = mock_has_fault("stuck") && id == mock_find(RUNTIME, "cudaStreamSynchronize") &&
                  !atomic_flag_test_and_set(&has_stuck);
    depth -= domain == RUNTIME && !sticks;
}

static void submit_kernel(void)
{
    submit(thread_id, 0);
}

static void launch_by_driver(void)
{
    call(DRIVER, "cuLaunchKernel", submit_kernel);
}

static void submit_graph(void)
{
    for (int i = 0; i < 4; i++)
        submit(mock_mislinks_graphs() ? thread_id - 1 : thread_id, 1);
}

static void wait_for_device(void)
{
    for (int64_t until = device_free; mock_now() <= until;)
        usleep(20);
}

static void linger(void)
{
    usleep(500);
}

void work(const char *steps)
{
    for (; *steps; steps++) {
        duration = *steps == 'H' ? 300000000 : 2000;
        if (*steps == 'S')
            call(RUNTIME, "cudaMalloc", NULL);
        else if (*steps == 'L' || *steps == 'H')
            call(RUNTIME, "cudaLaunchKernel", launch_by_driver);
        else if (*steps == 'B') /* a launch that takes long, and is as good as always under way */
            call(RUNTIME, "cudaLaunchKernel", linger);
        else if (*steps == 'G')
            call(RUNTIME, "cudaGraphLaunch", submit_graph);
        else
            call(RUNTIME, *steps == 'C' ? "cudaMemcpy" : "cudaStreamSynchronize", wait_for_device);
    }
}
