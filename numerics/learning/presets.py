"""The set-ups of the published studies. The number of inputs always follows the data."""

from numerics.networks.recipe import Recipe

PRESETS = {
    "expert-grades": Recipe(hidden=12, epochs=1000, goal=1e-4, coding="binary", held_out=0.25),
    "reduced": Recipe(pca=True),
    "ahp-score": Recipe(
        model="pso-bp",
        hidden=12,
        scaling="range",
        particles=40,
        iterations=500,
        pull=2.0,
        inertia_start=0.8,
        inertia_end=0.3,
        mutation_start=0.07,
        mutation_end=0.45,
        bound=None,
        trainer="momentum",
        epochs=800,
        goal=1e-4,
    ),
    "homework": Recipe(hidden=10, trainer="gradient", rate=0.3, epochs=3000, held_out=0.3),
    "mock-exams": Recipe(hidden=8, trainer="gradient", rate=0.3, epochs=3000, held_out=0.3),
    "classroom-behaviour": Recipe(
        model="pso-bp",
        hidden=4,
        particles=200,
        iterations=500,
        pull=1.5,
        inertia_start=0.9,
        inertia_end=0.4,
        trainer="gradient",
        epochs=2000,
    ),
}
