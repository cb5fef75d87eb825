; Where a function runs.

"__device__" @device

[
  "__host__"
  "__global__"
] @host
