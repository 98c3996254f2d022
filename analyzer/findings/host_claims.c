#include "analyzer/findings/host_claims.h"

#include "analyzer/run/stack.h"

enum {
    MOST_CLAIMS = 8,
    /* A gap this long has enough looks of its own. Shorter ones before the same site share theirs.
     */
    MEASURED_GAP_NS = 40000000,
    /* After this many times the usual rest the loop has done something else, such as validation,
     * and its input starts anew. */
    PAUSE_FACTOR = 4,
};

/* A look's instant is not exact, so one may fall into a gap beside its own. A site with no more
 * than this share of the looks is left out, or its gaps would pass for batches. */
#define STRAY_SHARE 0.02

void claims_add(struct claims *claims, struct claim_key key, const struct gap_look *look)
{
    uint32_t index = intern(&claims->keys, &key, sizeof key);
    if (index == claims->all.count)
        APPEND(claims->all) = (struct claim){.key = key};
    APPEND(claims->all.items[index].looks) = *look;
    claims->all.items[index].ns += look->ns * look->gap->weight;
}

void claims_settle(struct claims *claims)
{
    SORT_BY(claims->all, ns, FALLING);
    while (claims->all.count > MOST_CLAIMS)
        free(claims->all.items[--claims->all.count].looks.items);
    SORT_BY(claims->all, ns, RISING);
}

void claims_destroy(struct claims *claims)
{
    FOR_EACH (claim, claims->all)
        free(claim->looks.items);
    free(claims->all.items);
    interner_destroy(&claims->keys);
}

/* A frame of the costliest line of the costliest function. */
static uint32_t busiest_frame(const struct host *host, const struct claim *claim, bool causes)
{
    AUTO_FREE double *function_ns = allocate(host->functions.count, sizeof *function_ns);
    AUTO_FREE double *place_ns = allocate(host->places.count, sizeof *place_ns);
    uint32_t best = NONE;
    double most_ns[2] = {-1, -1};
    for (int pass = 0; pass < 2; pass++) {
        FOR_EACH (look, claim->looks) {
            uint32_t frame = (causes ? look->cause : look->own)->frame;
            const struct host_place *place = host_place_of(host, frame);
            double *ns[] = {&function_ns[place->function], &place_ns[place - host->places.items]};
            if (pass == 0) {
                *ns[0] += look->ns;
                *ns[1] += look->ns;
            } else if (*ns[0] > most_ns[0] || (*ns[0] == most_ns[0] && *ns[1] > most_ns[1])) {
                most_ns[0] = *ns[0];
                most_ns[1] = *ns[1];
                best = frame;
            }
        }
    }
    return best;
}

void name_after_frame(const struct run *run, struct finding *finding, uint32_t frame)
{
    finding->host_frame = frame;
    free((char *)finding->host_site.where);
    finding->host_site = (struct site){0};
    for (struct stack_walk walk = stack_walk_from(run, frame); stack_next(&walk);) {
        if (walk.is_users && (!finding->host_site.where || walk.position.file)) {
            free((char *)finding->host_site.where);
            finding->host_site =
                (struct site){.position = walk.position, .where = stack_describe(&walk)};
            if (walk.position.file)
                return;
        }
    }
}

static void add_moves(const struct search *search, const struct claim *claim,
                      struct finding *finding)
{
    const struct run *run = search->run;
    const struct host_gaps *gaps = search->gaps;
    AUTO_FREE double *seen_ns = allocate(gaps->gaps.count, sizeof *seen_ns);
    AUTO_FREE struct pool {
        double seen_ns, ns;
    } *pools = allocate(run->sites.count, sizeof *pools);
    double seen_in_all_ns = 0;
    FOR_EACH (look, claim->looks) {
        seen_ns[look->gap - gaps->gaps.items] += look->ns;
        seen_in_all_ns += look->ns;
    }
    for (int pass = 0; pass < 2; pass++) {
        FOR_EACH (gap, gaps->gaps) {
            if (claim->is_steady && !is_steady_call(&run->loop, gap->call))
                continue;
            struct pool own = {seen_ns[gap - gaps->gaps.items], gap->ns};
            bool shares = gap->ns < MEASURED_GAP_NS;
            struct pool *pool = shares ? &pools[run_site_of(run, gap->origin)] : &own;
            if (pass == 0 && shares)
                *pool = (struct pool){pool->seen_ns + own.seen_ns, pool->ns + own.ns};
            else if (pass == 1 && pool->seen_ns > (shares ? STRAY_SHARE * seen_in_all_ns : 0))
                APPEND(finding->moves) = (struct move){
                    gap->call, gap->ns * fmin(pool->seen_ns / pool->ns, 1), .gap = gap};
        }
    }
}

struct finding *claim_finding(struct search *search, const struct claim *claim, bool causes)
{
    struct finding *finding = add_finding(search, LAST(claim->looks).gap->origin);
    finding->remedy = claim->key.remedy;
    finding->may_lose = true;
    name_after_frame(search->run, finding, busiest_frame(&search->run->sampled, claim, causes));
    add_moves(search, claim, finding);
    return finding;
}

/* Returns the median rest; 0 if no two batches are known to follow each other. */
static double gather_batches(struct finding *finding)
{
    AUTO_FREE ARRAY(double) rests_ns = {0};
    const struct host_gap *earlier = NULL;
    double batch_ns = 0;
    FOR_EACH (move, finding->moves) {
        batch_ns += move->ns;
        if (move < &LAST(finding->moves) && move[1].gap->round == move->gap->round)
            continue;
        move->batch_ns = batch_ns;
        move->place = !earlier                                 ? BATCH_FIRST
                      : earlier->stretch == move->gap->stretch ? BATCH_FOLLOWS
                                                               : BATCH_RESUMES;
        if (move->place == BATCH_FOLLOWS)
            APPEND(rests_ns) = move->rest_ns =
                fmax((double)(move->gap->end_ns - earlier->end_ns) - batch_ns, 0);
        earlier = move->gap;
        batch_ns = 0;
    }
    return median(rests_ns.items, rests_ns.count);
}

/* Excerpts may hold no two batches in a row, but they show how often batches come. */
static double rest_between_excerpts_ns(const struct finding *finding)
{
    double batches = 0,
           ns = (double)(LAST(finding->moves).gap->end_ns - finding->moves.items[0].gap->end_ns);
    FOR_EACH (move, finding->moves) {
        if (move->place > BATCH_FIRST) {
            batches += move->gap->weight;
            ns -= move->gap->weight * move->batch_ns;
        }
    }
    return fmax(ratio_or(ns, batches, 0), 0);
}

struct rhythm find_rhythm(const struct search *search, struct finding *finding)
{
    double usual_rest_ns = gather_batches(finding);
    if (search->report->from_excerpts && usual_rest_ns == 0 && finding->moves.count)
        usual_rest_ns = rest_between_excerpts_ns(finding);
    struct rhythm sums = {0};
    FOR_EACH (move, finding->moves) {
        if (move->place == BATCH_RESUMES)
            move->rest_ns = usual_rest_ns;
        if (move->rest_ns > fmax(PAUSE_FACTOR * usual_rest_ns, move->batch_ns))
            move->place = BATCH_FIRST;
        double weight = move->place > BATCH_FIRST ? move->gap->weight : 0;
        sums.batches += weight;
        sums.batch_ns += weight * move->batch_ns;
        sums.upload_bytes += weight * move->gap->upload_bytes;
    }
    return (struct rhythm){sums.batches, ratio_or(sums.batch_ns, sums.batches, 0), usual_rest_ns,
                           ratio_or(sums.upload_bytes, sums.batches, 0)};
}

void mark_moves(struct search *search, struct finding *finding)
{
    SORT_BY(finding->moves, call, RISING);
    FOR_EACH (move, finding->moves) {
        mark_call(search, finding, move->call, 1);
        if (!move->gap)
            continue;
        finding->calls += move->gap->weight;
        finding->bound_ns += move->gap->weight * move->ns;
        search->charges[move->gap->origin].finding = finding;
        search->charges[move->gap->origin].ns += move->gap->weight * move->ns;
    }
    finding->calls = round(finding->calls);
}

const struct move *make_moves(struct repair *repair, struct step *step)
{
    const struct finding *finding = repair->finding;
    size_t end = COUNT_UP_TO(finding->moves, call, step->call->number);
    for (size_t i = end; i && finding->moves.items[i - 1].call == step->call->number; i--)
        step->gap_ns -= finding->moves.items[i - 1].ns;
    step->gap_ns = fmax(step->gap_ns, 0);
    bool has_move = end && finding->moves.items[end - 1].call == step->call->number;
    return has_move ? &finding->moves.items[end - 1] : NULL;
}

/* `thread` runs host code for `ns`, once `after_thread` has got as far as it has. */
static void emit_host_code(struct repair *repair, const struct step *step, uint32_t thread,
                           uint32_t after_thread, double ns)
{
    struct step added = added_step(step);
    added.thread = thread;
    added.after_thread = after_thread;
    added.gap_ns = ns;
    emit(repair, &added);
}

/* The helper starts on a batch when the loop takes the one before, as with two buffers. */
void emit_after_batch(struct repair *repair, struct step *step, const struct move *move, double ns)
{
    uint32_t helper =
        (uint32_t)repair->run->thread_count + (uint32_t)__builtin_ctz(repair->finding->self);
    step->gap_ns += move->place == BATCH_FIRST     ? move->batch_ns
                    : move->place == BATCH_RESUMES ? fmax(ns - move->rest_ns, 0)
                                                   : 0;
    struct step leading = leading_step(step);
    emit(repair, &leading);
    if (move->place == BATCH_FOLLOWS) {
        emit_host_code(repair, step, helper, helper, ns);
        emit_host_code(repair, step, step->thread, helper, 0);
    }
    emit_host_code(repair, step, helper, step->thread, 0);
    emit(repair, step);
}
