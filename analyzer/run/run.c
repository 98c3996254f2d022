#include "analyzer/run/run.h"

#include <string.h>

#include "analyzer/base/units.h"

const struct call_detail absent_detail = {NONE,   NONE,   NONE,   ABSENT, ABSENT, ABSENT, ABSENT,
                                          ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT};

struct run *run_create(const char *path)
{
    struct run *run = allocate(1, sizeof *run);
    run->path = format_string("%s", path);
    run->pid = run->rank = run->world_size = run->exit_status = run->signal = ABSENT;
    run->peak_host_bytes = run->start_unix_ns = ABSENT;
    run->start_ns = run->loaded_ns = run->exiting_ns = run->end_ns = ABSENT;
    return run;
}

void run_destroy(struct run *run)
{
    if (!run)
        return;
    FOR_EACH (module, run->modules)
        free(module->path);
    void *arrays[] = {run->command.items,     run->file_params.items, run->calls.items,
                      run->details.items,     run->work.items,        run->work_by_call.items,
                      run->shapes.items,      run->phases.items,      run->streams.items,
                      run->devices.items,     run->modules.items,     run->frames.items,
                      run->positions.items,   run->origins.items,     run->sites.items,
                      run->cpu_samples.items, run->ranges.items,      run->failures.rows.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    notes_destroy(&run->symbol_notes);
    notes_destroy(&run->format_notes);
    interner_destroy(&run->texts);
    free(run->path);
    free(run);
}

const char *run_text(struct run *run, const void *bytes, size_t size)
{
    char *text = printable(bytes, size);
    const char *kept = intern_string(&run->texts, text);
    free(text);
    return kept;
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
    if (run->devices.count < 2)
        return run->devices.count ? run->devices.items : &unknown;
    int64_t *busy_ns = allocate(run->devices.count, sizeof *busy_ns);
    FOR_EACH (work, run->work)
        busy_ns[run_shape(run, work)->device] += max_i64(work->duration_ns, 1);
    size_t busiest = 0;
    for (size_t i = 1; i < run->devices.count; i++)
        busiest = busy_ns[i] > busy_ns[busiest] ? i : busiest;
    free(busy_ns);
    return &run->devices.items[busiest];
}

bool run_queues_work(const struct run *run, const struct call *call)
{
    return is_device_work(call->operation) && !(call->flags & (CALL_FAILED | CALL_CAPTURED)) &&
           run_detail(run, call)->bytes != 0;
}
