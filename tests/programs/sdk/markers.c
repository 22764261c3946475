/* Sessions and buffers, fed with markers. */
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "check.h"

#define MARKS FILTER(.kinds = ONLY(MARK))
#define RECORD_BYTES (sizeof(struct kt_marker_activity) + 8) /* with the name */

static void mark(int count)
{
    for (int i = 0; i < count; i++)
        kt_mark(NULL, "mark");
}

static void bad_handles(const char *unused)
{
    struct probe probe = {0}, next = {0};
    uint64_t count;
    FAILS(kt_session_start(NULL), ERROR_HANDLE, "session is NULL");
    FAILS(kt_buffer_flush(NULL), ERROR_HANDLE, "buffer is NULL");
    FAILS(kt_filter_destroy(NULL), ERROR_HANDLE, "filter is NULL");
    FAILS(kt_session_create(NULL), ERROR_INVALID, "nowhere");
    open_probe(&probe, BUFFER(), MARKS);
    FAILS(kt_session_start((kt_session)probe.buffer), ERROR_HANDLE, "never created");
    OK(kt_session_destroy(probe.session));
    open_probe(&next, BUFFER(), MARKS); /* in the same slots */
    FAILS(kt_session_destroy(probe.session), ERROR_HANDLE, "destroyed");
    FAILS(kt_session_start(probe.session), ERROR_HANDLE, "destroyed");
    FAILS(kt_external_id_push(probe.session, 0, 1), ERROR_HANDLE, "destroyed");
    FAILS(kt_buffer_dropped(probe.buffer, &count), ERROR_HANDLE, "destroyed");
    OK(kt_buffer_destroy(next.buffer));
    FAILS(kt_buffer_destroy(next.buffer), ERROR_HANDLE, "destroyed");
    FAILS(kt_session_start(next.session), ERROR_STATE, "no filter");
    kt_session session;
    for (int i = 1; i < 64; i++)
        OK(kt_session_create(&session));
    FAILS(kt_session_create(&session), ERROR_NO_MEMORY, "only 64 sessions");
}

static void out_of_order(const char *unused)
{
    struct probe probe = {0};
    open_probe(&probe, BUFFER(), MARKS);
    struct kt_filter_options options = {sizeof options, ONLY(RANGE), probe.buffer};
    kt_filter filter;
    OK(kt_filter_create(probe.session, &options, &filter));
    FAILS(kt_session_stop(probe.session), ERROR_STATE, "not running");
    FAILS(kt_external_id_pop(probe.session, 0, NULL), ERROR_STATE, "no external id");
    OK(kt_session_start(probe.session));
    FAILS(kt_session_start(probe.session), ERROR_STATE, "is running");
    FAILS(kt_filter_create(probe.session, &options, NULL), ERROR_STATE, "is running");
    FAILS(kt_filter_destroy(filter), ERROR_STATE, "is running");
    FAILS(kt_buffer_destroy(probe.buffer), ERROR_STATE, "is running");
    mark(3);
    OK(kt_session_stop(probe.session));
    OK(kt_filter_destroy(filter));
    FAILS(kt_filter_destroy(filter), ERROR_HANDLE, "destroyed");
    EQUAL(probe.counts[KT_KIND_MARK], 3);
}

static void bad_options(const char *unused)
{
    struct probe probe = {0}, other = {0};
    open_probe(&probe, BUFFER(.capacity = 128), MARKS);
    open_probe(&other, BUFFER(), MARKS);
    kt_buffer buffer;
    struct {
        struct kt_buffer_options known;
        uint64_t newer;
    } options = {{0, take_batch}, 1};
    FAILS(kt_buffer_create(probe.session, NULL, &buffer), ERROR_INVALID, "NULL");
    FAILS(kt_buffer_create(probe.session, &options.known, &buffer), ERROR_INVALID, "sizeof");
    options.known.size = sizeof options;
    FAILS(kt_buffer_create(probe.session, &options.known, &buffer), ERROR_UNSUPPORTED, "newer");
    options.newer = 0;
    OK(kt_buffer_create(probe.session, &options.known, &buffer));
    options.known.watermark = SIZE_MAX;
    FAILS(kt_buffer_create(probe.session, &options.known, &buffer), ERROR_INVALID, "watermark");
    options.known.size = offsetof(struct kt_buffer_options, watermark); /* an older caller */
    OK(kt_buffer_create(probe.session, &options.known, &buffer));

    struct kt_filter_options filter = {sizeof filter, ONLY(KERNEL_DISPATCH), probe.buffer};
    FAILS(kt_filter_create(probe.session, &filter, NULL), ERROR_INVALID, "larger than its buffer");
    FAILS(kt_filter_create(other.session, &filter, NULL), ERROR_INVALID, "another session");
    filter.kinds = KT_KIND_MARK;
    FAILS(kt_filter_create(probe.session, &filter, NULL), ERROR_INVALID, "KT_KINDS");

    OK(kt_session_start(probe.session));
    mark(1);
    kt_mark(NULL, "a name so long that its record does not fit into the buffer");
    FAILS(kt_buffer_flush(probe.buffer), PARTIAL, "holds only 128");
    uint64_t dropped;
    OK(kt_buffer_dropped(probe.buffer, &dropped));
    EQUAL(dropped, 1);
    EQUAL(probe.counts[KT_KIND_MARK], 1);
    OK(kt_session_destroy(probe.session));
}

static void describe(struct probe *probe, const struct kt_activity *record)
{
    const struct kt_marker_activity *marker = (const void *)record;
    const struct kt_annotation_activity *value = (const void *)record;
    char *text = probe->data, *end = text + strlen(text);
    CHECK(record->start_ns && record->start_ns <= record->end_ns);
    CHECK(kt_now_ns() - record->start_ns < UINT64_C(60000000000));
    EQUAL(record->tid, getpid());
    if (record->kind != KT_KIND_ANNOTATION)
        sprintf(end, "%s/%s ", marker->domain, marker->name);
    else if (value->value.type == KT_CELL_TEXT)
        sprintf(end, "%s=%s ", value->name, value->value.as.text);
    else if (value->value.type == KT_CELL_REAL)
        sprintf(end, "%s=%g ", value->name, value->value.as.real);
    else
        sprintf(end, "%s=%" PRId64 " ", value->name, value->value.as.integer);
}

static void *end_range(void *id)
{
    kt_range_end(*(kt_range_id *)id);
    return NULL;
}

/* Prints what two sessions get. Each record belongs to the moment that it began. */
static void two_sessions(const char *unused)
{
    static char texts[2][1024];
    struct probe all = {.see = describe, .data = texts[0]},
                 some = {.see = describe, .data = texts[1]};
    kt_domain a = kt_domain_create("a"), b = kt_domain_create("b");
    kt_range_push(a, "before");
    open_probe(&some, BUFFER(.thread = 1), FILTER(.kinds = ONLY(RANGE), .domains = "b"));
    start_probe(&all, BUFFER(), FILTER(.kinds = KT_KINDS_MARKERS, .exclude_domains = "b"));
    kt_range_push(b, "unwanted");
    kt_range_push(a, "outer");
    OK(kt_session_start(some.session));
    kt_range_push_label(b, kt_label_create("label"));
    kt_value_int(a, "i", -3);
    kt_value_double(a, "d", 0.5);
    kt_value_text(a, "t", "text");
    kt_range_pop(b);
    kt_range_pop(b);
    kt_range_id id = kt_range_start(NULL, "span");
    pthread_t thread;
    pthread_create(&thread, NULL, end_range, &id);
    pthread_join(thread, NULL);
    OK(kt_session_stop(all.session));
    kt_mark(a, "stopped");
    kt_range_pop(a);
    kt_range_pop(a);
    OK(kt_session_start(all.session));
    kt_pause();
    kt_mark(a, "paused");
    kt_range_push(a, "paused");
    kt_range_pop(a);
    kt_resume();
    kt_mark(a, "again");
    OK(kt_session_destroy(all.session));
    OK(kt_session_destroy(some.session));
    printf("%s\n%s\n", texts[0], texts[1]);
}

static atomic_bool held = true;
static atomic_int marked;

static void hold(struct probe *probe)
{
    AWAIT(!held);
}

static void *mark_millions(void *unused)
{
    for (; marked < 5000; marked++)
        mark(1000);
    return NULL;
}

static long peak_megabytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss / 1024;
}

static void await_standstill(void)
{
    for (int last = -1; !last || last != marked; usleep(300000))
        last = marked;
}

/* With "kill", it dies while the consumer holds the producer up, and says how many were made. */
static void slow_lossless(const char *ending)
{
    struct probe probe = {.after_batch = hold};
    start_probe(&probe, BUFFER(.capacity = 64 << 10), MARKS);
    long before = peak_megabytes();
    pthread_t thread;
    pthread_create(&thread, NULL, mark_millions, NULL);
    await_standstill();
    CHECK(marked < 5000);
    if (ending) {
        printf("%d\n", marked * 1000);
        fflush(stdout);
        raise(SIGKILL);
    }
    held = false;
    pthread_join(thread, NULL);
    OK(kt_session_destroy(probe.session));
    EQUAL(probe.counts[KT_KIND_MARK], 5000000);
    CHECK(peak_megabytes() - before < 150); /* of the 520 that were delivered */
}

static void slow_discarding(const char *unused)
{
    struct probe probe = {.after_batch = hold};
    start_probe(&probe, BUFFER(.capacity = RECORD_BYTES * 100, .policy = KT_POLICY_DISCARD), MARKS);
    mark(1000000);
    uint64_t dropped = 0;
    AWAIT(kt_buffer_dropped(probe.buffer, &dropped) == KT_OK && dropped == 1000000 - 200);
    held = false;
    OK(kt_session_stop(probe.session));
    EQUAL(probe.counts[KT_KIND_MARK], 200);
}

static void unasked_delivery(const char *unused)
{
    struct probe full = {0}, watermark = {0}, period = {0};
    start_probe(&full, BUFFER(), MARKS);
    start_probe(&watermark, BUFFER(.watermark = RECORD_BYTES * 10), MARKS);
    start_probe(&period, BUFFER(.period_ns = 2000000), MARKS);
    mark(9);
    AWAIT(period.counts[KT_KIND_MARK] == 9);
    EQUAL(watermark.batches, 0);
    mark(1);
    AWAIT(watermark.counts[KT_KIND_MARK] == 10 && period.counts[KT_KIND_MARK] == 10);
    EQUAL(full.batches, 0);
    OK(kt_session_destroy(full.session));
    OK(kt_session_destroy(watermark.session));
    OK(kt_session_destroy(period.session));
}

static pthread_mutex_t programs_lock = PTHREAD_MUTEX_INITIALIZER;

static void take_programs_lock(struct probe *probe)
{
    pthread_mutex_lock(&programs_lock);
    pthread_mutex_unlock(&programs_lock);
}

/* The mistake costs five seconds, and neither hangs nor loses anything. */
static void lock_in_a_callback(const char *unused)
{
    struct probe probe = {.after_batch = take_programs_lock};
    start_probe(&probe, BUFFER(.capacity = 1024, .period_ns = 1000000), MARKS);
    pthread_mutex_lock(&programs_lock);
    uint64_t marks = 0;
    for (uint64_t before = kt_now_ns(); kt_now_ns() - before < 4000000000; marks++) {
        before = kt_now_ns();
        mark(1);
    }
    pthread_mutex_unlock(&programs_lock);
    OK(kt_session_destroy(probe.session));
    EQUAL(probe.counts[KT_KIND_MARK], marks);
}

static void meddle(struct probe *probe)
{
    kt_mark(kt_domain_create("tool"), "in a callback");
    OK(kt_buffer_flush(probe->buffer));
    if (probe->batches == 20)
        OK(kt_session_stop(probe->session));
}

static void destroy_self(struct probe *probe)
{
    OK(kt_session_destroy(probe->session));
    held = false;
}

static void calls_in_callbacks(const char *unused)
{
    static struct probe stops = {.after_batch = meddle}, destroys = {.after_batch = destroy_self};
    start_probe(&stops, BUFFER(.capacity = 1024), MARKS);
    start_probe(&destroys, BUFFER(.capacity = 1024, .thread = 7), MARKS);
    mark(20000);
    AWAIT(stops.batches > 20 && !held);
    FAILS(kt_session_stop(stops.session), ERROR_STATE, "not running");
    OK(kt_session_destroy(stops.session));
    FAILS(kt_buffer_flush(destroys.buffer), ERROR_HANDLE, "destroyed");
    EQUAL(destroys.batches, 1);
}

static void note_thread(struct probe *probe)
{
    probe->data = (void *)(intptr_t)gettid();
}

static void own_threads(const char *unused)
{
    const uint32_t numbers[] = {3, 3, KT_OWN_THREAD, KT_OWN_THREAD};
    struct probe probes[4] = {0};
    for (size_t i = 0; i < COUNT(probes); i++) {
        probes[i].after_batch = note_thread;
        start_probe(&probes[i], BUFFER(.thread = numbers[i]), MARKS);
    }
    mark(1);
    for (size_t i = 0; i < COUNT(probes); i++)
        OK(kt_session_destroy(probes[i].session));
    CHECK(probes[0].data == probes[1].data && probes[1].data != probes[2].data);
    CHECK(probes[2].data != probes[3].data && probes[3].data != probes[0].data);
}

static void forking(const char *unused)
{
    struct probe parent = {0}, child = {0};
    start_probe(&parent, BUFFER(), MARKS);
    mark(2);
    if (!fork()) {
        mark(100);
        FAILS(kt_session_stop(parent.session), ERROR_HANDLE, "this process");
        start_probe(&child, BUFFER(), MARKS);
        mark(5);
        OK(kt_session_stop(child.session));
        EQUAL(child.counts[KT_KIND_MARK], 5);
        EQUAL(parent.batches, 0);
        exit(0);
    }
    int status;
    wait(&status);
    EQUAL(status, 0);
    OK(kt_session_destroy(parent.session));
    EQUAL(parent.counts[KT_KIND_MARK], 2);
    CHECK(!getenv("KERNTRACE_TRACE") && !getenv("LD_PRELOAD") && getenv("OPENCL_LAYERS"));
}

static void print_count(struct probe *probe)
{
    printf("%" PRIu64 "\n", probe->counts[KT_KIND_MARK]);
}

/* Stops neither. */
static void exiting(const char *trace)
{
    static struct probe counted = {.after_batch = print_count}, stored;
    start_probe(&counted, BUFFER(), MARKS);
    start_probe(&stored, BUFFER(.trace = trace), MARKS);
    mark(7);
}

/* The drain thread is still behind, and commits meanwhile. */
static void destroyed_running(const char *trace)
{
    struct probe probe = {0};
    start_probe(&probe, BUFFER(.trace = trace), MARKS);
    mark(1000000);
    OK(kt_session_destroy(probe.session));
}

static void names(const char *unused)
{
    for (uint32_t kind = 0; kind < KT_KIND_LIMIT; kind++) {
        if (kt_kind_name(kind))
            printf("%s", kt_kind_name(kind));
        const char *name;
        for (uint32_t operation = 1; (name = kt_operation_name(kind, operation)); operation++) {
            printf(" %s", name);
            EQUAL(kt_operation_find(kind, name), operation);
        }
        printf("\n");
    }
    CHECK(!kt_kind_name(UINT32_MAX) && !kt_operation_name(UINT32_MAX, 1));
    EQUAL(kt_operation_find(KT_KIND_MEMORY_COPY, "FILL"), KT_OP_FILL);
    EQUAL(kt_operation_find(KT_KIND_OVERHEAD, "TRACER_START"), KT_OP_TRACER_START);
    EQUAL(kt_operation_find(KT_KIND_MPI_API, NULL), 0);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"bad_handles", bad_handles},
        {"out_of_order", out_of_order},
        {"bad_options", bad_options},
        {"two_sessions", two_sessions},
        {"slow_lossless", slow_lossless},
        {"slow_discarding", slow_discarding},
        {"unasked_delivery", unasked_delivery},
        {"calls_in_callbacks", calls_in_callbacks},
        {"lock_in_a_callback", lock_in_a_callback},
        {"own_threads", own_threads},
        {"forking", forking},
        {"exiting", exiting},
        {"destroyed_running", destroyed_running},
        {"names", names},
    };
    return play_scene(scenes, COUNT(scenes), argv);
}
