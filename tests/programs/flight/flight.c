/* Long runs for the flight recorder. Usage: flight SCENE [NUMBER [NUMBER]] */
#include <kerntrace/annotate.h>

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "setup.h"

enum {
    SLOW_MICROSECONDS = 400000
};

static long first, second;

/* Its name is new each time, and does not compress. */
static void noise(void)
{
    static uint64_t state;
    char name[40];
    state = state * 6364136223846793005U + (uint64_t)getpid() * 2 + 1;
    snprintf(name, sizeof name, "%016" PRIx64, state);
    kt_mark(NULL, name);
}

static void range(const char *name, useconds_t microseconds)
{
    kt_range_push(NULL, name);
    if (microseconds)
        usleep(microseconds);
    kt_range_pop(NULL);
}

/* `first` steps on a device. Loading is slow in step `second`. */
static void steps(void)
{
    set_up();
    cl_command_queue queue = new_queue(0);
    cl_mem buffer = new_buffer(64);
    cl_kernel kernel = new_kernel("add", buffer);
    char data[64] = "";
    launch(queue, kernel, NULL, NULL);
    CHECK(cl.clFinish(queue));
    kt_thread_set_name("trainer");
    kt_range_push(NULL, "train");
    for (long step = 1; step <= first; step++) {
        kt_range_push(NULL, "step");
        range("load", step == second ? SLOW_MICROSECONDS : 0);
        for (int i = 0; i < 12; i++)
            noise();
        CHECK(cl.clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 64, data, 0, NULL, NULL));
        launch(queue, kernel, NULL, NULL);
        CHECK(cl.clFinish(queue));
        kt_range_pop(NULL);
    }
    kt_range_pop(NULL);
}

static void *finish(void *id)
{
    kt_range_end(*(kt_range_id *)id);
    range("helper", 0);
    return NULL;
}

static void recurse(kt_domain domain, int depth)
{
    kt_range_push(domain, "recursion");
    if (depth)
        recurse(domain, depth - 1);
    kt_range_pop(domain);
}

/* `first` rounds of every kind of range. */
static void mixed(void)
{
    kt_domain domain = kt_domain_create("solver");
    kt_range_id whole = kt_range_start(domain, "whole");
    for (long round = 0; round < first; round++) {
        char name[64];
        snprintf(name, sizeof name, "aten::mm, op_id = %ld", round);
        kt_range_id outer = kt_range_start(NULL, "span"), inner = kt_range_start(NULL, "span");
        range(name, 0);
        recurse(domain, (int)(round % 4));
        noise();
        if (round % 100 == 50) {
            kt_pause();
            kt_range_push(NULL, "paused");
            kt_range_pop(NULL);
            kt_range_push(NULL, "resuming");
            kt_resume();
            kt_range_pop(NULL);
        }
        kt_range_end(round % 2 ? inner : outer);
        kt_range_end(round % 2 ? outer : inner);
        if (round % 500)
            continue;
        pthread_t thread;
        kt_range_id crossing = kt_range_start(NULL, "crossing");
        pthread_create(&thread, NULL, finish, &crossing);
        pthread_join(thread, NULL);
    }
    kt_range_end(whole);
    kt_range_push(NULL, "left open");
}

static pthread_barrier_t turn;

static void *follow(void *unused)
{
    for (long round = 0; round < first; round++) {
        kt_range_push(NULL, "around");
        pthread_barrier_wait(&turn);
        pthread_barrier_wait(&turn);
        range("inside", 0);
        kt_range_push(NULL, "across");
        pthread_barrier_wait(&turn);
        pthread_barrier_wait(&turn);
        kt_range_pop(NULL);
        kt_range_pop(NULL);
        range("outside", 0);
    }
    return NULL;
}

/* `first` windows. A second thread has ranges around, inside, across the end of and outside each.
 */
static void windows(void)
{
    pthread_t thread;
    pthread_barrier_init(&turn, NULL, 2);
    kt_pause();
    pthread_create(&thread, NULL, follow, NULL);
    for (long round = 0; round < first; round++) {
        pthread_barrier_wait(&turn);
        kt_resume();
        pthread_barrier_wait(&turn);
        for (long i = 0; i < second; i++)
            noise();
        pthread_barrier_wait(&turn);
        kt_pause();
        pthread_barrier_wait(&turn);
    }
    pthread_join(thread, NULL);
}

static sem_t asked[2], answered;
static kt_range_id request;

static void *serve(void *own)
{
    for (long round = 0; round < first; round += 2) {
        sem_wait(own);
        kt_range_end(request);
        sem_post(&answered);
    }
    return NULL;
}

/* Two threads end by turns the `first` ranges that this one starts in a pause. */
static void requests(void)
{
    pthread_t threads[2];
    sem_init(&answered, 0, 0);
    for (int i = 0; i < 2; i++) {
        sem_init(&asked[i], 0, 0);
        pthread_create(&threads[i], NULL, serve, &asked[i]);
    }
    for (long round = 0; round < first; round++) {
        for (long i = 0; i < 200; i++)
            range("part", 0);
        kt_pause();
        request = kt_range_start(NULL, "request");
        kt_resume();
        sem_post(&asked[round % 2]);
        sem_wait(&answered);
        kt_pause();
        kt_resume();
    }
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

static void distinct(void)
{
    for (long i = 0; i < first; i++) {
        char name[32];
        snprintf(name, sizeof name, "batch %ld", i);
        range(name, 0);
        range("same", 0);
        noise();
    }
}

static void work(void)
{
    for (long i = 0; i < second; i++) {
        range("work", 0);
        noise();
    }
}

/* `first` rounds of it, slowly enough that the buffers need not grow. */
static void gentle(void)
{
    for (long i = 0; i < first; i++) {
        work();
        usleep(5000);
    }
}

/* `first` children do `second` ranges each. */
static void fork_children(bool at_once)
{
    kt_range_push(NULL, "parent");
    for (long i = 0; i < first; i++) {
        if (!fork()) {
            work();
            _exit(0);
        }
        if (!at_once)
            wait(NULL);
    }
    while (wait(NULL) > 0)
        continue;
    kt_range_pop(NULL);
}

static void workers(void)
{
    fork_children(true);
}

static void children(void)
{
    fork_children(false);
}

/* The child has children once the runner has gone, which the test tells by closing its input. */
static void orphan(void)
{
    if (fork()) {
        wait(NULL);
        return;
    }
    printf("ready %d\n", getpid());
    fflush(stdout);
    getchar();
    workers();
    children();
}

/* Numbers its ranges, and keeps in the file $PROGRESS how many have ended. */
static void endless(void)
{
    const char *path = getenv("PROGRESS");
    volatile int64_t *ended =
        mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED, path ? open(path, O_RDWR) : -1, 0);
    kt_range_push(NULL, "forever");
    printf("ready %d\n", getpid());
    fflush(stdout);
    for (int64_t i = 1;; i++) {
        kt_range_push(NULL, "work");
        kt_value_int(NULL, "number", i);
        noise();
        kt_range_pop(NULL);
        *ended = i;
        if (i % 500 == 0)
            usleep(1000);
    }
}

/* Goes on in a pause, with `second` slow ranges. */
static void paused(void)
{
    for (long i = 0; i < first; i++)
        range("tick", 2000);
    kt_pause();
    for (long i = 0; i < second; i++)
        range("tick", 2000);
}

/* Likewise with quick ones, inside ranges that are open whenever a buffer fills. */
static void paused_busily(void)
{
    for (long i = 0; i < first; i++)
        range("tick", 2000);
    kt_pause();
    for (long i = 0; i < second; i++) {
        kt_range_push(NULL, "outer");
        for (int j = 0; j < 100; j++) {
            kt_range_push(NULL, "inner");
            kt_range_pop(NULL);
        }
        kt_range_pop(NULL);
    }
}

/* `first` ticks of 10 ms, and then it rests for `second` ms. */
static void ticks(void)
{
    for (long i = 0; i < first; i++)
        range("tick", 10000);
    usleep((useconds_t)second * 1000);
}

/* `first` slow ranges, `second` ms apart, beside a worker. */
static void slow(void)
{
    int running[2];
    if (pipe2(running, O_NONBLOCK) != 0)
        exit(1);
    if (!fork()) {
        close(running[1]);
        while (read(running[0], &(char){0}, 1) != 0)
            range("worker", 2000);
        _exit(0);
    }
    for (long i = 0; i < first; i++) {
        usleep(i ? (useconds_t)second * 1000 : 0);
        range("quick", 0);
        range("ProfilerStep#7", 100000);
    }
    close(running[1]);
    wait(NULL);
}

/* Two slow steps within a second, and `first` marks before, between and after them. */
static void twice(void)
{
    for (int round = 0; round < 3; round++) {
        for (long i = 0; i < first; i++)
            noise();
        if (round < 2)
            range(round ? "step two" : "step one", 60000);
    }
    usleep((useconds_t)second * 1000);
}

/* One slow step, in which `first` processes wait for one that takes `second` ms. */
static void together(void)
{
    int ready[2], go[2];
    if (pipe(ready) != 0 || pipe(go) != 0)
        exit(1);
    for (long i = 0; i < first; i++) {
        if (fork())
            continue;
        close(go[1]);
        kt_range_push(NULL, "step");
        if (write(ready[1], "", 1) != 1 || read(go[0], &(char){0}, 1) != 0)
            _exit(1);
        for (int j = 0; j < 10000; j++)
            noise();
        kt_range_pop(NULL);
        _exit(0);
    }
    for (long i = 0; i < first && read(ready[0], &(char){0}, 1) == 1;)
        i++;
    range("step", (useconds_t)second * 1000);
    close(go[1]);
    while (wait(NULL) > 0)
        continue;
}

/* Dies of the signal `first`, `second` ms after a slow step. */
static void doomed(void)
{
    range("quick", 0);
    range("step", 60000);
    usleep((useconds_t)second * 1000);
    raise((int)first);
}

/* One step of `first` marks. */
static void flood(void)
{
    kt_range_push(NULL, "step");
    for (long i = 0; i < first; i++)
        noise();
    kt_range_pop(NULL);
}

/* The kernel of a slow range is held back for `first` ms after the range has ended. */
static void late(void)
{
    set_up();
    cl_command_queue queue = new_queue(0);
    cl_event gate = MADE(cl.clCreateUserEvent(context, &error));
    kt_range_push(NULL, "step");
    launch(queue, new_kernel("empty", NULL), gate, NULL);
    CHECK(cl.clFlush(queue));
    usleep(SLOW_MICROSECONDS);
    kt_range_pop(NULL);
    usleep((useconds_t)first * 1000);
    CHECK(cl.clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(cl.clFinish(queue));
}

static void *await_queue(void *queue)
{
    cl.clFinish(queue);
    return NULL;
}

/* A thread waits for ever for a kernel, while this one does `second` ranges. */
static void stuck(void)
{
    set_up();
    cl_command_queue queue = new_queue(0);
    launch(queue, new_kernel("empty", NULL), MADE(cl.clCreateUserEvent(context, &error)), NULL);
    pthread_create(&(pthread_t){0}, NULL, await_queue, queue);
    usleep(SLOW_MICROSECONDS);
    work();
    _exit(0);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"steps", steps},     {"mixed", mixed},       {"distinct", distinct},
        {"work", work},       {"workers", workers},   {"children", children},
        {"orphan", orphan},   {"endless", endless},   {"ticks", ticks},
        {"slow", slow},       {"late", late},         {"stuck", stuck},
        {"gentle", gentle},   {"paused", paused},     {"busily", paused_busily},
        {"windows", windows}, {"requests", requests}, {"twice", twice},
        {"flood", flood},     {"together", together}, {"doomed", doomed},
    };
    first = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    second = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++) {
        if (!strcmp(argv[1], scenes[i].name)) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
