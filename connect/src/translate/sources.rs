//! The relations that have no frame as their input: files, tables, SQL and a client's own rows.

use std::collections::HashMap;
use std::io::Write;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use firesteel_engine::Session;
use firesteel_engine::catalog::{Files, Source};
use firesteel_engine::commands::{self, take_path};
use firesteel_engine::field_names::require_distinct_names;
use firesteel_engine::frame::Frame;
use firesteel_engine::planning::{guarded, unbound_parameter};
use firesteel_engine::variables::substitute;
use firesteel_planner::unresolved::{
    CommonTable, Expression, ExpressionKind as Kind, Parameter, Relation,
};
use firesteel_planner::{DeclaredColumn, Name, Nullability, Options, Query, Statement, parse_name};
use firesteel_sources::{BatchTable, JsonStrings};
use firesteel_types::arrow::from_arrow_fields;
use firesteel_types::settings::DEFAULT_FORMAT;
use firesteel_types::{Batch, DataType, Error, Field, NameCase, Result, Value};

use super::Translator;
use super::literals::literal;
use super::steps::streaming;
use super::types::{columns_in, columns_of, parse_columns, parse_declared_type};
use crate::artifacts::failed;
use crate::protocol::{self, ReadKind, RelationKind, decode, enumerated, invalid, pairs, required};
use crate::{arrow, catalog};

/// Larger batches of a client's rows are cut to this length, so that threads can share them.
const SPLIT_ROWS: usize = 1 << 16;

pub fn table(session: &Session, name: &str) -> Result<Frame> {
    table_with(session, name, Options::new())
}

/// Without a place, since it is in no statement's text.
pub fn table_name(text: &str) -> Result<Name> {
    Ok(Name { span: Default::default(), ..guarded(text, || parse_name(text))? })
}

fn table_with(session: &Session, text: &str, options: Options) -> Result<Frame> {
    guarded(text, || {
        let query = Relation::Table { name: parse_name(text)?, options, as_of: None }.into();
        Frame::of_query(session.scope(text), query, Instant::now())
    })
}

/// A frame of rows that are in memory.
pub(super) fn rows_of(
    session: &Session,
    columns: Vec<DeclaredColumn>,
    batches: Vec<Batch>,
) -> Result<Frame> {
    let (fields, nullability) = columns.into_iter().map(|it| (it.field, it.nullability)).unzip();
    Frame::of_source(
        session,
        "local",
        Source::Table(Arc::new(BatchTable::new(fields, batches))),
        nullability,
    )
}

fn fields_of(columns: Vec<DeclaredColumn>, case: NameCase) -> Result<Vec<Field>> {
    let fields = Vec::from_iter(columns.into_iter().map(|column| column.field));
    require_distinct_names(&fields, case).map(|()| fields)
}

impl Translator<'_> {
    pub(super) fn read(&mut self, given: protocol::Read) -> Result<Frame> {
        let engine = &self.session.engine;
        let source = match required(given.kind, "what to read")? {
            _ if given.is_streaming => return Err(streaming()),
            ReadKind::NamedTable(it) => {
                self.current.reads_names = true;
                return table_with(engine, &it.unparsed_identifier, pairs(it.options));
            }
            ReadKind::DataSource(it) if !it.predicates.is_empty() => {
                return Err(Error::not_implemented("Dividing a database's table by `predicates`"));
            }
            ReadKind::DataSource(source) => source,
        };
        let default_format = engine.scope("").settings.get(DEFAULT_FORMAT);
        let format = if source.format.is_empty() { &default_format } else { &source.format };
        let schema = Some(&source.schema)
            .filter(|it| !it.is_empty())
            .map(|it| {
                fields_of(
                    parse_columns(it, self.session.grammar())?,
                    self.session.grammar().name_case,
                )
            })
            .transpose()?;
        let (mut paths, mut options) = (source.paths, pairs(source.options));
        paths.extend(take_path(&mut options));
        self.current.reads_names = !firesteel_sources::is_file_format(format);
        let files = Files::of_paths(Some(format), paths, options, schema);
        Frame::of_source(engine, format, Source::Files(files), vec![])
    }

    /// JSON, CSV or XML in the one column of a frame.
    pub(super) fn parse(&mut self, given: protocol::Parse) -> Result<Frame> {
        let format = enumerated(given.format, &["csv", "json", "xml"], "the format")?;
        let (input, engine) = (self.input(&given.input)?, &self.session.engine);
        if !matches!(input.fields(), [only] if only.data_type.is_string()) {
            let message = format!(
                "The text to parse as {format} is one column of strings, which this frame is not."
            );
            return Err(Error::new("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", message));
        }
        let schema = given
            .schema
            .map(|schema| fields_of(columns_of(&schema)?, self.session.grammar().name_case))
            .transpose()?;
        let mut records = vec![];
        for batch in input.stream()?.batches() {
            let present = batch?.columns[0]
                .iter()
                .filter(|it| !it.is_null())
                .map(|it| it.as_str().map(str::to_owned))
                .collect::<Result<Vec<_>>>();
            records.extend(present?);
        }
        self.current.reads_names = true;
        let mut options = pairs(given.options);
        if format == "json" {
            engine.warnings().check_options(Some(format), "JSON strings", &options);
            let json = JsonStrings::new(options, engine.scope("").settings)?;
            let fields =
                schema.map_or_else(|| json.fields([json.survey(records.iter().cloned())?]), Ok)?;
            let plain = fields.iter().map(|it| it.with_type(it.data_type.without_collations()));
            let batches = records
                .chunks(SPLIT_ROWS)
                .map(json.decoder(plain.collect())?)
                .collect::<Result<_>>()?;
            return rows_of(engine, fields.into_iter().map(Into::into).collect(), batches);
        }
        let mut file = tempfile::Builder::new()
            .prefix("lines")
            .tempfile_in(self.session.artifacts.folder()?)
            .map_err(failed)?;
        // A record of XML may have line ends, but no NUL, and any name.
        let line_end = if format == "xml" { "\0" } else { "\n" };
        if format == "xml" {
            let framing = [("lineSep", line_end), ("multiLine", "false"), ("rowTag", "ROW")];
            options.extend(framing.map(|(name, value)| (name.to_owned(), value.to_owned())));
        }
        file.write_all(records.join(line_end).as_bytes()).map_err(failed)?;
        let files = Files::of_paths(
            Some(format),
            vec![file.path().to_string_lossy().into_owned()],
            options,
            schema,
        );
        Frame::of_source(engine, format, Source::Files(files), vec![])?.checkpoint()
    }

    /// A statement other than a query runs here. Each of `views` is a frame with an alias.
    pub(super) fn sql(&mut self, given: protocol::Sql, views: &[Bytes]) -> Result<Frame> {
        self.current.reads_names = true;
        let mut markers = vec![];
        let mut values = vec![];
        for it in &given.args {
            markers.push(Parameter::Named(it.key.as_str().into()));
            values.push(literal(it.value.as_deref())?);
        }
        for it in &given.named_arguments {
            markers.push(Parameter::Named(it.key.as_str().into()));
            values.push(self.expression(&it.value)?);
        }
        let positional =
            given.pos_args.iter().map(|it| literal(Some(it))).collect::<Result<Vec<_>>>()?;
        values.extend([positional, self.expressions(&given.pos_arguments)?].concat());
        let markers = markers.into_iter().chain((0..).map(Parameter::Positional));
        let values: HashMap<_, _> = markers.zip(self.evaluate(values)?).collect();
        let value = |marker: &Parameter| {
            values.get(marker).cloned().ok_or_else(|| match marker {
                Parameter::Named(name) => unbound_parameter(&format!(":{name}")),
                Parameter::Positional(at) => unbound_parameter(&format!("number {}", at + 1)),
            })
        };
        let tables =
            views.iter().map(|view| self.common_table(view)).collect::<Result<Vec<_>>>()?;
        let text = &substitute(&given.query, &self.session.engine, &mut false)?;
        let (scope, started) = (self.session.engine.scope(text), Instant::now());
        guarded(text, || match scope.parse_with(Some(&value))?.0 {
            Statement::Query(query) if tables.is_empty() => Frame::of_query(scope, query, started),
            Statement::Query(body) => Frame::of_query(
                scope,
                Relation::With { tables, recursive: false, body }.into(),
                started,
            ),
            _ if !tables.is_empty() => Err(Error::not_implemented(
                "A DataFrame as an argument of a statement other than a query",
            )),
            Statement::CreatePermanentView { .. } if !values.is_empty() => {
                let message = "A permanent view is kept as its text, which can have no parameters.";
                Err(Error::new(
                    "UNSUPPORTED_FEATURE.PARAMETER_MARKER_IN_UNEXPECTED_STATEMENT",
                    message,
                ))
            }
            statement => {
                let output = commands::run(&scope, statement);
                self.session.frames.lock().forget_names();
                Frame::of_output(scope, output?)
            }
        })
    }

    fn common_table(&mut self, encoded: &Bytes) -> Result<CommonTable> {
        let Some(RelationKind::SubqueryAlias(view)) = decode::<protocol::Relation>(encoded)?.kind
        else {
            return Err(invalid("a frame in SQL has no name"));
        };
        Ok(CommonTable {
            name: Name::new(view.alias),
            query: self.input(&view.input)?.without_text()?,
            max_levels: None,
        })
    }

    /// The values of expressions that use no column, with their types.
    pub(super) fn evaluate(&self, values: Vec<Expression>) -> Result<Vec<(Value, DataType)>> {
        let plain = |value: &Expression| match &value.kind {
            Kind::Literal(value, data_type) => Some((value.clone(), data_type.clone())),
            _ => None,
        };
        if let Some(literals) = values.iter().map(plain).collect() {
            return Ok(literals);
        }
        let row =
            Frame::of_query(self.session.engine.scope(""), Query::row(values), Instant::now())?;
        let types = row.fields().iter().map(|field| field.data_type.clone());
        Ok(row.first_rows(1)?.concat().into_iter().zip(types).collect())
    }

    pub(super) fn range(&self, given: &protocol::Range) -> Result<Frame> {
        let bounds = [given.start, given.end, given.step].map(Expression::long);
        let args =
            bounds.into_iter().chain(given.num_partitions.map(|it| Expression::integer(it.into())));
        self.first_step(Relation::Function { name: Name::new("range"), args: args.collect() })
    }

    /// The client has run the call that creates it before.
    pub(super) fn created_table(&mut self, call: protocol::Catalog) -> Result<Frame> {
        self.current.reads_names = true;
        let name = call.kind.as_ref().and_then(catalog::created_table);
        table(
            &self.session.engine,
            name.ok_or_else(|| invalid("a call of the catalog is an input"))?,
        )
    }

    pub(super) fn uploaded_relation(&self, hash: &str) -> Result<Frame> {
        let rows: protocol::LocalRelation = decode(&self.session.artifacts.cached(hash)?)?;
        self.local_rows(&[rows.data], &rows.schema)
    }

    pub(super) fn uploaded_rows(
        &self,
        given: &protocol::ChunkedCachedLocalRelation,
    ) -> Result<Frame> {
        let cached = |hash: &String| self.session.artifacts.cached(hash);
        let schema = given.schema_hash.as_ref().map(cached).transpose()?.unwrap_or_default();
        let streams = given.data_hashes.iter().map(cached).collect::<Result<Vec<_>>>()?;
        self.local_rows(&streams, str::from_utf8(&schema).map_err(invalid)?)
    }

    /// Without a `schema`, the rows have that of their first stream.
    pub(super) fn local_rows(&self, streams: &[Bytes], schema: &str) -> Result<Frame> {
        let parse = |text| parse_declared_type(text, self.session.grammar());
        let mut columns = match Some(schema).filter(|it| !it.is_empty()).map(parse).transpose()? {
            Some(declared @ (DataType::Struct(_), _)) => Some(columns_in(declared)?),
            Some((data_type, nullability)) => {
                Some(vec![DeclaredColumn { field: Field::new("value", data_type), nullability }])
            }
            None => None,
        };
        let mut batches = vec![];
        for stream in streams.iter().filter(|stream| !stream.is_empty()) {
            let (schema, parts) = arrow::decode(stream).map_err(invalid)?;
            if columns.is_none() {
                let declared = from_arrow_fields(schema.fields())?.into_iter().zip(schema.fields());
                let column = |(field, own): (Field, &arrow_schema::FieldRef)| DeclaredColumn {
                    field,
                    nullability: Nullability::new(!own.is_nullable(), []),
                };
                columns = Some(declared.map(column).collect());
            }
            let fields =
                Vec::from_iter(columns.iter().flatten().map(|column| column.field.plain()));
            for part in parts {
                for start in (0..part.num_rows()).step_by(SPLIT_ROWS) {
                    batches.push(arrow::import(
                        &part.slice(start, SPLIT_ROWS.min(part.num_rows() - start)),
                        &fields,
                    )?);
                }
            }
        }
        rows_of(&self.session.engine, required(columns, "the schema of local rows")?, batches)
    }
}
