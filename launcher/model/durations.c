#include "launcher/model/durations.h"

#include <stdlib.h>

#include "launcher/base/memory.h"

#define STEP_BITS 7
#define STEPS (1U << STEP_BITS)
#define OCTAVES (64 - STEP_BITS + 1)

/* Octave 0 holds the values below STEPS, one to a step; each later one is twice as wide. */
static void count_value(struct durations *durations, uint64_t value_ns)
{
	unsigned octave =
		value_ns < STEPS ? 0 : 64 - STEP_BITS - (unsigned)__builtin_clzll(value_ns);
	uint64_t step = octave ? (value_ns >> (octave - 1)) - STEPS : value_ns;

	if (!durations->octaves[octave])
		durations->octaves[octave] = must(calloc(STEPS, sizeof(uint64_t)));
	durations->octaves[octave][step]++;
}

static uint64_t middle_of(unsigned octave, uint64_t step)
{
	return octave ? ((step + STEPS) << (octave - 1)) + ((uint64_t)1 << (octave - 1)) / 2 : step;
}

static void start_counting(struct durations *durations)
{
	durations->octaves = must(calloc(OCTAVES, sizeof(*durations->octaves)));
	for (size_t i = 0; i < durations->count; i++)
		count_value(durations, durations->values[i]);
	free(durations->values);
	durations->values = NULL;
}

void durations_add(struct durations *durations, uint64_t value_ns)
{
	durations->least_ns = durations->count ? MIN(durations->least_ns, value_ns) : value_ns;
	durations->most_ns = MAX(durations->most_ns, value_ns);
	if (durations->count < DURATIONS_EXACT_MAX) {
		*ARRAY_APPEND(durations->values, durations->count, durations->capacity) = value_ns;
		return;
	}
	if (!durations->octaves)
		start_counting(durations);
	count_value(durations, value_ns);
	durations->count++;
}

static int compare_values(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

uint64_t durations_percentile(const struct durations *durations, unsigned percent)
{
	uint64_t rank = MAX((durations->count * percent + 99) / 100, (uint64_t)1);
	uint64_t seen = 0;

	if (!durations->count)
		return 0;
	if (!durations->octaves) {
		qsort(durations->values, durations->count, sizeof(*durations->values),
		      compare_values);
		return durations->values[rank - 1];
	}
	for (unsigned octave = 0; octave < OCTAVES; octave++) {
		for (unsigned step = 0; durations->octaves[octave] && step < STEPS; step++) {
			seen += durations->octaves[octave][step];
			if (seen >= rank)
				return MIN(MAX(middle_of(octave, step), durations->least_ns),
					   durations->most_ns);
		}
	}
	return durations->most_ns;
}

void durations_free(struct durations *durations)
{
	for (unsigned octave = 0; durations->octaves && octave < OCTAVES; octave++)
		free(durations->octaves[octave]);
	free(durations->octaves);
	free(durations->values);
}
