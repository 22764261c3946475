#include "sources/cpu/threads.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"

int kt_cpu_threads_list(kt_tid_list *tids)
{
    DIR *folder = opendir("/proc/self/task");
    if (!folder)
        return errno;
    int cause = 0;
    for (const struct dirent *entry; !cause && (entry = readdir(folder));) {
        uint32_t tid = (uint32_t)strtoul(entry->d_name, NULL, 10);
        if (!tid || kt_thread_is_own(tid))
            continue;
        uint32_t *item = kt_vector_push(tids);
        if (item)
            *item = tid;
        else
            cause = ENOMEM;
    }
    closedir(folder);
    return cause;
}

void kt_cpu_thread_record(uint32_t tid)
{
    char path[48], name[24];
    snprintf(path, sizeof path, "/proc/self/task/%u/comm", tid);
    size_t length = kt_read_text(path, name, sizeof name);
    length -= length && name[length - 1] == '\n';
    struct kt_thread_record record = {{KT_RECORD_THREAD, KT_THREAD_SEEN, sizeof record, tid},
                                      kt_ticks()};
    kt_emit_with_text(&record.head, name, length);
}
