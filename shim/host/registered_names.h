/* The texts behind the handles of NVTX's registered strings. NVTX never gives one up, and some
 * programs register one for each request, so those that have long gone unused are forgotten. The
 * caller locks. */
#ifndef GPUPROF_REGISTERED_NAMES_H
#define GPUPROF_REGISTERED_NAMES_H

#include <stdint.h>

/* The same for the same text, and never 0. Needs no lock, and registers nothing. */
uint64_t name_handle(const char *text);

void registered_names_add(const char *text);

/* Valid until the next call, or NULL if the name is forgotten. */
const char *registered_names_find(uint64_t handle);

#endif
