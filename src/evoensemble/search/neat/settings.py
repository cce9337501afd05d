"""The settings of NEAT."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from annotated_types import Ge, Gt, MinLen

from evoensemble.utils.settings import LABELLED_ROWS, Chance, Fraction, Settings

Activation = Literal[
    "identity", "sigmoid", "tanh", "relu", "clamped", "gauss", "sin", "abs", "hat", "elu", "lelu", "selu", "softplus"
]


@dataclass(frozen=True, kw_only=True)
class BreedingSettings:
    """Breeding NEAT genomes."""

    add_connection_rate: Chance = 0.3
    """The chance that a child gains a connection."""
    add_node_rate: Chance = 0.2
    """The chance that a child gains a node, which splits one of its connections."""
    delete_connection_rate: Chance = 0.0
    """The chance that a child loses a connection."""
    delete_node_rate: Chance = 0.0
    """The chance that a child loses a hidden node, with its connections."""
    initial_connections: Annotated[int, Ge(0)] | Fraction | None = None
    """The inputs, drawn at random, that feed each output of a fresh genome: a count or a fraction. By default all."""
    weight_mutation_rate: Chance = 0.8
    """The chance that a child's weights mutate (the connection mutation rate, in Horn et al.)."""
    mutated_weight_fraction: Fraction = 0.2
    """When a child's weights mutate, the chance that each one takes part."""
    perturbation_rate: Chance = 0.95
    """The chance that a mutating weight is perturbed, and not drawn anew."""
    perturbation_scale: Annotated[float, Ge(0)] = 0.15
    """The standard deviation of a perturbation."""
    initial_weight_scale: Annotated[float, Ge(0)] = 0.3
    """The standard deviation of a new or redrawn weight."""
    reenable_rate: Chance = 0.25
    """The chance that a connection which a child would inherit disabled is enabled again."""
    use_bias: bool = True
    """Whether nodes have a bias."""
    hidden_activation: Literal[Activation, "random"] = "tanh"
    """The activation of new hidden nodes, as neat-python defines it. `random` draws from `activation_options`."""
    output_activation: Literal[Activation, "random"] = "identity"
    """The same for the output nodes of a fresh genome."""
    activation_mutation_rate: Chance = 0.0
    """The chance that each node of a child draws its activation anew."""
    activation_options: Annotated[list[Activation], MinLen(1)] = field(
        default_factory=lambda: ["tanh", "relu", "gauss"]
    )
    """The activations that are drawn from."""
    excess_coefficient: Annotated[float, Ge(0)] = 1.0
    """The weight of excess genes in NEAT's compatibility distance."""
    disjoint_coefficient: Annotated[float, Ge(0)] = 1.0
    """The weight of disjoint genes in that distance."""
    weight_coefficient: Annotated[float, Ge(0)] = 0.5
    """The weight of the mean difference between matching genes' weights in that distance."""
    normalise_distance: bool = False
    """Whether counts of unmatched genes are divided by the size of the larger genome."""


@dataclass(frozen=True, kw_only=True)
class GradientSettings:
    """Gradient steps for NEAT genomes, on a table."""

    gradient_steps: Annotated[int, Ge(0)] = 0
    """Steps of gradient descent, on 96 rows each, that a new NEAT genome takes. Its children inherit the result."""
    gradient_rate: Annotated[float, Gt(0)] = 0.3
    """The learning rate of those steps. In a growing ensemble they raise the gain, and this is their length."""
    needs = (LABELLED_ROWS,)


@dataclass(frozen=True, kw_only=True)
class SpeciesSettings:
    """Species of NEAT genomes, and who breeds."""

    elitism: Annotated[int, Ge(0)] = 1
    """The fittest members of each species that pass on unchanged. The population's champion always does."""
    immigrants: Chance = 0.0
    """The fraction of each generation that is new random genomes. Each species still keeps two places."""
    size_price: Annotated[float, Ge(0)] = 0.0
    """The penalty on fitness for each gene, as a fraction of the generation's range of fitness."""
    stagnation: Annotated[int, Ge(1)] = 15
    """Generations without improvement after which a species dies, unless it holds the champion."""
    species_budget: Annotated[int, Ge(1)] = 10
    """The most species at once, up to half the population. Beyond it, a genome joins the nearest species."""
    speciation: Literal["genes", "behaviour"] = "genes"
    """What separates species: the compatibility distance between genomes, or how often their decisions differ."""
    speciation_threshold: Annotated[float, Ge(0)] = 3.0
    """The distance from every species at which a genome founds a new one."""
    disagreement_threshold: Chance = 0.2
    """The same for `speciation: behaviour`, as a fraction of decisions that differ."""

    def conflicts(self, others: Settings) -> list[str]:
        found = []
        if self.elitism >= others.population:
            found.append(f"elitism: {self.elitism} leaves no room for children among {others.population}. Lower it.")
        if self.disagreement_threshold != SpeciesSettings.disagreement_threshold and self.speciation == "genes":
            found.append("disagreement_threshold: it needs speciation: behaviour. Set that, or remove it.")
        return found
