/* Runs of one program at several sizes, reduced to what growth is fitted to. It keeps no Run. */
#ifndef GPUANALYZE_STUDY_H
#define GPUANALYZE_STUDY_H

#include "analyzer/base/params.h"
#include "analyzer/predict/figures.h"
#include "analyzer/predict/usage.h"
#include "analyzer/replay/report.h"
#include "analyzer/summary/grouping.h"

enum { MAX_AXES = 2 };

/* The values of the parameters that vary. An axis that is not in use is 1. */
struct size {
    double axes[MAX_AXES];
};

/* For qsort: by the product of the axes, and then by the first. */
static inline int size_order(struct size left, struct size right)
{
    int order = COMPARE(left.axes[0] * left.axes[1], right.axes[0] * right.axes[1]);
    return order ? order : COMPARE(left.axes[0], right.axes[0]);
}

enum size_source {
    SIZE_FROM_ARGUMENT,
    SIZE_FROM_TRACE,
    SIZE_FROM_COMMAND,
    SIZE_FROM_UPLOADS,
    SIZE_UNKNOWN /* of a single run that uploads nothing */
};

/* One process; or in a study's `samples`, the process that stands for a run. */
struct sample {
    char *path;
    uint32_t place_in_file;        /* another profiler's file may hold several processes */
    uint32_t number, first_of_run; /* in the order of study_add */
    int64_t rank, world_size;      /* ABSENT unless it is one of several ranks */
    ARRAY(const char *) command;
    const char *program, *host, *build_id; /* never NULL */
    uint32_t label, place_in_grouping;
    const char *problem;  /* why its run cannot be used, or NULL */
    struct device device; /* its name is never NULL */
    struct params params;
    enum size_source source; /* of `params`, if it has any */
    usage_list usage;
    struct totals totals;
    double wall_ns, own_ns; /* without the recorder; the second also without collectives */
    double replay_error;    /* of the unchanged replay, as a signed fraction */
    double peak_host_bytes, peak_device_bytes;
    double library_bytes; /* of the device's: math libraries' workspaces, and a pool sized to it */
    bool is_idle, replay_holds, includes_tear_down, has_host_samples, has_readings;

    /* Of a run. Its peak_host_bytes is that of its fullest process. */
    struct size size;
    struct sample *processes; /* those that did GPU work, by rank */
    size_t process_count;
    double run_upload_bytes, fullest_device_bytes;
};

/* The repeats of one size. */
struct level {
    struct size size;
    const struct sample *samples; /* by wall time */
    size_t count;
};

/* Starts zeroed. */
struct study {
    struct group_table table;
    ARRAY(struct sample) processes;
    struct interner labels;                /* of TRACE:n=..., where "" is none */
    ARRAY(struct grouping) groupings;      /* for each label, since a run has only one */
    note_list notes;                       /* what was left out, or is doubtful */
    const struct machine_profile *profile; /* of the machine that made the runs; or NULL */

    /* Set by study_settle. */
    ARRAY(struct sample) samples;
    struct device device;
    struct machine_figures figures;
    uint32_t
        followed; /* the one of each sample's processes that stands for it; NONE if it varies */
    enum size_source source;
    struct params axes, fixed;  /* the parameters that vary, and those that never do */
    double fixed_size;          /* the part of the first axis that no run goes without */
    ARRAY(struct level) levels; /* smallest first */
};

/* Adds one process. `params` is from TRACE:n=..., or NULL. False, with a message, if the size
 * cannot be read. */
bool study_add(struct study *study, const struct report *report, const char *params,
               uint32_t place_in_file);

/* Whether the processes come from different builds, so that they must be added to a study that
 * ignores lines instead. */
bool study_mixes_builds(const struct study *study);

void study_destroy(struct study *study);

/* The repeat with the median wall time. */
static inline const struct sample *level_typical(const struct level *level)
{
    return &level->samples[(level->count - 1) / 2];
}

/* The axes with the values of `size`. */
struct params study_params(const struct study *study, struct size size);

const char *size_source_text(enum size_source source);

#endif
