#include "shim/sampling/timers.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "proto/ancestors.h"
#include "shim/base/clock.h"
#include "shim/base/kernel.h"
#include "shim/base/thread_local.h"
#include "shim/sampling/signal_stacks.h"
#include "shim/sampling/tick_clock.h"

enum {
    /* glibc's own, for setuid. It lets no program block, catch, reset or wait for it, and its
     * handler ignores one that comes from a timer. */
    TICK_SIGNAL = 33,
    MAX_THREADS = 2048,
    NO_TIMER = -1,
    HAS_RESTORER = 0x04000000,
};

struct timed_thread {
    enum { PLACE_FREE, PLACE_RESERVED, PLACE_RUNNING } use;
    struct signal_stack signal_stack; /* these two stay for the next thread */
    struct snapshot_room *room;
    void *(*start)(void *), *argument;
    pthread_t handle;
    bool has_signal_stack;
    atomic_int timer;
    struct tick_source source;
};

/* As the kernel has it. */
struct signal_action {
    void (*handle)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

/* The lock covers all of this. The handler takes none, and uses only its own thread's source. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct timed_thread threads[MAX_THREADS];
static size_t places_used;
static bool are_on, is_handed_over;
static atomic_bool is_stopped;

static _Atomic pid_t owner; /* 0 unless threads are followed; another in a child of vfork */
static atomic_uint change_count;
static pthread_key_t end_key;
static THREAD_LOCAL struct timed_thread *own_place;
static void (*_Atomic library_handler)(int, siginfo_t *, void *);

static uint64_t block_signals(void)
{
    uint64_t all = UINT64_MAX, mask = 0;
    kernel_call(SYS_rt_sigprocmask, SIG_BLOCK, (long)&all, (long)&mask, sizeof mask, 0);
    return mask;
}

static void restore_signals(uint64_t mask)
{
    kernel_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&mask, 0, sizeof mask, 0);
}

/* With signals blocked, since the program's handlers may call sigaltstack or prctl. */
static uint64_t take_lock(void)
{
    uint64_t mask = block_signals();
    pthread_mutex_lock(&lock);
    return mask;
}

static void give_lock(uint64_t mask)
{
    pthread_mutex_unlock(&lock);
    restore_signals(mask);
}

static void handle_signal(int number, siginfo_t *details, void *context)
{
    if (details->si_code != SI_TIMER) {
        if (library_handler)
            library_handler(number, details, context);
    } else if (own_place) {
        tick_take(&own_place->source, details, context);
    }
}

/* The very bytes by which debuggers and unwinders know a signal frame. */
void return_from_signal(void);
__asm__(".text\n nop\n .hidden return_from_signal\n return_from_signal:\n"
        " movq $15, %rax\n syscall\n");

/* glibc's sigaction refuses this signal. */
static bool take_signal(void)
{
    struct signal_action action = {0};
    if (kernel_call(SYS_rt_sigaction, TICK_SIGNAL, 0, (long)&action, sizeof action.mask, 0) != 0)
        return false;
    if (action.handle == handle_signal)
        return true;
    if (action.flags & SA_SIGINFO && (uintptr_t)action.handle > (uintptr_t)SIG_IGN)
        library_handler = action.handle;
    /* With all signals blocked, no handler of the program's can jump out of ours. */
    action =
        (struct signal_action){handle_signal, SA_SIGINFO | SA_RESTART | SA_ONSTACK | HAS_RESTORER,
                               return_from_signal, UINT64_MAX};
    return kernel_call(SYS_rt_sigaction, TICK_SIGNAL, (long)&action, 0, sizeof action.mask, 0) == 0;
}

static void start_timer(struct timed_thread *thread)
{
    pid_t thread_id = thread->source.thread_id;
    struct sigevent event = {
        .sigev_signo = TICK_SIGNAL, .sigev_notify = SIGEV_THREAD_ID, ._sigev_un._tid = thread_id};
    int timer = NO_TIMER;
    if (kernel_call(SYS_timer_create, thread_clock(thread_id, CLOCK_USER_TICKS), (long)&event,
                    (long)&timer, 0, 0) != 0)
        return;
    /* The first comes early by chance, so that short threads are seen as often as they should. But
     * another thread may take a tick while this is set, and an expiry that is missed then would be
     * found by the next tick, even in a system call. */
    int64_t first_ns = 1 + (int64_t)(map_mix(0, (uint64_t)now_ns()) % tick_clock.interval_ns) +
                       (thread == own_place ? 0 : tick_clock.period_ns);
    struct itimerspec times = {{0, tick_clock.interval_ns}, {0, first_ns}};
    tick_source_restart(&thread->source);
    thread->timer = timer;
    kernel_call(SYS_timer_settime, timer, 0, (long)&times, 0, 0);
}

static void set_timer(struct timed_thread *thread, bool is_on)
{
    is_on &= thread->has_signal_stack;
    if (thread->use != PLACE_RUNNING || is_on == (thread->timer != NO_TIMER))
        return;
    if (is_on) {
        start_timer(thread);
    } else {
        kernel_call(SYS_timer_delete, thread->timer, 0, 0, 0, 0);
        thread->timer = NO_TIMER;
    }
}

static void enter(struct timed_thread *thread, uintptr_t stack_top)
{
    pthread_setspecific(end_key, thread);
    uint64_t mask = take_lock();
    own_place = thread;
    thread->use = PLACE_RUNNING;
    thread->handle = pthread_self();
    thread->has_signal_stack = tick_clock.is_safe && signal_stack_use(&thread->signal_stack);
    thread->timer = NO_TIMER;
    thread->source = (struct tick_source){.thread_id = gettid(),
                                          .stack_top = stack_top,
                                          .interval_count = (uint32_t)map_mix(0, now_ns()),
                                          .room = thread->room};
    set_timer(thread, are_on);
    change_count++;
    give_lock(mask);
}

static void leave(void *place)
{
    struct timed_thread *thread = place;
    if (getpid() != owner)
        return;
    own_place = NULL;
    uint64_t mask = take_lock();
    set_timer(thread, false);
    signal_stack_leave(&thread->signal_stack);
    thread->use = PLACE_FREE;
    give_lock(mask);
}

static bool provide_memory(struct timed_thread *thread, size_t stack_bytes)
{
    if (!tick_clock.is_safe)
        return true;
    if (!thread->room) {
        void *room = mmap(NULL, sizeof *thread->room, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        thread->room = room == MAP_FAILED ? NULL : room;
    }
    return thread->room &&
           signal_stack_map(&thread->signal_stack, (size_t)(thread - threads), stack_bytes);
}

struct timed_thread *timers_reserve(void *(*start)(void *), void *argument, size_t stack_bytes)
{
    if (getpid() != owner)
        return NULL;
    uint64_t mask = take_lock();
    struct timed_thread *thread = threads;
    while (thread < threads + places_used && thread->use != PLACE_FREE)
        thread++;
    if (is_stopped || thread == threads + MAX_THREADS || !provide_memory(thread, stack_bytes)) {
        thread = NULL;
    } else {
        places_used += thread == threads + places_used;
        thread->use = PLACE_RESERVED;
        thread->start = start;
        thread->argument = argument;
    }
    give_lock(mask);
    return thread;
}

void timers_cancel(struct timed_thread *reservation)
{
    uint64_t mask = take_lock();
    reservation->use = PLACE_FREE;
    give_lock(mask);
}

/* The last call is a jump, so the thread's stack shows nothing of this. glibc keeps a thread's
 * descriptor just above its stack. */
void *timers_run_thread(void *reservation)
{
    struct timed_thread *thread = reservation;
    int saved_errno = errno;
    /* glibc installs its handler when it creates its first thread. */
    if (tick_clock.is_safe && !is_stopped)
        take_signal();
    enter(thread, (uintptr_t)pthread_self());
    errno = saved_errno;
    return thread->start(thread->argument);
}

static void note_signal_stack(bool is_usable)
{
    if (!own_place || !tick_clock.is_safe || getpid() != owner)
        return;
    uint64_t mask = take_lock();
    own_place->has_signal_stack = is_usable;
    set_timer(own_place, are_on);
    change_count++;
    give_lock(mask);
}

void timers_suspend_thread(void)
{
    note_signal_stack(false);
}

void timers_resume_thread(void)
{
    note_signal_stack(own_place && signal_stack_is_used(&own_place->signal_stack));
}

__attribute__((no_sanitize_thread)) bool timers_time_this_thread(void)
{
    return own_place && own_place->timer != NO_TIMER;
}

void timers_note_call(const struct ended_call *call)
{
    if (!timers_time_this_thread() || getpid() != owner)
        return;
    uint64_t mask = block_signals();
    tick_take_for_call(&own_place->source, call);
    restore_signals(mask);
}

void timers_switch(bool is_on)
{
    if (getpid() != owner)
        return;
    uint64_t mask = take_lock();
    are_on = is_on && !is_stopped && tick_clock.is_safe && take_signal();
    for (size_t i = 0; i < places_used; i++)
        set_timer(&threads[i], are_on);
    change_count++;
    give_lock(mask);
}

void timers_restart(void)
{
    uint64_t mask = take_lock();
    /* The calling thread may be the first that glibc has created. */
    are_on = are_on && take_signal();
    for (size_t i = 0; i < places_used; i++) {
        if (threads[i].source.stride > 1) {
            set_timer(&threads[i], false);
            set_timer(&threads[i], are_on);
        }
    }
    give_lock(mask);
}

void timers_stop_for_good(void)
{
    if (is_stopped || getpid() != owner)
        return;
    uint64_t mask = take_lock();
    is_stopped = true;
    give_lock(mask);
    timers_switch(false);
}

void timers_hand_over(void)
{
    uint64_t mask = take_lock();
    is_handed_over = true;
    give_lock(mask);
}

struct thread_facts timers_thread_facts(pid_t thread_id)
{
    struct thread_facts facts = {0};
    uint64_t mask = take_lock();
    for (const struct timed_thread *thread = threads; thread < threads + places_used; thread++) {
        if (thread->use == PLACE_RUNNING && thread->source.thread_id == thread_id)
            facts = (struct thread_facts){thread->handle, thread->timer != NO_TIMER};
    }
    give_lock(mask);
    return facts;
}

unsigned timers_change_count(void)
{
    return change_count;
}

/* The kernel has given the child no timer. It starts afresh, unless it cannot be recorded. */
static void restart_in_child(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    owner = is_handed_over || is_stopped || !owner ? 0 : getpid();
    if (!owner)
        return;
    ticks_forget();
    for (size_t i = 0; i < places_used; i++)
        threads[i].use = PLACE_FREE;
    if (own_place)
        enter(own_place, own_place->source.stack_top);
}

/* The other settings are read, and checked, when the GPU is first used. */
static bool is_set_to(const char *variable, const char *value)
{
    return setting(variable) && strcmp(setting(variable), value) == 0;
}

/* A sandbox that a parent has built may kill for any system call that it did not expect. One that
 * lets a GPU's driver start is taken to allow ours. */
static bool may_start_at_once(void)
{
    return (!setting("GPUPROF_WINDOW") || is_set_to("GPUPROF_WINDOW", "all")) &&
           !setting("GPUPROF_DELAY") &&
           (kernel_call(SYS_prctl, PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 0 ||
            kernel_call(SYS_prctl, PR_GET_SECCOMP, 0, 0, 0, 0) == 0);
}

void timers_start(void)
{
    static atomic_bool has_started;
    if (has_started || atomic_exchange(&has_started, true) || is_set_to("GPUPROF_SAMPLE", "off"))
        return;
    tick_clock_choose();
    if (pthread_key_create(&end_key, leave) != 0 ||
        pthread_atfork(NULL, NULL, restart_in_child) != 0)
        return;
    owner = getpid();
    are_on = tick_clock.is_safe && may_start_at_once() && take_signal();
    struct timed_thread *first = timers_reserve(NULL, NULL, 0);
    /* The program's name lies above the first thread's stack. */
    if (first)
        enter(first, gettid() == owner ? getauxval(AT_EXECFN) : (uintptr_t)pthread_self());
}
