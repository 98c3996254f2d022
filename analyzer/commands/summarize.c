#include <ctype.h>
#include <string.h>

#include "analyzer/base/progress.h"
#include "analyzer/commands/commands.h"
#include "analyzer/commands/share_files.h"
#include "analyzer/input/load.h"
#include "proto/launch.h"

/* By the rank in the name where there is one: if each host has a folder of its own, a task sees
 * only some of the traces, and their places in its list say nothing. */
static bool is_for_task(const struct launch *task, const trace_list *traces, size_t index)
{
    if (traces->count == 1 || task->rank < 0 || task->rank >= task->world_size)
        return true;
    const char *tag = strstr(file_name_of(traces->items[index].path), "rank");
    const char *digits = tag ? tag + strlen("rank") : "";
    size_t number = isdigit((unsigned char)*digits) ? strtoul(digits, NULL, 10) : index;
    return number % (size_t)task->world_size == (size_t)task->rank;
}

int summarize_main(const struct arguments *arguments)
{
    struct launch task = launch_read("");
    AUTO(traces_destroy) trace_list traces = {0};
    bool found = traces_find(arguments->operands.items, arguments->operands.count, &traces);
    bool ok = found;
    for (size_t i = 0; found && i < traces.count; i++) {
        progress_set_trace(i + 1, traces.count);
        if (is_for_task(&task, &traces, i))
            ok &= share_make(traces.items[i].path, arguments->machine, &arguments->selection);
    }
    return ok ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}
