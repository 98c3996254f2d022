/* A script's loop keeps compiling: it makes its function anew, or gives it ever new shapes. The fix
 * compiles once. */
#include "analyzer/findings/host_claims.h"

enum { COMPILES_ONCE = 1 };

/* A first validation compiles in one turn, and a last, shorter batch in another. A loop with fewer
 * turns than this has to compile in them all. */
enum { LEAST_TURNS = 8 };

/* A number that grows with each turn. Those of one stretch are taken to have equally many calls. */
static double turn_of(const struct turns *turns, int64_t call)
{
    size_t begun = COUNT_UP_TO(turns->stretches, first_call, call);
    if (!begun)
        return 0;
    const struct turn_stretch *stretch = &turns->stretches.items[begun - 1];
    return (double)stretch->first_call +
           floor((double)stretch->turns * (double)(call - stretch->first_call) /
                 (double)max_i64(stretch->end_call - stretch->first_call, 1));
}

/* Moves are spread over gaps that did not compile, so only the looks tell. */
static double count_turns(const struct search *search, const struct claim *claim)
{
    double turns = 0, last_turn = -1;
    FOR_EACH (look, claim->looks) {
        double turn = turn_of(&search->report->turns, look->gap->call);
        if (look->ns > 0 && turn > last_turn) {
            turns += look->gap->weight;
            last_turn = turn;
        }
    }
    return turns;
}

static void judge(struct search *search, struct claim *claim)
{
    double turns = count_turns(search, claim);
    if (turns < clamp((double)search->report->turns.figures.steady_count, 2, LEAST_TURNS))
        return;
    claim->is_steady = true;
    struct finding *finding = claim_finding(search, claim, false);
    *(double *)finding->facts = turns;
    mark_moves(search, finding);
}

struct reading {
    const struct host *host;
    const struct host_gap *gap;
    struct claims claims;
};

static void claim_look(void *context, const struct host_look *look)
{
    struct reading *reading = context;
    if (host_function_of(reading->host, look->own->frame)->kind == HOST_COMPILATION)
        claims_add(&reading->claims, (struct claim_key){.remedy = COMPILES_ONCE},
                   &(struct gap_look){reading->gap, look->ns, look->own, look->cause});
}

/* XLA compiles, and tries kernels out, on threads of its own. The script waits for them. */
static void conclude(struct search *search)
{
    const struct run *run = search->run;
    struct reading reading = {.host = &run->sampled};
    struct host_reader reader = {run, claim_look, .context = &reading};
    FOR_EACH (gap, search->gaps->gaps) {
        enum caller caller = caller_of(search->scripts, gap->origin);
        bool is_helpers = caller == CALLER_XLA && run->sampled.main_thread != NONE;
        reading.gap = gap;
        if (caller != CALLER_NATIVE && is_steady_call(&run->loop, gap->call))
            host_read(&reader, is_helpers ? run->sampled.main_thread : gap->thread, gap->start_ns,
                      gap->end_ns);
    }
    FOR_EACH (claim, reading.claims.all)
        judge(search, claim);
    claims_destroy(&reading.claims);
}

/* What was compiled is not loaded again either. */
static void repair(struct repair *repair, struct step *step, unsigned role)
{
    (void)role;
    if (make_moves(repair, step)->ns > 0)
        step->load_ns = step->start_up_ns = 0;
    emit(repair, step);
}

static const char *describe(const struct search *search, struct finding *finding)
{
    finding->evidence =
        format_string("About %s steps after warm-up wait for %s",
                      count_text(*(const double *)finding->facts).text,
                      host_function_of(&search->run->sampled, finding->host_frame)->name);
    finding->fix = format_string("Make the function once, and give it arguments of one shape");
    finding->precondition = "what varies can be an argument, or be padded and masked";
    notes_add(&finding->arithmetic,
              "All compiling after warm-up goes, with the loading of its code. "
              "The work on any padding is not priced.");
    return "compile-once";
}

const struct fault recompilation_fault = {.id = "recompilation",
                                          .tier = TIER_INTERMEDIATE,
                                          .is_tried_first = true,
                                          .variation = HOST_VARIATION,
                                          .facts_bytes = sizeof(double),
                                          .conclude = conclude,
                                          .repair = repair,
                                          .describe = describe};
