#include "shim/python/interpreter.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shim/process/modules.h"

enum { FIRST_MINOR = 10, LAST_MINOR = 14 };

/* Taken with offsetof from each version's headers; the columns are those of struct layout. */
static const struct layout layouts[LAST_MINOR - FIRST_MINOR + 1] = {
    {24, false, 0, 24, 32, 96, 0, 100, 40, 104, 112, 120, 0, 176, 48, 72},
    {56, true, 8, 48, 32, 56, 69, 70, 72, 112, 128, 136, 0, 184, 48, 72},
    {56, true, 0, 8, 0, 56, 70, 71, 68, 112, 128, 136, 92, 192, 40, 56},
    {72, false, 0, 8, 0, 56, 70, 71, 68, 112, 128, 136, 92, 200, 40, 56},
    {72, false, 0, 8, 0, 56, 74, 75, 68, 112, 128, 136, 92, 208, 40, 56},
};

struct interpreter interpreter;

/* The loader has filled this in, so asking costs other programs nothing. */
__attribute__((weak, visibility("default"))) const char *Py_GetVersion(void);

/* NULL for another version, and for an alpha or a beta, whose structures may still change. */
static const struct layout *layout_of(const char *version)
{
    if (strncmp(version, "3.", 2) != 0)
        return NULL;
    long minor = strtol(version + 2, NULL, 10);
    return minor < FIRST_MINOR || minor > LAST_MINOR || strpbrk(version, "ab")
               ? NULL
               : &layouts[minor - FIRST_MINOR];
}

/* Extension modules find the interpreter in the same way, be it in the executable or a library. */
static void *symbol_named(const char *name)
{
    void *symbol = dlsym(RTLD_DEFAULT, name);
    if (!symbol)
        dlerror(); /* not the program's error */
    return symbol;
}

/* Each of these builds has larger objects or frames, and a function that only it exports. */
static const char *unusual_build(void)
{
    return symbol_named("_Py_DecRefShared")       ? " free-threaded"
           : symbol_named("_Py_NegativeRefcount") ? " debug"
                                                  : "";
}

static size_t symbol_bytes(uintptr_t address)
{
    Dl_info unused;
    const ElfW(Sym) *symbol = NULL;
    return dladdr1((void *)address, &unused, (void **)&symbol, RTLD_DL_SYMENT) && symbol
               ? symbol->st_size
               : 0;
}

static bool find_machine_code(void)
{
    uintptr_t loop = (uintptr_t)symbol_named("_PyEval_EvalFrameDefault");
    size_t loop_bytes = symbol_bytes(loop);
    struct module module;
    if (!loop_bytes || !module_at(loop, &module))
        return false;
    interpreter.loop_start = loop;
    interpreter.loop_end = loop + loop_bytes;
    interpreter.text_start = module.segment_start;
    interpreter.text_end = module.segment_end;
    return true;
}

static bool find_symbols(void)
{
    interpreter.code_type = (uintptr_t)symbol_named("PyCode_Type");
    interpreter.this_thread = symbol_named("PyGILState_GetThisThreadState");
    interpreter.main_interpreter = symbol_named("PyInterpreterState_Main");
    interpreter.first_thread = symbol_named("PyInterpreterState_ThreadHead");
    if (!(interpreter.is_finalizing = symbol_named("Py_IsFinalizing")))
        interpreter.is_finalizing = symbol_named("_Py_IsFinalizing");
    return interpreter.code_type && interpreter.this_thread && interpreter.main_interpreter &&
           interpreter.first_thread && interpreter.is_finalizing && find_machine_code();
}

static void examine(void)
{
    const char *(*get_version)(void) = symbol_named("Py_GetVersion");
    if (!get_version)
        return;
    char number[16];
    const char *description = get_version(), *build = unusual_build();
    snprintf(number, sizeof number, "%.*s", (int)strcspn(description, " "), description);
    snprintf(interpreter.version, sizeof interpreter.version, "Python %s%s", number, build);
    const struct layout *layout = layout_of(number);
    if (!layout || *build || !find_symbols())
        return;
    interpreter.layout = *layout;
    interpreter.runtime_start = (uintptr_t)symbol_named("_PyRuntime");
    interpreter.runtime_end = interpreter.runtime_start + symbol_bytes(interpreter.runtime_start);
    /* The interpreter's own word on the size of a code object catches patched builds. */
    interpreter.is_readable =
        *(const int64_t *)(interpreter.code_type + TYPE_BASIC_SIZE) == layout->code_bytes;
}

void interpreter_find_linked(void)
{
    if (Py_GetVersion)
        interpreter_find();
}

void interpreter_find(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, examine);
}
