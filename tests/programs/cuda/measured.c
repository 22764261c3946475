/* Plays a program on the made-up GPU of mock_gpu.h. usage: cuda_measured STEP...
 * A step is one of the words below, or a launch: NAME,MICROSECONDS[,BYTES]. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <kerntrace/annotate.h>
#include <kerntrace/session.h>

#include "mock_gpu.h"

enum {
    THREADS = 4
};

static void *launch_many(void *argument)
{
    static const char *const names[THREADS] = {"ncclDevKernel", "one", "two", "three"};
    size_t number = (size_t)argument;
    mock_use_context(number % 2);
    for (int i = 0; i < 25; i++)
        mock_launch(names[number], 10000, (double)number);
    return NULL;
}

static void launch_from_threads(void)
{
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, launch_many, (void *)i);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void *launch_long(void *unused)
{
    mock_use_context(0);
    mock_launch("long", 1500000000, 9);
    return NULL;
}

/* Returns once the other thread's kernel runs. */
static void launch_beside(void)
{
    pthread_t thread;
    size_t before = mock_gpu.kernel_count;
    pthread_create(&thread, NULL, launch_long, NULL);
    pthread_detach(thread);
    for (bool runs = false; !runs; usleep(1000)) {
        pthread_mutex_lock(&mock_gpu.lock);
        runs = mock_gpu.kernel_count > before;
        pthread_mutex_unlock(&mock_gpu.lock);
    }
}

/* The bytes are gone when it returns, as a JIT compiler's would be. */
static void load(const char *path)
{
    static char bytes[1 << 20];
    FILE *in = fopen(path, "rb");
    size_t size = fread(bytes, 1, sizeof bytes, in);
    fclose(in);
    mock_load(bytes, size);
    memset(bytes, 0, size);
}

static void fork_and_exit(void)
{
    fflush(stdout);
    pid_t child = fork();
    if (!child) {
        kt_pause();
        kt_resume();
        kt_mark(NULL, "child");
        exit(0);
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && !status);
}

static bool holds_hardware(bool or_enabled)
{
    pthread_mutex_lock(&mock_gpu.lock);
    bool holds = mock_gpu.holder || (or_enabled && mock_gpu.enabled);
    pthread_mutex_unlock(&mock_gpu.lock);
    return holds;
}

static void await_idle_hardware(bool or_enabled)
{
    for (int i = 0; i < 2000 && holds_hardware(or_enabled); i++)
        usleep(5000);
    REQUIRE(!holds_hardware(or_enabled));
}

static kt_session session;

static void print_bytes(const struct kt_activities *batch, void *unused)
{
    for (size_t i = 0; i < batch->count; i++) {
        const struct kt_counter_activity *counter = (const void *)batch->records[i];
        if (!strcmp(counter->name, "dram_read_bytes") || !strcmp(counter->name, "power_watts"))
            printf("%s=%.0f\n", counter->name, counter->value);
    }
}

static void start_session(bool is_polled)
{
    struct kt_buffer_options buffer = {sizeof buffer, print_bytes};
    struct kt_filter_options filter = {
        sizeof filter, KT_KINDS(is_polled ? KT_KIND_DEVICE_SAMPLE : KT_KIND_COUNTER),
        .counters = "dram_read_bytes", .interval_ns = is_polled ? KT_ON_DEMAND : 0};
    REQUIRE(!kt_session_create(&session) && !kt_buffer_create(session, &buffer, &filter.buffer) &&
            !kt_filter_create(session, &filter, NULL));
    if (kt_session_start(session) != KT_OK)
        printf("%s\n", kt_error_message());
}

static void finish_session(void)
{
    if (kt_session_destroy(session) != KT_OK)
        printf("%s\n", kt_error_message());
}

static void launch(char *step)
{
    const char *name = strsep(&step, ",");
    int64_t duration = 1000 * strtoll(strsep(&step, ","), NULL, 10);
    mock_launch(name, duration, step ? strtod(step, NULL) : 0);
}

#define STEP(word, action)                                                                         \
    if (!strncmp(step, word, strlen(word)) && strchr("=", step[strlen(word)])) {                   \
        action;                                                                                    \
        return;                                                                                    \
    }

static void play(char *step)
{
    const char *value = strchrnul(step, '=') + 1;
    STEP("context", mock_create_context())
    STEP("use", mock_use_context(*value - '0'))
    STEP("destroy", mock_destroy_context())
    STEP("load", load(value))
    STEP("wait", mock_call("cudaDeviceSynchronize"))
    STEP("capture", mock_call("cudaStreamBeginCapture"))
    STEP("captured", mock_call("cudaStreamEndCapture"))
    STEP("block", mock_call("cudaLaunchHostFunc"))
    STEP("unblock", mock_gpu.is_blocked = false)
    STEP("beside", launch_beside())
    STEP("threads", launch_from_threads())
    STEP("fork", fork_and_exit())
    STEP("sleep", usleep(1000 * strtoul(value, NULL, 10)))
    STEP("pause", kt_pause())
    STEP("resume", kt_resume())
    STEP("detach", kt_detach())
    STEP("push", kt_range_push(NULL, value))
    STEP("pop", kt_range_pop(NULL))
    STEP("session", start_session(!strcmp(value, "polled")))
    STEP("poll", kt_session_poll(session))
    STEP("finish", finish_session())
    STEP("stopped", await_idle_hardware(false))
    STEP("released", await_idle_hardware(true))
    launch(step);
}

int main(int argc, char **argv)
{
    cuInit(0);
    for (int i = 1; i < argc; i++)
        play(argv[i]);
    puts("done");
    return 0;
}
