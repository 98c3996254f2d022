/* A fault is one kind of finding. It has a file of its own and a row in faults.c, and does two
 * things. Its search watches the run's steps go by, and marks the calls that a fix would change.
 * Its repair (repair.h) then changes the steps of those calls, once for each replay. */
#ifndef GPUANALYZE_FAULT_H
#define GPUANALYZE_FAULT_H

#include "analyzer/base/units.h"
#include "analyzer/findings/finding.h"
#include "analyzer/findings/intact.h"
#include "analyzer/findings/reliance.h"
#include "analyzer/findings/scripts.h"
#include "analyzer/run/stack.h"

struct host_gaps;
struct repair;
struct search;

/* Values for `variation`: of large copies, of the fixed cost of calls, from which the recorder's
 * has been estimated away, of calls that change page tables, and of kernels. */
#define COPY_VARIATION 0.18
#define CALL_VARIATION 0.2
#define DRIVER_VARIATION 0.28
#define KERNEL_VARIATION 0.05

struct fault {
    const char *id;
    const struct fault *needs; /* whose fix of the same copies comes first; or NULL */

    enum tier tier;

    /* The fix, if a finding's own quotes figures of the recorded size. `guarded` is for one that
     * has to allow for a wait or for other data. */
    struct {
        const char *plain, *guarded;
    } at_any_size;

    /* How far the time that the fix removes moves from one run to the next, as a share. */
    double variation;

    bool skips_launches;   /* its search is spared them, which are most of a run's steps */
    bool is_of_scripts;    /* so it is spared those of C and C++ */
    bool is_tried_first;   /* before fixes that would only speed up, or hide, what it removes */
    bool is_trade;         /* its fix changes results, so `check` does not count it */
    bool changes_all_work; /* its repair gets every operation of a marked graph or batch */
    bool needs_link;       /* so a device that is the host's own processor cannot have it */

    /* Zeroed memory for the fault's own use: search->state, finding->facts and repair->state. */
    size_t search_bytes, facts_bytes, repair_bytes;

    /* Gets the step of every call that succeeded. It may keep nothing that a step points to. A
     * fault that works from the search's `gaps` has none. */
    void (*observe)(struct search *search, const struct step *step);
    /* Optional: comes between those where a narrowed run hides what the program did. */
    void (*interrupt)(struct search *search, const struct seam *seam);
    /* Optional: follows the last step, and frees what the state points to. */
    void (*conclude)(struct search *search);
    /* Adds the facts of another finding with the same remedy. Needed if there are facts to add. */
    void (*merge)(void *facts, const void *other_facts);
    /* Gets each marked step, and must emit it, changed or not. */
    void (*repair)(struct repair *repair, struct step *step, unsigned role);
    /* Fills in a finding's text, and returns the name of its sketch (sketches.h). */
    const char *(*describe)(const struct search *search, struct finding *finding);
};

/* In the order that their fixes apply: those that move host code come while the gaps are as
 * recorded, and those that remove calls before those that speed up what is left. */
extern const struct fault *const faults[];
extern const size_t fault_count;

extern const struct fault round_trip_fault, repeated_upload_fault, edited_return_fault,
    edited_repeat_fault, alloc_in_loop_fault, pinning_overhead_fault, first_touch_fault,
    small_transfers_fault, sync_in_loop_fault, pageable_transfer_fault, slow_link_fault,
    launch_bound_fault, missed_overlap_fault, input_bound_fault, host_overlap_fault,
    default_stream_fault, staged_upload_fault, staged_download_fault, device_wait_fault,
    script_launches_fault, grouped_pageable_fault, grouped_small_fault, batch_call_fault,
    element_loop_fault, parked_module_fault, array_trip_fault, unused_tensor_cores_fault,
    unfused_kernels_fault, small_blocks_fault, set_up_in_loop_fault, held_lock_fault,
    host_arrays_fault, remade_array_fault, sleepy_poll_fault, recompilation_fault,
    unread_download_fault, serial_streams_fault;

/* A role, from 1 to 7, tells the repair what to do with a call; 0 is unmarked. */
struct mark {
    uint16_t role : 3, finding : 13;
};

/* first-touch's roles: whether an earlier download's buffer could take this one's place. */
enum { FIRST_USE = 1, REPLACEABLE };

struct charge {
    struct finding *finding;
    double ns;
};

struct search {
    const struct fault *fault;
    const struct report *report;
    const struct run *run;
    const struct costs *costs;
    const struct reliance *reliance;    /* it has followed a step before `observe` gets that */
    const struct scripts *scripts;      /* likewise */
    const struct device_writes *writes; /* of the steps before that; only while observing */
    const struct host_gaps *gaps;       /* from `conclude` on */
    void *state;
    ARRAY(struct finding *) findings;
    struct finding **site_findings;
    struct charge *charges; /* by origin */
    struct mark *marks;     /* by the place of a call (step.h); NULL while there are none */
    uint32_t *operands;     /* likewise */
    note_list caveats;
    bool is_merged; /* merging.h has seen it */
};

struct search search_create(const struct fault *fault, const struct report *report,
                            const struct costs *costs, const struct reliance *reliance);
void search_conclude(struct search *search);
void search_destroy(struct search *search);

struct finding *add_finding(struct search *search, uint32_t origin);

/* The finding that an origin's site belongs to. A site that has none yet joins `neighbour`, or
 * starts a new one if that is NULL. */
struct finding *finding_at(struct search *search, uint32_t origin, struct finding *neighbour);

void mark_call(struct search *search, const struct finding *finding, int64_t call_number,
               unsigned role);

/* The same, with a number for the repair. */
void mark_call_with(struct search *search, const struct finding *finding, int64_t call_number,
                    unsigned role, uint32_t operand);

/* Marks an upload or download so that spare_framework_time() knows what a framework adds to it.
 * Returns the most that this and spare_dispatch() can take out. */
double mark_transfer(struct search *search, const struct finding *finding, const struct step *step,
                     unsigned role);

static inline bool is_of_xla(const struct search *search, uint32_t origin)
{
    return caller_of(search->scripts, origin) == CALLER_XLA;
}

static inline uint32_t operand_of(const struct search *search, const struct step *step)
{
    return search->operands[step_place(step)];
}

/* Counts a call whose fix could save `ns`. A finding points at the origin that was charged most. */
void charge_call(struct search *search, struct finding *finding, const struct step *step,
                 double ns);

/* Names the line of a call that the fix changes too, though its time is charged to another. */
void name_call(struct search *search, struct finding *finding, uint32_t origin);

/* For `describe`: adds to the fix if a wait has to stay. `wait` names it, as in "the free's wait".
 */
void describe_kept_wait(struct finding *finding, const char *wait);

/* Adds a clause to the fix. */
void extend_fix(struct finding *finding, const char *clause);

static inline struct mark mark_of(const struct search *search, const struct step *step)
{
    return search->marks ? search->marks[step_place(step)] : (struct mark){0};
}

/* The step's role if the finding's fix changes it; otherwise 0. */
static inline unsigned role_in_fix(const struct finding *finding, const struct step *step)
{
    const struct search *search = finding->search;
    if (!step->call || (step->continues_call && !search->fault->changes_all_work))
        return 0;
    struct mark mark = mark_of(search, step);
    return mark.role && search->findings.items[mark.finding]->whole == finding ? mark.role : 0;
}

/* The loop sleeps between its turns, as one does that keeps to a frame rate. Then work that is
 * hidden behind the sleep, or made shorter, may only lengthen that. */
bool loop_is_paced(const struct report *report);

static inline bool is_opencl(const struct search *search)
{
    return run_main_device(search->run)->is_opencl;
}

static inline const struct site *site_of(const struct run *run, uint32_t origin)
{
    return &run->sites.items[run_site_of(run, origin)];
}

/* Whether it is on a line where a numerical library launches no kernel, as when it makes a plan. */
bool sets_library_up(const struct search *search, uint32_t origin);

/* The line to name for an origin's calls. */
static inline const struct site *named_site(const struct search *search, uint32_t origin)
{
    return site_of(search->run, scripts_line_origin(search->scripts, origin));
}

/* What the finding is named after. */
static inline const struct site *finding_site(const struct finding *finding)
{
    return finding->host_site.where ? &finding->host_site
                                    : named_site(finding->search, finding->origin);
}

/* The stack to show. */
struct stack_walk finding_stack(const struct finding *finding);

/* An upload or download that is all that its call does. Managed memory's are left alone: what they
 * cost depends on migrations, which are not recorded. */
static inline bool is_plain_transfer(const struct run *run, const struct step *step)
{
    if (step->engine != ENGINE_UPLOADS && step->engine != ENGINE_DOWNLOADS)
        return false;
    return step->call->operation == OP_COPY && step->call->work_count == 1 &&
           (step->pageable || run_shape(run, step->work)->memory == MEMORY_PINNED);
}

static inline enum price price_of_copy(const struct step *step, bool pageable)
{
    return copy_price(step->engine == ENGINE_UPLOADS, pageable);
}

/* What a step takes when it has nothing to wait for, until both the call and its work are over. A
 * blocking copy that came behind other work was staged in its delay. */
static inline double own_ns(const struct step *step)
{
    double lead_ns =
        step->wait == WAIT_OWN_WORK ? max_ns(step->cost_ns, step->busy_delay_ns) : step->cost_ns;
    return lead_ns + step->duration_ns + max_ns(step->tail_ns, 0);
}

/* What a call took, without the recorder's hashing. */
static inline int64_t driver_ns(const struct call *call)
{
    return driver_return_ns(call) - call->start_ns;
}

/* The two ends of an upload or download; ABSENT if unknown. */
int64_t host_address(const struct step *step);
int64_t device_address(const struct step *step);

/* "upload", "download", or "transfer" if it has both. */
const char *transfer_name(const struct run *run, const struct finding *finding);

/* Searches remember copies in tables of this size, where a newer one may push an older one out.
 * The fuzzer makes them smaller. */
#ifndef REMEMBERED_COPY_BITS
#define REMEMBERED_COPY_BITS 16
#endif
enum { REMEMBERED_COPIES = 1 << REMEMBERED_COPY_BITS };

static inline size_t memory_slot(int64_t key)
{
    return (uint64_t)key * 0x9e3779b97f4a7c15 >> (64 - REMEMBERED_COPY_BITS);
}

/* For upper bounds: the most that the GPU idles because a call made it run dry. */
enum { DRAIN_NS = 10000 };

/* What the profiler measures for a kernel that does nothing. */
enum { EMPTY_KERNEL_NS = 800 };

/* The shape of a shorter kernel is launch-bound's to judge, and not small-blocks'. */
enum { SHORTEST_JUDGED_KERNEL_NS = 20000 };

/* Up to this, the time before a script's call is what Python and the framework take to make it. */
enum { CALL_DISPATCH_NS = 20000 };

#endif
