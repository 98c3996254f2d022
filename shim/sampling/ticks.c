#include "shim/sampling/ticks.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "shim/base/clock.h"
#include "shim/base/kernel.h"
#include "shim/python/interpreter.h"

enum {
    PAGE_BYTES = 4096,
    /* A process that never uses a GPU keeps all its ticks, so they are short until it does.
     * Python's frames say more than the native ones around them. */
    EARLY_TICK_BYTES = 2 * PAGE_BYTES,
    EARLY_PYTHON_TICK_BYTES = PAGE_BYTES,
    MAX_STRIDE = 1 << 20,
    /* Copying a deep stack of Python's may cost more than this part of the time between ticks. */
    COST_ONE_IN = 250,
    FIRST_COSTED_TICKS = 8,
    COSTED_TICKS = 32,
    SYSTEM_CALL_BYTES = 2,
    RESUME_FLAG = 1 << 16, /* the processor sets it for an instruction that is run again */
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
    static atomic_bool is_advised;
    if (!atomic_exchange(&is_advised, true))
        kernel_call(SYS_madvise, (long)cells, sizeof cells, MADV_NOHUGEPAGE, 0, 0);
    size_t index = 0;
    while (index < MAX_TICKS && !change_state(index, CELL_FREE, CELL_BUSY))
        index++;
    return index;
}

static void copy_stack(struct tick *tick, const struct tick_source *source,
                       struct place_in_code place)
{
    struct stack_copy *copy = &tick->stack;
    copy->pc = place.pc;
    copy->sp = place.sp;
    copy->bp = place.bp;
    size_t bytes = is_collected
                       ? sizeof copy->words
                       : (tick->python.count ? EARLY_PYTHON_TICK_BYTES : EARLY_TICK_BYTES) -
                             offsetof(struct tick, stack.words);
    /* A coroutine's stack may lie anywhere. */
    if (source->stack_top - copy->sp < bytes)
        bytes = source->stack_top - copy->sp;
    copy->bytes = copy_memory(copy->words, copy->sp, bytes);
}

static int64_t read_clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    kernel_call(SYS_clock_gettime, clock, (long)&now, 0, 0, 0);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static void read_tick_clocks(struct tick_source *source)
{
    source->ticked_ns = read_clock_ns(thread_clock(0, CLOCK_ALL_TICKS));
    source->kernel_ns = source->ticked_ns - read_clock_ns(thread_clock(0, CLOCK_USER_TICKS));
}

static void fill(struct tick *tick, const struct tick_source *source, struct place_in_code place)
{
    struct rusage usage = {0};
    tick->time_ns = read_clock_ns(CLOCK_MONOTONIC);
    tick->cpu_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    kernel_call(SYS_getrusage, RUSAGE_THREAD, (long)&usage, 0, 0, 0);
    tick->thread_id = source->thread_id;
    tick->kernel_ns = source->kernel_ns;
    tick->calls_ns = source->calls_ns;
    tick->ticked_ns = source->ticked_ns;
    tick->block_count = usage.ru_nvcsw;
    tick->fault_count = usage.ru_minflt;
    /* The interpreter only reads a thread-specific value for this. */
    snapshot_take(&tick->python, interpreter.is_readable ? interpreter.this_thread() : 0,
                  source->room);
    copy_stack(tick, source, place);
}

/* The rate is set for many ticks at once. One that followed the code from tick to tick would give
 * the weight of a cheap stretch to the costly one after it. */
static void note_cost(struct tick_source *source, struct tick *tick)
{
    tick->cost_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID) - tick->cpu_ns;
    source->cost_ns += tick->cost_ns;
    if (++source->costed_count < (source->affordable_stride ? COSTED_TICKS : FIRST_COSTED_TICKS))
        return;
    source->affordable_stride =
        1 + source->cost_ns / source->costed_count * COST_ONE_IN / tick_clock.interval_ns;
    source->cost_ns = source->costed_count = 0;
}

static int64_t stride_for(const struct tick_source *source)
{
    int64_t least = stride;
    return source->affordable_stride > least ? source->affordable_stride : least;
}

void tick_source_restart(struct tick_source *source)
{
    source->stride = 1;
    source->affordable_stride = 0;
}

static void keep(struct tick_source *source, int64_t intervals, struct place_in_code place,
                 enum kernel_entry entry, int64_t call_ns)
{
    int64_t wanted_stride = stride;
    source->interval_count += intervals;
    intervals += source->lost_intervals;
    source->lost_intervals = 0;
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
    tick->entry = entry;
    tick->call_ns = call_ns;
    fill(tick, source, place);
    note_cost(source, tick);
    states[index] = CELL_FULL;
}

static void change_stride(struct tick_source *source, int timer, int64_t new_stride)
{
    int64_t ns = new_stride * tick_clock.interval_ns;
    struct timespec period = {ns / NS_PER_SECOND, ns % NS_PER_SECOND};
    kernel_call(SYS_timer_settime, timer, 0, (long)&(struct itimerspec){period, period}, 0, 0);
    source->stride = new_stride;
}

/* After a stop, the kernel resumes a sleep or a poll by sending the thread back to user mode to ask
 * for that. It forgets the wait when any handler returns, so a tick in that instant must wait
 * itself: with the program's mask of signals, and with the next tick put off. */
static void resume_wait(struct tick_source *source, int timer, ucontext_t *context)
{
    change_stride(source, timer, source->stride + 1);
    kernel_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&context->uc_sigmask, 0, sizeof(uint64_t),
                0);
    greg_t *registers = context->uc_mcontext.gregs;
    registers[REG_RAX] = kernel_call(SYS_restart_syscall, 0, 0, 0, 0, 0);
    registers[REG_RIP] = registers[REG_RCX];
}

void tick_take(struct tick_source *source, const siginfo_t *timer, ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    if (registers[REG_RAX] == SYS_restart_syscall &&
        registers[REG_RCX] == registers[REG_RIP] + SYSTEM_CALL_BYTES) {
        resume_wait(source, timer->si_timerid, context);
        return;
    }
    int64_t intervals = (1 + (int64_t)timer->si_overrun) * source->stride;
    read_tick_clocks(source);
    struct place_in_code place = {(uintptr_t)registers[REG_RIP], (uintptr_t)registers[REG_RSP],
                                  (uintptr_t)registers[REG_RBP]};
    keep(source, intervals, place,
         registers[REG_RCX] == registers[REG_RIP] ? BY_SYSTEM_CALL
         : registers[REG_EFL] & RESUME_FLAG       ? BY_FAULT
                                                  : NO_ENTRY,
         0);
    if (source->stride != stride_for(source))
        change_stride(source, timer->si_timerid, stride_for(source));
}

void tick_take_for_call(struct tick_source *source, const struct ended_call *call)
{
    int64_t before_ns = source->kernel_ns;
    read_tick_clocks(source);
    int64_t ran_ns = source->kernel_ns - before_ns;
    int64_t intervals_before = source->calls_ns / tick_clock.interval_ns;
    source->calls_ns += ran_ns < call->ticked_ns ? ran_ns : call->ticked_ns;
    int64_t intervals = source->calls_ns / tick_clock.interval_ns - intervals_before;
    if (intervals > 0)
        keep(source, intervals, call->entry, NO_ENTRY, call->ticked_ns);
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
