//! Predicted C, C++ and CUDA objects against `nm`, and the preprocessor against `gcc -E`.

use std::collections::BTreeSet;

use fastrand::Rng;
use forelink_model::{
    Binding, Certainty, Environment, FilePath, Files, Language, Mangling, Object, Reader, SourceConfig,
    Symbol,
};
use forelink_sources::cfamily::{HeaderCache, compile};
use forelink_sources::preprocess::{self, Setup};
use forelink_tests::{Scratch, samples, seed};
use forelink_toolchain::{Toolchain, ToolchainOptions};

const SOURCES: &str = include_str!("c_objects.txt");

fn toolchain() -> Toolchain {
    Toolchain::new(
        ToolchainOptions { no_probe: true, ..ToolchainOptions::default() },
        &Environment::default(),
    )
}

fn predict(scratch: &Scratch, source: &str, optimisation: u8) -> Object {
    let source = FilePath::from_path(&scratch.path().join(source));
    let language = Language::of(source).expect("a source's suffix");
    let config =
        SourceConfig { optimisation, openmp: language != Language::Cuda, ..SourceConfig::plain(language) };
    compile(source, &config, &toolchain(), &HeaderCache::default(), &Reader::new(&Files::default()))
}

/// The symbols of these kinds, both as they are and demangled.
fn listed(scratch: &Scratch, kinds: &str) -> BTreeSet<String> {
    let listing = scratch.must("nm out.o; nm -C out.o");
    let rows = listing.lines().filter_map(|line| line.get(17..)?.split_once(' '));
    rows.filter(|(kind, _)| kinds.contains(kind)).map(|(_, name)| name.replace("[abi:cxx11]", "")).collect()
}

fn is_listed(symbol: Symbol, listed: &BTreeSet<String>) -> bool {
    let is_overload =
        |name: &String| ["(", "<"].iter().any(|mark| name.contains(&format!("{}{mark}", symbol.name)));
    match symbol.mangling {
        Mangling::Cxx(None) => listed.iter().any(is_overload),
        _ => listed.contains(&symbol.to_string()),
    }
}

/// The sources give every symbol of their own the prefix `x_`, or put it in the namespace `x`.
fn is_own(name: &str) -> bool {
    name.starts_with("x_") || name.starts_with("x::")
}

fn agrees_with_nm(source: &str, compiler: &str, optimisation: u8) {
    let scratch = Scratch::with_files(SOURCES);
    scratch.must(&format!("{compiler} -w -O{optimisation} -c {source} -o out.o"));
    let object = predict(&scratch, source, optimisation);
    let (undefined, defined) = (listed(&scratch, "U"), listed(&scratch, "TDBR"));
    let context = format!("{source} at -O{optimisation}");
    assert!(object.blind_spots.is_empty(), "{context}: {:?}", object.blind_spots);
    for reference in object.references.iter().filter(|each| each.certainty == Certainty::Certain) {
        assert!(is_listed(reference.symbol, &undefined), "{context} does not refer to {}", reference.symbol);
    }
    let strong = || {
        object.definitions.iter().filter(|each| matches!(each.binding, Binding::Strong | Binding::Tentative))
    };
    for definition in strong() {
        assert!(is_listed(definition.symbol, &defined), "{context} does not define {}", definition.symbol);
    }
    for name in undefined.into_iter().filter(|name| is_own(name)) {
        let only = BTreeSet::from([name]);
        assert!(
            object.references.iter().any(|each| is_listed(each.symbol, &only)),
            "{context} also refers to {only:?}"
        );
    }
    for name in defined.into_iter().filter(|name| is_own(name)) {
        let only = BTreeSet::from([name]);
        assert!(strong().any(|each| is_listed(each.symbol, &only)), "{context} also defines {only:?}");
    }
}

#[test]
fn c_objects_agree_with_nm() {
    [0, 2].into_iter().for_each(|level| agrees_with_nm("plain.c", "gcc -fopenmp", level));
}

#[test]
fn cxx_objects_agree_with_nm() {
    [0, 2].into_iter().for_each(|level| agrees_with_nm("classes.cpp", "g++ -fopenmp", level));
}

#[test]
fn cuda_objects_agree_with_nm_and_with_their_ptx() {
    agrees_with_nm("kernels.cu", "nvcc --extended-lambda -arch=compute_80 -code=compute_80", 2);
    let scratch = Scratch::with_files(SOURCES);
    let ptx = scratch.must("nvcc -w --extended-lambda -arch=sm_80 -ptx kernels.cu && grep '^.extern .func' kernels.ptx | c++filt");
    let real: BTreeSet<_> =
        ptx.lines().filter_map(|line| Some(line.get(line.find(" x")? + 1..)?.to_owned())).collect();
    let needs = predict(&scratch, "kernels.cu", 2).device.needs;
    let certain = needs.iter().filter(|need| need.live == Some(Certainty::Certain));
    assert_eq!(certain.map(|need| need.symbol.to_string()).collect::<BTreeSet<_>>(), real);
}

fn pick<'a>(rng: &mut Rng, words: &'a str) -> &'a str {
    rng.choice(words.split(' ').collect::<Vec<_>>()).unwrap_or_default()
}

/// Words, calls and parentheses, in which `names` may stand.
fn phrase(rng: &mut Rng, names: &str, depth: usize) -> String {
    let part = |rng: &mut Rng| match rng.usize(..if depth == 0 { 3 } else { 7 }) {
        0 => pick(rng, "A B C F G V").to_owned(),
        1 => pick(rng, names).to_owned(),
        2 => pick(rng, "1 + w 'c' \"s\\n\"").to_owned(),
        3 => format!("F({})", phrase(rng, names, depth - 1)),
        4 => format!("G({},{})", phrase(rng, names, depth - 1), phrase(rng, names, depth - 1)),
        5 => format!("V(w, {})", phrase(rng, names, depth - 1)),
        _ => format!("({})", phrase(rng, names, depth - 1)),
    };
    (0..rng.usize(..4)).map(|_| part(rng)).collect::<Vec<_>>().join(" ")
}

fn condition(rng: &mut Rng, depth: usize) -> String {
    let inner = |rng: &mut Rng| condition(rng, depth - 1);
    match rng.usize(..if depth == 0 { 1 } else { 5 }) {
        0 => pick(rng, "0 1 2 7u 0x10 -1 'a' w defined(A) defined(w)").to_owned(),
        1 => format!("{} {}", pick(rng, "! ~ -"), inner(rng)),
        2 => format!("({} ? {} : {})", inner(rng), inner(rng), inner(rng)),
        _ => format!("{} {} {}", inner(rng), pick(rng, "+ - * < >= == != & | ^ && ||"), inner(rng)),
    }
}

fn program(rng: &mut Rng) -> String {
    let heads = [
        ("A", "w", "w"),
        ("B", "w", "w"),
        ("C", "w", "w##1"),
        ("F(p)", "p", "#p p##w w##p p"),
        ("G(p, q)", "p q", "#q p##q q"),
        ("V(p, ...)", "p __VA_ARGS__", "#__VA_ARGS__ (p,##__VA_ARGS__) __VA_OPT__(p) p"),
    ];
    let mut text = String::new();
    for (head, names, endings) in heads {
        text += &format!("#define {head} {} {}\n", phrase(rng, names, 1), pick(rng, endings));
    }
    for _ in 0..4 {
        text += &format!(
            "#if {}\n{} ;\n#else\n{} ;\n#endif\n",
            condition(rng, 3),
            phrase(rng, "w", 2),
            phrase(rng, "w", 2)
        );
    }
    text
}

#[test]
fn the_preprocessor_agrees_with_gcc() {
    let (scratch, toolchain, mut rng) = (Scratch::default(), toolchain(), Rng::with_seed(seed()));
    let (config, source) = (SourceConfig::plain(Language::C), FilePath::new("/a.c"));
    let without_spaces = |text: &str| text.split_whitespace().collect::<String>();
    let (count, mut compared) = (samples(200), 0);
    for _ in 0..count {
        let text = program(&mut rng);
        scratch.write("a.c", &text);
        let real = scratch.shell("gcc -E -P -nostdinc a.c");
        // Some programs paste two tokens that make no token, or give a macro too few arguments.
        if real.succeeded() {
            let (files, cache) = (Files::default().with([("/a.c", text.as_str())]), HeaderCache::default());
            let setup = Setup::new(source, &config, &toolchain, &cache, None);
            let expanded =
                preprocess::tokens(&setup, None, &Reader::new(&files)).expect("no limit is near").source;
            assert_eq!(without_spaces(&expanded.to_string()), without_spaces(&real.stdout), "{text}");
            compared += 1;
        }
    }
    assert!(compared * 3 >= count, "gcc accepted only {compared} of {count}");
}
