/* A made-up H100 behind the mock CUPTI, for its profiling calls. They are built with NVIDIA's
 * headers, and abort the program on a wrong size or a call out of the documented order.
 *
 * MOCK_FAIL is "FUNCTION CODE [TIMES]": that function fails so, every time or at first; with the
 * code 0 it hangs. MOCK_FAULT is "overflow", "drops_pcs", "gap", "slow", "bad_times" or "no_range".
 */
#ifndef MOCK_GPU_H
#define MOCK_GPU_H

#include <pthread.h>

#include "mock_cupti.h"

struct mock_kernel {
    const char *name;
    int64_t start, end; /* on the wall clock */
    double bytes;       /* read evenly over that time */
    CUcontext context;
    uint32_t id;
    uint64_t crc;
    bool is_replayed;
};

extern struct mock_gpu {
    pthread_mutex_t lock; /* recursive */
    struct mock_kernel kernels[4096];
    size_t kernel_count;
    _Atomic bool is_blocked; /* a stream waits for the host */
    int captures;
    const char *holder; /* the mode that is running */
    int enabled;        /* how many profilers are */
} mock_gpu;

void mock_require(bool condition, const char *function, const char *rule);
#define REQUIRE(condition) mock_require(condition, __func__, #condition)

/* Checks the size and the reserved word, and returns any failure that MOCK_FAIL asks for. */
CUptiResult mock_enter(const char *function, const void *arguments, size_t size);
void mock_unlock(const int *unused);

/* Opens a CUPTI function, and holds the GPU's lock until it returns. */
#define ENTER(size)                                                                                \
    CUptiResult failure = mock_enter(__func__, p, size);                                           \
    if (failure)                                                                                   \
        return failure;                                                                            \
    __attribute__((cleanup(mock_unlock), unused)) int held = pthread_mutex_lock(&mock_gpu.lock)

/* Calls the function of that name in the real CUPTI. */
CUptiResult mock_forward(const char *function, void *arguments);
int64_t mock_skew(void);

/* Returns how many times the kernel is run. */
size_t mock_counters_see(const struct mock_kernel *kernel);
void mock_counters_context_gone(CUcontext context);
void mock_pcs_context_gone(CUcontext context);

/* What programs do. */
void mock_create_context(void);
void mock_use_context(int number);
void mock_destroy_context(void);
void mock_load(const void *cubin, size_t size);
void mock_launch(const char *name, int64_t duration, double bytes);
void mock_call(const char *name);

#endif
