/* Moves one buffer between host and device, by the steps on its standard input:
 *
 *   pageable N, pinned N   a new buffer of N bytes       edit AT, fill   the host changes it
 *   upload, download       blocking copies               launch          a kernel changes it
 *   upload-async, download-async, wait, wait-event, wait-device
 *   download-rows, download-batch, download-word, set-async   other queued writes to it
 *   use N                  host buffer N, of the same size, takes its place
 *   patch                  a kernel changes a word between the first two samples
 *   report                 an asynchronous download to a pinned buffer of its own
 *   protect                makes the pageable buffer read-only
 *   spin MS                keeps the stream busy         sleep US, free
 */
#include <string.h>
#include <sys/mman.h>

#include "tests/gpu/claim.h"
#include "tests/gpu/kernels.h"

enum { HOST_BUFFERS = 4, REPORT_BYTES = 1024 };

static unsigned char *host, *device, *hosts[HOST_BUFFERS], *report;
static int are_pinned;
static size_t bytes;
static cudaStream_t stream;
static cudaEvent_t event;

static void use(long number)
{
    EXPECT(number >= 0 && number < HOST_BUFFERS);
    if (!hosts[number]) {
        if (are_pinned)
            EXPECT(cudaMallocHost((void **)&hosts[number], bytes) == 0);
        else
            EXPECT((hosts[number] = malloc(bytes)));
        memset(hosts[number], 1, bytes);
    }
    host = hosts[number];
}

static void allocate(long size, int is_pinned)
{
    bytes = (size_t)size;
    are_pinned = is_pinned;
    memset(hosts, 0, sizeof hosts);
    use(0);
    EXPECT(cudaMalloc((void **)&device, bytes) == 0);
}

static cudaError_t download_report(void)
{
    if (!report)
        EXPECT(cudaMallocHost((void **)&report, REPORT_BYTES) == 0);
    return cudaMemcpyAsync(report, device, REPORT_BYTES, cudaMemcpyDeviceToHost, stream);
}

static cudaError_t download_batch(void)
{
#if CUDART_VERSION >= 13000
    /* Only the second of the two copies goes to the host. */
    void *destinations[] = {device + 64, host};
    const void *sources[] = {device, device};
    size_t sizes[] = {8, 8}, first = 0;
    struct cudaMemcpyAttributes attributes = {.srcAccessOrder = cudaMemcpySrcAccessOrderStream};
    return cudaMemcpyBatchAsync(destinations, sources, sizes, 2, &attributes, &first, 1, stream);
#else
    return cudaErrorNotSupported;
#endif
}

static cudaError_t call(const char *step)
{
    if (!strcmp(step, "upload"))
        return cudaMemcpy(device, host, bytes, cudaMemcpyHostToDevice);
    if (!strcmp(step, "download"))
        return cudaMemcpy(host, device, bytes, cudaMemcpyDeviceToHost);
    if (!strcmp(step, "upload-async"))
        return cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, stream);
    if (!strcmp(step, "download-async"))
        return cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, stream);
    if (!strcmp(step, "download-rows"))
        return cudaMemcpy2DAsync(host, bytes / 2, device, 8, 8, 2, cudaMemcpyDeviceToHost, stream);
    if (!strcmp(step, "download-word"))
        return cudaMemcpyAsync(host + 64, device, 4, cudaMemcpyDeviceToHost, stream);
    if (!strcmp(step, "download-batch"))
        return download_batch();
    if (!strcmp(step, "report"))
        return download_report();
    if (!strcmp(step, "set-async"))
        return cudaMemsetAsync(host, 0, bytes, stream);
    if (!strcmp(step, "wait"))
        return cudaStreamSynchronize(stream);
    if (!strcmp(step, "wait-event"))
        return cudaEventRecord(event, stream) ? cudaErrorUnknown : cudaEventSynchronize(event);
    if (!strcmp(step, "wait-device"))
        return cudaDeviceSynchronize();
    return strcmp(step, "free") ? cudaErrorInvalidValue : cudaFreeHost(host);
}

static long number(void)
{
    char word[32];
    EXPECT(scanf("%31s", word) == 1);
    return strtol(word, NULL, 10);
}

int main(void)
{
    EXPECT(cudaStreamCreateWithFlags(&stream, 0) == 0 && cudaEventCreate(&event) == 0);
    for (char step[32]; scanf("%31s", step) == 1;) {
        if (!strcmp(step, "pageable") || !strcmp(step, "pinned"))
            allocate(number(), !strcmp(step, "pinned"));
        else if (!strcmp(step, "use"))
            use(number());
        else if (!strcmp(step, "edit"))
            host[number()]++;
        else if (!strcmp(step, "protect"))
            EXPECT(!mprotect(host - (uintptr_t)host % 4096, bytes, PROT_READ));
        else if (!strcmp(step, "fill"))
            memset(host, host[0] + 1, bytes);
        else if (!strcmp(step, "launch"))
            launch_increment((int *)device, 1, stream);
        else if (!strcmp(step, "patch"))
            launch_increment((int *)(device + 128), 1, stream);
        else if (!strcmp(step, "spin"))
            launch_spin((int)number(), stream);
        else if (!strcmp(step, "sleep"))
            usleep((useconds_t)number());
        else
            EXPECT(call(step) == 0);
    }
    return 0;
}
