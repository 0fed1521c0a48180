"""Put a run's recipe together again from its bundle, checking each part against its digest."""

import re
import shutil
from pathlib import Path

from reperform.runs.execution import Bench
from reperform.runs.sources.document import Document
from reperform.runs.sources.tree import Tree
from reperform.sandbox.image.build import build_image
from reperform.sandbox.image.conda import host_platform
from reperform.sandbox.packages.install import Installer
from reperform.sandbox.packages.lock import PackageLock, Uninstallable
from reperform.sandbox.workshop import Workshop
from reperform.standards.errors import InfrastructureError, InputError, IntegrityError
from reperform.standards.limits import RunLimits
from reperform.verify.canonical import parse_model
from reperform.verify.evidence import Objects, Withheld
from reperform.verify.records.run import Run


class CannotRebuild(Exception):
    """Why the recipe cannot be run here. A grader signs that, which is neither agreement nor dissent."""


def rebuild(
    workshop: Workshop, run: Run, objects: Objects, upstream: Tree | None, caps: RunLimits, scratch: Path
) -> Bench:
    recipe, most = run.recipe, workshop.limits.record
    if recipe is None:
        raise CannotRebuild(f"the run has no recipe: {run.cause.meaning}")
    if recipe.patches:
        raise CannotRebuild("the recipe has patches, which this version cannot apply")
    if recipe.image.platform != host_platform():
        raise CannotRebuild(
            f"the image is for {recipe.image.platform}, and this machine is {host_platform()}"
        )
    limits = recipe.limits.capped_by(caps)
    try:
        tree = _tree(workshop, run, objects, upstream, scratch)
        image = build_image(workshop.conda, objects.read(recipe.image.lock, most))
        if image.digest != recipe.image.digest:
            raise CannotRebuild(f"the image's lock builds {image.digest}, not {recipe.image.digest}")
        packages = None
        if recipe.packages:
            lock = parse_model(PackageLock, objects.read(recipe.packages, most), "the package lock")
            packages = Installer(workshop, image, limits).environment(lock.packages)
        example = objects.read(recipe.example, most) if recipe.example else None
    except (InfrastructureError, InputError, IntegrityError, Uninstallable) as error:
        raise CannotRebuild(_for_the_record(str(error), workshop)) from None
    result_file = run.pointer.file if run.pointer else None
    return Bench(workshop, recipe, tree, image, packages, example, limits, run.source.path, result_file)


def document_of(run: Run, objects: Objects, tree: Tree | None) -> Document:
    source = run.source
    try:
        content = objects.read(source.digest, objects.limits.document)
    except Withheld:
        if tree is None or source.path is None or source.path not in tree.files:
            raise CannotRebuild("the document is withheld") from None
        content = tree.read(source.path)
    try:
        return Document(source.address, source.name, content, source.path)
    except InputError as error:
        raise CannotRebuild(error.cause) from None


def _tree(
    workshop: Workshop, run: Run, objects: Objects, upstream: Tree | None, scratch: Path
) -> Tree | None:
    if run.code is None:
        return None
    try:
        with objects.open(run.code.tree) as content, (scratch / "code").open("wb") as copy:
            shutil.copyfileobj(content, copy)
    except Withheld:
        if upstream is None:
            raise CannotRebuild("the code is withheld, and was not found upstream") from None
        return upstream
    return Tree(run.code, scratch / "code", workshop.limits)


def _for_the_record(message: str, workshop: Workshop) -> str:
    """With no address of a private mirror, and no path of this machine."""
    message = message.replace(str(workshop.cache.folder), "<cache>")
    return re.sub(r"\w+://[^\s)]*/([^\s/)]*)|\w+://[^\s)]*", r"<index>/\1", message)[:2000]
