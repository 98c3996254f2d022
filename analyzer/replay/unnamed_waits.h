/* Other profilers' files list waits without saying what they were for, and a copy between devices
 * waits for streams that no trace names. What such a wait held up is taken to have waited for the
 * work that ended last before it went on. */
#ifndef GPUANALYZE_UNNAMED_WAITS_H
#define GPUANALYZE_UNNAMED_WAITS_H

#include "analyzer/run/run.h"

/* Indexes of timed work, in order of its end. */
typedef ARRAY(uint32_t) work_endings;

/* Empty if the run cannot have such waits. free(endings.items) releases them. */
work_endings work_endings_of(const struct run *run);

/* The work that ended last in (`after_ns`, `by_ns`], of that queued by calls before `call_index`
 * or before the recording; NONE if there is none. */
uint32_t work_ended_last(const struct run *run, const work_endings *endings, size_t call_index,
                         int64_t after_ns, int64_t by_ns);

#endif
