// Prices batches of quotes from a file, and times what the host does between them.
#include <unistd.h>

#include "device.h"

enum { BATCHES = 45, QUOTES = 4096, FIELDS = 12, FIELD_BYTES = 16, FILE_BYTES = 16 << 20 };

static const char SOURCE[] =
    "kernel void price(global const float *quotes, global float *prices) {\n"
    "    int i = get_global_id(0); float x = quotes[i];\n"
    "    for (int j = 0; j < 900; j++) x = 0.999f * x + 0.01f / (1 + x * x);\n"
    "    prices[i] = x; }\n";

static char text[FILE_BYTES];
static float values[QUOTES];
static unsigned audit;

static NOINLINE void poll_exchange(long ns)
{
    struct timespec pause = {0, ns};
    nanosleep(&pause, NULL);
}

static NOINLINE void read_quotes(int file)
{
    for (int venue = 0; venue < 3; venue++)
        require(pread(file, text, FILE_BYTES, 0) == FILE_BYTES, "read");
}

// Spends its time in the C library.
static NOINLINE void parse_quotes(const char *fields)
{
    for (int i = 0; i < QUOTES * FIELDS; i++)
        values[i / FIELDS] += strtof(fields + i * FIELD_BYTES, NULL);
}

static NOINLINE void assess_risk(const float *prices)
{
    unsigned state = audit;
    for (int i = 0; i < 600 * QUOTES; i++)
        state = (state ^ (unsigned)prices[i % QUOTES]) * 16777619 + 1;
    audit = state;
}

static NOINLINE void update_audit_log(const char *fields)
{
    unsigned state = audit;
    for (int i = 0; i < 2000000; i++)
        state = (state ^ (unsigned char)fields[i]) * 40503;
    audit = state;
}

int main(void)
{
    for (int i = 0; i < FILE_BYTES / FIELD_BYTES; i++)
        snprintf(text + i * FIELD_BYTES, FIELD_BYTES, "0.%09d", i % 9973 * 100003);
    FILE *file = tmpfile();
    require(file && fwrite(text, FILE_BYTES, 1, file) == 1 && fflush(file) == 0, "write");
    open_device(SOURCE, CL_QUEUE_PROFILING_ENABLE);
    cl_kernel price = find_kernel("price");
    cl_mem quotes = new_floats(QUOTES), prices = new_floats(QUOTES);
    for (int batch = 0; batch < BATCHES; batch++) {
        begin_step();
        WHILE_IDLE(poll_exchange, 6000000);
        WHILE_IDLE(read_quotes, fileno(file));
        WHILE_IDLE(parse_quotes, text);
        upload(quotes, values, QUOTES);
        cl_event pricing;
        int64_t queued = now_ns();
        launch(price, quotes, prices, QUOTES, &pricing);
        CHECK(clFlush(queue));
        int64_t begin = now_ns();
        update_audit_log(text);
        int64_t end = now_ns();
        download(prices, values, QUOTES);
        add_idle("update_audit_log", exposed_ns(pricing, queued, begin, end));
        CHECK(clReleaseEvent(pricing));
        WHILE_IDLE(assess_risk, values);
    }
    printf("audit %08x\n", audit);
    // How the kernel compares with the host's work depends on the device, so no answer is scored.
    report_truth("batch", NULL);
    return 0;
}
