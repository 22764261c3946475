/* Keeps a child traced when its parent gives it an environment of its own making. */
#ifndef KT_SOURCES_PROCESS_ENVIRONMENT_H
#define KT_SOURCES_PROCESS_ENVIRONMENT_H

#include "base/common.h"

/* Remembers our variables, as the process got them. */
void kt_environment_save(void);

/* The room that kt_environment_restore needs, in pointers; 0 when nothing is missing. */
size_t kt_environment_room(char *const *environment);

/* Builds, in `room`, the environment with our variables added. Allocates nothing, since the caller
 * may be a child of vfork. */
char *const *kt_environment_restore(char *const *environment, char **room);

/* A shell command, for the caller to free, that adds our variables and then does what `command`
 * does. NULL when it would be too long, or there is no memory. */
char *kt_environment_wrap(const char *command, char *const *environment, size_t room);

#endif
