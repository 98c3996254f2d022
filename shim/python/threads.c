#include "shim/python/threads.h"

#include "shim/python/interpreter.h"
#include "shim/python/memory.h"

enum { MAX_THREADS = 1024, STATE_WORDS = 24, WORD = sizeof(uintptr_t) };

/* The same from 3.10 to 3.14. */
struct gil {
    unsigned long interval_us;
    uintptr_t last_holder;
    int is_locked;
    unsigned long switch_count;
    pthread_cond_t condition;
    pthread_mutex_t mutex;
    pthread_cond_t switch_condition;
    pthread_mutex_t switch_mutex;
};

/* The start of a PyThreadState. Somewhere in it is its thread's handle and, from 3.11 on, the
 * kernel's id right after that. */
struct state {
    uintptr_t address, words[STATE_WORDS];
};

static struct state states[MAX_THREADS];
static size_t state_count;
static bool is_list_fresh;

static bool read_state(uintptr_t address, struct state *state)
{
    state->address = address;
    return view(OTHER_THREAD, address, sizeof state->words, state->words);
}

static bool belongs_to(const struct state *state, pid_t thread_id, pthread_t handle)
{
    for (size_t i = 1; i < STATE_WORDS; i++) {
        if (handle ? state->words[i] == handle
                   : state->words[i] == (uintptr_t)thread_id && state->words[i - 1] > UINT32_MAX)
            return true;
    }
    return false;
}

bool python_state_is_of(uintptr_t address, pid_t thread_id, pthread_t handle)
{
    struct state state;
    return read_state(address, &state) && belongs_to(&state, thread_id, handle);
}

void python_threads_expire(void)
{
    is_list_fresh = false;
}

static void read_list(void)
{
    if (is_list_fresh)
        return;
    is_list_fresh = true;
    uintptr_t main_interpreter = interpreter.is_finalizing() ? 0 : interpreter.main_interpreter();
    uintptr_t next = main_interpreter ? interpreter.first_thread(main_interpreter) : 0;
    for (state_count = 0; state_count < MAX_THREADS && read_state(next, &states[state_count]);)
        next = states[state_count++].words[THREAD_NEXT / WORD];
}

uintptr_t python_thread_state(pid_t thread_id, pthread_t handle, uintptr_t last_state)
{
    if (python_state_is_of(last_state, thread_id, handle))
        return last_state;
    read_list();
    /* From the oldest: a new thread's state has its parent's handle until it runs. */
    for (size_t i = state_count; i--;) {
        if (belongs_to(&states[i], thread_id, handle))
            return states[i].address;
    }
    return 0;
}

static bool is_state(uintptr_t address)
{
    read_list();
    for (size_t i = 0; i < state_count; i++) {
        if (states[i].address == address)
            return true;
    }
    return false;
}

/* Its place in the runtime changes even between patch releases, so it is recognised by its fields,
 * near the first futex that is waited for in there. */
static uintptr_t find_gil(uintptr_t futex)
{
    struct gil gil;
    for (uintptr_t start = futex - futex % WORD; start + sizeof gil > futex; start -= WORD) {
        if (view(OTHER_THREAD, start, sizeof gil, &gil) && gil.interval_us &&
            gil.interval_us <= UINT32_MAX && (unsigned)gil.is_locked <= 1 && gil.switch_count &&
            is_state(gil.last_holder))
            return start;
    }
    return 0;
}

bool python_is_gil(uintptr_t address, uintptr_t *holder)
{
    static uintptr_t start;
    if (!start && address >= interpreter.runtime_start && address < interpreter.runtime_end)
        start = find_gil(address);
    struct gil gil;
    if (!start || address - start >= sizeof gil || !view(OTHER_THREAD, start, sizeof gil, &gil))
        return false;
    *holder = gil.is_locked ? gil.last_holder : 0;
    return true;
}
