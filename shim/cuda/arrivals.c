#include "shim/cuda/arrivals.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shim/hashing/content.h"

enum { RANGE_SLOT_BITS = 8, MOST_AWAITED = 16 };

/* All that queued work has ever been aimed at. Blocks that share a slot only widen its range. */
static struct {
    _Atomic uintptr_t inverted_start, end;
} targets[1 << RANGE_SLOT_BITS];
static atomic_bool has_unknown_target;

/* Held while a download is hashed, so that no other thread frees it meanwhile. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* A newer one may push an older one out. */
static struct download {
    enum { UNUSED, QUEUED, ARRIVED } state;
    struct host_range range;
    pthread_t thread;
    CUcontext context;
    CUstream stream;
    int64_t event; /* the first that was recorded behind it */
} downloads[MOST_AWAITED];
static unsigned next_download;
static _Atomic int awaited_count;

static size_t slot_of(uintptr_t allocation)
{
    return allocation * 0x9e3779b97f4a7c15 >> (64 - RANGE_SLOT_BITS);
}

static void raise_to(_Atomic uintptr_t *bound, uintptr_t value)
{
    uintptr_t old = *bound;
    while (old < value && !atomic_compare_exchange_weak(bound, &old, value))
        continue;
}

static bool overlap(const struct host_range *left, const struct host_range *right)
{
    return left->start < right->start + right->bytes && right->start < left->start + left->bytes;
}

static void drop(struct download *download)
{
    awaited_count -= download->state != UNUSED;
    download->state = UNUSED;
}

static void drop_overlapping(const struct host_range *range)
{
    if (!awaited_count)
        return;
    pthread_mutex_lock(&lock);
    for (struct download *download = downloads; download < downloads + MOST_AWAITED; download++) {
        if (!range || overlap(&download->range, range))
            drop(download);
    }
    pthread_mutex_unlock(&lock);
}

void arrivals_forget(void)
{
    drop_overlapping(NULL);
}

bool arrivals_are_awaited(void)
{
    return atomic_load_explicit(&awaited_count, memory_order_relaxed);
}

void arrivals_note_write(const struct host_range *range)
{
    if (range) {
        size_t slot = slot_of(range->allocation);
        raise_to(&targets[slot].inverted_start, ~range->start);
        raise_to(&targets[slot].end, range->start + range->bytes);
    } else if (!has_unknown_target) {
        has_unknown_target = true;
    }
    drop_overlapping(range);
}

/* Each of the two default streams has two handles. */
static CUstream stream_of(const struct arguments *arguments)
{
    if (arguments->stream)
        return arguments->stream;
    return arguments->traits & API_PER_THREAD_STREAM ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

void arrivals_await(struct host_range range, const struct arguments *arguments, CUcontext context)
{
    pthread_mutex_lock(&lock);
    struct download *download = &downloads[next_download++ % MOST_AWAITED];
    awaited_count += download->state == UNUSED;
    *download =
        (struct download){QUEUED, range, pthread_self(), context, stream_of(arguments), ABSENT};
    pthread_mutex_unlock(&lock);
}

static bool take_arrived(struct host_range range)
{
    bool is_found = false;
    pthread_mutex_lock(&lock);
    for (struct download *download = downloads; download < downloads + MOST_AWAITED; download++) {
        if (download->state == ARRIVED && download->range.start == range.start &&
            download->range.bytes == range.bytes) {
            drop(download);
            is_found = true;
        }
    }
    pthread_mutex_unlock(&lock);
    return is_found;
}

bool arrivals_are_over(struct host_range range)
{
    size_t slot = slot_of(range.allocation);
    bool was_target =
        has_unknown_target || (range.start < targets[slot].end &&
                               range.start + range.bytes > ~targets[slot].inverted_start);
    return !was_target || (arrivals_are_awaited() && take_arrived(range));
}

static bool waits_for(const struct api *api, const struct arguments *arguments,
                      const struct download *download)
{
    if (api->operation == OP_WAIT_DEVICE)
        return true;
    if (api->operation != OP_WAIT_STREAM && api->operation != OP_WAIT_EVENT &&
        api->operation != OP_QUERY)
        return false;
    return arguments->has_stream ? stream_of(arguments) == download->stream
                                 : download->event != ABSENT && arguments->event == download->event;
}

/* A program may have learnt of the arrival in some other way, and freed memory that it had only
 * registered. */
static bool is_mapped(struct host_range range)
{
    uintptr_t into_page = range.start % (uintptr_t)getpagesize();
    return msync((void *)(range.start - into_page), range.bytes + into_page, MS_ASYNC) == 0;
}

static void follow_event(struct download *download, const struct arguments *arguments)
{
    if (arguments->has_stream && stream_of(arguments) == download->stream) {
        if (download->event == ABSENT)
            download->event = arguments->event;
    } else if (download->event == arguments->event) {
        download->event = ABSENT;
    }
}

bool arrivals_follow(const struct api *api, const struct arguments *arguments, CUcontext context)
{
    bool has_hashed = false;
    pthread_mutex_lock(&lock);
    for (struct download *download = downloads; download < downloads + MOST_AWAITED; download++) {
        if (download->state != QUEUED || download->context != context ||
            !pthread_equal(download->thread, pthread_self()))
            continue;
        if (api->operation == OP_EVENT_RECORD) {
            follow_event(download, arguments);
        } else if (waits_for(api, arguments, download) && is_mapped(download->range)) {
            content_arrived((const void *)download->range.start, (int64_t)download->range.bytes);
            download->state = ARRIVED;
            has_hashed = true;
        }
    }
    pthread_mutex_unlock(&lock);
    return has_hashed;
}
