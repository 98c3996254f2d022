#include "shim/python/helpers.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#include "proto/rows.h"
#include "shim/base/clock.h"
#include "shim/process/modules.h"
#include "shim/python/interpreter.h"
#include "shim/queues/definitions.h"

/* torch::autograd::get_current_graph_task_id(), which only reads a thread-local variable. */
#define BACKWARD_PASS_SYMBOL "_ZN5torch8autograd25get_current_graph_task_idEv"

/* Another thread's lists may be read while they change, and then need not end. */
enum { MAX_THREADS = 1024, MAX_FRAMES = 1024 };
enum { NO_PASS = -1, SEARCHES_PER_PASS = 4, MAX_NOTES = 32 };
/* More than a launch takes, and less than waking Python and being handed new work. */
enum { BURST_GAP_NS = 30000 };

static void start_autograd(struct helper *helper, const char *library_name)
{
    void *library = dlopen(library_name, RTLD_LAZY | RTLD_NOLOAD);
    if (library && (helper->backward_pass = dlsym(library, BACKWARD_PASS_SYMBOL)))
        helper->waiting_folder = "/torch/autograd/";
    dlerror(); /* not the program's error */
}

/* True once the frame has shown who started the thread. */
static bool recognise_starter(struct helper *helper, uintptr_t address)
{
    struct module module;
    if (address >= interpreter.text_start && address < interpreter.text_end)
        return true;
    if (!module_at(address, &module))
        return false;
    if (strstr(module.name, "/libtorch")) {
        start_autograd(helper, module.name);
        return true;
    }
    if (strstr(module.name, "/jaxlib/") || strstr(module.name, "/jax_plugins/"))
        helper->waiting_folder = "/jax/_src/";
    return helper->waiting_folder != NULL;
}

void helper_start(struct helper *helper, size_t (*backtrace)(void **, size_t))
{
    *helper = (struct helper){.last_pass = NO_PASS, .last_id = ABSENT};
    void **addresses = malloc(MAX_FRAMES * sizeof *addresses);
    bool holds_forks = modules_hold_forks();
    size_t depth = addresses ? backtrace(addresses, MAX_FRAMES) : 0;
    while (depth && depth < MAX_FRAMES && !recognise_starter(helper, (uintptr_t)addresses[--depth]))
        continue;
    modules_release_forks(holds_forks);
    free(addresses);
}

static bool is_in_folder(union python_place place, const char *folder)
{
    return strstr(snapshot_name(place.file), folder);
}

/* A stack that also begins in the framework is that of another helper, which the framework has
 * called back into Python. */
static bool is_waiting(const struct python_snapshot *stack, const char *folder)
{
    return stack->count && is_in_folder(stack->places[0], folder) &&
           !is_in_folder(stack->places[stack->count - 1], folder);
}

static int64_t find_waiting_stack(struct helper *helper)
{
    if (!helper->room && !(helper->room = calloc(1, sizeof *helper->room)))
        return ABSENT;
    uintptr_t main_interpreter = interpreter.main_interpreter(), self = interpreter.this_thread();
    uintptr_t thread = main_interpreter ? interpreter.first_thread(main_interpreter) : 0;
    int64_t found = ABSENT;
    for (int i = 0; thread && i < MAX_THREADS; i++) {
        struct python_snapshot stack;
        snapshot_take(&stack, thread == self ? 0 : thread, helper->room);
        if (is_waiting(&stack, helper->waiting_folder)) {
            int64_t id = snapshot_define(&stack, ABSENT, &helper->ids);
            if (found != ABSENT && id != found)
                return ABSENT;
            found = id;
        }
        thread = follow(OTHER_THREAD, thread, THREAD_NEXT);
    }
    return found;
}

void helper_stop(struct helper *helper)
{
    map_destroy(&helper->ids);
    free(helper->room);
}

/* PyTorch has a thread for each GPU. */
static struct note {
    _Atomic pid_t thread_id;
    atomic_uint epoch;
    _Atomic int64_t stack_id;
} notes[MAX_NOTES];

static void note_stack(int64_t stack_id)
{
    pid_t self = gettid();
    for (struct note *note = notes; note < notes + MAX_NOTES; note++) {
        pid_t none = 0;
        if (note->thread_id == self ||
            atomic_compare_exchange_strong(&note->thread_id, &none, self)) {
            note->stack_id = stack_id;
            note->epoch = definitions_epoch + 1;
            return;
        }
    }
}

int64_t helper_last_stack(pid_t thread_id)
{
    for (const struct note *note = notes; note < notes + MAX_NOTES && note->thread_id; note++) {
        if (note->thread_id == thread_id && note->epoch == definitions_epoch + 1)
            return note->stack_id;
    }
    return ABSENT;
}

static int64_t stack_for_pass(struct helper *helper)
{
    int pass = helper->backward_pass();
    if (pass == NO_PASS)
        return ABSENT;
    if (pass != helper->last_pass) {
        helper->last_pass = pass;
        helper->last_id = ABSENT;
        /* A thread that ends during the search hides those after it in the list. */
        for (int i = 0; i < SEARCHES_PER_PASS && helper->last_id == ABSENT; i++)
            helper->last_id = find_waiting_stack(helper);
        note_stack(helper->last_id);
    }
    return helper->last_id;
}

static int64_t stack_for_burst(struct helper *helper)
{
    if (now_ns() - helper->last_call_ns > BURST_GAP_NS)
        helper->last_id = find_waiting_stack(helper);
    helper->last_call_ns = now_ns();
    return helper->last_id;
}

/* A search takes several system calls for each thread, so its answer serves a whole backward pass
 * or, where the framework does not number its work, a whole burst of calls. */
int64_t helper_waiting_stack(struct helper *helper)
{
    return helper->backward_pass ? stack_for_pass(helper) : stack_for_burst(helper);
}
