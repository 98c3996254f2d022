#include "analyzer/findings/ceiling.h"

#include "analyzer/findings/scripts.h"

/* Host code is large if the GPU waits for it for this share of the loop, or of the run. */
#define LARGE_SHARE 0.1

/* The copy still waits for earlier work, since the host may need what that computes. */
static struct step with_free_transfer(struct step step)
{
    if (step.call && (step.engine == ENGINE_UPLOADS || step.engine == ENGINE_DOWNLOADS)) {
        step.cost_ns = step.call->operation == OP_COPY ? 0 : step.cost_ns;
        step.duration_ns = step.hold_ns = step.tail_ns = 0;
        step.idle_delay_ns = step.busy_delay_ns = 0;
        step.holds_driver = step.could_pass = false;
    }
    return step;
}

/* What a framework does on the host for a transfer goes with it. That shows only at the transfer,
 * so it comes off the host code that follows. */
static void spare_framework(struct scripts *scripts, const struct step *step, double *owed_ns,
                            struct step *freed)
{
    if (step->call && !step->continues_call && !(step->call->flags & CALL_FAILED)) {
        scripts_follow(scripts, step);
        *owed_ns += max_ns(scripts->transfer_ns, 0) + scripts->collecting_ns;
    }
    double ns = min_ns(*owed_ns, freed->gap_ns);
    freed->gap_ns -= ns;
    *owed_ns -= ns;
}

/* Imports and compilation are listed as what happens once, and are no function of the user's. */
static const struct idle_function *large_function(const struct run *run,
                                                  const struct idle_ranking *ranking, int64_t ns)
{
    FOR_EACH (function, ranking->functions) {
        if (run->sampled.functions.items[function->function].kind == HOST_CODE)
            return function->ns > LARGE_SHARE * (double)ns ? function : NULL;
    }
    return NULL;
}

static struct top_host_code find_top(const struct report *report)
{
    const struct run *run = report->run;
    const struct idle *idle = &report->accounting.idle;
    int64_t loop_ns = report->turns.figures.steady_ns;
    struct top_host_code top = {
        large_function(run, &idle->scopes[IDLE_IN_LOOP], loop_ns), NULL, {0, 0, 0}};
    if (!top.function)
        top.function = large_function(run, &idle->whole, report->accounting.wall_ns);
    double most_ns = LARGE_SHARE * (double)loop_ns;
    for (size_t i = 0; loop_ns && !run->sampled.samples.count && i < run->sites.count; i++) {
        double ns = (double)report->turns.steady.sites[i].host_before_ns;
        top.site = ns > most_ns ? &run->sites.items[i] : top.site;
        most_ns = fmax(most_ns, ns);
    }
    return top;
}

struct removal {
    const struct run *run;
    const struct top_host_code *top;
    struct host_reader reader;
    const struct host_gaps *gaps;
    size_t next_gap;
    double *owed_ns, *sites_ns; /* the first points into the second, which has one for the exit */
};

static void count_look(void *context, const struct host_look *look)
{
    struct removal *removal = context;
    if (host_place_of(&removal->run->sampled, look->frame)->function ==
        removal->top->function->function)
        *removal->owed_ns += look->ns;
}

static uint32_t feeding_thread(struct removal *removal, const struct step *step)
{
    const struct host_gaps *gaps = removal->gaps;
    return step->call && removal->next_gap < gaps->gaps.count &&
                   gaps->gaps.items[removal->next_gap].call == step->call->number
               ? gaps->gaps.items[removal->next_gap++].thread
               : step->thread;
}

/* A look may stand for more than its gap, and then for the next ones before the same site. */
static double top_part_ns(struct removal *removal, const struct step *step)
{
    const struct run *run = removal->run;
    if (step->seam || step->gap_ns <= 0)
        return 0;
    size_t site = step->call ? run_site_of(run, step->origin) : run->sites.count;
    if (removal->top->site)
        return step->call && removal->top->site == run->sites.items + site &&
                       is_steady_call(&run->loop, step->call->number)
                   ? step->gap_ns
                   : 0;
    removal->owed_ns = &removal->sites_ns[site];
    host_read(&removal->reader, feeding_thread(removal, step), gap_start_ns(run, step),
              step->call ? step->call->start_ns : run->exiting_ns);
    double ns = min_ns(*removal->owed_ns, step->gap_ns);
    *removal->owed_ns -= ns;
    return ns;
}

struct ceilings ceilings_of(const struct report *report, const struct host_gaps *gaps)
{
    const struct run *run = report->run;
    struct ceilings ceilings = {.top = find_top(report)};
    bool has_top = ceilings.top.function || ceilings.top.site;
    struct removal removal = {run, &ceilings.top, .gaps = gaps,
                              .sites_ns = allocate(run->sites.count + 1, sizeof(double))};
    removal.reader = (struct host_reader){run, count_look, .context = &removal};
    struct stopwatch *unchanged = stopwatch_create(report),
                     *no_transfers = stopwatch_create(report), *no_top = stopwatch_create(report);
    struct schedule_walk *walk = schedule_walk(report->schedule, WITHOUT_RECORDER);
    struct scripts *scripts = scripts_create(run);
    double owed_ns = 0;
    for (struct step step; schedule_next(walk, &step);) {
        struct step freed = with_free_transfer(step);
        spare_framework(scripts, &step, &owed_ns, &freed);
        stopwatch_step(no_transfers, &freed);
        stopwatch_step(unchanged, &step);
        if (has_top) {
            step.gap_ns -= top_part_ns(&removal, &step);
            stopwatch_step(no_top, &step);
        }
    }
    free(removal.sites_ns);
    scripts_destroy(scripts);
    ceilings.unchanged = stopwatch_finish(unchanged);
    ceilings.free_transfers = timing_saved(ceilings.unchanged, stopwatch_finish(no_transfers));
    struct timing without_top = stopwatch_finish(no_top);
    if (has_top)
        ceilings.top.saved = timing_saved(ceilings.unchanged, without_top);
    return ceilings;
}
