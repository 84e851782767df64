"""Turn exams, trials and scores into rows, and back."""

import json
from collections.abc import Sequence
from datetime import datetime
from functools import cache

from sqlmodel import Session, col, delete, insert, select

from cogito.specs.exam import Exam, Result, Seat
from cogito.specs.results import Score, Trial
from cogito.store.tables import ExamRow, ScoreRow, SeatRow, TrialRow, WorkRow

IDS_AT_ONCE = 500


def exam_row(exam: Exam) -> ExamRow:
    request = exam.request
    return ExamRow(
        id=exam.id,
        created=exam.created,
        request=request.fingerprint,
        design=request.design.name,
        design_fingerprint=request.design.fingerprint,
        gate=request.gate.name,
        gate_fingerprint=request.gate.fingerprint,
        sizes=",".join(size.name for size in request.sizes),
        stream=request.stream,
        verdict=exam.verdict.name if exam.verdict else None,
        reasons=json.dumps(exam.verdict.reasons if exam.verdict else []),
        seconds=exam.seconds,
        body=exam.model_dump_json(exclude={"results"}, by_alias=True),
    )


def work_row(key: str, created: datetime, fingerprint: str, value: Trial | Score) -> WorkRow:
    table = TrialRow if isinstance(value, Trial) else ScoreRow
    body = value.model_dump_json()
    return table(id=key, created=created, fingerprint=fingerprint, outcome=value.outcome, body=body)


def save_exam(session: Session, exam: Exam) -> None:
    session.merge(exam_row(exam))
    session.flush()
    session.exec(delete(SeatRow).where(col(SeatRow.exam) == exam.id))
    seats = [
        {"exam": exam.id, "trial": r.trial_id, "score": r.score_id, "reused": r.reused}
        | r.seat._asdict()
        for r in exam.results
    ]
    if seats:
        session.exec(insert(SeatRow), params=seats)


def load_exams(session: Session, rows: Sequence[ExamRow]) -> list[Exam]:
    results: dict[str, list[Result]] = {row.id: [] for row in rows}
    # Controls are shared among exams, so most bodies come many times.
    trial, score = cache(Trial.model_validate_json), cache(Score.model_validate_json)
    for start in range(0, len(rows), IDS_AT_ONCE):
        query = (
            select(SeatRow, TrialRow.body, ScoreRow.body)
            .join(TrialRow, col(TrialRow.id) == SeatRow.trial)
            .outerjoin(ScoreRow, col(ScoreRow.id) == SeatRow.score)
            .where(col(SeatRow.exam).in_([row.id for row in rows[start : start + IDS_AT_ONCE]]))
        )
        for seat, trial_body, score_body in session.exec(query):
            result = Result(
                seat=Seat(seat.size, seat.level, seat.seed, seat.arm),
                trial_id=seat.trial,
                trial=trial(trial_body),
                score_id=seat.score,
                score=score(score_body) if score_body else None,
                reused=seat.reused,
            )
            results[seat.exam].append(result)
    return [
        Exam.model_validate_json(row.body).model_copy(
            update={"results": tuple(sorted(results[row.id], key=lambda result: result.seat))}
        )
        for row in rows
    ]
