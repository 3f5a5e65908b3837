"""Trains ./model with transformers' Trainer, or with what an argument names on top of it."""

import os
import sys

import transformers

way = sys.argv[1]
model = transformers.AutoModelForCausalLM.from_pretrained("model")
tokenizer = transformers.AutoTokenizer.from_pretrained("model")
options = {"output_dir": "out", "max_steps": 4, "logging_steps": 1, "learning_rate": 1e-2}
options |= {"per_device_train_batch_size": 4, "bf16": True, "report_to": "none"}
texts = [f"{n}: one two three" for n in range(8)]

if way in ("sft", "grpo"):
    import datasets
    import trl

    rows = datasets.Dataset.from_dict({"text" if way == "sft" else "prompt": texts})
    if way == "sft":
        trainer = trl.SFTTrainer(model, trl.SFTConfig(**options), train_dataset=rows)
    else:

        def variety(completions, **_):
            return [float(len(set(text))) for text in completions]

        options |= {"max_steps": 1, "num_generations": 4, "max_completion_length": 8}
        trainer = trl.GRPOTrainer(model, variety, trl.GRPOConfig(**options), train_dataset=rows)
else:
    if way == "lora":
        import peft

        model = peft.get_peft_model(model, peft.LoraConfig(target_modules="all-linear"))
    if way == "zero":
        sizes = dict.fromkeys(["train_batch_size", "train_micro_batch_size_per_gpu"], "auto")
        options["deepspeed"] = {
            "zero_optimization": {"stage": 2},
            "bf16": {"enabled": True},
            **sizes,
        }
    rows = [{"input_ids": ids, "labels": ids} for ids in tokenizer(texts).input_ids]
    arguments = transformers.TrainingArguments(**options)
    trainer = transformers.Trainer(model, arguments, train_dataset=rows)

trainer.train()
trainer.save_state()
assert next(trainer.model.parameters()).device.type == "npu"
assert trainer.accelerator.num_processes == int(os.environ.get("WORLD_SIZE", 1))
assert trainer.is_deepspeed_enabled == (way == "zero")
assert trainer.accelerator.is_fsdp2 == (way == "fsdp2")
