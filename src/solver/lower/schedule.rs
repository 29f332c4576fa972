//! Orders the operators that constraints depend on into layers, and gathers rows into blocks.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Lowering;
use crate::formula::Sort;
use crate::numbers::Number;
use crate::proof::literal::Var;
use crate::solver::limit::Deadline;
use crate::solver::program::{Block, Difference, Op, Row, Step};

impl Lowering {
    /// Appends steps for all that has become needed. Whatever else was lowered stays out.
    pub(super) fn schedule(&mut self, deadline: &Deadline) -> Option<()> {
        let mut layers: Vec<Vec<Var>> = Vec::new();
        for (var, depth) in self.newly_needed() {
            let program = &mut self.program;
            match (program.op(var), program.sort(var)) {
                (_, Sort::Bool) => program.booleans.push(var),
                (Op::Free | Op::Approximated(_), _) => program.free.push(var),
                (&Op::Ite([guard, ..]), _) => program.guards.push(guard),
                _ => {}
            }
            if depth > 0 {
                layers.resize(layers.len().max(depth), Vec::new());
                layers[depth - 1].push(var);
            }
        }
        self.backlog.layers.extend(layers);
        while let Some(layer) = self.backlog.layers.pop_front_if(|_| !deadline.is_past()) {
            self.add_layer(layer);
        }
        self.backlog.layers.is_empty().then_some(())
    }

    /// The unscheduled variables below the needed ones, operands first, each with its depth.
    fn newly_needed(&mut self) -> Vec<(Var, usize)> {
        let (mut found, mut depths, mut list_depths) = (Vec::new(), Vec::new(), FxHashMap::default());
        let mut open: Vec<(Var, bool)> = Vec::new();
        while !self.needed.is_empty() {
            open.extend(std::mem::take(&mut self.needed).into_iter().rev().map(|var| (var, false)));
            while let Some((var, operands_done)) = open.pop() {
                self.scheduled.resize(self.program.size(), false);
                depths.resize(self.program.size(), 0);
                if !operands_done && std::mem::replace(&mut self.scheduled[var.index()], true) {
                    continue;
                }
                if !operands_done {
                    self.prepare(var);
                }
                let op = self.program.op(var);
                let change = self.program.difference(var).map(Difference::change);
                let is_long = op.nominal_row().is_some_and(|row| row.operands.len() > 8) && change.is_none();
                let list = is_long.then(|| op.operands().as_ptr());
                let depth = match list.and_then(|list| list_depths.get(&list)) {
                    Some(&depth) => depth,
                    None if *op == Op::Free => 0,
                    None if operands_done => {
                        1 + op
                            .dependencies()
                            .chain(change)
                            .map(|operand| depths[operand.index()])
                            .max()
                            .unwrap_or(0)
                    }
                    None => {
                        open.push((var, true));
                        open.extend(op.dependencies().chain(change).rev().map(|operand| (operand, false)));
                        continue;
                    }
                };
                list_depths.extend(list.map(|list| (list, depth)));
                depths[var.index()] = depth;
                found.push((var, depth));
            }
        }
        found
    }

    fn prepare(&mut self, var: Var) {
        self.reshape(var);
        if let Op::Ite([guard, ..]) = *self.program.op(var) {
            self.enforce(guard.is_true());
            self.enforce(!guard.is_true());
        }
    }

    fn add_layer(&mut self, vars: Vec<Var>) {
        let (mut blocks, mut singles, mut by_list) = (Vec::new(), Vec::new(), FxHashMap::default());
        for var in vars {
            let Some(row) = self.program.op(var).nominal_row() else {
                singles.push(Step::Single(var));
                continue;
            };
            if self.program.difference(var).is_some() {
                let block =
                    Block { operands: row.operands.clone(), outputs: vec![var], rows: vec![row.clone()] };
                singles.push(Step::Block(Box::new(block)));
                continue;
            }
            let index = *by_list.entry(row.operands.as_ptr()).or_insert(blocks.len());
            if index == blocks.len() {
                blocks.push(Block { operands: row.operands.clone(), outputs: Vec::new(), rows: Vec::new() });
            }
            blocks[index].outputs.push(var);
            blocks[index].rows.push(row.clone());
        }
        let blocks = self.merge_similar(blocks);
        self.program.add_layer(blocks.into_iter().map(|block| Step::Block(Box::new(block))).chain(singles));
    }

    /// Joins neighbouring blocks that differ only in a few operands, as the rows of a layer do
    /// when a file leaves out their zero weights.
    fn merge_similar(&mut self, blocks: Vec<Block>) -> Vec<Block> {
        let mut groups: Vec<(Vec<Var>, Vec<Block>)> = Vec::new();
        for block in blocks {
            let may_join = |block: &Block| {
                block.operands.len() > 8 && block.rows.len() < 4 && !self.program.is_rounded(block)
            };
            if let Some((union, members)) =
                groups.last_mut().filter(|(_, members)| may_join(&block) && may_join(&members[0]))
            {
                let mut joined = [&union[..], &block.operands].concat();
                joined.sort();
                joined.dedup();
                if 2 * joined.len() <= 3 * block.operands.len().min(members[0].operands.len()) {
                    *union = joined;
                    members.push(block);
                    continue;
                }
            }
            groups.push((block.operands.to_vec(), vec![block]));
        }
        let join = |(union, mut members): (Vec<Var>, Vec<Block>)| {
            if members.len() == 1 { members.remove(0) } else { self.padded(&union, members) }
        };
        groups.into_iter().map(join).collect()
    }

    /// One block over the sorted `operands`, with zeros for the weights that a row lacks.
    fn padded(&mut self, operands: &[Var], members: Vec<Block>) -> Block {
        let operands = self.operand_list(operands);
        let mut block = Block { operands: operands.clone(), outputs: Vec::new(), rows: Vec::new() };
        for (output, row) in
            members.into_iter().flat_map(|member| member.outputs.into_iter().zip(member.rows))
        {
            let mut weights = vec![Number::ZERO; operands.len()];
            row.summands()
                .for_each(|(var, weight)| weights[operands.partition_point(|&other| other < var)] = weight);
            let row =
                Arc::new(Row::new(operands.clone(), weights.into_iter().collect(), row.constant.clone()));
            self.program.ops[output.index()] = Op::Row(row.clone());
            block.outputs.push(output);
            block.rows.push(row);
        }
        block
    }
}
