#include "shim/host/ranges.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "shim/base/clock.h"
#include "shim/host/registered_names.h"
#include "shim/process/message.h"
#include "shim/queues/definitions.h"
#include "shim/queues/threads.h"

enum {
    SLOT_BITS = 16,
    MAX_OPEN = 1 << SLOT_BITS,
    MAX_EARLY = 1 << 16,
    LOCK_PATIENCE_MS = 1000,
};

#define NOT_STACKED UINTPTR_MAX /* the domain of a range that closes by its handle */

struct open_range {
    uint64_t handle; /* a serial number, then the slot; 0 while the slot is free */
    uintptr_t domain;
    char *name; /* owned, or NULL. It gets an id only when it is recorded. */
    int64_t start_ns;
    pid_t thread_id;
    int depth;
    uint32_t below; /* the next slot in the thread's stack, or among the free ones */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static enum { BEFORE_TRACE, ON, OFF } state;
static bool is_orphan; /* a child forked during a recording, whose locks may be held for good */

/* Pages of these arrays cost nothing until they are used. Slot 0 stands for none. */
static struct open_range slots[MAX_OPEN];
static uint32_t last_used_slot, first_free_slot;
static struct phase_row early[MAX_EARLY];
static int64_t early_count, early_losses;

static THREAD_LOCAL struct {
    pid_t id;
    uint32_t top;       /* of all its domains' stacks, which share one chain */
    uint32_t uncounted; /* pushes that found no slot, and are still to be popped */
} self;

static void before_fork(void)
{
    pthread_mutex_lock(&lock);
}

static void after_fork(void)
{
    pthread_mutex_unlock(&lock);
}

/* The child inherits the ranges that its one thread is in, from now on. */
static void after_fork_in_child(void)
{
    is_orphan = state != BEFORE_TRACE;
    early_count = early_losses = 0;
    pid_t parent_thread = self.id;
    self.id = gettid();
    int64_t time_ns = now_ns();
    for (uint32_t slot = 1; slot <= last_used_slot; slot++) {
        if (slots[slot].thread_id != parent_thread)
            slots[slot].handle = 0;
        slots[slot].thread_id = self.id;
        slots[slot].start_ns = time_ns;
    }
    pthread_mutex_unlock(&lock);
}

/* Handlers run before a fork in reverse order, so the program's take their locks before we do. */
__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

/* A library that was set up before this one may keep a fork waiting for a lock that our caller
 * holds. */
static bool take_lock(void)
{
    if (is_orphan || pthread_mutex_trylock(&lock) == 0)
        return !is_orphan;
    struct timespec deadline = lock_deadline(LOCK_PATIENCE_MS);
    return pthread_mutex_timedlock(&lock, &deadline) == 0;
}

uint64_t ranges_register_name(const char *text)
{
    if (!text)
        return 0;
    if (take_lock()) {
        registered_names_add(text);
        pthread_mutex_unlock(&lock);
    }
    return name_handle(text);
}

static const char *registered_text(uint64_t handle)
{
    static bool was_explained;
    const char *text = registered_names_find(handle);
    if (!text && state != BEFORE_TRACE && !was_explained) {
        was_explained = true;
        say("the program registers so many NVTX strings that some, long unused, are forgotten");
    }
    return text ? text : "(forgotten name)";
}

static void count_lost_range(void)
{
    if (state == ON)
        losses.unwritten++;
    else if (state == BEFORE_TRACE)
        early_losses++;
}

static void record_range(const struct open_range *range, int64_t end_ns)
{
    if (state == OFF || end_ns < range->start_ns)
        return;
    bool has_room = state == ON || early_count < MAX_EARLY;
    int64_t name_id = has_room && range->name ? define_range_name(range->name) : ABSENT;
    struct phase_row phase = {PHASE_RANGE,      range->start_ns, end_ns - range->start_ns,
                              range->thread_id, name_id,         ABSENT};
    if (!has_room || (range->name && name_id == ABSENT))
        count_lost_range();
    else if (state == ON)
        record_phase(&phase);
    else
        early[early_count++] = phase;
}

static uint32_t open_slot(uintptr_t domain, struct range_name name)
{
    static uint64_t serial;
    uint32_t slot = first_free_slot;
    if (slot)
        first_free_slot = slots[slot].below;
    else if (last_used_slot + 1 < MAX_OPEN)
        slot = ++last_used_slot;
    else
        return 0;
    recorder_callbacks += state == ON;
    if (!self.id)
        self.id = gettid();
    const char *text = name.handle ? registered_text(name.handle) : name.text;
    char *copy = text ? strndup(text, STRING_MAX_BYTES) : NULL;
    slots[slot] =
        (struct open_range){++serial << SLOT_BITS | slot, domain, copy, now_ns(), self.id, 0, 0};
    return slot;
}

static void close_slot(uint32_t slot)
{
    recorder_callbacks += state == ON;
    record_range(&slots[slot], now_ns());
    free(slots[slot].name);
    slots[slot].handle = 0;
    slots[slot].below = first_free_slot;
    first_free_slot = slot;
}

/* The link to the thread's innermost range of the domain. It holds 0 if there is none. */
static uint32_t *innermost(uintptr_t domain)
{
    uint32_t *link = &self.top;
    while (*link && slots[*link].domain != domain)
        link = &slots[*link].below;
    return link;
}

int range_push(uintptr_t domain, struct range_name name)
{
    if (!take_lock()) {
        self.uncounted++;
        losses.unwritten++;
        return -1;
    }
    int depth = -1;
    /* Above a push that has no slot, a pop would be taken for that one's. */
    uint32_t slot = self.uncounted ? 0 : open_slot(domain, name);
    if (slot) {
        uint32_t outer = *innermost(domain);
        depth = slots[slot].depth = outer ? slots[outer].depth + 1 : 0;
        slots[slot].below = self.top;
        self.top = slot;
    } else {
        self.uncounted++;
        count_lost_range();
    }
    pthread_mutex_unlock(&lock);
    return depth;
}

int range_pop(uintptr_t domain)
{
    if (self.uncounted) {
        self.uncounted--;
        return -1;
    }
    if (!take_lock())
        return -1;
    uint32_t *link = innermost(domain), slot = *link;
    int depth = slot ? slots[slot].depth : -1;
    if (slot) {
        *link = slots[slot].below;
        close_slot(slot);
    }
    pthread_mutex_unlock(&lock);
    return depth;
}

uint64_t range_open(struct range_name name)
{
    if (!take_lock())
        return 0;
    uint64_t handle = slots[open_slot(NOT_STACKED, name)].handle;
    if (!handle)
        count_lost_range();
    pthread_mutex_unlock(&lock);
    return handle;
}

void range_close(uint64_t handle)
{
    if (!handle || !take_lock())
        return;
    uint32_t slot = handle % MAX_OPEN;
    if (slots[slot].handle == handle && slots[slot].domain == NOT_STACKED)
        close_slot(slot);
    pthread_mutex_unlock(&lock);
}

void ranges_start(bool is_on)
{
    if (!take_lock())
        return;
    state = is_on ? ON : OFF;
    for (int64_t i = 0; is_on && i < early_count; i++)
        record_phase(&early[i]);
    losses.unwritten += is_on ? early_losses : 0;
    pthread_mutex_unlock(&lock);
}

void ranges_stop(int64_t time_ns)
{
    if (!take_lock())
        return;
    for (uint32_t slot = 1; slot <= last_used_slot; slot++) {
        if (slots[slot].handle)
            record_range(&slots[slot], time_ns);
    }
    state = OFF;
    pthread_mutex_unlock(&lock);
}

void ranges_resume(int64_t time_ns)
{
    if (!take_lock())
        return;
    for (uint32_t slot = 1; slot <= last_used_slot; slot++) {
        if (slots[slot].start_ns < time_ns)
            slots[slot].start_ns = time_ns;
    }
    state = ON;
    pthread_mutex_unlock(&lock);
}
