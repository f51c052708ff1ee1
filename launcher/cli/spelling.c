#include "launcher/cli/spelling.h"

#include <ctype.h>
#include <strings.h>

#include "common/base/util.h"

#define WORD_MAX 40

struct spelling spelling_begin(const char *typed, size_t length)
{
	return (struct spelling){ .typed = typed,
				  .length = length,
				  .distance = length / 3 + 1 + (length == 2) };
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t cost[WORD_MAX + 1][WORD_MAX + 1];

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			size_t best = i + j;

			if (i && j)
				best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
					   cost[i - 1][j - 1] +
						   (tolower((unsigned char)a[i - 1]) != b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[a_length][b_length];
}

void spelling_consider(struct spelling *spelling, const char *candidate)
{
	size_t length = strlen(candidate);
	size_t distance;

	if (spelling->length > WORD_MAX || length > WORD_MAX)
		return;
	distance = edit_distance(spelling->typed, spelling->length, candidate, length);
	/* Options cannot be abbreviated, but people try. */
	if (spelling->length > 1 &&
	    strncasecmp(spelling->typed, candidate, MIN(spelling->length, length)) == 0)
		distance = MIN(distance, (size_t)1);
	if (distance < spelling->distance) {
		spelling->distance = distance;
		spelling->nearest = candidate;
	}
}
