/*
 * A profiler that does to CUPTI all that torch.profiler does: its own subscriber, buffers, clock
 * and thread ids, a forced flush, and a teardown. It prints what it got.
 */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>

#include <cupti.h>

#include "common/base/clock.h"
#include "common/base/util.h"

#define BUFFER_BYTES (64 * KIB)
#define CLOCK_SLACK_TICKS 3000000

/* clang-format off */
#define FUNCTIONS(X) \
	X(Subscribe) X(EnableCallback) X(ActivityRegisterCallbacks) \
	X(ActivityRegisterTimestampCallback) X(SetThreadIdType) X(ActivityEnable) \
	X(ActivityDisable) X(ActivityFlushAll) X(ActivityGetNextRecord) \
	X(ActivityGetNumDroppedRecords) X(Finalize)
/* clang-format on */

#define MEMBER(name) __typeof__(cupti##name) *(name);
static struct {
	FUNCTIONS(MEMBER)
} api;

static struct {
	atomic_int lent_buffers, kernels, in_own_clock, untimed, others, launch_calls;
	_Atomic uint64_t start_ticks;
	int errors;
} seen;

/* Unlike CUPTI's clock in both origin and rate. */
static uint64_t own_clock(void)
{
	return (uint64_t)clock_mono_ns() * 3;
}

static void count_record(const CUpti_Activity *record)
{
	const CUpti_ActivityKernel9 *kernel = (const CUpti_ActivityKernel9 *)record;

	if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
		seen.others++;
		return;
	}
	seen.kernels++;
	seen.untimed += !kernel->end;
	seen.in_own_clock += kernel->start + CLOCK_SLACK_TICKS >= seen.start_ticks &&
			     kernel->end > kernel->start &&
			     kernel->end <= own_clock() + CLOCK_SLACK_TICKS;
}

static void lend(uint8_t **bytes, size_t *size, size_t *record_count_max)
{
	*bytes = malloc(BUFFER_BYTES);
	*size = BUFFER_BYTES;
	*record_count_max = 0;
	seen.lent_buffers++;
}

static void receive(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size, size_t used)
{
	size_t dropped;

	if (size != BUFFER_BYTES)
		return;
	for (CUpti_Activity *record = NULL;
	     used && api.ActivityGetNextRecord(bytes, used, &record) == CUPTI_SUCCESS;)
		count_record(record);
	api.ActivityGetNumDroppedRecords(context, stream, &dropped);
	free(bytes);
	seen.lent_buffers--;
}

static void on_call(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *call)
{
	if (data == &seen && id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel)
		seen.launch_calls +=
			((const CUpti_CallbackData *)call)->callbackSite == CUPTI_API_ENTER;
	else
		seen.others++;
}

EXPORT void profiler_bind(const char *how)
{
#ifdef LINKED
#define BIND(name) api.name = cupti##name;
#else
	void *library = dlopen(how, RTLD_LAZY | RTLD_LOCAL);
#define BIND(name) api.name = dlsym(library, "cupti" #name);
#endif
	FUNCTIONS(BIND)
}

static void check(CUptiResult result)
{
	seen.errors += result != CUPTI_SUCCESS;
}

EXPORT void profiler_start(const char *unused)
{
	CUpti_SubscriberHandle subscriber = NULL;

	seen.kernels = seen.in_own_clock = seen.launch_calls = 0;
	seen.start_ticks = own_clock();
	check(api.Subscribe(&subscriber, on_call, &seen));
	if (subscriber)
		check(api.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
					 CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
	check(api.SetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM));
	check(api.ActivityRegisterTimestampCallback(own_clock));
	check(api.ActivityRegisterCallbacks(lend, receive));
	check(api.ActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
}

EXPORT void profiler_pause(const char *unused)
{
	check(api.ActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
}

EXPORT void profiler_stop(const char *unused)
{
	profiler_pause(NULL);
	/* Like Kineto, it does not flush unless CUPTI holds one of its buffers. */
	if (seen.lent_buffers)
		check(api.ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
	api.Finalize();
	printf("{\"kernels\":%d,\"in_own_clock\":%d,\"untimed\":%d,\"launch_calls\":%d,\"others\":%"
	       "d,\"errors\":%d}\n",
	       seen.kernels, seen.in_own_clock, seen.untimed, seen.launch_calls, seen.others,
	       seen.errors);
	fflush(stdout);
}
