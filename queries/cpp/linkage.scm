; `extern "C"` before one declaration, or around a block.

(linkage_specification
  value: (string_literal) @language) @linkage
