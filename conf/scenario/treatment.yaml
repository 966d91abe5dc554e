_target_: simstudy.scenarios.treatment.treatment
_about_:
  summary: Confounded assignment with Y(0) zero (Lei and Candes, 2021) or random; test units are
    everyone, the treated or the controls.
