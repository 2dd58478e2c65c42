//! Text and its marks.

use std::fmt;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    Public,
    /// Holds remembered secrets among text that may be shown.
    Partly,
    Wholly,
}

/// A file that values were read from, kept so that an error can show its line.
pub struct Source {
    pub path: PathBuf,
    /// Absent where the content is secret.
    pub content: Option<String>,
}

#[derive(Clone)]
pub struct Position {
    pub source: Arc<Source>,
    pub line: usize,
    pub column: usize,
}

impl Position {
    /// The start of something that has no lines to show, such as a flag.
    pub fn start_of(name: impl Into<PathBuf>) -> Self {
        Self { source: Arc::new(Source { path: name.into(), content: None }), line: 1, column: 1 }
    }

    pub fn source_line(&self) -> Option<&str> {
        self.source.content.as_ref()?.lines().nth(self.line.checked_sub(1)?)
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.source.path.display(), self.line, self.column)
    }
}

impl fmt::Debug for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Text is *unsafe*, and so never templated, unless it has a position: only what an author wrote has one.
#[derive(Clone)]
pub struct Text(Arc<Marked>);

struct Marked {
    text: String,
    position: Option<Position>,
    secrecy: Secrecy,
    is_markup: bool,
}

impl Text {
    pub fn new(text: impl Into<String>) -> Self {
        Self(Arc::new(Marked { text: text.into(), position: None, secrecy: Secrecy::Public, is_markup: false }))
    }

    pub fn authored(text: impl Into<String>, position: Position) -> Self {
        Self(Arc::new(Marked {
            text: text.into(),
            position: Some(position),
            secrecy: Secrecy::Public,
            is_markup: false,
        }))
    }

    /// Jinja's `Markup`: HTML that is not escaped again.
    pub fn markup(text: impl Into<String>) -> Self {
        Self(Arc::new(Marked { text: text.into(), position: None, secrecy: Secrecy::Public, is_markup: true }))
    }

    pub fn is_markup(&self) -> bool {
        self.0.is_markup
    }

    /// A piece of this text, with its marks.
    pub fn part(&self, text: impl Into<String>) -> Self {
        Self(Arc::new(Marked {
            text: text.into(),
            position: self.0.position.clone(),
            secrecy: self.0.secrecy,
            is_markup: false,
        }))
    }

    pub fn with_secrecy(&self, secrecy: Secrecy) -> Self {
        Self(Arc::new(Marked {
            text: self.0.text.clone(),
            position: self.0.position.clone(),
            secrecy,
            is_markup: self.0.is_markup,
        }))
    }

    pub fn position(&self) -> Option<&Position> {
        self.0.position.as_ref()
    }

    pub fn secrecy(&self) -> Secrecy {
        self.0.secrecy
    }

    pub fn is_template(&self) -> bool {
        self.0.position.is_some() && Self::looks_like_a_template(self)
    }

    pub fn looks_like_a_template(text: &str) -> bool {
        ["{{", "{%", "{#"].iter().any(|opening| text.contains(opening)) || text.starts_with("#jinja2:")
    }

    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Deref for Text {
    type Target = str;
    fn deref(&self) -> &str {
        &self.0.text
    }
}
