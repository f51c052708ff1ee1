#include "launcher/base/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/message.h"
#include "launcher/base/memory.h"
#include "launcher/base/progress.h"

#define SPILL_BYTES (256 * KIB)

static bool explain(const struct destination *destination)
{
	progress_clear();
	if (destination->error)
		message_error("cannot write %s: %s; choose another file",
			      destination->path ? destination->path : "to standard output",
			      strerror(-destination->error));
	return !destination->error;
}

static int open_temporary(struct destination *destination)
{
	struct stat status;
	bool exists = lstat(destination->path, &status) == 0;
	int fd = -1;

	if ((!exists || (S_ISREG(status.st_mode) && access(destination->path, W_OK) == 0)) &&
	    path_format(destination->temporary, "%s.%d.part", destination->path, getpid()) == 0)
		fd = open(destination->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			  exists ? status.st_mode & 0777 : 0666);
	if (fd < 0)
		destination->temporary[0] = '\0';
	return fd;
}

bool destination_open(struct destination *destination, const char *path)
{
	*destination = (struct destination){ .fd = STDOUT_FILENO };
	if (!path || strcmp(path, "-") == 0)
		return true;
	destination->path = path;
	destination->fd = open_temporary(destination);
	if (destination->fd < 0)
		destination->fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	destination->error = destination->fd < 0 ? -errno : 0;
	return explain(destination);
}

void destination_write(struct destination *destination, struct text *text)
{
	if (text->failed)
		memory_give_up();
	if (!destination->path)
		progress_clear();
	if (!destination->error)
		destination->error = file_write_all(destination->fd, text->data, text->length);
	text_clear(text);
}

void destination_spill(struct destination *destination, struct text *text)
{
	if (text->length >= SPILL_BYTES)
		destination_write(destination, text);
}

bool destination_close(struct destination *destination)
{
	if (destination->path && close(destination->fd) != 0 && !destination->error)
		destination->error = -errno;
	if (destination->temporary[0] && !destination->error &&
	    rename(destination->temporary, destination->path) != 0)
		destination->error = -errno;
	if (destination->temporary[0] && destination->error)
		unlink(destination->temporary);
	return explain(destination);
}

void destination_abandon(struct destination *destination)
{
	if (destination->path)
		close(destination->fd);
	if (destination->temporary[0])
		unlink(destination->temporary);
}

bool destination_save(const char *path, struct text *text)
{
	struct destination destination;

	if (!destination_open(&destination, path))
		return false;
	destination_write(&destination, text);
	return destination_close(&destination);
}
