/* Clocks in nanoseconds. All of these are safe in a signal handler. */
#ifndef COMMON_BASE_CLOCK_H
#define COMMON_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_US ((int64_t)1000)
#define NS_PER_MS (1000 * NS_PER_US)
#define NS_PER_S (1000 * NS_PER_MS)

static inline int64_t clock_read_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* Unix time: the clock of the log and of CUPTI's records. */
static inline int64_t clock_epoch_ns(void)
{
	return clock_read_ns(CLOCK_REALTIME);
}

/* Never steps: for deadlines and for durations measured on the host. */
static inline int64_t clock_mono_ns(void)
{
	return clock_read_ns(CLOCK_MONOTONIC);
}

static inline struct timespec clock_timespec(int64_t ns)
{
	return (struct timespec){ .tv_sec = ns / NS_PER_S, .tv_nsec = ns % NS_PER_S };
}

static inline void clock_sleep_ns(int64_t ns)
{
	struct timespec span = clock_timespec(ns);

	nanosleep(&span, NULL);
}

#endif
