#include "shim/base/loaded_objects.h"

#include <stddef.h>

/* These lie in the private part of glibc's link_map, at a place that differs between versions. */
struct headers {
    const ElfW(Phdr) * first;
    ElfW(Addr) entry;
    ElfW(Half) count;
};
enum { SEARCHED_BYTES = 1000 };

struct visitor {
    bool (*visit)(const struct dl_phdr_info *object, void *data);
    void *data;
    bool has_stopped;
};

static const struct headers *headers_at(const struct link_map *map, size_t offset)
{
    return (const void *)((const char *)map + offset);
}

/* The executable comes first, and is always whole. It shows where the headers are kept. */
static int walk_from_executable(struct dl_phdr_info *executable, size_t size, void *state)
{
    (void)size;
    struct visitor *visitor = state;
    const struct link_map *map = _r_debug.r_map;
    size_t offset = sizeof *map;
    while (offset < SEARCHED_BYTES && (headers_at(map, offset)->first != executable->dlpi_phdr ||
                                       headers_at(map, offset)->count != executable->dlpi_phnum))
        offset += sizeof(void *);
    struct dl_phdr_info object = *executable;
    for (; offset < SEARCHED_BYTES && map && !visitor->has_stopped; map = map->l_next) {
        object.dlpi_addr = map->l_addr;
        object.dlpi_name = map->l_name;
        object.dlpi_phdr = headers_at(map, offset)->first;
        object.dlpi_phnum = headers_at(map, offset)->count;
        visitor->has_stopped = visitor->visit(&object, visitor->data);
    }
    return true;
}

bool each_loaded_object(bool (*visit)(const struct dl_phdr_info *object, void *data), void *data)
{
    struct visitor visitor = {visit, data, false};
    dl_iterate_phdr(walk_from_executable, &visitor);
    return visitor.has_stopped;
}
