/* Finds the runs among a study's processes, and their sizes. */
#ifndef GPUANALYZE_STUDY_SETTLING_H
#define GPUANALYZE_STUDY_SETTLING_H

#include "analyzer/predict/study.h"

/* Leaves out, with a note, a run that failed, is incomplete, lacks a rank, did no GPU work or
 * cannot be replayed. Goes by `process` of each job, or with NONE by the slowest. Returns NULL, or
 * why these runs cannot be studied together, which the caller frees. */
char *study_settle(struct study *study, uint32_t process);

#endif
