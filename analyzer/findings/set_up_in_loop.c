/* A library's plan or handle, a stream or an event that is destroyed and made again. The fix keeps
 * it. All that a library does on such a line goes: its allocations, the code that it loads, and its
 * own work on the host in between. */
#include "analyzer/findings/merging.h"
#include "analyzer/findings/repair.h"
#include "analyzer/findings/reuse.h"

enum { OPENS_LINE = 1, CONTINUES_LINE };

/* Remedies, by what is made. */
enum { OF_LIBRARY = 1, OF_STREAM, OF_EVENT, THING_COUNT };

/* A library works about this long before its first call to the driver, and after its last. */
enum { LIBRARY_LEAD_NS = 50000 };

struct state {
    struct line {
        bool is_known, makes;
        int thing;
        const struct site *site; /* its first */
    } * lines;                   /* by origin */
    struct history {
        bool is_in_loop;
        int64_t others; /* 1 more than how often the opposite had been done when it last ran */
    } * histories;      /* by a line's site */
    struct thread {
        uint32_t first; /* 1 more than the origin that began its line; 0 if it is on none */
        bool is_needless;
    } * threads;
    struct finding *findings[THING_COUNT];
    int64_t destroyed[THING_COUNT];
};

struct facts {
    double remade;
};

static bool makes(int64_t operation)
{
    return operation == OP_ALLOCATE_DEVICE || operation == OP_ALLOCATE_PINNED ||
           operation == OP_STREAM_CREATE || operation == OP_EVENT_CREATE || operation == OP_LOAD;
}

static bool destroys(int64_t operation)
{
    return is_release(operation) || operation == OP_STREAM_DESTROY || operation == OP_EVENT_DESTROY;
}

/* A library's line does what most of its calls do: cublasCreate() frees too. */
static struct line find_line(const struct search *search, uint32_t origin)
{
    const struct run *run = search->run;
    int64_t operation = run->origins.items[origin].operation;
    struct line line = {true, makes(operation), .site = site_of(run, origin)};
    if (sets_library_up(search, origin)) {
        int64_t making = 0, destroying = 0;
        FOR_EACH (site, run->sites) {
            if (site != line.site && !share_a_line(run, origin, site->origin))
                continue;
            line.site = site < line.site ? site : line.site;
            making += makes(site->operation) ? site->calls : 0;
            destroying += destroys(site->operation) ? site->calls : 0;
        }
        line.makes = making >= destroying;
        line.thing = making || destroying ? OF_LIBRARY : 0;
    } else if (caller_of(search->scripts, origin) == CALLER_NATIVE && !is_opencl(search) &&
               !stack_is_in_math_library(run, &run->origins.items[origin])) {
        line.thing = operation == OP_STREAM_CREATE || operation == OP_STREAM_DESTROY ? OF_STREAM
                     : operation == OP_EVENT_CREATE || operation == OP_EVENT_DESTROY ? OF_EVENT
                                                                                     : 0;
    }
    return line;
}

/* What is made in the place of something destroyed need not be, and nor need that have gone. The
 * first one stays for the last. A line is in such a loop once it runs both before and after the
 * opposite, which the lines of a program's phases, and of its end, do not. */
static bool is_needless(struct state *state, const struct line *line, struct history *history)
{
    struct facts *facts = state->findings[line->thing]->facts;
    int64_t *destroyed = &state->destroyed[line->thing];
    int64_t others = 1 + (line->makes ? *destroyed : (int64_t)facts->remade);
    history->is_in_loop |= history->others && history->others != others;
    history->others = others;
    if (!line->makes) {
        ++*destroyed;
        return history->is_in_loop;
    }
    bool is_remade = history->is_in_loop && (double)*destroyed > facts->remade;
    facts->remade += is_remade;
    return is_remade;
}

static void observe(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    const struct run *run = search->run;
    if (!state->lines) {
        state->lines = allocate(run->origins.count, sizeof *state->lines);
        state->histories = allocate(run->sites.count, sizeof *state->histories);
        state->threads = allocate(run->thread_count, sizeof *state->threads);
    }
    struct thread *thread = &state->threads[step->thread];
    struct line *line = &state->lines[step->origin];
    if (!line->is_known && step->engine != ENGINE_KERNELS)
        *line = find_line(search, step->origin);
    if (!line->thing) {
        thread->first = 0;
        return;
    }
    struct finding *finding = finding_at(search, step->origin, state->findings[line->thing]);
    state->findings[line->thing] = finding;
    finding->remedy = line->thing;
    /* The line's first call again is that of the next thing. */
    bool continues = thread->first && thread->first - 1 != step->origin &&
                     share_a_line(run, thread->first - 1, step->origin);
    if (!continues)
        *thread = (struct thread){
            step->origin + 1,
            is_needless(state, line, &state->histories[line->site - run->sites.items])};
    if (!thread->is_needless) {
        finding->block_bytes += step->call->operation == OP_ALLOCATE_DEVICE ? step->bytes : 0;
        return;
    }
    mark_call(search, finding, step->call->number, continues ? CONTINUES_LINE : OPENS_LINE);
    charge_call(search, finding, step,
                (double)driver_ns(step->call) + step->start_up_ns +
                    (continues ? step->gap_ns : 2 * LIBRARY_LEAD_NS));
}

static void conclude(struct search *search)
{
    struct state *state = search->state;
    free(state->lines);
    free(state->histories);
    free(state->threads);
    FOR_EACH (finding, search->findings) {
        if (((const struct facts *)(*finding)->facts)->remade < LEAST_REPEATS)
            (*finding)->bound_ns = 0;
    }
}

static void repair(struct repair *repair, struct step *step, unsigned role)
{
    if (role == CONTINUES_LINE) {
        step->gap_ns = 0;
    } else if (repair->finding->remedy == OF_LIBRARY && optimism_of(repair) != PESSIMISTIC) {
        step->gap_ns -= min_ns(step->gap_ns, LIBRARY_LEAD_NS);
    }
    step->load_ns = step->start_up_ns = 0;
    struct step wait = kept_wait(repair, step);
    drop_call(step);
    emit_with_wait(repair, step, &wait);
}

static const struct {
    const char *thing, *fix, *precondition, *sketch;
} advice[] = {[OF_LIBRARY] = {"A library's plan or handle",
                              "Make the plan or handle once, before the loop",
                              "each iteration needs the same one, and each thread has its own",
                              "keep-handle"},
              [OF_STREAM] = {"A stream", "Create it once, before the loop",
                             "work that is to run side by side keeps a stream each", "keep-stream"},
              [OF_EVENT] = {"An event", "Create it once, before the loop",
                            "each use of it has ended before the next", "keep-event"}};

static const char *describe(const struct search *search, struct finding *finding)
{
    (void)search;
    double remade = ((const struct facts *)finding->facts)->remade;
    finding->evidence = format_string("%s is destroyed and made again %s times",
                                      advice[finding->remedy].thing, count_text(remade).text);
    finding->fix = format_string("%s", advice[finding->remedy].fix);
    finding->precondition = advice[finding->remedy].precondition;
    notes_add(&finding->arithmetic, "%s calls to the driver go, with %s each time.",
              count_text(finding->calls).text,
              duration_text(finding->saving_ns.value / remade).text);
    describe_kept_wait(finding, "its wait for the device");
    return advice[finding->remedy].sketch;
}

const struct fault set_up_in_loop_fault = {.id = "alloc-in-loop",
                                           .tier = TIER_BASIC,
                                           .variation = DRIVER_VARIATION,
                                           .search_bytes = sizeof(struct state),
                                           .facts_bytes = sizeof(struct facts),
                                           .observe = observe,
                                           .conclude = conclude,
                                           .repair = repair,
                                           .describe = describe};
