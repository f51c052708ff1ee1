/* Growth of heap arrays. */
#ifndef COMMON_BASE_ARRAY_H
#define COMMON_BASE_ARRAY_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Makes room for @needed items in the array that @items_pointer points to. New room is zeroed.
 * On failure the array is left as it was.
 */
bool array_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size);

#define ARRAY_RESERVE(items, capacity, needed) \
	((needed) <= (capacity) || array_grow(&(items), &(capacity), needed, sizeof(*(items))))

#endif
