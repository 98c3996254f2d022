# Compares mounting points for a seven-joint robot arm beside a parts bin.
# Inverse kinematics shows how many pick points the arm reaches from each one.
import argparse
import math
import time

import numpy as np
import torch

# Each row is link length, link twist, joint offset and joint limit.
DH_TABLE = [
    (0.00, -math.pi / 2, 0.34, 2.9),
    (0.00, math.pi / 2, 0.00, 2.0),
    (0.05, math.pi / 2, 0.40, 2.9),
    (-0.05, -math.pi / 2, 0.00, 2.0),
    (0.00, -math.pi / 2, 0.39, 2.9),
    (0.00, math.pi / 2, 0.00, 2.0),
    (0.02, 0.0, 0.15, 3.0),
]
HOME = [0.0, 0.6, 0.0, -1.1, 0.0, 0.7, 0.0]
MOUNTS = [(x, 0.0, z) for x in (-0.2, -0.05, 0.1) for z in (-0.2, 0.0, 0.2)]
PICKS = 1024
ITERATIONS = 48
TOLERANCE = 0.002


def link_terms(a, alpha, d):
    """The link transform is base + cos(q) * even + sin(q) * odd."""
    c, s = math.cos(alpha), math.sin(alpha)
    zero = [0.0, 0.0, 0.0, 0.0]
    base = [zero, zero, [0.0, s, c, d], [0.0, 0.0, 0.0, 1.0]]
    even = [[1.0, 0.0, 0.0, a], [0.0, c, -s, 0.0], zero, zero]
    odd = [[0.0, -c, s, 0.0], [1.0, 0.0, 0.0, a], zero, zero]
    return base, even, odd


class Arm:
    def __init__(self, resident):
        self.terms = [link_terms(a, alpha, d) for a, alpha, d, _ in DH_TABLE]
        self.limits = torch.tensor([row[3] for row in DH_TABLE], device="cuda")
        self.home = torch.tensor(HOME, device="cuda")
        self.identity = torch.eye(4, device="cuda")
        self.buffers = None
        if resident:
            self.buffers = [torch.tensor(t, device="cuda").unbind() for t in self.terms]

    def link(self, joint, cos_q, sin_q):
        if self.buffers is None:
            base = torch.tensor(self.terms[joint][0], device="cuda")
            even = torch.tensor(self.terms[joint][1], device="cuda")
            odd = torch.tensor(self.terms[joint][2], device="cuda")
        else:
            base, even, odd = self.buffers[joint]
        return torch.addcmul(torch.addcmul(base, cos_q, even), sin_q, odd)

    def forward(self, q):
        """Return the tool position and the position Jacobian."""
        angles = q[:, :, None, None]
        cosines, sines = angles.cos().unbind(1), angles.sin().unbind(1)
        frames = [self.identity.expand(len(q), 4, 4)]
        for joint in range(len(DH_TABLE)):
            pose = self.link(joint, cosines[joint], sines[joint])
            frames.append(torch.bmm(frames[-1], pose) if joint else pose)
        chain = torch.stack(frames, dim=1)
        tool = chain[:, -1, :3, 3]
        axes, origins = chain[:, :-1, :3, 2], chain[:, :-1, :3, 3]
        return tool, torch.linalg.cross(axes, tool[:, None] - origins)

    def solve(self, goals, iterations):
        q = self.home.repeat(len(goals), 1)
        lower = -self.limits
        for _ in range(iterations):
            tool, jacobian = self.forward(q)
            error = goals - tool
            # Follow the Jacobian transpose with the best step length.
            direction = (jacobian * error[:, None]).sum(dim=2)
            motion = (jacobian * direction[:, :, None]).sum(dim=1)
            length = (error * motion).sum(1) / (motion.square().sum(1) + 1e-12)
            step = (length[:, None] * direction).clamp(-0.3, 0.3)
            q = torch.clamp(q + step, lower, self.limits)
        tool, _ = self.forward(q)
        return q, (goals - tool).square().sum(dim=1).sqrt()


@torch.no_grad()
def survey(mounts, iterations, resident):
    rng = np.random.default_rng(88)
    picks = rng.uniform((0.45, -0.35, 0.05), (0.85, 0.35, 0.40), (PICKS, 3))
    arm = Arm(resident)
    table = []
    for mount in mounts:
        goals = torch.from_numpy((picks - mount).astype(np.float32)).cuda()
        q, miss = arm.solve(goals, iterations)
        reached = miss.cpu().numpy() < TOLERANCE
        travel = np.abs(q.cpu().numpy()[reached] - HOME).sum()
        table.append((int(reached.sum()), int(travel * 10)))
    return table


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("form", choices=("slow", "fixed"))
    resident = parser.parse_args().form == "fixed"

    survey(MOUNTS[:1], 2, resident)
    torch.cuda.synchronize()

    t0 = time.perf_counter()
    table = survey(MOUNTS, ITERATIONS, resident)
    torch.cuda.synchronize()
    t1 = time.perf_counter()

    digest = 0
    for reached, travel in table:
        digest = (digest * 8191 + reached * 131 + travel) % 1_000_000_007
    print(f"checksum {digest}")
    print(f"loop_s {t1 - t0:.4f}")


if __name__ == "__main__":
    main()
