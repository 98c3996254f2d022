#include "shim/cuda/hooks.h"

#include <pthread.h>

#include "shim/base/thread_local.h"
#include "shim/cuda/libraries.h"

/* A thread is inside a call a few instructions before its callback says so. After this many calls
 * in a row from one thread, no other is likely to be at that very point. */
enum { STREAK_CALLS = 32 };

/* CUPTI leaves it to the subscriber to change one callback at a time. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void hook_turn_on(struct hook *hook)
{
    pthread_mutex_lock(&lock);
    /* This fails only for a function that has been retired. */
    if (!atomic_exchange(&hook->is_on, true))
        cuda.cuptiEnableCallback(true, hook->subscriber, hook->domain, hook->id);
    hook->streak = 0;
    pthread_mutex_unlock(&lock);
}

/* A thread that enters meanwhile is either counted here, or sees is_on false and turns it on. */
static void turn_off_unless_entered(struct hook *hook, const atomic_bool *is_wanted)
{
    if (pthread_mutex_trylock(&lock) != 0)
        return;
    bool was_on = atomic_exchange(&hook->is_on, false);
    if (hook->calls_inside || *is_wanted)
        hook->is_on = was_on;
    else
        cuda.cuptiEnableCallback(false, hook->subscriber, hook->domain, hook->id);
    pthread_mutex_unlock(&lock);
}

static void enter(struct hook *hook, bool is_wanted)
{
    static THREAD_LOCAL char self;
    hook->calls_inside++;
    if (!hook->is_on)
        hook_turn_on(hook);
    if (!is_wanted)
        hook->streak = atomic_exchange(&hook->last_thread, &self) == &self ? hook->streak + 1 : 0;
}

void hook_follow(struct hook *hook, const CUpti_CallbackData *data, const atomic_bool *is_wanted)
{
    /* A call that began before its hook was on may report only its end, and was not counted. */
    uint64_t mark = (uintptr_t)hook;
    if (data->callbackSite == CUPTI_API_ENTER) {
        *data->correlationData = mark;
        enter(hook, *is_wanted);
    } else if (*data->correlationData == mark) {
        *data->correlationData = 0;
        if (--hook->calls_inside == 0 && hook->streak >= STREAK_CALLS)
            turn_off_unless_entered(hook, is_wanted);
    }
}
