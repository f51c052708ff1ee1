/* Steps that do something to the process itself. */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "tests/actor/actor.h"

#define DESCRIPTORS 1024

static void say_word(char **arguments)
{
	say(arguments[0]);
}

static void sleep_ms(char **arguments)
{
	for (int64_t end_ns = clock_mono_ns() + number(arguments[0]) * NS_PER_MS;
	     clock_mono_ns() < end_ns;)
		clock_sleep_ns(NS_PER_MS);
}

/* Says its pid, then waits until the test writes a line or closes the pipe. */
static void await_test(char **arguments)
{
	char line[32];

	snprintf(line, sizeof(line), "waiting %d", getpid());
	say(line);
	while (read(STDIN_FILENO, line, 1) < 0)
		continue;
}

static void call_exit(char **arguments)
{
	exit((int)number(arguments[0]));
}

static void call_underscore_exit(char **arguments)
{
	_exit((int)number(arguments[0]));
}

static void call_quick_exit(char **arguments)
{
	quick_exit((int)number(arguments[0]));
}

static void call_abort(char **arguments)
{
	abort();
}

static void send_signal(char **arguments)
{
	kill(getpid(), (int)number(arguments[0]));
	sleep_ms((char *[]){ "100" });
}

static void write_forbidden(char **arguments)
{
	*(volatile int *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

static void exec_shell(char **arguments)
{
	execlp("sh", "sh", "-c", arguments[0], (char *)NULL);
	abort();
}

/* The rest of the script is done by a new image of this program. */
static void exec_self(char **arguments)
{
	execv("/proc/self/exe", arguments - 1);
	abort();
}

static void exec_path(char **arguments)
{
	execle(arguments[0], arguments[0], (char *)NULL, environ);
	say("exec failed");
}

static void fork_and_exit(char **arguments)
{
	pid_t child = fork();

	if (child == 0)
		exit(0);
	waitpid(child, NULL, 0);
}

/* Both go on with the script. */
static void fork_both(char **arguments)
{
	pid_t child = fork();

	if (child > 0)
		waitpid(child, NULL, 0);
}

static void leave_to_child(char **arguments)
{
	if (fork() > 0)
		_exit(0);
}

/* As Python's subprocess does. The child shares our memory. */
static void vfork_and_exit(char **arguments)
{
	// NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
	pid_t child = vfork();

	if (child == 0) {
		signal(SIGTERM, SIG_DFL);
		execl("/no/such/program", "none", (char *)NULL);
		_exit(0);
	}
	// NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
	waitpid(child, NULL, 0);
}

static void on_signal_return(int signal_number)
{
	say("handled");
}

static void on_signal_raise(int signal_number)
{
	say("handled");
	signal(signal_number, SIG_DFL);
	raise(signal_number);
}

static void on_signal_once(int signal_number)
{
	say("handled");
	raise(signal_number);
}

/* SIGNAL, then "return", "raise", "once" or "ignore". */
static void set_handler(char **arguments)
{
	struct sigaction action = { .sa_handler = on_signal_return };

	if (strcmp(arguments[1], "raise") == 0)
		action.sa_handler = on_signal_raise;
	else if (strcmp(arguments[1], "once") == 0)
		action = (struct sigaction){ .sa_handler = on_signal_once,
					     .sa_flags = SA_RESETHAND };
	else if (strcmp(arguments[1], "ignore") == 0)
		action.sa_handler = SIG_IGN;
	sigaction((int)number(arguments[0]), &action, NULL);
}

static const char *describe_handler(sighandler_t handler)
{
	if (handler == SIG_DFL || handler == SIG_IGN)
		return handler == SIG_DFL ? "default" : "ignored";
	return handler == on_signal_return || handler == on_signal_raise ||
			       handler == on_signal_once
		       ? "own"
		       : "foreign";
}

static void show_handler(char **arguments)
{
	int signal_number = (int)number(arguments[0]);
	struct sigaction action;

	sigaction(signal_number, NULL, &action);
	say(action.sa_flags & SA_SIGINFO ? "foreign flags" : describe_handler(action.sa_handler));
	say(describe_handler(signal(signal_number, action.sa_handler)));
}

/* Closes every descriptor and takes their numbers for a file that nobody may write to. */
static void take_all_descriptors(char **arguments)
{
	for (int fd = STDERR_FILENO + 1; fd < DESCRIPTORS; fd++)
		close(fd);
	for (int fd = open(arguments[0], O_WRONLY | O_CREAT, 0600), next = fd + 1;
	     next < DESCRIPTORS - 100; next++)
		dup2(fd, next);
}

static void change_folder(char **arguments)
{
	if (chdir(arguments[0]) != 0)
		abort();
}

static void limit_file_size(char **arguments)
{
	setrlimit(RLIMIT_FSIZE,
		  &(struct rlimit){ (rlim_t)number(arguments[0]), (rlim_t)number(arguments[0]) });
}

/* From here, the next sigset() is the shim's. It would be libc's if the shim hid its caller. */
static void show_next_symbol(char **arguments)
{
	Dl_info home;

	say(dladdr(dlsym(RTLD_NEXT, "sigset"), &home) ? path_base(home.dli_fname) : "none");
}

static void show_whether_loaded(char **arguments)
{
	say(dlopen(arguments[0], RTLD_LAZY | RTLD_NOLOAD) ? "loaded" : "not loaded");
}

/* A later "exit" leaves the rest of the script to this handler. */
static void run_rest_at_exit(char **arguments)
{
	atexit(actor_run_rest);
}

static void run_rest_in_constructor(char **arguments)
{
	dlopen(arguments[0], RTLD_NOW);
}

/* The signal is blocked but for the wait, as in an event loop. */
static void await_own_signal(char **arguments)
{
	sigset_t blocked, none;

	sigemptyset(&none);
	sigemptyset(&blocked);
	sigaddset(&blocked, (int)number(arguments[0]));
	sigprocmask(SIG_BLOCK, &blocked, NULL);
	raise((int)number(arguments[0]));
	sigsuspend(&none);
}

static void exec_on_path(char **arguments)
{
	execlp(arguments[0], arguments[0], (char *)NULL);
	say("exec failed");
}

/* For a while, closes everything over and over, and counts on getting the lowest number back. */
static void churn_descriptors(char **arguments)
{
	for (int64_t end_ns = clock_mono_ns() + number(arguments[0]) * NS_PER_MS;
	     clock_mono_ns() < end_ns;) {
		closefrom(STDERR_FILENO + 1);
		close(STDIN_FILENO);
		if (open("/dev/null", O_RDONLY) != STDIN_FILENO)
			say("lost descriptor 0");
	}
}

static void show_whether_defined(char **arguments)
{
	say(dlsym(RTLD_DEFAULT, arguments[0]) ? "defined" : "undefined");
}

const struct step process_steps[] = {
	{ "say", 1, say_word },
	{ "sleep", 1, sleep_ms },
	{ "await", 0, await_test },
	{ "exit", 1, call_exit },
	{ "_exit", 1, call_underscore_exit },
	{ "quick-exit", 1, call_quick_exit },
	{ "abort", 0, call_abort },
	{ "kill", 1, send_signal },
	{ "segv", 0, write_forbidden },
	{ "exec-shell", 1, exec_shell },
	{ "exec-self", 0, exec_self },
	{ "exec", 1, exec_path },
	{ "fork-exit", 0, fork_and_exit },
	{ "fork", 0, fork_both },
	{ "orphan", 0, leave_to_child },
	{ "vfork", 0, vfork_and_exit },
	{ "handle", 2, set_handler },
	{ "show-handler", 1, show_handler },
	{ "take-descriptors", 1, take_all_descriptors },
	{ "chdir", 1, change_folder },
	{ "limit-files", 1, limit_file_size },
	{ "show-next", 0, show_next_symbol },
	{ "show-loaded", 1, show_whether_loaded },
	{ "at-exit", 0, run_rest_at_exit },
	{ "in-constructor", 1, run_rest_in_constructor },
	{ "await-signal", 1, await_own_signal },
	{ "exec-on-path", 1, exec_on_path },
	{ "churn", 1, churn_descriptors },
	{ "show-defined", 1, show_whether_defined },
	{ 0 },
};
