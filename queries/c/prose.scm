; The text in which a word names nothing.

(comment) @comment

[
  (string_literal)
  (char_literal)
  (system_lib_string)
] @string
