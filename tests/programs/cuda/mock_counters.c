/* The range profiler and PM sampling of the made-up GPU. Names, configurations and passes are the
 * real CUPTI's, whose host calls need no GPU. */
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mock_gpu.h"

#define OPEN(type) ENTER(CUpti_##type##_Params_STRUCT_SIZE)
#define FORWARDED(name)                                                                            \
    CUptiResult cuptiProfilerHost##name(CUpti_Profiler_Host_##name##_Params *p)                    \
    {                                                                                              \
        OPEN(Profiler_Host_##name);                                                                \
        return mock_forward(__func__, p);                                                          \
    }

struct image {
    size_t room, count;
    struct entry {
        int64_t start, end;
        double bytes;
    } entries[];
};

static bool is_initialized, is_torn_down;

static struct {
    CUcontext context;
    struct image *image;
    size_t passes, count;
    bool is_started;
    struct entry entries[256];
} ranges;

static struct {
    bool is_enabled, is_started, is_first;
    int64_t interval, next, stopped;
    size_t room;
} sampler;

/* As the destructor of a C++ static would. */
static void tear_down(void)
{
    is_torn_down = true;
}

FORWARDED(Deinitialize)
FORWARDED(GetConfigImageSize)
FORWARDED(GetConfigImage)
FORWARDED(GetNumOfPasses)

CUptiResult cuptiProfilerHostConfigAddMetrics(CUpti_Profiler_Host_ConfigAddMetrics_Params *p)
{
    OPEN(Profiler_Host_ConfigAddMetrics);
    if (mock_has_fault("no_triage") && strstr(p->ppMetricNames[0], "Triage"))
        return CUPTI_ERROR_INVALID_PARAMETER;
    return mock_forward(__func__, p);
}

CUptiResult cuptiProfilerHostInitialize(CUpti_Profiler_Host_Initialize_Params *p)
{
    OPEN(Profiler_Host_Initialize);
    REQUIRE(p->profilerType == CUPTI_PROFILER_TYPE_RANGE_PROFILER ||
            !strcmp((const char *)p->pCounterAvailabilityImage, "all"));
    p->pCounterAvailabilityImage = NULL;
    return mock_forward(__func__, p);
}

CUptiResult cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params *p)
{
    OPEN(Profiler_Host_EvaluateToGpuValues);
    const struct image *image = (const void *)p->pCounterDataImage;
    REQUIRE(p->pHostObject && p->rangeIndex < image->count);
    const struct entry *entry = &image->entries[p->rangeIndex];
    static bool has_handler;
    REQUIRE(!is_torn_down);
    has_handler = has_handler || atexit(tear_down) == 0;
    for (int64_t until = mock_now() + 140000; mock_has_fault("slow") && mock_now() < until;)
        continue;
    for (size_t i = 0; i < p->numMetrics; i++) {
        const char *name = p->ppMetricNames[i];
        p->pMetricValues[i] = !strcmp(name, "dram__bytes_read.sum") ? entry->bytes
                              : strstr(name, "time_duration") ? (double)(entry->end - entry->start)
                              : strstr(name, "ctas_launched") ? NAN
                              : strstr(name, "pct")           ? 50
                                                              : 0;
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params *p)
{
    OPEN(Profiler_Initialize);
    is_initialized = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params *p)
{
    OPEN(Device_GetChipName);
    REQUIRE(is_initialized && p->deviceIndex == 0);
    p->pChipName = getenv("MOCK_CHIP") ? getenv("MOCK_CHIP") : "GH100";
    return CUPTI_SUCCESS;
}

static CUptiResult give_availability(size_t *size, uint8_t *image)
{
    REQUIRE(is_initialized && !mock_gpu.holder && (!image || *size == 4));
    *size = 4;
    if (image)
        memcpy(image, "all", 4);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerGetCounterAvailability(CUpti_Profiler_GetCounterAvailability_Params *p)
{
    OPEN(Profiler_GetCounterAvailability);
    return give_availability(&p->counterAvailabilityImageSize, p->pCounterAvailabilityImage);
}

static size_t passes_of(const uint8_t *config, size_t size)
{
    CUpti_Profiler_Host_GetNumOfPasses_Params passes = {
        CUpti_Profiler_Host_GetNumOfPasses_Params_STRUCT_SIZE, NULL, size, (uint8_t *)config};
    REQUIRE(mock_forward("cuptiProfilerHostGetNumOfPasses", &passes) == CUPTI_SUCCESS);
    return passes.numOfPasses;
}

static CUptiResult clear(uint8_t *bytes, size_t size)
{
    *(struct image *)bytes = (struct image){(size - sizeof(struct image)) / sizeof(struct entry)};
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerEnable(CUpti_RangeProfiler_Enable_Params *p)
{
    OPEN(RangeProfiler_Enable);
    REQUIRE(is_initialized && p->ctx && !mock_gpu.enabled && !mock_gpu.captures);
    mock_gpu.enabled++;
    ranges = (__typeof__(ranges)){p->ctx};
    p->pRangeProfilerObject = (void *)&ranges;
    return CUPTI_SUCCESS;
}

#define OPEN_RANGES(type)                                                                          \
    OPEN(RangeProfiler_##type);                                                                    \
    REQUIRE(p->pRangeProfilerObject == (void *)&ranges && ranges.context)

CUptiResult cuptiRangeProfilerDisable(CUpti_RangeProfiler_Disable_Params *p)
{
    OPEN_RANGES(Disable);
    mock_gpu.enabled--;
    mock_gpu.holder = NULL;
    ranges = (__typeof__(ranges)){0};
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerGetCounterDataSize(CUpti_RangeProfiler_GetCounterDataSize_Params *p)
{
    OPEN_RANGES(GetCounterDataSize);
    REQUIRE(p->numMetrics && p->pMetricNames[0] && p->maxNumRangeTreeNodes >= p->maxNumOfRanges);
    p->counterDataSize = sizeof(struct image) + p->maxNumOfRanges * sizeof(struct entry);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerCounterDataImageInitialize(
    CUpti_RangeProfiler_CounterDataImage_Initialize_Params *p)
{
    OPEN_RANGES(CounterDataImage_Initialize);
    return clear(p->pCounterData, p->counterDataSize);
}

CUptiResult cuptiRangeProfilerSetConfig(CUpti_RangeProfiler_SetConfig_Params *p)
{
    OPEN_RANGES(SetConfig);
    ranges.image = (void *)p->pCounterDataImage;
    ranges.passes = passes_of(p->pConfig, p->configSize);
    REQUIRE(ranges.image->room >= p->maxRangesPerPass && p->maxRangesPerPass && !p->passIndex);
    REQUIRE(p->range == CUPTI_AutoRange && p->numNestingLevels == 1 && p->minNestingLevel == 1 &&
            p->targetNestingLevel == 1);
    REQUIRE(p->replayMode == (ranges.passes > 1 ? CUPTI_KernelReplay : CUPTI_UserReplay));
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerStart(CUpti_RangeProfiler_Start_Params *p)
{
    OPEN_RANGES(Start);
    REQUIRE(ranges.image && !ranges.is_started && !mock_gpu.holder && !mock_gpu.captures);
    static bool has_handler;
    has_handler = has_handler || atexit(tear_down) == 0;
    ranges.is_started = true;
    mock_gpu.holder = "counters";
    return CUPTI_SUCCESS;
}

size_t mock_counters_see(const struct mock_kernel *kernel)
{
    if (!ranges.is_started || ranges.context != kernel->context || mock_has_fault("no_range"))
        return 1;
    REQUIRE(!strstr(kernel->name, "nccl") && strcmp(kernel->name, "graph") != 0);
    REQUIRE(ranges.count < ranges.image->room && ranges.count < 256);
    ranges.entries[ranges.count++] = (struct entry){0, kernel->end, kernel->bytes};
    if (ranges.passes > 1)
        printf("replayed %s\n", kernel->name);
    return ranges.passes;
}

CUptiResult cuptiRangeProfilerStop(CUpti_RangeProfiler_Stop_Params *p)
{
    OPEN_RANGES(Stop);
    REQUIRE(ranges.is_started && !mock_gpu.is_blocked);
    ranges.is_started = false;
    mock_gpu.holder = NULL;
    p->isAllPassSubmitted = 1;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerDecodeData(CUpti_RangeProfiler_DecodeData_Params *p)
{
    OPEN_RANGES(DecodeData);
    REQUIRE(!ranges.is_started && !ranges.image->count);
    cuCtxSynchronize();
    memcpy(ranges.image->entries, ranges.entries, ranges.count * sizeof *ranges.entries);
    ranges.image->count = ranges.count;
    ranges.count = p->numOfRangeDropped = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerGetCounterDataInfo(CUpti_RangeProfiler_GetCounterDataInfo_Params *p)
{
    OPEN(RangeProfiler_GetCounterDataInfo);
    p->numTotalRanges = ((const struct image *)p->pCounterDataImage)->count;
    return CUPTI_SUCCESS;
}

void mock_counters_context_gone(CUcontext context)
{
    REQUIRE(ranges.context != context);
}

CUptiResult cuptiPmSamplingGetCounterAvailability(CUpti_PmSampling_GetCounterAvailability_Params *p)
{
    OPEN(PmSampling_GetCounterAvailability);
    return give_availability(&p->counterAvailabilityImageSize, p->pCounterAvailabilityImage);
}

CUptiResult cuptiPmSamplingEnable(CUpti_PmSampling_Enable_Params *p)
{
    OPEN(PmSampling_Enable);
    REQUIRE(is_initialized && p->deviceIndex == 0 && !mock_gpu.enabled && !mock_gpu.captures);
    mock_gpu.enabled++;
    sampler = (__typeof__(sampler)){true};
    p->pPmSamplingObject = (void *)&sampler;
    return CUPTI_SUCCESS;
}

static size_t sample_size(void)
{
    const char *text = getenv("MOCK_SAMPLE_SIZE");
    return text ? strtoul(text, NULL, 10) : sizeof(struct entry) + 1;
}

/* An empty image has a key in each sample, which decoding wants to find. */
static uint8_t key_at(size_t offset)
{
    return (uint8_t)(offset % sample_size() * 7 | 1);
}

#define OPEN_SAMPLER(type)                                                                         \
    OPEN(PmSampling_##type);                                                                       \
    REQUIRE(p->pPmSamplingObject == (void *)&sampler && sampler.is_enabled)

CUptiResult cuptiPmSamplingDisable(CUpti_PmSampling_Disable_Params *p)
{
    OPEN_SAMPLER(Disable);
    mock_gpu.enabled--;
    mock_gpu.holder = NULL;
    sampler.is_enabled = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingSetConfig(CUpti_PmSampling_SetConfig_Params *p)
{
    OPEN_SAMPLER(SetConfig);
    bool is_a100 = getenv("MOCK_CHIP");
    REQUIRE(passes_of(p->pConfig, p->configSize) == 1 && p->hardwareBufferSize);
    REQUIRE(p->triggerMode == (is_a100 ? CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL
                                       : CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL));
    REQUIRE(p->hwBufferAppendMode == CUPTI_PM_SAMPLING_HARDWARE_BUFFER_APPEND_MODE_KEEP_OLDEST);
    sampler.interval = (int64_t)p->samplingInterval;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterDataSize(CUpti_PmSampling_GetCounterDataSize_Params *p)
{
    OPEN_SAMPLER(GetCounterDataSize);
    REQUIRE(p->numMetrics && p->pMetricNames[0] && p->maxSamples);
    sampler.room = p->maxSamples;
    p->counterDataSize = sizeof(struct image) + p->maxSamples * sample_size();
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiPmSamplingCounterDataImageInitialize(CUpti_PmSampling_CounterDataImage_Initialize_Params *p)
{
    OPEN_SAMPLER(CounterDataImage_Initialize);
    size_t size = sample_size();
    REQUIRE(p->counterDataSize == sizeof(struct image) + sampler.room * size);
    *(struct image *)p->pCounterData = (struct image){sampler.room};
    uint8_t *samples = p->pCounterData + sizeof(struct image);
    for (size_t at = 0; at < size; at++)
        samples[at] = key_at(at);
    for (size_t i = 1; i < sampler.room; i++)
        memcpy(samples + i * size, samples, size);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingStart(CUpti_PmSampling_Start_Params *p)
{
    OPEN_SAMPLER(Start);
    REQUIRE(sampler.interval && !mock_gpu.holder && !mock_gpu.captures);
    mock_gpu.holder = "device samples";
    sampler.is_started = sampler.is_first = true;
    sampler.next = mock_now();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingStop(CUpti_PmSampling_Stop_Params *p)
{
    OPEN_SAMPLER(Stop);
    REQUIRE(sampler.is_started);
    mock_gpu.holder = NULL;
    sampler.is_started = false;
    sampler.stopped = mock_now();
    return CUPTI_SUCCESS;
}

static struct entry next_sample(void)
{
    static int made; /* since the first kernel */
    made += mock_gpu.kernel_count > 0;
    if (made == 10 && mock_has_fault("gap"))
        sampler.next += 3 * sampler.interval;
    struct entry sample = {sampler.next, sampler.next + sampler.interval};
    sampler.next = sample.end;
    for (size_t i = 0; i < mock_gpu.kernel_count; i++) {
        const struct mock_kernel *kernel = &mock_gpu.kernels[i];
        int64_t overlap = (sample.end < kernel->end ? sample.end : kernel->end) -
                          (sample.start > kernel->start ? sample.start : kernel->start);
        if (overlap > 0)
            sample.bytes += kernel->bytes * (double)overlap / (double)(kernel->end - kernel->start);
    }
    if (sampler.is_first)
        sample.bytes = 1e15;
    if (made == 10 && mock_has_fault("bad_times"))
        sample.start = 0;
    sampler.is_first = false;
    return sample;
}

CUptiResult cuptiPmSamplingDecodeData(CUpti_PmSampling_DecodeData_Params *p)
{
    static bool has_overflowed;
    OPEN_SAMPLER(DecodeData);
    struct image *image = (void *)p->pCounterDataImage;
    REQUIRE(image->room && !image->count);
    REQUIRE(p->counterDataImageSize == sizeof *image + image->room * sample_size());
    for (size_t at = 0; at < p->counterDataImageSize - sizeof *image; at = 2 * at + 1)
        REQUIRE(((const uint8_t *)image->entries)[at] == key_at(at));
    int64_t until = sampler.is_started ? mock_now() : sampler.stopped;
    size_t most = mock_has_fault("silent") ? 0 : mock_has_fault("piecemeal") ? 16 : image->room;
    while (image->count < most && sampler.next + sampler.interval <= until)
        image->entries[image->count++] = next_sample();
    /* The real one always does, which on a busy host would fail tests by chance. */
    while (mock_has_fault("slow") && sampler.next + sampler.interval <= until)
        next_sample();
    p->decodeStopReason =
        image->count == image->room ? CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL
        : image->count == most      ? CUPTI_PM_SAMPLING_DECODE_STOP_REASON_OTHER
                                    : CUPTI_PM_SAMPLING_DECODE_STOP_REASON_END_OF_RECORDS;
    p->overflow = mock_has_fault("overflow") && !has_overflowed;
    has_overflowed = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterDataInfo(CUpti_PmSampling_GetCounterDataInfo_Params *p)
{
    OPEN(PmSampling_GetCounterDataInfo);
    const struct image *image = (const void *)p->pCounterDataImage;
    p->numTotalSamples = image->room;
    p->numPopulatedSamples = image->count + 1;
    p->numCompletedSamples = image->count;
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiPmSamplingCounterDataGetSampleInfo(CUpti_PmSampling_CounterData_GetSampleInfo_Params *p)
{
    OPEN_SAMPLER(CounterData_GetSampleInfo);
    const struct image *image = (const void *)p->pCounterDataImage;
    REQUIRE(p->sampleIndex < image->count);
    p->startTimestamp = image->entries[p->sampleIndex].start + mock_skew();
    p->endTimestamp = image->entries[p->sampleIndex].end + mock_skew();
    return CUPTI_SUCCESS;
}
