/* The launcher, unlike the injected library, may give up when memory runs out. */
#ifndef LAUNCHER_BASE_MEMORY_H
#define LAUNCHER_BASE_MEMORY_H

#include "common/base/array.h"
#include "common/base/table.h"

_Noreturn void memory_give_up(void);

static inline void *must(void *pointer)
{
	if (!pointer)
		memory_give_up();
	return pointer;
}

char *must_copy(const char *string);
void *must_insert(struct table *table, const char *key);

/* The address of an item, which is zeroed if the array has to grow to hold it. */
#define ARRAY_AT(items, capacity, index)                                             \
	(must(ARRAY_RESERVE(items, capacity, (size_t)(index) + 1) ? (items) : NULL), \
	 &(items)[index])
/* Makes room for one more item, zeroed, and gives its address. */
#define ARRAY_APPEND(items, count, capacity) \
	(must(ARRAY_RESERVE(items, capacity, (count) + 1) ? (items) : NULL), &(items)[(count)++])

#endif
