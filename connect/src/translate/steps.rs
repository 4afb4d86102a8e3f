//! The relations that are one step of a frame.

use bytes::Bytes;
use firesteel_engine::frame::{Chosen, Frame, GroupingSets};
use firesteel_planner::Name;
use firesteel_planner::unresolved::{
    Expression, ExpressionKind as Kind, JoinCondition, JoinType, Ordering, Passing, Relation,
    Select, SetOperator,
};
use firesteel_types::{DataType, Error, Result, Value};

use super::expressions::kind_of;
use super::literals::literal;
use super::types::columns_of;
use super::{Translator, reshape, statistics, zip};
use crate::observe::Observation;
use crate::protocol::{
    self, Choice, ExpressionKind, Literal, RelationKind as Step, enumerated, invalid, required,
};

impl Translator<'_> {
    pub(super) fn relation(&mut self, step: Step) -> Result<Frame> {
        match step {
            Step::Read(it) => self.read(it),
            Step::Parse(it) => self.parse(it),
            Step::Sql(it) => self.sql(it, &[]),
            Step::Range(it) => self.range(&it),
            Step::LocalRelation(it) => self.local_rows(&[it.data], &it.schema),
            Step::CachedLocalRelation(it) => self.uploaded_relation(&it.hash),
            Step::ChunkedCachedLocalRelation(it) => self.uploaded_rows(&it),
            Step::CachedRemoteRelation(it) => {
                self.current.reads_names = true;
                self.session.frames.lock().checkpoint(&it.relation_id)
            }
            Step::Catalog(it) => self.created_table(it),
            Step::UnresolvedTableValuedFunction(it) => {
                self.current.reads_names = true;
                let (name, args) = (Name::new(it.function_name), self.expressions(&it.arguments)?);
                self.first_step(Relation::Function { name, args })
            }
            Step::CommonInlineUserDefinedTableFunction(it) => self.python_table(&it),
            Step::Extension(it) => self.delta_relation(&it),
            Step::WithRelations(it) => self.with_relations(it),

            Step::Project(it) if it.input.is_empty() => {
                let items = self.expressions(&it.expressions)?;
                self.first_step(Select::plain(items, Relation::OneRow.into()))
            }
            Step::Project(it) => self.input(&it.input)?.select(self.expressions(&it.expressions)?),
            Step::WithColumns(it) => {
                let input = self.input(&it.input)?;
                input.with_columns(
                    it.aliases.iter().map(|alias| self.alias(alias)).collect::<Result<_>>()?,
                )
            }
            Step::WithColumnsRenamed(it) => {
                let renames = it.renames.into_iter().map(|it| (it.col_name, it.new_col_name));
                let pairs = renames.chain(protocol::pairs(it.rename_columns_map));
                self.input(&it.input)?
                    .renamed(pairs.map(|(old, new)| (old.into(), new.into())).collect())
            }
            Step::ToDf(it) => self
                .input(&it.input)?
                .with_names(it.column_names.into_iter().map(Into::into).collect()),
            Step::ToSchema(it) => reshape::to_schema(
                &self.input(&it.input)?,
                &columns_of(&*required(it.schema, "the schema")?)?,
            ),
            Step::Drop(it) => self.drop_columns(it),
            Step::SubqueryAlias(it) => self.input(&it.input)?.aliased(&it.alias),

            Step::Filter(it) => self.input(&it.input)?.filter(self.expression(&it.condition)?),
            Step::Sort(it) => self.input(&it.input)?.sort(self.sort_keys(&it.order)?, it.is_global),
            Step::Limit(it) => self.input(&it.input)?.limit(it.limit.into()),
            Step::Offset(it) => self.input(&it.input)?.offset(it.offset.into()),
            Step::Tail(it) => reshape::tail(&self.input(&it.input)?, it.limit),
            Step::Deduplicate(it) if it.within_watermark => Err(streaming()),
            Step::Deduplicate(it) if it.all_columns_as_keys => self.input(&it.input)?.distinct(),
            Step::Deduplicate(it) => {
                self.input(&it.input)?.drop_duplicates(&named(&it.column_names))
            }
            Step::Sample(it) => {
                let (input, seed) =
                    (self.input(&it.input)?, it.seed.unwrap_or_else(|| fastrand::i64(..)));
                match (it.with_replacement, it.deterministic_order) {
                    (true, _) => {
                        input.sample_with_replacement(it.upper_bound - it.lower_bound, seed)
                    }
                    (false, false) if it.lower_bound == 0.0 => input.sample(it.upper_bound, seed),
                    (false, _) => input.random_share(it.lower_bound..it.upper_bound, seed),
                }
            }
            Step::Repartition(it) => {
                let hint = if it.shuffle { "REPARTITION" } else { "COALESCE" };
                self.input(&it.input)?.divided(hint, Some(it.num_partitions.into()), vec![])
            }
            Step::RepartitionByExpression(it) => self.repartition(&it),
            Step::Hint(it) => self.hint(&it),
            // As in Spark, it means nothing for rows that are all there.
            Step::WithWatermark(it) => self.input(&it.input),
            Step::CollectMetrics(it) => {
                let input = self.input(&it.input)?.select(vec![Expression::star()])?;
                let metrics =
                    input.aggregate(&[], &GroupingSets::One, &self.expressions(&it.metrics)?)?;
                self.current.observation = Some(Observation { name: it.name, metrics });
                Ok(input)
            }

            Step::Aggregate(it) => self.aggregate(it),
            Step::Unpivot(it) => {
                let (input, ids) = (self.input(&it.input)?, self.expressions(&it.ids)?);
                let values = it.values.map(|it| self.expressions(&it.values)).transpose()?;
                input.unpivot(ids, values, &it.variable_column_name, &it.value_column_name)
            }
            Step::Transpose(it) => {
                reshape::transpose(&self.input(&it.input)?, self.expressions(&it.index_columns)?)
            }

            Step::Join(it) => self.join(it),
            Step::LateralJoin(it) => {
                let (left, right) = (self.input(&it.left)?, self.inner(&it.right)?);
                self.current.inputs.push(right.clone());
                left.lateral_join(
                    &right.frame,
                    self.condition(&it.join_condition)?,
                    join_type(it.join_type)?,
                )
            }
            Step::NearestByJoin(it) => self.nearest_join(&it),
            Step::AsOfJoin(it) => self.as_of_join(&it),
            Step::Zip(it) => {
                self.input(&it.left).and_then(|_| self.input(&it.right))?;
                zip::zip(&self.current.inputs[0], &self.current.inputs[1])
            }
            Step::SetOp(it) => self.set_operation(&it),

            Step::MapPartitions(it) => self.map_partitions(it),
            Step::GroupMap(it) => self.map_groups(&[(it.input, it.grouping_expressions)], it.func),
            Step::CoGroupMap(it) => {
                let sides = [
                    (it.input, it.input_grouping_expressions),
                    (it.other, it.other_grouping_expressions),
                ];
                self.map_groups(&sides, it.func)
            }

            Step::FillNa(it) => self.fill_missing(&it),
            Step::DropNa(it) => {
                let present = it.min_non_nulls.map(|least| least.max(0) as usize);
                self.input(&it.input)?.drop_missing(&named_or_all(&it.cols), present)
            }
            Step::Replace(it) => {
                let pair = |it: &protocol::Replacement| {
                    Ok((constant(it.old_value.as_deref())?, constant(it.new_value.as_deref())?))
                };
                let pairs = it.replacements.iter().map(pair).collect::<Result<Vec<_>>>()?;
                self.input(&it.input)?.replace(&named_or_all(&it.cols), &pairs)
            }
            Step::Summary(it) => self
                .input(&it.input)?
                .summary(&Vec::from_iter(it.statistics.iter().map(String::as_str))),
            Step::Describe(it) if it.cols.is_empty() => self.input(&it.input)?.describe(),
            Step::Describe(it) => {
                self.input(&it.input)?.select(statistics::columns(&it.cols)?)?.describe()
            }
            Step::Crosstab(it) => statistics::crosstab(&self.input(&it.input)?, &it),
            Step::Cov(it) => statistics::of_pair(&self.input(&it.input)?, &it, "covar_samp", 0.0),
            Step::Corr(it) => statistics::of_pair(&self.input(&it.input)?, &it, "corr", f64::NAN),
            Step::ApproxQuantile(it) => statistics::quantiles(&self.input(&it.input)?, &it),
            Step::FreqItems(it) => statistics::frequent_items(&self.input(&it.input)?, &it),
            Step::SampleBy(it) => {
                statistics::sample_by(&self.input(&it.input)?, self.expression(&it.col)?, &it)
            }

            Step::ApplyInPandasWithState(_) => Err(streaming()),
            Step::MlRelation(_) => Err(Error::not_implemented("Spark's machine learning library")),
            other => Err(Error::not_implemented(format!("The step {}", other.name()))),
        }
    }

    /// One that has no frame as its input.
    pub(super) fn first_step(&self, query: impl Into<firesteel_planner::Query>) -> Result<Frame> {
        let step = firesteel_planner::unresolved::Step::Operator(query.into(), Passing::Columns);
        Frame::of_step(&self.session.engine, step, &[], &self.enclosing_frames())
    }

    /// A column of an unrelated frame is not among this one's, so dropping it does nothing.
    fn drop_columns(&mut self, given: protocol::DropColumns) -> Result<Frame> {
        let input = self.input(&given.input)?;
        let is_foreign = |column: &Result<_>| matches!(column, Err(error) if error.class() == "CANNOT_RESOLVE_DATAFRAME_COLUMN");
        let columns =
            given.columns.iter().map(|column| self.expression(column)).filter(|it| !is_foreign(it));
        input.without(
            given.column_names.into_iter().map(Into::into).collect(),
            columns.collect::<Result<_>>()?,
        )
    }

    /// In SQL's `ORDER BY`, a bare integer would be the position of a column.
    fn sort_keys(&mut self, given: &[protocol::SortOrder]) -> Result<Vec<Ordering>> {
        let kept = |key: Ordering| match &key.value.kind {
            Kind::Literal(_, of) => key.of(key.value.clone().cast(of)),
            _ => key,
        };
        Ok(self.orderings(given)?.into_iter().map(kept).collect())
    }

    /// Keys that have an order ask for ranges.
    fn repartition(&mut self, given: &protocol::RepartitionByExpression) -> Result<Frame> {
        let (input, count) = (self.input(&given.input)?, given.num_partitions.map(i64::from));
        let mut ordered = vec![];
        for key in &given.partition_exprs {
            if let ExpressionKind::SortOrder(order) = kind_of(key)? {
                ordered.push(order);
            }
        }
        if ordered.len() < given.partition_exprs.len() || ordered.is_empty() {
            let kept = |key: Expression| {
                if let Kind::Literal(_, of) = &key.kind { key.clone().cast(of) } else { key }
            };
            let keys = self.expressions(&given.partition_exprs)?.into_iter().map(kept);
            return input.divided("REPARTITION", count, keys.collect());
        }
        let keys = self.sort_keys(&ordered)?;
        if keys.iter().all(|key| !key.descending && key.nulls_first) {
            return input.divided(
                "REPARTITION_BY_RANGE",
                count,
                keys.into_iter().map(|key| key.value).collect(),
            );
        }
        // The hint has no directions, so the ranges are those of each row's rank.
        const RANK: &str = "range$rank";
        let window = firesteel_planner::unresolved::Window::Defined {
            partition_by: vec![],
            order_by: keys,
            frame: None,
        };
        input
            .with_columns(vec![Expression::call_over("rank", [], window).named(RANK)])?
            .divided("REPARTITION_BY_RANGE", count, vec![Expression::column(RANK)])?
            .without(vec![RANK.into()], vec![])
    }

    fn hint(&mut self, given: &protocol::Hint) -> Result<Frame> {
        let input = self.input(&given.input)?;
        let divides = ["REPARTITION", "REPARTITION_BY_RANGE", "REBALANCE"]
            .contains(&&*given.name.to_uppercase());
        let argument = |it: Expression| match &it.kind {
            Kind::Literal(name @ Value::Bytes(_), DataType::String) if divides => {
                Expression::parse_column(name.datum().as_str()?)
            }
            _ => Ok(it),
        };
        let args = self.expressions(&given.parameters)?.into_iter().map(argument);
        input.hint(&given.name, args.collect::<Result<_>>()?)
    }

    fn aggregate(&mut self, given: protocol::Aggregate) -> Result<Frame> {
        const PIVOT: i32 = 4;
        let (input, keys) =
            (self.input(&given.input)?, self.expressions(&given.grouping_expressions)?);
        let aggregates = self.expressions(&given.aggregate_expressions)?;
        let sets = match given.group_type {
            1 => GroupingSets::One,
            2 => GroupingSets::Rollup,
            3 => GroupingSets::Cube,
            PIVOT => {
                let pivot = required(given.pivot, "the pivot")?;
                let values =
                    pivot.values.iter().map(|it| literal(Some(it))).collect::<Result<Vec<_>>>()?;
                let values = Some(values).filter(|values| !values.is_empty());
                return input.pivot(&keys, self.expression(&pivot.col)?, values, aggregates);
            }
            5 => {
                let sets =
                    given.grouping_sets.iter().map(|set| self.expressions(&set.grouping_set));
                GroupingSets::Listed(sets.collect::<Result<_>>()?)
            }
            _ => return Err(invalid("the kind of a grouping is not known")),
        };
        input.aggregate(&keys, &sets, &aggregates)
    }

    pub(super) fn condition(&mut self, encoded: &Bytes) -> Result<JoinCondition> {
        if encoded.is_empty() {
            Ok(JoinCondition::None)
        } else {
            self.expression(encoded).map(JoinCondition::On)
        }
    }

    fn join(&mut self, given: protocol::Join) -> Result<Frame> {
        if given.join_data_type.is_some() {
            return Err(Error::not_implemented("`joinWith`"));
        }
        let (left, right) = (self.input(&given.left)?, self.input(&given.right)?);
        let condition = match given.using_columns.is_empty() {
            true => self.condition(&given.join_condition)?,
            false => JoinCondition::Using(given.using_columns.into_iter().map(Name::new).collect()),
        };
        left.join(&right, condition, join_type(given.join_type)?)
    }

    fn set_operation(&mut self, given: &protocol::SetOperation) -> Result<Frame> {
        use SetOperator::{Except, Intersect, Union};
        let (left, right) = (self.input(&given.left_input)?, self.input(&given.right_input)?);
        match (
            enumerated(given.set_op_type, &[Intersect, Union, Except], "the set operation")?,
            given.by_name,
        ) {
            (operator, false) => left.set_operation(operator, given.is_all, &right),
            (Union, true) if given.is_all => {
                left.union_by_name(&right, given.allow_missing_columns)
            }
            (_, true) => Err(invalid("only a union of all rows can go by name")),
        }
    }

    fn fill_missing(&mut self, given: &protocol::FillNa) -> Result<Frame> {
        let input = self.input(&given.input)?;
        let values =
            given.values.iter().map(|it| constant(Some(it))).collect::<Result<Vec<_>>>()?;
        match &values[..] {
            [value] => {
                // Spark passes over the names that are not of whole columns.
                let mut chosen = named_or_all(&given.cols);
                let is_part = |error: Error| error.class() == "UNSUPPORTED_EXPR_FOR_OPERATOR";
                chosen.retain(|it| !input.choose(std::slice::from_ref(it)).is_err_and(is_part));
                input.fill_missing(&chosen, value)
            }
            _ if values.len() == given.cols.len() => {
                input.fill_each_missing(&Vec::from_iter(named(&given.cols).into_iter().zip(values)))
            }
            _ => Err(invalid("there is not one value for each column")),
        }
    }
}

pub(super) fn streaming() -> Error {
    Error::not_implemented("Structured Streaming")
}

fn join_type(number: i32) -> Result<JoinType> {
    use JoinType::*;
    enumerated(
        number,
        &[Inner, FullOuter, LeftOuter, RightOuter, LeftAnti, LeftSemi, Inner],
        "the kind of a join",
    )
}

fn named(names: &[String]) -> Vec<Chosen> {
    names
        .iter()
        .map(|name| if name == "*" { Chosen::All } else { Chosen::Named(name.as_str().into()) })
        .collect()
}

fn named_or_all(names: &[String]) -> Vec<Chosen> {
    if names.is_empty() { vec![Chosen::All] } else { named(names) }
}

fn constant(given: Option<&Literal>) -> Result<(Value, DataType)> {
    match &literal(given)?.kind {
        Kind::Literal(value, data_type) => Ok((value.clone(), data_type.clone())),
        _ => Err(invalid("a value is an array, a map or a struct")),
    }
}
