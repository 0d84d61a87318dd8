/** What trunks and branches are called: `h128_d24_n2_ep18_d2` left its trunk at epoch 18, and decayed for 2. Pure. */
import type { Settings } from '../../train/settings/settings.ts';
import type { Trunk } from '../record.ts';
import type { BranchPoint } from './budgets.ts';
import { rateText, type Size } from './lists.ts';

export const UNIT_MARKS: Record<Settings['unit'], string> = { steps: 'st', epochs: 'ep', tokens: 'tok' };

const sizeName = ({ hidden, depth, heads }: Size) => `h${hidden}_d${depth}_n${heads}`;

export function trunkName(
  { size, lr, seed }: Omit<Trunk, 'name'>,
  varies: { lr: boolean; seed: boolean },
): string {
  return sizeName(size) + (varies.lr ? `_lr${rateText(lr)}` : '') + (varies.seed ? `_s${seed}` : '');
}

/** `shape` is given where the sweep has several. */
export function branchTag(
  trunk: Trunk,
  { branch, decay }: BranchPoint,
  unit: Settings['unit'],
  shape?: string,
): string {
  const size = sizeName(trunk.size);
  return `${size}_${UNIT_MARKS[unit]}${branch}_d${decay}${trunk.name.slice(size.length)}${shape ? `_${shape}` : ''}`;
}
