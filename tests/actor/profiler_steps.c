/* Steps in which the program is a CUPTI client itself. */
#include <dlfcn.h>

#include "tests/actor/actor.h"

static void *profiler;

static void call(void *library, const char *name, const char *argument)
{
	void (*function)(const char *argument) = library ? dlsym(library, name) : NULL;

	if (!function) {
		say(dlerror());
		exit(99);
	}
	function(argument);
}

/* Privately, as Python loads extensions. Then "linked", or the libcupti to reach by dlsym(). */
static void load_profiler(char **arguments)
{
	profiler = dlopen(arguments[0], RTLD_NOW | RTLD_LOCAL);
	call(profiler, "profiler_bind", arguments[1]);
}

static void start_profiler(char **arguments)
{
	call(profiler, "profiler_start", NULL);
}

static void stop_profiler(char **arguments)
{
	call(profiler, "profiler_stop", NULL);
}

static void break_standin_cupti(char **arguments)
{
	call(dlopen("libcupti.so.13", RTLD_LAZY), arguments[0], NULL);
}

const struct step profiler_steps[] = {
	{ "profiler", 2, load_profiler },
	{ "profile", 0, start_profiler },
	{ "unprofile", 0, stop_profiler },
	{ "cupti", 1, break_standin_cupti },
	{ 0 },
};
