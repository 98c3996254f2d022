/* The timeline of a run as it was recorded. */
#include "analyzer/views/parts.h"

#include "analyzer/findings/fault.h"
#include "analyzer/run/cursor.h"
#include "analyzer/run/names.h"

/* Of all the runs in one chart. A call and its work are a slice each, and take 6 to 10 bytes
 * together. With the other charts and base64, the page stays under 10 MB. */
enum { MOST_SLICES = 2100000, MOST_BYTES = 6300000, NAME_WIDTH = 100 };

enum { DEVICE_MEMORY, PINNED_MEMORY, MEMORY_LANES };

struct filling {
    const struct report *report;
    const struct run *run;
    struct timeline *timeline;
    const struct diagnosis *diagnosis;
    uint32_t *origin_labels; /* two for each, of its calls and its work, plus 1; or 0 */
    uint32_t turn_labels[TURN_OPENING + 1];
    struct turn_walk turns;
    int64_t turn_number;
    struct turn typical;
    struct slice memory[MEMORY_LANES]; /* still open */
};

enum ink call_ink(int64_t operation)
{
    return is_setup(operation) || is_memory_management(operation) ? INK_CONSTANT : INK_CALLS;
}

static const char *lane_name(struct view *view, const struct run *run, const struct lane *lane)
{
    static const char *const names[LANE_KIND_COUNT] = {
        [LANE_STEPS] = "steps",   [LANE_PHASES] = "set-up, recorder",
        [LANE_RANGES] = "ranges", [LANE_SAMPLES] = "host code",
        [LANE_CALLS] = "calls",   [LANE_STACKS] = ""};
    uint32_t number = lane->number;
    if (lane->kind == LANE_MEMORY)
        return number == DEVICE_MEMORY ? "device memory" : "pinned memory";
    if (lane->kind == LANE_WORK && number >= run->streams.count)
        return number == NONE ? "other streams"
                              : say(view, "new stream %zu", number - run->streams.count + 1);
    if (lane->kind == LANE_WORK) {
        const struct stream *stream = &run->streams.items[number];
        return say(view, "GPU %lld %s", (long long)run->devices.items[stream->device].id,
                   stream->is_default ? "default stream" : say(view, "stream %u", number));
    }
    if (lane->kind < LANE_RANGES || lane->kind > LANE_CALLS)
        return names[lane->kind];
    return number == NONE               ? say(view, "other %s", names[lane->kind])
           : number < run->thread_count ? say(view, "thread %u %s", number, names[lane->kind])
                                        : "new thread";
}

void name_lanes(struct view *view, const struct run *run, struct timeline *timeline)
{
    FOR_EACH (lane, timeline->lanes)
        (*lane)->name = lane_name(view, run, *lane);
}

static void add_slice(struct filling *filling, enum lane_kind kind, uint32_t number,
                      struct slice slice)
{
    slice.start_ns -= filling->run->start_ns;
    timeline_add(filling->timeline, kind, number, slice);
}

static uint32_t findings_at(const struct diagnosis *diagnosis, uint32_t origin)
{
    uint32_t findings = 0;
    for (size_t i = 0; i < diagnosis->advised_count; i++) {
        const struct finding *finding = diagnosis->findings.items[i];
        const struct finding *charged = finding->search->charges[origin].finding;
        bool has_it = finding->origin == origin || (charged && charged->whole == finding);
        FOR_EACH (part, finding->parts)
            has_it |= part->origin == origin;
        findings |= (uint32_t)has_it << i;
    }
    return findings;
}

static uint32_t origin_label(struct filling *filling, uint32_t index, bool is_work)
{
    uint32_t *known = &filling->origin_labels[2 * (size_t)index + is_work];
    if (*known)
        return *known - 1;
    const struct origin *origin = &filling->run->origins.items[index];
    const struct site *site = &filling->run->sites.items[origin->site];
    struct short_name action = site_label(site, NAME_WIDTH);
    struct slice_label label = {origin->api ? origin->api : operation_name(origin->operation),
                                site->where, call_ink(origin->operation), AMOUNT_BYTES,
                                findings_at(filling->diagnosis, index)};
    if (is_work) {
        label.name = action.text;
        label.ink = origin->kernel ? INK_COMPUTATION : INK_LINEAR;
        label.amount = origin->kernel ? AMOUNT_BLOCKS : AMOUNT_BYTES;
    }
    *known = timeline_label(filling->timeline, label) + 1;
    return *known - 1;
}

static void change_memory(struct filling *filling, uint32_t lane, int64_t time_ns, int64_t bytes)
{
    struct slice *level = &filling->memory[lane];
    level->duration_ns = time_ns - level->start_ns;
    if (level->amount > 0)
        add_slice(filling, LANE_MEMORY, lane, *level);
    level->start_ns = time_ns;
    level->amount += bytes;
}

/* A part of a run lacks the blocks that were allocated outside it. */
static void follow_memory(struct filling *filling, const struct call *call)
{
    int64_t operation = call->operation;
    if (!is_memory_management(operation) || operation == OP_ALLOCATE_MANAGED ||
        call->detail->allocator == NONE || !run_is_whole(filling->run))
        return;
    int64_t bytes = run_handled_bytes(filling->run, call);
    change_memory(filling, operation <= OP_FREE_DEVICE ? DEVICE_MEMORY : PINNED_MEMORY,
                  call->start_ns, is_release(operation) ? -bytes : bytes);
}

static void follow_turns(struct filling *filling, const struct call *call)
{
    const struct turn *turn = turn_walk_add(&filling->turns, call), *typical = &filling->typical;
    if (!turn)
        return;
    int64_t duration_ns = turn->end_ns - turn->start_ns;
    int64_t median_ns = filling->report->turns.figures.median_ns;
    add_slice(filling, LANE_STEPS, 0,
              (struct slice){turn->start_ns, duration_ns, ++filling->turn_number,
                             .label = filling->turn_labels[turn->kind]});
    if (turn->kind == TURN_STEADY &&
        (!typical->end_call || fabs((double)(duration_ns - median_ns)) <
                                   fabs((double)(typical->end_ns - typical->start_ns - median_ns))))
        filling->typical = *turn;
}

static void add_events(struct filling *filling, const struct segment *segment)
{
    const struct run *run = filling->run;
    FOR_EACH (call, segment->calls) {
        add_slice(filling, LANE_CALLS, call->thread,
                  (struct slice){call->start_ns, call->duration_ns, run_call_bytes(run, call),
                                 origin_label(filling, call->origin, false),
                                 (uint32_t)call->number + 1});
        follow_memory(filling, call);
        follow_turns(filling, call);
    }
    FOR_EACH (work, segment->work) {
        const struct shape *shape = run_shape(run, work);
        if (work_is_timed(work))
            add_slice(filling, LANE_WORK, work->stream,
                      (struct slice){work->start_ns, work->duration_ns,
                                     shape->kernel ? shape->blocks : shape->bytes,
                                     origin_label(filling, work->origin, true),
                                     work->call ? (uint32_t)work->call->number + 1 : 0});
    }
}

static uint32_t plain_label(struct filling *filling, const char *name, enum ink ink,
                            enum amount amount)
{
    return timeline_label(filling->timeline,
                          (struct slice_label){name, .ink = ink, .amount = amount});
}

static void add_phase(struct filling *filling, const char *name, int64_t start_ns, int64_t end_ns)
{
    if (end_ns > start_ns)
        add_slice(filling, LANE_PHASES, 0,
                  (struct slice){start_ns, end_ns - start_ns,
                                 .label = plain_label(filling, name, INK_CONSTANT, AMOUNT_NONE)});
}

static void add_phases(struct filling *filling)
{
    const struct run *run = filling->run;
    add_phase(filling, "loading the program", run->start_ns, run->loaded_ns);
    FOR_EACH (phase, run->phases) {
        if (phase->kind == PHASE_RANGE)
            add_slice(
                filling, LANE_RANGES, phase->thread,
                (struct slice){phase->start_ns, phase->duration_ns,
                               .label = plain_label(filling, phase->name, INK_OTHER, AMOUNT_NONE)});
        else if (phase->kind != PHASE_QUEUE_FULL)
            add_phase(filling, phase_name(phase->kind), phase->start_ns, phase_end_ns(phase));
    }
    add_phase(filling, "exit", run->exiting_ns, run->end_ns);
}

static bool is_same_line(const struct host_place *left, const struct host_place *right)
{
    return left->function == right->function && left->line == right->line;
}

/* Of the threads that make calls. A filter does not move the samples' times. */
static void add_samples(struct filling *filling)
{
    const struct run *run = filling->run;
    const struct host *host = &run->sampled;
    for (size_t i = 0, next = 1; !run->narrowing.applied && i < host->samples.count; i = next++) {
        const struct host_sample *first = &host->samples.items[i], *last = first;
        const struct host_place *place = host_place_of(host, first->frame);
        for (; next < host->samples.count && last[1].thread == first->thread &&
               last[1].start_ns <= last->end_ns &&
               is_same_line(host_place_of(host, last[1].frame), place);
             next++)
            last++;
        if (first->thread >= run->thread_count || first->frame == NONE)
            continue;
        const struct host_function *function = &host->functions.items[place->function];
        AUTO_FREE char *where =
            function->file
                ? format_string("%s:%lld", file_name_of(function->file), (long long)place->line)
                : NULL;
        struct slice_label label = {function->name, where, .ink = INK_HOST};
        add_slice(filling, LANE_SAMPLES, first->thread,
                  (struct slice){first->start_ns, last->end_ns - first->start_ns,
                                 .label = timeline_label(filling->timeline, label)});
    }
}

static void add_stop(struct filling *filling, const char *name, int64_t start_ns, int64_t end_ns)
{
    int64_t origin_ns = filling->run->start_ns;
    APPEND(filling->timeline->stops) =
        (struct stop){name, start_ns - origin_ns, end_ns - origin_ns};
}

static void add_stops(struct filling *filling)
{
    const struct run *run = filling->run;
    const struct turns *turns = &filling->report->turns;
    const struct turn *typical = &filling->typical;
    /* Where threads each run the loop, turns end more often than a step lasts. */
    if (typical->end_call)
        add_stop(filling, "Typical step",
                 min_i64(typical->start_ns, typical->end_ns - turns->figures.median_ns),
                 typical->end_ns);
    if (turns->slowest.count)
        add_stop(filling, "Slowest step", turns->slowest.items->start_ns,
                 turns->slowest.items->end_ns);
    add_stop(filling, NULL, run->census.first_call_ns, run->census.first_call_ns);
    add_stop(filling, NULL, run->census.last_work_end_ns, run->end_ns);
}

static void fill(struct filling filling)
{
    static const char *const turn_names[] = {
        [TURN_WARM_UP] = "warm-up step", [TURN_STEADY] = "step", [TURN_OPENING] = "step"};
    const struct run *run = filling.run;
    for (size_t i = 0; i < COUNT_OF(turn_names); i++)
        filling.turn_labels[i] = plain_label(&filling, turn_names[i], INK_OTHER, AMOUNT_ORDINAL);
    for (uint32_t i = 0; i < MEMORY_LANES; i++)
        filling.memory[i].label = plain_label(&filling, "in use", INK_OTHER, AMOUNT_BYTES);
    add_phases(&filling);
    add_samples(&filling);
    FOR_EACH_SEGMENT (segment, run)
        add_events(&filling, segment);
    for (uint32_t i = 0; i < MEMORY_LANES; i++)
        change_memory(&filling, i, run->end_ns, 0);
    if (!filling.timeline->stops.count)
        add_stops(&filling);
}

static struct timeline *timeline_of(struct view *view, const struct diagnosis *diagnosis,
                                    const char *title, size_t most_slices)
{
    const struct run *run = diagnosis->report->run;
    AUTO_FREE uint32_t *labels = allocate(2 * run->origins.count, sizeof *labels);
    struct timeline *timeline = timeline_create(title, run_wall_ns(run), most_slices);
    timeline->opens_whole = !leads_with_steps(diagnosis->report);
    timeline->origin_ns = run->narrowing.skipped_ns;
    do
        fill((struct filling){diagnosis->report, run, timeline, diagnosis, labels,
                              .turns = turn_walk(run), .turn_number = run->loop.eager_turns});
    while (!timeline_settle(timeline));
    name_lanes(view, run, timeline);
    return timeline;
}

void add_timelines(struct view *view, const struct diagnosis *const *runs, size_t count)
{
    if (!view->options.page_path || (count == 1 && runs[0]->report->verdict == VERDICT_NO_GPU_WORK))
        return;
    struct view *section = add_section(view, count > 1 ? "Timelines, to one scale" : "Timeline");
    struct chart *chart = add_chart(
        section, NULL, (struct chart){.explorer = EXPLORER_RUN, .most_bytes = MOST_BYTES});
    for (size_t i = 0; i < count; i++)
        APPEND(chart->timelines) = timeline_of(view, runs[i],
                                               count == 1 ? NULL
                                               : i        ? "New"
                                                          : "Old",
                                               MOST_SLICES / count);
    add_text(section, VIEW_CAPTION,
             "Kernels are blue, copies orange and calls green; set-up and memory calls are pink. "
             "Arrows lead from a call to its work. Drag to pan. To zoom, hold Ctrl and scroll, or "
             "double-click an operation.%s%s%s",
             runs[0]->report->run->sampled.samples.count && !runs[0]->report->run->narrowing.applied
                 ? " Host code is from samples, which miss what lasts only a few milliseconds."
                 : "",
             count > 1 ? " The buttons line the runs up, and the axis is the old one's." : "",
             runs[0]->report->run->narrowing.applied
                 ? " Time that the report leaves out is closed up."
                 : "");
}
