"""What each precision costs and buys, on the project's own minimal pairs.

python -m benchmarks.detector.precision
"""

import time

import numpy as np
from sklearn.metrics import roc_auc_score

from halluguard import Basis, Detector
from halluguard.detect.training.own_sets import minimal_pairs

_ROWS = 192
_ALONE_EVERY = 12


def main() -> None:
    examples = minimal_pairs("test")[:_ROWS]
    rows, exact = [example.row(Basis.CONTEXT) for example in examples], None
    print("| precision | a row | AUROC | risk against fp32, mean / most | alone against batched, most |")
    print("|---|---|---|---|---|")
    for precision in ("fp32", "bf16", "int8"):
        detector = Detector(device="cpu", precision=precision)
        alone = [detector.check(**row).risk for row in rows[::_ALONE_EVERY]]
        started = time.perf_counter()
        risks = np.array([check.risk for check in detector.check_many(rows)])
        milliseconds = 1000 * (time.perf_counter() - started) / len(rows)
        exact = risks if exact is None else exact
        auroc = 100 * roc_auc_score([example.wrong for example in examples], risks)
        drift, batching = abs(risks - exact), abs(risks[::_ALONE_EVERY] - alone).max()
        print(
            f"| {precision} | {milliseconds:.0f} ms | {auroc:.1f} | {drift.mean():.3f} / {drift.max():.3f} "
            f"| {batching:.1e} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
