#include "analyzer/run/operator_names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "analyzer/run/kernel_kinds.h"
#include "analyzer/run/stack.h"

/* A part of a name. It is empty if `length` is 0. */
struct piece {
    const char *text;
    size_t length;
    bool is_file; /* it stands in for a class */
};

/* What a stack has shown so far, from the inside out. */
struct clues {
    struct piece node;   /* autograd's */
    struct piece layer;  /* one of torch.nn's own modules */
    struct piece module; /* any other, or an optimizer */
    struct piece aten;   /* the outermost operator */
    struct piece entry;  /* the framework's function that was called */
    struct piece caller; /* by which function, if that is a package's and not the user's */
    const char *library;
    bool is_backward, is_compiled, has_left_framework;
};

static struct piece whole(const char *text)
{
    return (struct piece){text, text ? strlen(text) : 0, false};
}

static struct piece first_of(struct piece first, struct piece second)
{
    return first.length ? first : second;
}

static struct short_name text_of(struct piece piece)
{
    struct short_name name;
    size_t length = piece.length < sizeof name.text ? piece.length : sizeof name.text - 1;
    while (length < piece.length && length && (piece.text[length] & 0xc0) == 0x80)
        length--;
    snprintf(name.text, sizeof name.text, "%.*s", (int)length, length ? piece.text : "");
    return name;
}

/* The word after `prefix`, if the name has that anywhere. */
static struct piece word_after(const char *name, const char *prefix)
{
    const char *found = strstr(name, prefix), *word = found ? found + strlen(prefix) : "";
    return (struct piece){word, strcspn(word, ":(<,> "), false};
}

/* "mul" of at::_ops::mul_Tensor: the names of overloads mostly start with a capital. */
static struct piece without_overload(struct piece name)
{
    for (size_t i = 1; i + 1 < name.length; i++) {
        if (name.text[i] == '_' && isupper((unsigned char)name.text[i + 1]))
            name.length = i;
    }
    return name;
}

/* "Bottleneck" of "Bottleneck.forward". Python 3.10 gives no class, so the file stands in. */
static struct piece class_of(const struct position *position, const char *method)
{
    const char *function = position->function, *dot = strrchr(function, '.');
    if (strcmp(dot ? dot + 1 : function, method) != 0)
        return whole(NULL);
    if (!dot) {
        const char *file = file_name_of(position->file);
        return (struct piece){file, strcspn(file, "."), true};
    }
    const char *outer = memrchr(function, '.', (size_t)(dot - function));
    const char *name = outer ? outer + 1 : function;
    name += *name == '_';
    return (struct piece){name, (size_t)(dot - name), false};
}

/* Also the names of a PyTorch profiler's operators and modules, which have no binary. */
static void read_native(struct clues *clues, const char *function, const struct module *module)
{
    if (module && !clues->library)
        clues->library = starts_with(module->name, "libcudnn")    ? "cuDNN"
                         : starts_with(module->name, "libcublas") ? "cuBLAS"
                                                                  : NULL;
    if (!function)
        return;
    struct piece named =
        first_of(word_after(function, "nn.Module: "), word_after(function, "Optimizer.step#"));
    if (named.length && (!clues->module.length || clues->module.is_file))
        clues->module = named;
    struct piece aten = first_of(without_overload(word_after(function, "at::_ops::")),
                                 word_after(function, "aten::"));
    struct piece inner = first_of(word_after(function, "wrapper_CUDA__"),
                                  starts_with(function, "at::native::") &&
                                          !starts_with(function, "at::native::structured_")
                                      ? word_after(function, "at::native::")
                                      : word_after(function, "at::native::structured_"));
    clues->aten = first_of(aten, first_of(inner, clues->aten));
    bool is_node = module
                       ? starts_with(function, "torch::autograd::") && strstr(function, "::apply(")
                       : strstr(function, "Backward") || strstr(function, "::AccumulateGrad");
    if (is_node && !clues->node.length)
        clues->node =
            first_of(word_after(function, "::generated::"),
                     first_of(word_after(function, "torch::autograd::"), whole(function)));
    clues->is_backward |= is_node;
}

/* The path within PyTorch's package, or "". An environment is often named after it too. */
static const char *torch_part(const char *file)
{
    const char *part = "";
    for (const char *at = file; (at = strstr(at, "/torch/")); at++)
        part = at + strlen("/torch/");
    return part;
}

/* An optimizer's step may call a closure that runs the whole model, as Lightning's does. */
static void read_python(struct clues *clues, const struct position *position, bool is_users)
{
    const char *part = is_users ? "" : torch_part(position->file);
    bool is_frameworks = position->python_owner == PYTHON_LIBRARY;
    if (!clues->has_left_framework && !is_users && !strchr(position->function, '<'))
        *(is_frameworks ? &clues->entry : &clues->caller) = whole(position->function);
    clues->has_left_framework |= !is_frameworks;
    if (clues->is_backward)
        return;
    if (starts_with(part, "nn/modules/") && !starts_with(part, "nn/modules/container.py"))
        clues->layer = first_of(clues->layer, class_of(position, "forward"));
    else if (starts_with(part, "optim/") && class_of(position, "step").length)
        clues->module =
            first_of(clues->module, whole(clues->has_left_framework ? NULL : position->function));
    else if (starts_with(part, "_inductor/output_code.py"))
        clues->is_compiled = true;
    else if (starts_with(part, "autograd/"))
        clues->is_backward = strstr(position->function, "run_backward") ||
                             strcmp(position->function, "backward") == 0 ||
                             strcmp(position->function, "grad") == 0;
    else if (!*part) {
        clues->module = first_of(clues->module, class_of(position, "forward"));
        clues->node = first_of(clues->node, class_of(position, "backward"));
    }
}

static struct short_name module_name(const struct clues *clues)
{
    if (clues->is_compiled)
        return text_of(whole(clues->is_backward ? "compiled backward" : "compiled forward"));
    if (clues->is_backward)
        return text_of(whole("backward"));
    return text_of(first_of(clues->module, first_of(clues->layer, clues->caller)));
}

static struct piece operation_of(const struct clues *clues)
{
    struct piece below = first_of(clues->aten, whole(clues->library));
    if (clues->is_compiled)
        return below;
    if (clues->is_backward)
        return first_of(clues->node, first_of(clues->module, below));
    if (clues->module.length)
        return first_of(clues->layer, below);
    return clues->layer.length ? below : first_of(clues->entry, below);
}

bool run_may_have_operators(const struct run *run)
{
    FOR_EACH (module, run->modules) {
        if (starts_with(module->name, "libtorch"))
            return true;
    }
    return run->is_foreign || run_is_interpreted(run);
}

struct operator_name operator_name_of(const struct run *run, const struct origin *origin)
{
    struct clues clues = {0};
    for (struct stack_walk walk = stack_walk(run, origin); stack_next(&walk);) {
        if (walk.module || !walk.position.file)
            read_native(&clues, walk.position.function, walk.module);
        else if (walk.position.function)
            read_python(&clues, &walk.position, walk.is_users);
    }
    struct piece operation = origin->api && strstr(origin->api, "GraphLaunch")
                                 ? whole("CUDA graph")
                                 : operation_of(&clues);
    struct operator_name name = {module_name(&clues), text_of(operation), false};
    name.is_frameworks = *name.module.text || clues.aten.length || clues.entry.length;
    if (!operation.length)
        name.operation = origin->kernel ? kernel_operation(origin->kernel)
                                        : site_action(&run->sites.items[origin->site], SIZE_MAX);
    return name;
}
