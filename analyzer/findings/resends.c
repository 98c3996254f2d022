#include "analyzer/findings/resends.h"

enum { RESENT = 1, DOWNLOADED };

/* From this share of the wall time on, the reader is told of nominees that were not compared. */
#define NOTABLE_SHARE 0.03

/* A copy that the fix keeps on the device starts, or with negative bytes ends, at a call. */
struct hold {
    int64_t call;
    double bytes;
};

struct site_uploads {
    double uploads, unchanged_returns;
    int64_t full_hash, host_address;
    bool may_vary, has_other_sources;
    bool sends_again; /* from some buffer, with no download to it in between */
};

static int64_t key_of_samples(const struct step *step)
{
    int64_t hash = step->call->detail->content_hash;
    return hash == ABSENT ? ABSENT : hash ^ (int64_t)step->device ^ round_i64(step->bytes) << 8;
}

static int64_t key_of_place(const struct step *step)
{
    int64_t address = host_address(step);
    return address == ABSENT ? ABSENT
                             : address ^ (int64_t)step->device ^ round_i64(step->bytes) << 20;
}

static struct earlier_copy *find_copy(struct resend_state *state, int64_t key)
{
    struct earlier_copy *copy = &state->copies[memory_slot(key)];
    return key != ABSENT && copy->is_set && copy->key == key ? copy : NULL;
}

static void remember(struct search *search, const struct step *step, int64_t key)
{
    struct resend_state *state = search->state;
    const struct call *call = step->call;
    if (key != ABSENT)
        state->copies[memory_slot(key)] =
            (struct earlier_copy){.is_set = true,
                                  .is_async = call->flags & CALL_ASYNC,
                                  .content_hash = call->detail->content_hash,
                                  .host_address = host_address(step),
                                  .origin = call->origin,
                                  .key = key,
                                  .moment = writes_moment(search->writes, step),
                                  .number = call->number,
                                  .full_hash = call->detail->full_hash,
                                  .source_address = call->detail->source_address};
}

/* Queued work may change an asynchronous copy's data after its hash was taken. */
static int64_t certain_hash(const struct call *call)
{
    return call->flags & CALL_ASYNC ? ABSENT : call->detail->full_hash;
}

static struct site_uploads *note_upload(struct search *search, const struct step *step)
{
    struct resend_state *state = search->state;
    if (!state->sites)
        state->sites = allocate(search->run->sites.count, sizeof *state->sites);
    struct site_uploads *site = &state->sites[run_site_of(search->run, step->origin)];
    int64_t hash = certain_hash(step->call);
    site->may_vary |= hash == ABSENT || (site->uploads > 0 && hash != site->full_hash);
    site->full_hash = hash;
    site->uploads++;
    return site;
}

/* `recorded_bytes` is the recorder's own comparison, which also says how much differs. */
static int64_t differing_bytes(const struct step *upload, const struct earlier_copy *earlier,
                               int64_t recorded_bytes)
{
    int64_t hash = upload->call->detail->full_hash;
    int64_t earlier_hash = earlier->full_hash;
    if (hash == ABSENT || earlier_hash == ABSENT || (hash != earlier_hash && recorded_bytes > 0))
        return recorded_bytes;
    return hash == earlier_hash ? 0 : round_i64(upload->bytes);
}

/* Copies that are not kept at the same time share a buffer. */
static void add_up_holds(struct resend_facts *facts)
{
    SORT_BY_TWO(facts->holds, call, RISING, bytes, RISING); /* ends come first */
    double bytes = 0;
    FOR_EACH (hold, facts->holds) {
        bytes += hold->bytes;
        facts->most_held_bytes = fmax(facts->most_held_bytes, bytes);
    }
    facts->holds.count = 0;
}

static struct finding *nominate(struct search *search, const struct step *upload,
                                const struct earlier_copy *earlier, int64_t differing,
                                enum route route)
{
    struct finding *finding = finding_at(search, upload->origin, NULL);
    struct resend_facts *facts = finding->facts;
    bool is_edited = differing > 0 && (double)differing <= upload->bytes / 2;
    finding->compared += differing != ABSENT;
    facts->same += differing == 0;
    facts->edited += is_edited;
    facts->edited_bytes += is_edited ? (double)differing : 0;
    if (earlier->content_hash != ABSENT &&
        earlier->content_hash == upload->call->detail->content_hash)
        facts->sampled_ns += own_ns(upload);
    finding->remedy = (int)max_i64(finding->remedy, route);
    APPEND(facts->holds) = (struct hold){earlier->number, upload->bytes};
    APPEND(facts->holds) = (struct hold){upload->call->number, -upload->bytes};
    /* No loop goes through more contents than are remembered, so this many show its peak. */
    if (facts->holds.count == 4 * (size_t)REMEMBERED_COPIES)
        add_up_holds(facts);
    double framework_ns = mark_transfer(search, finding, upload, RESENT);
    charge_call(search, finding, upload, own_ns(upload) + DRAIN_NS + framework_ns);
    return finding;
}

/* Where every byte is hashed the trace has no samples, and only the recorder's own comparison shows
 * that they were equal. */
static struct earlier_copy *find_by_place(struct search *search, const struct step *upload,
                                          int64_t recorded_bytes)
{
    struct earlier_copy *copy = find_copy(search->state, key_of_place(upload));
    if (!copy || copy->host_address != host_address(upload))
        return NULL;
    bool was_compared =
        search->run->hashing == GPUPROF__HASHING__HASHING_FULL && recorded_bytes != ABSENT;
    return was_compared || copy->content_hash == ABSENT ||
                   copy->content_hash == upload->call->detail->content_hash
               ? copy
               : NULL;
}

void observe_repeats(struct search *search, const struct step *step)
{
    if (step->engine != ENGINE_UPLOADS)
        return;
    struct site_uploads *site = note_upload(search, step);
    site->has_other_sources |= site->uploads > 1 && site->host_address != host_address(step);
    site->host_address = host_address(step);
    const struct call_detail *detail = step->call->detail;
    if (!is_plain_transfer(search->run, step) || detail->content_hash == ABSENT)
        return;
    bool hashes_all = search->run->hashing == GPUPROF__HASHING__HASHING_FULL;
    const struct earlier_copy *earlier = find_copy(search->state, key_of_samples(step));
    if (!earlier && hashes_all)
        earlier = find_by_place(search, step, detail->changed_bytes);
    if (earlier)
        nominate(search, step, earlier, differing_bytes(step, earlier, detail->changed_bytes),
                 KEEPS_A_COPY);
    remember(search, step, key_of_samples(step));
    if (hashes_all)
        remember(search, step, key_of_place(step));
}

static enum route route_of(const struct search *search, const struct earlier_copy *download,
                           const struct step *upload)
{
    int64_t source = download->source_address;
    if (!is_intact(search->writes, download->moment, source, round_i64(upload->bytes)))
        return KEEPS_A_COPY;
    return source == device_address(upload) ? STAYS : MOVES;
}

/* Equal data from other memory is no return: it may be what the buffer is reset to, and equal only
 * because the kernels seldom write. */
static void observe_upload(struct search *search, const struct step *step)
{
    const struct run *run = search->run;
    struct site_uploads *site = note_upload(search, step);
    int64_t recorded_bytes = step->call->detail->edited_bytes;
    struct earlier_copy *download =
        is_plain_transfer(run, step) ? find_by_place(search, step, recorded_bytes) : NULL;
    int64_t own_key = key_of_place(step) ^ INT64_MIN;
    site->sends_again |= !download && find_copy(search->state, own_key);
    remember(search, step, own_key);
    site->has_other_sources |= !download && site->uploads > 1;
    if (!download)
        return;
    int64_t differing = differing_bytes(step, download, recorded_bytes);
    struct finding *finding =
        nominate(search, step, download, differing, route_of(search, download, step));
    struct resend_facts *facts = finding->facts;
    facts->is_return = true;
    facts->download_origin = download->origin;
    site->unchanged_returns += certain_hash(step->call) != ABSENT && !download->is_async &&
                               certain_hash(step->call) == download->full_hash;
    mark_call(search, finding, download->number, DOWNLOADED);
    download->is_set = false;
}

/* One that is still under way when its call returns has no hash yet. */
static void observe_download(struct search *search, const struct step *step)
{
    if (step->call->detail->content_hash != ABSENT || !step->pageable)
        remember(search, step, key_of_place(step));
}

void observe_returns(struct search *search, const struct step *step)
{
    if (step->engine == ENGINE_UPLOADS)
        observe_upload(search, step);
    else if (is_plain_transfer(search->run, step))
        observe_download(search, step);
}

static const struct site_uploads *uploads_of(const struct search *search,
                                             const struct finding *finding)
{
    const struct resend_state *state = search->state;
    return &state->sites[run_site_of(search->run, finding->origin)];
}

/* The advice is for a line, which can have several sites, and calls that the trace lacks. */
static bool knows_all_uploads(const struct search *search, const struct finding *finding)
{
    const struct run *run = search->run;
    const struct site_uploads *sites = ((const struct resend_state *)search->state)->sites;
    const struct position *line = &site_of(run, finding->origin)->position;
    for (size_t i = 0; line->file && i < run->sites.count; i++) {
        const struct position *other = &run->sites.items[i].position;
        if (&sites[i] != uploads_of(search, finding) && sites[i].uploads > 0 &&
            other->file == line->file && other->line == line->line)
            return false;
    }
    return run_is_complete(run) && run_wall_ns(run) >= run->narrowing.whole_ns;
}

static void weigh_proof(const struct search *search, struct finding *finding)
{
    const struct site_uploads *own = uploads_of(search, finding);
    struct resend_facts *facts = finding->facts;
    bool knows_all = knows_all_uploads(search, finding);
    facts->is_proven =
        knows_all && (facts->is_return ? own->unchanged_returns == own->uploads : !own->may_vary);
    facts->has_other_sources = own->has_other_sources || !knows_all;
}

static void conclude(struct search *search, bool sends_edits)
{
    struct resend_state *state = search->state;
    FOR_EACH (each, search->findings) {
        struct finding *finding = *each;
        struct resend_facts *facts = finding->facts;
        facts->sends_edits = sends_edits;
        /* Such an upload may be there to undo what kernels did. */
        if (uploads_of(search, finding)->sends_again)
            finding->remedy = KEEPS_A_COPY;
        if (sends_edits ? facts->edited <= facts->same
                        : facts->same == 0 || facts->edited > facts->same) {
            finding->bound_ns = 0;
        } else {
            add_up_holds(facts);
            finding->device_bytes = finding->remedy == KEEPS_A_COPY ? facts->most_held_bytes : 0;
            weigh_proof(search, finding);
        }
        free(facts->holds.items);
    }
    free(state->sites);
}

static void note_uncompared(struct search *search)
{
    const struct finding *largest = NULL;
    double largest_ns = NOTABLE_SHARE * search->report->unrecorded_ns;
    FOR_EACH (finding, search->findings) {
        const struct resend_facts *facts = (*finding)->facts;
        if ((*finding)->compared == 0 && facts->sampled_ns > largest_ns) {
            largest = *finding;
            largest_ns = facts->sampled_ns;
        }
    }
    if (largest)
        notes_add(&search->caveats,
                  "Uploads at %s look like %s, but only samples were compared, which miss most "
                  "edits. To find out, record with GPUPROF_HASH=full.",
                  site_of(search->run, largest->origin)->where,
                  ((const struct resend_facts *)largest->facts)->is_return ? "earlier downloads"
                                                                           : "earlier ones");
}

void conclude_unchanged(struct search *search)
{
    note_uncompared(search);
    conclude(search, false);
}

void conclude_edited(struct search *search)
{
    conclude(search, true);
}

void merge_resends(void *whole_facts, const void *other_facts)
{
    struct resend_facts *facts = whole_facts;
    const struct resend_facts *other = other_facts;
    facts->same += other->same;
    facts->edited += other->edited;
    facts->edited_bytes += other->edited_bytes;
    facts->is_proven &= other->is_proven;
    facts->has_other_sources |= other->has_other_sources;
}

/* The share of all nominees that are like `count` of the compared ones: give or take the standard
 * error of a sample, which is none if all were compared. */
static double likely_share(struct repair *repair, double count)
{
    const struct finding *finding = repair->finding;
    double compared = finding->compared, guess = (count + 0.5) / (compared + 1);
    double error = sqrt(guess * (1 - guess) / (compared + 1) * (1 - compared / finding->calls));
    return count / compared + optimism_of(repair) * error;
}

static void emit_device_copy(struct repair *repair, const struct step *step, double bytes)
{
    struct step copy = added_step(step);
    copy.bytes = bytes;
    copy_on_device(repair, &copy);
    emit(repair, &copy);
}

/* The changed blocks go up in one copy, and a kernel puts them in their places. That copy is the
 * call's own step, so that pinning still speeds it up. */
static void shrink_to_edits(struct repair *repair, struct step *step)
{
    const struct resend_facts *facts = repair->finding->facts;
    step->bytes = fmin(facts->edited_bytes / facts->edited, step->bytes);
    step->holds_driver = false;
    step->held_ns = 0;
    retime_copy(repair, step, pay_ns(repair, price_of_copy(step, step->pageable), step->bytes));
    step->cost_ns += pay_ns(repair, PRICE_ASYNC_CALL, 1);
}

/* At best no kernel writes to the data and the host never reads it, so that it needs neither a copy
 * on the device nor its download. */
void repair_resend(struct repair *repair, struct step *step, unsigned role)
{
    const struct resend_facts *facts = repair->finding->facts;
    bool at_best = optimism_of(repair) == OPTIMISTIC;
    if (role == DOWNLOADED || step->engine != ENGINE_UPLOADS) {
        if (role == DOWNLOADED && at_best)
            drop_call(step);
        emit(repair, step);
        return;
    }
    /* Multiples of the golden ratio spread the changed uploads evenly among the rest. */
    double turn = (uint32_t)(*(uint32_t *)repair->state += 0x9e3779b9) / 0x1p32,
           bytes = step->bytes;
    enum route route = at_best ? STAYS : (enum route)repair->finding->remedy;
    bool is_spared = turn < likely_share(repair, facts->same + facts->sends_edits * facts->edited);
    struct step wait = is_spared ? kept_wait(repair, step) : added_step(step);
    bool is_edited =
        is_spared && facts->sends_edits && turn >= facts->same / repair->finding->compared;
    if (is_spared && !facts->sends_edits) {
        drop_own_wait(repair, step);
        spare_framework_time(repair, step);
    }
    if (is_edited)
        shrink_to_edits(repair, step);
    else if (is_spared && route == STAYS)
        drop_call(step);
    else if (is_spared)
        copy_on_device(repair, step);
    emit(repair, step);
    if (is_edited && route != STAYS)
        emit_device_copy(repair, step, bytes);
    if (wait.wait != WAIT_NOTHING)
        emit(repair, &wait);
    /* A return is put aside first, and new data goes to the kept copy first. */
    if (route == KEEPS_A_COPY && (facts->is_return || !is_spared))
        emit_device_copy(repair, step, bytes);
}

char *unchanged_evidence(const struct finding *finding, const char *verb)
{
    const struct resend_facts *facts = finding->facts;
    struct label size = bytes_text(finding->bytes / finding->calls);
    if (facts->same < finding->compared)
        return format_string("%s %s, unchanged in %s of the %s uploads that were checked in full",
                             size.text, verb, count_text(facts->same).text,
                             count_text(finding->compared).text);
    return format_string("%s %s unchanged, %s time%s (checked in full on %s of them)", size.text,
                         verb, count_text(finding->calls).text, plural(finding->calls),
                         finding->compared < finding->calls ? count_text(finding->compared).text
                                                            : "all");
}

void find_resend_cases(struct finding *finding)
{
    const struct resend_facts *facts = finding->facts;
    if (finding->device_bytes >= 2 * finding->bytes / finding->calls)
        finding->cases |= SEVERAL;
    /* Where each source has an original of its own, none is mistaken for another. */
    if (facts->has_other_sources && !facts->is_proven &&
        (facts->is_return || facts->sends_edits || !(finding->cases & SEVERAL)))
        finding->cases |= OTHER_SOURCES;
}

void explain_resends(const struct search *search, struct finding *finding)
{
    const struct resend_facts *facts = finding->facts;
    note_list *notes = &finding->arithmetic;
    const char *download =
        facts->is_return ? site_of(search->run, facts->download_origin)->where : "";
    notes_add(notes, "%s upload%s, %s in all, looked like %s%s%s.", count_text(finding->calls).text,
              plural(finding->calls), bytes_text(finding->bytes).text,
              facts->is_return ? "what was downloaded at " : "an earlier one", download,
              facts->is_return && finding->parts.count > 1 ? " and elsewhere" : "");
    notes_add(notes, "Compared in full: %s. Unchanged: %s. Changed in a small part: %s.%s",
              count_text(finding->compared).text, count_text(facts->same).text,
              count_text(facts->edited).text,
              finding->compared < finding->calls
                  ? " The rest are priced like those, but any of them may have changed."
                  : "");
    if (finding->remedy == KEEPS_A_COPY)
        notes_add(notes,
                  "Kernels or copies may overwrite the data on the device, so the fix keeps a copy "
                  "there. The high end of the range does without it.");
    describe_kept_wait(finding, "the upload's wait");
    if (facts->is_return)
        notes_add(notes, "The download stays, since a trace cannot show that the host never reads "
                         "the data. The high end of the range does without it. Any later write to "
                         "the host's buffer is a change, even one by another copy.");
}
