//! Hints. As in Spark, one that has an unknown name or names no table of the query does nothing.

use std::mem::{replace, take};

use firesteel_plan::logical::{Hint, JoinMethod};
use firesteel_types::{DataType, Error, Result, Settings, Value};

use super::Analyzer;
use super::scope::Resolved;
use crate::unresolved::{self, Expression, ExpressionKind as Kind, Name, Query, Relation};

/// Each with the name of a table, or its alias.
pub type JoinHints = Vec<(Name, JoinMethod)>;

fn join_method(hint: &unresolved::Hint) -> Option<JoinMethod> {
    Some(match &*hint.name.to_ascii_uppercase() {
        "BROADCAST" | "BROADCASTJOIN" | "MAPJOIN" => JoinMethod::Broadcast,
        "MERGE" | "SHUFFLE_MERGE" | "MERGEJOIN" => JoinMethod::SortMerge,
        "SHUFFLE_HASH" => JoinMethod::ShuffledHash,
        "SHUFFLE_REPLICATE_NL" => JoinMethod::NestedLoop,
        _ => return None,
    })
}

/// What `hint` says of the result of its own `SELECT`, and the keys for that.
pub fn result_hint(hint: &unresolved::Hint) -> Result<Option<(Hint, &[Expression])>> {
    if let Some(method) = join_method(hint) {
        return Ok(hint.args.is_empty().then_some((Hint::Join(method), &[])));
    }
    let name = hint.name.to_ascii_uppercase();
    if !["COALESCE", "REPARTITION", "REPARTITION_BY_RANGE", "REBALANCE"].contains(&&*name) {
        return Ok(None);
    }
    let invalid = |class, fault: &str| {
        let span = hint.args.first().map(|first| first.span).unwrap_or_default();
        Err(Error::new(class, format!("The hint {name} {fault}.")).at(span))
    };
    let (count, keys) = match hint.args.split_first() {
        Some((Expression { kind: Kind::Literal(Value::Int(count), of), .. }, keys))
            if of.is_integral() =>
        {
            if !(1..=Settings::MAX_PARTITIONS.into()).contains(count) {
                return invalid("INVALID_PARTITION_COUNT", "takes 1 to 65536 partitions");
            }
            (Some(*count as u32), keys)
        }
        _ => (None, &hint.args[..]),
    };
    match (&*name, count, keys) {
        ("COALESCE", Some(count), []) => Ok(Some((Hint::Coalesce(count), keys))),
        ("COALESCE", ..) => invalid("_LEGACY_ERROR_TEMP_1048", "takes a number of partitions"),
        ("REPARTITION_BY_RANGE", _, [_, ..]) => Ok(Some((Hint::RepartitionByRange(count), keys))),
        ("REBALANCE", ..) => Ok(Some((Hint::Rebalance(count), keys))),
        _ => Ok(Some((Hint::Repartition(count), keys))),
    }
}

/// A hint may name a table or a column with a string.
pub fn as_column_if_text(argument: &Expression) -> Expression {
    let Kind::Literal(Value::Bytes(text), DataType::String) = &argument.kind else {
        return argument.clone();
    };
    Expression::leaf(Kind::Column(Name::new(String::from_utf8_lossy(text))), argument.span)
}

impl Analyzer<'_> {
    /// The `FROM` of a `SELECT` that has `hints`.
    pub(super) fn hinted_input(
        &mut self,
        hints: &[unresolved::Hint],
        input: &Query,
    ) -> Result<Resolved> {
        let mut own = vec![];
        for (hint, method) in hints.iter().filter_map(|hint| Some((hint, join_method(hint)?))) {
            for table in &hint.args {
                own.push((self.hinted_table(table)?, method));
            }
        }
        let around = replace(&mut self.join_hints, own);
        let resolved = self.relation(input);
        self.join_hints = around;
        resolved
    }

    fn hinted_table(&self, table: &Expression) -> Result<Name> {
        match &as_column_if_text(table).kind {
            Kind::Column(name) => Ok(name.clone()),
            _ => {
                let message = "A join hint takes the names of tables.";
                Err(self.error("_LEGACY_ERROR_TEMP_1046", message, table.span))
            }
        }
    }

    /// Runs `resolve` on `relation`, and marks the result if a hint names it.
    pub(super) fn with_join_hint(
        &mut self,
        relation: &Relation,
        resolve: fn(&mut Self, &Relation) -> Result<Resolved>,
    ) -> Result<Resolved> {
        let parts = match relation {
            Relation::Table { name, .. } => &name.parts[..],
            Relation::Alias { name, .. } => name.as_slice(),
            _ => return resolve(self, relation),
        };
        let hints = take(&mut self.join_hints);
        let named = hints.iter().find(|(name, _)| {
            let mut pairs = name.parts.iter().rev().zip(parts.iter().rev());
            name.parts.len() <= parts.len() && pairs.all(|(a, b)| self.name_case().same(a, b))
        });
        let mut resolved = resolve(self, relation)?;
        if let Some((_, method)) = named {
            resolved.plan = resolved.plan.hinted(Hint::Join(*method), vec![]);
        }
        self.join_hints = hints;
        Ok(resolved)
    }
}
