"""Tunes LoRA adapters on a Llama with peft, accumulating gradients with accelerate."""

import torch
from accelerate import Accelerator
from peft import LoraConfig, get_peft_model
from torch.utils.data import DataLoader
from transformers import AutoModelForCausalLM, LlamaConfig
from truth import SMOKE, report, size, stream_steps

UPDATES, ACCUMULATED, BATCH, LENGTH = size((18, 4, 12, 1024), (3, 4, 1, 8))

accelerator = Accelerator(gradient_accumulation_steps=ACCUMULATED, cpu=SMOKE)
config = LlamaConfig(
    vocab_size=size(16000, 64),
    hidden_size=size(2048, 32),
    intermediate_size=size(5632, 64),
    num_hidden_layers=size(6, 1),
    num_attention_heads=size(16, 2),
    use_cache=False,
)
with accelerator.device:
    model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
adapters = LoraConfig(r=16, target_modules=["q_proj", "v_proj"], task_type="CAUSAL_LM")
model = get_peft_model(model, adapters)
optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr=1e-4)
documents = torch.randint(config.vocab_size, (UPDATES * ACCUMULATED * BATCH, LENGTH))
model, optimizer, loader = accelerator.prepare(model, optimizer, DataLoader(documents, BATCH))

# People call either one a step.
updates, micro_batches = stream_steps("optimizer step"), stream_steps("micro-batch")
model.train()
for index, tokens in enumerate(loader):
    if index % ACCUMULATED == 0:
        updates.begin()
    micro_batches.begin()
    with accelerator.accumulate(model):
        accelerator.backward(model(input_ids=tokens, labels=tokens).loss)
        if accelerator.sync_gradients:
            accelerator.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

# A micro-batch is 17 TFLOP, about 55 ms, and takes about 15 ms to dispatch.
report(updates, micro_batches, bounds=["kernels"])
