//! The policies that change what a build does.

use forelink_model::Version;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policy {
    number: u16,
    since: Version,
}

impl Policy {
    /// A target is linked either with keywords or without.
    pub const ONE_LINK_FORM: Self = Self::new(23, 3, 0);
    /// `if("x")` no longer reads the variable `x`.
    pub const QUOTED_IS_LITERAL: Self = Self::new(54, 3, 1);
    /// Archives, object libraries and programs get the flags for visibility too.
    pub const VISIBILITY_EVERYWHERE: Self = Self::new(63, 3, 3);
    /// Programs are no longer linked with `-rdynamic`.
    pub const NO_DYNAMIC_EXPORTS: Self = Self::new(65, 3, 4);
    /// `INTERPROCEDURAL_OPTIMIZATION` is no longer for Intel's compilers alone.
    pub const LINK_TIME_OPTIMISATION: Self = Self::new(69, 3, 9);
    /// `target_sources` takes a relative path from the folder of the call, and not of the target.
    pub const SOURCES_FROM_CALLER: Self = Self::new(76, 3, 13);
    /// `option` leaves a normal variable alone.
    pub const OPTION_HONOURS_VARIABLE: Self = Self::new(77, 3, 13);
    /// A static library's private dependencies pass on their link options.
    pub const PRIVATE_LINK_OPTIONS: Self = Self::new(99, 3, 17);
    /// `CMAKE_CUDA_ARCHITECTURES` has a default.
    pub const DEFAULT_ARCHITECTURE: Self = Self::new(104, 3, 18);
    /// Link options reach the device link.
    pub const DEVICE_LINK_OPTIONS: Self = Self::new(105, 3, 18);
    /// A source's `LANGUAGE` gives its compile a `-x`.
    pub const LANGUAGE_FLAG: Self = Self::new(119, 3, 20);
    /// `set(CACHE)` leaves a normal variable alone.
    pub const CACHE_KEEPS_VARIABLE: Self = Self::new(126, 3, 21);

    const ALL: [Self; 12] = [
        Self::ONE_LINK_FORM,
        Self::QUOTED_IS_LITERAL,
        Self::VISIBILITY_EVERYWHERE,
        Self::NO_DYNAMIC_EXPORTS,
        Self::LINK_TIME_OPTIMISATION,
        Self::SOURCES_FROM_CALLER,
        Self::OPTION_HONOURS_VARIABLE,
        Self::PRIVATE_LINK_OPTIONS,
        Self::DEFAULT_ARCHITECTURE,
        Self::DEVICE_LINK_OPTIONS,
        Self::LANGUAGE_FLAG,
        Self::CACHE_KEEPS_VARIABLE,
    ];

    const fn new(number: u16, major: u16, minor: u16) -> Self {
        Self { number, since: Version::new(major, minor) }
    }
}

/// The last policy of each release, from cmake-policies(7).
const LAST_OF_RELEASE: [(u16, u16, u16); 23] = [
    (3, 10, 71),
    (3, 11, 72),
    (3, 12, 75),
    (3, 13, 81),
    (3, 14, 88),
    (3, 15, 94),
    (3, 16, 97),
    (3, 17, 102),
    (3, 18, 108),
    (3, 19, 114),
    (3, 20, 120),
    (3, 21, 126),
    (3, 22, 128),
    (3, 23, 129),
    (3, 24, 139),
    (3, 25, 142),
    (3, 26, 143),
    (3, 27, 151),
    (3, 28, 155),
    (3, 29, 161),
    (3, 30, 170),
    (3, 31, 180),
    (4, 0, 186),
];

/// Whether a CMake has a policy such as `CMP0077`. One that is newer than the table has them all.
pub fn exists(name: &str, running: Option<Version>) -> bool {
    let Some(number) = name.strip_prefix("CMP").and_then(|digits| digits.parse::<u16>().ok()) else {
        return false;
    };
    let release = LAST_OF_RELEASE
        .iter()
        .find(|&&(major, minor, _)| running.is_some_and(|it| it <= Version::new(major, minor)));
    release.is_none_or(|&(.., last)| number <= last)
}

#[derive(Clone, Debug, Default)]
pub struct Policies {
    pub version: Option<Version>,
    /// What `cmake_policy(SET)` chose since, latest last.
    chosen: Vec<(u16, bool)>,
}

impl Policies {
    /// `default` gives the value of a variable such as `CMAKE_POLICY_DEFAULT_CMP0077`, which decides
    /// a policy that is newer than the version.
    pub fn of_version<'v>(version: Version, default: impl Fn(&str) -> &'v str) -> Self {
        let mut policies = Self { version: Some(version), chosen: Vec::new() };
        for Policy { number, since } in Policy::ALL {
            if since > version && default(&format!("CMAKE_POLICY_DEFAULT_CMP{number:04}")) == "NEW" {
                policies.chosen.push((number, true));
            }
        }
        policies
    }

    /// Takes a name such as `CMP0077`.
    pub fn choose(&mut self, name: &str, is_new: bool) {
        if let Some(number) = name.strip_prefix("CMP").and_then(|digits| digits.parse().ok()) {
            self.chosen.retain(|&(other, _)| other != number);
            self.chosen.push((number, is_new));
        }
    }

    pub fn is_new(&self, policy: Policy) -> bool {
        let chosen = self.chosen.iter().find(|&&(number, _)| number == policy.number);
        chosen.map_or(self.version >= Some(policy.since), |&(_, is_new)| is_new)
    }
}
