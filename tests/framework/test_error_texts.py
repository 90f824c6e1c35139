import pytest

from sweep.framework.error_texts import Asked, explain_exception, with_last_words
from sweep.probe.messages import Raised

PROBE, OURS, USERS = "/sweep/probe/execute.py", "<sweep>1", "<block file> own.py"
MXNET, NUMPY = "/lib/mxnet/base.py", "/lib/numpy/core/numeric.py"


def classify(error):
    return explain_exception(Raised(error, "", [PROBE, OURS, MXNET]))


@pytest.mark.parametrize(
    ("files", "unchecked"),
    [
        ([], "sweep_failed"),
        ([OURS], "sweep_failed"),
        ([OURS, NUMPY], "sweep_failed"),
        ([OURS, MXNET, OURS], "sweep_failed"),
        ([OURS, MXNET, USERS], "block_failed"),
        ([OURS, MXNET, USERS, NUMPY], "block_failed"),
        ([OURS, MXNET, USERS, "/lib/helper.py"], "block_failed"),
        ([OURS, USERS, MXNET], None),
        ([OURS, MXNET, NUMPY], None),
        ([OURS, "/lib/mxnet/numpy/multiarray.py"], None),
        ([OURS, "/lib/vendor_patch.py"], None),
    ],
)
def test_only_what_the_build_raises_is_its_error(files, unchecked):
    found = explain_exception(Raised("ValueError: no", "", [PROBE, *files]))
    assert (found.status, found.unchecked) == ("inconclusive" if unchecked else "error", unchecked)


@pytest.mark.parametrize(
    ("limit", "error"),
    [
        (True, "float16 fully connected layer is currentlyonly supported by CuDNN version."),
        (True, "Only FP32 is supported on CPU at the moment"),
        (True, "Operator khatri_rao is non-differentiable because it didn't register FGradient attribute."),
        (True, "If not using CUDNN, only 1D or 2D Deconvolution is supported"),
        (True, "Current implementation expects padding on the first two axes to be zero."),
        (True, "Padding implemented only for average and max pooling."),
        (True, "gather_nd supports indexing along at most 10 dimensions."),
        (False, "Check failed: !is_view"),
        (False, "Check failed: req[0] == kWriteTo (3 vs. 1)"),
        (False, "Invalid Parameter format for axis expect int or None but value=''"),
        (False, "Not Implemented. We should never reach here"),
        (False, "Check failed: x == y\n\nStack trace:\n  [bt] (0) mxnet::op::LogUnsupported()"),
    ],
)
def test_which_errors_read_like_a_limit(limit, error):
    found = classify(f"MXNetError: [12:00:00] {error}")
    assert (found.status, found.reads_as_limit) == ("error", limit)


@pytest.mark.parametrize("error", ["AddTo is not supported for data", "Transpose does not support inplace"])
def test_a_limit_about_buffers_is_one_only_under_add(error):
    raised = Raised(f"MXNetError: {error}", "", [PROBE, OURS, MXNET])
    assert [explain_exception(raised, asked).reads_as_limit for asked in (Asked.ADD, Asked.NOTHING)] == [True, False]


def test_a_message_is_the_same_on_every_run():
    assert (
        classify("MXNetError: [12:00:00] a.cc:1: Check failed\n\nStack trace:\n[0x7f00]")[1] == "a.cc:1: Check failed"
    )


def test_last_words_are_the_cause_and_not_the_advice_that_follows_it():
    output = "what(): a.cc:1: Check failed: x\nA fatal error occurred in asynchronous engine operation. If you do not\n"
    assert with_last_words("killed", output) == "killed: what(): a.cc:1: Check failed: x"
