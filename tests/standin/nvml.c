/* A stand-in for NVML. It numbers the GPUs the other way round from CUDA, as real ones can. */
#include <stdlib.h>

#include "tests/standin/standin.h"

static const unsigned indices[] = { 1, 0 };

EXPORT int nvmlInit_v2(void)
{
	return getenv("STANDIN_NO_NVML") ? 9 : 0;
}

EXPORT int nvmlDeviceGetHandleByUUID(const char *uuid, const unsigned **gpu)
{
	for (unsigned i = 0; i < ARRAY_SIZE(indices); i++) {
		char known[64];

		snprintf(known, sizeof(known), STANDIN_UUID_FORMAT, i);
		*gpu = &indices[i];
		if (strcmp(uuid, known) == 0)
			return 0;
	}
	return 6;
}

EXPORT int nvmlDeviceGetCount_v2(unsigned *count)
{
	*count = ARRAY_SIZE(indices);
	return 0;
}

EXPORT int nvmlDeviceGetHandleByIndex_v2(unsigned index, const unsigned **gpu)
{
	*gpu = &indices[indices[index]];
	return 0;
}

EXPORT int nvmlDeviceGetUUID(const unsigned *gpu, char *uuid, unsigned size)
{
	snprintf(uuid, size, STANDIN_UUID_FORMAT, (unsigned)(gpu - indices));
	return 0;
}

EXPORT int nvmlDeviceGetName(const unsigned *gpu, char *name, unsigned size)
{
	string_copy(name, size, "Stand-in GPU");
	return 0;
}

EXPORT int nvmlDeviceGetIndex(const unsigned *gpu, unsigned *index)
{
	*index = *gpu;
	return 0;
}

EXPORT int nvmlDeviceGetPowerUsage(const unsigned *gpu, unsigned *milliwatts)
{
	*milliwatts = 100000 + *gpu;
	return 0;
}

EXPORT int nvmlDeviceGetMemoryInfo(const unsigned *gpu, unsigned long long total_free_used[3])
{
	memcpy(total_free_used, (unsigned long long[]){ 80 * GIB, 79 * GIB, GIB },
	       3 * sizeof(*total_free_used));
	return 0;
}

EXPORT int nvmlDeviceGetClockInfo(const unsigned *gpu, int clock, unsigned *mhz)
{
	*mhz = 1000 + (unsigned)clock;
	return 0;
}

EXPORT int nvmlDeviceGetCurrentClocksThrottleReasons(const unsigned *gpu,
						     unsigned long long *reasons)
{
	*reasons = 0x04;
	return 0;
}

EXPORT int nvmlDeviceGetFanSpeed(const unsigned *gpu, unsigned *percent)
{
	*percent = 77;
	return 3;
}
