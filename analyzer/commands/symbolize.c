#include "analyzer/base/units.h"
#include "analyzer/commands/commands.h"
#include "analyzer/input/load.h"
#include "analyzer/input/trace_file.h"

static bool store_symbols(const char *path, const char *binaries_folder)
{
    AUTO(run_release) struct run *run = run_load(path, binaries_folder);
    if (!run)
        return false;
    if (run->is_foreign) {
        complain("%s: nothing to store: another profiler wrote it, and it already holds all the "
                 "names that can be had",
                 path);
        return true;
    }
    double resolved = 0;
    FOR_EACH (frame, run->frames)
        resolved += !frame->stored && frame->position_count;
    bool has_secrets = trace_has_secrets(path);
    bool ok = !(resolved || has_secrets) || trace_store(run, NULL);
    if (ok && has_secrets)
        complain("%s: took the secrets out of its command line", path);
    if (ok)
        complain("%s: stored symbols for %s more frame%s", path, count_text(resolved).text,
                 plural(resolved));
    FOR_EACH (note, run->symbol_notes)
        complain("%s: %s", path, *note);
    return ok;
}

static bool symbolize(const char *path, const char *binaries_folder)
{
    int hold;
    if (!trace_hold(path, &hold))
        return complain("%s: still being written; wait for the program to end", path);
    bool ok = store_symbols(path, binaries_folder);
    trace_let_go(hold);
    return ok;
}

int symbolize_main(const struct arguments *arguments)
{
    AUTO(traces_destroy) trace_list traces = {0};
    if (!traces_find(arguments->operands.items, arguments->operands.count, &traces))
        return EXIT_BAD_INPUT;
    bool ok = true;
    FOR_EACH (trace, traces)
        ok &= symbolize(trace->path, arguments->binaries_folder);
    return ok ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}
