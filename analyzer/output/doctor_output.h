/* Renders `doctor`'s result on stdout. */
#ifndef GPUANALYZE_DOCTOR_OUTPUT_H
#define GPUANALYZE_DOCTOR_OUTPUT_H

#include "analyzer/output/checkup.h"

void checkup_print_text(const struct checkup *checkup);
void checkup_print_json(const struct checkup *checkup);

#endif
