/* Data that is downloaded and then uploaded unchanged. The fix leaves it on the device. The
 * download stays where the host had the time to read it. Data whose memory serves something else
 * meanwhile needs a buffer of its own, and room for that. */
#include <stdio.h>

#include "analyzer/findings/places.h"
#include "analyzer/findings/repair.h"

enum { NEEDLESS = 1, MOVED, PERHAPS_READ };

/* More than one thread can read or write. */
#define FASTEST_HOST_BYTES_PER_NS 40.0

/* Host code that only gets from one call to the next. Any more could edit a part of the data, which
 * nothing but a hash of the download would show. */
#define BETWEEN_CALLS_NS 10e3

/* What a seam hides may have read or changed any download: enough time for 40 GB. */
#define HIDDEN_HOST_NS 1e9

struct download {
    const struct call *call; /* NULL in an empty slot */
    int64_t key, device_address;
    uint32_t device;
    double bytes, own_ns;
    double host_ns, launches; /* the state's at the time */
};

struct spare_buffer {
    const struct call *last_upload;
    double bytes;
};

struct state {
    struct download downloads[REMEMBERED_COPIES];
    double host_ns, launches; /* so far */
    struct places places;
    ARRAY(struct spare_buffer) spares; /* a queue, from `oldest_spare` on */
    size_t oldest_spare;
    double spare_bytes;
};

struct facts {
    uint32_t download_origin;
    double read, unhashed, displaced, freed, across_kernels;
};

/* An asynchronous copy to pinned memory has no hash, so it is known by its place. */
static int64_t key_of(const struct run *run, const struct step *step)
{
    int64_t hash = run_detail(run, step->call)->content_hash;
    bool hashable = run->hashing != GPUPROF__HASHING__HASHING_OFF && !step->pageable &&
                    step->bytes > SCALAR_BYTES;
    return hash != ABSENT || !hashable ? hash : host_address(run, step);
}

static struct download *find_download(struct search *search, const struct step *step, int64_t key)
{
    struct download *download = &((struct state *)search->state)->downloads[memory_slot(key)];
    bool matches = key != ABSENT && download->call && download->key == key &&
                   download->bytes == step->bytes && download->device == step->device;
    return matches ? download : NULL;
}

/* Trips that do not overlap in time share a buffer. False if the device has no room. */
static bool take_spare(struct search *search, const struct download *download,
                       const struct step *upload, double bytes)
{
    struct state *state = search->state;
    bool shares = state->oldest_spare < state->spares.count &&
                  state->spares.items[state->oldest_spare].last_upload < download->call;
    double old_bytes = shares ? state->spares.items[state->oldest_spare].bytes : 0;
    double more_bytes = fmax(bytes - old_bytes, 0);
    if (!device_has_room(search, upload, state->spare_bytes + more_bytes))
        return false;
    state->spare_bytes += more_bytes;
    state->oldest_spare += shares;
    APPEND(state->spares) = (struct spare_buffer){upload->call, old_bytes + more_bytes};
    return true;
}

static struct keeping keeping_of(const struct state *state, const struct download *download)
{
    struct place place = place_of(download->device_address, download->bytes, download->key);
    return place.start == ABSENT || places_enclose(&state->places, place)
               ? (struct keeping){PRESENT, 0}
               : places_check(&state->places, place);
}

static void observe_upload(struct search *search, const struct step *step)
{
    const struct run *run = search->run;
    const struct state *state = search->state;
    struct download *download = find_download(search, step, key_of(run, step));
    download = download ? download : find_download(search, step, host_address(run, step));
    if (!download)
        return;
    double host_ns = state->host_ns - download->host_ns;
    bool perhaps_read = host_ns > step->bytes / FASTEST_HOST_BYTES_PER_NS + DRAIN_NS;
    bool hashed = run_detail(run, download->call)->content_hash != ABSENT;
    if (!hashed && host_ns > fmin(step->bytes / FASTEST_HOST_BYTES_PER_NS, BETWEEN_CALLS_NS))
        return;
    struct keeping keeping = keeping_of(state, download);
    bool displaced = keeping.more_bytes > 0;
    if (displaced && !take_spare(search, download, step, keeping.more_bytes))
        return;
    struct finding *finding = finding_at(search, step->origin, NULL);
    struct facts *facts = finding->facts;
    facts->download_origin = download->call->origin;
    facts->read += perhaps_read;
    facts->unhashed += !hashed;
    facts->displaced += displaced;
    facts->freed += keeping.presence == FREED;
    facts->across_kernels += !displaced && state->launches > download->launches;
    bool in_place = !displaced && download->device_address == device_address(run, step);
    mark_call(search, finding, download->call, perhaps_read ? PERHAPS_READ : NEEDLESS);
    mark_call(search, finding, step->call, in_place ? NEEDLESS : MOVED);
    charge_call(search, finding, step, download->own_ns + own_ns(step) + 2 * DRAIN_NS);
    download->call = NULL;
}

static void observe_download(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    int64_t key = key_of(search->run, step), address = device_address(search->run, step);
    if (key == ABSENT)
        return;
    state->downloads[memory_slot(key)] =
        (struct download){step->call,  key,          address,        step->device,
                          step->bytes, own_ns(step), state->host_ns, state->launches};
    struct place place = place_of(address, step->bytes, key);
    if (!places_enclose(&state->places, place))
        places_write(&state->places, place);
}

static void observe(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    state->host_ns += is_seam(step) ? HIDDEN_HOST_NS : step->gap_ns;
    if (step->engine == ENGINE_KERNELS) {
        state->launches++;
        return;
    }
    if (is_plain_transfer(search->run, step))
        (step->engine == ENGINE_UPLOADS ? observe_upload : observe_download)(search, step);
    places_follow(&state->places, search->run, step);
}

static void conclude(struct search *search)
{
    struct state *state = search->state;
    places_forget(&state->places);
    free(state->spares.items);
    FOR_EACH (finding, search->findings) {
        const struct facts *facts = (*finding)->facts;
        (*finding)->remedy = facts->read > (*finding)->calls / 2 ? PERHAPS_READ : NEEDLESS;
    }
}

static void merge(void *whole_facts, const void *other_facts)
{
    struct facts *facts = whole_facts;
    const struct facts *other = other_facts;
    facts->read += other->read;
    facts->unhashed += other->unhashed;
    facts->displaced += other->displaced;
    facts->freed += other->freed;
    facts->across_kernels += other->across_kernels;
}

static void repair(struct repair *repair, struct step *step, unsigned role)
{
    if (role == MOVED && outlook_of(repair) == PESSIMISTIC)
        copy_on_device(repair, step);
    else if (role != PERHAPS_READ || outlook_of(repair) == OPTIMISTIC)
        drop_call(step);
    emit(repair, step);
}

static const char *precondition(const struct facts *facts, bool read)
{
    if (facts->across_kernels > 0)
        return read ? "the host only reads it and no kernel overwrites it"
                    : "the host neither reads nor changes it and no kernel overwrites it";
    return read ? "the host only reads it" : "the host neither reads nor changes it";
}

static void describe(const struct search *search, struct finding *finding)
{
    const struct facts *facts = finding->facts;
    bool sure = search->run->hashing == GPUPROF__HASHING__HASHING_FULL && facts->unhashed == 0;
    const char *download = site_of(search->run, facts->download_origin)->where;
    const char *elsewhere = finding->parts.count > 1 ? " and elsewhere" : "";
    finding->evidence = format_string(
        "%s returns %sunchanged %s time%s", bytes_text(finding->bytes / finding->calls).text,
        sure ? "" : "probably ", count_text(finding->calls).text, plural(finding->calls));
    notes_add(&finding->arithmetic, "%s uploads, %s in all, send back what was downloaded at %s%s.",
              count_text(finding->calls).text, bytes_text(finding->bytes).text, download,
              elsewhere);
    if (facts->unhashed > 0)
        notes_add(&finding->arithmetic,
                  "%s have no hash to compare, but next to no host code ran in between.",
                  count_text(facts->unhashed).text);
    if (facts->read > 0)
        notes_add(&finding->arithmetic,
                  "%s downloads are kept, because the host had the time to read them.",
                  count_text(facts->read).text);
    note_sampled_hashes(search, finding);
    if (facts->displaced > 0)
        notes_add(&finding->arithmetic,
                  "%s times its place on the device is overwritten or freed before it returns.",
                  count_text(facts->displaced).text);
    bool read = finding->remedy == PERHAPS_READ;
    char where[96] = "on the device";
    if (facts->displaced > 0)
        snprintf(where, sizeof where, "in a device buffer of its own (up to %s more)",
                 bytes_text(((const struct state *)search->state)->spare_bytes).text);
    else if (facts->freed > 0)
        snprintf(where, sizeof where, "on the device, in a block that is not freed");
    finding->fix = read ? format_string("Drop the upload and keep the data %s", where)
                        : format_string("Leave it %s, without the download at %s%s", where,
                                        download, elsewhere);
    finding->precondition = precondition(facts, read);
    finding->before = "first<<<...>>>(data);\n"
                      "cudaMemcpy(host, data, bytes, ...);\n"
                      "cudaMemcpy(input, host, bytes, ...);\n"
                      "second<<<...>>>(input);";
    finding->after = read ? "first<<<...>>>(data);\n"
                            "cudaMemcpy(host, data, bytes, ...);\n"
                            "second<<<...>>>(data);"
                          : "first<<<...>>>(data);\n"
                            "second<<<...>>>(data);";
}

const struct fault round_trip_fault = {.id = "round-trip",
                                       .variation = COPY_VARIATION,
                                       .search_bytes = sizeof(struct state),
                                       .facts_bytes = sizeof(struct facts),
                                       .observe = observe,
                                       .conclude = conclude,
                                       .merge = merge,
                                       .repair = repair,
                                       .describe = describe};
