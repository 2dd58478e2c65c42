"""What an action gives or raises, as plain data."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ansible._internal._errors._error_utils import result_dict_from_exception
from ansible.module_utils._internal._event_utils import format_event_brief_message
from ansible.utils.display import Display
from ansible.vars.clean import clean_facts

from .link import Json
from .values import encode

CENSORED = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"
NO_TRACEBACK = "(traceback unavailable)"


def of_error(error: Exception) -> Json:
    return dict(result_dict_from_exception(error, accept_result_contribution=True))


def explain(error: Exception) -> str:
    return str(result_dict_from_exception(error)["msg"]) or type(error).__name__


def message_of(summary: Any) -> str:
    """Of a warning, deprecation or error, in any of the forms that plugins give them."""
    if hasattr(summary, "event"):
        return str(format_event_brief_message(summary.event))
    return str(summary["msg"] if isinstance(summary, Mapping) else summary)


def outcome(given: Json, arguments: Json) -> Json:
    result = {key: value for key, value in given.items() if not str(key).startswith("_ansible_")}
    invocation = result.pop("invocation", None)
    echoed = invocation.get("module_args", invocation) if isinstance(invocation, Mapping) else None
    for key in "warnings", "deprecations":
        if isinstance(result.get(key), list):
            result[key] = [message_of(each) for each in result[key]]
    for warning in result.get("warnings") or []:
        Display().warning(warning)
    if "failed" not in result and not result.get("unreachable"):
        result["failed"] = result.get("rc", 0) not in (0, "0")
    error: Any = result.get("exception")
    if hasattr(error, "event"):
        result.setdefault("msg", message_of(error))
        result["exception"] = error.event.formatted_traceback or NO_TRACEBACK
    facts = result.get("ansible_facts")
    return {
        "result": encode(result),
        # A host must not set the variables that say how it is reached.
        "facts": encode(clean_facts(facts) if isinstance(facts, dict) else {}),
        "secrets": encode(censored(arguments, echoed)),
    }


def censored(given: object, echoed: object) -> Iterator[object]:
    """The arguments that the module has hidden in its echo of them."""
    if echoed == CENSORED:
        yield given
    elif isinstance(given, Mapping) and isinstance(echoed, Mapping):
        for name, value in given.items():
            yield from censored(value, echoed.get(name))
    elif isinstance(given, list) and isinstance(echoed, list):
        for value, echo in zip(given, echoed, strict=False):
            yield from censored(value, echo)
