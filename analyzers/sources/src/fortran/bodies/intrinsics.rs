//! The intrinsic procedures: the standard's, GNU's and the usual vendors' extensions.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

/// The type of a function's result. A number is the place of its optional `kind` argument.
#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Yields {
    Argument,
    /// The argument's, but real for a complex one.
    Magnitude,
    Integer(Option<u8>),
    /// `real(x)`, which keeps the kind of a complex argument.
    Converted,
    DefaultReal,
    Double,
    Complex,
    DoubleComplex,
    Logical,
    Character,
    /// `size_t`.
    Size,
    Pointer,
    FunctionPointer,
    /// That of the second argument.
    Mold,
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Form {
    Elemental,
    /// It gives a scalar, and does not read its first argument.
    Inquiry,
    /// It gives a scalar from one argument, and perhaps an array from more.
    Reduction,
    Scalar,
    /// Its rank is not worked out.
    Transformation,
}

#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Needs {
    Nothing,
    /// libm's function of the generic name.
    Math,
    /// This part of gfortran's runtime.
    Runtime(&'static str),
}

#[derive(Clone, Copy, Hash)]
pub struct Intrinsic {
    /// The generic name: `sin` for `dsin`.
    pub name: &'static str,
    pub yields: Yields,
    pub form: Form,
    pub needs: Needs,
}

use Form::*;
use Yields::*;

/// Each is a generic name, or `specific:generic`.
const MATH: &str = "exp log log10 sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc hypot \
    dexp:exp cexp:exp zexp:exp cdexp:exp alog:log dlog:log clog:log zlog:log cdlog:log alog10:log10 dlog10:log10 \
    dsin:sin csin:sin zsin:sin cdsin:sin dcos:cos ccos:cos zcos:cos cdcos:cos dtan:tan dasin:asin dacos:acos \
    datan:atan datan2:atan2 dsinh:sinh dcosh:cosh dtanh:tanh dasinh:asinh dacosh:acosh datanh:atanh derf:erf \
    derfc:erfc gamma:tgamma dgamma:tgamma log_gamma:lgamma lgamma algama:lgamma dlgama:lgamma";

const FUNCTIONS: &[(Yields, Form, &str)] = &[
    (
        Argument,
        Elemental,
        "max min mod modulo sign dim sqrt conjg iand ior ieor not ishft merge max0:max min0:min \
        amax1 amin1 dmax1 dmin1 amod dmod isign dsign idim ddim dsqrt csqrt zsqrt cdsqrt dconjg dint dnint and or xor \
        ibset ibclr ibits ishftc shiftl shiftr shifta lshift rshift dshiftl dshiftr merge_bits nearest spacing \
        rrspacing fraction scale set_exponent erfc_scaled bessel_j0 bessel_j1 bessel_y0 bessel_y1 besj0 besj1 besy0 \
        besy1 dbesj0 dbesj1 dbesy0 dbesy1 sind cosd tand asind acosd atand atan2d dsind dcosd dtand dasind dacosd \
        datand datan2d cotan dcotan cotand dcotand ccotan zcotan sinpi cospi tanpi asinpi acospi atanpi atan2pi aint anint",
    ),
    (
        Magnitude,
        Elemental,
        "abs iabs:abs dabs:abs cabs:abs zabs:abs cdabs:abs aimag dimag imag imagpart realpart",
    ),
    (Integer(Some(1)), Elemental, "int nint ceiling floor ichar iachar len_trim maskl maskr"),
    (Integer(Some(3)), Elemental, "index scan verify"),
    (Integer(None), Elemental, "ifix idint idnint max1 min1 exponent leadz trailz popcnt poppar lnblnk"),
    (Integer(Some(1)), Inquiry, "len"),
    (Integer(Some(2)), Inquiry, "size"),
    (Integer(Some(2)), Reduction, "count"),
    (Integer(None), Inquiry, "kind digits precision range radix minexponent maxexponent rank storage_size"),
    (
        Integer(None),
        Scalar,
        "selected_int_kind selected_real_kind selected_char_kind selected_logical_kind \
        command_argument_count iargc irand getpid getuid getgid ierrno num_images",
    ),
    (Argument, Inquiry, "epsilon huge tiny bit_size"),
    (Argument, Reduction, "sum product maxval minval norm2 iall iany iparity all any parity"),
    (Argument, Transformation, "transpose reshape spread pack unpack cshift eoshift"),
    (Converted, Elemental, "real"),
    (DefaultReal, Elemental, "float sngl amax0 amin0"),
    (Double, Elemental, "dble dfloat dreal dprod"),
    (Complex, Elemental, "cmplx"),
    (DoubleComplex, Elemental, "dcmplx"),
    (
        Logical,
        Elemental,
        "btest lge lgt lle llt bge bgt ble blt isnan is_iostat_end is_iostat_eor out_of_range",
    ),
    (Logical, Inquiry, "present allocated associated is_contiguous same_type_as extends_type_of"),
    (Character, Elemental, "char achar adjustl adjustr"),
    (Character, Scalar, "trim repeat new_line"),
    (Size, Inquiry, "sizeof"),
    (Size, Scalar, "loc malloc"),
    (Mold, Transformation, "transfer"),
    (
        Unknown,
        Transformation,
        "matmul dot_product lbound ubound shape maxloc minloc findloc null logical complex \
        bessel_jn bessel_yn besjn besyn dbesjn dbesyn int2 int8 long short rand ran second secnds etime dtime time time8 \
        mclock mclock8 ctime fdate access chdir chmod fget fgetc fput fputc fnum fstat ftell getcwd hostnm isatty kill \
        link lstat rename signal stat symlnk system ttynam umask unlink this_image image_index lcobound ucobound \
        image_status failed_images stopped_images team_number get_team",
    ),
];

const MODULE_FUNCTIONS: &[(Yields, Form, &str)] = &[
    (Pointer, Scalar, "c_loc"),
    (FunctionPointer, Scalar, "c_funloc"),
    (Size, Inquiry, "c_sizeof"),
    (Logical, Scalar, "c_associated"),
    (Character, Scalar, "compiler_version compiler_options f_c_string"),
];

/// Each is a name, or `name:symbol` where gfortran surely calls its runtime.
const SUBROUTINES: &str = "cpu_time:_gfortran_cpu_time_8 date_and_time:_gfortran_date_and_time \
    system_clock:_gfortran_system_clock_4 random_number:_gfortran_random_r8 random_seed:_gfortran_random_seed_i4 \
    get_command_argument:_gfortran_get_command_argument_i4 get_command:_gfortran_get_command_i4 \
    get_environment_variable:_gfortran_get_environment_variable_i4 getarg:_gfortran_getarg_i4 getenv:_gfortran_getenv \
    execute_command_line:_gfortran_execute_command_line_i4 flush:_gfortran_flush_i4 exit:_gfortran_exit_i4 \
    abort:_gfortran_abort system:_gfortran_system_sub sleep:_gfortran_sleep_i4_sub random_init move_alloc mvbits \
    alarm backtrace chdir chmod ctime dtime etime fdate fget fgetc fput fputc free fseek fstat ftell gerror getcwd \
    getlog gmtime hostnm idate itime kill link lstat ltime perror rename second signal srand stat symlnk ttynam umask \
    unlink co_broadcast co_max co_min co_reduce co_sum event_query atomic_add atomic_and atomic_cas atomic_define \
    atomic_fetch_add atomic_fetch_and atomic_fetch_or atomic_fetch_xor atomic_or atomic_ref atomic_xor";

/// What other compilers have built in or in their portability libraries, and gfortran takes for externals.
const VENDOR_EXTENSIONS: &str = "date time eof errsns nargs numarg qsort drand drandm random seed timef dclock rtc \
    secondr dsecnds getfd setenv putenv jdate iint jint kint inint jnint knint floati floatj floatk dfloti dflotj \
    qext qfloat qreal qcmplx qimag qconjg qabs qsqrt qexp qlog qsin qcos iiand jiand iior jior iieor jieor inot jnot \
    iishft jishft ilen ibchng isha ishc ishl shift compl ranf imod jmod iiabs jiabs izext jzext zext tracebackqq \
    exit_ flush_ mm_prefetch pxfgetarg ipxfargc mxcsr isnand isnanf isinff isinfd";

fn table(groups: &[(Yields, Form, &'static str)]) -> impl Iterator<Item = (&'static str, Intrinsic)> {
    groups.iter().flat_map(|&(yields, form, names)| {
        pairs(names).map(move |(specific, generic)| {
            let name = generic.unwrap_or(specific);
            let needs = match name {
                "trim" => Needs::Runtime("_gfortran_string_trim"),
                "len_trim" => Needs::Runtime("_gfortran_string_len_trim"),
                "index" => Needs::Runtime("_gfortran_string_index"),
                "adjustl" => Needs::Runtime("_gfortran_adjustl"),
                "iargc" | "command_argument_count" => Needs::Runtime("_gfortran_iargc"),
                _ if names == MATH => Needs::Math,
                _ => Needs::Nothing,
            };
            (specific, Intrinsic { name, yields, form, needs })
        })
    })
}

fn pairs(names: &'static str) -> impl Iterator<Item = (&'static str, Option<&'static str>)> {
    names
        .split_ascii_whitespace()
        .map(|word| word.split_once(':').map_or((word, None), |(name, more)| (name, Some(more))))
}

pub fn function(name: &str) -> Option<&'static Intrinsic> {
    static TABLE: LazyLock<FxHashMap<&str, Intrinsic>> =
        LazyLock::new(|| table(FUNCTIONS).chain(table(&[(Argument, Elemental, MATH)])).collect());
    TABLE.get(name)
}

/// A function of `iso_c_binding` or `iso_fortran_env`.
pub fn of_module(name: &str) -> Option<&'static Intrinsic> {
    static TABLE: LazyLock<FxHashMap<&str, Intrinsic>> = LazyLock::new(|| table(MODULE_FUNCTIONS).collect());
    TABLE.get(name)
}

pub fn subroutine(name: &str) -> Option<Needs> {
    static TABLE: LazyLock<FxHashMap<&str, Option<&str>>> = LazyLock::new(|| pairs(SUBROUTINES).collect());
    TABLE.get(name).map(|symbol| symbol.map_or(Needs::Nothing, Needs::Runtime))
}

pub fn is_vendor_extension(name: &str) -> bool {
    pairs(VENDOR_EXTENSIONS).any(|(extension, _)| extension == name)
}
