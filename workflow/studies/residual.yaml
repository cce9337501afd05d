# Does it pay to breed networks for what they add to an ensemble? Within a study, every arm judges equally many genomes on
# equally many rows. The two controls build their ensembles exactly as `residual` does, and differ only in what breeds.
run: [compact, residual_sizes]
studies:
  compact:  # the preset with a short refit, which leaves evolution's part to be seen, and ten that no gradient touches
    data: &sets  # the test sizes of EVEN's paper
      - {name: satimage, split: {test: 804}}
      - {name: dna, split: {test: 398}}
      - {name: phoneme, split: {test: 811}}
      - {name: pendigits, split: {test: 1649}}
    seeds: 10
    preset: compact
    fitness: &bred [residual, control, random]
    configs:
      default: {refit_passes: 5}
      ten: &ten {max_members: 10, generations: 200, refit_passes: 0}
    baselines: []
    show: {reference: residual, decimals: 4}
    claims:
      - text: with a short refit it beats breeding on own fitness
        first: &compact {method: residual, algorithm: evolved_team}
        second: {<<: *compact, method: control}
      - {text: with a short refit it beats random breeding, first: *compact, second: {<<: *compact, method: random}}
      - {text: an ensemble of ten beats own fitness, first: &of10 {<<: *compact, config: ten}, second: {<<: *of10, method: control}}
      - {text: an ensemble of ten beats random breeding, first: *of10, second: {<<: *of10, method: random}}

  residual_sizes:
    data: *sets
    seeds: 10
    preset: compact
    fitness: *bred
    configs:
      five: {<<: *ten, max_members: 5}
      ten: *ten
      thirty: {<<: *ten, max_members: 30}
      two_hundred: {<<: *ten, max_members: 200}
      trained: {<<: *ten, max_members: 30, refit_passes: 60}
      classic:  # ensembles selected afterwards; the archive brings the pool to 200, and the curves give every size
        preset: classic
        generations: 200
        rows_per_generation: 960
        archive: 12
        archive_members: 9
        snapshots: 0
        fitness: [control, ensemble, warmup, negative_correlation]
        ensembling: [{name: greedy2, size: 10}]
    baselines: []
    show: {reference: residual, decimals: 4}
    claims:  # half a point of accuracy is the margin throughout
      - {text: five beat own fitness, first: &of5 {<<: *compact, config: five}, second: {<<: *of5, method: control}}
      - {text: five beat random breeding, first: *of5, second: {<<: *of5, method: random}}
      - {text: thirty beat own fitness, first: &of30 {<<: *compact, config: thirty}, second: {<<: *of30, method: control}}
      - {text: thirty beat random breeding, first: *of30, second: {<<: *of30, method: random}}
      - text: at 200 it is no better than own fitness
        <<: &level {expect: no_better, margin: 0.005}
        first: &of200 {<<: *compact, config: two_hundred}
        second: {<<: *of200, method: control}
      - {text: at 200 it is no better than random breeding, <<: *level, first: *of200, second: {<<: *of200, method: random}}
      - text: after long training it is no better than own fitness
        <<: *level
        first: &trained {<<: *compact, config: trained}
        second: {<<: *trained, method: control}
      - {text: after long training it is no better than random breeding, <<: *level, first: *trained, second: {<<: *trained, method: random}}
      - {text: ten beat plain NEAT's ten, first: *of10, second: &plain {config: classic, method: control, algorithm: greedy2}}
      - {text: ten beat ensemble fitness's ten, first: *of10, second: {<<: *plain, method: ensemble}}
      - {text: ten beat warm-up's ten, first: *of10, second: {<<: *plain, method: warmup}}
      - {text: ten beat negative correlation's ten, first: *of10, second: {<<: *plain, method: negative_correlation}}
