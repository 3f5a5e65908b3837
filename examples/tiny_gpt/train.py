"""Teaches a small GPT to count, on a CUDA GPU."""

import argparse

import torch
from model import GPT
from torch.nn import functional

DIGITS = 10
CONTEXT = 16


def batch(size: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Runs of digits such as 7 8 9 0 1, and the digit that follows each."""
    runs = (torch.randint(DIGITS, (size, 1)) + torch.arange(CONTEXT + 1)) % DIGITS
    runs = runs.cuda(non_blocking=True)
    return runs[:, :-1], runs[:, 1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20)
    args = parser.parse_args()

    assert torch.cuda.is_available(), "this script needs a GPU"
    torch.manual_seed(0)
    torch.backends.cuda.matmul.allow_tf32 = True
    model = GPT(DIGITS, CONTEXT).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)

    for step in range(1, args.steps + 1):
        digits, targets = batch(8)
        logits = model(digits)
        loss = functional.cross_entropy(logits.flatten(0, 1), targets.flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 5 == 0:
            print(f"step {step}: loss {loss.item():.3f}")
    torch.cuda.synchronize()
    torch.save(model.state_dict(), "counter.pt")

    model.load_state_dict(torch.load("counter.pt", map_location="cuda"))
    with torch.no_grad():
        following = model(torch.tensor([[5, 6, 7]], device="cuda"))[0, -1].argmax()
    print(f"after 5 6 7 comes {following.item()}")


if __name__ == "__main__":
    main()
