/* Content that is uploaded again. The fix uploads it once. Where it no longer lies at its
 * destination, a copy within the device puts it there from an original that is kept. */
#include "analyzer/findings/places.h"
#include "analyzer/findings/repair.h"

enum { STILL_THERE = 1, RESTORED };

struct content {
    int64_t hash;
    bool repeated, kept;
};

struct state {
    struct content contents[REMEMBERED_COPIES];
    struct places places;
    double kept_bytes;
};

struct facts {
    double contents, restored, freed, kept_bytes;
};

/* False if the device has no room for one more original. */
static bool keep_original(struct search *search, struct content *content, const struct step *step,
                          double bytes, struct facts *facts)
{
    struct state *state = search->state;
    if (content->kept || bytes == 0)
        return true;
    if (!device_has_room(search, step, state->kept_bytes + bytes))
        return false;
    state->kept_bytes += bytes;
    facts->kept_bytes += bytes;
    return content->kept = true;
}

static void observe_upload(struct search *search, const struct step *step, int64_t hash)
{
    struct state *state = search->state;
    struct place place = place_of(device_address(search->run, step), step->bytes, hash);
    struct keeping keeping = places_check(&state->places, place);
    places_write(&state->places, place);
    if (hash == ABSENT)
        return;
    int64_t key = hash ^ (int64_t)step->device ^ round_i64(step->bytes) << 8;
    struct content *content = &state->contents[memory_slot(key)];
    if (content->hash != key) {
        *content = (struct content){.hash = key};
        return;
    }
    struct finding *finding = finding_at(search, step->origin, NULL);
    struct facts *facts = finding->facts;
    if (!keep_original(search, content, step, keeping.more_bytes, facts))
        return;
    facts->contents += !content->repeated;
    facts->restored += keeping.presence == OVERWRITTEN;
    facts->freed += keeping.presence == FREED;
    content->repeated = true;
    mark_call(search, finding, step->call,
              keeping.presence == OVERWRITTEN ? RESTORED : STILL_THERE);
    charge_call(search, finding, step, own_ns(step) + DRAIN_NS);
}

static void observe(struct search *search, const struct step *step)
{
    struct places *places = &((struct state *)search->state)->places;
    if (step->engine == ENGINE_UPLOADS && is_plain_transfer(search->run, step)) {
        observe_upload(search, step, run_detail(search->run, step->call)->content_hash);
    } else if (step->engine == ENGINE_DOWNLOADS) {
        /* It may show that a kernel has overwritten an upload. */
        const struct call_detail *detail = run_detail(search->run, step->call);
        places_read(places, place_of(detail->source_address, step->bytes, detail->content_hash));
    } else {
        places_follow(places, search->run, step);
    }
}

static void conclude(struct search *search)
{
    places_forget(&((struct state *)search->state)->places);
    FOR_EACH (finding, search->findings) {
        const struct facts *facts = (*finding)->facts;
        (*finding)->remedy = facts->restored < (*finding)->calls / 2 ? STILL_THERE : RESTORED;
    }
}

static void merge(void *whole_facts, const void *other_facts)
{
    struct facts *facts = whole_facts;
    const struct facts *other = other_facts;
    facts->contents += other->contents;
    facts->restored += other->restored;
    facts->freed += other->freed;
    facts->kept_bytes += other->kept_bytes;
}

static void repair(struct repair *repair, struct step *step, unsigned role)
{
    if (step->engine == ENGINE_UPLOADS && role == RESTORED && outlook_of(repair) != OPTIMISTIC)
        copy_on_device(repair, step);
    else if (step->engine == ENGINE_UPLOADS)
        drop_call(step);
    emit(repair, step);
}

static void describe(const struct search *search, struct finding *finding)
{
    const struct facts *facts = finding->facts;
    bool sampled = search->run->hashing != GPUPROF__HASHING__HASHING_FULL;
    struct label size = bytes_text(finding->bytes / finding->calls);
    finding->evidence =
        facts->contents <= 1
            ? format_string("%s same %s is uploaded %s times", sampled ? "Probably the" : "The",
                            size.text, count_text(finding->calls + 1).text)
            : format_string("%s uploads %srepeat earlier ones", count_text(finding->calls).text,
                            sampled ? "probably " : "");
    notes_add(&finding->arithmetic, "%s uploads of %s, %s in all, have the hash of an earlier one.",
              count_text(finding->calls).text, size.text, bytes_text(finding->bytes).text);
    note_sampled_hashes(search, finding);
    finding->before = "for (...) {\n"
                      "    cudaMemcpy(table, host_table, bytes, ...);\n"
                      "    kernel<<<...>>>(table);\n"
                      "}";
    if (finding->remedy == STILL_THERE) {
        finding->fix =
            facts->restored > 0
                ? format_string("Upload it once, and restore it on the device the %s time%s it "
                                "moves or is overwritten",
                                count_text(facts->restored).text, plural(facts->restored))
                : format_string("Upload it once%s",
                                facts->freed > 0 ? ", and do not free its block" : "");
        finding->precondition =
            sampled ? "neither the host nor a kernel changes it" : "no kernel writes to it";
        finding->after = "cudaMemcpy(table, host_table, bytes, ...);\n"
                         "for (...)\n"
                         "    kernel<<<...>>>(table);";
        return;
    }
    notes_add(&finding->arithmetic,
              "%s of them go to a new or overwritten place, and become copies within the device.",
              count_text(facts->restored).text);
    finding->fix = format_string(
        "Upload it once, keep the original on the device (%s more) and copy from that",
        bytes_text(facts->kept_bytes).text);
    finding->precondition = sampled ? "the host does not change it" : "there is room for it";
    finding->after = "cudaMemcpy(original, host_table, bytes, ...);\n"
                     "for (...) {\n"
                     "    cudaMemcpy(table, original, bytes, ...);\n"
                     "    kernel<<<...>>>(table);\n"
                     "}";
}

const struct fault repeated_upload_fault = {.id = "repeated-upload",
                                            .skips_launches = true,
                                            .variation = COPY_VARIATION,
                                            .search_bytes = sizeof(struct state),
                                            .facts_bytes = sizeof(struct facts),
                                            .observe = observe,
                                            .conclude = conclude,
                                            .merge = merge,
                                            .repair = repair,
                                            .describe = describe};
