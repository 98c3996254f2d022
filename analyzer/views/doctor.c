#include "analyzer/views/results.h"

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
    [ASPECT_COUNTERS] = {"counters", "counters"},
    [ASPECT_OPENCL] = {"opencl", "OpenCL"},
    [ASPECT_OPENCL_TRIAL] = {"opencl_trial", "OpenCL trial"},
};

const char *aspect_key(enum aspect aspect)
{
    return aspects[aspect].id;
}

const char *const health_names[] = {"skipped", "ok", "warning", "absent", "failed"};

static const char *verdict(const struct readiness *readiness)
{
    if (readiness_records_cuda(readiness))
        return readiness_records_opencl(readiness) ? "can record CUDA and OpenCL programs"
                                                   : "can record CUDA programs";
    return readiness_records_opencl(readiness) ? "can record OpenCL programs, but not CUDA programs"
                                               : "cannot record";
}

struct view *doctor_view(const struct readiness *readiness)
{
    struct view *view = view_create("Doctor", (struct view_options){0});
    add_text(view, VIEW_VERDICT, "This machine %s.", verdict(readiness));
    struct view *table = ADD_TABLE(add_section(view, NULL), ALL_ROWS, {NULL, COLUMN_WORD, 8},
                                   {NULL, COLUMN_WORD, 13}, {NULL, COLUMN_PROSE, 0});
    for (size_t i = 0; i < ASPECT_COUNT; i++) {
        const char *remedy = readiness->aspects[i].remedy;
        ADD_ROW(table, CELL(health_names[readiness->aspects[i].health]), CELL(aspects[i].label),
                CELL(readiness->aspects[i].detail));
        if (remedy)
            ADD_ROW(table, CELL(""), CELL(""), CELL(remedy));
    }
    return view;
}
