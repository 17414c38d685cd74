"""A suite's result with what else its store offers: fits of other models, and the fields."""

from dataclasses import replace
from functools import cached_property

from threadpoolctl import threadpool_limits

from engine.cosmology.theory import Theory
from engine.errors import InputError
from engine.operators.slices import StoredFields
from engine.renormalisation.analysis import problem_of
from engine.renormalisation.results import Fit, SuiteResult
from engine.renormalisation.schemes.paper import refit
from engine.renormalisation.suite import Suite
from engine.study.store import Store
from engine.workflows.job import Opened
from engine.workflows.suite.fitting import stored_suite
from engine.workflows.suite.schema import Study


class OpenedSuite(Opened[Study, SuiteResult]):
    """A suite and its result. The store is read only when a fit or the fields are asked for."""

    @cached_property
    def _spectra(self) -> tuple[Suite, Theory]:
        if self.stale:
            raise InputError(f"{self.stale}; run the study again to refit it")
        gathered, theory, _ = stored_suite(self.study)
        if (count := gathered.filtered[0].count) != self.result.realisations:
            raise InputError(
                f"this result is of {self.result.realisations} realisations and {count} are "
                "stored; run the study again to refit it"
            )
        return gathered, theory

    def fit(
        self,
        tracer: str,
        cutoff: float,
        scheme: str,
        operators: tuple[str, ...],
        k_max: float | None,
    ) -> Fit:
        """A fit with its chain, for any model. The study's own model gives the study's own fit."""
        gathered, theory = self._spectra
        options = self.study.settings.fit
        options = replace(options, k_max=k_max or options.k_max)
        power = theory.power_at(gathered.redshift).scaled(self.result.amplitude)
        with threadpool_limits(1):  # the matrices are tiny
            return refit(
                problem_of(gathered, theory.cosmology, power, options),
                tracer,
                cutoff,
                scheme,
                operators,
            )

    @cached_property
    def fields(self) -> StoredFields:
        """The long modes of the first realisation that has them stored."""
        store = Store(self.study.output)
        for name in [*self.study.realisations()[:1], *sorted(store.realisations())]:
            if found := store.load_fields(name):
                return found
        raise InputError("no realisation's fields are stored; run the study again")
