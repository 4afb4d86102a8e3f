//! Both formats can forbid NULLs within arrays and maps, which SQL's types cannot say.

use firesteel_types::quoted_name;

/// A value within a nested one.
pub struct Part<'a, T> {
    pub kind: &'a T,
    pub is_required: bool,
}

pub enum Parts<'a, T> {
    None,
    Array(Part<'a, T>),
    /// No key of any map is NULL.
    Map {
        key: &'a T,
        value: Part<'a, T>,
    },
    Struct(Vec<(&'a str, Part<'a, T>)>),
}

/// A format's own type.
pub trait HasParts: Sized {
    fn parts(&self) -> Parts<'_, Self>;
}

/// The SQL of the condition that keeps such NULLs out of a column, if it forbids any.
pub fn items_not_null(column: &str, kind: &impl HasParts) -> Option<String> {
    condition(kind, &quoted_name([column]), 0)
}

/// `value` is the SQL of a value of `kind` that lies within `depth` arrays and maps.
fn condition<T: HasParts>(kind: &T, value: &str, depth: usize) -> Option<String> {
    let for_all = |array: &str, Part { kind, is_required }: Part<'_, T>| {
        let item = format!("item{depth}");
        let not_null = is_required.then(|| format!("{item} IS NOT NULL"));
        let test = all_of([not_null, condition(kind, &item, depth + 1)])?;
        Some(format!("coalesce(forall({array}, {item} -> {test}), true)"))
    };
    match kind.parts() {
        Parts::None => None,
        Parts::Array(element) => for_all(value, element),
        Parts::Map { key, value: values } => all_of([
            for_all(&format!("map_keys({value})"), Part { kind: key, is_required: false }),
            for_all(&format!("map_values({value})"), values),
        ]),
        Parts::Struct(members) => all_of(members.into_iter().flat_map(|(name, member)| {
            let field = format!("{value}.{}", quoted_name([name]));
            let not_null = format!("({value} IS NULL OR {field} IS NOT NULL)");
            let is_checked_here = member.is_required && depth > 0;
            [is_checked_here.then_some(not_null), condition(member.kind, &field, depth)]
        })),
    }
}

fn all_of(conditions: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    conditions.into_iter().flatten().reduce(|left, right| format!("{left} AND {right}"))
}
