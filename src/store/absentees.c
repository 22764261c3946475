#include "store/absentees.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"
#include "store/folder.h"
#include "store/identity.h"

/* An abstract name, which needs no folder. */
static struct sockaddr_un address_of(const char *job, uint32_t runner_pid)
{
    struct sockaddr_un address = {AF_UNIX};
    char tag[KT_JOB_TAG_BYTES];
    kt_job_tag(job, tag);
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "kerntrace-%s-%" PRIu32, tag,
             runner_pid);
    return address;
}

static int open_socket(void)
{
    return socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

/* mknod needs no descriptor. */
static void leave_sign(const char *trace, const char *job, int error)
{
    char host[256] = "", prefix[KT_STREAM_PREFIX_BYTES], path[PATH_MAX];
    gethostname(host, sizeof host - 1);
    kt_stream_prefix(&(struct kt_stream_identity){.host = host, .job = job}, prefix);
    snprintf(path, sizeof path, "%s/%s%d-%d" KT_UNHEARD_SUFFIX, trace, prefix, getpid(), error);
    mknod(path, S_IFREG | 0666, 0);
}

void kt_absentee_report(const char *trace, const char *job, uint32_t runner_pid, const char *reason)
{
    struct sockaddr_un address = address_of(job, runner_pid);
    int fd = open_socket();
    if (fd < 0 || sendto(fd, reason, strlen(reason), MSG_NOSIGNAL, (struct sockaddr *)&address,
                         sizeof address) < 0)
        leave_sign(trace, job, errno);
    if (fd >= 0)
        close(fd);
}

void kt_absentees_listen(struct kt_absentees *absentees, const char *trace, const char *job)
{
    struct kt_identity_text text;
    struct kt_stream_identity runner = kt_identify_self(&text);
    runner.job = job;
    char prefix[KT_STREAM_PREFIX_BYTES];
    kt_stream_prefix(&runner, prefix);
    snprintf(absentees->path, sizeof absentees->path, "%s/%s%" PRIu32 KT_ABSENTEES_SUFFIX, trace,
             prefix, runner.pid);
    absentees->file = open(absentees->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    absentees->socket = open_socket();
    struct sockaddr_un address = address_of(job, runner.pid);
    if (absentees->socket >= 0 &&
        bind(absentees->socket, (struct sockaddr *)&address, sizeof address) != 0) {
        close(absentees->socket);
        absentees->socket = -1;
    }
}

void kt_absentees_collect(struct kt_absentees *absentees)
{
    if (absentees->socket < 0 || absentees->file < 0)
        return;
    char line[512];
    for (ssize_t size; (size = recv(absentees->socket, line, sizeof line - 1, 0)) > 0;) {
        line[size++] = '\n';
        off_t end = lseek(absentees->file, 0, SEEK_END);
        /* On a full disk, a hole still shows that something is missing. */
        if (!kt_write_at(absentees->file, line, (size_t)size, (uint64_t)end) &&
            ftruncate(absentees->file, end + 1) != 0)
            return;
    }
}

void kt_absentees_close(struct kt_absentees *absentees)
{
    kt_absentees_collect(absentees);
    if (absentees->socket >= 0)
        close(absentees->socket);
    if (absentees->file < 0)
        return;
    if (lseek(absentees->file, 0, SEEK_END) == 0)
        unlink(absentees->path);
    close(absentees->file);
}
