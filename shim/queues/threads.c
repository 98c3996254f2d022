#include "shim/queues/threads.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "shim/queues/state.h"

#define CHUNKS_IN_MIB(mib) (((mib) << 20) / CHUNK_BYTES)

struct losses losses;
THREAD_LOCAL struct thread *current_thread;
THREAD_LOCAL int64_t recorder_spans_ns, recorder_callbacks;

/* 24 MiB hold a second of calls at the driver's top launch rate. */
static struct queue_budget budgets[TABLE_COUNT] = {
    [TABLE_CALLS] = {CHUNKS_IN_MIB(24)},       [TABLE_WORK] = {CHUNKS_IN_MIB(20)},
    [TABLE_PHASES] = {CHUNKS_IN_MIB(12)},      [TABLE_SAMPLES] = {CHUNKS_IN_MIB(1)},
    [TABLE_HOST_SAMPLES] = {CHUNKS_IN_MIB(4)},
};

/* The lock covers changes to the list. The writer, which alone removes, reads it without. */
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static struct thread *_Atomic first_thread;
static pthread_key_t end_key;
static atomic_bool has_end_key;

/* A later destructor that calls the GPU registers the thread anew. */
static void note_thread_end(void *state)
{
    struct thread *thread = state;
    current_thread = NULL;
    thread->use = THREAD_VACANT;
}

static bool change_if_vacant(struct thread *thread, enum thread_use use)
{
    enum thread_use vacant = THREAD_VACANT;
    return thread->use == vacant && atomic_compare_exchange_strong(&thread->use, &vacant, use);
}

static struct thread *create_thread(void)
{
    struct thread *thread = calloc(1, sizeof *thread);
    for (int table = 0; thread && table < TABLE_COUNT; table++)
        thread->queues[table].budget = &budgets[table];
    return thread;
}

static struct thread *add_thread(void)
{
    pthread_mutex_lock(&list_lock);
    if (!has_end_key)
        has_end_key = pthread_key_create(&end_key, note_thread_end) == 0;
    struct thread *_Atomic *link = &first_thread;
    while (*link && !change_if_vacant(*link, THREAD_TAKEN))
        link = &(*link)->next;
    if (!*link)
        *link = create_thread();
    struct thread *thread = *link;
    pthread_mutex_unlock(&list_lock);
    if (thread)
        thread->id = gettid();
    return thread;
}

struct thread *thread_register(void)
{
    current_thread = add_thread();
    if (current_thread && has_end_key)
        pthread_setspecific(end_key, current_thread);
    return current_thread;
}

void record_phase(const struct phase_row *phase)
{
    if (is_between_captures)
        return;
    struct thread *thread = thread_self();
    if (!thread || !queue_push(&thread->queues[TABLE_PHASES], phase, sizeof *phase))
        losses.unwritten++;
}

void record_span(enum phase_kind kind, int64_t start_ns, int64_t end_ns)
{
    recorder_spans_ns += kind == PHASE_RECORDER ? end_ns - start_ns : 0;
    record_phase(&(struct phase_row){kind, start_ns, end_ns - start_ns, gettid(), ABSENT, ABSENT});
}

void record_sample(const struct sample_row *sample)
{
    static struct thread *shared;
    if (!is_between_captures && (shared || (shared = add_thread())))
        queue_push(&shared->queues[TABLE_SAMPLES], sample, sizeof *sample);
}

void record_host_sample(const struct host_sample_row *sample)
{
    struct thread *thread = is_between_captures ? NULL : thread_self();
    if (thread)
        queue_push(&thread->queues[TABLE_HOST_SAMPLES], sample, sizeof *sample);
}

bool try_record_work(const struct work_row *work)
{
    if (is_between_captures)
        return true;
    struct thread *thread = thread_self();
    return thread && queue_push(&thread->queues[TABLE_WORK], work, sizeof *work);
}

/* True if a table is full. */
static bool drain_thread(struct thread *thread, struct drained_rows tables[TABLE_COUNT])
{
    bool is_full = false;
    for (int i = 0; i < TABLE_COUNT; i++) {
        struct drained_rows *table = &tables[i];
        table->bytes += queue_take(&thread->queues[i], (char *)table->rows + table->bytes,
                                   table->capacity_bytes - table->bytes);
        is_full |= table->bytes == table->capacity_bytes;
    }
    return is_full;
}

static void remove_thread(struct thread *_Atomic *link)
{
    struct thread *thread = *link;
    pthread_mutex_lock(&list_lock);
    *link = thread->next;
    pthread_mutex_unlock(&list_lock);
    for (int table = 0; table < TABLE_COUNT; table++)
        queue_destroy(&thread->queues[table]);
    free(thread);
}

bool threads_drain(struct drained_rows tables[TABLE_COUNT])
{
    bool is_full = false;
    for (struct thread *_Atomic *link = &first_thread; *link;) {
        struct thread *thread = *link;
        change_if_vacant(thread, THREAD_RETIRED);
        is_full = drain_thread(thread, tables);
        if (thread->use == THREAD_RETIRED && !is_full)
            remove_thread(link);
        else
            link = &thread->next;
    }
    return is_full;
}
