#include "shim/host/registered_names.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "shim/base/map.h"
#include "shim/queues/definitions.h"

enum { GENERATION_NAMES = 100000, GENERATION_BYTES = 8 << 20 };

/* A name that is used moves to the newer. When that is full, the older is dropped whole. */
static struct generation {
    struct map offsets; /* by handle */
    char *texts;
    size_t count, bytes;
} newer, older;

uint64_t name_handle(const char *text)
{
    return XXH3_64bits(text, strnlen(text, STRING_MAX_BYTES)) | 1;
}

static const char *find_in(const struct generation *generation, uint64_t handle)
{
    const int64_t *offset = map_find(&generation->offsets, handle);
    return offset ? generation->texts + *offset : NULL;
}

/* `text` may lie in the generation that this drops. */
static const char *keep(uint64_t handle, const char *text)
{
    size_t length = strnlen(text, STRING_MAX_BYTES);
    struct generation dropped = {0};
    if (newer.count == GENERATION_NAMES || newer.bytes + length >= GENERATION_BYTES) {
        dropped = older;
        older = newer;
        newer = (struct generation){0};
    }
    if (!newer.texts)
        newer.texts = malloc(GENERATION_BYTES); /* whose pages cost nothing until they are used */
    int64_t *offset = newer.texts ? map_insert(&newer.offsets, handle) : NULL;
    if (offset) {
        *offset = (int64_t)newer.bytes;
        *(char *)mempcpy(newer.texts + newer.bytes, text, length) = '\0';
        newer.bytes += length + 1;
        newer.count++;
    }
    map_destroy(&dropped.offsets);
    free(dropped.texts);
    return find_in(&newer, handle);
}

void registered_names_add(const char *text)
{
    uint64_t handle = name_handle(text);
    if (!find_in(&newer, handle))
        keep(handle, text);
}

const char *registered_names_find(uint64_t handle)
{
    const char *text = find_in(&newer, handle);
    if (text)
        return text;
    text = find_in(&older, handle);
    return text ? keep(handle, text) : NULL;
}
