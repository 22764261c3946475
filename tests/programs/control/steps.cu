// usage: control_cuda_steps plain|busy|late|graph|late_graph|slow COUNT
// Each step is a range of about 10 ms that launches `bump` 100 times, copies once, and is waited
// for. "late" adds a kernel of 100 ms that the copy queues behind, and waits outside the range.
// "busy" has 2,000 launches a step, and no rest.
// "graph" adds a graph of 4 kernels, which "late_graph" makes only after half of the steps.
// "slow" rests less, and its step COUNT / 4 lasts 1 s, with about 4 s of kernels queued in front.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <kerntrace/annotate.h>
#include <unistd.h>

#define CHECK(call) check(call, #call)

static void check(cudaError_t error, const char *what)
{
    if (error == cudaSuccess)
        return;
    fprintf(stderr, "%s: %s\n", what, cudaGetErrorName(error));
    exit(1);
}

__global__ void bump(int *value)
{
    ++*value;
}

__global__ void linger()
{
    for (long long start = clock64(); clock64() - start < 200000000;)
        continue;
}

static cudaGraphExec_t make_graph(cudaStream_t stream, int *counter)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 4; i++)
        bump<<<1, 1, 0, stream>>>(counter);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    return executable;
}

int main(int, char **argv)
{
    int count = atoi(argv[2]), *counter, *host;
    int graph_at = !strcmp(argv[1], "graph") ? 0 : !strcmp(argv[1], "late_graph") ? count / 2 : -1;
    bool is_late = !strcmp(argv[1], "late"), has_slow = !strcmp(argv[1], "slow");
    bool is_busy = !strcmp(argv[1], "busy");
    cudaStream_t stream;
    cudaGraphExec_t graph = nullptr;
    CHECK(cudaSetDevice(0));
    CHECK(cudaMalloc(&counter, sizeof *counter));
    CHECK(cudaMemset(counter, 0, sizeof *counter));
    CHECK(cudaMallocHost(&host, sizeof *host));
    CHECK(cudaStreamCreate(&stream));
    for (int step = 0; step < count; step++) {
        if (step == graph_at)
            graph = make_graph(stream, counter);
        kt_range_push(NULL, "step");
        bool is_slow = has_slow && step == count / 4;
        for (int i = 0; is_slow && i < 40; i++)
            linger<<<1, 1, 0, stream>>>();
        for (int i = 0; i < (is_busy ? 2000 : 100); i++)
            bump<<<1, 1, 0, stream>>>(counter);
        if (graph)
            CHECK(cudaGraphLaunch(graph, stream));
        if (is_late)
            linger<<<1, 1, 0, stream>>>();
        CHECK(cudaMemcpyAsync(host, counter, sizeof *host, cudaMemcpyDeviceToHost, stream));
        if (is_slow)
            usleep(1000000);
        else if (!is_late)
            CHECK(cudaStreamSynchronize(stream));
        kt_range_pop(NULL);
        CHECK(cudaStreamSynchronize(stream));
        if (!is_busy)
            usleep(has_slow ? 1000 : 10000);
    }
    printf("%d\n", *host);
    return 0;
}
