#include "analyzer/output/doctor_output.h"

#include <stdio.h>

#include "analyzer/output/json.h"
#include "analyzer/output/screen.h"

static const struct {
    const char *id, *label;
} aspects[ASPECT_COUNT] = {
    [ASPECT_RECORDER] = {"recorder", "recorder"},
    [ASPECT_PRELOAD] = {"preload", "preloading"},
    [ASPECT_SETTINGS] = {"settings", "settings"},
    [ASPECT_OUTPUT] = {"output", "output"},
    [ASPECT_STACKS] = {"stacks", "stacks"},
    [ASPECT_OTHER_TOOLS] = {"other_tools", "other tools"},
    [ASPECT_DRIVER] = {"driver", "CUDA driver"},
    [ASPECT_CUPTI] = {"cupti", "CUPTI"},
    [ASPECT_CUDA_TRIAL] = {"cuda_trial", "CUDA trial"},
    [ASPECT_OPENCL] = {"opencl", "OpenCL"},
    [ASPECT_OPENCL_TRIAL] = {"opencl_trial", "OpenCL trial"},
};

static const char *const health_names[] = {
    [HEALTH_SKIPPED] = "skipped", [HEALTH_OK] = "ok",         [HEALTH_WARNING] = "warning",
    [HEALTH_ABSENT] = "absent",   [HEALTH_FAILED] = "failed",
};

static const char *verdict(const struct readiness *readiness)
{
    if (readiness_records_cuda(readiness))
        return readiness_records_opencl(readiness) ? "can record CUDA and OpenCL programs"
                                                   : "can record CUDA programs";
    return readiness_records_opencl(readiness) ? "can record OpenCL programs, but not CUDA programs"
                                               : "cannot record";
}

void readiness_print_text(const struct readiness *readiness)
{
    printf("This machine %s.\n\n", verdict(readiness));
    for (size_t i = 0; i < ASPECT_COUNT; i++) {
        const struct observation *seen = &readiness->aspects[i];
        if (seen->health == HEALTH_SKIPPED) {
            printf("  %-8s %s\n", health_names[seen->health], aspects[i].label);
            continue;
        }
        char lead[32];
        int columns = snprintf(lead, sizeof lead, "  %-8s %-13s ", health_names[seen->health],
                               aspects[i].label);
        print_paragraph(lead, "%s", seen->detail);
        snprintf(lead, sizeof lead, "%*s", columns, "");
        if (seen->remedy)
            print_paragraph(lead, "%s", seen->remedy);
    }
}

void readiness_print_json(const struct readiness *readiness)
{
    json_t *checks = json_array();
    for (size_t i = 0; i < ASPECT_COUNT; i++) {
        const struct observation *seen = &readiness->aspects[i];
        json_array_append_new(checks, json_pack("{ss ss ss? ss?}", "id", aspects[i].id, "state",
                                                health_names[seen->health], "detail", seen->detail,
                                                "remedy", seen->remedy));
    }
    json_print(json_pack("{si sb sb sb so}", "schema", JSON_SCHEMA, "healthy",
                         readiness_is_healthy(readiness), "records_cuda",
                         readiness_records_cuda(readiness), "records_opencl",
                         readiness_records_opencl(readiness), "checks", checks));
}
