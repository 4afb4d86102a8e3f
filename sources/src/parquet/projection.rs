//! The leaves of a nested column that a scan needs.

use arrow_schema::DataType as ArrowType;
use firesteel_types::{DataType, Field};

use super::variant::is_variant_group;

/// The positions, among the leaves of `stored`, of those that `wanted` has. A struct that has none
/// of the wanted fields gives its first leaf, which tells where it is NULL.
pub fn needed_leaves(stored: &ArrowType, wanted: &DataType) -> Vec<usize> {
    match (stored, wanted) {
        (ArrowType::List(element), DataType::Array(wanted)) => {
            needed_leaves(element.data_type(), wanted)
        }
        (ArrowType::Struct(members), DataType::Struct(wanted)) => {
            let (mut leaves, mut first) = (Vec::new(), 0);
            for member in members {
                let name = member.name().to_lowercase();
                let exact = wanted.iter().find(|field| *field.name == **member.name());
                let found =
                    exact.or_else(|| wanted.iter().find(|at| at.name.to_lowercase() == name));
                let own = found.map(|field| needed_leaves(member.data_type(), &field.data_type));
                leaves.extend(own.into_iter().flatten().map(|leaf| first + leaf));
                first += count_leaves(member.data_type());
            }
            match members.first() {
                Some(member) if leaves.is_empty() => fewest_leaves(member.data_type()),
                _ => leaves,
            }
        }
        _ => (0..count_leaves(stored)).collect(),
    }
}

/// `wanted`, in which each field that `stored` lacks in that very spelling has a name that matches
/// nothing. The decoders would otherwise take a field that differs from it only in case.
pub fn only_exact_namesakes(stored: &ArrowType, wanted: &DataType) -> DataType {
    match (stored, wanted) {
        (ArrowType::List(element), DataType::Array(wanted)) => {
            DataType::array(only_exact_namesakes(element.data_type(), wanted))
        }
        (ArrowType::Map(entries, _), DataType::Map(key, value))
            if let ArrowType::Struct(parts) = entries.data_type()
                && let [keys, values] = &parts[..] =>
        {
            let key = only_exact_namesakes(keys.data_type(), key);
            DataType::map(key, only_exact_namesakes(values.data_type(), value))
        }
        (ArrowType::Struct(members), DataType::Struct(fields)) => {
            let exact = |field: &Field| match members.find(&field.name) {
                Some((_, member)) => {
                    field.with_type(only_exact_namesakes(member.data_type(), &field.data_type))
                }
                None => Field::new(format!("{}\0", field.name), field.data_type.clone()),
            };
            DataType::Struct(fields.iter().map(exact).collect())
        }
        _ => wanted.clone(),
    }
}

fn fewest_leaves(stored: &ArrowType) -> Vec<usize> {
    match stored {
        ArrowType::List(element) => fewest_leaves(element.data_type()),
        // No variant can be made of less than all its parts.
        ArrowType::Struct(members) if is_variant_group(members) => {
            (0..count_leaves(stored)).collect()
        }
        _ => needed_leaves(stored, &DataType::Struct([].into())),
    }
}

pub fn count_leaves(stored: &ArrowType) -> usize {
    match stored {
        ArrowType::List(inner) | ArrowType::Map(inner, _) => count_leaves(inner.data_type()),
        ArrowType::Struct(members) => members.iter().map(|it| count_leaves(it.data_type())).sum(),
        _ => 1,
    }
}
