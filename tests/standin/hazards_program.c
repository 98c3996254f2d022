/* Correct programs that a recorder could crash, hang or disturb. `hazards_program NAME` runs one,
 * and exits with 0 if it came through. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <cuda.h>
#include <nvtx3/nvToolsExt.h>

#include "tests/gpu/claim.h"
#include "tests/gpu/kernels.h"

enum { BUFFER_BYTES = 1 << 20, FORK_LEAD_US = 100000, PATIENCE_SECONDS = 20 };

static void launch(void)
{
    launch_increment(NULL, 1, NULL);
    EXPECT(cudaDeviceSynchronize() == cudaSuccess);
}

/* Like generated code: no unwind tables, and rbp holds data. There are two, since the unwinder
 * looks closely only at an address that is new to it. */
#define CALL_WITH_RBP(name)                                                                        \
    void name(void (*function)(void), void *value);                                                \
    __asm__(".text\n" #name ": push %rbp; mov %rsi, %rbp; call *%rdi; pop %rbp; ret")
CALL_WITH_RBP(call_first);
CALL_WITH_RBP(call_second);

static void unwind_through_freed_memory(void)
{
    void *buffer = mmap(NULL, BUFFER_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    call_first(launch, buffer);
    EXPECT(mprotect(buffer, BUFFER_BYTES, PROT_NONE) == 0);
    call_second(launch, buffer);
}

static pthread_mutex_t pool = PTHREAD_MUTEX_INITIALIZER;

static void lock_pool(void)
{
    pthread_mutex_lock(&pool);
}

static void unlock_pool(void)
{
    pthread_mutex_unlock(&pool);
}

static void *open_range_in_pool(void *barrier)
{
    lock_pool();
    pthread_barrier_wait(barrier);
    usleep(FORK_LEAD_US);
    nvtxRangePushA("refill");
    nvtxRangePop();
    unlock_pool();
    return NULL;
}

static void fork_while_pool_is_locked(void)
{
    pthread_t thread;
    pthread_barrier_t locked;
    pthread_barrier_init(&locked, NULL, 2);
    nvtxRangePushA("outer");
    EXPECT(pthread_create(&thread, NULL, open_range_in_pool, &locked) == 0);
    pthread_barrier_wait(&locked);
    pid_t child = fork();
    if (!child)
        _exit(0);
    EXPECT(waitpid(child, NULL, 0) == child && pthread_join(thread, NULL) == 0);
    launch();
    nvtxRangePop();
}

static void guard_pool_and_fork(void)
{
    pthread_atfork(lock_pool, unlock_pool, unlock_pool);
    fork_while_pool_is_locked();
}

/* Stands for a library whose constructor runs before the recorder's. */
static void guard_pool_early(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "early-fork-handler") == 0)
        pthread_atfork(lock_pool, unlock_pool, unlock_pool);
}
__attribute__((section(".preinit_array"),
               used)) static void (*const early)(int, char **) = guard_pool_early;

static void check_errno(void)
{
    _exit(errno != ENOENT);
}

/* The recorder brings the trace up to date before this handler runs. */
static void exit_with_errno(void)
{
    EXPECT(atexit(check_errno) == 0);
    launch();
    errno = ENOENT;
    exit(1);
}

static void keep_a_signal_pending(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    EXPECT(!sigprocmask(SIG_BLOCK, &signals, NULL) && !raise(SIGPIPE));
    EXPECT(setrlimit(RLIMIT_FSIZE, &(struct rlimit){10, RLIM_INFINITY}) == 0);
    launch();
    EXPECT(!sigpending(&signals) && sigismember(&signals, SIGPIPE));
}

static const struct hazard {
    const char *name;
    void (*run)(void);
} hazards[] = {
    {"no-unwind-tables", unwind_through_freed_memory}, {"fork-handler", guard_pool_and_fork},
    {"early-fork-handler", fork_while_pool_is_locked}, {"errno-at-exit", exit_with_errno},
    {"pending-signal", keep_a_signal_pending},
};

int main(int argc, char **argv)
{
    const struct hazard *hazard = hazards, *last = hazards + sizeof hazards / sizeof *hazards - 1;
    EXPECT(argc == 2);
    while (strcmp(hazard->name, argv[1]) != 0)
        EXPECT(hazard++ < last);
    alarm(PATIENCE_SECONDS);
    hazard->run();
    return 0;
}
