#include "analyzer/base/units.h"
#include "analyzer/commands/commands.h"
#include "analyzer/input/load.h"
#include "analyzer/input/trace_file.h"

static bool store_symbols(const char *path, const char *binaries_folder)
{
    struct run *run = run_load(path, binaries_folder);
    if (!run)
        return false;
    if (run->is_foreign) {
        complain("%s: nothing to store: another profiler wrote it, and it already holds all the "
                 "names that can be had",
                 path);
        run_destroy(run);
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
    run_destroy(run);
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

static int run_symbolize(int argc, char **argv, const struct selection *selection)
{
    (void)selection;
    static const struct option options[] = {{"binaries", required_argument, NULL, 'b'}, {0}};
    const char *binaries_folder = NULL;
    for (int option; (option = next_option(argc, argv, "", options)) != OPTIONS_END;) {
        if (option == OPTION_BAD)
            return EXIT_BAD_INPUT;
        binaries_folder = optarg;
    }
    trace_list traces = {0};
    bool ok = traces_find(argv + optind, (size_t)(argc - optind), &traces);
    if (ok) {
        FOR_EACH (trace, traces)
            ok &= symbolize(trace->path, binaries_folder);
    }
    traces_destroy(&traces);
    return ok ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

const struct command symbolize_command = {
    "symbolize",
    "Stores function names and source lines in traces, so that they read the same on any machine.\n"
    "Only binaries with the recorded build id are used. It also removes command-line secrets.\n"
    "\n"
    "Usage: gpuanalyze symbolize [--binaries FOLDER] TRACE...\n"
    "\n"
    "  --binaries FOLDER   also look here, for binaries that moved or were stripped for the run\n"
    "\n"
    "Example:\n"
    "  gpuanalyze symbolize trace.pb && scp trace.pb laptop:\n",
    run_symbolize};
