/* The parts of stress_program.c that use no signals. */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "tests/standin/stress.h"

enum { PAGE_BYTES = 4096, NAP_NS = 20000, MANY_DESCRIPTORS = 500 };

static char *const just_compute[] = {"/proc/self/exe", NULL};

/* None of these restarts after a handler. The long list keeps the thread in the kernel before it
 * blocks, which is when a timer on all of its CPU time does harm. */
void poll_and_nap(void)
{
    int ends[2];
    MUST(pipe2(ends, O_CLOEXEC) == 0);
    struct pollfd watched[MANY_DESCRIPTORS];
    for (int i = 0; i < MANY_DESCRIPTORS; i++)
        watched[i] = (struct pollfd){ends[0], POLLIN, 0};
    struct timespec nap = {0, NAP_NS};
    for (int i = 0; i < 20; i++) {
        MUST(ppoll(watched, MANY_DESCRIPTORS, &nap, NULL) == 0);
        MUST(nanosleep(&nap, NULL) == 0);
        MUST(select(0, NULL, NULL, NULL, &(struct timeval){0, NAP_NS / 1000}) == 0);
    }
    MUST(close(ends[0]) == 0 && close(ends[1]) == 0);
}

void sleep_and_poll(void)
{
    poll_and_nap();
    int events = epoll_create1(EPOLL_CLOEXEC);
    MUST(epoll_wait(events, &(struct epoll_event){0}, 1, 1) == 0 && close(events) == 0);
}

static void *drain(void *descriptor)
{
    static char bytes[1 << 16];
    while (read(*(int *)descriptor, bytes, sizeof bytes) > 0)
        continue;
    return NULL;
}

/* Each of these stops short if a signal comes. */
void move_bytes(void)
{
    static char bytes[8 << 20];
    int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC), ends[2];
    MUST(read(zeros, bytes, sizeof bytes) == sizeof bytes && close(zeros) == 0);
    pthread_t reader;
    MUST(pipe2(ends, O_CLOEXEC) == 0 && pthread_create(&reader, NULL, drain, ends) == 0);
    MUST(write(ends[1], bytes, sizeof bytes) == sizeof bytes && close(ends[1]) == 0);
    MUST(pthread_join(reader, NULL) == 0 && close(ends[0]) == 0);
}

/* io_uring runs a thread's deferred work inside its calls. Where it is forbidden, this does
 * nothing.
 */
void use_ring(void)
{
    struct io_uring_params shape = {0};
    int ring = (int)syscall(SYS_io_uring_setup, 1, &shape);
    if (ring < 0)
        return;
    if (!(shape.features & IORING_FEAT_NODROP)) { /* as in gVisor's, which has no timeouts */
        MUST(close(ring) == 0);
        return;
    }
    char *queues = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, ring, 0);
    struct io_uring_sqe *request =
        mmap(NULL, sizeof *request, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    struct __kernel_timespec nap = {0, NAP_NS};
    for (int i = 0; i < 1000; i++) {
        *request =
            (struct io_uring_sqe){.opcode = IORING_OP_TIMEOUT, .addr = (uintptr_t)&nap, .len = 1};
        ++*(atomic_uint *)(queues + shape.sq_off.tail);
        MUST(syscall(SYS_io_uring_enter, ring, 1, 0, 0, NULL, 0) == 1);
        MUST(syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 0);
        ++*(atomic_uint *)(queues + shape.cq_off.head);
    }
    MUST(munmap(queues, PAGE_BYTES) == 0 && munmap(request, sizeof *request) == 0);
    MUST(close(ring) == 0);
}

void load_and_throw(void)
{
    void *library = dlopen("libthrower.so", RTLD_NOW);
    MUST(library);
    int (*throw_and_catch)(int) = dlsym(library, "throw_and_catch");
    MUST(throw_and_catch(50) == 50 && dlclose(library) == 0);
}

void allocate(void)
{
    char *volatile blocks[64];
    for (size_t i = 0; i < 64; i++)
        MUST((blocks[i] = calloc(1, 1 + i * i * 50)) && !blocks[i][i]);
    for (size_t i = 0; i < 64; i++)
        free(blocks[i]);
}

/* The new image would die of a signal that the old one had left pending. */
void fork_and_exec(void)
{
    pid_t child = fork();
    if (!child) {
        burn(TICK_US);
        execv(*just_compute, just_compute);
        _exit(2);
    }
    await_success(child);
}

void spawn(void)
{
    pid_t child;
    MUST(posix_spawn(&child, *just_compute, NULL, NULL, just_compute, NULL) == 0);
    await_success(child);
    if (!(child = vfork())) { // NOLINT(clang-analyzer-security.insecureAPI.vfork): it is on trial
        execv(*just_compute, just_compute);
        _exit(2);
    }
    await_success(child);
}

/* Needs next to no stack. */
static void spin(void)
{
    for (volatile int i = 0; i < 2000000; i++)
        continue;
}

/* Leaves less room than any signal's frame takes. */
static void *fill_stack(void *result)
{
    pthread_attr_t attributes;
    char *bottom;
    size_t bytes;
    MUST(pthread_getattr_np(pthread_self(), &attributes) == 0);
    pthread_attr_getstack(&attributes, (void **)&bottom, &bytes);
    pthread_attr_destroy(&attributes);
    volatile char filling[(char *)__builtin_frame_address(0) - bottom - 768];
    filling[0] = 1;
    spin();
    return filling[0] ? result : NULL;
}

static void *await_cancellation(void *unused)
{
    for (;;) {
        spin();
        pause();
    }
    return unused;
}

static void *leave_early(void *result)
{
    pthread_exit(result);
}

void churn_threads(void)
{
    void *(*const starts[])(void *) = {fill_stack, leave_early, await_cancellation};
    for (int i = 0; i < 3; i++) {
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, i ? 1 << 20 : 4 * PTHREAD_STACK_MIN);
        pthread_t thread;
        void *result;
        MUST(pthread_create(&thread, &attributes, starts[i], &result) == 0);
        MUST(i < 2 || pthread_cancel(thread) == 0);
        MUST(pthread_join(thread, &result) == 0 && result == (i < 2 ? &result : PTHREAD_CANCELED));
        pthread_attr_destroy(&attributes);
    }
}

/* On a tiny stack between two pages that cannot be read, and that is gone by the time it is
 * unwound. */
void switch_stacks(void)
{
    char *pages = mmap(NULL, 3 * PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(mprotect(pages + PAGE_BYTES, PAGE_BYTES, PROT_READ | PROT_WRITE) == 0);
    ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = pages + PAGE_BYTES, .ss_size = 512};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, spin, 0);
    MUST(swapcontext(&caller, &coroutine) == 0 && munmap(pages, 3 * PAGE_BYTES) == 0);
}
