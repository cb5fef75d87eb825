//! OpenMP, OpenACC, CUDA Fortran and compilers' own directives.

use forelink_model::{BlindSpot, Gap, GapKind, Hidden, Name};

use super::runtime::Service;
use crate::fortran::names::symbols::Attributes;
use crate::fortran::text::cursor::Cursor;
use crate::fortran::units::Compiler;

const SENTINEL_LENGTH: usize = 4;
const COMPUTE_CONSTRUCTS: [&str; 3] = ["parallel", "kernels", "serial"];

impl<'c> Compiler<'c> {
    pub fn declarative_directive(&mut self, text: &'c str) {
        let mut cursor = Cursor(text);
        let sentinel = cursor.take(SENTINEL_LENGTH);
        if sentinel == "$acc" && cursor.eat("routine") {
            self.device_routines.insert(cursor.group().map_or(self.place.procedure, |name| name.0));
            self.output.offloads(self.code.span(text));
        } else if cursor.eat("ignore_tkr") {
            self.ignore_types(cursor);
        } else if cursor.eat("attributes") {
            self.compiler_attributes(cursor);
        } else if sentinel.starts_with('d') && cursor.eat("if") && self.doubt.is_none() {
            let (span, message) =
                (self.code.span(text), "conditional compilation by directive is not evaluated");
            let gap =
                Gap::new(GapKind::NotEvaluated, "!DEC$ IF", span, message).settled_by("use #if, which is");
            self.doubt = Some(gap.subject);
            self.output.object.blind_spots.push(BlindSpot { gap: gap.shared(), hides: Hidden::Nothing });
        }
    }

    fn ignore_types(&mut self, list: Cursor<'c>) {
        let name_of = |mut item: Cursor<'c>| {
            item.group();
            item.name()
        };
        let mut names: Vec<_> = list.items().filter_map(name_of).collect();
        if names.is_empty() {
            names.extend(self.scopes.names.keys());
        }
        for name in names {
            self.scopes.declare(name).attributes |= Attributes::UNCHECKED;
        }
    }

    /// `no_arg_check`, and Intel's attributes, which change a procedure's symbol and convention.
    fn compiler_attributes(&mut self, cursor: Cursor<'c>) {
        let Some((attributes, names)) = cursor.0.rsplit_once("::") else { return };
        let has = |wanted| attributes.split(',').any(|attribute| attribute == wanted);
        let alias = attributes.split_once("alias:").map(|(_, quoted)| Cursor(quoted).string());
        for name in names.split(',') {
            if has("no_arg_check") {
                self.scopes.declare(name).attributes |= Attributes::UNCHECKED;
            } else if alias.is_some() || has("c") {
                self.aliases.insert(name, Name::from(alias.unwrap_or(name)));
            } else if has("value") {
                self.scopes.declare(name).attributes |= Attributes::VALUE;
            }
        }
    }

    pub fn executable_directive(&mut self, text: &'c str) {
        let mut cursor = Cursor(text);
        let sentinel = cursor.take(SENTINEL_LENGTH);
        let is_end = cursor.eat("end");
        let is_compute = COMPUTE_CONSTRUCTS.iter().any(|construct| cursor.eat(construct));

        match sentinel {
            "$acc" if is_compute && is_end => self.place.in_compute_region = false,
            "$acc" if is_compute => {
                self.needs(Service::OpenAcc, text);
                self.output.offloads(self.code.span(text));
                self.place.offloads_next_loop = cursor.eat("loop");
                self.place.in_compute_region = !self.place.offloads_next_loop;
            }
            "$cuf" => {
                self.output.offloads(self.code.span(text));
                self.place.offloads_next_loop = true;
            }
            "$omp" if is_end => {}
            "$omp" if is_compute => self.needs(Service::OpenMp, text),
            "$omp" if cursor.eat("target") => self.output.offloads(self.code.span(text)),
            _ => {}
        }
    }
}
