/* Fuzzes the reader of CPU timings. An input is a byte of options, and then the file. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analyzer/input/cpu_timings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *const asked_columns[] = {NULL, NULL, "1,2", "3:K,1:ms", "n,time", "1,m,3:s"};

static bool read_bytes(const uint8_t *bytes, size_t size, struct cpu_timings *timings)
{
    int file = memfd_create("timings", 0);
    if (file < 0 || write(file, bytes, size) != (ssize_t)size)
        abort();
    char *path = format_string("/proc/self/fd/%d", file);
    bool ok = cpu_timings_read(path, timings) && cpu_timings_check(timings);
    free(path);
    close(file);
    return ok;
}

static bool is_sound(const struct cpu_timings *timings)
{
    bool ok = timings->runs.count > 0;
    FOR_EACH (run, timings->runs) {
        ok &= run->ns >= 1 && run->ns < 1e17;
        for (size_t i = 0; i < timings->axes->count; i++)
            ok &= run->sizes[i] > 0 && run->sizes[i] <= MAX_SIZE;
    }
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    struct params axes = {{{.name = "n"}, {.name = "m"}}, 1 + (data[0] & 1)};
    struct params fixed = {{{.name = "threads", .value = 4}}, 1};
    struct cpu_timings timings = {
        &axes, &fixed, .columns = asked_columns[(data[0] >> 1) % COUNT_OF(asked_columns)]};
    if (read_bytes(data + 1, size - 1, &timings) && !is_sound(&timings))
        abort();
    cpu_timings_destroy(&timings);
    return 0;
}
