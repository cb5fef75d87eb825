use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const WORDS: &str = "a b T f ( ) { } [ ] ; , :: < > <<< >>> = * & . -> ~ ? : ... 0 1.5 'c' \"C\" \" ' /* */ \\ é # ## \n \n int void const \
    static extern struct enum class typedef template typename namespace using operator new virtual friend return if for switch case \
    sizeof __global__ __device__ __attribute__ asm defined _Pragma __VA_ARGS__ __VA_OPT__ R\"( \n#define \n#if \n#else \n#endif \n#include \
    \"h.h\" \n#pragma omp parallel";

const SAMPLE: &str = "#define M(x, ...) x##1 #x __VA_ARGS__\n#include \"h.h\"\n namespace n { template < class T , int N > struct A : B < T > { \
    A ( ) : x ( 1 ) { } virtual ~ A ( ) ; T x [ N ] ; operator int ( ) const ; } ; } using namespace n ; typedef A < int , 2 > U ; \
    enum E { X = 1 } ; __global__ void k ( U * u ) { auto l = [ = ] __device__ ( int i ) { return u -> x [ i ] ; } ; \
    for ( U v ; X ; ) switch ( l ( 1 ) ) { case 1 : delete new U ; } k <<< 1 , 1 >>> ( u ) ; }";

/// The sample, with some of its words dropped and others put in.
fn mutants() -> impl Strategy<Value = String> {
    let word = prop::sample::select(WORDS.split(' ').collect::<Vec<_>>());
    prop::collection::vec((any::<prop::sample::Index>(), prop::option::of(word)), 0..12).prop_map(|edits| {
        let mut words: Vec<_> = SAMPLE.split(' ').collect();
        for (place, word) in edits {
            let place = place.index(words.len());
            match word {
                Some(word) => words.insert(place, word),
                None => drop(words.remove(place)),
            }
        }
        words.join(" ")
    })
}

fn soups() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(WORDS.split(' ').collect::<Vec<_>>()), 0..60)
        .prop_map(|words| words.join(" "))
}

proptest! {
    #![proptest_config(Config { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_gives_an_object_with_places_in_it(source in prop_oneof![mutants(), soups()], header in soups()) {
        for name in ["a.c", "a.cu"] {
            let made = on_large_stack(|| compile_files(&[(name, &source), ("h.h", &header)], |config| config.openmp = true));
            for span in made.definitions.iter().map(|each| each.span).chain(made.references.iter().map(|each| each.span)) {
                let text = if span.file == made.source { &source } else { &header };
                prop_assert!(text.get(span.range()).is_some());
            }
        }
    }
}

/// Runs with the stack that the engine's threads have.
fn on_large_stack(compile: impl FnOnce() -> Object + Send) -> Object {
    let thread = std::thread::Builder::new().stack_size(64 << 20);
    std::thread::scope(|scope| thread.spawn_scoped(scope, compile).unwrap().join().unwrap())
}

fn hidden_by(name: &str, text: String) -> Vec<Hidden> {
    on_large_stack(|| object(name, &text)).blind_spots.into_iter().map(|spot| spot.hides).collect()
}

#[test]
fn endless_and_deep_input_is_a_gap() {
    assert_eq!(hidden_by("a.c", "#include \"a.c\"".into()), [Hidden::Anything]);
    assert_eq!(
        hidden_by("a.c", format!("#define F(x) x\n{}{}", "F(".repeat(500), ")".repeat(500))),
        [Hidden::Anything]
    );
    let deep = format!("int x = {}1{};", "(".repeat(5000), ")".repeat(5000));
    assert_eq!(hidden_by("a.c", deep), [Hidden::Names(["int".into(), "x".into()].into())]);
}

#[test]
fn circular_declarations_end() {
    let text = "typedef B A; typedef A B; struct S : S { S s; }; const int n = n + 1; namespace a = a;
        template <class T> void f(T t) { f(&t); } A g(B b) { S s; f(n); return a::x; }";
    assert_eq!(hidden_by("a.cpp", text.into()), []);
}
