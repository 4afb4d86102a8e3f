//! Opens files as a frame.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_schema::Schema;
use firesteel_engine::catalog::{Files, Source};
use firesteel_engine::commands::take_path;
use firesteel_engine::field_names::require_distinct_names;
use firesteel_engine::planning::guarded;
use firesteel_planner::{Options, parse_schema};
use firesteel_sources::JsonStrings;
use firesteel_sources::redact::shown_pairs;
use firesteel_types::Field;
use firesteel_types::arrow::from_arrow_fields;

use crate::dataset::{frame_of, in_batches};
use crate::rdd::Rdd;
use crate::{DataFrame, Dataset, Error, Result, Session};

/// Says how to read files, with Spark's options and defaults. Made by [`Session::read`].
///
/// A path is a file, a folder or a glob. The schema is found when the frame is made, and each action
/// reads the files as they are then.
///
/// ```
/// # let scratch = tempfile::tempdir().unwrap();
/// # let path = scratch.path().join("towns.csv");
/// std::fs::write(&path, "town;people\nBergen;291940\nVardø;1972\n").unwrap();
/// let session = firesteel::Session::new()?;
/// let reader = session.read().option("header", true).option("sep", ';');
/// let towns = reader.schema("town STRING, people INT").csv(&path)?;
/// assert_eq!(towns.filter("people > 5000")?.count()?, 1);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct DataFrameReader {
    session: Session,
    format: String,
    options: Options,
    schema: Option<Result<Vec<Field>>>,
}

impl Session {
    /// Begins to read files as a frame.
    pub fn read(&self) -> DataFrameReader {
        let (session, format) = (self.clone(), "parquet".to_owned());
        DataFrameReader { session, format, options: vec![], schema: None }
    }
}

impl DataFrameReader {
    /// `parquet`, which is the default, `orc`, `csv`, `json`, `text`, `jdbc`, or a format that the
    /// session has been given.
    pub fn format(self, name: impl Into<String>) -> Self {
        Self { format: name.into(), ..self }
    }

    /// One of Spark's options, such as `header` or `multiLine`. An unknown one gets a warning.
    pub fn option(self, name: impl Into<String>, value: impl ToString) -> Self {
        self.options([(name, value)])
    }

    /// Several options.
    pub fn options(
        mut self,
        options: impl IntoIterator<Item = (impl Into<String>, impl ToString)>,
    ) -> Self {
        let options = options.into_iter().map(|(name, value)| (name.into(), value.to_string()));
        self.options.extend(options);
        self
    }

    /// The columns as SQL writes them, such as `"id BIGINT, tags ARRAY<STRING>"`. Nothing is then
    /// read to infer them.
    pub fn schema(self, columns: &str) -> Self {
        Self { schema: Some(guarded(columns, || parse_schema(columns))), ..self }
    }

    /// Like [`schema`](Self::schema), in Arrow's types, as [`DataFrame::schema`] gives them.
    pub fn arrow_schema(self, schema: &Schema) -> Self {
        Self { schema: Some(from_arrow_fields(schema.fields())), ..self }
    }

    /// The rows of all `paths`, which are read as one table.
    pub fn load(mut self, paths: impl IntoPaths) -> Result<DataFrame> {
        let text = |path: PathBuf| {
            path.into_os_string().into_string().map_err(|path| {
                Error::new("INVALID_OPTIONS", format!("The path {path:?} is not UTF-8."))
            })
        };
        let mut paths = paths.into_paths().0.into_iter().map(text).collect::<Result<Vec<_>>>()?;
        paths.extend(take_path(&mut self.options));
        let schema = self.given_schema()?;
        let files = Files::of_paths(Some(&self.format), paths, self.options, schema);
        DataFrame::of_source(&self.session, &self.format, Source::Files(files))
    }

    fn given_schema(&self) -> Result<Option<Vec<Field>>> {
        let schema = self.schema.clone().transpose()?;
        let case = self.session.scope("").settings.name_case();
        require_distinct_names(schema.as_deref().unwrap_or_default(), case).map(|()| schema)
    }

    /// Reads Parquet.
    pub fn parquet(self, paths: impl IntoPaths) -> Result<DataFrame> {
        self.format("parquet").load(paths)
    }

    /// Reads ORC.
    pub fn orc(self, paths: impl IntoPaths) -> Result<DataFrame> {
        self.format("orc").load(paths)
    }

    /// Reads CSV. As in Spark, there is no header and all columns are strings, unless the options
    /// `header` and `inferSchema` say otherwise.
    pub fn csv(self, paths: impl IntoPaths) -> Result<DataFrame> {
        self.format("csv").load(paths)
    }

    /// Reads JSON with an object on each line, or else with the option `multiLine`.
    ///
    /// An [`Rdd`] or a [`Dataset`] of strings has a record in each. Without a schema, it is run now.
    ///
    /// ```
    /// let session = firesteel::Session::new()?;
    /// let lines = session.parallelize(["starting", r#"{"n": 1}"#].map(String::from), 1);
    /// let events = session.read().json(&lines.filter(|line| line.starts_with('{')))?;
    /// assert_eq!(events.columns(), ["n"]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn json(self, input: impl JsonInput) -> Result<DataFrame> {
        input.read_json(self)
    }

    fn json_strings(self, strings: &Rdd<String>) -> Result<DataFrame> {
        let schema = self.given_schema()?;
        self.session.warnings().check_options(Some("json"), "JSON strings", &self.options);
        let json = Arc::new(JsonStrings::new(self.options, self.session.scope("").settings)?);
        let infer = || {
            let surveyor = Arc::clone(&json);
            let surveys =
                strings.run(move |strings| surveyor.survey(strings), Result::from_iter)?;
            surveys.and_then(|surveys: Vec<_>| json.fields(surveys))
        };
        let fields = schema.map_or_else(infer, Ok)?;
        require_distinct_names(&fields, self.session.scope("").settings.name_case())?;
        let decode = json.decoder(fields.clone())?;
        frame_of(
            strings.map_partitions(in_batches).try_map(move |strings| decode(&strings)),
            &fields,
        )
    }

    /// Reads lines of text, into a column `value`.
    pub fn text(self, paths: impl IntoPaths) -> Result<DataFrame> {
        self.format("text").load(paths)
    }

    /// Reads `table` in the database at the JDBC `url`. The options `user` and `password` log in.
    pub fn jdbc(self, url: &str, table: &str) -> Result<DataFrame> {
        self.format("jdbc").option("url", url).option("dbtable", table).load(())
    }

    /// The same as [`Session::table`]. A table has its own schema, and only one of Delta or Iceberg
    /// takes options, such as `versionAsOf`.
    pub fn table(self, name: &str) -> Result<DataFrame> {
        if self.schema.is_some() {
            return Err(Error::not_implemented("Giving a schema to a named table"));
        }
        self.session.table_with(name, self.options)
    }
}

impl fmt::Debug for DataFrameReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DataFrameReader")
            .field("format", &self.format)
            .field("options", &shown_pairs(&self.options))
            .finish_non_exhaustive()
    }
}

/// A path; an array, slice or vector of them; or `()` for a format that needs none.
///
/// This trait cannot be implemented outside this crate.
pub trait IntoPaths {
    #[doc(hidden)]
    fn into_paths(self) -> Paths;
}

pub struct Paths(Vec<PathBuf>);

macro_rules! into_paths {
    ($($([$($generics:tt)*] $source:ty),* => |$value:ident| $paths:expr;)*) => {$($(
        impl<$($generics)*> IntoPaths for $source {
            fn into_paths(self) -> Paths {
                let $value = &self;
                Paths($paths.iter().map(|path| AsRef::<Path>::as_ref(path).to_owned()).collect())
            }
        }
    )*)*};
}
into_paths! {
    [] &str, [] String, [] &String, [] &Path, [] PathBuf, [] &PathBuf => |path| [path];
    [P: AsRef<Path>] Vec<P>, [P: AsRef<Path>] &Vec<P>, [P: AsRef<Path>] &[P] => |paths| paths;
    [P: AsRef<Path>, const N: usize] [P; N], [P: AsRef<Path>, const N: usize] &[P; N] => |paths| paths;
}

impl IntoPaths for () {
    fn into_paths(self) -> Paths {
        Paths(vec![])
    }
}

/// Paths, as for [`IntoPaths`], or an [`Rdd`] or a [`Dataset`] of strings.
pub trait JsonInput {
    #[doc(hidden)]
    fn read_json(self, reader: DataFrameReader) -> Result<DataFrame>;
}

impl<P: IntoPaths> JsonInput for P {
    fn read_json(self, reader: DataFrameReader) -> Result<DataFrame> {
        reader.format("json").load(self)
    }
}

impl JsonInput for &Rdd<String> {
    fn read_json(self, reader: DataFrameReader) -> Result<DataFrame> {
        reader.json_strings(self)
    }
}

impl JsonInput for &Dataset<String> {
    fn read_json(self, reader: DataFrameReader) -> Result<DataFrame> {
        reader.json_strings(&self.rdd()?)
    }
}
