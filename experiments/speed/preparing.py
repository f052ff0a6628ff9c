"""Starting up, and preparing frames of KITTI's size. Run: python -m howfar.experiments.speed.preparing"""

import tempfile
from pathlib import Path
from statistics import median

from howfar.experiments.simulated import PAPER_IMAGES, write_frames
from howfar.experiments.speed.measure import begin_table, row, run_howfar


def main() -> None:
    """Print the table of the time to start up, and of the time and memory that `prepare` takes."""
    begin_table()
    row("`howfar --help`", f"{median(run_howfar('--help').seconds for _ in range(11)):.2f} s", "0.3 s")
    with tempfile.TemporaryDirectory() as scratch:
        source, study = write_frames(Path(scratch, "frames"), "kitti", PAPER_IMAGES), Path(scratch, "study")
        run_howfar("init", study, "--preset", "kitti")
        tenth, whole = run_howfar("prepare", study, source, "--sample", 65), run_howfar("prepare", study, source)
    row(f"`prepare`, {PAPER_IMAGES} frames", f"{whole.seconds:.0f} s", "60 s")
    row(f"Peak memory at 65 and {PAPER_IMAGES} frames", f"{tenth.peak_gb:.2f} and {whole.peak_gb:.2f} GB", "flat")


if __name__ == "__main__":
    main()
