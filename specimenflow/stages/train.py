"""Fit every model on every partition, and the candidate on all rows."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from specimenflow.models.registry import make_model
from specimenflow.models.settings import TrainSettings
from specimenflow.models.storage import Bundle, pack, save
from specimenflow.origin import FILE, SPECIMEN
from specimenflow.parallel import fan_out
from specimenflow.quality.contract import Contract
from specimenflow.splitting.partition import Partition
from specimenflow.stages.augment import read_offer
from specimenflow.stages.split import read_partitions
from specimenflow.synthesis.offer import Offer
from specimenflow.workspace.study import Study

BASELINES = ("forest", "linear", "mean")


@dataclass(frozen=True)
class Fit:
    """One model on one partition."""

    model: str
    partition: Partition
    training: pd.DataFrame
    groups: np.ndarray
    test: pd.DataFrame
    contract: Contract
    settings: TrainSettings
    offer: Offer | None


@dataclass(frozen=True)
class Outcome:
    predictions: pd.DataFrame | None
    bundle: Bundle | None
    verdict: dict[str, Any] | None


def run(study: Study) -> None:
    settings, folder = study.settings.train, study.output("train")
    rows = pd.read_parquet(study.output("validate") / "rows.parquet")
    partitions, groups = read_partitions(study)
    fits = [
        Fit(
            model,
            partition,
            rows.iloc[partition.training_side],
            groups[partition.training_side],
            rows.iloc[partition.test],
            study.contract,
            settings,
            read_offer(study, partition.name) if model in (settings.model, "gan-mlp") else None,
        )
        for model in dict.fromkeys([settings.model, *settings.compare, *BASELINES])
        for partition in sorted(partitions, key=lambda p: p.scheme != "final")
        if model == settings.model or partition.scheme == "held-out"
    ]
    outcomes = fan_out(_fit, fits, f"{study.name}, train: fits")

    notes: list[str] = []
    for fit, outcome in zip(fits, outcomes, strict=True):
        if outcome.bundle and fit.partition.scheme == "final":
            card = outcome.bundle.card
            card.study, card.data, notes = study.name, _hash_files(study, rows), list(card.notes)
            save(folder / "candidate", outcome.bundle)
        elif outcome.bundle:
            save(folder / "folds" / fit.partition.name, outcome.bundle)
    predictions = pd.concat([outcome.predictions for outcome in outcomes], ignore_index=True)
    predictions.to_parquet(folder / "predictions.parquet", index=False)

    tables: dict[str, Any] = {}
    if verdicts := [outcome.verdict for outcome in outcomes if outcome.verdict]:
        from specimenflow.synthesis.usefulness import summarise

        sentences, tables = summarise(verdicts)
        notes += sentences
    summary = {"model": settings.model, "level": settings.level, "augmentation": verdicts}
    headline = f"{len(fits)} models fitted"
    study.write_summary("train", summary | {"headline": headline, "notes": notes, "tables": tables})


def _fit(fit: Fit) -> Outcome:
    contract, settings, partition = fit.contract, fit.settings, fit.partition
    target = contract.columns[contract.target]
    options = {"bounds": (target.min, target.max), **settings.options.get(fit.model, {})}
    name, groups = fit.model, fit.groups
    if contract.curves and contract.models_whole_curve and name in ("default", "curve"):
        name, groups = "curve", fit.training[SPECIMEN].to_numpy()
        options["axis"] = contract.curves.axis
    model = make_model(name, random_state=settings.seed, **options)
    X, y = fit.training[contract.inputs], fit.training[contract.target].to_numpy()
    X_test, y_test = fit.test[contract.inputs], fit.test[contract.target].to_numpy()

    verdict = None
    if fit.offer is None:
        model.fit(X, y, groups=groups)
    else:
        from specimenflow.synthesis.usefulness import compare_sizes, fit_with_offer

        unfitted = model
        model, verdict = fit_with_offer(unfitted, X, y, groups, fit.offer)
        verdict |= {"model": fit.model, "partition": partition.name}
        if partition.scheme == "held-out":
            verdict["comparison"] = compare_sizes(unfitted, X, y, groups, fit.offer, X_test, y_test)

    bundle = predictions = None
    if fit.model == settings.model and partition.scheme != "random-rows":
        bundle = pack(model, contract, fit.training, fit.groups, model=name, level=settings.level)
    if len(X_test):
        lower, upper = model.predict_interval(X_test, level=settings.level)
        where = {"model": fit.model, "scheme": partition.scheme, "partition": partition.name}
        values = {"observed": y_test, "prediction": model.predict(X_test)}
        predictions = pd.DataFrame(
            where | {"row": partition.test} | values | {"lower": lower, "upper": upper}
        )
    return Outcome(predictions, bundle, verdict)


def _hash_files(study: Study, rows: pd.DataFrame) -> dict[str, str]:
    """The SHA-256 of each raw file that gave rows."""
    hashes = {}
    for name in sorted(rows[FILE].unique()):
        with (study.snapshot / name).open("rb") as file:
            hashes[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return hashes
