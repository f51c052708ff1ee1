/*
 * A signal that would kill the process first finishes the session.
 *
 * Our handler stands in only for the default action, and the program is told that the default is
 * still there. A handler of the program's own is left to the kernel to call, exactly as untraced;
 * when it restores the default and raises the signal again, as Python's and a JVM's do, ours is
 * back in place by then. Two kinds do need a wrapper, because the default returns behind libc's
 * back: one-shot handlers, and a handler of SIGABRT, after which abort() goes on to kill.
 */
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "inject/preload/shim.h"

/* sigset() is deprecated, but old programs call it. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

enum threat {
	THREAT_NONE,
	THREAT_SENT, /* the kernel ignores its default for the first process of a container */
	THREAT_FAULT,
};

static const enum threat threats[NSIG] = {
	[SIGHUP] = THREAT_SENT,	 [SIGINT] = THREAT_SENT,   [SIGQUIT] = THREAT_SENT,
	[SIGTERM] = THREAT_SENT, [SIGPIPE] = THREAT_SENT,  [SIGALRM] = THREAT_SENT,
	[SIGUSR1] = THREAT_SENT, [SIGUSR2] = THREAT_SENT,  [SIGXCPU] = THREAT_SENT,
	[SIGXFSZ] = THREAT_SENT, [SIGABRT] = THREAT_FAULT, [SIGSEGV] = THREAT_FAULT,
	[SIGBUS] = THREAT_FAULT, [SIGILL] = THREAT_FAULT,  [SIGFPE] = THREAT_FAULT,
	[SIGSYS] = THREAT_FAULT, [SIGTRAP] = THREAT_FAULT,
};

/* The action that the program set, for each signal that has a handler of ours in its place. */
static struct sigaction hidden[NSIG];

static void watch(int signal_number);

static void on_fatal_signal(int signal_number, siginfo_t *info, void *context)
{
	const struct sigaction default_action = { .sa_handler = SIG_DFL };

	shim_report(PRELOAD_SIGNAL, signal_number);
	NEXT(sigaction)(signal_number, &default_action, NULL);
	/* ppoll() and its kin unblock a signal only while they wait. */
	sigdelset(&((ucontext_t *)context)->uc_sigmask, signal_number);
	/* It is delivered as we return, so a core dump shows the original fault and registers. */
	if (syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), signal_number, info) != 0)
		raise(signal_number);
}

static void on_handled_signal(int signal_number, siginfo_t *info, void *context)
{
	const struct sigaction own = hidden[signal_number];

	watch(signal_number);
	if (own.sa_flags & SA_SIGINFO)
		own.sa_sigaction(signal_number, info, context);
	else if (own.sa_handler != SIG_DFL)
		own.sa_handler(signal_number);
	if (signal_number == SIGABRT && info->si_code == SI_TKILL && info->si_pid == getpid())
		shim_report(PRELOAD_LIKELY_SIGNAL, signal_number);
}

static bool is_ours(const struct sigaction *action)
{
	return action->sa_sigaction == on_fatal_signal || action->sa_sigaction == on_handled_signal;
}

/* What to install in place of the program's @action. False if it can stay. */
static bool choose_stand_in(int signal_number, const struct sigaction *action,
			    struct sigaction *stand_in)
{
	if (is_ours(action) || action->sa_handler == SIG_IGN)
		return false;
	if (action->sa_handler == SIG_DFL) {
		*stand_in = (struct sigaction){ .sa_sigaction = on_fatal_signal,
						.sa_flags = SA_SIGINFO | SA_ONSTACK };
		sigfillset(&stand_in->sa_mask);
		return getpid() != 1 || threats[signal_number] == THREAT_FAULT;
	}
	*stand_in = *action;
	stand_in->sa_sigaction = on_handled_signal;
	stand_in->sa_flags |= SA_SIGINFO;
	return signal_number == SIGABRT || (unsigned)action->sa_flags & SA_RESETHAND;
}

static void watch(int signal_number)
{
	struct sigaction action, stand_in, replaced;
	int saved_errno = errno;

	if (!threats[signal_number] || !shim_is_armed())
		return;
	if (NEXT(sigaction)(signal_number, NULL, &action) == 0 &&
	    choose_stand_in(signal_number, &action, &stand_in)) {
		hidden[signal_number] = action;
		/* Another thread may have set its own in between. */
		if (NEXT(sigaction)(signal_number, &stand_in, &replaced) == 0 &&
		    replaced.sa_handler != action.sa_handler)
			NEXT(sigaction)(signal_number, &replaced, NULL);
	}
	errno = saved_errno;
}

void signals_watch_all(void)
{
	for (int signal_number = 1; signal_number < NSIG; signal_number++)
		watch(signal_number);
}

EXPORT int sigaction(int signal_number, const struct sigaction *restrict action,
		     struct sigaction *restrict old)
{
	if (NEXT(sigaction)(signal_number, action, old) != 0)
		return -1;
	if (old && is_ours(old))
		*old = hidden[signal_number];
	if (action)
		watch(signal_number);
	return 0;
}

static sighandler_t after_signal_call(int signal_number, sighandler_t old)
{
	if (old == SIG_ERR)
		return old;
	if (is_ours(&(struct sigaction){ .sa_handler = old }))
		old = hidden[signal_number].sa_handler;
	watch(signal_number);
	return old;
}

#define SIGNAL_CALL(name, next)                                                              \
	EXPORT sighandler_t name(int signal_number, sighandler_t handler)                    \
	{                                                                                    \
		return after_signal_call(signal_number, NEXT(next)(signal_number, handler)); \
	}

SIGNAL_CALL(signal, signal)
SIGNAL_CALL(bsd_signal, signal)
SIGNAL_CALL(ssignal, signal)
SIGNAL_CALL(sysv_signal, sysv_signal)
/* What signal() becomes in a program built as strict ISO C. */
SIGNAL_CALL(__sysv_signal, sysv_signal)
SIGNAL_CALL(sigset, sigset)
