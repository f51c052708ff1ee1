/* Users' names, made safe and short enough for a terminal. */
#ifndef LAUNCHER_OUTPUT_SHORTEN_H
#define LAUNCHER_OUTPUT_SHORTEN_H

#include "common/base/text.h"

/* Appends @name in at most @width characters, cut at its end if need be. */
void shorten_text(struct text *out, const char *name, size_t width);
/*
 * Likewise, but first drops what says least: return type, parameters, namespaces, and what the name
 * shares with its @neighbours, a list that ends with NULL and may itself be NULL.
 */
void shorten_kernel(struct text *out, const char *name, const char *const *neighbours,
		    size_t width);

#endif
