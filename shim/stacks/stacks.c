#include "shim/stacks/stacks.h"

#include <pthread.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "shim/base/clock.h"
#include "shim/base/map.h"
#include "shim/process/modules.h"
#include "shim/python/python.h"
#include "shim/queues/definitions.h"
#include "shim/queues/threads.h"
#include "shim/stacks/unwinder.h"

enum {
    /* Making a shortcut costs about as much as this many unwinds. */
    SIGHTINGS_PER_SHORTCUT = 32,
    SHORTCUTS_MAX_BYTES = 4 << 20, /* for each thread */
    MAX_CANDIDATES = 24,
    MAX_SPARE_CACHES = 16,
    NOT_SEEN = ABSENT - 1,
    OWN_FRAMES = 8,      /* at most this many lie between the unwinder and stack_capture's caller */
    MIN_SPAN_NS = 20000, /* shorter work gets no RECORDER phase */
};

struct shortcut {
    struct shortcut *older;
    struct shortcut *successor; /* the one that matched after this, last time */
    const uintptr_t *anchor;
    uint64_t native_hash;
    int64_t python_id, stack_id; /* as last seen */
    size_t word_count;
    struct stack_word words[];
};

/* Belongs to one thread at a time. Starts zeroed. */
struct stack_cache {
    struct map sightings; /* a hash of return addresses -> how often they were unwound */
    struct map ids;       /* that hash, mixed with the id of the Python frames -> the stack's id */
    struct map shortcuts; /* see find_shortcut */
    struct shortcut *newest_shortcut, *last_match;
    size_t shortcut_bytes;
    struct python_thread *python;
    unsigned epoch; /* of its ids: definitions.h */
};

static struct module hidden_modules[2];
static bool has_python;

static THREAD_LOCAL struct stack_cache *own_cache;
static pthread_key_t end_key;
static bool has_end_key;

/* Left by threads that have ended. With a thread for each request, none lives long enough to make a
 * shortcut, but the next one runs the same code and mostly gets the same stack addresses. */
static struct stack_cache *_Atomic spare_caches[MAX_SPARE_CACHES];

static void empty_cache(struct stack_cache *cache)
{
    while (cache->newest_shortcut) {
        struct shortcut *older = cache->newest_shortcut->older;
        free(cache->newest_shortcut);
        cache->newest_shortcut = older;
    }
    map_destroy(&cache->shortcuts);
    map_destroy(&cache->sightings);
    map_destroy(&cache->ids);
    python_thread_destroy(cache->python);
    *cache = (struct stack_cache){0};
}

/* A later destructor that calls the GPU takes a cache anew. */
static void hand_cache_on(void *ended)
{
    struct stack_cache *cache = ended;
    own_cache = NULL;
    python_thread_destroy(cache->python);
    cache->python = NULL;
    for (int slot = 0; slot < MAX_SPARE_CACHES; slot++) {
        struct stack_cache *empty = NULL;
        if (atomic_compare_exchange_strong(&spare_caches[slot], &empty, cache))
            return;
    }
    empty_cache(cache);
    free(cache);
}

__attribute__((noinline)) static struct stack_cache *take_cache(void)
{
    for (int slot = 0; slot < MAX_SPARE_CACHES && !own_cache; slot++)
        own_cache = atomic_exchange(&spare_caches[slot], NULL);
    if (!own_cache)
        own_cache = calloc(1, sizeof *own_cache);
    if (own_cache && has_end_key)
        pthread_setspecific(end_key, own_cache);
    return own_cache;
}

void stacks_start(const void *tracer_function)
{
    if (!has_end_key)
        has_end_key = pthread_key_create(&end_key, hand_cache_on) == 0;
    unwinder_load();
    has_python = python_start(unwinder_backtrace);
    module_at((uintptr_t)stacks_start, &hidden_modules[0]);
    module_at((uintptr_t)tracer_function, &hidden_modules[1]);
}

static bool is_hidden(const void *address)
{
    for (size_t i = 0; i < sizeof hidden_modules / sizeof *hidden_modules; i++) {
        if ((uintptr_t)address >= hidden_modules[i].segment_start &&
            (uintptr_t)address < hidden_modules[i].segment_end)
            return true;
    }
    return false;
}

/* Words are read in the order of an unwind, and only while all before them match. So if the anchor
 * is the shortcut's, each lies in a live frame. */
static const struct stack_word *first_difference(const struct shortcut *shortcut)
{
    const struct stack_word *word = shortcut->words, *end = word + shortcut->word_count;
    while (word < end && *word->slot == word->value)
        word++;
    return word < end ? word : NULL;
}

/* Shortcuts form a decision tree. The first candidate is found by the anchor, and each further one
 * by the first word in which the stack differs from the last. Without a match, *free_key is where
 * this stack's shortcut belongs, or 0 if there is no room. */
static struct shortcut *find_shortcut(const struct stack_cache *cache, const uintptr_t *anchor,
                                      uint64_t *free_key)
{
    uint64_t key = map_mix(0, (uintptr_t)anchor);
    for (int tried = 0; tried < MAX_CANDIDATES; tried++) {
        const int64_t *found = map_find(&cache->shortcuts, key);
        if (!found) {
            *free_key = key;
            return NULL;
        }
        struct shortcut *candidate = (struct shortcut *)*found;
        if (candidate->anchor != anchor)
            break;
        const struct stack_word *word = first_difference(candidate);
        if (!word)
            return candidate;
        key = map_mix(map_mix(key, (uintptr_t)word->slot), *word->slot);
    }
    *free_key = 0;
    return NULL;
}

/* Programs loop, so what followed the last stack before is tried first. */
static struct shortcut *match_shortcut(struct stack_cache *cache, const uintptr_t *anchor,
                                       uint64_t *free_key)
{
    struct shortcut *last = cache->last_match, *match = last ? last->successor : NULL;
    if (!match || match->anchor != anchor || first_difference(match)) {
        match = find_shortcut(cache, anchor, free_key);
        if (last && match)
            last->successor = match;
    }
    if (match)
        cache->last_match = match;
    return match;
}

static void add_shortcut(struct stack_cache *cache, uint64_t key, const uintptr_t *anchor,
                         void *const *addresses, size_t depth, uint64_t native_hash)
{
    /* Not on the stack: the program's threads may have small ones. */
    struct shortcut *draft = malloc(sizeof *draft + STACK_MAX_WORDS * sizeof *draft->words);
    if (!draft)
        return;
    size_t count = unwinder_deciding_words(anchor, addresses, depth, draft->words);
    size_t bytes = sizeof *draft + count * sizeof *draft->words;
    struct shortcut *shortcut = count ? realloc(draft, bytes) : NULL;
    int64_t *entry = shortcut ? map_insert(&cache->shortcuts, key) : NULL;
    /* Failures use up the allowance too, so that they end. */
    cache->shortcut_bytes += entry ? bytes : STACK_MAX_WORDS * sizeof(struct stack_word);
    if (!entry) {
        free(shortcut ? shortcut : draft);
        return;
    }
    shortcut->older = cache->newest_shortcut;
    shortcut->successor = NULL;
    shortcut->anchor = anchor;
    shortcut->native_hash = native_hash;
    shortcut->python_id = NOT_SEEN;
    shortcut->word_count = count;
    cache->newest_shortcut = shortcut;
    *entry = (int64_t)shortcut;
}

static int64_t define_visible_stack(int64_t python_id, void *const *addresses, size_t depth)
{
    while (depth > 1 && is_hidden(*addresses))
        addresses++, depth--;
    while (python_id != ABSENT && depth > 1 && python_is_interpreter(addresses[depth - 1]))
        depth--;
    return define_stack(python_id, addresses, depth);
}

static uint64_t stack_key(uint64_t native_hash, int64_t python_id)
{
    return map_mix(native_hash, (uint64_t)python_id);
}

static int64_t identify(struct stack_cache *cache, uint64_t free_key, const uintptr_t *anchor,
                        int64_t python_id, void *const *addresses, size_t depth)
{
    uint64_t native_hash = XXH3_64bits(addresses, depth * sizeof(void *));
    const int64_t *known = map_find(&cache->ids, stack_key(native_hash, python_id));
    int64_t id = known ? *known : define_visible_stack(python_id, addresses, depth);
    if (!known && id != ABSENT)
        map_remember(&cache->ids, stack_key(native_hash, python_id), id);
    if (!free_key || cache->shortcut_bytes >= SHORTCUTS_MAX_BYTES)
        return id;
    const int64_t *before = map_find(&cache->sightings, native_hash);
    int64_t sightings = before ? *before + 1 : 1;
    map_remember(&cache->sightings, native_hash, sightings);
    if (sightings % SIGHTINGS_PER_SHORTCUT == 0)
        add_shortcut(cache, free_key, anchor, addresses, depth, native_hash);
    return id;
}

__attribute__((noinline)) static int64_t unwind(struct stack_cache *cache, uint64_t free_key,
                                                const uintptr_t *anchor, int64_t python_id)
{
    int64_t start_ns = now_ns();
    void *addresses[OWN_FRAMES + STACK_MAX_DEPTH];
    bool holds_forks = modules_hold_forks();
    size_t end = unwinder_backtrace(addresses, OWN_FRAMES + STACK_MAX_DEPTH), first = 0;
    while (first < end && (uintptr_t)addresses[first] != anchor[1])
        first++;
    size_t depth = end - first < STACK_MAX_DEPTH ? end - first : STACK_MAX_DEPTH;
    if (has_python)
        depth = python_native_depth(addresses + first, depth);
    int64_t id =
        depth ? identify(cache, free_key, anchor, python_id, addresses + first, depth) : python_id;
    modules_release_forks(holds_forks);
    if (id == ABSENT)
        losses.stacks++;
    int64_t end_ns = now_ns();
    if (end_ns - start_ns >= MIN_SPAN_NS)
        record_span(PHASE_RECORDER, start_ns, end_ns);
    return id;
}

/* One native stack serves many lines of Python. False if it has not been seen with this one. */
static bool aim_shortcut(const struct stack_cache *cache, struct shortcut *shortcut,
                         int64_t python_id)
{
    if (shortcut->python_id == python_id)
        return true;
    const int64_t *known = map_find(&cache->ids, stack_key(shortcut->native_hash, python_id));
    if (known) {
        shortcut->python_id = python_id;
        shortcut->stack_id = *known;
    }
    return known != NULL;
}

__attribute__((noinline)) int64_t stack_capture(void)
{
    struct stack_cache *cache = own_cache ? own_cache : take_cache();
    if (!cache) {
        losses.stacks++;
        return ABSENT;
    }
    unsigned epoch = definitions_epoch;
    if (cache->epoch != epoch) {
        empty_cache(cache);
        cache->epoch = epoch;
    }
    /* Asking for it gives this function a frame: the caller's rbp, then the return address. */
    const uintptr_t *anchor = __builtin_frame_address(0);
    int64_t python_id = has_python ? python_stack(&cache->python) : ABSENT;
    uint64_t free_key = 0;
    struct shortcut *shortcut = match_shortcut(cache, anchor, &free_key);
    int64_t id = shortcut && aim_shortcut(cache, shortcut, python_id)
                     ? shortcut->stack_id
                     : unwind(cache, free_key, anchor, python_id);
    __asm__ volatile("" : "+r"(id)); /* a tail call would give up the frame */
    return id;
}
