"""The settings of a run of evolution."""

from dataclasses import dataclass, fields
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Le

from evoensemble.search.episode_settings import EpisodeSettings
from evoensemble.search.layer_settings import LayerSettings

Chance = Annotated[float, Ge(0), Le(1)]
Fraction = Annotated[float, Gt(0), Le(1)]
Activation = Literal[
    "identity", "sigmoid", "tanh", "relu", "clamped", "gauss", "sin", "abs", "hat", "elu", "lelu", "selu", "softplus"
]
FitnessMetric = Literal["loss", "accuracy"]

LABELLED_ONLY = ("genome", "gradient_steps", "rows_per_generation")
"""Settings that a control task must leave at their defaults."""
NEAT_ONLY = ("speciation", "gradient_steps", "add_connection_rate", "add_node_rate", "speciation_threshold")
"""Settings that layered genomes must leave at their defaults."""


@dataclass(frozen=True, kw_only=True)
class EvolutionSettings(LayerSettings, EpisodeSettings):
    genome: Literal["neat", "layers"] = "neat"
    """What evolves: NEAT's nodes and connections, or whole layers that are trained by gradient."""
    population: Annotated[int, Ge(2)] = 100
    """Genomes in every generation, exactly."""
    generations: Annotated[int, Ge(1)] = 200
    """Generations to evaluate, the first random one included."""

    own_metric: FitnessMetric = "loss"
    """A genome's own fitness on a table: exp(−loss), or accuracy."""
    ensemble_metric: FitnessMetric = "loss"
    """A genome's ensemble fitness on a table: exp(−mean loss) of its teams (ACEL), or their mean accuracy (ACEA)."""
    team_size: Annotated[int, Ge(2)] | Fraction = 10
    """Members of a team: a count, or a fraction of the population. Never below 2 or above the population."""
    teams_per_genome: Annotated[int, Ge(1)] | Fraction = 10
    """Teams that each genome plays in: a count, or a fraction of all that it could join, capped at 100."""
    vote: Literal["sum", "mean"] = "sum"
    """Whether a team's softmax is taken of the sum or the mean of its members' outputs."""
    warmup_first_weight: Chance = 0.1
    """The weight of ensemble fitness in the first generation of `warmup`."""
    warmup_last_weight: Chance = 0.9
    """The weight of ensemble fitness at the end of `warmup`. Equal weights give a constant blend."""
    warmup_generations: Annotated[int, Ge(2)] | None = None
    """The generation in which `warmup` reaches its last weight. By default the last one."""
    class_weight: Literal["auto", "none", "balanced"] = "auto"
    """`balanced` gives each class the same weight in fitness. `auto` does so where the study's metric does."""
    rows_per_generation: Annotated[int, Ge(1)] | None = None
    """Judge each generation on a fresh sample of this many training rows. By default on all of them."""

    add_connection_rate: Chance = 0.3
    """The chance that a child gains a connection."""
    add_node_rate: Chance = 0.2
    """The chance that a child gains a node, which splits one of its connections."""
    weight_mutation_rate: Chance = 0.8
    """The chance that a child's weights mutate (the report's connection mutation rate)."""
    mutated_weight_fraction: Fraction = 0.2
    """When a child's weights mutate, the chance that each one takes part."""
    perturbation_rate: Chance = 0.95
    """The chance that a mutating weight is nudged and not redrawn."""
    perturbation_scale: Annotated[float, Ge(0)] = 0.15
    """The standard deviation of a nudge."""
    initial_weight_scale: Annotated[float, Ge(0)] = 0.3
    """The standard deviation of a new or redrawn weight."""
    reenable_rate: Chance = 0.25
    """The chance that a connection which a child would inherit disabled is enabled again."""
    use_bias: bool = True
    """Whether nodes have a bias."""
    hidden_activation: Activation = "tanh"
    """The activation of new hidden nodes, as neat-python defines it."""
    output_activation: Activation = "identity"
    """The activation of output nodes, as neat-python defines it."""

    survival_fraction: Fraction = 0.2
    """The fittest fraction of each species that breeds (the report's percentage to save)."""
    elitism: Annotated[int, Ge(0)] = 1
    """The fittest members of each species that pass on unchanged. The population's champion always does."""
    stagnation: Annotated[int, Ge(1)] = 15
    """Generations without improvement after which a species dies, unless it holds the champion."""
    species_budget: Annotated[int, Ge(1)] = 10
    """The most species at once, up to half the population. Beyond it, a genome joins the nearest species."""
    speciation: Literal["genes", "behaviour"] = "genes"
    """What species are told apart by: the distance between genomes, or how often their decisions differ."""
    speciation_threshold: Annotated[float, Ge(0)] = 3.0
    """The distance from every species at which a genome founds a new one."""
    disagreement_threshold: Chance = 0.2
    """The same for `speciation: behaviour`, as a fraction of decisions that differ."""
    excess_coefficient: Annotated[float, Ge(0)] = 1.0
    """What each gene that is newer than all of the other genome's adds to their distance."""
    disjoint_coefficient: Annotated[float, Ge(0)] = 1.0
    """What each other unmatched gene adds to the distance."""
    weight_coefficient: Annotated[float, Ge(0)] = 0.5
    """What the mean absolute difference of matching weights adds to the distance."""
    normalise_distance: bool = False
    """Whether counts of unmatched genes are divided by the size of the larger genome."""

    gradient_steps: Annotated[int, Ge(0)] = 0
    """Steps of gradient descent, on 96 rows each, that a new NEAT genome takes. Its children inherit the result."""
    gradient_rate: Annotated[float, Gt(0)] = 0.3
    """The learning rate of those steps."""
    archive: Annotated[int, Ge(0)] = 0
    """Add to the pool the champions of up to this many evenly spaced generations."""
    archive_members: Annotated[int, Ge(1)] = 1
    """How many of the fittest members of each of those generations are added."""
    snapshots: Annotated[int, Ge(0)] = 10
    """Keep up to this many evenly spaced generations, and the first and last, for learning curves. 0 keeps none."""

    def problems(self) -> list[str]:
        if self.genome == "layers":
            return [
                f"{name}: it applies to NEAT genomes only. Remove it, or set genome: neat."
                for name in self.changed(*NEAT_ONLY)
            ]
        found = [
            f"{name}: it applies to layered genomes only. Remove it, or set genome: layers."
            for name in self.changed(*(field.name for field in fields(LayerSettings)))
        ]
        if self.changed("team_size") and self.team_size > self.population:
            found.append(f"team_size: {self.team_size} is more than the population of {self.population}. Lower it.")
        if self.elitism >= self.population:
            found.append(f"elitism: {self.elitism} leaves no room for children among {self.population}. Lower it.")
        if self.changed("disagreement_threshold") and self.speciation == "genes":
            found.append("disagreement_threshold: it needs speciation: behaviour. Set that, or remove it.")
        return found

    def control_problems(self) -> list[str]:
        """What else is wrong if the task is a control task."""
        return [
            f"{name}: {getattr(self, name)} needs labelled rows, which a control task lacks. Remove it."
            for name in self.changed(*LABELLED_ONLY) + ["class_weight"] * (self.class_weight == "balanced")
        ]

    def changed(self, *names: str) -> list[str]:
        """Those of `names` that differ from their defaults."""
        return [name for name in names if getattr(self, name) != getattr(EvolutionSettings(), name)]
