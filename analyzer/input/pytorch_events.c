#include "analyzer/input/pytorch_events.h"

#include <stdio.h>
#include <string.h>

#include "analyzer/input/import_samples.h"

/* PyTorch cuts sys.path off the front of file names, so libraries are known by name alone. Returns
 * what to put back for the later layers to know them, or NULL for a file of the user's. */
static const char *library_folder(const char *file)
{
    static const char packages[] =
        " torch torchvision torchaudio torchrec torchmetrics torch_geometric torch_tensorrt "
        "triton numpy transformers tokenizers safetensors huggingface_hub accelerate diffusers "
        "peft deepspeed lightning lightning_fabric lightning_utilities pytorch_lightning apex "
        "flash_attn xformers einops timm PIL cv2 albumentations pandas pyarrow scipy sklearn "
        "sympy h5py fsspec webdataset tqdm rich wandb tensorboard yaml omegaconf jinja2 "
        "requests urllib3 packaging typing_extensions _distutils_hack ";
    static const char standard[] =
        " _weakrefset abc argparse ast asyncio base64 bisect codecs collections concurrent "
        "contextlib copy copyreg csv ctypes dataclasses datetime dis email encodings enum "
        "fnmatch functools genericpath glob gzip hashlib heapq hmac http importlib inspect json "
        "linecache logging multiprocessing os pathlib pickle posixpath queue random re runpy "
        "selectors shutil signal socket ssl subprocess tarfile tempfile textwrap threading "
        "tokenize traceback typing urllib uuid warnings weakref zipfile ";
    char word[32];
    snprintf(word, sizeof word, " %.*s ", (int)strcspn(file, "/.("), file);
    return strstr(packages, word)                            ? ".../site-packages/"
           : strstr(standard, word)                          ? ".../lib/python3/"
           : *file == '<' || strstr(file, "/torchinductor_") ? ""
                                                             : NULL;
}

/* Takes `text`. */
static uint32_t taken_text(struct import *import, char *text)
{
    uint32_t id = (uint32_t)import_text(import, text, strlen(text));
    free(text);
    return id;
}

/* "<built-in method acquire of _thread.lock object at 0x7f...>" is _thread.lock.acquire. */
static void add_built_in(struct import *import, const char *name, struct scope scope)
{
    const char *function = strchr(name, ' ') + 1;
    function += strcspn(function, " ");
    function += *function == ' ';
    int length = (int)strcspn(function, " >");
    const char *type =
        starts_with(function + length, " of ") ? function + length + strlen(" of ") : "";
    type = starts_with(type, "type ") || starts_with(type, "PyCapsule ") ? "" : type;
    char *text = format_string("%.*s%s%.*s", (int)strcspn(type, " >"), type, *type ? "." : "",
                               length, function);
    scope.kind = SCOPE_BUILT_IN;
    scope.activity = (uint8_t)import_activity(text);
    scope.name_id = taken_text(import, text);
    APPEND(import->stacks.scopes) = scope;
}

/* "nn.Module: Linear_3" is the fourth of its class. */
static void add_module(struct import *import, const char *name, struct scope scope)
{
    const char *counter = strrchr(name, '_');
    scope.kind = SCOPE_MODULE;
    scope.name_id =
        (uint32_t)import_text(import, name, counter ? (size_t)(counter - name) : strlen(name));
    APPEND(import->stacks.scopes) = scope;
}

/* "train.py(42): step". */
static void add_python_function(struct import *import, const char *name, struct scope scope)
{
    const char *close = starts_with(name, "<string>") ? NULL : strstr(name, "): ");
    const char *open = close ? memrchr(name, '(', (size_t)(close - name)) : NULL;
    if (!open)
        return;
    const char *function = close + strlen("): "), *folder = library_folder(name);
    scope.kind = folder ? SCOPE_LIBRARY_PYTHON : SCOPE_PYTHON;
    scope.file_id =
        taken_text(import, format_string("%s%.*s", folder ? folder : "", (int)(open - name), name));
    scope.line = (uint32_t)strtoul(open + 1, NULL, 10);
    scope.name_id = (uint32_t)import_text(import, function, strlen(function));
    APPEND(import->stacks.scopes) = scope;
}

static void add_operator(struct import *import, const char *name, struct scope scope)
{
    static const char backward[] = "autograd::engine::evaluate_function: ";
    scope.kind = starts_with(name, backward)   ? SCOPE_BACKWARD
                 : starts_with(name, "aten::") ? SCOPE_ATEN_OPERATOR
                                               : SCOPE_OPERATOR;
    name += scope.kind == SCOPE_BACKWARD ? strlen(backward) : 0;
    scope.name_id = (uint32_t)import_text(import, name, strlen(name));
    APPEND(import->stacks.scopes) = scope;
}

static int64_t memory_kind(const char *text)
{
    static const struct {
        const char *name;
        int64_t kind;
    } kinds[] = {{"Pageable", MEMORY_PAGEABLE},
                 {"Pinned", MEMORY_PINNED},
                 {"Device", MEMORY_DEVICE},
                 {"Array", MEMORY_DEVICE},
                 {"Managed", MEMORY_MANAGED}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (starts_with(text, kinds[i].name))
            return kinds[i].kind;
    }
    return ABSENT;
}

/* "Memcpy HtoD (Pageable -> Device)". */
static void describe_copy(const char *name, struct work_row *row)
{
    const char *to = strstr(name, "to"), *source = strchr(name, '('), *arrow = strstr(name, "-> ");
    if (to && to > name)
        row->direction = to[-1] == 'H'   ? (to[2] == 'H' ? DIRECTION_ON_HOST : DIRECTION_UPLOAD)
                         : to[2] == 'H'  ? DIRECTION_DOWNLOAD
                         : to[-1] == 'P' ? DIRECTION_PEER
                                         : DIRECTION_ON_DEVICE;
    if (source && arrow) {
        row->source_kind = memory_kind(source + 1);
        row->destination_kind = memory_kind(arrow + strlen("-> "));
    }
}

static void add_work(struct import *import, enum category category, const char *name,
                     const struct pytorch_event *event)
{
    struct work_row row = event->row;
    row.operation = category == CATEGORY_KERNEL ? OP_LAUNCH
                    : category == CATEGORY_COPY ? OP_COPY
                                                : OP_MEMSET;
    /* CUPTI gives zero for both where it could not time the work. */
    if (event->start_ns || event->duration_ns) {
        row.start_ns = event->start_ns;
        row.duration_ns = event->duration_ns;
    }
    row.device_id = row.device_id == ABSENT ? event->pid : row.device_id;
    row.stream_id = row.stream_id == ABSENT ? event->thread_id : row.stream_id;
    if (category == CATEGORY_KERNEL && *name)
        row.name_id = import_text(import, name, strlen(name));
    else if (category == CATEGORY_COPY)
        describe_copy(name, &row);
    else if (starts_with(name, "Memset ("))
        row.destination_kind = memory_kind(name + strlen("Memset ("));
    import_work(import, &row);
}

/* An event is known by the correlation id of the call that recorded it. */
static void add_synchronization(struct import *import, const struct pytorch_event *event)
{
    int64_t event_id = event->awaited_correlation_id;
    APPEND(import->links) =
        (struct import_link){event->row.correlation_id, event->row.stream_id, event_id};
    if (event_id != ABSENT)
        APPEND(import->links) = (struct import_link){event_id, event->awaited_stream_id, event_id};
}

void pytorch_import_event(struct import *import, enum category category, const char *name,
                          const struct pytorch_event *event)
{
    struct scope scope = {.thread_id = event->thread_id,
                          .start_ns = event->start_ns,
                          .end_ns = event->start_ns + event->duration_ns};
    switch (category) {
    case CATEGORY_OPERATOR:
        import_cover(import, scope.start_ns, scope.end_ns);
        add_operator(import, name, scope);
        break;
    case CATEGORY_PYTHON:
        (starts_with(name, "<built-in ")    ? add_built_in
         : starts_with(name, "nn.Module: ") ? add_module
                                            : add_python_function)(import, name, scope);
        break;
    case CATEGORY_ANNOTATION:
        import_range(import, scope.thread_id, scope.start_ns, scope.end_ns, name);
        break;
    case CATEGORY_OVERHEAD:
        import_overhead(import, scope.thread_id, scope.start_ns, scope.end_ns, name);
        break;
    case CATEGORY_CALL:
        import_call(import, &(struct import_call){event->thread_id, event->start_ns,
                                                  event->duration_ns, event->row.correlation_id,
                                                  ABSENT, import_api(import, name), ABSENT});
        break;
    case CATEGORY_KERNEL:
    case CATEGORY_COPY:
    case CATEGORY_MEMSET:
        add_work(import, category, name, event);
        break;
    case CATEGORY_SYNCHRONIZATION:
        add_synchronization(import, event);
        break;
    default:
        break;
    }
}
