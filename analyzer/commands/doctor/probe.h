/* A probe is this program run again, to try one thing that may crash, hang or write files: loading
 * the recorder, or starting a driver. It prints what it found, or why it failed. */
#ifndef GPUANALYZE_PROBE_H
#define GPUANALYZE_PROBE_H

#include <stdbool.h>

#define PROBE_OPTION "--probe"
#define RECORDER_NAME "libgpuprof.so"

enum probe_outcome { PROBE_PASSED, PROBE_FAILED, PROBE_ABSENT = 3 };

struct probe {
    enum probe_outcome outcome;
    char text[4096]; /* its lines, joined; not printable */
    int exit_status;
};

/* Makes the folder that takes whatever probes write. NULL, with a message, on failure. */
const char *probes_start(void);

/* Removes that folder. */
void probes_finish(void);

/* A request to stop ends this process, after probes_finish. */
struct probe probe_run(const char *name);

/* The probe's side. Returns the exit status. "record:" before a name runs it under the recorder,
 * and "python:" with pip's CUDA runtime. */
int probe_main(const char *name);

/* Each API's probes: what is there, and one small upload. */
enum probe_outcome probe_cuda_driver(void), probe_cuda_upload(void);
enum probe_outcome probe_opencl_platforms(void), probe_opencl_upload(void);

/* Loads the driver, and for Python also pip's CUDA runtime, as a program would have when the
 * recorder looks for CUPTI. False, with a message, on failure. */
bool cuda_load_driver(void), cuda_load_as_python(void);

/* On the first GPU, and current. False, with a message, on failure. */
bool cuda_make_context(void **context);

#endif
