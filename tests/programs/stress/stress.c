/* Usage: stress SEED SCENE NUMBER...
 * Workers make numbered steps, and confirm each in the ledger once its markers have returned. A
 * step is a range, with its number inside as a value that is named after the worker. */
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

#include <kerntrace/annotate.h>

#include "ledger.h"

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "stress.c:%d: not so: %s\n", __LINE__, #condition);                    \
            _exit(99);                                                                             \
        }                                                                                          \
    } while (0)

enum {
    MARKERS = 4,
    MOST_CHILDREN = 4,
    MOST_THREADS = 300, /* more than the pool has chunks */
    RANGE_NAMES = 50,
};

static struct ledger *ledger;
static char *self;
static unsigned seed;
static long longest_burst = 20;
static pthread_t markers[MARKERS];
static atomic_bool markers_end;

static long draw(unsigned *state, long bound)
{
    return rand_r(state) % bound;
}

static void make_steps(long worker, long count)
{
    char name[32], range[32];
    snprintf(name, sizeof name, "%ld", worker);
    for (int64_t step = ledger->steps[worker]; count--; step++) {
        snprintf(range, sizeof range, "step %d", (int)(step % RANGE_NAMES));
        kt_range_push(NULL, range);
        kt_value_int(NULL, name, step);
        kt_range_pop(NULL);
        atomic_store_explicit(&ledger->steps[worker], step + 1, memory_order_release);
    }
}

static void note_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    kt_value_int(NULL, "monotonic", now.tv_sec * 1000000000 + now.tv_nsec);
}

static void *keep_marking(void *argument)
{
    long worker = (long)argument;
    unsigned state = seed + (unsigned)worker;
    do {
        make_steps(worker, 1 + draw(&state, longest_burst));
        note_time();
        usleep((useconds_t)draw(&state, 2000));
    } while (!markers_end && !ledger->must_stop);
    return NULL;
}

static void start_markers(void)
{
    for (long i = 0; i < MARKERS; i++)
        REQUIRE(!pthread_create(&markers[i], NULL, keep_marking, (void *)i));
}

static void join_markers(void)
{
    for (long i = 0; i < MARKERS; i++)
        REQUIRE(!pthread_join(markers[i], NULL));
}

/* Until the ledger says to stop, in bursts of at most this many steps. */
static void do_mark(const long *numbers)
{
    longest_burst = numbers[0];
    start_markers();
    join_markers();
}

static void interrupt(int number)
{
    markers_end = true;
}

/* As a training script does: it tidies up after one Ctrl-C, and dies of the second. */
static void do_tidy(const long *numbers)
{
    struct sigaction once = {.sa_handler = interrupt, .sa_flags = SA_RESETHAND};
    REQUIRE(!sigaction(SIGINT, &once, NULL));
    do_mark(numbers);
    dprintf(STDOUT_FILENO, "tidying\n");
    while (!ledger->must_stop) {
        make_steps(MARKERS, 1);
        usleep(100);
    }
}

/* What a child executes. */
static void do_steps(const long *numbers)
{
    make_steps(numbers[0], numbers[1]);
}

static void be_child(long worker, unsigned state)
{
    long steps = draw(&state, 4) ? draw(&state, draw(&state, 20) ? 20 : 3000) : 0;
    make_steps(worker, steps);
    for (int i = 0; steps && i < 3; i++)
        note_time();
    long ending = draw(&state, 3);
    if (ending == 0)
        exit(0);
    if (ending == 1)
        _exit(0);
    char number[32];
    snprintf(number, sizeof number, "%ld", worker);
    REQUIRE(!execl(self, self, "0", "steps", number, "5", NULL));
}

static void reap(void)
{
    int status;
    REQUIRE(wait(&status) > 0);
    REQUIRE(status == 0);
}

/* Unlike glibc, GCC's sanitizers let a child inherit the locks of their allocator and of
 * pthread_once, which threads hold mostly while they start. */
static void let_sanitizer_settle(void)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    for (long i = 0; i < MARKERS; i++)
        while (!ledger->steps[i])
            usleep(1000);
    usleep(500000);
#endif
}

/* So many children, which end by exit, _exit or exec. */
static void do_fork(const long *numbers)
{
    unsigned state = seed;
    long alive = 0;
    start_markers();
    let_sanitizer_settle();
    for (long i = 0; i < numbers[0]; i++) {
        unsigned own = (unsigned)rand_r(&state);
        bool in_range = draw(&state, 2);
        if (in_range)
            kt_range_push(NULL, "forking");
        pid_t child = fork();
        REQUIRE(child >= 0);
        if (in_range)
            kt_range_pop(NULL);
        if (!child)
            be_child(MARKERS + i, own);
        for (alive++; alive > draw(&state, MOST_CHILDREN); alive--)
            reap();
    }
    while (alive--)
        reap();
    markers_end = true;
    join_markers();
}

static pthread_barrier_t all_started;
static pthread_key_t farewell;

static void step_at_the_end(void *worker)
{
    make_steps((long)worker - 1, 1);
}

static void *live_briefly(void *argument)
{
    long worker = (long)argument;
    unsigned state = seed + (unsigned)worker;
    make_steps(worker, 1 + draw(&state, 3));
    pthread_barrier_wait(&all_started);
    if (draw(&state, 2))
        make_steps(worker, 1);
    if (!draw(&state, 4))
        REQUIRE(!pthread_setspecific(farewell, (void *)(worker + 1)));
    return NULL;
}

/* So many threads, in crowds that are alive together. Some also step in a destructor. */
static void do_threads(const long *numbers)
{
    unsigned state = seed;
    pthread_t crowd[MOST_THREADS];
    pthread_attr_t small;
    REQUIRE(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 256 << 10));
    REQUIRE(!pthread_key_create(&farewell, step_at_the_end));
    for (long first = 0, size; first < numbers[0]; first += size) {
        size = 1 + draw(&state, draw(&state, 100) ? 16 : MOST_THREADS);
        size = size < numbers[0] - first ? size : numbers[0] - first;
        REQUIRE(!pthread_barrier_init(&all_started, NULL, (unsigned)size));
        for (long i = 0; i < size; i++)
            REQUIRE(!pthread_create(&crowd[i], &small, live_briefly, (void *)(first + i)));
        for (long i = 0; i < size; i++)
            REQUIRE(!pthread_join(crowd[i], NULL));
        pthread_barrier_destroy(&all_started);
    }
}

static const struct {
    const char *name;
    int numbers;
    void (*run)(const long *numbers);
} scenes[] = {
    {"mark", 1, do_mark}, {"tidy", 1, do_tidy},       {"steps", 2, do_steps},
    {"fork", 1, do_fork}, {"threads", 1, do_threads},
};

int main(int argc, char **argv)
{
    REQUIRE(argc >= 4 && argc <= 5);
    self = argv[0];
    seed = (unsigned)strtoul(argv[1], NULL, 10);
    ledger = ledger_map();
    long numbers[] = {strtol(argv[3], NULL, 10), strtol(argv[argc - 1], NULL, 10)};
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++) {
        if (!strcmp(argv[2], scenes[i].name) && argc == 3 + scenes[i].numbers) {
            scenes[i].run(numbers);
            return 0;
        }
    }
    REQUIRE(!"a known scene");
}
