#include "shim/files/notes.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "proto/file_uses.h"
#include "shim/base/loaded_objects.h"

enum { REMEMBERED_USES = 1 << 14 }; /* a few times what importing PyTorch makes */

static char list_path[PATH_MAX];
static pid_t first_pid;

/* A program may open or poll one file without end. */
static bool is_new(const char *path, size_t length, int kinds)
{
    static _Atomic uint64_t remembered[REMEMBERED_USES];
    uint64_t hash = XXH64(path, length, (uint64_t)kinds);
    return atomic_exchange(&remembered[hash % REMEMBERED_USES], hash) != hash;
}

/* The length of the folder's path, or 0. */
static size_t name_folder(int folder, char path[PATH_MAX])
{
    if (folder == AT_FDCWD)
        return getcwd(path, PATH_MAX) ? strlen(path) : 0;
    char link[32] = "/proc/self/fd/", *end = link + strlen(link);
    for (int rest = folder; rest >= 10; rest /= 10)
        end++;
    do
        *end-- = (char)('0' + folder % 10);
    while (folder /= 10);
    ssize_t length = readlink(link, path, PATH_MAX);
    return length > 0 ? (size_t)length : 0;
}

/* The list is opened each time, since a descriptor that stayed open would be in the program's way.
 * Going to the kernel keeps us out of our own wrappers. */
static void append(const char *path, size_t length, int kinds)
{
    struct rlimit limit;
    int list = (int)syscall(SYS_openat, AT_FDCWD, list_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct file_use use = {now.tv_sec * INT64_C(1000000000) + now.tv_nsec, kinds};
    struct iovec parts[] = {{&use, sizeof use}, {(char *)path, length + 1}};
    /* A write past the limit on file sizes would end the program. */
    bool fits = list >= 0 && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
                (rlim_t)lseek(list, 0, SEEK_END) < limit.rlim_cur / 2;
    /* A list that lacks something must not pass for whole. */
    if (!fits || syscall(SYS_writev, list, parts, 2) != (long)(sizeof use + length + 1))
        unlink(list_path);
    if (list >= 0)
        syscall(SYS_close, list);
}

/* Not in the constructor alone: other libraries' may come first. */
static bool has_list(void)
{
    const char *given = *list_path ? NULL : getenv(FILE_USES_VARIABLE);
    if (given && strlen(given) < sizeof list_path)
        stpcpy(list_path, given);
    return *list_path;
}

/* Apart, so that its buffer is on the stack only for relative paths. */
__attribute__((noinline)) static void note_relative(int folder, const char *path, int kinds)
{
    char absolute[PATH_MAX];
    size_t length = name_folder(folder, absolute);
    if (!length || length + strlen(path) + 1 >= sizeof absolute)
        return;
    length = (size_t)(stpcpy(stpcpy(absolute + length, "/"), path) - absolute);
    if (is_new(absolute, length, kinds))
        append(absolute, length, kinds);
}

void note_use(int folder, const char *path, int kinds)
{
    if (!path || !*path || !has_list())
        return;
    int saved_errno = errno;
    if (*path != '/')
        note_relative(folder, path, kinds);
    else if (is_new(path, strlen(path), kinds))
        append(path, strlen(path), kinds);
    errno = saved_errno;
}

static bool note_object(const struct dl_phdr_info *object, void *unused)
{
    (void)unused;
    if (object->dlpi_name && strchr(object->dlpi_name, '/'))
        note_use(AT_FDCWD, object->dlpi_name, USE_READ);
    return false;
}

/* A forked child must not look: another thread of its parent may have held the loader's lock. */
__attribute__((destructor)) void note_loaded_objects(void)
{
    if (getpid() == first_pid)
        each_loaded_object(note_object, NULL);
}

__attribute__((constructor)) static void note_program(void)
{
    int saved_errno = errno;
    first_pid = getpid();
    char program[PATH_MAX] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) > 0)
        note_use(AT_FDCWD, program, USE_READ);
    /* As it was named: a script, or a link that may come to point elsewhere. */
    note_use(AT_FDCWD, (const char *)getauxval(AT_EXECFN), USE_READ); // NOLINT(*-int-to-ptr)
    note_loaded_objects();
    errno = saved_errno;
}
