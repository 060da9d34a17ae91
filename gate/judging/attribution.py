"""In a review: whether the branch brought a bug, or the base has it too."""

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkouts
from gate.events import Attributed
from gate.judging import proofs
from gate.judging.symptoms import fails_the_same_way, prints_the_same
from gate.records import Reproduction, Trial
from gate.rules.findings import Finding
from gate.survey.moves import MovedFiles


async def attribute(checkouts: Checkouts, base: str, finding: Finding, red: Trial) -> Attributed:
    """The bug is older than the branch only if it is proved on the base too. Doubt counts against the branch."""
    on_the_base = await proofs.prove(checkouts, base, finding.repro)
    if fails_the_same_way(red, on_the_base):
        return Attributed(finding=finding.id, introduced=False, trial=on_the_base)
    if before_the_move := await _fails_where_the_files_were(checkouts, base, finding.repro, red):
        return Attributed(finding=finding.id, introduced=False, trial=before_the_move)
    return Attributed(finding=finding.id, introduced=True, trial=on_the_base)


async def _fails_where_the_files_were(checkouts: Checkouts, base: str, repro: Reproduction, red: Trial) -> Trial | None:
    """A test that imports a moved file cannot load on the base, so it is given the old names.

    The base's files stay where they were. Moving them instead would excuse a bug that the move itself causes.
    """
    moves = await run_sync(MovedFiles.between, checkouts.repo, base, red.commit)
    as_before = Reproduction(**{field: moves.undo(text) for field, text in repro.model_dump().items()})
    if as_before == repro or await run_sync(proofs.objection, checkouts, base, as_before) is not None:
        return None
    trial = await proofs.prove(checkouts, base, as_before)
    expected = red.model_copy(update={"failing": tuple(map(moves.undo, red.failing))})
    if prints_the_same(moves.undo(red.excerpt), trial.excerpt):  # its messages may name the module too
        expected = expected.model_copy(update={"symptom": trial.symptom})
    return trial if fails_the_same_way(expected, trial) else None
