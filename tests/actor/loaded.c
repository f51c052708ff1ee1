/* A library whose constructor runs the rest of the script, while the loader's lock is held. */
#include <dlfcn.h>

#include "common/base/util.h"

__attribute__((constructor)) static void run_rest(void)
{
	void (*run)(void) = dlsym(RTLD_DEFAULT, "actor_run_rest");

	run();
}
