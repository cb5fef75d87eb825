use std::time::{Duration, SystemTime};

use forelink_model::{FilePath, Files, Origin, Plan, Reader};

use crate::shell::tests::commands;
use crate::testing::toolchain;
use crate::{BuildOptions, BuildSystem, Entry};

const LISTS: &str = "cmake_minimum_required(VERSION 3.18)\nproject(p C)\n\
    execute_process(COMMAND ./libs OUTPUT_VARIABLE MORE)\nadd_executable(app main.c)\ntarget_link_libraries(app dl ${MORE})\n";

const NINJA: &str = "rule C_COMPILER\n  command = cc -DREAL -o $out -c $in\nrule C_LINKER\n  command = : && cc $in -o $out $LIBS && :\n\
    build CMakeFiles/app.dir/main.c.o: C_COMPILER ../main.c\nbuild CMakeFiles/app.dir/more.c.o: C_COMPILER ../more.c\n\
    build app: C_LINKER CMakeFiles/app.dir/main.c.o CMakeFiles/app.dir/more.c.o\n  LIBS = -ldl -lz\n";

struct Folder(tempfile::TempDir);

impl Folder {
    fn configured() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        let cache = format!("CMAKE_HOME_DIRECTORY:INTERNAL={}\n", folder.path(""));
        std::fs::create_dir(folder.path("gpu").as_path()).unwrap();
        let files = [
            ("CMakeLists.txt", LISTS),
            ("main.c", ""),
            ("more.c", ""),
            ("gpu/CMakeCache.txt", &cache),
            ("gpu/build.ninja", NINJA),
        ];
        for (name, text) in files {
            std::fs::write(folder.path(name).as_path(), text).unwrap();
        }
        folder
    }

    fn path(&self, name: &str) -> FilePath {
        FilePath::from_path(self.0.path()).real().join(name)
    }

    fn plan(&self, files: &Files) -> Plan {
        let entry = Entry { system: BuildSystem::named("cmake").unwrap(), file: self.path("CMakeLists.txt") };
        crate::evaluate(entry, &BuildOptions::default(), &toolchain(), &Reader::new(files)).plan
    }
}

#[test]
fn real_commands_replace_the_prediction_and_keep_its_origins() {
    let folder = Folder::configured();
    let plan = folder.plan(&Files::default());
    let expected = [
        "cc -DREAL -o CMakeFiles/app.dir/main.c.o -c ../main.c",
        "cc -DREAL -o CMakeFiles/app.dir/more.c.o -c ../more.c",
        "cc CMakeFiles/app.dir/main.c.o CMakeFiles/app.dir/more.c.o -o app -ldl -lz",
    ];
    assert_eq!(commands(&plan), expected);
    assert!(plan.gaps.is_empty() && plan.covers.contains(&folder.path("gpu/compile_commands.json")));

    let library = &plan.steps[2].command.words[5];
    assert!(
        library
            .pieces
            .iter()
            .any(|it| matches!(it.origin, Origin::Written(span) if &LISTS[span.range()] == "dl"))
    );
}

#[test]
fn an_unsaved_edit_is_made_to_the_real_commands() {
    let folder = Folder::configured();
    let edited = LISTS.replace("dl ${MORE}", "${MORE} m");
    let plan =
        folder.plan(&Files::default().with([(folder.path("CMakeLists.txt").as_str(), edited.as_str())]));
    assert!(commands(&plan)[2].ends_with("more.c.o -o app -lz -lm"), "{:?}", commands(&plan));
}

#[test]
fn a_folder_that_is_older_than_its_lists_gives_no_commands() {
    let folder = Folder::configured();
    let lists = std::fs::File::options().write(true).open(folder.path("CMakeLists.txt").as_path()).unwrap();
    lists.set_modified(SystemTime::now() + Duration::from_secs(60)).unwrap();

    let plan = folder.plan(&Files::default());
    assert!(!commands(&plan).concat().contains("-DREAL") && !plan.gaps.is_empty());
}
