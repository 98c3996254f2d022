/* Stands in for a framework with a thread of its own: for PyTorch's autograd engine by its name and
 * its one C++ symbol, and for JAX when it is copied into a folder named jaxlib. */
#include <pthread.h>
#include <semaphore.h>

void launch_spin(int milliseconds, void *stream);

enum { NO_PASS = -1 };

static pthread_mutex_t one_caller = PTHREAD_MUTEX_INITIALIZER;
static sem_t requested, done;
static struct {
    int pass, launches;
    void (*hook)(void);
} request;
static _Thread_local int current_pass = NO_PASS;

/* Deeper than all the native frames that a stack keeps. */
__attribute__((noinline)) static void dispatch(int depth) // NOLINT(misc-no-recursion)
{
    volatile int stays_on_stack = depth;
    if (depth)
        dispatch(depth - 1);
    else
        launch_spin(0, NULL);
    (void)stays_on_stack;
}

static void *work(void *unused)
{
    while (sem_wait(&requested) == 0) {
        current_pass = request.pass;
        if (request.hook)
            request.hook();
        for (int i = 0; i < request.launches; i++)
            dispatch(60);
        current_pass = NO_PASS;
        sem_post(&done);
    }
    return unused;
}

#pragma GCC visibility push(default)
int graph_task_id(void) __asm__("_ZN5torch8autograd25get_current_graph_task_idEv");
void run_on_worker(int launches, void (*hook)(void), int is_backward_pass);

int graph_task_id(void)
{
    return current_pass;
}

/* The worker calls `hook`, which may be NULL, and then launches. The caller waits. */
void run_on_worker(int launches, void (*hook)(void), int is_backward_pass)
{
    static int passes;
    pthread_mutex_lock(&one_caller);
    if (!passes++) {
        pthread_t worker;
        sem_init(&requested, 0, 0);
        sem_init(&done, 0, 0);
        pthread_create(&worker, NULL, work, NULL);
    }
    request.pass = is_backward_pass ? passes : NO_PASS;
    request.launches = launches;
    request.hook = hook;
    sem_post(&requested);
    sem_wait(&done);
    pthread_mutex_unlock(&one_caller);
}
