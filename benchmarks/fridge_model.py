"""The fridge model's accuracy on held-out time: two real sets, if given, and a simulated fleet."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from rich.console import Console
from rich.table import Table

from farmfork_models.apps.fridges.inputs import WINDOW_S
from farmfork_models.apps.fridges.predictor import FridgePredictor
from farmfork_models.apps.fridges.training import trainer
from farmfork_models.apps.fridges.training.episodes import Episode, mine, unbroken
from farmfork_models.apps.fridges.training.learning import learn
from farmfork_models.apps.fridges.training.questions import ask
from farmfork_models.apps.fridges.training.scoring import score_predictor
from farmfork_models.bundle import Bundle
from farmfork_models.history import History
from farmfork_protocols.manifest import Figure
from farmfork_runtime.tables.logs import read_log
from farmfork_runtime.tables.options import LogOptions
from farmfork_simulators.apps.fridges.fleet import Fleet
from farmfork_simulators.apps.fridges.history import record

DAY_S = 86_400
PORTUGUESE = {"Temp ambiente": "temperature_c", "Degelo": "defrost", "Comp": "compressor"}
ENGLISH = {
    "Ambient Temperature (°C)": "temperature_c",
    "Defrost Status ()": "defrost",
    "Compressor 1 ()": "compressor",
}
ROOMS = {
    "data/atacadao_bangu_RJ/L1.csv": PORTUGUESE,
    "data/atacadao_bangu_RJ/L2.csv": PORTUGUESE,
    "data/atacadao_palmas_TO/L1.csv": PORTUGUESE,
    "data/atacadao_palmas_TO/L2.csv": PORTUGUESE,
    "data/deprecated/Dados_CamCongelados.xlsx": ENGLISH,
}
METRICS = (
    "episodes_to_limit",
    "mae_s",
    "too_long_pct",
    "bound_too_long_pct",
    "bound_mean_s",
    "validation_loss_s",
)


def read(path: Path, mapping: dict[str, str], limit_c: float) -> History:
    log = read_log(path, LogOptions(mapping=mapping, zone="UTC"))
    return History(f"{path.parent.name}-{path.stem}", log.time_ms, log.columns, {"limit_c": limit_c})


def clean_defrosts(episodes: list[Episode]) -> list[Episode]:
    """Those that start at least 1 K below the limit, reach it, and have no gap from 30 minutes before."""
    _, answers = ask(episodes)
    time_ms = episodes[0].trace.time_ms
    stretches = list(unbroken(episodes[0].trace))
    return [
        episode
        for episode in map(episodes.__getitem__, answers.episode[answers.at_limit & answers.reached])
        if episode.defrost
        and any(
            time_ms[first] <= episode.start_ms - WINDOW_S * 1000 and episode.stop < stop
            for first, stop in stretches
        )
    ]


def freezer_rooms(folder: Path) -> None:
    """The last 30% of each unit's clean defrosts are scored. Every episode before them is learned from."""
    training, held_out, clean_count = [], [], 0
    for name, mapping in ROOMS.items():
        episodes = mine(read(folder / name, mapping, -15))
        clean = clean_defrosts(episodes)
        last = clean[-(3 * len(clean) // 10) :]
        training += [episode for episode in episodes if episode.start < last[0].start]
        held_out += last
        clean_count += len(clean)
    bundle = learn(training, held_out, {"starter": Bundle(trainer.starter())}, seed=0, data="real")
    title = f"Brazilian freezer rooms, real, {clean_count - len(held_out)} clean defrosts to train"
    show(title, bundle, bundle.manifest.figures)


def lbnl_store(folder: Path) -> None:
    for limit_c in (-15, -18):
        history = read(folder / "measurements.csv", {"Tfre": "temperature_c"}, limit_c)
        bundle = trainer.train([history], data="real").bundle
        show(f"LBNL store freezer, real, limit {limit_c} °C", bundle, bundle.manifest.figures)


def simulated(seed: int, sheds_per_day: float) -> None:
    """Trains on three days of 12 fridges, and scores only the sheds of the next six."""
    fleet = Fleet(12, seed)

    def histories(days: int, per_day: float) -> list[History]:
        blocks = record(fleet, days * DAY_S, switch_offs_per_day=per_day)
        return [
            History.from_blocks(block.device, [block], {"limit_c": limit_c})
            for block, limit_c in zip(blocks, fleet.limit_c.tolist(), strict=True)
        ]

    bundle = trainer.train(histories(3, sheds_per_day), data="simulated").bundle
    later = [episode for history in histories(6, 6) for episode in mine(history)]
    cases, answers = ask([episode for episode in later if not episode.defrost and not episode.rest])
    models = {name: FridgePredictor(bundle, name) for name in ("shipped", "unit_median", "unit_rate")}
    figures = [
        figure for name, model in models.items() for figure in score_predictor(name, model, cases, answers)
    ]
    show(f"Sheds, simulated, after training with {sheds_per_day:g} a day", bundle, figures)


def show(title: str, bundle: Bundle, figures: Iterable[Figure]) -> None:
    values = {(figure.model, figure.metric): f"{figure.value:.1f}" for figure in figures}
    table = Table("model", *METRICS, title=f"{title}: {bundle.manifest.method} ships")
    for model in dict.fromkeys(model for model, _ in values):
        table.add_row(model, *(values.get((model, metric), "") for metric in METRICS))
    Console(width=130).print(table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sdr", type=Path, help="a checkout of github.com/ElieltonPolityto/SDR")
    parser.add_argument(
        "--lbnl", type=Path, help="the folder that holds SolarPlus-Optimizer's measurements.csv"
    )
    parser.add_argument("--seed", type=int, default=1, help="of the simulated fleet")
    arguments = parser.parse_args()
    if arguments.sdr:
        freezer_rooms(arguments.sdr)
    if arguments.lbnl:
        lbnl_store(arguments.lbnl)
    for sheds_per_day in (0, 3):
        simulated(arguments.seed, sheds_per_day)


if __name__ == "__main__":
    main()
