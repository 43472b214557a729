"""Runs code between two chosen instructions of the client, as a signal handler or a thread can."""

import contextlib
import os
import select
import sys

from fake_daemon import PATIENCE

import idgen

SOURCES = os.path.dirname(idgen.__file__)


@contextlib.contextmanager
def tracing(visit):
    def trace(frame, event, _):
        if not is_interruptible(frame):
            return None
        frame.f_trace = trace
        frame.f_trace_opcodes = True
        if event == "opcode":
            visit((frame.f_code, frame.f_lasti))
        return trace

    sys._getframe().f_trace_opcodes = True  # Python 3.12 reports no instructions without this
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(None)


def is_interruptible(frame):
    """Whether this is the client's code, outside a finalizer, where exceptions are discarded."""
    callers = [caller.f_code.co_name for caller in (frame, frame.f_back) if caller]
    return frame.f_code.co_filename.startswith(SOURCES) and "__del__" not in callers


def instructions_of(action):
    """Return each instruction of the client that the action runs."""
    places = {}
    with tracing(places.setdefault):
        action()
    return list(places)


def at_instruction(place, action):
    """Within this context, run the action when the client first comes to that instruction."""
    pending = [action]

    def visit(here):
        if here == place and pending:
            pending.pop()()

    return tracing(visit)


def wait_for_lane_reply(client):
    connection = client._session.supply._lane._idle["connection"]
    poller = select.poll()
    poller.register(connection.fileno(), select.POLLIN)
    assert poller.poll(PATIENCE * 1000)
