//! Writes forelink's built-in catalog from the real packages: `nm` and `cuobjdump` list what the libraries
//! export, and clang what the headers declare. `tests/install-toolchain --catalog` installs all that it needs.

mod declarations;
mod dump;
mod packages;
mod prototypes;
mod symbols;
mod types;

use std::error::Error;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../analyzers/toolchain/catalog");
    let packages = packages::Packages::read()?;
    let exports = symbols::read(&packages)?;
    let mut declarations = declarations::Declarations::default();
    let mut prototypes = prototypes::Prototypes::default();
    for header in packages.headers() {
        eprintln!("reading {}", header.name);
        let unit = dump::read(&header)?;
        prototypes.add(&unit, &exports);
        if header.is_listed {
            declarations.add(&header.name, &unit, &exports)?;
        }
    }
    let (types, signatures) = prototypes.finish();
    let symbols = exports.iter().map(|(symbol, lists)| {
        let signature = signatures.get(symbol).map(|signature| format!("\t{signature}")).unwrap_or_default();
        format!("{symbol}\t{}{signature}", lists.join(","))
    });
    let [names, headers, sets] = declarations.finish();
    let tables = [
        ("symbols", symbols.collect()),
        ("types", types),
        ("declarations", names),
        ("headers", headers),
        ("header-sets", sets),
    ];
    for (name, lines) in tables {
        std::fs::write(folder.join(name).with_extension("tsv"), lines.join("\n") + "\n")?;
    }
    Ok(())
}

/// What a program prints, given `input`.
fn run(program: &str, arguments: &[&str], input: &str) -> Result<String> {
    let mut command = Command::new(program);
    command
        .args(arguments)
        .env("LC_ALL", "C")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().map_err(|error| format!("cannot start {program}: {error}"))?;
    let mut stdin = child.stdin.take().ok_or("no pipe to the program")?;
    // The program may print before it has read everything.
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output()
    })?;
    if !output.status.success() {
        return Err(format!(
            "{program} {} failed:\n{}",
            arguments.join(" "),
            String::from_utf8_lossy(&output.stderr)
        )
        .into());
    }
    Ok(String::from_utf8(output.stdout)?)
}
