/* A script's loop has NumPy work on arrays that it has just downloaded, or is about to upload,
 * while the GPU idles. The frameworks have the same operations, and one fault's fix uses those. The
 * other's is for work that gives the same upload each time. */
#include "analyzer/findings/host_claims.h"

enum { ON_DEVICE = 1, MAKES_ONCE };

/* A role beside that of mark_moves(), for a transfer that goes with the work. It may end a gap too.
 */
enum { NEEDLESS_TRANSFER = 2 };

/* Up to this size, an operation's launch costs as much as NumPy's loop. */
enum { SMALL_ARRAY_BYTES = 64 << 10 };

/* Sorting or drawing normal deviates takes NumPy about 3 ns a byte. Far more is a Python loop over
 * small pieces, which a GPU would make slower. */
#define SLOWEST_NS_A_BYTE 50.0

/* What the same work takes there: some launches, and a share of the CPU's time. */
enum { LAUNCHES_NS = 100000 };
static const double device_shares[] = {0.15, 0.03, 0.01}; /* by optimism */

struct facts {
    double ns, times, bytes;
    double same;                 /* of the uploads that follow it, and were compared in full */
    const struct site *transfer; /* that goes; or NULL */
    bool draws;
};

/* A look in the kernel shows only Python's frames, so a line is judged by those that show more. */
struct line {
    double array_ns, other_ns;
    bool draws;
};

struct sorting {
    const struct search *search;
    struct host_roles *roles;
    struct interner keys;
    ARRAY(struct line) lines;
};

static double moved_bytes(const struct host_gap *gap)
{
    return fmax(gap->upload_bytes, gap->result_bytes);
}

/* NULL unless the look is of the script's own code, beside a large transfer. */
static struct line *line_of(struct sorting *sorting, const struct gap_look *look)
{
    const struct host *host = &sorting->search->run->sampled;
    const struct host_place *place = host_place_of(host, look->own->frame);
    const struct host_function *function = &host->functions.items[place->function];
    if (look->own->activity != THREAD_RUNNING || !function->is_users ||
        function->kind != HOST_CODE || moved_bytes(look->gap) <= SMALL_ARRAY_BYTES ||
        caller_of(sorting->search->scripts, look->gap->origin) == CALLER_NATIVE)
        return NULL;
    uint32_t index =
        intern(&sorting->keys, (int64_t[]){place->function, place->line}, 2 * sizeof(int64_t));
    EXTEND(sorting->lines, (size_t)index + 1);
    return &sorting->lines.items[index];
}

static void weigh_lines(struct sorting *sorting)
{
    FOR_EACH (look, sorting->search->gaps->looks) {
        struct line *line = line_of(sorting, look);
        if (!line)
            continue;
        struct host_role role = host_role_of(sorting->roles, look->own->frame);
        bool is_arrays = role.job == JOB_NONE && role.callee >= CALLS_ARRAYS;
        line->array_ns += is_arrays ? look->ns : 0;
        line->other_ns += !is_arrays && role.callee != CALLS_NOTHING ? look->ns : 0;
        line->draws |= role.callee == CALLS_RANDOM;
    }
}

/* Work that is most of the time between a download and the next launch is what the download is for.
 */
static bool reduces_result(const struct move *move)
{
    return move->gap->result.bytes > fmax(move->gap->upload_bytes, SMALL_ARRAY_BYTES) &&
           move->ns > move->gap->ns / 2;
}

static void gather_facts(struct sorting *sorting, const struct claim *claim,
                         struct finding *finding)
{
    struct facts *facts = finding->facts;
    FOR_EACH (look, claim->looks)
        facts->draws |= line_of(sorting, look)->draws;
    FOR_EACH (move, finding->moves) {
        const struct host_gap *gap = move->gap;
        facts->ns += gap->weight * move->ns;
        facts->times += gap->weight;
        facts->bytes += gap->weight * moved_bytes(gap);
    }
}

/* Other transfers around it must be too small for the work to be theirs. */
static bool is_only_for_upload(const struct move *move)
{
    const struct host_gap *gap = move->gap;
    double other_bytes = fmax(gap->result_bytes, gap->upload_bytes - gap->upload.bytes);
    return gap->upload.bytes > fmax(other_bytes, SMALL_ARRAY_BYTES) &&
           (other_bytes <= SMALL_ARRAY_BYTES || move->ns > SLOWEST_NS_A_BYTE * other_bytes);
}

/* If the work mostly gives what its line uploaded the time before, keeps only those moves. The
 * recorder compares with any earlier upload, such as the same batch of the last epoch. */
static bool keep_repeats(const struct run *run, struct finding *finding)
{
    AUTO_FREE struct latest {
        const struct main_transfer *upload;
        bool repeats;
    } *latest = allocate(run->sites.count, sizeof *latest);
    AUTO_FREE bool *repeats = allocate(finding->moves.count, sizeof *repeats);
    double times = 0, same = 0;
    FOR_EACH (move, finding->moves) {
        const struct main_transfer *upload = &move->gap->upload;
        if (!is_only_for_upload(move))
            continue;
        struct latest *own = &latest[run_site_of(run, upload->origin)];
        if (own->upload && own->upload->call != upload->call)
            own->repeats = upload->hash != ABSENT && upload->hash == own->upload->hash;
        own->upload = upload;
        if (own->repeats && upload->changed_bytes > 0)
            return false;
        repeats[move - finding->moves.items] = own->repeats;
        times += own->repeats ? move->gap->weight : 0;
        same += own->repeats && upload->changed_bytes == 0;
    }
    struct facts *facts = finding->facts;
    if (same == 0 || times <= facts->times / 2)
        return false;
    facts->same = same;
    FOR_EACH (move, finding->moves)
        move->ns = repeats[move - finding->moves.items] ? move->ns : 0;
    return true;
}

static void mark_transfers(struct search *search, struct finding *finding)
{
    bool makes_once = finding->remedy == MAKES_ONCE;
    FOR_EACH (move, finding->moves) {
        const struct main_transfer *transfer = makes_once ? &move->gap->upload : &move->gap->result;
        if (makes_once ? move->ns == 0 : !reduces_result(move))
            continue;
        mark_call(search, finding, transfer->call, NEEDLESS_TRANSFER);
        ((struct facts *)finding->facts)->transfer = site_of(search->run, transfer->origin);
        finding->device_bytes = makes_once ? fmax(finding->device_bytes, transfer->bytes) : 0;
    }
}

static void judge(struct sorting *sorting, struct search *search, const struct claim *claim)
{
    struct finding *finding = claim_finding(search, claim, false);
    const struct facts *facts = finding->facts;
    gather_facts(sorting, claim, finding);
    finding->remedy = keep_repeats(search->run, finding) ? MAKES_ONCE : ON_DEVICE;
    if (facts->times < LEAST_BATCHES || facts->ns > SLOWEST_NS_A_BYTE * facts->bytes ||
        (finding->remedy == MAKES_ONCE) != (search->fault == &remade_array_fault))
        return;
    mark_moves(search, finding);
    mark_transfers(search, finding);
}

static void conclude(struct search *search)
{
    if (!search->gaps->looks.count || !run_is_interpreted(search->run))
        return;
    struct sorting sorting = {search, .roles = host_roles_create(search->run)};
    weigh_lines(&sorting);
    AUTO(claims_destroy) struct claims claims = {0};
    FOR_EACH (look, search->gaps->looks) {
        const struct line *line = line_of(&sorting, look);
        const struct host_function *function =
            host_function_of(&search->run->sampled, look->own->frame);
        if (line && line->array_ns > line->other_ns)
            claims_add(&claims, (struct claim_key){function->name, function->file, 0, ON_DEVICE},
                       look);
    }
    claims_settle(&claims);
    FOR_EACH (claim, claims.all)
        judge(&sorting, search, claim);
    host_roles_destroy(sorting.roles);
    interner_destroy(&sorting.keys);
    free(sorting.lines.items);
}

/* At worst the host needs as much of the result as it did of the input. The trace does not show how
 * large an upload's input is, so that stays. */
static void repair_on_device(struct repair *repair, struct step *step, unsigned role)
{
    const struct move *move = make_moves(repair, step);
    double ns = move ? move->ns : 0;
    step->gap_ns += fmin(ns, LAUNCHES_NS + ns * device_shares[optimism_of(repair) - PESSIMISTIC]);
    if (role == NEEDLESS_TRANSFER && step->engine == ENGINE_DOWNLOADS &&
        optimism_of(repair) != PESSIMISTIC) {
        step->bytes = SCALAR_BYTES;
        step->fresh_pages = false;
        retime_copy(repair, step, pay_ns(repair, price_of_copy(step, step->pageable), step->bytes));
    }
    emit(repair, step);
}

static void repair_once(struct repair *repair, struct step *step, unsigned role)
{
    make_moves(repair, step);
    if (role != NEEDLESS_TRANSFER || step->engine != ENGINE_UPLOADS) {
        emit(repair, step);
        return;
    }
    /* A framework has copied a fresh array to pinned memory first. */
    if (!step->pageable)
        step->gap_ns -= fmin(step->gap_ns, spare_ns(repair, PRICE_HOST_COPY, step->bytes));
    struct step wait = kept_wait(repair, step);
    drop_own_wait(repair, step);
    copy_on_device(repair, step);
    emit_with_wait(repair, step, &wait);
}

static void name_transfer(struct finding *finding)
{
    const struct site *transfer = ((const struct facts *)finding->facts)->transfer;
    if (transfer && (transfer->position.file != finding->host_site.position.file ||
                     transfer->position.line != finding->host_site.position.line))
        APPEND(finding->other_lines) = transfer;
}

static const char *describe_on_device(const struct search *search, struct finding *finding)
{
    (void)search;
    const struct facts *facts = finding->facts;
    name_transfer(finding);
    finding->evidence =
        format_string("The GPU waits %s, %s times, while NumPy works on what is transferred",
                      duration_text(facts->ns / facts->times).text, count_text(facts->times).text);
    finding->fix =
        format_string("Do this function's NumPy work on the GPU, which changes results %s",
                      facts->draws ? "by drawing other random numbers" : "in their last digits");
    finding->precondition = facts->transfer ? "the host needs only a small part of what comes of it"
                                            : "its input can be on the device";
    notes_add(&finding->arithmetic,
              "%s in this function's NumPy lines goes. The GPU is taken to need %s of that, and %s "
              "each time for launches.",
              duration_text(facts->ns).text,
              percent_text(device_shares[TYPICAL - PESSIMISTIC]).text,
              duration_text(LAUNCHES_NS).text);
    if (facts->transfer)
        notes_add(&finding->arithmetic,
                  "The download at %s shrinks to a few values. The low end of the range keeps it.",
                  facts->transfer->where);
    return "arrays-on-device";
}

#define MAKE_ONCE                                                                                  \
    "Make and upload the array only when its inputs have changed; keep the original on the device"

static const char *describe_once(const struct search *search, struct finding *finding)
{
    (void)search;
    const struct facts *facts = finding->facts;
    name_transfer(finding);
    finding->compared = facts->same;
    finding->evidence = format_string(
        "NumPy takes %s before each of %s uploads of the same data (checked in full on %s of them)",
        duration_text(facts->ns / facts->times).text, count_text(facts->times).text,
        count_text(facts->same).text);
    finding->fix = format_string(MAKE_ONCE " (%s more)", bytes_text(finding->device_bytes).text);
    finding->precondition = "this function's NumPy work is for that array";
    notes_add(
        &finding->arithmetic,
        "%s in this function's NumPy lines goes, and the upload becomes a copy on the device.",
        duration_text(finding->bound_ns).text);
    describe_kept_wait(finding, "the upload's wait");
    return "make-once";
}

const struct fault host_arrays_fault = {.id = "host-arrays",
                                        .tier = TIER_INTERMEDIATE,
                                        .is_trade = true,
                                        .variation = HOST_VARIATION,
                                        .facts_bytes = sizeof(struct facts),
                                        .conclude = conclude,
                                        .repair = repair_on_device,
                                        .describe = describe_on_device};

const struct fault remade_array_fault = {
    .id = "repeated-upload",
    .tier = TIER_BASIC,
    .at_any_size = {MAKE_ONCE, MAKE_ONCE "; keep the upload's wait"},
    .is_tried_first = true,
    .variation = HOST_VARIATION,
    .facts_bytes = sizeof(struct facts),
    .conclude = conclude,
    .repair = repair_once,
    .describe = describe_once};
