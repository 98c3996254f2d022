/* A Run is one process's recording, whatever file it came from: a catalogue of its places, devices
 * and ranges, and a store of events, which only a cursor (cursor.h) reads. An input fills it
 * through builder.h; the models only read it. It owns all that it points to, and its text is
 * printable (base/text.h). */
#ifndef GPUANALYZE_RUN_H
#define GPUANALYZE_RUN_H

#include "analyzer/base/interner.h"
#include "analyzer/base/span_list.h"
#include "analyzer/base/text.h"
#include "analyzer/run/host.h"
#include "analyzer/run/loop.h"
#include "analyzer/run/tape.h"
#include "proto/counters.h"

/* What pieces of work have in common apart from when they ran. Unknown counts and sizes are 0. */
struct shape {
    const char *kernel; /* demangled; NULL for copies and memsets */
    int64_t operation;  /* OP_LAUNCH, OP_COPY or OP_MEMSET */
    int64_t device;     /* into devices */
    int64_t blocks, block_threads, registers, shared_bytes;
    int64_t is_flat; /* its threads are numbered in one dimension */
    int64_t bytes, copy_count;
    int64_t direction; /* enum direction, or ABSENT */
    int64_t memory;    /* enum memory_kind of the host side if there is one, or ABSENT */
};

/* What hardware counters say of one launch, by enum counter. NAN where one was not read. */
struct counts {
    double values[COUNTER_COUNT];
};

/* A launch that was chosen for the counter run: readings.h. */
struct counter_reading {
    const char *kernel; /* as in its shape */
    int64_t blocks, block_threads;
    int64_t traced_ns, stands_for_ns; /* in this run: trace.proto */
    int64_t left_out;                 /* enum left_out, or ABSENT if it has counts */
    struct counts counts;
};

struct stream {
    uint32_t device;
    bool is_default;  /* the legacy default stream */
    bool is_blocking; /* it was created to take turns with that one */
    bool is_known;    /* its creation was recorded; otherwise is_blocking says nothing */
};

struct phase {
    int64_t start_ns, duration_ns;
    uint32_t thread; /* NONE if it made no recorded call */
    enum phase_kind kind;
    const char *name; /* of a range; otherwise NULL */
};

/* The instances of one name together, in the whole run. */
struct named_range {
    const char *name;
    int64_t instances, open_ns;
    int64_t kernel_ns, copy_ns; /* of its work; ABSENT beyond the first MAIN_RANGES */
};

enum { MAIN_RANGES = 8 };

enum host_state {
    HOST_RUNNING,
    HOST_QUEUED, /* it waits for a core */
    HOST_ASLEEP,
    HOST_OFF_CORE, /* one of those two: the trace cannot tell */
    HOST_STATE_COUNT
};

struct cpu_sample {
    int64_t time_ns, cpu_ns;
    int64_t queued_ns;                 /* may be ABSENT */
    int64_t child_count, child_cpu_ns; /* likewise */
    int64_t peak_host_bytes;           /* likewise */
    double shares[HOST_STATE_COUNT];   /* of the time outside calls, since the sample before */
};

struct module {
    char *path; /* as recorded, to open: not printable */
    const char *name;
    uint8_t build_id[32];
    size_t build_id_size;
    bool is_library; /* toolkit, framework or system code */
    bool is_sought;  /* the trace lacks its source lines, so symbols_resolve looked for it */
};

/* One level of a stack, with inlined functions expanded. Text is NULL and line 0 if unknown. */
struct position {
    const char *function, *file;
    int64_t line;
    bool is_library;      /* by its names alone; from stack_classify_positions */
    uint8_t python_owner; /* of an interpreted frame: python_files.h */
};

struct frame {
    int64_t id; /* in the trace */
    uint32_t caller, module;
    int64_t offset;
    uint32_t first_position, position_count; /* innermost first */
    bool stored;                             /* the trace holds these positions */
};

/* An operation reached through one whole stack. Several origins can share a site. */
struct origin {
    const char *api, *kernel;
    int64_t operation, direction, memory;
    uint32_t frame; /* the innermost, or NONE */
    uint32_t site;
    bool maps_memory;
};

/* An operation at the user's frame. */
struct site {
    const char *api;    /* of its first call */
    const char *kernel; /* NULL unless it is a launch */
    int64_t operation, direction, memory;
    struct position position;
    const char *where; /* "scan.c:88 score_batch", or the best that the symbols allow */
    uint32_t origin;   /* its first */
    int64_t calls;
};

/* Figures are 0 where unknown, except NUMA nodes and free memory, which are ABSENT. */
struct device {
    int64_t id;
    const char *name; /* NULL if unknown */
    int64_t compute_major, compute_minor;
    int64_t multiprocessors, threads_per_multiprocessor, blocks_per_multiprocessor;
    int64_t registers_per_multiprocessor, shared_bytes_per_multiprocessor;
    int64_t l2_bytes, memory_bytes, memory_bytes_per_second;
    int64_t link_generation_max, link_width_max, link_generation_loaded, link_width_loaded;
    int64_t numa_node, process_numa_node, least_free_bytes;
    int64_t busy_ns; /* the sum of its work */
    bool is_opencl, is_cpu;
};

/* What a trace lacks. */
struct gaps {
    bool no_header, no_end, cut, flush_timeout, size_limit;
    int64_t damaged_bytes, damaged_places;
    int64_t lost_calls, lost_work, lost_stacks, unwritten_rows;
    int64_t untimed_work, work_without_call, calls_without_work;
    int64_t calls_missing_work;     /* those of the last that should have had some */
    const char *tracing_stopped_by; /* NULL unless something stopped the device's records */
    int64_t tracing_stopped_ns;     /* then when, since the start of the whole run */
};

/* Calls of one function, on one line, that failed in the same way. */
struct failure {
    struct site site;  /* a copy, since narrowing may drop it; its `api` is never NULL */
    const char *error; /* NULL if it was not recorded */
    int64_t count;
    int64_t first_ns;   /* since the start of the whole run */
    bool met_fault;     /* one of them was the first to find the context dead */
    bool follows_fault; /* all came after that one */
};

/* Of the whole run: failures.h. */
struct failures {
    ARRAY(struct failure) rows; /* the earliest first */
    /* The rest is set along with `lost_context`. */
    const char *fault_text;
    struct site cause; /* the launch that probably faulted; its `where` is NULL if there is none */
    int64_t unfinished_launches, calls_after_fault;
};

/* The most memory that the program held, and the kinds whose traffic cannot be seen. */
struct footprint {
    int64_t peak_device_bytes, peak_pinned_bytes;
    bool uses_managed, uses_mapped;
};

/* What was left out of a run (narrow.h). All zero in a whole one. */
struct narrowing {
    bool applied;
    const char *range;      /* NULL unless it was narrowed to one */
    int64_t instances;      /* of that range */
    bool by_time;           /* --from or --to was given */
    int64_t from_ns, to_ns; /* since the start of the whole run */
    int64_t whole_ns, paused_ns;
    int64_t skipped_ns,
        loading_ns;        /* in the whole run: before what is left, and before loaded_ns */
    int64_t other_work_ns; /* the range was open, but the GPU ran only work from outside it */
    int64_t other_calls;   /* made meanwhile, by threads with ranges of their own */
    uint32_t seam_origin;
    const char *problem; /* why nothing is left, or NULL */
};

/* What one pass over the events has counted (census.h). Calls are given by their numbers. */
enum { LARGE_COPY_BYTES = 1 << 20 };

/* Sums over the calls whose recording was measured. */
struct measured_calls {
    double count, noting_ns, callbacks;
};

static inline void measured_calls_add(struct measured_calls *sums, struct measured_calls more)
{
    *sums = (struct measured_calls){sums->count + more.count, sums->noting_ns + more.noting_ns,
                                    sums->callbacks + more.callbacks};
}

/* What tells the recorder's cost. */
struct recording_census {
    struct measured_calls measured;
    double callback_ns, timed_callbacks; /* a sum, and of how many */
    /* Likewise, of logarithms: launches' noting, and handovers over their own launch's noting. */
    double noting_logs, launches, handover_logs, handovers;
    double hashing_ns, node_tracing_ns; /* the latter in launches of graphs */
    span_list setup;                    /* the long calls that start or load something */
};

struct origin_count {
    struct measured_calls measured;
    int64_t calls, work, untimed_work, last_call;
    bool has_had_work; /* one of its calls */
    bool shares_memory;
};

/* A set of device blocks that the program has held, as a change to an earlier one. */
struct holding {
    uint32_t earlier, allocator; /* the former may be NONE */
    int64_t added_bytes;
};

/* The calls are cut into these, of about equal length. */
struct chunk {
    int64_t first_call, end_call;
    int64_t end_ns;    /* of all calls and work so far */
    int64_t moving_ns; /* in copies and memory management */
    bool has_new_origin;
};

struct census {
    int64_t calls, work, joined_work;
    ARRAY(struct origin_count) origins;
    uint32_t first_origin;
    int64_t first_call_ns, last_work_end_ns;
    int64_t last_working_call, last_timed_call, last_failure; /* may be ABSENT; a poll is none */
    int64_t succeeds_until[OP_COUNT]; /* the call after the last good one of each operation */
    int64_t first_after_reset;        /* the calls from here on follow the last context's end */

    /* Those that show the link's rate, by whether they are uploads, and are pageable. */
    struct large_copies {
        double count, bytes, ns;
    } large_copies[2][2];

    struct recording_census recording;
    ARRAY(struct holding) holdings; /* each distinct one */
    bool has_more_holdings;
    ARRAY(struct chunk) chunks;
    struct tape tape; /* empty once the loop is found */
};

void census_destroy(struct census *census);

struct run {
    char *path; /* as given: not printable */
    ARRAY(const char *) command;
    const char *executable, *host, *params;            /* NULL if unknown */
    const char *job_id, *run_id, *unknown_interpreter; /* likewise */
    int64_t world_size, cores;                         /* may be ABSENT */
    int64_t host_memory_bytes;                         /* that it may use; 0 if unknown */
    ARRAY(const char *) file_params;
    int64_t pid, rank, exit_status, signal, peak_host_bytes, start_unix_ns; /* may be ABSENT */
    int64_t command_status; /* of the script or launcher that `record` ran; 0 unless it failed */
    bool recording_failed;  /* in some process of that command */
    Gpuprof__Hashing hashing;

    /* Wall time is start to end. The shim saw the part from `loaded` to `exiting`; the rest is
     * known only where a parent saw the process start and end. */
    int64_t start_ns, loaded_ns, exiting_ns, end_ns;
    bool seen_by_parent;
    bool is_capture;    /* a window out of the life of a process that ran on */
    bool replays_whole; /* however long it is: replay/excerpts.h */
    bool is_foreign;    /* read from another profiler's file */
    bool lost_context;  /* a fault killed a context, so what followed did not run */
    struct failures failures;
    struct gaps gaps;
    struct narrowing narrowing;
    note_list symbol_notes;
    note_list format_notes; /* what another profiler's file cannot tell */

    struct store *store; /* store.h */
    void (*destroy_store)(struct store *store);
    struct census census;
    struct loop loop;
    struct footprint footprint; /* of the whole run, like its failures */

    ARRAY(struct shape) shapes;
    ARRAY(struct phase) phases;           /* by start */
    ARRAY(struct cpu_sample) cpu_samples; /* by time */
    ARRAY(struct named_range) ranges;     /* the longest first */
    ARRAY(struct stream) streams;
    ARRAY(struct device) devices;
    size_t thread_count, event_count;
    struct host sampled;
    ARRAY(struct counter_reading) readings; /* empty without a counter run */
    const char *counter_problem;            /* why some are missing, or NULL */

    ARRAY(struct module) modules;
    ARRAY(struct frame) frames; /* a caller comes before its callees */
    ARRAY(struct position) positions;
    ARRAY(struct origin) origins;
    ARRAY(struct site) sites;
    struct interner texts; /* equal text has equal pointers */
    int64_t next_string_id;
};

struct run *run_create(const char *path);
void run_destroy(struct run *run);

/* For AUTO. */
static inline void run_release(struct run **run)
{
    run_destroy(*run);
}

/* Printable, and alive as long as the run. */
const char *run_text(struct run *run, const void *bytes, size_t size);
const char *run_say(struct run *run, const char *format, ...) __attribute__((format(printf, 2, 3)));

void run_sort_phases(struct run *run);

/* Whether it ended properly, with its context alive, and nothing was lost on the way. */
bool run_is_complete(const struct run *run);

/* "trace complete", "trace INCOMPLETE" or "run FAILED". */
const char *run_status_text(const struct run *run);

/* Adds a sentence for each thing that the trace lacks. */
void run_describe_gaps(const struct run *run, note_list *notes);

/* Without its folder; "" if unknown. */
const char *run_executable_name(const struct run *run);

/* The device that did the most work, or one with nothing known if there is none. */
const struct device *run_main_device(const struct run *run);

/* The most that the program held at once in the blocks that `counts`, or in all if that is
 * NULL. If it has more holdings, this
 * covers only the start of the run. */
int64_t run_peak_bytes(const struct run *run,
                       bool (*counts)(const void *context, uint32_t allocator, int64_t bytes),
                       const void *context);

static inline const struct shape *run_shape(const struct run *run, const struct work *work)
{
    return &run->shapes.items[work->shape];
}

/* The device of a call's work; NONE if it has none. */
static inline uint32_t run_call_device(const struct run *run, const struct call *call)
{
    return call->work_count ? (uint32_t)run_shape(run, call->work[0])->device : NONE;
}

/* What a call copies, sets, allocates or frees; 0 if nothing or unknown. */
static inline int64_t run_call_bytes(const struct run *run, const struct call *call)
{
    int64_t bytes = call->detail->bytes;
    if (bytes == ABSENT && call->operation != OP_GRAPH_LAUNCH && call->operation != OP_LAUNCH &&
        call->work_count)
        bytes = run_shape(run, call->work[0])->bytes;
    return max_i64(bytes, 0);
}

/* The same, but 0 for a call that only named its bytes: it failed, or was captured into a graph. */
static inline int64_t run_handled_bytes(const struct run *run, const struct call *call)
{
    return call->flags & (CALL_FAILED | CALL_CAPTURED) ? 0 : run_call_bytes(run, call);
}

static inline uint32_t run_site_of(const struct run *run, uint32_t origin)
{
    return run->origins.items[origin].site;
}

static inline int64_t run_wall_ns(const struct run *run)
{
    return run->end_ns - run->start_ns;
}

/* Before the recorder was loaded, in the whole run. */
static inline int64_t run_loading_ns(const struct run *run)
{
    return run->narrowing.applied ? run->narrowing.loading_ns : run->loaded_ns - run->start_ns;
}

/* False if a range or a stretch of time was selected. */
static inline bool run_is_whole(const struct run *run)
{
    return !run->narrowing.range && !run->narrowing.by_time;
}

static inline int64_t phase_end_ns(const struct phase *phase)
{
    return phase->start_ns + phase->duration_ns;
}

/* Allocating, freeing, pinning and unpinning. */
static inline bool is_memory_management(int64_t operation)
{
    return operation >= OP_ALLOCATE_DEVICE && operation <= OP_UNPIN;
}

static inline bool is_release(int64_t operation)
{
    return operation == OP_FREE_DEVICE || operation == OP_FREE_PINNED || operation == OP_UNPIN;
}

static inline bool is_wait(int64_t operation)
{
    return operation == OP_WAIT_DEVICE || operation == OP_WAIT_STREAM || operation == OP_WAIT_EVENT;
}

/* Starting, loading and tearing down. */
static inline bool is_setup(int64_t operation)
{
    return operation == OP_START_UP || operation == OP_LOAD || operation == OP_TEAR_DOWN;
}

/* Whether it crosses the link between host and device. */
static inline bool is_transfer(int64_t direction)
{
    return direction == DIRECTION_UPLOAD || direction == DIRECTION_DOWNLOAD;
}

#endif
