# Swings up a torque-limited pendulum with sampling-based model predictive control (MPPI),
# closing the loop around a plant simulated on the host.
import math
import sys
import time

import torch

DT = 0.05
GRAVITY = 9.81
FRICTION = 0.08
MAX_TORQUE = 5.0
HORIZON = 30
SAMPLES = 4096
TEMPERATURE = 4.0
SIGMA = 2.0


class Plant:
    """The pendulum itself; the angle is measured from upright."""

    def __init__(self):
        self.theta = math.pi - 0.1
        self.omega = 0.0

    def advance(self, torque, substeps=50):
        h = DT / substeps
        for _ in range(substeps):
            drag = FRICTION * self.omega + 0.01 * self.omega * abs(self.omega)
            self.omega += h * (GRAVITY * math.sin(self.theta) + torque - drag)
            self.theta += h * self.omega


class Controller:
    def __init__(self):
        self.state = torch.zeros(2, device="cuda")
        self.nominal = torch.zeros(HORIZON, device="cuda")
        self.noise = torch.zeros(HORIZON, SAMPLES, device="cuda")
        self.command = torch.zeros(1, device="cuda")
        self.rng = torch.Generator(device="cuda")
        self.rng.manual_seed(5)

    def observe(self, plant):
        self.state.copy_(torch.tensor([plant.theta, plant.omega]))
        self.noise.normal_(0.0, SIGMA, generator=self.rng)

    def plan(self):
        torques = (self.nominal[:, None] + self.noise).clamp(-MAX_TORQUE, MAX_TORQUE)
        theta = self.state[0].expand(SAMPLES)
        omega = self.state[1].expand(SAMPLES)
        cost = 0.002 * (torques * torques).sum(dim=0)
        for k in range(HORIZON):
            accel = GRAVITY * torch.sin(theta) + torques[k] - FRICTION * omega
            omega = omega + DT * accel
            theta = theta + DT * omega
            cost = cost - 4.0 * torch.cos(theta) + 0.05 * omega * omega
        weights = torch.softmax(cost / -TEMPERATURE, dim=0)
        blended = (torques * weights).sum(dim=1)
        self.command.copy_(blended[:1])
        self.nominal[:-1].copy_(blended[1:])


def record(controller):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        controller.plan()
    return graph


@torch.no_grad()
def closed_loop(mode, ticks):
    plant = Plant()
    controller = Controller()
    if mode == "fixed":
        graph = record(controller)
    trace = 0
    for _ in range(ticks):
        controller.observe(plant)
        if mode == "slow":
            controller.plan()
        else:
            graph.replay()
        torque = controller.command.item()
        plant.advance(torque)
        trace = (trace * 131 + round(torque * 1000)) % 1_000_000_007
    return trace


def main(argv):
    if len(argv) != 2 or argv[1] not in ("slow", "fixed"):
        raise SystemExit(f"usage: {argv[0]} slow|fixed")
    mode = argv[1]
    with torch.no_grad():
        Controller().plan()
    closed_loop(mode, 1)
    torch.cuda.synchronize()

    t0 = time.perf_counter()
    trace = closed_loop(mode, 130)
    torch.cuda.synchronize()
    t1 = time.perf_counter()
    print(f"checksum {trace}")
    print(f"loop_s {t1 - t0:.4f}")


if __name__ == "__main__":
    main(sys.argv)
