"""Answers the launcher's requests, in a process that is connected to the cluster."""

import traceback
from collections.abc import Callable

from sweep.errors import SweepError
from sweep.fleet.driver import survey
from sweep.fleet.driver.dispatch import Dispatcher
from sweep.fleet.messages import Answer, AskBuild, Call, Emit, Failed, Request, Survey, Work


def serve(request: Request[object], emit: Emit) -> object:
    match request:
        case Survey():
            return survey.survey(request, emit)
        case AskBuild():
            return survey.ask_build(request)
        case Call(function):
            return function()
        case Work():
            return Dispatcher(request, emit).run()
    raise TypeError(f"{request} is no known request")


def answer(serving: Callable[[], object], emit: Emit) -> None:
    """Emits what `serving` returns as an `Answer`, or what it raises as a `Failed`."""
    try:
        emit(Answer(serving()))
    except SweepError as error:
        emit(Failed(str(error)))
    except Exception:
        emit(Failed(f"Ray or sweep failed:\n{traceback.format_exc()}"))
