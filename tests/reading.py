"""Take a README and some output through the rules alone, with no sandbox."""

import textwrap

from reperform.runs.brief import brief_for
from reperform.runs.claims.extract import extract, select
from reperform.runs.observing.observe import Made, observe
from reperform.runs.observing.output import Output
from reperform.runs.sources.document import Document
from reperform.standards.judging import judge
from reperform.standards.standard import built_in
from reperform.standards.verdicts import Attempt, Observation

SUCCESS = Attempt(exit_status=0, seconds="1", peak_memory=0, artefacts=())


def document(text, name="README.md"):
    return Document(
        "local:project", name, text if isinstance(text, bytes) else textwrap.dedent(text).encode()
    )


def claims_in(text, name="README.md"):
    return extract(document(text, name)).claims


def finding_for(readme, stdout, *, claim=None, files=None, read=None, command="python main.py", pointer=None):
    """As if the command had printed `stdout`, written `files` and read `read`, five times alike."""
    source = document(readme)
    extraction = extract(source)
    chosen = brief_for(select(extraction.claims, claim), extraction, source, None).claims[0]
    outputs = [Output("stdout", textwrap.dedent(stdout).encode(errors="surrogateescape"))]
    outputs += [Output(f"./{name}", text.encode()) for name, text in (files or {}).items()]
    given = [Output(name, text.encode()) for name, text in (read or {}).items()]
    result = observe(chosen.measure, Made(0, command, outputs, given), pointer)
    if isinstance(result, Observation):
        held = next(output.content for output in outputs if output.digest == result.artefact)
        assert held[result.start : result.end].decode() == result.value
        return judge(chosen, [SUCCESS] * 5, [result] * 5, None, built_in("default").terms.tolerance)
    return judge(chosen, [SUCCESS], [], result, built_in("default").terms.tolerance)


def observed(readme, stdout, **options):
    """The value attributed to the claim, or the cause of there being none."""
    finding = finding_for(readme, stdout, **options)
    return finding.observations[0].value if finding.observations else finding.cause.value
