#include "launcher/base/install.h"

#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/file.h"

bool install_find_library(char path[PATH_MAX], const char *name)
{
	char program[PATH_MAX] = "";

	if (!realpath("/proc/self/exe", program))
		program[0] = '\0';
	return path_format(path, "%s/lib/gputrace/%s", dirname(dirname(program)), name) == 0 &&
	       access(path, R_OK) == 0;
}
