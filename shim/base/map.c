#include "shim/base/map.h"

#include <htslib/khash.h>

#include "proto/rows.h"

// NOLINTNEXTLINE(clang-analyzer-*): the analyzer cannot follow khash's bit flags
KHASH_MAP_INIT_INT64(words, int64_t)

int64_t *map_find(const struct map *map, uint64_t key)
{
    if (!map->table)
        return NULL;
    khint_t slot = kh_get(words, map->table, key);
    return slot == kh_end(map->table) ? NULL : &kh_value(map->table, slot);
}

int64_t *map_insert(struct map *map, uint64_t key)
{
    if (!map->table && !(map->table = kh_init(words)))
        return NULL;
    int added;
    khint_t slot = kh_put(words, map->table, key, &added);
    if (added < 0)
        return NULL;
    if (added)
        kh_value(map->table, slot) = ABSENT;
    return &kh_value(map->table, slot);
}

void map_remember(struct map *map, uint64_t key, int64_t value)
{
    enum { MAX_REMEMBERED = 100000 };
    if (map->table && kh_size(map->table) >= MAX_REMEMBERED)
        kh_clear(words, map->table);
    int64_t *entry = map_insert(map, key);
    if (entry)
        *entry = value;
}

void map_visit(const struct map *map, void (*visit)(int64_t value))
{
    for (khint_t slot = 0; map->table && slot < kh_end(map->table); slot++) {
        if (kh_exist(map->table, slot))
            visit(kh_value(map->table, slot));
    }
}

void map_remove(struct map *map, uint64_t key)
{
    if (map->table)
        kh_del(words, map->table, kh_get(words, map->table, key));
}

void map_remove_value(struct map *map, int64_t value)
{
    for (khint_t slot = 0; map->table && slot < kh_end(map->table); slot++) {
        if (kh_exist(map->table, slot) && kh_value(map->table, slot) == value)
            kh_del(words, map->table, slot);
    }
}

void map_destroy(struct map *map)
{
    kh_destroy(words, map->table);
    map->table = NULL;
}
