/* Runs of one program at several sizes, reduced to what growth is fitted to. It keeps no Run. */
#ifndef GPUANALYZE_STUDY_H
#define GPUANALYZE_STUDY_H

#include "analyzer/base/params.h"
#include "analyzer/model/growth/usage.h"
#include "analyzer/model/report.h"

enum { MAX_AXES = 2 };

/* The values of the parameters that vary. An axis that is not in use is 1. */
struct size {
    double axes[MAX_AXES];
};

enum size_source {
    SIZE_FROM_ARGUMENT,
    SIZE_FROM_TRACE,
    SIZE_FROM_COMMAND,
    SIZE_FROM_UPLOADS,
    SIZE_UNKNOWN /* of a single run that uploads nothing */
};

struct sample {
    char *path;
    ARRAY(const char *) command;
    const char *program, *device_name, *host, *build_id; /* never NULL */
    struct params params;
    enum size_source source; /* of `params`, if it has any */
    struct size size;
    usage_list usage;
    struct totals totals;
    double wall_ns;      /* without the recorder */
    double replay_error; /* of the unchanged replay, as a fraction */
    double peak_host_bytes, peak_device_bytes;
    bool includes_tear_down;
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
    ARRAY(struct sample) samples;
    struct device device;
    note_list notes; /* what was left out, or is doubtful */

    /* Set by study_settle. */
    enum size_source source;
    struct params axes, fixed;  /* the parameters that vary, and those that never do */
    ARRAY(struct level) levels; /* smallest first */
};

/* Leaves out, with a note, a run that is incomplete, failed or did no GPU work. `params` is from
 * TRACE:n=..., or NULL. False, with a message, if the size cannot be read. */
bool study_add(struct study *study, const struct report *report, const char *params);

/* Whether the samples come from different builds, so that they must be added to a study that
 * ignores lines instead. */
bool study_mixes_builds(const struct study *study);

/* Finds each sample's size. Returns NULL, or why these runs cannot be studied together, which the
 * caller frees. */
char *study_settle(struct study *study);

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
