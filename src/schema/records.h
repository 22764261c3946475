/* The records that sources write and the store keeps.
 *
 * A record is a head, its series (64-bit values that differ in every record), and its shape (the
 * rest, which repeats and is stored once in a block). The first series is the moment to which the
 * record belongs. These layouts are the trace format: they have no padding, a record grows only at
 * its end, and one that ends in text never grows.
 *
 * Fields named `_ns` are on CLOCK_MONOTONIC; other times are ticks (base/clock.h). Names are ids
 * from NAME records. Names, times, ids and devices are 0 when unknown; other unsigned fields are
 * all ones (KT_UNKNOWN32, KT_UNKNOWN64). */
#ifndef KT_SCHEMA_RECORDS_H
#define KT_SCHEMA_RECORDS_H

#include "base/common.h"

#define KT_UNKNOWN8 UINT8_MAX
#define KT_UNKNOWN32 UINT32_MAX
#define KT_UNKNOWN64 UINT64_MAX

enum kt_record_kind {
    KT_RECORD_NAME = 1,
    KT_RECORD_CLOCK = 2,
    KT_RECORD_THREAD = 3,
    KT_RECORD_DEVICE = 4,
    KT_RECORD_WINDOW = 5,
    KT_RECORD_LOSS = 6,
    KT_RECORD_LIFE = 7,
    KT_RECORD_CLOSED = 8,
    KT_RECORD_RANK = 9,
    KT_RECORD_COMMUNICATOR = 10,
    KT_RECORD_METRIC = 11,
    KT_RECORD_CODE = 12,
    KT_RECORD_TOTAL = 13,
    KT_RECORD_RETIRED = 14,
    KT_RECORD_COST = 15,
    KT_RECORD_CALL = 16,
    KT_RECORD_KERNEL = 17,
    KT_RECORD_COPY = 18,
    KT_RECORD_ALLOCATION = 19,
    KT_RECORD_OVERHEAD = 20,
    KT_RECORD_EDGE = 21,
    KT_RECORD_SPAN = 22,
    KT_RECORD_MARK = 23,
    KT_RECORD_ANNOTATION = 24,
    KT_RECORD_DEVICE_RANGE = 25,
    KT_RECORD_COLLECTIVE = 26,
    KT_RECORD_PAGE_MIGRATION = 27,
    KT_RECORD_SCRATCH = 28,
    KT_RECORD_COUNTER = 29,
    KT_RECORD_DEVICE_SAMPLE = 30,
    KT_RECORD_PC_SAMPLE = 31,
    KT_RECORD_REPETITION = 40,
    KT_RECORD_KINDS = 64
};

#define KT_KIND_BIT(kind) (UINT64_C(1) << (kind))
/* Kinds that describe the process and the other records; no filter removes them. */
#define KT_CONTEXT_KINDS (KT_KIND_BIT(KT_RECORD_CALL) - 1)

enum {
    KT_RECORD_MOST_BYTES = 32 << 10,
    KT_MOST_SERIES = 6
};

/* Work that may never finish is announced by a record with KT_OPEN and no end. The full record
 * follows with KT_CLOSES and the same key (schema.h), from any thread. Readers see one of the two.
 * A record with both flags withdraws an announcement and leaves nothing. */
enum {
    KT_OPEN = 1 << 0,
    KT_CLOSES = 1 << 1
};

struct kt_record {
    uint8_t kind;
    uint8_t flags; /* KT_OPEN, KT_CLOSES; the other bits belong to the kind */
    uint16_t size; /* of the whole record, a multiple of 8; text is padded with at least one NUL */
    uint32_t tid;  /* the thread that did or submitted it; 0 when unknown */
};

static inline const uint64_t *kt_record_series(const struct kt_record *record)
{
    return (const uint64_t *)(record + 1);
}

enum kt_runtime {
    KT_RUNTIME_CUDA,
    KT_RUNTIME_OPENCL,
    KT_RUNTIME_NCCL,
    KT_RUNTIME_RCCL,
    KT_RUNTIME_MPI,
    KT_RUNTIME_HIP,
    KT_RUNTIME_HSA,
};

enum kt_call_kind {
    KT_CALL_LAUNCH,
    KT_CALL_COPY,
    KT_CALL_ALLOCATE,
    KT_CALL_BUILD,
    KT_CALL_WAIT,
    KT_CALL_OTHER,
};

enum kt_kernel_kind {
    KT_KERNEL_COMPUTE,
    KT_KERNEL_COMMUNICATION,
};

enum kt_direction {
    KT_HOST_TO_DEVICE,
    KT_DEVICE_TO_HOST,
    KT_DEVICE_TO_DEVICE,
    KT_HOST_TO_HOST,
    KT_FILL,
};

enum kt_memory_operation {
    KT_MEMORY_ALLOCATE,
    KT_MEMORY_FREE,
};

enum kt_memory_kind {
    KT_MEMORY_DEVICE,
    KT_MEMORY_PINNED,
    KT_MEMORY_MANAGED,
};

enum kt_overhead_kind {
    KT_OVERHEAD_OTHER,
    KT_OVERHEAD_JIT,
    KT_OVERHEAD_MODULE_LOAD,
    KT_OVERHEAD_FUNCTION_LOAD,
    KT_OVERHEAD_COMMAND_BUFFER_FULL,
    KT_OVERHEAD_CUPTI,
    KT_OVERHEAD_TRACER_STALL,
    KT_OVERHEAD_TRACER_START,
};

struct kt_name_record {
    struct kt_record head;
    uint64_t id; /* from 1, in order */
    char text[];
};

struct kt_clock_record {
    struct kt_record head;
    uint64_t time, monotonic_ns, realtime_ns;
};

enum {
    /* With neither, it is a new thread's first record, with the OS's name. */
    KT_THREAD_NAMED = 1 << 2, /* the program named it */
    KT_THREAD_SEEN = 1 << 3,  /* a sampler met it, at any time of its life */
};

struct kt_thread_record {
    struct kt_record head;
    uint64_t time;
    char text[];
};

struct kt_device_record {
    struct kt_record head;
    uint64_t time;
    uint32_t device; /* from 1, within the process */
    uint32_t runtime;
    uint32_t local_index; /* as the program counts that runtime's devices */
    uint32_t name, uuid, architecture;
    uint64_t memory_bytes, memory_bytes_per_s;
    uint32_t compute_units, clock_khz, warp_size, max_group_size, max_shared_bytes;
    uint32_t threads_per_unit, groups_per_unit, registers_per_unit, shared_bytes_per_unit;
    uint32_t reserved;
};

/* Recording went on or off. A stream starts with one. */
struct kt_window_record {
    struct kt_record head;
    uint64_t time;
    uint32_t on;
    uint32_t reason; /* a name */
};

/* The kind of loss for imported events that no table holds. The trace is still complete. */
#define KT_LOSS_SKIPPED "skipped"

struct kt_loss_record {
    struct kt_record head;
    uint64_t time;
    uint64_t count; /* adds to earlier records of this kind and reason; may be unknown */
    char kind[24];
    char text[]; /* the reason */
};

enum kt_life_event {
    KT_LIFE_EXITED,
    KT_LIFE_EXECUTED,
    KT_LIFE_GOES_ON, /* the exec failed */
    KT_LIFE_COPIED,  /* a snapshot ends here */
};

/* A stream is complete when the last of these says that the image ended. */
struct kt_life_record {
    struct kt_record head;
    uint64_t time;
    uint64_t event;
};

/* Made by the store, for a KT_CLOSES record whose announcement is in another batch. */
struct kt_closed_record {
    struct kt_record head;
    uint64_t key;
    uint64_t kind;
};

/* Flags of totals. */
enum {
    KT_TOTAL_UNNAMED = 1 << 2,
    KT_TOTAL_OTHERS = 1 << 3, /* it stands for the names that came after there were too many */
};

/* Made by the store: the sums of dropped records of one name. Its text is a range's domain (else
 * empty), a NUL, and the name. The durations are of the calls that finished unperturbed. */
struct kt_total_record {
    struct kt_record head;
    uint64_t calls;
    uint64_t kind; /* KT_RECORD_CALL, _KERNEL or _COPY; KT_RECORD_EDGE for all ranges */
    uint64_t unfinished, perturbed;
    uint64_t total_ns, min_ns, max_ns;
    uint64_t bytes;
    uint64_t rate_bytes, rate_ns; /* of the timed calls whose size is known */
    char text[];
};

/* Made by the store: a stream that is now only a part of the totals, by the hash of its name. */
struct kt_retired_record {
    struct kt_record head;
    uint64_t stream;
};

/* The latest one holds: a library that knows the rank may correct the launcher's variables. */
struct kt_rank_record {
    struct kt_record head;
    uint64_t time;
    uint32_t rank, ranks;
};

struct kt_call_record {
    struct kt_record head;
    uint64_t start, end, correlation_id;
    uint32_t name;
    int32_t result; /* INT32_MIN when unknown */
    uint32_t runtime, kind;
};

/* For device work, `submit` is the start of the call that caused it. When that is unknown, the tid
 * is 0 and `submit` is the source's best guess. */
struct kt_kernel_record {
    struct kt_record head;
    uint64_t submit, start_ns, end_ns, correlation_id, dispatch_id;
    uint64_t global_x, global_y, global_z;
    uint32_t group_x, group_y, group_z;
    uint32_t device, queue, symbol;
    uint32_t shared_bytes, private_bytes, registers, graph_id;
    uint32_t kind, perturbed;
};

struct kt_copy_record {
    struct kt_record head;
    uint64_t submit, start_ns, end_ns, correlation_id;
    uint64_t bytes;
    uint32_t device, queue, name, direction;
    uint32_t from_device, to_device; /* 0 for the host */
    uint32_t pageable, graph_id;
};

struct kt_allocation_record {
    struct kt_record head;
    uint64_t start, end, correlation_id, address;
    uint64_t bytes;
    uint32_t device;
    uint16_t operation, memory;
};

struct kt_overhead_record {
    struct kt_record head;
    uint64_t start, end, correlation_id;
    uint64_t kind;
};

#endif
