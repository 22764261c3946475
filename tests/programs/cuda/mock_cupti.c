/* Stands in for CUPTI on a host without a GPU, by replaying the file MOCK_CAPTURE (see capture.c).
 * Records keep their bytes, but for their times and pointers.
 *
 * MOCK_SKEW adds nanoseconds to device times. MOCK_VERSION replaces the version. MOCK_FAULT is
 * "taken", "refuses", "no_device", "no_unified", "drops", "forgets", "hangs", or "unfinished",
 * where the last kernel never ends and the buffer is withheld. */
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#include <cupti_version.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "mock_cupti.h"

enum {
    MOST = 4096
};

static struct event {
    int64_t time;
    unsigned site, domain, id, correlation, context;
    int result;
} events[MOST];
static struct record {
    uint8_t bytes[512];
    size_t size;
    char *name;
} records[MOST];
static size_t event_count, record_count, sizes[256];
static char *names[4][MOST];
static atomic_bool enabled[4][MOST], kinds_on[MOST], kernels_were_off;
static uint32_t version;
static CUpti_CallbackFunc callback;
static CUpti_BuffersCallbackRequestFunc lend;
static CUpti_BuffersCallbackCompleteFunc receive;
static uint8_t *_Atomic filled;
static size_t used;

static bool fault(const char *name)
{
    const char *chosen = getenv("MOCK_FAULT");
    return chosen && !strcmp(chosen, name);
}

static int64_t setting(const char *name, int64_t fallback)
{
    const char *text = getenv(name);
    return text ? strtoll(text, NULL, 10) : fallback;
}

static int64_t number(char **line)
{
    return strtoll(strsep(line, " "), NULL, 10);
}

static void parse_record(char *line)
{
    struct record *record = &records[record_count++];
    for (const char *hex = strsep(&line, " "); *hex; hex += 2)
        record->bytes[record->size++] = (uint8_t)strtol((char[]){hex[0], hex[1], 0}, NULL, 16);
    record->name = line ? strdup(line) : NULL;
    sizes[record->bytes[0]] = record->size;
}

static void parse_call(char *line)
{
    struct event *event = &events[event_count++];
    event->time = number(&line);
    event->site = (unsigned)number(&line);
    event->domain = (unsigned)number(&line);
    event->id = (unsigned)number(&line);
    const char *name = strsep(&line, " ");
    if (!names[event->domain][event->id])
        names[event->domain][event->id] = strdup(name);
    event->correlation = (unsigned)number(&line);
    event->context = (unsigned)number(&line);
    event->result = (int)number(&line);
}

__attribute__((constructor)) static void load(void)
{
    FILE *in = fopen(getenv("MOCK_CAPTURE"), "r");
    for (char text[4096]; fgets(text, sizeof text, in);) {
        char *line = text;
        *strchrnul(text, '\n') = '\0';
        const char *word = strsep(&line, " ");
        if (!strcmp(word, "version")) {
            version = (uint32_t)number(&line);
        } else if (!strcmp(word, "record")) {
            parse_record(line);
        } else if (!strcmp(word, "call")) {
            parse_call(line);
        } else {
            events[event_count].time = number(&line);
            events[event_count].id = (unsigned)number(&line);
            events[event_count++].domain = CUPTI_CB_DOMAIN_RESOURCE;
        }
    }
    fclose(in);
}

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

/* How much later than in the capture each event came. It only grows, so gaps never shrink. */
static int64_t lateness[MOST];

static void play_events(void)
{
    for (size_t i = 0; i < event_count; i++) {
        struct event *event = &events[i];
        while (i && now() < event->time + lateness[i - 1])
            continue;
        void *arguments[8] = {NULL};
        CUpti_CallbackData call = {event->site,
                                   "",
                                   arguments,
                                   &event->result,
                                   .contextUid = event->context,
                                   .correlationId = event->correlation};
        if (enabled[event->domain][event->id])
            callback(NULL, event->domain, event->id,
                     event->domain == CUPTI_CB_DOMAIN_RESOURCE ? (void *)arguments : &call);
        lateness[i] = now() - event->time;
    }
}

static int64_t lateness_of(uint32_t correlation)
{
    for (size_t i = 0; i < event_count; i++)
        if (events[i].correlation == correlation)
            return lateness[i];
    return lateness[0];
}

static int64_t lateness_at(int64_t time)
{
    size_t last = 0;
    while (last + 1 < event_count && events[last + 1].time <= time)
        last++;
    return lateness[last];
}

#define MOVE(type, skew)                                                                           \
    do {                                                                                           \
        int64_t by = lateness_of(((type *)place)->correlationId) + (skew);                         \
        ((type *)place)->start += by;                                                              \
        ((type *)place)->end += by;                                                                \
    } while (0)

static void bring_up_to_date(void *place, const struct record *record)
{
    int64_t skew = setting("MOCK_SKEW", 0);
    CUpti_ActivityKind kind = ((CUpti_Activity *)place)->kind;
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        MOVE(CUpti_ActivityKernel9, skew);
        ((CUpti_ActivityKernel9 *)place)->name = record->name;
    } else if (kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
        MOVE(CUpti_ActivityMemcpy5, skew);
    } else if (kind == CUPTI_ACTIVITY_KIND_MEMSET) {
        MOVE(CUpti_ActivityMemset4, skew);
    } else if (kind == CUPTI_ACTIVITY_KIND_OVERHEAD) {
        CUpti_ActivityOverhead *overhead = place;
        int64_t by = lateness_at((int64_t)overhead->start);
        overhead->start += by;
        overhead->end += by;
    } else if (kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER) {
        ((CUpti_ActivityUnifiedMemoryCounter2 *)place)->start += lateness[0];
        ((CUpti_ActivityUnifiedMemoryCounter2 *)place)->end += lateness[0];
    } else {
        CUpti_ActivityMemory3 *memory = place;
        memory->timestamp += lateness_of(memory->correlationId);
    }
}

static void fail_to_start(void)
{
    int result = CUDA_ERROR_NO_DEVICE;
    CUpti_CallbackData call = {CUPTI_API_EXIT, "cuInit", NULL, &result};
    callback(NULL, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuInit, &call);
}

void mock_replay(void)
{
    if (!callback || !lend)
        return;
    if (fault("no_device")) {
        fail_to_start();
        return;
    }
    play_events();
    uint8_t *buffer;
    size_t size, most;
    lend(&buffer, &size, &most);
    CUpti_ActivityKernel9 *last_kernel = NULL;
    for (const struct record *record = records; record < records + record_count; record++) {
        if (fault("forgets") && record->name && !strcmp(record->name, "from_ptx"))
            continue;
        bring_up_to_date(memcpy(buffer + used, record->bytes, record->size), record);
        last_kernel = record->name ? (void *)(buffer + used) : last_kernel;
        used += record->size;
    }
    if (last_kernel && fault("unfinished"))
        last_kernel->start = last_kernel->end = 0;
    filled = buffer;
}

bool mock_has_fault(const char *name)
{
    return fault(name);
}

int64_t mock_now(void)
{
    return now();
}

CUpti_CallbackId mock_find(CUpti_CallbackDomain domain, const char *name)
{
    size_t length = strlen(name);
    CUpti_CallbackId id = 0;
    while (!names[domain][id] || strncmp(names[domain][id], name, length) != 0 ||
           !strchr("_", names[domain][id][length]))
        id++;
    return id;
}

bool mock_is_enabled(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    return enabled[domain][id];
}

bool mock_is_on(CUpti_ActivityKind kind)
{
    return kinds_on[kind];
}

bool mock_mislinks_graphs(void)
{
    return kernels_were_off && setting("MOCK_VERSION", version) < 130101;
}

void mock_call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, CUpti_CallbackData *call)
{
    callback(NULL, domain, id, call);
}

void mock_deliver(const CUpti_ActivityKernel9 *kernels, size_t count)
{
    uint8_t *buffer;
    size_t size, most, stride = sizes[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL];
    lend(&buffer, &size, &most);
    for (size_t i = 0; i < count; i++)
        memcpy(buffer + i * stride, &kernels[i], sizeof *kernels);
    receive(NULL, 0, buffer, 0, count * stride);
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    while (fault("hangs"))
        sleep(1);
    mock_flush_work(flag);
    uint8_t *buffer = flag || !fault("unfinished") ? atomic_exchange(&filled, NULL) : NULL;
    if (buffer)
        receive(NULL, 0, buffer, 0, used);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t size, CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + sizes[(*record)->kind] : buffer;
    if (next >= buffer + size || !*next)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *dropped)
{
    static bool told;
    *dropped = fault("drops") && !told ? 7 : 0;
    told = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t *out)
{
    *out = (uint32_t)setting("MOCK_VERSION", version);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
    *text = result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES ? "CUPTI_ERROR_INSUFFICIENT_PRIVILEGES"
                                                          : "CUPTI_ERROR";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc function, void *data)
{
    if (fault("taken"))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    callback = function;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle)
{
    callback = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    enabled[domain][id] = on;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
    bool is_init = domain == CUPTI_CB_DOMAIN_DRIVER_API && id == CUPTI_DRIVER_TRACE_CBID_cuInit;
    *name = is_init ? "cuInit" : names[domain][id];
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *ordinal)
{
    *ordinal = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete)
{
    lend = request;
    receive = complete;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    kinds_on[kind] = !fault("refuses");
    return fault("refuses") ? CUPTI_ERROR_INSUFFICIENT_PRIVILEGES : CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    kinds_on[kind] = false;
    kernels_were_off |= kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    return CUPTI_SUCCESS;
}

/* How many activity kinds, and callbacks on launches, are enabled. */
int mock_switched_on(void)
{
    int count = 0;
    for (size_t id = 0; id < MOST; id++) {
        count += kinds_on[id];
        for (size_t domain = 0; domain < 4; domain++)
            count +=
                enabled[domain][id] && names[domain][id] && strstr(names[domain][id], "Launch");
    }
    return count;
}

CUptiResult
cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *counters,
                                           uint32_t count)
{
    return fault("no_unified") ? CUPTI_ERROR_INSUFFICIENT_PRIVILEGES : CUPTI_SUCCESS;
}

static CUptiResult decline(void)
{
    return CUPTI_ERROR_NOT_SUPPORTED;
}

#define DECLINED(symbol)                                                                           \
    CUptiResult declined_##symbol(void) __asm__(#symbol) __attribute__((alias("decline")))

DECLINED(cuptiEnableDomain);
DECLINED(cuptiSetThreadIdType);
DECLINED(cuptiGetStreamIdEx);
DECLINED(cuptiActivitySetAttribute);
