/* ITT's tasks, regions, frames, events and markers. */
#include "sources/itt/itt.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

#include "base/hash.h"

#define NO_TIME UINT64_MAX

/* Each has ids of its own. */
enum family {
    TASK = 1,
    REGION,
    FRAME,
    SUBMITTED_FRAME,
};

static uint64_t key_of(enum family family, const struct itt_id *id)
{
    uint64_t key = family;
    for (size_t i = 0; i < KT_COUNT(id->parts); i++)
        key = kt_hash_integer(kt_hash_integer(key) ^ (id ? id->parts[i] : 0));
    return key;
}

static KT_COLD void task_begin_slowly(struct itt_domain *domain, struct itt_string *name)
{
    kt_marker_push_slowly(kt_itt_domain(domain), kt_itt_name(name), NULL);
}

static void task_begin(struct itt_domain *domain, struct itt_id id, struct itt_id parent,
                       struct itt_string *name)
{
    uint32_t number = domain ? domain->number : 0, known = name ? name->name : 0;
    if (KT_UNLIKELY(!number || !known || kt_marker_try_push(number, known, NULL, 0) < 0))
        task_begin_slowly(domain, name);
}

static void task_begin_fn(struct itt_domain *domain, struct itt_id id, struct itt_id parent,
                          void *function)
{
    int saved = errno;
    char address[24];
    Dl_info info;
    bool named = dladdr(function, &info) && info.dli_sname && info.dli_saddr == function;
    snprintf(address, sizeof address, "%p", function);
    errno = saved;
    kt_marker_push_text(kt_itt_domain(domain), named ? info.dli_sname : address);
}

static KT_COLD void task_end_slowly(struct itt_domain *domain)
{
    kt_marker_pop_slowly(kt_itt_domain(domain));
}

static void task_end(struct itt_domain *domain)
{
    uint32_t number = domain ? domain->number : 0;
    if (KT_LIKELY(number))
        kt_marker_pop(number);
    else
        task_end_slowly(domain);
}

static bool begin(enum family family, struct itt_domain *domain, const struct itt_id *id,
                  struct itt_string *name)
{
    return kt_marker_start_keyed(kt_itt_domain(domain), key_of(family, id),
                                 &(struct kt_marker){.name = kt_itt_name(name)}, false);
}

static void task_begin_overlapped(struct itt_domain *domain, struct itt_id id, struct itt_id parent,
                                  struct itt_string *name)
{
    if (!begin(TASK, domain, &id, name))
        kt_marker_fault(KT_FAULT_REPEATED_ID);
}

static void task_end_overlapped(struct itt_domain *domain, struct itt_id id)
{
    kt_marker_end_keyed(kt_itt_domain(domain), key_of(TASK, &id), 0);
}

/* ITT says that beginning an open region or frame again does nothing. */
static void region_begin(struct itt_domain *domain, struct itt_id id, struct itt_id parent,
                         struct itt_string *name)
{
    begin(REGION, domain, &id, name);
}

static void region_end(struct itt_domain *domain, struct itt_id id)
{
    kt_marker_end_keyed(kt_itt_domain(domain), key_of(REGION, &id), 0);
}

/* A frame has no name but its domain's. */
static struct kt_marker frame_marker(uint32_t domain, uint64_t time)
{
    return (struct kt_marker){kt_marker_domains[domain].name, "frame", .time = time};
}

static void frame_begin(struct itt_domain *handle, const struct itt_id *id)
{
    uint32_t domain = kt_itt_domain(handle);
    struct kt_marker marker = frame_marker(domain, 0);
    kt_marker_start_keyed(domain, key_of(FRAME, id), &marker, false);
}

static void frame_end(struct itt_domain *domain, const struct itt_id *id)
{
    kt_marker_end_keyed(kt_itt_domain(domain), key_of(FRAME, id), 0);
}

static uint64_t get_timestamp(void)
{
    kt_core_is_traced(); /* chooses the clock */
    return kt_ticks();
}

static void frame_submit(struct itt_domain *handle, const struct itt_id *id, uint64_t start,
                         uint64_t end)
{
    uint32_t domain = kt_itt_domain(handle);
    uint64_t now = get_timestamp();
    end = end == NO_TIME ? now : end;
    if (!start || start > end || end > now) {
        kt_marker_fault(KT_FAULT_BAD_TIME);
        return;
    }
    /* LLVM's OpenMP gives a region and its first barrier frame the same start. One tick, which is
     * the clock's own error, makes the region the parent. */
    if (start < end && strstr(kt_name_text(kt_marker_domains[domain].name), "$omp$barrier"))
        start++;
    uint64_t key = key_of(SUBMITTED_FRAME, &(struct itt_id){{start, end, kt_tid()}});
    struct kt_marker marker = frame_marker(domain, start);
    kt_marker_start_keyed(domain, key, &marker, true);
    kt_marker_end_keyed(domain, key, end);
}

static void marker(struct itt_domain *domain, struct itt_id id, struct itt_string *name, int scope)
{
    kt_marker_mark(kt_itt_domain(domain), &(struct kt_marker){.name = kt_itt_name(name)}, NULL);
}

/* An event is its name's id. */
static int event_create(const char *name, int length)
{
    char copy[KT_MARKER_MOST_TEXT + 2];
    if (!name || length <= 0)
        return (int)kt_marker_register(name);
    snprintf(copy, sizeof copy, "%.*s", length, name);
    return (int)kt_marker_register(copy);
}

static int event_start(int event)
{
    kt_marker_event_start(KT_SOURCE_ITT, kt_marker_name_of((void *)(intptr_t)event));
    return 0;
}

static int event_end(int event)
{
    kt_marker_event_end(KT_SOURCE_ITT, kt_marker_name_of((void *)(intptr_t)event));
    return 0;
}

/* The calls that bring a time on a clock of their own count from when they are made. */
static void task_begin_ex(struct itt_domain *domain, void *clock, uint64_t time, struct itt_id id,
                          struct itt_id parent, struct itt_string *name)
{
    task_begin(domain, id, parent, name);
}

static void task_begin_fn_ex(struct itt_domain *domain, void *clock, uint64_t time,
                             struct itt_id id, struct itt_id parent, void *function)
{
    task_begin_fn(domain, id, parent, function);
}

static void task_begin_overlapped_ex(struct itt_domain *domain, void *clock, uint64_t time,
                                     struct itt_id id, struct itt_id parent,
                                     struct itt_string *name)
{
    task_begin_overlapped(domain, id, parent, name);
}

static void task_end_overlapped_ex(struct itt_domain *domain, void *clock, uint64_t time,
                                   struct itt_id id)
{
    task_end_overlapped(domain, id);
}

static void marker_ex(struct itt_domain *domain, void *clock, uint64_t time, struct itt_id id,
                      struct itt_string *name, int scope)
{
    marker(domain, id, name, scope);
}

const struct itt_call kt_itt_task_calls[] = {
    ITT_CALL("task_begin", task_begin),
    ITT_CALL("task_begin_ex", task_begin_ex),
    ITT_CALL("task_begin_fn", task_begin_fn),
    ITT_CALL("task_begin_fn_ex", task_begin_fn_ex),
    ITT_CALL("task_end", task_end),
    ITT_CALL("task_end_ex", task_end),
    ITT_CALL("task_begin_overlapped", task_begin_overlapped),
    ITT_CALL("task_begin_overlapped_ex", task_begin_overlapped_ex),
    ITT_CALL("task_end_overlapped", task_end_overlapped),
    ITT_CALL("task_end_overlapped_ex", task_end_overlapped_ex),
    ITT_CALL("region_begin", region_begin),
    ITT_CALL("region_end", region_end),
    ITT_CALL("frame_begin_v3", frame_begin),
    ITT_CALL("frame_end_v3", frame_end),
    ITT_CALL("frame_submit_v3", frame_submit),
    ITT_CALL("get_timestamp", get_timestamp),
    ITT_CALL("marker", marker),
    ITT_CALL("marker_ex", marker_ex),
    ITT_CALL("event_create", event_create),
    ITT_CALL("event_start", event_start),
    ITT_CALL("event_end", event_end),
    {NULL},
};
