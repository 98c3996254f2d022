/* The GPU waits while the loop loads its next batch, or waits for workers that do. The fix has the
 * batches made beside the loop, by as many workers as keep up with it. */
#include "analyzer/findings/supply.h"

enum { ADD_WORKERS = 1, MORE_WORKERS, READ_AHEAD, MORE_THREADS };

/* Workers that cannot be helped are worth a note from this share of the loop's time on. */
#define NOTED_WAIT_SHARE 0.1

struct facts {
    struct rhythm rhythm;
    struct supply supply;
    bool is_indexed; /* so that several workers do not each give all of the data */
};

struct sorting {
    const struct search *search;
    struct host_roles *roles;
    struct claims claims;
    struct interner readers; /* the branches that were seen reading */
};

/* A socket or a pipe may bring requests, which cannot be read before they are sent. */
static bool reads_storage(const struct gap_look *look, struct host_role role)
{
    unsigned activity = look->own->activity;
    if (role.job == JOB_READS)
        return activity <= THREAD_WAITS_FOR_FILE;
    return role.job == JOB_NONE && activity == THREAD_WAITS_FOR_FILE &&
           look->gap->result_bytes <= SCALAR_BYTES;
}

/* The rest of a function that reads is parsing or decoding, unless it has results to work on. */
static bool is_in_reader(const struct sorting *sorting, const struct gap_look *look,
                         struct host_role role)
{
    return role.branch && role.job <= JOB_READS && look->gap->result_bytes <= SCALAR_BYTES &&
           look->own->activity <= THREAD_WAITS_FOR_FILE &&
           interner_find(&sorting->readers, (const void *)&role.branch, sizeof role.branch) != NONE;
}

static bool awaits_producer(const struct sorting *sorting, const struct gap_look *look)
{
    const struct host *host = &sorting->search->run->sampled;
    if (look->own->activity != THREAD_WAITS_FOR_LOCK || look->cause == look->own ||
        sorting->search->gaps->launches[look->cause->thread])
        return false;
    return host_function_of(host, look->cause->frame)->is_users ||
           host_role_of(sorting->roles, look->own->frame).job == JOB_READS;
}

static int remedy_for(const struct sorting *sorting, const struct gap_look *look,
                      struct host_role role)
{
    if (role.job == JOB_FETCHES)
        return host_roles_fetch_on_gpu(sorting->roles) ? 0 : ADD_WORKERS;
    if (role.job == JOB_AWAITS_WORKERS)
        return look->own->activity > THREAD_WAITS_FOR_CORE ? MORE_WORKERS : 0;
    if (role.job == JOB_COMMUNICATES)
        return 0;
    if (awaits_producer(sorting, look))
        return MORE_THREADS;
    return look->gap->upload_bytes > 0 &&
                   (reads_storage(look, role) || is_in_reader(sorting, look, role))
               ? READ_AHEAD
               : 0;
}

static void sort_looks(struct sorting *sorting)
{
    const struct host_gaps *gaps = sorting->search->gaps;
    FOR_EACH (look, gaps->looks) {
        struct host_role role = host_role_of(sorting->roles, look->own->frame);
        if (role.branch && reads_storage(look, role) && look->gap->round)
            intern(&sorting->readers, (const void *)&role.branch, sizeof role.branch);
    }
    FOR_EACH (look, gaps->looks) {
        struct host_role role = host_role_of(sorting->roles, look->own->frame);
        int remedy = remedy_for(sorting, look, role);
        /* One function may have two loaders, but all that it reads makes one batch. */
        int32_t line = remedy == READ_AHEAD ? 0 : (int32_t)role.caller.line;
        if (remedy)
            claims_add(&sorting->claims,
                       (struct claim_key){role.caller.function, role.caller.file, line, remedy},
                       look);
    }
}

static const char *workers_name(const struct finding *finding)
{
    return finding->remedy == MORE_THREADS ? "producer thread" : "worker";
}

static void note_no_remedy(struct search *search, const struct finding *finding)
{
    const struct facts *facts = finding->facts;
    const struct supply *supply = &facts->supply;
    AUTO_FREE char *reason =
        supply->workers && supply->cores
            ? format_string("Its %d %s%s leave no room for more on the %d core%s that it can count "
                            "on, so the batches must get cheaper to make or to read.",
                            supply->workers, workers_name(finding), plural(supply->workers),
                            supply->cores, plural(supply->cores))
            : format_string("The trace does not show its workers and the cores, so it cannot say "
                            "whether more would help.");
    notes_add(
        &search->caveats, "The GPU waits for input at %s for %s of the loop's time. %s",
        finding_site(finding)->where,
        percent_text(facts->rhythm.batch_ns / (facts->rhythm.batch_ns + supply->rest_ns)).text,
        reason);
}

static void judge(struct search *search, struct host_roles *roles, const struct claim *claim)
{
    int remedy = claim->key.remedy;
    struct finding *finding = claim_finding(search, claim, remedy == MORE_THREADS);
    struct facts *facts = finding->facts;
    struct rhythm rhythm = facts->rhythm = find_rhythm(search, finding);
    if (rhythm.batches + 1 < LEAST_BATCHES)
        return;
    FOR_EACH (look, claim->looks)
        facts->is_indexed |= host_role_of(roles, look->own->frame).is_indexed;
    struct supply *supply = &facts->supply;
    *supply = remedy == MORE_WORKERS   ? childrens_supply(search->run, finding, rhythm)
              : remedy == MORE_THREADS ? threads_supply(search, claim, finding->host_frame, rhythm)
                                       : own_supply(search->run, claim, rhythm);
    bool has_workers = remedy == MORE_WORKERS || remedy == MORE_THREADS;
    if (remedy == MORE_THREADS && (!supply->workers || rhythm.upload_bytes == 0))
        return;
    finding->workers =
        has_workers || (remedy == ADD_WORKERS && facts->is_indexed) ? workers_to_advise(supply) : 1;
    if (!has_workers || (supply->workers && finding->workers > supply->workers))
        mark_moves(search, finding);
    else if (rhythm.batch_ns > NOTED_WAIT_SHARE * (rhythm.batch_ns + rhythm.rest_ns))
        note_no_remedy(search, finding);
}

static void conclude(struct search *search)
{
    if (!search->gaps->looks.count)
        return;
    struct sorting sorting = {search, .roles = host_roles_create(search->run)};
    sort_looks(&sorting);
    claims_settle(&sorting.claims);
    FOR_EACH (claim, sorting.claims.all)
        judge(search, sorting.roles, claim);
    claims_destroy(&sorting.claims);
    interner_destroy(&sorting.readers);
    host_roles_destroy(sorting.roles);
}

/* Workers keep several batches in hand, so only their mean time counts. One that comes from another
 * process is in shared memory, whose pages are new to this one. */
static void repair(struct repair *repair, struct step *step, unsigned role)
{
    (void)role;
    const struct finding *finding = repair->finding;
    const struct facts *facts = finding->facts;
    const struct move *move = make_moves(repair, step);
    if (!move->place) {
        emit(repair, step);
        return;
    }
    double ns = supply_interval_ns(&facts->supply, finding->workers, optimism_of(repair));
    if (facts->supply.workers)
        ns *= (move->batch_ns + move->rest_ns) / (facts->rhythm.batch_ns + facts->rhythm.rest_ns);
    if (finding->remedy == ADD_WORKERS)
        step->gap_ns += pay_ns(repair, PRICE_TOUCH, move->gap->upload_bytes);
    emit_after_batch(repair, step, move, ns);
}

static void explain_supply(const struct search *search, struct finding *finding)
{
    const struct facts *facts = finding->facts;
    const struct supply *supply = &facts->supply;
    const char *within = host_place_of(&search->run->sampled, finding->host_frame)->within;
    notes_add(&finding->arithmetic,
              "%s times, the GPU waits %s for input, and the loop then takes %s%s%s%s.",
              count_text(facts->rhythm.batches).text, duration_text(facts->rhythm.batch_ns).text,
              duration_text(supply->rest_ns).text, within ? " (the stack is of a sample in " : "",
              within ? within : "", within ? ")" : "");
    notes_add(&finding->arithmetic,
              "One %s takes %s to make that much, %s of it on a core. With %d, it would come every "
              "%s. The first batch, and the first after a pause, take as long as before.",
              finding->remedy == READ_AHEAD ? "thread" : workers_name(finding),
              duration_text(supply->batch_ns).text, percent_text(supply->cpu_share).text,
              finding->workers,
              duration_text(supply_interval_ns(supply, finding->workers, TYPICAL)).text);
    if (!supply->cores)
        notes_add(&finding->arithmetic, "The trace does not say how many cores there are.");
    else
        notes_add(&finding->arithmetic, "The process can count on %d core%s%s.", supply->cores,
                  plural(supply->cores),
                  search->run->world_size > 1 ? ", if it shares them with up to 7 other ranks"
                                              : "");
    if (finding->workers > 1)
        notes_add(&finding->arithmetic,
                  "The low end of the range is for workers that slow each other down, and for "
                  "storage that is no faster with more readers.");
}

static const char *describe_workers(struct finding *finding)
{
    const struct facts *facts = finding->facts;
    const struct supply *supply = &facts->supply;
    bool are_threads = finding->remedy == MORE_THREADS, wait = supply->cpu_share < 0.5;
    finding->evidence = format_string("The GPU waits for %d %s%s %s", supply->workers,
                                      workers_name(finding), plural(supply->workers),
                                      wait ? "mostly blocked, as on storage" : "busy on the CPU");
    finding->fix = are_threads
                       ? format_string("Make the batches on %d threads, and keep their order",
                                       finding->workers)
                       : format_string("Give the DataLoader num_workers=%d", finding->workers);
    finding->precondition =
        are_threads            ? wait
                                     ? "batches can be made side by side, and their source serves more at once"
                                     : "batches can be made side by side"
        : supply->workers == 1 ? "the dataset is read by index, or each worker takes its own shard"
        : wait                 ? "the storage serves more reads at once"
                               : "the host has the memory for them";
    return are_threads ? "more-threads" : "add-workers";
}

static const char *describe(const struct search *search, struct finding *finding)
{
    const struct facts *facts = finding->facts;
    finding->advised_number = finding->workers;
    explain_supply(search, finding);
    if (facts->supply.workers)
        return describe_workers(finding);
    bool reads = finding->remedy == READ_AHEAD;
    finding->evidence =
        format_string("The GPU waits %s while each batch is %s",
                      duration_text(facts->rhythm.batch_ns).text, reads ? "read" : "loaded");
    finding->precondition = "what is loaded next does not depend on the GPU's results";
    if (reads) {
        finding->fix = format_string("Read the next batch on a thread, into a second buffer");
        return "read-ahead";
    }
    finding->fix = format_string("Give the DataLoader num_workers=%d%s", finding->workers,
                                 facts->is_indexed ? ""
                                                   : " (more would each repeat the data, unless "
                                                     "the dataset gives each its own shard)");
    notes_add(&finding->arithmetic,
              "Each worker has its own copy of the dataset, and draws its own random numbers.");
    return "add-workers";
}

const struct fault input_bound_fault = {
    .id = "input-bound",
    .tier = TIER_INTERMEDIATE,
    .is_tried_first = true,
    .at_any_size = {.plain =
                        "Make the batches beside the loop, with enough workers to keep up with it"},
    .variation = HOST_VARIATION,
    .facts_bytes = sizeof(struct facts),
    .conclude = conclude,
    .repair = repair,
    .describe = describe};
