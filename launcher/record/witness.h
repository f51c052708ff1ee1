/*
 * A signal does not say whether it was sent to us alone or to our whole process group, where the
 * program has it already. A small process that sits in the group and only listens can tell.
 */
#ifndef LAUNCHER_RECORD_WITNESS_H
#define LAUNCHER_RECORD_WITNESS_H

#include <stdbool.h>
#include <sys/types.h>

struct witness {
	pid_t pid;
	int socket;
};

/* The signals of interest must be blocked. @arguments are the last words of our command line. */
void witness_start(struct witness *witness, char **arguments);
/* Whether it got the signal too. False also when it could not be started. */
bool witness_saw(const struct witness *witness, int signal_number);
void witness_stop(const struct witness *witness);

#endif
