//! Each dialect's grammar, and its queries compiled as one.

use std::sync::LazyLock;

use tree_sitter::{Language, Query};

const OF_C: &str = concat!(
    include_str!("../c/prose.scm"),
    include_str!("../c/directives.scm"),
    include_str!("../c/declarations.scm"),
);
const OF_CUDA: &str = concat!(
    include_str!("../cpp/linkage.scm"),
    include_str!("../cpp/declarations.scm"),
    include_str!("../cuda/spaces.scm"),
);

static C: LazyLock<Option<Grammar>> = LazyLock::new(|| Grammar::new(tree_sitter_c::LANGUAGE.into(), OF_C));
static CUDA: LazyLock<Option<Grammar>> =
    LazyLock::new(|| Grammar::new(tree_sitter_cuda::LANGUAGE.into(), &[OF_C, OF_CUDA].concat()));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// It allows old-style definitions, and `class` or `new` as names.
    C,
    /// Also C++, HIP, and the headers that any of them may read.
    Cuda,
}

pub(crate) struct Grammar {
    pub language: Language,
    pub query: Query,
}

impl Grammar {
    fn new(language: Language, queries: &str) -> Option<Self> {
        let query = Query::new(&language, queries);
        debug_assert!(query.is_ok(), "{:?}", query.as_ref().err());
        Some(Self { query: query.ok()?, language })
    }
}

impl Dialect {
    pub fn of_suffix(suffix: &str) -> Self {
        if suffix == "c" { Self::C } else { Self::Cuda }
    }

    pub(crate) fn grammar(self) -> Option<&'static Grammar> {
        match self {
            Self::C => C.as_ref(),
            Self::Cuda => CUDA.as_ref(),
        }
    }
}
