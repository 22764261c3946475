#ifndef KT_SOURCES_CUDA_DEVICES_H
#define KT_SOURCES_CUDA_DEVICES_H

#include "sources/cuda/library.h"

/* Lists the device of a new context. */
void kt_cuda_device_describe(CUcontext context);
void kt_cuda_device_describe_ordinal(uint32_t ordinal);
/* For contexts that were made unseen: their devices are listed once they do work. Call it once. */
void kt_cuda_devices_read(uint32_t count);

/* The id in records of the device with this ordinal. Calls nothing of the driver. */
uint32_t kt_cuda_device(uint32_t ordinal);
/* The same for a context; 0 when we did not see it made. */
uint32_t kt_cuda_device_of(CUcontext context);

enum {
    KT_CUDA_UUID_BYTES = 41
};

/* As nvidia-smi shows it. */
bool kt_cuda_device_uuid(CUdevice device, char text[KT_CUDA_UUID_BYTES]);

#endif
