/* Examines this machine, one probe after another. */
#ifndef GPUANALYZE_CHECKS_H
#define GPUANALYZE_CHECKS_H

#include "analyzer/findings/readiness.h"

/* Changes this process's environment. False, with a message, if nothing could be examined. */
bool checks_run(struct readiness *readiness);

#endif
