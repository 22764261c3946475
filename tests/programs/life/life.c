/* An OpenCL program that lives and dies as its arguments say: each names a function below. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <kerntrace/annotate.h>

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "life.c:%d: not so: %s\n", __LINE__, #condition);                      \
            exit(99);                                                                              \
        }                                                                                          \
    } while (0)

enum {
    OWN_FILES = 32
};

static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem counter;
static int launched;
static char **rest; /* the arguments not yet used */
static char *self;

static long next_number(void)
{
    REQUIRE(*rest);
    return strtol(*rest++, NULL, 10);
}

static void set_up(void)
{
    const char *source = "kernel void count(global int *n) { ++*n; }";
    cl_platform_id platform;
    cl_device_id device;
    REQUIRE(!clGetPlatformIDs(1, &platform, NULL));
    REQUIRE(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    REQUIRE(!clBuildProgram(program, 1, &device, "", NULL, NULL));
    kernel = clCreateKernel(program, "count", NULL);
    counter = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof launched, &launched, NULL);
    REQUIRE(!clSetKernelArg(kernel, 0, sizeof counter, &counter));
}

static void launch(void)
{
    REQUIRE(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL));
    launched++;
}

/* Python calls this too. */
void life_kernels(long count)
{
    if (!context)
        set_up();
    for (long i = 1; i <= count; i++) {
        launch();
        if (i % 1000 == 0 || i == count)
            REQUIRE(!clFinish(queue));
    }
    int counted = 0;
    REQUIRE(!clEnqueueReadBuffer(queue, counter, 1, 0, sizeof counted, &counted, 0, NULL, NULL));
    REQUIRE(counted == launched);
}

static void do_kernels(void)
{
    life_kernels(next_number());
}

static void do_marks(void)
{
    for (long count = next_number(); count; count--)
        kt_mark(NULL, "mark");
}

static void do_range(void)
{
    kt_range_push(kt_domain_create("life"), "phase");
    do_kernels();
    kt_range_pop(kt_domain_create("life"));
}

static void wait_for(pid_t child)
{
    int status;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

/* The child does the remaining steps, and then the parent does. */
static void do_fork(void)
{
    pid_t child = fork();
    if (child)
        wait_for(child);
}

static void do_daemon(void)
{
    REQUIRE(!daemon(1, 1));
}

static char **remaining_command(void)
{
    rest[-1] = self;
    return rest - 1;
}

static void do_exec(void)
{
    REQUIRE(!execv(self, remaining_command()));
}

static void do_failed_exec(void)
{
    REQUIRE(execl("/no/such/program", "program", NULL) == -1 && errno == ENOENT);
}

/* After this and the next, too, the parent does the remaining steps as well. */
static void do_spawn(void)
{
    pid_t child;
    REQUIRE(!posix_spawn(&child, self, NULL, NULL, remaining_command(), environ));
    wait_for(child);
}

static void do_vfork(void)
{
    char **command = remaining_command();
    pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (!child) {
        execv(self, command);
        _exit(98);
    }
    wait_for(child);
}

static void do_vfork_exit(void)
{
    pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (!child)
        _exit(0);
    wait_for(child);
}

static void do_exit_at_once(void)
{
    _exit(0);
}

static void do_quick_exit(void)
{
    quick_exit(0);
}

static void do_crash(void)
{
    signal(SIGSEGV, SIG_DFL);
    raise(SIGSEGV);
}

static void do_kill_group(void)
{
    kill(0, SIGKILL);
}

static void do_sleep(void)
{
    usleep((useconds_t)next_number() * 1000);
}

/* Says so, and waits for a line or the end of its input. */
static void do_ready(void)
{
    dprintf(STDOUT_FILENO, "ready %d\n", getpid());
    for (int letter = 0; letter != '\n' && letter != EOF;)
        letter = getchar();
}

static void do_hang(void)
{
    cl_event never = clCreateUserEvent(context, NULL);
    dprintf(STDOUT_FILENO, "ready %d\n", getpid());
    clWaitForEvents(1, &never);
}

/* As a daemon does. The numbers are then reused for files, which must stay empty and open. */
static void do_close_all(void)
{
    for (int fd = 3, most = (int)sysconf(_SC_OPEN_MAX); fd < most && fd < 70000; fd++)
        close(fd);
    int files[OWN_FILES];
    for (int i = 0; i < OWN_FILES; i++)
        REQUIRE((files[i] = open("own", O_CREAT | O_RDWR, 0600)) >= 0);
    do_kernels();
    usleep(700 * 1000);
    for (int i = 0; i < OWN_FILES; i++)
        REQUIRE(lseek(files[i], 0, SEEK_END) == 0);
}

static void *finish_after_main(void *unused)
{
    usleep(100 * 1000);
    kt_mark(NULL, "after main");
    return NULL;
}

static void do_pthread_exit(void)
{
    pthread_t thread;
    REQUIRE(!pthread_create(&thread, NULL, finish_after_main, NULL));
    pthread_exit(NULL);
}

/* As the first step, it also covers the library's start. PoCL's own set-up changes errno. */
static void do_errno(void)
{
    REQUIRE(errno == 0);
    errno = EDOM;
    for (int i = 0; i < 20000; i++)
        kt_mark(NULL, "mark");
    REQUIRE(errno == EDOM);
    life_kernels(1);
    errno = EDOM;
    launch();
    REQUIRE(!clFinish(queue) && errno == EDOM);
}

static void do_limit_files(void)
{
    rlim_t bytes = (rlim_t)next_number();
    REQUIRE(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, bytes}));
}

static void do_use_up_descriptors(void)
{
    REQUIRE(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3}));
}

/* No stack of this size can be mapped. */
static void do_forbid_threads(void)
{
    pthread_attr_t attributes;
    REQUIRE(!pthread_attr_init(&attributes));
    REQUIRE(!pthread_attr_setstacksize(&attributes, (size_t)1 << 60));
    REQUIRE(!pthread_setattr_default_np(&attributes));
    pthread_attr_destroy(&attributes);
}

/* Prints one of the files of /proc/self. */
static void do_show(void)
{
    char path[64], piece[4096];
    snprintf(path, sizeof path, "/proc/self/%s", *rest++);
    int fd = open(path, O_RDONLY);
    for (ssize_t count; (count = read(fd, piece, sizeof piece)) > 0;)
        REQUIRE(write(STDOUT_FILENO, piece, (size_t)count) == count);
    close(fd);
}

static const struct {
    const char *name;
    void (*run)(void);
} steps[] = {
    {"kernels", do_kernels},
    {"marks", do_marks},
    {"range", do_range},
    {"fork", do_fork},
    {"daemon", do_daemon},
    {"exec", do_exec},
    {"failed-exec", do_failed_exec},
    {"spawn", do_spawn},
    {"vfork", do_vfork},
    {"vfork-exit", do_vfork_exit},
    {"_exit", do_exit_at_once},
    {"quick_exit", do_quick_exit},
    {"crash", do_crash},
    {"kill-group", do_kill_group},
    {"sleep", do_sleep},
    {"ready", do_ready},
    {"hang", do_hang},
    {"close-all", do_close_all},
    {"pthread_exit", do_pthread_exit},
    {"errno", do_errno},
    {"limit-files", do_limit_files},
    {"use-up-descriptors", do_use_up_descriptors},
    {"forbid-threads", do_forbid_threads},
    {"show", do_show},
    {NULL, NULL},
};

int main(int argc, char **argv)
{
    self = argv[0];
    for (rest = argv + 1; *rest;) {
        size_t i = 0;
        while (steps[i].name && strcmp(steps[i].name, *rest) != 0)
            i++;
        REQUIRE(steps[i].name);
        rest++;
        steps[i].run();
    }
    return 0;
}
