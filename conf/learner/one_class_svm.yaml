_target_: sklearn.svm.OneClassSVM
gamma: 0.1
nu: 0.004
_about_:
  summary: One-class support vector machine with a Gaussian kernel, for outlier scores.
