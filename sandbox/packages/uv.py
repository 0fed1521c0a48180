"""Call uv on the host, where it may read metadata and must never run a package's code."""

import os
import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

from reperform.sandbox.cache import Cache
from reperform.standards.errors import InfrastructureError

_LONGEST_SECONDS = 900
_CONNECTION_SETTINGS = ("UV_SYSTEM_CERTS", "UV_NATIVE_TLS", "UV_HTTP_", "UV_INSECURE_HOST", "UV_KEYRING")


def uv_program() -> Path:
    return Path(find_uv_bin()).resolve()


def compile_requirements(
    cache: Cache, requirements: str, *options: str, index: str | None
) -> subprocess.CompletedProcess[str]:
    """With an index, the user's other uv settings are left out, since they could change the answer."""
    variables = dict(os.environ)
    if index:
        variables = {
            k: v
            for k, v in variables.items()
            if not k.startswith("UV_") or k.startswith(_CONNECTION_SETTINGS)
        }
        variables |= {"UV_DEFAULT_INDEX": index, "UV_NO_CONFIG": "1"}
    variables |= {"UV_CACHE_DIR": str(cache.section("uv")), "UV_NO_WRAP": "1", "NO_COLOR": "1"}
    safely = ("--no-build", "--no-python-downloads", "--python", sys.executable, "--no-header")
    try:
        return subprocess.run(
            [uv_program(), "pip", "compile", "-", *safely, *options],
            input=requirements,
            capture_output=True,
            encoding="utf-8",
            env=variables,
            cwd=cache.section("scratch"),
            timeout=_LONGEST_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise InfrastructureError("resolving packages took over 15 minutes", "pin their versions") from None
