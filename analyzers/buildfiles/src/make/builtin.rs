//! The variables and rules that GNU make knows unasked, and suffix rules.

use std::rc::Rc;

use forelink_model::Name;

use super::Make;
use super::pattern::Pattern;
use super::rules::{PatternRule, Prerequisite, Prerequisites, Recipe, RecipeLine};
use super::variables::{Source, Variable};
use crate::traced::Traced;

/// Those that describe make itself, and that `-R` leaves.
const OWN_VARIABLES: [(&str, &str); 8] = [
    ("MAKE", "make"),
    ("MAKE_COMMAND", "make"),
    ("MAKE_VERSION", "4.3"),
    ("MAKE_HOST", "x86_64-pc-linux-gnu"),
    ("SHELL", "/bin/sh"),
    (".SHELLFLAGS", "-c"),
    (".RECIPEPREFIX", ""),
    (
        ".FEATURES",
        "target-specific order-only second-expansion else-if shortest-stem undefine oneshell nocomment \
         grouped-target archives jobserver output-sync",
    ),
];

const RULE_VARIABLES: [(&str, &str); 32] = [
    ("AR", "ar"),
    ("ARFLAGS", "rv"),
    ("AS", "as"),
    ("CC", "cc"),
    ("CPP", "$(CC) -E"),
    ("CXX", "g++"),
    ("F77", "$(FC)"),
    ("F77FLAGS", "$(FFLAGS)"),
    ("FC", "f77"),
    ("LD", "ld"),
    ("LEX", "lex"),
    ("RM", "rm -f"),
    ("YACC", "yacc"),
    ("OUTPUT_OPTION", "-o $@"),
    ("COMPILE.c", "$(CC) $(CFLAGS) $(CPPFLAGS) $(TARGET_ARCH) -c"),
    ("COMPILE.cc", "$(CXX) $(CXXFLAGS) $(CPPFLAGS) $(TARGET_ARCH) -c"),
    ("COMPILE.C", "$(COMPILE.cc)"),
    ("COMPILE.cpp", "$(COMPILE.cc)"),
    ("COMPILE.f", "$(FC) $(FFLAGS) $(TARGET_ARCH) -c"),
    ("COMPILE.F", "$(FC) $(FFLAGS) $(CPPFLAGS) $(TARGET_ARCH) -c"),
    ("COMPILE.s", "$(AS) $(ASFLAGS) $(TARGET_MACH)"),
    ("COMPILE.S", "$(CC) $(ASFLAGS) $(CPPFLAGS) $(TARGET_MACH) -c"),
    ("LINK.o", "$(CC) $(LDFLAGS) $(TARGET_ARCH)"),
    ("LINK.c", "$(CC) $(CFLAGS) $(CPPFLAGS) $(LDFLAGS) $(TARGET_ARCH)"),
    ("LINK.cc", "$(CXX) $(CXXFLAGS) $(CPPFLAGS) $(LDFLAGS) $(TARGET_ARCH)"),
    ("LINK.C", "$(LINK.cc)"),
    ("LINK.cpp", "$(LINK.cc)"),
    ("LINK.f", "$(FC) $(FFLAGS) $(LDFLAGS) $(TARGET_ARCH)"),
    ("LINK.F", "$(FC) $(FFLAGS) $(CPPFLAGS) $(LDFLAGS) $(TARGET_ARCH)"),
    ("LEX.l", "$(LEX) $(LFLAGS) -t"),
    ("YACC.y", "$(YACC) $(YFLAGS)"),
    (".LIBPATTERNS", "lib%.so lib%.a"),
];

/// In the order in which their rules are tried.
const SUFFIXES: &str = ".out .a .ln .o .c .cc .C .cpp .p .f .F .m .r .y .l .ym .yl .s .S .mod .sym .def .h .info \
                        .dvi .tex .texinfo .texi .txinfo .w .ch .web .sh .elc .el";

/// The built-in recipe that turns one suffix into another, or into none.
fn suffix_recipe(from: &str, to: &str) -> Option<String> {
    let is_compiled = matches!(from, ".c" | ".cc" | ".C" | ".cpp" | ".f" | ".F");
    Some(match (from, to) {
        (_, "") if is_compiled || from == ".o" => format!("$(LINK{from}) $^ $(LOADLIBES) $(LDLIBS) -o $@"),
        (_, ".o") if is_compiled => format!("$(COMPILE{from}) $(OUTPUT_OPTION) $<"),
        (".s" | ".S", ".o") => format!("$(COMPILE{from}) -o $@ $<"),
        (".y", ".c") => "$(YACC.y) $<\nmv -f y.tab.c $@".to_owned(),
        (".l", ".c") => "$(LEX.l) $< > $@".to_owned(),
        _ => return None,
    })
}

fn recipe(text: &str) -> Rc<Recipe> {
    let line = |text| RecipeLine { text: Traced::outside(text), span: None, doubt: None };
    Rc::new(Recipe { lines: text.lines().map(line).collect(), place: None, doubt: None })
}

fn pattern_rule(target: &str, prerequisite: &str, recipe: Rc<Recipe>) -> PatternRule {
    let normal = vec![Prerequisite::new(Traced::outside(prerequisite), None)];
    let prerequisites = Prerequisites { normal, ..Prerequisites::default() };
    PatternRule::new(vec![Pattern::parse(&Traced::outside(target))], prerequisites, Some(recipe), false)
}

impl Make<'_, '_> {
    pub(super) fn define_builtins(&mut self) {
        let for_rules = RULE_VARIABLES.iter().filter(|_| !self.invocation.lacks_builtin_variables);
        for &(name, value) in OWN_VARIABLES.iter().chain(for_rules) {
            let variable = Variable::recursive(Traced::outside(value), None, Source::Default);
            self.variables.global.insert(name.into(), Rc::new(variable));
        }
        if !self.invocation.lacks_builtin_rules {
            self.rules.suffixes.extend(SUFFIXES.split_ascii_whitespace().map(Name::from));
        }
    }

    pub(super) fn undefine_rule_variables(&mut self) {
        let is_for_rules = |name: &Name| RULE_VARIABLES.iter().any(|(own, _)| name == own);
        self.variables
            .global
            .retain(|name, variable| variable.source != Source::Default || !is_for_rules(name));
    }

    /// Turns the suffix rules into pattern rules, which come after those that the makefile states.
    pub(super) fn convert_suffix_rules(&mut self, has_builtins: bool) {
        let suffixes: Vec<_> = self.rules.suffixes.iter().map(Name::as_str).collect();
        let stated: Vec<_> =
            self.rules.targets.iter().filter(|(name, _)| self.is_suffix_rule(name)).collect();
        let mut rules = Vec::new();

        for from in &suffixes {
            let stated: Vec<_> =
                stated.iter().filter_map(|(name, target)| Some((name.strip_prefix(from)?, target))).collect();
            for to in [""].iter().chain(&suffixes).filter(|to| *to != from) {
                let own = stated
                    .iter()
                    .find(|(rest, _)| rest == to)
                    .and_then(|(_, target)| target.rules.first()?.recipe.clone());
                let builtin = || suffix_recipe(from, to).filter(|_| has_builtins).map(|text| recipe(&text));
                let Some(recipe) = own.or_else(builtin) else { continue };
                if *to == ".a" {
                    rules.push(pattern_rule("(%.o)", &format!("%{from}"), recipe.clone()));
                }
                rules.push(pattern_rule(&format!("%{to}"), &format!("%{from}"), recipe));
            }
        }

        rules.extend(has_builtins.then(|| pattern_rule("(%)", "%", recipe("$(AR) $(ARFLAGS) $@ $<"))));
        rules.retain(|rule| !self.rules.patterns.iter().any(|stated| stated.has_shape_of(rule)));
        self.rules.patterns.extend(rules.into_iter().map(Rc::new));
    }

    /// Whether `name` is one known suffix, or two.
    pub(super) fn is_suffix_rule(&self, name: &str) -> bool {
        let suffixes = &self.rules.suffixes;
        let mut rests = suffixes.iter().filter_map(|suffix| name.strip_prefix(suffix.as_str()));
        rests.any(|rest| rest.is_empty() || suffixes.iter().any(|suffix| *suffix == rest))
    }
}
