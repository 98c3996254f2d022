#include "shim/queues/definitions.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "proto/packet.h"
#include "shim/base/map.h"
#include "shim/process/modules.h"
#include "shim/queues/queue.h"

enum {
    MAX_WAITING_NAME_BYTES = 16 << 20,
    NAME_BYTES_PER_WAKE = 1 << 20,
    /* A recursive program's stacks may never repeat. This many fill a table of 8 MiB. */
    MAX_KNOWN_FRAMES = 400000,
};

/* Things are known by a 64-bit hash alone, so their text need not be kept once written. */
struct numbering {
    struct map ids;
    int64_t next_id;
};

/* Where a return address lies. */
struct place {
    int64_t module_id, offset;
    size_t kept_count; /* of a run of frames in its module, under an interpreted frame */
};

atomic_uint definitions_epoch;
static _Atomic int64_t first_string_id; /* of this trace */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct numbering strings, modules, frames;
static struct map range_name_ids;
static struct definitions pending;
static size_t waiting_name_bytes;
static struct definition_list places;
static struct map place_indexes; /* by address */

static bool append(struct definition_list *list, const void *item, size_t item_bytes)
{
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 64;
        void *items = reallocarray(list->items, capacity, item_bytes);
        if (!items)
            return false;
        list->items = items;
        list->capacity = capacity;
    }
    memcpy((char *)list->items + list->count++ * item_bytes, item, item_bytes);
    return true;
}

/* Copies `bytes` to *space, which moves past them. */
static ProtobufCBinaryData copy_to(uint8_t **space, const void *bytes, size_t size)
{
    ProtobufCBinaryData copy = {size, *space};
    if (size)
        *space = mempcpy(*space, bytes, size);
    return copy;
}

/* Takes over `message`. Returns the id that it was given. */
static int64_t add_message(struct definition_list *list, struct numbering *numbering, void *message)
{
    if (append(list, &message, sizeof message))
        return numbering->next_id++;
    free(message);
    return ABSENT;
}

static int64_t add_string(const char *text, size_t length)
{
    Gpuprof__Text *message = malloc(sizeof *message + length);
    if (!message)
        return ABSENT;
    uint8_t *space = (uint8_t *)(message + 1);
    gpuprof__text__init(message);
    SET_FIELD(message, id, strings.next_id);
    SET_FIELD(message, text, copy_to(&space, text, length));
    return add_message(&pending.strings, &strings, message);
}

int64_t define_string(const char *text)
{
    size_t length = strnlen(text, STRING_MAX_BYTES);
    uint64_t key = XXH3_64bits(text, length);
    pthread_mutex_lock(&lock);
    int64_t *known = map_insert(&strings.ids, key);
    if (known && *known == ABSENT)
        *known = add_string(text, length);
    int64_t id = known ? *known : ABSENT;
    pthread_mutex_unlock(&lock);
    return id;
}

int64_t define_string_once(_Atomic int64_t *remembered, const char *text)
{
    int64_t id = *remembered - 1;
    if (id < first_string_id)
        *remembered = (id = define_string(text)) + 1;
    return id;
}

static int64_t add_range_name(uint64_t key, const char *text, size_t length)
{
    size_t bytes = waiting_name_bytes + sizeof(Gpuprof__Text) + length;
    int64_t id = bytes <= MAX_WAITING_NAME_BYTES ? add_string(text, length) : ABSENT;
    if (id == ABSENT)
        return ABSENT;
    map_remember(&range_name_ids, key, id);
    if (bytes / NAME_BYTES_PER_WAKE > waiting_name_bytes / NAME_BYTES_PER_WAKE)
        worker_wake(&queue_reader);
    waiting_name_bytes = bytes;
    return id;
}

int64_t define_range_name(const char *text)
{
    size_t length = strnlen(text, STRING_MAX_BYTES);
    uint64_t key = XXH3_64bits(text, length);
    pthread_mutex_lock(&lock);
    const int64_t *known = map_find(&range_name_ids, key);
    int64_t id = known ? *known : add_range_name(key, text, length);
    pthread_mutex_unlock(&lock);
    return id;
}

static int64_t add_module(const struct module *module, const struct module_identity *identity)
{
    char buffer[PATH_MAX];
    const char *path = module_path(module, buffer);
    Gpuprof__Module *message = malloc(sizeof *message + strlen(path) + identity->build_id_bytes);
    if (!message)
        return ABSENT;
    uint8_t *space = (uint8_t *)(message + 1);
    gpuprof__module__init(message);
    SET_FIELD(message, id, modules.next_id);
    SET_FIELD(message, path, copy_to(&space, path, strlen(path)));
    message->build_id = copy_to(&space, identity->build_id, identity->build_id_bytes);
    message->has_build_id = identity->build_id_bytes > 0;
    return add_message(&pending.modules, &modules, message);
}

static int64_t module_id(const struct module *module, const struct module_identity *identity)
{
    uint64_t key = XXH3_64bits_withSeed(module->name, strlen(module->name), module->bias);
    int64_t *known = map_insert(&modules.ids, key);
    if (known && *known == ABSENT)
        *known = add_module(module, identity);
    return known ? *known : ABSENT;
}

/* PyTorch's autograd thread reaches a node's `apply` within this many frames. */
enum { AUTOGRAD_FRAMES = 6 };

static size_t kept_count_of(const char *path)
{
    if (strcmp(basename(path), "libtorch_cpu.so") == 0)
        return AUTOGRAD_FRAMES;
    static const char *const prefixes[] = {"libtorch", "libc10",  "libcuda",        "libcublas",
                                           "libcudnn", "libjax_", "xla_cuda_plugin"};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
        if (strncmp(basename(path), prefixes[i], strlen(prefixes[i])) == 0)
            return 1;
    }
    return STACK_MAX_DEPTH;
}

/* The module is looked up now, while the frame is live: by the next write it may be unloaded. */
static struct place find_place(uintptr_t address)
{
    int64_t *index = map_insert(&place_indexes, address);
    if (index && *index != ABSENT)
        return ((const struct place *)places.items)[*index];
    struct place place = {ABSENT, (int64_t)address, STACK_MAX_DEPTH};
    struct module module;
    static struct module_identity identity; /* under the lock; threads may have small stacks */
    if (module_identify(address, &module, &identity) &&
        (place.module_id = module_id(&module, &identity)) != ABSENT) {
        place.offset = (int64_t)(address - module.bias);
        place.kept_count = kept_count_of(module.name);
        if (index && append(&places, &place, sizeof place))
            *index = (int64_t)places.count - 1;
    }
    return place;
}

static void forget_places(void)
{
    map_destroy(&place_indexes);
    places.count = 0;
}

static void forget_stale_places(void)
{
    static unsigned long long known_unloads;
    unsigned long long unloads = modules_unloaded();
    if (unloads == known_unloads)
        return;
    known_unloads = unloads;
    forget_places();
}

/* The frame's own id is filled in here. */
static int64_t frame_id(struct frame_row frame)
{
    static int64_t first_known_id;
    if (frames.next_id - first_known_id == MAX_KNOWN_FRAMES) {
        map_destroy(&frames.ids); /* a frame that comes again gets a second id */
        first_known_id = frames.next_id;
    }
    int64_t *known = map_insert(&frames.ids, XXH3_64bits(&frame, sizeof frame));
    frame.id = frames.next_id;
    if (known && *known == ABSENT && append(&pending.frames, &frame, sizeof frame))
        *known = frames.next_id++;
    return known ? *known : ABSENT;
}

int64_t define_interpreted_frame(int64_t caller_id, const char *file, const char *function,
                                 int line)
{
    int64_t file_id = define_string(file), function_id = define_string(function);
    if (file_id == ABSENT)
        return ABSENT;
    pthread_mutex_lock(&lock);
    int64_t id =
        frame_id((struct frame_row){ABSENT, caller_id, ABSENT, ABSENT, file_id, function_id, line});
    pthread_mutex_unlock(&lock);
    return id;
}

/* Outermost first. Returns how many. */
static size_t find_places(struct place *found, void *const *addresses, size_t depth, bool are_cut)
{
    size_t count = 0, run = 0;
    while (depth--) {
        struct place place = find_place((uintptr_t)addresses[depth]);
        run = count && place.module_id == found[count - 1].module_id ? run + 1 : 1;
        if (!are_cut || run <= place.kept_count)
            found[count++] = place;
    }
    return count;
}

int64_t define_stack(int64_t caller_id, void *const *addresses, size_t depth)
{
    static struct place found[STACK_MAX_DEPTH];
    int64_t id = caller_id;
    pthread_mutex_lock(&lock);
    forget_stale_places();
    size_t count = find_places(found, addresses, depth, caller_id != ABSENT);
    size_t first = caller_id != ABSENT && count > MAX_CALLED_DEPTH ? count - MAX_CALLED_DEPTH : 0;
    for (size_t i = first; i < count; i++) {
        id = frame_id((struct frame_row){ABSENT, id, found[i].module_id, found[i].offset, ABSENT,
                                         ABSENT, ABSENT});
        if (id == ABSENT)
            break;
    }
    pthread_mutex_unlock(&lock);
    return id;
}

void definitions_take(struct definitions *taken)
{
    pthread_mutex_lock(&lock);
    *taken = pending;
    pending = (struct definitions){0};
    waiting_name_bytes = 0;
    pthread_mutex_unlock(&lock);
}

static void free_messages(struct definition_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(((void **)list->items)[i]);
    free(list->items);
}

void definitions_clear(struct definitions *taken)
{
    free_messages(&taken->strings);
    free_messages(&taken->modules);
    free(taken->frames.items);
    *taken = (struct definitions){0};
}

void definitions_restart(void)
{
    pthread_mutex_lock(&lock);
    definitions_clear(&pending);
    waiting_name_bytes = 0;
    map_destroy(&strings.ids);
    map_destroy(&range_name_ids);
    map_destroy(&modules.ids);
    map_destroy(&frames.ids);
    forget_places();
    first_string_id = strings.next_id;
    definitions_epoch++;
    pthread_mutex_unlock(&lock);
}
