//! The steps over two frames: joins and set operations.

use std::sync::Arc;

use firesteel_planner::Name;
use firesteel_planner::unresolved::{
    BestMatchJoin, Expression, ExpressionKind as Kind, JoinCondition, JoinType, MatchRule, Passing,
    Relation, SetOperator, Step,
};
use firesteel_types::{CompareOp, DataType, Field, NameCase, with_stack};

use super::Frame;
use crate::field_names::require_distinct_names;
use crate::{Error, Result};

impl Frame {
    pub fn join(&self, other: &Self, condition: JoinCondition, kind: JoinType) -> Result<Self> {
        let mut sides = [self.clone(), other.clone()];
        let condition = match condition {
            JoinCondition::On(condition) => {
                if self.is_same(other) {
                    let copy = || self.select(vec![Expression::star()]);
                    sides = [copy()?, copy()?];
                }
                JoinCondition::On(across_sides(&condition, &sides))
            }
            other => other,
        };
        let [left, right] = sides.each_ref().map(Self::input);
        let join = Relation::Join { kind, condition, lateral: false, left, right };
        sides[0].derive_with(&sides[1], Step::Operator(join.into(), Passing::Columns))
    }

    /// `other` has been made [within](Self::within) this frame.
    pub fn lateral_join(&self, other: &Self, on: JoinCondition, kind: JoinType) -> Result<Self> {
        if !matches!(kind, JoinType::Inner | JoinType::LeftOuter) {
            let message = "A lateral join is an inner, a cross or a left outer one.";
            return Err(Error::new("INVALID_LATERAL_JOIN_TYPE", message));
        }
        let (left, right) = (self.input(), other.input());
        let join = Relation::Join { kind, condition: on, lateral: true, left, right };
        self.derive_with(other, Step::Operator(join.into(), Passing::Columns))
    }

    /// Keeps for each row only those of `other` that are best by `rule`.
    pub fn best_match_join(
        &self,
        other: &Self,
        rule: MatchRule,
        condition: JoinCondition,
        is_outer: bool,
    ) -> Result<Self> {
        let condition = match condition {
            JoinCondition::On(on) => {
                JoinCondition::On(across_sides(&on, &[self.clone(), other.clone()]))
            }
            other => other,
        };
        let (left, right) = (self.input(), other.input());
        let join =
            Relation::BestMatch(Box::new(BestMatchJoin { rule, is_outer, condition, left, right }));
        self.derive_with(other, Step::Operator(join.into(), Passing::Columns))
    }

    pub fn set_operation(&self, operator: SetOperator, all: bool, other: &Self) -> Result<Self> {
        let inputs = vec![self.input(), other.input()];
        let query = Relation::SetOperation { operator, all, inputs }.into();
        self.derive_with(other, Step::Operator(query, Passing::Positions))
    }

    /// With `allows_missing`, a column or a field that one side lacks is NULL there.
    pub fn union_by_name(&self, other: &Self, allows_missing: bool) -> Result<Self> {
        let case = self.outline().name_case();
        require_distinct_names(self.fields(), case)?;
        require_distinct_names(other.fields(), case)?;
        let (own, others) = (self.fields().len(), other.fields().len());
        let missing =
            self.fields().iter().find(|it| field_named(other.fields(), it, case).is_none());
        match missing.filter(|_| !allows_missing) {
            Some(field) => {
                let message = format!("The other frame has no column `{}`.", field.name);
                return Err(Error::new("UNRESOLVED_COLUMN_AMONG_FIELD_NAMES", message));
            }
            None if !allows_missing && own != others => {
                let message = format!("This frame has {own} columns, and the other {others}.");
                return Err(Error::new("NUM_COLUMNS_MISMATCH", message));
            }
            None => {}
        }
        let layout = merged_fields(self.fields(), other.fields(), allows_missing, case)?;
        self.laid_out(&layout)?.set_operation(SetOperator::Union, true, &other.laid_out(&layout)?)
    }

    /// With the columns of `layout` and the fields of their structs, found by name or else NULL.
    pub fn laid_out(&self, layout: &[Field]) -> Result<Self> {
        if self.fields() == layout {
            return Ok(self.clone());
        }
        let columns = Vec::from_iter(self.outline().columns());
        let column = |position: usize| columns[position].clone();
        self.select(fields_in(layout, self.fields(), &column, self.outline().name_case()))
    }
}

/// From any of Spark's spellings.
pub fn join_type(how: &str) -> Result<JoinType> {
    Ok(match how.to_ascii_lowercase().replace('_', "").as_str() {
        "inner" | "cross" => JoinType::Inner,
        "left" | "leftouter" => JoinType::LeftOuter,
        "right" | "rightouter" => JoinType::RightOuter,
        "full" | "fullouter" | "outer" => JoinType::FullOuter,
        "semi" | "leftsemi" => JoinType::LeftSemi,
        "anti" | "leftanti" => JoinType::LeftAnti,
        _ => {
            let message = format!(
                "\"{how}\" is no kind of join. There are inner, cross, left, right, full, semi \
                 and anti."
            );
            return Err(Error::new("UNSUPPORTED_JOIN_TYPE", message));
        }
    })
}

/// As in Spark, a column that both sides have and that is equated with itself is one from each.
fn across_sides(condition: &Expression, sides: &[Frame; 2]) -> Expression {
    let on_each_side = || {
        let (Kind::Compare(CompareOp::Eq) | Kind::NullSafeEq) = condition.kind else { return None };
        let column = condition.args[0].as_frame_column();
        let (place, origin) = column.filter(|_| column == condition.args[1].as_frame_column())?;
        let own = |side: &Frame| {
            let own = side.outline().column(&Name::new(Arc::clone(&place.name))).ok()?;
            own.as_frame_column().is_some_and(|(_, its)| its == origin).then(|| own.clone())
        };
        sides.iter().map(own).collect()
    };
    let inside = || condition.args.iter().map(|arg| across_sides(arg, sides)).collect();
    let args: Vec<_> = on_each_side().unwrap_or_else(|| with_stack(inside));
    Expression::new(condition.kind.clone(), args, condition.span)
}

fn field_named(among: &[Field], wanted: &Field, case: NameCase) -> Option<usize> {
    let is_same = |field: &Field| field.name == wanted.name;
    let is_alike = |field: &Field| case.same(&field.name, &wanted.name);
    among.iter().position(is_same).or_else(|| among.iter().position(is_alike))
}

/// The fields of `left`, and then those that only `right` has.
fn merged_fields(
    left: &[Field],
    right: &[Field],
    allows_missing: bool,
    case: NameCase,
) -> Result<Vec<Field>> {
    let mut merged = vec![];
    for field in left.iter().chain(right.iter().filter(|it| field_named(left, it, case).is_none()))
    {
        let data_type = match field_named(left, field, case).zip(field_named(right, field, case)) {
            Some((_, at)) => {
                merged_type(&field.data_type, &right[at].data_type, allows_missing, case)?
            }
            None if allows_missing => field.data_type.clone(),
            None => {
                let message = format!("Only one side has the field `{}`.", field.name);
                return Err(Error::new("FIELD_NOT_FOUND", message));
            }
        };
        merged.push(Field::new(Arc::clone(&field.name), data_type));
    }
    Ok(merged)
}

fn merged_type(
    left: &DataType,
    right: &DataType,
    allows_missing: bool,
    case: NameCase,
) -> Result<DataType> {
    with_stack(|| match (left, right) {
        (DataType::Struct(left), DataType::Struct(right)) => {
            Ok(DataType::Struct(merged_fields(left, right, allows_missing, case)?.into()))
        }
        (DataType::Array(left), DataType::Array(right)) => {
            merged_type(left, right, allows_missing, case).map(DataType::array)
        }
        _ => Ok(left.clone()),
    })
}

/// A value for each field of `layout`, from those that `get` gives for the positions of `fields`.
fn fields_in(
    layout: &[Field],
    fields: &[Field],
    get: &dyn Fn(usize) -> Expression,
    case: NameCase,
) -> Vec<Expression> {
    let column = |wanted: &Field| match field_named(fields, wanted, case) {
        Some(at) => {
            with_stack(|| value_in(&wanted.data_type, &fields[at].data_type, get(at), case))
        }
        None => Expression::null().cast(&wanted.data_type),
    };
    layout.iter().map(|wanted| column(wanted).named(&wanted.name)).collect()
}

/// `value` with its structs' fields where `layout` has them. What is left is a cast.
fn value_in(
    layout: &DataType,
    data_type: &DataType,
    value: Expression,
    case: NameCase,
) -> Expression {
    const ELEMENT: &str = "element$";
    match (layout, data_type) {
        _ if layout == data_type => value,
        (DataType::Struct(layout), DataType::Struct(fields)) => {
            let get = |position: usize| value.clone().field(&fields[position].name);
            let rebuilt = Expression::call("struct", fields_in(layout, fields, &get, case));
            Expression::case([value.not_null_test(), rebuilt])
        }
        (DataType::Array(layout), DataType::Array(element)) => {
            let body = value_in(layout, element, Expression::column(ELEMENT), case);
            let lambda = Expression::node(Kind::Lambda(vec![ELEMENT.into()]), [body]);
            Expression::call("transform", [value, lambda])
        }
        _ => value,
    }
}
