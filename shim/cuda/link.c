#include "shim/cuda/link.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/packet.h"
#include "proto/rows.h"
#include "shim/cuda/contexts.h"
#include "shim/cuda/libraries.h"
#include "shim/queues/threads.h"
#include "shim/queues/writer.h"

enum {
    MAX_DEVICES = 64,
    MAX_NODES = 64,
    REPORT_MIN_BYTES = 8 << 20, /* a thread adds up this much before it looks up device and node */
    BUSY_MIN_BYTES = 16 << 20,  /* between two samples */
};

struct link {
    CUuuid uuid;
    atomic_bool has_uuid, was_tried;
    _Atomic int64_t recent_bytes, bytes_by_node[MAX_NODES];
    /* The polling thread's. */
    void *nvml_device;
    Gpuprof__Device state;
};

static struct link links[MAX_DEVICES];

/* NVML's header is a package of its own, and this part of its interface has never changed. Every
 * function returns 0 for success. */
struct nvml_pci_info {
    char legacy_bus_id[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char bus_id[32];
};

struct nvml_memory {
    unsigned long long total_bytes, free_bytes, used_bytes;
};

static struct {
    int (*nvmlInit_v2)(void);
    int (*nvmlDeviceGetHandleByUUID)(const char *uuid, void **device);
    int (*nvmlDeviceGetMemoryInfo)(void *device, struct nvml_memory *memory);
    int (*nvmlDeviceGetPciInfo_v3)(void *device, struct nvml_pci_info *info);
    int (*nvmlDeviceGetMaxPcieLinkGeneration)(void *device, unsigned *generation);
    int (*nvmlDeviceGetMaxPcieLinkWidth)(void *device, unsigned *width);
    int (*nvmlDeviceGetCurrPcieLinkGeneration)(void *device, unsigned *generation);
    int (*nvmlDeviceGetCurrPcieLinkWidth)(void *device, unsigned *width);
} nvml;

void link_note_device(uint32_t device_id, const CUuuid *uuid)
{
    if (device_id < MAX_DEVICES && !links[device_id].has_uuid) {
        links[device_id].uuid = *uuid;
        links[device_id].has_uuid = true;
    }
}

void link_note_copy(CUcontext context, int64_t bytes)
{
    static THREAD_LOCAL int64_t unreported_bytes;
    unreported_bytes += bytes;
    if (unreported_bytes < REPORT_MIN_BYTES)
        return;
    bytes = unreported_bytes;
    unreported_bytes = 0;
    uint32_t device_id;
    unsigned cpu, node;
    if (cuda.cuptiGetDeviceId(context, &device_id) != CUPTI_SUCCESS || device_id >= MAX_DEVICES)
        return;
    links[device_id].recent_bytes += bytes;
    if (getcpu(&cpu, &node) == 0 && node < MAX_NODES)
        links[device_id].bytes_by_node[node] += bytes;
}

static bool load_nvml(void)
{
    static bool was_tried, is_loaded;
    if (was_tried)
        return is_loaded;
    was_tried = true;
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    is_loaded = library && LOAD_SYMBOL(nvml, library, nvmlInit_v2) &&
                LOAD_SYMBOL(nvml, library, nvmlDeviceGetHandleByUUID) &&
                LOAD_SYMBOL(nvml, library, nvmlDeviceGetMemoryInfo) &&
                LOAD_SYMBOL(nvml, library, nvmlDeviceGetPciInfo_v3) &&
                LOAD_SYMBOL(nvml, library, nvmlDeviceGetMaxPcieLinkGeneration) &&
                LOAD_SYMBOL(nvml, library, nvmlDeviceGetMaxPcieLinkWidth) &&
                LOAD_SYMBOL(nvml, library, nvmlDeviceGetCurrPcieLinkGeneration) &&
                LOAD_SYMBOL(nvml, library, nvmlDeviceGetCurrPcieLinkWidth) &&
                nvml.nvmlInit_v2() == 0;
    return is_loaded;
}

static void read_numa_node(struct link *link)
{
    struct nvml_pci_info pci;
    if (nvml.nvmlDeviceGetPciInfo_v3(link->nvml_device, &pci) != 0)
        return;
    char path[96], text[16];
    snprintf(path, sizeof path, "/sys/bus/pci/devices/%04x:%02x:%02x.0/numa_node", pci.domain,
             pci.bus, pci.device);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    if (fgets(text, sizeof text, file) && text[0] != '-')
        SET_FIELD(&link->state, numa_node, strtol(text, NULL, 10));
    fclose(file);
}

/* Raises a field to what NVML reads. True if that changed it. */
static bool keep_highest(const struct link *link, int (*read)(void *, unsigned *), int64_t *field,
                         protobuf_c_boolean *has_field)
{
    unsigned value = 0;
    if (read(link->nvml_device, &value) != 0 || value <= *field)
        return false;
    *field = value;
    *has_field = true;
    return true;
}

#define KEEP_HIGHEST(link, function, field)                                                        \
    keep_highest(link, nvml.function, &(link)->state.field, &(link)->state.has_##field)

static bool open_device(struct link *link)
{
    if (link->nvml_device || !link->has_uuid || link->was_tried || !load_nvml())
        return link->nvml_device;
    link->was_tried = true;
    char name[48] = "GPU", *end = name + 3;
    for (int i = 0; i < 16; i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        end += sprintf(end, starts_group ? "-%02x" : "%02x", (unsigned char)link->uuid.bytes[i]);
    }
    if (nvml.nvmlDeviceGetHandleByUUID(name, &link->nvml_device) != 0) {
        link->nvml_device = NULL;
        return false;
    }
    return true;
}

static bool update_link_state(struct link *link)
{
    const Gpuprof__Device *state = &link->state;
    bool is_at_best = state->has_link_generation_loaded &&
                      state->link_generation_loaded >= state->link_generation_max &&
                      state->link_width_loaded >= state->link_width_max;
    if (is_at_best || !open_device(link))
        return false;
    if (!state->has_link_generation_max) {
        read_numa_node(link);
        KEEP_HIGHEST(link, nvmlDeviceGetMaxPcieLinkGeneration, link_generation_max);
        KEEP_HIGHEST(link, nvmlDeviceGetMaxPcieLinkWidth, link_width_max);
    }
    bool has_changed =
        KEEP_HIGHEST(link, nvmlDeviceGetCurrPcieLinkGeneration, link_generation_loaded);
    return KEEP_HIGHEST(link, nvmlDeviceGetCurrPcieLinkWidth, link_width_loaded) || has_changed;
}

static bool update_process_node(struct link *link)
{
    int busiest = 0;
    for (int node = 1; node < MAX_NODES; node++) {
        if (link->bytes_by_node[node] > link->bytes_by_node[busiest])
            busiest = node;
    }
    if (!link->bytes_by_node[busiest] ||
        (link->state.has_process_numa_node && link->state.process_numa_node == busiest))
        return false;
    SET_FIELD(&link->state, process_numa_node, busiest);
    return true;
}

static struct link *link_of(int device_id)
{
    struct link *link = &links[device_id];
    if (!link->state.has_id) {
        gpuprof__device__init(&link->state);
        SET_FIELD(&link->state, id, device_id);
    }
    return link;
}

void link_restart(void)
{
    for (struct link *link = links; link < links + MAX_DEVICES; link++) {
        link->state = (Gpuprof__Device){0};
        link->recent_bytes = 0;
        for (int node = 0; node < MAX_NODES; node++)
            link->bytes_by_node[node] = 0;
    }
}

void link_sample_free_memory(void)
{
    for (int id = 0; id < MAX_DEVICES; id++) {
        struct link *link = contexts_use_device(id) ? link_of(id) : NULL;
        struct nvml_memory memory;
        if (!link || !open_device(link) ||
            nvml.nvmlDeviceGetMemoryInfo(link->nvml_device, &memory) != 0 ||
            (link->state.has_least_free_bytes &&
             (int64_t)memory.free_bytes >= link->state.least_free_bytes))
            continue;
        SET_FIELD(&link->state, least_free_bytes, (int64_t)memory.free_bytes);
        writer_add_device(&link->state);
    }
}

void link_sample(void)
{
    for (int id = 0; id < MAX_DEVICES; id++) {
        if (!links[id].recent_bytes || atomic_exchange(&links[id].recent_bytes, 0) < BUSY_MIN_BYTES)
            continue;
        struct link *link = link_of(id);
        bool has_changed = update_process_node(link);
        if (update_link_state(link) || has_changed)
            writer_add_device(&link->state);
    }
    link_sample_free_memory();
}
