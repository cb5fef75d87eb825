//! The modules and include files of compilers and common libraries, which are never read.

use std::sync::{Arc, LazyLock};

use forelink_model::{Member, Name, Record, SourceConfig, Type, Vendor};

use super::symbols::{Constant, Derived, Length, Meaning, Module, Surroundings, Symbol, Ty, digest_of};
use forelink_model::names::fortran as mangling;
use forelink_toolchain::{FortranLinkage as Linkage, FortranModule, fortran_include, fortran_module};

/// One of the toolchain's modules or include files.
#[derive(Clone, Copy)]
pub struct Library {
    pub name: &'static str,
    facts: FortranModule,
}

impl std::hash::Hash for Library {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

/// The procedures of `mpi_f08` that take no buffer, and so have one symbol in every MPI.
const MPI_F08_PLAIN: [&str; 7] = [
    "mpi_init",
    "mpi_init_thread",
    "mpi_finalize",
    "mpi_abort",
    "mpi_barrier",
    "mpi_comm_rank",
    "mpi_comm_size",
];

const MPI_F08_HANDLES: [&str; 9] =
    ["comm", "datatype", "errhandler", "file", "group", "info", "op", "request", "win"];

/// What a call of a library's procedure refers to.
pub enum Target {
    Nothing,
    Symbol(Name),
    /// An external whose calls are judged as any other without an interface.
    Implicit,
}

impl Library {
    pub fn of_module(name: &str) -> Option<Self> {
        fortran_module(name).map(|facts| Self { name: facts.name, facts })
    }

    pub fn of_include(path: &str) -> Option<Self> {
        fortran_include(path.rsplit('/').next()?).map(|facts| Self { name: facts.name, facts })
    }

    pub fn claims(&self, name: &str) -> bool {
        self.facts.may_declare(name)
    }

    /// Only NVIDIA's compiler has these modules. Under another, one of that name is the project's own.
    fn bound_function(&self, name: &str, config: &SourceConfig) -> Option<Name> {
        self.facts.function_behind(name).filter(|_| config.vendor == Vendor::NvHpc)
    }

    pub fn is_f08(&self) -> bool {
        self.facts.linkage() == forelink_toolchain::FortranLinkage::MpiF08
    }

    pub fn subroutine(&self, name: &str, config: &SourceConfig) -> Target {
        if let Some(function) = self.bound_function(name, config) {
            return Target::Symbol(function);
        }

        match self.facts.linkage() {
            _ if matches!(name, "mpi_sizeof" | "mpi_f_sync_reg") => Target::Nothing,
            Linkage::Implicit => Target::Implicit,
            Linkage::Explicit => Target::Symbol(mangling::external(name, config)),
            Linkage::BindC => Target::Symbol(Name::from(name)),
            Linkage::MpiF08 if MPI_F08_PLAIN.contains(&name) => {
                Target::Symbol(mangling::external(&format!("{name}_f08"), config))
            }
            Linkage::Opaque if config.vendor == Vendor::Gnu => match self.facts.home_of(name) {
                Some(module) => Target::Symbol(mangling::module_procedure(&module, name, config)),
                None => Target::Nothing,
            },
            _ => Target::Nothing,
        }
    }

    /// A name before parentheses may also be an array or a type, so only sure functions have a target.
    pub fn function(&self, name: &str, config: &SourceConfig) -> (Target, Ty) {
        let result = match name {
            "mpi_wtime" | "mpi_wtick" | "omp_get_wtime" | "omp_get_wtick" => Ty::Real(8),
            "omp_get_thread_num" | "omp_get_num_threads" | "omp_get_max_threads" | "omp_get_num_procs" => {
                Ty::Integer(4)
            }
            _ => Ty::Unknown,
        };
        let is_function = result != Ty::Unknown
            || self.bound_function(name, config).is_some()
            || ["omp_get_", "omp_in_", "nf_", "nf90_"].iter().any(|prefix| name.starts_with(prefix))
            || name.starts_with("fftw") && (name.contains("_plan_") || name.contains("_alloc_"));
        (if is_function { self.subroutine(name, config) } else { Target::Nothing }, result)
    }

    /// A name that is not called. `integer` is the type that an include file's `integer` has here.
    pub fn value(&self, name: &str, integer: Ty) -> Option<Symbol> {
        let kind = |bytes| Some(Symbol::constant(Ty::Integer(4), Constant::Integer(bytes)));
        // These are arrays, procedures, logicals or wider integers.
        let unusual = [
            "_ignore",
            "_argv",
            "_fn",
            "weight",
            "_current",
            "_supported",
            "_protects",
            "mpi_wti",
            "mpi_aint_",
        ];

        match name {
            "mpi_address_kind" | "mpi_offset_kind" | "mpi_count_kind" | "hsize_t" | "hssize_t" | "size_t" => {
                kind(8)
            }
            "hid_t" | "haddr_t" | "cuda_stream_kind" | "cuda_count_kind" => kind(8),
            "mpi_integer_kind" => kind(4),
            _ if !name.starts_with("mpi_") || unusual.iter().any(|part| name.contains(part)) => None,
            _ => match self.facts.linkage() {
                Linkage::Implicit => Some(Symbol::constant(integer, Constant::Opaque)),
                Linkage::Explicit => Some(Symbol::constant(Ty::Integer(4), Constant::Opaque)),
                Linkage::MpiF08 if name.starts_with("mpi_comm_") => {
                    Some(Symbol::constant(Ty::Derived(self.derived("mpi_comm")?), Constant::Opaque))
                }
                _ => None,
            },
        }
    }

    pub fn derived(&self, name: &str) -> Option<Arc<Derived>> {
        if name == "c_devptr" {
            return Some(Derived::opaque(name, Type::Void.pointer()));
        }
        name.strip_prefix("mpi_").filter(|handle| MPI_F08_HANDLES.contains(handle))?;
        let value =
            Member { name: Name::from("mpi_val"), ty: Type::Integer(4), declaration: None, type_span: None };
        let record = Record::new(Name::from(name), None, Some(vec![value]));
        Some(Derived::opaque(name, Type::Record(Arc::new(record))))
    }
}

pub static C_PTR: LazyLock<Arc<Derived>> = LazyLock::new(|| Derived::opaque("c_ptr", Type::Void.pointer()));
pub static C_FUNPTR: LazyLock<Arc<Derived>> =
    LazyLock::new(|| Derived::opaque("c_funptr", Type::Function(None).pointer()));

static ISO_C_BINDING: LazyLock<Arc<Module>> = LazyLock::new(|| {
    let kinds = [
        (1, "c_signed_char c_int8_t c_int_least8_t c_int_fast8_t c_bool c_char"),
        (2, "c_short c_int16_t c_int_least16_t"),
        (4, "c_int c_int32_t c_int_least32_t c_float c_float_complex"),
        (
            8,
            "c_long c_long_long c_size_t c_int64_t c_int_least64_t c_int_fast16_t c_int_fast32_t c_int_fast64_t",
        ),
        (8, "c_intmax_t c_intptr_t c_ptrdiff_t c_double c_double_complex"),
        (10, "c_long_double c_long_double_complex"),
        (16, "c_int128_t c_float128 c_float128_complex"),
    ];
    let characters = "c_null_char c_alert c_backspace c_form_feed c_new_line c_carriage_return c_horizontal_tab c_vertical_tab";
    let mut members = integers(&kinds);
    members.extend(named(characters, Symbol::constant(Ty::Character(Length::Known(1)), Constant::Opaque)));
    for (name, null, derived) in [("c_ptr", "c_null_ptr", &C_PTR), ("c_funptr", "c_null_funptr", &C_FUNPTR)] {
        members.extend(named(name, Symbol::of_type(Arc::clone(derived))));
        members.extend(named(null, Symbol::constant(Ty::Derived(Arc::clone(derived)), Constant::Opaque)));
    }
    intrinsic(
        "iso_c_binding",
        members,
        "c_loc c_funloc c_sizeof c_associated c_f_pointer c_f_procpointer c_f_strpointer f_c_string",
    )
});

static ISO_FORTRAN_ENV: LazyLock<Arc<Module>> = LazyLock::new(|| {
    let values = [
        (0, "error_unit"),
        (1, "int8 logical8"),
        (2, "int16 logical16 real16"),
        (4, "int32 logical32 real32 atomic_int_kind atomic_logical_kind"),
        (5, "input_unit"),
        (6, "output_unit"),
        (8, "int64 logical64 real64 character_storage_size file_storage_size"),
        (16, "real128"),
    ];
    let mut members = integers(&values);
    let scalars = "iostat_end iostat_eor numeric_storage_size stat_locked stat_unlocked stat_stopped_image stat_failed_image";
    members.extend(named(scalars, Symbol::constant(Ty::Unknown, Constant::Opaque)));
    let others = "integer_kinds real_kinds logical_kinds character_kinds lock_type event_type team_type";
    members.extend(named(others, Symbol { meaning: Meaning::Unknown, ..Symbol::default() }));
    intrinsic("iso_fortran_env", members, "compiler_version compiler_options")
});

pub fn intrinsic_module(name: &str) -> Option<&'static Arc<Module>> {
    match name {
        "iso_c_binding" => Some(&ISO_C_BINDING),
        "iso_fortran_env" => Some(&ISO_FORTRAN_ENV),
        _ => None,
    }
}

type Members = Vec<(&'static str, Arc<Symbol>)>;

fn named(names: &'static str, symbol: Symbol) -> impl Iterator<Item = (&'static str, Arc<Symbol>)> {
    names.split(' ').zip(std::iter::repeat(Arc::new(symbol)))
}

fn integers(values: &[(i64, &'static str)]) -> Members {
    let constant = |value| Symbol::constant(Ty::Integer(4), Constant::Integer(value));
    values.iter().flat_map(|&(value, names)| named(names, constant(value))).collect()
}

fn intrinsic(name: &str, members: Members, procedures: &'static str) -> Arc<Module> {
    let procedure = |name| {
        (name, Symbol::meaning(Meaning::Intrinsic(crate::fortran::bodies::intrinsics::of_module(name))))
    };
    Arc::new(Module {
        causes: Vec::new(),
        name: Name::from(name),
        public: members.into_iter().chain(procedures.split(' ').map(procedure)).collect(),
        private: Default::default(),
        surroundings: Surroundings::default(),
        public_by_default: true,
        digest: digest_of(&name),
    })
}
