/* Events, whose end is optional. A start is recorded as a mark and remembered by its thread. Only
 * an end makes it a range, so one that never ends owns nothing. */
#include "core/marker_private.h"

#include "core/measure_ranges.h"

static struct kt_marker_event *latest(struct kt_marker_thread *thread, uint32_t domain,
                                      uint32_t name)
{
    for (uint32_t i = thread->event_count; i-- > 0;)
        if (thread->events[i].name == name && thread->events[i].domain == domain)
            return &thread->events[i];
    return NULL;
}

static struct kt_marker_event take(struct kt_marker_thread *thread, struct kt_marker_event *event)
{
    struct kt_marker_event taken = *event;
    size_t after = (size_t)(&thread->events[--thread->event_count] - event);
    memmove(event, event + 1, after * sizeof *event);
    return taken;
}

/* Drops the oldest start of the event that has the most, which is the least likely to have ends. */
static void make_room(struct kt_marker_thread *thread)
{
    struct kt_marker_event *events = thread->events, most = events[0], *oldest = events;
    for (uint32_t i = 1; i < thread->event_count; i++)
        if (events[i].earlier > most.earlier)
            most = events[i];
    for (uint32_t i = thread->event_count; i-- > 0;) {
        if (events[i].name == most.name && events[i].domain == most.domain) {
            oldest = &events[i];
            oldest->earlier--;
        }
    }
    struct kt_marker_event dropped = take(thread, oldest);
    if (dropped.ticket)
        kt_counted_drop(dropped.ticket);
    kt_selection_end(dropped.choice);
}

void kt_marker_event_start(uint32_t domain, uint32_t name)
{
    bool wanted = kt_marker_domain_is_on(domain);
    if (!wanted && !kt_selection_is_active())
        return;
    struct kt_marker_thread *thread = kt_marker_enter(wanted);
    if (!thread)
        return;
    if (thread->event_count == KT_MARKER_MOST_EVENTS)
        make_room(thread);
    struct kt_marker marker = {name};
    const struct kt_marker_event *before = latest(thread, domain, name);
    struct kt_marker_event *event = &thread->events[thread->event_count++];
    *event = (struct kt_marker_event){.name = name,
                                      .domain = (uint16_t)domain,
                                      .earlier = before ? before->earlier + 1 : 0,
                                      .choice = (uint8_t)kt_marker_choose(&marker)};
    kt_marker_mark(domain, &marker, NULL);
    if (wanted)
        event->start =
            kt_counted_begin(&(struct kt_counted_edge){KT_RECORD_SPAN, domain}, &event->ticket);
    kt_marker_leave(thread);
}

static void record_range(const struct kt_marker_event *event)
{
    struct kt_counted_edge edge = {KT_RECORD_SPAN, event->domain, kt_marker_next_id()};
    if (!kt_marker_write(edge.kind, edge.domain, edge.id, &(struct kt_marker){event->name},
                         event->start)) {
        if (event->ticket)
            kt_counted_drop(event->ticket);
    } else if (event->ticket) {
        kt_counted_end(&edge, event->ticket);
    } else {
        kt_marker_write(edge.kind, edge.domain, edge.id, NULL, 0);
    }
}

void kt_marker_event_end(uint32_t domain, uint32_t name)
{
    bool wanted = kt_marker_domain_is_on(domain);
    struct kt_marker_thread *thread = kt_marker_enter(wanted);
    if (!thread)
        return;
    struct kt_marker_event *event = latest(thread, domain, name);
    if (event) {
        struct kt_marker_event ended = take(thread, event);
        if (ended.start)
            record_range(&ended);
        kt_selection_end(ended.choice);
    } else if (wanted) {
        kt_marker_fault(KT_FAULT_UNKNOWN_ID);
    }
    kt_marker_leave(thread);
}

void kt_marker_events_abandon(struct kt_marker_thread *thread)
{
    for (uint32_t i = 0; thread && i < thread->event_count; i++) {
        struct kt_marker_event *event = &thread->events[i];
        if (event->ticket)
            kt_counted_drop(event->ticket);
        event->start = event->ticket = 0;
    }
}
