//! Adds flags.

use forelink_model::{Action, Driver, Feature, Language, Name, Step, StepId, Vendor, WordIndex};

use super::change::{Change, Position};
use super::layout::WordList;
use super::list::{Dialect, Kind};
use super::purpose::is_for_one_compiler;
use super::spelling::{Token, literal, shown, spell};
use super::{HARMFUL, IN_COMMAND, Way, Writer};

/// What a variable that has no value yet costs more than one that has.
pub(super) const NEW_VARIABLE: u32 = 20;

/// The options whose value is the next word, so that nothing may be put after them.
const TAKE_A_VALUE: [&str; 22] = [
    "-o",
    "-x",
    "-I",
    "-L",
    "-l",
    "-D",
    "-J",
    "-MF",
    "-MT",
    "-include",
    "-isystem",
    "-module",
    "-arch",
    "-code",
    "-gencode",
    "--generate-code",
    "-ccbin",
    "-rdc",
    "-Xcompiler",
    "--compiler-options",
    "-Xlinker",
    "-Xptxas",
];

pub(super) fn takes_a_value(word: &str) -> bool {
    TAKE_A_VALUE.contains(&word)
}

pub(super) fn name_has(variable: Name, parts: &[&str]) -> bool {
    let name = variable.to_ascii_uppercase();
    parts.iter().any(|part| name.contains(part))
}

/// Variables such as `EXTRA_CFLAGS` are left empty for the user to set.
pub(super) fn is_for_the_user(variable: Name) -> bool {
    name_has(variable, &["EXTRA", "USER", "OPTIONS", "LOADLIBES", "TARGET_"])
}

pub(super) fn driver_of(step: &Step) -> Option<&Driver> {
    match &step.action {
        Action::Compile(compile) => Some(&compile.driver),
        Action::DeviceLink(link) => Some(&link.driver),
        Action::Link(link) => Some(&link.driver),
        Action::Archive(_) | Action::Launch(_) => None,
    }
}

/// How badly a variable's name suits the flags of a compile or a link.
fn misfit(variable: Name, is_link: bool) -> u32 {
    let is_narrow =
        name_has(variable, &["ARCH", "GENCODE", "INC", "DEF", "LIB", "WARN", "DEBUG", "DEP", "MPI_", "OMP"]);
    match (
        name_has(variable, &["FLAG", "FLGS", "OPTS", "OPTIONS"]) && !is_narrow,
        name_has(variable, &["LD", "LINK", "LFLAGS"]),
    ) {
        (false, _) => IN_COMMAND + 10,
        (true, for_links) if for_links == is_link => u32::from(name_has(variable, &["CPPFLAGS"])) * 25,
        (true, true) => IN_COMMAND + 5,
        (true, false) => 10,
    }
}

impl Writer<'_> {
    /// What it costs that other commands get the flags too.
    pub(super) fn side_effects(&self, variable: Name, step: StepId) -> u32 {
        let own = self.step(step);
        let language = |step: &Step| step.compile().map(|compile| compile.config.language);
        let harm = |other: &Step| match (language(own), language(other)) {
            _ if driver_of(other).map(|driver| driver.vendor)
                != driver_of(own).map(|driver| driver.vendor) =>
            {
                HARMFUL
            }
            (None, Some(_)) => IN_COMMAND,
            (Some(own), Some(other)) if (own == Language::Fortran) != (other == Language::Fortran) => HARMFUL,
            _ => 0,
        };
        self.bystanders(variable, step).into_iter().map(harm).max().unwrap_or(0)
    }

    /// The cost of a variable's list that has nothing to do with what it holds.
    pub(super) fn remoteness(&self, word_list: &WordList) -> u32 {
        let is_conditional =
            self.notes.make.assignments.get(&word_list.list.span).is_some_and(|own| !own.is_top_level);
        word_list.depth * 2 + u32::from(is_conditional) * 5
    }

    /// Whether a word can follow the last of a list.
    pub(super) fn is_open_ended(&self, step: StepId, word_list: &WordList) -> bool {
        !takes_a_value(self.command(step).text_of(word_list.end.saturating_sub(1)))
    }

    pub(super) fn add_flags(&self, step: StepId, tokens: &[Token]) -> Vec<Way> {
        let (layout, is_link, flags) =
            (self.layout(step), self.step(step).compile().is_none(), shown(tokens));

        // Another compiler may not know the flag, so a variable for this one alone comes first.
        let is_compilers_own =
            |variable| is_for_one_compiler(variable) && misfit(variable, is_link) < IN_COMMAND;
        let has_own =
            layout.word_lists.iter().filter_map(|word_list| word_list.list.variable()).any(is_compilers_own);
        let is_universal = ["-D", "-I", "-L", "-U"].iter().any(|start| flags.starts_with(start));
        let cost_of = |variable| {
            let is_passed_over = has_own && is_compilers_own(variable) == is_universal;
            misfit(variable, is_link) + self.side_effects(variable, step) + u32::from(is_passed_over) * 15
        };
        let way = |cost, place: &str, change: Option<Change>| {
            Some(Way::new(cost, format!("Add {flags} to {place}"), [change?]))
        };

        let in_variables = layout
            .word_lists
            .iter()
            .filter(|word_list| self.is_open_ended(step, word_list))
            .filter_map(|word_list| {
                let variable = word_list.list.variable().filter(|_| !self.holds_inputs(step, word_list))?;
                let is_driver = word_list.slots.first().is_some_and(|slot| slot.first == 0);
                let cost = cost_of(variable) + self.remoteness(word_list) + u32::from(is_driver) * 20;
                way(cost, &variable, Change::insert(word_list.list, Position::End, tokens))
            });

        let in_new_variables =
            layout.unset.iter().filter(|(variable, _)| misfit(*variable, is_link) < IN_COMMAND);
        let in_new_variables = in_new_variables.filter_map(|&(variable, _)| {
            let cost = cost_of(variable) + NEW_VARIABLE + u32::from(is_for_the_user(variable)) * IN_COMMAND;
            way(cost, &variable, self.define(step, variable, tokens))
        });

        let driver = layout.route(0).iter().rfind(|slot| slot.list.kind == Kind::Command);
        let in_command = driver.and_then(|slot| {
            way(IN_COMMAND, "the command", Change::insert(slot.list, Position::After(slot.token), tokens))
        });

        let ways = in_variables.chain(in_new_variables).chain(in_command);
        self.confined(step, ways.chain(self.add_flags_for_target(step, tokens)).collect())
    }

    /// `a.o: FLAGS += ...`, for a recipe and variables that serve other targets too.
    fn add_flags_for_target(&self, step: StepId, tokens: &[Token]) -> Option<Way> {
        self.rule(step).filter(|rule| rule.is_shared)?;
        let layout = self.layout(step);
        let assigned = layout
            .word_lists
            .iter()
            .filter(|word_list| word_list.depth <= 1 && !self.holds_inputs(step, word_list));
        let variables = assigned
            .filter_map(|word_list| word_list.list.variable())
            .chain(layout.unset.iter().map(|(name, _)| *name));
        let variable =
            variables.min_by_key(|&variable| misfit(variable, self.step(step).compile().is_none()))?;
        let target = self.target_as_written(step)?;
        let (head, words) =
            (format!("{target}: {variable}"), spell(tokens, Kind::Variable(variable), Dialect::Make)?);
        let line = Position::After(self.end_of_rule(step)?);
        let title = format!("Add {} to {variable} for {target}", shown(tokens));
        let is_for_flags = misfit(variable, self.step(step).compile().is_none()) < IN_COMMAND;
        Some(Way::new(
            IN_COMMAND + if is_for_flags { 8 } else { 20 },
            title,
            [Change::Append { head, line, words }],
        ))
    }

    pub(super) fn enable(&self, step: StepId, feature: Feature) -> Vec<Way> {
        let Some(driver) = driver_of(self.step(step)) else { return Vec::new() };

        let flags: &[&str] = match (feature, driver.vendor) {
            // Only clang's newer driver device-links by itself. It is the default from clang 19.
            (Feature::Rdc, Vendor::Llvm) if self.step(step).link().is_some() => &["--offload-link"],
            (Feature::Rdc, Vendor::Llvm) => &["-fgpu-rdc", "--offload-new-driver"],
            (Feature::Rdc, Vendor::NvHpc) => &["-gpu=rdc"],
            (Feature::Rdc, _) => &["-rdc=true"],
            (Feature::Pic, Vendor::Nvcc) => &["-Xcompiler", "-fPIC"],
            (Feature::Pic, _) => &["-fPIC"],
            (Feature::OpenMp, Vendor::Nvcc) => &["-Xcompiler", "-fopenmp"],
            (Feature::OpenMp, Vendor::NvHpc) => &["-mp"],
            (Feature::OpenMp, Vendor::Intel) => &["-qopenmp"],
            (Feature::OpenMp, Vendor::Ibm) => &["-qsmp=omp"],
            (Feature::OpenMp, _) => &["-fopenmp"],
        };

        let mut ways = if feature == Feature::Rdc { self.turn_rdc_on(step) } else { Vec::new() };
        let penalty = if ways.is_empty() { 0 } else { HARMFUL };
        ways.extend(
            self.add_flags(step, &literal(flags))
                .into_iter()
                .map(|way| Way { cost: way.cost + penalty, ..way }),
        );
        ways
    }

    /// Rewrites the word that turns relocatable device code off.
    fn turn_rdc_on(&self, step: StepId) -> Vec<Way> {
        let opposites = [
            ("false", "true"),
            ("nordc", "rdc"),
            ("-dw", "-dc"),
            ("--device-w", "--device-c"),
            ("-fno-gpu-rdc", "-fgpu-rdc"),
        ];
        let Some(first) = self.step(step).compile().and_then(|compile| compile.device.rdc_word) else {
            return Vec::new();
        };

        let flipped = [first, first + 1].into_iter().find_map(|word| {
            let text = self.command(step).text_of(word);
            let (off, on) = opposites
                .into_iter()
                .find(|(off, _)| text.contains(off) && (word == first || text == "false"))?;
            Some(self.replace_word(step, word, &text.replace(off, on)))
        });
        flipped.unwrap_or_default()
    }

    pub(super) fn copy_words(&self, from: StepId, words: &[WordIndex], to: StepId) -> Vec<Way> {
        let written = self.as_written(from, words, self.dialect(self.command(to).span));
        let plain: Vec<_> = words.iter().map(|&word| self.command(from).text_of(word)).collect();
        let literally = self
            .add_flags(to, &literal(&plain))
            .into_iter()
            .map(|way| Way { cost: way.cost + IN_COMMAND, ..way });
        self.add_flags(to, &written).into_iter().chain(literally).collect()
    }

    pub(super) fn compile_as(&self, step: StepId, language: Language) -> Vec<Way> {
        let is_nvcc = driver_of(self.step(step)).is_some_and(|driver| driver.vendor == Vendor::Nvcc);
        let name = match language {
            Language::Cuda => "cu",
            Language::Hip => "hip",
            Language::Cxx => "c++",
            Language::C => "c",
            Language::Fortran => "f95",
        };

        let Some(compile) = self.step(step).compile() else { return Vec::new() };
        let flags = literal(&["-x", name]);
        // `-x` must precede the source, and breaks any link that shares its variable.
        let is_placed_well = |way: &Way| {
            way.changes.iter().all(|change| !matches!(change, Change::Insert(_, Position::End, _)))
        };

        let mut ways = self.insert_tokens_before(step, compile.source_word, &flags);
        ways.extend(self.add_flags(step, &flags).into_iter().filter(is_placed_well));
        if language != Language::Cuda || is_nvcc {
            return ways;
        }

        let title = format!("Compile {} with nvcc -x cu", compile.source.file_name());
        let with_nvcc = super::together([self.use_driver(step, language), ways]);
        self.own_rule_as_cuda(step).into_iter().chain(with_nvcc).map(|way| way.titled(&title)).collect()
    }

    /// A rule for this one object, where the rule that makes it now also serves others.
    fn own_rule_as_cuda(&self, step: StepId) -> Option<Way> {
        let (rule, command) = (self.rule(step).filter(|rule| rule.is_shared)?, self.command(step));
        let is_portable = |&word: &WordIndex| {
            ["-I", "-D", "-O", "-std="].iter().any(|start| {
                command.text_of(word).starts_with(start) && !takes_a_value(command.text_of(word))
            })
        };

        let kept: Vec<_> = (1..command.words.len()).filter(is_portable).collect();
        let mut tokens = self.driver_for(step, Language::Cuda);
        tokens.extend(self.as_written(step, &kept, Dialect::Make));
        let names = [rule.target.as_str(), command.text_of(self.step(step).compile()?.source_word)];
        let [target, source] =
            names.map(|name| Token::Literal(name.to_owned()).spelt(Kind::Prerequisites, Dialect::Make));

        let text = format!(
            "{}: {}\n\t{} -x cu -c $< -o $@",
            target?,
            source?,
            spell(&tokens, Kind::Command, Dialect::Make)?
        );
        Some(Way::new(0, "", [self.add_rule(step, &text)?]))
    }
}
