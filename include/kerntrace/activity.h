/* The records that a session delivers, and that a stored trace is read as.
 *
 * Each begins with a kt_activity, whose `kind` says which struct to cast it to. Structs grow only
 * at their end, and later releases add kinds and operations: skip what you don't know.
 *
 * Times are nanoseconds since the Unix epoch. Times, ids, threads and devices are 0 when unknown,
 * strings are NULL, and other numbers are KT_UNKNOWN32 or KT_UNKNOWN64. Strings last as long as the
 * process (or the reader). Those marked "brief" are a program's free text, of which there is no
 * end: they last only as long as their record. */
#ifndef KERNTRACE_ACTIVITY_H
#define KERNTRACE_ACTIVITY_H

#include <stddef.h>
#include <stdint.h>

#define KT_UNKNOWN32 UINT32_MAX
#define KT_UNKNOWN64 UINT64_MAX

enum kt_activity_kind {
    /* kt_call_activity. The operation numbers the function, within one process only. */
    KT_KIND_CUDA_API = 1,
    KT_KIND_OPENCL_API = 2,
    KT_KIND_NCCL_API = 3,
    KT_KIND_RCCL_API = 4,
    KT_KIND_MPI_API = 5,
    KT_KIND_HIP_API = 6,
    KT_KIND_HSA_API = 7,
    /* Up to 15 is kept for other runtimes' calls. */
    KT_KIND_KERNEL_DISPATCH = 16,   /* kt_kernel_activity */
    KT_KIND_MEMORY_COPY = 17,       /* kt_copy_activity */
    KT_KIND_MEMORY_ALLOCATION = 18, /* kt_allocation_activity */
    KT_KIND_PAGE_MIGRATION = 19,    /* kt_page_activity */
    KT_KIND_SCRATCH_MEMORY = 20,    /* kt_scratch_activity */
    KT_KIND_COLLECTIVE = 21,        /* kt_collective_activity */
    KT_KIND_RANGE = 22,             /* kt_marker_activity, once it has ended */
    KT_KIND_MARK = 23,              /* kt_marker_activity */
    KT_KIND_ANNOTATION = 24,        /* kt_annotation_activity */
    KT_KIND_OVERHEAD = 25,          /* a bare kt_activity */
    /* A bare kt_activity. No later record of its session has this `correlation_id`. */
    KT_KIND_CORRELATION_RETIREMENT = 26,
    KT_KIND_LOSS = 27, /* kt_loss_activity */
    /* These take the hardware's counters, so each goes to one running filter at a time. */
    KT_KIND_COUNTER = 48,       /* kt_counter_activity, of one kernel or range */
    KT_KIND_DEVICE_SAMPLE = 49, /* kt_counter_activity, of a stretch of time or an instant */
    KT_KIND_PC_SAMPLE = 50,     /* kt_pc_sample_activity */
};

/* Every kind is below this. */
#define KT_KIND_LIMIT 64

/* Sets of kinds. */
#define KT_KINDS(kind) (UINT64_C(1) << (kind))
#define KT_KINDS_API UINT64_C(0xfffe)
#define KT_KINDS_MARKERS                                                                           \
    (KT_KINDS(KT_KIND_RANGE) | KT_KINDS(KT_KIND_MARK) | KT_KINDS(KT_KIND_ANNOTATION))
/* What `kerntrace run` records with no option. */
#define KT_KINDS_DEFAULT                                                                           \
    (KT_KINDS_API | KT_KINDS_MARKERS | KT_KINDS(KT_KIND_KERNEL_DISPATCH) |                         \
     KT_KINDS(KT_KIND_MEMORY_COPY) | KT_KINDS(KT_KIND_MEMORY_ALLOCATION) |                         \
     KT_KINDS(KT_KIND_SCRATCH_MEMORY) | KT_KINDS(KT_KIND_COLLECTIVE) |                             \
     KT_KINDS(KT_KIND_OVERHEAD) | KT_KINDS(KT_KIND_LOSS))
/* Every kind that only watches the program. Those from 48 count or sample it. */
#define KT_KINDS_ALL UINT64_C(0xfffffffffffe)

/* It never grows. */
struct kt_activity {
    uint32_t size;             /* of the whole struct, as the library has it */
    uint32_t kind;             /* a kt_activity_kind */
    uint32_t operation;        /* from 1 within the kind; 0 for a kind that has none */
    uint32_t tid;              /* the thread that did or submitted it */
    uint64_t start_ns, end_ns; /* equal for an instant */
    uint64_t correlation_id;   /* the same in a call and in all that it caused */
    uint64_t external_id;      /* see kt_external_id_push */
};

#define KT_NO_RESULT INT32_MIN

struct kt_call_activity {
    struct kt_activity head;
    const char *name;
    const char *category; /* "launch", "copy", "allocate", "build", "wait" or "other" */
    int32_t result;       /* the runtime's status, or KT_NO_RESULT */
    uint32_t reserved;
};

struct kt_kernel_activity {
    struct kt_activity head;
    const char *name; /* demangled */
    const char *symbol;
    uint64_t submit_ns;   /* when its call began */
    uint64_t dispatch_id; /* counts the process's recorded launches from 1 */
    uint64_t global[3];   /* work-items: for CUDA, the grid times the block */
    uint32_t group[3];
    uint32_t device, queue;
    uint32_t shared_bytes, private_bytes, registers;
    uint32_t graph_id;
    uint32_t is_communication;
};

enum kt_copy_operation {
    KT_OP_HOST_TO_DEVICE = 1,
    KT_OP_DEVICE_TO_HOST = 2,
    KT_OP_DEVICE_TO_DEVICE = 3,
    KT_OP_HOST_TO_HOST = 4,
    KT_OP_FILL = 5,
};

struct kt_copy_activity {
    struct kt_activity head;
    const char *name;
    uint64_t submit_ns;
    uint64_t bytes;
    uint32_t device, queue;
    uint32_t from_device, to_device; /* 0 for the host */
    uint32_t pageable;
    uint32_t graph_id;
};

/* Of allocations, and of scratch memory. */
enum kt_allocation_operation {
    KT_OP_ALLOCATE = 1,
    KT_OP_FREE = 2,
    KT_OP_ASYNC_RECLAIM = 3, /* scratch memory only */
};

struct kt_allocation_activity {
    struct kt_activity head;
    const char *memory; /* "device", "pinned" or "managed" */
    uint64_t address, bytes;
    uint32_t device;
    uint32_t reserved;
};

enum kt_page_activity_operation {
    KT_OP_PAGE_MIGRATE = 1,
    KT_OP_PAGE_FAULT = 2,
    KT_OP_QUEUE_SUSPEND = 3,
    KT_OP_UNMAP_FROM_DEVICE = 4,
};

enum kt_page_activity_trigger {
    KT_TRIGGER_UNKNOWN = 0,
    /* Of a migration. The two faults also say where a fault was taken. */
    KT_TRIGGER_PREFETCH = 1,
    KT_TRIGGER_DEVICE_FAULT = 2,
    KT_TRIGGER_HOST_FAULT = 3,
    KT_TRIGGER_EVICTION = 4,
    KT_TRIGGER_SPECULATION = 5, /* the driver expects a fault */
    KT_TRIGGER_ACCESS_COUNTERS = 6,
    /* Of a queue's suspension. */
    KT_TRIGGER_SVM = 16,
    KT_TRIGGER_USERPTR = 17,
    KT_TRIGGER_TTM = 18,
    KT_TRIGGER_SUSPEND = 19,
    KT_TRIGGER_CRIU_CHECKPOINT = 20,
    KT_TRIGGER_CRIU_RESTORE = 21,
    /* Of an unmap. */
    KT_TRIGGER_MMU_NOTIFY = 32,
    KT_TRIGGER_MMU_NOTIFY_MIGRATE = 33,
    KT_TRIGGER_UNMAP_FROM_HOST = 34,
};

struct kt_page_activity {
    struct kt_activity head;
    uint64_t address, bytes;
    uint32_t trigger; /* a kt_page_activity_trigger */
    uint32_t device;  /* that faulted, was suspended or lost the mapping; 0 for the host */
    uint32_t from_device, to_device; /* of a migration; 0 for the host */
    uint32_t faults;                 /* how many faults the record stands for */
    uint32_t is_write;               /* of a fault */
};

struct kt_scratch_activity {
    struct kt_activity head;
    uint64_t bytes;          /* the change */
    uint64_t reserved_bytes; /* after it, in its context */
    uint32_t private_bytes;  /* the same, for each work-item */
    uint32_t device, queue;
    uint32_t
        inferred; /* 1: worked out from the context's limits, and not reported by the runtime */
};

/* A collective, send or receive. It is timed on `device`, or on the host when that is 0. */
struct kt_collective_activity {
    struct kt_activity head;
    const char *library; /* "nccl", "rccl" or "mpi" */
    const char *name, *datatype, *algorithm;
    const char *communicator_name;
    uint64_t communicator; /* the same in all its members */
    uint64_t submit_ns;
    uint64_t sequence;
    uint64_t count, bytes;
    uint32_t rank, ranks, peer, root; /* within the communicator */
    uint32_t device, queue;
};

/* A range or a mark. One that was also timed on a queue comes a second time, with a `device`. */
struct kt_marker_activity {
    struct kt_activity head;
    const char *name; /* brief */
    const char *domain;
    const char *source; /* "kerntrace", "nvtx", "itt", "roctx", "mstx" or, imported, "torch" */
    const char *category;
    uint64_t id;    /* not in order; a live record on a device has that of its host record */
    uint32_t color; /* ARGB, 0 for none */
    uint32_t device, queue;
    uint32_t reserved;
};

enum kt_cell_type {
    KT_CELL_NULL = 0,
    KT_CELL_INTEGER = 1,
    KT_CELL_REAL = 2,
    KT_CELL_TEXT = 3,
};

/* A value of any type. It never grows. */
struct kt_cell {
    uint64_t type; /* a kt_cell_type */
    union {
        int64_t integer;
        double real;
        const char *text; /* brief */
    } as;
};

/* A payload, counter or metadata value. */
struct kt_annotation_activity {
    struct kt_activity head;
    const char *name; /* brief */
    const char *domain, *source;
    struct kt_cell value;
};

enum kt_overhead_operation {
    KT_OP_OTHER_OVERHEAD = 1,
    KT_OP_JIT = 2,
    KT_OP_MODULE_LOAD = 3,
    KT_OP_FUNCTION_LOAD = 4,
    KT_OP_COMMAND_BUFFER_FULL = 5,
    KT_OP_CUPTI = 6,
    KT_OP_TRACER_STALL = 7,
    KT_OP_TRACER_START = 8,
};

/* Something that was dropped, refused or not covered before it reached any buffer. */
struct kt_loss_activity {
    struct kt_activity head;
    const char *what, *reason; /* brief */
    uint64_t count;
};

/* One value of a counter, a derived metric or a reading. A value that is unknown has no record. A
 * range's has the range's times, and a kernel's the moment of its launch. */
struct kt_counter_activity {
    struct kt_activity head;
    const char *name;
    double value;
    uint64_t dispatch_id; /* of its kernel, or 0 */
    uint64_t range_id;    /* the `id` of its range, or 0 */
    uint32_t device;      /* 0 for the host's CPU */
    uint32_t is_asked;    /* 0: a raw counter that is there only for a derived metric */
    uint32_t is_additive; /* 0: a ratio, rate or reading, of which a sum means nothing */
    uint32_t reserved;
};

/* `samples` at one instruction, between the head's times. kt_locator_find says what is there. */
struct kt_pc_sample_activity {
    struct kt_activity head;
    const char *code_file;   /* the path of a file with the code's bytes */
    const char *code_origin; /* the path that the code was loaded from */
    const char *symbol;      /* on a device, the function's */
    const char *stall;       /* why the device did not go on */
    /* On a device, an offset in the function. On the CPU, an offset in the file; or, with no file,
     * a virtual address. */
    uint64_t address;
    uint64_t samples;
    uint32_t device; /* 0 for the host's CPU */
    uint32_t reserved;
};

/* A batch, valid until the callback returns. Records come in no set order, but that an id's
 * retirement follows all that carry it. */
struct kt_activities {
    size_t size;
    const struct kt_activity *const *records;
    size_t count;        /* never 0 */
    uint64_t dropped;    /* by this buffer since it was created */
    uint64_t process_id; /* in a stored trace, as in its tables; otherwise 0 */
};

typedef void kt_batch_callback(const struct kt_activities *batch, void *data);

/* Set `size` before asking for one. */
struct kt_device_info {
    size_t size;
    const char *name, *uuid, *architecture;
    const char *runtime; /* "cuda" or "opencl" */
    uint64_t memory_bytes, memory_bytes_per_s;
    uint32_t device;      /* as records have it: from 1 */
    uint32_t local_index; /* as the program counts that runtime's devices */
    uint32_t compute_units, clock_khz, warp_size, max_group_size, max_shared_bytes;
    uint32_t threads_per_unit, groups_per_unit, registers_per_unit, shared_bytes_per_unit;
    uint32_t reserved;
};

#endif
