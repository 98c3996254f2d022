/* Reads other profilers' files into Runs. A format is recognised by its content, not its name. */
#ifndef GPUANALYZE_FOREIGN_H
#define GPUANALYZE_FOREIGN_H

#include "analyzer/input/file_bytes.h"
#include "analyzer/run/run.h"

enum foreign_outcome { FOREIGN_NOT_MINE, FOREIGN_READ, FOREIGN_REFUSED };

/* A file may hold several processes, which are read one at a time, in order from 0. */
struct foreign_process {
    size_t index;
    size_t count; /* 1 until a reader says otherwise */
};

/* Fills `run`, which is fresh and has the file's path, through builder.h, and finishes the builder.
 * FOREIGN_NOT_MINE leaves the run untouched; FOREIGN_REFUSED comes with a message. */
enum foreign_outcome foreign_read(struct run *run, const struct file_bytes *file,
                                  struct foreign_process *process);

/* nsight.c reads process `index` of the SQLite export of an Nsight Systems report, and sets their
 * `count`. False, with a message, if the database is no such export or is damaged. */
bool nsight_read(struct run *run, size_t index, size_t *count);

/* pytorch.c reads a trace of PyTorch's profiler (Kineto): Chrome's JSON format, plain or gzipped.
 * False, with a message, if the file is no such trace or cannot be read whole. */
bool pytorch_read(struct run *run);

#endif
