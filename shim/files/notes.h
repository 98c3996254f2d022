/* libgpuprof-files.so is no part of the recorder. Only `gpuanalyze sweep` preloads it, to learn
 * what a run depends on. Any thread may call these, and errno is kept. */
#ifndef GPUPROF_FILES_NOTES_H
#define GPUPROF_FILES_NOTES_H

/* `folder` is a descriptor or AT_FDCWD, as for openat. Takes no lock and allocates nothing, since
 * it runs wherever open may: in signal handlers, and after vfork. */
void note_use(int folder, const char *path, int kinds);

/* The program and its libraries, which the loader opens behind our back. */
void note_loaded_objects(void);

#endif
