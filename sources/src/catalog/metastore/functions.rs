//! Functions as Spark stores them: a JSON object, in numbered pieces that pose as the function's files.

use std::collections::BTreeSet;

use firesteel_types::{Error, Result};

use super::Metastore;
use super::encode::user;
use super::fields::{function, resource};
use super::secrets::require_no_secret_in_query;
use super::thrift::Struct;
use crate::catalog::{Function, Properties, TableName, function_exists};

/// The class of a function in SQL, and how the keys of its parts start.
const PREFIX: &str = "sqlFunction.";
const SETTING: &str = "sqlConfig.";
const NAMESPACE: &str = "catalogAndNamespace";
/// Each piece starts with its number.
const NUMBER_DIGITS: usize = 3;
const MAX_PIECES: usize = 1000;
/// With its number, a piece fits the metastore's column even if each character takes two units.
const PIECE_CHARACTERS: usize = 1998;

/// Ends the name under which a function waits to take another's place.
const SUCCESSOR: &str = "_firesteel_next";

fn successor_of(name: &TableName) -> String {
    format!("{}{SUCCESSOR}", name.table())
}

impl Metastore {
    fn stored_functions(&self, database: &str, pattern: &str) -> Result<Vec<String>> {
        Ok(self.client.call("get_functions", [database.into(), pattern.into()])?.texts(0))
    }

    pub(super) fn function_names(&self, database: &str) -> Result<Vec<String>> {
        let stored = self.stored_functions(database, "*")?;
        let names = stored.iter().map(|name| name.strip_suffix(SUCCESSOR).unwrap_or(name));
        Ok(BTreeSet::from_iter(names).into_iter().map(str::to_owned).collect())
    }

    /// The function, or else the successor that a replacement has left in its stead.
    fn raw_function(&self, name: &TableName) -> Result<Option<Struct>> {
        // Some releases report a missing function as a failure of their own, so the list is asked.
        let listed = self.stored_functions(name.database(), &format!("{}*", name.table()))?;
        let candidates = [name.table().to_owned(), successor_of(name)];
        let Some(found) = candidates.iter().find(|it| listed.contains(it)) else { return Ok(None) };
        let reply =
            self.client.find("get_function", [name.database().into(), found.as_str().into()], 2)?;
        Ok(reply.map(|reply| reply.part(0).clone()))
    }

    pub(super) fn find_function(&self, name: &TableName) -> Result<Option<Function>> {
        Ok(self.raw_function(name)?.as_ref().map(decode))
    }

    pub(super) fn add_function(&self, name: &TableName, new: &Function) -> Result<()> {
        let reply = self.client.find("create_function", [encode(name, new)?.into()], 1)?;
        reply.map(drop).ok_or_else(|| function_exists(name))
    }

    /// The server can rename a function, and cannot change its pieces. So the new one is stored as
    /// a successor before the old one goes, and at each moment one of them is found.
    pub(super) fn replace_function(&self, name: &TableName, new: &Function) -> Result<()> {
        let (raw, successor) = (encode(name, new)?, successor_of(name));
        let promote = |raw: Struct| {
            let renamed = raw.with(function::NAME, name.table());
            let arguments = [name.database().into(), successor.as_str().into(), renamed.into()];
            self.client.call("alter_function", arguments).map(drop)
        };
        match self.raw_function(name)? {
            Some(left) if left.text(function::NAME).as_ref() == Some(&successor) => promote(left)?,
            _ => self.drop_stored_function(name.database(), &successor)?,
        }
        self.client
            .call("create_function", [raw.clone().with(function::NAME, &*successor).into()])?;
        self.drop_stored_function(name.database(), name.table())?;
        promote(raw)
    }

    pub(super) fn remove_function(&self, name: &TableName) -> Result<()> {
        self.drop_stored_function(name.database(), &successor_of(name))?;
        self.drop_stored_function(name.database(), name.table())
    }

    fn drop_stored_function(&self, database: &str, name: &str) -> Result<()> {
        if self.stored_functions(database, name)?.iter().any(|listed| listed == name) {
            self.client.find("drop_function", [database.into(), name.into()], 1)?;
        }
        Ok(())
    }
}

fn encode(name: &TableName, of: &Function) -> Result<Struct> {
    require_no_secret_in_query(&format!("{} {}", of.parameters, of.body))?;
    let parts = [
        ("inputParam", Some(of.parameters.clone()).filter(|text| !text.is_empty())),
        ("returnType", Some(of.returns.clone())),
        (if of.is_query { "query" } else { "expression" }, Some(of.body.clone())),
        ("comment", of.comment.clone()),
        ("collation", of.collation.clone()),
        ("deterministic", Some(of.deterministic.to_string())),
        ("containsSQL", Some((!of.reads_data).to_string())),
        ("isTableFunc", Some(of.gives_table.to_string())),
        ("createTime", of.created.map(|seconds| (seconds * 1000).to_string())),
    ];
    let parts = parts.into_iter().filter_map(|(key, it)| Some((format!("{PREFIX}{key}"), it?)));
    let mut all = Properties::from_iter(parts);
    all.extend(of.settings.iter().map(|(key, it)| (format!("{SETTING}{key}"), it.clone())));
    for (key, value) in [("numParts", "2"), ("part.0", "spark_catalog"), ("part.1", &of.database)] {
        all.insert(format!("{NAMESPACE}.{key}"), value.to_owned());
    }
    let json = Vec::from_iter(serde_json::to_string(&all).map_err(Error::internal)?.chars());
    if json.len() > MAX_PIECES * PIECE_CHARACTERS {
        let message = format!("The function {name} is too long for a metastore.");
        return Err(Error::new("USER_DEFINED_FUNCTIONS.ROUTINE_PROPERTY_TOO_LARGE", message));
    }
    let piece = |(number, characters): (usize, &[char])| {
        let text = format!("{number:0NUMBER_DIGITS$}{}", String::from_iter(characters));
        Struct::default().with(resource::KIND, resource::FILE).with(resource::URI, &*text)
    };
    let pieces = Vec::from_iter(json.chunks(PIECE_CHARACTERS).enumerate().map(piece));
    Ok((Struct::default().with(function::NAME, name.table()))
        .with(function::DATABASE, name.database())
        .with(function::CLASS, PREFIX)
        .with(function::OWNER, &*user())
        .with(function::OWNER_KIND, function::USER)
        .with(function::CREATED, of.created.unwrap_or_default() as i32)
        .with(function::KIND, function::JAVA)
        .with(function::RESOURCES, pieces))
}

/// One that cannot be called says why, and can still be dropped.
fn decode(raw: &Struct) -> Function {
    let class = raw.text(function::CLASS).unwrap_or_default();
    let unusable = |reason| Function { unusable: Some(reason), ..Function::default() };
    if class != PREFIX {
        return unusable(format!("The Java class {class}, which needs a JVM"));
    }
    let pieces = raw.parts(function::RESOURCES).filter_map(|piece| piece.text(resource::URI));
    let mut pieces = Vec::from_iter(pieces);
    pieces.sort();
    let json = String::from_iter(pieces.iter().filter_map(|piece| piece.get(NUMBER_DIGITS..)));
    let all: Properties = serde_json::from_str(&json).unwrap_or_default();
    let part = |key: &str| all.get(&format!("{PREFIX}{key}")).cloned();
    let (Some(returns), Some(body)) = (part("returnType"), part("query").or(part("expression")))
    else {
        return unusable("A function whose description is not Spark's".to_owned());
    };
    let is = |key: &str, value: &str| part(key).is_some_and(|it| it == value);
    let setting = |(key, value): (&String, &String)| {
        Some((key.strip_prefix(SETTING)?.to_owned(), value.clone()))
    };
    let database = all.get(&format!("{NAMESPACE}.part.1")).cloned();
    Function {
        parameters: part("inputParam").unwrap_or_default(),
        returns,
        gives_table: is("isTableFunc", "true"),
        body,
        is_query: part("query").is_some(),
        comment: part("comment"),
        collation: part("collation"),
        deterministic: !is("deterministic", "false"),
        reads_data: is("containsSQL", "false"),
        database: database.or(raw.text(function::DATABASE)).unwrap_or_default(),
        settings: all.iter().filter_map(setting).collect(),
        created: raw.int(function::CREATED).map(i64::from),
        unusable: None,
    }
}
