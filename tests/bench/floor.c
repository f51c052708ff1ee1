/*
 * The least that any CUPTI tracer costs: an injected client that takes the same kinds of record
 * as gputrace does by default, counts the kernels, and writes nothing.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include <cupti.h>

#include "common/setup/locate.h"

#define BUFFER_BYTES MIB
#define SPARE_MAX 1024

/* clang-format off */
#define FUNCTIONS(X) \
	X(ActivityRegisterCallbacks) X(ActivityEnable) X(ActivityFlushAll) \
	X(ActivityGetNextRecord) X(Subscribe) X(EnableCallback)
/* clang-format on */
#define MEMBER(name) __typeof__(cupti##name) *(name);
static struct {
	FUNCTIONS(MEMBER)
} api;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint8_t *spare[SPARE_MAX];
static size_t spare_count;
static int (*nvtx_hook)(void *get_table);
static atomic_long kernel_count, graph_count;

static void lend(uint8_t **bytes, size_t *size, size_t *record_count_max)
{
	pthread_mutex_lock(&lock);
	*bytes = spare_count ? spare[--spare_count] : malloc(BUFFER_BYTES);
	pthread_mutex_unlock(&lock);
	*size = BUFFER_BYTES;
	*record_count_max = 0;
}

static void receive(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size, size_t used)
{
	long count = 0;

	for (CUpti_Activity *record = NULL;
	     api.ActivityGetNextRecord(bytes, used, &record) == CUPTI_SUCCESS;) {
		count += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL &&
			 ((CUpti_ActivityKernel9 *)record)->end;
		if (record->kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE)
			graph_count++;
	}
	kernel_count += count;
	pthread_mutex_lock(&lock);
	if (spare_count < SPARE_MAX)
		spare[spare_count++] = bytes;
	else
		free(bytes);
	pthread_mutex_unlock(&lock);
}

static void finish(void)
{
	api.ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
	fprintf(stderr, "floor kernels and graphs: %ld %ld\n", kernel_count, graph_count);
}

static void ignore_call(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id,
			const void *call)
{
}

/* For a workload with ranges, where gputrace must hear of each launch too. */
static void listen_to_launches(void)
{
	CUpti_SubscriberHandle subscriber;

	api.Subscribe(&subscriber, ignore_call, NULL);
	api.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
			   CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
}

static bool load(void *unused, const char *path)
{
	void *library = dlopen(path, RTLD_LAZY);

	nvtx_hook = library ? dlsym(library, "InitializeInjectionNvtx2") : NULL;
#define FIND(name) &&(api.name = dlsym(library, "cupti" #name))
	return library FUNCTIONS(FIND);
}

EXPORT int InitializeInjection(void)
{
	static const CUpti_ActivityKind kinds[] = {
		CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
		CUPTI_ACTIVITY_KIND_MEMCPY2,	       CUPTI_ACTIVITY_KIND_MEMSET,
		CUPTI_ACTIVITY_KIND_MEMORY2,
	};

	if (!locate_cupti("", 0, load, NULL))
		abort();
	if (getenv("FLOOR_RANGES"))
		listen_to_launches();
	api.ActivityRegisterCallbacks(lend, receive);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		api.ActivityEnable(kinds[i]);
	if (getenv("FLOOR_RANGES"))
		api.ActivityEnable(CUPTI_ACTIVITY_KIND_MARKER);
	if (getenv("FLOOR_WHOLE_GRAPHS"))
		api.ActivityEnable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
	atexit(finish);
	return 1;
}

EXPORT int InitializeInjectionNvtx2(void *get_table)
{
	return nvtx_hook && nvtx_hook(get_table);
}
