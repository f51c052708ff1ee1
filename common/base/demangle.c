#include "common/base/demangle.h"

#include <dlfcn.h>
#include <stdlib.h>

#define CXX_LIBRARY "libstdc++.so.6"

static struct {
	bool searched;
	char *(*run)(const char *name, char *buffer, size_t *length, int *status);
	void (*release)(void *demangled);
} demangler;

static void find_demangler(void)
{
	void *library;

	demangler.searched = true;
	demangler.release = free;
	demangler.run = dlsym(RTLD_DEFAULT, "__cxa_demangle");
	if (demangler.run)
		return;
	library = dlopen(CXX_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
	if (!library) {
		/*
		 * A plain dlopen() would claim the library's name, and a program that later asks
		 * for its own newer copy would get this one. A new namespace claims nothing, but
		 * it has its own heap.
		 */
		library = dlmopen(LM_ID_NEWLM, CXX_LIBRARY, RTLD_NOW);
		demangler.release = library ? dlsym(library, "free") : NULL;
	}
	if (demangler.release)
		demangler.run = dlsym(library, "__cxa_demangle");
}

bool demangle_available(void)
{
	if (!demangler.searched)
		find_demangler();
	return demangler.run;
}

void demangle_drop_abi_tags(struct text *out, const char *name)
{
	const char *tag;

	while ((tag = strstr(name, "[abi:")) && strchr(tag, ']')) {
		text_add(out, name, (size_t)(tag - name));
		name = strchr(tag, ']') + 1;
	}
	text_put(out, name);
}

void demangle(struct text *out, const char *name)
{
	char *demangled = NULL;
	int status = 0;

	/* Without this test a kernel named "f" would come back as the type "float". */
	if (string_starts(name, "_Z") && demangle_available())
		demangled = demangler.run(name, NULL, NULL, &status);
	if (!demangled) {
		text_put(out, name);
		return;
	}
	demangle_drop_abi_tags(out, demangled);
	demangler.release(demangled);
}
