/* Finds the functions and source lines at many addresses of one binary. Its symbol table, and each
 * unit of its debug information, is read once for them all: libdw's own lookups read them once for
 * each address, which takes minutes for the samples in a library as large as PyTorch's. */
#ifndef GPUANALYZE_BINARY_LOOKUP_H
#define GPUANALYZE_BINARY_LOOKUP_H

#include <elfutils/libdwfl.h>

#include "analyzer/run/run.h"

/* Gives positions to the frames, which it sorts: functions alone unless `with_lines`. */
void binary_look_up(struct run *run, Dwfl_Module *module, struct frame **frames, size_t count,
                    bool with_lines);

#endif
