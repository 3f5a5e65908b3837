"""A file is quoted in its own encoding, or is named."""


def test_a_declared_encoding_holds_after_a_hand_edit(make_project, review):
    source = '# coding: gbk\nimport torch\nprint("显卡", torch.ones(1).cuda())\n'
    root = make_project({"train.py": source.encode("gbk")})
    review(root)
    with (root / "train.py.npu").open("ab") as ported:
        ported.write(b"print('done')\n")
    result = review(root).json
    [blocker] = result["blockers"]
    assert blocker["after"].startswith('print("显卡", torch.ones(1).to(npu_compat.DEVICE))')
    assert result["unreadable"] == []


def test_an_undeclared_encoding_is_ported_and_named(make_project, review):
    source = (
        "#include <cuda_runtime.h>\n__global__ void add(float* x) {  // 核函数\n  x[0] += 1;\n}\n"
    )
    root = make_project({"add.cu": source.encode("gbk"), "fine.cu": source + "// \ufffd\n"})
    [named] = review(root, "--chip", "950").json["unreadable"]
    assert (named["file"], named["scanned"]) == ("add.cu", True)
    assert "not UTF-8" in named["reason"]
    assert "核函数".encode("gbk") in (root / "add.cu.npu").read_bytes()
