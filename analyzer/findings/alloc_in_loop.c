/* Device memory that is allocated and freed again and again. The fix keeps the blocks. That also
 * ends cudaFree's wait for the device, which may be worth more than the calls themselves, unless
 * the program relies on it. */
#include "analyzer/findings/merging.h"
#include "analyzer/findings/repair.h"
#include "analyzer/findings/reuse.h"
#include "analyzer/findings/sketches.h"
#include "analyzer/run/stack.h"

enum { NEEDLESS = 1 };

/* Whose blocks they are. */
enum { OF_PROGRAM, OF_THRUST, OF_LIBRARY, OF_POOL };

struct state {
    struct reuse reuse;
    uint8_t *sets_up; /* by origin: 1 more than whether it does, once that is known */
};

static void observe_allocation(struct search *search, const struct step *step)
{
    struct noted_call needless =
        reuse_allocate(&((struct state *)search->state)->reuse, search->run, step);
    if (!needless.is_set)
        return;
    struct finding *finding = finding_at(search, step->origin, NULL);
    mark_call(search, finding, needless.number, NEEDLESS);
    charge_call(search, finding, step,
                needless.number == step->call->number ? step->cost_ns
                                                      : (double)needless.duration_ns);
}

static void observe_release(struct search *search, const struct step *step)
{
    struct noted_call needless;
    uint32_t origin = reuse_release(&((struct state *)search->state)->reuse, step, &needless);
    if (!needless.is_set)
        return;
    struct finding *finding = finding_at(search, origin, NULL);
    mark_call(search, finding, needless.number, NEEDLESS);
    name_call(search, finding, step->origin);
    /* In a script, the line to edit is the one that empties the pool. */
    if (caller_of(search->scripts, step->origin) == CALLER_SCRIPT)
        search->charges[step->origin].ns += (double)needless.duration_ns;
    finding->bound_ns += (double)needless.duration_ns;
}

static void observe(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    if (step->call->operation == OP_FREE_DEVICE)
        observe_release(search, step);
    if (step->call->operation != OP_ALLOCATE_DEVICE)
        return;
    if (!state->sets_up)
        state->sets_up = allocate(search->run->origins.count, sizeof *state->sets_up);
    uint8_t *sets_up = &state->sets_up[step->origin];
    *sets_up = *sets_up ? *sets_up : 1 + sets_library_up(search, step->origin);
    if (*sets_up == 1)
        observe_allocation(search, step);
}

static void note_kept(struct search *search, const struct shared_block *block)
{
    struct finding *finding = block->origin == NONE
                                  ? NULL
                                  : search->site_findings[run_site_of(search->run, block->origin)];
    if (finding)
        finding->block_bytes += (double)block->allocation.bytes;
}

/* The program can move the block of a container, such as a device_vector, out of the loop, but not
 * an algorithm's scratch space. */
static int owner_of(const struct run *run, const struct origin *origin)
{
    static const char *const scratch[] = {"*/thrust/*temporary_*", NULL};
    enum language language = language_of(run, origin);
    return language == IN_PYTORCH || language == IN_CUPY ? OF_POOL
           : stack_is_in_python(run, origin)             ? OF_PROGRAM
           : stack_passes_through(run, origin, scratch)  ? OF_THRUST
           : stack_is_in_math_library(run, origin)       ? OF_LIBRARY
                                                         : OF_PROGRAM;
}

static void conclude(struct search *search)
{
    struct state *state = search->state;
    const struct reuse *reuse = &state->reuse;
    FOR_EACH (block, reuse->in_use)
        note_kept(search, block);
    for (size_t origin = 0; origin < reuse->origin_count; origin++) {
        FOR_EACH (block, reuse->freed[origin])
            note_kept(search, block);
    }
    reuse_destroy(&state->reuse);
    free(state->sets_up);
    struct finding *of_allocator = NULL;
    FOR_EACH (finding, search->findings) {
        (*finding)->remedy = owner_of(search->run, &search->run->origins.items[(*finding)->origin]);
        if ((*finding)->calls < LEAST_REPEATS)
            (*finding)->bound_ns = 0;
        /* One allocator serves them all, and a free that is left would still wait for the device.
         */
        else if ((*finding)->remedy == OF_THRUST || (*finding)->remedy == OF_POOL)
            join_findings(of_allocator = of_allocator ? of_allocator : *finding, *finding);
    }
    join_within_loops(search);
}

static const struct {
    const char *fix, *precondition, *sketch;
} advice[] = {[OF_PROGRAM] = {"Allocate before the loop and free after it",
                              "the largest size is known and fits", "keep-blocks"},
              [OF_POOL] = {"Let the framework's memory pool keep its blocks",
                           "nothing else needs that memory meanwhile", "keep-blocks"},
              [OF_THRUST] = {"Give Thrust a caching allocator for its scratch space",
                             "each stream has one of its own", "cache-scratch"},
              [OF_LIBRARY] = {"Make the library's handle, plan or workspace once, before the loop",
                              "each iteration needs the same one", "keep-handle"}};

static const char *describe(const struct search *search, struct finding *finding)
{
    finding->evidence = format_string("%s is freed and allocated again %s times",
                                      bytes_text(finding->bytes / finding->calls).text,
                                      count_text(finding->calls).text);
    finding->fix = format_string("%s", advice[finding->remedy].fix);
    finding->precondition = advice[finding->remedy].precondition;
    notes_add(&finding->arithmetic, "%s pairs of calls at %s go; each block's largest stays.",
              count_text(finding->calls).text,
              duration_text(finding->tally.old_ns / finding->calls).text);
    describe_kept_wait(finding, "the free's wait");
    if (!is_opencl(search) && !(finding->cases & WAIT_STAYS))
        notes_add(&finding->arithmetic,
                  "cudaFree also waits for the device, and that wait goes too.");
    return advice[finding->remedy].sketch;
}

static void repair(struct repair *repair, struct step *step, unsigned role)
{
    (void)role;
    struct step wait = kept_wait(repair, step);
    spare_dispatch(repair, step);
    drop_call(step);
    emit_with_wait(repair, step, &wait);
}

const struct fault alloc_in_loop_fault = {.id = "alloc-in-loop",
                                          .tier = TIER_BASIC,
                                          .skips_launches = true,
                                          .variation = DRIVER_VARIATION,
                                          .search_bytes = sizeof(struct state),
                                          .observe = observe,
                                          .conclude = conclude,
                                          .repair = repair,
                                          .describe = describe};
