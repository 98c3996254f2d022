"""What the report says about kernels: names, families, shapes, and unused tensor cores."""

import pytest

from support import analyzer
from support.jobs import case
from support.simulate import MS, US, Program

XMMA = "sm80_xmma_gemm_f32f32_f32f32_f32_{}_n_tilesize{}x8_stage3_ffma_execute_kernel__5x_cublas"
FP32 = XMMA.format("nn", "256x128")
TF32 = "sm90_xmma_gemm_f32f32_tf32f32_f32_nn_n_tilesize64x256x32_execute_kernel__5x_cublas"
CUTLASS = "void cutlass::Kernel2<cutlass_80_simt_sgemm_128x256_8x4_nt_align1>(Params)"
GENERIC = "void at::native::vectorized_elementwise_kernel<4, at::native::{}<float>, Array>(int)"


def running(*names, ns=10 * MS, **device):
    program = Program(**device)
    for _ in range(10):
        for line, name in enumerate(names, 10):
            program.launch(name, ns, line=line)
    program.synchronize()
    return program


def rows_under(heading, screen):
    table = screen[screen.index(f"\n  {heading} ") :].split("\n\n")[0]
    return [line.split() for line in table.splitlines()[2:] if "app.c" in line]


@pytest.mark.parametrize(
    ("name", "family"),
    [
        (FP32, "matrix products"),
        (CUTLASS, "matrix products"),
        ("nvjet_sm90_tst_32x64_64x16_2x1_v_bz_NTN", "matrix products"),
        ("fmha_cutlassB_f32_aligned_64x64_k64_sm80(Params)", "attention"),
        ("cudnn_generated_fort_native_sdpa_sm90_flash_fprop_wgmma_f16", "attention"),
        ("sm90_xmma_wgrad_indexed_implicit_gemm_bf16bf16_bf16f32", "convolution"),
        (GENERIC.format("CUDAFunctor_add"), "elementwise"),
        ("cupy_multiply__float32_float32_float32", "elementwise"),
        ("void at::native::reduce_kernel<512, 1, Op>(Op)", "reduction"),
        ("ncclDevKernel_AllReduce_Sum_f32_RING_LL(Args)", "collectives"),
        (
            "std::enable_if<!(false), void>::type internal::gemvx::kernel<int, float>(Params)",
            "matrix products",
        ),
        ("void cudnn::engines_precompiled::nchwToNhwcKernel<float>(Params)", "convolution"),
        ("void cudnn::bn_fw_tr_1C11_kernel_NCHW<float, 512>(Params)", "reduction"),
        ("void advance<reduce_op>(gemm_config)", "other"),
    ],
)
def test_families(report_of, name, family):
    report = report_of(running(name))
    assert report["kernels"][0]["family"] == family
    assert report["kernel_families"] == [{"family": family, "count": 10, "total_ns": 100 * MS}]


def test_the_screen_has_families_only_where_some_are_known(tmp_path):
    known = analyzer.text(running(TF32, TF32, TF32, "mine").save(tmp_path / "known.pb"))
    assert "By family: matrix products 75%, other 25%." in known
    assert "By family" not in analyzer.text(running("mine").save(tmp_path / "own.pb"))


def test_no_two_kernels_look_alike(tmp_path):
    names = [XMMA.format(*parts) for parts in [("nn", "64x64"), ("tn", "64x64"), ("tn", "32x64")]]
    names += [GENERIC.format(functor) for functor in ("CUDAFunctor_add", "FillFunctor")]
    names += [f"void walk<a_rather_long_name_of_a_policy<{kind}>>(int)" for kind in ("up", "down")]
    names += ["漢" * 20 + end for end in "日本"]
    screen = analyzer.text(running(*names, CUTLASS).save(tmp_path / "trace.pb"), "--top", 20)
    shown = [row[0] for row in rows_under("kernels", screen)]
    assert len(set(shown)) == len(shown) == len(names) + 1
    assert {"CUDAFunctor_add", "FillFunctor"} < set(shown)
    assert any(name.startswith("cutlass_80_simt_sgemm_128x256") for name in shown)


def test_no_name_ends_inside_its_template(tmp_path):
    wide = "void elementwise_kernel<128, {}, with_an_argument_that_is_much_too_long_to_show>(int)"
    names = [wide.format("2"), wide.format("4"), "void " + "long_" * 7 + "<float, 2>(int)"]
    screen = analyzer.text(running(*names).save(tmp_path / "trace.pb"))
    assert "...2 " in screen and "...4 " in screen
    assert all(line.count("<") == line.count(">") for line in screen.replace("<1%", "").split("\n"))


def test_numbas_names_lose_their_tags(tmp_path):
    name = "__main__::drift[abi:v1][abi:cw51cXTLSUwv1sDUaKthqaNgoKmjgOR3W3Cw6igA](Array<float>)"
    screen = analyzer.text(running(name).save(tmp_path / "trace.pb"))
    assert "__main__::drift " in screen and "abi:" not in screen


def test_a_large_kernel_shows_the_shape_that_has_most_of_its_time(tmp_path):
    program = Program()
    for _ in range(10):
        for _ in range(3):
            program.launch("sweep", 100 * US, blocks=4, threads=64, line=10)
        program.launch("sweep", 10 * MS, blocks=400, threads=256, line=10)
        program.launch("trifle", 100 * US, line=11)
    program.synchronize()
    trace = program.save(tmp_path / "trace.pb")
    shape = analyzer.data(trace)["kernels"][0]["shape"]
    assert shape == {"blocks": 400, "block_threads": 256, "occupancy": 1, "waves": 0.5}
    (row,) = rows_under("large kernels", analyzer.text(trace))
    assert row[:5] == ["sweep", "400", "256", "100%", "0.5"]


def tensor_cores(report):
    return [finding for finding in report["findings"] if finding["id"] == "unused-tensor-cores"]


@pytest.mark.parametrize(
    ("device", "words", "speed_up"),
    [
        (dict(compute_major=9, compute_minor=0), "Allow TF32", 5.92),
        (dict(compute_major=8, compute_minor=9, name=b"NVIDIA L40S"), "Allow TF32", 1.6),
        (dict(compute_major=8, compute_minor=9, name=b"NVIDIA GeForce RTX 4090"), "fp16", 1.6),
        (dict(compute_major=7, compute_minor=5, name=b"Tesla T4"), "fp16", 6.4),
        (dict(compute_major=7, compute_minor=0), "fp16", 6.4),
    ],
)
def test_fp32_products_get_the_mildest_form_that_gains(report_of, device, words, speed_up):
    (finding,) = tensor_cores(report_of(running(FP32, CUTLASS, "mine", **device)))
    assert words in finding["fix"] and "changes results" in finding["fix"]
    assert [finding["line"], finding["other_sites"][0]["line"]] == [10, 11]
    assert finding["cost_source"] == "nominal"
    assert finding["saving_ns"]["value"] == pytest.approx(200 * MS * (1 - 1 / speed_up), rel=0.01)


@pytest.mark.parametrize(
    "program",
    [
        lambda: running(FP32, TF32),
        lambda: running("my_sgemm_kernel"),
        lambda: running(FP32, ns=8 * US),
        lambda: running(FP32, compute_major=7, compute_minor=5, name=b"NVIDIA T400"),
        lambda: running(FP32, compute_major=6, compute_minor=1),
    ],
)
def test_no_advice_where_no_setting_would_gain(report_of, program):
    assert not tensor_cores(report_of(program()))


def test_a_thin_product_gains_less(report_of):
    (finding,) = tensor_cores(report_of(running(XMMA.format("tn", "128x32"), compute_major=9)))
    assert finding["saving_ns"]["value"] == pytest.approx(100 * MS * (1 - 4 / 5.92), rel=0.01)


def test_a_trade_of_precision_does_not_fail_a_check(tmp_path):
    trace = running(FP32, compute_major=9).save(tmp_path / "trace.pb")
    assert tensor_cores(analyzer.data(trace))
    analyzer.run("check", "--max", "findings=0", trace)


def test_a_recorded_fp32_trainer():
    first = analyzer.data(case("lm-fp32.pb"))["findings"][0]
    assert first["id"] == "unused-tensor-cores"
    assert first["step_saving_ns"]["value"] == pytest.approx((2950 - 890) * MS / 30, rel=0.25)
