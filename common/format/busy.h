/*
 * How long a device had work, with overlap counted once, in bounded memory. Spans may come in any
 * order. The figure is exact unless a span arrives after BUSY_KEPT_MAX / 2 later, separate ones;
 * such a span is counted whole. A zeroed struct is empty.
 */
#ifndef COMMON_FORMAT_BUSY_H
#define COMMON_FORMAT_BUSY_H

#include "common/base/util.h"

#define BUSY_KEPT_MAX ((size_t)65536)

struct busy_span {
	int64_t start_ns;
	int64_t end_ns;
};

struct busy {
	struct busy_span *spans; /* @merged_count sorted and disjoint ones, then the newcomers */
	size_t merged_count;
	size_t count;
	size_t capacity;
	uint64_t merged_ns; /* of the merged spans, those no longer kept included */
	int64_t first_ns;
	int64_t last_ns;
};

void busy_add(struct busy *busy, int64_t start_ns, int64_t end_ns);
uint64_t busy_total_ns(struct busy *busy);
/* From the first start to the last end. */
uint64_t busy_extent_ns(const struct busy *busy);
void busy_free(struct busy *busy);

#endif
