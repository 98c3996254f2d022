#include "analyzer/input/file_bytes.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/base/text.h"

/* Reading past the end of a mapped file raises SIGBUS. */
static void report_shrinking(int signal_number)
{
    (void)signal_number;
    static const char text[] = "gpuanalyze: a file was cut short while it was being read\n";
    (void)!write(STDERR_FILENO, text, sizeof text - 1);
    _exit(2);
}

static bool map(const char *path, int descriptor, struct file_bytes *file)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return complain("%s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return complain("%s: not a regular file; save the trace to one first", path);
    *file = (struct file_bytes){.size = (size_t)status.st_size, .mode = status.st_mode & 0777};
    if (!file->size)
        return true;
    signal(SIGBUS, report_shrinking);
    void *data = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    file->data = data == MAP_FAILED ? NULL : data;
    return file->data || complain("%s: %s", path, strerror(errno));
}

bool file_bytes_open(const char *path, struct file_bytes *file)
{
    /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return complain("%s: %s", path, strerror(errno));
    bool mapped = map(path, descriptor, file);
    close(descriptor);
    return mapped;
}

void file_bytes_close(struct file_bytes *file)
{
    if (file->data)
        munmap((void *)file->data, file->size);
}

void file_bytes_rest(const struct file_bytes *file)
{
    madvise((void *)file->data, file->size, MADV_DONTNEED);
}
