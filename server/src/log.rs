//! `--log FILE`: the causes of a failed build or job.

use std::io::BufReader;
use std::path::Path;
use std::process::ExitCode;

use forelink_engine::log::causes;
use forelink_model::FilePath;

use crate::cli::Arguments;
use crate::failure::Failure;
use crate::report::Report;
use crate::run::Run;

pub fn explain(
    arguments: &Arguments,
    log: &Path,
    folder: FilePath,
    out: &mut Vec<u8>,
) -> Result<ExitCode, Failure> {
    let read = match log == Path::new("-") {
        true => causes(std::io::stdin().lock()),
        false => std::fs::File::open(log).and_then(|file| causes(BufReader::with_capacity(1 << 16, file))),
    };
    let causes = read.map_err(|error| Failure::new(format!("cannot read {}: {error}", log.display())))?;

    let run = Run::analyse(arguments, folder)?;
    let findings: Vec<_> = run.analyses.iter().flat_map(|it| &it.diagnostics).map(|it| &it.finding).collect();
    let mut report = Report::new(&run.analyses, Vec::new(), folder, &run.control);
    report.narrow_to_log(&causes, &findings);
    report.print(arguments.format, out)?;

    run.finish();
    Ok(ExitCode::from(u8::from(!causes.is_empty())))
}
