//! The connected components of a program, each as a program of its own with the same variables.

use super::{Difference, Program, Step};
use crate::proof::literal::{Literal, Var};
use crate::solver::tunables::MAX_COMPONENTS;

/// Sorts the variables into groups that no operator, clause or lemma connects.
pub struct Components {
    /// By variable. A constant connects nothing, so it has no group and belongs to all.
    groups: Vec<Option<usize>>,
    pub count: usize,
}

/// Union-find, with path halving.
struct Forest(Vec<u32>);

impl Forest {
    fn root(&mut self, var: Var) -> usize {
        let mut index = var.index();
        while self.0[index] as usize != index {
            self.0[index] = self.0[self.0[index] as usize];
            index = self.0[index] as usize;
        }
        index
    }

    fn join(&mut self, mut vars: impl Iterator<Item = Var>) {
        let Some(root) = vars.next().map(|first| self.root(first)) else { return };
        for var in vars {
            let other = self.root(var);
            self.0[other] = root as u32;
        }
    }
}

impl Components {
    /// `None` unless two components have operators. The largest get a group each, the smallest first.
    /// All others, such as inputs that only have bounds, join the first group.
    pub fn of(program: &Program) -> Option<Self> {
        let mut forest = Forest((0..program.size() as u32).collect());
        let mut is_constant = vec![false; program.size()];
        is_constant[Literal::TRUE.var().index()] = true;
        for step in &program.steps {
            let (outputs, read) = (step.outputs(), || program.op(step.outputs()[0]).dependencies());
            if read().all(|var| is_constant[var.index()]) {
                outputs.iter().for_each(|output| is_constant[output.index()] = true);
            }
            let joined = outputs.iter().copied().chain(read());
            let change = program.difference(outputs[0]).map(Difference::change);
            forest.join(joined.chain(change).filter(|var| !is_constant[var.index()]));
        }
        let varies = |var: &Var| !is_constant[var.index()];
        program.clauses.iter().for_each(|clause| forest.join(clause.iter().map(|x| x.var()).filter(varies)));
        program
            .lemmas
            .iter()
            .for_each(|x| forest.join(x.subjects.into_iter().chain([x.literal.var()]).filter(varies)));

        let mut sizes = vec![0usize; program.size()];
        for &var in program.steps.iter().flat_map(Step::outputs).filter(|var| varies(var)) {
            sizes[forest.root(var)] += usize::from(!matches!(program.op(var), super::Op::Atom(_)));
        }
        let mut roots: Vec<usize> = (0..program.size()).filter(|&root| sizes[root] > 0).collect();
        roots.sort_by_key(|&root| sizes[root]);
        let largest = &roots[roots.len().saturating_sub(MAX_COMPONENTS)..];
        let group = |var: Var| {
            let root = forest.root(var);
            varies(&var).then(|| largest.iter().position(|&own| own == root).unwrap_or(0))
        };
        (largest.len() > 1).then(|| Self {
            groups: (0..program.size() as u32).map(Var).map(group).collect(),
            count: largest.len(),
        })
    }

    pub fn contains(&self, group: usize, var: Var) -> bool {
        self.groups[var.index()].is_none_or(|own| own == group)
    }

    /// The steps and constraints of one group. Every solution of the program is one of this.
    pub fn restrict(&self, program: &Program, group: usize) -> Program {
        let has = |var: Var| self.contains(group, var);
        let own = |vars: &[Var]| vars.iter().copied().filter(|&var| has(var)).collect();
        // A certificate knows a clause by its position, so the clauses of other groups leave a trivial one.
        let clause = |clause: &[Literal]| {
            if clause.iter().all(|x| has(x.var())) { clause.into() } else { [Literal::TRUE].into() }
        };
        let mut part = Program {
            ops: program.ops.clone(),
            sorts: program.sorts.clone(),
            touching: vec![Default::default(); program.size()],
            clauses: program.clauses.iter().map(|literals| clause(literals)).collect(),
            enforced: program.enforced.clone(),
            facts: program.facts.iter().copied().filter(|fact| has(fact.var())).collect(),
            lemmas: program.lemmas.iter().copied().filter(|lemma| has(lemma.literal.var())).collect(),
            differences: program.differences.clone(),
            free: own(&program.free),
            booleans: own(&program.booleans),
            guards: own(&program.guards),
            inputs: program.inputs.iter().copied().filter(|&(_, var)| has(var)).collect(),
            ..Program::default()
        };
        for layer in &program.layers {
            part.add_layer(
                program.steps[layer.clone()].iter().filter(|step| has(step.outputs()[0])).cloned(),
            );
        }
        part
    }
}
