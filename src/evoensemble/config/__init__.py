"""Users' settings, checked once. Internal.

`configuration` reads the whole of `config.yaml`, `studies` one of its studies, and `recipes` one config of a study. An
estimator's parameters become a recipe too.
"""
