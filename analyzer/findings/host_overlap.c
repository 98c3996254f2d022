/* Host work that waits its turn behind the GPU's, though it could run beside it. A trace does not
 * show what host code reads, so there are two proofs that it can: no results have reached the host
 * since the kernels that it follows, or all that it does with them is to write them out. Work that
 * follows a download in any other way is priced, but not advised. A script is the exception: it can
 * leave a result on the device, and code that does need it then waits for it or fails. */
#include "analyzer/findings/host_claims.h"

enum { WAIT_LATER = 1, WRITE_BEHIND, UNPROVEN, READ_LATER };

struct facts {
    struct rhythm rhythm;    /* of the writing */
    double ns, times;        /* of other work */
    struct kernel_wait wait; /* one of those that it follows */
    bool needs_buffer;
};

/* Code that sleeps or waits may be waiting for the results to be used elsewhere. */
static int remedy_for(const struct run *run, const struct gap_look *look, struct host_role role)
{
    const struct host_gap *gap = look->gap;
    if (look->own->activity > THREAD_WAITS_FOR_FILE || role.job > JOB_WRITES ||
        host_function_of(&run->sampled, look->own->frame)->kind != HOST_CODE)
        return 0;
    if (role.job == JOB_WRITES)
        return gap->result_bytes > SCALAR_BYTES ? WRITE_BEHIND : 0;
    if (gap->wait.call == ABSENT || look->own->frame == NONE)
        return 0;
    if (gap->wait.is_blind)
        return WAIT_LATER;
    return role.job == JOB_NONE && gap->wait.download != NONE &&
                   fmax(gap->upload_bytes, gap->result_bytes) > SCALAR_BYTES
               ? UNPROVEN
               : 0;
}

/* It is on an earlier line of the loop that downloads, so it belongs to the next iteration. */
static bool opens_next_iteration(const struct search *search, const struct gap_look *look,
                                 struct host_role role)
{
    uint32_t download = look->gap->wait.download;
    const struct position *line = &site_of(search->run, download)->position;
    return caller_of(search->scripts, download) == CALLER_SCRIPT && look->gap->upload_bytes > 0 &&
           role.caller.function == line->function && role.caller.file == line->file &&
           role.caller.line < line->line;
}

/* The fix is an edit, which must be right each time that the line runs. */
static bool *find_doubtful_sites(const struct search *search)
{
    bool *is_doubtful = allocate(search->run->sites.count, sizeof *is_doubtful);
    FOR_EACH (gap, search->gaps->gaps) {
        if (gap->wait.call != ABSENT && !gap->wait.is_blind)
            is_doubtful[run_site_of(search->run, gap->origin)] = true;
    }
    return is_doubtful;
}

static void sort_looks(const struct search *search, struct claims *claims)
{
    struct host_roles *roles = host_roles_create(search->run);
    AUTO_FREE bool *is_doubtful = find_doubtful_sites(search);
    FOR_EACH (look, search->gaps->looks) {
        struct host_role role = host_role_of(roles, look->own->frame);
        int remedy = remedy_for(search->run, look, role);
        if (remedy == UNPROVEN && opens_next_iteration(search, look, role))
            remedy = READ_LATER;
        if (remedy == WRITE_BEHIND)
            claims_add(claims,
                       (struct claim_key){role.caller.function, role.caller.file, 0, remedy}, look);
        else if (remedy &&
                 (remedy >= UNPROVEN || !is_doubtful[run_site_of(search->run, look->gap->origin)]))
            claims_add(claims,
                       (struct claim_key){site_of(search->run, look->gap->wait.origin)->where, NULL,
                                          0, remedy},
                       look);
    }
    host_roles_destroy(roles);
}

/* What a gap loses, the gap before its wait gains. */
static void move_before_waits(const struct search *search, const struct claim *claim,
                              struct finding *finding)
{
    struct facts *facts = finding->facts;
    facts->wait = LAST(claim->looks).gap->wait;
    for (size_t i = 0, count = finding->moves.count; i < count; i++) {
        struct move *move = &finding->moves.items[i];
        const struct host_gap *gap = move->gap;
        if (gap->wait.call == ABSENT ||
            site_of(search->run, gap->wait.origin)->where != claim->key.function)
            move->ns = 0;
        double ns = move->ns;
        if (ns == 0)
            continue;
        facts->ns += gap->weight * ns;
        facts->times += gap->weight;
        facts->needs_buffer |= gap->wait.reasons & FOR_DATA;
        APPEND(finding->moves) = (struct move){gap->wait.call, .ns = -ns};
    }
}

/* Code after the download's line may well be using it, and then the next batch may follow from
 * that.
 */
static bool results_are_only_kept(const struct claims *claims, const struct claim *claim)
{
    const double using_share = 0.25;
    FOR_EACH (other, claims->all) {
        if (other->key.remedy == UNPROVEN && other->key.function == claim->key.function &&
            other->ns > using_share * claim->ns)
            return false;
    }
    return true;
}

/* The line to edit is the download's. */
static void name_download(struct search *search, struct finding *finding)
{
    const struct facts *facts = finding->facts;
    FOR_EACH (move, finding->moves) {
        if (move->gap) {
            search->charges[move->gap->origin] = (struct charge){0};
            finding->device_bytes += move->gap->weight * move->gap->result_bytes;
        }
    }
    free((char *)finding->host_site.where);
    finding->host_site = (struct site){0};
    finding->origin = facts->wait.download;
    search->charges[finding->origin] = (struct charge){finding, finding->bound_ns};
}

static void judge(struct search *search, const struct claims *claims, const struct claim *claim)
{
    struct finding *finding = claim_finding(search, claim, false);
    struct facts *facts = finding->facts;
    if (finding->remedy == WRITE_BEHIND) {
        facts->rhythm = find_rhythm(search, finding);
        if (facts->rhythm.batches + 1 < LEAST_BATCHES)
            return;
    } else {
        move_before_waits(search, claim, finding);
    }
    if (finding->remedy >= UNPROVEN && facts->times < LEAST_BATCHES)
        return;
    if (finding->remedy == READ_LATER && !results_are_only_kept(claims, claim))
        finding->remedy = UNPROVEN;
    if (finding->remedy == UNPROVEN) {
        finding->lacks_proof =
            format_string("the host code may use what the download at %s brings, which a trace "
                          "cannot show. Double buffering is safe for any part that does not feed "
                          "on the latest results",
                          site_of(search->run, facts->wait.download)->where);
    }
    mark_moves(search, finding);
    if (finding->remedy == READ_LATER)
        name_download(search, finding);
}

static void conclude(struct search *search)
{
    if (!search->gaps->looks.count)
        return;
    AUTO(claims_destroy) struct claims claims = {0};
    sort_looks(search, &claims);
    claims_settle(&claims);
    FOR_EACH (claim, claims.all)
        judge(search, &claims, claim);
}

/* Writing behind the loop takes as long as reading ahead of it, with the last batch for the first.
 */
static void repair(struct repair *repair, struct step *step, unsigned role)
{
    (void)role;
    const struct move *move = make_moves(repair, step);
    if (!move->place) {
        emit(repair, step);
        return;
    }
    bool shares_core = repair->run->cores == 1;
    emit_after_batch(repair, step, move, move->batch_ns + (shares_core ? move->rest_ns : 0));
}

static const char *describe_writing(struct finding *finding)
{
    const struct rhythm *rhythm = &((const struct facts *)finding->facts)->rhythm;
    finding->evidence = format_string("The GPU waits %s while each result is written",
                                      duration_text(rhythm->batch_ns).text);
    finding->fix = format_string("Write it on a thread, and download the next to a second buffer");
    finding->precondition = "the loop does not read that file back";
    notes_add(
        &finding->arithmetic,
        "%s times, %s of writing moves beside the %s that the loop takes for the next result.",
        count_text(rhythm->batches).text, duration_text(rhythm->batch_ns).text,
        duration_text(rhythm->rest_ns).text);
    return "write-behind";
}

static const char *describe_reading(struct finding *finding)
{
    const struct facts *facts = finding->facts;
    finding->evidence =
        format_string("The download waits for the GPU, which then waits %s for the next batch",
                      duration_text(facts->ns / facts->times).text);
    finding->fix = format_string(
        "Leave the results on the device (%s in all), and download them after the loop",
        bytes_text(finding->device_bytes).text);
    finding->precondition =
        "the next batch does not depend on them, and each is an array of its own";
    notes_add(&finding->arithmetic,
              "%s times, the host prepares the next batch while the kernels run.",
              count_text(facts->times).text);
    return "download-later";
}

static const char *describe(const struct search *search, struct finding *finding)
{
    const struct facts *facts = finding->facts;
    if (finding->remedy == WRITE_BEHIND)
        return describe_writing(finding);
    if (finding->remedy == READ_LATER)
        return describe_reading(finding);
    const char *wait = site_of(search->run, facts->wait.origin)->where;
    bool needs_buffer = facts->needs_buffer;
    finding->evidence = format_string("%s of host work waits for kernels that it does not need",
                                      duration_text(facts->ns).text);
    finding->fix = format_string("Do that work before the wait at %s%s", wait,
                                 needs_buffer ? ", into a second buffer" : "");
    finding->precondition = "the wait is not there to time the kernels, or for another process";
    notes_add(&finding->arithmetic,
              "%s time%s, %s of host work moves before the wait, where it runs beside the kernels. "
              "It cannot read their results: nothing is downloaded between the two.",
              count_text(facts->times).text, plural(facts->times),
              duration_text(facts->ns / facts->times).text);
    if (needs_buffer)
        notes_add(&finding->arithmetic, "The wait also ends an upload, so the host must leave "
                                        "that upload's buffer alone until then.");
    return needs_buffer ? "two-buffers" : "wait-later";
}

const struct fault host_overlap_fault = {.id = "host-overlap",
                                         .tier = TIER_INTERMEDIATE,
                                         .variation = HOST_VARIATION,
                                         .facts_bytes = sizeof(struct facts),
                                         .conclude = conclude,
                                         .repair = repair,
                                         .describe = describe};
