/* Libraries that are loaded on first use, so that `trace` starts fast and runs without them. */
#ifndef LAUNCHER_BASE_OPTIONAL_H
#define LAUNCHER_BASE_OPTIONAL_H

#include "common/base/util.h"

/*
 * Loads the first of @file_names that has all of @symbols, and puts their addresses in @functions,
 * in order. Both lists end with NULL.
 */
bool optional_load(const char *const *file_names, const char *const *symbols, void *functions);

#endif
