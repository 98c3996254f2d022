#include "analyzer/commands/commands.h"
#include "analyzer/commands/job_loading.h"
#include "analyzer/output/diff_output.h"
#include "analyzer/output/html/pages.h"

int diff_main(const struct arguments *arguments)
{
    const word_list *runs = &arguments->operands;
    size_t top = arguments->top ? arguments->top : DEFAULT_TOP_CHANGES;
    struct diagnosed_job before = {0}, after = {0};
    bool ok =
        (runs->count == 2 || complain("diff needs two traces: gpuanalyze diff OLD NEW")) &&
        diagnosed_job_load(&runs->items[0], 1, arguments, &before) &&
        diagnosed_job_load(&runs->items[1], 1, arguments, &after) &&
        diagnosed_job_focus(&before, process_to_compare(&before.job, &before.job, &after.job)) &&
        diagnosed_job_focus(&after, process_to_compare(&after.job, &before.job, &after.job));
    if (ok) {
        struct run_diff diff = run_diff_of(&before, &after);
        ok = !arguments->html_path || write_diff_page(arguments->html_path, &diff, top);
        if (ok && arguments->json)
            json_print(json_run_diff(&diff));
        else if (ok)
            print_run_diff(&diff, top);
        run_diff_destroy(&diff);
    }
    diagnosed_job_destroy(&before);
    diagnosed_job_destroy(&after);
    return ok ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}
