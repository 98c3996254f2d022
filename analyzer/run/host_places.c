#include "analyzer/run/host_places.h"

#include <fnmatch.h>
#include <string.h>

#include "analyzer/run/names.h"
#include "analyzer/run/stack.h"

enum { NAME_WIDTH = 48, LABEL_WIDTH = 32 };

/* Code that runs only to compile. A pattern that is NULL fits anything. */
static const struct compiler {
    const char *name, *file_or_module, *function;
} compilers[] = {
    {"torch.compile", "*torch/_dynamo/convert_frame.py", NULL},
    {"torch.compile", "*torch/_inductor/compile_fx.py", "*compile*"},
    {"torch.compile", "*torch/_inductor/async_compile.py", "AsyncCompile.*"},
    {"torch.compile", "*torch/_inductor/runtime/triton_heuristics.py", "*precompile*"},
    {"torch.compile", "*torch/_inductor/runtime/triton_heuristics.py", "*autotune_to_one*"},
    {"TorchScript", "*torch/jit/_script.py", "script"},
    {"a C++ extension", "*torch/utils/cpp_extension.py", "_jit_compile"},
    {"Triton", "*triton/compiler/compiler.py", "*compile"},
    {"Triton", "*triton/runtime/build.py", NULL},
    {"Triton autotuning", "*triton/runtime/autotuner.py", "*_bench"},
    {"XLA", "*jax/_src/compiler.py", NULL},
    {"XLA", "*jax/_src/interpreters/mlir.py", "lower_jaxpr_to_module"},
    {"JAX tracing", "*jax/_src/interpreters/partial_eval.py", "trace_to_jaxpr"},
    {"JAX tracing", "*jax/_src/interpreters/partial_eval.py", "trace_to_jaxpr_dynamic"},
    {"XLA", NULL, "xla::*Compiler::*"},
    {"Numba", "*numba/*/dispatcher.py", "*compile*"},
    {"Numba", "*numba/*/compiler.py", NULL},
    {"NVRTC", "*cupy/cuda/compiler.py", NULL},
    {"NVRTC", "libnvrtc*", NULL},
    {"nvcc", "*pycuda/compiler.py", NULL},
    {"PTX", "libnvJitLink*", NULL},
    {"PTX", "libnvidia-ptxjitcompiler*", NULL},
    {"cuDNN autotuning", NULL, "cudnnFind*"},
    {"cuDNN autotuning", NULL, "*at::native::*_plans_from_find*"},
};

/* What passes a call from Python on to native code. */
static const char *const glue[] = {"__Pyx_*",
                                   "*pybind11::*",
                                   "*nanobind::*",
                                   "ffi_call*",
                                   "PyCFuncPtr_call",
                                   "_ctypes_callproc",
                                   "*TypeError_to_NotImplemented_*",
                                   NULL};

static const char *const thread_starters[] = {"libc.so*", "libpthread*", "libstdc++*", NULL};

/* What runs a library's tasks on its threads, and waits for more. */
static const char *const pools[] = {"*[Tt]hread*", "*Queue*",  "std::*", "absl::*",
                                    "Absl*",       "Eigen::*", NULL};

/* Python 3.10 and PyTorch's profiler give no class, so the file stands in. The latter has a scope
 * for each module, which says more than the `forward` inside it. */
static const char *const bare_methods[] = {"forward", "__*__", NULL};
static const char module_scope[] = "nn.Module: ";

static const char python_start[] = "Python's start";

/* What a level's names say, whatever its stack. */
struct meaning {
    const char *compiler; /* or NULL */
    const char *label;    /* "ImageFile.load (PIL)"; NULL for the interpreter, glue and stubs */
    const char *package;  /* of a Python frame */
    const char *stage;    /* "Python's exit", or NULL */
    bool is_named, imports, is_standard, is_public, is_pool;
    bool runs_path_file; /* as Python starts, a package's .pth file may import anything */
    bool is_template;    /* the C++ library's, though it may have a line of the user's lambda */
};

struct level {
    struct position position;
    const struct module *module;
    struct meaning meaning;
    bool is_users;
};

struct naming {
    struct run *run;
    struct interner names, functions, callees, places;
    bool has_own_python; /* beside which no installed package is the program */
    bool is_packages;    /* the stack at hand is that of such a package's thread */
    ARRAY(struct meaning) meanings;
    ARRAY(struct level) levels; /* of one stack, innermost first */
};

static bool fits(const char *pattern, const char *text)
{
    return !pattern || (text && fnmatch(pattern, text, 0) == 0);
}

/* Cython's __pyx_pw_5numpy_6mtrand_41randn is randn. */
static const char *without_cython_scopes(const char *function)
{
    const char *name = function;
    for (const char *at = function; starts_with(function, "__pyx_") && (at = strchr(at, '_'));) {
        size_t digits = strspn(++at, "0123456789");
        name = digits && at[digits] ? at + digits : name;
    }
    return name;
}

/* glibc's __memmove_avx_unaligned_erms is memmove. */
static struct short_name plain_name(const char *function)
{
    static const char *const prefixes[] = {"__GI_", "__libc_", "__new_", "_IO_new_", "_IO_", "__"};
    static const char *const variants[] = {
        "_avx", "_evex",      "_sse",  "_erms", "_fma", "_slow", "_tp_", "_generic_fastcall",
        "@",    ".constprop", ".isra", ".part", ".cold"};
    function = without_cython_scopes(function);
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        function += starts_with(function, prefixes[i]) ? strlen(prefixes[i]) : 0;
    struct short_name name = shortened(function, LABEL_WIDTH);
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        char *variant = strstr(name.text, variants[i]);
        if (variant && variant > name.text)
            *variant = '\0';
    }
    return name;
}

static const char *label_of(struct run *run, const struct level *level, const char *package)
{
    const char *function = level->position.function;
    const struct module *module = level->module;
    if (module && (module_is_interpreter(module) ||
                   (!function && strcmp(module->name, run_executable_name(run)) == 0)))
        return NULL;
    if (module && matches_any(function, glue))
        return NULL;
    if (!module && !package && function && starts_with(function, module_scope))
        return run_say(run, "%s.forward", function + strlen(module_scope));
    if (!module && package && function && matches_any(function, bare_methods))
        return run_say(run, "%s %s (%s)", file_name_of(level->position.file), function, package);
    if (!module)
        return function && package ? run_say(run, "%s (%s)", function, package) : function;
    if (!module->is_library && function)
        return run_say(run, "%s", plain_name(function).text);
    /* All of NVIDIA's wheels put their libraries in one folder. */
    bool has_package =
        python_is_installed(module->path) && !strstr(module->path, "-packages/nvidia/");
    struct short_name owner = python_package_of(has_package ? module->path : module->name);
    return function ? run_say(run, "%s (%s)", plain_name(function).text, owner.text)
                    : run_say(run, "%s", owner.text);
}

/* One that the package's users may know: Image.convert or Compose.__call__, not Module._call_impl
 * or a decorator's wrapper. */
static bool is_public(const char *function)
{
    const char *dot = strrchr(function, '.'), *name = dot ? dot + 1 : function;
    return !strchr(function, '<') && (*name != '_' || fits("__*__", name)) &&
           !starts_with(name, "__torch_");
}

static struct meaning find_meaning(struct run *run, const struct level *level)
{
    const char *file = level->module ? NULL : level->position.file;
    const char *function = level->position.function;
    struct meaning meaning = {.is_named = function != NULL};
    if (file) {
        meaning.package = run_say(run, "%s", python_package_of(file).text);
        meaning.imports = starts_with(file, "<frozen importlib._bootstrap");
        meaning.is_standard = python_is_standard(file);
        meaning.runs_path_file =
            meaning.is_standard && function && strcmp(function, "addpackage") == 0;
        meaning.is_public = !meaning.is_standard && function && is_public(function) &&
                            !(run->is_foreign && fits("forward", function));
    } else {
        meaning.is_template = function && starts_with(shortened(function, SIZE_MAX).text, "std::");
        meaning.is_pool = function && matches_any(shortened(function, SIZE_MAX).text, pools);
        meaning.is_public = !level->module && function && starts_with(function, module_scope);
        meaning.stage = fits("Py_Initialize*", function) ? python_start
                        : fits("Py_Finalize*", function) ? "Python's exit"
                                                         : NULL;
    }
    meaning.label = label_of(run, level, meaning.package);
    for (const struct compiler *row = compilers; row < compilers + COUNT_OF(compilers); row++) {
        if (fits(row->file_or_module, level->module ? level->module->name : file) &&
            fits(row->function, function))
            meaning.compiler = row->name;
    }
    return meaning;
}

static void read_levels(struct naming *naming, uint32_t frame)
{
    bool has_lines = false;
    naming->levels.count = 0;
    naming->is_packages =
        naming->has_own_python && python_program_of(naming->run, frame).owner == PYTHON_INSTALLED;
    for (struct stack_walk walk = stack_walk_from(naming->run, frame); stack_next(&walk);) {
        struct level level = {walk.position, walk.module, .is_users = walk.is_users};
        const void *key[] = {walk.position.function, walk.position.file, walk.module};
        uint32_t index = intern(&naming->names, (const void *)key, sizeof key);
        if (index == naming->meanings.count)
            APPEND(naming->meanings) = find_meaning(naming->run, &level);
        level.meaning = naming->meanings.items[index];
        level.is_users &= !level.meaning.is_template;
        has_lines |= level.is_users && level.position.file;
        APPEND(naming->levels) = level;
    }
    /* Beside code that has lines, what has none is a library that the program brought along. */
    FOR_EACH (level, naming->levels)
        level->is_users &= level->position.file || !has_lines;
}

/* The first of the user's levels from `from` outward, or the count. */
static size_t users_level(const struct naming *naming, size_t from)
{
    while (from < naming->levels.count && !naming->levels.items[from].is_users)
        from++;
    return from;
}

/* What the levels inside `end` were in: the innermost public function of a Python package; failing
 * that, the function of a package or the standard library, or the native one, that was called. */
static const char *within_of(const struct level *levels, size_t end)
{
    const struct meaning *python = NULL, *native = NULL;
    for (size_t i = 0; i < end; i++) {
        const struct meaning *meaning = &levels[i].meaning;
        if (meaning->is_public)
            return meaning->label;
        if (meaning->package)
            python = meaning;
        else if (meaning->label && (meaning->is_named || !native || !native->is_named ||
                                    levels[i].module != levels[i - 1].module))
            native = meaning;
    }
    return python ? python->label : native ? native->label : NULL;
}

static bool is_among_callers(const struct host *host, uint32_t callee, const char *name)
{
    while (callee != NONE && host->callees.items[callee].name != name)
        callee = host->callees.items[callee].caller;
    return callee != NONE;
}

static uint32_t callee_of(struct naming *naming, size_t end)
{
    struct host *host = &naming->run->sampled;
    uint32_t callee = NONE;
    while (end--) {
        const struct meaning *meaning = &naming->levels.items[end].meaning;
        if (!meaning->is_public || is_among_callers(host, callee, meaning->label))
            continue;
        intptr_t key[] = {(intptr_t)meaning->label, callee};
        uint32_t caller = callee;
        callee = intern(&naming->callees, key, sizeof key);
        if (callee == host->callees.count)
            APPEND(host->callees) = (struct host_callee){meaning->label, caller};
    }
    return callee;
}

/* A package that was imported long ago may load a large part of itself when that is first used:
 * "torch._dynamo". NULL for the package itself. */
static const char *package_part(struct run *run, const char *package, const char *file)
{
    AUTO_FREE char *folder = format_string("-packages/%s/", package);
    const char *part = strstr(file, folder);
    part = part ? part + strlen(folder) : NULL;
    return part && !starts_with(part, "__init__.")
               ? run_say(run, "%s.%.*s", package, (int)strcspn(part, "/."), part)
               : NULL;
}

/* The outermost import inside `end`, by the package of the first file that it ran; or NULL. */
static const char *import_name(struct run *run, const struct level *levels, size_t end,
                               const char **within)
{
    bool imports = false;
    while (end--) {
        const struct meaning *meaning = &levels[end].meaning;
        if (imports && meaning->package && !meaning->imports &&
            fits("<module>", levels[end].position.function)) {
            *within = package_part(run, meaning->package, levels[end].position.file);
            return run_say(run, "import %s", meaning->package);
        }
        imports |= meaning->imports;
    }
    return imports ? intern_string(&run->texts, "imports") : NULL;
}

/* For a stack with nothing of the user's. Every thread starts in the C or C++ library. `within`
 * gets the task that a library's thread has taken from its pool. */
static const char *library_name(struct naming *naming, const char **within)
{
    const char *name = NULL, *task = NULL;
    FOR_EACH (level, naming->levels) {
        const char *function = level->position.function;
        if (level->meaning.package)
            return within_of(naming->levels.items, naming->levels.count);
        if (!level->module)
            continue;
        bool is_start = matches_any(level->module->name, thread_starters);
        name = !name || !is_start ? level->module->name : name;
        task = function && !is_start && !level->meaning.is_pool ? level->meaning.label : task;
    }
    *within = task;
    return name ? run_say(naming->run, "(inside %s)", name) : "(no stack)";
}

static const char *function_name(struct run *run, const struct level *level)
{
    const char *name = level->position.function;
    return !level->module && name ? name
           : name                 ? run_say(run, "%s", shortened(name, NAME_WIDTH).text)
                  : run_say(run, "(inside %s)", level->module ? level->module->name : "?");
}

static uint32_t number_place(struct naming *naming, struct host_function function,
                             struct host_place place)
{
    struct host *host = &naming->run->sampled;
    intptr_t function_key[] = {(intptr_t)function.name, (intptr_t)function.file, function.kind,
                               function.is_users};
    place.function = intern(&naming->functions, function_key, sizeof function_key);
    if (place.function == host->functions.count)
        APPEND(host->functions) = function;
    intptr_t key[] = {place.function, place.callee, place.line, (intptr_t)place.within,
                      (intptr_t)place.root};
    uint32_t number = intern(&naming->places, key, sizeof key);
    if (number == host->places.count)
        APPEND(host->places) = place;
    return number;
}

/* A tracer runs the user's code to compile it, so a compiler counts wherever it is in the stack. A
 * module of the user's may do anything while it is imported, so an import counts only inside it. */
static uint32_t place_of(struct naming *naming, uint32_t frame)
{
    read_levels(naming, frame);
    struct run *run = naming->run;
    const struct level *levels = naming->levels.items;
    size_t count = naming->levels.count, compiler = count, root = count;
    const char *stage = NULL;
    for (size_t i = 0; i < count; i++) {
        stage = root == count && levels[i].meaning.stage ? levels[i].meaning.stage : stage;
        compiler = levels[i].meaning.compiler ? i : compiler;
        root = levels[i].is_users ? i : root;
    }
    for (size_t i = 0; i < count; i++) {
        if (levels[i].meaning.runs_path_file)
            return number_place(naming,
                                (struct host_function){python_start, .kind = HOST_INTERPRETER},
                                (struct host_place){.callee = NONE});
    }
    size_t first = compiler < count ? compiler : 0, user = users_level(naming, first);
    struct host_function function = {.is_users = user < count && !naming->is_packages};
    struct host_place place = {.callee = NONE,
                               .root = root < count ? levels[root].position.function : NULL};
    if (user < count) {
        function.file = levels[user].position.file;
        place.line = levels[user].position.line;
    }
    function.name = count ? import_name(run, levels + first, user - first, &place.within) : NULL;
    if (function.name) {
        function.kind = HOST_IMPORT;
    } else if (compiler < count) {
        function.kind = HOST_COMPILATION;
        function.name = run_say(run, "compilation (%s)", levels[compiler].meaning.compiler);
    } else if (stage) {
        function.kind = HOST_INTERPRETER;
        function.name = stage;
    } else if (user < count) {
        function.name = function_name(run, &levels[user]);
        place.within = within_of(levels, user);
        place.callee = callee_of(naming, user);
    } else {
        function.name = library_name(naming, &place.within);
    }
    return number_place(naming, function, place);
}

void host_places_build(struct run *run)
{
    struct host *host = &run->sampled;
    if (!host->samples.count)
        return;
    struct naming naming = {.run = run};
    FOR_EACH (frame, run->frames) {
        const struct position *position = python_position_of(run, frame);
        naming.has_own_python |= position && position->python_owner == PYTHON_USER;
    }
    place_of(&naming, NONE);
    EXTEND(host->frame_places, run->frames.count);
    FOR_EACH (sample, host->samples) {
        if (sample->frame != NONE && !host->frame_places.items[sample->frame])
            host->frame_places.items[sample->frame] = place_of(&naming, sample->frame);
    }
    interner_destroy(&naming.names);
    interner_destroy(&naming.functions);
    interner_destroy(&naming.callees);
    interner_destroy(&naming.places);
    free(naming.meanings.items);
    free(naming.levels.items);
}
