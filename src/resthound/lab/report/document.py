"""An experiment as JSON. `schemas/experiment.json` describes it."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from resthound.lab.report import verdicts
from resthound.lab.study.systems import SystemStudy
from resthound.lab.study.whole import Study
from resthound.report.documents import json_text, preamble


def experiment_json(study: Study) -> str:
    summary, manifest = study.summary, study.summary.manifest
    return json_text(
        {
            **preamble("experiment"),
            "verdict": verdicts.headline(study),
            "cautions": verdicts.cautions(study),
            "ranking": study.ranking,
            "strategy": summary.strategy,
            "seed": summary.experiment.seed,
            "repetitions": summary.experiment.repetitions,
            "budget": asdict(summary.experiment.budget),
            "backend": manifest.backend,
            "versions": manifest.versions,
            "hardware": manifest.hardware,
            "standings": _each(study.leaderboards),
            "downstream_ratio": study.downstream_ratio,
            "league": _each(study.league),
            "faults_by_strategy": study.by_strategy,
            "api_coverage": study.api_coverage,
            "status_codes": study.status_codes,
            "planted": asdict(study.planted) if study.planted else None,
            "health": _each(study.health),
            "systems": {system.name: _system(system) for system in study.systems},
            "runs": summary.rows(),
        }
    )


def _each(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: asdict(value) for name, value in values.items()}


def _system(system: SystemStudy) -> dict[str, Any]:
    return {
        "values": system.values,
        "standings": _each(system.leaderboards),
        "growth": list(map(asdict, system.growth)),
        "faults": list(map(asdict, system.discoveries)),
        "other_faults": list(map(asdict, system.other_discoveries)),
        "faults_by_strategy": system.by_strategy,
        "api_coverage": system.api_coverage,
        "status_codes": system.status_codes,
        "planted": asdict(system.planted) if system.planted else None,
    }
