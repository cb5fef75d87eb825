//! Generates small CUDA and HIP projects, builds them for real, and holds forelink to the outcome and to
//! its own repairs.

use fastrand::Rng;
use forelink_tests::{samples, seed};

use crate::differential::{Bench, Sample, chance};

/// What `main.cu` holds before its kernel, and the kernel's body.
const CALLERS: &[(&str, &str)] = &[
    ("", "x[0] = 1;"),
    ("__device__ float leaf(float);", "x[0] = leaf(x[0]);"),
    ("__device__ float relay(float);", "x[0] = relay(x[0]);"),
    ("struct Cell { __device__ float mass() const; float v; };", "Cell cell{x[0]}; x[1] = cell.mass();"),
    (
        "namespace md { __device__ float force(float); }\ntemplate <class T> __device__ T twice(T v) { return 2 * md::force(v); }",
        "x[0] = twice(x[0]);",
    ),
    ("__device__ float leaf(float);", "auto apply = [](float v) { return leaf(v); }; x[0] = apply(x[0]);"),
    ("__device__ float leaf(float);\n__device__ float (*chosen)(float) = leaf;", "x[0] = chosen(x[0]);"),
    ("__device__ float leaf(float);\n__device__ float unreached(float v) { return leaf(v); }", "x[0] = 1;"),
    (
        "__device__ float leaf(float);\ninline __device__ float unused(float v) { return leaf(v); }",
        "x[0] = 1;",
    ),
    (
        "__device__ float leaf(float);\n__host__ __device__ inline float either(float v) {\n#ifndef __CUDA_ARCH__\n  return v;\n#else\n  return leaf(v);\n#endif\n}",
        "x[0] = either(x[0]);",
    ),
    ("extern __constant__ float gravity;", "x[0] = gravity;"),
    ("__global__ void child(float *x) { x[0] = 1; }", "child<<<1, 1>>>(x);"),
];

const MIDDLE: &str = "__device__ float deep(float);
__constant__ float gravity = 9.81f;
struct Cell { __device__ float mass() const; float v; };
__device__ float Cell::mass() const { return 2 * v; }
namespace md { __device__ float force(float v) { return -v; } }
__device__ float leaf(float v) { return v + 1; }
__device__ float relay(float v) { return deep(v); }
";

const DEEP: &str = "__device__ float deep(float v) { return v * v; }\n";

const ARCH: &str = "-arch=sm_80";
const AMD_ARCH: &str = "--offload-arch=gfx90a";

fn draw(rng: &mut Rng) -> Sample {
    let mut sample = Sample::default();
    sample.as_makefile = rng.bool();
    let (head, body) = rng.choice(CALLERS).unwrap();
    let main = format!(
        "{head}\n__global__ void kernel(float *x) {{ {body} }}\nint main() {{ kernel<<<1, 1>>>(nullptr); }}\n"
    );
    let rdc_percent = rng.choice([0, 75, 100, 100]).unwrap();
    let mut objects = Vec::new();
    for (source, text) in [("main.cu", main.as_str()), ("middle.cu", MIDDLE), ("deep.cu", DEEP)] {
        let debug = if !text.contains("kernel") || !text.contains(" un") || rng.bool() { "" } else { " -G" };
        let mode = if chance(rng, rdc_percent) { "-dc" } else { "-c" };
        objects.push(sample.compile(&format!("nvcc {ARCH}{debug} {mode}"), source, text));
    }
    if chance(rng, 35) {
        let members = objects.split_off(1);
        sample.step("libparts.a", &members, format!("ar rcs libparts.a {}", members.join(" ")));
        objects.push("libparts.a".to_owned());
    }
    if chance(rng, 40) {
        link_with_nvcc(rng, &mut sample, objects)
    } else {
        link_with_host_compiler(rng, &mut sample, objects)
    }
    sample
}

fn link_with_nvcc(rng: &mut Rng, sample: &mut Sample, mut inputs: Vec<String>) {
    let arch = if chance(rng, 85) { ARCH } else { "" };
    rng.shuffle(&mut inputs);
    sample.step("program", &inputs, format!("nvcc {arch} -cudart shared {} -o program", inputs.join(" ")));
}

fn link_with_host_compiler(rng: &mut Rng, sample: &mut Sample, mut inputs: Vec<String>) {
    if chance(rng, 65) {
        let taken = inputs[..inputs.len() - usize::from(chance(rng, 15))].to_vec();
        sample.step("dlink.o", &taken, format!("nvcc {ARCH} -dlink {} -o dlink.o", taken.join(" ")));
        inputs.insert(if chance(rng, 70) { 1 } else { inputs.len() }, "dlink.o".to_owned());
    }
    let driver = rng.choice(["g++", "gcc", "gfortran", "mpicxx"]).unwrap();
    let runtime = if chance(rng, 60) { "-lcudadevrt -lcudart" } else { "-lcudart" };
    sample.step(
        "program",
        &inputs,
        format!("{driver} {} -o program -L/usr/local/cuda/lib64 {runtime} -lstdc++", inputs.join(" ")),
    );
}

fn hold_to_toolchain(count: usize, draw: fn(&mut Rng) -> Sample) {
    let mut rng = Rng::with_seed(seed());
    let bench = Bench::fill(count, || draw(&mut rng));
    let before = bench.projects.check(&[]);
    bench.assert_agreement(&before);

    bench.projects.forelink(&["--check", "--fix", "--unsafe-fixes"]);
    let after = bench.projects.check(&[]);
    let faulty: Vec<_> = bench.samples.iter().filter(|sample| !sample.faults(&before).is_empty()).collect();
    let unrepaired = faulty.iter().filter_map(|sample| {
        let outcome = bench.rebuild(sample);
        (!outcome.succeeded() || !sample.faults(&after).is_empty())
            .then(|| bench.describe(sample, &outcome, &after))
    });
    let unrepaired: Vec<_> = unrepaired.collect();
    println!("repaired {} of {}", faulty.len() - unrepaired.len(), faulty.len());
    assert!(unrepaired.is_empty(), "{}", unrepaired.join("\n"));

    bench.assert_no_error_under_assumed_branches(&mut rng);
}

/// The same sources for AMD's GPUs, where only clang can device-link.
fn draw_hip(rng: &mut Rng) -> Sample {
    let mut sample = Sample::default();
    sample.as_makefile = rng.bool();
    let usable =
        CALLERS.iter().filter(|(head, body)| !head.contains("__CUDA_ARCH__") && !body.contains("<<<"));
    let (head, body) = rng.choice(Vec::from_iter(usable)).unwrap();
    let main = format!(
        "{head}\n__global__ void kernel(float *x) {{ {body} }}\nint main() {{ kernel<<<1, 1>>>(nullptr); }}\n"
    );

    let mode = if chance(rng, 65) { "-fgpu-rdc -c" } else { "-c" };
    let mut objects = Vec::new();
    for (source, text) in [("main.hip", main), ("middle.hip", format!("{MIDDLE}{DEEP}"))] {
        let text = format!("#include <hip/hip_runtime.h>\n{text}");
        objects.push(sample.compile(&format!("hipcc {AMD_ARCH} {mode}"), source, &text));
    }

    let driver = match rng.u8(..4) {
        0 => "g++".to_owned(),
        1 => format!("hipcc {AMD_ARCH}"),
        _ => format!("hipcc {AMD_ARCH} -fgpu-rdc --hip-link"),
    };
    sample.step("program", &objects, format!("{driver} {} -o program -lamdhip64", objects.join(" ")));
    sample
}

#[test]
fn cuda_links_end_as_predicted_and_repairs_build() {
    hold_to_toolchain(samples(9), draw);
}

#[test]
fn hip_links_end_as_predicted_and_repairs_build() {
    hold_to_toolchain(samples(4), draw_hip);
}
