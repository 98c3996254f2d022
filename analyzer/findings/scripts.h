/* What Python frameworks put around a GPU call, and what a fix that removes the call removes too.
 *
 * PyTorch and CuPy make their calls on the script's thread, after some dispatch. JAX hands each
 * transfer to a thread of XLA's, which waits, stages the data and calls back, all without a CUDA
 * wait. So its transfers look cheap, and their cost lies in the host time around them. The
 * same goes for an upload that CuPy's asarray() or a .pin_memory() on its line has staged. */
#ifndef GPUANALYZE_SCRIPTS_H
#define GPUANALYZE_SCRIPTS_H

#include "analyzer/findings/ranges.h"
#include "analyzer/replay/step.h"

/* Allocating, touching or copying an array on the host has taken up to this, in ns a byte. More is
 * the script's own work. */
#define SLOWEST_ARRAY_NS 0.75

enum caller { CALLER_NATIVE = 1, CALLER_SCRIPT, CALLER_XLA };

struct scripts {
    const struct run *run;
    uint8_t *callers;    /* by origin; 0 until it has been followed */
    uint32_t *consumers; /* by origin of XLA's: 1 more than that of the launch which follows it */
    uint32_t xla_module; /* or NONE */

    /* Since XLA's latest launch. */
    uint32_t script_thread, upload_origin;
    int64_t kernels_end_ns;
    double handing_ns, waiting_ns;
    double beyond_ns; /* the rest of its threads' gaps */

    range_set pools; /* pinned blocks of scripts; the value is the origin that allocated each */
    /* Of the host's time, for the latest step if that is a transfer of XLA's or a staged upload. */
    double transfer_ns;
    double span_ns; /* all since the transfer or launch before, for one of XLA's */
    /* Of the host code before the latest step, what went to filling the array of a download of
     * XLA's; and how much more may. */
    double collecting_ns, uncollected_ns;
};

struct scripts *scripts_create(const struct run *run);
void scripts_destroy(struct scripts *scripts);

/* Give it the step of each call that succeeded, before the searches get that. */
void scripts_follow(struct scripts *scripts, const struct step *step);

static inline enum caller caller_of(const struct scripts *scripts, uint32_t origin)
{
    return scripts->callers[origin];
}

/* The origin whose line stands for this one. XLA's uploads have none of their own. */
uint32_t scripts_line_origin(const struct scripts *scripts, uint32_t origin);

bool share_a_line(const struct run *run, uint32_t origin, uint32_t other_origin);

#endif
