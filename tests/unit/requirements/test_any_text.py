from hypothesis import given, settings
from hypothesis import strategies as st

from npuport.requirements.reading import read_declarations
from npuport.requirements.releases import choose_releases
from npuport.requirements.writing import write_requirements

WORDS = [
    *("torch", "numpy", "torchvision", "torch_npu", "triton", "a", "-e ", "-r ", "-c ", "-i ", "-"),
    *("==", "===", ">=", "<", "~=", "!=", "=", "2.4", "1", ".*", "+cu121", "rc1", ",", "[x]", " "),
    *("; os_name == 'nt'", ";", " @ ", "git+https://example.com/a", "./a", "#", "\\", "\n", '"'),
    *("torch==2.4", "torch>=1", "numpy<1.2", "torch===", "numpy===", "\x0c"),
]


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(WORDS), max_size=8).map("".join))
def test_any_text_gives_a_file_with_one_torch(text):
    files = {"requirements.txt": text}

    def load(path):
        if path not in files:
            raise ValueError("no such file")
        return files[path]

    declared = read_declarations(files, load)
    releases = choose_releases(declared)
    lines = write_requirements(declared, releases, ())[0].splitlines()
    [torch] = [line for line in lines if line.startswith(("torch==", "torch[x]=="))]
    assert torch.split()[0].endswith(f"=={releases.torch}")
    assert releases.target["torch-npu"]
