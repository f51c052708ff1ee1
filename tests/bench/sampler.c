/*
 * A wall-clock profiler to preload, for machines without perf. Every millisecond it interrupts the
 * program's own threads, and counts in which library each is, and whether it waits in libc there.
 * The counts go to stderr as the program exits.
 */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/table.h"

#define SAMPLES_MAX 200000
#define FRAMES_MAX 48
#define HANDLER_FRAMES 2
#define PROGRAM_NAME "bench_workloads"

static struct sample {
	void *frames[FRAMES_MAX];
	int count;
	bool of_main_thread;
} * samples;
static atomic_size_t sample_count;
static atomic_bool stopped;

static void take_sample(int signal_number)
{
	size_t index = sample_count++;
	int saved_errno = errno;

	if (index < SAMPLES_MAX) {
		samples[index].count = backtrace(samples[index].frames, FRAMES_MAX);
		samples[index].of_main_thread = gettid() == getpid();
	}
	errno = saved_errno;
}

static void *interrupt_threads(void *unused)
{
	DIR *tasks = opendir("/proc/self/task");

	if (!tasks)
		return NULL;
	for (; !stopped; rewinddir(tasks), clock_sleep_ns(NS_PER_MS)) {
		for (const struct dirent *task; (task = readdir(tasks));) {
			pid_t thread = (pid_t)strtol(task->d_name, NULL, 10);

			if (thread && thread != gettid())
				tgkill(getpid(), thread, SIGPROF);
		}
	}
	closedir(tasks);
	return NULL;
}

/* dladdr() walks a library's symbols, which for PyTorch's takes a millisecond. */
static const char *library_of(const void *address)
{
	static struct table by_page = { .value_size = sizeof(const char *) };
	uintptr_t page = (uintptr_t)address / (4 * KIB);
	const char **name = table_insert(&by_page, &page, sizeof(page), NULL);
	Dl_info info;

	if (!*name)
		*name = dladdr(address, &info) ? path_base(info.dli_fname) : "unknown";
	return *name;
}

static bool is_system_library(const char *name)
{
	return string_starts(name, "libc.") || string_starts(name, "libstdc++") ||
	       string_starts(name, "linux-vdso") || string_starts(name, "ld-linux");
}

/* False for a sample of some tool's thread, or of the program outside any library. */
static bool describe(struct text *out, const struct sample *sample)
{
	bool in_program = sample->of_main_thread;

	for (int i = HANDLER_FRAMES; i < sample->count; i++) {
		const char *library = library_of(sample->frames[i]);

		in_program |= strcmp(library, PROGRAM_NAME) == 0;
		if (out->length || is_system_library(library))
			continue;
		text_printf(out, "%s%s", library, i > HANDLER_FRAMES ? ", in libc" : "");
	}
	return in_program && out->length;
}

__attribute__((destructor)) static void print_counts(void)
{
	struct table counts = { .value_size = sizeof(size_t) };
	size_t taken = atomic_exchange(&sample_count, SAMPLES_MAX);
	struct text place = { 0 };

	for (size_t i = 0; i < MIN(taken, (size_t)SAMPLES_MAX); i++) {
		text_clear(&place);
		if (describe(&place, &samples[i]))
			++*(size_t *)table_insert(&counts, place.data, place.length, NULL);
	}
	for (size_t i = 0; i < counts.count; i++) {
		const size_t *count = table_at(&counts, i);

		fprintf(stderr, "samples %zu %s\n", *count,
			(const char *)table_key(&counts, count));
	}
}

/* The workload calls this once it is warm. */
EXPORT void bench_sampler_start(void)
{
	pthread_t thread;

	/* The first call loads libgcc, which a handler must not. */
	backtrace(&(void *){ NULL }, 1);
	samples = calloc(SAMPLES_MAX, sizeof(*samples));
	sigaction(SIGPROF, &(struct sigaction){ .sa_handler = take_sample, .sa_flags = SA_RESTART },
		  NULL);
	pthread_create(&thread, NULL, interrupt_threads, NULL);
}

EXPORT void bench_sampler_stop(void)
{
	stopped = true;
}
