/* Applies fixes to a stream of steps. Each fix is a repair that changes the steps of its finding's
 * marked calls, and passes all steps on to the next. So a copy that one fix has dropped is no
 * longer there for another to speed up, and nothing is saved twice. */
#ifndef GPUANALYZE_REPAIR_H
#define GPUANALYZE_REPAIR_H

#include "analyzer/findings/diagnosis.h"
#include "analyzer/findings/fault.h"
#include "analyzer/findings/ranges.h"

/* How well a fix turns out. */
enum optimism { PESSIMISTIC = -1, TYPICAL, OPTIMISTIC };

struct repair {
    const struct finding *finding;
    const struct run *run;
    void *state;           /* of the part of the finding that the current step belongs to */
    char *states;          /* of all its parts */
    double spared_host_ns; /* taken out of the host code that follows */
    uint32_t dropped_copy; /* 1 more than the origin of one whose line's wait goes too; or 0 */

    struct repairs *all;
    struct tally tally;
};

struct repairs {
    struct repair *items;
    size_t count;
    enum optimism optimism;
    bool optimism_matters; /* if not, the other degrees need no replay */
    range_set pinned;      /* host memory that a fix has pinned, which serves other fixes too */
    step_sink *sink;
    void *context;
};

struct repairs *repairs_create(const struct diagnosis *diagnosis, finding_set fixes,
                               enum optimism optimism, step_sink *sink, void *context);
void repairs_feed(struct repairs *repairs, const struct step *step);
void repairs_destroy(struct repairs *repairs);

/* The rest is for a fault's repair. */

static inline enum optimism optimism_of(struct repair *repair)
{
    repair->all->optimism_matters = true;
    return repair->all->optimism;
}

void emit(struct repair *repair, const struct step *step);

/* What the fix will pay for something, given the optimism. */
double pay_ns(struct repair *repair, enum price price, double amount);

/* What the fix will no longer pay, given the optimism. */
double spare_ns(struct repair *repair, enum price price, double amount);

/* Takes the call out, and leaves the host code before it. */
void drop_call(struct step *step);

/* For the allocation or free that stays. It keeps its place among the steps, but no longer meets
 * the calls and work of other threads' loops. */
void move_out_of_loop(struct step *step);

/* For a script's call that a fix takes out. These take out Python's time to make the call; the time
 * in which a framework stages or awaits a transfer that mark_transfer() has marked; and the wait
 * that PyTorch and CuPy make after a copy, unless the program relies on that. */
void spare_dispatch(struct repair *repair, struct step *step);
void spare_framework_time(struct repair *repair, struct step *step);
void drop_own_wait(struct repair *repair, const struct step *step);

/* Whether the step's wait has to stay, for one of these reasons (reliance.h). */
bool must_keep_wait(struct repair *repair, const struct step *step, unsigned reasons);

/* A call to add after one that is about to be dropped or made asynchronous. It makes the same wait,
 * if the program may rely on that, and otherwise does nothing. */
struct step kept_wait(struct repair *repair, const struct step *step);
void emit_with_wait(struct repair *repair, const struct step *step, const struct step *wait);

/* A call for a fix to add after `step`, on the same thread and stream. So far it does nothing. */
struct step added_step(const struct step *step);

/* The same, to come before `step`, from which it takes the host code that leads up to the call. */
struct step leading_step(struct step *step);

/* Makes an upload or download take `ns` in all, and block as that kind of copy does. */
void retime_copy(struct repair *repair, struct step *step, double ns);

/* Turns an upload into a copy within the device. */
void copy_on_device(struct repair *repair, struct step *step);

#endif
