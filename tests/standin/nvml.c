/* NVML for the first GPU: a PCIe 5 x16 card whose link runs at generation 3, x8. Others hold all
 * but 1 GiB of its memory. */
#include <string.h>

#include "tests/standin/standin.h"

enum { NVML_ERROR_NOT_SUPPORTED = 3, NVML_ERROR_NOT_FOUND = 6 };

int nvmlInit_v2(void);
int nvmlDeviceGetHandleByUUID(const char *uuid, void **device);
int nvmlDeviceGetPciInfo_v3(void *device, void *info);
int nvmlDeviceGetMemoryInfo(void *device, unsigned long long total_free_used[3]);

static char first_device;

int nvmlInit_v2(void)
{
    return 0;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, void **device)
{
    *device = &first_device;
    return strcmp(uuid, "GPU-ab010000-0000-0000-0000-000000000000") ? NVML_ERROR_NOT_FOUND : 0;
}

int nvmlDeviceGetPciInfo_v3(void *device, void *info)
{
    (void)device, (void)info;
    return NVML_ERROR_NOT_SUPPORTED;
}

int nvmlDeviceGetMemoryInfo(void *device, unsigned long long total_free_used[3])
{
    total_free_used[0] = 16ULL << 30;
    total_free_used[1] = (1ULL << 30) - device_used_bytes();
    total_free_used[2] = total_free_used[0] - total_free_used[1];
    return device == &first_device ? 0 : NVML_ERROR_NOT_FOUND;
}

#define READING(name, result)                                                                      \
    int name(void *device, unsigned *value);                                                       \
    int name(void *device, unsigned *value)                                                        \
    {                                                                                              \
        *value = result;                                                                           \
        return device == &first_device ? 0 : NVML_ERROR_NOT_FOUND;                                 \
    }

READING(nvmlDeviceGetMaxPcieLinkGeneration, 5)
READING(nvmlDeviceGetMaxPcieLinkWidth, 16)
READING(nvmlDeviceGetCurrPcieLinkGeneration, 3)
READING(nvmlDeviceGetCurrPcieLinkWidth, 8)
