/* Filters, callbacks and ids, on real OpenCL work. */
#include <pthread.h>

#include <kerntrace/reader.h>

#include "launches.h"

#define KERNELS FILTER(.kinds = ONLY(KERNEL_DISPATCH))

static void check_kernel(struct probe *probe, const struct kt_activity *record)
{
    const struct kt_kernel_activity *kernel = (const void *)record;
    struct kt_device_info info = {.size = sizeof info};
    EQUAL(record->size, sizeof *kernel);
    CHECK(!strcmp(kernel->name, "second") && !strcmp(kernel->symbol, "second"));
    CHECK(kernel->global[0] == 8 && kernel->group[0] == 4 && kernel->global[1] == 1);
    CHECK(kernel->submit_ns < record->start_ns && record->end_ns < kt_now_ns());
    EQUAL(record->tid, getpid());
    OK(kt_device_get(kernel->device, &info));
    CHECK(!strcmp(info.runtime, "opencl") && info.compute_units && info.name);
}

static void filters(const char *unused)
{
    struct probe named = {.see = check_kernel}, numbered = {0}, here = {0}, elsewhere = {0},
                 some = {0};
    start_probe(&named, BUFFER(), FILTER(.kinds = ONLY(KERNEL_DISPATCH), .kernels = "none\nsec*"));
    start_probe(&numbered, BUFFER(),
                FILTER(.kinds = ONLY(KERNEL_DISPATCH), .first_dispatch = 2, .last_dispatch = 5));
    start_probe(&here, BUFFER(), FILTER(.kinds = ONLY(KERNEL_DISPATCH), .devices = "opencl:0"));
    start_probe(&elsewhere, BUFFER(),
                FILTER(.kinds = ONLY(KERNEL_DISPATCH), .devices = "cuda:*\n1"));
    start_probe(&some, BUFFER(),
                FILTER(.kinds = KT_KINDS_API | ONLY(MEMORY_COPY),
                       .operations = "clSetKernelArg\nclFinish\nDEVICE_TO_HOST"));
    set_up_opencl();
    launch(queue, first, 4, NULL);
    launch(queue, second, 3, NULL);
    char bytes[64] = "";
    cl_mem memory = clCreateBuffer(context, 0, sizeof bytes, NULL, NULL);
    clSetKernelArg(first, 0, 0, NULL);
    clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, sizeof bytes, bytes, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, sizeof bytes, bytes, 0, NULL, NULL);
    clFinish(queue);
    struct probe *probes[] = {&named, &numbered, &here, &elsewhere, &some};
    const int kernels[] = {3, 4, 7, 0, 0};
    for (size_t i = 0; i < COUNT(probes); i++) {
        OK(kt_session_destroy(probes[i]->session));
        EQUAL(probes[i]->counts[KT_KIND_KERNEL_DISPATCH], kernels[i]);
    }
    EQUAL(some.counts[KT_KIND_OPENCL_API], 2);
    EQUAL(some.counts[KT_KIND_MEMORY_COPY], 1);
}

static void moment_of_submission(const char *unused)
{
    struct probe always = {0}, probe = {.see = check_kernel};
    start_probe(&always, BUFFER(), KERNELS);
    open_probe(&probe, BUFFER(), KERNELS);
    set_up_opencl();
    cl_event before = clCreateUserEvent(context, NULL), after = clCreateUserEvent(context, NULL);
    launch(queue, first, 2, before);
    OK(kt_session_start(probe.session));
    clSetUserEventStatus(before, CL_COMPLETE);
    clFinish(queue);
    launch(queue, second, 3, after);
    OK(kt_session_stop(probe.session));
    EQUAL(probe.counts[KT_KIND_KERNEL_DISPATCH], 0);
    launch(queue, first, 1, NULL);
    clSetUserEventStatus(after, CL_COMPLETE);
    clFinish(queue);
    OK(kt_session_destroy(probe.session));
    OK(kt_session_destroy(always.session));
    EQUAL(probe.counts[KT_KIND_KERNEL_DISPATCH], 3);
    EQUAL(always.counts[KT_KIND_KERNEL_DISPATCH], 6);
}

static struct {
    bool called, retired;
    uint64_t external_id;
} ids[4096];
static uint64_t kernels_by_external_id[100];

static void follow_id(struct probe *probe, const struct kt_activity *record)
{
    uint64_t id = record->correlation_id;
    CHECK(id && id < COUNT(ids) && !ids[id].retired);
    ids[id].called |= record->kind == KT_KIND_OPENCL_API;
    if (record->kind == KT_KIND_KERNEL_DISPATCH)
        kernels_by_external_id[record->external_id]++;
    if (record->kind == KT_KIND_OPENCL_API)
        ids[id].external_id = record->external_id;
    if (record->kind == KT_KIND_CORRELATION_RETIREMENT) {
        CHECK(ids[id].called && ids[id].external_id == record->external_id);
        ids[id].retired = true;
    }
}

static void *launch_twice(void *unused)
{
    launch(queue, first, 2, NULL);
    return NULL;
}

static void correlation(const char *unused)
{
    struct probe probe = {.see = follow_id};
    uint64_t popped, kinds = KT_KINDS_API | ONLY(KERNEL_DISPATCH) | ONLY(CORRELATION_RETIREMENT);
    open_probe(&probe, BUFFER(), FILTER(.kinds = kinds, .operations = "default"));
    set_up_opencl();
    OK(kt_session_start(probe.session));
    launch(queue, first, 1, NULL);
    OK(kt_external_id_push(probe.session, 0, 10));
    OK(kt_external_id_push(probe.session, 0, 20));
    launch(queue, first, 5, NULL);
    OK(kt_external_id_pop(probe.session, (uint32_t)getpid(), &popped));
    EQUAL(popped, 20);
    pthread_t thread;
    pthread_create(&thread, NULL, launch_twice, NULL);
    pthread_join(thread, NULL);
    clFinish(queue);

    cl_event gate = clCreateUserEvent(context, NULL);
    launch(queue, first, 1, gate);
    OK(kt_external_id_pop(probe.session, 0, NULL));
    OK(kt_buffer_flush(probe.buffer));
    EQUAL(probe.counts[KT_KIND_OPENCL_API], 10);
    EQUAL(probe.counts[KT_KIND_CORRELATION_RETIREMENT], 9);
    clSetUserEventStatus(gate, CL_COMPLETE);
    clFinish(queue);
    OK(kt_session_destroy(probe.session));
    EQUAL(probe.counts[KT_KIND_CORRELATION_RETIREMENT], 11);
    CHECK(kernels_by_external_id[0] == 1 && kernels_by_external_id[20] == 5);
    EQUAL(kernels_by_external_id[10], 3);
}

static int entries, exits;
static cl_mem created;

static void on_call(struct kt_call_info *info, void *data)
{
    const struct kt_call_activity *call = info->call;
    bool creates = !strcmp(call->name, "clCreateBuffer");
    CHECK(!strcmp(kt_operation_name(call->head.kind, call->head.operation), call->name));
    EQUAL(info->argument_count, creates ? 5 : 9);
    if (info->phase == KT_PHASE_ENTER) {
        CHECK(!info->scratch && !info->return_value && call->result == KT_NO_RESULT);
        info->scratch = ++entries;
        info->external_id = 42;
        clReleaseMemObject(clCreateBuffer(context, 0, 1, NULL, NULL));
        if (!creates)
            OK(kt_session_stop(((struct probe *)data)->session));
        return;
    }
    EQUAL(info->scratch, ++exits);
    if (creates) {
        size_t size = *(const size_t *)info->arguments[2];
        EQUAL(call->result, size ? CL_SUCCESS : CL_INVALID_BUFFER_SIZE);
        CHECK(!*(cl_int *const *)info->arguments[4]);
        created = *(const cl_mem *)info->return_value;
    }
}

static void callbacks(const char *unused)
{
    struct probe probe = {.see = follow_id};
    open_probe(&probe, BUFFER(), KERNELS);
    struct kt_filter_options filter = {sizeof filter, KT_KINDS_API,
                                       NULL,          on_call,
                                       &probe,        "clCreateBuffer\nclEnqueueNDRangeKernel"};
    OK(kt_filter_create(probe.session, &filter, NULL));
    set_up_opencl();
    OK(kt_session_start(probe.session));
    cl_mem memory = clCreateBuffer(context, 0, 100, NULL, NULL);
    CHECK(memory && memory == created);
    CHECK(!clCreateBuffer(context, 0, 0, NULL, NULL) && !created);
    launch(queue, first, 2, NULL); /* the first one's callback stops the session */
    clFinish(queue);
    OK(kt_session_destroy(probe.session));
    CHECK(entries == 3 && exits == 3);
    EQUAL(probe.counts[KT_KIND_KERNEL_DISPATCH], 1);
    EQUAL(kernels_by_external_id[42], 1);
}

static void use_the_queue(struct probe *probe)
{
    launch(queue, second, 1, NULL);
    clFinish(queue);
}

static void opencl_in_a_callback(const char *unused)
{
    struct probe probe = {.after_batch = use_the_queue};
    start_probe(&probe, BUFFER(.capacity = 8192),
                FILTER(.kinds = ONLY(KERNEL_DISPATCH), .kernels = "first"));
    set_up_opencl();
    launch(queue, first, 20000, NULL);
    clFinish(queue);
    OK(kt_session_destroy(probe.session));
    EQUAL(probe.counts[KT_KIND_KERNEL_DISPATCH], 20000);
}

static void too_late(const char *unused)
{
    struct probe probe = {0}, markers = {0};
    set_up_opencl();
    cl_command_queue profiled = make_queue(CL_QUEUE_PROFILING_ENABLE);
    start_probe(&markers, BUFFER(), FILTER(.kinds = KT_KINDS_MARKERS));
    open_probe(&probe, BUFFER(), FILTER(.kinds = ONLY(KERNEL_DISPATCH) | ONLY(LOSS)));
    FAILS(kt_session_start(probe.session), PARTIAL, "OpenCL was initialised before");
    CHECK(strstr(kt_error_message(), "call kt_arm"));
    cl_command_queue queues[] = {queue, profiled, make_queue(0)};
    for (size_t i = 0; i < COUNT(queues); i++) {
        launch(queues[i], first, 1 << i, NULL);
        clFinish(queues[i]);
    }
    OK(kt_session_destroy(probe.session));
    OK(kt_session_destroy(markers.session));
    EQUAL(probe.counts[KT_KIND_KERNEL_DISPATCH], 2 + 4);
    EQUAL(probe.counts[KT_KIND_LOSS], 2);
}

static void devices(const char *unused)
{
    struct kt_device_info info = {.size = sizeof info};
    FAILS(kt_device_get(1, &info), ERROR_NOT_FOUND, "no device 1");
    OK(kt_devices_discover());
    for (uint32_t id = 1; kt_device_get(id, &info) == KT_OK; id++)
        printf("%s:%u\n", info.runtime, info.local_index);
}

static void add_up(struct probe *probe, const struct kt_activity *record)
{
    if (record->kind == KT_KIND_KERNEL_DISPATCH) {
        check_kernel(probe, record);
        *(uint64_t *)probe->data += record->end_ns - record->start_ns + record->correlation_id;
    }
}

static int64_t count_rows(kt_cursor cursor)
{
    int64_t rows = 0;
    for (const struct kt_cell *row; OK(kt_cursor_next(cursor, &row)), row;)
        rows++;
    OK(kt_cursor_close(cursor));
    return rows;
}

static void read_tables(kt_reader reader)
{
    kt_cursor all, one, none, query;
    const struct kt_cursor_column *columns;
    const struct kt_cell *row;
    size_t count;
    EQUAL(kt_reader_table(reader, "kernel", 0, &all), KT_ERROR_NOT_FOUND);
    EQUAL(kt_reader_sql(reader, "select nothing_at_all", &query), KT_ERROR_INVALID);
    CHECK(strstr(kt_reader_message(), "nothing_at_all"));
    OK(kt_reader_table(reader, "gaps", 1, &one));
    OK(kt_reader_table(reader, "gaps", 2, &none));
    CHECK(count_rows(one) > 0 && !count_rows(none));
    OK(kt_reader_table(reader, "kernels", 0, &all));
    OK(kt_reader_table(reader, "kernels", 1, &one));
    OK(kt_reader_table(reader, "kernels", 2, &none));
    OK(kt_reader_sql(reader, "select name, count(*) as n, null from kernels", &query));
    OK(kt_reader_report(reader, NULL, NULL, stdout));
    OK(kt_reader_close(reader));
    EQUAL(kt_reader_close(reader), KT_ERROR_HANDLE);
    OK(kt_cursor_columns(query, &columns, &count));
    OK(kt_cursor_next(query, &row));
    CHECK(count == 3 && !strcmp(columns[1].name, "n") && !strcmp(row[0].as.text, "second"));
    CHECK(row[1].as.integer == 12 && row[2].type == KT_CELL_NULL);
    CHECK(count_rows(all) == 12 && count_rows(one) == 12);
    CHECK(!count_rows(none) && !count_rows(query));
    EQUAL(kt_cursor_next(query, &row), KT_ERROR_HANDLE);
}

/* Records two blocks into a trace, and finds there what a live session got. */
static void recording(const char *trace)
{
    uint64_t live_sum = 0, stored_sum = 0;
    struct probe writer = {0}, live = {.see = add_up, .data = &live_sum},
                 stored = {.see = add_up, .data = &stored_sum};
    struct kt_filter_options usual = FILTER(.kinds = KT_KINDS_DEFAULT, .operations = "default");
    open_probe(&live, BUFFER(), usual);
    kt_thread_set_name("early");
    set_up_opencl();
    open_probe(&writer, BUFFER(.trace = trace), usual);
    for (int block = 0; block < 2; block++) {
        launch(queue, first, 5, NULL);
        OK(kt_session_start(writer.session));
        OK(kt_session_start(live.session));
        kt_range_push(NULL, "block");
        launch(queue, second, 6, NULL);
        kt_value_int(NULL, "number", block);
        kt_mark(NULL, "launched");
        clFinish(queue);
        kt_range_pop(NULL);
        OK(kt_session_stop(live.session));
        OK(kt_session_stop(writer.session));
    }
    OK(kt_session_destroy(writer.session));
    OK(kt_session_destroy(live.session));

    kt_reader reader;
    struct kt_device_info info = {.size = sizeof info};
    EQUAL(kt_reader_open("/nonexistent", NULL, &reader), KT_ERROR_NOT_FOUND);
    OK(kt_reader_open(trace, NULL, &reader));
    OK(kt_reader_records(reader, KT_KINDS_ALL, take_batch, &stored));
    for (size_t kind = 0; kind < KT_KIND_LIMIT; kind++)
        EQUAL(stored.counts[kind], live.counts[kind]);
    EQUAL(stored_sum, live_sum);
    for (uint32_t kind = 0; kind < KT_KIND_LIMIT; kind++)
        CHECK(!kt_kind_name(kind) || !strcmp(kt_kind_name(kind), kt_reader_kind_name(kind)));
    CHECK(!strcmp(kt_reader_operation_name(KT_KIND_MEMORY_COPY, KT_OP_FILL), "FILL"));
    CHECK(!kt_reader_kind_name(0) && !kt_reader_operation_name(KT_KIND_OPENCL_API, 1));
    OK(kt_reader_device(reader, 1, &info));
    CHECK(!strcmp(info.runtime, "opencl"));
    read_tables(reader);
}

static void stop_reading(const struct kt_activities *batch, void *batches)
{
    ++*(int *)batches;
    OK(kt_reader_stop(batch));
}

static void destroyed_too_soon(const char *trace)
{
    struct probe writer = {0}, marks = {0}, counters = {0};
    start_probe(&counters, BUFFER(), FILTER(.kinds = ONLY(COUNTER), .counters = "cpu_time_ns"));
    start_probe(&writer, BUFFER(.trace = trace), FILTER(.kinds = KT_KINDS_DEFAULT));
    start_probe(&marks, BUFFER(), FILTER(.kinds = ONLY(MARK)));
    set_up_opencl();
    for (int i = 0; i < 5000; i++)
        kt_mark(NULL, "several batches");
    cl_event gate = clCreateUserEvent(context, NULL);
    launch(queue, first, 1, gate);
    OK(kt_session_destroy(marks.session));
    OK(kt_session_destroy(counters.session));
    FAILS(kt_session_destroy(writer.session), PARTIAL, "had not finished");
    clSetUserEventStatus(gate, CL_COMPLETE);
    clFinish(queue);

    kt_reader reader;
    int batches = 0;
    OK(kt_reader_open(trace, NULL, &reader));
    OK(kt_reader_records(reader, ONLY(MARK), stop_reading, &batches));
    EQUAL(batches, 1);
    EQUAL(kt_reader_stop(NULL), KT_ERROR_STATE);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"filters", filters},
        {"moment_of_submission", moment_of_submission},
        {"correlation", correlation},
        {"callbacks", callbacks},
        {"opencl_in_a_callback", opencl_in_a_callback},
        {"too_late", too_late},
        {"devices", devices},
        {"recording", recording},
        {"destroyed_too_soon", destroyed_too_soon},
    };
    return play_scene(scenes, COUNT(scenes), argv);
}
