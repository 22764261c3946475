/* Uses Intel's own ITT header and stub. */
#include <ittnotify.h>
#include <locale.h>
#include <math.h>
#include <stdint.h>
#include <unistd.h>

#include "scenario.h"

static __itt_domain *domain;

static __itt_string_handle *named(const char *name)
{
    return __itt_string_handle_create(name);
}

static void *finish(void *id)
{
    __itt_thread_set_name("finisher");
    __itt_task_end_overlapped(domain, *(__itt_id *)id);
    return NULL;
}

static void tasks(void)
{
    /* The stub makes these itself: it has not loaded a collector yet. */
    domain = __itt_domain_create("early");
    __itt_string_handle *early = named("outer");
    __itt_task_begin(domain, __itt_null, __itt_null, early);
    __itt_domain *late = __itt_domain_create("late");
    CHECK(!strcmp(late->nameA, "late") && !strcmp(named("inner")->strA, "inner"));
    __itt_task_begin(late, __itt_null, __itt_null, named("inner"));
    __itt_marker(late, __itt_null, named("here"), __itt_scope_task);
    __itt_task_end(late);
    __itt_task_end(__itt_domain_create("early"));

    __itt_id first = __itt_id_make(&first, 1), second = __itt_id_make(&first, 2);
    __itt_id_create(domain, first);
    __itt_task_begin_overlapped(domain, first, __itt_null, named("first"));
    __itt_task_begin_overlapped(domain, second, __itt_null, named("second"));
    on_another_thread(finish, &first);
    __itt_task_end_overlapped(domain, second);

    __itt_region_begin(domain, first, __itt_null, named("region"));
    __itt_region_begin(domain, first, __itt_null, named("ignored"));
    __itt_region_end(domain, first);
    __itt_frame_begin_v3(late, NULL);
    __itt_frame_end_v3(late, NULL);
    __itt_timestamp start = __itt_get_timestamp();
    usleep(2000);
    __itt_frame_submit_v3(domain, NULL, start, __itt_timestamp_none);

    __itt_event event = __itt_event_create("event and more", 5);
    __itt_event_start(event);
    __itt_event_end(event);

    late->flags = 0;
    __itt_task_begin(late, __itt_null, __itt_null, named("switched off"));
    __itt_task_end(late);
}

static void events(void)
{
    domain = __itt_domain_create("events");
    __itt_event tick = __itt_event_create("tick", 4), phase = __itt_event_create("phase", 5);
    __itt_task_begin(domain, __itt_null, __itt_null, named("setup"));
    __itt_event_start(tick);
    __itt_task_end(domain);
    __itt_task_begin(domain, __itt_null, __itt_null, named("solve"));
    __itt_event_start(phase);
    for (int i = 0; i < 300000; i++)
        __itt_event_start(tick);
    __itt_event_start(phase);
    __itt_metadata_str_add(domain, __itt_null, named("in"), "phase", 0);
    usleep(2000);
    __itt_event_end(phase);
    __itt_event_end(phase);
    __itt_metadata_str_add(domain, __itt_null, named("in"), "solve", 0);
    __itt_task_end(domain);
}

static void values(void)
{
    domain = __itt_domain_create("values");
    __itt_counter early = __itt_counter_create("early", "values");
    __itt_task_begin(domain, __itt_null, __itt_null, named("task"));
    __itt_counter_inc(early);
    __itt_counter_inc_delta(early, 10);
    __itt_counter_dec(early);
    double heat = 36.5;
    __itt_counter_set_value(__itt_counter_create_v3(domain, "heat", __itt_metadata_double), &heat);
    __itt_counter_inc_delta_v3(domain, named("v3"), 4);
    __itt_counter_dec_v3(domain, named("v3"));

    int16_t shorts[] = {-1, 2, 3};
    __itt_metadata_add(domain, __itt_null, named("one"), __itt_metadata_s16, 1, shorts);
    __itt_metadata_add(domain, __itt_null, named("three"), __itt_metadata_s16, 3, shorts);
    __itt_metadata_str_add(domain, __itt_null, named("cut"), "abcdef", 3);
    __itt_metadata_str_add(domain, __itt_null, named("whole"), "abcdef", 0);
    __itt_formatted_metadata_add(domain, named("%s:%d"), "layer", 7);
    __itt_task_end(domain);
}

static void reals(void)
{
    double items[] = {1.5, -2, 2.5e-20, INFINITY, -NAN};
    CHECK(setlocale(LC_ALL, "") && !strcmp(localeconv()->decimal_point, ","));
    domain = __itt_domain_create("values");
    __itt_metadata_add(domain, __itt_null, named("reals"), __itt_metadata_double, 5, items);
}

static void mistakes(void)
{
    domain = __itt_domain_create("mistakes");
    __itt_id id = __itt_id_make(&id, 0);
    __itt_task_end(domain);
    __itt_task_end_overlapped(domain, id);
    __itt_task_begin_overlapped(domain, id, __itt_null, named("once"));
    __itt_task_begin_overlapped(domain, id, __itt_null, named("twice"));
    __itt_task_end_overlapped(domain, id);
    __itt_task_begin(domain, __itt_null, __itt_null, NULL);
    __itt_task_end(domain);
    __itt_metadata_add(domain, __itt_null, named("none"), __itt_metadata_u64, 1, NULL);
    __itt_frame_submit_v3(domain, NULL, 9, 5);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"tasks", tasks},       {"events", events},
                                                {"values", values},     {"reals", reals},
                                                {"mistakes", mistakes}, {NULL}};
    return play(scenarios, argc, argv);
}
