/* Whether an upload's source can be written to, which decides how a program can pin it. Any thread
 * may call. */
#ifndef GPUPROF_CUDA_SOURCES_H
#define GPUPROF_CUDA_SOURCES_H

#include "proto/rows.h"

/* For a pageable upload that has its stack. Finding out takes up to a millisecond, so it flags only
 * one call of each stack: the one with which its uploads have taken several times that. */
void source_describe(struct call_row *upload, uintptr_t address);

#endif
