_target_: simstudy.methods.learners.spline.Spline
_about_:
  summary: Penalised cubic spline, cross-validated, additive in several features.
