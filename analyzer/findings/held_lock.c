/* Threads that run the same code take turns at a lock, and its holder runs host code while the GPU
 * idles. The fix lets go of the lock first, so that they run that code side by side. */
#include "analyzer/findings/host_claims.h"

enum { RELEASE_EARLIER = 1 };

/* Of very many threads, only these are looked at. */
enum { MOST_THREADS = 256 };

struct facts {
    double ns, rest_ns; /* of the host code, and of all else in that time */
    int threads;        /* the most that were seen at the lock */
    uint32_t code_frame;
};

struct queue {
    int length;
    uint32_t frame; /* of a thread in it */
};

/* A thread that joins the holder waits for it too, but from other code. */
static struct queue queue_behind(const struct host *host, const struct host_sample *holder)
{
    struct queue queue = {0, NONE};
    const char *root = host_place_of(host, holder->frame)->root;
    for (uint32_t thread = 0; thread + 1 < host->first_samples.count && thread < MOST_THREADS;
         thread++) {
        const struct host_sample *sample = host_sample_after(host, thread, holder->last_ns);
        if (root && sample < host_samples_end(host, thread) &&
            sample->start_ns <= holder->last_ns && sample->activity == THREAD_WAITS_FOR_LOCK &&
            sample->awaited == holder->thread && host_place_of(host, sample->frame)->root == root)
            queue = (struct queue){queue.length + 1, sample->frame};
    }
    return queue;
}

/* A lock that is there for the host code itself, as around a shared table, is free during the GPU
 * calls. Then the latest of those is of a thread that has let go of it. */
static bool is_held_since_call(const struct claim *claim)
{
    double lead_ns = 0;
    FOR_EACH (look, claim->looks) {
        const struct latest_call *latest = &look->gap->latest;
        if (look->cause->last_ns > latest->start_ns)
            lead_ns += look->cause->thread == latest->thread ? look->ns : -look->ns;
    }
    return lead_ns > 0;
}

static void judge(struct search *search, const struct claim *claim)
{
    struct finding *finding = claim_finding(search, claim, true);
    struct facts *facts = finding->facts;
    facts->code_frame = finding->host_frame;
    FOR_EACH (look, claim->looks) {
        struct queue queue = queue_behind(&search->run->sampled, look->cause);
        if (queue.length >= facts->threads) {
            facts->threads = queue.length + 1;
            name_after_frame(search->run, finding, queue.frame);
        }
    }
    if (finding->moves.count < LEAST_BATCHES || search->run->cores == 1)
        return;
    mark_moves(search, finding);
    facts->ns = finding->bound_ns;
    facts->rest_ns =
        fmax((double)(LAST(finding->moves).gap->end_ns - finding->moves.items[0].gap->start_ns) -
                 facts->ns,
             0);
}

static void conclude(struct search *search)
{
    const struct host *host = &search->run->sampled;
    if (!search->gaps->looks.count || search->run->thread_count < 2)
        return;
    AUTO(claims_destroy) struct claims claims = {0};
    struct host_roles *roles = host_roles_create(search->run);
    FOR_EACH (look, search->gaps->looks) {
        const struct host_sample *holder = look->cause;
        if (holder->activity != THREAD_RUNNING ||
            caller_of(search->scripts, look->gap->origin) != CALLER_NATIVE)
            continue;
        struct queue queue = queue_behind(host, holder);
        struct position lock = host_role_of(roles, queue.frame).caller;
        if (lock.function && host_role_of(roles, holder->frame).job == JOB_NONE)
            claims_add(
                &claims,
                (struct claim_key){lock.function, lock.file, (int32_t)lock.line, RELEASE_EARLIER},
                look);
    }
    host_roles_destroy(roles);
    claims_settle(&claims);
    FOR_EACH (claim, claims.all) {
        if (is_held_since_call(claim))
            judge(search, claim);
    }
}

static double side_by_side(const struct finding *finding)
{
    int threads = ((const struct facts *)finding->facts)->threads;
    int64_t cores = finding->search->run->cores;
    return (double)(cores > 0 ? min_i64(threads, cores) : threads);
}

/* The threads still take turns at the rest. At worst two of them share each core. */
static void repair(struct repair *repair, struct step *step, unsigned role)
{
    (void)role;
    const struct facts *facts = repair->finding->facts;
    double threads = side_by_side(repair->finding);
    threads = optimism_of(repair) == PESSIMISTIC ? fmax(threads / 2, 1) : threads;
    double left_ns = fmax((facts->ns + facts->rest_ns) / threads - facts->rest_ns, 0);
    step->gap_ns += make_moves(repair, step)->ns * ratio_or(left_ns, facts->ns, 0);
    emit(repair, step);
}

static const char *describe(const struct search *search, struct finding *finding)
{
    const struct facts *facts = finding->facts;
    finding->evidence = format_string(
        "%d threads take turns at this lock, and hold it for %s of host code, mostly %s",
        facts->threads, duration_text(facts->ns).text,
        host_function_of(&search->run->sampled, facts->code_frame)->name);
    finding->fix = format_string("Hold the lock for the GPU calls only, and not for that code");
    finding->precondition = "that code uses nothing else that the lock guards";
    notes_add(&finding->arithmetic,
              "That code runs on %s cores at once. The other %s still take turns.",
              count_text(side_by_side(finding)).text, duration_text(facts->rest_ns).text);
    return "unlock-earlier";
}

const struct fault held_lock_fault = {.id = "host-overlap",
                                      .tier = TIER_INTERMEDIATE,
                                      .variation = HOST_VARIATION,
                                      .facts_bytes = sizeof(struct facts),
                                      .conclude = conclude,
                                      .repair = repair,
                                      .describe = describe};
