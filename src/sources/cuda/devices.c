#include "sources/cuda/devices.h"

#include <stdio.h>
#include <stdlib.h>

#include "sources/cuda/calls.h"

static uint32_t attribute(CUdevice device, CUdevice_attribute which)
{
    int value;
    return kt_driver.cuDeviceGetAttribute(&value, which, device) == CUDA_SUCCESS && value > 0
               ? (uint32_t)value
               : KT_UNKNOWN32;
}

bool kt_cuda_device_uuid(CUdevice device, char text[KT_CUDA_UUID_BYTES])
{
    CUuuid uuid;
    if (kt_driver.cuDeviceGetUuid_v2(&uuid, device) != CUDA_SUCCESS)
        return false;
    char *end = text + snprintf(text, 4, "GPU");
    for (size_t i = 0; i < sizeof uuid.bytes; i++) {
        bool dash = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
        end += snprintf(end, 4, "%s%02x", dash ? "-" : "", (unsigned char)uuid.bytes[i]);
    }
    return true;
}

static void read_names(CUdevice device, struct kt_device_record *record)
{
    char text[256];
    if (kt_cuda_device_uuid(device, text))
        record->uuid = kt_name(text);
    if (kt_driver.cuDeviceGetName(text, sizeof text, device) == CUDA_SUCCESS)
        record->name = kt_name(text);
    int major, minor;
    if (!kt_driver.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                                        device) &&
        !kt_driver.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                                        device)) {
        snprintf(text, sizeof text, "sm_%d%d", major, minor);
        record->architecture = kt_name(text);
    }
}

static void read_limits(CUdevice device, struct kt_device_record *record)
{
    size_t bytes;
    if (kt_driver.cuDeviceTotalMem(&bytes, device) == CUDA_SUCCESS)
        record->memory_bytes = bytes;
    uint32_t khz = attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
    uint32_t bits = attribute(device, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
    if (khz != KT_UNKNOWN32 && bits != KT_UNKNOWN32) /* two transfers in each cycle */
        record->memory_bytes_per_s = UINT64_C(2000) * khz * bits / 8;
    record->compute_units = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    record->clock_khz = attribute(device, CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
    record->warp_size = attribute(device, CU_DEVICE_ATTRIBUTE_WARP_SIZE);
    record->max_group_size = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    record->max_shared_bytes =
        attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    record->threads_per_unit =
        attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    record->groups_per_unit = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR);
    record->registers_per_unit =
        attribute(device, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
    record->shared_bytes_per_unit =
        attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
}

static struct kt_device_record read_device(uint32_t ordinal)
{
    struct kt_device_record record = kt_device_blank(KT_RUNTIME_CUDA, ordinal);
    CUdevice device;
    kt_cuda_own_calls_begin(0);
    if (kt_driver.cuDeviceGet(&device, (int)ordinal) == CUDA_SUCCESS) {
        read_names(device, &record);
        read_limits(device, &record);
    }
    kt_cuda_own_calls_end();
    return record;
}

static struct kt_device_record *unlisted;
static _Atomic uint32_t unlisted_count;

void kt_cuda_devices_read(uint32_t count)
{
    unlisted = count ? calloc(count, sizeof *unlisted) : NULL;
    for (uint32_t ordinal = 0; unlisted && ordinal < count; ordinal++)
        unlisted[ordinal] = read_device(ordinal);
    unlisted_count = unlisted ? count : 0;
}

void kt_cuda_device_describe_ordinal(uint32_t ordinal)
{
    if (kt_device_find(KT_RUNTIME_CUDA, ordinal))
        return;
    struct kt_device_record record =
        ordinal < unlisted_count ? unlisted[ordinal] : read_device(ordinal);
    kt_device_add(&record);
}

uint32_t kt_cuda_device(uint32_t ordinal)
{
    uint32_t device = kt_device_find(KT_RUNTIME_CUDA, ordinal);
    if (device || ordinal > INT32_MAX)
        return device;
    struct kt_device_record record =
        ordinal < unlisted_count ? unlisted[ordinal] : kt_device_blank(KT_RUNTIME_CUDA, ordinal);
    return kt_device_add(&record);
}

enum {
    CONTEXTS = 64
};

/* The newest contexts. An address may come again, so the search goes from the newest back. */
static struct {
    _Atomic(CUcontext) context;
    _Atomic uint32_t device;
} contexts[CONTEXTS];
static atomic_size_t context_count;

void kt_cuda_device_describe(CUcontext context)
{
    uint32_t ordinal;
    if (kt_cupti.cuptiGetDeviceId(context, &ordinal) != CUPTI_SUCCESS)
        return;
    kt_cuda_device_describe_ordinal(ordinal);
    size_t place = context_count++ % CONTEXTS;
    contexts[place].device = kt_device_find(KT_RUNTIME_CUDA, ordinal);
    contexts[place].context = context;
}

uint32_t kt_cuda_device_of(CUcontext context)
{
    for (size_t count = context_count, back = 1; back <= count && back <= CONTEXTS; back++)
        if (contexts[(count - back) % CONTEXTS].context == context)
            return contexts[(count - back) % CONTEXTS].device;
    return 0;
}
