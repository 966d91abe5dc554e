_target_: simstudy.scenarios.classification.imbalanced_classes
_about_:
  summary: Overlapping normal classes of unequal frequency, whose probabilities are known.
