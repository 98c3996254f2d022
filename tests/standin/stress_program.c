/* `stress_program MS SEED cpu|gpu|old PART...` repeats each part for that long, each on a thread of
 * its own, with all signals blocked that the part does not open. It prints the rounds of each.
 * "old" uses the GPU as on an old kernel. With no arguments it only computes a little. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>

#include "tests/gpu/kernels.h"
#include "tests/standin/stress.h"

static const struct part {
    const char *name;
    void (*run)(void);
} parts[] = {
    {"sleep", sleep_and_poll},
    {"bytes", move_bytes},
    {"ring", use_ring},
    {"dlopen", load_and_throw},
    {"malloc", allocate},
    {"fork", fork_and_exec},
    {"spawn", spawn},
    {"threads", churn_threads},
    {"coroutines", switch_stacks},
    {"profile", profile_itself},
    {"catch", catch_everything},
    {"reset", reset_handlers},
    {"sigwait", await_any_signal},
    {"sigaltstack", use_signal_stacks},
    {"deep", handle_on_deep_stacks},
    {"setuid", change_user},
    {"alarm", end_read_by_alarm},
    {"stop", stop_and_continue},
    {"resume", tick_before_resuming},
    {"seccomp", enter_sandbox},
    {"unshare", enter_namespace},
    {"interrupt", interrupt_on_purpose},
};
enum { PART_COUNT = sizeof parts / sizeof *parts };

static atomic_bool is_over;

static long cpu_us(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

void burn(long us)
{
    for (long end_us = cpu_us() + us; cpu_us() < end_us;) {
        errno = ENOTTY;
        volatile double sum = 0;
        for (int i = 0; i < 2000; i++)
            sum += 0.5;
        MUST(sum == 1000 && *(volatile int *)&errno == ENOTTY);
    }
}

void await_success(pid_t child)
{
    int status;
    MUST(child > 0 && waitpid(child, &status, 0) == child);
    MUST(!WIFSIGNALED(status));
    MUST(status == 0);
}

struct runner {
    const struct part *part;
    unsigned seed;
    long rounds;
    pthread_t thread;
};

/* Work of random length keeps the rounds from falling into step with each other or the ticks. */
static void *repeat(void *argument)
{
    struct runner *runner = argument;
    do {
        burn(rand_r(&runner->seed) % 200);
        runner->part->run();
        runner->rounds++;
    } while (!is_over);
    return NULL;
}

static void start_runner(struct runner *runner, const char *name, unsigned seed)
{
    *runner = (struct runner){.part = parts, .seed = seed};
    while (strcmp(runner->part->name, name) != 0)
        MUST(++runner->part < parts + PART_COUNT);
    MUST(pthread_create(&runner->thread, NULL, repeat, runner) == 0);
}

/* Not a sleep, which setuid interrupts with or without the recorder. */
static void let_run(pthread_t thread, long ms)
{
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    long ns = end.tv_nsec + ms * 1000000;
    end = (struct timespec){end.tv_sec + ns / 1000000000, ns % 1000000000};
    MUST(pthread_timedjoin_np(thread, NULL, &end) == ETIMEDOUT);
    is_over = true;
}

int main(int argc, char **argv)
{
    enum { FIRST_PART = 4 };
    if (argc <= FIRST_PART) {
        burn(TICK_US);
        return 0;
    }
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    if (strcmp(argv[3], "old") == 0)
        hide_close_range();
    if (strcmp(argv[3], "cpu") != 0)
        launch_increment(NULL, 1, NULL);
    struct runner runners[argc];
    for (int word = FIRST_PART; word < argc; word++)
        start_runner(&runners[word], argv[word], (unsigned)(strtol(argv[2], NULL, 10) + word));
    let_run(runners[FIRST_PART].thread, strtol(argv[1], NULL, 10));
    for (int word = FIRST_PART; word < argc; word++) {
        MUST(pthread_join(runners[word].thread, NULL) == 0);
        printf("%s %ld\n", argv[word], runners[word].rounds);
    }
}
