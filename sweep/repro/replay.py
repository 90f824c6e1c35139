"""Makes a stored case again from its seed and its draw, with the same code, arrays and oracles.

The *fixture* has the drawn inputs, the *harness* adds the oracles, and the *invocation* is what the build is sent.
"""

import numpy as np

from sweep.judge.attempt import Plan
from sweep.judge.bench import assess
from sweep.judge.harness import Harness
from sweep.judge.locate import part_of
from sweep.judge.resolve import FindOperator, resolve
from sweep.judge.runner import Runner
from sweep.model.program import Observation
from sweep.model.verdict import Verdict
from sweep.model.words import Symptom
from sweep.oracles.expectations import Oracle
from sweep.oracles.fixture import Fixture
from sweep.repro.stored import StoredCase

# A buffer that begins as NaN keeps its NaN under both these symptoms, so only a finite one tells them apart.
_TOLD_BY_A_FINITE_BUFFER = (Symptom.WRITE_ACCUMULATED, Symptom.NOT_WRITTEN)


class Replay:
    """The attempt that gave `verdict`, ready to run again. Making it raises CannotRun if the case cannot be prepared.

    The runner is used only where the build has to be asked. Unless `whole` is set, a model is cut down to its failing
    part.
    """

    def __init__(
        self, stored: StoredCase, verdict: Verdict, runner: Runner, find: FindOperator | None, whole: bool = True
    ) -> None:
        point, case, self._runner = stored.point, stored.case, runner
        resolved = resolve(point, case.dtype, runner, find)
        self.fixture = Fixture(point, resolved, case.phase, stored.seed, verdict.draw)
        if verdict.subgraph and not whole:
            self.fixture = part_of(self.fixture, verdict.subgraph)
        self.harness = Harness(self.fixture, runner)
        wrong = [tensor for tensor in verdict.tensors if tensor.symptom]
        # A finite error shows that the verdict came from the judge's rerun with finite buffers.
        told = any(tensor.symptom in _TOLD_BY_A_FINITE_BUFFER for tensor in wrong)
        needs_finite_buffers = told and all(np.isfinite(tensor.error) for tensor in wrong)
        self.invocation = self.harness.invocation(case, poisoned=not needs_finite_buffers)
        self.plan = Plan(case, self.harness, self.invocation)

    def anchored(self) -> Oracle | None:
        """Runs the case, and returns the reference that follows the build node by node, if the judge resorts to it."""
        anchoring = assess(self.plan, self.observe()).found.anchoring
        return self.harness.choice.anchored(self.invocation.program.mode, anchoring) if anchoring else None

    def observe(self) -> Observation:
        """Runs the case once, in a fresh process."""
        self._runner.renew()
        return self._runner.run([self.invocation])[0]
