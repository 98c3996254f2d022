"""Pre-trains a GPT-2 with transformers' Trainer."""

import tempfile

import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainerCallback, TrainingArguments
from truth import DEVICE, SMOKE, Steps, report, size

STEPS, BATCH, LENGTH, VOCABULARY = size((50, 24, 1024, 16384), (4, 2, 16, 128))
# The Trainer reads every loss to look for NaN, so the host stays within a step of the GPU.
steps = Steps("optimizer step")


class Timer(TrainerCallback):
    def on_step_begin(self, args, state, control, **kwargs):
        steps.begin()


config = GPT2Config(
    vocab_size=VOCABULARY,
    n_positions=LENGTH,
    n_embd=size(1024, 32),
    n_layer=size(10, 2),
    n_head=size(16, 2),
    bos_token_id=0,
    eos_token_id=0,
    use_cache=False,
)
with torch.device(DEVICE):
    model = GPT2LMHeadModel(config)
documents = torch.randint(VOCABULARY, (STEPS * BATCH, LENGTH))
with tempfile.TemporaryDirectory() as folder:
    arguments = TrainingArguments(
        output_dir=folder,
        per_device_train_batch_size=BATCH,
        num_train_epochs=1,
        learning_rate=3e-4,
        warmup_steps=2,
        logging_steps=10,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
        bf16=not SMOKE,
        use_cpu=SMOKE,
    )
    dataset = [{"input_ids": tokens, "labels": tokens} for tokens in documents]
    Trainer(model=model, args=arguments, train_dataset=dataset, callbacks=[Timer()]).train()

# A step is over 20 TFLOP and much element-wise work, about 100 ms, and takes 25 ms to dispatch.
report(steps, bounds=["kernels"])
