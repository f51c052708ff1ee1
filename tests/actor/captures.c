#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "inject/include/gputrace.h"
#include "tests/actor/actor.h"
#include "tests/actor/gpu.h"

#define BURST_SIZE 10
#define SERVER_THREADS 4

static gputrace_scope_t scopes[16];
static pthread_t servers[SERVER_THREADS];
static atomic_bool is_served;

static void start_capture(char **arguments)
{
	gputrace_start();
}

static void stop_capture(char **arguments)
{
	gputrace_stop();
}

static void begin_scope(char **arguments)
{
	scopes[number(arguments[0])] = gputrace_scope_begin(arguments[1]);
}

static void end_scope(char **arguments)
{
	gputrace_scope_end(scopes[number(arguments[0])]);
}

static void start_profiler(char **arguments)
{
	gpu_call_profiler(true);
}

static void stop_profiler(char **arguments)
{
	gpu_call_profiler(false);
}

static void launch_burst(bool replays)
{
	GPUTRACE_SCOPE("burst");

	for (int i = 0; i < BURST_SIZE; i++) {
		if (replays)
			gpu_replay_graph(1);
		else
			gpu_launch_tick(1);
	}
}

/* Like a server: bursts of launches, or replays of the last graph, until stdin has a word. */
static void serve(char **arguments)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };

	say("serving");
	while (poll(&input, 1, (int)number(arguments[1])) == 0) {
		launch_burst(strcmp(arguments[0], "graph") == 0);
		gpu_sync();
	}
}

static void *serve_on_own_stream(void *wait_ms)
{
	static atomic_uint stream_count;

	gpu_use_stream(++stream_count);
	while (!is_served) {
		clock_sleep_ns(number(wait_ms) * NS_PER_MS);
		launch_burst(false);
		gpu_sync_stream();
	}
	return NULL;
}

static void begin_serving(char **arguments)
{
	for (size_t i = 0; i < ARRAY_SIZE(servers); i++)
		pthread_create(&servers[i], NULL, serve_on_own_stream, arguments[0]);
}

static void end_serving(char **arguments)
{
	is_served = true;
	for (size_t i = 0; i < ARRAY_SIZE(servers); i++)
		pthread_join(servers[i], NULL);
}

const struct step capture_steps[] = {
	{ "capture", 0, start_capture },
	{ "end-capture", 0, stop_capture },
	{ "scope", 2, begin_scope },
	{ "end-scope", 1, end_scope },
	{ "cuda-profiler-start", 0, start_profiler },
	{ "cuda-profiler-stop", 0, stop_profiler },
	{ "serve", 2, serve },
	{ "begin-serving", 1, begin_serving },
	{ "end-serving", 0, end_serving },
	{ 0 },
};
