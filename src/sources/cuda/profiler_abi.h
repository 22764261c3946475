/* The arguments of CUPTI's profiling calls, as of CUDA 12.8. CUPTI knows a struct's version by its
 * exact size, so a newer toolkit's headers would not suit an older library; older toolkits have
 * none, and one of them is C++. The tests check these layouts against NVIDIA's. */
#ifndef KT_SOURCES_CUDA_PROFILER_ABI_H
#define KT_SOURCES_CUDA_PROFILER_ABI_H

#include "sources/cuda/library.h"

struct kt_call_head {
    size_t size;
    void *reserved;
};

/* The size that CUPTI expects has no padding at the end. */
#define KT_ARGUMENTS(name, ...)                                                                    \
    struct name {                                                                                  \
        struct kt_call_head head;                                                                  \
        __VA_ARGS__                                                                                \
        char end[];                                                                                \
    }

enum {
    KT_HOST_FOR_RANGES = 0,
    KT_HOST_FOR_SAMPLES = 1,
    KT_AUTO_RANGE = 1,
    KT_KERNEL_REPLAY = 2,
    KT_USER_REPLAY = 3,
    KT_TRIGGER_BY_CYCLES = 0,
    KT_TRIGGER_BY_TIME = 1,
    KT_KEEP_OLDEST = 0,
    KT_IMAGE_FULL = 1,
    KT_PC_PERIOD = 1,
    KT_PC_STALLS = 2,
    KT_PC_MODE = 5,
    KT_PC_START_STOP = 6,
    KT_PC_BUFFER = 8,
    KT_PC_CONTINUOUS = 1,
    KT_STALL_NAME_BYTES = 128,
};

/* clang-format off */
KT_ARGUMENTS(kt_for_nothing, );
/* A host object, a profiler, a sampler or a context. */
KT_ARGUMENTS(kt_for_object, void *object;);
KT_ARGUMENTS(kt_for_chip, size_t ordinal; const char *chip;);
/* Of the device with an ordinal, or of a context. */
KT_ARGUMENTS(kt_for_availability, uintptr_t owner; size_t size; uint8_t *image;);
KT_ARGUMENTS(kt_for_enabling, uintptr_t owner; void *object;);
KT_ARGUMENTS(kt_for_image, void *object; size_t size; uint8_t *image;);

KT_ARGUMENTS(kt_for_host, int type; const char *chip; const uint8_t *availability; void *host;);
KT_ARGUMENTS(kt_for_metrics, void *host; const char **names; size_t count;);
KT_ARGUMENTS(kt_for_config_size, void *host; size_t size;);
KT_ARGUMENTS(kt_for_passes, size_t size; uint8_t *config; size_t passes;);
KT_ARGUMENTS(kt_for_values, void *host; const uint8_t *image; size_t size, index;
             const char **names; size_t count; double *values;);

KT_ARGUMENTS(kt_for_range_size, void *profiler; const char **names; size_t count, most_ranges;
             uint32_t most_nodes; size_t size;);
KT_ARGUMENTS(kt_for_range_config, void *profiler; size_t config_size; const uint8_t *config;
             size_t image_size; uint8_t *image; int range, replay; size_t most_ranges;
             uint16_t levels, first_level; size_t pass; uint16_t level;);
KT_ARGUMENTS(kt_for_range_stop, void *profiler; size_t pass, level; uint8_t has_all_passes;);
KT_ARGUMENTS(kt_for_range_decode, void *profiler; size_t dropped;);
KT_ARGUMENTS(kt_for_range_count, const uint8_t *image; size_t size, ranges;);

KT_ARGUMENTS(kt_for_sample_config, void *sampler; size_t config_size; const uint8_t *config;
             size_t buffer_size; uint64_t interval; int trigger, keep;);
KT_ARGUMENTS(kt_for_sample_size, void *sampler; const char **names; size_t count;
             uint32_t most_samples; size_t size;);
KT_ARGUMENTS(kt_for_sample_decode, void *sampler; uint8_t *image; size_t size; int stop_reason;
             uint8_t overflowed;);
KT_ARGUMENTS(kt_for_sample_count, const uint8_t *image; size_t size, room, begun, completed;);
KT_ARGUMENTS(kt_for_sample_times, void *sampler; const uint8_t *image; size_t size, index;
             uint64_t start_ns, end_ns;);

KT_ARGUMENTS(kt_for_stall_count, CUcontext context; size_t *count;);
KT_ARGUMENTS(kt_for_stall_names, CUcontext context; size_t count; uint32_t *indexes; char **names;);
KT_ARGUMENTS(kt_for_pc_settings, CUcontext context; size_t count; struct kt_pc_setting *settings;);
KT_ARGUMENTS(kt_for_pc_data, CUcontext context; struct kt_pc_data *data;);
/* clang-format on */

/* This one has no reserved word. */
struct kt_for_crc {
    size_t size, cubin_size;
    const void *cubin;
    uint64_t crc;
    char end[];
};

struct kt_pc_setting {
    int which;
    CUptiResult result;
    union {
        uint64_t room[3];
        uint32_t number;
        struct kt_pc_data *buffer;
        struct {
            size_t count;
            uint32_t *indexes;
        } stalls;
    };
};

struct kt_pc_stall {
    uint32_t index, samples;
};

struct kt_pc {
    size_t size;
    uint64_t crc, offset;
    uint32_t function_index, padding;
    char *function;
    size_t stall_count;
    struct kt_pc_stall *stalls;
    uint32_t correlation_id;
};

struct kt_pc_data {
    size_t size, room;
    uint64_t samples, dropped;
    size_t count, remaining;
    uint64_t range;
    struct kt_pc *pcs;
    uint64_t driver_samples;
    uint8_t overflowed;
};

#endif
