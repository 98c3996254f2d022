// Renders frames in several passes, blurring three times, and saves a thumbnail now and then.
#include "device.h"

enum { FRAMES = 90, PIXELS = 512 * 512, THUMBNAIL = 4096 };

static const char SOURCE[] =
    "kernel void shade(global const float *scene, global float *image, float time) {\n"
    "    int i = get_global_id(0); float x = scene[i];\n"
    "    for (int j = 0; j < 12; j++) x = x * x * 0.5f + time;\n"
    "    image[i] = x; }\n"
    "kernel void blur(global const float *in, global float *out, int stride) {\n"
    "    int i = get_global_id(0); float sum = 0;\n"
    "    for (int j = -4; j <= 4; j++) sum += in[(i + j * stride) & (512 * 512 - 1)];\n"
    "    out[i] = sum / 9; }\n"
    "kernel void tone_map(global const float *in, global float *out) {\n"
    "    int i = get_global_id(0); out[i] = sqrt(in[i] / (1 + in[i])); }\n"
    "kernel void shrink(global const float *in, global float *out) {\n"
    "    int i = get_global_id(0); out[i] = in[64 * i]; }\n";

int main(void)
{
    static float screen[PIXELS], thumbnail[THUMBNAIL];
    open_device(SOURCE, 0);
    cl_kernel shade = find_kernel("shade"), blur = find_kernel("blur");
    cl_kernel tone_map = find_kernel("tone_map"), shrink = find_kernel("shrink");
    cl_mem scene = new_floats(PIXELS), image = new_floats(PIXELS), spare = new_floats(PIXELS);
    for (int frame = 0; frame < FRAMES; frame++) {
        begin_step();
        float time = 0.1f + 0.3f * frame / FRAMES;
        SET(shade, 2, time);
        launch(shade, scene, image, PIXELS, NULL);
        for (int pass = 0; pass < 3; pass++) {
            int across = 1, down = 512;
            SET(blur, 2, across);
            launch(blur, image, spare, PIXELS, NULL);
            SET(blur, 2, down);
            launch(blur, spare, image, PIXELS, NULL);
        }
        launch(tone_map, image, spare, PIXELS, NULL);
        download(spare, screen, PIXELS);
        if (frame % 15 == 7) {
            launch(shrink, spare, image, THUMBNAIL, NULL);
            download(image, thumbnail, THUMBNAIL);
        }
    }
    // Eight passes over the image, against one copy of it.
    report_truth("frame", "kernels");
    return 0;
}
