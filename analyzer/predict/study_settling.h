/* Finds the runs among a study's processes, and their sizes. */
#ifndef GPUANALYZE_STUDY_SETTLING_H
#define GPUANALYZE_STUDY_SETTLING_H

#include "analyzer/predict/study.h"

/* Leaves out, with a note, a run that failed, is incomplete, lacks a rank, did no GPU work or
 * cannot be replayed. Goes by `process` of each job, or with NONE by the slowest. Returns NULL, or
 * why these runs cannot be studied together, which the caller frees. */
char *study_settle(struct study *study, uint32_t process);

/* runs.c makes one sample of all the processes of a run, such as the ranks of a job. Its times are
 * those of one process, and it keeps the others for their memory and their pace. */

/* Adds a sample for each run, and a note for each that has to be left out. Until follow_processes,
 * a sample is its lowest rank, so that all have the same rank's command line. */
void gather_runs(struct study *study);

/* The samples must have their sizes, with the largest last. Where all are jobs of the same ranks,
 * one rank is followed through every size: `wanted`, or if that is NONE, the slowest at the largest
 * size. Otherwise each run goes by its own slowest process. */
void follow_processes(struct study *study, uint32_t wanted);

#endif
