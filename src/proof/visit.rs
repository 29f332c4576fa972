//! Visits each variable and each double of a step. The solver renumbers the variables this way, and
//! the checker validates both.

use super::literal::{Literal, Side, Var};
use super::{Axiom, Comparison, Fact, Form, Hints, Lane, Operands, Operator, Slopes, Step, Tuned};

pub enum Part<'a> {
    Var(&'a mut Var),
    Double(&'a mut f64),
    /// A double that may not be negative.
    Multiplier(&'a mut f64),
}

struct Visitor<F>(F);

impl Step {
    pub fn visit(&mut self, on_part: impl FnMut(Part)) {
        let visitor = &mut Visitor(on_part);
        match self {
            Self::End | Self::Open | Self::Close | Self::Learn(_) | Self::Use(_) | Self::Conclude(_) => {}
            Self::Define(operator) => visitor.operator(operator),
            Self::Equal { form, hints: Hints { factors, reciprocal, subject }, .. } => {
                visitor.form(form);
                visitor.vars(factors.iter_mut().flatten().chain(reciprocal).chain(subject));
            }
            Self::Means { comparison, .. } => visitor.comparison(comparison),
            Self::Solve { form, .. } => form.iter_mut().for_each(|form| visitor.form(form)),
            Self::Cases { guard, form, .. } => {
                visitor.literal(guard);
                visitor.form(form);
            }
            Self::Assume(literal) => visitor.literal(literal),
            Self::Narrow { by, literal } => {
                visitor.vars([by]);
                visitor.literal(literal);
            }
            Self::Enclose(var) => visitor.vars([var]),
            Self::Axiom(axiom) => visitor.axiom(axiom),
            Self::Draw(var, slopes) => {
                visitor.vars([var]);
                match slopes {
                    Slopes::Exact => {}
                    Slopes::Lines(slopes) | Slopes::UnpackedLines(slopes) => visitor.doubles(slopes),
                    Slopes::Planes(slopes) => visitor.doubles(slopes.as_flattened_mut()),
                }
            }
            Self::Bound(lanes) | Self::UnpackedBound(lanes) | Self::Cut(lanes) => {
                lanes.iter_mut().for_each(|lane| visitor.lane(lane))
            }
            Self::DrawComposite(lines) | Self::NarrowComposite(lines) => {
                visitor.vars([&mut lines.argument].into_iter().chain(&mut lines.inner));
                visitor.doubles(&mut lines.slopes);
            }
            Self::DrawDifference(lines) => {
                visitor.vars(
                    [&mut lines.var, &mut lines.change].into_iter().chain(lines.via.iter_mut().flatten()),
                );
                visitor.doubles(&mut lines.slopes);
            }
            Self::Slopes { goal, leaves } => visitor.vars(leaves.iter_mut().chain([goal])),
            Self::Quadratic(bound) => {
                visitor.side(&mut bound.goal);
                bound
                    .neurons
                    .iter_mut()
                    .for_each(|own| visitor.doubles([&mut own.slope, &mut own.equation, &mut own.pull]));
                for own in
                    bound.inputs.iter_mut().chain(bound.neurons.iter_mut().map(|own| &mut own.residual))
                {
                    visitor.vars([&mut own.var]);
                    visitor.doubles([&mut own.centre, &mut own.weight]);
                }
            }
            Self::Affine(vars) => visitor.vars(vars),
            Self::Algebra(facts) => facts.iter_mut().for_each(|fact| visitor.fact(fact)),
        }
    }
}

impl<F: FnMut(Part)> Visitor<F> {
    fn vars<'a>(&mut self, vars: impl IntoIterator<Item = &'a mut Var>) {
        vars.into_iter().for_each(|var| self.0(Part::Var(var)));
    }

    fn doubles<'a>(&mut self, values: impl IntoIterator<Item = &'a mut f64>) {
        values.into_iter().for_each(|value| self.0(Part::Double(value)));
    }

    fn side(&mut self, side: &mut Side) {
        let mut var = side.var();
        self.vars([&mut var]);
        *side = var.side_for(side.sign());
    }

    fn literal(&mut self, literal: &mut Literal) {
        self.side(&mut literal.side);
        self.doubles([&mut literal.value]);
    }

    fn comparison(&mut self, comparison: &mut Comparison) {
        self.literal(&mut comparison.literal);
        self.vars([&mut comparison.subject]);
    }

    fn form(&mut self, form: &mut Form) {
        self.vars(form.summands.iter_mut().map(|(var, _)| var));
    }

    fn operator(&mut self, operator: &mut Operator) {
        match operator {
            Operator::Free(_) | Operator::Input(_) => {}
            Operator::Outside(_, arguments, _) => arguments.iter_mut().for_each(|form| self.form(form)),
            Operator::Row(super::Row { operands, .. }) | Operator::Rounded(_, operands) => match operands {
                Operands::Listed(vars) => self.vars(vars),
                Operands::Like(var) => self.vars([var]),
            },
            Operator::Apply(_, var) | Operator::Atom { var, .. } => self.vars([var]),
            Operator::Product(pair) => self.vars(pair),
            Operator::Flow(_, vars) => self.vars(vars),
            Operator::Max(triple) | Operator::Ite(triple) => self.vars(triple),
            Operator::All(sides) => sides.iter_mut().for_each(|side| self.side(side)),
        }
    }

    fn axiom(&mut self, axiom: &mut Axiom) {
        match axiom {
            Axiom::Opposites(literal, comparison) => {
                self.literal(literal);
                self.comparison(comparison);
            }
            Axiom::FloorAbove(var, comparison) | Axiom::FloorBelow(var, comparison) => {
                self.vars([var]);
                self.comparison(comparison);
            }
            Axiom::Congruence { values, equal, different } => {
                self.vars(values);
                equal.iter_mut().chain([different]).for_each(|comparison| self.comparison(comparison));
            }
            Axiom::Disjunction(_) => {}
        }
    }

    fn lane(&mut self, Lane { goal, claim, constraints, cuts, tuned, anchors, ball }: &mut Lane) {
        goal.iter_mut().for_each(|side| self.side(side));
        self.doubles(claim);
        for (side, multiplier) in constraints {
            self.side(side);
            self.0(Part::Multiplier(multiplier));
        }
        cuts.iter_mut().for_each(|(_, multiplier)| self.0(Part::Multiplier(multiplier)));
        for Tuned { var, slope, gamma } in tuned {
            self.vars([var]);
            self.doubles([slope]);
            gamma.iter_mut().for_each(|gamma| self.0(Part::Multiplier(gamma)));
        }
        if let Some((sum, multiplier)) = ball {
            self.vars([sum]);
            self.0(Part::Multiplier(multiplier));
        }
        for (var, anchor) in anchors {
            self.vars([var]);
            self.doubles([anchor]);
        }
    }

    fn fact(&mut self, fact: &mut Fact) {
        match fact {
            Fact::One | Fact::Product(_) | Fact::Squeeze(_) | Fact::Sturm { .. } => {}
            Fact::Bound(literal) => self.literal(literal),
            Fact::Atom(side) => self.side(side),
            Fact::Square(root) => self.vars(root.iter_mut().flat_map(|(factors, _)| factors)),
            Fact::Sum(parts) => {
                let monomials = parts.iter_mut().flat_map(|(_, multiplier)| multiplier);
                self.vars(monomials.flat_map(|(factors, _)| factors));
            }
            Fact::Expand(var, _) | Fact::Piece { var, .. } => self.vars([var]),
            Fact::Law(_, vars, _) => self.vars(vars),
        }
    }
}
