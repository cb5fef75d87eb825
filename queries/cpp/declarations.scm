; What C++ adds to c/declarations.scm and c/prose.scm.

(optional_parameter_declaration) @parameter

(for_range_loop) @scope @loop

(qualified_identifier
  scope: (_) @qualifier
  name: (_) @name)

(raw_string_literal) @string
