#include "analyzer/base/text.h"
#include "analyzer/commands/commands.h"
#include "analyzer/commands/doctor/checks.h"
#include "analyzer/commands/doctor/probe.h"
#include "analyzer/output/json.h"
#include "analyzer/output/show.h"

int doctor_main(const struct arguments *arguments)
{
    if (arguments->probe)
        return probe_main(arguments->probe);
    if (arguments->operands.count) {
        complain("doctor takes no arguments, but was given %s", arguments->operands.items[0]);
        return EXIT_BAD_INPUT;
    }
    struct readiness readiness = {0};
    if (!checks_run(&readiness))
        return EXIT_BAD_INPUT;
    show_view(doctor_view(&readiness), !arguments->json);
    if (arguments->json)
        json_print(json_doctor(&readiness));
    bool is_healthy = readiness_is_healthy(&readiness);
    readiness_destroy(&readiness);
    return is_healthy ? EXIT_SUCCESS : EXIT_FAILURE;
}
