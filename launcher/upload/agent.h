/* GPUFlight's Java uploader, started as GPUFlight starts it. */
#ifndef LAUNCHER_UPLOAD_AGENT_H
#define LAUNCHER_UPLOAD_AGENT_H

#include <sys/types.h>

#include "launcher/upload/backend.h"

/* @is_live: it is to take only sessions that begin after it does. False after a message. */
bool agent_start(const struct backend *backend, const char *folder, bool is_live, pid_t *pid);
/* It ends with status 0 whatever happened, so this looks at its marks, and names each failure. */
bool agent_succeeded(const char *folder, const char *launch_id);

#endif
