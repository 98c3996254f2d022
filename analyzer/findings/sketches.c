#include "analyzer/findings/sketches.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "analyzer/run/names.h"
#include "analyzer/run/stack.h"

extern const char *const sketch_lines[]; /* of all the files, up to a NULL */

static const struct {
    const char *key, *name;
    const char *const places[5]; /* of its files and binaries; an environment may have its name */
} languages[] = {
    [IN_CUDA] = {.key = "cuda"},
    [IN_OPENCL] = {.key = "opencl"},
    [IN_PYTORCH] = {"pytorch",
                    "PyTorch",
                    {"*-packages/torch/*", "torch/*", "libtorch*", "libc10*"}},
    [IN_CUPY] = {"cupy", "CuPy", {"*-packages/cupy/*", "*/cupyx/*", "*/cupy_backends/*"}},
    [IN_NUMBA] = {"numba", "Numba", {"*/numba/cuda/*", "*/numba_cuda/*"}},
    [IN_JAX] = {"jax", "JAX", {"*/jax/_src/*", "*/jaxlib/*", "xla_cuda_plugin*"}},
    [IN_OTHER_PYTHON] = {.key = "python"},
    [IN_SHELL] = {.key = "shell"}};

static bool is_of(enum language language, const struct module *module, const char *file)
{
    const char *const *places = languages[language].places;
    return matches_any(file, places) ||
           (module && (matches_any(module->name, places) || matches_any(module->path, places)));
}

/* A stack may show no more than the script's line. Then any other stack has to tell. */
static enum language framework_of(const struct run *run, const struct origin *origin)
{
    for (struct stack_walk walk = stack_walk(run, origin); stack_next(&walk);) {
        for (enum language language = IN_PYTORCH; language <= IN_JAX; language++) {
            if (is_of(language, walk.module, walk.position.file))
                return language;
        }
    }
    for (enum language language = IN_PYTORCH; language <= IN_JAX; language++) {
        FOR_EACH (module, run->modules) {
            if (is_of(language, module, NULL))
                return language;
        }
    }
    return IN_OTHER_PYTHON;
}

enum language language_of(const struct run *run, const struct origin *origin)
{
    return run_main_device(run)->is_opencl   ? IN_OPENCL
           : stack_is_in_python(run, origin) ? framework_of(run, origin)
                                             : IN_CUDA;
}

static bool has_word(const char *line, const char *word)
{
    for (size_t size; *line; line += size + (line[size] != '\0')) {
        size = strcspn(line, " ,\n");
        if (size == strlen(word) && strncmp(line, word, size) == 0)
            return true;
    }
    return false;
}

/* The line after its heading, or NULL. */
static const char *const *find_sketch(const char *name, enum language language)
{
    for (const char *const *line = sketch_lines; *line; line++) {
        if (**line == '=' && has_word(*line, name) && has_word(*line, languages[language].key))
            return line + 1;
    }
    return NULL;
}

static bool is_shown(const char *tags, unsigned cases)
{
    static const struct {
        unsigned bit;
        const char *with, *without;
    } known[] = {{WAIT_STAYS, "@wait", "@!wait"},
                 {OTHER_SOURCES, "@other", "@!other"},
                 {SEVERAL, "@several", "@!several"},
                 {DOWNLOADS, "@download", "@!download"}};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (has_word(tags, cases & known[i].bit ? known[i].without : known[i].with))
            return false;
    }
    return true;
}

/* `sign` is that of the lines which only this form has. */
static char *form_of(const struct finding *finding, const char *const *lines, char sign,
                     const char *other_framework)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    if (!file)
        out_of_memory();
    if (other_framework)
        fprintf(file, "# In %s's terms:\n", other_framework);
    for (; *lines && **lines != '='; lines++) {
        const char *tags = strstr(*lines, "  @");
        if ((**lines != ' ' && **lines != sign) || (tags && !is_shown(tags, finding->cases)))
            continue;
        for (const char *at = *lines + 2; at != tags && *at != '\n'; at++) {
            if (strncmp(at, "{N}", 3) == 0) {
                fprintf(file, "%d", finding->advised_number);
                at += 2;
            } else {
                fputc(*at, file);
            }
        }
        fputc('\n', file);
    }
    fclose(file);
    text[size - (size > 0)] = '\0';
    return text;
}

void sketch_fix(struct finding *finding, const char *name, enum language language)
{
    bool is_python = language >= IN_PYTORCH;
    /* Numba and JAX work with NumPy's arrays, as CuPy does. */
    bool is_like_cupy = language == IN_NUMBA || language == IN_JAX;
    const enum language nearest[] = {language,
                                     is_like_cupy ? IN_CUPY : language,
                                     is_python ? IN_PYTORCH : IN_CUDA,
                                     is_python ? IN_CUPY : IN_CUDA,
                                     IN_CUDA,
                                     IN_SHELL,
                                     IN_PYTORCH};
    const char *const *lines = NULL;
    enum language found = language;
    for (size_t i = 0; !lines && i < COUNT_OF(nearest); i++)
        lines = find_sketch(name, found = nearest[i]);
    assert(lines);
    const char *other_framework = found == language ? NULL : languages[found].name;
    finding->before = form_of(finding, lines, '-', other_framework);
    finding->after = form_of(finding, lines, '+', other_framework);
    if (is_python && **lines == '>')
        finding->in_python =
            format_string("%s%s%.*s", other_framework ? other_framework : "",
                          other_framework ? ": " : "", (int)strcspn(*lines + 2, "\n"), *lines + 2);
}
