"""Answers requests of different lengths, one at a time, with generate() on a small Llama."""

import torch
from transformers import LlamaConfig, LlamaForCausalLM
from truth import DEVICE, Steps, report, size

# Tokens of the prompt and of the answer.
REQUESTS = size([(31, 48), (90, 72), (12, 35), (57, 90), (120, 41), (24, 64)], [(5, 4), (9, 3)])

config = LlamaConfig(
    vocab_size=8000,
    hidden_size=size(512, 32),
    intermediate_size=size(1408, 64),
    num_hidden_layers=size(8, 2),
    num_attention_heads=8,
    num_key_value_heads=4,
)
# In single precision, attention needs no plan built for each new length.
model = LlamaForCausalLM(config).to(DEVICE).eval()

# generate() reads its stopping condition after each token. The prompt's pass gives the first one.
steps = Steps("token")
model.register_forward_pre_hook(lambda module, arguments: steps.begin())

answers = []
for prompt_length, answer_length in REQUESTS:
    prompt = torch.randint(3, config.vocab_size, (1, prompt_length)).to(DEVICE)
    output = model.generate(
        prompt,
        attention_mask=torch.ones_like(prompt),
        min_new_tokens=answer_length,
        max_new_tokens=answer_length,
        do_sample=True,
        top_k=40,
        pad_token_id=0,
    )
    answers.append(output[0, prompt_length:].tolist())

# A token is some 400 kernels of a few microseconds each, dispatched one by one from Python.
report(steps, bounds=["launching"])
