"""When will a vacuum end? `shape` and `position` feed a model of its `effort`, which `pace` turns into time."""
