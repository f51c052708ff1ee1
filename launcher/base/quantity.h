/* Figures as people type them: "50", "1.5 GiB", "2ms", "10%". Units may be in any letter case. */
#ifndef LAUNCHER_BASE_QUANTITY_H
#define LAUNCHER_BASE_QUANTITY_H

#include "common/base/util.h"

#define SHARE_WHOLE 1000000 /* shares are in millionths */

enum dimension {
	DIMENSION_COUNT,
	DIMENSION_TIME, /* in nanoseconds; only 0 may lack a unit */
	DIMENSION_BYTES,
	DIMENSION_SHARE, /* "10%" */
};

/* Exact to 64 bits; a fraction of the smallest unit is cut off. */
bool quantity_parse(const char *text, enum dimension dimension, uint64_t *value);
/* What to type instead, as in "a time such as 2ms (ns, us, ms, s, m or h)". */
const char *quantity_expected(enum dimension dimension);

#endif
