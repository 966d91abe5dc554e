_target_: simstudy.methods.learners.linear.LeastSquares
_about_:
  summary: Least squares, of minimum norm where the solution is not unique.
