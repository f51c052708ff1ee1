/* The user's last run, which commands read when they are given no path. */
#ifndef LAUNCHER_STORE_LAST_RUN_H
#define LAUNCHER_STORE_LAST_RUN_H

#include <limits.h>

#include "common/session/totals.h"

struct last_run {
	char run_id[RUN_ID_SIZE];
	char output[PATH_MAX];
};

bool last_run_load(struct last_run *run);
/* Best effort: a home folder that cannot be written only means that reports need a path. */
void last_run_save(const struct last_run *run);

#endif
