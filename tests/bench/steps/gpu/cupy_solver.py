"""Solves a Poisson problem with the conjugate gradients of cupyx.scipy."""

import numpy as np
import scipy.sparse
from truth import SMOKE, Steps, report, size

if SMOKE:
    import numpy as xp
    from scipy.sparse import csr_matrix
    from scipy.sparse.linalg import cg
else:
    import cupy as xp
    from cupyx.scipy.sparse import csr_matrix
    from cupyx.scipy.sparse.linalg import cg

SIDE = size(5000, 16)
CELLS = SIDE * SIDE

laplacian = scipy.sparse.diags(
    [-1.0, -1.0, 4.0, -1.0, -1.0], [-SIDE, -1, 0, 1, SIDE], shape=(CELLS, CELLS), format="csr"
)
sources = xp.asarray(np.random.default_rng(0).random(CELLS))

# cg() reads the residual's norm in every iteration, and calls back once in each.
steps = Steps("iteration")
solution, _ = cg(csr_matrix(laplacian), sources, maxiter=900, callback=lambda x: steps.begin())
print(f"peak {float(solution.max()):.1f}")

# An iteration moves over 5 GB of the GPU's memory, about 2 ms, in some 15 kernels.
report(steps, bounds=["kernels"])
