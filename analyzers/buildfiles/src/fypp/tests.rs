use forelink_model::{FilePath, ReadError, Span};
use proptest::prelude::*;

use super::{Invocation, Outcome};
use crate::testing::Evaluated;

fn rendered(template: &str) -> Outcome<String> {
    let run = Invocation::parse(&[], FilePath::new("/p")).unwrap();
    run.run(template, None, &|_| Err(ReadError::Absent)).map(|text| text.as_str().to_owned())
}

#[test]
fn directives_give_what_fypp_does() {
    for (template, expected) in [
        (
            "#! note\n#:set K = ['sp', &\n & 'dp']\n#:for i, k in enumerate(K, 1)\nf_${k}$ = ${i * 4}$\n#:endfor\n",
            "f_sp = 4\nf_dp = 8\n",
        ),
        (
            "#:def rank(n, mark=':')\n#{if n > 0}#(${','.join([mark] * n)}$)#{endif}#\n#:enddef\nx${rank(2)}$ y${rank(0)}$\n",
            "x(:,:) y\n",
        ),
        (
            "#:def check(test, why='')\nif (${test}$) stop ${why}$\n#:enddef\n@:check(f(a, b) == 1, why={'a, b'})\n",
            "if (f(a, b) == 1) stop 'a, b'\n",
        ),
        (
            "#:def twice(n, code)\n$:(code + ';') * n\n#:enddef\n#:block twice(2)\ncall a\n#:endblock\n",
            "call a;call a;\n",
        ),
        (
            "#:if defined('MPI')\na\n#:elif getvar('N', 3) in (1, 3)\nb\n#:else\nc\n#:endif\n$\\{x}\\$\n",
            "b\n${x}$\n",
        ),
        (
            "#:def keep(x)\n#:global kept\n#:set kept = x\n#:set x = 0\n#:enddef\n#:mute\n$:keep(5)\n#:endmute\n${kept}$",
            "5",
        ),
    ] {
        assert_eq!(rendered(template).as_deref(), Ok(expected));
    }
}

#[test]
fn expressions_give_what_python_does() {
    for (expression, expected) in [
        ("[(a, b) for a in range(3) for b in 'xy'[::-1] if a % 2]", "[(1, 'y'), (1, 'x')]"),
        ("-7 // 2, -7 % 3, 2 ** 3 ** 2, 1 / 2, 1 < 2 <= 1", "(-4, 2, 512, 0.5, False)"),
        ("'{0}_{k}{0:03d}'.format(7, k='r') + f'{1 + 1}{{' + '%s-%2d' % ('a', 1)", "7_r0072{a- 1"),
        ("sorted(dict(b=1, a=2).items(), key=lambda it: -it[1])[0][0].upper()", "A"),
        ("list(zip(*[[1, 2], [3, 4]]))[-1] if not None else 0", "(2, 4)"),
    ] {
        assert_eq!(rendered(&format!("$:{expression}")).unwrap().trim_end(), expected);
    }
}

#[test]
fn only_evaluated_lines_are_folded() {
    let long = "x".repeat(200);
    let text = rendered(&format!("{long}\n${{'y' * 300}}$\n")).unwrap();
    assert_eq!(text.replace("&\n&", ""), format!("{long}\n{}\n", "y".repeat(300)));
    assert!(text.lines().skip(1).all(|line| line.len() <= 132));
}

#[test]
fn endless_work_is_refused() {
    let worker = std::thread::Builder::new().stack_size(64 << 20).spawn(|| {
        for template in [
            "#:def f()\n$:f()\n#:enddef\n$:f()",
            "$:'a' * 10**12",
            "$:range(10**9)",
            "#:set a = []\n$:a.append(a)\n$:a",
        ] {
            assert!(rendered(template).is_err(), "{template}");
        }
    });
    worker.unwrap().join().unwrap();
}

#[test]
fn a_build_compiles_what_fypp_writes() {
    let source_under = |flags: &str| {
        let project = Evaluated::new(&format!(
            "--- Makefile\na.o: a.fypp\n\tpython3 tools/fypp {flags} -Iinc $< > a.f90\n\tgfortran -c a.f90\n\
             --- a.fypp\n#:include 'kinds.inc'\nreal(${{KIND}}$) x\n--- inc/kinds.inc\n#:set KIND = 4 * WIDTH\n"
        ));
        project.build.plan.generated[&Evaluated::path("a.f90")]
            .content
            .clone()
            .map(|text| text.as_str().to_owned())
    };
    assert_eq!(source_under("-DWIDTH=2 -DUNUSED=$(shell ./ask)").unwrap(), "real(8) x\n");
    let Err(ReadError::Ungenerated(gap)) = source_under("-DWIDTH=$(shell ./ask)") else { panic!() };
    assert!(gap.message.contains("WIDTH is only assumed"), "{gap}");
}

#[test]
fn what_fypp_writes_leads_back_to_the_template() {
    for command in ["fypp a.fypp a.f90", "fypp < a.fypp > a.f90"] {
        let project = Evaluated::new(&format!(
            "--- Makefile\na.o:\n\t{command}\n\tgfortran -c a.f90\n--- a.fypp\n#:for k in 'sd'\ncall ${{k}}$gemm(alpha)\n#:endfor\n"
        ));
        let file = Evaluated::path("a.f90");
        let generated = &project.build.plan.generated[&file];
        let text = generated.content.as_ref().unwrap().as_str();
        let origin_of = |word: &str| {
            let start = text.rfind(word).unwrap();
            project.text(generated.origin_of(Span::new(file, start..start + word.len())))
        };
        assert_eq!(["alpha", "dgemm"].map(origin_of), ["alpha", "${k}$"]);
    }
}

proptest! {
    #[test]
    fn no_expression_panics(text in r#"(a|é|1|0|-|\*|%|/|\(|\)|\[|\]|\{|\}|:|,|'|f'|'é\{\}'| if | for a in |\.format|range|\.){1,12}"#) {
        let _ = rendered(&format!("#:set a = [1]\n$:{text}\n@:len({text})"));
    }
}
