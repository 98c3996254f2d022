// Finds the edges of one image. It has no loop, though it smooths twice.
#include "device.h"

enum { PIXELS = 2048 * 2048 };

static const char SOURCE[] =
    "#define AT(i) in[(i) & (2048 * 2048 - 1)]\n"
    "kernel void smooth(global const float *in, global float *out, int stride) {\n"
    "    int i = get_global_id(0); float sum = 0;\n"
    "    for (int j = -40; j <= 40; j++) sum += AT(i + j * stride);\n"
    "    out[i] = sum / 81; }\n"
    "kernel void gradient(global const float *in, global float *out) {\n"
    "    int i = get_global_id(0);\n"
    "    out[i] = fabs(AT(i + 1) - AT(i - 1)) + fabs(AT(i + 2048) - AT(i - 2048)); }\n"
    "kernel void threshold(global const float *in, global float *out) {\n"
    "    int i = get_global_id(0); out[i] = in[i] > 1e-3f; }\n";

int main(void)
{
    static float pixels[PIXELS];
    open_device(SOURCE, 0);
    cl_kernel smooth = find_kernel("smooth");
    cl_mem image = new_floats(PIXELS), spare = new_floats(PIXELS);
    for (int i = 0; i < PIXELS; i++)
        pixels[i] = i / 300 % 2;
    upload(image, pixels, PIXELS);
    int across = 1, down = 2048;
    SET(smooth, 2, across);
    launch(smooth, image, spare, PIXELS, NULL);
    SET(smooth, 2, down);
    launch(smooth, spare, image, PIXELS, NULL);
    launch(find_kernel("gradient"), image, spare, PIXELS, NULL);
    launch(find_kernel("threshold"), spare, image, PIXELS, NULL);
    download(image, pixels, PIXELS);
    report_truth(NULL, NULL);
    return 0;
}
