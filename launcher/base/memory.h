/* The launcher, unlike the injected library, may give up when memory runs out. */
#ifndef LAUNCHER_BASE_MEMORY_H
#define LAUNCHER_BASE_MEMORY_H

#include "common/base/array.h"
#include "common/base/table.h"

/* Returns @pointer, or ends the program if it is NULL. */
void *must(const void *pointer) __attribute__((returns_nonnull));
char *must_copy(const char *string);
void *must_insert(struct table *table, const char *key);

/* Makes room for one more item, zeroed, and gives its address. */
#define ARRAY_APPEND(items, count, capacity) \
	(must(ARRAY_RESERVE(items, capacity, (count) + 1) ? (items) : NULL), &(items)[(count)++])

#endif
