#include "shim/output/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/close_range.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proto/ancestors.h"
#include "proto/announcements.h"
#include "proto/earlier_traces.h"
#include "shim/output/announce.h"
#include "shim/process/message.h"
#include "shim/process/process.h"
#include "shim/process/settings.h"

enum {
    /* Out of the program's way, but within the kernel's first table of 64: growing that table
     * stalls a process with threads for milliseconds. */
    HIGH_DESCRIPTOR = 60,
    CLAIM_ATTEMPTS = 100,
    RESERVE_BYTES = 256, /* for the losses and the end */
    NOT_REGULAR = -1,    /* beside errno values */
};

static struct {
    char path[PATH_MAX];
    struct stat identity;
    void *lock_mapping;
    bool is_adopted; /* whoever opened it holds the lock, and hears of failures */
    int descriptor;
    off_t size, size_with_note;
} trace = {.descriptor = -1};

static bool is_trace(const struct stat *file)
{
    return file->st_dev == trace.identity.st_dev && file->st_ino == trace.identity.st_ino;
}

/* A lock lasts as long as its open file, and a mapping keeps that open. Unlike a descriptor, the
 * mapping survives a program that closes them all, and is kept from forked children. */
static int hold_lock(int descriptor)
{
    trace.lock_mapping = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, descriptor, 0);
    if (trace.lock_mapping == MAP_FAILED || madvise(trace.lock_mapping, 1, MADV_DONTFORK) != 0)
        return errno;
    return 0;
}

/* Only the holder of a file's lock moves it or starts writing it. ESTALE means "try again". */
static int claim_open_file(int descriptor, bool name_is_shared)
{
    /* On a file system without locks, only a name of our own is safe. */
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && (errno == EWOULDBLOCK || name_is_shared))
        return EWOULDBLOCK;
    struct stat named;
    if (fstat(descriptor, &trace.identity) != 0)
        return errno;
    if (stat(trace.path, &named) != 0 || !is_trace(&named))
        return ESTALE;
    if (named.st_size == 0)
        return hold_lock(descriptor);
    struct newcomer newcomer = announcing_newcomer();
    int error = move_out_of_the_way(&newcomer, trace.path, descriptor);
    return error ? error : ESTALE;
}

static int claim(bool name_is_shared)
{
    int error = ESTALE;
    for (int attempt = 0; attempt < CLAIM_ATTEMPTS && error == ESTALE; attempt++) {
        struct stat existing;
        if (stat(trace.path, &existing) == 0 && !S_ISREG(existing.st_mode))
            return NOT_REGULAR;
        int descriptor = open(trace.path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        if (descriptor < 0)
            return errno;
        error = claim_open_file(descriptor, name_is_shared);
        close(descriptor);
    }
    return error;
}

static int claim_own_name(const char *path)
{
    int error = EWOULDBLOCK;
    /* Processes on other hosts, or in other containers, may have our pid. */
    for (int attempt = 0; attempt < CLAIM_ATTEMPTS && error == EWOULDBLOCK; attempt++) {
        char tag[32];
        snprintf(tag, sizeof tag, attempt ? "pid%d-%d" : "pid%d", getpid(), attempt);
        error = name_with_tag(trace.path, path, tag) ? claim(false) : ENAMETOOLONG;
    }
    return error;
}

/* The program may have closed our descriptor, and the number may now be a file of its own. */
static int ensure_descriptor(void)
{
    struct stat file;
    if (trace.descriptor >= 0 && fstat(trace.descriptor, &file) == 0 && is_trace(&file))
        return 0;
    trace.descriptor = -1;
    int opened = open(trace.path, O_WRONLY | O_CLOEXEC);
    if (opened < 0)
        return errno;
    int high = fcntl(opened, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    if (high >= 0) {
        close(opened);
        opened = high;
    }
    if (fstat(opened, &file) != 0 || !is_trace(&file)) {
        close(opened);
        return ESTALE;
    }
    trace.descriptor = opened;
    return 0;
}

static bool refuse_path(const char *path, int error)
{
    return refuse("cannot write %s: %s", path,
                  error == NOT_REGULAR ? "it is not a regular file" : strerror(error));
}

bool output_check(const char *path)
{
    struct stat existing;
    if (stat(path, &existing) == 0)
        return S_ISREG(existing.st_mode) || refuse_path(path, NOT_REGULAR);
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s", (int)(basename(path) - path), path);
    if (destination_is_folder(&settings.destination) && mkdir(folder, 0777) != 0 && errno != EEXIST)
        return refuse_path(path, errno);
    return faccessat(AT_FDCWD, folder, W_OK, AT_EACCESS) == 0 || refuse_path(path, errno);
}

bool output_open(const char *path)
{
    snprintf(trace.path, sizeof trace.path, "%s", path);
    if (settings.launch.rank == 0) {
        struct newcomer newcomer = announcing_newcomer();
        move_job_of_other_kind(&newcomer, process.start_unix_ns);
    }
    int error = claim(true);
    if (error == EWOULDBLOCK)
        error = claim_own_name(path);
    if (!error)
        error = ensure_descriptor();
    if (error)
        return refuse_path(trace.path, error);
    say("recording to %s", trace.path);
    announce(trace.path);
    return true;
}

int output_adopt(int descriptor)
{
    struct stat *file = &trace.identity;
    if (fstat(descriptor, file) != 0 || !S_ISREG(file->st_mode) || file->st_size) {
        close(descriptor);
        return EINVAL;
    }
    trace.is_adopted = true;
    trace.descriptor = descriptor;
    trace.size = trace.size_with_note = 0;
    return 0;
}

void output_clear(void)
{
    /* `record` does it afterwards, and knows which traces are its own run's. */
    if (!*settings.output || settings.window == WINDOW_MANUAL || setting(ANNOUNCE_VARIABLE))
        return;
    struct newcomer newcomer = announcing_newcomer();
    move_earlier_runs(&newcomer, process.start_unix_ns);
}

const char *output_path(void)
{
    return trace.path;
}

/* This closes the instant between ensure_descriptor's check and the write. It needs Linux 5.9;
 * before that, the check stands alone. */
void output_isolate(void)
{
    if (trace.is_adopted)
        return;
    unsigned kept = (unsigned)trace.descriptor;
    if (syscall(SYS_close_range, kept + 1, ~0U, CLOSE_RANGE_UNSHARE) == 0 && kept > 0)
        syscall(SYS_close_range, 0, kept - 1, 0);
}

int64_t output_room(void)
{
    return (settings.max_bytes ? settings.max_bytes : INT64_MAX) - trace.size - RESERVE_BYTES;
}

/* Finds out whether the file can grow to `size` before any of it is written. The disk then keeps
 * those blocks for us, if its file system can promise that. */
static int reserve(off_t size)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)size > limit.rlim_cur)
        return EFBIG;
    if (fallocate(trace.descriptor, FALLOC_FL_KEEP_SIZE, trace.size, size - trace.size) == 0)
        return 0;
    return errno == ENOSPC || errno == EDQUOT ? errno : 0;
}

static int cut_at(off_t size)
{
    if (ftruncate(trace.descriptor, size) != 0)
        return errno;
    trace.size_with_note = size;
    return 0;
}

static int write_at_end(ProtobufCBinaryData packet)
{
    for (size_t done = 0; done < packet.len;) {
        ssize_t written = pwrite(trace.descriptor, packet.data + done, packet.len - done,
                                 trace.size + (off_t)done);
        if (written <= 0) {
            int error = written ? errno : EIO;
            cut_at(trace.size);
            return error;
        }
        done += (size_t)written;
    }
    off_t end = trace.size + (off_t)packet.len;
    if (end < trace.size_with_note)
        return cut_at(end);
    trace.size_with_note = end;
    return 0;
}

int output_append(ProtobufCBinaryData packet, enum packet_place place)
{
    int error = packet.data ? ensure_descriptor() : ENOMEM;
    if (!error && place == PLACE_BODY)
        error = (int64_t)packet.len > output_room()
                    ? OUTPUT_AT_CAP
                    : reserve(trace.size + (off_t)packet.len + RESERVE_BYTES);
    if (!error)
        error = write_at_end(packet);
    if (!error && place != PLACE_NOTE)
        trace.size += (off_t)packet.len;
    if (error && error != OUTPUT_AT_CAP && !trace.is_adopted)
        note_failure();
    return error;
}

void output_close(void)
{
    if (ensure_descriptor() == 0) {
        cut_at(trace.size_with_note); /* which gives back the reserve */
        close(trace.descriptor);
    }
    if (!trace.is_adopted)
        munmap(trace.lock_mapping, 1);
}
