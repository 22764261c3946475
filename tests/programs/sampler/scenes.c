/* Programs that use a known CPU time in known functions. Usage: sampler_scenes SCENE [ARGS] */
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <kerntrace/annotate.h>

#include "burn.h"

static __attribute__((noinline)) void *seen(void *unused)
{
    SPIN(100);
    return NULL;
}

static __attribute__((noinline)) void unseen(void)
{
    SPIN(101);
}

/* It stays, since a name is read after the samples. */
static void *named(void *done)
{
    pthread_setname_np(pthread_self(), "spinner");
    SPIN(20);
    sem_post(done);
    for (;;)
        pause();
    return NULL;
}

static int threads(char **arguments)
{
    pthread_t all[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&all[i], NULL, seen, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(all[i], NULL);
    static sem_t done;
    sem_init(&done, 0, 0);
    pthread_create(all, NULL, named, &done);
    return sem_wait(&done);
}

static void *work_in_range(void *unused)
{
    kt_range_push(NULL, "work");
    for (int i = 0; i < 3; i++)
        seen(NULL);
    kt_range_pop(NULL);
    return NULL;
}

static int worker(char **arguments)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, work_in_range, NULL) || pthread_join(thread, NULL);
}

static int forks(char **arguments)
{
    seen(NULL);
    if (fork() == 0) {
        seen(NULL);
        _exit(0);
    }
    return wait(NULL) < 0;
}

static int pauses(char **arguments)
{
    kt_pause();
    unseen();
    kt_resume();
    seen(NULL);
    kt_detach();
    unseen();
    return 0;
}

static int closes(char **arguments)
{
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    seen(NULL);
    return 0;
}

/* Prints how many blocks malloc mapped, which freeing a larger one would have made 0. */
static int allocates(char **arguments)
{
    for (long until = thread_milliseconds() + 30; thread_milliseconds() < until;)
        for (int turn = 0; turn < 10000; turn++)
            rand();
    usleep(200 * 1000);
    size_t before = mallinfo2().hblks;
    void *volatile block = malloc(1 << 20);
    printf("%zu\n", mallinfo2().hblks - before);
    free(block);
    return 0;
}

/* Each argument is a library and then its function. They usually land at one address. */
static int plugins(char **arguments)
{
    for (; arguments[0]; arguments += 2) {
        void *library = dlopen(arguments[0], RTLD_NOW);
        void (*burn)(void) = NULL;
        *(void **)&burn = library ? dlsym(library, arguments[1]) : NULL;
        if (!burn)
            return 1;
        burn();
        dlclose(library);
    }
    return 0;
}

/* Runs a command as a container would, which refuses perf_event_open. */
static int confined(char **arguments)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof rules / sizeof *rules, rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0)
        execv(arguments[0], arguments);
    perror("confined");
    return 1;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(char **arguments);
    } scenes[] = {{"threads", threads},     {"forks", forks},     {"pauses", pauses},
                  {"closes", closes},       {"plugins", plugins}, {"confined", confined},
                  {"allocates", allocates}, {"worker", worker}};
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (!strcmp(argv[1], scenes[i].name))
            return scenes[i].run(argv + 2);
    return 2;
}
