#include "analyzer/run/sites.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "analyzer/run/names.h"
#include "analyzer/run/stack.h"

/* The innermost of the user's levels or, failing that, the library that made the call. */
static void locate(struct run *run, const struct origin *origin, struct site *site)
{
    static const char *const drivers[] = {"libcuda*", "libcupti*", "libOpenCL*", "libgpuprof*",
                                          NULL};
    const struct module *caller = NULL;
    AUTO_FREE char *where = NULL;
    for (struct stack_walk walk = stack_walk(run, origin); !where && stack_next(&walk);) {
        if (walk.is_users) {
            where = stack_describe(&walk);
            site->position = walk.position;
            if (!walk.position.file && walk.module && walk.frame->position_count &&
                !run->is_foreign)
                notes_add(&run->symbol_notes, "For source lines, build %s with -g.",
                          walk.module->name);
        } else if (!caller && walk.module && !matches_any(walk.module->name, drivers)) {
            caller = walk.module;
        }
    }
    if (!where)
        where = caller ? format_string("(inside %s)", caller->name) : format_string("(no stack)");
    site->where = intern_string(&run->texts, where);
}

void sites_build(struct run *run)
{
    stack_classify_positions(run);
    AUTO(interner_destroy) struct interner known = {0};
    for (uint32_t i = 0; i < run->origins.count; i++) {
        struct origin *origin = &run->origins.items[i];
        origin->site = NONE;
        /* Most calls traded their origin for that of their work, so some have no use left. */
        const struct origin_count *count = &run->census.origins.items[i];
        if (!count->calls && !count->work)
            continue;
        struct site site = {origin->api,       origin->kernel, origin->operation,
                            origin->direction, origin->memory, .origin = i};
        locate(run, origin, &site);
        intptr_t key[] = {(intptr_t)site.where,  (intptr_t)site.position.file,
                          (intptr_t)site.kernel, site.operation,
                          site.direction,        site.memory};
        origin->site = intern(&known, key, sizeof key);
        if (origin->site == run->sites.count)
            APPEND(run->sites) = site;
        run->sites.items[origin->site].calls += count->calls;
    }
}

static uint64_t hash_level(uint64_t hash, const struct stack_walk *walk, bool with_lines)
{
    const char *name = walk->position.function ? walk->position.function
                       : walk->module          ? walk->module->name
                                               : "";
    hash = XXH3_64bits_withSeed(name, strlen(name), hash);
    int64_t place = walk->position.file ? walk->position.line : walk->frame->offset;
    return with_lines && (walk->module || walk->position.file)
               ? XXH3_64bits_withSeed(&place, sizeof place, hash)
               : hash;
}

uint64_t sites_path_hash(const struct run *run, const struct origin *origin, bool with_lines)
{
    uint64_t hash = 0;
    for (struct stack_walk walk = stack_walk(run, origin); stack_next(&walk);) {
        if (walk.is_users)
            hash = hash_level(hash, &walk, with_lines);
    }
    return hash;
}
