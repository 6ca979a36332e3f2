//! Why the IR gives no result for a launch.

pub(super) enum Stop {
    /// What the thread does, to follow "the IR".
    Undefined(String),
    /// The same, where a larger buffer may help.
    OutOfBounds(String),
    Unsupported(String),
    Endless,
}

pub(super) type Step<T = ()> = Result<T, Stop>;

pub(super) fn undefined<T>(deed: &str) -> Step<T> {
    Err(Stop::Undefined(deed.to_owned()))
}

pub(super) fn unsupported<T>(name: &str) -> Step<T> {
    Err(Stop::Unsupported(format!("`{name}` of this type")))
}
