/* How recorders report to the `gpuanalyze record` that started them. */
#ifndef GPUPROF_ANNOUNCEMENTS_H
#define GPUPROF_ANNOUNCEMENTS_H

/* Names a file to which each appends its trace's path and a NUL byte. */
#define ANNOUNCE_VARIABLE "GPUPROF_ANNOUNCE"

/* After that file's name: an empty folder, which a recorder removes if it fails. Unlike a write,
 * that works with no descriptor free, on a full disk, and under a limit on file sizes. */
#define SUCCESS_MARK_SUFFIX ".no-failure"

#endif
