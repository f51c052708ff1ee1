/* Starting another program. */
#ifndef LAUNCHER_BASE_SPAWN_H
#define LAUNCHER_BASE_SPAWN_H

#include <sys/types.h>

/*
 * Runs @arguments, found on PATH, in a child that calls @prepare first. Returns 0, or a negative
 * errno if it could not be started, and then *@pid is 0.
 */
int spawn(pid_t *pid, char **arguments, void (*prepare)(const void *context), const void *context);
/* For a helper process: stdin and stdout are the traced program's. Its output goes to stderr. */
void spawn_leave_stdio(void);

#endif
