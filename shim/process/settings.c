#include "shim/process/settings.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/rows.h"
#include "shim/process/message.h"
#include "shim/process/process.h"

enum { SMALLEST_CAP_BYTES = 4000 };

struct settings settings;
static bool are_valid;

static const char *setting_or(const char *name, const char *fallback)
{
    const char *value = setting(name);
    return value ? value : fallback;
}

static bool read_output(void)
{
    settings.launch = launch_read(process.run_id);
    /* A copy, since the program may change its environment before it makes a context. */
    static char pattern[2 * PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s", setting_or("GPUPROF_OUTPUT", ""));
    settings.destination = (struct destination){.pattern = *pattern ? pattern : NULL,
                                                .folder = process.start_folder,
                                                .rank_variable = settings.launch.rank_variable,
                                                .has_peers = launch_has_peers(&settings.launch)};
    char rank[24];
    snprintf(rank, sizeof rank, "%lld",
             settings.launch.rank == ABSENT ? 0 : (long long)settings.launch.rank);
    struct trace_path path;
    if (!destination_path(&settings.destination, rank, &path))
        return refuse("%s", path.problem);
    memcpy(settings.output, path.text, sizeof settings.output);
    return true;
}

static const struct unit {
    const char *name;
    double factor;
} sizes[] = {{"", 1},        {"B", 1},        {"K", 1e3},     {"KB", 1e3},     {"M", 1e6},
             {"MB", 1e6},    {"G", 1e9},      {"GB", 1e9},    {"Ki", 0x1p10},  {"KiB", 0x1p10},
             {"Mi", 0x1p20}, {"MiB", 0x1p20}, {"Gi", 0x1p30}, {"GiB", 0x1p30}, {NULL, 0}},
  times[] = {{"", 1e9}, {"s", 1e9}, {"ms", 1e6}, {"min", 60e9}, {"h", 3600e9}, {NULL, 0}};

/* Not strtod, which would follow the program's locale. */
static bool parse_quantity(const char *text, const struct unit *units, int64_t *value)
{
    double number = 0, divisor = 1;
    bool has_point = false, has_digit = false;
    for (; isdigit((unsigned char)*text) || (*text == '.' && !has_point); text++) {
        if (*text != '.') {
            number = 10 * number + (*text - '0');
            divisor *= has_point ? 10 : 1;
        }
        *(*text == '.' ? &has_point : &has_digit) = true;
    }
    text += strspn(text, " ");
    while (units->name && strcasecmp(units->name, text) != 0)
        units++;
    number = number * units->factor / divisor;
    if (!has_digit || !units->name || !(number < 0x1p62))
        return false;
    *value = (int64_t)number;
    return true;
}

static bool read_quantity(const char *name, const struct unit *units, int64_t least, int64_t *value,
                          const char *expected)
{
    const char *text = setting(name);
    return !text || (parse_quantity(text, units, value) && *value >= least) ||
           refuse("%s is \"%s\", but must be %s", name, text, expected);
}

static bool read_limits(void)
{
    return read_quantity("GPUPROF_MAX_SIZE", sizes, SMALLEST_CAP_BYTES, &settings.max_bytes,
                         "a size of at least 4K, such as 500M or 2G") &&
           read_quantity("GPUPROF_DELAY", times, 0, &settings.delay_ns,
                         "a time, such as 2.5s, 500ms or 10min") &&
           read_quantity("GPUPROF_DURATION", times, 1, &settings.duration_ns,
                         "a time above 0, such as 2.5s, 500ms or 10min");
}

static bool read_window(const char *mode)
{
    if (strcmp(mode, "profiler") == 0)
        settings.window = WINDOW_PROFILER;
    else if (strcmp(mode, "manual") == 0)
        settings.window = WINDOW_MANUAL;
    else if (strcmp(mode, "all") != 0)
        return refuse("GPUPROF_WINDOW is \"%s\", but must be all, profiler or manual", mode);
    return settings.window != WINDOW_MANUAL || !(settings.delay_ns || settings.duration_ns) ||
           refuse("GPUPROF_WINDOW=manual goes with neither GPUPROF_DELAY nor GPUPROF_DURATION");
}

static bool read_hashing(const char *mode)
{
    static const char *const modes[] = {
        [GPUPROF__HASHING__HASHING_OFF] = "off",
        [GPUPROF__HASHING__HASHING_SAMPLED] = "sampled",
        [GPUPROF__HASHING__HASHING_FULL] = "full",
    };
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(mode, modes[i]) == 0) {
            settings.hashing = (Gpuprof__Hashing)i;
            return true;
        }
    }
    return refuse("GPUPROF_HASH is \"%s\", but must be sampled, full or off", mode);
}

static bool read_sampling(const char *mode)
{
    settings.is_sampling = strcmp(mode, "on") == 0;
    return settings.is_sampling || strcmp(mode, "off") == 0 ||
           refuse("GPUPROF_SAMPLE is \"%s\", but must be on or off", mode);
}

/* The analyzer parses the sizes, and can be given others, so a typing error costs no run. */
static bool read_params(const char *params)
{
    if (snprintf(settings.params, sizeof settings.params, "%s", params) >=
        (int)sizeof settings.params)
        return refuse("GPUPROF_PARAMS is longer than %zu bytes", sizeof settings.params - 1);
    return true;
}

static void read_all(void)
{
    are_valid = read_output() && read_limits() &&
                read_window(setting_or("GPUPROF_WINDOW", "all")) &&
                read_hashing(setting_or("GPUPROF_HASH", "sampled")) &&
                read_sampling(setting_or("GPUPROF_SAMPLE", "on")) &&
                read_params(setting_or("GPUPROF_PARAMS", ""));
}

bool settings_read(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_all);
    return are_valid;
}
