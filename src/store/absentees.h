/* A process that cannot create its stream, say after dropping its privileges, tells its runner
 * through a local socket. The runner notes that in a file that it opened while it could. */
#ifndef KT_STORE_ABSENTEES_H
#define KT_STORE_ABSENTEES_H

#include <limits.h>

#include "base/common.h"

/* One line for each such process. An empty one means nothing. */
#define KT_ABSENTEES_SUFFIX ".absent"
/* An empty file, from a process that could not reach its runner. Its name ends in `-ERRNO`. */
#define KT_UNHEARD_SUFFIX ".unheard"

void kt_absentee_report(const char *trace, const char *job, uint32_t runner_pid,
                        const char *reason);

struct kt_absentees {
    char path[PATH_MAX];
    int socket, file;
};

/* For the runner. Failing to listen is no reason not to run the program, so these cannot fail. */
void kt_absentees_listen(struct kt_absentees *absentees, const char *trace, const char *job);
void kt_absentees_collect(struct kt_absentees *absentees);
void kt_absentees_close(struct kt_absentees *absentees);

#endif
