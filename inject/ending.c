/*
 * The thread that ends the process may hold any lock, and may be in a signal handler. So it only
 * wakes our threads and waits for them, with deadlines.
 */
#include "inject/ending.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "inject/cupti/tracing.h"
#include "inject/host/journal.h"
#include "inject/preload/link.h"
#include "inject/telemetry/sampler.h"
#include "inject/writer/writer.h"

/* Whoever sends a signal wants the process gone, and a SIGKILL often follows. */
#define SIGNAL_WAIT_MAX_NS (500 * NS_PER_MS)
#define TURN_POLL_NS NS_PER_MS
#define DEATH_WAIT_NS NS_PER_S

enum stage {
	STAGE_RECORDING,
	STAGE_BUSY, /* some thread is in conclude(), whose waits are all bounded */
	STAGE_FINISHED,
	STAGE_DYING, /* finished, and a thread is about to die of its signal */
};

static const struct way {
	enum writer_ending ending;
	bool certain;
} ways[] = {
	[PRELOAD_EXIT] = { WRITER_EXIT, true },
	[PRELOAD_SIGNAL] = { WRITER_SIGNAL, true },
	[PRELOAD_LIKELY_SIGNAL] = { WRITER_SIGNAL, false },
	[PRELOAD_EXEC] = { WRITER_EXEC, false },
	[PRELOAD_EXEC_FAILED] = { WRITER_RUNNING, false },
};

static _Atomic enum stage stage;
static pid_t traced_pid;
static int64_t exit_wait_ns;

/* False if the session is finished already. */
static bool take_turn(void)
{
	for (;;) {
		enum stage seen = STAGE_RECORDING;

		if (atomic_compare_exchange_strong(&stage, &seen, STAGE_BUSY))
			return true;
		/* Untraced, the signal would have killed this thread before it got here. */
		if (seen == STAGE_DYING)
			clock_sleep_ns(DEATH_WAIT_NS);
		if (seen != STAGE_BUSY)
			return false;
		clock_sleep_ns(TURN_POLL_NS);
	}
}

static enum stage conclude(const struct way *way, int code)
{
	bool by_signal = way->ending == WRITER_SIGNAL;
	bool flushed;

	/* First, so that the ending is on disk even if nothing more gets there. */
	writer_announce(way->ending, code);
	if (way->ending == WRITER_RUNNING)
		return STAGE_RECORDING;
	if (way->certain)
		sampler_stop();
	flushed = tracing_drain(by_signal ? MIN(exit_wait_ns, SIGNAL_WAIT_MAX_NS) : exit_wait_ns,
				way->certain);
	if (way->certain)
		journal_close();
	writer_announce(way->ending, code);
	writer_run(way->certain ? WRITER_FINISH : WRITER_CHECKPOINT, flushed);
	if (!way->certain)
		return STAGE_RECORDING;
	return by_signal ? STAGE_DYING : STAGE_FINISHED;
}

static void on_ending(enum preload_ending ending, int code)
{
	int saved_errno = errno;
	sigset_t all, saved;

	/* A forked child has our memory but not our threads, and the session is not its own. */
	if (getpid() != traced_pid)
		return;
	/* A handler that ran on this thread now would wait for a turn that never ends. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	if (take_turn())
		stage = conclude(&ways[ending], code);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	errno = saved_errno;
}

static void on_normal_exit(int status, void *unused)
{
	on_ending(PRELOAD_EXIT, status);
	if (getpid() == traced_pid)
		sampler_await_stop();
}

void ending_arm(const struct settings *settings)
{
	const struct preload_link *link = preload_find_link();

	traced_pid = getpid();
	exit_wait_ns = (int64_t)settings->exit_wait_ms * NS_PER_MS;
	/* Registered after CUPTI's and the driver's handlers, so it runs while they still work. */
	on_exit(on_normal_exit, NULL);
	if (link)
		link->arm(on_ending);
}
