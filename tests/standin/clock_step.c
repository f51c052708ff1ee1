/* Preloaded, it sets the time of day on by STANDIN_STEP_S once a file called "stepped" exists. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "common/base/util.h"

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
EXPORT int clock_gettime(clockid_t clock, struct timespec *time)
{
	const char *step = getenv("STANDIN_STEP_S");
	int result = (int)syscall(SYS_clock_gettime, clock, time);

	if (clock == CLOCK_REALTIME && step && access("stepped", F_OK) == 0)
		time->tv_sec += strtol(step, NULL, 10);
	return result;
}
