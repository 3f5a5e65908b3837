"""What the reference's build takes out of an original's preprocessed CUDA."""

import pytest

from npuport.verify.instrument.cuda_shim.host_nvcc import for_the_host


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "k<T, 2><<<g,\n b>>>(x);",
            "host_cuda::launch([=](auto... all) { k<T, 2>(all...); }, g,\n b)(x);",
        ),
        (
            "__global__ void k(P p); f((void*)k<T, 2>, (void*)kept);",
            " void k(P p); f(host_cuda::address_of(k<T, 2>), (void*)kept);",
        ),
        ("extern __shared__ int s[];", "auto* s = npu_port::dynamic_ubuf<int >();"),
        ("const auto& the_type = x.type();", "const auto& the_type = x.scalar_type();"),
        ("check(x.type().is_cuda());", "check(x.is_cpu());"),
    ],
)
def test_the_projects_files_change_and_no_librarys(before, after):
    text = '# 1 "kernel.cu"\n{}\n# 1 "/library/header.h"\n{}\n'
    assert for_the_host(text.format(before, before), ("/library",)) == text.format(after, before)
