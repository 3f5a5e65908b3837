"""What torch and torch_npu really write, and the checks that need further runs."""

from npuport.verify import Cause, Stage
from npuport.verify.harness import verify

SAVES = """
    import pickle, torch
    import torch.nn.functional as F

    net = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.LayerNorm(8)).cuda()
    optimizer = torch.optim.AdamW(net.parameters())
    net(torch.rand(4, 8).cuda()).sin().sum().backward()
    optimizer.step()
    view = net[0].weight.detach().t()[1:]
    state = [net.state_dict(), optimizer.state_dict(), view, view.device]
    torch.save(state, "state.pt")
    torch.save(state, "legacy.pt", _use_new_zipfile_serialization=False)
    torch.save(net, "whole.pt")
    x = torch.rand(3, 2, 4, 32).cuda()
    try:
        scale, batch = 1, 3
        F.scaled_dot_product_attention(x, x[:batch], x[:batch])
    except RuntimeError:
        pass
    with open("scaled.pkl", "wb") as file:
        pickle.dump({"view": view * scale}, file)
"""


def test_checkpoints_are_compared_and_a_caught_error_is_placed(verified):
    result = verified(SAVES, ("batch = 1, 3", "batch = 2, 2"))
    assert result.divergence.difference.name == "scaled.pkl: view"
    assert (result.files_compared, result.uncompared) == (4, ())
    [raised] = result.raised
    assert (raised.file, raised.line) == ("main.py", 16)
    assert "aclnnFlashAttentionScore" in raised.error


def test_a_port_must_run_on_a_cpu_where_the_original_does(project):
    source = """
        import torch
        device = "cuda" if torch.cuda.is_available() else "cpu"
        print(torch.ones(2, device=device).exp().tolist())
    """
    root = project({"main.py": source})
    port = {"main.py": (root / "main.py").read_bytes().replace(b"cuda", b"npu")}
    result = verify(root, port, "python main.py", emulate=True, on_cpu_too=True)
    assert [(f.cause, f.stage) for f in result.failures] == [(Cause.PORT_FAILED, Stage.PORT_ON_CPU)]
