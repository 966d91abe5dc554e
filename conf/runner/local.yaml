kind: local
_about_:
  summary: Worker processes on this machine, through joblib's loky.
