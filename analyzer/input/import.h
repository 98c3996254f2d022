/* What the readers of other profilers' files share. Such a file lists calls, the streams that they
 * named and the code around them in separate places and in any order, so an import collects them,
 * and joins them into the Run's rows at the end. Text is known by the id that import_text gives. */
#ifndef GPUANALYZE_IMPORT_H
#define GPUANALYZE_IMPORT_H

#include "analyzer/input/import_stacks.h"
#include "analyzer/run/builder.h"

struct import_call {
    int64_t thread_id, start_ns, duration_ns, correlation_id;
    int64_t frame_id; /* of its native stack, or ABSENT */
    uint32_t api;     /* from import_api */
    int64_t error;    /* what it returned; not above 0 if it succeeded or the file does not say */
};

/* The stream and event of the call with this correlation id. Either may be ABSENT. */
struct import_link {
    int64_t correlation_id, stream_id, event_id;
};

/* Memory that was allocated or freed during some call. */
struct import_block {
    int64_t time_ns, correlation_id, address, bytes;
    bool is_freed;
};

struct import_api {
    int64_t name_id, operation, flags;
    bool is_trivial;
};

struct import {
    struct run *run;
    struct builder *builder;
    struct import_stacks stacks;

    /* Readers append to these. */
    ARRAY(struct import_link) links;
    ARRAY(struct import_block) blocks;
    ARRAY(struct device) devices; /* those that did no work are dropped */

    struct interner texts, api_names, streams;
    ARRAY(struct import_api) apis;
    ARRAY(struct import_call) calls;
    ARRAY(struct phase_row) overheads;
    int64_t first_ns, last_ns; /* of all that the program did */
    bool assumes_waits;
};

/* `import` must not move until it is finished. */
void import_begin(struct import *import, struct run *run);

int64_t import_text(struct import *import, const char *bytes, size_t size);

/* `name` is CUPTI's, such as "cudaMemcpyAsync_ptsz_v7000". */
uint32_t import_api(struct import *import, const char *name);

/* Before any work on the stream. Only the first description of a stream counts. */
void import_stream(struct import *import, int64_t id, struct stream stream);

void import_call(struct import *import, const struct import_call *call);
void import_work(struct import *import, const struct work_row *row);

/* A range that the program named. `thread_id` is ABSENT if it ended on another thread. */
void import_range(struct import *import, int64_t thread_id, int64_t start_ns, int64_t end_ns,
                  const char *name);

/* What CUPTI calls overhead, by its name: loading, a full launch queue, or the profiler's work. */
void import_overhead(struct import *import, int64_t thread_id, int64_t start_ns, int64_t end_ns,
                     const char *name);

/* Counts a stretch of the program's activity towards wall time. */
void import_cover(struct import *import, int64_t start_ns, int64_t end_ns);

/* Whether two calls share a correlation id, as in merged traces. */
bool import_has_clashing_calls(struct import *import);

/* Finishes the run, adds the notes on what it lacks, and frees the import. `source` names the file
 * in a sentence: "A PyTorch trace". False, with a message, if the run is beyond a limit. */
bool import_finish(struct import *import, const char *source);

/* Between import.c and import_calls.c. `name` has no suffixes: "cudaMemcpyAsync". name_id is left
 * to the caller. */
struct import_api import_classify(const char *name);
void import_emit_calls(struct import *import);

/* import_start_up.c adds phases to a finished run, and a note that says how much time was judged
 * so. */
void import_infer_start_up(struct run *run);

#endif
