#include "shim/sampling/ticks.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "shim/base/clock.h"
#include "shim/base/kernel.h"
#include "shim/python/interpreter.h"
#include "shim/sampling/tick_clock.h"

enum {
    PAGE_BYTES = 4096,
    /* A process that never uses a GPU keeps all its ticks, so they are short until it does.
     * Python's frames say more than the native ones around them. */
    EARLY_TICK_BYTES = 2 * PAGE_BYTES,
    EARLY_PYTHON_TICK_BYTES = PAGE_BYTES,
    MAX_STRIDE = 1 << 20,
};

enum cell_state { CELL_FREE, CELL_BUSY, CELL_FULL };

/* Pages of these cost nothing until they are used. */
static struct {
    _Alignas(PAGE_BYTES) struct tick tick;
} cells[MAX_TICKS];
static _Atomic uint8_t states[MAX_TICKS];
static _Atomic int64_t stride = 1;
static atomic_bool is_collected, is_thinning;

static bool change_state(size_t index, uint8_t from, uint8_t to)
{
    return states[index] == from && atomic_compare_exchange_strong(&states[index], &from, to);
}

static int64_t multiples_among(int64_t count, int64_t last, int64_t of)
{
    return count / of - (count - last) / of;
}

int64_t tick_weight_ns(const struct tick *tick)
{
    return multiples_among(tick->interval_count, tick->intervals, tick->stride) * tick->stride *
           tick_clock.interval_ns;
}

static void thin_out(void)
{
    if (atomic_exchange(&is_thinning, true))
        return;
    if (!is_collected && stride < MAX_STRIDE) {
        int64_t doubled = 2 * stride;
        stride = doubled;
        for (size_t i = 0; i < MAX_TICKS; i++) {
            if (!change_state(i, CELL_FULL, CELL_BUSY))
                continue;
            cells[i].tick.stride = doubled;
            states[i] = tick_weight_ns(&cells[i].tick) ? CELL_FULL : CELL_FREE;
        }
    }
    is_thinning = false;
}

/* The first free one, so that few pages are ever touched. MAX_TICKS if there is none. */
static size_t claim_cell(void)
{
    size_t index = 0;
    while (index < MAX_TICKS && !change_state(index, CELL_FREE, CELL_BUSY))
        index++;
    return index;
}

static void copy_stack(struct tick *tick, const struct tick_source *source, const greg_t *registers)
{
    struct stack_copy *copy = &tick->stack;
    copy->pc = (uintptr_t)registers[REG_RIP];
    copy->sp = (uintptr_t)registers[REG_RSP];
    copy->bp = (uintptr_t)registers[REG_RBP];
    size_t bytes = is_collected
                       ? sizeof copy->words
                       : (tick->python.count ? EARLY_PYTHON_TICK_BYTES : EARLY_TICK_BYTES) -
                             offsetof(struct tick, stack.words);
    /* A coroutine's stack may lie anywhere. */
    if (source->stack_top - copy->sp < bytes)
        bytes = source->stack_top - copy->sp;
    copy->bytes = copy_memory(copy->words, copy->sp, bytes);
}

static void fill(struct tick *tick, const struct tick_source *source, const ucontext_t *context)
{
    struct timespec now = {0}, used = {0};
    struct rusage usage = {0};
    kernel_call(SYS_clock_gettime, CLOCK_MONOTONIC, (long)&now, 0, 0, 0);
    kernel_call(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, (long)&used, 0, 0, 0);
    kernel_call(SYS_getrusage, RUSAGE_THREAD, (long)&usage, 0, 0, 0);
    tick->thread_id = source->thread_id;
    tick->time_ns = now.tv_sec * NS_PER_SECOND + now.tv_nsec;
    tick->cpu_ns = used.tv_sec * NS_PER_SECOND + used.tv_nsec;
    tick->block_count = usage.ru_nvcsw;
    /* The interpreter only reads a thread-specific value for this. */
    snapshot_take(&tick->python, interpreter.is_readable ? interpreter.this_thread() : 0,
                  source->room);
    copy_stack(tick, source, context->uc_mcontext.gregs);
}

static void change_stride(struct tick_source *source, int timer, int64_t new_stride)
{
    int64_t ns = new_stride * tick_clock.interval_ns;
    struct timespec period = {ns / NS_PER_SECOND, ns % NS_PER_SECOND};
    kernel_call(SYS_timer_settime, timer, 0, (long)&(struct itimerspec){period, period}, 0, 0);
    source->stride = new_stride;
}

void tick_take(struct tick_source *source, const siginfo_t *timer, const ucontext_t *context)
{
    /* A long system call ends in one signal for all its intervals. */
    int64_t intervals = (1 + (int64_t)timer->si_overrun) * source->stride, wanted_stride = stride;
    source->interval_count += intervals;
    intervals += source->lost_intervals;
    source->lost_intervals = 0;
    if (source->stride != wanted_stride)
        change_stride(source, timer->si_timerid, wanted_stride);
    if (!multiples_among(source->interval_count, intervals, wanted_stride))
        return;
    size_t index = claim_cell();
    if (index == MAX_TICKS) {
        source->lost_intervals = intervals;
        thin_out();
        return;
    }
    struct tick *tick = &cells[index].tick;
    tick->interval_count = source->interval_count;
    tick->intervals = intervals;
    tick->stride = wanted_stride;
    fill(tick, source, context);
    states[index] = CELL_FULL;
}

void ticks_forget(void)
{
    for (size_t i = 0; i < MAX_TICKS; i++)
        atomic_store_explicit(&states[i], CELL_FREE, memory_order_relaxed);
    stride = 1;
    is_thinning = false;
}

void ticks_begin_collecting(void)
{
    is_collected = true;
    while (is_thinning)
        nanosleep(&(struct timespec){0, NS_PER_MS}, NULL);
    stride = 1;
}

static int by_time(const void *left, const void *right)
{
    int64_t difference =
        cells[*(const size_t *)left].tick.time_ns - cells[*(const size_t *)right].tick.time_ns;
    return (difference > 0) - (difference < 0);
}

void ticks_collect(void (*use)(const struct tick *tick))
{
    static size_t full[MAX_TICKS];
    size_t count = 0;
    for (size_t i = 0; i < MAX_TICKS; i++) {
        if (states[i] == CELL_FULL)
            full[count++] = i;
    }
    qsort(full, count, sizeof *full, by_time);
    for (size_t i = 0; i < count; i++) {
        use(&cells[full[i]].tick);
        states[full[i]] = CELL_FREE;
    }
}
