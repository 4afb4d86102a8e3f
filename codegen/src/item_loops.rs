//! Lambdas as loops. A chain such as `aggregate(transform(filter(a, ..), ..), ..)` is one loop, and
//! makes none of the arrays in between.

use cranelift_codegen::ir::Block;
use firesteel_functions::{Access, Iteration, RegType};
use firesteel_plan::{Bound, ColumnId, ItemLoop, Lambda};
use firesteel_types::{DataType, Datum, with_stack};

use crate::expr::{Binding, Emitter};
use crate::ir::value::{Form, SqlVal, Val};

/// Where a loop over the items of a value leaves off.
#[derive(Clone, Copy)]
struct Exits {
    /// The value is NULL.
    null: Block,
    exhausted: Block,
}

/// Within a loop: an element, or a key and its value; and the block that goes on with the next.
type Turn<'a> = (Vec<Binding<'a>>, Block);

type Captured<'a> = Vec<(ColumnId, Binding<'a>)>;

/// Whether the items of `expr` come from a loop over other items.
fn is_stream(expr: &Bound) -> bool {
    let iteration = expr.item_loop().map(|item_loop| item_loop.iteration);
    matches!(iteration, Some(Iteration::Transform | Iteration::Filter))
        || matches!(expr.access(), Some(Access::FieldOfEach(_) | Access::Side(_)))
}

impl<'a> Emitter<'a> {
    pub fn size(&mut self, of: &Bound, of_null: Option<i32>) -> SqlVal {
        let size = if is_stream(of) {
            let zero = self.ir.int(0);
            let count = self.ir.variable(zero);
            let visit = |this: &mut Self, (_, next): Turn<'a>, _| {
                let before = this.ir.read(count);
                let after = this.ir.add_constant(before, 1);
                this.ir.assign(count, after);
                this.ir.jump(next, &[]);
            };
            let result = |this: &mut Self| Val::int(this.ir.read(count)).not_null();
            self.item_loop(of, Form::of_type(&DataType::Int), visit, result)
        } else {
            let nested = self.locate(of);
            let items = self.items(nested, &of.data_type);
            SqlVal { val: Val::int(items.count), null: items.null }
        };
        let Some((null, of_null)) = size.null.zip(of_null) else { return size };
        let of_null = self.ir.int(of_null.into());
        Val::int(self.ir.select(null, of_null, size.val.bits)).not_null()
    }

    pub fn quantify(
        &mut self,
        call: &Bound,
        item_loop: &ItemLoop,
        decisive: bool,
        null_is_false: bool,
    ) -> SqlVal {
        let (captured, no) = (self.capture(call, item_loop), self.ir.flag(false));
        let (settled, unknown) = (self.ir.variable(no), self.ir.variable(no));
        let visit = |this: &mut Self, (items, next): Turn<'a>, exits: Exits| {
            // The loops before this one go on to the end, since they may fail for a later item.
            let when_settled = if is_stream(&call.args[0]) { next } else { exits.exhausted };
            let is_settled = this.ir.read(settled);
            this.ir.jump_if(is_settled, when_settled, &[]);
            let test = this.apply(&item_loop.lambdas[0], &captured, &items, Self::evaluate);
            let ir = &mut this.ir;
            let settles = if decisive { test.val.bits } else { ir.not(test.val.bits) };
            let settles = ir.unless(settles, test.null);
            ir.assign(settled, settles);
            if let Some(null) = test.null.filter(|_| !null_is_false) {
                let before = ir.read(unknown);
                let after = ir.or(before, null);
                ir.assign(unknown, after);
            }
            ir.jump(next, &[]);
        };
        self.item_loop(&call.args[0], Form::of_type(&DataType::Boolean), visit, |this| {
            let ir = &mut this.ir;
            let (settled, unknown) = (ir.read(settled), ir.read(unknown));
            let null = Some(ir.unless(unknown, Some(settled)));
            SqlVal { val: Val::flag(if decisive { settled } else { ir.not(settled) }), null }
        })
    }

    pub fn fold(&mut self, call: &Bound, item_loop: &ItemLoop) -> SqlVal {
        let (captured, start) = (self.capture(call, item_loop), self.evaluate(&call.args[1]));
        let form = Form::of_type(&call.args[1].data_type);
        let start = self.ir.flatten(start, form);
        let state = Vec::from_iter(start.into_iter().map(|value| self.ir.variable(value)));
        let read = |this: &mut Self| form.rebuild(&mut state.iter().map(|it| this.ir.read(*it)));
        let visit = |this: &mut Self, (items, next): Turn<'a>, _| {
            let args = [Binding::Loaded(read(this)), items[0]];
            let after = this.apply(&item_loop.lambdas[0], &captured, &args, Self::evaluate);
            let after = this.ir.flatten(after, form);
            state.iter().zip(after).for_each(|(variable, value)| this.ir.assign(*variable, value));
            this.ir.jump(next, &[]);
        };
        // A number that is carried from item to item keeps no string alive.
        let carries_strings = usize::from(form.reg_type == RegType::Bytes);
        self.ir.open_folds += carries_strings;
        let result = self.item_loop(&call.args[0], Form::of_type(&call.data_type), visit, |this| {
            let last = read(this);
            let Some(finish) = item_loop.lambdas.get(1) else { return last };
            this.apply(finish, &captured, &[Binding::Loaded(last)], Self::evaluate)
        });
        self.ir.open_folds -= carries_strings;
        result
    }

    /// Has `visit` take each item of `nested` and end its block. Gives `result`, or NULL if `nested` is.
    fn item_loop(
        &mut self,
        nested: &Bound,
        form: Form,
        visit: impl FnOnce(&mut Self, Turn<'a>, Exits),
        result: impl FnOnce(&mut Self) -> SqlVal,
    ) -> SqlVal {
        let [null, exhausted, done] = [(); 3].map(|()| self.ir.block());
        let exits = Exits { null, exhausted };
        self.aside(|this| {
            let turn = this.open_items(nested, exits);
            visit(this, turn, exits);
        });
        self.ir.enter(exhausted);
        let value = self.aside(result);
        let value = self.ir.flatten(value, form);
        self.ir.jump(done, &value);
        self.ir.enter(null);
        let value = self.ir.sql_constant(Datum::Null, form.reg_type);
        let value = self.ir.flatten(value, form);
        form.rebuild(&mut self.ir.continue_in(done, &value).into_iter())
    }

    fn open_items(&mut self, nested: &Bound, exits: Exits) -> Turn<'a> {
        if is_stream(nested) {
            return with_stack(|| self.open_stream(nested, exits));
        }
        let value = self.locate(nested);
        let (items, zero) = (self.items(value, &nested.data_type), self.ir.int(0));
        let null = items.null.unwrap_or_else(|| self.ir.flag(false));
        self.ir.jump_if(null, exits.null, &[]);
        let (index, next) = self.ir.open_loop(zero, items.count, exits.exhausted);
        let sides = if matches!(nested.data_type, DataType::Map(..)) { 2 } else { 1 };
        ((0..sides).map(|side| self.item(&items, index, side, None)).collect(), next)
    }

    fn open_stream(&mut self, call: &Bound, exits: Exits) -> Turn<'a> {
        let source = &call.args[0];
        let Some(item_loop) = call.item_loop() else {
            let (items, next) = self.open_items(source, exits);
            let item = match call.access() {
                Some(Access::FieldOfEach(at)) => {
                    self.field(items[0], source.data_type.item_type(0), at)
                }
                Some(Access::Side(side)) => items[side],
                _ => unreachable!("no other access is a stream"),
            };
            return (vec![item], next);
        };
        let (captured, zero) = (self.capture(call, item_loop), self.ir.int(0));
        let (lambda, counter) = (&item_loop.lambdas[0], self.ir.variable(zero));
        let (mut items, next) = self.open_items(source, exits);
        let position = self.ir.read(counter);
        let following = self.ir.add_constant(position, 1);
        self.ir.assign(counter, following);
        let args =
            [items[0], *items.get(1).unwrap_or(&Binding::Loaded(Val::int(position).not_null()))];
        if item_loop.iteration == Iteration::Filter {
            let passes = self.apply(lambda, &captured, &args, Self::test);
            self.ir.jump_unless(passes, next, &[]);
        } else {
            items.pop();
            items.push(self.apply(lambda, &captured, &args, Self::locate));
        }
        (items, next)
    }

    fn capture(&mut self, call: &Bound, item_loop: &ItemLoop) -> Captured<'a> {
        item_loop.captured(&call.args).map(|(id, value)| (id, self.locate(value))).collect()
    }

    /// Has `emit` take the body of `lambda`, with `args` as its parameters.
    fn apply<T>(
        &mut self,
        lambda: &Lambda,
        captured: &Captured<'a>,
        args: &[Binding<'a>],
        emit: fn(&mut Self, &Bound) -> T,
    ) -> T {
        self.aside(|this| {
            captured.iter().for_each(|(id, value)| this.bind(*id, *value));
            args.iter().enumerate().for_each(|(at, value)| this.bind(lambda.parameter(at), *value));
            emit(this, &lambda.body)
        })
    }
}
