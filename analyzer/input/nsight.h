/* Reads the SQLite export of an Nsight Systems report, one process at a time. */
#ifndef GPUANALYZE_NSIGHT_H
#define GPUANALYZE_NSIGHT_H

#include "analyzer/run/run.h"

/* Reads process `index`, and sets their `count`. False, with a message, if the database is no such
 * export or is damaged. */
bool nsight_read(struct run *run, size_t index, size_t *count);

#endif
