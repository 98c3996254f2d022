#include "analyzer/input/import.h"

#include "analyzer/run/cursor.h"
#include <ctype.h>
#include <string.h>

#include "analyzer/base/units.h"
#include "analyzer/input/import_samples.h"

#define NOTABLE_SHARE 0.02

void import_begin(struct import *import, struct run *run)
{
    *import = (struct import){.run = run, .builder = builder_create(run, 0), .first_ns = INT64_MAX};
    import->stacks.builder = import->builder;
}

int64_t import_text(struct import *import, const char *bytes, size_t size)
{
    size_t known = import->texts.entries.count;
    uint32_t id = intern(&import->texts, bytes, size);
    if (id == known)
        builder_add_string(import->builder, id, bytes, size);
    return id;
}

uint32_t import_api(struct import *import, const char *name)
{
    name += strspn(name, "_");
    size_t length = strcspn(name, "_");
    uint32_t index = intern(&import->api_names, name, length);
    if (index == import->apis.count) {
        struct import_api api = import_classify(interner_key(&import->api_names, index));
        api.name_id = import_text(import, name, length);
        APPEND(import->apis) = api;
    }
    return index;
}

void import_stream(struct import *import, int64_t id, struct stream stream)
{
    struct run *run = import->run;
    size_t known = run->streams.count;
    size_t described = import->streams.entries.count;
    if (id == ABSENT || intern(&import->streams, &id, sizeof id) < described)
        return;
    /* A context's start with no time only defines its stream. */
    builder_add_phase(import->builder,
                      &(struct phase_row){PHASE_CONTEXT_START, ABSENT, ABSENT, ABSENT, ABSENT, id});
    if (run->streams.count > known)
        run->streams.items[known] = stream;
}

void import_cover(struct import *import, int64_t start_ns, int64_t end_ns)
{
    if (!is_plausible_time(start_ns) || !is_plausible_time(end_ns) || end_ns < start_ns)
        return;
    import->first_ns = min_i64(import->first_ns, start_ns);
    import->last_ns = max_i64(import->last_ns, end_ns);
}

void import_call(struct import *import, const struct import_call *call)
{
    import_cover(import, call->start_ns, call->start_ns + call->duration_ns);
    APPEND(import->calls) = *call;
}

void import_work(struct import *import, const struct work_row *row)
{
    import_cover(import, row->start_ns, row->start_ns + row->duration_ns);
    builder_add_work(import->builder, row);
    APPEND(import->links) = (struct import_link){row->correlation_id, row->stream_id, ABSENT};
}

/* PyTorch's emit_nvtx() makes each operator a range, and adds these to its name. */
static size_t operator_name_length(const char *name)
{
    static const char *const additions[] = {", op_id = ", ", seq = ", ", sizes = "};
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(additions); i++) {
        const char *found = memmem(name, length, additions[i], strlen(additions[i]));
        length = found ? (size_t)(found - name) : length;
    }
    return length;
}

/* "step 1" and "step 2" are one place in the program: "step N". */
static int64_t place_name(struct import *import, const char *name, size_t length)
{
    size_t stem = length;
    while (stem && isdigit((unsigned char)name[stem - 1]))
        stem--;
    if (stem == length || (stem && !strchr(" #_=:", name[stem - 1])))
        return import_text(import, name, length);
    char *place = format_string("%.*sN", (int)stem, name);
    int64_t id = import_text(import, place, stem + 1);
    free(place);
    return id;
}

void import_range(struct import *import, int64_t thread_id, int64_t start_ns, int64_t end_ns,
                  const char *name)
{
    size_t length = operator_name_length(name);
    import_cover(import, start_ns, end_ns);
    builder_add_phase(import->builder,
                      &(struct phase_row){PHASE_RANGE, start_ns, end_ns - start_ns, thread_id,
                                          import_text(import, name, length), ABSENT});
    if (thread_id == ABSENT || !length)
        return;
    struct scope scope = {thread_id, start_ns, end_ns, (uint32_t)place_name(import, name, length),
                          .kind = starts_with(name, "aten::")                  ? SCOPE_ATEN_OPERATOR
                                  : starts_with(name, "enumerate(DataLoader)") ? SCOPE_LOADER
                                                                               : SCOPE_RANGE};
    APPEND(import->stacks.scopes) = scope;
}

void import_overhead(struct import *import, int64_t thread_id, int64_t start_ns, int64_t end_ns,
                     const char *name)
{
    bool loads = strcasestr(name, "function loading") || strcasestr(name, "module loading") ||
                 strcasestr(name, "compil");
    int64_t kind = strcasestr(name, "buffer full") ? PHASE_QUEUE_FULL
                   : loads                         ? PHASE_MODULE_LOAD
                                                   : PHASE_RECORDER;
    APPEND(import->overheads) =
        (struct phase_row){kind, start_ns, end_ns - start_ns, thread_id, ABSENT, ABSENT};
}

/* The profiler's work counts only where it held up a thread of the program, while that ran. */
static void emit_overheads(struct import *import)
{
    struct interner threads = {0};
    for (size_t i = 0; import->overheads.count && i < import->calls.count; i++)
        intern(&threads, &import->calls.items[i].thread_id, sizeof(int64_t));
    FOR_EACH (row, import->overheads) {
        bool is_programs = interner_find(&threads, &row->thread_id, sizeof(int64_t)) != NONE;
        int64_t end_ns = min_i64(row->start_ns + row->duration_ns, import->last_ns);
        row->start_ns = max_i64(row->start_ns, import->first_ns);
        row->duration_ns = end_ns - row->start_ns;
        row->thread_id = is_programs ? row->thread_id : ABSENT;
        if (row->duration_ns > 0 && (is_programs || row->kind != PHASE_RECORDER))
            builder_add_phase(import->builder, row);
    }
    interner_destroy(&threads);
}

bool import_has_clashing_calls(struct import *import)
{
    SORT_BY(import->calls, correlation_id, RISING);
    for (size_t i = 1; i < import->calls.count; i++) {
        const struct import_call *call = &import->calls.items[i];
        if (call->correlation_id > 0 && call->correlation_id == call[-1].correlation_id)
            return true;
    }
    return false;
}

static void describe_devices(struct import *import)
{
    FOR_EACH (used, import->run->devices) {
        FOR_EACH (device, import->devices) {
            if (device->id != used->id)
                continue;
            *used = *device;
            used->numa_node = used->process_numa_node = used->least_free_bytes = ABSENT;
            int64_t *figures[] = {&used->compute_major,
                                  &used->compute_minor,
                                  &used->multiprocessors,
                                  &used->threads_per_multiprocessor,
                                  &used->blocks_per_multiprocessor,
                                  &used->registers_per_multiprocessor,
                                  &used->shared_bytes_per_multiprocessor,
                                  &used->l2_bytes,
                                  &used->memory_bytes,
                                  &used->memory_bytes_per_second};
            for (size_t i = 0; i < COUNT_OF(figures); i++)
                *figures[i] = max_i64(*figures[i], 0);
        }
    }
}

/* A recording that starts in mid-run sees the work that was already queued, but not its calls. */
static void note_work_without_calls(struct run *run)
{
    double ns = 0;
    FOR_EACH (work, run_held_segment(run)->work)
        ns += !work->call && work_is_timed(work) ? (double)work->duration_ns : 0;
    if (ns > NOTABLE_SHARE * (double)run_wall_ns(run))
        notes_add(&run->format_notes,
                  "Work without a call (%s) is in the totals, but no finding covers it.",
                  duration_text(ns).text);
}

static void note_what_is_missing(const struct import *import, const char *source)
{
    struct run *run = import->run;
    const struct import_stacks *stacks = &import->stacks;
    note_list *notes = &run->format_notes;
    if (!run->census.work)
        return;
    note_work_without_calls(run);
    notes_add(notes,
              "%s has no content hashes, copy addresses%s or link state, so some faults cannot be "
              "found. Its times include that profiler's overhead.",
              source, import->blocks.count ? "" : ", allocation sizes");
    if (stacks->has_python)
        notes_add(notes, "A Python line is where its function begins, not where it made the call.");
    else if (stacks->has_native)
        notes_add(notes, "Its stacks have no source lines, so sites are functions.");
    else
        notes_add(notes, "It has no stacks, so sites are %s.",
                  stacks->has_names ? "the enclosing operators or ranges" : "kinds of operation");
    const struct device *device = run_main_device(run);
    if (!device->multiprocessors || !device->threads_per_multiprocessor)
        notes_add(notes, "It has no device limits, so how well kernels fill the GPU is unknown.");
    if (run->gaps.calls_without_work && run_is_complete(run))
        notes_add(notes, "Calls whose device work is not in the file: %s.",
                  count_text((double)run->gaps.calls_without_work).text);
}

bool import_finish(struct import *import, const char *source)
{
    struct run *run = import->run;
    import_emit_calls(import);
    import_emit_samples(&import->stacks, run->pid);
    emit_overheads(import);
    describe_devices(import);
    if (import->first_ns <= import->last_ns) {
        run->loaded_ns = import->first_ns;
        run->exiting_ns = import->last_ns;
    }
    const char *limit = builder_finish(import->builder);
    if (!limit) {
        note_what_is_missing(import, source);
        import_infer_start_up(run);
    }

    void *arrays[] = {import->links.items, import->blocks.items, import->devices.items,
                      import->apis.items,  import->calls.items,  import->overheads.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    interner_destroy(&import->texts);
    interner_destroy(&import->api_names);
    interner_destroy(&import->streams);
    import_stacks_destroy(&import->stacks);
    return !limit || complain("%s: %s", run->path, limit);
}
