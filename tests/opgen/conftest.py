"""A small checkout in op-plugin's layout, and an invented operator to put in it."""

import shutil
import textwrap
from pathlib import Path
from types import SimpleNamespace

import pytest

from npuport import cli
from npuport.opgen import checkout as files

CHECKOUT = {
    files.FUNCTIONS: """
        all_version: [v2.6, v2.7, v2.13]
        official:
          - func: abs(Tensor self) -> Tensor
            op_api: all_version

        custom:
          - func: npu_old_gate(Tensor x, Tensor? bias=None, float scale=1.5, int mode=0) -> Tensor
            acl_op: all_version
            exposed: all_version

          - func: npu_tabled(Tensor x, float scale) -> Tensor
            op_api: all_version
            gen_opapi:
              out:
                size: x
                dtype: x
              exec: aclnnTabled

          - func: npu_blend(Tensor a, Tensor b, float weight=0.5, *, int axis=-1) -> Tensor
            op_api: all_version

          - func: npu_blend_backward(Tensor g, Tensor a, Tensor b, float weight) -> (Tensor, Tensor)
            op_api: all_version

        symint: []
        """,
    files.DERIVATIVES: """
        all_version: [v2.6, v2.7, v2.13]
        backward:
        - name: npu_blend(Tensor a, Tensor b, float weight=0.5, *, int axis=-1) -> Tensor
          a, b: npu_blend_backward(grad, a, b, weight)
          version: all_version
        """,
    "op_plugin/ops/aclops/OldGateKernelNpu.cpp": """
        namespace acl_op {
        at::Tensor npu_old_gate(const at::Tensor& x, const c10::optional<at::Tensor>& bias,
                                double scale, int64_t mode) {
          return x;
        }
        }
        """,
    f"{files.KERNELS}/BlendKernelNpuOpApi.cpp": """
        namespace op_api {
        using pair = std::tuple<at::Tensor, at::Tensor>;

        at::Tensor npu_blend(const at::Tensor &a, const at::Tensor &b,
                             double weight, int64_t axis) {
          float share = weight;
          at::Tensor out = at::empty_like(a);
          EXEC_NPU_CMD(aclnnBlend, a, b, share, axis, out);
          return out;
        }

        pair npu_blend_backward(const at::Tensor& g, const at::Tensor& a, const at::Tensor& b,
                                const double weight) {
          return {g * weight, g * (1 - weight)};
        }
        }
        """,
    files.META: """
        import math
        import torch
        from torch.library import Library, impl

        m = Library("npu", "IMPL", "Meta")


        @impl(m, "npu_blend")
        def npu_blend_meta(a, b, weight=0.5, *, axis=-1):
            return torch.empty_like(a)
        """,
    files.FAKE_TESTS: """
        import torch
        import a_module_that_only_other_tests_need
        from torch._subclasses.fake_tensor import FakeTensorMode
        from torch.utils._pytree import tree_flatten
        from torch_npu.testing.testcase import TestCase, run_tests


        if __name__ == "__main__":
            run_tests()
        """,
    files.SCHEMA_BASELINE: """
        {
          "func: npu_blend(Tensor a, Tensor b, float weight=0.5, *, int axis=-1) -> Tensor": {
            "version": ["all_version"]
          }
        }
        """,
    files.ALLOWLIST: """
        {
          "torch_npu": {
            "v2.6": [],
            "v2.7": ["npu_late"],
            "v2.13": [
              "npu_late"
            ],
            "all_version": [
              "npu_old_gate"
            ]
          }
        }
        """,
    files.DOCSTRINGS: "def _add_torch_npu_docstr(name, text):\r\n    texts[name] = text\r\n",
    files.MENU: "-   [总览](./overview.md)\n    -   [列表](./torch_npu/torch_npu_list.md)\n",
    files.PAGE_LIST: "<table><tbody>\n</tbody>\n</table>\n",
    f"{files.PAGES}/（beta）torch_npu-npu_old_gate.md": """
        ## 产品支持情况

        | 产品 | 是否支持 |
        | --- | :-: |
        | <term>Atlas A2</term> | √ |
        """,
}


def make_workshop(folder):
    """The operator's files in `folder`, and the checkout in its sub-folder."""
    shutil.copytree(Path(__file__).with_name("files"), folder, dirs_exist_ok=True)
    root = folder / "op-plugin"
    for name, text in CHECKOUT.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(textwrap.dedent(text).lstrip("\n").encode())

    def snapshot():
        paths = (path for path in root.rglob("*") if path.is_file() and ".git" not in path.parts)
        return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}

    def edit(path, old, new):
        text = path.read_bytes().decode()
        assert old in text
        path.write_bytes(text.replace(old, new, 1).encode())

    def write_page(name, *arguments, chips=("Atlas A2",)):
        """A page with a prototype of these C declarations, and no table."""
        products = "".join(f"- {chip}：支持\n" for chip in chips)
        listed = ",\n".join([*arguments, "uint64_t *workspaceSize", "aclOpExecutor **executor"])
        prototype = f"```\naclnnStatus {name}GetWorkspaceSize(\n{listed})\n```\n"
        path = folder / f"{name}.md"
        path.write_text(f"# {name}\n\n## 产品支持情况\n{products}\n## 函数原型\n{prototype}")
        return path

    return SimpleNamespace(
        folder=folder,
        root=root,
        spec=folder / "spec.yaml",
        page=folder / "aclnnScaledGate.md",
        definition=folder / "scaled_gate_def.cpp",
        snapshot=snapshot,
        edit=edit,
        write_page=write_page,
        op=lambda action, *words: cli.main(["op", action, str(root), *map(str, words)]),
    )


@pytest.fixture
def shop(tmp_path):
    return make_workshop(tmp_path)


@pytest.fixture(scope="module")
def module_shop(tmp_path_factory):
    """One for a whole file, so that its kernel is compiled once."""
    return make_workshop(tmp_path_factory.mktemp("shop"))
