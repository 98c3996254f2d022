/* NVTX's tool interface. Each copy of NVTX in the process, and every library has its own, calls
 * InitializeInjectionNvtx2 when it is first used, and gets the functions here. CUPTI has no part
 * in this, so ranges work before CUDA starts, and with OpenCL. */
#include <wchar.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include "shim/host/ranges.h"
#include "shim/host/registered_names.h"

enum { WIDE_NAME_MAX_BYTES = 1024 };

__attribute__((visibility("default"))) int
InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table);

/* Room for a wide name, until the end of the block that it is used in. */
#define NAME_BUFFER ((unsigned char[WIDE_NAME_MAX_BYTES]){0})

/* As UTF-8, whatever the program's locale. */
static const char *narrowed(const wchar_t *text, unsigned char name[WIDE_NAME_MAX_BYTES])
{
    if (!text)
        return NULL;
    unsigned char *end = name;
    for (; *text && end + 4 < name + WIDE_NAME_MAX_BYTES; text++) {
        uint32_t code = (uint32_t)*text > 0x10ffff ? '?' : (uint32_t)*text;
        int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        *end++ = (trailing ? 0xff80 >> trailing : 0) | code >> 6 * trailing;
        while (trailing--)
            *end++ = 0x80 | (code >> 6 * trailing & 0x3f);
    }
    *end = '\0';
    return (const char *)name;
}

static struct range_name plain_name(const char *text)
{
    return (struct range_name){.text = text};
}

static struct range_name event_name(const nvtxEventAttributes_t *event,
                                    unsigned char buffer[WIDE_NAME_MAX_BYTES])
{
    switch (event ? event->messageType : NVTX_MESSAGE_UNKNOWN) {
    case NVTX_MESSAGE_TYPE_ASCII:
        return plain_name(event->message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE:
        return plain_name(narrowed(event->message.unicode, buffer));
    case NVTX_MESSAGE_TYPE_REGISTERED:
        return (struct range_name){.handle = (uintptr_t)event->message.registered};
    default:
        return plain_name(NULL);
    }
}

static int push_in_domain(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    return range_push((uintptr_t)domain, event_name(event, NAME_BUFFER));
}

static int push_event(const nvtxEventAttributes_t *event)
{
    return range_push(0, event_name(event, NAME_BUFFER));
}

static int push_text(const char *text)
{
    return range_push(0, plain_name(text));
}

static int push_wide(const wchar_t *text)
{
    return range_push(0, plain_name(narrowed(text, NAME_BUFFER)));
}

static int pop_in_domain(nvtxDomainHandle_t domain)
{
    return range_pop((uintptr_t)domain);
}

static int pop(void)
{
    return range_pop(0);
}

static nvtxRangeId_t start_event(const nvtxEventAttributes_t *event)
{
    return range_open(event_name(event, NAME_BUFFER));
}

static nvtxRangeId_t start_in_domain(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    (void)domain;
    return start_event(event);
}

static nvtxRangeId_t start_text(const char *text)
{
    return range_open(plain_name(text));
}

static nvtxRangeId_t start_wide(const wchar_t *text)
{
    return range_open(plain_name(narrowed(text, NAME_BUFFER)));
}

static void end_in_domain(nvtxDomainHandle_t domain, nvtxRangeId_t range)
{
    (void)domain;
    range_close(range);
}

static nvtxDomainHandle_t create_domain(const char *name)
{
    return name ? (nvtxDomainHandle_t)name_handle(name) : NULL;
}

static nvtxDomainHandle_t create_wide_domain(const wchar_t *name)
{
    return create_domain(narrowed(name, NAME_BUFFER));
}

static nvtxStringHandle_t register_text(nvtxDomainHandle_t domain, const char *text)
{
    (void)domain;
    return (nvtxStringHandle_t)ranges_register_name(text);
}

static nvtxStringHandle_t register_wide(nvtxDomainHandle_t domain, const wchar_t *text)
{
    return register_text(domain, narrowed(text, NAME_BUFFER));
}

/* The first cast checks the function's type. */
#define HOOK(module, name, function)                                                               \
    {                                                                                              \
        NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##name,                                      \
            (NvtxFunctionPointer)(nvtx##name##_impl_fntype)(function)                              \
    }

/* NVTX turns the functions that get no hook into no-ops. */
static const struct hook {
    NvtxCallbackModule module;
    unsigned id;
    NvtxFunctionPointer function;
} hooks[] = {
    HOOK(CORE, RangePushEx, push_event),
    HOOK(CORE, RangePushA, push_text),
    HOOK(CORE, RangePushW, push_wide),
    HOOK(CORE, RangePop, pop),
    HOOK(CORE, RangeStartEx, start_event),
    HOOK(CORE, RangeStartA, start_text),
    HOOK(CORE, RangeStartW, start_wide),
    HOOK(CORE, RangeEnd, range_close),
    HOOK(CORE2, DomainRangePushEx, push_in_domain),
    HOOK(CORE2, DomainRangePop, pop_in_domain),
    HOOK(CORE2, DomainRangeStartEx, start_in_domain),
    HOOK(CORE2, DomainRangeEnd, end_in_domain),
    HOOK(CORE2, DomainCreateA, create_domain),
    HOOK(CORE2, DomainCreateW, create_wide_domain),
    HOOK(CORE2, DomainRegisterStringA, register_text),
    HOOK(CORE2, DomainRegisterStringW, register_wide),
};

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table)
{
    const NvtxExportTableCallbacks *callbacks = export_table(NVTX_ETID_CALLBACKS);
    if (!callbacks)
        return false;
    for (const struct hook *hook = hooks; hook < hooks + sizeof hooks / sizeof *hooks; hook++) {
        NvtxFunctionTable table = NULL;
        unsigned size = 0;
        if (callbacks->GetModuleFunctionTable(hook->module, &table, &size) && hook->id < size &&
            table[hook->id])
            *table[hook->id] = hook->function;
    }
    return true;
}
