#include "launcher/record/witness.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/util.h"

/* `timeout` and service managers signal one process after another. */
#define GRACE_NS (50 * NS_PER_MS)
#define WITNESS_NAME "signal-witness"

/* So that `pkill trace`, with or without -f, reaches the launcher alone. */
static void take_other_name(char **arguments)
{
	char *start = program_invocation_name;
	size_t size;

	while (arguments[1])
		arguments++;
	size = (size_t)(*arguments + strlen(*arguments) - start);
	memset(start, 0, size);
	string_copy(start, size, WITNESS_NAME);
	prctl(PR_SET_NAME, WITNESS_NAME);
}

static void answer_questions(int socket)
{
	const struct timespec grace = clock_timespec(GRACE_NS);
	unsigned char signal_number;

	while (read(socket, &signal_number, 1) == 1) {
		sigset_t asked;
		bool seen;

		sigemptyset(&asked);
		sigaddset(&asked, signal_number);
		seen = sigtimedwait(&asked, NULL, &grace) == signal_number;
		send(socket, &seen, sizeof(seen), MSG_NOSIGNAL);
	}
}

void witness_start(struct witness *witness, char **arguments)
{
	int sockets[2];

	*witness = (struct witness){ .pid = -1, .socket = -1 };
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
		return;
	witness->pid = fork();
	if (witness->pid == 0) {
		close(sockets[0]);
		take_other_name(arguments);
		answer_questions(sockets[1]);
		_exit(0);
	}
	close(sockets[1]);
	witness->socket = sockets[0];
}

bool witness_saw(const struct witness *witness, int signal_number)
{
	unsigned char question = (unsigned char)signal_number;
	bool seen = false;

	return send(witness->socket, &question, 1, MSG_NOSIGNAL) == 1 &&
	       read(witness->socket, &seen, sizeof(seen)) > 0 && seen;
}

void witness_stop(const struct witness *witness)
{
	if (witness->socket >= 0)
		close(witness->socket);
	if (witness->pid > 0 && kill(witness->pid, SIGKILL) == 0)
		waitpid(witness->pid, NULL, 0);
}
