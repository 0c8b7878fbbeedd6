/*
 * A clock that can be set, for LD_PRELOAD.  WRONG_CLOCK names a symbolic link
 * whose target is the number of seconds to add to the time of day.  As with a
 * real step, the monotonic clocks are left alone.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static long
ahead(void)
{
	char		seconds[32] = "";
	const char *link = getenv("WRONG_CLOCK");
	int			saved = errno;
	long		offset = link && readlink(link, seconds, sizeof(seconds) - 1) > 0 ? atol(seconds) : 0;

	errno = saved;
	return offset;
}

int
clock_gettime(clockid_t clock, struct timespec *now)
{
	int			result = syscall(SYS_clock_gettime, clock, now);

	if (result == 0 && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE))
		now->tv_sec += ahead();
	return result;
}

int
gettimeofday(struct timeval *restrict now, void *restrict zone)
{
	struct timespec exact;

	clock_gettime(CLOCK_REALTIME, &exact);
	TIMESPEC_TO_TIMEVAL(now, &exact);
	return 0;
}

time_t
time(time_t *now)
{
	struct timespec exact;

	clock_gettime(CLOCK_REALTIME, &exact);
	if (now)
		*now = exact.tv_sec;
	return exact.tv_sec;
}
