/** A sweep's plan in the terminal: its tree, and its cost. */
import type { PlanTree } from '../../../core/sweep/design/tree.ts';
import { formatInteger, plural } from '../../../core/system/units.ts';

type Cost = Pick<PlanTree, 'cost' | 'costSeparate'>;

export function costText({ cost, costSeparate }: Cost, unit: string): string {
  const saved = costSeparate > 0 ? Math.round(100 * (1 - cost / costSeparate)) : 0;
  return `${formatInteger(cost)}${unit}, against ${formatInteger(costSeparate)} for separate runs (${saved} % less)`;
}

export function totalText(tree: PlanTree, unit: string): string {
  const branches = tree.trunks.flatMap((trunk) => trunk.branches);
  const isPartial = branches.some(({ stages }) => stages.some(({ length }) => length === null));
  const counts = `${plural(tree.trunks.length, 'trunk')} and ${formatInteger(branches.length)} ${branches.length === 1 ? 'branch' : 'branches'}`;
  return `${counts} cost ${costText(tree, ` ${unit}`)}${isPartial ? ', without the stages' : ''}.`;
}

export function treeText({ trunks }: PlanTree): string {
  const lines = trunks.flatMap(({ label, length, branches }) => [
    length > 0 ? `${label}: trunk to ${formatInteger(length)}` : `${label}: the checkpoint`,
    ...branches.map(({ label: own, branch, decay, stages }, at) => {
      const later = stages.map(
        ({ name, steps, unit }) => `, then ${name}${steps ? ` for ${formatInteger(steps)} ${unit}` : ''}`,
      );
      const from = branch > 0 ? `from ${formatInteger(branch)}, ` : '';
      return `${at < branches.length - 1 ? '├' : '└'}─ ${own}: ${from}decays for ${formatInteger(decay)}${later.join('')}`;
    }),
  ]);
  return lines.join('\n');
}

export const treeJson = ({ trunks, cost, costSeparate }: PlanTree) => ({
  trunks,
  cost,
  cost_separate: costSeparate,
});
