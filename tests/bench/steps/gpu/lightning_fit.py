"""Fits a deep, narrow network to tabular data with Lightning, validating after each epoch."""

import lightning
import torch
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
from truth import Steps, report, size

EPOCHS, BATCHES, BATCH, WIDTH = size((3, 90, 32, 64), (2, 4, 4, 8))
steps = Steps("training batch")


class Regressor(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH)
            )
            for _ in range(24)
        )
        self.head = nn.Linear(WIDTH, 1)

    def loss(self, batch):
        features, targets = batch
        for block in self.blocks:
            features = features + block(features)
        return nn.functional.mse_loss(self.head(features), targets)

    def training_step(self, batch, index):
        steps.begin()
        loss = self.loss(batch)
        self.log("loss", loss)
        return loss

    def validation_step(self, batch, index):
        self.log("validation_loss", self.loss(batch))

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), lr=1e-3)


def loader(batches, shuffle):
    features = torch.randn(batches * BATCH, WIDTH)
    targets = features.sin().mean(1, keepdim=True)
    return DataLoader(TensorDataset(features, targets), BATCH, shuffle=shuffle)


trainer = lightning.Trainer(
    accelerator=size("gpu", "cpu"),
    devices=1,
    # Otherwise Lightning starts MPI, where mpi4py is installed, to look for a cluster.
    plugins=[LightningEnvironment()],
    max_epochs=EPOCHS,
    gradient_clip_val=1.0,
    logger=False,
    enable_checkpointing=False,
    enable_progress_bar=False,
    enable_model_summary=False,
)
trainer.fit(Regressor(), loader(BATCHES, True), loader(size(12, 2), False))

# A step is some 500 kernels on 32 x 64 numbers. Loading its batch takes a fraction of a ms.
report(steps, bounds=["launching"])
