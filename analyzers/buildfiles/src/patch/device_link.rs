//! Adds a device link before a host link.

use forelink_model::{FilePath, InputName, StepId, WordIndex};

use super::change::Change;
use super::inputs::NewInput;
use super::libraries::is_library;
use super::list::{Dialect, Kind, List};
use super::spelling::{Token, literal, spell};
use super::{Way, Writer, together};

impl Writer<'_> {
    pub(super) fn add_device_link(&self, link: StepId, inputs: &[StepId], like: StepId) -> Vec<Way> {
        let own = self.step(link).inputs();
        let Some(path) = self.device_link_path(link, inputs) else { return Vec::new() };
        let archives = own.iter().filter(|input| is_library(input) && input.made_by.is_some());
        let before = archives.filter_map(|input| input.word).min();
        let has_runtime = own.iter().any(|input| input.named == InputName::Library("cudadevrt".into()));
        let last_built =
            own.iter().filter(|input| input.made_by.is_some()).filter_map(|input| input.word).max();

        let runtime = match has_runtime {
            true => vec![Way::default()],
            false => self.place_library(link, &literal(&["-lcudadevrt"]), last_built),
        };

        let may_be_rule = inputs.iter().all(|&input| self.has_own_rule(input, link));
        let mut ways = Vec::new();
        for (as_rule, cost) in
            [(true, 0), (false, 60)].into_iter().filter(|&(as_rule, _)| may_be_rule || !as_rule)
        {
            let made = self
                .make_device_link(link, inputs, like, path, as_rule)
                .map(|change| Way::new(cost, "", [change]));
            let mut placed =
                self.places_for_input(link, &NewInput { path, is_target: as_rule, sibling: None, before });
            placed.retain(|way| {
                way.changes.iter().all(|change| match change {
                    Change::Insert(list, ..) => self.may_hold_device_link(link, inputs, *list, as_rule),
                    _ => true,
                })
            });
            let placed = self.confined(link, placed);
            ways.extend(together([made.into_iter().collect(), placed, runtime.clone()]));
        }
        ways.into_iter().map(|way| way.titled(format!("Add a device link ({})", path.file_name()))).collect()
    }

    /// The result is no source's object, so it stays out of the lists of those. Under a condition it has to join
    /// one, which must not be a list that its own rule waits for.
    fn may_hold_device_link(&self, link: StepId, inputs: &[StepId], list: List, as_rule: bool) -> bool {
        let Some(variable) = list.variable() else { return as_rule || list.kind != Kind::Prerequisites };

        let layout = self.layout(link);
        let others =
            self.step(link).inputs().iter().filter(|it| it.made_by.is_some_and(|by| !inputs.contains(&by)));
        let mut slots = others.filter_map(|input| input.word).flat_map(|word| layout.route(word));
        as_rule
            && !self.circumstances.guards_of(link).is_empty()
            && slots.any(|it| it.list.variable() == Some(variable))
    }

    /// `dlink.o` among the objects, or a name of the program's own where the build has other links.
    fn device_link_path(&self, link: StepId, inputs: &[StepId]) -> Option<FilePath> {
        let (folder, program) = (self.command(link).folder, self.step(link).output?);
        let objects = inputs
            .iter()
            .filter_map(|&input| self.step(input).output)
            .filter(|output| output.extension() == "o");
        let beside = objects.map(FilePath::parent).find(|beside| beside.is_within(folder)).unwrap_or(folder);
        let is_alone = self
            .plan
            .steps
            .iter()
            .filter(|step| step.link().is_some())
            .all(|step| step.output == Some(program));

        let names =
            is_alone.then(|| "dlink.o".to_owned()).into_iter().chain([format!("{}_dlink.o", program.stem())]);
        names
            .map(|name| beside.join(&name))
            .find(|&path| self.plan.steps.iter().all(|step| step.output != Some(path)))
    }

    fn make_device_link(
        &self,
        link: StepId,
        inputs: &[StepId],
        like: StepId,
        path: FilePath,
        as_rule: bool,
    ) -> Option<Change> {
        let dialect = self.dialect(self.command(link).span);
        let (model, folder) = (self.command(like), self.command(link).folder);
        let device = &self.step(like).compile()?.device;
        let host_compiler =
            model.position(|word| word.starts_with("-ccbin") || word.starts_with("--compiler-bindir"));
        let host_compiler =
            host_compiler.map(|word| word..=word + usize::from(!model.text_of(word).contains('=')));

        let mut words: Vec<WordIndex> = [0]
            .into_iter()
            .chain(host_compiler.into_iter().flatten())
            .chain(device.architecture_words.iter().copied())
            .collect();
        words.sort_unstable();
        words.dedup();
        let is_near = model.folder == folder || dialect == Dialect::Shell;
        let plain: Vec<_> = words.iter().map(|&word| model.text_of(word)).collect();
        let mut tokens = if is_near { self.as_written(like, &words, dialect) } else { literal(&plain) };
        tokens.extend(literal(if device.lto { &["-dlto"][..] } else { &[] }));
        tokens.extend(literal(if self.step(link).link()?.shared {
            &["-Xcompiler", "-fPIC"][..]
        } else {
            &[]
        }));
        let start = spell(&tokens, Kind::Command, dialect)?;
        let kind = if as_rule { Kind::Prerequisites } else { Kind::Command };
        let output = self.path_token(link, path).spelt(kind, dialect)?;
        let inputs = spell(&self.spelt_inputs(link, inputs, dialect)?, kind, dialect)?;

        match as_rule {
            true => self.add_rule(link, &format!("{output}: {inputs}\n\t{start} -dlink $^ -o $@")),
            false => self.add_command_before(link, &format!("{start} -dlink {inputs} -o {output}")),
        }
    }

    /// The outputs of `inputs`, by the link's own variables where those name them and nothing else.
    fn spelt_inputs(&self, link: StepId, inputs: &[StepId], dialect: Dialect) -> Option<Vec<Token>> {
        let (command, own) = (self.command(link), self.step(link).inputs());
        let word_of = |maker: StepId| {
            let named = own
                .iter()
                .find(|input| input.made_by == Some(maker) && matches!(input.named, InputName::Path(_)));
            named.and_then(|input| input.word).filter(|&word| !command.text_of(word).starts_with('-'))
        };

        let mut words: Vec<_> = inputs.iter().filter_map(|&maker| word_of(maker)).collect();
        words.sort_unstable();
        let respelt = |token| match token {
            Token::Literal(name) => self.path_token(link, command.folder.join(&name)),
            written => written,
        };

        let mut tokens: Vec<_> = self.as_written(link, &words, dialect).into_iter().map(respelt).collect();
        for &maker in inputs.iter().filter(|&&maker| word_of(maker).is_none()) {
            tokens.push(self.path_token(link, self.step(maker).output?));
        }
        Some(tokens)
    }
}
