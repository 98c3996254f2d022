#include "shim/sampling/sampled_stacks.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "proto/packet.h"
#include "shim/process/modules.h"
#include "shim/python/interpreter.h"
#include "shim/python/python.h"
#include "shim/queues/definitions.h"
#include "shim/stacks/code_map.h"
#include "shim/stacks/trails.h"

/* Both by a hash of the caller's id and what lies inside it. */
static struct map python_ids, native_ids;
static bool is_fresh;

void sampled_stacks_expire(void)
{
    is_fresh = false;
}

static void refresh(void)
{
    static unsigned epoch;
    bool is_new_trace = epoch != definitions_epoch;
    epoch = definitions_epoch;
    if (code_map_refresh() || is_new_trace)
        map_destroy(&native_ids);
    if (is_new_trace)
        map_destroy(&python_ids);
    is_fresh = true;
}

/* The program's stack shows nothing of the recorder's wrappers. */
static size_t drop_own_frames(void **addresses, size_t depth)
{
    static struct module own;
    if (!own.segment_end)
        module_at((uintptr_t)drop_own_frames, &own);
    size_t kept = 0;
    for (size_t i = 0; i < depth; i++) {
        uintptr_t address = (uintptr_t)addresses[i];
        if (address < own.segment_start || address > own.segment_end)
            addresses[kept++] = addresses[i];
    }
    return kept;
}

/* Python frames stand in for the interpreter's own, as in the stacks of calls. */
static int64_t native_id(const struct stack_copy *native, int64_t caller_id, struct trail *trail)
{
    void *addresses[STACK_MAX_DEPTH];
    bool is_python = caller_id != ABSENT;
    size_t depth =
        stack_copy_unwind(native, interpreter.loop_start, is_python ? interpreter.loop_end : 0,
                          addresses, STACK_MAX_DEPTH, is_python ? NULL : trail);
    depth = drop_own_frames(addresses, depth);
    while (is_python && depth && python_is_interpreter(addresses[depth - 1]))
        depth--;
    if (!depth)
        return caller_id;
    uint64_t key = XXH3_64bits_withSeed(addresses, depth * sizeof *addresses, (uint64_t)caller_id);
    const int64_t *known = map_find(&native_ids, key);
    if (known)
        return *known;
    int64_t id = define_stack(caller_id, addresses, depth);
    map_remember(&native_ids, key, id);
    return id;
}

/* Without the hold, a child could be left with the loader's lock. */
static bool begin_unwinding(void)
{
    if (!modules_hold_forks())
        return false;
    if (!is_fresh)
        refresh();
    return true;
}

int64_t sampled_stack_id(const struct stack_copy *native, const struct python_snapshot *python,
                         int64_t caller_id, struct trail *trail)
{
    if (!begin_unwinding())
        return ABSENT;
    int64_t id = native_id(native, snapshot_define(python, caller_id, &python_ids), trail);
    modules_release_forks(true);
    return id;
}

int64_t sampled_stack_from_trail(const struct trail *trail, bool is_faulting)
{
    static struct stack_copy copy;
    trail_copy_stack(trail, &copy);
    if (!begin_unwinding())
        return ABSENT;
    int64_t id = trail_follow(trail, is_faulting, &copy) ? native_id(&copy, ABSENT, NULL) : ABSENT;
    modules_release_forks(true);
    return id;
}
