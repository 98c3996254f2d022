/* Which waits a program may rely on. A fix that takes out a blocking call takes out its wait too,
 * whether that call is a wait by name, a copy or a free. It must keep the wait if that is what ends
 * an asynchronous transfer, orders two streams, or guards host memory that kernels can reach. Where
 * the trace leaves a doubt, the wait counts as relied on. */
#ifndef GPUANALYZE_RELIANCE_H
#define GPUANALYZE_RELIANCE_H

#include "analyzer/replay/report.h"

/* Up to this size a download is a result that the host looks at, not data to be batched. */
enum { SCALAR_BYTES = 256 };

/* What a wait is for, as bits. */
enum {
    FOR_DATA = 1,    /* an asynchronous transfer, or host code in a stream */
    FOR_SCALAR = 2,  /* an asynchronous download of a scalar */
    FOR_STREAM = 4,  /* work that another stream's then follows */
    FOR_KERNEL = 8,  /* in a program whose kernels may use host memory */
    FOR_THREAD = 16, /* another thread's transfer, in a program that hands some over */
    FOR_ANYTHING = 31
};

struct reliance *reliance_create(const struct report *report);
void reliance_destroy(struct reliance *reliance);

/* Give it the step of each call that succeeded, each seam that hides calls, and then conclude. */
void reliance_follow(struct reliance *reliance, const struct step *step);
void reliance_interrupt(struct reliance *reliance, const struct seam *seam);
void reliance_conclude(struct reliance *reliance);

/* The transfers that the latest blocking call may have waited for. Its other reasons show later. */
unsigned reliance_latest(const struct reliance *reliance);

/* Once it is concluded: the reasons for this step's wait, and for any such call's on its line. */
unsigned reliance_on_call(const struct reliance *reliance, const struct step *step);
unsigned reliance_on_line(const struct reliance *reliance, const struct step *step);

#endif
