//! What each built-in function does with the collations of its arguments.

use firesteel_types::{CollationRules, DataType, Error, Result};

use crate::{Accumulator, KeyOrder, find_function};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// It reads bytes, and the strings that it gives have the default collation.
    Ignores,
    /// It reads bytes, and the strings that it gives have the collations of this argument.
    Inherits(usize),
    /// It takes values of any type, and its own bind step carries their types to the result.
    Moves,
    /// Like `Moves`, and its kernel compares values under their collations.
    Compares,
    /// Under the collation of this argument it has another kernel, and its result has it too.
    Searches(usize),
}

/// Which arguments of a function are brought to one collation before it is bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SharedCollation {
    None,
    /// That collation may be indeterminate.
    All,
    /// It may not.
    AllDeterminate,
    /// The keys to one, and the values to one.
    KeysAndValues,
}

/// Each function is listed by its main name.
const MOVE: &str = "$bytes $cast $check_not_null $collated_max $collated_min $collated_mode \
    $collation_key $entries $entry $field $mode_within_group $normalize $reorder_fields $shuffle \
    $unnest $unnest_with_ordinality \
    < <= <> = > >= aggregate any_value array array_append array_compact array_insert \
    array_prepend array_repeat arrays_zip coalesce collate collation collect_list decode \
    equal_null exists explode explode_outer filter first flatten forall get greatest if inline \
    inline_outer lag last lead least map_contains_key map_entries map_filter map_keys map_values \
    max max_by min min_by mode named_struct nth_value nullif nullifzero nvl nvl2 posexplode \
    posexplode_outer right shuffle slice stack struct transform transform_values typeof \
    zeroifnull zip_with";

const COMPARE: &str = "$element $greatest $least approx_top_k approx_top_k_accumulate \
    approx_top_k_combine approx_top_k_estimate array_contains array_distinct array_except \
    array_intersect array_max array_min array_position array_remove array_sort array_union \
    arrays_overlap element_at map map_concat map_from_arrays map_from_entries map_zip_with \
    sort_array transform_keys try_element_at";

const INHERIT_FROM_FIRST: &str = "$listagg_within_group $pad_chars array_join concat concat_ws \
    conv format_string hex json_tuple listagg lpad make_valid_utf8 mask overlay repeat reverse \
    rpad sentences substring try_validate_utf8 validate_utf8";

/// They take no collation that tells case apart and ignores accents.
const SEARCH_FOR_TEXT: &str = "btrim contains endswith instr locate ltrim replace rtrim \
    split_part startswith str_to_map substring_index translate trim";

/// They take only `UTF8_BINARY` and `UTF8_LCASE`.
const SEARCH_FOR_PATTERN: &str = "like regexp_count regexp_extract regexp_extract_all \
    regexp_instr regexp_replace regexp_substr rlike split";

const SHARE_ANY: &str = "array array_append array_contains array_except array_intersect \
    array_join array_position array_remove array_union arrays_overlap concat concat_ws elt \
    greatest lag lead least levenshtein lpad mask overlay regexp_replace rpad split_part \
    str_to_map to_number try_to_number";

const SHARE_DETERMINATE: &str = "btrim contains endswith find_in_set initcap instr locate lower \
    ltrim replace rtrim startswith substring_index translate trim upper";

fn is_among(name: &str, names: &str) -> bool {
    names.split_ascii_whitespace().any(|other| other == name)
}

fn main_name(name: &str) -> &str {
    find_function(name).map_or(name, |function| function.names[0])
}

impl Usage {
    /// Of a call with `count` arguments.
    pub fn of(function: &str, count: usize) -> Self {
        match main_name(function) {
            "trim" | "ltrim" | "rtrim" => Self::Searches(count.saturating_sub(1)),
            "find_in_set" | "initcap" | "lower" | "upper" => Self::Searches(0),
            // Their types are those of a NULL, which stands for the schema.
            "from_csv" | "from_json" | "from_xml" => Self::Inherits(1),
            "variant_get" | "try_variant_get" => Self::Inherits(2),
            "elt" => Self::Inherits(1),
            name if is_among(name, MOVE) => Self::Moves,
            name if is_among(name, COMPARE) => Self::Compares,
            name if is_among(name, INHERIT_FROM_FIRST) => Self::Inherits(0),
            name if is_among(name, SEARCH_FOR_TEXT) => Self::Searches(0),
            name if is_among(name, SEARCH_FOR_PATTERN) => Self::Searches(0),
            _ => Self::Ignores,
        }
    }

    /// Whether the kernel of a call with arguments of these types depends on their collations.
    pub fn keeps_collations(function: &str, types: &[&DataType]) -> bool {
        match (function, types) {
            ("$collation_key", _) => true,
            ("$element" | "element_at" | "try_element_at", [_, key]) => {
                key.non_binary_collation().is_some()
            }
            _ => matches!(Self::of(function, types.len()), Self::Compares | Self::Searches(_)),
        }
    }
}

/// Whether Spark lets the function of this main name search under `rules`.
pub(super) fn can_search(name: &str, rules: CollationRules) -> bool {
    match name {
        "str_to_map" if rules.ignores_trailing_spaces => false,
        _ if is_among(name, SEARCH_FOR_TEXT) => rules.ignores_case || !rules.ignores_accents,
        _ if takes_pattern(name) => rules.locale.is_none() && !rules.ignores_trailing_spaces,
        _ => true,
    }
}

pub(super) fn takes_pattern(name: &str) -> bool {
    is_among(name, SEARCH_FOR_PATTERN)
}

impl SharedCollation {
    pub fn of(function: &str) -> Self {
        match main_name(function) {
            "map" => Self::KeysAndValues,
            name if is_among(name, SHARE_ANY) => Self::All,
            name if is_among(name, SHARE_DETERMINATE) => Self::AllDeterminate,
            _ => Self::None,
        }
    }
}

/// An aggregate that compares only bytes, and gives what another gives for collated strings.
pub struct KeyedAggregate {
    pub function: &'static str,
    pub inputs: Vec<AggregateInput>,
}

/// By the position of an argument of the other aggregate.
#[derive(Clone, Copy)]
pub enum AggregateInput {
    Value(usize),
    Key(usize),
}

impl KeyedAggregate {
    /// `None` if `accumulator` compares no values.
    pub fn of(accumulator: &Accumulator) -> Result<Option<Self>> {
        use AggregateInput::{Key, Value};
        let keyed = |function, inputs| Ok(Some(Self { function, inputs }));
        let (name, args) = match accumulator {
            Accumulator::Min => return keyed("$collated_min", vec![Value(0), Key(0)]),
            Accumulator::Max => return keyed("$collated_max", vec![Value(0), Key(0)]),
            Accumulator::Custom { name, args, .. } => (name, args),
            _ => return Ok(None),
        };
        let refusal = || Error::not_implemented(format!("`{name}` of collated strings"));
        let function = find_function(name).ok_or_else(refusal)?.names[0];
        let keys = match function {
            "collect_list" | "first" | "last" | "listagg" => return Ok(None),
            _ if is_among(function, COMPARE) => return Ok(None),
            "mode" => return keyed("$collated_mode", vec![Value(0), Key(0)]),
            "$mode_within_group" => {
                return keyed("$collated_mode", vec![Value(0), Key(0), Value(1)]);
            }
            "max_by" | "min_by" => 1..2,
            "$listagg_within_group" => {
                let last = args.len() - 1;
                let orders = args[last].constant.as_ref().ok_or_else(refusal)?;
                last - KeyOrder::decode(orders.datum()).len()..last
            }
            "approx_count_distinct" | "hll_sketch_agg" | "theta_sketch_agg" => 0..1,
            _ if function.starts_with("tuple_sketch_agg") => 0..1,
            _ => return Err(refusal()),
        };
        let input = |at| if keys.contains(&at) { Key(at) } else { Value(at) };
        keyed(function, (0..args.len()).map(input).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lists_have_main_names() {
        let usages = [MOVE, COMPARE, INHERIT_FROM_FIRST, SEARCH_FOR_TEXT, SEARCH_FOR_PATTERN];
        let lists = usages.into_iter().chain([SHARE_ANY, SHARE_DETERMINATE]);
        for name in lists.flat_map(str::split_ascii_whitespace) {
            assert_eq!(find_function(name).map(|function| function.names[0]), Some(name));
        }
    }
}
