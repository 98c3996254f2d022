#include "analyzer/run/python_files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LAUNCHER_MAX_LINES = 40, INDUCTOR_KEY_LENGTH = 52 };

/* Never the program, even as the outermost package: GPU frameworks, and what runs others' code. */
static const char frameworks[] =
    "torch,functorch,triton,cupy,cupyx,cupy_backends,jax,jaxlib,jax_plugins,numba,numba_cuda,cuda,"
    "pycuda,pyopencl,numpy,tensorflow,"
    "pytest,_pytest,pluggy,IPython,ipykernel,ipykernel_launcher,traitlets,tornado,debugpy,coverage,"
    "click,typer,fire,absl,hydra,ray,celery,uvicorn,gunicorn,accelerate,mpi4py,joblib,distributed";

static const char *const library_files[] = {"*/lib/python3*",
                                            "*/lib64/python3*",
                                            "*/pytorch/torch/*",
                                            "*/jax/_src/*",
                                            "*/torchinductor_*/*",
                                            "*/.triton/*",
                                            "*/.cupy/*",
                                            "torch/*",
                                            NULL};

/* Other names in angle brackets are those of frozen and generated code. */
static const char *const typed_files[] = {"<stdin>",          "<stdin-*>",         "<console>",
                                          "<python-input-*>", "<ipython-input-*>", NULL};

/* The path from the top-level package on, or NULL if the file is not installed. */
static const char *installed_part(const char *path)
{
    const char *part = strstr(path, "/site-packages/");
    if (!part)
        part = strstr(path, "/dist-packages/");
    return part ? strchr(part + 1, '/') + 1 : NULL;
}

static bool is_same_package(const char *first, const char *second)
{
    size_t length = strcspn(first, "/.,");
    return length == strcspn(second, "/.,") && strncmp(first, second, length) == 0;
}

static bool is_listed(const char *package, const char *list)
{
    for (; list; list = strchr(list, ',')) {
        list += strspn(list, ", ");
        if (is_same_package(package, list))
            return true;
    }
    return false;
}

static bool is_named_by_user(const char *package)
{
    return is_listed(package, getenv("GPUPROF_USER_PACKAGES"));
}

/* torch.compile's cache may be anywhere, but its files are named by a hash in base 32. */
static bool is_inductor_file(const char *name)
{
    return name[0] == 'c' &&
           strspn(name, "abcdefghijklmnopqrstuvwxyz234567") == INDUCTOR_KEY_LENGTH &&
           strcmp(name + INDUCTOR_KEY_LENGTH, ".py") == 0;
}

static bool is_launcher_script(const struct position *position)
{
    const char *name = file_name_of(position->file);
    return position->function && strcmp(position->function, "<module>") == 0 &&
           position->line <= LAUNCHER_MAX_LINES && !strchr(name, '.') &&
           name - position->file >= 4 && starts_with(name - 4, "bin/");
}

static enum python_owner owner_of(const struct position *position)
{
    const char *file = position->file, *package = installed_part(file);
    if (package)
        return is_named_by_user(package)        ? PYTHON_USER
               : is_listed(package, frameworks) ? PYTHON_LIBRARY
                                                : PYTHON_INSTALLED;
    /* That is python -c, which also starts multiprocessing's children, or any exec(). */
    if (strcmp(file, "<string>") == 0 || is_launcher_script(position))
        return PYTHON_LAUNCHER;
    if (file[0] == '<')
        return matches_any(file, typed_files) ? PYTHON_USER : PYTHON_LIBRARY;
    return matches_any(file, library_files) || is_inductor_file(file_name_of(file)) ? PYTHON_LIBRARY
                                                                                    : PYTHON_USER;
}

/* From Python 3.12 on, a comprehension has no frame of its own. Before 3.11 a name has no scope,
 * and then the caller's has to do, which for a generator may be anyone's. */
static void name_comprehension(struct run *run, const struct frame *frame,
                               struct position *position)
{
    static const char *const names[] = {"*<listcomp>", "*<dictcomp>", "*<setcomp>", "*<genexpr>",
                                        NULL};
    const char *name = position->function;
    if (!name || !strchr(name, '<') || !matches_any(name, names))
        return;
    const char *end = NULL;
    for (const char *at = name; (at = strstr(at, ".<locals>.")); at++)
        end = end && *(end + strlen(".<locals>.")) == '<' ? end : at;
    const struct position *caller =
        frame->caller == NONE ? NULL : python_position_of(run, &run->frames.items[frame->caller]);
    if (end)
        position->function = run_say(run, "%.*s", (int)(end - name), name);
    else if (caller && caller->file == position->file && caller->function)
        position->function = caller->function;
}

void python_classify_positions(struct run *run)
{
    struct interner files = {0};
    ARRAY(enum python_owner) owners = {0};
    FOR_EACH (frame, run->frames) {
        struct position *position = python_position_of(run, frame);
        if (!position)
            continue;
        name_comprehension(run, frame, position);
        uintptr_t key[] = {(uintptr_t)position->file, is_launcher_script(position)};
        uint32_t index = intern(&files, key, sizeof key);
        if (index >= owners.count)
            APPEND(owners) = owner_of(position);
        position->python_owner = (uint8_t)owners.items[index];
    }
    free(owners.items);
    interner_destroy(&files);
}

struct python_program python_program_of(const struct run *run, uint32_t innermost_frame)
{
    struct python_program program = {0};
    for (uint32_t at = innermost_frame; at != NONE && program.owner != PYTHON_USER;
         at = run->frames.items[at].caller) {
        const struct position *position = python_position_of(run, &run->frames.items[at]);
        if (position && position->python_owner >= program.owner)
            program = (struct python_program){position->python_owner, position->file};
    }
    return program;
}

bool python_is_in_users_package(const struct python_program *program, const char *path)
{
    const char *package = installed_part(path);
    return package && (is_named_by_user(package) ||
                       (program && program->owner == PYTHON_INSTALLED &&
                        is_same_package(package, installed_part(program->package_file))));
}

bool python_is_users(const struct python_program *program, const struct position *position)
{
    if (program->owner == PYTHON_INSTALLED)
        return python_is_in_users_package(program, position->file);
    return program->owner != PYTHON_LIBRARY && position->python_owner == program->owner;
}

bool python_is_installed(const char *path)
{
    return installed_part(path) != NULL;
}

/* The path from the standard library's folder on, or NULL. */
static const char *standard_part(const char *path)
{
    const char *folder = strstr(path, "/lib/python3");
    folder = folder ? folder : strstr(path, "/lib64/python3");
    const char *end = folder ? strchr(strchr(folder + 1, '/') + 1, '/') : NULL;
    return starts_with(path, "<frozen ") ? path + strlen("<frozen ") : end ? end + 1 : NULL;
}

bool python_is_standard(const char *path)
{
    return !installed_part(path) && standard_part(path);
}

struct short_name python_package_of(const char *path)
{
    const char *part = installed_part(path), *name = file_name_of(path);
    part = part ? part : standard_part(path);
    if (!part && *path != '/' && *path != '.')
        part = path;
    if (!part && name > path && strcmp(name, "__init__.py") == 0)
        for (part = name - 1; part > path && part[-1] != '/';)
            part--;
    part = part ? part : name;
    if (is_inductor_file(name))
        return (struct short_name){"torch.compile"};
    struct short_name package;
    snprintf(package.text, sizeof package.text, "%.*s",
             (int)strcspn(part, *part == '<' ? "." : "/.>"), part);
    return package;
}
