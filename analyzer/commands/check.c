#include "analyzer/commands/commands.h"
#include "analyzer/commands/job_loading.h"
#include "analyzer/output/json.h"
#include "analyzer/output/show.h"

enum { EXIT_CHECK_FAILED = 1 };

static bool read_budgets(const struct arguments *arguments, struct check *check)
{
    bool ok = true;
    FOR_EACH (budget, arguments->budgets)
        ok = ok && check_add_budget(check, *budget);
    FOR_EACH (id, arguments->allowed)
        ok = ok && check_allow(check, *id);
    return ok;
}

/* Budgets hold for the traces that were named, but no process of the command may have gone wrong.
 */
static bool check_siblings(const struct diagnosed_job *run, struct check *check)
{
    bool ok = true;
    for (size_t i = 0; ok && i < run->siblings.count; i++) {
        struct diagnosed_job sibling = {0};
        ok = diagnosed_job_load(&run->siblings.items[i].path, 1, &(struct arguments){0}, &sibling);
        if (ok) {
            job_describe_troubles(&sibling.job, TROUBLE_NO_WORK, NULL, &check->problems);
            notes_add(&check->notes, "The budgets leave out other traces of the same command.");
        }
        diagnosed_job_destroy(&sibling);
    }
    return ok;
}

int check_main(const struct arguments *arguments)
{
    struct check check = {0};
    struct diagnosed_job run = {0}, baseline = {0};
    bool ok =
        read_budgets(arguments, &check) &&
        diagnosed_job_load(arguments->operands.items, arguments->operands.count, arguments, &run) &&
        (!arguments->baseline ||
         diagnosed_job_load(&arguments->baseline, 1, arguments, &baseline)) &&
        check_siblings(&run, &check) &&
        check_run(&check, &run, arguments->baseline ? &baseline : NULL);
    ok = ok && show_view(check_view(&check), !arguments->json);
    if (ok && arguments->json)
        json_print(json_check(&check));
    int status = !ok ? EXIT_BAD_INPUT : check.passed ? EXIT_SUCCESS : EXIT_CHECK_FAILED;
    check_destroy(&check);
    diagnosed_job_destroy(&run);
    diagnosed_job_destroy(&baseline);
    return status;
}
