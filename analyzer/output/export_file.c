#include "analyzer/output/export_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/base/text.h"
#include "analyzer/input/json_stream.h"
#include "analyzer/input/load.h"
#include "proto/packet.h"

bool export_file_is(const char *path, const char *input)
{
    struct stat output_status, input_status;
    return (path ? stat(path, &output_status) : fstat(STDOUT_FILENO, &output_status)) == 0 &&
           stat(input, &input_status) == 0 && output_status.st_dev == input_status.st_dev &&
           output_status.st_ino == input_status.st_ino;
}

static bool has_text(const struct file_bytes *file, size_t within, const char *text)
{
    return memmem(file->data, file->size < within ? file->size : within, text, strlen(text));
}

/* A trace that is cut, packed, of a later release or for Nsight Systems alone is refused by the
 * readers, but may be the only copy of a run all the same. */
static bool is_marked_as_trace(const struct file_bytes *file)
{
    static const char *const starts[] = {"\x1f\x8b", "SQLite format 3", "NVIDIA Tegra Profiler"};
    bool found = has_text(file, PACKET_MAX_BYTES, "gpuprof\xa7");
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        found |= has_text(file, strlen(starts[i]), starts[i]);
    return found || (json_stream_recognises(file) && has_text(file, file->size, "\"traceEvents\""));
}

/* `-o *.pb` makes the first trace the output, and the others the input. */
static bool may_replace(const char *path)
{
    AUTO(file_bytes_close) struct file_bytes file = {0};
    if (!file_bytes_open(path, &file))
        return false;
    bool is_trace = file.size && (is_marked_as_trace(&file) || reads_as_trace(path, &file));
    return !is_trace ||
           complain("%s looks like a trace, and gpuanalyze replaces none; choose another name",
                    path);
}

static FILE *open_temporary(struct export_file *file, const struct stat *old)
{
    /* Through a symbolic link, it is the file behind it that gets replaced. */
    char *target = realpath(file->path, NULL);
    file->target = target ? target : format_string("%s", file->path);
    file->temporary = format_string("%s.XXXXXX", file->target);
    int descriptor = mkostemp(file->temporary, O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    mode_t mask = umask(0);
    umask(mask);
    fchmod(descriptor, old ? old->st_mode & 0777 : 0666 & ~mask);
    return fdopen(descriptor, "wb");
}

bool export_file_open(struct export_file *file, const char *path)
{
    *file = (struct export_file){.stream = stdout, .path = path};
    if (!path)
        return true;
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && S_ISREG(status.st_mode) && !may_replace(path))
        return false;
    file->stream = exists && !S_ISREG(status.st_mode)
                       ? fopen(path, "wbe")
                       : open_temporary(file, exists ? &status : NULL);
    if (file->stream)
        return true;
    complain("cannot write %s: %s", path, strerror(errno));
    free(file->target);
    free(file->temporary);
    return false;
}

bool export_file_close(struct export_file *file, bool keep)
{
    if (!file->path)
        return keep;
    bool written = !ferror(file->stream);
    written &= fclose(file->stream) == 0;
    if (keep && (!written || (file->temporary && rename(file->temporary, file->target) != 0)))
        keep = complain("cannot write %s: %s", file->path, strerror(errno));
    if (!keep && file->temporary)
        unlink(file->temporary);
    free(file->target);
    free(file->temporary);
    return keep;
}
