#include "shim/cuda/streams.h"

#include <pthread.h>

#include "shim/base/clock.h"
#include "shim/base/map.h"
#include "shim/queues/threads.h"

enum { KIND_BITS = 8 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map streams; /* a handle -> the id, then the kind */

void streams_add(const void *handle, int64_t stream_id, enum phase_kind kind)
{
    if (stream_id == ABSENT)
        return;
    pthread_mutex_lock(&lock);
    map_remember(&streams, (uintptr_t)handle, stream_id << KIND_BITS | kind);
    pthread_mutex_unlock(&lock);
}

void streams_remove(const void *handle)
{
    pthread_mutex_lock(&lock);
    map_remove(&streams, (uintptr_t)handle);
    pthread_mutex_unlock(&lock);
}

void streams_declare(int64_t stream_id, enum phase_kind kind)
{
    bool is_span = kind == PHASE_CONTEXT_START;
    record_phase(&(struct phase_row){kind, is_span ? now_ns() : ABSENT, is_span ? 0 : ABSENT,
                                     ABSENT, ABSENT, stream_id});
}

static void declare_entry(int64_t entry)
{
    streams_declare(entry >> KIND_BITS, entry & ((1 << KIND_BITS) - 1));
}

void streams_declare_all(void)
{
    pthread_mutex_lock(&lock);
    map_visit(&streams, declare_entry);
    pthread_mutex_unlock(&lock);
}
