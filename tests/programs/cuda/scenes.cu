// CUDA programs whose work is known exactly. usage: cuda_scenes SCENE...
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda.h>
#include <dlfcn.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define CHECK(call) check((int)(call), #call)
#define DRIVER(name) ((decltype(&name))dlsym(dlopen("libcuda.so.1", RTLD_LAZY), #name))

static void check(int result, const char *call)
{
    if (!result)
        return;
    fprintf(stderr, "%s gave %d\n", call, result);
    exit(3);
}

__global__ void bump(int *counter)
{
    if (threadIdx.x == 0)
        atomicAdd(counter, 1);
}

template <typename T> __global__ void tiled(T *out)
{
    __shared__ T tile[256];
    extern __shared__ char more[];
    tile[threadIdx.x] = more[threadIdx.x];
    __syncthreads();
    *out = tile[255 - threadIdx.x];
}

__global__ void spin(unsigned long long nanoseconds)
{
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < nanoseconds);
}

__global__ void trap()
{
    __trap();
}

static const unsigned long long MS = 1000000;
static int *counter;

static void bumps(int count, cudaStream_t stream = 0)
{
    for (int i = 0; i < count; i++)
        bump<<<1, 32, 0, stream>>>(counter);
}

static void basic()
{
    const size_t bytes = 1 << 20;
    char *a, *b, *pinned;
    std::vector<char> pageable(bytes);
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMalloc(&a, bytes));
    CHECK(cudaMalloc(&b, 2 * bytes));
    CHECK(cudaMallocHost(&pinned, 3 * bytes));
    CHECK(cudaMemcpy(a, pageable.data(), bytes, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpyAsync(b, pinned, 2 * bytes, cudaMemcpyHostToDevice, stream));
    CHECK(cudaMemcpyAsync(a, b, bytes / 2, cudaMemcpyDeviceToDevice, stream));
    CHECK(cudaMemsetAsync(a, 1, bytes / 4, stream));
    tiled<float><<<dim3(2, 3, 4), dim3(16, 2, 1), 512, stream>>>((float *)a);
    tiled<double><<<1, 64, 512, stream>>>((double *)a);
    spin<<<1, 1, 0, stream>>>(5 * MS);
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaMemcpy(pageable.data(), a, bytes / 8, cudaMemcpyDeviceToHost));
    CHECK(cudaMalloc(&counter, ~(size_t)0 >> 8) != cudaErrorMemoryAllocation);
    cudaGetLastError();
    CHECK(cudaFree(a));
    CHECK(cudaFree(b));
    CHECK(cudaFreeHost(pinned));
    CHECK(cudaMalloc(&counter, sizeof *counter));
}

static void driver()
{
    static const char ptx[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                              ".visible .entry from_ptx() { ret; }\n";
    CUmodule module;
    CUfunction function;
    CHECK(DRIVER(cuModuleLoadData)(&module, ptx));
    CHECK(DRIVER(cuModuleGetFunction)(&function, module, "from_ptx"));
    for (int i = 0; i < 3; i++)
        CHECK(DRIVER(cuLaunchKernel)(function, 5, 1, 1, 64, 1, 1, 0, 0, nullptr, nullptr));
    CHECK(cudaDeviceSynchronize());
}

static void graph()
{
    cudaStream_t stream;
    cudaGraph_t captured;
    cudaGraphExec_t executable;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CHECK(cudaMemsetAsync(counter, 0, sizeof *counter, stream));
    bumps(4, stream);
    CHECK(cudaStreamEndCapture(stream, &captured));
    CHECK(cudaGraphInstantiate(&executable, captured, 0));
    for (int i = 0; i < 3; i++)
        CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaDeviceSynchronize());
}

// Each kernel is followed at once by a wait, of each kind in turn, over a few seconds.
static void waits()
{
    cudaStream_t stream;
    cudaEvent_t event;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    for (int i = 0; i < 9000; i++) {
        bumps(1, i % 2 ? stream : 0);
        if (i % 3 == 0) {
            CHECK(cudaDeviceSynchronize());
        } else if (i % 3 == 1) {
            CHECK(cudaStreamSynchronize(i % 2 ? stream : cudaStreamLegacy));
        } else {
            CHECK(cudaEventRecord(event, i % 2 ? stream : 0));
            CHECK(cudaEventSynchronize(event));
        }
        if (i % 500 == 0)
            usleep(100000);
    }
}

static void threads()
{
    std::vector<std::thread> all;
    for (int i = 0; i < 8; i++)
        all.emplace_back([] {
            cudaStream_t stream;
            CHECK(cudaStreamCreate(&stream));
            bumps(40000, stream);
            CHECK(cudaStreamSynchronize(stream));
        });
    for (auto &thread : all)
        thread.join();
}

static void kill_soon()
{
    std::thread([] {
        usleep(1500000);
        kill(getpid(), SIGKILL);
    }).detach();
}

static void work_at_exit()
{
    CUmodule module;
    CUfunction function;
    CUcontext context;
    static const char ptx[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                              ".visible .entry at_exit() { ret; }\n";
    // The driver's own exit handler may have run, traced or not.
    if (DRIVER(cuDevicePrimaryCtxRetain)(&context, 0) == CUDA_ERROR_DEINITIALIZED) {
        puts("driver gone");
        return;
    }
    CHECK(DRIVER(cuCtxSetCurrent)(context));
    CHECK(DRIVER(cuModuleLoadData)(&module, ptx));
    CHECK(DRIVER(cuModuleGetFunction)(&function, module, "at_exit"));
    CHECK(DRIVER(cuLaunchKernel)(function, 1, 1, 1, 1, 1, 1, 0, 0, nullptr, nullptr));
}

static void fork_child()
{
    if (!fork())
        exit(0);
    int status;
    wait(&status);
    CHECK(status);
}

static void reset()
{
    CHECK(cudaDeviceReset());
    CHECK(cudaMalloc(&counter, sizeof *counter));
}

static void load_spin()
{
    cudaFuncAttributes attributes;
    CHECK(cudaFuncGetAttributes(&attributes, spin));
}

// A stream waits for a flag that the host sets only after two more launches.
static void gate(void (*enqueue)(cudaStream_t stream, unsigned *flag))
{
    unsigned *flag;
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMallocHost(&flag, sizeof *flag));
    *flag = 0;
    bumps(3, stream);
    enqueue(stream, flag);
    bumps(2, stream);
    *(volatile unsigned *)flag = 1;
    bumps(3, stream);
    CHECK(cudaStreamSynchronize(stream));
}

static void wait_in_host_function(cudaStream_t stream, unsigned *flag)
{
    auto wait = [](void *flag) {
        while (!*(volatile unsigned *)flag)
            usleep(100);
    };
    CHECK(cudaLaunchHostFunc(stream, wait, flag));
}

static void wait_for_value(cudaStream_t stream, unsigned *flag)
{
    void *wait = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuStreamWaitValue32_v2");
    CHECK(((decltype(&cuStreamWaitValue32))wait)(stream, (CUdeviceptr)flag, 1,
                                                 CU_STREAM_WAIT_VALUE_EQ));
}

// The second context ends while the first has just launched.
static void two_contexts()
{
    CUcontext first, second;
    CHECK(DRIVER(cuCtxGetCurrent)(&first));
    void *create = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuCtxCreate_v2");
    CHECK(((CUresult(*)(CUcontext *, unsigned, CUdevice))create)(&second, 0, 0));
    driver();
    CHECK(DRIVER(cuCtxSetCurrent)(first));
    bumps(5);
    CHECK(DRIVER(cuCtxDestroy_v2)(second));
    bumps(5);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)();
    } scenes[] = {
        {"basic", basic},
        {"driver", driver},
        {"graph", graph},
        {"waits", waits},
        {"threads", threads},
        {"thousand", [] { load_spin(), bumps(1000); }},
        {"spin", [] { spin<<<1, 1>>>(3000 * MS); }},
        {"trap", [] { trap<<<1, 1>>>(), cudaDeviceSynchronize(); }},
        {"wait", [] { CHECK(cudaDeviceSynchronize()); }},
        {"nap", [] { usleep(200000); }},
        {"kill_soon", kill_soon},
        {"fork", fork_child},
        {"reset", reset},
        {"host_gate", [] { gate(wait_in_host_function); }},
        {"value_gate", [] { gate(wait_for_value); }},
        {"two_contexts", two_contexts},
        {"_exit", [] { _exit(0); }},
        {"exec", [] { execl("/proc/self/exe", "again", "thousand", "wait", nullptr); }},
        {"at_exit", [] {}},
    };
    if (argc > 1 && !strcmp(argv[1], "at_exit"))
        atexit(work_at_exit);
    if (cudaMalloc(&counter, sizeof *counter) != cudaSuccess) {
        puts("no device");
        return 0;
    }
    for (int i = 1; i < argc; i++)
        for (const auto &scene : scenes)
            if (!strcmp(argv[i], scene.name))
                scene.play();
    puts("done");
}
