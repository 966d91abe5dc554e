lac_by_class:
  _target_: simstudy.methods.classification.entries.lac
  by_class: true
  _about_:
    label: LAC by class
    summary: LAC with a threshold of its own for each class.
    guarantee: Coverage of at least 1 - alpha given the true class; with m calibration scores of that class and no ties, at most 1 - alpha + 1/(m + 1).
    assumptions: Within each class, labelled rows and test points are exchangeable.
    source: Vovk (2012); Sadinle, Lei and Wasserman (2019).
