/* Gives imported calls their stacks: the native one that the file has, inside the names of the
 * operators, inside the user's Python functions and modules or, without those, the range. */
#ifndef GPUANALYZE_IMPORT_STACKS_H
#define GPUANALYZE_IMPORT_STACKS_H

#include "analyzer/run/builder.h"

/* Deeper levels are dropped. Scopes and native frames each get this many of a stack's 256. */
enum { IMPORT_MAX_DEPTH = 120 };

enum scope_kind {
    SCOPE_RANGE,
    SCOPE_LOADER,   /* the range in which PyTorch's DataLoader gets a batch */
    SCOPE_BACKWARD, /* a node of autograd's */
    SCOPE_OPERATOR,
    SCOPE_ATEN_OPERATOR,
    SCOPE_MODULE,
    SCOPE_PYTHON,
    /* The rest are only for host samples: import_samples.h. */
    SCOPE_LIBRARY_PYTHON,
    SCOPE_BUILT_IN,
    SCOPE_SYSTEM_CALL,
    SCOPE_SAMPLE, /* of no length */
};

/* A stretch of one thread's time inside something with a name. Ids are of the builder's strings. */
struct scope {
    int64_t thread_id, start_ns, end_ns;
    uint32_t name_id;
    uint8_t kind;     /* enum scope_kind */
    uint8_t activity; /* enum thread_activity */
    union {
        struct {
            uint32_t file_id, line; /* of Python */
        };
        int64_t frame_id; /* of a system call's or a sample's native stack, or ABSENT */
    };
};

/* Starts zeroed, with `builder` set. */
struct import_stacks {
    struct builder *builder;
    ARRAY(struct scope) scopes;             /* readers append to it */
    bool has_python, has_native, has_names; /* what the stacks so far were made of */

    struct interner frames;
    const struct scope *open[IMPORT_MAX_DEPTH];
    size_t open_count, next_scope;
};

/* The id of a native frame. `caller_id` and `function_id` may be ABSENT. */
int64_t import_native_frame(struct import_stacks *stacks, int64_t caller_id, int64_t module_id,
                            int64_t function_id);

/* The id of a scope's frame; and of the native stack that ends in `native_id`, put inside another.
 * The latter is ABSENT if that is. */
int64_t import_scope_frame(struct import_stacks *stacks, int64_t caller_id,
                           const struct scope *scope);
int64_t import_frames_inside(struct import_stacks *stacks, int64_t caller_id, int64_t native_id);

/* Once all scopes are there. After it, calls must be asked for by thread, then by start. */
void import_stacks_sort(struct import_stacks *stacks);

/* The stack's id, or ABSENT. `native_id` is the call's innermost native frame, or ABSENT. */
int64_t import_stack_at(struct import_stacks *stacks, int64_t thread_id, int64_t start_ns,
                        int64_t duration_ns, int64_t native_id);

void import_stacks_destroy(struct import_stacks *stacks);

#endif
