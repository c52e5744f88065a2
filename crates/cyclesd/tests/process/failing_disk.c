/*
 * Preloaded into the server, this fails one write or one sync with EIO.
 *
 *   FAIL_CALL   "write" or "sync"
 *   FAIL_FILES  a glob of the paths that count
 *   FAIL_AT     which of those calls fails, from 1
 *
 * A failed sync does the worst that Linux may do: what was written since the last sync is lost,
 * each open descriptor of the file hears of that once, and later syncs succeed.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { DESCRIPTORS = 256 };

/* What a write replaced, for as long as it is not synced. The newest is first. */
struct unsynced {
    struct unsynced *next;
    ino_t file;
    off64_t offset;
    size_t length;
    char before[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct unsynced *unsynced;
static bool yet_to_hear[DESCRIPTORS];
static long calls;

static ino_t file_of(int fd) {
    struct stat status;
    return fstat(fd, &status) == 0 ? status.st_ino : 0;
}

static bool is_chosen(const char *call, int fd) {
    char link[32], path[PATH_MAX] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    bool counts = strcmp(call, getenv("FAIL_CALL")) == 0 &&
                  readlink(link, path, sizeof path - 1) > 0 &&
                  fnmatch(getenv("FAIL_FILES"), path, 0) == 0;
    if (!counts || ++calls != atol(getenv("FAIL_AT"))) return false;
    fprintf(stderr, "injected: %s %ld, of %s\n", call, calls, path);
    return true;
}

static void remember(int fd, size_t length, off64_t offset) {
    struct unsynced *write = calloc(1, sizeof *write + length);
    if (!write) abort();
    *write = (struct unsynced){unsynced, file_of(fd), offset, length};
    syscall(SYS_pread64, fd, write->before, length, offset);
    unsynced = write;
}

static void settle(int fd, bool is_lost) {
    ino_t file = file_of(fd);
    for (struct unsynced **link = &unsynced; *link;) {
        struct unsynced *write = *link;
        if (write->file != file) {
            link = &write->next;
            continue;
        }
        if (is_lost) {
            /* The descriptor may be for appending only, so the file is opened afresh. */
            char path[32];
            snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
            static FILE *afresh;
            if (!afresh && !(afresh = fopen(path, "r+"))) abort();
            syscall(SYS_pwrite64, fileno(afresh), write->before, write->length, write->offset);
        }
        *link = write->next;
        free(write);
    }
}

ssize_t pwrite64(int fd, const void *bytes, size_t length, off64_t offset) {
    pthread_mutex_lock(&lock);
    ssize_t written = -1;
    if (is_chosen("write", fd)) {
        errno = EIO;
    } else {
        remember(fd, length, offset);
        written = syscall(SYS_pwrite64, fd, bytes, length, offset);
    }
    pthread_mutex_unlock(&lock);
    return written;
}

ssize_t pwrite(int fd, const void *bytes, size_t length, off_t offset) {
    return pwrite64(fd, bytes, length, offset);
}

/* No power is cut here, so a sync that succeeds need not wait for the disk. */
int fsync(int fd) {
    if (fd >= DESCRIPTORS) abort();
    pthread_mutex_lock(&lock);
    bool is_lost = is_chosen("sync", fd);
    for (int other = 0; is_lost && other < DESCRIPTORS; other++) {
        yet_to_hear[other] = file_of(other) == file_of(fd);
    }
    settle(fd, is_lost);
    bool fails = yet_to_hear[fd];
    yet_to_hear[fd] = false;
    pthread_mutex_unlock(&lock);
    if (fails) errno = EIO;
    return fails ? -1 : 0;
}

int fdatasync(int fd) {
    return fsync(fd);
}
