//! `DESCRIBE FUNCTION`.

use std::iter::{once, repeat};

use firesteel_functions::find_function;
use firesteel_planner::unresolved::SqlFunction;
use firesteel_planner::{External, Name, Origin, Routine};
use firesteel_sources::catalog::Provenance;
use firesteel_sources::redact::{shown_query, shown_value};
use firesteel_syntax::ddl;
use firesteel_types::DataType;

use super::{Output, functions};
use crate::catalog::{find_temporary, quoted};
use crate::planning::Scope;
use crate::{Error, Result};

/// Each heading with its lines. One that has none is left out.
type Sections = Vec<(&'static str, Vec<String>)>;

pub fn describe(scope: &Scope, name: &Name, extended: bool) -> Result<Output> {
    let plain = name.parts.join(".").to_lowercase();
    let lines = match find_function(&plain).filter(|_| !plain.starts_with('$')) {
        Some(function) => {
            let mut lines = vec![format!("Function: {plain}"), format!("Usage: {}", function.doc)];
            for (example, value) in function.examples.iter().filter(|_| extended) {
                lines.push(format!("Example: {example} gives {value}"));
            }
            lines
        }
        None => aligned(sections(scope, name, extended)?),
    };
    Output::list("function_desc", lines.iter().map(String::as_str))
}

fn sections(scope: &Scope, name: &Name, extended: bool) -> Result<Sections> {
    if let Some(routine) = find_temporary(&scope.session.catalog().functions, name) {
        return Ok(of_routine(name.last(), routine, extended, None));
    }
    let unknown = || {
        Error::new("UNRESOLVED_ROUTINE", format!("There is no function {}.", quoted(name)))
            .with_name("routineName", &name.parts)
            .at(name.span)
    };
    let (key, stored) = functions::stored(scope, name)?.ok_or_else(unknown)?;
    let routine = scope.session.stores().functions.find(&key, scope)?.ok_or_else(unknown)?;
    let provenance = Provenance { created: stored.created, ..Provenance::default() };
    let created = provenance.created_text(&scope.settings);
    Ok(of_routine(&key.full_name().to_string(), &routine, extended, created))
}

fn of_routine(name: &str, routine: &Routine, extended: bool, created: Option<String>) -> Sections {
    let (kind, inputs, results) = match routine {
        Routine::Sql(function, _) => {
            let kind = if function.table.is_some() { "TABLE" } else { "SCALAR" };
            (kind, parameters(function, extended), results(function, extended))
        }
        Routine::External(External::Table(_)) => ("TABLE", vec![], vec![]),
        Routine::External(External::Scalar(it)) => {
            ("SCALAR", vec![], vec![ddl::data_type(it.result())])
        }
        Routine::External(External::Aggregate(it)) => {
            ("AGGREGATE", vec![], vec![ddl::data_type(it.result())])
        }
        Routine::Rust(function) => (
            if function.definition.is_aggregate() { "AGGREGATE" } else { "SCALAR" },
            function.parameters.iter().map(ddl::data_type).collect(),
            vec![ddl::data_type(&function.result)],
        ),
    };
    let mut sections = vec![
        ("Function:", vec![name.to_owned()]),
        ("Type:", vec![kind.to_owned()]),
        ("Input:", inputs),
        ("Returns:", results),
    ];
    if let (Routine::Sql(function, origin), true) = (routine, extended) {
        sections.extend(details(function, origin, created));
    }
    sections
}

fn details(function: &SqlFunction, origin: &Origin, created: Option<String>) -> Sections {
    let access = |reads| if reads { "READS SQL DATA" } else { "CONTAINS SQL" }.to_owned();
    let settings = origin.settings.given().iter();
    vec![
        ("Comment:", Vec::from_iter(function.comment.clone())),
        ("Collation:", Vec::from_iter(super::collations::stored_name(&function.default_collation))),
        ("Deterministic:", Vec::from_iter(function.is_deterministic.map(|is| is.to_string()))),
        ("Data Access:", Vec::from_iter(function.reads_data.map(access))),
        ("Configs:", settings.map(|(key, it)| format!("{key}={}", shown_value(key, it))).collect()),
        ("Create Time:", Vec::from_iter(created)),
        ("Body:", vec![shown_query(&function.body_text).into_owned()]),
    ]
}

/// A parameter or a column.
struct Declaration<'a> {
    name: &'a str,
    data_type: &'a DataType,
    default: Option<&'a str>,
    comment: Option<&'a str>,
}

fn parameters(function: &SqlFunction, extended: bool) -> Vec<String> {
    if function.parameters.is_empty() {
        return vec!["()".to_owned()];
    }
    let declarations = function.parameters.iter().map(|parameter| Declaration {
        name: &parameter.name,
        data_type: &parameter.data_type,
        default: parameter.default_text.as_deref(),
        comment: parameter.comment.as_deref(),
    });
    in_columns(&Vec::from_iter(declarations), extended)
}

fn results(function: &SqlFunction, extended: bool) -> Vec<String> {
    let Some(columns) = &function.table else {
        return function.returns.iter().map(ddl::data_type).collect();
    };
    let declarations = columns.iter().map(|column| Declaration {
        name: &column.name,
        data_type: &column.data_type,
        default: None,
        comment: column.comment(),
    });
    in_columns(&Vec::from_iter(declarations), extended)
}

fn in_columns(declarations: &[Declaration], extended: bool) -> Vec<String> {
    let types = Vec::from_iter(declarations.iter().map(|it| ddl::data_type(it.data_type)));
    let name_width = declarations.iter().map(|it| it.name.chars().count()).max().unwrap_or(0);
    let type_width = types.iter().map(|it| it.chars().count()).max().unwrap_or(0);
    let line = |(declared, data_type): (&Declaration, &String)| {
        let mut line = format!("{:name_width$} {data_type:type_width$}", declared.name);
        if extended {
            line.extend(declared.default.map(|sql| format!(" DEFAULT {}", shown_query(sql))));
            line.extend(declared.comment.map(|comment| format!(" '{comment}'")));
        }
        line
    };
    declarations.iter().zip(&types).map(line).collect()
}

fn aligned(mut sections: Sections) -> Vec<String> {
    sections.retain(|(_, lines)| !lines.is_empty());
    let width = sections.iter().map(|(heading, _)| heading.len()).max().unwrap_or(0);
    let lines = sections.into_iter().flat_map(|(heading, lines)| {
        let headings = once(heading).chain(repeat(""));
        headings.zip(lines).map(move |(heading, line)| format!("{heading:width$} {line}"))
    });
    lines.collect()
}
