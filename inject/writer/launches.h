/* Launch calls that wait for their kernels, by correlation id. */
#ifndef INJECT_WRITER_LAUNCHES_H
#define INJECT_WRITER_LAUNCHES_H

#include "common/base/util.h"

struct launch {
	int64_t time_ns;
	uint32_t correlation;
	uint32_t range_id;
	uint32_t thread_id;
	uint32_t stack_id;
};

void launches_add(const struct launch *launch);
/* All zeros if the launch was not recorded. Good until the next launches_add(). */
const struct launch *launches_find(uint32_t correlation);

#endif
