/* Stands in front of the C library's ways to reach a file. stat counts as reading, because make and
 * Python look at a source that way, and then open only what was built from it. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proto/file_uses.h"
#include "shim/files/notes.h"

static void *find_next(const char *name)
{
    int saved_errno = errno;
    /* Since glibc 2.33, __xstat has only the version that old programs ask for: the first one of
     * x86-64, or of ARM. */
    void *next = dlsym(RTLD_NEXT, name);
    next = next ? next : dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5");
    next = next ? next : dlvsym(RTLD_NEXT, name, "GLIBC_2.17");
    dlerror();
    errno = saved_errno;
    return next;
}

/* Begins a function that is exported as `name`, whatever the headers make of that name. The next
 * one is looked up at the start, since dlsym may not be called everywhere that it may. */
#define WRAPPER(type, name, ...)                                                                   \
    static type (*next_##name)(__VA_ARGS__);                                                       \
    __attribute__((constructor)) static void find_##name(void)                                     \
    {                                                                                              \
        next_##name = find_next(#name);                                                            \
    }                                                                                              \
    __attribute__((visibility("default"))) type wrap_##name(__VA_ARGS__) __asm__(#name);           \
    type wrap_##name(__VA_ARGS__)

/* Another library's constructor may call before ours has run. */
#define NEXT(name) (next_##name ? next_##name : (find_##name(), next_##name))

static int noted(int result, int folder, const char *path, int kinds)
{
    if (result >= 0)
        note_use(folder, path, kinds);
    else if (errno == ENOENT || errno == ENOTDIR)
        note_use(folder, path, USE_MISSING);
    return result;
}

static int kinds_of_flags(int flags)
{
    int access = flags & O_ACCMODE;
    return (access != O_WRONLY ? USE_READ : 0) | (access != O_RDONLY ? USE_WRITE : 0);
}

static mode_t mode_of(int flags, va_list arguments)
{
    return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
}

#define WRAP_OPEN(name)                                                                            \
    WRAPPER(int, name, const char *path, int flags, ...)                                           \
    {                                                                                              \
        va_list arguments;                                                                         \
        va_start(arguments, flags);                                                                \
        mode_t mode = mode_of(flags, arguments);                                                   \
        va_end(arguments);                                                                         \
        return noted(NEXT(name)(path, flags, mode), AT_FDCWD, path, kinds_of_flags(flags));        \
    }

#define WRAP_OPENAT(name)                                                                          \
    WRAPPER(int, name, int folder, const char *path, int flags, ...)                               \
    {                                                                                              \
        va_list arguments;                                                                         \
        va_start(arguments, flags);                                                                \
        mode_t mode = mode_of(flags, arguments);                                                   \
        va_end(arguments);                                                                         \
        return noted(NEXT(name)(folder, path, flags, mode), folder, path, kinds_of_flags(flags));  \
    }

/* What _FORTIFY_SOURCE makes of open. */
#define WRAP_CHECKED_OPEN(name)                                                                    \
    WRAPPER(int, name, const char *path, int flags)                                                \
    {                                                                                              \
        return noted(NEXT(name)(path, flags), AT_FDCWD, path, kinds_of_flags(flags));              \
    }

#define WRAP_CHECKED_OPENAT(name)                                                                  \
    WRAPPER(int, name, int folder, const char *path, int flags)                                    \
    {                                                                                              \
        return noted(NEXT(name)(folder, path, flags), folder, path, kinds_of_flags(flags));        \
    }

static FILE *noted_stream(FILE *stream, const char *path, const char *mode)
{
    noted(stream ? 0 : -1, AT_FDCWD, path,
          kinds_of_flags(strchr(mode, '+') ? O_RDWR
                         : *mode == 'r'    ? O_RDONLY
                                           : O_WRONLY));
    return stream;
}

#define WRAP_FOPEN(name)                                                                           \
    WRAPPER(FILE *, name, const char *path, const char *mode)                                      \
    {                                                                                              \
        return noted_stream(NEXT(name)(path, mode), path, mode);                                   \
    }

#define WRAP_FREOPEN(name)                                                                         \
    WRAPPER(FILE *, name, const char *path, const char *mode, FILE *stream)                        \
    {                                                                                              \
        return noted_stream(NEXT(name)(path, mode, stream), path, mode);                           \
    }

/* Before glibc 2.33 there is no next one, but a program may still find ours with dlsym. */
#define WRAP_STAT(name, flags)                                                                     \
    WRAPPER(int, name, const char *path, void *status)                                             \
    {                                                                                              \
        int result = NEXT(name) ? NEXT(name)(path, status)                                         \
                                : (int)syscall(SYS_newfstatat, AT_FDCWD, path, status, flags);     \
        return noted(result, AT_FDCWD, path, USE_READ);                                            \
    }

#define WRAP_OLD_STAT(name)                                                                        \
    WRAPPER(int, name, int version, const char *path, void *status)                                \
    {                                                                                              \
        return noted(NEXT(name)(version, path, status), AT_FDCWD, path, USE_READ);                 \
    }

#define WRAP_STATAT(name)                                                                          \
    WRAPPER(int, name, int folder, const char *path, void *status, int flags)                      \
    {                                                                                              \
        int result = NEXT(name) ? NEXT(name)(folder, path, status, flags)                          \
                                : (int)syscall(SYS_newfstatat, folder, path, status, flags);       \
        return noted(result, folder, path, USE_READ);                                              \
    }

#define WRAP_ACCESS(name)                                                                          \
    WRAPPER(int, name, const char *path, int mode)                                                 \
    {                                                                                              \
        return noted(NEXT(name)(path, mode), AT_FDCWD, path, USE_READ);                            \
    }

WRAP_OPEN(open)
WRAP_OPEN(open64)
WRAP_OPENAT(openat)
WRAP_OPENAT(openat64)
WRAP_CHECKED_OPEN(__open_2)
WRAP_CHECKED_OPEN(__open64_2)
WRAP_CHECKED_OPENAT(__openat_2)
WRAP_CHECKED_OPENAT(__openat64_2)
WRAP_FOPEN(fopen)
WRAP_FOPEN(fopen64)
WRAP_FREOPEN(freopen)
WRAP_FREOPEN(freopen64)
WRAP_STAT(stat, 0)
WRAP_STAT(stat64, 0)
WRAP_STAT(lstat, AT_SYMLINK_NOFOLLOW)
WRAP_STAT(lstat64, AT_SYMLINK_NOFOLLOW)
WRAP_STATAT(fstatat)
WRAP_STATAT(fstatat64)
WRAP_OLD_STAT(__xstat)
WRAP_OLD_STAT(__xstat64)
WRAP_OLD_STAT(__lxstat)
WRAP_OLD_STAT(__lxstat64)
WRAP_ACCESS(access)
WRAP_ACCESS(eaccess)
WRAP_ACCESS(euidaccess)

WRAPPER(int, faccessat, int folder, const char *path, int mode, int flags)
{
    return noted(NEXT(faccessat)(folder, path, mode, flags), folder, path, USE_READ);
}

WRAPPER(int, statx, int folder, const char *path, int flags, unsigned mask, void *status)
{
    int result = NEXT(statx) ? NEXT(statx)(folder, path, flags, mask, status)
                             : (int)syscall(SYS_statx, folder, path, flags, mask, status);
    return noted(result, folder, path, USE_READ);
}

WRAPPER(int, mkdir, const char *path, mode_t mode)
{
    return noted(NEXT(mkdir)(path, mode), AT_FDCWD, path, USE_WRITE);
}

WRAPPER(DIR *, opendir, const char *path)
{
    DIR *folder = NEXT(opendir)(path);
    noted(folder ? 0 : -1, AT_FDCWD, path, USE_LIST);
    return folder;
}

WRAPPER(int, rename, const char *from, const char *to)
{
    return noted(NEXT(rename)(from, to), AT_FDCWD, to, USE_WRITE);
}

WRAPPER(int, renameat, int from_folder, const char *from, int folder, const char *to)
{
    return noted(NEXT(renameat)(from_folder, from, folder, to), folder, to, USE_WRITE);
}

WRAPPER(int, renameat2, int from_folder, const char *from, int folder, const char *to,
        unsigned flags)
{
    return noted(NEXT(renameat2)(from_folder, from, folder, to, flags), folder, to, USE_WRITE);
}

/* A statically linked program does not note itself. */
WRAPPER(int, execve, const char *path, char *const *arguments, char *const *environment)
{
    note_use(AT_FDCWD, path, USE_READ | USE_MISSING);
    return NEXT(execve)(path, arguments, environment);
}

WRAPPER(int, dlclose, void *library)
{
    note_loaded_objects();
    return NEXT(dlclose)(library);
}
