//! Everything that reaches the terminal passes through here, and is escaped on the way.

use std::{
    fmt::Display,
    io::{self, ErrorKind, Write},
    path::Path,
};

use comfy_table::{Table, presets};
use inquest_declaration::Problems;
use inquest_service::{
    ErrorCode, ServiceError,
    render::{Page, escape, escape_json},
};
use serde::Serialize;
use serde_json::json;

/// How results are printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Output {
    Text,
    Json,
    Markdown,
    /// A run's report as a page. Whatever else is printed is text.
    Html,
}

pub(crate) type Printed = Result<(), ServiceError>;

impl Output {
    /// Prints a value as JSON, or as its page.
    pub(crate) fn page<T: Serialize>(self, value: &T) -> Printed
    where
        for<'a> Page: From<&'a T>,
    {
        match self {
            Self::Text | Self::Html => write(anstream::stdout(), Page::from(value).to_terminal().as_bytes()),
            Self::Markdown => raw(Page::from(value).to_markdown().as_bytes()),
            Self::Json => print_json(value),
        }
    }

    /// Prints a value as JSON, or these lines.
    pub(crate) fn lines<L: AsRef<str>>(self, value: &impl Serialize, lines: impl IntoIterator<Item = L>) -> Printed {
        match self {
            Self::Json => print_json(value),
            Self::Text | Self::Markdown | Self::Html => {
                raw(lines.into_iter().map(|line| escape(line.as_ref()) + "\n").collect::<String>().as_bytes())
            }
        }
    }

    /// A remark for a person, kept off standard output.
    pub(crate) fn note(self, text: &str) {
        if self != Self::Json {
            print_to_stderr(&escape(text));
        }
    }

    pub(crate) fn error(self, error: &ServiceError) {
        if self == Self::Json {
            let mut body = json!(error);
            if let (Some(body), Some(problems)) = (body.as_object_mut(), &error.problems) {
                body.insert("problems".into(), problems.iter().map(|problem| json!(problem)).collect());
            }
            // If standard output is gone too, the message below is all that is left.
            let _ = print_json(&json!({ "error": body }));
        }
        match &error.problems {
            Some(problems) => print_problems(problems),
            None => print_to_stderr(&format!(
                "error: {}",
                error.message.lines().map(escape).collect::<Vec<_>>().join("\n  ")
            )),
        }
        error.hint.iter().for_each(|hint| print_to_stderr(&format!("hint: {}", escape(hint))));
    }
}

/// A variant without fields, as JSON names it.
pub(crate) fn word(variant: impl Serialize) -> String {
    json!(variant).as_str().unwrap_or_default().to_owned()
}

/// Lays rows out in columns.
pub(crate) fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Vec<String> {
    let mut table = Table::new();
    table
        .load_preset(presets::NOTHING)
        .set_header(header)
        .add_rows(rows.into_iter().map(|row| row.map(|cell| escape(&cell))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.lines().map(|line| line.trim_end().to_owned()).collect()
}

/// Shows each fault under its line of the declaration.
pub(crate) fn print_problems(problems: &Problems) {
    print_to_stderr(format!("{:?}", miette::Report::new(problems.clone())).trim_end());
}

pub(crate) fn json_text(value: &impl Serialize) -> Result<String, ServiceError> {
    let json = serde_json::to_string_pretty(value).map_err(|error| ServiceError::new(ErrorCode::Storage, error))?;
    Ok(escape_json(&json) + "\n")
}

/// Writes bytes as they are.
pub(crate) fn raw(bytes: &[u8]) -> Printed {
    write(io::stdout(), bytes)
}

pub(crate) fn write_file(file: &Path, text: &str) -> Printed {
    std::fs::write(file, text).map_err(|error| unwritable(file.display(), &error))
}

pub(crate) fn unwritable(name: impl Display, error: &io::Error) -> ServiceError {
    ServiceError::new(ErrorCode::Storage, format!("cannot write {name}: {error}"))
}

fn print_json(value: &impl Serialize) -> Printed {
    raw(json_text(value)?.as_bytes())
}

fn write(mut stream: impl Write, bytes: &[u8]) -> Printed {
    match stream.write_all(bytes).and_then(|()| stream.flush()) {
        // A reader such as `head` may leave early.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(unwritable("the output", &error)),
        _ => Ok(()),
    }
}

fn print_to_stderr(text: &str) {
    // There is nowhere left to report a failure to.
    let _ = writeln!(anstream::stderr(), "{text}");
}
