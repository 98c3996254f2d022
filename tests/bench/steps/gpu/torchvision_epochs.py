"""Trains a ResNet-18 for some epochs with validation, augmenting images in the main process."""

import numpy as np
import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset
from torchvision import models, transforms
from truth import DEVICE, Steps, report, size

EPOCHS, BATCH, TRAINING_BATCHES, VALIDATION_BATCHES = size((3, 64, 18, 4), (2, 2, 3, 1))


class Photos(Dataset):
    def __init__(self, count, transform):
        pixels = np.random.default_rng(count).integers(256, size=(32, 200, 200, 3), dtype=np.uint8)
        self.images = [Image.fromarray(each) for each in pixels]
        self.count = count
        self.transform = transform

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        return self.transform(self.images[index % len(self.images)]), index % 10


torch.set_num_threads(1)
augment = transforms.Compose(
    [
        transforms.RandomResizedCrop(128),
        transforms.RandomHorizontalFlip(),
        transforms.ColorJitter(0.4, 0.4, 0.4, 0.1),
        transforms.ToTensor(),
    ]
)
crop = transforms.Compose([transforms.CenterCrop(128), transforms.ToTensor()])
training = DataLoader(Photos(BATCH * TRAINING_BATCHES, augment), BATCH, shuffle=True)
validation = DataLoader(Photos(BATCH * VALIDATION_BATCHES, crop), BATCH)
model = models.resnet18(num_classes=10).to(DEVICE)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9, weight_decay=1e-4)
steps = Steps("training batch")

for epoch in range(EPOCHS):
    model.train()
    total = 0.0
    for images, labels in training:
        steps.begin()
        images, labels = images.to(DEVICE), labels.to(DEVICE)
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        total += loss.item()
    model.eval()
    correct = 0
    with torch.no_grad():
        for images, labels in validation:
            correct += (model(images.to(DEVICE)).argmax(1) == labels.to(DEVICE)).sum().item()
    print(f"epoch {epoch}: loss {total / len(training):.3f}, {correct} correct")

# Augmenting a batch takes about 90 ms with the GPU idle; training on it takes under 10 ms.
report(steps, bounds=["host"])
