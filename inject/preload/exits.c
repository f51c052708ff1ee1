/* The endings that skip exit handlers: _exit() and its kin, and exec. */
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "inject/preload/shim.h"

/* glibc declares it only from 2.34. */
// NOLINTNEXTLINE(readability-redundant-declaration)
int execveat(int folder, const char *path, char *const arguments[], char *const environment[],
	     int flags);

EXPORT void _exit(int status)
{
	shim_report(PRELOAD_EXIT, status);
	NEXT(_exit)(status);
	__builtin_unreachable();
}

EXPORT void _Exit(int status)
{
	_exit(status);
}

EXPORT void quick_exit(int status)
{
	shim_report(PRELOAD_EXIT, status);
	NEXT(quick_exit)(status);
	__builtin_unreachable();
}

static bool is_on_path(const char *file)
{
	const char *folders = getenv("PATH");
	char path[PATH_MAX];

	for (const char *at = folders; at; at = strchr(at, ':'), at += at != NULL) {
		size_t length = strcspn(at, ":");

		if (length + 1 + strlen(file) >= sizeof(path))
			continue;
		stpcpy(stpcpy(mempcpy(path, at, length), length ? "/" : ""), file);
		if (access(path, X_OK) == 0)
			return true;
	}
	return !folders;
}

/* Collecting the records can take seconds, so it is not done for an exec that is sure to fail. */
static void before_exec(const char *path, bool searches)
{
	if (!shim_is_armed())
		return;
	if (!path || (searches && !strchr(path, '/') ? is_on_path(path) : access(path, X_OK) == 0))
		shim_report(PRELOAD_EXEC, 0);
}

static int after_failed_exec(int result)
{
	shim_report(PRELOAD_EXEC_FAILED, 0);
	return result;
}

EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
	before_exec(path, false);
	return after_failed_exec(NEXT(execve)(path, arguments, environment));
}

EXPORT int execvpe(const char *file, char *const arguments[], char *const environment[])
{
	before_exec(file, true);
	return after_failed_exec(NEXT(execvpe)(file, arguments, environment));
}

EXPORT int fexecve(int fd, char *const arguments[], char *const environment[])
{
	before_exec(NULL, false);
	return after_failed_exec(NEXT(fexecve)(fd, arguments, environment));
}

EXPORT int execveat(int folder, const char *path, char *const arguments[],
		    char *const environment[], int flags)
{
	if (!NEXT(execveat)) {
		errno = ENOSYS;
		return -1;
	}
	before_exec(NULL, false);
	return after_failed_exec(NEXT(execveat)(folder, path, arguments, environment, flags));
}

/* libc's own versions of the rest call its execve() directly, past ours. */

EXPORT int execv(const char *path, char *const arguments[])
{
	return execve(path, arguments, environ);
}

EXPORT int execvp(const char *file, char *const arguments[])
{
	return execvpe(file, arguments, environ);
}

static size_t count_arguments(const char *first, va_list rest)
{
	size_t count = 0;
	va_list copy;

	va_copy(copy, rest);
	for (const char *argument = first; argument; argument = va_arg(copy, const char *))
		count++;
	va_end(copy);
	return count;
}

/* On the stack, since this may be a vfork child. */
static int exec_list(__typeof__(execve) *run, const char *path, const char *first, va_list rest,
		     bool ends_with_environment)
{
	size_t count = count_arguments(first, rest);
	char *arguments[count + 1];

	arguments[0] = (char *)first;
	for (size_t i = 1; i <= count; i++)
		arguments[i] = va_arg(rest, char *);
	return run(path, arguments, ends_with_environment ? va_arg(rest, char **) : environ);
}

#define EXEC_LIST(name, run, ends_with_environment)                                \
	EXPORT int name(const char *path, const char *first, ...)                  \
	{                                                                          \
		va_list rest;                                                      \
		int result;                                                        \
                                                                                   \
		va_start(rest, first);                                             \
		result = exec_list(run, path, first, rest, ends_with_environment); \
		va_end(rest);                                                      \
		return result;                                                     \
	}

EXEC_LIST(execl, execve, false)
EXEC_LIST(execle, execve, true)
EXEC_LIST(execlp, execvpe, false)
