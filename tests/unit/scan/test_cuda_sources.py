"""How CUDA C++ is rewritten. tests/e2e/cuda builds and runs the results."""

import ctypes
import re
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from npuport.chips import find_chip, rows
from npuport.emulator import machine, wheel
from npuport.port.headers import header_files
from npuport.scan import scan

NAMES = [row for row in rows("scan/cuda_names") if row["npu"] and row["kind"] != "header"]


def port(scanned, code, chip="950"):
    found = scanned({"a.cu": f"#include <cuda.h>\n{code}"}, chip)
    return re.sub(r"#include .*\n", "", found.ported_files["a.cu"].content.decode()), found


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "cudaMalloc((void**)&p, n);",
            "npu_port::aclrtMalloc((void**)&p, n, ACL_MEM_MALLOC_HUGE_FIRST);",
        ),
        (
            "cudaEventCreate(&e);",
            "aclrtCreateEventExWithFlag(&e, ACL_EVENT_SYNC | ACL_EVENT_TIME_LINE);",
        ),
        (
            "cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking);",
            "npu_port::create_stream(&s, npu_port::non_blocking);",
        ),
        ("#define B __launch_bounds__(256, 2)", "#define B NPU_LAUNCH_BOUNDS(256, 2)"),
        ("cudaEventRecord(e);", "npu_port::aclrtRecordEvent(e, nullptr);"),
        ("cudaStreamWaitEvent(s, e, 0);", "npu_port::aclrtStreamWaitEvent(s, e);"),
        (
            "cudaMemsetAsync(p,\n  0, f<a, b>(n), s);",
            "npu_port::aclrtMemsetAsync(p, f<a, b>(n), 0, f<a, b>(n), s);",
        ),
        (
            "cudaMemsetAsync(p, 0, n * sizeof(__half) + a.__half, s);",
            "npu_port::aclrtMemsetAsync(p, n * sizeof(half) + a.__half, 0, "
            "n * sizeof(half) + a.__half, s);",
        ),
        (
            "__device__ void f() { extern __shared__ __nv_bfloat16 a[]; }",
            "__aicore__ void f() { auto* a = npu_port::dynamic_ubuf<bfloat16_t>(); }",
        ),
        ("ncclCommInitRank(&c, n, id, r);", "HcclCommInitRootInfo(n, &id, r, &c);"),
        ("at::cuda::CUDAGuard g(d);", "c10_npu::NPUGuard g(d);"),
        ("k<T, 2><<<g, b>>>();", "NPU_LAUNCH((k<T, 2>), (g, b));"),
        ("k << <g, b >> > (NULL);", "NPU_LAUNCH(k, (g, b ), nullptr);"),
        ("#define GO(x) \\\n  k<<<1, 1>>>(x)\n", "#define GO(x) \\\n  NPU_LAUNCH(k, (1, 1), x)\n"),
        ("#define OK(x) A(x.type().is_cuda())\n", "#define OK(x) A(npu_port::on_device(x))\n"),
        ("if (a) v[0]->t().is_cuda();", "if (a) npu_port::on_device(v[0]->t());"),
        ("} ) cudaStreamCreate(&s); ] (", "} ) npu_port::aclrtCreateStream(&s); ] ("),
    ],
)
def test_a_statement_is_rewritten(scanned, before, after):
    assert port(scanned, before)[0] == after


@pytest.mark.parametrize(
    "code",
    [
        '// cudaMalloc(&p, n)\nputs("cudaFree(p) <<<");',
        'auto s = R"x(cudaFree(p); )" k<<<1, 1>>>())x";',
        "int cudaStatus = my.cudaFree(p) + mine::cudaMalloc(1) + cube(2);",
        "void cudaCheckAll() {}\nvoid f() { cudaCheckAll(); }",
        "template <> S& operator<<<int>(S& s, int x);",
    ],
)
def test_look_alikes_are_left_alone(scanned, code):
    ported_file, found = port(scanned, code)
    assert ported_file == code
    assert [blocker.finding.rule for blocker in found.blockers] == ["cuda-header"]


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("void f() { cudaMemcpy(a, b, n++, kind); }", "arranged by hand"),
        ("void f() { cudaMallocManaged(&p, n); }", "no direct form"),
        ("void f() { cuLaunchKernel(f); }", "no direct form"),
        ("void f() { thrust::sort(a, b); }", "CUDA alone"),
        ("__device__ void f() { x = __shfl_sync(0xff, x, 0); }", "mask"),
        ('__device__ void f() { asm volatile("exit;"); }', "PTX"),
        ("__global__ __global__ void k() {}", "overlap another"),
        ("__global__ void k(at::Half* x) {}", "host functions"),
        ("__device__ float f(float x) { return c10::BFloat16(x); }", "host functions"),
        ("__device__ int counter;", "pointer"),
        ("struct P { int sizes[4]; };\n__global__ void k(P p) {}", "no plain struct"),
    ],
)
def test_what_cannot_be_carried_over_is_open_and_says_why(scanned, code, reason):
    [blocker] = [b for b in port(scanned, code)[1].blockers if b.state == "open"]
    assert reason in blocker.finding.message


def test_an_older_chip_gets_the_host_code_and_leaves_the_kernel_open(scanned):
    kernel = "__global__ void rms_norm_kernel(float* x) { __syncthreads(); }\n"
    ported_file, found = port(scanned, kernel + "cudaStream_t s;", "a2")
    assert ported_file == kernel + "aclrtStream s;"
    [blocker] = [b for b in found.blockers if b.state == "open"]
    assert "no SIMT mode" in blocker.finding.message
    assert blocker.npu_replacement == "torch_npu.npu_rms_norm"


def test_an_older_chip_copies_an_argument_with_the_type_that_it_keeps(scanned):
    ported_file, _ = port(scanned, "cudaMemsetAsync(p, 0, sizeof(__half), s);", "a2")
    assert ported_file == "npu_port::aclrtMemsetAsync(p, sizeof(__half), 0, sizeof(__half), s);"


@pytest.mark.parametrize(
    ("kernel", "operator"),
    [
        ("ball_query_kernel_stack", "mmcv.ops.ball_query"),
        ("FarthestPointSamplingKernel", "mx_driving.furthest_point_sampling"),
        ("ms_deformable_im2col_gpu_kernel", "mx_driving.multi_scale_deformable_attn"),
        ("roi_align_rotated_forward", "mx_driving.roi_align_rotated"),
        ("roi_align_forward", "torch_npu.npu_roi_align"),
        ("batched_nms_kernel", "mmcv.ops.nms"),
        ("column_sum", "Ascend C"),
    ],
)
def test_a_well_known_kernel_is_pointed_to_its_ready_operator(scanned, kernel, operator):
    found = port(scanned, f"__global__ void {kernel}() {{}}", "a2")[1]
    assert [b.npu_replacement for b in found.blockers if b.state == "open"] == [operator]


@pytest.mark.parametrize(
    ("sources", "state"), [("'a.cpp'", "adapted"), ("'a.cpp', 'b.cu'", "open")]
)
def test_an_extension_needs_no_cu_file_unless_it_names_one(scanned, sources, state):
    setup = (
        "from setuptools import setup\nfrom torch.utils.cpp_extension import CUDAExtension\n"
        f"setup(ext_modules=[CUDAExtension('fast', [{sources}])])\n"
    )
    found = scanned({"setup.py": setup, "a.cpp": "#include <ATen/cuda/CUDAContext.h>\n"}, "a2")
    assert {b.state for b in found.blockers if b.finding.rule == "cuda-extension"} == {state}
    assert ("setup.py" in found.ported_files) == (state == "adapted")


ASCEND_C = """
#define __host__
#define __aicore__
struct alignas(16) float3 { float x, y, z; };
struct dim3 { unsigned x, y, z; dim3(unsigned x, unsigned y = 1, unsigned z = 1); };
extern const dim3 threadIdx;
"""
CUDA_FORMS = """
static_assert(sizeof(float3) == 12 && sizeof(uchar3) == 3 && sizeof(make_int3(1, 2, 3)) == 12);
static_assert(dim3().x == 1 && dim3(4, 5).y == 5);
dim3 cover, thread = threadIdx;
"""


def test_ascends_types_give_way_to_cudas():
    source = ASCEND_C.encode() + header_files()["ascend/types.h"] + CUDA_FORMS.encode()
    subprocess.run(["c++", "-std=c++17", "-fsyntax-only", "-xc++", "-"], input=source, check=True)


def test_each_target_of_the_table_is_declared_and_links():
    """In the headers that torch_npu's wheel carries, or in the port's own."""
    wheel.fetch()
    include = wheel.private_folder() / "torch_npu" / "include"
    if not include.exists():
        pytest.skip("torch_npu is the environment's own")
    folders = ("third_party/acl/inc/acl", "third_party/hccl/inc", "torch_npu/csrc/core/npu")
    texts = [path.read_bytes() for folder in folders for path in (include / folder).rglob("*.h")]
    texts += [text for name, text in header_files().items() if not name.startswith("cuda/")]
    declared = {word.decode() for text in texts for word in re.findall(rb"\w+", text)}
    host = [row for row in NAMES if row["kind"] in ("runtime", "blocking", "torch", "nccl")]
    assert len(host) >= 150
    used = {word for row in host for word in re.findall(r"[A-Za-z_]\w+", row["npu"])}
    assert used - declared == {"DefaultPtrTraits"}  # ATen's

    library = ctypes.CDLL(machine.toolkit() / "lib64" / "libnpuport_simt.so")
    calls = {word for word in used if re.match(r"acl(rt|mdlRI)[A-Z]", word)}
    types = {"aclrtStream", "aclrtEvent", "aclrtMemcpyKind", "aclrtHostFunc", "aclmdlRICaptureMode"}
    assert {name for name in calls if not hasattr(library, name)} == types


PIECES = (
    "__global__ __device__ __shared__ extern void int k x P struct template "
    "< > <<< >>> ( ) { } [ ] , ; . :: * & "
    "cudaMemcpy cudaLaunchKernel is_cuda __shfl_sync double std main "
    "#define #include <cuda.h> \\ \" ' /* //"
)


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*PIECES.split(), "\n"]), max_size=40))
def test_no_soup_of_tokens_stops_the_scan(tmp_path_factory, pieces):
    root = tmp_path_factory.getbasetemp() / "soup"
    root.mkdir(exist_ok=True)
    (root / "a.cu").write_text(" ".join(pieces))
    assert scan(root, find_chip("950")).unreadable == []
