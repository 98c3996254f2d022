/* Other profilers' files list waits without saying what they were for, and a copy between devices
 * waits for streams that no trace names. What such a wait held up is taken to have waited for the
 * work that ended last before it went on. */
#ifndef GPUANALYZE_UNNAMED_WAITS_H
#define GPUANALYZE_UNNAMED_WAITS_H

#include "analyzer/run/run.h"

/* Indexes of timed work, in order of its end. */
typedef ARRAY(uint32_t) work_endings;

bool may_have_unnamed_waits(const struct run *run);

/* free(endings.items) releases them. */
work_endings work_endings_of(const struct segment *segment);

/* The work that ended last in (`after_ns`, `by_ns`], of that queued by calls before `end_call` or
 * before the recording; NONE if there is none. */
uint32_t work_ended_last(const struct segment *segment, const work_endings *endings,
                         int64_t end_call, int64_t after_ns, int64_t by_ns);

#endif
