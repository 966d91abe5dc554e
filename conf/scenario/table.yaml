_target_: simstudy.scenarios.table.table
_about_:
  summary: Random splits of your own CSV, Excel or Parquet file, with an optional tilt of the test rows.
