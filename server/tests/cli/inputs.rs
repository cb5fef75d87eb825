//! Files as people really have them, and files that no one should.

use std::os::unix::fs::symlink;

use forelink_tests::Scratch;

use crate::{MISSING_LIBM, check, json};

const MIXED: &str = "\
--- Makefile
# a comment
app: main.o \\
     twice.o
\tgfortran -o $@ $^
%.o: %.f
\tgfortran -c $<
--- main.f
C     a comment
      REAL X
      CALL TWICE(
     &  X)
      END
--- twice.c
// a comment
#define NAME(x) \\
    x##_
void NAME(twice)(double *x) { *x *= 2; }
";

type Form = fn(&str) -> Vec<u8>;

const FORMS: [(&str, Form); 5] = [
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("a byte order mark", |text| format!("\u{feff}{text}").into()),
    ("Latin-1", |text| text.replace("comment", "commént").chars().map(|it| it as u8).collect()),
    ("no final newline", |text| text.trim_end().into()),
    ("a form feed", |text| format!("{text}\x0c\n").into()),
];

#[test]
fn a_folder_that_cannot_be_searched_is_a_gap() {
    use std::os::unix::ffi::OsStrExt;

    let scratch = Scratch::with_files(MIXED);
    std::fs::create_dir(scratch.path().join(std::ffi::OsStr::from_bytes(b"caf\xe9"))).unwrap();
    std::fs::create_dir(scratch.path().join("empty")).unwrap();
    let report = json(&check(&scratch, &["--format", "json"]));
    let [gap] = report["gaps"].as_array().unwrap().as_slice() else { panic!("{report}") };
    assert!(gap["message"].as_str().unwrap().contains("not UTF-8"));
}

#[test]
fn a_named_file_is_checked_whatever_it_is_called() {
    let scratch = Scratch::with_files(&MISSING_LIBM.replace("Makefile", "how-to-build"));
    let report = json(&check(&scratch, &["--format", "json", "how-to-build"]));
    assert_eq!(report["diagnostics"][0]["rule"], "link/missing-library");
}

#[test]
fn ordinary_files_give_the_same_result_as_clean_ones() {
    let result = |scratch: &Scratch| json(&check(scratch, &["--format", "json"]));
    let clean = result(&Scratch::with_files(MIXED));
    assert_eq!(clean["diagnostics"][0]["severity"], "error");
    for (name, form) in FORMS {
        let scratch = Scratch::with_files(MIXED);
        for file in ["Makefile", "main.f", "twice.c"] {
            scratch.write(file, form(&scratch.read(file)));
        }
        let result = result(&scratch);
        for field in ["message", "range"] {
            assert_eq!(result["diagnostics"][0][field], clean["diagnostics"][0][field], "{name}");
        }
        assert_eq!((&result["summary"], &result["gaps"]), (&clean["summary"], &clean["gaps"]), "{name}");
    }
}

#[test]
fn a_fix_keeps_the_form_of_the_file() {
    let commented = MISSING_LIBM.replace("LDLIBS =", "# a comment\nLDLIBS =");
    let clean = Scratch::with_files(&commented);
    assert!(check(&clean, &["--fix"]).succeeded());
    for (name, form) in FORMS {
        let scratch = Scratch::with_files(&commented);
        scratch.write("Makefile", form(&scratch.read("Makefile")));
        assert!(check(&scratch, &["--fix"]).succeeded(), "{name}");
        assert_eq!(
            std::fs::read(scratch.path().join("Makefile")).unwrap(),
            form(&clean.read("Makefile")),
            "{name}"
        );
    }
}

#[test]
fn what_cannot_be_read_is_a_gap_and_the_rest_is_still_checked() {
    let scratch = Scratch::with_files(MISSING_LIBM);
    let sources = ["pipe.c", "device.f90", "binary.cu", "loop.c", "huge.c"];
    scratch.write("odd/build.sh", format!("#!/bin/sh\nnvcc -c binary.cu\ngcc -c {}\n", sources.join(" ")));
    scratch.write("odd/binary.cu", b"\x7fELF\0\0\0");
    scratch.must("mkfifo odd/pipe.c odd/Makefile && truncate -s 1G odd/huge.c");
    for (link, target) in [("device.f90", "/dev/null"), ("loop.c", "loop.c"), ("up", "..")] {
        symlink(target, scratch.path().join("odd").join(link)).unwrap();
    }
    let report = json(&check(&scratch, &["--format", "json"]));
    assert!(report["diagnostics"].as_array().unwrap().iter().any(|it| it["file"] == "main.c"), "{report:#}");
    let said = format!("{}{}", report["gaps"], report["diagnostics"]);
    for source in sources {
        assert!(said.contains(source), "nothing on {source} in {report:#}");
    }
}

#[test]
fn no_control_character_in_a_name_reaches_a_report() {
    let scratch = Scratch::with_files(&MISSING_LIBM.replace("app", "a\x1bpp").replace("main.", "ma\x07in."));
    for format in ["human", "concise", "json", "sarif", "github", "gitlab"] {
        let report = check(&scratch, &["--format", format]).stdout;
        assert!(report.contains("sqrt") && !report.contains(['\x1b', '\x07']), "{format}: {report:?}");
    }
}
