#include "analyzer/run/kernel_kinds.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

/* The first that fits counts: a convolution may be an implicit product, and so on. */
static const struct {
    const char *name, *pattern;
} families[FAMILY_COUNT] = {
    [FAMILY_COLLECTIVES] = {"collectives", "nccl?(Dev)Kernel*"},
    [FAMILY_ATTENTION] = {"attention", "*@(fmha|flash_fwd|flash_bwd|FlashAttn|_sdpa_|attention)*"},
    [FAMILY_CONVOLUTION] = {"convolution", "*@(fprop|dgrad|wgrad|convol|conv[123]d|conv_depthwise|"
                                           "winograd|_[hs]cudnn_)*"},
    [FAMILY_PRODUCTS] = {"matrix products",
                         "*@(gemm|gemv|nvjet_|matmul|splitKreduce|triton_tem_)*"},
    [FAMILY_REDUCTION] = {"reduction",
                          "*@(reduce|reduction|soft?(_)max|_norm|GammaBeta|triton_red_|"
                          "triton_per_|cupy_@(sum|max|min|mean|argmax|argmin))*"},
    [FAMILY_ELEMENTWISE] = {"elementwise", "*@(elementwise|multi_tensor_apply|triton_poi_|"
                                           "loop_*fusion|cupy_*__)*"},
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

/* Other kernels' template arguments and parameters are types, which say nothing of the work. */
static struct short_name own_name(const char *kernel)
{
    struct short_name bare = bare_name(kernel);
    const char *argument = strchr(kernel, '<');
    return argument && starts_with(argument, "<cutlass_") && starts_with(bare.text, "Kernel")
               ? word_at(argument + 1)
               : bare;
}

static bool fits(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

enum kernel_family kernel_family(const char *kernel)
{
    struct short_name name = own_name(kernel);
    enum kernel_family family = 0;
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
    if (fits("@(sm*_xmma_gemm_f32f32_tf32f32_*|cutlass_*_tensorop_s1688@(|tf32)gemm_*)", name.text))
        return PRODUCT_IN_TF32;
    return fits("@(sm*_xmma_gemm_f32f32_f32f32_*|cutlass_*_simt_sgemm_*|"
                "@(volta|turing|ampere)_sgemm_*)",
                name.text)
               ? PRODUCT_IN_FP32
               : NO_FLOAT_PRODUCT;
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
