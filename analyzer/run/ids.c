#include "analyzer/run/ids.h"

enum { MOST_DEVICES = 1024, MOST_DEFINITIONS = 1000000000 };

const char unpacks_too_far[] =
    "it unpacks to more than a recording of its size can hold. The limits are 30 million records, "
    "and 100 more for each byte of the file; and 200,000 distinct names, stacks and shapes, and "
    "one more for each byte";

static void check_limits(struct ids *ids)
{
    size_t count = 0;
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        count += ids->known[kind].entries.count;
    if (ids->most_definitions && count > ids->most_definitions)
        ids->passed_limit = unpacks_too_far;
    if (count > MOST_DEFINITIONS)
        ids->passed_limit = "it has more than the limit of 1,000,000,000 distinct names, stacks, "
                            "shapes, threads, streams and events";
    if (ids->known[ID_DEVICE].entries.count > MOST_DEVICES)
        ids->passed_limit = "it has more than the limit of 1,024 devices";
}

uint32_t ids_number(struct ids *ids, enum id_kind kind, const void *key, size_t size, bool may_add)
{
    uint32_t number = interner_find(&ids->known[kind], key, size);
    if (number != NONE || !may_add)
        return number;
    number = intern(&ids->known[kind], key, size);
    check_limits(ids);
    return number;
}

uint32_t ids_place(struct ids *ids, enum id_kind kind, int64_t id, bool may_add)
{
    uint32_t number = ids_number(ids, kind, &id, sizeof id, may_add);
    struct run *run = ids->run;
    if (kind == ID_THREAD && number == run->thread_count)
        run->thread_count++;
    else if (kind == ID_EVENT && number == run->event_count)
        run->event_count++;
    else if (kind == ID_STREAM && number == run->streams.count)
        APPEND(run->streams) = (struct stream){0};
    else if (kind == ID_DEVICE && number == run->devices.count)
        APPEND(run->devices) = (struct device){
            .id = id, .numa_node = ABSENT, .process_numa_node = ABSENT, .least_free_bytes = ABSENT};
    return number;
}

/* Unless some were lost, strings lie at their ids. */
struct string *ids_string(struct ids *ids, int64_t id)
{
    bool in_place = (uint64_t)id < ids->strings.count && ids->strings.items[id].id == id;
    uint32_t index = in_place ? (uint32_t)id : ids_place(ids, ID_STRING, id, false);
    return index == NONE ? NULL : &ids->strings.items[index];
}

const char *ids_text(struct ids *ids, int64_t id)
{
    const struct string *string = ids_string(ids, id);
    return string ? string->text : NULL;
}

void ids_destroy(struct ids *ids)
{
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        interner_destroy(&ids->known[kind]);
    free(ids->strings.items);
    *ids = (struct ids){0};
}
