# The libraries that jobs use under `--software-deployment-method conda`. Add those that your plug-ins import.
# evoensemble itself is not installed here: jobs load the copy that planned the run.
name: evoensemble
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - annotated-types==0.8.0
      - charset-normalizer==3.5.3
      - cloudpickle==3.1.3
      - cmaes==0.13.1
      - gymnasium[classic-control]==1.4.0
      - joblib==1.6.0
      - liac-arff==2.5.0
      - lightgbm==4.7.0
      - matplotlib==3.11.2
      - narwhals==2.31.0
      - neat-python==2.0.0
      - numba==0.68.1
      - numpy==2.4.6
      - optuna==5.1.0
      - pandas==3.1.2
      - pillow==13.0.0
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - python-calamine==0.11.0
      - pyyaml==6.0.5
      - rich==15.0.0
      - scikit-learn==1.9.1
      - scipy==1.17.1
      - tabulate==0.10.0
      - threadpoolctl==3.8.0
      - typer==0.29.5
