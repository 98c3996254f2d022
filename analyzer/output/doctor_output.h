/* Renders `doctor`'s result on stdout. */
#ifndef GPUANALYZE_DOCTOR_OUTPUT_H
#define GPUANALYZE_DOCTOR_OUTPUT_H

#include "analyzer/output/readiness.h"

void readiness_print_text(const struct readiness *readiness);
void readiness_print_json(const struct readiness *readiness);

#endif
