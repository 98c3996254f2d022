#include "analyzer/input/import_stacks.h"

/* A frame without a file has no offset either: addresses differ from run to run. */
static int64_t frame_id(struct import_stacks *stacks, struct frame_row row)
{
    size_t known = stacks->frames.entries.count;
    row.id = row.offset = ABSENT;
    row.id = intern(&stacks->frames, &row, sizeof row);
    if ((size_t)row.id < known)
        return row.id;
    builder_add_frame(stacks->builder, &row);
    if (row.file_id == ABSENT)
        builder_add_symbol(stacks->builder,
                           &(struct symbol_row){row.id, row.function_id, ABSENT, ABSENT});
    return row.id;
}

int64_t import_native_frame(struct import_stacks *stacks, int64_t caller_id, int64_t module_id,
                            int64_t function_id)
{
    return frame_id(stacks, (struct frame_row){.caller_id = caller_id,
                                               .module_id = module_id,
                                               .file_id = ABSENT,
                                               .function_id = function_id,
                                               .line = ABSENT});
}

int64_t import_scope_frame(struct import_stacks *stacks, int64_t caller_id,
                           const struct scope *scope)
{
    bool is_python = scope->kind == SCOPE_PYTHON || scope->kind == SCOPE_LIBRARY_PYTHON;
    return frame_id(stacks,
                    (struct frame_row){.caller_id = caller_id,
                                       .module_id = ABSENT,
                                       .file_id = is_python ? (int64_t)scope->file_id : ABSENT,
                                       .function_id = scope->name_id,
                                       .line = is_python ? (int64_t)scope->line : ABSENT});
}

int64_t import_frames_inside(struct import_stacks *stacks, int64_t caller_id, int64_t native_id)
{
    if (caller_id == ABSENT || native_id == ABSENT)
        return native_id;
    const struct frame_row *native[IMPORT_MAX_DEPTH];
    size_t depth = 0;
    for (; native_id != ABSENT && depth < IMPORT_MAX_DEPTH; native_id = native[depth++]->caller_id)
        native[depth] = interner_key(&stacks->frames, (uint32_t)native_id);
    while (depth--)
        caller_id = import_native_frame(stacks, caller_id, native[depth]->module_id,
                                        native[depth]->function_id);
    return caller_id;
}

static int outer_scopes_first(const void *left_scope, const void *right_scope)
{
    const struct scope *left = left_scope, *right = right_scope;
    int order = COMPARE(left->thread_id, right->thread_id);
    order = order ? order : COMPARE(left->start_ns, right->start_ns);
    order = order ? order : COMPARE(right->end_ns, left->end_ns);
    return order ? order : COMPARE(left->kind, right->kind);
}

void import_stacks_sort(struct import_stacks *stacks)
{
    SORT(stacks->scopes, outer_scopes_first);
}

static void open_scopes(struct import_stacks *stacks, int64_t thread_id, int64_t start_ns,
                        int64_t until_ns)
{
    size_t kept = 0;
    for (size_t i = 0; i < stacks->open_count; i++) {
        if (stacks->open[i]->thread_id == thread_id && stacks->open[i]->end_ns >= until_ns)
            stacks->open[kept++] = stacks->open[i];
    }
    for (; stacks->next_scope < stacks->scopes.count; stacks->next_scope++) {
        const struct scope *scope = &stacks->scopes.items[stacks->next_scope];
        if (scope->thread_id > thread_id ||
            (scope->thread_id == thread_id && scope->start_ns > start_ns))
            break;
        if (scope->thread_id == thread_id && scope->end_ns >= until_ns &&
            scope->kind <= SCOPE_PYTHON && kept < IMPORT_MAX_DEPTH)
            stacks->open[kept++] = scope;
    }
    stacks->open_count = kept;
}

/* The outermost of ATen's operators is the one that the user called: aten::to, not aten::copy_. */
static int64_t open_frames(struct import_stacks *stacks)
{
    const struct scope *range = NULL, *node = NULL, *operation = NULL;
    int64_t id = ABSENT;
    bool has_python = false;
    for (size_t i = 0; i < stacks->open_count; i++) {
        const struct scope *scope = stacks->open[i];
        has_python |= scope->kind == SCOPE_PYTHON;
        node = scope->kind == SCOPE_BACKWARD ? scope : node;
        if (scope->kind >= SCOPE_MODULE)
            id = import_scope_frame(stacks, id, scope);
        else if (scope->kind <= SCOPE_LOADER)
            range = scope;
        else if (!operation || operation->kind != SCOPE_ATEN_OPERATOR)
            operation = scope;
    }
    const struct scope *names[] = {has_python ? NULL : range, node == operation ? NULL : node,
                                   operation};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        id = names[i] ? import_scope_frame(stacks, id, names[i]) : id;
    stacks->has_python |= has_python;
    stacks->has_names |= id != ABSENT;
    return id;
}

int64_t import_stack_at(struct import_stacks *stacks, int64_t thread_id, int64_t start_ns,
                        int64_t duration_ns, int64_t native_id)
{
    /* Times in whole microseconds can make a call seem to outlast its scope: go by its middle. */
    open_scopes(stacks, thread_id, start_ns, start_ns + duration_ns / 2);
    int64_t id = open_frames(stacks);
    stacks->has_native |= native_id != ABSENT;
    return native_id == ABSENT ? id : import_frames_inside(stacks, id, native_id);
}

void import_stacks_destroy(struct import_stacks *stacks)
{
    free(stacks->scopes.items);
    interner_destroy(&stacks->frames);
}
