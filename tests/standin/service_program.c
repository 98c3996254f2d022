/* A service, on the stand-in or on a GPU: service_program STYLE REQUESTS...
 * Each request is a range, with a name of its own. After each number of requests
 * it prints its resident memory in bytes. The style may hold these words:
 *   threads     each request has a new thread, and launches a kernel
 *   registered  each name is a registered string
 *   long        names have 1,000 bytes
 *   stalled     the disk does not answer meanwhile */
#include <pthread.h>
#include <string.h>

#include <nvtx3/nvToolsExt.h>

#include "tests/gpu/claim.h"
#include "tests/gpu/kernels.h"
#include "tests/standin/standin.h"

#pragma weak disk_stall

static const char *style;

static void push_registered(nvtxStringHandle_t name)
{
    nvtxRangePushEx(&(nvtxEventAttributes_t){.version = NVTX_VERSION,
                                             .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                             .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                             .message.registered = name});
}

static void *serve(void *unused)
{
    static long number;
    char name[1024];
    snprintf(name, sizeof name, "%-*s %ld", strstr(style, "long") ? 1000 : 0, "request", number++);
    if (strstr(style, "registered"))
        push_registered(nvtxDomainRegisterStringA(NULL, name));
    else
        nvtxRangePushA(name);
    if (strstr(style, "threads"))
        launch_increment(NULL, 1, NULL);
    nvtxRangePop();
    return unused;
}

static void serve_in_new_thread(void)
{
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, serve, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void print_memory(void)
{
    char text[128];
    FILE *file = fopen("/proc/self/statm", "r");
    EXPECT(file && fgets(text, sizeof text, file) && fclose(file) == 0);
    printf("%ld\n", strtol(strchr(text, ' '), NULL, 10) * getpagesize());
}

static void mark(nvtxStringHandle_t name)
{
    push_registered(name);
    nvtxRangePop();
}

int main(int argc, char **argv)
{
    style = argv[1];
    nvtxStringHandle_t often = nvtxDomainRegisterStringA(NULL, "often");
    nvtxStringHandle_t seldom = nvtxDomainRegisterStringA(NULL, "seldom");
    EXPECT(cudaDeviceSynchronize() == cudaSuccess);
    if (strstr(style, "stalled"))
        disk_stall(true);
    for (int i = 2; i < argc; i++) {
        for (long left = strtol(argv[i], NULL, 10); left > 0; left--) {
            if (left % 1000 == 0)
                mark(often);
            if (strstr(style, "threads"))
                serve_in_new_thread();
            else
                serve(NULL);
        }
        EXPECT(cudaDeviceSynchronize() == cudaSuccess);
        print_memory();
    }
    mark(seldom);
    if (strstr(style, "stalled"))
        disk_stall(false);
    return 0;
}
