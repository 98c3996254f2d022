/* Runs the scenario that its argument names, and prints what the trace must hold (claims.py). */
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>

#include "tests/opencl/setup.h"

enum { ITEMS = 4096, BYTES = ITEMS * 4, THREADS = 4, LAUNCHES_PER_THREAD = 400 };

#define ON "stream_id=$main"
#define UPLOADED "| COPY direction=UPLOAD destination_kind=DEVICE "
#define DOWNLOADED "| COPY direction=DOWNLOAD source_kind=DEVICE "
#define COPIED "COPY flags=ASYNC | COPY direction=ON_DEVICE "
/* The rows that stand for a command's event and for an entry of its wait list. */
#define CLAIM_EVENT(event, queue)                                                                  \
    CLAIM("clEnqueue:event EVENT_RECORD event_id=%lld " queue, NUMBER(event))
#define CLAIM_WAIT(event, queue)                                                                   \
    CLAIM("clEnqueue:wait-list STREAM_WAIT_EVENT event_id=%lld " queue, NUMBER(event))

static cl_uint host[ITEMS], other_host[ITEMS];
static const size_t items = ITEMS, group = 64, zeros[3];
static cl_command_queue queue;
static cl_mem data;

static cl_command_queue make_queue(const char *name, cl_command_queue_properties bits)
{
    CLAIM("clCreateCommandQueue STREAM_CREATE flags=NON_BLOCKING stream_id=$%s", name);
    return clCreateCommandQueue(context, device, bits, NULL);
}

static cl_mem make_buffer(const char *name)
{
    CLAIM("clCreateBuffer ALLOCATE_DEVICE bytes=%d address=$%s", BYTES, name);
    return clCreateBuffer(context, 0, BYTES, NULL, NULL);
}

static void copies(void)
{
    cl_mem second = make_buffer("second");
    CALL(clEnqueueWriteBuffer, (queue, data, CL_TRUE, 0, BYTES, host, 0, NULL, NULL),
         "COPY flags=0 address=$data source_address=%lld content_hash=$zeros " UPLOADED
         "source_kind=PAGEABLE bytes=%d " ON,
         NUMBER(host), BYTES);
    CALL(clEnqueueWriteBuffer, (queue, data, CL_FALSE, 0, BYTES, host, 0, NULL, NULL),
         "COPY flags=ASYNC content_hash=$zeros " UPLOADED);
    CALL(clEnqueueCopyBuffer, (queue, data, second, 0, 0, BYTES, 0, NULL, NULL),
         "COPY address=$second flags=ASYNC | COPY direction=ON_DEVICE bytes=%d", BYTES);
    CALL(clEnqueueReadBuffer, (queue, second, CL_TRUE, 0, BYTES, host, 0, NULL, NULL),
         "COPY content_hash=$zeros " DOWNLOADED "destination_kind=PAGEABLE");
    CALL(clEnqueueFillBuffer, (queue, data, "four", 4, 0, BYTES, 0, NULL, NULL),
         "MEMSET address=$data | MEMSET bytes=%d", BYTES);
    CALL(clEnqueueReadBuffer, (queue, data, CL_TRUE, 0, BYTES, host, 0, NULL, NULL),
         "COPY content_hash=$fours " DOWNLOADED);
    /* The data of this write has not arrived yet. */
    CALL(clEnqueueReadBuffer, (queue, data, CL_FALSE, 0, BYTES, other_host, 0, NULL, NULL),
         "COPY flags=ASYNC content_hash=absent " DOWNLOADED);
    CALL(clEnqueueWriteBuffer, (queue, second, CL_FALSE, 0, BYTES, other_host, 0, NULL, NULL),
         "COPY content_hash=absent " UPLOADED);
    EXPECT(clEnqueueWriteBuffer(queue, data, CL_TRUE, 4, BYTES, (void *)8, 0, NULL, NULL));
    CLAIM("clEnqueueWriteBuffer COPY flags=FAILED error=%d content_hash=absent", -CL_INVALID_VALUE);
    EXPECT(clSetKernelArg(kernel_on(data, 1), 9, 4, host) == CL_INVALID_ARG_INDEX);
    CLAIM("clSetKernelArg OTHER flags=FAILED error=%d stack_id=counted", -CL_INVALID_ARG_INDEX);
    CALL(clFinish, (queue), "WAIT_STREAM " ON);

    const size_t region[] = {100, 7, 2};
    CALL(clEnqueueWriteBufferRect,
         (queue, data, CL_TRUE, zeros, zeros, region, 128, 1024, 0, 0, host, 0, NULL, NULL),
         "COPY " UPLOADED "bytes=1400");
    CALL(clEnqueueCopyBufferRect,
         (queue, data, second, zeros, zeros, region, 128, 1024, 0, 0, 0, NULL, NULL),
         COPIED "bytes=1400");
    CALL(clEnqueueReadBufferRect,
         (queue, second, CL_TRUE, zeros, zeros, region, 0, 0, 0, 0, host, 0, NULL, NULL),
         "COPY " DOWNLOADED "bytes=1400");
}

static cl_mem make_image(void)
{
    CLAIM("clCreateImage ALLOCATE_DEVICE bytes=positive");
    return clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_UNSIGNED_INT8},
                         &(cl_image_desc){.image_type = CL_MEM_OBJECT_IMAGE2D,
                                          .image_width = 32,
                                          .image_height = 32},
                         NULL, NULL);
}

static void images(void)
{
    cl_mem first = make_image(), second = make_image();
    const size_t region[] = {10, 5, 1};
    CALL(clEnqueueFillImage, (queue, first, host, zeros, region, 0, NULL, NULL),
         "MEMSET | MEMSET bytes=200");
    CALL(clEnqueueWriteImage, (queue, first, CL_TRUE, zeros, region, 0, 0, host, 0, NULL, NULL),
         "COPY " UPLOADED "bytes=200");
    CALL(clEnqueueCopyImage, (queue, first, second, zeros, zeros, region, 0, NULL, NULL),
         COPIED "bytes=200");
    CALL(clEnqueueCopyImageToBuffer, (queue, second, data, zeros, region, 0, 0, NULL, NULL),
         COPIED "bytes=200");
    CALL(clEnqueueCopyBufferToImage, (queue, data, first, 0, zeros, region, 0, NULL, NULL),
         COPIED "bytes=200");
    CALL(clEnqueueReadImage, (queue, first, CL_TRUE, zeros, region, 0, 0, host, 0, NULL, NULL),
         "COPY " DOWNLOADED "bytes=200");
}

static void memory(void)
{
    cl_mem filled = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, host, NULL);
    CLAIM("clCreateBuffer ALLOCATE_DEVICE address=$filled");
    CLAIM("clCreateBuffer COPY address=$filled content_hash=$zeros " UPLOADED "bytes=%d", BYTES);
    cl_mem part = clCreateSubBuffer(filled, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                    &(cl_buffer_region){0, BYTES / 2}, NULL);
    CLAIM("clCreateSubBuffer OTHER address=$filled");
    EXPECT(!clReleaseMemObject(part) && !clRetainMemObject(filled) && !clReleaseMemObject(filled));
    CALL(clReleaseMemObject, (filled), "FREE_DEVICE address=$filled");

    cl_mem staging = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, BYTES, NULL, NULL);
    CLAIM("clCreateBuffer ALLOCATE_PINNED bytes=%d", BYTES);
    char *pinned =
        clEnqueueMapBuffer(queue, staging, CL_TRUE, CL_MAP_WRITE, 0, BYTES, 0, NULL, NULL, NULL);
    CLAIM("clEnqueueMapBuffer WAIT_STREAM " ON);
    CALL(clEnqueueWriteBuffer, (queue, data, CL_TRUE, 0, 64, pinned + 64, 0, NULL, NULL),
         "COPY " UPLOADED "source_kind=PINNED");
    CALL(clEnqueueUnmapMemObject, (queue, staging, pinned, 0, NULL, NULL), "OTHER");
    CALL(clReleaseMemObject, (staging), "FREE_PINNED");
}

static void maps(void)
{
    cl_bool is_unified;
    clGetDeviceInfo(device, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof is_unified, &is_unified, NULL);
    const cl_map_flags kinds[] = {CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION};
    for (int i = 0; i < 3; i++) {
        void *view =
            clEnqueueMapBuffer(queue, data, CL_TRUE, kinds[i], 0, 512, 0, NULL, NULL, NULL);
        CLAIM("clEnqueueMapBuffer %s", is_unified || kinds[i] == CL_MAP_WRITE_INVALIDATE_REGION
                                           ? "WAIT_STREAM"
                                           : "COPY " DOWNLOADED "bytes=512");
        CALL(clEnqueueUnmapMemObject, (queue, data, view, 0, NULL, NULL), "%s",
             is_unified || kinds[i] == CL_MAP_READ ? "OTHER"
                                                   : "COPY address=$data " UPLOADED "bytes=512");
    }
}

static void launch(cl_command_queue target, cl_kernel kernel, const cl_event *after,
                   cl_event *event, const char *stream)
{
    CALL(clEnqueueNDRangeKernel, (target, kernel, 1, NULL, &items, &group, !!after, after, event),
         "LAUNCH | LAUNCH name=advance grid_x=64 grid_y=1 block_x=64 stream_id=$%s", stream);
}

static void events(void)
{
    cl_command_queue loose = make_queue("loose", CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_kernel kernel = kernel_on(data, 100);
    cl_event gate = clCreateUserEvent(context, NULL), marker, both[2];
    CLAIM_WAIT(gate, ON);
    launch(queue, kernel, &gate, &both[0], "main");
    CLAIM_EVENT(both[0], ON);
    CLAIM_WAIT(both[0], "stream_id=$loose");
    launch(loose, kernel, &both[0], &both[1], "loose");
    CLAIM_EVENT(both[1], "stream_id=$loose");
    cl_int state;
    CALL(clGetEventInfo, (both[1], CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL),
         "QUERY flags=FAILED error=absent event_id=%lld", NUMBER(both[1]));
    CALL(clSetUserEventStatus, (gate, CL_COMPLETE), "OTHER");
    CALL(clWaitForEvents, (2, both), "WAIT_EVENT event_id=%lld", NUMBER(both[1]));
    CLAIM("clWaitForEvents WAIT_EVENT duration_ns=0 event_id=%lld", NUMBER(both[0]));
    launch(queue, kernel, &both[0], NULL, "main");
    CALL(clEnqueueMarkerWithWaitList, (queue, 0, NULL, &marker), "EVENT_RECORD event_id=%lld " ON,
         NUMBER(marker));
    CALL(clEnqueueNDRangeKernel, (queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL),
         "LAUNCH | LAUNCH grid_x=%d block_x=absent", ITEMS);
}

static void *launch_many(void *name)
{
    cl_command_queue own = make_queue(name, 0);
    cl_kernel kernel = kernel_on(make_buffer(name), 1);
    for (int i = 0; i < LAUNCHES_PER_THREAD; i++)
        launch(own, kernel, NULL, NULL, name);
    CALL(clFinish, (own), "WAIT_STREAM stream_id=$%s", (char *)name);
    return NULL;
}

static void threads(void)
{
    static char names[THREADS][2] = {"a", "b", "c", "d"};
    pthread_t ids[THREADS];
    for (int i = 0; i < THREADS; i++)
        EXPECT(!pthread_create(&ids[i], NULL, launch_many, names[i]));
    for (int i = 0; i < THREADS; i++)
        pthread_join(ids[i], NULL);
}

/* Long enough for several of the recorder's turns. */
static void rounds(void)
{
    cl_kernel kernel = kernel_on(data, 1000);
    for (int i = 0; i < 25; i++) {
        launch(queue, kernel, NULL, NULL, "main");
        CALL(clFinish, (queue), "WAIT_STREAM");
        usleep(20000);
    }
}

/* Claims nothing: it is for the analyzer to find fault with. */
static void wasteful(void)
{
    enum { TABLE_BYTES = 16 << 20 };
    char *table = calloc(1, TABLE_BYTES);
    const char *turns = getenv("TURNS");
    cl_mem copy = clCreateBuffer(context, 0, TABLE_BYTES, NULL, NULL);
    cl_kernel kernel = kernel_on(data, 100);
    for (int i = 0; i < (turns ? atoi(turns) : 40); i++) {
        EXPECT(!clEnqueueWriteBuffer(queue, copy, CL_TRUE, 0, TABLE_BYTES, table, 0, NULL, NULL));
        EXPECT(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL));
    }
    free(table);
}

/* With EDIT set, the host changes a byte that no sample covers before each write. */
static void send_again(bool reads_back)
{
    enum { TABLE_BYTES = 1 << 20, BETWEEN_SAMPLES = 5000, TURNS = 100, PAUSE_US = 2000 };
    static char table[TABLE_BYTES];
    cl_mem copy = clCreateBuffer(context, 0, TABLE_BYTES, NULL, NULL);
    cl_kernel kernel = kernel_on(copy, 1);
    for (int i = 0; i < TURNS; i++) {
        if (getenv("EDIT"))
            table[BETWEEN_SAMPLES]++;
        EXPECT(
            !clEnqueueWriteBuffer(queue, copy, reads_back, 0, TABLE_BYTES, table, 0, NULL, NULL));
        EXPECT(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL));
        if (reads_back)
            EXPECT(
                !clEnqueueReadBuffer(queue, copy, CL_TRUE, 0, TABLE_BYTES, table, 0, NULL, NULL));
        EXPECT(!clFinish(queue));
        usleep(PAUSE_US);
    }
}

static void repeats(void)
{
    send_again(false);
}

static void round_trips(void)
{
    send_again(true);
}

static void forks(void)
{
    launch(queue, kernel_on(data, 1), NULL, NULL, "main");
    CALL(clFinish, (queue), "WAIT_STREAM");
    fflush(stdout);
    if (fork() == 0)
        exit(clRetainMemObject(data) || clReleaseMemObject(data));
    int status;
    EXPECT(wait(&status) > 0 && status == 0);
}

/* More commands wait than the recorder holds events for. */
static void flood(void)
{
    cl_event gate = clCreateUserEvent(context, NULL);
    EXPECT(!clEnqueueFillBuffer(queue, data, "", 1, 0, 1, 1, &gate, NULL));
    for (int i = 1; i < 66000; i++) {
        EXPECT(!clEnqueueFillBuffer(queue, data, "", 1, 0, 1, 0, NULL, NULL));
        EXPECT(!clRetainContext(context) && !clReleaseContext(context));
    }
    EXPECT(!clSetUserEventStatus(gate, CL_COMPLETE));
}

static void unfinished(void)
{
    cl_event gate = clCreateUserEvent(context, NULL);
    launch(queue, kernel_on(data, 1), &gate, NULL, "main");
    exit(0);
}

static void cancelled(void)
{
    cl_event gate = clCreateUserEvent(context, NULL);
    launch(queue, kernel_on(data, 1), &gate, NULL, "main");
    EXPECT(!clSetUserEventStatus(gate, CL_OUT_OF_RESOURCES));
}

static void write_unhashed(const void *source)
{
    CALL(clEnqueueWriteBuffer, (queue, data, CL_FALSE, 0, BYTES, source, 0, NULL, NULL),
         "COPY content_hash=absent " UPLOADED);
    CALL(clFinish, (queue), "WAIT_STREAM");
}

/* Each source is filled after the call that queues its write. */
static void unfilled(void)
{
    cl_event gate = clCreateUserEvent(context, NULL);
    CLAIM_WAIT(gate, ON);
    CALL(clEnqueueBarrierWithWaitList, (queue, 1, &gate, NULL), "OTHER");
    CALL(clEnqueueWriteBuffer, (queue, data, CL_FALSE, 0, BYTES, host, 0, NULL, NULL),
         "COPY content_hash=absent " UPLOADED);
    host[0] = 1;
    CALL(clSetUserEventStatus, (gate, CL_COMPLETE), "OTHER");
    CALL(clEnqueueWriteBuffer, (queue, data, CL_FALSE, 0, BYTES, host, 0, NULL, NULL),
         "COPY content_hash=counted " UPLOADED);

    cl_mem shared = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, other_host, NULL);
    CLAIM("clCreateBuffer ALLOCATE_DEVICE flags=MAPPED");
    launch(queue, kernel_on(shared, 1), NULL, NULL, "main");
    write_unhashed(other_host);

    static char rows[3][BYTES];
    const size_t region[] = {64, 3, 1};
    CALL(clEnqueueReadBufferRect,
         (queue, data, CL_FALSE, zeros, zeros, region, 0, 0, BYTES, 0, rows, 0, NULL, NULL),
         "COPY " DOWNLOADED);
    write_unhashed(rows[2]);
}

static void shared_memory(void)
{
    void *blocks[2];
    for (int i = 0; i < 2; i++) {
        EXPECT(blocks[i] = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0));
        CLAIM("clSVMAlloc ALLOCATE_MANAGED address=%lld", NUMBER(blocks[i]));
    }
    CALL(clEnqueueSVMMemcpy, (queue, CL_TRUE, blocks[0], host, BYTES, 0, NULL, NULL),
         "COPY flags=0 | COPY bytes=%d", BYTES);
    write_unhashed(blocks[1]);
    EXPECT(!clEnqueueSVMFree(queue, 2, blocks, NULL, NULL, 0, NULL, NULL));
    for (int i = 0; i < 2; i++)
        CLAIM("clEnqueueSVMFree FREE_DEVICE flags=ASYNC address=%lld " ON, NUMBER(blocks[i]));
}

static bool reads_at_exit;

static void read_at_exit(void)
{
    if (!reads_at_exit)
        return;
    CALL(clEnqueueReadBuffer, (queue, data, CL_TRUE, 0, BYTES, host, 0, NULL, NULL),
         "COPY " DOWNLOADED "bytes=%d", BYTES);
    CALL(clEnqueueFillBuffer, (queue, data, "", 1, 0, 8, 0, NULL, NULL), "MEMSET | MEMSET");
    CALL(clFinish, (queue), "WAIT_STREAM");
}

__attribute__((destructor)) static void read_in_destructor(void)
{
    read_at_exit();
}

static void late(void)
{
    reads_at_exit = true;
}

/* Also the entry of the plugin that this file is built into. */
int run_scenario(const char *name);

int run_scenario(const char *name)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"copies", copies},
                     {"images", images},
                     {"memory", memory},
                     {"maps", maps},
                     {"events", events},
                     {"threads", threads},
                     {"rounds", rounds},
                     {"forks", forks},
                     {"flood", flood},
                     {"wasteful", wasteful},
                     {"unfinished", unfinished},
                     {"cancelled", cancelled},
                     {"unfilled", unfilled},
                     {"shared-memory", shared_memory},
                     {"repeats", repeats},
                     {"round-trips", round_trips},
                     {"late", late}};
    set_up();
    queue = make_queue("main", 0);
    data = make_buffer("data");
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(name, scenarios[i].name) == 0) {
            scenarios[i].run();
            CALL(clFinish, (queue), "WAIT_STREAM " ON);
            return 0;
        }
    }
    return 2;
}

int main(int argc, char **argv)
{
    atexit(read_at_exit);
    return argc == 2 ? run_scenario(argv[1]) : 2;
}
