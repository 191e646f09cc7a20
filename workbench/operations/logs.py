"""Log lines that carry their request's id and no token."""

import logging
import re
from datetime import UTC, datetime
from typing import Any

import orjson

from tenancy.origin import current_request_id

# Our own tokens, and the keys that links in mail carry in their path. Django logs the path of a request that fails.
_SECRETS = re.compile(r"(\bwb[a-z]_|\bwhsec_|/setup/|/confirm-email/|/reset/key/)[\w:%+=-]{16,}")


def redacted(text: str) -> str:
    return _SECRETS.sub(r"\1…", text)


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        facts = [f"{key}={value}" for key, value in getattr(record, "facts", {}).items()]
        head = [self.formatTime(record), record.levelname, record.name, current_request_id()]
        return redacted(" ".join(filter(None, [*head, super().format(record), *facts])))


class JSONFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "requestId": current_request_id() or None,
            "message": redacted(record.getMessage()).encode(errors="replace").decode(),
            **getattr(record, "facts", {}),
        }
        if record.exc_info:
            line["exception"] = redacted(self.formatException(record.exc_info)).encode(errors="replace").decode()
        return orjson.dumps(line, option=orjson.OPT_UTC_Z).decode()


def logging_settings(log_format: str) -> dict[str, Any]:
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"lines": {"()": JSONFormatter if log_format == "json" else TextFormatter}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "lines"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            "workbench.access": {"level": "INFO"},
            "django": {"handlers": [], "level": "WARNING"},
            # A refusal is an answer, not a fault.
            "django.request": {"level": "ERROR"},
            "django.security": {"level": "CRITICAL"},
        },
    }
