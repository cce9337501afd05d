# The preset `accurate` on small, mixed and imbalanced tables that had no part in choosing it. keel.py writes them.
run: [small_tables, imbalanced_tables]
studies:
  small_tables:
    data:
      - {path: results/_keel/abalone9-18.csv, target: class}
      - {path: results/_keel/appendicitis.csv, target: class}
      - {path: results/_keel/flare.csv, target: class}
      - {path: results/_keel/led7digit.csv, target: class}
      - {path: results/_keel/mammographic.csv, target: class}
      - {path: results/_keel/newthyroid.csv, target: class}
      - {path: results/_keel/spectfheart.csv, target: class}
      - {path: results/_keel/tae.csv, target: class}
      - {path: results/_keel/wisconsin.csv, target: class}
      - {path: results/_keel/zoo.csv, target: class}
    seeds: 3
    preset: accurate
    configs:
      accurate: {}
      random_genomes: {layer_search: random}
      one_holdout: {cross_validate_rows: 0}
    baselines: [random_forest, logistic_regression]
    show: {reference: random_forest}
    claims:
      - text: accurate beats a random forest
        first: &accurate {config: accurate, method: complement, algorithm: caruana}
        second: {method: baseline, algorithm: random_forest}
      - {text: accurate beats logistic regression, first: *accurate, second: {method: baseline, algorithm: logistic_regression}}
      - {text: evolution beats random genomes, first: *accurate, second: {<<: *accurate, config: random_genomes}}
      - {text: cross-validation helps, first: *accurate, second: {<<: *accurate, config: one_holdout}}

  imbalanced_tables:  # the rare class has 3% to 9% of the rows
    data:
      - {path: results/_keel/abalone9-18.csv, target: class}
      - {path: results/_keel/vowel0.csv, target: class}
      - {path: results/_keel/winequality-red-4.csv, target: class}
    seeds: 3
    metric: balanced_accuracy
    preset: accurate
    baselines: [{name: random_forest, class_weight: balanced}, {name: logistic_regression, class_weight: balanced}]
    show: {reference: random_forest}
    claims:
      - text: accurate beats a random forest
        first: &balanced {method: complement, algorithm: caruana}
        second: {method: baseline, algorithm: random_forest}
      - {text: accurate beats logistic regression, first: *balanced, second: {method: baseline, algorithm: logistic_regression}}
