/* The host's side of the names that the CUDA and OpenCL sketches use. It is C and C++. */
#ifndef GPUPROF_TESTS_HOST_WORLD_H
#define GPUPROF_TESTS_HOST_WORLD_H

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Larger than the piece that a sketch stages, unless a world says otherwise. */
#ifndef COUNT
#define COUNT (1 << 21)
#endif

enum { count = COUNT, n = 6, tables = 2, PIECE_BYTES = 1024, EDITS = 16, most = 4096 };

static const size_t bytes = count * sizeof(int), most_bytes = bytes, pool_bytes = 4 * bytes;
static const int limit = 0;
static const bool other_source = false, this_turn_needs_it = true;

static int i, k, error, found, history[n], changes[2 * EDITS];
static size_t at, part, size;
static bool done, host_changed;
static int *host, *hosts[tables], *buffer[2], *pool, *spare, *batches[n];
static char *packed, *pieces[n];
static void *more;
static pthread_t thread, threads[4];

static unsigned long long host_sum;
static int chunks_read, edits_made, next_batch;
static bool is_ready[n];

static void add_to_sum(unsigned long long value)
{
    host_sum = host_sum * 31 + value;
}

/* It skips all but one in 61, to be quick. */
static unsigned long long sum_of(const void *data, size_t ints)
{
    unsigned long long sum = 0;
    for (size_t index = 0; index < ints; index += 61)
        sum += ((const unsigned *)data)[index] * (index + 1);
    return sum;
}

static void fill(void *data, size_t ints, int seed)
{
    for (size_t index = 0; index < ints; index++)
        ((int *)data)[index] = (int)(index % 1021) + 7 * seed;
}

static void prepare(int *data, int turn)
{
    fill(data, count, 100 + turn);
}

static void use(const void *data)
{
    add_to_sum(sum_of(data, count));
}

enum { offset = 1000, used = 500 };

static void use_part(const int *data, size_t ints)
{
    add_to_sum(sum_of(data, ints));
}

/* Whether the iteration has ended. Looking at it again after that changes nothing. */
static bool look_at(const int *values)
{
    if (*values)
        add_to_sum((unsigned)*values);
    return !*values;
}

/* A sketch with no loop sees a change, and one with a loop sees both. */
static bool update(int *data, int turn)
{
    if (turn % 3 == 0)
        data[0] += 5;
    return turn % 3 == 0;
}

static void edit(int *data, int *list)
{
    for (int index = 0; index < EDITS; index++) {
        list[2 * index] = 61 * ++edits_made;
        list[2 * index + 1] = data[list[2 * index]] = 9000 + edits_made;
    }
}

static void edit_on_host(int *data)
{
    for (int index = 0; index < count; index += 122)
        data[index] += 3;
}

static void host_work(void)
{
    add_to_sum(17);
}

static void *read_chunk(void *data)
{
    prepare((int *)data, chunks_read);
    return chunks_read++ < n ? data : NULL;
}

static void *save(void *data)
{
    use(data);
    return NULL;
}

static void *make_batches(void *places)
{
    pthread_detach(pthread_self());
    for (int turn; (turn = __atomic_fetch_add(&next_batch, 1, __ATOMIC_SEQ_CST)) < n;) {
        prepare(((int **)places)[turn], turn);
        __atomic_store_n(&is_ready[turn], true, __ATOMIC_SEQ_CST);
    }
    return NULL;
}

static int *await_batch(int **places, int turn)
{
    while (!__atomic_load_n(&is_ready[turn], __ATOMIC_SEQ_CST))
        sched_yield();
    return places[turn];
}

static int *take_from_pool(int *from_pool, size_t wanted)
{
    return wanted <= pool_bytes ? from_pool : NULL;
}

static int *take_spare(size_t wanted)
{
    return wanted <= bytes ? spare : NULL;
}

static void give_back(int *block)
{
    spare = block;
}

static void reset_host(void)
{
    static int *blocks[5 + n], small[2 * n][PIECE_BYTES / sizeof(int)];
    for (int index = 0; index < 5 + n; index++) {
        blocks[index] = blocks[index] ? blocks[index] : (int *)aligned_alloc(4096, bytes);
        if (index < 3)
            fill(blocks[index], count, index);
    }
    host = blocks[0], hosts[0] = blocks[1], hosts[1] = blocks[2];
    buffer[0] = blocks[3], buffer[1] = blocks[4];
    fill(small, sizeof small / sizeof(int), 40);
    packed = (char *)small[n];
    for (int index = 0; index < n; index++) {
        batches[index] = blocks[5 + index];
        pieces[index] = (char *)small[n - 1 - index];
        history[index] = is_ready[index] = false;
    }
    size = PIECE_BYTES;
    spare = NULL;
    host_sum = i = done = chunks_read = edits_made = next_batch = 0;
}

static void sum_up_host(void)
{
    for (int index = 0; index < n; index++) {
        add_to_sum((unsigned)history[index]);
        add_to_sum(sum_of(pieces[index], PIECE_BYTES / sizeof(int)));
    }
}

#endif
