#include "launcher/base/optional.h"

#include <dlfcn.h>

bool optional_load(const char *const *file_names, const char *const *symbols, void *functions)
{
	for (; *file_names; file_names++) {
		void *library = dlopen(*file_names, RTLD_LAZY | RTLD_LOCAL), *function = library;

		for (size_t i = 0; symbols[i] && function; i++) {
			function = dlsym(library, symbols[i]);
			memcpy((char *)functions + i * sizeof(function), &function,
			       sizeof(function));
		}
		if (function)
			return true;
	}
	return false;
}
