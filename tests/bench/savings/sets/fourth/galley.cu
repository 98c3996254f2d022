/* Sets a book in justified lines with a stroke font, renders every page with antialiasing,
   and measures the typographic colour (ink per row) of the pages. */
#include <cuda_runtime.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define TRY(x) bail_if((x), __LINE__)

enum { PAGE_W = 1600, PAGE_H = 2240, MARGIN = 120, LEADING = 32, PAGES = 18 };
enum { BOX_W = 20, BOX_H = 28, SORTS = 96, STROKES = 5, WORD_SPACE = 7, MAX_SET = 16384 };

typedef struct {
    float x0, y0, x1, y1;
} stroke;
typedef struct {
    stroke path[STROKES];
    float weight;
    int advance;
} glyph;
typedef struct {
    float x;
    int y, sort;
} placed;

static unsigned seed = 1455;

static void bail_if(cudaError_t e, int line)
{
    if (e == cudaSuccess)
        return;
    fprintf(stderr, "galley: line %d: %s\n", line, cudaGetErrorString(e));
    exit(1);
}

static int pick(int n)
{
    seed ^= seed << 13;
    seed ^= seed >> 17;
    seed ^= seed << 5;
    return (int)(seed % (unsigned)n);
}

static double now(void)
{
    struct timespec ts;
    clock_gettime(CLOCK_MONOTONIC, &ts);
    return ts.tv_sec + 1e-9 * ts.tv_nsec;
}

/* One block for each glyph. Boxes of neighbours overlap; the darker sample wins. */
__global__ void ink_glyphs(const glyph *font, const placed *run, unsigned *page)
{
    placed p = run[blockIdx.x];
    const glyph *g = font + p.sort;
    int left = (int)p.x;
    float x = threadIdx.x + 0.5f - (p.x - left), y = threadIdx.y + 0.5f, nearest = 1e9f;
    for (int s = 0; s < STROKES; s++) {
        stroke k = g->path[s];
        float dx = k.x1 - k.x0, dy = k.y1 - k.y0, px = x - k.x0, py = y - k.y0;
        float t = __saturatef(__fdividef(px * dx + py * dy, dx * dx + dy * dy + 1e-3f));
        px -= t * dx;
        py -= t * dy;
        nearest = fminf(nearest, px * px + py * py);
    }
    unsigned ink = (unsigned)(255.0f * __saturatef(g->weight + 0.5f - sqrtf(nearest)));
    if (ink)
        atomicMax(page + (p.y + threadIdx.y) * PAGE_W + left + threadIdx.x, ink);
}

__global__ void to_grey(const unsigned *page, uint8_t *grey)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < PAGE_W * PAGE_H)
        grey[i] = (uint8_t)(255.0f * __powf(1.0f - page[i] / 256.0f, 1.0f / 1.8f) + 0.25f);
}

static void cut_font(glyph *font)
{
    for (int c = 0; c < SORTS; c++) {
        int width = 6 + pick(8), top = pick(3) ? 11 : 4, bottom = pick(6) ? 21 : 26;
        float x = 2, y = top;
        for (int s = 0; s < STROKES; s++) {
            float nx = 2 + pick(width), ny = top + pick(bottom - top);
            font[c].path[s] = stroke{x, y, nx, ny};
            x = nx;
            y = ny;
        }
        font[c].weight = 0.7f + 0.05f * pick(6);
        font[c].advance = width + 2;
    }
}

static int compose_page(const glyph *font, placed *set)
{
    const int measure = PAGE_W - 2 * MARGIN;
    int n = 0;
    for (int y = MARGIN; y + LEADING <= PAGE_H - MARGIN; y += LEADING) {
        int starts[128], words = 0, pen = 0;
        for (;;) {
            int letters = 2 + pick(8), from = n, x = pen;
            for (int i = 0; i < letters; i++) {
                int sort = pick(SORTS);
                set[n++] = placed{(float)(MARGIN + x), y, sort};
                x += font[sort].advance;
            }
            if (x > measure) {
                n = from;
                break;
            }
            starts[words++] = from;
            pen = x + WORD_SPACE;
        }
        starts[words] = n;
        float stretch = (float)(measure - (pen - WORD_SPACE)) / (words - 1);
        for (int w = 1; w < words; w++)
            for (int i = starts[w]; i < starts[w + 1]; i++)
                set[i].x += w * stretch;
    }
    return n;
}

int main(int argc, char **argv)
{
    static glyph font[SORTS];
    static placed set[MAX_SET];
    const int pixels = PAGE_W * PAGE_H;
    const dim3 box(BOX_W, BOX_H);
    glyph *dfont;
    placed *dset;
    unsigned *dpage;
    uint8_t *dgrey, *proof;
    unsigned long long colour = 0;

    if (argc != 2 || (strcmp(argv[1], "slow") != 0 && strcmp(argv[1], "fixed") != 0)) {
        fputs("usage: galley slow|fixed\n", stderr);
        return 2;
    }
    int slow = argv[1][0] == 's';
    TRY(cudaFree(0));
    double began = now();

    cut_font(font);
    TRY(cudaMalloc(&dfont, sizeof font));
    TRY(cudaMalloc(&dset, sizeof set));
    TRY(cudaMalloc(&dpage, pixels * sizeof *dpage));
    TRY(cudaMalloc(&dgrey, pixels));
    TRY(cudaMallocHost(&proof, pixels));
    TRY(cudaMemcpy(dfont, font, sizeof font, cudaMemcpyHostToDevice));

    for (int folio = 0; folio < PAGES; folio++) {
        int n = compose_page(font, set);
        TRY(cudaMemcpy(dset, set, n * sizeof *set, cudaMemcpyHostToDevice));
        TRY(cudaMemset(dpage, 0, pixels * sizeof *dpage));
        if (slow) {
            for (int i = 0; i < n; i++)
                ink_glyphs<<<1, box>>>(dfont, dset + i, dpage);
        } else {
            ink_glyphs<<<n, box>>>(dfont, dset, dpage);
        }
        to_grey<<<(pixels + 255) / 256, 256>>>(dpage, dgrey);
        TRY(cudaGetLastError());
        TRY(cudaMemcpy(proof, dgrey, pixels, cudaMemcpyDeviceToHost));
        for (int y = 0; y < PAGE_H; y++) {
            unsigned ink = 0;
            for (int x = 0; x < PAGE_W; x++)
                ink += 255 - proof[y * PAGE_W + x];
            colour = colour * 131 + ink;
        }
    }

    TRY(cudaFreeHost(proof));
    TRY(cudaFree(dgrey));
    TRY(cudaFree(dpage));
    TRY(cudaFree(dset));
    TRY(cudaFree(dfont));
    double took = now() - began;
    printf("checksum %llu\nloop_s %.6f\n", colour, took);
    return 0;
}
