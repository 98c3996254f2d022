/* Launches before, during and after a profile of its own. For that it calls CUPTI as PyTorch's
 * profiler does, which goes on when it cannot subscribe. `guest_program linked` calls directly, and
 * `guest_program looked-up` through dlsym. It prints how many kernels its profile got with
 * times that lie within the profile, on its own clock. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include <cupti.h>

#include "shim/base/clock.h"
#include "tests/gpu/claim.h"
#include "tests/gpu/kernels.h"

enum { LAUNCHES = 50, BUFFER_BYTES = 4 << 20, TICKS_PER_NS = 2 };
enum { MARGIN_US = 2000 }; /* more than CUPTI's error in a device's time */

static bool is_linked;
static atomic_int kernel_count;
static _Atomic uint64_t start_ticks;

#define CUPTI(function)                                                                            \
    (is_linked ? (function) : (__typeof__(function) *)dlsym(RTLD_DEFAULT, #function))

static void CUPTIAPI ignore_callback(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                     const void *details)
{
    (void)data, (void)domain, (void)id, (void)details;
}

/* Ahead of the clocks that it replaces, since the stand-in's device runs by it. */
static uint64_t CUPTIAPI ticks(void)
{
    return (uint64_t)clock_ns(CLOCK_REALTIME) * TICKS_PER_NS;
}

static void CUPTIAPI lend_buffer(uint8_t **buffer, size_t *bytes, size_t *max_records)
{
    *buffer = calloc(1, BUFFER_BYTES);
    *bytes = BUFFER_BYTES;
    *max_records = 0;
}

static void CUPTIAPI count_kernels(CUcontext context, uint32_t stream, uint8_t *buffer,
                                   size_t bytes, size_t valid_bytes)
{
    (void)context, (void)stream, (void)bytes;
    CUpti_Activity *record = NULL;
    while (cuptiActivityGetNextRecord(buffer, valid_bytes, &record) == CUPTI_SUCCESS) {
        const CUpti_ActivityKernel9 *kernel = (void *)record;
        kernel_count += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL &&
                        start_ticks < kernel->start && kernel->start < kernel->end &&
                        kernel->end < ticks();
    }
}

static void launch(void)
{
    for (int i = 0; i < LAUNCHES; i++)
        launch_increment(NULL, 1, NULL);
    EXPECT(cudaDeviceSynchronize() == cudaSuccess);
}

static void profile_launches(void)
{
    static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                               CUPTI_ACTIVITY_KIND_MEMCPY,
                                               CUPTI_ACTIVITY_KIND_RUNTIME};
    CUpti_SubscriberHandle subscriber;
    bool is_alone = CUPTI(cuptiSubscribe)(&subscriber, ignore_callback, NULL) == CUPTI_SUCCESS;
    EXPECT(!CUPTI(cuptiActivityRegisterTimestampCallback)(ticks));
    EXPECT(!CUPTI(cuptiActivityRegisterCallbacks)(lend_buffer, count_kernels));
    start_ticks = ticks();
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        EXPECT(!CUPTI(cuptiActivityEnable)(kinds[i]));
    usleep(MARGIN_US);
    launch();
    usleep(MARGIN_US);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        EXPECT(!CUPTI(cuptiActivityDisable)(kinds[i]));
    EXPECT(!CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    if (is_alone)
        EXPECT(!CUPTI(cuptiUnsubscribe)(subscriber));
    if (is_linked)
        EXPECT(!cuptiFinalize());
}

int main(int argc, char **argv)
{
    EXPECT(argc == 2);
    is_linked = strcmp(argv[1], "linked") == 0;
    launch();
    usleep(500000); /* a recorder has had those kernels' records by then */
    profile_launches();
    launch();
    printf("%d\n", kernel_count);
    return 0;
}
