# The preset `accurate` on imbalanced tables that had no part in choosing it. keel.py writes them.
run: [imbalanced_tables]
studies:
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
