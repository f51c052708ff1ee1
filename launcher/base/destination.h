/* Where a command's result goes. A file that exists is replaced only by a whole new one. */
#ifndef LAUNCHER_BASE_DESTINATION_H
#define LAUNCHER_BASE_DESTINATION_H

#include <limits.h>

#include "common/base/text.h"

struct destination {
	const char *path;	  /* NULL for standard output */
	char temporary[PATH_MAX]; /* empty when @path is written in place, as a device is */
	int fd;
	int error; /* the first, as a negative errno */
};

/* False, with a message, if it cannot be written. @path may be NULL or "-". */
bool destination_open(struct destination *destination, const char *path);
/* Writes @text and empties it. */
void destination_write(struct destination *destination, struct text *text);
/* Likewise, but only once enough has gathered to be worth a system call. */
void destination_spill(struct destination *destination, struct text *text);
/* False, with a message, if anything failed. */
bool destination_close(struct destination *destination);
/* Closes it and leaves any earlier file as it was. */
void destination_abandon(struct destination *destination);
/* Opens, writes and closes. */
bool destination_save(const char *path, struct text *text);

#endif
