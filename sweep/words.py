"""The fixed vocabularies that specs, flags and columns share."""

REQUESTS = ("null", "write", "add")
MODES = ("executor", "imperative", "hybrid", "static_alloc", "static_shape")
PHASES = ("train", "predict", "inference")
DTYPES = ("float16", "float32", "float64")
BACKENDS = ("mkldnn", "native", "gpu")
DEFECT_STATUSES = ("mismatch", "error", "crash", "timeout", "flaky")
JUDGED_STATUSES = ("pass", *DEFECT_STATUSES)
STATUSES = (*JUDGED_STATUSES, "unsupported", "inconclusive")
# A case that never gave results has its status as its symptom, and no tensor.
SYMPTOMS = (
    "add_overwrote",
    "write_accumulated",
    "not_written",
    "null_written",
    "input_modified",
    "wrong_value",
    "wrong_shape",
    "state_leaked",
    "error",
    "crash",
    "timeout",
)
