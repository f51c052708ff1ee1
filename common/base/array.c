#include "common/base/array.h"

#include <stdlib.h>

#include "common/base/util.h"

bool array_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size)
{
	size_t grown = MAX(needed, MAX(*capacity * 2, (size_t)8));
	char *items;

	memcpy(&items, items_pointer, sizeof(items));
	items = reallocarray(items, grown, item_size);
	if (!items)
		return false;
	memset(items + *capacity * item_size, 0, (grown - *capacity) * item_size);
	memcpy(items_pointer, &items, sizeof(items));
	*capacity = grown;
	return true;
}
