#include "launcher/base/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/file.h"

/* A pipe that closes on exec tells a failed start from a quick exit. */
int spawn(pid_t *pid, char **arguments, void (*prepare)(const void *context), const void *context)
{
	int error = 0, failure[2];

	*pid = 0;
	if (pipe2(failure, O_CLOEXEC) != 0)
		return -errno;
	*pid = fork();
	if (*pid == 0) {
		prepare(context);
		execvp(arguments[0], arguments);
		file_write_all(failure[1], &errno, sizeof(errno));
		_exit(1);
	}
	error = *pid < 0 ? errno : 0;
	close(failure[1]);
	if (!error && read(failure[0], &error, sizeof(error)) > 0)
		waitpid(*pid, NULL, 0);
	close(failure[0]);
	*pid = error ? 0 : *pid;
	return -error;
}

void spawn_leave_stdio(void)
{
	int nothing = open("/dev/null", O_RDONLY);

	if (nothing > STDERR_FILENO) {
		dup2(nothing, STDIN_FILENO);
		close(nothing);
	}
	dup2(STDERR_FILENO, STDOUT_FILENO);
}
