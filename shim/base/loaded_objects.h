/* The loader's list of the executable and its libraries. Any thread may call.
 *
 * Use this in place of dl_iterate_phdr, which looks up each object's thread-local storage. For a
 * library that another thread is still loading, glibc may not have made that table yet, and the
 * lookup crashes: about every 64th library that has such storage needs a new one. */
#ifndef GPUPROF_LOADED_OBJECTS_H
#define GPUPROF_LOADED_OBJECTS_H

#include <link.h>
#include <stdbool.h>

/* Visits each until `visit` returns true, and says whether it did. Meanwhile the loader unmaps
 * nothing. The fields for thread-local storage are not the object's. */
bool each_loaded_object(bool (*visit)(const struct dl_phdr_info *object, void *data), void *data);

#endif
