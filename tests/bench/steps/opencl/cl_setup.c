// Tomography: a set-up loop prepares 150 projections, and then 48 longer iterations reconstruct.
#include "device.h"

enum { PROJECTIONS = 150, DETECTORS = 1024, VOXELS = 256 * 256, ITERATIONS = 48 };

static const char SOURCE[] =
    "kernel void prepare(global const float *raw, global float *sinogram, int row) {\n"
    "    int i = get_global_id(0); sinogram[row * 1024 + i] = -log(raw[i] + 0.01f); }\n"
    "kernel void forward(global const float *volume, global float *error, global const float *s) "
    "{\n"
    "    int i = get_global_id(0); float sum = 0;\n"
    "    for (int j = 0; j < 96; j++) sum += volume[(i + j * (1 + i / 1024)) & 65535];\n"
    "    error[i] = s[i] - sum / 96; }\n"
    "kernel void backward(global const float *error, global float *volume) {\n"
    "    int i = get_global_id(0); float sum = 0;\n"
    "    for (int p = 0; p < 150; p++) sum += error[p * 1024 + ((i + p) & 1023)];\n"
    "    volume[i] += 1e-3f * sum; }\n";

int main(void)
{
    static float values[VOXELS];
    open_device(SOURCE, 0);
    cl_kernel prepare = find_kernel("prepare"), forward = find_kernel("forward");
    cl_kernel backward = find_kernel("backward");
    cl_mem raw = new_floats(DETECTORS), volume = new_floats(VOXELS);
    cl_mem sinogram = new_floats(PROJECTIONS * DETECTORS),
           error = new_floats(PROJECTIONS * DETECTORS);
    for (int row = 0; row < PROJECTIONS; row++) {
        for (int i = 0; i < DETECTORS; i++)
            values[i] = (i + row) % 97 / 97.0f;
        upload(raw, values, DETECTORS);
        SET(prepare, 2, row);
        launch(prepare, raw, sinogram, DETECTORS, NULL);
    }
    SET(forward, 2, sinogram);
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        begin_step();
        launch(forward, volume, error, PROJECTIONS * DETECTORS, NULL);
        launch(backward, error, volume, VOXELS, NULL);
        CHECK(clFinish(queue));
    }
    download(volume, values, VOXELS);
    // An iteration is two long kernels and nothing else.
    report_truth("iteration", "kernels");
    return 0;
}
