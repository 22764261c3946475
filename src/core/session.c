/* The public life cycle of sessions, buffers and filters; filter.c makes the filters. */
#include "base/options.h"
#include "core/arm.h"
#include "core/buffer.h"
#include "core/control.h"
#include "core/drain.h"
#include "core/ids.h"
#include "core/measure_sessions.h"
#include "core/pairing.h"
#include "core/trace_buffer.h"
#include "core/wants.h"

#define EXIT_PATIENCE_NS (5 * KT_SECOND)
/* A runtime may be a moment late in telling that its work has finished. */
#define DESTROY_PATIENCE_NS (20 * KT_MILLISECOND)
#define WORK_KINDS                                                                                 \
    (KT_KINDS(KT_KIND_KERNEL_DISPATCH) | KT_KINDS(KT_KIND_MEMORY_COPY) |                           \
     KT_KINDS(KT_KIND_COLLECTIVE))

enum {
    MOST_RUNS = 1 << 16
};

/* Buffers by handle, since any of them may go while the lock is not held. */
struct buffer_set {
    uint64_t slots;
    uint64_t handles[KT_SLOTS];
    uint32_t tickets[KT_SLOTS];
};

_Atomic uint32_t kt_runs_begun;

static bool is_in_callback(void)
{
    return kt_is_courier || kt_is_in_call_callback();
}

/* As kt_registry_open, but also refuses an object whose session is running. */
static kt_status open_stopped(enum kt_object_type type, const void *handle, uint32_t *slot)
{
    kt_status status = kt_registry_open(type, handle, slot);
    if (status != KT_OK)
        return status;
    status =
        kt_registry_refuse_running(type == KT_OBJECT_BUFFER   ? kt_registry.buffer_sessions[*slot]
                                   : type == KT_OBJECT_FILTER ? kt_registry.filters[*slot].session
                                                              : *slot);
    if (status != KT_OK)
        kt_registry_unlock();
    return status;
}

static void choose(struct buffer_set *set, uint64_t slots)
{
    set->slots = slots;
    KT_EACH_SLOT(slot, slots)
        set->handles[slot] = kt_registry.handles[KT_OBJECT_BUFFER][slot];
}

static uint64_t survivors(struct buffer_set *set)
{
    KT_EACH_SLOT(slot, set->slots)
        if (set->handles[slot] != kt_registry.handles[KT_OBJECT_BUFFER][slot])
            set->slots &= ~kt_slot_bit(slot);
    return set->slots;
}

/* Lets go of the lock while it waits. */
static kt_status flush(struct buffer_set *set, int64_t timeout_ns)
{
    kt_registry_unlock();
    kt_sources_flush_quietly();
    kt_drain_flush();
    kt_registry_lock();
    kt_status status = KT_OK;
    uint64_t awaited = survivors(set) & ~kt_trace_buffers;
    KT_EACH_SLOT(slot, set->slots) {
        kt_status its = awaited & kt_slot_bit(slot) ? kt_buffer_send(slot, &set->tickets[slot])
                                                    : kt_trace_buffer_status(slot);
        status = its == KT_OK ? status : its;
    }
    kt_registry_unlock();
    KT_EACH_SLOT(slot, kt_is_courier ? 0 : awaited)
        kt_buffer_await(slot, set->tickets[slot], timeout_ns);
    kt_registry_lock();
    return status;
}

static void remove_filters(uint64_t filters)
{
    kt_wants_engage(filters, false);
    kt_watchers_engage(filters, false);
    kt_wants_list(filters, false);
    kt_watchers_close(filters);
    kt_registry.feeding &= ~filters;
    KT_EACH_SLOT(slot, filters) {
        struct kt_filter_state *filter = &kt_registry.filters[slot];
        kt_registry.sessions[filter->session].filters &= ~kt_slot_bit(slot);
        kt_registry.handles[KT_OBJECT_FILTER][slot] = 0;
        kt_criteria_free(&filter->criteria);
        kt_map_free(&filter->route_verdicts);
        kt_map_free(&filter->source_verdicts);
    }
    /* Without filters the drain thread passes ranges by, so what it knows of them goes stale. */
    if (!kt_registry.feeding)
        kt_pairing_reset();
}

/* Also removes `filters`, and lets go of the lock. */
static void remove_buffers(struct buffer_set *set, uint64_t filters)
{
    uint64_t awaited = survivors(set) & ~kt_trace_buffers;
    KT_EACH_SLOT(slot, kt_registry.feeding)
        if (set->slots & kt_slot_bit(kt_registry.filters[slot].buffer))
            filters |= kt_slot_bit(slot);
    remove_filters(filters);
    KT_EACH_SLOT(slot, set->slots) {
        if (awaited & kt_slot_bit(slot))
            kt_buffer_close(slot, &set->tickets[slot]);
        else
            kt_trace_buffer_close(slot);
        kt_registry.sessions[kt_registry.buffer_sessions[slot]].buffers &= ~kt_slot_bit(slot);
        kt_registry.handles[KT_OBJECT_BUFFER][slot] = 0;
    }
    kt_registry.buffers &= ~set->slots;
    kt_registry_unlock();
    if (is_in_callback())
        return;
    KT_EACH_SLOT(slot, awaited)
        kt_buffer_await(slot, set->tickets[slot], -1);
    kt_watchers_await(filters);
}

/* For a session that is stopped. Lets go of the lock while it looks. */
static bool may_lack_work(const struct kt_session_state *session)
{
    bool wants_work = session->kinds & WORK_KINDS;
    if (!(wants_work || session->kinds & KT_KINDS(KT_KIND_COUNTER)) || !session->runs.count)
        return false;
    uint64_t stop = session->runs.items[session->runs.count - 1].stop;
    kt_registry_unlock();
    bool finished = kt_sources_await(stop, DESTROY_PATIENCE_NS) ||
                    (!wants_work && !kt_sources_owe_counters(stop));
    kt_registry_lock();
    return !finished;
}

static kt_status flush_last(struct buffer_set *set, uint32_t session, uint64_t slots)
{
    static const char reason[] = "device work had not finished when the session ended";
    choose(set, slots);
    bool lacks_work = slots && may_lack_work(&kt_registry.sessions[session]);
    if (lacks_work)
        kt_loss_in_traces(survivors(set) & kt_trace_buffers, "work", reason);
    /* Any commit after the end is the last, so the records must be in before that. */
    if (survivors(set) & kt_trace_buffers)
        flush(set, -1);
    KT_EACH_SLOT(slot, survivors(set) & kt_trace_buffers)
        kt_trace_buffer_end(slot);
    kt_status status = flush(set, -1);
    return status == KT_OK && lacks_work ? kt_fail(KT_PARTIAL, "%s", reason) : status;
}

static void flush_at_exit(void)
{
    struct buffer_set set;
    if (!kt_registry.buffers)
        return;
    kt_registry_lock();
    choose(&set, kt_registry.buffers);
    flush(&set, EXIT_PATIENCE_NS);
    kt_registry_unlock();
}

kt_status kt_session_create(kt_session *out)
{
    static atomic_bool has_exit_handler;
    if (!out)
        return kt_fail(KT_ERROR_INVALID, "there is nowhere to put the session");
    kt_status status = kt_arm();
    if (status != KT_OK)
        return status;
    if (!atomic_exchange(&has_exit_handler, true))
        atexit(flush_at_exit);
    uint32_t slot;
    kt_registry_lock();
    status = kt_registry_pick(KT_OBJECT_SESSION, kt_registry.ending, &slot);
    if (status == KT_OK) {
        kt_registry.sessions[slot] = (struct kt_session_state){0};
        *out = kt_registry_take(KT_OBJECT_SESSION, slot);
    }
    kt_registry_unlock();
    return status;
}

static kt_status prepare_start(uint32_t slot, uint64_t *kinds)
{
    struct kt_session_state *session = &kt_registry.sessions[slot];
    kt_status status = kt_registry_refuse_running(slot);
    if (status != KT_OK)
        return status;
    if (!session->filters)
        return kt_fail(KT_ERROR_STATE, "the session has no filter");
    if (session->runs.count == MOST_RUNS) {
        session->runs.count /= 2;
        memmove(session->runs.items, session->runs.items + MOST_RUNS / 2,
                MOST_RUNS / 2 * sizeof(struct kt_run));
    }
    if (!kt_vector_reserve(&session->runs, session->runs.count + 1))
        return kt_fail_memory();
    if ((status = kt_measure_hold(session->filters)) != KT_OK)
        return status;
    KT_EACH_SLOT(filter, session->filters)
        *kinds |= kt_registry.filters[filter].criteria.kinds;
    session->kinds |= *kinds;
    session->starting = true;
    kt_wants_engage(session->filters, true);
    return KT_OK;
}

static void begin_run(uint32_t slot, uint32_t reason)
{
    struct kt_session_state *session = &kt_registry.sessions[slot];
    kt_runs_begun++;
    uint64_t now = kt_ticks();
    session->runs.items[session->runs.count++] = (struct kt_run){now, UINT64_MAX};
    session->starting = false;
    kt_registry.running |= kt_slot_bit(slot);
    kt_watchers_engage(session->filters, true);
    KT_EACH_SLOT(buffer, session->buffers & kt_trace_buffers)
        kt_trace_buffer_note_window(buffer, now, kt_control_state() == KT_RECORDING, reason);
}

kt_status kt_session_start(kt_session session)
{
    uint32_t slot;
    uint64_t kinds = 0;
    kt_status status = kt_registry_open(KT_OBJECT_SESSION, session, &slot);
    if (status != KT_OK)
        return status;
    status = prepare_start(slot, &kinds);
    kt_registry_unlock();
    if (status != KT_OK)
        return status;

    /* The sources are on before the run begins, so that nothing in it is missed. */
    struct kt_gaps gaps;
    struct kt_measure_gaps measure_gaps;
    kt_measure_start(kinds, &measure_gaps);
    kt_runtimes_reach(kinds, &gaps);
    kt_sources_flush_quietly();
    uint32_t reason = kt_name("session");
    status = kt_registry_open(KT_OBJECT_SESSION, session, &slot);
    if (status != KT_OK)
        return status;
    begin_run(slot, reason);
    kt_registry_unlock();
    kt_drain_wake();
    return kt_measure_report(&measure_gaps, kt_gaps_report(&gaps));
}

/* Lets go of the lock for a while. */
static void end_run(uint32_t slot)
{
    struct kt_session_state *session = &kt_registry.sessions[slot];
    uint64_t now = kt_ticks();
    if (kt_registry.running & kt_slot_bit(slot))
        session->runs.items[session->runs.count - 1].stop = now;
    session->stopping++;
    kt_registry.running &= ~kt_slot_bit(slot);
    kt_watchers_engage(session->filters, false);
    kt_measure_release(session->filters);
    kt_wants_engage(session->filters, false);
    KT_EACH_SLOT(buffer, session->buffers & kt_trace_buffers)
        kt_trace_buffer_note_window(buffer, now, false, 0);
    kt_registry_unlock();
    kt_sources_update();
    kt_registry_lock();
}

kt_status kt_session_stop(kt_session session)
{
    uint32_t slot;
    kt_status status = kt_registry_open(KT_OBJECT_SESSION, session, &slot);
    if (status != KT_OK)
        return status;
    if (kt_registry.running & kt_slot_bit(slot)) {
        struct buffer_set set;
        choose(&set, kt_registry.sessions[slot].buffers);
        end_run(slot);
        status = flush(&set, -1);
        if (kt_registry.handles[KT_OBJECT_SESSION][slot] == (uintptr_t)session)
            kt_registry.sessions[slot].stopping--;
    } else {
        status = kt_fail(KT_ERROR_STATE, "the session is not running");
    }
    kt_registry_unlock();
    return status;
}

kt_status kt_session_poll(kt_session session)
{
    uint32_t slot;
    kt_status status = kt_registry_open(KT_OBJECT_SESSION, session, &slot);
    if (status != KT_OK)
        return status;
    if (kt_measure_is_sampling(slot)) {
        struct buffer_set set;
        choose(&set, kt_registry.sessions[slot].buffers);
        kt_registry_unlock();
        kt_sources_poll();
        kt_registry_lock();
        status = flush(&set, -1);
    } else {
        status = kt_fail(KT_ERROR_STATE, "the session is not taking device samples");
    }
    kt_registry_unlock();
    return status;
}

kt_status kt_session_await(kt_session session, uint64_t timeout_ns)
{
    uint32_t slot;
    kt_status status = open_stopped(KT_OBJECT_SESSION, session, &slot);
    if (status != KT_OK)
        return status;
    kt_registry_unlock();
    bool finished = kt_sources_await(kt_ticks(), timeout_ns);
    status = kt_registry_open(KT_OBJECT_SESSION, session, &slot);
    if (status != KT_OK)
        return status;
    struct buffer_set set;
    choose(&set, kt_registry.sessions[slot].buffers);
    status = flush(&set, -1);
    kt_registry_unlock();
    return status == KT_OK && !finished ? kt_fail(KT_PARTIAL, "device work is still unfinished")
                                        : status;
}

kt_status kt_session_destroy(kt_session session)
{
    uint32_t slot;
    kt_status status = kt_registry_open(KT_OBJECT_SESSION, session, &slot);
    if (status != KT_OK)
        return status;
    struct kt_session_state *state = &kt_registry.sessions[slot];
    struct buffer_set set;
    kt_registry.handles[KT_OBJECT_SESSION][slot] = 0;
    kt_registry.ending |= kt_slot_bit(slot);
    end_run(slot);
    status = flush_last(&set, slot, state->buffers);
    kt_vector_free(&state->runs);
    kt_ids_forget(slot);
    kt_registry.ending &= ~kt_slot_bit(slot);
    remove_buffers(&set, state->filters);
    return status;
}

static kt_status add_buffer(uint32_t session, const struct kt_buffer_options *options,
                            kt_buffer *out)
{
    uint32_t slot;
    kt_status status = kt_registry_pick(KT_OBJECT_BUFFER, kt_buffers_lingering(), &slot);
    if (status == KT_OK)
        status = options->trace ? kt_trace_buffer_open(slot, options->trace)
                                : kt_buffer_open(slot, options);
    if (status != KT_OK)
        return status;
    kt_registry.sessions[session].buffers |= kt_slot_bit(slot);
    kt_registry.buffer_sessions[slot] = (uint8_t)session;
    kt_registry.buffers |= kt_slot_bit(slot);
    *out = kt_registry_take(KT_OBJECT_BUFFER, slot);
    return KT_OK;
}

kt_status kt_buffer_create(kt_session session, const struct kt_buffer_options *options,
                           kt_buffer *out)
{
    struct kt_buffer_options ours;
    uint32_t slot;
    kt_status status = kt_options_read(&ours, sizeof ours, options);
    if (status != KT_OK)
        return status;
    if (!out)
        return kt_fail(KT_ERROR_INVALID, "there is nowhere to put the buffer");
    if (!ours.callback == !ours.trace)
        return kt_fail(KT_ERROR_INVALID, "a buffer needs either a callback or a trace");
    /* The drain thread writes the trace, even one that stays empty. */
    if (ours.trace && kt_core_is_traced() && !kt_core_start())
        return kt_fail(KT_ERROR_NO_MEMORY, "there is no thread to write the trace with");
    status = kt_registry_open(KT_OBJECT_SESSION, session, &slot);
    if (status != KT_OK)
        return status;
    status = add_buffer(slot, &ours, out);
    kt_registry_unlock();
    return status;
}

kt_status kt_buffer_flush(kt_buffer buffer)
{
    uint32_t slot;
    kt_status status = kt_registry_open(KT_OBJECT_BUFFER, buffer, &slot);
    if (status != KT_OK)
        return status;
    struct buffer_set set;
    choose(&set, kt_slot_bit(slot));
    status = flush(&set, -1);
    kt_registry_unlock();
    return status;
}

kt_status kt_buffer_dropped(kt_buffer buffer, uint64_t *out)
{
    uint32_t slot;
    if (!out)
        return kt_fail(KT_ERROR_INVALID, "there is nowhere to put the count");
    kt_status status = kt_registry_open(KT_OBJECT_BUFFER, buffer, &slot);
    if (status != KT_OK)
        return status;
    *out = kt_trace_buffers & kt_slot_bit(slot) ? 0 : kt_buffer_drops(slot);
    kt_registry_unlock();
    return KT_OK;
}

kt_status kt_buffer_destroy(kt_buffer buffer)
{
    uint32_t slot;
    kt_status status = open_stopped(KT_OBJECT_BUFFER, buffer, &slot);
    if (status != KT_OK)
        return status;
    struct buffer_set set;
    status = flush_last(&set, kt_registry.buffer_sessions[slot], kt_slot_bit(slot));
    remove_buffers(&set, 0);
    return status;
}

kt_status kt_filter_destroy(kt_filter filter)
{
    uint32_t slot;
    kt_status status = open_stopped(KT_OBJECT_FILTER, filter, &slot);
    if (status == KT_OK)
        remove_buffers(&(struct buffer_set){0}, kt_slot_bit(slot));
    return status;
}
