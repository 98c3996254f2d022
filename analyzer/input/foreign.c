#include "analyzer/input/foreign.h"

#include <string.h>

#include "analyzer/input/json_stream.h"

static bool begins_with(const struct file_bytes *file, const char *magic)
{
    return file->size >= strlen(magic) && memcmp(file->data, magic, strlen(magic)) == 0;
}

static bool name_export_command(const struct run *run)
{
    const char *suffix = strrchr(file_name_of(run->path), '.');
    const char *folder = *run->path == '-' ? "./" : "";
    bool is_replaced = suffix && strcmp(suffix, ".sqlite") != 0;
    AUTO_FREE char *input = format_string("%s%s", folder, run->path);
    AUTO_FREE char *output = format_string("%s%.*s.sqlite", folder,
                                           is_replaced ? (int)(suffix - run->path) : -1, run->path);
    AUTO_FREE char *command = shell_command(
        (char *[]){"nsys", "export", "--type", "sqlite", "--output", output, input, NULL});
    return complain(
        "%s: only Nsight Systems reads its own reports. Export it, and give that file: %s",
        run->path, command);
}

enum foreign_outcome foreign_read(struct run *run, const struct file_bytes *file,
                                  struct foreign_process *process)
{
    bool is_read;
    if (begins_with(file, "SQLite format 3"))
        is_read = nsight_read(run, process->index, &process->count);
    else if (begins_with(file, "NVIDIA Tegra Profiler Report")) /* .nsys-rep, or the older .qdrep */
        is_read = name_export_command(run);
    else if (json_stream_recognises(file))
        is_read = pytorch_read(run);
    else
        return FOREIGN_NOT_MINE;
    return is_read ? FOREIGN_READ : FOREIGN_REFUSED;
}
