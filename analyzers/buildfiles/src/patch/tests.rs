//! Each test asks for a change, and looks at the best patch. Whether it repairs anything is the engine's concern.

use forelink_model::{Feature, FilePath, Language, LibraryRequest, Remedy, Request, StepId, WordIndex};

use crate::testing::Evaluated;

const SOURCES: &str =
    "--- a.c\n--- b.c\n--- c.c\n--- k.cu\n--- l.cu\n--- m.cpp\n--- f.f90\n--- src/a.c\n--- src/b.c\n";

fn makefile(text: &str) -> Evaluated {
    Evaluated::new(&format!("--- Makefile\n{text}{SOURCES}"))
}

fn script(text: &str) -> Evaluated {
    Evaluated::new(&format!("--- build.sh\n{text}{SOURCES}"))
}

impl Evaluated {
    fn maker(&self, output: &str) -> StepId {
        let plan = &self.build.plan;
        plan.ids()
            .find(|&id| plan.step(id).output.is_some_and(|own| own.file_name() == output))
            .expect(output)
    }

    fn word(&self, output: &str, text: &str) -> WordIndex {
        self.build.plan.step(self.maker(output)).command.position(|word| word == text).expect(text)
    }

    /// The build file after each patch, best first.
    fn versions(&self, requests: Vec<Request>) -> Vec<String> {
        self.write(&Remedy::safe("Repair", requests)).iter().map(|patch| self.patched(patch)).collect()
    }

    /// The lines that the best patch adds or changes.
    #[track_caller]
    fn new_lines(&self, requests: Vec<Request>) -> String {
        let (before, versions) = (
            self.patched(&forelink_model::Patch { title: String::new(), edits: Vec::new() }),
            self.versions(requests),
        );
        let is_new = |line: &&str| !line.is_empty() && !before.lines().any(|old| old == *line);
        versions.first().expect("a patch").lines().filter(is_new).collect::<Vec<_>>().join("\n")
    }

    fn rdc(&self, output: &str) -> Request {
        Request::Enable { step: self.maker(output), feature: Feature::Rdc }
    }

    fn library(&self, name: &str, folder: Option<&str>) -> Request {
        let library =
            LibraryRequest { name: name.to_owned(), folder: folder.map(FilePath::new), cmake: None };
        Request::AddLibrary { step: self.maker("app"), library, after: None }
    }

    fn source(&self, path: &str, like: StepId) -> Request {
        Request::AddSource { step: self.maker("app"), source: Evaluated::path(path), like }
    }

    fn move_after(&self, word: &str, after: &str) -> Request {
        Request::MoveAfter {
            step: self.maker("app"),
            word: self.word("app", word),
            after: self.word("app", after),
        }
    }

    fn device_link(&self, inputs: &[&str]) -> Request {
        let inputs = inputs.iter().map(|input| self.maker(input)).collect();
        Request::AddDeviceLink { link: self.maker("app"), inputs, like: self.maker("k.o") }
    }
}

const CUDA_RULES: &str = "app: k.o l.o\n\tnvcc $^ -o $@\n%.o: %.cu\n\tnvcc $(ARCH) $(NVCCFLAGS) -c $<\n";

#[test]
fn two_steps_that_share_a_variable_make_one_edit_before_its_comment() {
    let project = makefile(&format!("ARCH = -arch=sm_80\nNVCCFLAGS = -O2 # fast\n{CUDA_RULES}"));
    let remedy = Remedy::safe("Repair", vec![project.rdc("k.o"), project.rdc("l.o")]);
    let best = &project.write(&remedy)[0];
    assert_eq!((best.title.as_str(), best.edits.len()), ("Add -rdc=true to NVCCFLAGS", 1));
    assert!(project.patched(best).contains("NVCCFLAGS = -O2 -rdc=true # fast\n"));
}

#[test]
fn a_flag_goes_to_the_assignment_that_always_holds() {
    let project =
        makefile(&format!("ifndef DEBUG\nNVCCFLAGS += -O3\nendif\nNVCCFLAGS += -lineinfo\n{CUDA_RULES}"));
    assert_eq!(project.new_lines(vec![project.rdc("k.o")]), "NVCCFLAGS += -lineinfo -rdc=true");
}

#[test]
fn a_flag_that_turns_rdc_off_is_turned_round() {
    let project = makefile(&format!("NVCCFLAGS = -rdc=false -O2\n{CUDA_RULES}"));
    assert_eq!(project.new_lines(vec![project.rdc("k.o")]), "NVCCFLAGS = -rdc=true -O2");
}

#[test]
fn a_variable_that_another_compiler_shares_is_left_alone() {
    let project =
        makefile("CFLAGS = -O2\napp: a.o k.o\n\tnvcc $^ -o $@\nk.o: k.cu\n\t@nvcc $(CFLAGS) -c $<\n");
    assert_eq!(project.new_lines(vec![project.rdc("k.o")]), "\t@nvcc -rdc=true $(CFLAGS) -c $<");
}

#[test]
fn one_target_of_a_pattern_can_get_a_variable_of_its_own() {
    let project = makefile(&format!("NVCCFLAGS = -O2\n{CUDA_RULES}"));
    assert!(
        project
            .versions(vec![project.rdc("k.o")])
            .iter()
            .any(|text| text.ends_with("\nk.o: NVCCFLAGS += -rdc=true\n"))
    );
}

#[test]
fn a_value_from_the_command_line_is_not_edited() {
    let text = format!("--- Makefile\nNVCCFLAGS = -O2\n{CUDA_RULES}{SOURCES}");
    let project = Evaluated::with_defines(&text, &[("NVCCFLAGS", "-O3 -lineinfo")]);
    let added = "\tnvcc $(EXTRA_FLAGS) $(ARCH) $(NVCCFLAGS) -c $<\nk.o: EXTRA_FLAGS += -rdc=true";
    assert_eq!(project.new_lines(vec![project.rdc("k.o")]), added);
    let remove = Request::RemoveWords { step: project.maker("k.o"), words: vec![project.word("k.o", "-O3")] };
    assert_eq!(project.new_lines(vec![remove]), "\tnvcc $(ARCH) $(filter-out -O3,$(NVCCFLAGS)) -c $<");
}

#[test]
fn flags_go_into_arrays_and_strings_of_scripts() {
    let cases = [
        (
            "FLAGS=(-O2 \"-arch=sm_80\")\nnvcc \"${FLAGS[@]}\" -c k.cu\n",
            "FLAGS=(-O2 \"-arch=sm_80\" -rdc=true)",
        ),
        ("FLAGS=(\n  -O2 # fast\n  -g\n)\nnvcc \"${FLAGS[@]}\" -c k.cu\n", "  -rdc=true"),
        ("FLAGS='-O2 -g'\nnvcc $FLAGS -c k.cu\n", "FLAGS='-O2 -g -rdc=true'"),
        ("FLAGS=-O2\nnvcc $FLAGS -c k.cu\n", "FLAGS=\"-O2 -rdc=true\""),
        ("FLAGS=-O2\ncd . && nvcc \"$FLAGS\" -c k.cu\n", "cd . && nvcc -rdc=true \"$FLAGS\" -c k.cu"),
    ];
    for (text, expected) in cases {
        let project = script(text);
        assert_eq!(project.new_lines(vec![project.rdc("k.o")]), expected);
    }
}

#[test]
fn copied_words_keep_their_variables() {
    let project = makefile(
        "SM = 80\nF = -O2 -arch=sm_$(SM)\napp: k.o\n\tnvcc $^ -o $@\nk.o: k.cu\n\tnvcc $(F) -dc $<\n",
    );
    let words = vec![project.word("k.o", "-arch=sm_80")];
    let request = Request::CopyWords { from: project.maker("k.o"), words, to: project.maker("app") };
    assert_eq!(project.new_lines(vec![request]), "\tnvcc -arch=sm_$(SM) $^ -o $@");
}

#[test]
fn a_library_goes_before_the_others_with_the_variable_for_its_folder() {
    let project = makefile("CUDA ?= /opt/cuda\nLIBS = -lm\napp: a.o\n\tcc -o $@ $^ $(LIBS)\n");
    assert_eq!(
        project.new_lines(vec![project.library("cudart", Some("/opt/cuda/lib64"))]),
        "LIBS = -L$(CUDA)/lib64 -lcudart -lm"
    );
}

#[test]
fn libraries_give_one_value_to_an_unset_or_empty_variable() {
    let cases = [
        ("CC       = gcc\napp: a.o\n\t$(CC) -o $@ $^ $(LIBS)\n", "LIBS    += -lx -ly"),
        ("CFLAGS = -O2\napp: a.o\napp.o: a.c\n\tcc -c $< -o $@\n", "LDLIBS += -lx -ly"),
        ("LIBS =\napp: a.o\n\tcc -o $@ $^ $(LIBS)\n", "LIBS = -lx -ly"),
        (
            "LDFLAGS = -lm\napp: a.o\n\tcc $(LDFLAGS) $^ -o $@ && strip $@\n",
            "\tcc $(LDFLAGS) $^ -o $@ -lx -ly && strip $@",
        ),
    ];
    for (text, expected) in cases {
        let project = makefile(text);
        assert_eq!(project.new_lines(vec![project.library("x", None), project.library("y", None)]), expected);
    }
}

#[test]
fn a_library_is_not_put_into_a_list_that_a_function_changes() {
    let project = makefile("LIBS = m dl\napp: a.o\n\tcc $^ $(addprefix -l,$(LIBS)) -o $@\n");
    assert_eq!(
        project.new_lines(vec![project.library("x", None)]),
        "\tcc $^ -lx $(addprefix -l,$(LIBS)) -o $@"
    );
}

#[test]
fn a_library_reaches_templates_canned_recipes_and_shell_functions() {
    let template = makefile("define rule\n$(1): a.o\n\t$$(CC) $$^ -o $$@\nendef\n$(eval $(call rule,app))\n");
    assert_eq!(template.new_lines(vec![template.library("x", None)]), "\t$$(CC) $$^ -o $$@ -lx");
    let canned =
        makefile("define link\n@echo linking\ncc $^ -o $@ -lm\nstrip $@\nendef\napp: a.o\n\t$(link)\n");
    assert_eq!(canned.new_lines(vec![canned.library("x", None)]), "cc $^ -o $@ -lx -lm");
    let function = script("libs=\"-lm\"\nlink() { cc -o \"$@\" $libs; }\nlink app a.c\n");
    assert_eq!(function.new_lines(vec![function.library("x", None)]), "libs=\"-lx -lm\"");
}

#[test]
fn a_folder_with_a_space_is_quoted() {
    let project = script("cc a.c -o app -lm\n");
    let request =
        Request::AddLibraryFolder { step: project.maker("app"), folder: FilePath::new("/opt/my libs") };
    assert_eq!(project.new_lines(vec![request]), "cc a.c -o app '-L/opt/my libs' -lm");
}

#[test]
fn libraries_move_within_a_list_as_a_whole_variable_or_to_ldlibs() {
    let within = makefile("LIBS = -lx -ly -lz\napp: a.o\n\tcc $^ $(LIBS) -o $@\n");
    assert_eq!(within.new_lines(vec![within.move_after("-lx", "-ly")]), "LIBS = -ly -lx -lz");
    let whole = makefile("LIBS = -L. -lx\napp: a.c\n\tcc $(LIBS) a.c -o $@\n");
    assert_eq!(whole.new_lines(vec![whole.move_after("-lx", "a.c")]), "\tcc a.c -o $@ $(LIBS)");
    let rules = "app: app.o\napp.o: a.c\n\tcc -c $< -o $@\n";
    let renamed = makefile(&format!("LDFLAGS = -lx\n{rules}"));
    assert_eq!(renamed.new_lines(vec![renamed.move_after("-lx", "app.o")]), "LDLIBS  = -lx");
    let split = makefile(&format!("LDFLAGS = -s -lx\n{rules}"));
    assert_eq!(split.new_lines(vec![split.move_after("-lx", "app.o")]), "LDFLAGS = -s\nLDLIBS += -lx");
}

#[test]
fn a_source_joins_the_list_in_its_own_style() {
    let cases = [
        ("OBJS = a.o \\\n       c.o\napp: $(OBJS)\n\tcc $(OBJS) -o $@\n", "b.c", "       c.o \\\n       b.o"),
        ("SRCS = a.c c.c\napp: $(SRCS:.c=.o)\n\tcc $^ -o $@\n", "b.c", "SRCS = a.c c.c b.c"),
        (
            "O = obj\napp: $(O)/a.o | dir\n\tcc $^ -o $@\n$(O)/%.o: src/%.c\n\tcc -c $< -o $@\n",
            "src/b.c",
            "app: $(O)/a.o $(O)/b.o | dir",
        ),
        (
            "app: a.o\n\tcc a.o -o $@\na.o: a.c\n\tcc $(F) -g -c a.c\n",
            "b.c",
            "app: a.o b.o\n\tcc a.o b.o -o $@\nb.o: b.c\n\tcc $(F) -g -c $< -o $@",
        ),
    ];
    for (text, source, expected) in cases {
        let project = makefile(text);
        assert_eq!(project.new_lines(vec![project.source(source, project.maker("a.o"))]), expected);
    }
}

#[test]
fn a_script_compiles_a_new_source_as_it_does_the_others() {
    let cases = [
        ("cc a.c -o app -lm\n", "cc a.c b.c -o app -lm"),
        ("cc -O2 -c a.c\ncc a.o -o app\n", "cc -O2 -c b.c -o b.o\ncc a.o b.o -o app"),
        (
            "for f in a c; do cc -c $f.c; o=\"$o $f.o\"; done\ncc $o -o app\n",
            "for f in a c b; do cc -c $f.c; o=\"$o $f.o\"; done",
        ),
    ];
    for (text, expected) in cases {
        let project = script(text);
        assert_eq!(project.new_lines(vec![project.source("b.c", StepId(0))]), expected);
    }
}

#[test]
fn an_input_goes_behind_the_prerequisites_and_not_into_a_shared_list() {
    let rules = "K = k.o\napp: $(K) l.o d.o\n\tg++ $^ -o $@\nd.o: $(K)\n\tnvcc -dlink $^ -o $@\n%.o: %.cu\n\tnvcc -dc $<\n";
    let project = makefile(rules);
    let request = Request::AddInput { step: project.maker("d.o"), input: project.maker("l.o"), before: None };
    assert_eq!(project.new_lines(vec![request]), "d.o: $(K) l.o");
}

#[test]
fn a_device_link_is_a_rule_where_its_inputs_have_rules() {
    let variables = "NVCC = nvcc\nARCH = -arch=sm_80\nCU = k.o l.o\nLIBS = -lcudart\n";
    let project = makefile(&format!(
        "{variables}app: m.o $(CU)\n\tg++ $^ $(LIBS) -o $@\n%.o: %.cu\n\t$(NVCC) -O2 $(ARCH) -c $<\n"
    ));
    let expected = "LIBS = -lcudadevrt -lcudart\napp: m.o $(CU) dlink.o\ndlink.o: $(CU)\n\t$(NVCC) $(ARCH) -dlink $^ -o $@";
    assert_eq!(project.new_lines(vec![project.device_link(&["k.o", "l.o"])]), expected);
}

#[test]
fn a_device_link_is_a_command_before_the_archive_elsewhere() {
    let commands = ["nvcc -arch=sm_80 -dc k.cu", "ar rcs libk.a k.o", "g++ m.cpp libk.a -o app -lcudart"];
    let expected =
        ["nvcc -arch=sm_80 -dlink libk.a -o dlink.o", "g++ m.cpp dlink.o libk.a -o app -lcudadevrt -lcudart"];
    let shell = script(&(commands.join("\n") + "\n"));
    assert_eq!(shell.new_lines(vec![shell.device_link(&["libk.a"])]), expected.join("\n"));
    let make = makefile(&format!("all:\n\t{}\n", commands.join("\n\t")));
    assert_eq!(make.new_lines(vec![make.device_link(&["libk.a"])]), format!("\t{}", expected.join("\n\t")));
}

#[test]
fn an_architecture_leaves_the_list_that_it_comes_from() {
    let gencode = |sm: &str| format!("-gencode arch=compute_{sm},code=sm_{sm}");
    let cases = [
        (
            format!("SMS ?= 35 80\n$(foreach s,$(SMS),$(eval G += {}))\n", gencode("$(s)")),
            None,
            "SMS ?= 80".to_owned(),
        ),
        (format!("G = {} {}\n", gencode("35"), gencode("80")), None, format!("G = {}", gencode("80"))),
        (
            format!("OLD = {}\nG = $(OLD) {}\n", gencode("35"), gencode("80")),
            None,
            format!("G = {}", gencode("80")),
        ),
        (format!("SM := 35\nG = {}\n", gencode("$(SM)")), Some(50), "SM := 50".to_owned()),
    ];
    for (start, to, expected) in cases {
        let project = makefile(&format!("{start}k.o: k.cu\n\tnvcc $(G) -c $<\n"));
        let word = project.word("k.o", "arch=compute_35,code=sm_35");
        assert_eq!(
            project.new_lines(vec![Request::ChangeArchitecture {
                step: project.maker("k.o"),
                word,
                from: 35,
                to
            }]),
            expected
        );
    }
}

#[test]
fn words_go_before_the_reference_that_gives_a_word() {
    let forward = |project: &Evaluated| {
        let (step, word) = (project.maker("k.o"), project.word("k.o", "-fopenmp"));
        project.new_lines(vec![Request::InsertBefore { step, word, words: vec!["-Xcompiler".into()] }])
    };
    let own = makefile("OMP = -fopenmp\nF = -O2 $(OMP)\nk.o: k.cu\n\tnvcc $(F) -c $<\n");
    assert_eq!(forward(&own), "F = -O2 -Xcompiler $(OMP)");
    let shared = makefile("CFLAGS = -O2 -fopenmp\nall: a.o k.o\nk.o: k.cu\n\tnvcc $(CFLAGS) -c $<\n");
    assert_eq!(forward(&shared), "\tnvcc $(patsubst -fopenmp,-Xcompiler -fopenmp,$(CFLAGS)) -c $<");
}

#[test]
fn a_driver_changes_in_its_variable_unless_compiles_share_it() {
    let replace = |project: &Evaluated| {
        project.new_lines(vec![Request::ReplaceWord {
            step: project.maker("app"),
            word: 0,
            text: "mpicc".into(),
        }])
    };
    assert_eq!(replace(&makefile("LD = gcc\napp: a.o\n\t$(LD) $^ -o $@\n")), "LD = mpicc");
    assert_eq!(replace(&makefile("CC = gcc\napp: a.o\n\t$(CC) $^ -o $@\n")), "\tmpicc $^ -o $@");
    let mixed =
        makefile("CC = gcc\nFC = gfortran\napp: a.o f.o\n\t$(CC) $^ -o $@\nf.o: f.f90\n\t$(FC) -c $<\n");
    assert_eq!(
        mixed.new_lines(vec![Request::LinkAs { step: mixed.maker("app"), language: Language::Fortran }]),
        "\t$(FC) $^ -o $@"
    );
}

#[test]
fn a_cpp_file_becomes_cuda_without_its_pattern_changing() {
    let project = makefile("CXXFLAGS = -Wall -Iinc\napp: m.o\n\tnvcc $^ -o $@\n");
    let request = Request::CompileAs { step: project.maker("m.o"), language: Language::Cuda };
    assert_eq!(project.new_lines(vec![request]), "m.o: m.cpp\n\tnvcc -Iinc -x cu -c $< -o $@");
}

#[test]
fn an_object_leaves_one_command_of_a_script_and_stays_in_the_other() {
    let project = script("nvcc -dc k.cu l.cu\nO=\"k.o l.o\"\nnvcc -dlink $O -o d.o\ng++ $O d.o -o app\n");
    let request =
        Request::RemoveWords { step: project.maker("d.o"), words: vec![project.word("d.o", "k.o")] };
    assert_eq!(project.new_lines(vec![request]), "nvcc -dlink l.o -o d.o");
}

#[test]
fn a_device_link_suits_wrappers_globs_and_folders_in_variables() {
    let compile = "nvcc -dc k.cu\n";
    let cases = [
        (
            "run() { \"$@\"; }\nrun g++ k.o -o app -lcudadevrt\n",
            "nvcc -dlink k.o -o dlink.o\nrun g++ k.o dlink.o -o app -lcudadevrt",
        ),
        ("g++ *.o -o app -lcudadevrt\n", "nvcc -dlink k.o -o dlink.o"),
    ];
    for (text, expected) in cases {
        let project = script(&format!("{compile}{text}"));
        assert_eq!(project.new_lines(vec![project.device_link(&["k.o"])]), expected);
    }
    let project =
        makefile("B = out\napp: $(B)/k.o\n\tg++ $^ -o $@ -lcudadevrt\n$(B)/%.o: %.cu\n\tnvcc -dc $< -o $@\n");
    let expected = "app: $(B)/k.o $(B)/dlink.o\n$(B)/dlink.o: $(B)/k.o\n\tnvcc -dlink $^ -o $@";
    assert_eq!(project.new_lines(vec![project.device_link(&["k.o"])]), expected);
}

#[test]
fn a_new_rule_follows_the_conditionals_of_a_recipe() {
    let rule = "app: k.o\nifndef NO\n\tg++ $^ -o $@ -lcudadevrt\nelse\n\tfalse\nendif\n";
    let project = makefile(&format!("{rule}k.o: k.cu\n\tnvcc -dc $<\n"));
    let best = &project.versions(vec![project.device_link(&["k.o"])])[0];
    assert!(best.contains("endif\n\ndlink.o: k.o\n\tnvcc -dlink $^ -o $@\n\nk.o: k.cu"), "{best}");
}

#[test]
fn a_library_leaves_the_compile_flags_where_they_are() {
    let project = makefile("CFLAGS = -Wall -lx\napp: a.c\n\tcc $(CFLAGS) a.c -o $@\n");
    assert_eq!(
        project.new_lines(vec![project.move_after("-lx", "a.c")]),
        "CFLAGS = -Wall\n\tcc $(CFLAGS) a.c -o $@ -lx"
    );
}
