"""Pretrained models give on `npu` the answers that they give on the CPU."""

import pytest
import torch
import transformers
from torch.testing import assert_close


@pytest.fixture(autouse=True)
def _without_gradients():
    with torch.no_grad():
        yield


class ExactGelu(torch.overrides.TorchFunctionMode):
    """BERT and ViT ask for the exact GELU, which on the A2 only `npu_gelu` gives, as in a port."""

    def __torch_function__(self, func, types, args=(), kwargs=None):
        if func is torch.nn.functional.gelu and args[0].device.type == "npu":
            return torch.ops.npu.npu_gelu(*args, **{"approximate": "none", **(kwargs or {})})
        return func(*args, **(kwargs or {}))


@pytest.fixture
def _exact_gelu():
    with ExactGelu():
        yield


def on_both(model, call, **inputs):
    """What `call(model, **inputs)` gives on the CPU, and on the NPU."""
    expected = call(model, **inputs)
    actual = call(model.npu(), **{name: tensor.npu() for name, tensor in inputs.items()})
    assert actual.device.type == "npu"
    return actual.cpu(), expected


def greedy(model, **inputs):
    return model.generate(**inputs, max_new_tokens=8, do_sample=False)


def logits(model, **inputs):
    return model(**inputs).logits


@pytest.mark.parametrize(
    ("name", "kind", "prompt", "words"),
    [
        ("distilbert/distilgpt2", "CausalLM", "One, two, three, four,", "five"),
        ("google-t5/t5-small", "Seq2SeqLM", "translate English to German: The house.", "Haus"),
    ],
)
def test_a_language_model_writes_the_same_words(pretrained, name, kind, prompt, words):
    tokenizer = pretrained(transformers.AutoTokenizer, name)
    model = pretrained(getattr(transformers, f"AutoModelFor{kind}"), name)
    actual, expected = on_both(model, greedy, **tokenizer(prompt, return_tensors="pt"))
    assert actual.tolist() == expected.tolist()
    assert words in tokenizer.decode(actual[0])


@pytest.mark.usefixtures("_exact_gelu")
def test_bert_fills_a_mask_in_a_padded_batch(pretrained):
    name = "google-bert/bert-base-uncased"
    tokenizer = pretrained(transformers.AutoTokenizer, name)
    texts = ["[MASK] is the capital of France.", "[MASK]!"]
    inputs = tokenizer(texts, padding=True, return_tensors="pt")
    model = pretrained(transformers.AutoModelForMaskedLM, name)
    actual, expected = on_both(model, logits, **inputs)
    assert_close(actual, expected, atol=1e-3, rtol=1e-3)
    assert tokenizer.decode(actual[0, 1].argmax()) == "paris"


@pytest.mark.usefixtures("_exact_gelu")
@pytest.mark.parametrize("name", ["microsoft/resnet-50", "google/vit-base-patch16-224"])
def test_an_image_gets_the_same_classes(pretrained, name):
    coarse = torch.randn(1, 3, 14, 14, generator=torch.Generator().manual_seed(0))
    image = torch.nn.functional.interpolate(coarse, 224, mode="bicubic")
    model = pretrained(transformers.AutoModelForImageClassification, name)
    actual, expected = on_both(model, logits, pixel_values=image)
    assert_close(actual, expected, atol=5e-3, rtol=1e-3)
    assert actual.topk(5).indices.tolist() == expected.topk(5).indices.tolist()


def test_whisper_hears_the_same(pretrained):
    name = "openai/whisper-tiny"
    seconds = torch.arange(32000) / 16000
    chirp = (2 * torch.pi * (200 + 300 * seconds) * seconds).sin()
    extractor = pretrained(transformers.AutoFeatureExtractor, name)
    inputs = extractor(chirp.numpy(), sampling_rate=16000, return_tensors="pt")
    model = pretrained(transformers.AutoModelForSpeechSeq2Seq, name)
    actual, expected = on_both(
        model, lambda model, **inputs: greedy(model, language="en", **inputs), **inputs
    )
    assert actual.numel() > 0
    assert actual.tolist() == expected.tolist()
