"""Answers the launcher's requests, in a process that is connected to the cluster."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from typing import Any

from sweep.errors import SweepError
from sweep.fleet.driver import survey
from sweep.fleet.driver.dispatch import Dispatcher
from sweep.fleet.messages import Answer, AskBuild, Call, Emit, Failed, Request, Survey, Work


def serve(request: Request, emit: Emit) -> Any:
    match request:
        case Survey():
            return survey.survey(request, emit)
        case AskBuild():
            return survey.ask_build(request)
        case Call(function, arguments):
            return function(*arguments)
        case Work():
            return Dispatcher(request, emit).run()


def answer(serving: Callable[[], Any], emit: Emit) -> None:
    try:
        emit(Answer(serving()))
    except SweepError as error:
        emit(Failed(str(error)))
    except Exception:
        emit(Failed(f"Ray or sweep failed:\n{traceback.format_exc()}"))
