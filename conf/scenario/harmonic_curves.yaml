_target_: simstudy.scenarios.unlabelled.harmonic_curves
_about_:
  summary: Curves made of a constant, a cosine and a sine, with correlated normal coefficients.
  source: After Diquigiovanni, Fontana and Vantini (2021).
