/* The code that shows a finding's fix, in the language of its line. The texts are the files in
 * sketches/, whose README has their format. */
#ifndef GPUANALYZE_SKETCHES_H
#define GPUANALYZE_SKETCHES_H

#include "analyzer/findings/finding.h"

enum language {
    IN_CUDA,
    IN_OPENCL,
    IN_PYTORCH,
    IN_CUPY,
    IN_NUMBA,
    IN_JAX,
    IN_OTHER_PYTHON,
    IN_SHELL
};

/* What the user's line of an origin is written in. */
enum language language_of(const struct run *run, const struct origin *origin);

/* Sets `before`, `after` and `in_python`, for the finding's cases. */
void sketch_fix(struct finding *finding, const char *name, enum language language);

#endif
