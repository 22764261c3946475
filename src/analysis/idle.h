/* Gives every idle moment of each device one cause, and the range that the host was in. */
#ifndef KT_ANALYSIS_IDLE_H
#define KT_ANALYSIS_IDLE_H

#include "analysis/wall_time.h"
#include "query/scan.h"

/* In the order in which they are tried. */
enum kt_idle_cause {
    KT_IDLE_UNKNOWN,
    KT_IDLE_TRACER,
    KT_IDLE_COMPILE,
    KT_IDLE_ALLOCATION,
    KT_IDLE_COMMUNICATION,
    KT_IDLE_TRANSFER,
    KT_IDLE_LAUNCH,
    KT_IDLE_SYNC,
    KT_IDLE_HOST,
    KT_IDLE_CAUSES
};

extern const char *const kt_idle_cause_names[KT_IDLE_CAUSES];

/* For a `kind` of overhead: the tracer, compilation, or else KT_IDLE_UNKNOWN. */
enum kt_idle_cause kt_overhead_cause(const char *kind);

enum kt_copy_class {
    KT_COPY_NONE,
    KT_COPY_TINY,
    KT_COPY_PAGEABLE,
    KT_COPY_HOST,  /* any other to or from the host */
    KT_COPY_LOCAL, /* any other */
};

/* An idle stretch within a window, and the call that submitted the work that ends it. */
struct kt_gap {
    int64_t start_ns, end_ns;
    int64_t submit_ns; /* INT64_MAX for a device's last gap */
    int64_t tid;       /* KT_NULL when the call is unknown */
    int32_t process_id, device;
    uint8_t next_copy, last_copy; /* the classes of the work that ends it, and of the latest copy */
    bool follows_work, is_first_launch;
};

/* A part of a gap with one cause and range. */
struct kt_idle_piece {
    const struct kt_gap *gap;
    struct kt_interval time;
    enum kt_idle_cause cause;
    /* May be NULL. Its first two user words are the visitor's. */
    const struct kt_open_range *range;
    bool in_wait, is_paging;
};

/* A copy, during which its device ran no kernel. */
struct kt_exposure {
    int64_t process_id, submit_ns, device, ns;
    enum kt_copy_class copy;
};

/* Calls with the same `worker` never overlap, and one gap's pieces come in order. */
struct kt_idle_visitor {
    kt_status (*visit)(void *context, size_t worker, const struct kt_idle_piece *piece);
    /* May be NULL. Of copies that run at once, the one that ends last gets the time. */
    kt_status (*expose)(void *context, size_t worker, const struct kt_exposure *exposure);
    void *context;
    bool with_unused; /* also the devices that did no work */
    bool in_turn;     /* only on the calling thread, and always in the same order */
};

/* Also splits the wall time. Free `wall` even after a failure. */
kt_status kt_idle_explain(const struct kt_trace *trace, const struct kt_idle_visitor *visitor,
                          struct kt_wall_time *wall);

#endif
