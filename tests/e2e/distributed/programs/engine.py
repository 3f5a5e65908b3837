import copy

import torch
import transformers
from checks import check

from npuport.engine import accelerate, setup_model_parallel

assert setup_model_parallel()[1] == 2
SIZES = {
    "vocab_size": 96,
    "hidden_size": 64,
    "intermediate_size": 81,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "eos_token_id": None,
    "pad_token_id": 0,
}


def generate(model):
    tokens = torch.tensor([[0, 0, 5, 9], [7, 3, 8, 1]], device=model.device)
    options = {"max_new_tokens": 8, "do_sample": False, "pad_token_id": 0}
    return model.generate(tokens, attention_mask=(tokens != 0).long(), **options).tolist()


@check
def tensor_parallel_decoding():
    for kind, biases in (
        ("llama", {"attention_bias": True}),
        ("qwen2", {}),
        ("phi3", {}),
        ("qwen3", {}),
    ):
        config = transformers.AutoConfig.for_model(kind, **SIZES, **biases)
        model = transformers.AutoModelForCausalLM.from_config(config).eval()
        for parameter in model.parameters():
            torch.nn.init.normal_(parameter, mean=float(parameter.dim() == 1), std=0.2)
        for device in ("cpu", "npu"):
            split = accelerate(copy.deepcopy(model).to(device))
            assert split.num_parameters() < 0.7 * model.num_parameters()
            assert generate(split) == generate(model)


torch.distributed.destroy_process_group()
