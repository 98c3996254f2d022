#include "analyzer/base/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "analyzer/base/numbers.h"
#include "analyzer/base/task.h"

enum { QUIET_MS = 500, INTERVAL_MS = 100 };

static struct {
    int64_t due_ms; /* 0 until the first call */
    size_t trace_number, trace_count;
    bool on_screen;
} line;

static bool is_due(void)
{
    int64_t now_ms = clock_ns(CLOCK_MONOTONIC) / 1000000;
    if (!line.due_ms)
        line.due_ms = now_ms + QUIET_MS;
    if (now_ms < line.due_ms)
        return false;
    line.due_ms = now_ms + INTERVAL_MS;
    return true;
}

void progress_show(const char *task, size_t done, size_t total)
{
    if (this_worker() || !is_due() || !isatty(STDERR_FILENO))
        return;
    char trace[64] = "";
    if (line.trace_count > 1)
        snprintf(trace, sizeof trace, "trace %zu of %zu: ", line.trace_number, line.trace_count);
    fprintf(stderr, "\rgpuanalyze: %s%s %zu%%\033[K", trace, task, total ? 100 * done / total : 0);
    line.on_screen = true;
}

void progress_clear(void)
{
    if (!this_worker() && line.on_screen && line.trace_count < 2) {
        fputs("\r\033[K", stderr);
        line.on_screen = false;
    }
}

void progress_set_trace(size_t number, size_t count)
{
    line.trace_number = number;
    line.trace_count = count;
    progress_clear();
}
