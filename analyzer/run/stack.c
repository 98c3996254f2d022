#include "analyzer/run/stack.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analyzer/run/names.h"

enum { FUNCTION_WIDTH = 48 };

static const char *const interpreters[] = {"python", "python[23]*", NULL};

static const char *const library_names[] = {
    "libgpuprof*",        "libcuda.so*", "libcudart*",    "libcupti*",
    "libcublas*",         "libcufft*",   "libcurand*",    "libcusolver*",
    "libcusparse*",       "libcudnn*",   "libcutensor*",  "libnccl*",
    "libnvidia-*",        "libnvrtc*",   "libnvJitLink*", "libnpp*",
    "libnvjpeg*",         "libtorch*",   "libc10*",       "linux-vdso*",
    "libc.so*",           "libc-2.*",    "libstdc++*",    "libpthread*",
    "libgomp*",           "libomp*",     "libffi*",       "ld-linux*",
    "__triton_launcher*", NULL};

static const char *const library_paths[] = {"/lib/*",
                                            "/lib64/*",
                                            "/usr/lib/*",
                                            "/usr/lib64/*",
                                            "*/site-packages/*",
                                            "*/dist-packages/*",
                                            "*/lib/python3*",
                                            "*/libOpenCL*",
                                            "*/.triton/*",
                                            "*/torchinductor_*/*",
                                            NULL};

static const char *const library_sources[] = {"/usr/include/*",
                                              "/usr/lib/*",
                                              "*/include/c++/*",
                                              "*/include/cccl/*",
                                              "*/include/thrust/*",
                                              "*/include/cub/*",
                                              "*/CL/*.hpp",
                                              "*/include/cuda/*",
                                              "*/include/crt/*",
                                              "*/include/pybind11/*",
                                              "*/include/python3*",
                                              "*/include/cuda_runtime*",
                                              "*/site-packages/*",
                                              "*/dist-packages/*",
                                              "*/lib/python3*",
                                              "*.cudafe1.*",
                                              NULL};

/* nvcc's stubs, which can carry the line of the user's kernel. */
static const char *const stub_functions[] = {"*__device_stub_*", "__cudaLaunchKernel*",
                                             "__sti____cuda*", "__nv_cudaEntity*", NULL};

/* Linked into the user's binary, and known by name alone where there is no debug information. */
static const char *const library_functions[] = {"cuda[A-Z]*", "__cuda*", "libcudart_static*",
                                                "cublas*",    "cufft*",  "libcu*_static*",
                                                "_start",     NULL};
static const char *const library_namespaces[] = {"thrust::*", "cub::*", "cuda::*", "std::*", NULL};

bool module_is_interpreter(const struct module *module)
{
    return matches_any(module->name, interpreters) || starts_with(module->name, "libpython");
}

static bool is_library_module(const struct run *run, const struct module *module)
{
    if (module_is_interpreter(module))
        return true;
    if (run->executable && strcmp(file_name_of(run->executable), module->name) == 0)
        return false;
    return matches_any(module->name, library_names) ||
           (matches_any(module->path, library_paths) &&
            !python_is_in_users_package(NULL, module->path));
}

/* A program that is an installed package may bring extensions of its own. */
static void claim_extensions(struct run *run, uint32_t innermost_frame)
{
    struct python_program program = python_program_of(run, innermost_frame);
    if (program.owner != PYTHON_INSTALLED)
        return;
    for (uint32_t at = innermost_frame; at != NONE; at = run->frames.items[at].caller) {
        uint32_t index = run->frames.items[at].module;
        struct module *module = index == NONE ? NULL : &run->modules.items[index];
        if (module && python_is_in_users_package(&program, module->path))
            module->is_library = matches_any(module->name, library_names);
    }
}

void stack_classify_modules(struct run *run)
{
    python_classify_positions(run);
    FOR_EACH (module, run->modules)
        module->is_library = is_library_module(run, module);
    FOR_EACH (origin, run->origins)
        claim_extensions(run, origin->frame);
}

bool run_is_interpreted(const struct run *run)
{
    return matches_any(run_executable_name(run), interpreters);
}

struct script run_script(const struct run *run)
{
    const char *const *words = run->command.items;
    for (size_t i = 1; i < run->command.count && run_is_interpreted(run); i++) {
        if (*words[i] != '-')
            return (struct script){words[i], 0};
        /* Short options may be joined. The first that takes a value ends them. */
        const char *option = words[i][1] == '-' ? NULL : strpbrk(words[i], "cmWX");
        if (!option || (!option[1] && ++i == run->command.count))
            continue;
        if (*option == 'c' || *option == 'm')
            return (struct script){option[1] ? option + 1 : words[i], *option};
    }
    return (struct script){0};
}

bool stack_is_in_math_library(const struct run *run, const struct origin *origin)
{
    enum { MOST_LEVELS = 16 };
    static const char *const names[] = {"libcudnn*",    "libcublas*",   "libcufft*", "libcusolver*",
                                        "libcusparse*", "libcutensor*", "libnccl*",  NULL};
    uint32_t at = origin->frame;
    for (int level = 0; at != NONE && level < MOST_LEVELS; level++) {
        const struct frame *frame = &run->frames.items[at];
        if (frame->module != NONE && matches_any(run->modules.items[frame->module].name, names))
            return true;
        at = frame->caller;
    }
    return false;
}

static bool is_library_position(const struct position *position)
{
    if (matches_any(position->function, stub_functions))
        return true;
    if (position->file)
        return matches_any(position->file, library_sources);
    return position->function &&
           (matches_any(position->function, library_functions) ||
            matches_any(shortened(position->function, 80).text, library_namespaces));
}

void stack_classify_positions(struct run *run)
{
    /* A recursive program has millions of positions, but few names. */
    struct interner names = {0};
    ARRAY(bool) verdicts = {0};
    FOR_EACH (position, run->positions) {
        const char *key[] = {position->function, position->file};
        uint32_t index = intern(&names, (const void *)key, sizeof key);
        if (index >= verdicts.count)
            APPEND(verdicts) = is_library_position(position);
        position->is_library = verdicts.items[index];
    }
    free(verdicts.items);
    interner_destroy(&names);
}

/* nvcc gives each kernel a host function of the same name, on the kernel's own line. It calls a
 * stub whose name holds the kernel's. */
static bool is_kernel_wrapper(const struct stack_walk *walk)
{
    const char *function = walk->position.function, *kernel = walk->origin->kernel;
    if (!function || !(kernel || walk->stub))
        return false;
    struct short_name name = bare_name(function);
    if (!kernel) {
        char mangled[sizeof name.text + 24];
        snprintf(mangled, sizeof mangled, "%zu%s", strlen(name.text), name.text);
        return strstr(walk->stub, mangled) ||
               strstr(walk->stub, name.text) == walk->stub + strlen("__device_stub__");
    }
    return strchr(function, '(') ? function == kernel
                                 : strcmp(name.text, bare_name(kernel).text) == 0;
}

/* Where another profiler's file has no stack, the enclosing range and operator stand in for one. */
static bool is_scope_name(const struct stack_walk *walk)
{
    return walk->run->is_foreign && !walk->module && !walk->position.file &&
           walk->position.function;
}

static bool is_users_level(struct stack_walk *walk)
{
    const struct module *module = walk->module;
    if (!module && walk->position.file)
        return python_is_users(&walk->python, &walk->position);
    if (is_scope_name(walk))
        return walk->python.owner == PYTHON_LIBRARY;
    if (!module || module->is_library) {
        /* Any library but the driver's own means that the runtime was called from outside. */
        walk->passed_runtime |= module && !starts_with(module->name, "libcuda.so") &&
                                !starts_with(module->name, "libcupti") &&
                                !starts_with(module->name, "libgpuprof");
        return false;
    }
    /* In a stripped binary, the first frame of a call to the static runtime is the runtime's. */
    const char *api = walk->origin->api;
    bool is_runtime = !walk->passed_runtime && !walk->position.function && api &&
                      (starts_with(api, "cuda") || starts_with(api, "__cuda"));
    walk->passed_runtime = true;
    if (walk->position.function && starts_with(walk->position.function, "__device_stub__"))
        walk->stub = walk->position.function;
    if (is_runtime || walk->position.is_library)
        return false;
    /* A line of Python says more than an offset in an extension. */
    if (!walk->position.file && walk->python.owner != PYTHON_LIBRARY)
        return false;
    bool is_wrapper = !walk->passed_wrapper && is_kernel_wrapper(walk);
    walk->passed_wrapper = true;
    return !is_wrapper;
}

struct stack_walk stack_walk(const struct run *run, const struct origin *origin)
{
    return (struct stack_walk){.run = run,
                               .origin = origin,
                               .next_frame = origin->frame,
                               .python = python_program_of(run, origin->frame)};
}

struct stack_walk stack_walk_from(const struct run *run, uint32_t frame)
{
    static const struct origin no_call = {0};
    return (struct stack_walk){.run = run,
                               .origin = &no_call,
                               .next_frame = frame,
                               .python = python_program_of(run, frame)};
}

bool stack_next(struct stack_walk *walk)
{
    if (walk->next_frame == NONE)
        return false;
    const struct run *run = walk->run;
    const struct frame *frame = walk->frame = &run->frames.items[walk->next_frame];
    walk->module = frame->module == NONE ? NULL : &run->modules.items[frame->module];
    walk->position = frame->position_count
                         ? run->positions.items[frame->first_position + walk->next_position]
                         : (struct position){0};
    if (++walk->next_position >= frame->position_count) {
        walk->next_frame = frame->caller;
        walk->next_position = 0;
    }
    walk->is_users = is_users_level(walk);
    return true;
}

char *stack_describe(const struct stack_walk *walk)
{
    const struct position *position = &walk->position;
    struct short_name function =
        shortened(position->function ? position->function : "", FUNCTION_WIDTH);
    const char *space = position->function ? " " : "";
    if (position->file)
        return format_string("%s:%" PRId64 "%s%s", file_name_of(position->file), position->line,
                             space, function.text);
    if (is_scope_name(walk))
        return format_string("%s", position->function);
    if (walk->module && walk->frame->offset == ABSENT)
        return format_string("%s%s%s", walk->module->name, space, function.text);
    return format_string("%s+0x%" PRIx64 "%s%s", walk->module ? walk->module->name : "?",
                         walk->frame->offset, space, function.text);
}

bool stack_passes_through(const struct run *run, const struct origin *origin,
                          const char *const *patterns)
{
    for (struct stack_walk walk = stack_walk(run, origin); stack_next(&walk);) {
        if (matches_any(walk.position.file, patterns) ||
            (walk.module && matches_any(walk.module->name, patterns)))
            return true;
    }
    return false;
}

bool stack_is_in_xla(const struct run *run, const struct origin *origin)
{
    static const char *const xla[] = {"xla_cuda_plugin*", NULL};
    return stack_passes_through(run, origin, xla);
}

bool stack_is_in_python(const struct run *run, const struct origin *origin)
{
    for (struct stack_walk walk = stack_walk(run, origin); stack_next(&walk);) {
        if (walk.is_users)
            return !walk.module && walk.position.file;
    }
    return false;
}
