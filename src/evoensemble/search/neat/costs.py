"""What evolving NEAT networks costs on a usual core, from how large they grow."""

from evoensemble.search.neat.settings import BreedingSettings, GradientSettings
from evoensemble.utils.costs import Size
from evoensemble.utils.settings import Settings


def network_size(settings: Settings, size: Size, generations: float) -> tuple[float, float]:
    """A usual network's nodes and links after that many generations."""
    rates, first = settings.of(BreedingSettings), settings.of(BreedingSettings).initial_connections
    fed = size.features if first is None else first * size.features if isinstance(first, float) else first
    hidden = 0.7 * max(rates.add_node_rate - 4 * rates.delete_node_rate, 0) * generations
    return size.outputs + hidden, size.outputs * (1 + min(fed, size.features)) + 4 * hidden


def generation_seconds(settings: Settings, size: Size, generations: int) -> float:
    """Breeding and the forward pass, on average over a run."""
    nodes, links = network_size(settings, size, generations / 2)
    rows = min(size.rows, getattr(settings, "rows_per_generation", None) or size.rows)
    gradient = settings.of(GradientSettings).gradient_steps * (links + 40 * nodes) * 3e-8
    return 1.3e-3 + settings.population * (5e-6 + 1e-7 * links + rows * (0.08 * links + nodes) * 1e-9 + gradient)


def population_bytes(settings: Settings, size: Size, generations: int) -> float:
    return settings.population * network_size(settings, size, generations)[1] * 1.8
