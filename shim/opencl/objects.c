#include "shim/opencl/objects.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "proto/rows.h"
#include "shim/base/map.h"

enum { MAX_MAPPINGS = 1024, MAX_WRITTEN_RANGES = 64, ADDRESS_ALIGNMENT = 4096 };

/* Far above any address of the host's or of CUDA's. */
#define FIRST_ADDRESS (INT64_C(1) << 60)

/* Never held while the driver is called. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* From a handle to its facts. A new object takes over the entry of an old one with that handle. */
static struct map queues, memories;
static struct mapping mappings[MAX_MAPPINGS];
static size_t mapping_count;
static struct range {
    uintptr_t start, end;
} written_ranges[MAX_WRITTEN_RANGES];
static size_t written_range_count;
static atomic_int unset_user_events;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

/* A forked child may still release the objects that it inherited. */
__attribute__((constructor)) static void keep_lock_across_fork(void)
{
    pthread_atfork(take_lock, drop_lock, drop_lock);
}

static void *find(const struct map *map, const void *handle)
{
    const int64_t *entry = map_find(map, (uintptr_t)handle);
    return entry && *entry != ABSENT ? (void *)*entry : NULL;
}

static void remember(struct map *map, const void *handle, const void *facts, size_t bytes)
{
    take_lock();
    void *stored = find(map, handle);
    int64_t *entry = stored ? NULL : map_insert(map, (uintptr_t)handle);
    if (entry && (stored = malloc(bytes)))
        *entry = (int64_t)stored;
    if (stored)
        memcpy(stored, facts, bytes);
    drop_lock();
}

void queue_remember(cl_command_queue queue, const struct queue_facts *facts)
{
    remember(&queues, queue, facts, sizeof *facts);
}

bool queue_recall(cl_command_queue queue, struct queue_facts *facts)
{
    take_lock();
    const struct queue_facts *stored = find(&queues, queue);
    if (stored)
        *facts = *stored;
    drop_lock();
    return stored;
}

int64_t memory_new_address(int64_t bytes)
{
    static _Atomic int64_t next = FIRST_ADDRESS;
    return atomic_fetch_add(&next, (bytes / ADDRESS_ALIGNMENT + 2) * ADDRESS_ALIGNMENT);
}

void memory_remember(cl_mem memory, const struct memory_facts *facts)
{
    remember(&memories, memory, facts, sizeof *facts);
}

static struct memory_facts *find_memory(cl_mem memory)
{
    struct memory_facts *facts = find(&memories, memory);
    return facts && facts->references ? facts : NULL;
}

bool memory_recall(cl_mem memory, struct memory_facts *facts)
{
    take_lock();
    const struct memory_facts *stored = find_memory(memory);
    if (stored)
        *facts = *stored;
    drop_lock();
    return stored;
}

void memory_retain(cl_mem memory)
{
    take_lock();
    struct memory_facts *stored = find_memory(memory);
    if (stored)
        stored->references++;
    drop_lock();
}

bool memory_release(cl_mem memory, struct memory_facts *facts)
{
    take_lock();
    struct memory_facts *stored = find_memory(memory);
    bool was_last = stored && --stored->references == 0;
    if (was_last)
        *facts = *stored;
    /* Programs often release a buffer without unmapping it. */
    for (size_t i = mapping_count; was_last && i-- > 0;) {
        if (mappings[i].memory == memory)
            mappings[i] = mappings[--mapping_count];
    }
    drop_lock();
    return was_last;
}

int64_t memory_use(cl_mem memory)
{
    take_lock();
    struct memory_facts *stored = find_memory(memory);
    int64_t address = stored ? stored->address : ABSENT;
    if (stored)
        stored->is_used_by_device = true;
    drop_lock();
    return address;
}

void mapping_add(const struct mapping *mapping)
{
    take_lock();
    if (mapping_count < MAX_MAPPINGS)
        mappings[mapping_count++] = *mapping;
    drop_lock();
}

static struct mapping *find_mapping(cl_mem memory, const void *start)
{
    for (size_t i = 0; i < mapping_count; i++) {
        if (mappings[i].memory == memory && mappings[i].start == (uintptr_t)start)
            return &mappings[i];
    }
    return NULL;
}

bool mapping_recall(cl_mem memory, const void *start, struct mapping *mapping)
{
    take_lock();
    const struct mapping *stored = find_mapping(memory, start);
    if (stored)
        *mapping = *stored;
    drop_lock();
    return stored;
}

void mapping_remove(cl_mem memory, const void *start)
{
    take_lock();
    struct mapping *stored = find_mapping(memory, start);
    if (stored)
        *stored = mappings[--mapping_count];
    drop_lock();
}

bool is_pinned(const void *address)
{
    bool found = false;
    take_lock();
    for (size_t i = 0; i < mapping_count && !found; i++)
        found = mappings[i].is_pinned &&
                (uintptr_t)address - mappings[i].start < (uintptr_t)mappings[i].bytes;
    drop_lock();
    return found;
}

static struct range *find_written_range(struct range wanted)
{
    for (size_t i = 0; i < written_range_count; i++) {
        if (wanted.start < written_ranges[i].end && wanted.end > written_ranges[i].start)
            return &written_ranges[i];
    }
    return NULL;
}

/* Once the table is full, its last range widens. That costs hashes, and never makes a wrong one. */
void note_queued_write(const void *start, size_t bytes)
{
    struct range added = {(uintptr_t)start, (uintptr_t)start + bytes};
    take_lock();
    struct range *range = find_written_range(added);
    if (!range && written_range_count < MAX_WRITTEN_RANGES)
        written_ranges[written_range_count++] = added;
    if (!range)
        range = &written_ranges[written_range_count - 1];
    range->start = added.start < range->start ? added.start : range->start;
    range->end = added.end > range->end ? added.end : range->end;
    drop_lock();
}

void note_user_events(int change)
{
    unset_user_events += change;
}

bool may_change_later(const void *start, size_t bytes)
{
    return unset_user_events > 0 || is_written_later(start, bytes);
}

bool is_written_later(const void *start, size_t bytes)
{
    take_lock();
    bool found = find_written_range((struct range){(uintptr_t)start, (uintptr_t)start + bytes});
    drop_lock();
    return found;
}
