/* ITT's counters and metadata, which become annotations. */
#include "sources/itt/itt.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/keyset.h"

enum {
    MOST_COUNTERS = 4096,
    /* Room to go past the limit, so that a cut is noticed. */
    TEXT_BYTES = KT_MARKER_MOST_TEXT + 32,
};

/* A counter's handle, in the layout that a stub gives those that it makes. */
struct itt_counter {
    const char *name;
    void *wide_name;
    const char *domain;
    void *wide_domain;
    int type;
    long index;
    int spare;
    _Atomic(struct counter *) ours;
    void *next;
};

struct counter {
    struct itt_counter handle;
    _Atomic uint32_t domain, name;
    _Atomic uint64_t count;
};

static _Atomic uint64_t counter_keys[MOST_COUNTERS];
static struct counter counters[MOST_COUNTERS];

static struct kt_marker_value read_value(enum itt_type type, const void *items, size_t i)
{
    switch (type) {
    case ITT_S64:
        return (struct kt_marker_value){KT_VALUE_SIGNED, .integer = ((const int64_t *)items)[i]};
    case ITT_S32:
        return (struct kt_marker_value){KT_VALUE_SIGNED, .integer = ((const int32_t *)items)[i]};
    case ITT_S16:
        return (struct kt_marker_value){KT_VALUE_SIGNED, .integer = ((const int16_t *)items)[i]};
    case ITT_U32:
        return (struct kt_marker_value){KT_VALUE_UNSIGNED, .bits = ((const uint32_t *)items)[i]};
    case ITT_U16:
        return (struct kt_marker_value){KT_VALUE_UNSIGNED, .bits = ((const uint16_t *)items)[i]};
    case ITT_FLOAT:
        return (struct kt_marker_value){KT_VALUE_DOUBLE, .real = ((const float *)items)[i]};
    case ITT_DOUBLE:
        return (struct kt_marker_value){KT_VALUE_DOUBLE, .real = ((const double *)items)[i]};
    default:
        return (struct kt_marker_value){KT_VALUE_UNSIGNED, .bits = ((const uint64_t *)items)[i]};
    }
}

/* With a point, whatever the program's locale has for one. JSON has no infinity or NaN. */
static size_t spell_real(char *text, size_t room, int digits, double value)
{
    static const char plain[] = "0123456789+-e";
    if (!isfinite(value))
        return (size_t)snprintf(text, room, "null");
    snprintf(text, room, "%.*g", digits, value);
    char *point = text + strspn(text, plain);
    if (*point) {
        const char *rest = point + strcspn(point, plain);
        memmove(point + 1, rest, strlen(rest) + 1);
        *point = '.';
    }
    return strlen(text);
}

/* Spells several values as a JSON array. */
static void spell_values(char text[static TEXT_BYTES], enum itt_type type, const void *items,
                         size_t count)
{
    int saved = errno;
    size_t length = 0;
    for (size_t i = 0; i < count && length <= KT_MARKER_MOST_TEXT; i++) {
        struct kt_marker_value value = read_value(type, items, i);
        text[length++] = i ? ',' : '[';
        char *at = text + length;
        size_t room = TEXT_BYTES - length;
        if (value.type == KT_VALUE_DOUBLE)
            length += spell_real(at, room, type == ITT_FLOAT ? 9 : 17, value.real);
        else if (value.type == KT_VALUE_SIGNED)
            length += snprintf(at, room, "%lld", (long long)value.integer);
        else
            length += snprintf(at, room, "%llu", (unsigned long long)value.bits);
    }
    memcpy(text + length, "]", 2);
    errno = saved;
}

static void annotate_text(struct itt_domain *domain, struct kt_marker label, const char *text,
                          size_t length)
{
    kt_marker_annotate(kt_itt_domain(domain), &label,
                       (struct kt_marker_value){KT_VALUE_TEXT, .bits = length, .text = text});
}

static void metadata_add_scoped(struct itt_domain *domain, int scope, struct itt_string *key,
                                enum itt_type type, size_t count, const void *items)
{
    struct kt_marker label = {.name = kt_itt_name(key)};
    if (!count || !kt_marker_domain_is_on(kt_itt_domain(domain)) || !kt_wants(KT_RECORD_ANNOTATION))
        return;
    if (!items || type < ITT_U64 || type > ITT_DOUBLE) {
        kt_marker_fault(items ? KT_FAULT_BAD_TYPE : KT_FAULT_NULL);
    } else if (count == 1) {
        kt_marker_annotate(kt_itt_domain(domain), &label, read_value(type, items, 0));
    } else {
        char text[TEXT_BYTES];
        spell_values(text, type, items, count);
        annotate_text(domain, label, text, 0);
    }
}

static void metadata_add(struct itt_domain *domain, struct itt_id id, struct itt_string *key,
                         enum itt_type type, size_t count, const void *items)
{
    metadata_add_scoped(domain, 0, key, type, count, items);
}

static void metadata_text_scoped(struct itt_domain *domain, int scope, struct itt_string *key,
                                 const char *text, size_t length)
{
    annotate_text(domain, (struct kt_marker){.name = kt_itt_name(key)}, text, length);
}

static void metadata_text(struct itt_domain *domain, struct itt_id id, struct itt_string *key,
                          const char *text, size_t length)
{
    metadata_text_scoped(domain, 0, key, text, length);
}

static void annotate_formatted(struct itt_domain *domain, struct itt_string *format, va_list values)
{
    int saved = errno;
    char text[TEXT_BYTES];
    bool made = format && format->text && vsnprintf(text, sizeof text, format->text, values) >= 0;
    errno = saved;
    annotate_text(domain, (struct kt_marker){.text = "metadata"}, made ? text : NULL, 0);
}

static void metadata_formatted(struct itt_domain *domain, struct itt_string *format, ...)
{
    va_list values;
    va_start(values, format);
    annotate_formatted(domain, format, values);
    va_end(values);
}

static void metadata_formatted_overlapped(struct itt_domain *domain, struct itt_id id,
                                          struct itt_string *format, ...)
{
    va_list values;
    va_start(values, format);
    annotate_formatted(domain, format, values);
    va_end(values);
}

/* NULL when there are too many. */
static struct counter *find_counter(uint32_t domain, uint32_t name)
{
    uint64_t key = (uint64_t)domain << 32 | name;
    size_t place = kt_keyset_place(counter_keys, MOST_COUNTERS, key, true);
    if (place == MOST_COUNTERS) {
        kt_marker_fault(KT_FAULT_MANY_LABELS);
        return NULL;
    }
    struct counter *counter = &counters[place];
    if (!counter->handle.ours) {
        counter->domain = domain;
        counter->name = name;
        counter->handle.ours = counter;
    }
    return counter;
}

static struct itt_counter *make_counter(uint32_t domain, const char *name, enum itt_type type)
{
    static struct itt_counter unrecorded;
    struct counter *counter = find_counter(domain, kt_marker_register(name));
    if (!counter)
        return &unrecorded;
    counter->handle.type = type;
    return &counter->handle;
}

static struct itt_counter *counter_create_typed(const char *name, const char *domain,
                                                enum itt_type type)
{
    return make_counter(domain ? kt_marker_domain(KT_SOURCE_ITT, domain) : KT_SOURCE_ITT, name,
                        type);
}

static struct itt_counter *counter_create(const char *name, const char *domain)
{
    return counter_create_typed(name, domain, ITT_U64);
}

static struct itt_counter *counter_create_v3(struct itt_domain *domain, const char *name,
                                             enum itt_type type)
{
    return make_counter(kt_itt_domain(domain), name, type);
}

static struct counter *counter_of(struct itt_counter *handle)
{
    if (!handle) {
        kt_marker_fault(KT_FAULT_NULL);
        return NULL;
    }
    if (!handle->ours && handle->name)
        handle->ours = counter_create_typed(handle->name, handle->domain, handle->type)->ours;
    return handle->ours;
}

/* The count goes on while recording is paused. */
static void counter_add(struct counter *counter, uint64_t change)
{
    if (!counter)
        return;
    uint64_t count = atomic_fetch_add(&counter->count, change) + change;
    kt_marker_annotate(counter->domain, &(struct kt_marker){.name = counter->name},
                       (struct kt_marker_value){KT_VALUE_SIGNED, .bits = count});
}

static void counter_set(struct itt_counter *handle, const void *item)
{
    struct counter *counter = counter_of(handle);
    if (counter && !item)
        kt_marker_fault(KT_FAULT_NULL);
    if (!counter || !item)
        return;
    struct kt_marker_value value = read_value(handle->type, item, 0);
    if (value.type != KT_VALUE_DOUBLE)
        counter->count = value.bits;
    kt_marker_annotate(counter->domain, &(struct kt_marker){.name = counter->name}, value);
}

static void counter_set_ex(struct itt_counter *handle, void *clock, uint64_t time, const void *item)
{
    counter_set(handle, item);
}

static void counter_inc_delta(struct itt_counter *handle, uint64_t change)
{
    counter_add(counter_of(handle), change);
}

static void counter_dec_delta(struct itt_counter *handle, uint64_t change)
{
    counter_inc_delta(handle, -change);
}

static void counter_inc(struct itt_counter *handle)
{
    counter_inc_delta(handle, 1);
}

static void counter_dec(struct itt_counter *handle)
{
    counter_dec_delta(handle, 1);
}

static void counter_destroy(struct itt_counter *handle)
{
    if (handle && handle->ours)
        handle->ours->count = 0;
}

static void counter_inc_delta_v3(struct itt_domain *domain, struct itt_string *name,
                                 uint64_t change)
{
    counter_add(find_counter(kt_itt_domain(domain), kt_itt_name(name)), change);
}

static void counter_dec_delta_v3(struct itt_domain *domain, struct itt_string *name,
                                 uint64_t change)
{
    counter_inc_delta_v3(domain, name, -change);
}

static void counter_inc_v3(struct itt_domain *domain, struct itt_string *name)
{
    counter_inc_delta_v3(domain, name, 1);
}

static void counter_dec_v3(struct itt_domain *domain, struct itt_string *name)
{
    counter_dec_delta_v3(domain, name, 1);
}

const struct itt_call kt_itt_value_calls[] = {
    ITT_CALL("metadata_add", metadata_add),
    ITT_CALL("metadata_add_with_scope", metadata_add_scoped),
    ITT_CALL("metadata_str_add", metadata_text),
    ITT_CALL("metadata_str_add_with_scope", metadata_text_scoped),
    ITT_CALL("formatted_metadata_add", metadata_formatted),
    ITT_CALL("formatted_metadata_add_overlapped", metadata_formatted_overlapped),
    ITT_CALL("counter_create", counter_create),
    ITT_CALL("counter_create_typed", counter_create_typed),
    ITT_CALL("counter_create_v3", counter_create_v3),
    ITT_CALL("counter_destroy", counter_destroy),
    ITT_CALL("counter_set_value", counter_set),
    ITT_CALL("counter_set_value_v3", counter_set),
    ITT_CALL("counter_set_value_ex", counter_set_ex),
    ITT_CALL("counter_inc", counter_inc),
    ITT_CALL("counter_dec", counter_dec),
    ITT_CALL("counter_inc_delta", counter_inc_delta),
    ITT_CALL("counter_dec_delta", counter_dec_delta),
    ITT_CALL("counter_inc_v3", counter_inc_v3),
    ITT_CALL("counter_dec_v3", counter_dec_v3),
    ITT_CALL("counter_inc_delta_v3", counter_inc_delta_v3),
    ITT_CALL("counter_dec_delta_v3", counter_dec_delta_v3),
    {NULL},
};
