"""What evolving NEAT networks costs on a usual core. The coefficients are fitted to real runs."""

from evoensemble.search.neat.settings import BreedingSettings, GradientSettings
from evoensemble.utils.costs import Size
from evoensemble.utils.settings import Settings

SURVIVING_NODES = 0.7
"""The fraction of new nodes that selection keeps."""
NODES_UNDONE_PER_DELETION = 4
LINKS_PER_HIDDEN_NODE = 4
BYTES_PER_LINK = 1.8
SECONDS_PER_LINK_AND_STEP = 2e-8
FIXED_SECONDS = 1.3e-3
"""What any generation takes, whatever its size."""

# For each genome in a generation. A node's activation costs far more than a link's multiplication.
BREEDING_SECONDS = 5e-6
BREEDING_SECONDS_PER_LINK = 1e-7
FORWARD_SECONDS_PER_NODE_AND_ROW = 1e-9
FORWARD_NODES_PER_LINK = 0.08
GRADIENT_SECONDS_PER_LINK_AND_STEP = 3e-8
GRADIENT_LINKS_PER_NODE = 40


def network_size(settings: Settings, size: Size, generations: float) -> tuple[float, float]:
    """A usual network's nodes and links after that many generations."""
    breeding = settings.of(BreedingSettings)
    inputs_per_output = breeding.initial_connections
    if inputs_per_output is None:
        inputs_per_output = size.features
    elif isinstance(inputs_per_output, float):
        inputs_per_output *= size.features
    growth = max(breeding.add_node_rate - NODES_UNDONE_PER_DELETION * breeding.delete_node_rate, 0)
    hidden = SURVIVING_NODES * growth * generations
    first_links = size.outputs * (1 + min(inputs_per_output, size.features))
    return size.outputs + hidden, first_links + LINKS_PER_HIDDEN_NODE * hidden


def generation_seconds(settings: Settings, size: Size, generations: int) -> float:
    """Breeding and the forward pass, on average over a run."""
    nodes, links = network_size(settings, size, generations / 2)
    rows = min(size.rows, getattr(settings, "rows_per_generation", None) or size.rows)
    gradient_steps = settings.of(GradientSettings).gradient_steps
    breeding = BREEDING_SECONDS + BREEDING_SECONDS_PER_LINK * links
    forward = rows * (FORWARD_NODES_PER_LINK * links + nodes) * FORWARD_SECONDS_PER_NODE_AND_ROW
    gradient = gradient_steps * (links + GRADIENT_LINKS_PER_NODE * nodes) * GRADIENT_SECONDS_PER_LINK_AND_STEP
    return FIXED_SECONDS + settings.population * (breeding + forward + gradient)


def step_seconds(settings: Settings, size: Size, generations: int) -> float:
    """One network's step in an episode, on average over a run."""
    _, links = network_size(settings, size, generations / 2)
    return SECONDS_PER_LINK_AND_STEP * links


def population_bytes(settings: Settings, size: Size, generations: int) -> float:
    """The last generation, as it is stored."""
    _, links = network_size(settings, size, generations)
    return settings.population * links * BYTES_PER_LINK
