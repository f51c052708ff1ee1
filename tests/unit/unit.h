/* What every unit test needs. Property tests draw from unit_random(), so they repeat exactly. */
#ifndef TESTS_UNIT_UNIT_H
#define TESTS_UNIT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>
#include <ftw.h>

#include "common/base/util.h"

static inline uint64_t unit_random(uint64_t limit)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005U + 1442695040888963407U;
	return (state >> 24) % limit;
}

/* A set-up that makes the test's state the path of an empty folder, and its teardown. */
static inline int unit_make_folder(void **state)
{
	*state = mkdtemp(strdup("/tmp/gputrace-unit-XXXXXX"));
	return !*state;
}

static inline int unit_remove_entry(const char *path, const struct stat *status, int type,
				    struct FTW *walk)
{
	return remove(path);
}

static inline int unit_remove_folder(void **state)
{
	int error = nftw(*state, unit_remove_entry, 8, FTW_DEPTH | FTW_PHYS);

	free(*state);
	return error;
}

#define unit_test_in_folder(test) \
	cmocka_unit_test_setup_teardown(test, unit_make_folder, unit_remove_folder)

#endif
