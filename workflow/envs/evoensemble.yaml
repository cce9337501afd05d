# For a cluster that wants conda. From the workflow folder:
#   conda env create -f workflow/envs/evoensemble.yaml && conda activate evoensemble && pip install .
name: evoensemble
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
