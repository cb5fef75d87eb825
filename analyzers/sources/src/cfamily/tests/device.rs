use super::*;

/// The live needs, each after its kind unless that is a call.
fn needs_of(object: &Object) -> String {
    sorted(object.device.needs.iter().filter_map(|need| {
        let name = shown(need.symbol, need.live?);
        Some(if need.kind == DeviceNeedKind::Call { name } else { format!("{name} {:?}", need.kind) })
    }))
}

fn needs(text: &str) -> String {
    needs_of(&object("a.cu", text))
}

#[test]
fn liveness_starts_at_kernels_and_widens_under_debugging() {
    let text = "__device__ int a(), b(), c(), d(), e(), f();
        __device__ int unreached() { return a(); } static __device__ int unused() { return b(); }
        template <class T> __global__ void never(T *p) { *p = c(); }
        static __global__ void k(int *p) { if (false) d(); if constexpr (false) e(); *p = f(); auto l = [] { return b(); }; }";
    assert_eq!(needs(text), "f()");
    let debugged = compile_files(&[("a.cu", text)], |config| config.cuda.keeps_dead_code = true);
    assert_eq!(needs_of(&debugged), "a() | d() | f()");
}

#[test]
fn a_need_has_its_path_and_its_definitions() {
    let made = object(
        "a.cu",
        "__device__ int far(); __device__ int near() { return far(); }
        __device__ int other() { return near(); } __global__ void k(int *p) { *p = near(); }",
    );
    let path: Vec<_> = made.device.needs[0].path.iter().map(|(name, _)| name.as_str()).collect();
    assert_eq!(path, ["k", "near"]);
    assert_eq!(made.device.definitions.iter().map(|each| each.needs.len()).collect::<Vec<_>>(), [1, 1, 1]);
}

#[test]
fn each_side_sees_its_own_code() {
    let made = object("a.cu", "__device__ int gpu(); int cpu(); __host__ __device__ int both() {
        #ifdef __CUDA_ARCH__\nreturn gpu();\n#else\nreturn cpu();\n#endif\n} __global__ void k(int *p) { *p = both(); }");
    assert_eq!((needs_of(&made), references(&made)), ("gpu()".into(), "cpu()".into()));
}

#[test]
fn members_are_called_without_being_named() {
    let text = "struct V { __device__ V(int); __device__ ~V(); __device__ V operator+(const V &) const;
        __device__ float operator[](int); __device__ int never(); }; __device__ V operator*(float, const V &);
        __global__ void k(V *p) { V v(1); v + p[0]; v[2]; 2.0f * v; }";
    assert_eq!(
        needs(text),
        "V::V(int) | V::operator+(V const&) const | V::operator[](int) | V::~V() | operator*(float, V const&)"
    );
}

#[test]
fn a_table_counts_where_its_object_is_made_and_escapes() {
    let classes = "struct B { __device__ virtual int f() { return 0; } __device__ virtual int g(); };
        struct D : B { __device__ int f() override; };";
    assert_eq!(
        needs(&format!("{classes} __global__ void k(B **p) {{ *p = new D; }}")),
        "B::g() Address | D::f() Address"
    );
    assert_eq!(
        needs(&format!("{classes} __global__ void k(B *p) {{ p->g(); }} B *h() {{ return new D; }}")),
        ""
    );
    let local = needs(&format!("{classes} __global__ void k(int *p) {{ D d; B *b = &d; *p = b->f(); }}"));
    assert_eq!(local, "?B::g() Address | D::f() | ?D::f() Address");
}

#[test]
fn templates_are_followed_with_their_arguments() {
    let text = "struct F { __device__ int operator()(int) const; }; struct G { __device__ int operator()(int) const; };
        __device__ int on(), off();
        template <bool B, class Fn> __global__ void k(Fn f, int *p) { *p = f(1); if (B) on(); else off(); }
        static void dead(int *p) { k<true><<<dim3{1, 2}, 1>>>(F(), p); }";
    assert_eq!(needs(text), "F::operator()(int) const | on()");
}

#[test]
fn a_specialisation_replaces_its_template() {
    let text = "__device__ int *error(), *ints(), *reals(); template <class T> struct Shared { __device__ int *get() { return error(); } };
        template <> struct Shared<int> { __device__ int *get() { return ints(); } };
        template <> struct Shared<float> { __device__ int *get() { return reals(); } };
        template <class T> __global__ void k() { Shared<T> s; s.get(); } void run() { k<int><<<1, 1>>>(); }";
    assert_eq!(needs(text), "ints()");
}

#[test]
fn a_device_lambda_belongs_to_the_device() {
    let made = object(
        "a.cu",
        "__host__ __device__ int far(int); template <class F> __global__ void k(F f) { f(1); }
        void run() { k<<<1, 1>>>([=] __device__ (int i) { return far(i); }); }",
    );
    assert_eq!((needs_of(&made), references(&made)), ("far(int)".into(), String::new()));
}

#[test]
fn thrust_calls_functors_where_their_data_is() {
    let needs_with = |space: &str, vector: &str| {
        needs(&format!(
            "#include <thrust/for_each.h>\n__device__ int far();
        struct F {{ {space} void operator()(int) {{ far(); }} }};
        void run(thrust::{vector}<int> &v) {{ thrust::for_each(v.begin(), v.end(), F()); }}"
        ))
    };
    assert_eq!(needs_with("__device__", "device_vector"), "far()");
    assert_eq!(needs_with("__host__ __device__", "device_vector"), "far()");
    assert_eq!(needs_with("__host__ __device__", "host_vector"), "?far()");
}

#[test]
fn variables_and_launches() {
    let text = "extern __constant__ float c; extern __device__ int open[]; extern __shared__ int s[];
        extern __device__ int twice; __device__ int twice; inline __device__ int loose; __device__ int f(); __device__ int (*table)() = f;
        __global__ void k() { s[0] = c + open[0]; } static __device__ void dead() { k<<<1, 1>>>(); }";
    assert_eq!(
        needs(text),
        "c Variable | f() Address | k() Launch | loose InlineVariable | open UnsizedArray | twice RedeclaredVariable"
    );
}

#[test]
fn kernels_of_other_units() {
    let made = object(
        "a.cu",
        "__global__ void plain(); template <class T> __global__ void generic(T);
        void run() { plain<<<1, 1>>>(); generic<int> << <1, 1 >> > (1); }",
    );
    assert_eq!((needs_of(&made), references(&made)), (String::new(), "generic<int> | plain()".into()));
    assert_eq!(made.device.foreign_template_launches.len(), 1);
}

#[test]
fn offloaded_regions_need_their_routines() {
    let text = "#pragma acc routine seq\nfloat far(float);\nvoid f(float *q) {\n#pragma acc parallel loop
        for (int i = 0; i < 9; i++) q[i] = far(q[i]); }";
    let made =
        compile_files(&[("a.c", text)], |config| (config.openacc, config.vendor) = (true, Vendor::NvHpc));
    assert!(made.device.offload.is_some() && object("a.c", text).device.offload.is_none());
    assert_eq!(needs_of(&made), "far");
}

#[test]
fn an_assertion_is_live_unless_it_is_compiled_out() {
    let text = "#include <cassert>\n__device__ int ok(); __global__ void k() { assert(ok()); }";
    assert_eq!(needs(text), "ok()");
    assert_eq!(needs(&format!("#define NDEBUG\n{text}")), "");
}

#[test]
fn an_inline_function_that_its_file_does_not_use_serves_no_other() {
    let binding = |text: &str| {
        object("a.cu", text).device.definitions.iter().find(|it| it.symbol.name == "f").unwrap().binding
    };
    let text = "inline __device__ int f() { return 1; }";
    assert_eq!(binding(text), forelink_model::Binding::Local);
    assert_eq!(
        binding(&format!("{text} __global__ void k(int *p) {{ *p = f(); }}")),
        forelink_model::Binding::Weak
    );
}
