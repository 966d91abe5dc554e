_target_: simstudy.scenarios.sparse_regression.file_drawer
_about_:
  summary: The z-scores of independent studies of one normal mean.
