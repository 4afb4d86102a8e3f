//! How a call stands in the name of a column. Each of Spark's functions has its own habits.

use std::fmt::{self, Display, Formatter};

use firesteel_functions::find_function;
use firesteel_types::Value;

use super::column_name::LAMBDA_VARIABLE;
use super::display::{Text, joined, list};
use super::{Callee, Expression, ExpressionKind, FrameBound, FunctionCall, Ordering, Window};

const IN_CAPITALS: &str = "acos acosh asin asinh atan atan2 atanh cbrt cos cosh cot csc degrees \
    e exp expm1 hypot log log10 log1p log2 pi power radians regexp \
    regexp_like rlike sec signum sin sinh spark_partition_id sqrt tan tanh";
/// They are casts, which leave no trace in a name.
const CASTS: &str =
    "bigint binary boolean date decimal double float int smallint string timestamp tinyint";
/// Their options and flags are left out.
const WITH_FIRST_ARGUMENT_ONLY: &str = "any_value approx_count_distinct first first_value from_csv \
    from_json from_xml last last_value schema_of_csv schema_of_json schema_of_xml shuffle to_csv \
    to_json to_xml";
/// Their frame is of rows, up to the current one.
const RANKING: &str = "counter_diff dense_rank ntile percent_rank rank row_number";

fn is_among(name: &str, names: &str) -> bool {
    names.split_ascii_whitespace().any(|other| other == name)
}

pub(super) fn write_call_name(
    f: &mut Formatter<'_>,
    call: &FunctionCall,
    args: &[Text<'_>],
) -> fmt::Result {
    let name = call.name.last().to_lowercase();
    if matches!(call.callee, Callee::Given(_)) {
        return write_whole(f, call.name.last(), call, args, args);
    }
    let first = &args[..args.len().min(1)];
    match (name.as_str(), args) {
        ("count", [only]) if only.expression.is_bare_star() && !call.distinct => {
            write_whole(f, "count", call, &[1], args)
        }
        ("extract", [field, source]) => write!(f, "extract({field} FROM {source})"),
        ("datepart", [field, source]) => write!(f, "datepart({field} FROM {source})"),
        ("like", [text, pattern]) => write!(f, "{text} LIKE {pattern}"),
        ("div", [dividend, divisor]) => write!(f, "({dividend} div {divisor})"),
        ("convert_timezone", [_, _]) => {
            write!(f, "convert_timezone(current_timezone(), {})", list(args))
        }
        ("window" | "session_window", _) => f.write_str(&name),
        ("rank" | "dense_rank" | "percent_rank", _) => {
            write_whole(f, name.to_uppercase(), call, &args[..0], args)
        }
        ("if", _) => write!(f, "(IF({}))", list(args)),
        ("trim", [unwanted, text]) => write!(f, "TRIM(BOTH {unwanted} FROM {text})"),
        ("ltrim", [unwanted, text]) => write!(f, "TRIM(LEADING {unwanted} FROM {text})"),
        ("rtrim", [unwanted, text]) => write!(f, "TRIM(TRAILING {unwanted} FROM {text})"),
        ("isnull", [value]) => write!(f, "({value} IS NULL)"),
        ("isnotnull", [value]) => write!(f, "({value} IS NOT NULL)"),
        ("positive", [value]) => write!(f, "(+ {value})"),
        ("log", [value]) => write!(f, "LOG(E(), {value})"),
        ("assert_true", [test]) => write!(f, "assert_true({test}, '{test}' is not true!)"),
        ("raise_error", [message]) => {
            write!(f, "raise_error(USER_RAISED_EXCEPTION, map(errorMessage, {message}))")
        }
        ("array_sort", [array]) => write!(f, "array_sort({array}, {})", default_comparator()),
        ("mode", [value, flag]) if is_true(flag.expression) => {
            write!(f, "mode() WITHIN GROUP (ORDER BY {value} DESC)")
        }
        ("variant_get" | "try_variant_get", [_, _, _]) => {
            write_whole(f, &name, call, &args[..2], args)
        }
        ("measure", _) => write_whole(f, "measure", call, args, args),
        ("mode", _) => write_whole(f, "mode", call, first, args),
        ("ceil" | "floor", [_]) => write_whole(f, name.to_uppercase(), call, args, args),
        (name, [value]) if is_among(name, CASTS) => value.fmt(f),
        (name, _) if is_among(name, WITH_FIRST_ARGUMENT_ONLY) => {
            write_whole(f, name, call, first, args)
        }
        (name, _) => {
            let given = args.iter().map(|arg| arg as &dyn Display);
            let omitted = omitted_arguments(name, args.len()).iter();
            let all = Vec::from_iter(given.chain(omitted.map(|arg| arg as &dyn Display)));
            write_whole(f, spelling(name, call), call, &all, args)
        }
    }
}

/// A user's function keeps its letters.
fn spelling(name: &str, call: &FunctionCall) -> String {
    match name {
        "array_agg" => "collect_list".to_owned(),
        "curdate" => "current_date".to_owned(),
        "current_database" => "current_schema".to_owned(),
        "dateadd" => "date_add".to_owned(),
        "localtime" => "current_time".to_owned(),
        "random" => "rand".to_owned(),
        "string_agg" if !call.within_group.is_empty() => "listagg".to_owned(),
        "to_varchar" => "to_char".to_owned(),
        _ if is_among(name, IN_CAPITALS) => name.to_uppercase(),
        _ if name.bytes().eq(call.name.last().bytes()) || find_function(name).is_some() => {
            name.to_owned()
        }
        _ => call.name.last().to_string(),
    }
}

fn is_true(value: &Expression) -> bool {
    matches!(value.kind, ExpressionKind::Literal(Value::Int(1), _))
}

fn default_comparator() -> String {
    let x = LAMBDA_VARIABLE;
    let tests = [
        (format!("(({x} IS NULL) AND ({x} IS NULL))"), 0),
        (format!("({x} IS NULL)"), 1),
        (format!("({x} IS NULL)"), -1),
        (format!("({x} < {x})"), -1),
        (format!("({x} > {x})"), 1),
    ];
    let body = tests
        .iter()
        .rfold("0".to_owned(), |rest, (test, value)| format!("(IF({test}, {value}, {rest}))"));
    format!("lambdafunction({body}, {x}, {x})")
}

fn write_whole(
    f: &mut Formatter<'_>,
    name: impl Display,
    call: &FunctionCall,
    shown: &[impl Display],
    args: &[Text<'_>],
) -> fmt::Result {
    let function = call.name.last().to_lowercase();
    write!(f, "{name}({}{})", if call.distinct { "DISTINCT " } else { "" }, list(shown))?;
    match (function.as_str(), call.ignore_nulls) {
        ("nth_value", Some(true)) => f.write_str(" ignore nulls")?,
        ("array_agg" | "collect_list" | "collect_set", Some(false)) => {
            f.write_str(" RESPECT NULLS")?
        }
        _ => {}
    }
    match &call.within_group[..] {
        [] => {}
        [key] if function == "mode" || function.starts_with("percentile_") => {
            // Spark keeps the order of `mode` reversed.
            let direction = if key.descending != (function == "mode") { " DESC" } else { "" };
            write!(f, " WITHIN GROUP (ORDER BY {}{direction})", Text::name_of(&key.value))?;
        }
        keys => write!(f, " WITHIN GROUP (ORDER BY {})", orderings(keys))?,
    }
    call.filter
        .iter()
        .try_for_each(|filter| write!(f, " FILTER (WHERE {})", Text::name_of(filter)))?;
    let Some(Window::Defined { partition_by, order_by, frame }) = &call.over else {
        return call.over.iter().try_for_each(|named| write!(f, " OVER {named}"));
    };
    f.write_str(" OVER (")?;
    if !partition_by.is_empty() {
        write!(f, "PARTITION BY {} ", joined(partition_by.iter().map(Text::name_of), ", "))?;
    }
    if !order_by.is_empty() {
        write!(f, "ORDER BY {} ", orderings(order_by))?;
    }
    let (rows, start, end) = match (frame, function.as_str()) {
        (Some(frame), _) => (frame.rows, frame.start.to_string(), frame.end.to_string()),
        (None, "lag" | "lead") => {
            let offset = args.get(1).map_or("1".to_owned(), Text::to_string);
            let bound = format!("{}{offset} FOLLOWING", if function == "lag" { "-" } else { "" })
                .replace("--", "");
            (true, bound.clone(), bound)
        }
        (None, function) => {
            let end = if order_by.is_empty() {
                FrameBound::Following(None)
            } else {
                FrameBound::CurrentRow
            };
            (
                order_by.is_empty() || is_among(function, RANKING),
                FrameBound::Preceding(None).to_string(),
                end.to_string(),
            )
        }
    };
    write!(f, "{} BETWEEN {start} AND {end})", if rows { "ROWS" } else { "RANGE" })
}

fn orderings(keys: &[Ordering]) -> impl Display {
    super::display::orderings(keys, |key| Text::name_of(key).to_string())
}

/// The defaults that Spark spells out in the name of a call that has `given` arguments.
fn omitted_arguments(function: &str, given: usize) -> &'static [&'static str] {
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| function.starts_with(start));
    let (required, defaults): (usize, &'static [&'static str]) = match function {
        "aes_decrypt" | "try_aes_decrypt" => (2, &["GCM", "DEFAULT", ""]),
        "aes_encrypt" => (2, &["GCM", "DEFAULT", "", ""]),
        "aggregate" | "reduce" => {
            (3, &["lambdafunction(namedlambdavariable(), namedlambdavariable())"])
        }
        "approx_percentile" | "percentile_approx" => (2, &["10000"]),
        "approx_top_k" => (1, &["5", "10000"]),
        "approx_top_k_accumulate" => (1, &["10000"]),
        "approx_top_k_combine" => (1, &["-1"]),
        "approx_top_k_estimate" => (1, &["5"]),
        "bround" | "round" => (1, &["0"]),
        "from_unixtime" | "to_unix_timestamp" => (1, &["yyyy-MM-dd HH:mm:ss"]),
        "hll_sketch_agg" | "theta_sketch_agg" | "theta_union_agg" => (1, &["12"]),
        "hll_union" => (2, &["false"]),
        "hll_union_agg" => (1, &["false"]),
        "hmac" => (2, &["SHA-256"]),
        "instr" if given > 2 => (3, &["1"]),
        "lag" | "lead" => (1, &["1", "NULL"]),
        "listagg" | "string_agg" => (1, &["NULL"]),
        "locate" | "percentile" | "position" | "regexp_extract" | "regexp_extract_all" => {
            (2, &["1"])
        }
        "lpad" | "rpad" => (2, &[" "]),
        "make_dt_interval" => (1, &["0", "0", "0.000000"]),
        "make_interval" | "try_make_interval" => (1, &["0", "0", "0", "0", "0", "0.000000"]),
        "make_ym_interval" => (1, &["0"]),
        "mask" => (1, &["X", "x", "n", "NULL"]),
        "months_between" => (2, &["true"]),
        "overlay" => (3, &["-1"]),
        "regexp_instr" => (2, &["0"]),
        "regexp_replace" => (3, &["1"]),
        "replace" => (2, &[""]),
        "sentences" => (1, &["", ""]),
        "sort_array" => (1, &["true"]),
        "split" => (2, &["-1"]),
        "str_to_map" => (1, &[",", ":"]),
        "substr" | "substring" => (2, &["2147483647"]),
        "theta_union" => (2, &["12"]),
        "time_bucket" => (2, &["TIMESTAMP '1970-01-01 00:00:00'"]),
        "unix_timestamp" => (0, &["current_timestamp()", "yyyy-MM-dd HH:mm:ss"]),
        "variant_set" | "try_variant_set" => (3, &["true"]),
        "variant_strip_nulls" => (1, &["true"]),
        "vector_norm" | "vector_normalize" => (1, &["2.0"]),
        _ if function.starts_with("tuple_union_agg_") => (1, &["12", "sum"]),
        _ if starts_with_any(&["tuple_sketch_agg_", "tuple_union_"]) => (2, &["12", "sum"]),
        _ if starts_with_any(&["tuple_intersection_agg_", "tuple_sketch_summary_"]) => {
            (1, &["sum"])
        }
        _ if function.starts_with("tuple_intersection_") => (2, &["sum"]),
        _ => return &[],
    };
    given.checked_sub(required).and_then(|optional| defaults.get(optional..)).unwrap_or(&[])
}
