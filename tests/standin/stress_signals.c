/* The parts of stress_program.c that have plans of their own for signals, or forbid system calls.
 */
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>

#include "tests/standin/stress.h"

enum { PAGE_BYTES = 4096 };

static atomic_int counts[NSIG];

static void count(int number)
{
    counts[number]++;
}

static void unblock(int number)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    pthread_sigmask(SIG_UNBLOCK, &one, NULL);
}

static void open_signal(int number)
{
    struct sigaction action = {.sa_handler = count, .sa_flags = SA_ONSTACK};
    MUST(sigaction(number, &action, NULL) == 0);
    unblock(number);
}

/* Each timer fires once, so any other number of signals is someone else's doing. */
void profile_itself(void)
{
    const int timers[] = {ITIMER_PROF, ITIMER_VIRTUAL, ITIMER_REAL};
    const int numbers[] = {SIGPROF, SIGVTALRM, SIGALRM};
    for (int i = 0; i < 3; i++) {
        open_signal(numbers[i]);
        struct itimerval before;
        MUST(setitimer(timers[i], &(struct itimerval){.it_value.tv_usec = 2000}, &before) == 0);
        MUST(!before.it_value.tv_usec && !before.it_interval.tv_usec);
        while (!counts[numbers[i]])
            burn(100);
        burn(TICK_US);
        MUST(atomic_exchange(&counts[numbers[i]], 0) == 1);
    }
    MUST(alarm(1000) == 0 && alarm(0) > 0);
}

static atomic_bool is_read_restarted;

/* Before a restart, the kernel steps back to the call's instruction. */
static void note_restart(int number, siginfo_t *details, void *context)
{
    (void)number, (void)details;
    const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (registers[REG_RAX] == SYS_readv && registers[REG_RCX] == registers[REG_RIP] + 2)
        is_read_restarted = true;
}

/* A signal of the sampler's that came along with the alarm would restart the read. */
void end_read_by_alarm(void)
{
    static char byte;
    struct iovec pieces[IOV_MAX];
    for (int i = 0; i < IOV_MAX; i++)
        pieces[i] = (struct iovec){&byte, 1};
    int ends[2];
    MUST(pipe2(ends, O_CLOEXEC) == 0);
    struct sigaction action = {.sa_sigaction = note_restart, .sa_flags = SA_SIGINFO};
    MUST(sigaction(SIGALRM, &action, NULL) == 0);
    unblock(SIGALRM);
    MUST(setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL) == 0);
    for (int i = 0; i < 100; i++)
        MUST(readv(ends[0], pieces, IOV_MAX) < 0 && errno == EINTR && !is_read_restarted);
    MUST(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL) == 0);
    MUST(close(ends[0]) == 0 && close(ends[1]) == 0);
}

/* As Ctrl-Z, a scheduler or a debugger does. The waits go on afterwards, unless a handler runs. */
void stop_and_continue(void)
{
    int status = 0;
    pid_t child = fork();
    if (!child) {
        for (int i = 0; i < 10; i++)
            poll_and_nap();
        _exit(0);
    }
    do {
        MUST(kill(child, SIGCONT) == 0 && usleep(50) == 0 && kill(child, SIGSTOP) == 0);
        MUST(waitpid(child, &status, WUNTRACED) == child);
    } while (WIFSTOPPED(status));
    MUST(status == 0);
}

/* Lets the child run until it is stopped in a sleep. */
static struct user_regs_struct stop_in_sleep(pid_t child)
{
    enum { MUST_RESUME = -516 }; /* the kernel's own error, which no program sees */
    struct user_regs_struct registers = {0};
    MUST(waitpid(child, NULL, 0) == child);
    while ((long)registers.rax != MUST_RESUME) {
        MUST(ptrace(PTRACE_CONT, child, 0, 0) == 0 && usleep(1000) == 0);
        MUST(kill(child, SIGSTOP) == 0 && waitpid(child, NULL, 0) == child);
        MUST(ptrace(PTRACE_GETREGS, child, 0, &registers) == 0);
    }
    return registers;
}

/* Stages what the part above meets once in minutes: a tick just as a sleep is to be resumed. */
void tick_before_resuming(void)
{
    enum { TICK_SIGNAL = 33 };
    pid_t child = fork();
    if (!child) {
        MUST(ptrace(PTRACE_TRACEME, 0, 0, 0) == 0 && raise(SIGSTOP) == 0);
        time_t start = time(NULL);
        MUST(sleep(2) == 0 && time(NULL) > start);
        _exit(0);
    }
    struct user_regs_struct registers = stop_in_sleep(child);
    registers.orig_rax = -1;
    registers.rax = SYS_restart_syscall;
    registers.rip -= 2;
    siginfo_t tick = {.si_signo = TICK_SIGNAL, .si_code = SI_TIMER};
    MUST(ptrace(PTRACE_SETREGS, child, 0, &registers) == 0);
    MUST(ptrace(PTRACE_SETSIGINFO, child, 0, &tick) == 0);
    MUST(ptrace(PTRACE_DETACH, child, 0, TICK_SIGNAL) == 0 && kill(child, SIGCONT) == 0);
    await_success(child);
}

void catch_everything(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction before;
        if (number != SIGKILL && number != SIGSTOP && sigaction(number, NULL, &before) == 0) {
            MUST(before.sa_handler == SIG_DFL || before.sa_handler == SIG_IGN ||
                 before.sa_handler == count);
            open_signal(number);
        }
    }
    burn(2 * TICK_US);
    for (int number = 1; number < NSIG; number++)
        MUST(!counts[number]);
}

void reset_handlers(void)
{
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    burn(2 * TICK_US);
}

void await_any_signal(void)
{
    sigset_t all, none, pending;
    sigfillset(&all);
    sigemptyset(&none);
    struct timespec nap = {0, 20000};
    int signals = signalfd(-1, &all, SFD_NONBLOCK);
    burn(TICK_US);
    MUST(sigpending(&pending) == 0 && sigisemptyset(&pending));
    MUST(read(signals, &(struct signalfd_siginfo){0}, sizeof(struct signalfd_siginfo)) < 0);
    MUST(sigtimedwait(&all, NULL, &nap) < 0 && errno == EAGAIN);
    MUST(ppoll(NULL, 0, &nap, &none) == 0 && close(signals) == 0);
    open_signal(SIGUSR1);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    raise(SIGUSR1);
    burn(TICK_US);
    sigsuspend(&none);
    MUST(atomic_exchange(&counts[SIGUSR1], 0) == 1);
}

/* The first is too small for a signal on most processors. Neither may be written to. */
void use_signal_stacks(void)
{
    const size_t sizes[] = {2048, 64 << 10};
    for (int i = 0; i < 2; i++) {
        char *pages = mmap(NULL, PAGE_BYTES + sizes[i], PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        MUST(mprotect(pages, PAGE_BYTES, PROT_NONE) == 0);
        stack_t stack = {.ss_sp = pages + PAGE_BYTES, .ss_size = sizes[i]}, before, after;
        if (sigaltstack(&stack, &before) == 0) {
            MUST(mprotect(stack.ss_sp, sizes[i], PROT_READ) == 0);
            burn(2 * TICK_US);
            MUST(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &after) == 0);
            MUST(after.ss_sp == stack.ss_sp && after.ss_size == stack.ss_size);
        }
        MUST(munmap(pages, PAGE_BYTES + sizes[i]) == 0);
        burn(TICK_US);
    }
}

static _Thread_local size_t depth_bytes;

static void descend(int number)
{
    (void)number;
    volatile char locals[depth_bytes];
    for (size_t at = depth_bytes; at >= PAGE_BYTES; at -= PAGE_BYTES)
        locals[at - 1] = 1;
    burn(TICK_US);
    MUST(locals[depth_bytes - 1] == 1);
}

static void *raise_deep_signal(void *bytes)
{
    depth_bytes = (size_t)bytes;
    unblock(SIGUSR2);
    MUST(raise(SIGUSR2) == 0);
    return NULL;
}

/* A handler that asks for a signal stack where there is none gets the thread's own, which may be
 * larger than any limit. */
void handle_on_deep_stacks(void)
{
    MUST(sigaction(SIGUSR2, &(struct sigaction){.sa_handler = descend, .sa_flags = SA_ONSTACK},
                   NULL) == 0);
    const size_t sizes[] = {2 << 20, 12 << 20};
    for (int i = 0; i < 2; i++) {
        pthread_t thread;
        pthread_attr_t attributes;
        MUST(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, sizes[i]));
        void *bytes = (void *)(sizes[i] - (1 << 20));
        MUST(pthread_create(&thread, &attributes, raise_deep_signal, bytes) == 0);
        MUST(pthread_join(thread, NULL) == 0 && pthread_attr_destroy(&attributes) == 0);
    }
}

/* The C library has every other thread follow, through the signal that the sampler shares. */
void change_user(void)
{
    MUST(setuid(getuid()) == 0);
    burn(200);
}

static void spin_and_exit(void)
{
    for (volatile int i = 0; i < 10000000; i++)
        continue;
    syscall(SYS_exit_group, 0);
}

/* The child may only exit. */
void enter_sandbox(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    pid_t child = fork();
    if (!child) {
        MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &(struct sock_fprog){4, rules});
        spin_and_exit();
    }
    await_success(child);
}

/* Linux before 5.9 lacks this call, and a service's sandbox may kill for sched_setattr. The C
 * library's prctl would stop the sampler. */
void hide_close_range(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_close_range, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sched_setattr, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    MUST(syscall(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    MUST(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &(struct sock_fprog){6, rules}) == 0);
}

/* EINVAL would mean that the child has a second thread. Other errors are the machine's policy. */
void enter_namespace(void)
{
    pid_t child = fork();
    if (!child) {
        burn(TICK_US);
        MUST(unshare(CLONE_NEWUSER) == 0 || errno != EINVAL);
        spin_and_exit();
    }
    await_success(child);
}

/* What a sampler on the wall clock would do. It shows that the sleeps notice. */
void interrupt_on_purpose(void)
{
    open_signal(SIGALRM);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 4000}, {0, 4000}}, NULL);
    sleep_and_poll();
}
