/* The ways to end a process image that run no exit handler, and to start another. */
#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/measure.h"
#include "sources/process/environment.h"

/* A macro, since the memory must be the caller's stack. */
#define RESTORE(environment)                                                                       \
    do {                                                                                           \
        find_next();                                                                               \
        size_t room = kt_environment_room(environment);                                            \
        if (room)                                                                                  \
            (environment) = kt_environment_restore(environment, alloca(room * sizeof(char *)));    \
    } while (0)

typedef int exec_function(const char *, char *const[], char *const[]);
typedef int spawn_function(pid_t *, const char *, const posix_spawn_file_actions_t *,
                           const posix_spawnattr_t *, char *const[], char *const[]);

static struct {
    void (*exit)(int);
    pid_t (*fork)(void);
    int (*daemon)(int, int);
    exec_function *execve, *execvpe;
    int (*fexecve)(int, char *const[], char *const[]);
    int (*system)(const char *);
    FILE *(*popen)(const char *, const char *);
    spawn_function *spawn, *spawnp;
} next;

static void find_next(void)
{
    if (next.spawnp)
        return;
    *(void **)&next.exit = dlsym(RTLD_NEXT, "_exit");
    *(void **)&next.fork = dlsym(RTLD_NEXT, "fork");
    *(void **)&next.daemon = dlsym(RTLD_NEXT, "daemon");
    *(void **)&next.execve = dlsym(RTLD_NEXT, "execve");
    *(void **)&next.execvpe = dlsym(RTLD_NEXT, "execvpe");
    *(void **)&next.fexecve = dlsym(RTLD_NEXT, "fexecve");
    *(void **)&next.system = dlsym(RTLD_NEXT, "system");
    *(void **)&next.popen = dlsym(RTLD_NEXT, "popen");
    *(void **)&next.spawn = dlsym(RTLD_NEXT, "posix_spawn");
    *(void **)&next.spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
}

/* Now, because dlsym is not safe in a signal handler or after a fork. */
__attribute__((constructor)) static void prepare(void)
{
    int saved = errno;
    find_next();
    if (kt_core_is_traced())
        kt_environment_save();
    errno = saved;
}

KT_EXPORT void _exit(int status)
{
    kt_core_note_life(KT_LIFE_EXITED);
    if (next.exit)
        next.exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

KT_EXPORT void _Exit(int status)
{
    _exit(status);
}

/* A fork handler cannot do this: the allocator's own may not have run yet. */
KT_EXPORT pid_t fork(void)
{
    find_next();
    pid_t child = next.fork();
    if (child == 0)
        kt_measure_follow_fork();
    return child;
}

static int exec_failed(int result)
{
    int saved = errno;
    kt_core_note_life(KT_LIFE_GOES_ON);
    errno = saved;
    return result;
}

/* glibc ends the parent past our _exit. As with an exec, it goes on if the fork fails. */
KT_EXPORT int daemon(int nochdir, int noclose)
{
    find_next();
    pid_t parent = getpid();
    kt_core_note_life(KT_LIFE_EXECUTED);
    int result = next.daemon(nochdir, noclose);
    if (getpid() == parent)
        return exec_failed(result);
    kt_measure_follow_fork();
    return result;
}

KT_EXPORT int execve(const char *path, char *const argv[], char *const *envp)
{
    RESTORE(envp);
    kt_core_note_life(KT_LIFE_EXECUTED);
    return exec_failed(next.execve(path, argv, envp));
}

KT_EXPORT int execvpe(const char *file, char *const argv[], char *const *envp)
{
    RESTORE(envp);
    kt_core_note_life(KT_LIFE_EXECUTED);
    return exec_failed(next.execvpe(file, argv, envp));
}

KT_EXPORT int fexecve(int fd, char *const argv[], char *const *envp)
{
    RESTORE(envp);
    kt_core_note_life(KT_LIFE_EXECUTED);
    return exec_failed(next.fexecve(fd, argv, envp));
}

KT_EXPORT int execveat(int fd, const char *path, char *const argv[], char *const *envp, int flags)
{
    RESTORE(envp);
    kt_core_note_life(KT_LIFE_EXECUTED);
    return exec_failed((int)syscall(SYS_execveat, fd, path, argv, envp, flags));
}

KT_EXPORT int execv(const char *path, char *const argv[])
{
    return execve(path, argv, environ);
}

KT_EXPORT int execvp(const char *file, char *const argv[])
{
    return execvpe(file, argv, environ);
}

static int exec_list(exec_function *exec, const char *path, const char *first, va_list rest,
                     bool has_environment)
{
    size_t count = 1;
    va_list again;
    va_copy(again, rest);
    for (const char *word = first; word; word = va_arg(again, const char *))
        count++;
    va_end(again);
    char **argv = alloca(count * sizeof *argv);
    argv[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        argv[i] = va_arg(rest, char *);
    return exec(path, argv, has_environment ? va_arg(rest, char **) : environ);
}

KT_EXPORT int execl(const char *path, const char *arg, ...)
{
    va_list rest;
    va_start(rest, arg);
    int result = exec_list(execve, path, arg, rest, false);
    va_end(rest);
    return result;
}

KT_EXPORT int execlp(const char *file, const char *arg, ...)
{
    va_list rest;
    va_start(rest, arg);
    int result = exec_list(execvpe, file, arg, rest, false);
    va_end(rest);
    return result;
}

KT_EXPORT int execle(const char *path, const char *arg, ...)
{
    va_list rest;
    va_start(rest, arg);
    int result = exec_list(execve, path, arg, rest, true);
    va_end(rest);
    return result;
}

KT_EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                          const posix_spawnattr_t *attributes, char *const argv[],
                          char *const *envp)
{
    RESTORE(envp);
    return next.spawn(pid, path, actions, attributes, argv, envp);
}

KT_EXPORT int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                           const posix_spawnattr_t *attributes, char *const argv[],
                           char *const *envp)
{
    RESTORE(envp);
    return next.spawnp(pid, file, actions, attributes, argv, envp);
}

/* system and popen spawn past the hooks above, with `environ`, which is not ours to change. NULL
 * means that the command goes as it is. */
static char *wrap(const char *command)
{
    find_next();
    char *const *environment = environ;
    size_t room = command ? kt_environment_room(environment) : 0;
    if (!room)
        return NULL;
    int saved = errno;
    char *wrapped = kt_environment_wrap(command, environment, room);
    if (!wrapped)
        kt_loss("streams", KT_UNKNOWN64,
                "a command of system() or popen() went untraced: the program had removed "
                "kerntrace's variables, and there was no room to add them to the command");
    errno = saved;
    return wrapped;
}

KT_EXPORT int system(const char *command)
{
    char *wrapped = wrap(command);
    int status = next.system(wrapped ? wrapped : command);
    int saved = errno;
    free(wrapped);
    errno = saved;
    return status;
}

KT_EXPORT FILE *popen(const char *command, const char *modes)
{
    char *wrapped = wrap(command);
    FILE *stream = next.popen(wrapped ? wrapped : command, modes);
    int saved = errno;
    free(wrapped);
    errno = saved;
    return stream;
}
