#include "analyzer/run/kernel_kinds.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "analyzer/run/stack.h"

/* The first that fits counts: a convolution may be an implicit product, and so on. */
static const struct {
    const char *name, *pattern;
} families[FAMILY_COUNT] = {
    [FAMILY_COLLECTIVES] = {"collectives", NULL},
    [FAMILY_ATTENTION] = {"attention", "*@(fmha|flash_fwd|flash_bwd|FlashAttn|_sdpa_|attention)*"},
    [FAMILY_CONVOLUTION] = {"convolution", "*@(fprop|dgrad|wgrad|convol|conv[123]d|conv_depthwise|"
                                           "winograd|_[hs]cudnn_|nchwToNhwc|nhwcToNchw)*"},
    [FAMILY_PRODUCTS] =
        {"matrix products",
         "*@(gemm|gemv|nvjet_|matmul|splitKreduce|triton_tem_|csrm[vm]|cublasLt::)*"},
    [FAMILY_REDUCTION] =
        {"reduction",
         "*@(reduce|reduction|soft?(_)max|_norm|GammaBeta|triton_red_|"
         "triton_per_|bn_[fb]w_|dot_kernel|nrm2_kernel|cupy_@(sum|max|min|mean|argmax|argmin))*"},
    [FAMILY_ELEMENTWISE] = {"elementwise", "*@(elementwise|multi_tensor_apply|triton_poi_|"
                                           "loop_*fusion|wrapped_|cupy_*__|axpy_kernel|scal_kernel|"
                                           "fused_dropout|CatArrayBatchedCopy)*"},
    [FAMILY_OTHER] = {"other", "*"}};

static struct short_name word_at(const char *text)
{
    struct short_name word;
    int length = (int)min_i64((int64_t)strcspn(text, ":(<,> "), sizeof word.text - 1);
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    snprintf(word.text, sizeof word.text, "%.*s", length, text);
    return word;
}

/* Other kernels' template arguments and parameters are types, which say nothing of the work. A name
 * that says nothing either keeps its namespaces, as cuBLAS's internal::gemvx::kernel does. */
static struct short_name own_name(const char *kernel)
{
    static const char *const blank[] = {"[Kk]ernel", "Kernel2", "globalKernel", NULL};
    struct short_name bare = bare_name(kernel);
    if (!matches_any(bare.text, blank))
        return bare;
    const char *argument = strchr(kernel, '<');
    if (argument && starts_with(argument, "<cutlass_"))
        return word_at(argument + 1);
    struct short_name qualified = shortened(kernel, sizeof bare.text);
    qualified.text[strcspn(qualified.text, "<")] = '\0';
    return qualified;
}

static bool fits(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

enum kernel_family kernel_family(const char *kernel)
{
    if (is_communication(kernel))
        return FAMILY_COLLECTIVES;
    struct short_name name = own_name(kernel);
    enum kernel_family family = FAMILY_ATTENTION;
    while (family < FAMILY_OTHER && !fits(families[family].pattern, name.text))
        family++;
    return family;
}

const char *family_name(enum kernel_family family)
{
    return families[family].name;
}

/* Only cuBLAS's own names: a user's kernel may be called sgemm too, and no setting changes that. */
enum float_product float_product_of(const char *kernel)
{
    struct short_name name = own_name(kernel);
    if (fits("@(sm*_xmma_gemm_?(t)f32f32_tf32f32_*|cutlass_*_tensorop_s1688@(|tf32)gemm_*)",
             name.text))
        return PRODUCT_IN_TF32;
    return fits("@(sm*_xmma_gemm_f32f32_f32f32_*|cutlass_*_simt_sgemm_*|"
                "@(volta|turing|ampere)_sgemm_*|sgemm_largek_lds64)",
                name.text)
               ? PRODUCT_IN_FP32
               : NO_FLOAT_PRODUCT;
}

uint32_t product_tile_side(const char *kernel)
{
    for (const char *at = kernel; *(at += strcspn(at, "0123456789"));) {
        char *end;
        unsigned long rows = strtoul(at, &end, 10);
        if (*end == 'x' && isdigit((unsigned char)end[1]))
            return (uint32_t)min_i64((int64_t)rows, (int64_t)strtoul(end + 1, NULL, 10));
        at = end;
    }
    return 0;
}

/* PyTorch's generic kernels have the operator among their template's arguments. */
struct short_name kernel_operation(const char *kernel)
{
    static const char *const generic[] = {"*elementwise_kernel*",
                                          "*gpu_kernel*",
                                          "*naryFunctor",
                                          "reduce_kernel",
                                          "ReduceOp",
                                          "multi_tensor_apply_kernel",
                                          "Tensor*ListMetadata",
                                          "func_wrapper_t",
                                          "",
                                          NULL};
    static const char *const spaces[] = {"(anonymous namespace)::", "binary_internal::"};
    static const char native[] = "at::native::";
    for (const char *at = kernel; (at = strstr(at, native));) {
        at += strlen(native);
        for (size_t i = 0; i < COUNT_OF(spaces); i++)
            at += starts_with(at, spaces[i]) ? strlen(spaces[i]) : 0;
        struct short_name word = word_at(at);
        if (!matches_any(word.text, generic))
            return word;
    }
    return own_name(kernel);
}

struct short_name kernel_label(const char *kernel, size_t width)
{
    struct short_name name = shortened(kernel, width), operation = kernel_operation(kernel);
    return strstr(name.text, operation.text) ? name : operation;
}

/* Whether a level of a stack only passes on a launch, in the shape that its caller chose. */
static bool passes_launch_on(const struct stack_walk *walk)
{
    static const char *const modules[] = {"*/libgpuprof*",
                                          "*/libcuda.so*",
                                          "*/libcudart*",
                                          "*/libcupti*",
                                          "*/libOpenCL*",
                                          "*/libffi*",
                                          "*/_ctypes.*",
                                          "*/cuda/bindings/*",
                                          "*/cuda/core/*",
                                          "*/cupy_backends/*",
                                          "*/cupy/cuda/function.*",
                                          "*/cupy/_core/raw.*",
                                          "*/numba/cuda/cext/*",
                                          "*/__triton_launcher*",
                                          "*/pycuda/_driver*",
                                          "*/pyopencl/_cl*",
                                          NULL};
    static const char *const scripts[] = {
        "*/numba/cuda/dispatcher.py", "*/numba/cuda/cudadrv/*", "*/cupyx/jit/*",
        "*/triton/runtime/*",         "*/triton/backends/*",    "*/pycuda/driver.py",
        "*/pyopencl/__init__.py",     "<pyopencl invoker*",     NULL};
    static const char *const static_libraries[] = {
        "cublas*", "cufft*", "curand*", "cusolver*", "cusparse*", "libcu[!d]*_static*", NULL};
    if (!walk->module)
        return matches_any(walk->position.file, scripts);
    if (!walk->module->is_library)
        return !matches_any(walk->position.function, static_libraries);
    return module_is_interpreter(walk->module) || matches_any(walk->module->path, modules);
}

bool is_own_kernel(const struct run *run, const struct origin *origin)
{
    /* Libraries of templates are part of the user's binary. */
    static const char *const templates[] = {"cub::*", "thrust::*", "cutlass::*", "at::*", NULL};
    if (!origin->kernel || is_communication(origin->kernel) ||
        matches_any(origin->kernel + (starts_with(origin->kernel, "void ") ? strlen("void ") : 0),
                    templates))
        return false;
    for (struct stack_walk walk = stack_walk(run, origin); stack_next(&walk);) {
        if (walk.is_users)
            return walk.position.file || (walk.module && walk.position.function);
        if (!passes_launch_on(&walk))
            return false;
    }
    return false;
}
