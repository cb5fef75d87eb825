; Keywords and not whole conditionals, since a branch may open a brace that a later one closes.
; The parser takes a keyword that it does not expect for a `preproc_directive`.
[
  "#if"
  "#ifdef"
  "#ifndef"
  "#elif"
  "#elifdef"
  "#elifndef"
  "#else"
  "#endif"
  (preproc_directive)
] @directive

; A macro's body is one token, which is parsed again on its own.
(preproc_def
  name: (identifier) @name
  value: (preproc_arg) @body) @macro

(preproc_function_def
  name: (identifier) @name
  parameters: (preproc_params) @parameters
  value: (preproc_arg) @body) @macro

(preproc_call
  argument: (preproc_arg) @argument)
