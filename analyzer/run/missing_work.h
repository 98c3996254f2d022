/* Tells the calls whose device work the trace lacks from those that had none to show. */
#ifndef GPUANALYZE_MISSING_WORK_H
#define GPUANALYZE_MISSING_WORK_H

#include "analyzer/run/run.h"

/* Flags them CALL_LACKS_WORK, and counts them in the run's gaps. */
void missing_work_find(struct run *run);

#endif
