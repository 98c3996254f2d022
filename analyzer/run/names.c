#include "analyzer/run/names.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

const char *demangled(struct run *run, const char *name)
{
    int status = 0;
    AUTO_FREE char *text =
        starts_with(name, "_Z") ? __cxa_demangle(name, NULL, NULL, &status) : NULL;
    return run_text(run, text ? text : name, strlen(text ? text : name));
}

/* How much of `at` is the name of an operator, whose brackets pair with nothing. */
static size_t operator_length(const char *name, const char *at)
{
    if (!starts_with(at, "operator") || (at > name && !strchr(": ", at[-1])))
        return 0;
    const char *sign = at + strlen("operator");
    size_t length = starts_with(sign, "()") ? 2 : *sign == ' ' ? 1 : strspn(sign, "<>=-");
    return strlen("operator") + length + (starts_with(sign + length, " <") ? 1 : 0);
}

/* Copies `name` up to its parameters, with template arguments from `depth_limit` on as "<...>".
 * False if it did not fit. */
static bool copy_to_depth(const char *name, int depth_limit, struct short_name *result)
{
    static const char anonymous[] = "(anonymous namespace)::";
    size_t length = 0, room = sizeof result->text - sizeof "<...";
    int depth = 0;
    for (const char *at = name, *verbatim_end = name; *at && length < room; at++) {
        if (depth == 0 && at >= verbatim_end)
            verbatim_end = at + operator_length(name, at);
        if (at < verbatim_end) {
            result->text[length++] = *at;
            continue;
        }
        if (starts_with(at, anonymous)) {
            at += strlen(anonymous) - 1;
            continue;
        }
        if (starts_with(at, "[abi:") && strchr(at, ']')) {
            at = strchr(at, ']');
            continue;
        }
        if ((*at == '(' || starts_with(at, "::{lambda")) && depth == 0 && at > name)
            break;
        if (*at == ' ' && depth == 0 && strchr(at, '(')) {
            length = 0; /* that was the return type */
            continue;
        }
        depth -= *at == '>' && depth > 0;
        if (depth < depth_limit)
            result->text[length++] = *at;
        if (*at == '<' && ++depth == depth_limit)
            length = (size_t)(stpcpy(result->text + length, "...") - result->text);
    }
    bool fits = length < room;
    while (!fits && length && (result->text[length - 1] & 0x80))
        length--; /* never end inside a character */
    result->text[length] = '\0';
    return fits;
}

static void drop_namespaces(struct short_name *name)
{
    for (char *separator; (separator = strstr(name->text, "::"));)
        memmove(name->text, separator + 2, strlen(separator + 2) + 1);
}

struct short_name shortened(const char *name, size_t width)
{
    enum { DEEPEST_SHOWN = 4 };
    struct short_name result;
    for (int depth_limit = DEEPEST_SHOWN; depth_limit > 0; depth_limit--) {
        if (copy_to_depth(name, depth_limit, &result) && strlen(result.text) <= width)
            return result;
    }
    drop_namespaces(&result);
    return result;
}

struct short_name bare_name(const char *name)
{
    struct short_name result = shortened(name, 0);
    result.text[strcspn(result.text, "<")] = '\0';
    return result;
}

bool matches_any(const char *text, const char *const *patterns)
{
    for (; text && *patterns; patterns++) {
        if (fnmatch(*patterns, text, 0) == 0)
            return true;
    }
    return false;
}

static const char *name_in(const char *const *names, size_t count, int64_t value)
{
    return value >= 0 && (size_t)value < count ? names[value] : "unknown";
}

const char *operation_name(int64_t operation)
{
    static const char *const names[OP_COUNT] = {
        [OP_OTHER] = "call",
        [OP_LAUNCH] = "launch",
        [OP_COPY] = "copy",
        [OP_MEMSET] = "memset",
        [OP_GRAPH_LAUNCH] = "graph-launch",
        [OP_ALLOCATE_DEVICE] = "allocate-device",
        [OP_FREE_DEVICE] = "free-device",
        [OP_ALLOCATE_PINNED] = "allocate-pinned",
        [OP_FREE_PINNED] = "free-pinned",
        [OP_ALLOCATE_MANAGED] = "allocate-managed",
        [OP_PIN] = "pin",
        [OP_UNPIN] = "unpin",
        [OP_MAP] = "map",
        [OP_WAIT_DEVICE] = "wait-device",
        [OP_WAIT_STREAM] = "wait-stream",
        [OP_WAIT_EVENT] = "wait-event",
        [OP_QUERY] = "query",
        [OP_STREAM_CREATE] = "stream-create",
        [OP_STREAM_DESTROY] = "stream-destroy",
        [OP_STREAM_WAIT_EVENT] = "stream-wait-event",
        [OP_EVENT_CREATE] = "event-create",
        [OP_EVENT_RECORD] = "event-record",
        [OP_EVENT_DESTROY] = "event-destroy",
        [OP_START_UP] = "start-up",
        [OP_LOAD] = "load",
        [OP_TEAR_DOWN] = "tear-down",
    };
    return name_in(names, COUNT_OF(names), operation);
}

const char *direction_name(int64_t direction)
{
    static const char *const names[DIRECTION_COUNT] = {"upload", "download", "on_device", "on_host",
                                                       "peer"};
    return name_in(names, COUNT_OF(names), direction);
}

const char *memory_name(int64_t memory)
{
    static const char *const names[MEMORY_COUNT] = {"pageable", "pinned", "device", "managed"};
    return name_in(names, COUNT_OF(names), memory);
}

const char *phase_name(enum phase_kind kind)
{
    static const char *const names[PHASE_COUNT] = {[PHASE_DRIVER_START] = "driver start-up",
                                                   [PHASE_CONTEXT_START] = "context start-up",
                                                   [PHASE_MODULE_LOAD] = "loading",
                                                   [PHASE_QUEUE_FULL] = "launch queue full",
                                                   [PHASE_RECORDER] = "recorder",
                                                   [PHASE_PAUSED] = "recording paused"};
    return names[kind];
}

struct short_name site_action(const struct site *site, size_t width)
{
    static const char *const copies[DIRECTION_COUNT] = {"upload", "download", "device copy",
                                                        "host copy", "peer copy"};
    if (site->kernel)
        return shortened(site->kernel, width);
    if (site->direction == ABSENT)
        return shortened(site->api ? site->api : operation_name(site->operation), width);
    bool has_host_side = is_transfer(site->direction) && site->memory != ABSENT;
    struct short_name result;
    snprintf(result.text, sizeof result.text, "%s%s%s",
             has_host_side ? memory_name(site->memory) : "", has_host_side ? " " : "",
             copies[site->direction]);
    return result;
}

bool is_communication(const char *kernel)
{
    if (kernel && starts_with(kernel, "void "))
        kernel += strlen("void ");
    return kernel && (starts_with(kernel, "ncclKernel") || starts_with(kernel, "ncclDevKernel"));
}
