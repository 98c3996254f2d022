/* Fuzzes the reader of shares, and all that a job makes of their processes. An input is tried as a
 * file, and as a file's message: mutating the compressed bytes would only test their checksum. */
#include <stdio.h>
#include <zstd.h>

#include "analyzer/output/json.h"
#include "analyzer/output/show.h"
#include "analyzer/summary/job_settling.h"
#include "analyzer/summary/share.h"
#include "analyzer/views/parts.h"

enum { RANKS = 3 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Each copy is another rank, so that there are collectives to match and findings to merge. */
static void add_share(struct job *job, const void *bytes, size_t size, int copy)
{
    struct share share = {0};
    if (share_decode(bytes, size, &job->texts, &share)) {
        FOR_EACH (process, share.processes) {
            process->identity.rank ^= copy;
            process->rank ^= copy;
            job_add(job, *process, "fuzzed.pb");
        }
        share.processes.count = 0;
    }
    share_destroy(&share);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct job job = {.wanted_run = "all"};
    void *frame = allocate(ZSTD_compressBound(size), 1);
    size_t frame_size = ZSTD_compress(frame, ZSTD_compressBound(size), data, size, 1);
    add_share(&job, data, size, 0);
    for (int copy = 0; copy < RANKS; copy++)
        add_share(&job, frame, frame_size, copy);
    if (job.all.count && job_settle(&job, "fuzzed")) {
        job_focus(&job, job.choice.process);
        struct view *view = view_create("job", (struct view_options){.top = RANKS});
        add_job(view, &job);
        struct report report = {.run = &(struct run){0}};
        struct diagnosed_job all = {.job = job, .report = &report}, first = all;
        first.job.processes.count = 1;
        struct pace_diff paces = pace_diff_of(&first, &all, size % 2);
        if (paces.are_alike) {
            add_pace_changes(view, &paces);
            json_decref(json_steps(&paces.new.process->turns));
        }
        show_view(view, true);
        json_decref(json_whole_job(&job));
    }
    job_destroy(&job);
    free(frame);
    return 0;
}
