/* The CPU against each form of the GPU program, at one size and along a curve of sizes. */
#ifndef GPUANALYZE_CONTEST_H
#define GPUANALYZE_CONTEST_H

#include "analyzer/findings/forms.h"
#include "analyzer/predict/offload/cpu_law.h"
#include "analyzer/predict/prediction.h"

/* Start-up stands for loading, context creation and tear-down: what a process pays once. */
enum start_up { WITH_START_UP, WITHOUT_START_UP, START_UP_COUNT };

/* A predictor with its back-test. */
struct tested_predictor {
    const struct predictor *predictor;
    const struct back_test *test;
};

struct contest {
    const struct cpu_law *cpu;
    struct tested_predictor gpu;
    struct tested_predictor full; /* of a recorded resident form; its predictor may be NULL */
    const struct forms *forms;
};

/* What the text calls the device, so that a CPU is not called a GPU. */
static inline const char *device_word(const struct contest *contest)
{
    return contest->gpu.predictor->study->device.is_cpu ? "device" : "GPU";
}

struct contest_times {
    struct size size;
    struct estimate cpu_ns, gpu_ns[FORM_COUNT][START_UP_COUNT];
    double kernel_ns, copy_ns, peak_device_bytes;
};

typedef ARRAY(struct contest_times) contest_curve;

struct contest_times compare_at(const struct contest *contest, struct size size);

/* Along the first axis, with the other as in the first of `asked`: from far below the measured
 * sizes to far above them, and to all of those asked for. It stops at the largest size that fits
 * the device, in which case `*fills_device` is set. */
contest_curve compare_along(const struct contest *contest, const contest_curve *asked,
                            bool *fills_device);

struct estimate speed_up(const struct contest_times *times, enum form form, enum start_up start_up);

/* How many times faster the resident form is than the recorded one. */
struct estimate resident_gain(const struct contest_times *times, enum start_up start_up);

#endif
