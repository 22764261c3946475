/* Records of the marker dialects; records.h has the conventions.
 *
 * A domain is a name, 0 for the dialect's default. A marker's own name is either registered
 * (`name`) or follows the record as text, which is there when the record is longer than its struct.
 */
#ifndef KT_SCHEMA_MARKERS_H
#define KT_SCHEMA_MARKERS_H

#include <stdbool.h>

#include "schema/records.h"

enum kt_marker_source {
    KT_SOURCE_KERNTRACE,
    KT_SOURCE_NVTX,
    KT_SOURCE_ITT,
    KT_SOURCE_ROCTX,
    KT_SOURCE_MSTX,
    KT_SOURCE_TORCH, /* imported from torch.profiler */
};

/* Flags of all marker records. */
enum {
    KT_MARKER_ENDS = 1 << 2,   /* an edge or span record that ends its range */
    KT_MARKER_STYLED = 1 << 3, /* a kt_marker_style comes between the struct and the text */
    KT_MARKER_PAUSED = 1 << 4, /* made while recording was off */
    KT_MARKER_SOURCE_SHIFT = 5,
};

struct kt_marker_style {
    uint32_t category; /* a name: the category's own, or its number */
    uint32_t color;    /* ARGB, 0 for none */
};

/* One end of a nested range. An end closes the thread's latest open range of that source and
 * domain. */
struct kt_edge_record {
    struct kt_record head;
    uint64_t time;
    uint32_t domain, name;
};

/* One end of a range that need not nest and may end on another thread. An end closes the latest
 * open range of that source, domain and id. The range belongs to the thread that began it. */
struct kt_span_record {
    struct kt_record head;
    uint64_t time, id;
    uint32_t domain, name;
};

struct kt_mark_record {
    struct kt_record head;
    uint64_t time;
    uint32_t domain, name;
};

enum kt_value_type {
    KT_VALUE_SIGNED,
    KT_VALUE_UNSIGNED,
    KT_VALUE_DOUBLE,
    KT_VALUE_TEXT,
};

/* A payload, counter or metadata value, for the range that owns its thread at that time. Its text
 * is the name (unless registered), and for KT_VALUE_TEXT then a NUL and the value. */
struct kt_annotation_record {
    struct kt_record head;
    uint64_t time, value;
    uint32_t domain, name;
    uint64_t type;
};

enum {
    KT_DEVICE_RANGE_INSTANT = 1 << 2, /* it is a mark's */
};

/* A range or mark as the device's queue saw it. `submit` is the host range's own start. */
struct kt_device_range_record {
    struct kt_record head;
    uint64_t submit, start_ns, end_ns;
    uint32_t domain, name;
    uint32_t device, queue;
};

static inline enum kt_marker_source kt_marker_source_of(const struct kt_record *record)
{
    return (enum kt_marker_source)(record->flags >> KT_MARKER_SOURCE_SHIFT);
}

/* Whether it is an end of a range that was made while recording was off. */
static inline bool kt_is_paused_edge(const struct kt_record *record)
{
    return record->flags & KT_MARKER_PAUSED &&
           (record->kind == KT_RECORD_EDGE || record->kind == KT_RECORD_SPAN);
}

#endif
