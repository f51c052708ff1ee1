/*
 * libstdc++ will not demangle a name of more than 1,024 characters, and CUTLASS kernels have them.
 * Such names reach the log mangled, and binutils' c++filt reads them here, where it is installed.
 */
#ifndef LAUNCHER_BASE_LONG_NAMES_H
#define LAUNCHER_BASE_LONG_NAMES_H

#include "common/base/text.h"

/* Like demangle(), for names of any length. */
void long_names_demangle(struct text *out, const char *name);

#endif
