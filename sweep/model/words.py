"""The fixed words of specs, flags and columns. Each member's value is the word as users write it."""

from enum import StrEnum, auto
from typing import Final


class GradReq(StrEnum):
    NULL = auto()
    WRITE = auto()
    ADD = auto()


class Mode(StrEnum):
    EXECUTOR = auto()
    IMPERATIVE = auto()
    HYBRID = auto()
    STATIC_ALLOC = auto()
    STATIC_SHAPE = auto()
    FUSED = auto()
    QUANTIZED = auto()
    EXPORTED = auto()


class Phase(StrEnum):
    TRAIN = auto()
    PREDICT = auto()
    INFERENCE = auto()


class DType(StrEnum):
    # NumPy lacks it, so its values are held in float32 arrays.
    BFLOAT16 = auto()
    FLOAT16 = auto()
    FLOAT32 = auto()
    FLOAT64 = auto()
    INT8 = auto()
    UINT8 = auto()
    INT32 = auto()
    INT64 = auto()
    BOOL = auto()

    @property
    def is_float(self) -> bool:
        return self in FLOAT_DTYPES


class Storage(StrEnum):
    DENSE = "default"
    CSR = auto()
    ROW_SPARSE = auto()


class Backend(StrEnum):
    MKLDNN = auto()
    NATIVE = auto()
    GPU = auto()


class Check(StrEnum):
    VALUES = auto()
    RECOVERY = auto()


class OracleKind(StrEnum):
    REFERENCE = auto()
    FINITE_DIFFERENCE = auto()
    TWIN = auto()


class Status(StrEnum):
    PASS = auto()
    MISMATCH = auto()
    ERROR = auto()
    CRASH = auto()
    TIMEOUT = auto()
    FLAKY = auto()
    UNSUPPORTED = auto()
    INCONCLUSIVE = auto()


class Symptom(StrEnum):
    ADD_OVERWROTE = auto()
    WRITE_ACCUMULATED = auto()
    NOT_WRITTEN = auto()
    NULL_WRITTEN = auto()
    INPUT_MODIFIED = auto()
    WRONG_VALUE = auto()
    WRONG_SHAPE = auto()
    WRONG_DTYPE = auto()
    WRONG_STORAGE = auto()
    BAD_STRUCTURE = auto()
    NOT_REPEATABLE = auto()
    HEAD_MODIFIED = auto()
    STATE_LEAKED = auto()
    SATURATED = auto()
    # A case that gave no results has its status as its symptom, and no tensor.
    ERROR = auto()
    CRASH = auto()
    TIMEOUT = auto()


class Unchecked(StrEnum):
    """Which code other than the build's raised an exception, so that a case could not be checked.

    Such a case is `inconclusive`, has this as its symptom, and makes its run incomplete.
    """

    SWEEP_FAILED = auto()
    REFERENCE_FAILED = auto()
    BLOCK_FAILED = auto()
    FORMULA_FAILED = auto()


# The symptom of an `unsupported` case whose whole kind the release, the backend or the processor lacks.
UNAVAILABLE: Final = "unavailable"
# These have only the phase `inference`.
DEPLOYED_MODES = (Mode.FUSED, Mode.QUANTIZED, Mode.EXPORTED)
FLOAT_DTYPES = (DType.BFLOAT16, DType.FLOAT16, DType.FLOAT32, DType.FLOAT64)
DEFECT_STATUSES = (Status.MISMATCH, Status.ERROR, Status.CRASH, Status.TIMEOUT, Status.FLAKY)
JUDGED_STATUSES = (Status.PASS, *DEFECT_STATUSES)
