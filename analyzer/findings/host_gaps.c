#include "analyzer/findings/host_gaps.h"

/* Handing work to another thread, and waking it, would take much of a shorter one. */
enum { SHORTEST_GAP_NS = 200000 };

static const struct kernel_wait no_wait = {ABSENT, .download = NONE};

struct gathering {
    const struct run *run;
    const struct reliance *reliance;
    struct host_gaps result;
    size_t round_start; /* the first of its gaps */
    uint32_t round, stretch, wait_thread;
    const struct excerpt *excerpt;
    double upload_bytes, result_bytes; /* so far in the round */
    struct main_transfer result_so_far;
    struct latest_call latest;
    struct kernel_wait wait;
    bool has_kernels;      /* that no call has waited for */
    bool has_late_results; /* something goes on writing host memory after its call */
};

int64_t gap_start_ns(const struct run *run, const struct step *step)
{
    int64_t end_ns = step->call ? step->call->start_ns : run->exiting_ns;
    return end_ns - round_i64(step->gap_ns + step->start_up_ns);
}

static void add_gap(struct gathering *gathering, const struct step *step)
{
    APPEND(gathering->result.gaps) = (struct host_gap){step->call->number,
                                                       gap_start_ns(gathering->run, step),
                                                       step->call->start_ns,
                                                       step->gap_ns,
                                                       step_weight(step),
                                                       step->origin,
                                                       step->thread,
                                                       gathering->round,
                                                       gathering->stretch,
                                                       -gathering->upload_bytes,
                                                       gathering->result_bytes,
                                                       gathering->wait,
                                                       .result = gathering->result_so_far,
                                                       .latest = gathering->latest};
    if (step->thread != gathering->wait_thread || step->after_thread != step->thread)
        LAST(gathering->result.gaps).wait.call = ABSENT;
}

/* `launcher` may be NONE. */
static void end_round(struct gathering *gathering, uint32_t launcher)
{
    struct main_transfer largest = {0};
    for (size_t i = gathering->result.gaps.count; i-- > gathering->round_start;) {
        struct host_gap *gap = &gathering->result.gaps.items[i];
        gap->upload = largest = gap->upload.bytes >= largest.bytes ? gap->upload : largest;
        gap->upload_bytes += gathering->upload_bytes;
        gap->thread = launcher == NONE ? gap->thread : launcher;
    }
    gathering->round_start = gathering->result.gaps.count;
    gathering->round++;
    gathering->upload_bytes = gathering->result_bytes = 0;
    gathering->result_so_far = (struct main_transfer){0};
    gathering->wait = no_wait;
}

static void follow_wait(struct gathering *gathering, const struct step *step)
{
    if (gathering->has_kernels &&
        (is_wait(step->call->operation) || step->engine == ENGINE_DOWNLOADS)) {
        gathering->has_kernels = false;
        gathering->wait_thread = step->thread;
        gathering->wait.call = step->call->number;
        gathering->wait.origin = step->origin;
    }
    gathering->wait.reasons |= reliance_on_call(gathering->reliance, step);
}

static void keep_largest(struct main_transfer *largest, const struct step *step)
{
    if (step->bytes <= largest->bytes)
        return;
    const struct call_detail *detail = step->call->detail;
    int64_t hash = detail->content_hash == ABSENT ? detail->full_hash : detail->content_hash;
    *largest = (struct main_transfer){step->call->number, hash, detail->changed_bytes, step->bytes,
                                      step->origin};
}

/* Earlier gaps get theirs when the round ends. */
static void follow_upload(struct gathering *gathering, const struct step *step)
{
    if (gathering->result.gaps.count > gathering->round_start)
        keep_largest(&LAST(gathering->result.gaps).upload, step);
    gathering->upload_bytes += step->bytes;
    gathering->wait.call = ABSENT;
}

static void follow(struct gathering *gathering, const struct step *step)
{
    if (step->engine == ENGINE_KERNELS) {
        end_round(gathering, step->thread);
        gathering->has_kernels = gathering->result.launches[step->thread] = true;
    } else if (step->engine == ENGINE_UPLOADS) {
        follow_upload(gathering, step);
    } else if (step->wait != WAIT_NOTHING && !step->continues_call) {
        follow_wait(gathering, step);
    }
    if (step->engine == ENGINE_DOWNLOADS) {
        gathering->result_bytes += step->bytes;
        gathering->wait.download = step->origin;
        keep_largest(&gathering->result_so_far, step);
    }
    gathering->has_late_results |= step->engine == ENGINE_DOWNLOADS
                                       ? step->wait != WAIT_OWN_WORK
                                       : step->call->operation == OP_OTHER && step->stream != NONE;
}

static void keep_look(void *context, const struct host_look *look)
{
    struct host_gaps *gaps = context;
    APPEND(gaps->looks) = (struct gap_look){NULL, look->ns, look->own, look->cause};
}

static void read_looks(const struct run *run, struct host_gaps *gaps)
{
    struct host_reader reader = {run, keep_look, .context = gaps};
    FOR_EACH (gap, gaps->gaps) {
        size_t first = gaps->looks.count;
        host_read(&reader, gap->thread, gap->start_ns, gap->end_ns);
        for (; first < gaps->looks.count; first++)
            gaps->looks.items[first].gap = gap;
    }
}

/* A wait that ends a transfer may end a download, wherever in the run that was queued. */
static void find_blind_waits(struct gathering *gathering)
{
    unsigned doubtful =
        FOR_SCALAR | FOR_KERNEL | FOR_THREAD | (gathering->has_late_results ? FOR_DATA : 0);
    FOR_EACH (gap, gathering->result.gaps)
        gap->wait.is_blind = gap->wait.download == NONE && !(gap->wait.reasons & doubtful);
}

struct host_gaps host_gaps_of(const struct report *report, const struct reliance *reliance)
{
    const struct run *run = report->run;
    if (!run->sampled.samples.count)
        return (struct host_gaps){0};
    struct gathering gathering = {run, reliance, .wait = no_wait};
    gathering.result.launches = allocate(run->sampled.first_samples.count, sizeof(bool));
    struct schedule_walk *walk = schedule_walk(report->schedule, WITHOUT_RECORDER);
    for (struct step step; schedule_next(walk, &step);) {
        if (!step.call || (step.excerpt != gathering.excerpt && step.excerpt->follows_gap)) {
            end_round(&gathering, NONE);
            gathering.stretch += step.call != NULL;
            gathering.has_kernels = false;
        }
        gathering.excerpt = step.excerpt;
        if (!step.call || step.call->start_ns >= report->accounting.unfinished.blind_from_ns)
            continue;
        if (step.gap_ns >= SHORTEST_GAP_NS)
            add_gap(&gathering, &step);
        follow(&gathering, &step);
        gathering.latest = (struct latest_call){step.call->start_ns, step.thread};
    }
    find_blind_waits(&gathering);
    read_looks(run, &gathering.result);
    return gathering.result;
}

void host_gaps_destroy(struct host_gaps *gaps)
{
    free(gaps->gaps.items);
    free(gaps->looks.items);
    free(gaps->launches);
}
