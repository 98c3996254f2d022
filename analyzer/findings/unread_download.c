/* Downloads that the next one overwrites before the host has had time to read them. The fix
 * downloads only what is used. It takes host samples to know that no other thread reads them. */
#include "analyzer/base/text.h"
#include "analyzer/findings/repair.h"
#include "analyzer/run/host_samples.h"
#include "analyzer/run/stack.h"

enum { UNREAD = 1 };
enum { SMALLEST_BYTES = 256 << 10, LEAST_DOWNLOADS = 3, MOST_BUFFERS = 64 };

/* In bytes a nanosecond. One core reads memory at the usual rate, and its cache at the fastest. */
enum { USUAL_READING = 10, FASTEST_READING = 50 };

/* Four times as many cores could have read all of more than this. */
#define MOST_READ_SHARE 0.25

struct buffer {
    int64_t address, call, start_ns;
    uint32_t origin, thread;
    double bytes, ns;
    int64_t in_calls_ns; /* its thread's, before the download */
};

struct state {
    ARRAY(struct buffer) buffers; /* that the GPU has not been given back */
    int64_t *in_calls_ns;         /* by thread, so far */
};

struct facts {
    double host_ns;
    int64_t start_ns, end_ns;
    uint32_t thread;
};

static void mark_if_unread(struct search *search, const struct buffer *buffer,
                           const struct step *next)
{
    int64_t in_calls_ns = ((struct state *)search->state)->in_calls_ns[buffer->thread];
    double host_ns = (double)max_i64(
        next->call->start_ns - buffer->start_ns - (in_calls_ns - buffer->in_calls_ns), 0);
    if (FASTEST_READING * host_ns > MOST_READ_SHARE * buffer->bytes)
        return;
    struct finding *finding = finding_at(search, buffer->origin, NULL);
    struct facts *facts = finding->facts;
    *facts = (struct facts){facts->host_ns + host_ns,
                            finding->calls ? facts->start_ns : buffer->start_ns,
                            work_end_ns(next->work), buffer->thread};
    mark_call_with(search, finding, buffer->call, UNREAD, (uint32_t)fmin(host_ns, UINT32_MAX));
    charge_call(search, finding, &(struct step){.origin = buffer->origin, .bytes = buffer->bytes},
                buffer->ns);
}

/* A graph or a batched call does not say what it copies. */
static bool may_copy_from(const struct run *run, const struct step *step,
                          const struct buffer *buffer)
{
    int64_t source = step->call->detail->source_address;
    if (step->call->operation == OP_COPY && step->call->work_count <= 1 && source != ABSENT)
        return (double)(source - buffer->address) < buffer->bytes &&
               (double)(buffer->address - source) < step->bytes;
    for (size_t i = 0; i < step->call->work_count; i++) {
        if (run_shape(run, step->call->work[i])->direction == DIRECTION_UPLOAD)
            return true;
    }
    return false;
}

static void follow_copies(struct search *search, const struct step *step)
{
    const struct run *run = search->run;
    struct state *state = search->state;
    bool fills = step->engine == ENGINE_DOWNLOADS && step->bytes >= SMALLEST_BYTES &&
                 is_plain_transfer(run, step) && host_address(step) != ABSENT &&
                 caller_of(search->scripts, step->origin) == CALLER_NATIVE;
    size_t kept = 0;
    FOR_EACH (buffer, state->buffers) {
        if (fills && buffer->address == host_address(step) && buffer->bytes <= step->bytes)
            mark_if_unread(search, buffer, step);
        else if (!may_copy_from(run, step, buffer))
            state->buffers.items[kept++] = *buffer;
    }
    state->buffers.count = fills && kept == MOST_BUFFERS ? 0 : kept;
    if (fills)
        APPEND(state->buffers) =
            (struct buffer){host_address(step),   step->call->number,
                            step->call->start_ns, step->origin,
                            step->thread,         step->bytes,
                            own_ns(step),         state->in_calls_ns[step->thread]};
}

static void observe(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    if (!search->run->sampled.samples.count)
        return;
    if (!state->in_calls_ns)
        state->in_calls_ns = allocate(search->run->thread_count, sizeof *state->in_calls_ns);
    if (step->call->operation != OP_LAUNCH)
        follow_copies(search, step);
    state->in_calls_ns[step->thread] += call_end_ns(step->call) - step->call->start_ns;
}

static void interrupt(struct search *search, const struct seam *seam)
{
    (void)seam;
    ((struct state *)search->state)->buffers.count = 0;
}

/* Whether the user's code has called it. The driver's own threads run host functions. */
static bool is_in_driver(const struct run *run, uint32_t frame)
{
    bool has_driver = false;
    for (struct stack_walk walk = stack_walk_from(run, frame); stack_next(&walk);) {
        if (walk.is_users)
            return has_driver;
        has_driver |= walk.module && starts_with(walk.module->name, "libcuda.so");
    }
    return false;
}

struct readers {
    const struct run *run;
    double ns;
};

/* A thread that writes a file is a reader too. One that spins in a wait for the GPU is none. */
static void count_look(void *context, const struct host_look *look)
{
    struct readers *readers = context;
    if (look->own->activity == THREAD_WAITS_FOR_FILE ||
        (look->own->activity == THREAD_RUNNING && !is_in_driver(readers->run, look->frame)))
        readers->ns += look->ns;
}

/* How long all other threads were at work until the last of the downloads had landed. */
static double others_ns(const struct run *run, const struct facts *facts)
{
    struct readers readers = {run, 0};
    struct host_reader reader = {run, count_look, &readers, .is_strict = true};
    for (uint32_t thread = 0; thread + 1 < run->sampled.first_samples.count; thread++) {
        if (thread != facts->thread)
            host_read(&reader, thread, facts->start_ns, facts->end_ns);
    }
    return readers.ns;
}

static void conclude(struct search *search)
{
    struct state *state = search->state;
    free(state->buffers.items);
    free(state->in_calls_ns);
    FOR_EACH (each, search->findings) {
        struct finding *finding = *each;
        const struct facts *facts = finding->facts;
        if (finding->calls < LEAST_DOWNLOADS ||
            FASTEST_READING * (facts->host_ns + others_ns(search->run, facts)) >
                MOST_READ_SHARE * finding->bytes)
            finding->bound_ns = 0;
    }
}

static void merge(void *facts, const void *other_facts)
{
    ((struct facts *)facts)->host_ns += ((const struct facts *)other_facts)->host_ns;
}

static void repair(struct repair *repair, struct step *step, unsigned role)
{
    (void)role;
    if (step->engine == ENGINE_DOWNLOADS) {
        double rate = optimism_of(repair) == PESSIMISTIC ? FASTEST_READING : USUAL_READING;
        step->bytes = fmax(rate * operand_of(repair->finding->search, step), 1);
        step->fresh_pages = false;
        retime_copy(
            repair, step,
            fmin(own_ns(step), pay_ns(repair, price_of_copy(step, step->pageable), step->bytes)));
    }
    emit(repair, step);
}

static const char *describe(const struct search *search, struct finding *finding)
{
    (void)search;
    double host_ns = ((const struct facts *)finding->facts)->host_ns / finding->calls;
    finding->evidence = format_string(
        "%s downloads of %s are overwritten after only %s of host code",
        count_text(finding->calls).text, bytes_text(finding->bytes / finding->calls).text,
        duration_text(host_ns).text);
    finding->fix = format_string("Download only the part that the host uses, and the whole only "
                                 "where it needs that, as after the loop");
    finding->precondition = "no kernel, device or other process reads the buffer";
    notes_add(&finding->arithmetic,
              "In that time a core reads about %s, and at most %s. These downloads shrink to that. "
              "The last into each buffer, and any that the host had time to read, stay whole.",
              bytes_text(USUAL_READING * host_ns).text, bytes_text(FASTEST_READING * host_ns).text);
    return "download-part";
}

const struct fault unread_download_fault = {.id = "unread-download",
                                            .tier = TIER_BASIC,
                                            .is_tried_first = true,
                                            .variation = COPY_VARIATION,
                                            .search_bytes = sizeof(struct state),
                                            .facts_bytes = sizeof(struct facts),
                                            .observe = observe,
                                            .interrupt = interrupt,
                                            .conclude = conclude,
                                            .merge = merge,
                                            .repair = repair,
                                            .describe = describe};
