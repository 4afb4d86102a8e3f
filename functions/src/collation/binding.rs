//! Lets the bind steps that know only plain strings take collated ones.

use firesteel_types::{Collation, DataType, Error, Result};

use super::usage::{can_search, takes_pattern};
use super::{Collator, SharedCollation, Usage};
use crate::library::collated;
use crate::{
    AggregateOverload, Argument, Bind, Definition, Function, Generator, Overload, Request,
};

/// The same function, which treats collations as its [`Usage`] says.
pub(crate) fn with_collations(function: Function) -> Function {
    let name = function.names[0];
    let definition = match function.definition {
        Definition::Scalar(bind) => Definition::Scalar(adapted(name, bind, scalar)),
        Definition::Aggregate(bind) => Definition::Aggregate(adapted(name, bind, aggregate)),
        Definition::Generator(bind) => Definition::Generator(adapted(name, bind, generator)),
        Definition::Expansion { bind, is_aggregate } => {
            // The calls in the term get the arguments as they are.
            let bind = adapted(name, bind, |call, bind| bind(&call.plain));
            Definition::Expansion { bind, is_aggregate }
        }
        other => other,
    };
    Function { definition, ..function }
}

/// A call of which some argument names a collation.
struct CollatedCall<'a> {
    /// The function's main name.
    name: &'static str,
    usage: Usage,
    given: &'a Request<'a>,
    /// The same call without collations.
    plain: Request<'a>,
}

fn adapted<T: 'static>(
    name: &'static str,
    bind: Bind<T>,
    bind_collated: fn(&CollatedCall<'_>, &Bind<T>) -> Result<T>,
) -> Bind<T> {
    Box::new(move |given| {
        if !given.args.iter().any(|arg| arg.data_type.has_collations()) {
            return bind(given);
        }
        let usage = Usage::of(name, given.args.len());
        if matches!(usage, Usage::Moves | Usage::Compares) {
            return bind(given);
        }
        let plain = |arg: &Argument| Argument {
            data_type: arg.data_type.without_collations(),
            ..arg.clone()
        };
        let args = Vec::from_iter(given.args.iter().map(plain));
        let result = given.result.map(DataType::without_collations);
        let plain = Request { args: &args, result: result.as_ref(), ..*given };
        bind_collated(&CollatedCall { name, usage, given, plain }, &bind)
    })
}

fn scalar(call: &CollatedCall<'_>, bind: &Bind<Overload>) -> Result<Overload> {
    let mut overload = bind(&call.plain)?;
    let parameters = call.parameters(&overload.parameters);
    if let Usage::Searches(subject) = call.usage
        && let Some(collation) = searched_collation(&parameters, subject)
    {
        let is_supported = match collation {
            Collation::Indeterminate => !takes_pattern(call.name),
            other => can_search(call.name, other.rules()?),
        };
        if !is_supported {
            let expected = format!("a string under another collation than {collation}");
            return Err(call.given.wrong_type(subject, &expected));
        }
        overload = collated::bind(call.name, &call.plain, Collator::of(collation)?, bind)?;
    }
    Ok(Overload { result: call.result(&overload.result, &parameters), parameters, ..overload })
}

/// Beside a string, a binary subject is searched as one.
fn searched_collation(parameters: &[DataType], subject: usize) -> Option<&Collation> {
    match &parameters[subject] {
        DataType::Binary => parameters.iter().find_map(DataType::non_binary_collation),
        other => other.non_binary_collation(),
    }
}

fn aggregate(call: &CollatedCall<'_>, bind: &Bind<AggregateOverload>) -> Result<AggregateOverload> {
    let overload = bind(&call.plain)?;
    let parameters = call.parameters(&overload.parameters);
    if !matches!(call.name, "collect_set" | "collect_union") {
        let result = call.result(&overload.result, &parameters);
        return Ok(AggregateOverload { result, parameters, ..overload });
    }
    if let Some(collation) = parameters[0].non_binary_collation() {
        let message = format!(
            "`{}` takes no strings under {collation}. Use `collect_list` with DISTINCT.",
            call.name
        );
        return Err(Error::new("DATATYPE_MISMATCH.UNSUPPORTED_INPUT_TYPE", message));
    }
    bind(call.given)
}

fn generator(call: &CollatedCall<'_>, bind: &Bind<Generator>) -> Result<Generator> {
    let mut generator = bind(&call.plain)?;
    let strings = call.result(&DataType::String, &call.given.own_types());
    if strings.has_collations() {
        for (_, column) in &mut generator.columns {
            *column = column.clone().cast(strings.clone());
        }
    }
    Ok(generator)
}

impl CollatedCall<'_> {
    /// `plain` with the collations of the arguments. One that becomes a string only by a cast gets
    /// the collation that the others share.
    fn parameters(&self, plain: &[DataType]) -> Vec<DataType> {
        let types = self.given.args.iter().map(|arg| &arg.data_type);
        let shared = types.clone().find_map(DataType::non_binary_collation);
        let shared = shared.filter(|_| SharedCollation::of(self.name) != SharedCollation::None);
        let parameter = |(wanted, given): (&DataType, &DataType)| {
            let own = given.collations();
            match own.len() == wanted.collations().len() {
                true => wanted.map_collations(&|at, _| own[at].clone()),
                false => wanted.with_default_collation(shared.unwrap_or(&Collation::Plain)),
            }
        };
        plain.iter().zip(types).map(parameter).collect()
    }

    /// `plain` with the collations that it inherits from one of the `parameters`.
    fn result(&self, plain: &DataType, parameters: &[DataType]) -> DataType {
        let (Usage::Inherits(source) | Usage::Searches(source)) = self.usage else {
            return plain.clone();
        };
        let inherited = parameters.get(source).map(DataType::collations).unwrap_or_default();
        plain.map_collations(&|at, own| {
            inherited.get(at).or(inherited.first()).copied().unwrap_or(own).clone()
        })
    }
}
