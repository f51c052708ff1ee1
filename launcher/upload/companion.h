/*
 * The upload of a run while it is recorded. It has a process of its own, ours or GPUFlight's Java
 * one, so that nothing that befalls it reaches the program or the launcher.
 */
#ifndef LAUNCHER_UPLOAD_COMPANION_H
#define LAUNCHER_UPLOAD_COMPANION_H

#include <sys/types.h>

#include "launcher/upload/backend.h"

/* clang-format off */
#define COMPANION_OPTIONS \
	{ "upload", 0, NULL, NULL, "send the logs to a backend as they are written" }, \
	{ "agent-drain-ms", 0, "MS", NULL, "how long to go on sending after the end (default: 60000)" }, \
	BACKEND_OPTIONS
/* clang-format on */

struct companion {
	bool is_asked_for;
	struct backend backend;
	int64_t drain_ns;
	const char *folder;
	const char *launch_id;
	pid_t pid;   /* 0 when there is none */
	int pipe_fd; /* closing it, as our death would too, tells ours to drain */
};

/* Reads COMPANION_OPTIONS, and has the log rotate often enough. False after a message. */
bool companion_load(struct companion *companion, const struct invocation *invocation,
		    unsigned usual_channels);
/* Call it before any thread is started. @launch_id is NULL for all sessions. False after a message.
 */
bool companion_start(struct companion *companion, const char *folder, const char *launch_id);
/* Waits for the rest to be sent, which SIGINT and SIGTERM cut short. Returns an exit status. */
int companion_finish(struct companion *companion, bool has_sessions);

#endif
