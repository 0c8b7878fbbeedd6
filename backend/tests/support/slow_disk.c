/*
 * A slow disk, for LD_PRELOAD.  While the data directory holds a symbolic
 * link named "slow", reading or writing a file whose path contains the link's
 * target takes 50 ms longer.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static void
delay(int fd)
{
	char		part[256] = "";
	char		path[1024] = "";
	char		name[64];

	if (readlink("slow", part, sizeof(part) - 1) <= 0)
		return;
	snprintf(name, sizeof(name), "/proc/self/fd/%d", fd);
	if (readlink(name, path, sizeof(path) - 1) > 0 && strstr(path, part))
		usleep(50000);
}

#define SLOWED(name, data_type, size_type) \
ssize_t \
name(int fd, data_type data, size_type size, off_t offset) \
{ \
	delay(fd); \
	return ((__typeof__(&name)) dlsym(RTLD_NEXT, #name)) (fd, data, size, offset); \
}

/* While it holds a file named "stuck", truncating a file waits. */
int
ftruncate(int fd, off_t length)
{
	while (access("stuck", F_OK) == 0)
		usleep(50000);
	return ((__typeof__(&ftruncate)) dlsym(RTLD_NEXT, "ftruncate")) (fd, length);
}

SLOWED(pread, void *, size_t)
SLOWED(pwrite, const void *, size_t)
SLOWED(preadv, const struct iovec *, int)
SLOWED(pwritev, const struct iovec *, int)
