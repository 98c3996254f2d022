#include "analyzer/commands/commands.h"
#include "analyzer/commands/job_loading.h"
#include "analyzer/output/json.h"
#include "analyzer/output/show.h"

int diff_main(const struct arguments *arguments)
{
    const word_list *runs = &arguments->operands;
    struct diagnosed_job before = {0}, after = {0};
    bool ok =
        (runs->count == 2 || complain("diff needs two traces: gpuanalyze diff OLD NEW")) &&
        diagnosed_job_load(&runs->items[0], 1, arguments, &before) &&
        diagnosed_job_load(&runs->items[1], 1, arguments, &after) &&
        diagnosed_job_focus(&before, process_to_compare(&before.job, &before.job, &after.job)) &&
        diagnosed_job_focus(&after, process_to_compare(&after.job, &before.job, &after.job));
    if (ok) {
        struct run_diff diff = run_diff_of(&before, &after);
        ok =
            show_view(diff_view(&diff, (struct view_options){arguments->top, arguments->html_path}),
                      !arguments->json);
        if (ok && arguments->json)
            json_print(json_run_diff(&diff));
        run_diff_destroy(&diff);
    }
    diagnosed_job_destroy(&before);
    diagnosed_job_destroy(&after);
    return ok ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}
