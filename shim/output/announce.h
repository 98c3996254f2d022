/* Keeps the list of traces that GPUPROF_ANNOUNCE names, if any. For the program's threads only. */
#ifndef GPUPROF_ANNOUNCE_H
#define GPUPROF_ANNOUNCE_H

void announce(const char *path);

/* A trace that is on the list gets its new path there too. */
void announce_move(const char *from, const char *to, int error);

#endif
