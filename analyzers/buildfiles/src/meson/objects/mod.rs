//! The methods of Meson's values.

mod build;
mod compiler;
mod containers;
mod modules;
mod text;

use std::sync::Arc;

pub use self::containers::{contains, index};
pub use self::text::{join_paths, substitute};
use super::functions::{self, Arguments};
use super::language::Interpreter;
use super::language::syntax::Call;
use super::language::value::{Data, Feature, Value};

pub fn call(meson: &mut Interpreter, object: &Value, call: &Arc<Call>) -> Value {
    let Some(call) = &Arguments::evaluate(meson, call) else { return Data::Disabler.into() };
    meson.spend(object.size, call.span);

    let result = match (&object.data, call.name()) {
        (Data::Disabler | Data::NotFound, "found") => Some(false.into()),
        (Data::Disabler, _) => Some(Data::Disabler.into()),
        // Meson fetches an absent subproject.
        (Data::Unknown(gap), "found") if gap.kind == forelink_model::GapKind::AbsentPackage => {
            return Value::from(true).assuming(object.doubt.clone());
        }
        (Data::Unknown(_), _) => return object.clone(),
        (Data::Text(own), _) => text::method(meson, own, call),
        (Data::Bool(_) | Data::Integer(_), _) => text::of_scalar(object, call),
        (Data::List(_) | Data::Dictionary(_), _) => containers::method(object, call),
        (Data::Configuration(entries), _) => containers::of_configuration(meson, entries, call),
        (&Data::Feature(feature), _) => of_feature(feature, call),
        (&Data::Compiler(language), _) => compiler::method(meson, language, call),
        (&Data::Dependency(dependency), _) => build::of_dependency(meson, dependency, call),
        (&Data::Target(target), _) => build::of_target(meson, target, call),
        (&Data::Subproject(package), _) => build::of_subproject(meson, package, call),
        (Data::Generator(_), "process") => Some(functions::process(meson, object, call)),
        (Data::Module(name), _) => modules::method(meson, name, call),
        (Data::Meson, _) => modules::of_meson(meson, call),
        (Data::Machine, _) => modules::of_machine(call),
        (Data::Program(_), "extension_module" | "dependency") => modules::of_python(meson, call),
        (data, _) => build::of_file(data, call),
    };

    let result =
        result.unwrap_or_else(|| meson.unknown_from([object], &format!(".{}()", call.name()), call.span));
    // A placeholder in a text is in doubt by itself.
    let is_text = matches!(result.data, Data::Text(_));
    result.assuming(if is_text { object.doubt.clone() } else { object.uncertainty() })
}

fn of_feature(feature: Feature, call: &Arguments) -> Option<Value> {
    let holds = call.get(0).is_true();
    let changed = match (call.name(), feature) {
        ("enabled", _) => return Some((feature == Feature::Enabled).into()),
        ("disabled", _) => return Some((feature == Feature::Disabled).into()),
        ("auto", _) => return Some((feature == Feature::Auto).into()),
        ("allowed", _) => return Some((feature != Feature::Disabled).into()),
        ("disable_auto_if" | "disable_if", Feature::Auto) if holds => Feature::Disabled,
        ("enable_auto_if" | "enable_if", Feature::Auto) if holds => Feature::Enabled,
        ("require", Feature::Auto) if !holds => Feature::Disabled,
        ("disable_auto_if" | "disable_if" | "enable_auto_if" | "enable_if" | "require", _) => feature,
        _ => return None,
    };
    Some(
        Value::from(Data::Feature(changed)).assuming(call.uncertainty().filter(|_| feature == Feature::Auto)),
    )
}
