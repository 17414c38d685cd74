"""The job of halos in cubic cells, which stores a calibration beside its result."""

from engine.runtime.outputs import is_ours, require_writable
from engine.runtime.parallel import Progress
from engine.workflows.halos import demo
from engine.workflows.halos.results import HaloResult
from engine.workflows.halos.schema import HaloStudy
from engine.workflows.halos.study import measure_study_halos
from engine.workflows.job import Job
from engine.workflows.provenance import CALIBRATION_FILE


class HaloJob(Job[HaloStudy, HaloResult]):
    """How many halos the cells of a given density hold."""

    result_type = HaloResult
    write_demo = staticmethod(demo.write_demo)

    def analyse(self, progress: Progress) -> HaloResult:
        """Read the study's files, and measure them."""
        return measure_study_halos(self.study, progress)

    def require_storable(self) -> None:
        """The calibration must be safe to write too."""
        super().require_storable()
        require_writable(self.study.output / CALIBRATION_FILE, kind="calibration")

    def save(self, result: HaloResult) -> None:
        """Store the result and its calibration.

        An unusable calibration is not saved, and an earlier one of ours is deleted, so that it
        cannot pass for this result's.
        """
        super().save(result)
        path = self.study.output / CALIBRATION_FILE
        if not result.calibration.fault:
            result.calibration.save(path)
        elif path.is_file() and is_ours(path, "calibration"):
            path.unlink()
