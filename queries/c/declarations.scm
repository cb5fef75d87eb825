; What declares a name, and how far a local name reaches.

(function_definition) @definition

(declaration) @declaration

(parameter_declaration) @parameter

[
  (compound_statement)
  (for_statement)
] @scope

; These have name spaces of their own, so they are never a link symbol.
[
  (field_identifier)
  (statement_identifier)
] @member

(struct_specifier name: (type_identifier) @member)

(union_specifier name: (type_identifier) @member)

(enum_specifier name: (type_identifier) @member)
