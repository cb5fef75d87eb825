//! Names that the project does not declare, and the runtimes that the compiler calls unasked.

use std::rc::Rc;

use forelink_model::{Mangling, Mention, Name, Span, Vendor};
use forelink_toolchain::{Declared, DeviceSupport, LibraryFunction};

use super::calls::Invocation;
use super::{Operand, Walker};
use crate::cfamily::constants::Constant;
use crate::cfamily::graph::{Manner, Presence, Space, Target};
use crate::cfamily::items::Item;
use crate::cfamily::syntax::{Expression, Path, Traits};
use crate::cfamily::types::{Ty, needs_runtime};
use crate::preprocess::is_in_capitals;

/// What the compiler makes of a call to a function of the C library.
#[derive(Clone, Copy, PartialEq, Eq)]
enum BuiltIn {
    /// Instructions, at any level.
    Inlined,
    /// Instructions when optimising, for most processors.
    Rounding,
    /// A constant, where its arguments are.
    Mathematical,
    /// Instructions, or another function of libc, as the arguments allow.
    Replaceable,
}

fn built_in(name: &str) -> Option<BuiltIn> {
    let kind = |name: &str| {
        Some(match name {
            "fabs" | "isnan" | "isinf" | "signbit" | "creal" | "cimag" | "conj" | "abs" | "labs"
            | "llabs" | "alloca" => BuiltIn::Inlined,
            "floor" | "ceil" | "trunc" | "rint" | "nearbyint" | "copysign" | "fma" | "finite" => {
                BuiltIn::Rounding
            }
            "sqrt" | "cbrt" | "pow" | "hypot" | "exp" | "exp2" | "exp10" | "expm1" | "log" | "log2"
            | "log10" | "log1p" | "logb" | "ilogb" | "sin" | "cos" | "tan" | "asin" | "acos" | "atan"
            | "atan2" | "sinh" | "cosh" | "tanh" | "asinh" | "acosh" | "atanh" | "erf" | "erfc"
            | "tgamma" | "lgamma" | "fmod" | "remainder" | "fmax" | "fmin" | "fdim" | "round" | "lround"
            | "llround" | "lrint" | "llrint" | "ldexp" | "scalbn" | "nextafter" | "nan" | "j0" | "j1"
            | "cabs" | "carg" | "csqrt" | "cexp" | "clog" | "cpow" | "csin" | "ccos" => BuiltIn::Mathematical,
            _ => return None,
        })
    };

    let is_replaceable = matches!(
        name,
        "printf"
            | "fprintf"
            | "sprintf"
            | "snprintf"
            | "fputs"
            | "putchar"
            | "memcpy"
            | "memmove"
            | "memset"
            | "memcmp"
            | "bzero"
            | "strlen"
            | "strcpy"
            | "strncpy"
            | "strcat"
            | "strcmp"
            | "strncmp"
            | "strchr"
            | "strstr"
            | "scanf"
            | "sscanf"
            | "fscanf"
            | "setjmp"
            | "isprint"
            | "ispunct"
            | "isxdigit"
            | "isdigit"
            | "atoi"
            | "atol"
            | "atoll"
            | "atof"
            | "getchar"
            | "vprintf"
            | "tolower"
            | "toupper"
            | "isalpha"
            | "isalnum"
            | "isspace"
            | "isupper"
            | "islower"
            | "htons"
            | "htonl"
            | "ntohs"
            | "ntohl"
    );
    kind(name)
        .or_else(|| kind(name.strip_suffix(['f', 'l'])?))
        .or(is_replaceable.then_some(BuiltIn::Replaceable))
}

/// These stay calls of the math library under `-ffast-math`. Only their `long double` forms become x87 code.
fn has_no_instruction(name: &str) -> bool {
    const NAMES: &[&str] = &[
        "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan", "asin", "acos", "atan",
        "sinh", "cosh", "tanh", "cbrt", "erf", "erfc", "tgamma", "lgamma",
    ];
    NAMES.contains(&name) || name.strip_suffix('f').is_some_and(|double| NAMES.contains(&double))
}

/// Functions of the C++ and CUDA libraries that projects often overload.
fn is_often_overloaded(name: &str) -> bool {
    name.starts_with("atomic")
        || name.starts_with("__")
        || name.starts_with("make_")
        || matches!(
            name,
            "min"
                | "max"
                | "swap"
                | "sort"
                | "copy"
                | "fill"
                | "find"
                | "count"
                | "move"
                | "begin"
                | "end"
                | "size"
                | "get"
                | "norm"
                | "real"
                | "imag"
                | "arg"
                | "clamp"
                | "lerp"
                | "to_string"
                | "getline"
                | "distance"
                | "reverse"
                | "transform"
                | "reduce"
                | "sync"
                | "rsqrt"
        )
}

impl<'u> Walker<'_, 'u> {
    pub(super) fn implicit(&mut self, symbol: &'static str, written: Name, span: Span) {
        self.record(Target::Implicit { symbol, written }, Manner::Call, span);
    }

    pub(super) fn cxx_runtime(&mut self, symbol: &'static str, written: Name, span: Span) {
        if !self.unit.is_c() {
            self.implicit(symbol, written, span);
        }
    }

    /// Whether overloads that forelink does not see may compete with the project's own.
    pub(super) fn has_library_overloads(&self, path: &Path, items: &[Rc<Item>]) -> bool {
        let is_free_cxx = |item: &Rc<Item>| !item.is_member && item.symbol.mangling != Mangling::Plain;
        let is_hidden = !path.qualifiers.iter().all(|part| part.is_empty() || *part == "std");
        self.unit.may_be_unread(path.name)
            || (!is_hidden
                && items.iter().any(is_free_cxx)
                && (is_often_overloaded(&path.name)
                    || built_in(&path.name).is_some()
                    || self.unit.library(path.name).is_some()))
    }

    /// What the catalog declares, for a name that is global or in `std`.
    fn declared(&self, path: &Path) -> Option<Declared> {
        path.qualifiers
            .iter()
            .all(|part| part.is_empty() || *part == "std")
            .then(|| self.unit.library(path.name))?
    }

    pub(super) fn undeclared_name(&mut self, path: &Path) -> Operand {
        let written = path.name;
        let stream = match written.as_str() {
            "cout" => Some("_ZSt4cout"),
            "cerr" => Some("_ZSt4cerr"),
            "cin" => Some("_ZSt3cin"),
            _ => None,
        };

        let (function, manner) = match (self.declared(path), stream) {
            (Some(Declared::Variable { symbol }), _) => (host_function(symbol), Manner::Data),
            (Some(Declared::Function(function)), _) if self.site.binding(written).is_none() => {
                (function, Manner::Address)
            }
            (_, Some(symbol)) => {
                self.cxx_runtime(symbol, Name::from(&format!("std::{written}")), path.span);
                return Operand::of(Ty::Foreign(Name::from("std::ostream"), Rc::default()));
            }
            _ => {
                return Operand {
                    constant: self.unit.undeclared_constant(path, &self.site),
                    ..Operand::default()
                };
            }
        };

        // Other names than a library's are taken from headers that forelink cannot see, or from unparsed code.
        let is_shadowed = manner == Manner::Address
            && (self.unit.lacks_header || self.unit.may_be_unread(written) || !self.unit.is_c());
        let presence = if is_shadowed { Presence::MAYBE } else { Presence::ALWAYS };
        self.under(presence, |this| this.record(Target::Library { written, function }, manner, path.span));
        Operand::default()
    }

    pub(super) fn undeclared_call(&mut self, path: &'u Path, invocation: &Invocation) -> Operand {
        let name = path.name;
        if let Some(name) = crate::cfamily::demands::versioned_call(name, invocation.operands) {
            let premise = self.premise.or(path.premise);
            self.unit.versioned_calls.borrow_mut().push(Mention { name, span: path.span, premise });
        }
        if !path.qualifiers.is_empty() {
            self.call_functors(path, invocation);
        }

        let (function, presence) = match (self.declared(path), self.implicit_declaration(path)) {
            (Some(Declared::Function(function)), _) => (function, Presence::ALWAYS),
            (Some(Declared::Constant(_) | Declared::Variable { .. }), _) => return Operand::default(),
            _ if matches!(name.as_str(), "make_unique" | "make_shared") => {
                return self.make_pointer(path, invocation);
            }
            _ if name == "__builtin_expect" => {
                return invocation.operands.first().cloned().unwrap_or_default();
            }
            (None, Some(presence)) => (host_function(name), presence),
            _ => {
                let ty = self.unit.named_type(path, &self.site);
                let is_type = !ty.is_vague() || ty.standard_name().is_some_and(needs_runtime);
                return if is_type {
                    self.temporary(ty, invocation)
                } else {
                    self.undeclared_result(path, invocation)
                };
            }
        };

        let presence = presence.and(self.built_in_presence(name, invocation.operands));
        self.under(presence, |this| {
            this.record(Target::Library { written: name, function }, Manner::Call, path.span)
        });
        if matches!(name.as_str(), "exit" | "_exit" | "_Exit" | "abort") {
            self.statement(&Expression::Leave);
        }
        self.undeclared_result(path, invocation)
    }

    /// A library's algorithm calls the function objects that it is given. Thrust's and CUB's do so in a kernel.
    fn call_functors(&mut self, path: &Path, invocation: &Invocation) {
        let is_parallel = self.unit.config.language.is_for_gpu()
            && path
                .qualifiers
                .iter()
                .any(|part| matches!(part.as_str(), "thrust" | "cub" | "hipcub" | "rocprim"));
        for operand in invocation.operands {
            let methods = self.methods(&operand.ty, Name::from("operator()"));
            for method in &methods {
                let arguments = (operand.ty.arguments(), &[][..]);
                let call = |this: &mut Self| this.use_item(method, Manner::Call, path.span, arguments, false);
                self.under(Presence::MAYBE, call);
                if is_parallel && method.has(Traits::DEVICE) {
                    let is_sure =
                        methods.len() == 1 && (!method.has(Traits::HOST) || self.holds_only_device_data());
                    let outer = std::mem::replace(&mut self.space, Space::Device);
                    self.under(if is_sure { Presence::ALWAYS } else { Presence::MAYBE }, call);
                    self.space = outer;
                }
            }
        }
    }

    /// Thrust runs an algorithm where its data is.
    fn holds_only_device_data(&self) -> bool {
        let holds = |start: &str| {
            self.variables
                .iter()
                .any(|each| matches!(each.value.ty.bare(), Ty::Foreign(name, _) if name.starts_with(start)))
        };
        holds("thrust::device_") && !holds("thrust::host_") && !holds("std::vector")
    }

    /// How sure it is that a call of a name which nothing declares refers to that very name.
    fn implicit_declaration(&self, path: &Path) -> Option<Presence> {
        let unit = self.unit;
        if !path.qualifiers.is_empty()
            || path.name.starts_with('_')
            || unit.may_be_unread(path.name) && !unit.is_c()
        {
            return None;
        }

        let sees_all =
            !unit.lacks_header && !unit.config.has_unknown_flags && unit.macros.headers.are_listed();
        match unit.is_c() {
            true if sees_all && !is_in_capitals(path.name) && !unit.may_be_unread(path.name) => {
                Some(Presence::ALWAYS)
            }
            true => (!is_in_capitals(path.name) || unit.lacks_header).then_some(Presence::MAYBE),
            false => unit.lacks_header.then_some(Presence::MAYBE),
        }
    }

    fn undeclared_result(&self, path: &Path, invocation: &Invocation) -> Operand {
        let name = path.name.as_str();
        if let Some(vector) = name.strip_prefix("make_") {
            let ty = self.unit.named_type(&Path { name: Name::from(vector), ..path.clone() }, &self.site);
            return Operand::of(if ty.is_vague() { Ty::Unknown } else { ty });
        }
        let is_pure =
            built_in(name).is_some_and(|kind| kind != BuiltIn::Replaceable) || matches!(name, "min" | "max");
        Operand { constant: all_constant(invocation.operands).filter(|_| is_pure), ..Operand::default() }
    }

    fn make_pointer(&mut self, path: &Path, invocation: &Invocation) -> Operand {
        let ty = invocation.explicit.first().cloned().unwrap_or_default();
        self.construct(&ty, invocation.operands, path.span);
        self.under(Presence::UNLESS_OPTIMISED, |this| this.cxx_runtime("_Znwm", path.name, path.span));
        Operand::of(Ty::Foreign(Name::from("std::unique_ptr"), Rc::new([ty])))
    }

    /// Whether a call of a function that the compiler knows stays a call.
    pub(super) fn built_in_presence(&self, name: Name, operands: &[Operand]) -> Presence {
        let Some(kind) = built_in(&name) else { return Presence::ALWAYS };
        let config = self.unit.config;
        let exponent = operands.get(1).and_then(|second| second.constant).filter(|_| name.starts_with("pow"));

        // C++ chooses among `sin`, `sinf` and `sinl` by the argument.
        let is_double = |operand: &Operand| matches!(operand.ty.bare(), Ty::Builtin("double" | "int"));
        let is_chosen = self.unit.is_c() || name.ends_with('f') || operands.iter().all(is_double);

        // Unoptimised, clang too keeps the calls that may set `errno`.
        let is_kept_by_clang = config.vendor == Vendor::Llvm
            && config.optimisation == 0
            && !config.fast_math
            && matches!(kind, BuiltIn::Mathematical)
            && !["fmax", "fmin", "nan"].iter().any(|start| name.starts_with(start));

        let is_like_gnu = is_kept_by_clang || matches!(config.vendor, Vendor::Gnu | Vendor::Nvcc);
        match (kind, all_constant(operands), exponent.map(|known| known.value)) {
            (BuiltIn::Inlined, ..) => Presence::NEVER,
            (BuiltIn::Replaceable, ..) => Presence::MAYBE,
            (_, Some(known), _) => Presence::against(Constant { value: Some(0), ..known }),
            _ if !is_like_gnu
                || !is_chosen
                || (config.fast_math && name.starts_with("sqrt") && config.optimisation > 0) =>
            {
                Presence::MAYBE
            }
            (.., Some(Some(-1..=1))) => Presence::MAYBE,
            (BuiltIn::Rounding, ..) | (.., Some(Some(2) | None)) => Presence::UNLESS_OPTIMISED,
            _ if config.fast_math && !has_no_instruction(&name) => Presence::UNLESS_OPTIMISED,
            _ => Presence::ALWAYS,
        }
    }

    /// An OpenMP or OpenACC directive, and the statement after it.
    pub(super) fn directive(&mut self, text: Name, span: Span, statement: &'u Expression) {
        let config = self.unit.config;
        let words: Vec<_> = text.as_str().split(' ').take(2).collect();
        let offloads = match words[..] {
            ["acc", "parallel" | "kernels" | "serial"] => config.openacc,
            ["omp", "target"] => {
                config.openmp && !matches!(text.split(' ').nth(2), Some("data" | "enter" | "exit" | "update"))
            }
            _ => false,
        };

        let symbol = match (config.vendor, &words[..]) {
            (Vendor::Gnu, ["acc", _]) if offloads => Some("GOACC_parallel_keyed"),
            (_, ["acc", ..]) => None,
            _ if !config.openmp => None,
            (Vendor::Gnu | Vendor::Nvcc, [_, construct]) => gnu_openmp_symbol(construct),
            (Vendor::Llvm | Vendor::Intel, [_, "parallel"]) => Some("__kmpc_fork_call"),
            _ => None,
        };

        if let Some(symbol) = symbol {
            self.implicit(symbol, Name::from(&format!("#pragma {}", words.join(" "))), span);
        }

        let outer = self.space;
        if offloads {
            self.record(Target::Offload, Manner::Call, span);
            self.space = Space::Both;
        }
        self.walk(statement);
        self.space = outer;
    }
}

fn gnu_openmp_symbol(construct: &str) -> Option<&'static str> {
    Some(match construct {
        "parallel" => "GOMP_parallel",
        "critical" => "GOMP_critical_start",
        "barrier" => "GOMP_barrier",
        "task" => "GOMP_task",
        _ => return None,
    })
}

fn host_function(symbol: Name) -> LibraryFunction {
    LibraryFunction { host: Some(symbol), device: DeviceSupport::Builtin }
}

/// Set where the compiler knows every operand.
fn all_constant(operands: &[Operand]) -> Option<Constant> {
    let start = Constant::literal(None);
    operands.iter().try_fold(start, |all, operand| Some(all.no_sooner_than(operand.constant?.stage)))
}
