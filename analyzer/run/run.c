#include "analyzer/run/run.h"

#include <string.h>

#include "analyzer/base/units.h"

struct run *run_create(const char *path)
{
    struct run *run = allocate(1, sizeof *run);
    run->path = format_string("%s", path);
    run->pid = run->rank = run->world_size = run->exit_status = run->signal = ABSENT;
    run->peak_host_bytes = run->start_unix_ns = run->cores = ABSENT;
    run->start_ns = run->loaded_ns = run->exiting_ns = run->end_ns = ABSENT;
    return run;
}

void census_destroy(struct census *census)
{
    free(census->origins.items);
    free(census->holdings.items);
    free(census->recording.setup.items);
    free(census->chunks.items);
    tape_destroy(&census->tape);
}

void run_destroy(struct run *run)
{
    if (!run)
        return;
    FOR_EACH (module, run->modules)
        free(module->path);
    if (run->store)
        run->destroy_store(run->store);
    census_destroy(&run->census);
    void *arrays[] = {run->command.items,
                      run->file_params.items,
                      run->shapes.items,
                      run->readings.items,
                      run->phases.items,
                      run->streams.items,
                      run->devices.items,
                      run->modules.items,
                      run->frames.items,
                      run->positions.items,
                      run->origins.items,
                      run->sites.items,
                      run->cpu_samples.items,
                      run->ranges.items,
                      run->failures.rows.items,
                      run->sampled.samples.items,
                      run->sampled.first_samples.items,
                      run->sampled.functions.items,
                      run->sampled.callees.items,
                      run->sampled.places.items,
                      run->sampled.frame_places.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    free(run->loop.roles);
    notes_destroy(&run->symbol_notes);
    notes_destroy(&run->format_notes);
    interner_destroy(&run->texts);
    free(run->path);
    free(run);
}

const char *run_text(struct run *run, const void *bytes, size_t size)
{
    AUTO_FREE char *text = printable(bytes, size);
    return intern_string(&run->texts, text);
}

const char *run_say(struct run *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = format_arguments(format, arguments);
    va_end(arguments);
    return run_text(run, text, strlen(text));
}

void run_sort_phases(struct run *run)
{
    SORT_BY(run->phases, start_ns, RISING);
}

bool run_is_complete(const struct run *run)
{
    const struct gaps *gaps = &run->gaps;
    return !gaps->no_header && !gaps->no_end && !gaps->cut && !gaps->flush_timeout &&
           !gaps->size_limit && !gaps->damaged_places && !gaps->lost_calls && !gaps->lost_work &&
           !gaps->unwritten_rows && !gaps->calls_missing_work && !gaps->tracing_stopped_by &&
           !run->lost_context;
}

const char *run_status_text(const struct run *run)
{
    return run->lost_context      ? "run FAILED"
           : run_is_complete(run) ? "trace complete"
                                  : "trace INCOMPLETE";
}

static void describe_count(note_list *notes, int64_t count, const char *what)
{
    if (count > 0)
        notes_add(notes, "%s: %s.", what, count_text((double)count).text);
}

void run_describe_gaps(const struct run *run, note_list *notes)
{
    const struct gaps *gaps = &run->gaps;
    if (gaps->no_header)
        notes_add(notes, "The header is missing, and with it the command and its start time.");
    if (gaps->cut)
        notes_add(notes, "The file is cut inside a packet: the rest of the run is missing.");
    else if (gaps->no_end && !gaps->size_limit)
        notes_add(notes, "The trace has no end: the program was killed or is still running, or "
                         "the file was cut. The rest of the run is missing.");
    if (gaps->size_limit)
        notes_add(notes, "The trace reached GPUPROF_MAX_SIZE, so the rest of the run is missing. "
                         "Raise that limit, or record only a part of the run.");
    if (gaps->damaged_places)
        notes_add(notes,
                  "Skipped %s of damaged data in %s place%s. The calls, device work and names "
                  "stored there are missing, and their time reads as host time.",
                  bytes_text((double)gaps->damaged_bytes).text,
                  count_text((double)gaps->damaged_places).text,
                  plural((double)gaps->damaged_places));
    if (gaps->tracing_stopped_by)
        notes_add(notes,
                  "Recording of the GPU's work stopped %s into the run (%.200s), so the rest of "
                  "the run is missing.",
                  duration_text((double)gaps->tracing_stopped_ns).text, gaps->tracing_stopped_by);
    if (gaps->flush_timeout)
        notes_add(notes, "The recorder gave up waiting for the last device records at exit.");
    describe_count(notes, gaps->lost_calls, "Calls that the recorder lost");
    describe_count(notes, gaps->lost_work, "Device records that the recorder lost");
    describe_count(notes, gaps->unwritten_rows, "Records that could not be written");
    describe_count(notes, gaps->lost_stacks, "Calls recorded without a stack");
    describe_count(notes, gaps->untimed_work, "Device operations counted but not timed");
    describe_count(notes, gaps->work_without_call, "Device operations whose call is missing");
    describe_count(notes, gaps->calls_missing_work, "Calls whose device work never arrived");
}

const char *run_executable_name(const struct run *run)
{
    return file_name_of(run->executable      ? run->executable
                        : run->command.count ? run->command.items[0]
                                             : "");
}

const struct device *run_main_device(const struct run *run)
{
    static const struct device unknown = {
        .numa_node = ABSENT, .process_numa_node = ABSENT, .least_free_bytes = ABSENT};
    const struct device *busiest = run->devices.count ? run->devices.items : &unknown;
    FOR_EACH (device, run->devices)
        busiest = device->busy_ns > busiest->busy_ns ? device : busiest;
    return busiest;
}

int64_t run_peak_bytes(const struct run *run,
                       bool (*counts)(const void *context, uint32_t allocator, int64_t bytes),
                       const void *context)
{
    int64_t *held_bytes = allocate(run->census.holdings.count, sizeof *held_bytes), peak = 0;
    for (size_t i = 0; i < run->census.holdings.count; i++) {
        const struct holding *holding = &run->census.holdings.items[i];
        held_bytes[i] = holding->earlier == NONE ? 0 : held_bytes[holding->earlier];
        if (!counts || counts(context, holding->allocator, labs(holding->added_bytes)))
            held_bytes[i] += holding->added_bytes;
        peak = max_i64(peak, held_bytes[i]);
    }
    free(held_bytes);
    return peak;
}
