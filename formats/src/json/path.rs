//! The paths of `get_json_object`, such as `$.items[*].name`.

use firesteel_types::{as_text, with_stack};

use super::pick::{Picker, Picks};
use super::tape::{Json, Kind, Syntax, Tape};
use super::write::LAST_OF_16_BITS;

#[derive(Debug)]
pub struct JsonPath(pub(super) Vec<Step>);

#[derive(Debug)]
pub(super) enum Step {
    /// The first member of this name that leads anywhere.
    Member(String),
    /// The last member of this name that is not null.
    LastMember(String),
    Element(usize),
    EachElement,
}

/// How a value at the end of the path is written.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// A string has no quotes.
    Alone,
    InList,
    /// An array stands for its elements.
    Flattened,
}

/// The texts that a path has led to.
struct Found {
    texts: Vec<String>,
    /// Characters beyond it are written as escapes.
    last_plain: char,
}

impl JsonPath {
    /// `None` for a path that is malformed or can match nothing.
    pub fn parse(text: &str) -> Option<Self> {
        let (mut rest, mut steps) = (text.strip_prefix('$')?, Vec::new());
        while !rest.is_empty() {
            let inside;
            if let Some(after) = rest.strip_prefix('.') {
                let after = after.trim_start();
                (inside, rest) = after.split_at(after.find(['.', '[']).unwrap_or(after.len()));
                steps.push(member(inside)?);
            } else if let Some(after) = rest.strip_prefix("['") {
                (inside, rest) = after.trim_start().split_once("']")?;
                steps.push(member(inside).filter(|_| !inside.contains('\''))?);
            } else {
                (inside, rest) = rest.strip_prefix('[')?.split_once(']')?;
                steps.push(match inside.trim_start() {
                    "*" => Step::EachElement,
                    index if index.starts_with('+') => return None,
                    index => Step::Element(index.parse().ok()?),
                });
            }
        }
        Some(Self(steps))
    }

    /// The path of a field of `json_tuple`.
    pub fn of_field(name: &str) -> Self {
        Self(vec![Step::LastMember(name.to_owned())])
    }

    /// One that leads to nothing in any text.
    pub fn to_nowhere() -> Self {
        Self(vec![Step::Member(String::new()), Step::Element(usize::MAX)])
    }

    /// The names that it starts with.
    fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map_while(|step| match step {
            Step::Member(name) | Step::LastMember(name) => Some(name.as_str()),
            _ => None,
        })
    }
}

fn find(root: Json<'_>, path: &[Step]) -> Option<String> {
    let mut found = Found { texts: Vec::new(), last_plain: LAST_OF_16_BITS };
    follow(root, path, Style::Alone, &mut found).then(|| found.texts.pop())?
}

/// Paths that share one pass over each text.
#[derive(Debug)]
pub struct JsonPaths {
    paths: Vec<JsonPath>,
    /// With, for each path, the number of the member that its names lead to, and their count.
    picker: Option<(Picker, Vec<(usize, usize)>)>,
}

/// What a search can reuse from the one before it for the same paths.
#[derive(Default)]
pub struct Scratch {
    picks: Picks,
    tape: Tape,
}

impl JsonPaths {
    pub fn new(paths: Vec<JsonPath>) -> Self {
        let mut picker = Picker::default();
        let add = |path: &JsonPath| Some((picker.add(path.names())?, path.names().count()));
        let numbers: Option<_> = paths.iter().map(add).collect();
        Self { paths, picker: numbers.map(|numbers| (picker, numbers)) }
    }

    pub fn count(&self) -> usize {
        self.paths.len()
    }

    /// Searches the first `length` bytes of `text`. For each path in turn, `take` gets its position
    /// and what it leads to, again as the start of some bytes.
    #[inline]
    pub fn find_each(
        &self,
        text: &[u8],
        length: usize,
        Scratch { picks, tape }: &mut Scratch,
        mut take: impl FnMut(usize, Option<(&[u8], usize)>),
    ) {
        fn whole(text: &Option<String>) -> Option<(&[u8], usize)> {
            text.as_ref().map(|text| (text.as_bytes(), text.len()))
        }
        let picker = self.picker.as_ref().filter(|(picker, _)| picker.pick(text, length, picks));
        let Some((_, numbers)) = picker else {
            let text = String::from_utf8_lossy(&text[..length]);
            let root = tape.parse(&text, Syntax::HIVE).ok().map(|(root, _)| root);
            for (position, path) in self.paths.iter().enumerate() {
                take(position, whole(&root.and_then(|root| find(root, &path.0))));
            }
            return;
        };
        for (position, (path, (number, names))) in self.paths.iter().zip(numbers).enumerate() {
            let Some(value) =
                picks.found[*number].as_ref().filter(|value| value.kind != Kind::Null)
            else {
                take(position, None);
                continue;
            };
            let (rest, written) = (&path.0[*names..], &text[value.bytes.clone()]);
            match value.kind {
                Kind::String
                    if rest.is_empty() && !value.has_escapes && as_text(written).is_some() =>
                {
                    take(position, Some((&text[value.bytes.start + 1..], written.len() - 2)));
                }
                Kind::Boolean | Kind::Integer if rest.is_empty() && written != b"-0" => {
                    take(position, Some((&text[value.bytes.start..], written.len())));
                }
                _ => {
                    let written = String::from_utf8_lossy(written);
                    let value = tape.parse(&written, Syntax::HIVE).ok();
                    take(position, whole(&value.and_then(|(value, _)| find(value, rest))));
                }
            }
        }
    }
}

fn member(name: &str) -> Option<Step> {
    (!name.is_empty() && !name.starts_with('*')).then(|| Step::Member(name.to_owned()))
}

/// Adds the text of what `path` leads to, and says whether it led anywhere.
fn follow(value: Json<'_>, path: &[Step], style: Style, out: &mut Found) -> bool {
    use Step::{EachElement, Element, LastMember, Member};
    let each = |path, style, out: &mut Found| {
        value.children().filter(|child| follow(*child, path, style, out)).count()
    };
    with_stack(|| match (value.kind(), path) {
        (Kind::Array, []) if style == Style::Flattened => each(path, style, out) > 0,
        (_, []) => {
            out.texts.push(match style {
                Style::Alone => value.compact_text(),
                _ => value.compact_up_to(out.last_plain),
            });
            true
        }
        (Kind::Object, [Member(name), rest @ ..]) => value.members().any(|(key, member)| {
            key == *name && member.kind() != Kind::Null && follow(member, rest, style, out)
        }),
        (Kind::Object, [LastMember(name), rest @ ..]) => {
            let named = value.members().filter(|it| it.0 == *name && it.1.kind() != Kind::Null);
            named.last().is_some_and(|(_, member)| follow(member, rest, style, out))
        }
        (Kind::Array, [Element(index), rest @ ..]) => {
            let style = if matches!(rest, [EachElement, ..]) { Style::InList } else { style };
            value.children().nth(*index).is_some_and(|child| follow(child, rest, style, out))
        }
        (Kind::Array, [EachElement, rest @ ..]) => {
            let (rest, inner, always_a_list) = match (rest, style) {
                ([EachElement, rest @ ..], _) => (rest, Style::Flattened, true),
                (_, Style::Flattened) => (rest, Style::Flattened, false),
                _ => (rest, Style::InList, style == Style::InList),
            };
            // Spark escapes nothing while it waits to see whether the matches make a list.
            let last_plain = if always_a_list { out.last_plain } else { char::MAX };
            let mut list = Found { texts: Vec::new(), last_plain };
            let matches = each(rest, inner, &mut list);
            if always_a_list || matches > 1 {
                out.texts.push(format!("[{}]", list.texts.join(",")));
            } else if matches == 1 {
                out.texts.push(list.texts.join(","));
            }
            matches > 0
        }
        _ => false,
    })
}
