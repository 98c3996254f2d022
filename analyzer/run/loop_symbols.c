#include "analyzer/run/loop_symbols.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "analyzer/run/names.h"
#include "analyzer/run/stack.h"

/* An operation with less and less of its stack. */
enum reach { REACH_WHOLE, REACH_USERS_LINE, REACH_LIBRARY, REACH_COUNT };

struct draft {
    struct symbol symbol;
    uint64_t keys[REACH_COUNT];
    uint32_t joined; /* the draft that took it in, or itself */
};

typedef ARRAY(struct draft) draft_list;

/* What a function's name tells. An optimiser may call back for a *pass*, as under Lightning. */
enum { IN_OPTIMISER = 1, IN_MODEL = 2, IN_PASS = 4, IN_TUNER = 8 };

/* The kernels of all origins with one stack and function. */
struct launched {
    int64_t kinds;
    bool has_optimiser;
};

struct reader {
    const struct run *run;
    struct interner names, ranges, callers;
    ARRAY(struct launched) launched; /* by caller */
    ARRAY(uint8_t) meanings;
};

static uint8_t meaning_of_name(const char *function, const char *file)
{
    static const char *const optimiser_files[] = {"*/optim/*", "optim/*", NULL};
    static const char *const optimisers[] = {
        "*multi_tensor_apply*", "*Adam*", "adam*", "*[!Hh]adam*", "*sgd*", "*SGD*", NULL};
    static const char *const passes[] = {"*closure", "*backward", NULL};
    /* Triton's and Inductor's functions, and XLA's kernels. */
    static const char *const tuners[] = {"_bench",
                                         "*Autotuner._bench",
                                         "*benchmark_all_configs",
                                         "*benchmark_choices",
                                         "*stream_executor::gpu::*",
                                         NULL};
    /* The last is how PyTorch's profiler writes it. */
    static const char *const models[] = {"_call_impl", "nn.Module: *", "*._call_impl", NULL};
    bool optimises = file ? matches_any(file, optimiser_files) : matches_any(function, optimisers);
    return optimises                       ? IN_OPTIMISER
           : matches_any(function, models) ? IN_MODEL | IN_PASS
           : matches_any(function, tuners) ? IN_TUNER
           : matches_any(function, passes) ? IN_PASS
                                           : 0;
}

static uint8_t meaning_of(struct reader *reader, const char *function, const char *file)
{
    if (!function)
        return 0;
    const char *key[] = {function, file};
    uint32_t index = intern(&reader->names, (const void *)key, sizeof key);
    if (index >= reader->meanings.count)
        APPEND(reader->meanings) = meaning_of_name(function, file);
    return reader->meanings.items[index];
}

/* By its line if it has one, since an unrolled loop has several addresses for a line. */
static uint64_t with_level(uint64_t hash, const struct stack_walk *walk)
{
    const struct position *position = &walk->position;
    int64_t key[] = {(intptr_t)position->file, (intptr_t)position->function,
                     position->file || !walk->module ? position->line : walk->frame->offset};
    return XXH3_64bits_withSeed(key, sizeof key, hash);
}

static uint64_t operation_key(const struct origin *origin, const struct recurrence *recurrence)
{
    /* Which of a graph's kernels starts last, and so gives the origin, may vary. */
    int64_t key[] = {recurrence->graph_size ? 0 : (intptr_t)origin->kernel,
                     recurrence->graph_size ? OP_GRAPH_LAUNCH : origin->operation,
                     recurrence->graph_size ? recurrence->graph_size : origin->direction,
                     recurrence->device};
    return XXH3_64bits(key, sizeof key);
}

static bool has_python(const struct run *run, const struct origin *origin)
{
    for (uint32_t at = origin->frame; at != NONE; at = run->frames.items[at].caller) {
        if (run->frames.items[at].module == NONE && run->frames.items[at].position_count)
            return true;
    }
    return false;
}

/* In another profiler's file one may stand in for a frame. */
static bool is_range(const struct reader *reader, const struct stack_walk *walk)
{
    const char *const *name = &walk->position.function;
    return !walk->module && !walk->position.file &&
           interner_find(&reader->ranges, (const void *)name, sizeof *name) != NONE;
}

static void give_trait(struct symbol *symbol, enum trait trait, bool has_it)
{
    symbol->traits |= (unsigned)has_it << trait;
}

/* Beside Python's frames, native ones say nothing more, and they change as the interpreter
 * specialises its code. */
static void read_stack(struct reader *reader, const struct origin *origin, struct draft *draft)
{
    struct symbol *symbol = &draft->symbol;
    bool is_python = has_python(reader->run, origin);
    enum reach reach = REACH_LIBRARY;
    uint8_t within = 0;
    for (struct stack_walk walk = stack_walk(reader->run, origin); stack_next(&walk);) {
        if ((is_python && walk.module && !walk.is_users) || is_range(reader, &walk))
            continue;
        uint8_t meaning =
            walk.module ? 0 : meaning_of(reader, walk.position.function, walk.position.file);
        within |= within & IN_PASS ? 0 : meaning;
        symbol->is_in_model |= meaning & IN_MODEL;
        if (meaning & IN_MODEL)
            symbol->enclosure = 1;
        else if (walk.is_users || is_python || symbol->is_in_model)
            symbol->enclosure = with_level(symbol->enclosure, &walk);
        reach -= reach == REACH_USERS_LINE || (reach == REACH_LIBRARY && walk.is_users);
        for (enum reach shorter = REACH_WHOLE; shorter <= reach; shorter++)
            draft->keys[shorter] = with_level(draft->keys[shorter], &walk);
    }
    symbol->is_python = is_python;
    symbol->is_tuning = (within | meaning_of(reader, origin->kernel, NULL)) & IN_TUNER;
    symbol->has_users_line = reach != REACH_LIBRARY;
    give_trait(symbol, TRAIT_OPTIMISER, within & IN_OPTIMISER);
    give_trait(symbol, TRAIT_MODEL_KERNEL, symbol->is_in_model && has_trait(symbol, TRAIT_KERNEL));
    if (!symbol->is_in_model && !symbol->has_users_line)
        symbol->enclosure = 0;
}

static struct launched *launched_with(struct reader *reader, const struct origin *origin)
{
    intptr_t key[] = {origin->frame, (intptr_t)origin->api};
    uint32_t index = intern(&reader->callers, key, sizeof key);
    EXTEND(reader->launched, (size_t)index + 1);
    return &reader->launched.items[index];
}

/* What a graph holds shows in the origins of its kernels, which share its call's stack. */
static void survey_launches(struct reader *reader)
{
    FOR_EACH (origin, reader->run->origins) {
        if (!origin->kernel)
            continue;
        struct launched *launched = launched_with(reader, origin);
        launched->kinds++;
        launched->has_optimiser |= meaning_of(reader, origin->kernel, NULL) & IN_OPTIMISER;
    }
}

static struct draft draft_of(struct reader *reader, uint32_t index)
{
    const struct origin *origin = &reader->run->origins.items[index];
    const struct recurrence *recurrence = &reader->run->census.tape.origins.items[index];
    bool is_kernel = origin->operation == OP_LAUNCH || origin->operation == OP_GRAPH_LAUNCH ||
                     recurrence->graph_size;
    enum trait trait = is_kernel                                 ? TRAIT_KERNEL
                       : origin->direction == DIRECTION_UPLOAD   ? TRAIT_UPLOAD
                       : origin->direction == DIRECTION_DOWNLOAD ? TRAIT_DOWNLOAD
                       : is_wait(origin->operation)              ? TRAIT_WAIT
                                                                 : TRAIT_COUNT;
    uint64_t key = operation_key(origin, recurrence);
    struct draft draft = {{*recurrence, .origin = index, .traits = 1U << trait, .enclosure = 1},
                          .keys = {key, key, key}};
    struct launched launched = {is_kernel, meaning_of(reader, origin->kernel, NULL) & IN_OPTIMISER};
    if (recurrence->graph_size)
        launched = *launched_with(reader, origin);
    draft.symbol.kinds = min_i64(launched.kinds, max_i64(recurrence->graph_size, 1));
    give_trait(&draft.symbol, TRAIT_OPTIMISER, launched.has_optimiser);
    give_trait(&draft.symbol, TRAIT_GRAPH, recurrence->graph_size);
    read_stack(reader, origin, &draft);
    /* Its size tells a graph, and JAX gets to its first launch by another way. */
    if (recurrence->graph_size)
        draft.keys[REACH_LIBRARY] = key;
    if (draft.symbol.is_tuning)
        draft.symbol.kinds = draft.symbol.traits = 0;
    return draft;
}

static void join(const struct run *run, struct symbol *symbol, const struct symbol *other)
{
    const struct recurrence *origins = run->census.tape.origins.items;
    if (origins[other->origin].beats > origins[symbol->origin].beats) {
        symbol->origin = other->origin;
        symbol->enclosure = other->enclosure;
    }
    symbol->all.beats += other->all.beats;
    symbol->all.busy_ns += other->all.busy_ns;
    symbol->all.first_ns = min_i64(symbol->all.first_ns, other->all.first_ns);
    symbol->all.last_ns = max_i64(symbol->all.last_ns, other->all.last_ns);
    symbol->all.first_call = min_i64(symbol->all.first_call, other->all.first_call);
    symbol->all.last_call = max_i64(symbol->all.last_call, other->all.last_call);
    symbol->recurs |= other->recurs;
    symbol->all.stream_changes += other->all.stream_changes;
    symbol->all.meetings += other->all.meetings;
}

struct entry {
    uint64_t key;
    int64_t first_call;
    uint32_t draft;
};

static int by_key_and_call(const void *left_entry, const void *right_entry)
{
    const struct entry *left = left_entry, *right = right_entry;
    int order = COMPARE(left->key, right->key);
    return order ? order : COMPARE(left->first_call, right->first_call);
}

/* Joins drafts with the same key. Where that is less than the whole stack, one must be over before
 * the other begins: two callers within one turn stay apart. Several are paired in their order. */
static void join_drafts(const struct run *run, draft_list *drafts, enum reach reach)
{
    ARRAY(struct entry) entries = {0};
    for (uint32_t i = 0; i < drafts->count; i++) {
        struct draft *draft = &drafts->items[i];
        draft->symbol.recurs = draft->symbol.all.beats > 1;
        if (draft->joined == i &&
            (reach != REACH_LIBRARY || has_trait(&draft->symbol, TRAIT_KERNEL)))
            APPEND(entries) = (struct entry){draft->keys[reach], draft->symbol.all.first_call, i};
    }
    SORT(entries, by_key_and_call);
    /* The entries from `oldest` on are a queue of those that may be continued. */
    for (size_t i = 1, oldest = 0; i < entries.count; i++) {
        struct entry *entry = &entries.items[i];
        oldest = entry->key == entry[-1].key ? oldest : i;
        uint32_t earlier = entries.items[oldest].draft;
        struct symbol *symbol = &drafts->items[earlier].symbol;
        if (oldest == i || (reach != REACH_WHOLE && symbol->all.last_call > entry->first_call))
            continue;
        join(run, symbol, &drafts->items[entry->draft].symbol);
        drafts->items[entry->draft].joined = earlier;
        entry->draft = earlier;
        oldest++;
    }
    free(entries.items);
}

static void index_places(struct alphabet *alphabet, const struct tape *tape)
{
    alphabet->text = allocate(tape->beats.count, sizeof *alphabet->text);
    alphabet->places = allocate(tape->beats.count, sizeof *alphabet->places);
    uint32_t *first = allocate(alphabet->symbols.count + 2, sizeof *first);
    for (size_t i = 0; i < tape->beats.count; i++) {
        alphabet->text[i] = alphabet->of_origin[tape->beats.items[i].origin];
        first[alphabet->text[i] + 2]++;
    }
    for (size_t i = 2; i < alphabet->symbols.count + 2; i++)
        first[i] += first[i - 1];
    for (uint32_t i = 0; i < tape->beats.count; i++)
        alphabet->places[first[alphabet->text[i] + 1]++] = i;
    for (size_t i = 0; i < alphabet->symbols.count; i++) {
        struct symbol *symbol = &alphabet->symbols.items[i];
        symbol->places = (struct places){&alphabet->places[first[i]], first[i + 1] - first[i], 1};
        for (size_t next = 1; next < symbol->places.count && !symbol->has_threads; next++)
            symbol->has_threads = tape->beats.items[place_at(symbol->places, next)].thread !=
                                  tape->beats.items[place_at(symbol->places, 0)].thread;
    }
    free(first);
}

struct alphabet alphabet_of(const struct run *run)
{
    const struct tape *tape = &run->census.tape;
    struct reader reader = {.run = run};
    FOR_EACH (range, run->ranges)
        intern(&reader.ranges, (const void *)&range->name, sizeof range->name);
    survey_launches(&reader);
    draft_list drafts = {0};
    for (uint32_t i = 0; i < tape->origins.count; i++) {
        bool beats = tape->origins.items[i].beats;
        APPEND(drafts) = beats ? draft_of(&reader, i) : (struct draft){0};
        LAST(drafts).joined = beats ? i : NONE;
    }
    for (enum reach reach = REACH_WHOLE; reach < REACH_COUNT; reach++)
        join_drafts(run, &drafts, reach);
    struct alphabet alphabet = {.of_origin = allocate(run->origins.count, sizeof(uint32_t))};
    memset(alphabet.of_origin, 0xff, run->origins.count * sizeof(uint32_t));
    for (uint32_t i = 0; i < drafts.count; i++) {
        uint32_t root = drafts.items[i].joined;
        if (root == NONE)
            continue;
        while (drafts.items[root].joined != root)
            root = drafts.items[root].joined;
        if (alphabet.of_origin[root] == NONE) {
            alphabet.of_origin[root] = (uint32_t)alphabet.symbols.count;
            APPEND(alphabet.symbols) = drafts.items[root].symbol;
        }
        alphabet.of_origin[i] = alphabet.of_origin[root];
    }
    index_places(&alphabet, tape);
    interner_destroy(&reader.names);
    interner_destroy(&reader.ranges);
    interner_destroy(&reader.callers);
    free(reader.launched.items);
    free(reader.meanings.items);
    free(drafts.items);
    return alphabet;
}

void alphabet_destroy(struct alphabet *alphabet)
{
    free(alphabet->symbols.items);
    free(alphabet->of_origin);
    free(alphabet->text);
    free(alphabet->places);
}
