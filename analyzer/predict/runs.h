/* Makes one sample of all the processes of a run, such as the ranks of a job. Its times are those
 * of one process, and it keeps the others for their memory and their pace. */
#ifndef GPUANALYZE_RUNS_H
#define GPUANALYZE_RUNS_H

#include "analyzer/predict/study.h"

/* Adds a sample for each run, and a note for each that has to be left out. Until follow_processes,
 * a sample is its lowest rank, so that all have the same rank's command line. */
void gather_runs(struct study *study);

/* The samples must have their sizes, with the largest last. Where all are jobs of the same ranks,
 * one rank is followed through every size: `wanted`, or if that is NONE, the slowest at the largest
 * size. Otherwise each run goes by its own slowest process. */
void follow_processes(struct study *study, uint32_t wanted);

#endif
