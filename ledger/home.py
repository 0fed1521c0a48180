"""An installation: its keys, trust, settings and folders, all made on first use."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import platformdirs
import tomli_w
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from pydantic import Field

from reperform.ledger.files import make_folder, read_given, write_durably
from reperform.standards.config import parse_config
from reperform.standards.errors import InputError, SetupError
from reperform.standards.limits import Limits
from reperform.standards.model import Config
from reperform.standards.standard import BUILT_IN, Standard, built_in, parse_standard
from reperform.verify.keys import identity_of
from reperform.verify.trust import Trust, Trusted, TrustFile


class Settings(Config):
    package_index: str | None = None
    conda_channel: str = "conda-forge"
    upstream_hosts: tuple[str, ...] = (
        "github.com",
        "gitlab.com",
        "codeberg.org",
        "bitbucket.org",
        "huggingface.co",
    )
    limits: Limits = Field(default_factory=Limits)


@dataclass(frozen=True)
class Home:
    folder: Path
    ledger_folder: Path
    cache_folder: Path

    @classmethod
    def from_environment(cls) -> "Home":
        def chosen(variable: str, default: Path) -> Path:
            return Path(os.environ.get(variable) or default).expanduser().resolve()

        folder = chosen("REPERFORM_HOME", platformdirs.user_data_path("reperform"))
        cache = chosen("REPERFORM_CACHE", platformdirs.user_cache_path("reperform"))
        return cls(folder, chosen("REPERFORM_LEDGER", folder / "ledger"), cache)

    @cached_property
    def settings(self) -> Settings:
        path = self.folder / "settings.toml"
        return parse_config(Settings, read_given(path), str(path)) if path.exists() else Settings()

    @property
    def limits(self) -> Limits:
        return self.settings.limits

    @cached_property
    def identity_key(self) -> Ed25519PrivateKey:
        if not self._key_path("identity").exists():
            from filelock import FileLock

            self._make_key_folder()
            with FileLock(self.folder / "keys" / ".lock"):
                if not self._key_path("identity").exists():
                    self.save_key("identity", Ed25519PrivateKey.generate())
        key = self.load_key("identity")
        assert key is not None
        return key

    @property
    def identity(self) -> str:
        return identity_of(self.identity_key.public_key())

    def load_key(self, name: str) -> Ed25519PrivateKey | None:
        path = self._key_path(name)
        if not path.exists():
            return None
        try:
            key = serialization.load_pem_private_key(path.read_bytes(), password=None)
        except (ValueError, TypeError):
            key = None
        if not isinstance(key, Ed25519PrivateKey):
            raise SetupError(f"{path} is not an Ed25519 private key", "restore it from a backup")
        return key

    def save_key(self, name: str, key: Ed25519PrivateKey) -> None:
        self._make_key_folder()
        plain = serialization.NoEncryption()
        pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, plain)
        write_durably(self._key_path(name), pem, mode=0o600)

    def trust(self, files: Iterable[Path] = ()) -> Trust:
        """This installation, the identities that it has added, and those in the given files."""
        # Reading must work from a read-only home, and one with no key has signed nothing.
        own = [self.as_trusted()] if self._key_path("identity").exists() else []
        return Trust(
            [*own, *self.added_trust(), *(entry for path in files for entry in read_trust_file(path))]
        )

    def as_trusted(self, operator: str | None = None) -> Trusted:
        if operator and (len(operator) > 200 or not operator.isprintable()):
            raise InputError("an operator's name is one line of at most 200 characters", "shorten it")
        return Trusted(id=self.identity, roles=("author", "grader"), operator=operator)

    def added_trust(self) -> tuple[Trusted, ...]:
        path = self.folder / "trust.toml"
        return read_trust_file(path) if path.exists() else ()

    def add_trust(self, entries: Iterable[Trusted]) -> None:
        from filelock import FileLock

        make_folder(self.folder)
        with FileLock(self.folder / ".trust.lock"):
            stated = Trust(entries).identities
            merged = Trust([*self.added_trust(), *stated.values()]).identities.values()
            # Adding an identity again keeps its operator, and replaces its roles.
            self._save_trust(e.model_copy(update={"roles": stated.get(e.id, e).roles}) for e in merged)

    def remove_trust(self, name: str) -> list[Trusted]:
        """Remove one identity by the start of its id, or all of an operator's."""
        from filelock import FileLock

        make_folder(self.folder)
        with FileLock(self.folder / ".trust.lock"):
            entries = self.added_trust()
            start = "ed25519:" + name.removeprefix("ed25519:").rstrip("…")
            removed = [entry for entry in entries if entry.operator == name]
            if not removed:
                removed = [entry for entry in entries if len(start) >= 12 and entry.id.startswith(start)]
                if len({entry.id for entry in removed}) != 1:
                    count = "several added identities" if removed else "no added identity"
                    raise InputError(f"{name} names {count}", "see `reperform trust list`")
            self._save_trust(entry for entry in entries if entry not in removed)
        return removed

    def _save_trust(self, entries: Iterable[Trusted]) -> None:
        write_durably(self.folder / "trust.toml", format_trust_file(entries).encode())

    def _key_path(self, name: str) -> Path:
        return self.folder / "keys" / f"{name}.pem"

    def _make_key_folder(self) -> None:
        make_folder(self.folder)
        (self.folder / "keys").mkdir(mode=0o700, exist_ok=True)


def read_trust_file(path: Path) -> tuple[Trusted, ...]:
    return parse_config(TrustFile, read_given(path), str(path)).identity


def format_trust_file(entries: Iterable[Trusted]) -> str:
    """One table each, so that trust files can be joined with `cat`."""
    return "\n".join(
        "[[identity]]\n" + tomli_w.dumps(e.model_dump(mode="json", exclude_none=True)) for e in entries
    )


def load_standard(name_or_path: str) -> Standard:
    if name_or_path in BUILT_IN:
        return built_in(name_or_path)
    if not Path(name_or_path).exists():
        raise InputError(
            f"there is no standard {name_or_path!r}", f"use {', '.join(BUILT_IN)}, or a TOML file"
        )
    return parse_standard(read_given(Path(name_or_path), 2**20), name_or_path)
