//! nvcc's options and how it splits them. Each has a short name after `-` and a long one after `--`.

use super::super::Argument;
use super::super::arguments::Arguments;

/// `short` or `short:long`. A lone name is both.
const SWITCHES: &str = "cuda cubin fatbin ptx optix-ir ltoir E:preprocess M:generate-dependencies \
    MM:generate-nonsystem-dependencies MD:generate-dependencies-with-compile MMD:generate-nonsystem-dependencies-with-compile \
    MP:generate-dependency-targets c:compile dc:device-c dw:device-w dlink:device-link link lib run objtemp:objdir-as-tempdir \
    allow-unsupported-compiler use-local-env force-cl-env-setup pg:profile g:debug G:device-debug lineinfo:generate-line-info \
    dlto:dlink-time-opt lto gen-opt-lto noeh:no-exceptions shared nohdinitlist:no-host-device-initializer-list \
    nohdmoveforward:no-host-device-move-forward expt-relaxed-constexpr extended-lambda expt-extended-lambda m64 \
    forward-unknown-to-host-compiler forward-unknown-to-host-linker forward-unknown-opts noprof:dont-use-profile dryrun \
    v:verbose fdevice-syntax-only keep save-temps clean:clean-targets nodlink:no-device-link use_fast_math \
    extra-device-vectorization w:disable-warnings keep-device-functions src-in-ptx:source-in-ptx restrict Wreorder \
    Wdefault-stream-launch Wmissing-launch-bounds Wext-lambda-captures-this Wno-deprecated-declarations \
    Wno-deprecated-gpu-targets res-usage:resource-usage ewp:extensible-whole-program no-compress no-align-double \
    astoolspatch:compile-as-tools-patch code-ls:list-gpu-code arch-ls:list-gpu-arch err-no:display-error-number \
    no-err-no:no-display-error-number aug-hls:augment-host-linker-script r:host-relocatable-link r:relocatable-link \
    reloc-ptx:relocatable-ptx jobserver h:help V:version";

const WITH_VALUES: &str = "MF:dependency-output MT:dependency-target-name o:output-file include:pre-include l:library \
    D:define-macro U:undefine-macro I:include-path isystem:system-include L:library-path odir:output-directory \
    ccbin:compiler-bindir arbin:archiver-binary cudart cudadevrt ldir:libdevice-directory target-dir:target-directory \
    opt-info:optimization-info O:optimize Ofc:Ofast-compile dopt ftemplate-backtrace-limit ftemplate-depth x std m:machine \
    Xcompiler:compiler-options Xlinker:linker-options Xarchive:archive-options Xptxas:ptxas-options Xnvlink:nvlink-options \
    Xcudafe:cudafe-options Xfatbin:fatbin-options Xcicc:cicc-options Xopencc:opencc-options static-global-template-stub \
    device-entity-has-hidden-visibility t:threads split-compile split-compile-extended fdevice-time-trace keep-dir time \
    run-args arch:gpu-architecture code:gpu-code gencode:generate-code rdc:relocatable-device-code e:entries maxrregcount \
    ftz prec-div prec-sqrt fmad default-stream Werror qpp-config diag-error diag-suppress diag-warn hls:host-linker-script \
    brief-diag:brief-diagnostics jtd:jump-table-density device-stack-protector compress-mode frandom-seed sanitize \
    fdevice-sanitize idp:input-drive-prefix ddp:dependency-drive-prefix dp:drive-prefix optf:options-file";

/// The options whose value may follow without `=`.
const JOINED: [&str; 7] = ["I", "D", "U", "L", "l", "O", "t"];

struct Spelling {
    short: &'static str,
    long: &'static str,
    takes_value: bool,
}

static SPELLINGS: std::sync::LazyLock<Vec<Spelling>> = std::sync::LazyLock::new(|| {
    let spellings = |list: &'static str, takes_value| {
        list.split_whitespace().map(move |entry| {
            let (short, long) = entry.split_once(':').unwrap_or((entry, entry));
            Spelling { short, long, takes_value }
        })
    };
    spellings(WITH_VALUES, true).chain(spellings(SWITCHES, false)).collect()
});

pub enum Parsed {
    File,
    /// By its short name.
    Switch(&'static str),
    /// The value is `None` at the end of the line.
    Value(&'static str, Option<Argument>),
    Unknown,
}

pub fn parse(argument: Argument, rest: &mut Arguments) -> Parsed {
    let Some(body) = argument.text.strip_prefix('-') else { return Parsed::File };
    let (name, joined) =
        body.split_once('=').map_or((body, None), |(name, value)| (name, Some(argument.part(value))));
    let is_it =
        |known: &&Spelling| name.strip_prefix('-').map_or(known.short == name, |long| known.long == long);
    match SPELLINGS.iter().find(is_it) {
        Some(known) if known.takes_value => Parsed::Value(known.short, joined.or_else(|| rest.next())),
        Some(known) => Parsed::Switch(known.short),
        None => {
            let split = JOINED.into_iter().find_map(|short| Some((short, body.strip_prefix(short)?)));
            split.map_or(Parsed::Unknown, |(short, value)| Parsed::Value(short, Some(argument.part(value))))
        }
    }
}

/// The option that an unknown one differs from only in its dashes and underscores.
pub fn respelt(text: &str) -> Option<String> {
    let (name, value) = text.split_at(text.find('=').unwrap_or(text.len()));
    let plain = |name: &str| name.trim_start_matches('-').replace('_', "-");
    let wanted = plain(name);
    SPELLINGS.iter().filter(|known| known.short.len() > 1 || known.long == wanted).find_map(|known| {
        let long = (plain(known.long) == wanted).then(|| format!("--{}{value}", known.long));
        long.or_else(|| (plain(known.short) == wanted).then(|| format!("-{}{value}", known.short)))
    })
}

/// An option that runs into its value, as gcc allows and nvcc does not, with the `=` that it lacks.
pub fn parted(text: &str) -> Option<String> {
    ["-isystem", "-include", "-Xcompiler", "-Xlinker", "-Xptxas", "-maxrregcount", "-x"].into_iter().find_map(
        |name| {
            let value = text.strip_prefix(name)?.trim_start_matches(',');
            (name != "-x" || matches!(value, "c" | "c++" | "cu")).then(|| format!("{name}={value}"))
        },
    )
}

/// Whether an option that nvcc does not know is one that host compilers take.
pub fn is_host_flag(text: &str) -> bool {
    const STARTS: [&str; 10] =
        ["-f", "-W", "-m", "-g", "-q", "-xH", "-static", "-pedantic", "-nostd", "-Minfo"];
    const FLAGS: [&str; 10] =
        ["-pthread", "-rdynamic", "-pipe", "-ansi", "-openmp", "-s", "-pie", "-no-pie", "--coverage", "-acc"];
    text != "-m32" && (STARTS.iter().any(|start| text.starts_with(start)) || FLAGS.contains(&text))
}

/// A list's items: commas part them, except within quotes or brackets or after a backslash.
pub fn items(list: &str) -> Vec<&str> {
    let (mut is_quoted, mut is_escaped, mut depth) = (false, false, 0_usize);
    let is_separator = |c: char| {
        match c {
            _ if std::mem::take(&mut is_escaped) => return false,
            '\\' => is_escaped = true,
            '"' => is_quoted = !is_quoted,
            '[' => depth += 1,
            ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == ',' && !is_quoted && depth == 0
    };
    list.split(is_separator).filter(|item| !item.is_empty()).collect()
}
