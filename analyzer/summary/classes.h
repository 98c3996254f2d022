/* The cost classes, and how an operation's time divides between the first two. */
#ifndef GPUANALYZE_CLASSES_H
#define GPUANALYZE_CLASSES_H

#include "analyzer/run/run.h"

enum cost_class { CLASS_CONSTANT, CLASS_LINEAR, CLASS_COMPUTATION, CLASS_HOST, CLASS_COUNT };

const char *class_name(enum cost_class class); /* "data-constant" */
const char *class_key(enum cost_class class);  /* "data_constant_ns" */

/* The share of a copy's, memset's, allocation's or pinning's time that is spent per byte. The rest
 * is the fixed part of the call. 0 for any other operation. */
double per_byte_share(const struct origin *origin, double bytes);

#endif
