/* Does all that the report does with a run, and aborts if the result makes no sense. */
#ifndef GPUPROF_FUZZ_REPORTING_H
#define GPUPROF_FUZZ_REPORTING_H

#include "analyzer/run/run.h"

/* Takes the run, as its reader left it. `options` choose a range, a time span, both or neither. */
void fuzz_report(struct run *run, uint8_t options);

#endif
