"""Classifies images that are already on the GPU with a timm vision transformer."""

import timm
import torch
from truth import DEVICE, report, size, stream_steps

BATCH, BATCHES, WARM_UP = size((256, 110, 3), (1, 3, 1))

model = timm.create_model(size("vit_base_patch16_224", "vit_tiny_patch16_224"), pretrained=False)
dtype = size(torch.bfloat16, torch.float32)
model = model.to(DEVICE, dtype).eval()
images = torch.randint(256, (8, BATCH, 3, 224, 224), dtype=torch.uint8, device=DEVICE)
steps = stream_steps("batch")


def classify(batch):
    steps.begin()
    logits = model(batch.to(dtype) / 127.5 - 1)
    return logits.softmax(-1).topk(5).indices


with torch.inference_mode():
    for _ in range(WARM_UP):
        classify(images[0])
    labels = torch.cat([classify(images[i % len(images)]) for i in range(BATCHES)]).cpu()

# A batch is 9 TFLOP, over 20 ms, and takes about 4 ms to dispatch. Nothing is copied.
report(steps, bounds=["kernels"])
