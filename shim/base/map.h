/* A hash map from one 64-bit integer to another, which survives a failed allocation. It has no
 * lock of its own. A zeroed map is empty. */
#ifndef GPUPROF_MAP_H
#define GPUPROF_MAP_H

#include <stdint.h>

struct map {
    struct kh_words_s *table;
};

/* The key's value, valid until the next insertion, or NULL if it has none. */
int64_t *map_find(const struct map *map, uint64_t key);

/* As map_find, but a new key gets the value ABSENT. NULL if memory ran out. */
int64_t *map_insert(struct map *map, uint64_t key);

/* For a map that only saves work: it forgets everything rather than grow beyond 2 MiB or so. */
void map_remember(struct map *map, uint64_t key, int64_t value);

void map_visit(const struct map *map, void (*visit)(int64_t value));
void map_remove(struct map *map, uint64_t key);
void map_remove_value(struct map *map, int64_t value);
void map_destroy(struct map *map);

/* Folds one more value into a key. */
static inline uint64_t map_mix(uint64_t key, uint64_t value)
{
    key = (key ^ value) * 0x9e3779b97f4a7c15; /* 2^64 over the golden ratio */
    return key ^ key >> 32;
}

#endif
